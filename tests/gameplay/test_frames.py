"""Where two frames of reference meet: bodies with different ups, and platforms against the fixed level."""

import math
from functools import cache

import numpy as np
import pytest

import warband as wb
from tests.features.skill_scenes import STEADY
from warband.components.items import Loot
from warband.content.skills import SKILLS
from warband.spatial import Platform

SLAB = ((-30, -30, 10), (30, 30, 10.2))
FERRY_SPEED = 15
PLATFORMS = {
    "ferry": Platform((-10, 95, 1), (10, 105, 1.2), path=[(900, 0, 0)], speed=FERRY_SPEED),
    "cabin": Platform((-2, 120, 0), (2, 120.02, 3), path=[(0, 60, 0)], speed=30),
    "shuttle": Platform((-5, -105, 1), (5, -95, 1.2), path=[(3, 0, 0)], speed=6),
    "lift": Platform((97, -3, 1), (103, 3, 1.2), path=[(0, 0, 200)], speed=5),
    "belt": Platform((-102, -2, 1), (-98, 2, 1.2), path=[(0, 30, 0)], speed=5),
    "turntable": Platform((192, -8, 0), (208, 8, 0.3), spin=1),
}
LINTEL = ((-105, 4, 1.205), (-95, 5, 3))  # which the belt passes under
THICK_CEILING = ((40, -10, 10), (60, 10, 20))


@cache
def built():
    level = wb.Level.from_boxes([((-300, -300, -1), (300, 300, 0)), SLAB, LINTEL, THICK_CEILING])
    sim = wb.Simulation(level.with_(platforms=list(PLATFORMS.values())), content=[STEADY])
    return sim, sim.snapshot()


@pytest.fixture
def sim():
    sim, start = built()
    sim.restore(start)
    return sim


def hang(sim, at, **options):
    body = sim.spawn("soldier", at=at, **options)
    body.set_gravity((0, 0, 1))
    return body


def ride(sim, rider, kind):
    rider.grant_mount(kind)
    rider.select_mount(kind)
    sim.step(2)
    rider.press("mount")
    sim.step(45)
    return rider.mount


def test_no_blow_passes_through_the_slab_between_two_bodies(sim):
    below, above = hang(sim, (1, 0, 10), yaw=math.pi, team=1), sim.spawn("soldier", at=(0, 0, 10.2))
    sim.step(2)
    above.press("strike")
    below.press("strike")
    sim.step(40)
    assert (len(sim.events("whiff")), len(sim.events("hit"))) == (2, 0)


def test_bodies_on_the_two_sides_of_a_slab_pass_each_other(sim):
    below, above = hang(sim, (3, 0, 10)), sim.spawn("soldier", at=(0, 0, 10.2))
    above.steer(forward=1)
    sim.step(60)
    assert above.position == pytest.approx([5.17, 0, 10.2], abs=0.05)
    assert below.position == pytest.approx([3, 0, 10], abs=1e-3)


@pytest.mark.parametrize(("height", "hits"), [(8.9, 1), (10.9, 0)])
def test_a_bullet_meets_a_hanging_body_where_it_hangs(sim, height, hits):
    hang(sim, (0, 0, 10), team=1)
    shooter = sim.spawn("soldier", at=(-35, 0, height - 1.32))
    shooter.set_mode("flying")
    shooter.equip("pistol")
    shooter.tilt(0)
    sim.step()
    shooter.press("fire")
    sim.step(20)
    assert len(sim.events("hit")) == hits


def test_one_spawned_on_a_thick_ceiling_hangs_there(sim):
    body = hang(sim, (50, 0, 10))
    sim.step(30)
    assert (body.mode, body.position) == ("walking", pytest.approx([50, 0, 10], abs=1e-3))


