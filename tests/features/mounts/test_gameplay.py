"""Riding among the rest of the game: actions, damage, crowd control, zones, death and travel."""

import numpy as np
import pytest

from tests.features.mounts.scenes import outcome, press_and_wait, riding_scene, spawn_seated, step_until, wait, zone
from warband.components.body import Body, Transform
from warband.components.mounts.mount import Companion, Mount
from warband.components.mounts.rider import Rider, RideSession, SessionState
from warband.components.movement import Mode, Movement
from warband.errors import InvariantError

FIGHTING = {"features": ["mounts", "melee", "mobility"]}


def test_a_strike_is_buffered_and_done_exactly_once_on_foot():
    sim = riding_scene(**FIGHTING)
    hero = spawn_seated(sim)
    while hero.session.state != "on_foot":
        hero.press("strike")
        sim.step()
        assert sim.event_counts()["strike"] == 0
    wait(sim, 2)
    assert (sim.event_counts()["strike"], sim.event_counts()["ability_refused"]) == (1, 0)


@pytest.mark.parametrize("mishap", ["no exit", "stun"])
def test_a_buffered_strike_is_dropped_if_the_exit_fails(mishap):
    sim = riding_scene(**FIGHTING)
    hero = spawn_seated(sim)
    press_and_wait(sim, hero, "strike", seconds=0.1)
    if mishap == "stun":
        hero.apply_effect("stun", seconds=0.05)
    else:
        sim.spawn_many("dummy", at=[(0, 1.1, 0), (0, -1.1, 0), (-1.1, 0, 0)])
    wait(sim, 1)
    assert hero.session.state == ("on_foot" if mishap == "stun" else "mounted")
    hero.mount_request("forced")
    wait(sim, 1)
    assert sim.event_counts()["strike"] == 0


def test_an_interaction_is_buffered_too():
    sim = riding_scene(**FIGHTING)
    hero = spawn_seated(sim)
    sim.spawn_pickup("mma4", at=(0, 1, 0))
    press_and_wait(sim, hero, "interact")
    assert (hero.session.state, hero.attribute("max_dash_charges")) == ("on_foot", 3)


def test_a_dash_is_refused_and_cooldowns_run_on():
    sim = riding_scene(**FIGHTING)
    hero = sim.spawn("soldier", at=(0, 0, 0))
    press_and_wait(sim, hero, "dash", seconds=0.3)
    press_and_wait(sim, hero, "mount", seconds=0.4)
    press_and_wait(sim, hero, "dash", seconds=0.1)
    assert (len(sim.events("ability_refused")), hero.attribute("dash_charges")) == (1, 1)
    wait(sim, 1)
    assert (hero.session.state, hero.attribute("dash_charges")) == ("mounted", 2)


def test_a_hit_hurts_the_rider_and_leaves_it_seated():
    sim = riding_scene(**FIGHTING)
    hero = spawn_seated(sim)
    foe = sim.spawn("soldier", at=(-3, 0, 0), team=1)
    press_and_wait(sim, foe, "strike", seconds=0.7)
    assert (hero.attribute("health"), hero.session.state) == (66, "mounted")


@pytest.mark.parametrize(("effect", "thrown"), [("stun", True), ("knock_down", True), ("stagger", False)])
def test_hard_crowd_control_forces_an_exit(effect, thrown):
    sim = riding_scene()
    hero = spawn_seated(sim)
    hero.apply_effect(effect, **({"seconds": 0.01 + 1 / 60} if thrown else {}))
    sim.step(2)
    assert (hero.session.state == "on_foot") == thrown


def test_zones_force_an_exit_or_only_forbid_a_summon():
    sim = riding_scene(
        volumes=[zone("NoSummon", (3, -9, 0), (9, 9, 5)), zone("ForceDismount", (20, -9, 0), (20.05, 9, 5))]
    )
    hero = spawn_seated(sim)
    hero.steer(forward=1)
    hero.hold("sprint")
    step_until(sim, lambda: hero.session.state == "on_foot")
    assert sim.events("dismounted").cause.tolist() == ["zone"]
    assert hero.position[0] == pytest.approx(19.5, abs=0.15)


@pytest.mark.parametrize("dying", [("rider",), ("mount",), ("rider", "mount")])
def test_a_death_of_either_or_both_ends_the_session_once(dying):
    sim = riding_scene()
    hero = spawn_seated(sim, "pony")
    pair = {"rider": hero, "mount": hero.mount}
    for each in dying:
        pair[each].apply_effect("damage", amount=1000)
    wait(sim, 1)
    assert sim.events("dismounted").cause.tolist() == ["death" if "rider" in dying else "mount_lost"]
    assert (hero.mount, pair["mount"].rider, hero.session.revision, hero.mode) == (None, None, 5, "walking")


