"""What a change does to bodies and items: blocking, falling, crushing, and where they may be put."""

import numpy as np
import pytest

import warband as wb
from tests.features.arena import FLOOR, wait
from tests.features.obstacles.shapes import box, level_of, octahedron
from tests.features.skill_scenes import learn_with_prerequisites, press_and_wait, scene
from warband.components.body import Transform
from warband.components.crafting import Station
from warband.components.items import Loot, Prop
from warband.components.mobility import Pickup
from warband.content.crafting.schema import STATIONS
from warband.spatial import Platform

RADIUS = 0.34


def test_a_gate_stops_a_walker_and_a_dash_until_it_opens():
    sim, hero = scene()
    hero.steer(1)
    sim.step(20)
    gate = sim.add_obstacle((hero.position[0] + 0.5, -3, 0), (hero.position[0] + 0.55, 3, 3))
    face = gate.centre[0] - 0.025
    sim.step(30)
    hero.press("dash")
    sim.step(30)
    assert hero.position[0] == pytest.approx(face - RADIUS, abs=0.03)
    gate.solid = False
    sim.step(30)
    assert hero.position[0] > face + 1


def test_whatever_lies_on_an_obstacle_falls_when_it_goes():
    sim, hero = scene()
    bridge = sim.add_obstacle((4, -2, 2), (8, 2, 2.2))
    hero.teleport((5, 0, 2.2))
    loot, prop = sim.spawn_loot("scrap", (6, 1, 2.2)), sim.spawn_prop("crate", (7, 1, 2.2))
    aloft = sim.spawn_loot("scrap", (6, 1, 5))

    def heights():
        items = (loot, Loot), (prop, Prop), (aloft, Loot)
        return [hero.position[2], *(sim.world.get(*each).position.z for each in items)]

    sim.step(30)
    assert heights() == pytest.approx([2.2, 2.2, 2.2, 5], abs=0.03)
    bridge.solid = False
    sim.step(90)
    assert heights() == pytest.approx([0, 0, 0, 5], abs=0.03)
    assert not sim.world.get(prop, Prop).flying


ITEMS = {
    Loot: lambda sim, at: sim.spawn_loot("scrap", at),
    Prop: lambda sim, at: sim.spawn_prop("crate", at),
    Pickup: lambda sim, at: sim.spawn_pickup("pistol", at),
    Station: lambda sim, at: sim.spawn_station(sim.content[STATIONS].names[0], at),
}


@pytest.mark.parametrize("item", ITEMS)
def test_items_are_not_buried(item):
    sim, _ = scene()
    before = ITEMS[item](sim, (6, 0.5, 0))
    sim.add_obstacle((4, -1, 0), (8, 1, 3))
    sim.step()
    after = ITEMS[item](sim, (6, -0.5, 0))
    assert tuple(sim.world.get(before, item).position) == pytest.approx((6, 1.1, 0), abs=0.02)
    assert tuple(sim.world.get(after, item).position) == pytest.approx((6, -1.1, 0), abs=0.02)


@pytest.mark.parametrize("item", [Loot, Pickup, Station])
@pytest.mark.parametrize("hover", [0, 1])
def test_an_item_keeps_its_height_over_a_floor_that_sinks_and_goes(item, hover):
    sim, _ = scene()
    deck = sim.add_obstacle((44, -2, 4), (56, 2, 5))
    over_floor, over_nothing = (ITEMS[item](sim, (x, 0, 5 + hover)) for x in (46, 54))
    for _ in range(50):
        sim.step()
        deck.move_to(deck.centre - (0, 0, 0.02))
    sim.step()
    assert sim.world.get(over_floor, item).position.z == pytest.approx(4 + hover, abs=0.01)
    deck.remove()
    sim.step()
    assert tuple(sim.world.get(over_floor, item).position) == pytest.approx((46, 0, hover), abs=0.01)
    assert not sim.world.is_alive(over_nothing)


@pytest.mark.parametrize(("x", "expected"), [(10, (10, 0, 0)), (20, (19 - RADIUS, 0, 2)), (54, None)])
def test_a_teleport_point_moves_as_its_owner_would(x, expected):
    sim, hero = scene()
    learn_with_prerequisites(sim, hero, "Teleport")
    decks = [sim.add_obstacle((at - 3, -3, 1), (at + 3, 3, 2)) for at in (10, 20, 54)]
    for place in (x, 0, 2), (0, 0, 0):
        hero.teleport(place)
        sim.step(5)
        press_and_wait(sim, hero, "teleport", 0.5)
    decks[0].remove()
    decks[2].remove()
    sim.add_obstacle((19, -3, 2), (23, 3, 9))
    sim.step()
    press_and_wait(sim, hero, "teleport")
    ends = sim.events("teleported").position
    assert ends.ravel() == pytest.approx(expected or (), abs=0.05)


