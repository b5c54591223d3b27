"""A snapshot and a restore of the core workloads' entities, each beside a plain copy of as many bytes."""

import tracemalloc
from collections.abc import Callable
from functools import partial

import numpy as np
import pytest
from numpy.typing import NDArray
from pytest_benchmark.fixture import BenchmarkFixture

from benchmarks.peers.core.warband import Position, Velocity
from benchmarks.settings import size
from benchmarks.timing import interleave, time_call
from warband.ecs import World

COUNT = size(100_000, quick=4_000)
ROUNDS = 10
CALLS_PER_ROUND = 10


@pytest.fixture
def world() -> World:
    world = World()
    world.spawn_many(COUNT, Position(), Velocity(1, 2, 3))
    return world


@pytest.fixture
def as_many_bytes(world: World) -> NDArray[np.uint8]:
    """A buffer of the size of a snapshot."""
    world.snapshot()
    tracemalloc.start()
    _snapshot = world.snapshot()
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held >= COUNT * 24
    return np.ones(held, np.uint8)


def compare_with_copy(benchmark: BenchmarkFixture, work: Callable[[], object], copy: Callable[[], object]) -> None:
    def time_calls(each: Callable[[], object]) -> list[float]:
        return [time_call(each) for _ in range(CALLS_PER_ROUND)]

    copies, times = interleave(benchmark, ROUNDS, partial(time_calls, copy), partial(time_calls, work))
    benchmark.extra_info.update(items=COUNT, ns=np.median(times) / COUNT * 1e9, copy_ns=np.median(copies) / COUNT * 1e9)


@pytest.mark.benchmark(group="Snapshot")
def test_snapshot(benchmark: BenchmarkFixture, world: World, as_many_bytes: NDArray[np.uint8]) -> None:
    compare_with_copy(benchmark, world.snapshot, as_many_bytes.copy)
    other = World()
    other.restore(world.snapshot())
    assert other.checksum() == world.checksum()


@pytest.mark.benchmark(group="Restore")
def test_restore(benchmark: BenchmarkFixture, world: World, as_many_bytes: NDArray[np.uint8]) -> None:
    snapshot = world.snapshot()
    checksum = world.checksum()
    [(ids, _)] = world.query(Position)
    world.despawn(ids[::2].copy())
    compare_with_copy(
        benchmark, partial(world.restore, snapshot), partial(np.copyto, as_many_bytes.copy(), as_many_bytes)
    )
    assert world.checksum() == checksum
