"""Threads, forks, faults and Ctrl-C: a run gives the same world, and never leaves a broken one."""

import multiprocessing
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from warband.ecs import (
    Commands,
    Entity,
    Lookup,
    Mut,
    Schedule,
    Span,
    Time,
    Vec3,
    World,
    Writer,
    component,
    event,
    f32,
    heading,
    jit,
    random,
    resource,
    system,
)
from warband.ecs.scheduling import executor
from warband.ecs.scheduling.compilation import CompiledSystem
from warband.errors import KernelError, UsageError
from warband.kernel.fingerprint import Fingerprinter


@component
class Body:
    place: Vec3 = Vec3(0, 0, 0)
    health: f32 = 1


@component
class Burning:
    ticks: int = 3


@event
class Died:
    who: Entity
    place: Vec3


@resource
class Tally:
    deaths: int = 0
    order: int = 0  # depends on the order of the events


@resource
class Recipe:
    words: Span[int]


@system
def wander(me: Entity, body: Mut[Body], time: Time, deaths: Writer[Died], commands: Commands) -> None:
    body.place += heading(7 * random(1, me, time.tick))
    if body.health <= 0 or random(1, me, time.tick, 1) < 0.02:
        deaths.send(Died(me, body.place))
        commands.despawn(me)
    elif random(1, me, time.tick, 2) < 0.05:
        commands.add(me, Burning())


@system
def burn(me: Entity, body: Mut[Body], burning: Mut[Burning], commands: Commands) -> None:
    body.health -= 0.2
    burning.ticks -= 1
    if burning.ticks == 0:
        commands.remove(me, Burning)


@system
def replace(died: Died, tally: Mut[Tally], commands: Commands) -> None:
    tally.deaths += 1
    tally.order = (tally.order * 31 + died.who) % 1_000_003
    commands.spawn(Body(died.place))


def start(count=30_000, threads=1):
    world = World()
    world.spawn_many(count, Body())
    return world, Schedule(replace, wander, burn, threads=threads)


def checksum_after(ticks, count=30_000, threads=1):
    world, schedule = start(count, threads)
    schedule.run(world, ticks=ticks)
    world.validate()
    assert world.resource(Tally).deaths > 0
    return world.checksum()


@pytest.mark.parametrize("threads", [2, 3, 4])
def test_any_number_of_threads_gives_one_checksum(threads):
    world, schedule = start(threads=threads)
    for _ in range(30):
        schedule.run(world)
    assert world.checksum() == checksum_after(30, threads=threads) == checksum_after(30)


@system
def clone(body: Body, commands: Commands, recipe: Recipe) -> None:
    commands.spawn_prefab(recipe.words)


def test_only_systems_that_spawn_or_share_what_they_write_keep_to_one_thread():
    systems = [wander, burn, shout, replace, fragile_spawner, clone, mourn]
    assert [each for each in systems if CompiledSystem(each, Fingerprinter()).is_parallel] == [wander, burn, shout]


def test_a_restored_world_goes_on_as_it_did():
    world, schedule = start(2000)
    schedule.run(world, ticks=5)
    snapshot = world.snapshot()
    for each in (world, world, World()):
        each.restore(snapshot)
        schedule.run(each, ticks=15)
        assert each.checksum() == checksum_after(20, 2000)


def test_worlds_run_side_by_side_in_threads():
    with ThreadPoolExecutor(3) as pool:
        checksums = list(pool.map(lambda threads: checksum_after(20, threads=threads), [1, 2, 1]))
    assert checksums == [checksum_after(20)] * 3


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_goes_on_with_threads_of_its_own():
    world, schedule = start(threads=2)
    schedule.run(world, ticks=5)
    context = multiprocessing.get_context("fork")
    answers = context.Queue()

    def go_on():
        schedule.run(world, ticks=5)
        answers.put(world.checksum())

    child = context.Process(target=go_on)
    child.start()
    assert answers.get(timeout=60) == checksum_after(10)
    child.join()


def test_workers_end_with_their_schedule():
    before = set(threading.enumerate())
    world, schedule = start(threads=3)
    schedule.run(world, ticks=5)
    workers = set(threading.enumerate()) - before
    del schedule
    for worker in workers:
        worker.join(60)
    assert [worker.is_alive() for worker in workers] == [False, False]


@system
def shout(me: Entity, body: Body, deaths: Writer[Died]) -> None:
    for _ in range(50):
        deaths.send(Died(me, body.place))