@pytest.mark.parametrize(
    ("low", "high", "walls", "expected"),
    [
        ((0.1, -5, 0), (0.2, 5, 3), [], (0.1 - RADIUS, 0, 0)),  # a door that grazes it
        ((-1, -5, 0), (2, 5, 3), [], (-1 - RADIUS, 0, 0)),
        ((-20, -30, -1), (30, 30, 40), [], (-20 - RADIUS, 0, 0)),  # wholly inside
        ((-9, -9, 0), (9, 9, 0.6), [], (0, 0, 0.6)),
        ((-1, -9, 0), (3, 9, 9), [((-1.1, -20, 0), (-1, 20, 20))], (3 + RADIUS, 0, 0)),  # nearer behind a wall
        ((-1, -9, 1.5), (2, 9, 9), [], (-1.3, 0, 0)),  # on its head
    ],
)
def test_one_on_whom_an_obstacle_is_placed_goes_to_the_nearest_free_place(low, high, walls, expected):
    sim, hero = scene(boxes=walls)
    sim.step(10)
    obstacle = sim.add_obstacle(low, high)
    sim.step()
    (crushed,) = sim.events("crushed")
    assert (crushed.who, crushed.obstacle, crushed.platform, crushed.fits) == (hero.id, obstacle.id, -1, True)
    assert crushed.position == pytest.approx(expected, abs=0.1)
    sim.step(20)
    assert hero.position == pytest.approx(expected, abs=0.1)
    assert len(sim.events("crushed")) == 0


def test_it_is_not_moved_through_another_obstacle_or_off_a_cliff():
    sim, hero = scene()
    sim.add_obstacle((-1.1, -20, 0), (-1, 20, 20))
    walker = sim.spawn("soldier", at=(49.5, 0, 0))
    sim.step()
    sim.add_obstacle((-1, -9, 0), (3, 9, 9))
    sim.add_obstacle((47, -9, 0), (50, 9, 9))
    sim.step(30)
    assert hero.position == pytest.approx((3 + RADIUS, 0, 0), abs=0.1)
    assert walker.position == pytest.approx((47 - RADIUS, 0, 0), abs=0.1)


def test_with_no_free_place_it_stays_in_its_room():
    walls = [((x, -2, 0), (x + 0.1, 2, 3)) for x in (-2, 1.9)] + [((-2, y, 0), (2, y + 0.1, 3)) for y in (-2, 1.9)]
    sim, hero = scene(boxes=[*walls, ((-2, -2, 3), (2, 2, 3.1))])
    sim.add_obstacle((-1.9, -1.9, 0), (1.9, 1.9, 3))
    sim.step(10)
    assert sim.events("crushed").fits.tolist() == [False]
    assert hero.position == pytest.approx((0, 0, 0), abs=0.03)


@pytest.mark.parametrize("seed", range(4))
def test_nobody_ends_in_an_obstacle_or_beyond_a_wall(seed):
    """In a roofed room on a slope, with pillars."""
    random = np.random.default_rng(seed)
    slope = np.array([[(-9, -9, -2), (9, -9, 2), (9, 9, 2)], [(-9, -9, -2), (9, 9, 2), (-9, 9, -2)]], float)
    walls = [box((x, -8, -3), (x + 0.1, 8, 6)) for x in (-8, 7.9)] + [
        box((-8, y, -3), (8, y + 0.1, 6)) for y in (-8, 7.9)
    ]
    fixed = [
        slope,
        *walls,
        box((-8, -8, 6), (8, 8, 6.1)),
        box((1, 1, -3), (2, 2, 6)),
        box((-40, -40, -4), (40, 40, -3)),
    ]
    sim = wb.Simulation(level_of(*fixed), features=[], content=[{"kinds": {"soldier": {"blocking": "nobody"}}}])
    places = random.uniform(-7.4, 7.4, (200, 2))
    places = places[np.abs(places - 1.5).max(axis=1) > 1]
    crowd = sim.spawn_many("soldier", np.column_stack([places, places[:, 0] * 2 / 9 + 0.02]))
    for _ in range(6):
        centre = np.array([*random.uniform(-8, 8, 2), 1])
        half = random.uniform((0.1, 0.1, 2), (4, 4, 6))
        if random.random() < 0.3:
            sim.add_obstacle(triangles=octahedron(centre, half[0] + 1))
        else:
            sim.add_obstacle(centre - half, centre + half, yaw=random.uniform(0, 3))
        sim.step()
        events = sim.events("crushed")
        freed = crowd[~np.isin(crowd.id, events.who[~events.fits])]
        assert len(freed) >= 0.97 * len(crowd)
        crowd = freed
        assert np.abs(crowd.position[:, :2]).max() < 7.9
        assert crowd.position[:, 2].max() < 6
        for obstacle in sim.obstacles():
            a, b, c = np.moveaxis(obstacle.triangles, 1, 0)
            heights = np.einsum("ptk,tk->pt", crowd.position[:, None] + (0, 0, 0.9) - a, np.cross(b - a, c - a))
            assert (heights.max(axis=1) > 0).all()  # each is convex
            assert level_of(obstacle.triangles).sweep_capsules(crowd.position, (0, 0, 0))["depth"].max() < 2e-3


