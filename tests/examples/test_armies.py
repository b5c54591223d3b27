import json
import subprocess
import sys
from pathlib import Path

import numpy as np

import warband as wb
from examples import armies
from examples.armies import ARMIES, Squad

SOURCE = Path(armies.__file__)
SCENARIO = SOURCE.with_suffix(".toml")
MUSKETS_ONLY = {"groups.1.share": 0, "groups.3.share": 0}


def battle(agents, changes=None, threads=1):
    scenario = wb.Scenario.load(SCENARIO, agents=agents, changes=changes, extra_features=[ARMIES])
    sim = scenario.start(threads)
    sim.step(scenario.settings.ticks)
    return sim


def survivors(sim, side):
    return sum(sim.group(f"{side}_{arm}").alive.sum() for arm in ("muskets", "swords"))


def test_it_is_short_and_has_two_armies_of_ten_thousand():
    assert len(SOURCE.read_text().splitlines()) < 300
    settings = wb.Scenario.load(SCENARIO, extra_features=[ARMIES]).settings
    assert np.bincount([group.team for group in settings.groups], settings.group_sizes()).tolist() == [10_000] * 2


def test_the_command_gives_what_python_does_on_any_threads():
    line = f"-m warband run {SCENARIO.name} --feature armies:ARMIES --agents 400 --json"
    done = subprocess.run([sys.executable, *line.split()], cwd=SOURCE.parent, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    sim = battle(400, threads=2)
    assert json.loads(done.stdout)["checksum"] == sim.checksum()
    counts = sim.event_counts()
    assert min(counts["shot"], counts["strike"], counts["kill"]) > 50
    assert counts["ability_refused"] == 0


def test_squads_that_lose_their_nerve_run_home_and_live():
    steady = {f"overrides.kinds.{kind}.drill.shock": 0 for kind in ("swordsman", "musketeer")}
    shaken, fearless = battle(640), battle(640, steady)
    assert fearless.event_counts()["morale_changed"] == 0
    assert shaken.crowd().alive.sum() > 1.5 * fearless.crowd().alive.sum()
    _, squads = shaken.world.gather(Squad)
    routed = squads[squads["is_routed"] & (squads["living"] > 0)]
    assert len(routed) > 10
    assert np.mean(routed["centre"][:, 1] * np.where(routed["team"] == 0, -1, 1)) > 20


def test_the_side_that_takes_cover_wins_a_musket_duel():
    reckless = {"overrides.kinds.reckless": {"extends": "musketeer", "drill": {"cover_range": 0}}, **MUSKETS_ONLY}
    for group, exposed, covered in ((0, "blue", "red"), (2, "red", "blue")):
        sim = battle(60, reckless | {f"groups.{group}.kind": "reckless"})  # few enough for all to find a wall
        assert 30 - survivors(sim, exposed) > 1.5 * (30 - survivors(sim, covered))
