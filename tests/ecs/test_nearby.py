"""`Nearby`, against the distances of all pairs."""

import math

import numpy as np
import pytest

from warband.components.neighbours import Neighbours
from warband.ecs import (
    Commands,
    Entity,
    Mut,
    Nearby,
    Point,
    Schedule,
    Vec2,
    Vec3,
    World,
    Writer,
    bundle,
    component,
    event,
    jit,
    system,
    u8,
)
from warband.errors import CompileError, DefinitionError, UsageError


@component
class Flat:
    value: Vec2 = Vec2(0, 0)


@component
class Solid:
    value: Vec3 = Vec3(0, 0, 0)
    layer: u8 = 0


@component
class Far:
    value: Point = Point(0, 0, 0)


@component
class Enemy:
    pass


@component
class Elite:
    pass


@component
class Probe:
    radius: float = 0.0
    nearest: Entity = 0
    nearest_other: Entity = 0


@event
class Found:
    by: Entity
    who: Entity


def searching(Place):
    @bundle
    class Senses:
        enemies: Nearby[Place, Enemy]
        found: Writer[Found]

    @jit
    def report(senses: Senses, me: Entity, place: Place, radius: float) -> None:
        for who in senses.enemies.within(place.value, radius):
            senses.found.send(Found(me, who))

    @system
    def search(me: Entity, place: Place, probe: Mut[Probe], senses: Senses, enemies: Nearby[Place, Enemy]) -> None:
        report(senses, me, place, probe.radius)
        probe.nearest = enemies.nearest(place.value, probe.radius)
        probe.nearest_other = enemies.nearest(place.value, probe.radius, ignore=me)

    return search


SEARCHES = {cls: searching(cls) for cls in (Flat, Solid, Far)}
RADII = [0, 0.3, 1, 2, 5, 40, 1e7, math.inf, -1, math.nan]