@pytest.mark.parametrize(("start", "down", "end"), [(0, 1, 10), (10, -1, 0)])
def test_a_body_that_is_turned_over_falls_away_from_its_floor(sim, start, down, end):
    body = sim.spawn("soldier", at=(0, 0, start))
    body.set_gravity((0, 0, -down))
    sim.step(5)
    body.set_gravity((0, 0, down))
    sim.step(120)
    assert (body.mode, body.position) == ("walking", pytest.approx([0, 0, end], abs=1e-3))


def test_riding_under_turned_gravity_is_refused(sim):
    hero = hang(sim, (0, 0, 10))
    assert ride(sim, hero, "horse") is None
    assert sim.events("mount_outcome").reason.tolist() == ["invalid_rider_state"]


@pytest.mark.parametrize("turns_rider", [True, False])
def test_turning_the_gravity_of_a_rider_or_its_mount_ends_the_ride(sim, turns_rider):
    hero = sim.spawn("soldier", at=(0, 0, 0))
    pony = ride(sim, hero, "pony")
    (hero if turns_rider else pony).set_gravity((0, 0, 1))
    sim.step(150)
    assert sim.events("dismounted").cause.tolist() == ["forced"]
    assert (hero.mode, hero.position[2]) == ("walking", pytest.approx(10 if turns_rider else 0, abs=1e-3))
    sim.validate()


def test_a_power_spares_the_casters_mount_and_no_other(sim):
    hero, ally = sim.spawn("soldier", at=(0, 0, 0)), sim.spawn("soldier", at=(0, 2, 0))
    own, other = ride(sim, hero, "destrier"), ride(sim, ally, "destrier")
    hero.grant_tag("CharacterStates.SkillTree.Damage.TelekFastPush")
    hero.press("telek_fast_push")
    sim.step(5)
    assert (own.attribute("health"), other.attribute("health")) == (200, 192)


def test_a_running_jump_is_unchanged_by_a_strike(sim):
    runners = sim.spawn_many("soldier", at=[(0, 0, 0), (0, 20, 0)])
    runners.steer(forward=1)
    sim.step(30)
    sim.spawn("dummy", at=runners[0].position + np.array([5.5, 1.5, 0]), team=1)
    runners.press("jump")
    runners[0].press("strike")
    sim.step(20)
    assert runners[0].position == pytest.approx(runners[1].position - (0, 20, 0), abs=1e-3)


def test_nobody_is_pushed_as_a_platform_reverses(sim):
    idler, walker, witness = sim.spawn_many("soldier", at=[(0, -100, 1.2), (2, -100, 1.2), (0, -97, 1.2)])
    walker.steer(forward=-1)
    sim.step(200)
    assert idler.position[0] == pytest.approx(witness.position[0], abs=1e-3)
    assert walker.position[0] - idler.position[0] == pytest.approx(0.68, abs=0.01)


def test_a_fall_onto_a_rising_lift_lands_at_their_relative_speed(sim):
    sim.spawn("soldier", at=(100, 0, 11.2))
    sim.step(120)
    assert sim.events("landed").speed.tolist() == [pytest.approx(math.sqrt(5**2 + 2 * 9.8 * 10), abs=0.1)]


@pytest.mark.parametrize(("lead", "hits"), [(0, 0), (1, 1)])
def test_a_shot_from_the_shore_must_lead_a_passenger(sim, lead, hits):
    sim.spawn("dummy", at=(0, 100, 1.2), team=1)
    shooter = sim.spawn("soldier", at=(FERRY_SPEED * (1 / 60 + lead * 20 / 360), 80, 0), yaw=math.pi / 2)
    shooter.equip("pistol")
    shooter.tilt(math.atan2(0.8, 20))
    sim.step()
    shooter.press("fire")
    sim.step(10)
    assert len(sim.events("hit")) == hits


@pytest.mark.parametrize("distance", np.linspace(10, 16, 13))
def test_no_bullet_skips_a_thin_wall_that_comes_towards_it(sim, distance):
    shooter = sim.spawn("soldier", at=(0, 120 + distance, 0), yaw=-math.pi / 2)
    shooter.equip("pistol")
    sim.step()
    shooter.press("fire")
    sim.step(5)
    assert sim.events("impact").position[:, 1].tolist() == [pytest.approx(121.75, abs=0.3)]


