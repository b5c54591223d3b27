"""The engine alone. An entity has a Position and a Velocity of three floats each, and at times a Fuel of one.

A peer's `Entry()` is an empty world, with these methods. Workloads whose methods it lacks are skipped.

    spawn(count, velocity) -> ids   at the origin; the ids are a list or an array, of anything
    spawn_fuelled(count, markers)   with a litre of Fuel and those of eight empty components, by their numbers
    iterate(dt)                     position += velocity * dt
    double()                        every Fuel
    add(ids), remove(ids)           a litre of Fuel
    despawn(ids)
    get(ids)                        the X of each one's Velocity
    spawn_one(velocity) -> id       these two are for libraries that Python calls for one entity at a time
    get_one(id)
    positions(), fuel()             every value that there is, in any order, for the checks
"""

from typing import Any

import numpy as np
import pytest
from numpy.typing import ArrayLike, NDArray
from pytest_benchmark.fixture import BenchmarkFixture

from benchmarks.peers import Peer, each_peer
from benchmarks.settings import size
from benchmarks.timing import repeat

COUNT = size(100_000, quick=4_000)
SINGLE_CALLS = size(5_000, quick=500)
ARCHETYPES = 256
PER_ARCHETYPE = size(400, quick=16)
BATCHES = 20  # each with a velocity of its own, so that a check can tell entities apart
VELOCITY = (1.0, 2.0, 3.0)
DT = 0.5  # sums of VELOCITY * DT are exact in 32 bits

pytestmark = pytest.mark.usefixtures("_without_the_garbage_collector")
each_ecs = each_peer("core", laps=5)
workload = pytest.mark.benchmark

PeerWorld = Any  # a peer's `Entry`, with any subset of the methods above
PeerIds = NDArray[np.integer] | list[object]


def empty_world(peer: Peer, needs: str) -> PeerWorld:
    entry = peer.load()
    if not hasattr(entry, needs):
        pytest.skip()
    return entry()


