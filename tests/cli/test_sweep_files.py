"""A run of a sweep is known by its name, which must change with every file that the run reads."""

import json
from pathlib import Path

import numpy as np
import pytest

from warband.cli.sweep.grid import execute_run, plan_runs
from warband.errors import UsageError

FLOOR = np.float32([(0, 0, 0), (30, 0, 0), (0, 0, -30)])
GLTF = {
    "asset": {"version": "2.0"},
    "nodes": [{"mesh": 0}],
    "meshes": [{"primitives": [{"attributes": {"POSITION": 0}}]}],
    "accessors": [{"bufferView": 0, "componentType": 5126, "count": 3, "type": "VEC3"}],
    "bufferViews": [{"buffer": 0, "byteLength": 36}],
    "buffers": [{"uri": "floor.bin", "byteLength": 36}],
}
FILES = {
    "scene.toml": 'agents = 2\nticks = 2\nfeatures = []\ncontent = ["rules.toml", "skills.csv"]\n'
    'level.file = "level.gltf"\n[[groups]]\n',
    "rules.toml": "kinds.soldier.radius = 0.3\n",
    "skills.csv": "---,AddNewCharacterTag\nA,Own.A\n",
    "level.gltf": json.dumps(GLTF),
    "level.tmx": '<map width="9" height="9" tilewidth="8" tileheight="8"><tileset firstgid="1" source="map.tsx"/>'
    '<objectgroup><object template="crate.tx" x="8" y="8"/></objectgroup></map>',
    "map.tsx": "<tileset/>",
    "crate.tx": '<template><tileset firstgid="1" source="crate.tsx"/><object gid="1"/></template>',
    "crate.tsx": '<tileset><tile id="0" type="solid"/></tileset>',
    "unused.toml": "",
}
LEVELS = {"level.file": ["level.gltf", "level.tmx"]}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("floor.bin").write_bytes(FLOOR.tobytes())
    for name, text in FILES.items():
        Path(name).write_text(text)


@pytest.mark.parametrize(
    ("name", "stale"),
    [
        *((name, [True, True]) for name in ("scene.toml", "rules.toml", "skills.csv")),
        *((name, [True, False]) for name in ("level.gltf", "floor.bin")),
        *((name, [False, True]) for name in ("level.tmx", "map.tsx", "crate.tx", "crate.tsx")),
        ("unused.toml", [False, False]),
    ],
)
def test_a_change_makes_stale_just_the_runs_that_read_the_file(name, stale):
    before, _ = plan_runs("scene.toml", LEVELS, 1)
    Path(name).write_bytes(Path(name).read_bytes() + b"\n")
    after, _ = plan_runs("scene.toml", LEVELS, 1)
    assert [old.name != new.name for old, new in zip(before, after, strict=True)] == stale


def test_a_worker_reads_what_was_planned_or_refuses_the_run():
    runs, _ = plan_runs("scene.toml", LEVELS, 1)
    assert len({execute_run(run)["checksum"] for run in runs}) == 2
    Path("floor.bin").write_bytes((FLOOR + 1).tobytes())
    with pytest.raises(UsageError, match="files differ"):
        execute_run(runs[0])
