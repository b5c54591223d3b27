import json
import os
import pty
import signal
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import warband as wb
from warband.drawing.palette import TEAMS

STAGES = ["input", "abilities", "movement", "hit_trace", "mount_lease", "effects"]
FLOOR = "v 0 0 0\nv 0 0 20\nv 20 0 20\nv 20 0 0\nf 1 2 3 4\n"


def test_json_is_one_object_with_the_figures_of_the_same_run_in_python(warband):
    code, out, _ = warband("run battle --agents 200 --ticks 150 --seed 4 --threads 2 --json")
    stats = json.loads(out)
    sim = wb.Scenario.load("battle", agents=200, seed=4).start()
    agents = sim.crowd()
    sim.step(150)
    assert (code, stats["agents"], stats["ticks"], stats["threads"]) == (0, 200, 150, 2)
    assert (stats["checksum"], stats["events"]) == (sim.checksum(), sim.event_counts())
    assert {"jump", "dash", "strike", "hit", "kill", "mounted", "dismounted"} <= stats["events"].keys()
    assert stats["alive"] == agents.alive.sum()
    assert stats["modes"]["walking"] == (agents.mode == "walking").sum()
    assert sum(stats["modes"].values()) == 200
    assert stats["level_area_m2"] == pytest.approx(400, rel=0.02)
    assert list(stats["stage_ms"]) == STAGES
    assert 0 < stats["tick_ms"]["p50"] <= stats["tick_ms"]["p99"]
    assert min(stats["startup_s"], stats["tick_ms"]["mean"]) > 0


@pytest.mark.parametrize("ticks", [0, 90])
def test_a_copy_of_battle_runs_and_its_name_stays_text(warband, tmp_path, ticks):
    (tmp_path / "[red]mine.toml").write_text(warband("show battle")[1].replace("10_000", "50"))
    code, out, _ = warband(f"run [red]mine.toml --ticks {ticks}")
    assert code == 0
    assert out.startswith("[red]mine: 50 agents")
    assert all(name in out for name in [*STAGES, "strike"]) == bool(ticks)


def test_out_holds_the_json_and_a_picture_of_both_teams(warband, tmp_path):
    (tmp_path / "floor.obj").write_text(FLOOR)
    code, out, _ = warband("run battle --agents 16 --ticks 5 --level floor.obj --out new/folder --json")
    assert code == 0
    assert json.loads((tmp_path / "new/folder/run.json").read_text()) == json.loads(out)
    field = np.array(Image.open(tmp_path / "new/folder/field.png"))[:, :1100]
    for colour in TEAMS[:2]:
        assert 4000 < (field == colour).all(axis=2).sum() < 9000  # eight discs, each about 18 pixels in radius


def test_the_dungeon(warband, data_file, tmp_path):
    (tmp_path / "dungeon.obj").symlink_to(data_file("recast/dungeon.obj"))
    code, out, _ = warband("run battle --agents 500 --ticks 200 --level dungeon.obj --out out --json")
    assert code == 0
    assert json.loads(out)["events"]["hit"] > 0


BAD_LINES = [
    ("run batle", "Did you mean 'battle'?"),
    ("run absent.toml", "absent.toml: cannot be read"),
    ("run floor.obj", "floor.obj: is not valid TOML"),
    ("run battle --agents 0", "agents = 0"),
    ("run battle --agents 0 --level floor.obj", "no agents to measure"),
    ("run battle --agents nan", "--agents"),
    ("run battle --agents 99999999999", "agents = 99999999999"),
    ("run battle --ticks -1", "ticks = -1"),
    ("run battle --threads 0", "`threads` is 0"),
    ("run battle --level absent.obj", "absent.obj"),
    ("run battle --level nan.obj", "nan.obj"),
    ("run battle --level wall.obj", "no floor"),
    ("run battle --level floor.obj --agents 50000", "floor.obj: The level cannot hold"),
    ("run battle --out floor.obj", "--out floor.obj cannot be written to"),
    ("run battle --out floor.obj/below", "cannot be written to"),
    ("run battle --level floor.obj --scale nan", "level.scale = nan"),
    ("run battle --level floor.obj --up z", "no floor"),
    ("run battle --up z", "describes a --level file"),
    ("show melle", "Did you mean 'melee'?"),
]


