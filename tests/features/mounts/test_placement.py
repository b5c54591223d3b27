"""Where a mount is summoned, and where its rider steps down."""

import math

import numpy as np
import pytest

from tests.features.mounts.scenes import (
    outcome,
    press_and_wait,
    riding_scene,
    spawn_owner,
    spawn_seated,
    speed,
    step_until,
    track,
    wait,
    zone,
)

LEFT = ((-9, 0.7, 0), (9, 0.75, 4))
RIGHT = ((-9, -0.75, 0), (9, -0.7, 4))
BEHIND = ((-0.75, -1, 0), (-0.7, 1, 4))
BESIDE = 0.6 + 0.34 + 0.1


def faults(hero):
    return [(probe.way, probe.fault) for probe in hero.diagnose_mount().exits]


def test_the_mount_appears_under_the_rider_and_takes_over_its_velocity():
    sim = riding_scene()
    hero = spawn_owner(sim, yaw=1.0)
    hero.steer(forward=1)
    wait(sim, 1)
    hero.press("mount")
    step_until(sim, lambda: hero.mount)
    assert hero.mount.velocity == pytest.approx([6 * math.cos(1), 6 * math.sin(1), 0], abs=1e-3)
    assert hero.position - hero.mount.position == pytest.approx([0, 0, 0.94])
    assert track(sim, lambda: speed(hero.mount), 0.5).min() >= 6


@pytest.mark.parametrize("obstacle", ["wall", "roof", "body"])
def test_it_appears_nearby_if_the_envelope_does_not_fit_there(obstacle):
    boxes = {"wall": [((0.4, -5, 0), (0.5, 5, 4))], "roof": [((-0.1, -0.1, 2.5), (5, 0.1, 3))], "body": []}
    sim = riding_scene(boxes=boxes[obstacle])
    if obstacle == "body":
        sim.spawn("dummy", at=(0.7, 0, 0))
    at = spawn_seated(sim).mount.position
    assert 0.5 < np.linalg.norm(at) < 1.6
    assert obstacle != "wall" or at[0] < 0


@pytest.mark.parametrize(
    ("reason", "scene", "prepare"),
    [
        ("no_valid_spawn", {"boxes": [((-9, -9, 2.6), (9, 9, 3))]}, lambda hero: None),
        ("no_valid_spawn", {"boxes": [((-9, y, 0), (9, y + 0.05, 4)) for y in (-0.5, 0.45)]}, lambda hero: None),
        ("no_summon_zone", {"volumes": [zone("NoSummon.Town", (-1, -1, 0), (1, 1, 3))]}, lambda hero: None),
        ("force_dismount_zone", {"volumes": [zone("ForceDismount", (-1, -1, 0), (1, 1, 3))]}, lambda hero: None),
        ("invalid_rider_state", {}, lambda hero: hero.press("jump")),
        ("invalid_rider_state", {}, lambda hero: hero.apply_effect("stagger")),
        ("invalid_rider_state", {}, lambda hero: hero.apply_effect("damage", amount=100)),
        ("combat_blocked", {}, lambda hero: hero.apply_effect("damage", amount=1)),
        ("not_entitled", {}, lambda hero: hero.select_mount("griffin")),
        ("not_entitled", {}, lambda hero: hero.revoke_mount("horse")),
        ("invalid_loadout", {}, lambda hero: hero.select_mount(None)),
        ("invalid_loadout", {}, lambda hero: hero.select_mount("pony", skin="black_horse")),
    ],
)
def test_a_failed_summon_has_a_reason_and_leaves_nothing_behind(reason, scene, prepare):
    sim = riding_scene(**scene)
    hero = spawn_owner(sim)
    prepare(hero)
    sim.step()
    assert press_and_wait(sim, hero, "mount") == ("rejected", reason)
    assert (hero.session.state, hero.session.revision, len(sim.world)) == ("on_foot", 0, 1)


@pytest.mark.parametrize("role", ["dealt", "took"])
def test_damage_blocks_summoning_for_three_seconds(role):
    sim = riding_scene()
    hero = spawn_owner(sim)
    other = sim.spawn("dummy", at=(9, 0, 0))
    victim, source = (other, hero) if role == "dealt" else (hero, other)
    victim.apply_effect("damage", source=source, amount=1)
    sim.step(1 + 179)
    assert press_and_wait(sim, hero, "mount", seconds=1 / 60) == ("rejected", "combat_blocked")
    assert press_and_wait(sim, hero, "mount") == ("accepted", "none")


