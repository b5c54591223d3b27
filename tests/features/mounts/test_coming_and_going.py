"""How mounts come into being, and how rides end."""

import math

import numpy as np
import pytest

import warband as wb
from tests.features.mounts.scenes import press_and_wait, riding_scene, spawn_owner, spawn_seated, wait
from warband.ecs import component, f32
from warband.spatial import Volume


@component
class Saddlebag:
    load: f32 = 0


@pytest.mark.parametrize("kind", ["horse", "griffin", "pony", "destrier"])
def test_a_summoned_mount_has_what_a_spawned_one_has(kind):
    bags = wb.Feature("bags", components=lambda context, spawn: [Saddlebag(spawn.kind.radius)])
    sim = riding_scene(features=["mounts", bags])
    mount = spawn_seated(sim, kind, team=3).mount
    assert sim.world.get(mount.id, Saddlebag).load == pytest.approx(0.6)
    assert mount.team == 3


@pytest.mark.parametrize(("depth", "dive"), [(1.2, 0), (9, 0), (9, -1)])
def test_a_dolphin_is_left_in_open_water(depth, dive):
    water = [Volume("water", (-90, -90, low), (90, 90, high)) for low, high in ((0, depth - 1), (depth - 1, depth))]
    sim = riding_scene(volumes=water)
    hero = spawn_seated(sim, "dolphin", at=(0, 0, max(depth - 1.3, 0)))
    hero.steer(forward=0.3, up=dive)
    wait(sim, 1)
    hero.steer()
    assert press_and_wait(sim, hero, "dismount", 1) == ("accepted", "none")
    assert sim.events("mode_changed").new.tolist() == ["swimming"] == [hero.mode]


def test_a_horse_is_left_in_water_that_is_too_deep_for_its_rider():
    tall = {"kinds": {"horse": {"height": 2.6}, "dolphin": {"height": 1.0}}}
    sim = riding_scene(tall, volumes=[Volume("water", (5, -90, 0), (90, 90, 1.1))])
    hero = spawn_seated(sim)
    hero.steer(forward=1)
    wait(sim, 4)
    assert press_and_wait(sim, hero, "dismount", 1) == ("accepted", "none")
    assert hero.mode == "swimming"


def test_a_death_ends_a_ride_on_its_own_tick_and_the_next_life_is_calm():
    sim = riding_scene()
    hero = spawn_seated(sim)
    hero.apply_effect("damage", amount=999)
    sim.step()
    sim.validate()
    assert sim.events("dismounted").cause.tolist() == ["death"]
    assert hero.mount is None
    hero.respawn()
    sim.step()
    assert press_and_wait(sim, hero, "mount") == ("accepted", "none")


def test_a_new_life_walks_upright():
    sim = riding_scene()
    hero = spawn_owner(sim)
    hero.set_gravity((1, 0, 0))
    hero.set_mode("flying")
    wait(sim, 0.2)
    hero.respawn()
    wait(sim, 0.5)
    assert hero.mode == "walking"
    assert hero.position == pytest.approx((0, 0, 0), abs=0.03)


def test_a_dismissed_companion_stays_lame_and_afraid_until_that_passes(tmp_path):
    sim = riding_scene()
    hero = spawn_seated(sim, "destrier")
    press_and_wait(sim, hero, "dismount")
    hero.companion.apply_effect("damage", amount=190)
    sim.step()
    hero.mount_request("dismiss")
    sim.step()
    hero.save_mounts(tmp_path / "mounts.json")
    hero.load_mounts(tmp_path / "mounts.json")
    assert press_and_wait(sim, hero, "mount") == ("rejected", "mount_refused")
    assert sim.events("balked").reason.tolist() == ["lame"]
    wait(sim, 200)
    assert press_and_wait(sim, hero, "mount") == ("accepted", "none")
    assert hero.mount.temper.injury == pytest.approx(0.95 - 201 / 300, abs=0.01)
    hero.mount.apply_effect("heal", amount=100)
    hero.mount.apply_effect("damage", amount=10)
    sim.step()
    fear = hero.mount.temper.fear
    hero.mount_request("dismiss")
    wait(sim, 0.5)
    press_and_wait(sim, hero, "mount")
    assert hero.mount.temper.fear == pytest.approx(fear - 0.1, abs=0.01)
    assert fear > 0.15


def gaps(places):
    return np.linalg.norm(places[:, None] - places, axis=2)[np.triu_indices(len(places), 1)]


def test_enemies_that_summon_on_one_tick_get_places_apart():
    sim = riding_scene()
    riders = sim.spawn_many("soldier", at=[(0, y, 0) for y in np.arange(6.0)], team=np.arange(6), yaw=math.pi / 2)
    sim.step()
    riders.press("mount")
    while not any(rider.mount for rider in riders):
        sim.step()
    assert gaps(np.array([rider.mount.position for rider in riders])).min() >= 1.2 - 1e-3


def test_riders_that_go_to_the_anchor_together_get_places_apart():
    pillars = [((10 * x - 0.3, -0.3, 0), (10 * x + 0.3, 0.3, 9)) for x in range(8)]
    sim = riding_scene(boxes=pillars)
    riders = sim.crowd([spawn_seated(sim, at=(10 * x, 0, 9)).id for x in range(8)])
    for rider in riders:
        rider.mount_request("forced")
    sim.step()
    assert np.abs(riders.position - (-20, -20, 0)).max() < 2
    assert gaps(riders.position).min() >= 0.68


@pytest.mark.parametrize("yaw", [0.004, 0.02, 0.1])
def test_an_envelope_does_not_graze_a_lintel_that_it_runs_along(yaw):
    sim = riding_scene(boxes=[((-150, 0.7, 2), (150, 5, 4))])
    hero = spawn_seated(sim, at=(-100, 0, 0))
    for tick in range(300):
        hero.steer(forward=1, yaw=yaw * (1 + tick % 3))
        sim.step()
        assert sim.level.overlap_capsules(np.add(hero.mount.position, (0, 0, 0.01)), 0.6, 2.69)["depth"][0] < 0.003
