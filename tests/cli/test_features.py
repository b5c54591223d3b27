"""`--feature`: a user's code on the command line, and only from there."""

import csv
import json
import subprocess
import sys
from pathlib import Path

import pytest

import warband as wb
from warband.cli import features
from warband.cli.sweep.grid import plan_runs, try_execute_run
from warband.errors import SaveError, WarbandError
from warband.net import FaultyLink, Server

MODULE = """
from pathlib import Path

import warband as wb
from warband.content import Model, Settings, setting
from warband.ecs import Writer, event, system

from NAME_parts import EVERY

Path(__file__).with_suffix(".imported").touch()


class Tower(Model):
    '''A belfry.'''

    height: float = setting(1, "m", "Of no consequence.")


@event
class Rang:
    loud: bool = True


@system(every=EVERY)
def ring(rings: Writer[Rang]) -> None:
    rings.send(Rang())


BELLS = wb.Feature("NAME", systems={"input": [ring]}, sections=[Settings("tower", Tower)], events={"rang": Rang})
QUIET = wb.Feature("quiet", requires=["NAME"])
"""
SCENE = """
features = ["NAME"]
agents = 2
ticks = 20
level.boxes = [[[0, 0, -1], [9, 9, 0]]]
groups = [{}]
overrides.tower.height = 3
"""


@pytest.fixture(autouse=True)
def bells(tmp_path, monkeypatch):
    """The name of a module in the current folder, and of its feature. No other test has imported it."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [each for each in sys.path if each])
    name = f"bells_{abs(hash(tmp_path))}"
    Path(f"{name}.py").write_text(MODULE.replace("NAME", name))
    Path(f"{name}_parts.py").write_text("EVERY = 5\n")
    Path("scene.toml").write_text(SCENE.replace("NAME", name))
    return name


def test_run_check_replay_and_serve_take_features(warband, bells):
    options = f"--feature {bells}:BELLS --feature ./{bells}.py:QUIET"
    code, out, errors = warband(f"run scene.toml {options} --json --record game.rec")
    assert (code, json.loads(out)["events"]["rang"]) == (0, 4), errors
    assert json.loads(warband(f"replay game.rec {options} --json")[1])["checksum"] == json.loads(out)["checksum"]
    Path("content.toml").write_text("tower.height = 2")
    assert warband(f"check scene.toml content.toml {options}")[0] == 0
    assert warband("check content.toml")[0] == 2
    pytest.importorskip("aioquic")
    code, out, _ = warband(f"serve scene.toml {options} --port 0 --ticks 2")
    assert (code, out.startswith("warband://127.0.0.1:")) == (0, True)


def test_play_takes_features_for_a_scenario_a_server_and_the_training_ground(warband, bells, monkeypatch):
    pytest.importorskip("pygame")
    pytest.importorskip("aioquic")
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    option = f"--feature {bells}:BELLS"
    assert warband(f"play scene.toml {option} --frames 2")[0] == 0
    assert "'quiet' needs" in warband(f"play --feature {bells}:QUIET --frames 2")[2]
    line = f"-m warband serve scene.toml --port 0 {option}"
    with subprocess.Popen([sys.executable, *line.split()], stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().strip()
            assert url.startswith("warband://127.0.0.1:")
            assert "--feature" in warband(f"play {url} --frames 2")[2]
            assert warband(f"play {url} {option} --frames 2")[0] == 0
        finally:
            server.kill()


def test_a_sweeps_workers_import_it(warband, bells):
    pytest.importorskip("distributed")
    code, _, errors = warband(f"sweep scene.toml --feature {bells}:BELLS --workers 1 --plot rang")
    assert code == 0, errors
    (row,) = csv.DictReader(Path("sweep/sweep.csv").read_text("utf-8-sig").splitlines())
    assert row["rang"] == "4"


def test_a_sweep_runs_afresh_after_an_edit_and_refuses_a_worker_with_the_old_code(bells):
    def plan_in_a_new_process():
        for name in (bells, f"{bells}_parts"):
            sys.modules.pop(name, None)
        features._import.cache_clear()
        return plan_runs("scene.toml", {}, 1, features.parse_sources([f"{bells}:BELLS"]))[0][0]

    before = plan_in_a_new_process()
    assert plan_in_a_new_process().name == before.name
    Path(f"{bells}_parts.py").write_text("EVERY = 10\n")
    after = plan_in_a_new_process()
    assert after.name != before.name
    assert try_execute_run(after)["events"]["rang"] == 2
    assert "restart the worker" in try_execute_run(before)


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("NAME", "a colon, and the name of a Feature"),
        (".NAME:BELLS", "a colon"),
        ("NAMEx:BELLS", "Did you mean 'NAME'"),
        ("nowhere/else.py:BELLS", "there is no module 'else'"),
        ("NAME:BELL", "Did you mean 'BELLS'"),
        ("NAME:ring", "but is a System"),
        ("NAME_parts:EVERY", "Define one there"),
        ("needy:X", "No module named 'not_installed'"),
        ("broken:X", "line 2"),
        ("leaving:X", "SystemExit"),
        ("json:X", "'json' is taken"),
    ],
)
def test_a_feature_that_cannot_be_had_is_explained(warband, bells, option, message):
    Path("json.py").touch()
    for name, code in {"needy": "import not_installed", "broken": "\n1 / 0", "leaving": "raise SystemExit"}.items():
        Path(f"{name}.py").write_text(code)
    code, out, errors = warband(f"run scene.toml --feature {option.replace('NAME', bells)}")
    assert (code, out) == (2, "")
    assert message.replace("NAME", bells) in " ".join(errors.split())


@pytest.mark.parametrize("spelling", ["{}", "{}:BELLS", "{}.py:BELLS"])
def test_no_scenario_save_recording_or_server_loads_code_by_naming_it(
    warband, bells, flat_level, monkeypatch, spelling
):
    monkeypatch.syspath_prepend(".")
    name = spelling.format(bells)
    Path("scene.toml").write_text(SCENE.replace("NAME", name))
    sim = wb.Simulation(flat_level, features=[wb.Feature(name)])
    sim.save("game.save")
    with sim.record("game.rec"):
        sim.step()
    for line in ("run scene.toml", "check scene.toml", "replay game.rec"):
        code, _, errors = warband(line)
        assert (code, "--feature" in errors) == (2, True), line
    with pytest.raises(SaveError, match="needs the feature"):
        wb.Simulation.load("game.save")
    with Server(sim) as server, pytest.raises(WarbandError, match="needs the feature"):
        FaultyLink(server).connect()
    assert bells not in sys.modules
    assert not Path(f"{bells}.imported").exists()
