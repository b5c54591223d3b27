"""The engine alone, beside esper and hand-written numba. The components are two of 12 bytes."""

from dataclasses import dataclass

import esper
import numba
import numpy as np
import pytest

from warband.ecs import Mut, Schedule, Time, Vec3, World, component, f32, system

COUNT, SINGLES, DT = 100_000, 5000, 0.5
SIZES = pytest.mark.parametrize("count", [100_000, 1_000_000])
ARCHETYPES, EACH = 256, 400
PASSES = 50


@component
class Position:
    value: Vec3 = Vec3(0, 0, 0)


@component
class Velocity:
    value: Vec3 = Vec3(1, 2, 3)


@component
class Fuel:
    litres: f32 = 1.0


MARKERS = [component(type(f"Marker{bit}", (), {})) for bit in range(8)]


@system
def drift(position: Mut[Position], velocity: Velocity, time: Time) -> None:
    position.value += velocity.value * time.dt


@system
def double(fuel: Mut[Fuel]) -> None:
    fuel.litres *= 2


@dataclass
class PlainPosition:
    x: float = 0.0
    y: float = 0.0
    z: float = 0.0


@dataclass
class PlainVelocity:
    x: float = 1.0
    y: float = 2.0
    z: float = 3.0


@dataclass
class PlainFuel:
    litres: float = 1.0


@numba.njit
def drift_by_hand(positions, velocities, dt):
    for at in range(len(positions)):
        positions[at] += velocities[at] * dt


@numba.njit
def double_by_hand(litres):
    for at in range(len(litres)):
        litres[at] *= np.float32(2)


@pytest.fixture(autouse=True)
def _empty_esper():
    yield
    esper.clear_database()


def filled(count=COUNT):
    world = World()
    return world, world.spawn_many(count, Position(), Velocity())


def filled_esper(count=COUNT):
    esper.clear_database()
    return [esper.create_entity(PlainPosition(), PlainVelocity()) for _ in range(count)]


def markers(archetype):
    return [cls() for bit, cls in enumerate(MARKERS) if archetype >> bit & 1]


@SIZES
def test_iterate(compare, count):
    (world, ids), schedule = filled(count), Schedule(drift)
    schedule.prepare(world)
    compare(f"iterate {count:,}", "warband", count, lambda: schedule.run(world, DT), rounds=4 * PASSES)
    assert (world.read(ids, Position)["value"] == np.array([1, 2, 3]) * DT * world.tick).all()


@SIZES
def test_iterate_by_hand(compare, count):
    positions, velocities, dt = np.zeros(3 * count, np.float32), np.tile(np.float32([1, 2, 3]), count), np.float32(DT)
    drift_by_hand(positions, velocities, dt)
    compare(f"iterate {count:,}", "numba", count, lambda: drift_by_hand(positions, velocities, dt), rounds=4 * PASSES)
    assert positions[0] > 0
    assert (positions == velocities * positions[0]).all()


@SIZES
def test_iterate_esper(compare, count):
    def work():
        for _, (position, velocity) in esper.get_components(PlainPosition, PlainVelocity):
            position.x += velocity.x * DT
            position.y += velocity.y * DT
            position.z += velocity.z * DT

    ids = filled_esper(count)
    compare(f"iterate {count:,}", "esper", count, work, rounds=3)
    last = esper.component_for_entity(ids[-1], PlainPosition)
    assert last.z == 3 * last.x > 0


def test_archetypes(compare):
    world, schedule = World(), Schedule(double)
    for archetype in range(ARCHETYPES):
        world.spawn_many(EACH, Fuel(), *markers(archetype))
    schedule.prepare(world)
    compare("iterate 256 archetypes", "warband", ARCHETYPES * EACH, lambda: schedule.run(world), rounds=PASSES)
    assert [set(fuel["litres"]) for _, fuel in world.query(Fuel)] == [{2.0**world.tick}] * ARCHETYPES


def test_archetypes_by_hand(compare):
    """One flat array, so with no archetypes at all."""
    litres = np.ones(ARCHETYPES * EACH, np.float32)
    double_by_hand(litres)
    compare("iterate 256 archetypes", "numba", len(litres), lambda: double_by_hand(litres), rounds=PASSES)
    assert litres.min() == litres.max() >= 4


