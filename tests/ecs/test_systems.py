"""Declaring systems, what they run for, and in which order."""

import numpy as np
import pytest

from warband.ecs import (
    Buffer,
    Commands,
    Entity,
    Lookup,
    Mut,
    Reader,
    Schedule,
    Span,
    Time,
    World,
    Writer,
    bundle,
    compile_progress,
    component,
    event,
    jit,
    resource,
    system,
)
from warband.ecs.parameters import prefetch_component, prefetch_slot
from warband.errors import DefinitionError, UsageError, WarbandError
from warband.kernel.primitives import prefetch


@component
class Count:
    value: int = 0


@component
class Bonus:
    value: int = 10


@component
class Frozen:
    pass


@component
class Link:
    to: Entity = 0


@event
class Ping:
    number: int


@resource
class Seen:
    items: Buffer[int]


@resource
class Recipe:
    words: Span[int]


@pytest.fixture(params=["compiled", "plain"])
def world(request, monkeypatch):
    monkeypatch.setenv("WARBAND_DEBUG", "1" if request.param == "plain" else "0")
    return World()


def seen(world):
    return list(world.resource(Seen).items)


@system(without=[Frozen])
def count(counter: Mut[Count], bonus: Bonus | None) -> None:
    counter.value += bonus.value if bonus else 1


def test_a_system_runs_for_the_entities_that_match(world):
    schedule = Schedule(count)
    ids = [world.spawn(Count()), world.spawn(Count(), Frozen())]
    world.spawn(Bonus())
    schedule.run(world, ticks=2)
    ids.append(world.spawn(Count(), Bonus()))
    schedule.run(world)
    assert world.read(ids, Count)["value"].tolist() == [3, 0, 10]


def test_one_schedule_runs_worlds_that_share_nothing(world):
    other = World()
    schedule = Schedule(count)
    other.spawn(Bonus(), Count())
    world.spawn(Count())
    for each in (world, other, world):
        schedule.run(each)
    assert [(each.get(1, Count).value, each.tick) for each in (world, other)] == [(2, 2), (10, 1)]


@system
def pull(counter: Mut[Count], link: Link, counters: Lookup[Count]) -> None:
    counter.value += counters[link.to].value if link.to in counters else -1


def test_a_system_that_reads_what_it_writes_goes_row_by_row(world):
    ids = world.spawn_many(3000, Count(1), Link())
    world.write(ids[1:], Link, to=ids[:-1])
    Schedule(pull, threads=4).run(world)
    np.testing.assert_array_equal(world.read(ids, Count)["value"], np.arange(3000))


def test_a_prefetch_of_what_is_not_there_does_no_harm(world):
    @resource
    class Prices:
        of: Span[int]

    @system
    def look_ahead(count: Mut[Count], link: Link, bonuses: Lookup[Bonus], prices: Prices) -> None:
        prefetch(prices.of, link.to)
        prefetch_slot(bonuses, link.to)
        prefetch_component(bonuses, link.to)
        count.value = bonuses[link.to].value if link.to in bonuses else prices.of[0]

    world.set_resource(Prices(np.array([3])))
    ids = [world.spawn(Count(), Link(to)) for to in (world.spawn(Bonus()), world.spawn(), 0, -1, 2**31, 2**62)]
    Schedule(look_ahead).run(world)
    assert world.read(ids, Count)["value"].tolist() == [10, 3, 3, 3, 3, 3]


def test_a_link_to_the_dead_never_finds_the_entity_in_its_slot(world):
    dead = world.spawn(Count(100))
    world.despawn(dead)
    world.spawn(Count(200))
    ids = [world.spawn(Count(), Link(to)) for to in (dead, 0, -1, 2**40, 10**6)]
    Schedule(pull).run(world)
    assert world.read(ids, Count)["value"].tolist() == [-1] * 5


@system
def ping(time: Time, pings: Writer[Ping]) -> None:
    pings.send(Ping(time.tick))


