"""The horse: its speeds, turns and gaits, and every sort of terrain."""

import math

import numpy as np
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
)
from warband.spatial import Volume

LEDGE = {"boxes": [((-20, -20, 0), (10, 20, 3))]}


def gallop(sim, seconds, at=(0, 0, 0), sprint=False, **options):
    hero = spawn_seated(sim, at=at, **options)
    hero.steer(forward=1)
    if sprint:
        hero.hold("sprint")
    wait(sim, seconds)
    return hero


@pytest.mark.parametrize("tick_rate", [30, 60, 240])
def test_it_runs_at_9_and_sprints_at_13_while_that_is_held(tick_rate):
    sim = riding_scene(tick_rate=tick_rate)
    hero = gallop(sim, 1)
    for change, expected, gait in [(hero.hold, 13, "sprint"), (hero.release, 9, "run")]:
        change("sprint")
        wait(sim, 1)
        start = hero.position
        wait(sim, 1)
        assert hero.position - start == pytest.approx([expected, 0, 0], abs=1e-2)
        assert hero.mount.gait == gait


def test_sprint_can_be_a_toggle():
    sim = riding_scene()
    hero = gallop(sim, 1)
    hero.set_sprint("toggle")
    for expected in (13, 9):
        press_and_wait(sim, hero, "sprint", seconds=1)
        assert speed(hero) == pytest.approx(expected, abs=1e-2)


def test_it_turns_on_the_spot_when_slow_and_more_slowly_the_faster_it_goes():
    rates = []
    for seconds, sprint in [(0, False), (1, False), (2, True)]:
        sim = riding_scene()
        hero = gallop(sim, seconds, sprint=sprint)
        hero.steer(forward=min(seconds, 1), yaw=1.0)
        sim.step()
        rates.append(math.degrees(hero.mount.yaw) * 60)
    assert rates == pytest.approx([360, 360 - 270 * 9 / 13, 90], abs=0.5)
    hero = spawn_seated(sim, at=(0, 50, 0))
    hero.steer(forward=-1)
    wait(sim, 0.2)
    assert hero.mount.position == pytest.approx([0, 50, 0])
    wait(sim, 2)
    assert hero.velocity == pytest.approx([-9, 0, 0], abs=0.05)


@pytest.mark.parametrize(("degrees", "climbs"), [(20, True), (40, True), (55, False), (-30, True)])
def test_slopes(degrees, climbs):
    rise = 10 * math.tan(math.radians(degrees))
    sim = wb.Simulation(slope(5, 15, rise), features=["mounts"])
    hero = gallop(sim, 0)
    assert set(track(sim, lambda: hero.mount.mode, 3)) == {"walking"}
    assert (hero.mount.position[0] > 20) == climbs
    assert hero.mount.position[2] == pytest.approx(rise if climbs else 0, abs=0.01 if climbs else 0.5)


@pytest.mark.parametrize(("height", "climbs"), [(0.2, True), (0.44, True), (0.6, False)])
def test_steps(height, climbs):
    hero = gallop(riding_scene(boxes=[((5, -9, 0), (50, 9, height))]), 2)
    assert hero.mount.position[2] == pytest.approx(height if climbs else 0, abs=1e-3)


def test_a_wall_stops_it_and_its_gait_follows_its_real_speed():
    hero = gallop(riding_scene(boxes=[((20, -50, 0), (20.02, 50, 5))]), 3, sprint=True)
    assert hero.position[0] == pytest.approx(19.4, abs=0.03)
    assert (hero.mount.gait, hero.session.state) == ("idle", "mounted")


def test_it_slides_along_a_wall_met_at_a_glance():
    hero = gallop(riding_scene(boxes=[((-50, 2, 0), (90, 3, 5))]), 4, yaw=0.2)
    assert speed(hero) > 8
    assert hero.position[1] == pytest.approx(1.4, abs=0.03)


@pytest.mark.parametrize("tick_rate", [20, 60])
@pytest.mark.parametrize("yaw", [0.0, 0.5])
@pytest.mark.parametrize(("lintel", "passes"), [(1.9, False), (2.3, False), (2.65, False), (2.75, True)])
def test_a_door_must_be_as_high_as_the_envelope(lintel, passes, yaw, tick_rate):
    sim = riding_scene(boxes=[((15, -100, lintel), (15.3, 100, 5))], tick_rate=tick_rate)
    hero = gallop(sim, 0, sprint=True, yaw=yaw)
    xs = track(sim, lambda: hero.position[0], 3)
    touching = 15 - math.sqrt(max(0.6**2 - max(lintel - 2.1, 0) ** 2, 0))
    assert xs.max() > 20 if passes else touching - 13 / tick_rate < xs.max() <= touching + 0.035