def test_no_event_is_dropped_however_many_there_are():
    world, _ = start(20_000)
    Schedule(shout, threads=3).run(world)
    np.testing.assert_array_equal(world.events(Died)["who"], np.arange(1, 20_001).repeat(50))


@jit
def checked(health: f32) -> f32:
    if health < 0:
        raise ValueError("health is negative")
    return health


@system
def fragile(me: Entity, body: Mut[Body], commands: Commands) -> None:
    commands.add(me, Burning())
    body.health = checked(body.health)


@system
def fragile_spawner(body: Body, commands: Commands) -> None:
    commands.spawn(Burning())
    checked(body.health)


@pytest.mark.parametrize(("threads", "debug"), [(1, ""), (4, ""), (1, "1")])
def test_a_fault_names_the_system_the_first_entity_and_the_lines(threads, debug, monkeypatch):
    monkeypatch.setenv("WARBAND_DEBUG", debug)
    world = start(2000 if debug else 50_000)[0]
    schedule = Schedule(fragile, threads=threads)
    world.write([1234, len(world)], Body, health=-1)
    with pytest.raises(KernelError, match="System fragile failed for entity 1234 on tick 0") as caught:
        schedule.run(world)
    assert "body.health = checked(body.health)" in str(caught.value)
    assert 'raise ValueError("health is negative")' in str(caught.value)
    assert type(caught.value.__cause__) is ValueError
    world.validate()
    assert not list(world.query(Burning))
    world.write([1234, len(world)], Body, health=1)
    schedule.run(world)
    assert (world.tick, sum(len(ids) for ids, _ in world.query(Burning))) == (1, len(world))


def test_a_fault_gives_back_the_ids_of_spawns_that_never_happened():
    world, _ = start(1000)
    world.get(900, Body).health = -1
    with pytest.raises(KernelError):
        Schedule(fragile_spawner).run(world)
    world.validate()
    assert len(world) == 1000
    assert sorted(world.spawn_many(1000) & 0xFFFFFFFF) == list(range(1001, 2001))


@system
def mourn(died: Died, bodies: Lookup[Mut[Body]]) -> None:
    bodies[died.who].health = 0


def test_a_fault_names_the_event():
    world = World()
    world.send(Died(42, Vec3(1, 2, 3)))
    with pytest.raises(KernelError, match=r"mourn failed for Died\(who=42.*\n.*\n.*bodies\[died.who\]"):
        Schedule(mourn).run(world)


def test_a_system_cannot_change_its_world_from_python(monkeypatch):
    monkeypatch.setenv("WARBAND_DEBUG", "1")
    world = World()

    @system
    def meddle(time: Time) -> None:
        world.spawn()

    with pytest.raises(KernelError, match="use Commands") as caught:
        Schedule(meddle).run(world)
    assert isinstance(caught.value.__cause__, UsageError)
    assert len(world) == 0


@pytest.fixture(autouse=True)
def _ctrl_c_is_heard():
    """A shell's background jobs start with it ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def run_until_interrupted(world, schedule):
    schedule.prepare(world)
    threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        schedule.run(world, ticks=2**62)


@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_stops_between_ticks_and_loses_nothing(threads):
    world, schedule = start(threads=threads)
    run_until_interrupted(world, schedule)
    schedule.run(world, ticks=3)
    assert world.checksum() == checksum_after(world.tick)


def test_ctrl_c_is_heard_while_no_system_has_work():
    world, schedule = start(0)
    run_until_interrupted(world, schedule)
    assert world.tick > 0


def test_ctrl_c_while_a_table_grows_still_ends_the_tick(monkeypatch):
    expected = checksum_after(5)
    (world, schedule) = start()
    unblock = executor.unblock_playback

    def interrupted(*arguments):
        monkeypatch.undo()
        signal.raise_signal(signal.SIGINT)
        unblock(*arguments)

    monkeypatch.setattr(executor, "unblock_playback", interrupted)
    with pytest.raises(KeyboardInterrupt):
        schedule.run(world, ticks=5)
    schedule.run(world, ticks=5 - world.tick)
    assert world.checksum() == expected


def test_joined_prefabs_with_a_component_twice_are_a_fault():
    world = World()
    schedule = Schedule(clone, threads=1)
    world.spawn(Body())
    world.set_resource(Recipe(np.concatenate([world.prefab(Body())] * 2)))
    with pytest.raises(KernelError, match="a component twice"):
        schedule.run(world)
    world.set_resource(Recipe(world.prefab(Body())))
    schedule.run(world)
    world.validate()
    assert len(world) == 2