@pytest.fixture
def bad_files(tmp_path):
    (tmp_path / "floor.obj").write_text(FLOOR)
    (tmp_path / "nan.obj").write_text(FLOOR.replace("v 20 0 0", "v nan 0 0"))
    (tmp_path / "wall.obj").write_text("v 0 0 0\nv 9 0 0\nv 0 9 0\nf 1 2 3\n")


@pytest.mark.usefixtures("bad_files")
@pytest.mark.parametrize(("line", "message"), BAD_LINES)
def test_bad_input_exits_2_with_a_message(warband, line, message):
    code, out, errors = warband(line)
    assert (code, out) == (2, "")
    assert message in errors


@pytest.mark.usefixtures("bad_files")
def test_bad_input_is_refused_before_anything_is_compiled(run_python, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WARBAND_CACHE", str(tmp_path / "cache"))
    codes = run_python(f"""
        import sys
        from warband.cli import main

        for line, _ in {BAD_LINES!r}:
            sys.argv[1:] = line.split()
            try:
                main()
            except SystemExit as stopped:
                print(stopped.code)
    """)
    assert codes.split() == ["2"] * len(BAD_LINES)
    assert not (tmp_path / "cache").exists()


def test_ctrl_c_stops_with_the_figures_so_far():
    terminal, errors = pty.openpty()
    command = [sys.executable, "-m", "warband", "run", "battle", "--agents", "100", "--ticks", "99999999", "--json"]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=errors,
        env=os.environ | {"TERM": "xterm"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits it ignored
    ) as child:
        os.close(errors)
        shown = b""
        while shown.count(b"/99999999") < 4:  # the bar, redrawn as ticks pass
            shown += os.read(terminal, 4096)
        child.send_signal(signal.SIGINT)
        stats = json.loads(child.communicate()[0])
    os.close(terminal)
    assert (child.returncode, stats["interrupted"]) == (130, True)
    assert 0 < stats["ticks"] < 99999999


def test_check_says_what_good_files_hold(warband, tmp_path):
    (tmp_path / "kinds.toml").write_text("kinds.giant.extends = 'soldier'\nkinds.dummy.radius = 0.5")
    (tmp_path / "MORE.TOML").write_text("kinds.titan.extends = 'giant'")
    (tmp_path / "scene.toml").write_text("agents = 20\nlevel.file = 'floor.obj'\n[[groups]]")
    (tmp_path / "floor.obj").write_text(FLOOR)
    code, out, errors = warband("check kinds.toml scene.toml MORE.TOML floor.obj battle")
    assert (code, errors) == (0, "")
    assert "adds kinds.giant, kinds.titan\n  changes kinds.dummy\n" in out
    assert "scene.toml: good scenario, 20 agents on 400 square metres" in out
    assert "floor.obj: good level" in out


def test_check_reads_a_level_as_told_and_fails_one_with_no_floor(warband, tmp_path):
    (tmp_path / "floor.obj").write_text(FLOOR)
    assert "1,600 m2" in warband("check floor.obj --scale 2")[1]
    code, _, errors = warband("check floor.obj --up z")
    assert code == 2
    assert "nobody can stand on it" in errors


def test_check_reports_every_fault_of_every_file(warband, tmp_path):
    (tmp_path / "kinds.toml").write_text("kinds.soldier = {radios = 1, height = nan}")
    (tmp_path / "scene.toml").write_text("[[groups]]\nkind = '[bold]'")
    code, out, errors = warband("check kinds.toml absent.obj scene.toml battle")
    assert code == 2
    assert out.startswith("battle: good")
    for expected in ("Did you mean 'radius'?", "kinds.soldier.height = nan", "absent.obj", 'kind = "[bold]"'):
        assert expected in errors