def test_an_unridden_mount_needs_only_its_own_height():
    sim = riding_scene(boxes=[((5, -50, 2), (6, 50, 5))])
    hero = spawn_seated(sim, "pony")
    pony = hero.mount
    press_and_wait(sim, hero, "dismount")
    hero.steer(forward=1)
    wait(sim, 3)
    assert 7 < pony.position[0] < hero.position[0]


def test_the_envelope_also_stops_a_jump_and_a_climb_under_a_roof():
    sim = riding_scene(boxes=[((-5, -5, 3.2), (5, 5, 4))])
    hero = spawn_seated(sim)
    hero.press("jump")
    assert 0.3 < track(sim, lambda: hero.mount.position[2], 1).max() <= 0.5
    sim = riding_scene(boxes=[((-5, -5, 2.9), (50, 5, 4)), ((5, -5, 0), (50, 5, 0.4))])
    hero = gallop(sim, 2)
    assert hero.mount.position[2] <= 0.2


def test_one_jump_which_reaches_the_mount_alone():
    sim = riding_scene(features=["mounts", "mobility"])
    hero = spawn_seated(sim)
    hero.press("jump")
    rising = track(sim, lambda: hero.mount.position[2], 0.4)
    hero.press("jump")
    heights = np.concatenate([rising, track(sim, lambda: hero.mount.position[2], 1.5)])
    assert heights.max() == pytest.approx(5.5**2 / 19.6, abs=0.01)
    assert heights[-30:].max() == pytest.approx(0, abs=1e-3)
    assert sim.event_counts()["jump"] == sim.event_counts()["ability_started"] == 0


@pytest.mark.parametrize(("early", "jumps"), [(0.1, True), (0.25, False)])
def test_a_jump_pressed_just_before_landing_is_buffered(early, jumps):
    sim = riding_scene()
    hero = spawn_seated(sim)
    press_and_wait(sim, hero, "jump", seconds=2 * 5.5 / 9.8 - early)
    press_and_wait(sim, hero, "jump", seconds=0.6)
    assert (hero.mount.position[2] > 1) == jumps


@pytest.mark.parametrize(("late", "jumps"), [(0.08, True), (0.2, False)])
def test_it_can_jump_just_after_leaving_a_ledge(late, jumps):
    sim = riding_scene(**LEDGE)
    hero = gallop(sim, 0, at=(0, 0, 3))
    step_until(sim, lambda: hero.mount.mode == "falling")
    wait(sim, late)
    press_and_wait(sim, hero, "jump", seconds=0.1)
    assert (hero.mount.velocity[2] > 4) == jumps


@pytest.mark.parametrize("height", [3, 10])
def test_a_hard_landing_hurts_the_rider_once(height):
    sim = riding_scene(boxes=[((-20, -20, 0), (10, 20, height))])
    hero = gallop(sim, 0, at=(0, 0, height))
    step_until(sim, lambda: hero.mount.mode == "falling")
    assert press_and_wait(sim, hero, "dismount", seconds=0.1) == ("rejected", "no_safe_exit")
    wait(sim, 3)
    hurt = [10 * (math.sqrt(19.6 * height) - 10)] if height == 10 else []
    assert sim.events("damaged").amount.tolist() == pytest.approx(hurt, abs=4)
    assert hero.session.state == "mounted"


def test_riding_out_of_the_level_kills_the_rider_and_leaves_no_horse():
    sim = riding_scene(floor=((-30, -30, -1), (5, 5, 0)))
    hero = gallop(sim, 0)
    step_until(sim, lambda: not hero.alive, seconds=20)
    assert (hero.session.state, hero.session.outcome.ask, len(sim.world)) == ("on_foot", "fell_out", 1)