def test_damage_while_the_summon_is_pending_stops_it():
    sim = riding_scene()
    hero = spawn_owner(sim)
    hero.press("mount")
    hero.apply_effect("damage", amount=1)
    wait(sim, 0.5)
    assert (*outcome(hero), hero.session.revision, len(sim.world)) == ("rejected", "combat_blocked", 2, 1)


@pytest.mark.parametrize(
    ("walls", "side", "at"),
    [
        ([], "left", (0, BESIDE)),
        ([], "right", (0, -BESIDE)),
        ([LEFT], "left", (0, -BESIDE)),
        ([RIGHT], "right", (0, BESIDE)),
        ([LEFT, RIGHT], "left", (-BESIDE, 0)),
    ],
)
def test_exits_are_tried_in_order(walls, side, at):
    sim = riding_scene(boxes=walls)
    hero = spawn_seated(sim)
    hero.mount_request("dismount", side=side)
    wait(sim, 0.5)
    assert hero.position == pytest.approx([*at, 0], abs=1e-3)


@pytest.mark.parametrize(
    ("fault", "scene"),
    [
        ("no_floor", {"floor": ((-50, -50, -1), (50, 0.5, 0))}),
        ("no_headroom", {"boxes": [((-5, 0.7, 1.5), (5, 5, 4))]}),
        ("no_clear_way", {"boxes": [((-5, 0.62, 0), (5, 0.66, 4))]}),
        ("blocked", {}),
    ],
)
def test_an_exit_that_is_not_safe_says_why(fault, scene):
    sim = riding_scene(**scene)
    hero = spawn_seated(sim)
    if fault == "blocked":
        sim.spawn("dummy", at=(0, 1.3, 0))
    press_and_wait(sim, hero, "dismount")
    assert faults(hero) == [("left", fault), ("right", "none")]


@pytest.mark.parametrize("ask", ["dismount", "forced"])
def test_two_who_step_down_on_one_tick_take_different_exits(ask):
    sim = riding_scene()
    first = spawn_seated(sim)
    second = spawn_seated(sim, at=(0, 2 * BESIDE, 0))
    first.mount_request(ask, side="left")
    second.mount_request(ask, side="right")
    wait(sim, 0.5)
    assert faults(second) == [("right", "blocked"), ("left", "none")]
    assert first.position == pytest.approx([0, BESIDE, 0], abs=1e-3)
    assert second.position == pytest.approx([0, 3 * BESIDE, 0], abs=1e-3)


def test_the_last_safe_position_is_the_last_resort():
    sim = riding_scene(boxes=[LEFT, RIGHT])
    hero = spawn_seated(sim, at=(-6, 0, 0))
    hero.steer(forward=0.3)
    wait(sim, 3)
    hero.steer()
    wait(sim, 1)
    x = hero.position[0]
    sim.spawn("dummy", at=(x - 1.1, 0, 0))
    press_and_wait(sim, hero, "dismount")
    assert sim.events("dismounted").way.tolist() == ["last_safe"]
    assert 2 <= x - hero.position[0] <= 4.1


def test_with_no_exit_a_rider_stays_on_unless_it_is_forced_off():
    sim = riding_scene(boxes=[LEFT, RIGHT, BEHIND])
    hero = spawn_seated(sim)
    assert press_and_wait(sim, hero, "dismount") == ("rejected", "no_safe_exit")
    assert (hero.session.state, hero.session.revision) == ("mounted", 3)
    assert [way for way, fault in faults(hero) if fault != "none"] == ["left", "right", "behind", "last_safe"]
    hero.apply_effect("knock_down", seconds=1)
    wait(sim, 0.6)
    assert sim.events("dismounted")[["cause", "way"]].tolist() == [("crowd_control", "anchor")]
    assert hero.position == pytest.approx([-20, -20, 0], abs=1e-3)


def test_the_view_anchor_moves_smoothly_while_the_body_jumps():
    sim = riding_scene()
    hero = spawn_owner(sim)
    path = [[*hero.view_anchor, *hero.position]]
    for action in ("mount", "dismount"):
        hero.press(action)
        path += track(sim, lambda: [*hero.view_anchor, *hero.position], 1).tolist()
        assert hero.view_anchor - hero.position == pytest.approx([0, 0, 0.93 * 1.76])
    steps = np.diff(path, axis=0)
    assert np.linalg.norm(steps[:, :3], axis=1).max() < 0.1 < 0.9 < np.linalg.norm(steps[:, 3:], axis=1).max()