def listener(mark, **options):
    @system(**options)
    def listen(pings: Reader[Ping], time: Time, seen: Mut[Seen]) -> None:
        for each in pings:
            seen.items.append(mark + 10 * each.number + time.tick)

    return listen


@pytest.mark.parametrize("ticks_a_run", [1, 7])
def test_each_reader_sees_each_event_once(world, ticks_a_run):
    schedule = Schedule(listener(100), ping, listener(200), listener(300, every=3))
    for _ in range(7 // ticks_a_run):
        schedule.run(world, ticks=ticks_a_run)
    before, after = [101, 112, 123, 134, 145, 156], [200, 211, 222, 233, 244, 255, 266]
    assert sorted(seen(world)) == [*before, *after, 300, 313, 323, 333, 346, 356, 366]
    assert len(world.events(Ping)) == ticks_a_run


def test_events_in_flight_are_part_of_a_snapshot(world):
    schedule = Schedule(listener(100), ping, listener(300, every=3))
    other = World()
    schedule.run(world, ticks=2)
    other.restore(world.snapshot())
    for each in (world, other):
        schedule.run(each, ticks=2)
    assert seen(other) == seen(world) == [300, 101, 112, 123, 313, 323, 333]
    assert other.checksum() == world.checksum()


def test_a_removed_reader_holds_no_events_back(world):
    reader = listener(100)
    other = World()
    schedule = Schedule(reader, ping)
    schedule.prepare(world)
    schedule.remove(reader)
    for each in (world, other):
        schedule.run(each, ticks=5)
    assert world.checksum() == other.checksum()


def test_a_flush_handles_events_while_no_time_passes(world):
    schedule = Schedule(listener(100))
    schedule.run(world, dt=0.5)
    world.send(Ping(4))
    schedule.flush(world)
    time = world.resource(Time)
    assert (seen(world), time.tick, time.dt, time.seconds) == ([141], 1, 0.5, 0.5)


@bundle
class RewardParams:
    counters: Lookup[Mut[Count]]
    pings: Writer[Ping]
    commands: Commands
    recipe: Recipe


@jit(inline=False)
def reward(params: RewardParams, who: Entity) -> None:
    params.counters[who].value += 1
    params.pings.send(Ping(who))
    params.commands.add(params.commands.spawn_prefab(params.recipe.words), Link(who))


@system
def follow(link: Link, params: RewardParams) -> None:
    reward(params, link.to)


def test_a_bundle_takes_lookups_writers_and_commands_to_a_helper(world):
    target = world.spawn(Count())
    world.spawn_many(2, Link(target))
    world.set_resource(Recipe(world.prefab(Bonus(7), Frozen())))
    Schedule(follow).run(world)
    [(_, bonus, link)] = world.query(Bonus, Link, having=[Frozen])
    assert world.get(target, Count).value == len(world.events(Ping)) == 2
    assert (bonus["value"].tolist(), link["to"].tolist()) == ([7, 7], [target, target])


def test_a_missing_resource_is_named_before_anything_runs(world):
    world.spawn(Count())
    with pytest.raises(UsageError, match=r"System follow .*set_resource\(Recipe"):
        Schedule(count, follow).run(world)
    assert world.get(1, Count).value == 0


def marking(mark, **options):
    def run(seen: Mut[Seen]) -> None:
        seen.items.append(mark)

    run.__qualname__ = f"mark{mark}"
    return system(**options)(run)


def test_systems_run_by_stage_then_by_before_and_after(world):
    one, four = marking(1), marking(4)
    schedule = Schedule(stages={"early": [marking(2, after=[one]), one], "late": [four]})
    schedule.add(marking(3), "late", before=[four])
    schedule.run(world)
    assert seen(world) == [1, 2, 3, 4]
    timings = schedule.timings()
    assert list(timings) == ["mark1", "mark2", "mark3", "mark4"]
    assert schedule.stage_timings()["early"] == pytest.approx(timings["mark1"] + timings["mark2"])
    schedule.reset_timings()
    assert sum(timings.values()) > sum(schedule.timings().values()) == 0


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda s: s.add(count), "already"),
        (lambda s: s.add(reward), "Mark it with @system"),
        (lambda s: s.add(pull, "erly"), "Did you mean 'early'"),
        (lambda s: s.add(pull, "late", before=[count]), "Move one of them"),
        (lambda s: s.add(pull, "early", before=[count], after=[count]), "wait for each other"),
        (lambda s: s.remove(pull), "not in this schedule"),
        (lambda s: s.run(World(), dt=float("nan")), "Give seconds"),
        (lambda s: s.run(World(), ticks=-1), "whole number"),
        (lambda s: s.run(0.1), "not a World"),
        (lambda s: Schedule(count, threads=0), "from 1 to"),
    ],
)
def test_misuse_leaves_a_schedule_as_it_was(misuse, message):
    schedule = Schedule(stages={"early": [count], "late": [ping]})
    with pytest.raises(WarbandError, match=message):
        misuse(schedule)
    assert repr(schedule) == "Schedule(count, ping, threads=1)"


