"""The griffin and the dolphin, through each change of medium."""

import math

import pytest

import warband as wb
from tests.features.mounts.scenes import (
    press_and_wait,
    riding_scene,
    slope,
    spawn_owner,
    spawn_seated,
    speed,
    step_until,
    track,
    wait,
    zone,
)
from warband.spatial import Volume

LAKE = Volume("water", (0, -100, -12), (200, 100, 0), name="lake")


def aloft(sim, seconds=2.0):
    hero = spawn_seated(sim, "griffin")
    hero.steer(up=1)
    press_and_wait(sim, hero, "jump", seconds)
    return hero


def afloat(*content, shore=20.0, at=(40, 0, -1), **options):
    """A lake east of x = 0, whose bed falls to 10 m below its surface by x = `shore`."""
    sim = wb.Simulation(slope(0, shore, -10, volumes=[LAKE]), content=content, features=["mounts"], **options)
    return sim, spawn_seated(sim, "dolphin", at=at)


def test_it_walks_takes_off_flies_glides_and_lands():
    sim = riding_scene()
    hero = spawn_seated(sim, "griffin", at=(-150, 0, 0))
    griffin = hero.mount
    hero.steer(forward=1)
    wait(sim, 1)
    assert (griffin.mode, speed(griffin)) == ("walking", pytest.approx(6))
    hero.steer(forward=1, up=1)
    press_and_wait(sim, hero, "jump", seconds=3)
    assert (griffin.mode, *griffin.velocity) == ("flying", pytest.approx(16, abs=0.1), 0, pytest.approx(6, abs=0.1))
    hero.steer()
    wait(sim, 3)
    assert griffin.velocity == pytest.approx([10, 0, -2], abs=0.1)
    step_until(sim, lambda: griffin.mode == "walking", seconds=15)
    assert hero.attribute("health") == 100
    assert press_and_wait(sim, hero, "dismount") == ("accepted", "none")


def test_it_stays_under_its_ceiling_and_under_a_roof():
    sim = riding_scene({"kinds": {"griffin": {"mount": {"flying": {"ceiling": 12}}}}})
    hero = aloft(sim, 0)
    assert 11.9 < track(sim, lambda: hero.mount.position[2], 6).max() <= 12
    hero = aloft(riding_scene(boxes=[((-9, -9, 6), (9, 9, 7))]))
    assert hero.mount.position[2] == pytest.approx(6 - 2.7, abs=0.025)


def test_there_is_no_voluntary_exit_in_the_air_but_a_forced_one_is_a_fall():
    sim = riding_scene()
    hero = aloft(sim)
    assert press_and_wait(sim, hero, "dismount") == ("rejected", "no_safe_exit")
    assert [probe.fault for probe in hero.diagnose_mount().exits] == ["airborne"]
    hero.apply_effect("stun", seconds=1)
    wait(sim, 0.1)
    assert (hero.mode, hero.position[2] > 10, len(sim.world)) == ("falling", True, 1)


def test_a_no_fly_zone_forbids_taking_off_and_brings_a_flier_down():
    sim = riding_scene(volumes=[zone("NoFly", (20, -99, 0), (199, 99, 99))])
    hero = aloft(sim, 1)
    hero.steer(forward=1, up=1)
    step_until(sim, lambda: hero.mount.mode == "walking", seconds=15)
    hero.press("jump")
    assert set(track(sim, lambda: hero.mount.mode, 0.5)) == {"walking"}


def test_it_starts_to_fly_off_a_ledge():
    sim = riding_scene(boxes=[((-20, -20, 0), (5, 20, 30))])
    hero = spawn_seated(sim, "griffin", at=(0, 0, 30))
    hero.steer(forward=1)
    step_until(sim, lambda: hero.mount.mode == "flying")
    assert hero.mount.position[2] > 28


@pytest.mark.parametrize(("stick", "crashes"), [(1.0, True), (0.4, False)])
def test_flying_into_a_wall_fast_is_a_crash(stick, crashes):
    sim = riding_scene(boxes=[((30, -50, 0), (31, 50, 50))])
    hero = aloft(sim, 1)
    hero.steer(forward=stick)
    wait(sim, 7)
    assert sim.events("dismounted").cause.tolist() == (["crash"] if crashes else [])
    assert sim.events("damaged").amount.tolist() == ([25] if crashes else [])


def test_flying_into_deep_water_leaves_the_rider_swimming():
    sim = wb.Simulation(slope(0, 5, -10, volumes=[LAKE]), features=["mounts"])
    hero = spawn_seated(sim, "griffin", at=(-3, 0, 0))
    hero.steer(forward=1)
    press_and_wait(sim, hero, "jump", seconds=2)
    hero.steer(up=-1)
    step_until(sim, lambda: hero.mode == "swimming")
    assert (hero.session.outcome.ask, len(sim.world)) == ("deep_water", 1)


def test_a_dolphin_is_summoned_in_water_or_from_a_bank_and_not_inland():
    sim = wb.Simulation(slope(0, 0.1, -10, volumes=[LAKE]), features=["mounts"])
    assert press_and_wait(sim, spawn_owner(sim, "dolphin", at=(-9, 0, 0)), "mount") == ("rejected", "no_valid_spawn")
    for at in ((-0.4, 0, 0), (30, 0, -1)):
        assert spawn_seated(sim, "dolphin", at=at).mount.mode == "swimming"


def test_it_swims_at_the_surface_dives_and_floats_up():
    sim, hero = afloat()
    hero.steer(forward=1)
    wait(sim, 2)
    assert [speed(hero), hero.mount.position[2]] == pytest.approx([8, -0.8], abs=0.05)
    hero.steer(up=-1)
    wait(sim, 1.5)
    assert hero.mount.position[2] < -4
    hero.steer()
    wait(sim, 20)
    assert hero.mount.position[2] == pytest.approx(-0.8, abs=0.05)


def test_a_current_carries_it():
    sim, hero = afloat({"currents": {"lake": {"velocity": [0, 2, 0]}}})
    for stick in (0, 1):
        hero.steer(forward=stick)
        wait(sim, 3)
        assert hero.velocity == pytest.approx([8 * stick, 2, 0], abs=0.05)


@pytest.mark.parametrize("tick_rate", [20, 60])
@pytest.mark.parametrize("yaw", [math.pi, math.pi - 0.6])
@pytest.mark.parametrize("shore", [0.1, 12, 60])
def test_it_never_goes_on_land_and_the_rider_steps_ashore(shore, yaw, tick_rate):
    sim, hero = afloat(shore=shore, at=(25, -20, -1), tick_rate=tick_rate)
    hero.steer(forward=1, yaw=yaw)
    hero.hold("sprint")
    assert set(track(sim, lambda: hero.mount.mode, 6)) == {"swimming"}
    hero.steer()
    assert press_and_wait(sim, hero, "dismount") == ("accepted", "none")
    assert (hero.mode, hero.position[2] > -0.88) == ("walking", True)


def test_put_on_land_it_does_not_move_and_throws_its_rider():
    sim, hero = afloat(shore=0.1, at=(3, 0, -1))
    hero.mount.teleport((-4, 0, 0))
    hero.steer(forward=1, yaw=math.pi)
    step_until(sim, lambda: hero.session.state == "on_foot", seconds=1)
    assert (hero.session.outcome.ask, hero.position[0]) == ("beached", pytest.approx(-4, abs=0.3))


def test_a_forced_exit_in_open_water_is_a_swim():
    sim, hero = afloat()
    hero.apply_effect("stun", seconds=1)
    wait(sim, 1)
    assert (hero.mode, hero.position[0]) == ("swimming", pytest.approx(40))