def test_a_wall_sweeps_loot_off_a_platform_and_it_falls(sim):
    loot = sim.spawn_loot("scrap", (-100, 0, 1.2))
    sim.step(120)
    assert tuple(sim.world.get(loot, Loot).position) == pytest.approx((-100, 4, 0), abs=0.02)


def test_a_passing_platform_takes_nothing_that_is_under_or_over_it(sim):
    places = [(20, 100, 0), (20, 100, 2)]
    piles = [sim.spawn_loot("scrap", place) for place in places]
    sim.step(150)
    assert [tuple(sim.world.get(pile, Loot).position) for pile in piles] == places


def test_a_turntable_turns_a_ridden_horse_and_carries_loot(sim):
    loot = sim.spawn_loot("scrap", (205, 0, 0.3))
    horse = ride(sim, sim.spawn("soldier", at=(203, 0, 0.3)), "horse")
    sim.step(120 - sim.tick)
    assert (horse.yaw, horse.rider.yaw) == pytest.approx((2, 2), abs=0.02)
    assert tuple(sim.world.get(loot, Loot).position) == pytest.approx((200 + 5 * math.cos(2), 5 * math.sin(2), 0.3))


def test_one_who_dies_in_a_jump_lands_on_the_same_place_of_the_deck(sim):
    hero = sim.spawn("soldier", at=(0, 100, 1.2))
    sim.step(5)
    hero.press("jump")
    sim.step(12)
    hero.apply_effect("damage", amount=999)
    sim.step(90)
    assert hero.position == pytest.approx([FERRY_SPEED * sim.tick / 60, 100, 1.2], abs=0.05)


def test_loot_that_is_dropped_in_the_air_lies_on_the_floor(sim):
    hero = sim.spawn("soldier", at=(-50, 0, 8))
    hero.give("scrap", 2)
    sim.step(2)
    hero.drop("scrap", 2)
    sim.step(2)
    _, (loot,) = sim.world.gather(Loot)
    assert loot["position"] == pytest.approx([-50, 0, 0], abs=1e-3)


def test_a_griffin_takes_off_from_a_high_lift(sim):
    hero = sim.spawn("soldier", at=(100, 0, 1.2))
    sim.step(1500)
    griffin = ride(sim, hero, "griffin")
    hero.press("jump")
    hero.steer(up=1)
    sim.step(60)
    assert griffin.mode == "flying"
    assert griffin.velocity[2] > 1


@pytest.mark.parametrize("degrees", [-40, -10, 0, 20, 40])
@pytest.mark.parametrize("crouches", ["hero", "foe"])
@pytest.mark.parametrize(("weapon", "distance"), [("pistol", 2.6), ("crate", 6)])
def test_what_is_aimed_tilts_to_a_foe_on_any_slope(degrees, crouches, weapon, distance):
    slope = math.tan(math.radians(degrees))
    corners = [(x, y, x * slope) for x, y in [(-20, -20), (20, -20), (20, 20), (-20, 20)]]
    sim = wb.Simulation(wb.Level.from_triangles(corners, [(0, 1, 2), (0, 2, 3)]), content=[STEADY])
    hero, foe = (
        sim.spawn("soldier", at=(0, 0, 0.2)),
        sim.spawn("soldier", at=(distance, 0, distance * slope + 0.2), team=1),
    )
    {"hero": hero, "foe": foe}[crouches].hold("crouch")
    hero.equip("pistol")
    hero.grant_tag(sim.content[SKILLS]["TelekFindThrProp"].tag)
    sim.spawn_prop("crate", (0, 1, 0))
    sim.step(40)
    hero.press("fire" if weapon == "pistol" else "telek_throw_prop")
    sim.step(40)
    assert sim.events("hit").victim.tolist() == [foe.id]