def test_nobody_is_spawned_or_put_inside_an_obstacle():
    sim, hero = scene()
    sim.add_obstacle((10, -9, -1), (20, 9, 9))
    outside = pytest.approx((10 - RADIUS, 0, 0), abs=0.05)
    newcomer = sim.spawn("soldier", at=(13, 0, 0))
    assert newcomer.position == outside
    newcomer.despawn()
    for put in hero.teleport, hero.respawn, lambda at: sim.world.write(hero.id, Transform, position=at):
        hero.teleport((0, 0, 0))
        sim.step()
        put((13, 0, 0))
        sim.step()
        assert hero.position == outside


def _ride(sim, hero):
    hero.press("mount")
    wait(sim, 3)
    assert hero.has_tag("State.Mounted")
    return hero.mount


@pytest.mark.parametrize("bottom", [0, 2.0])
def test_a_ridden_mount_is_freed_with_its_rider(bottom):
    sim, hero = scene()
    mount = _ride(sim, hero)
    x = mount.position[0]
    sim.add_obstacle((x - 2, -20, bottom), (x + 9, 20, 9))
    sim.step()
    assert sorted(sim.events("crushed").who) == sorted([hero.id, mount.id])
    sim.step(10)
    assert hero.has_tag("State.Mounted")
    assert x - 3.5 < hero.position[0] < x - 2.2
    sim.validate()


@pytest.mark.parametrize(("rise", "events"), [(0.003, 0), (0.02, 2)])
def test_a_graze_on_a_mount_sends_no_event(rise, events):
    sim, hero = scene()
    mount = _ride(sim, hero)
    sim.add_obstacle((-9, -9, -1), (9, 9, mount.position[2] + rise))
    sim.step()
    assert len(sim.events("crushed")) == events


def test_a_mount_is_not_summoned_into_an_obstacle_and_stops_at_a_new_lintel():
    sim, hero = scene()
    roof = sim.add_obstacle((-9, -9, 1.9), (9, 9, 9))
    hero.press("mount")
    wait(sim, 2)
    assert hero.mount is None
    roof.remove()
    mount = _ride(sim, hero)
    hero.steer(0.3)
    sim.step(60)
    face = mount.position[0] + 1.0
    sim.add_obstacle((face, -20, 2.0), (face + 5, 20, 9))
    sim.step(60)
    assert face - 1 < mount.position[0] < face


@pytest.mark.parametrize("speed", [0.5, 30])
@pytest.mark.parametrize("wall_is_obstacle", [False, True])
def test_one_whom_a_platform_pins_is_moved_aside(speed, wall_is_obstacle):
    wall = (2, -20, 0), (2.1, 20, 20)
    ram = Platform((-6, -1, 0), (0.5, 2, 4), path=[(1.5, 0, 0)], speed=speed, pause=9)
    sim = wb.Simulation(
        wb.Level.from_boxes([FLOOR] + [wall] * (not wall_is_obstacle)).with_(platforms=[ram]), features=[]
    )
    if wall_is_obstacle:
        sim.add_obstacle(*wall)
    hero = sim.spawn("soldier", at=(1, 0, 0))
    wait(sim, 4)
    (crushed,) = sim.events("crushed")
    assert (crushed.who, crushed.platform, crushed.obstacle, crushed.fits) == (hero.id, 0, 0, True)
    assert hero.position[0] < 2 - RADIUS + 0.01
    assert hero.position[1] == pytest.approx(-1 - RADIUS, abs=0.2)


def test_one_under_a_lift_is_moved_from_under_it():
    lift = Platform((-1, -3, 3), (3, 3, 6), path=[(0, 0, -3)], speed=2, pause=9)
    sim = wb.Simulation(wb.Level.from_boxes([FLOOR]).with_(platforms=[lift]), features=[])
    hero = sim.spawn("soldier", at=(0, 0, 0))
    wait(sim, 3)
    assert len(sim.events("crushed")) == 1
    assert hero.position == pytest.approx((-1 - RADIUS, 0, 0), abs=0.05)
