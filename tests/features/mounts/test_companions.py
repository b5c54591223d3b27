"""The two profiles that persist: the pony and the destrier."""

import math

import numpy as np
import pytest

from tests.features.mounts.scenes import (
    mounts_in,
    outcome,
    press_and_wait,
    riding_scene,
    spawn_owner,
    spawn_seated,
    speed,
    step_until,
    wait,
)


def on_foot_with(sim, kind="pony", **options):
    hero = spawn_seated(sim, kind, **options)
    press_and_wait(sim, hero, "dismount")
    return hero, hero.companion


def apart(one, other):
    return np.linalg.norm(one.position - other.position)


def test_it_stays_follows_and_waits():
    sim = riding_scene()
    hero, pony = on_foot_with(sim)
    assert (hero.diagnose_mount().lease, pony.rider) == ("brain", None)
    hero.steer(forward=1)
    wait(sim, 6)
    assert 3 < apart(hero, pony) < 8
    assert len(sim.events("placed")) == 0
    pony.order("wait")
    wait(sim, 1)
    there = pony.position
    wait(sim, 12)
    assert pony.position == pytest.approx(there)


def test_it_comes_when_called_and_the_lease_passes_to_the_rider():
    sim = riding_scene()
    hero, pony = on_foot_with(sim)
    pony.order("wait")
    hero.teleport((0, 20, 0))
    sim.step()
    hero.press("mount")
    assert 1.5 < step_until(sim, lambda: hero.session.state == "mounted") < 4
    assert (hero.mount, hero.diagnose_mount().lease) == (pony, "rider")


@pytest.mark.parametrize("mishap", ["far away", "walled off"])
def test_a_follower_that_is_lost_is_recovered(mishap):
    sim = riding_scene(boxes=[((5, -100, 0), (6, 100, 5))])
    hero, pony = on_foot_with(sim)
    hero.teleport((-150 if mishap == "far away" else 20, 0, 0))
    sim.step()
    assert step_until(sim, lambda: apart(hero, pony) < 2) < (0.5 if mishap == "far away" else 6)


@pytest.mark.parametrize("mishap", ["dismissed", "despawned", "far away", "walled off", "dead"])
def test_it_is_rebuilt_from_its_record(mishap):
    sim = riding_scene(boxes=[((5, -100, 0), (6, 100, 5))])
    hero, pony = on_foot_with(sim)
    identity = pony.identity
    pony.order("wait")
    pony.apply_effect("damage", amount=100 if mishap == "dead" else 30)
    sim.step()
    if mishap == "dismissed":
        hero.mount_request("dismiss")
    elif mishap == "despawned":
        pony.despawn()
    elif mishap != "dead":
        hero.teleport((-150 if mishap == "far away" else 20, 0, 0))
    sim.step()
    hero.press("mount")
    step_until(sim, lambda: hero.session.state == "mounted")
    assert (pony.exists, mounts_in(sim)) == (False, {hero.mount.id})
    assert (hero.mount.identity, hero.mount.attribute("health")) == (identity, 50 if mishap == "dead" else 70)


def test_dismissing_from_the_saddle_and_changing_companions():
    sim = riding_scene()
    hero = spawn_seated(sim, "pony")
    first = hero.mount.identity
    hero.mount_request("dismiss")
    wait(sim, 0.5)
    assert (hero.session.state, hero.companion, len(sim.world)) == ("on_foot", None, 1)
    hero.grant_mount("destrier")
    identities = []
    for kind in ("pony", "destrier", "pony"):
        hero.select_mount(kind)
        press_and_wait(sim, hero, "mount")
        assert (hero.mount.kind, len(sim.world)) == (kind, 2)
        identities.append(hero.mount.identity)
        press_and_wait(sim, hero, "dismount")
    assert first == identities[0] == identities[2] != identities[1]


