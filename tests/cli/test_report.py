import csv
import json
import re
import shutil
import subprocess
import time
from html import escape
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import warband as wb
from warband.cli.commands import app
from warband.cli.report import history
from warband.cli.report.history import RunHistory
from warband.drawing.palette import TEAMS
from warband.simulation.scenarios import BUILT_IN_SCENARIOS

MARKUP = "<b>$title</b></script><script>document.title = 'run'</script>"
WALK = f"""
description = "{MARKUP}"
features = ["navigation"]
ticks = 600
stop.finished = true
level.boxes = [[[0, 0, -1], [20, 10, 0]]]
groups = [
    {{ at = [[1, 2.5, 0]], goals = [{{ at = [19, 2.5, 0], speed = 2 }}] }},
    {{ at = [[4.5, 7.5, 0]], team = 1 }},
]
script = [{{ group = "1", tick = 100, press = ["jump"] }}]
"""


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    (folder / "<i>walk.toml").write_text(WALK)
    app(["run", f"{folder}/<i>walk.toml", "--out", f"{folder}/out", "--trajectories", "6"], standalone_mode=False)
    return folder / "out"


def test_the_scenarios_are_listed(warband):
    assert [line.split()[0] for line in warband("scenarios")[1].splitlines()] == list(BUILT_IN_SCENARIOS)


def test_the_ticks_add_up_to_the_run(out):
    stats = json.loads((out / "run.json").read_text())
    rows = list(csv.DictReader((out / "ticks.csv").open()))
    assert (stats["stopped_by"], stats["interrupted"]) == ("finished", False)
    assert [int(row["tick"]) for row in rows] == list(range(1, stats["ticks"] + 1))
    assert {name: sum(int(row[name]) for row in rows) for name in stats["events"]} == stats["events"]
    assert [row["tick"] for row in rows if row["jump"] == "1"] == ["101"]
    for column, mean in (("tick_ms", stats["tick_ms"]["mean"]), ("input_ms", stats["stage_ms"]["input"])):
        assert np.mean([float(row[column]) for row in rows]) == pytest.approx(mean, abs=1e-4)


def test_pedpy_measures_the_speed_that_was_asked_for(out):
    pedpy = pytest.importorskip("pedpy")
    trajectories = pedpy.load_trajectory(trajectory_file=out / "trajectories.txt")
    speeds = pedpy.compute_individual_speed(traj_data=trajectories, frame_step=2).groupby("id").speed.median()
    assert (trajectories.frame_rate, speeds.tolist()) == (10, pytest.approx([2, 0], abs=0.02))


def test_collecting_the_report_changes_nothing_and_is_not_timed(warband, monkeypatch):
    Path("walk.toml").write_text(WALK)
    now = time.perf_counter
    skipped = []
    monkeypatch.setattr(RunHistory, "__call__", lambda *_: skipped.append(1000))
    monkeypatch.setattr(time, "perf_counter", lambda: now() + sum(skipped))
    plain, reported = (json.loads(warband(f"run walk.toml --json {more}")[1]) for more in ("", "--out other"))
    assert (reported["checksum"], len(skipped)) == (plain["checksum"], plain["ticks"])
    assert reported["tick_ms"]["max"] < 1_000_000


def test_the_history_is_bounded_and_its_density_counts_everyone(out, monkeypatch):
    monkeypatch.setattr(history, "MAX_ANIMATED_AGENTS", 1)
    sim = wb.Scenario.load(out.parent / "<i>walk.toml").start()
    run_history = RunHistory(sim, 5000)
    for _ in range(5000):
        sim.step()
        run_history(0.0)
    run_history.finish()
    assert history.MAX_FRAMES / 2 <= len(run_history.frames) <= history.MAX_FRAMES + 2
    assert (run_history.frames[0].tick, run_history.frames[-1].tick, len(run_history.frames[-1].positions)) == (
        0,
        5000,
        1,
    )
    assert (run_history.density()[4, 7], run_history.density().sum()) == pytest.approx((1, 2))


@pytest.mark.parametrize("line", ["evacuation --agents 3", "evacuation --agents 3 --ticks 0"])
def test_a_run_with_nobody_left_or_no_ticks_has_a_report(warband, line):
    assert warband(f"run {line} --out out")[0] == 0
    assert "Time per system" in Path("out/report.html").read_text()


@pytest.mark.parametrize(
    ("line", "message"),
    [("--trajectories 1", "folder of --out"), ("--trajectories 1 --out out --agents 1000000", "Give a larger number")],
)
def test_trajectories_that_cannot_be_written_are_refused(warband, line, message):
    code, _, errors = warband(f"run battle {line}")
    assert (code, message in errors) == (2, True)


def test_the_report_in_a_browser(out, tmp_path):
    browser = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not browser:
        pytest.skip("Chromium is not installed")
    options = "--headless --no-sandbox --disable-gpu --no-first-run --disable-background-networking"
    options += " --disable-component-update --enable-logging=stderr --window-size=1200,900 --virtual-time-budget=2000"
    command = [browser, *options.split(), "--host-resolver-rules=MAP * ~NOTFOUND"]
    command += [f"--user-data-dir={tmp_path}/profile", "--dump-dom", f"--screenshot={tmp_path}/shot.png"]
    result = subprocess.run([*command, (out / "report.html").as_uri()], capture_output=True, text=True, timeout=300)
    assert "CONSOLE" not in result.stderr  # a fault in the script, or anything that it tried to fetch
    assert "<title>&lt;i&gt;walk: a Warband run</title>" in result.stdout
    assert f"<p>{escape(MARKUP, quote=False)}</p>" in result.stdout
    assert float(re.search(r'id="clock">([\d.]+) s', result.stdout)[1]) > 0  # it plays
    for text in ("<td>move_bodies</td>", "jump: 1 in all", "<dt>99%</dt>"):
        assert text in result.stdout
    pixels = np.array(Image.open(tmp_path / "shot.png").convert("RGB"))
    assert (pixels == TEAMS[1]).all(axis=2).sum() > 100  # the one that stands, as the script drew it