@pytest.mark.parametrize("kind", ["horse", "pony"])
@pytest.mark.parametrize("through_the_world", [False, True])
@pytest.mark.parametrize("who", ["rider", "mount"])
def test_removing_either_leaves_no_lease(who, through_the_world, kind):
    sim = riding_scene()
    hero = spawn_seated(sim, kind)
    going = hero if who == "rider" else hero.mount
    sim.world.despawn(going.id) if through_the_world else going.despawn()
    sim.validate()
    sim.step()
    sim.validate()
    assert len(sim.world) == (who == "mount")
    assert who == "rider" or (hero.session.state, hero.has_tag("State.Mounted")) == ("on_foot", False)


@pytest.mark.parametrize("how", ["teleport", "respawn", "with the mount"])
def test_travel_and_respawn_start_on_foot(how):
    sim = riding_scene()
    hero = spawn_seated(sim)
    {"teleport": hero.teleport, "respawn": hero.respawn, "with the mount": hero.mount.teleport}[how]((90, 0, 0))
    sim.step()
    sim.validate()
    assert (hero.session.state, hero.session.outcome.ask, len(sim.world)) == ("on_foot", "travel", 1)
    assert hero.position == pytest.approx([90, 1.04 if how == "with the mount" else 0, 0], abs=1e-3)
    assert hero.view_anchor[:2] == pytest.approx(hero.position[:2])


def test_a_short_placement_of_the_mount_or_a_removed_effect_does_not_end_the_ride():
    sim = riding_scene()
    hero = spawn_seated(sim)
    hero.mount.teleport((3, 0, 0))
    hero.remove_effect("mounted")
    wait(sim, 0.1)
    assert (hero.session.revision, hero.position[0], hero.has_tag("State.Mounted")) == (3, 3, True)


def test_the_diagnosis():
    sim = riding_scene()
    hero = spawn_seated(sim)
    sim.world.write(np.array([hero.mount.id]), Transform, position=(1, 0, 0))
    request = hero.mount_request("attack", side="right")
    sim.step()
    found = hero.diagnose_mount()
    assert (found.tick, found.rider, found.mount, found.kind) == (sim.tick, hero.id, hero.mount.id, "horse")
    assert (found.state, found.revision, found.pending.id, found.outcome.ask) == (
        "dismount_pending",
        4,
        request,
        "summon",
    )
    assert (found.lease, found.writer, found.mode, found.gait, found.corrections) == (
        "rider",
        "mount_lease",
        "walking",
        "idle",
        1,
    )
    sizes = [
        size for shape in (found.capsule, found.envelope, found.turn_footprint) for size in (shape.radius, shape.height)
    ]
    assert [*sizes, *found.seat_offset] == pytest.approx([0.6, 1.8, 0.6, 2.7, 1.2, 0, 0, 0, 0.94])
    assert "exit           way right, position (1.00, -1.04, 0.00), fault none" in str(found).replace("-0.00", "0.00")
    wait(sim, 2)
    found = hero.diagnose_mount()
    assert (found.mount, found.writer, found.exits, outcome(hero)) == (None, "movement", (), ("accepted", "none"))


@pytest.mark.parametrize(
    ("who", "component", "fields", "message"),
    [
        ("rider", Transform, {"position": (0, 0, 1)}, "not on its seat"),
        ("rider", Movement, {"mode": Mode.WALKING}, "its own solver"),
        ("rider", Body, {"blocking": 0}, "collisions"),
        ("rider", Rider, {"state": SessionState.ON_FOOT}, "exactly while it is seated"),
        ("rider", Rider, {"state": SessionState.MOUNTING}, "stranded"),
        ("other", Rider, {"state": SessionState.MOUNTED}, "has no session"),
        ("mount", Mount, {"rider": 0}, "whose lease it does not hold"),
        ("stray", Mount, {"rider": 1}, "leased to one not on it"),
        ("mount", Companion, {"owner": 0}, "another's companion"),
    ],
)
def test_validate_finds_each_violation(who, component, fields, message):
    sim = riding_scene()
    hero = spawn_seated(sim, "pony")
    others = {"other": sim.spawn("soldier", at=(9, 0, 0)), "stray": sim.spawn("horse", at=(0, 9, 0))}
    assert sim.world.has(hero.id, RideSession)
    sim.world.write(np.array([({"rider": hero, "mount": hero.mount} | others)[who].id]), component, **fields)
    with pytest.raises(InvariantError, match=message):
        sim.validate()