def scatter(random, count, axes):
    """Positions in one of the shapes that are hard for a grid."""
    normal = random.normal(size=(count, axes))
    shapes = [
        random.uniform(-30, 30, (count, axes)),
        normal + random.choice([-1e6, 0, 3e4], (count, 1)),  # clumps far apart
        np.tile(random.integers(-3, 3, axes), (count, 1)),  # a heap on one spot
        normal * 1e-6 + 2,
        random.integers(-4, 4, (count, axes)),  # many ties, and distances of exactly the radius
        normal[:, :1] * np.ones(axes) * 20,  # a diagonal
        normal * np.eye(axes)[random.integers(axes)] * 50,  # along an axis
        normal * 10.0 ** random.integers(-20, 20, (count, 1)),
        normal / np.linalg.norm(normal, axis=1, keepdims=True) * 30,  # a shell
        np.repeat(random.uniform(-9, 9, (count // 26 + 1, axes)), 26, axis=0)[:count] + normal * 1e-3,
        np.where(random.random((count, axes)) < 0.1, random.choice([np.nan, np.inf, -np.inf]), normal),
    ]
    return shapes[random.integers(len(shapes))].astype(float)


def change_at_random(world, random, Place, most):
    axes = 2 if Place is Flat else 3
    ids = world.gather(having=Place)[0]
    some = ids[random.random(len(ids)) < random.choice([0.1, 0.5, 1.0])]
    match random.integers(7):
        case 0:
            world.despawn(some)
        case 1:
            world.write(some, Place, value=scatter(random, len(some), axes))
        case 2:
            world.add(some, random.choice([Enemy, Elite])())
        case 3:
            world.remove(some[::2], random.choice([Enemy, Elite]))
        case 4:
            world.sort(Place, lambda rows: random.permutation(len(rows)))
        case _:
            new = world.spawn_many(int(random.integers(most)), Place(), Enemy())
            world.write(new, Place, value=scatter(random, len(new), axes))
    ids = world.gather(having=Place)[0]
    world.remove(ids, Probe)
    probes = random.permutation(ids)[: most // 8]
    strangers = world.spawn_many(most // 16, Place())
    world.write(strangers, Place, value=scatter(random, len(strangers), axes))
    probes = np.concatenate([probes, strangers])
    world.add(probes, Probe())
    world.write(probes, Probe, radius=random.choice(RADII, len(probes)))


def assert_as_all_pairs(world, Place):
    enemies, targets = world.gather(Place, having=Enemy)
    is_finite = np.isfinite(targets["value"]).all(axis=1)
    enemies, targets = enemies[is_finite], targets["value"][is_finite].astype(float)
    found = world.events(Found)
    for me, place, probe in zip(*world.gather(Place, Probe), strict=True):
        squared = ((targets - place["value"]) ** 2).sum(axis=1)
        is_near = (squared <= probe["radius"] ** 2) & (probe["radius"] >= 0) & np.isfinite(place["value"]).all()
        assert sorted(found["who"][found["by"] == me]) == sorted(enemies[is_near])
        by_distance = enemies[is_near][np.lexsort((enemies[is_near], squared[is_near]))][:2].tolist()
        assert probe["nearest"] == [*by_distance, 0][0]
        assert probe["nearest_other"] == [*(each for each in by_distance if each != me), 0][0]
    return len(found)


@pytest.mark.parametrize("Place", SEARCHES)
def test_it_finds_what_all_pairs_do_under_random_operations(Place):
    schedule, random = Schedule(SEARCHES[Place]), np.random.default_rng(1)
    total = 0
    for most in [16, 100, 600, 600, 3000]:
        world = World()
        for _ in range(25 if most < 3000 else 6):
            change_at_random(world, random, Place, most)
            schedule.run(world)
            total += assert_as_all_pairs(world, Place)
    assert total > 100_000


def test_it_finds_the_same_in_the_same_order_as_plain_python(monkeypatch):
    world, random = World(), np.random.default_rng(2)
    ids = world.spawn_many(90, Flat(), Enemy())
    world.write(ids, Flat, value=random.normal(size=(90, 2)) * (np.arange(90) % 3)[:, None] + 900 * (ids % 3)[:, None])
    world.add(ids[:6], Probe(2.0))
    before = world.snapshot()
    Schedule(SEARCHES[Flat]).run(world)
    compiled = world.events(Found).tolist(), world.checksum()
    world.restore(before)
    monkeypatch.setenv("WARBAND_DEBUG", "1")
    Schedule(SEARCHES[Flat]).run(world)
    assert assert_as_all_pairs(world, Flat) > 60
    assert (world.events(Found).tolist(), world.checksum()) == compiled


@system
def jostle(me: Entity, place: Mut[Flat], others: Nearby[Flat]) -> None:
    """The result goes by the order in which the others are found."""
    here = place.value
    for who in others.within(here, 1.5):
        place.value = place.value.lerp(here + Vec2(0.2, 0).rotated(who - me), 0.5)


def test_a_system_that_moves_what_it_finds_is_the_same_on_any_threads_and_after_a_restore():
    world = World()
    ids = world.spawn_many(20_000, Flat())
    world.write(ids, Flat, value=np.random.default_rng(3).normal(size=(20_000, 2)) * 40)
    Schedule(jostle).run(world, ticks=2)
    start, checksums = world.snapshot(), set()
    for threads, target in [(1, world), (3, world), (2, World())]:
        schedule = Schedule(jostle, threads=threads)
        target.restore(start)
        schedule.run(target, ticks=3)
        checksums.add(target.checksum())
        assert schedule.describe().splitlines()[1].split()[-2] == str(threads)
    assert len(checksums) == 1


@system
def flee(place: Mut[Flat], probe: Mut[Probe], others: Nearby[Flat]) -> None:
    probe.nearest = len(list(others.within((0, 0), 1)))
    place.value += Vec2(100, 0)


@system
def reinforce(commands: Commands) -> None:
    commands.spawn(Flat(), Elite())


def test_it_sees_positions_as_they_are_when_its_system_starts():
    world = World()
    ids = world.spawn_many(5, Flat(), Probe())
    schedule = Schedule(reinforce, flee)
    schedule.run(world)
    assert world.read(ids, Probe)["nearest"].tolist() == [6] * 5
    schedule.run(world)
    assert world.read(ids, Probe)["nearest"].tolist() == [2] * 5


def test_the_edge_is_measured_in_64_bits_between_the_stored_positions():
    world = World()
    world.spawn(Flat(Vec2(0.6, 0.8)), Enemy())
    distance = math.hypot(np.float32(0.6), np.float32(0.8))
    _, reaching = (world.spawn(Flat(), Probe(radius)) for radius in (distance - 1e-12, distance + 1e-12))
    Schedule(SEARCHES[Flat]).run(world)
    assert 1 < distance - 1e-12 < 1 + 1e-7
    assert world.events(Found)["by"].tolist() == [reaching]


def test_it_serves_events_and_conditions():
    def is_invaded(others: Nearby[Flat]) -> bool:
        return others.nearest(Vec2(0, 0), 5) != 0

    @system(when=is_invaded)
    def explode(found: Found, others: Nearby[Flat], commands: Commands) -> None:
        commands.despawn(others.nearest(Vec2(found.who, 0), math.inf))

    world, schedule = World(), Schedule(explode)
    far = world.spawn(Flat((90, 0)))
    schedule.prepare(world)
    world.send(Found(0, 80))
    schedule.run(world)
    assert world.is_alive(far)
    near = world.spawn(Flat((3, 4)), Elite())
    schedule.run(world)
    assert world.is_alive([far, near]).tolist() == [False, True]


@pytest.mark.parametrize(
    ("annotation", "message"),
    [
        (Nearby[Enemy, Flat], "first field of Enemy is no Vec2"),
        (Nearby[Probe], "first field of Probe is no Vec2"),
        (Nearby[Flat, Found], "Found is not a component"),
        (Nearby[Mut[Flat]], "Leave out Mut"),
        (Nearby[Flat, Enemy | None], "cannot be optional"),
        (Nearby, "needs the type"),
    ],
)
def test_a_wrong_annotation_is_explained(annotation, message):
    def look(others: annotation) -> None:
        pass

    with pytest.raises(DefinitionError, match=message):
        Schedule(system(look))


def test_a_point_with_other_axes_is_refused():
    @system
    def look(place: Solid, others: Nearby[Flat]) -> None:
        others.nearest(place.value, 1)

    with pytest.raises(CompileError, match="takes Vec2, not Vec3"):
        Schedule(look).prepare(World())


def test_the_gameplays_neighbours_is_refused_in_a_bare_world():
    @system
    def look(place: Far, neighbours: Neighbours) -> None:
        pass

    with pytest.raises(UsageError, match=r"look takes Neighbours\. Only a Simulation fills it.*Nearby"):
        Schedule(look).run(World())
