"""Files that each version of the formats wrote. Users have such files too, so these are never written again.

In version 1, the first character is 6 ticks into a dash, with 40 damage still to land. The second sits on its pony.
The third has learnt a skill, carries scrap, and is on its way round a wall. The recording is of those 6 ticks.
Version 2 is that scene 3 ticks later, with the third sent again in between. Its recording is of those 3 ticks.
Version 3 is 2 ticks later again, with a crate put in the third's way in between. Version 4 is one more tick later.
"""

from pathlib import Path

import pytest

import warband as wb
from warband.errors import ReplayError

KEPT = Path(__file__).parent / "kept"
PONY = 142867958532955


def check_that_it_goes_on(sim, tick=36):
    dasher, rider, walker = sim.crowd()[:3]
    assert sim.tick == tick
    sim.step(42 - tick)
    assert (dasher.position[0], dasher.attribute("health")) == (pytest.approx(7, abs=0.01), 60)
    sim.step(400)
    sim.validate()
    assert (rider.session.state, rider.mount.identity) == ("mounted", PONY)
    assert (walker.goal_status, walker.attribute("max_health"), walker.count("scrap")) == ("arrived", 120, 3)
    assert walker.position == pytest.approx((30, 20, 0), abs=0.6)


def test_a_save_of_version_1():
    check_that_it_goes_on(wb.Simulation.load(KEPT / "version_1.warband"))


def test_a_recording_of_version_1():
    """Navigation's state has changed since, and so have the checksums."""
    check_that_it_goes_on(wb.Simulation.replay(KEPT / "version_1.recording", verify=False))
    with pytest.raises(ReplayError, match=r"recorded by Warband 0\.1\.0"):
        wb.Simulation.replay(KEPT / "version_1.recording")


def test_a_save_of_version_2():
    check_that_it_goes_on(wb.Simulation.load(KEPT / "version_2.warband"), 39)


def test_a_recording_of_version_2():
    """Without its checksums, which any new field or corrected rule may change."""
    check_that_it_goes_on(wb.Simulation.replay(KEPT / "version_2.recording", verify=False), 39)


@pytest.mark.parametrize("suffix", ["warband", "recording"])
@pytest.mark.parametrize(("version", "tick"), [(3, 41), (4, 42)])
def test_versions_with_an_obstacle(version, tick, suffix):
    file = KEPT / f"version_{version}.{suffix}"
    sim = wb.Simulation.load(file) if suffix == "warband" else wb.Simulation.replay(file, verify=False)
    assert sim.obstacle("crate").health == 50
    check_that_it_goes_on(sim, tick)


def test_a_record_of_mounts_of_version_1(flat_level):
    sim = wb.Simulation(flat_level, features=["mounts"])
    hero = sim.spawn("soldier", at=(0, 0, 0))
    hero.load_mounts(KEPT / "version_1.json")
    hero.press("mount")
    sim.step(30)
    assert (hero.mount.kind, hero.mount.identity) == ("pony", PONY)