def fill(world: PeerWorld, count: int) -> tuple[PeerIds, NDArray[np.float64]]:
    """Spawn `count` entities. Returns their ids, and the velocity of each."""
    velocities = [(float(batch), *VELOCITY[1:]) for batch in range(BATCHES)]
    ids = [world.spawn(count // BATCHES, velocity) for velocity in velocities]
    joined = np.concatenate(ids) if isinstance(ids[0], np.ndarray) else [each for batch in ids for each in batch]
    return joined, np.repeat(velocities, count // BATCHES, axis=0)


def pick(ids: PeerIds, rows: NDArray[np.int64]) -> PeerIds:
    return ids[rows] if isinstance(ids, np.ndarray) else [ids[row] for row in rows]


def shuffled(count: int) -> NDArray[np.int64]:
    return np.random.default_rng(0).permutation(count)


def some_or_all(title: str) -> pytest.MarkDecorator:
    every = pytest.param(np.arange(COUNT), id="all", marks=workload(group=title))
    half = pytest.param(shuffled(COUNT)[::2], id="half", marks=workload(group=f"{title}, a random half"))
    return pytest.mark.parametrize("rows", [every, half])


def assert_positions(world: PeerWorld, expected: ArrayLike) -> None:
    found = np.reshape(world.positions(), (-1, 3))
    expected = np.reshape(expected, (-1, 3))
    is_right = np.array_equal(found[np.argsort(found[:, 0])], expected[np.argsort(expected[:, 0])])
    assert is_right, "The positions are wrong."


def assert_velocities(world: PeerWorld, expected: ArrayLike) -> None:
    """Check the velocities of entities that are still at the origin, by moving them for one second."""
    world.iterate(1.0)
    assert_positions(world, expected)


@each_ecs
@pytest.mark.parametrize(
    "count",
    [
        pytest.param(COUNT, id="few", marks=workload(group="Iterate 100,000")),
        pytest.param(10 * COUNT, id="many", marks=workload(group="Iterate 1,000,000")),
    ],
)
def test_iterate(benchmark: BenchmarkFixture, peer: Peer, count: int) -> None:
    world = empty_world(peer, needs="iterate")
    _, velocities = fill(world, count)
    runs = repeat(benchmark, lambda: world.iterate(DT), count)
    assert_positions(world, velocities * DT * runs)


@each_ecs
@workload(group="Iterate 256 archetypes")
def test_archetypes(benchmark: BenchmarkFixture, peer: Peer) -> None:
    world = empty_world(peer, needs="double")
    for archetype in range(ARCHETYPES):
        world.spawn_fuelled(PER_ARCHETYPE, [bit for bit in range(8) if archetype >> bit & 1])
    runs = repeat(benchmark, world.double, ARCHETYPES * PER_ARCHETYPE)
    assert np.array_equal(world.fuel(), np.full(ARCHETYPES * PER_ARCHETYPE, 2.0**runs)), "The fuel is wrong."


@each_ecs
@workload(group="One spawn from Python")
def test_one_spawn(benchmark: BenchmarkFixture, peer: Peer) -> None:
    world = None

    def reset() -> None:
        nonlocal world
        world = empty_world(peer, needs="spawn_one")

    repeat(benchmark, lambda: [world.spawn_one(VELOCITY) for _ in range(SINGLE_CALLS)], SINGLE_CALLS, reset)
    assert_velocities(world, [VELOCITY] * SINGLE_CALLS)


@each_ecs
@workload(group="One field read from Python")
def test_one_field(benchmark: BenchmarkFixture, peer: Peer) -> None:
    world = empty_world(peer, needs="get_one")
    ids, velocities = fill(world, SINGLE_CALLS)
    ids = ids.tolist() if isinstance(ids, np.ndarray) else ids
    repeat(benchmark, lambda: list(map(world.get_one, ids)), SINGLE_CALLS)
    assert np.array_equal(list(map(world.get_one, ids)), velocities[:, 0]), "The wrong values were read."


@each_ecs
@workload(group="Get by id, in random order")
def test_get(benchmark: BenchmarkFixture, peer: Peer) -> None:
    world = empty_world(peer, needs="get")
    rows = shuffled(COUNT)
    ids, velocities = fill(world, COUNT)
    chosen = pick(ids, rows)
    repeat(benchmark, lambda: world.get(chosen), COUNT)
    assert np.array_equal(world.get(chosen), velocities[rows, 0]), "The wrong values were read."


@each_ecs
@workload(group="Spawn")
def test_spawn(benchmark: BenchmarkFixture, peer: Peer) -> None:
    world = None

    def reset() -> None:
        nonlocal world
        world = empty_world(peer, needs="despawn")  # what cannot despawn is an array, and keeps no ids

    repeat(benchmark, lambda: world.spawn(COUNT, VELOCITY), COUNT, reset)
    assert_velocities(world, [VELOCITY] * COUNT)


# These come last: freeing objects in random order scatters the heap, which slows the peers that store objects.


@each_ecs
@some_or_all("Add and remove")
def test_add_and_remove(benchmark: BenchmarkFixture, peer: Peer, rows: NDArray[np.int64]) -> None:
    world = empty_world(peer, needs="add")
    ids, velocities = fill(world, COUNT)
    chosen = pick(ids, rows)
    repeat(benchmark, lambda: (world.add(chosen), world.remove(chosen)), len(rows))
    assert len(world.fuel()) == 0
    world.add(chosen)
    assert np.array_equal(world.fuel(), np.ones(len(rows))), "The fuel is wrong."
    assert_velocities(world, velocities)


@each_ecs
@some_or_all("Despawn")
def test_despawn(benchmark: BenchmarkFixture, peer: Peer, rows: NDArray[np.int64]) -> None:
    world = chosen = velocities = None

    def reset() -> None:
        nonlocal world, chosen, velocities
        world = empty_world(peer, needs="despawn")
        ids, velocities = fill(world, COUNT)
        chosen = pick(ids, rows)

    repeat(benchmark, lambda: world.despawn(chosen), len(rows), reset)
    assert_velocities(world, np.delete(velocities, rows, axis=0))