def test_it_wades_slowly_and_at_swimming_depth_the_rider_swims_on():
    water = Volume("water", (10, -100, -9), (200, 100, 0))
    sim = wb.Simulation(slope(10, 70, -3, volumes=[water]), features=["mounts"])
    hero = gallop(sim, 0)
    step_until(sim, lambda: hero.mount.position[2] < -0.45)
    assert speed(hero) == pytest.approx(9 * 0.7, abs=0.1)
    step_until(sim, lambda: hero.session.state == "on_foot")
    assert sim.events("dismounted")[["cause", "way"]].tolist() == [("deep_water", "in_place")]
    assert hero.position[2] == pytest.approx(-0.9, abs=0.02)
    wait(sim, 2)
    assert (hero.mode, len(sim.world), hero.position[0] > 32) == ("swimming", 1, True)
    assert press_and_wait(sim, hero, "mount") == ("rejected", "invalid_rider_state")


def test_gaits_have_hysteresis_and_a_phase_that_follows_distance():
    sim = riding_scene()
    hero = spawn_seated(sim)
    seen = []
    for stick in (0, 0.2, 0.44, 0.46, 0.44, 0.4, 0):
        hero.steer(forward=stick)
        wait(sim, 1)
        seen.append(hero.mount.gait)
    assert seen == ["idle", "walk", "walk", "run", "run", "walk", "idle"]
    hero.steer(forward=1)
    wait(sim, 1)
    before = hero.mount.gait_phase
    wait(sim, 1)
    assert (hero.mount.gait_phase - before) % 1 == pytest.approx(9 / 4 % 1, abs=1e-3)


@pytest.mark.parametrize(("team", "passes"), [(0, True), (1, False)])
def test_friendly_mounts_pass_through_each_other_and_enemies_collide(team, passes):
    sim = riding_scene()
    spawn_seated(sim, at=(10, 0, 0), team=team)
    hero = gallop(sim, 2)
    assert hero.position[0] > 14 if passes else hero.position[0] == pytest.approx(8.8, abs=0.01)


def test_a_horse_cannot_be_made_to_fly_nor_its_rider_to_walk():
    sim = riding_scene()
    hero = spawn_owner(sim)
    hero.hold("crouch")
    press_and_wait(sim, hero, "mount")
    hero.mount.set_mode("flying")
    hero.set_mode("walking")
    hero.steer(up=1)
    wait(sim, 0.5)
    assert (hero.mount.mode, hero.mode, hero.height) == ("walking", "none", pytest.approx(1.76))


def wall_with_doors(*doors):
    """Across x = 10, from one edge of the floor to the other. A door is its minimum y, its width and its height."""
    edges = [-30, *(y for south, width, _ in doors for y in (south, south + width)), 30]
    piers = [((10, south, 0), (10.5, north, 5)) for south, north in zip(edges[::2], edges[1::2], strict=True)]
    lintels = [((10, south, height), (10.5, south + width, 5)) for south, width, height in doors]
    return riding_scene(boxes=piers + lintels, floor=((-30, -30, -1), (30, 30, 0)), features=["mounts", "navigation"])


@pytest.mark.parametrize("speed", [3.0, None])
@pytest.mark.parametrize("gate", [1.8, 3.0])
@pytest.mark.parametrize("door", [(-0.55, 1.1, 4), (-2, 4, 2.2)], ids=["narrow", "low"])
def test_a_rider_goes_round_to_a_gate_that_its_mount_fits(door, gate, speed, tmp_path):
    sim = wall_with_doors(door, (12, gate, 3))
    hero = spawn_seated(sim)
    hero.go_to((20, 0, 0), speed)
    sim.step(10)
    assert hero.path[:, 1].max() > 12
    sim.save(tmp_path / "ride.warband")
    loaded = wb.Simulation.load(tmp_path / "ride.warband")
    seconds = step_until(sim, lambda: hero.goal_status != "going", 20)
    assert (hero.goal_status, hero.session.state) == ("arrived", "mounted")
    wait(loaded, seconds)
    assert loaded.checksum() == sim.checksum()


def test_a_door_that_only_the_rider_fits_is_no_way_until_it_dismounts():
    sim = wall_with_doors((-0.55, 1.1, 4))
    hero = spawn_seated(sim)
    hero.go_to((20, 0, 0))
    sim.step(2)
    assert hero.goal_status == "unreachable"
    hero.press("dismount")
    wait(sim, 1)
    hero.go_to((20, 0, 0))
    step_until(sim, lambda: hero.goal_status == "arrived")