def test_archetypes_esper(compare):
    def work():
        for _, fuel in esper.get_component(PlainFuel):
            fuel.litres *= 2

    ids = [esper.create_entity(PlainFuel(), *markers(at // EACH)) for at in range(ARCHETYPES * EACH)]
    compare("iterate 256 archetypes", "esper", len(ids), work)
    assert esper.component_for_entity(ids[-1], PlainFuel).litres >= 2


def test_spawn(compare):
    world, ids = compare("spawn", "warband", COUNT, filled)
    assert len(world) == len(set(ids)) == COUNT


def test_spawn_esper(compare):
    def work(_):
        return [esper.create_entity(PlainPosition(), PlainVelocity()) for _ in range(COUNT)]

    assert len(set(compare("spawn", "esper", COUNT, work, lambda: [esper.clear_database()], rounds=3))) == COUNT


@pytest.mark.parametrize("which", ["all", "a random half"])
def test_add_and_remove(compare, which):
    def work():
        world.add(chosen, Fuel())
        had_it = world.has(chosen[-1], Fuel)
        world.remove(chosen, Fuel)
        return had_it

    world, ids = filled()
    chosen = ids if which == "all" else np.random.default_rng(0).permutation(ids)[::2]
    assert compare(f"add + remove {which}", "warband", len(chosen), work)
    assert not world.has(ids, Fuel).any()


@pytest.mark.parametrize("which", ["all", "a random half"])
def test_add_and_remove_esper(compare, which):
    def work():
        for entity in chosen:
            esper.add_component(entity, PlainFuel())
        for entity in chosen:
            esper.remove_component(entity, PlainFuel)

    ids = filled_esper()
    chosen = ids if which == "all" else np.random.default_rng(0).permutation(ids)[::2].tolist()
    compare(f"add + remove {which}", "esper", len(chosen), work, rounds=3)
    assert not esper.get_component(PlainFuel)


def test_despawn(compare):
    def work(world, ids):
        world.despawn(ids)
        return world

    assert len(compare("despawn", "warband", COUNT, work, filled)) == 0


def test_despawn_esper(compare):
    def work(ids):
        for entity in ids:
            esper.delete_entity(entity, immediate=True)

    compare("despawn", "esper", COUNT, work, lambda: [filled_esper()], rounds=3)
    assert not esper.get_component(PlainPosition)


def test_get_by_id(compare):
    world, ids = filled()
    ids = np.random.default_rng(0).permutation(ids)
    assert compare("get by id", "warband", COUNT, lambda: world.read(ids, Velocity))["value"][:, 1].sum() == 2 * COUNT


def test_get_by_id_esper(compare):
    def work():
        return [esper.component_for_entity(entity, PlainVelocity) for entity in ids]

    ids = np.random.default_rng(0).permutation(filled_esper()).tolist()
    assert sum(each.y for each in compare("get by id", "esper", COUNT, work)) == 2 * COUNT


def test_one_spawn(compare):
    def work(world):
        return [world.spawn(Position(), Velocity()) for _ in range(SINGLES)]

    assert len(set(compare("one spawn", "warband", SINGLES, work, lambda: [World()]))) == SINGLES


def test_one_spawn_esper(compare):
    def work(_):
        return [esper.create_entity(PlainPosition(), PlainVelocity()) for _ in range(SINGLES)]

    assert len(set(compare("one spawn", "esper", SINGLES, work, lambda: [esper.clear_database()]))) == SINGLES


def test_one_field(compare):
    world = World()
    ids = world.spawn_many(SINGLES, Position(), Fuel()).tolist()
    assert compare("one field", "warband", SINGLES, lambda: sum(world.get(e, Fuel).litres for e in ids)) == SINGLES


def test_one_field_esper(compare):
    def work():
        return sum(esper.component_for_entity(entity, PlainFuel).litres for entity in ids)

    ids = [esper.create_entity(PlainPosition(), PlainFuel()) for _ in range(SINGLES)]
    assert compare("one field", "esper", SINGLES, work) == SINGLES


def test_one_run(compare):
    """What a call from Python costs when there is next to nothing to do."""
    (world, ids), schedule = filled(1), Schedule(drift)
    schedule.prepare(world)
    compare("one run of one entity", "warband", SINGLES, lambda: [schedule.run(world, DT) for _ in range(SINGLES)])
    assert world.get(ids[0], Position).value.x == DT * world.tick


def test_snapshot(compare):
    (world, _), other = filled(), World()
    other.restore(compare("snapshot", "warband", COUNT, world.snapshot, rounds=PASSES))
    assert other.checksum() == world.checksum()


def test_restore(compare):
    world, ids = filled()
    snapshot, checksum = world.snapshot(), world.checksum()
    world.despawn(ids[::2])
    compare("restore", "warband", COUNT, lambda: world.restore(snapshot), rounds=PASSES)
    assert world.checksum() == checksum


@pytest.mark.parametrize("workload", ["snapshot", "restore"])
def test_plain_copy(compare, workload):
    """Of the same bytes: the components, the id and the entity's slot."""
    source = np.ones(COUNT * (12 + 12 + 8 + 16), np.uint8)
    target = np.zeros_like(source)
    made = compare(
        workload,
        "copy",
        COUNT,
        source.copy if workload == "snapshot" else lambda: np.copyto(target, source),
        rounds=PASSES,
    )
    assert (target if made is None else made).all()