@pytest.mark.parametrize(
    ("parameters", "options", "remedy"),
    [
        ("counter", {}, "Annotate it as a component"),
        ("number: int", {}, "Take a component"),
        ("text: str", {}, "no fixed layout"),
        ("a: Count, b: Mut[Count]", {}, "Take it once"),
        ("a: Count, ping: Ping", {}, r"Reader\[E\]"),
        ("ping: Ping, a: Count", {}, r"Lookup\[T\]"),
        ("time: Mut[Time]", {}, "Leave out Mut"),
        ("time: Time | None", {}, "Only a component can be optional"),
        ("counters: Mut[Lookup[Count]]", {}, r"Lookup\[Mut\[T\]\]"),
        ("pings: Lookup[Ping]", {}, "marked @component"),
        ("counters: Writer[Count]", {}, "marked @event"),
        ("a: Count", {"without": [Count]}, "Drop one"),
        ("a: Count", {"without": [Frozen()]}, "component classes"),
        ("a: Count", {"after": ["count"]}, "List only systems"),
        ("a: Count", {"every": 0}, "1 or more"),
        ("time: Time", {"without": [Frozen]}, "Take a component"),
    ],
)
def test_a_bad_declaration_names_the_system_its_line_and_the_remedy(parameters, options, remedy):
    names = dict(globals())
    exec(compile(f"\n\ndef wrong({parameters}): pass", "game.py", "exec"), names)
    with pytest.raises(DefinitionError, match=remedy) as caught:
        Schedule(system(**options)(names["wrong"]))
    assert "System wrong" in str(caught.value)
    assert '"game.py", line 3' in str(caught.value)


def test_a_generator_is_no_system():
    def lazy(counter: Count):
        yield

    with pytest.raises(DefinitionError, match="yield"):
        system(lazy)


def test_a_new_schedule_sees_a_changed_constant(monkeypatch):
    @system
    def note(seen: Mut[Seen]) -> None:
        seen.items.append(constant)

    world = World()
    for constant in (1, 2, 1):  # noqa: B007 - the system reads it
        Schedule(note).run(world)
    assert seen(world) == [1, 2, 1]


def test_nothing_compiles_after_prepare():
    world = World()
    schedule = Schedule(count, follow, listener(0), threads=2)
    reports = []
    world.set_resource(Recipe(world.prefab(Count())))
    schedule.prepare(world)
    with compile_progress(lambda *report: reports.append(report)):
        world.add(world.spawn_many(np.int32(20_000), Count())[::2], Link(1))
        schedule.run(world, dt=1, ticks=np.int8(2))
        world.restore(world.snapshot())
        schedule.run(world, dt=np.float32(0.1))
    assert (len(world), reports) == (90_000, [])
