"""Work that could easily take quadratic time, each interleaved with a tenth as much."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise

import numpy as np
import pytest
from pytest_benchmark.fixture import BenchmarkFixture

from benchmarks.settings import size
from benchmarks.timing import interleave, time_call
from warband.ecs import ChildOf, Commands, Entity, Schedule, World, component, system

MARKERS: list[type] = [component(type(f"Marker{bit}", (), {})) for bit in range(13)]


@component
class Follower:
    leader: Entity = 0


@component
class Burning:
    pass


@system(having=[Follower], without=[Burning])
def ignite(me: Entity, commands: Commands) -> None:
    commands.add(me, Burning())


@system
def link(me: Entity, follower: Follower, commands: Commands) -> None:
    if follower.leader != 0:
        commands.add(me, ChildOf(follower.leader))


def make_tables(count: int) -> float:
    world = World()
    schedule = Schedule(ignite)
    for number in range(count):
        world.spawn(Follower(), *(marker() for bit, marker in enumerate(MARKERS) if number >> bit & 1))
    schedule.prepare(world)
    seconds = time_call(schedule.run, world)
    assert len(list(world.query(Burning))) == count
    return seconds


def link_from_python(count: int) -> float:
    world = World()
    ids = world.spawn_many(count).tolist()
    seconds = time_call(lambda: [world.add(child, ChildOf(parent)) for parent, child in pairwise(ids)])
    world.despawn(ids[0])
    assert len(world) == 0
    return seconds


def link_by_commands(count: int) -> float:
    world = World()
    schedule = Schedule(link)
    ids = world.spawn_many(count, Follower())
    world.write(ids[1:], Follower, leader=ids[:-1])
    schedule.prepare(world)
    seconds = time_call(schedule.run, world)
    world.despawn(ids[0])
    assert len(world) == 0
    return seconds


def compare(benchmark: BenchmarkFixture, work: Callable[[int], float], count: int) -> None:
    few, many = interleave(benchmark, 3, partial(work, count // 10), partial(work, count))
    benchmark.extra_info.update(items=count, ns=np.median(many) / count * 1e9, plain_ns=np.median(few) / count * 1e10)


@pytest.mark.benchmark(group="New tables")
def test_new_tables(benchmark: BenchmarkFixture) -> None:
    compare(benchmark, make_tables, size(5_000, quick=200))


@pytest.mark.benchmark(group="A chain from Python")
def test_a_chain_from_python(benchmark: BenchmarkFixture) -> None:
    compare(benchmark, link_from_python, size(20_000, quick=500))


@pytest.mark.benchmark(group="A chain by commands")
def test_a_chain_by_commands(benchmark: BenchmarkFixture) -> None:
    compare(benchmark, link_by_commands, size(1_000_000, quick=5_000))