def test_only_its_owner_may_ride_it():
    sim = riding_scene()
    _, pony = on_foot_with(sim)
    thief = spawn_owner(sim, at=(0, -1.5, 0))
    thief.mount_request("mount", target=pony)
    sim.step()
    assert outcome(thief) == ("rejected", "not_entitled")


def test_a_deep_animal_tires_and_says_so():
    sim = riding_scene()
    hero = spawn_seated(sim, "destrier", at=(-150, 0, 0))
    hero.steer(forward=1)
    hero.hold("sprint")
    assert step_until(sim, lambda: len(sim.events("balked"))) == pytest.approx(8, abs=0.1)
    assert sim.events("balked").tolist() == [(hero.mount.id, hero.id, "exhausted")]
    wait(sim, 2)
    assert (speed(hero), hero.mount.temper.balk) == (pytest.approx(9), "exhausted")
    wait(sim, 2.5)
    assert speed(hero) == pytest.approx(14)


@pytest.mark.parametrize("yaw", [0.0, 0.9])
@pytest.mark.parametrize(
    ("kind", "drop", "refuses"), [("destrier", 4, True), ("destrier", 1.5, False), ("pony", 4, False)]
)
def test_only_a_deep_animal_refuses_a_cliff(kind, drop, refuses, yaw):
    sim = riding_scene(boxes=[((-99, -99, 0), (30, 99, drop))])
    hero = spawn_seated(sim, kind, at=(0, 0, drop), yaw=yaw)
    hero.steer(forward=1)
    hero.hold("sprint")
    wait(sim, 7)
    assert (hero.position[0] < 30) == refuses
    assert set(sim.events("balked").reason) == ({"cliff"} if refuses else set())
    if refuses:
        hero.steer(forward=1, yaw=math.pi)
        wait(sim, 3)
        assert hero.position[0] < 20


def test_fear_makes_it_refuse_a_fight_and_a_rider_until_it_has_calmed():
    sim = riding_scene()
    hero = spawn_seated(sim, "destrier")
    foe = sim.spawn("dummy", at=(12, 0, 0), team=1)
    hero.apply_effect("damage", amount=50)
    hero.steer(forward=1)
    wait(sim, 2)
    assert set(sim.events("balked").reason) == {"fight"}
    assert apart(hero, foe) > 5
    hero.steer()
    press_and_wait(sim, hero, "dismount", seconds=1.5)
    assert press_and_wait(sim, hero, "mount") == ("rejected", "mount_refused")
    assert sim.events("balked").reason.tolist() == ["afraid"]
    wait(sim, 4)
    assert press_and_wait(sim, hero, "mount") == ("accepted", "none")
    hero.steer(forward=1)
    step_until(sim, lambda: apart(hero.mount, foe) < 1.5)


def test_injury_slows_it_and_then_lames_it():
    sim = riding_scene({"kinds": {"destrier": {"mount": {"temperament": {"fright": 0, "healing_time": 1e6}}}}})
    hero = spawn_seated(sim, "destrier")
    hero.mount.apply_effect("damage", amount=80)
    hero.steer(forward=1)
    wait(sim, 2)
    assert speed(hero) == pytest.approx(9 * (1 - 0.5 * 0.4), abs=0.01)
    hero.mount.apply_effect("damage", amount=80)
    hero.steer()
    press_and_wait(sim, hero, "dismount")
    assert press_and_wait(sim, hero, "mount") == ("rejected", "mount_refused")
    assert sim.events("balked").reason.tolist() == ["lame"]


def test_its_bond_grows_with_riding_and_makes_it_turn_more_willingly():
    sim = riding_scene({"kinds": {"destrier": {"mount": {"temperament": {"bonding_time": 10}}}}})
    hero = spawn_seated(sim, "destrier")
    for bond in (0.5, 1.0):
        step_until(sim, lambda bond=bond: hero.mount.temper.bond >= bond)
        before = hero.yaw
        hero.steer(yaw=before + 1)
        sim.step()
        assert math.degrees(hero.yaw - before) * 60 == pytest.approx(360 * (0.6 + 0.4 * bond), abs=1)
