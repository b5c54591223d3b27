"""`Query`, `Lookup.get`, `World.gather` and spread systems."""

from collections import Counter

import numpy as np
import pytest

from warband.ecs import (
    ChildOf,
    Commands,
    Entity,
    Lookup,
    Mut,
    Query,
    Schedule,
    Span,
    Time,
    Vec2,
    World,
    Writer,
    bundle,
    component,
    dtype_of,
    event,
    jit,
    system,
    u8,
)
from warband.errors import CompileError, DefinitionError, KernelError, UsageError


@component
class Position:
    value: Vec2 = Vec2(0, 0)


@component
class Tower:
    level: u8 = 0
    shots: int = 0


@component
class Aim:
    target: Entity = 0
    choices: int = 0


@component
class Ruined:
    pass


@event
class Visited:
    who: Entity
    tick: int


@bundle
class Map:
    towers: Query[Position, Tower]


@jit
def nearest_tower(towers: Query[Position, Tower], point: Vec2) -> Entity:
    best, least = 0, 1e30
    for who, position, tower in towers:
        if tower.level > 0 and position.value.distance_to(point) < least:
            best, least = who, position.value.distance_to(point)
    return best


@system
def choose(position: Position, aim: Mut[Aim], map: Map) -> None:
    aim.target = nearest_tower(map.towers, position.value)
    aim.choices = len(map.towers)


@system
def count_shots(aim: Aim, towers: Lookup[Mut[Tower]]) -> None:
    tower = towers.get(aim.target)
    if tower is not None:
        tower.shots += 1


@system
def upgrade(towers: Query[Mut[Tower]], commands: Commands) -> None:
    for who, tower in towers:
        for _, other in towers:
            tower.shots += 1000 * (other.level > tower.level)
        if tower.level == 0:
            commands.add(who, Ruined())


@pytest.fixture(params=["compiled", "plain Python"])
def mode(request, monkeypatch):
    monkeypatch.setenv("WARBAND_DEBUG", str(int(request.param != "compiled")))
    return request.param


def threads_of(system):
    return int(Schedule(system, threads=4).describe().splitlines()[1].split()[-2])


def test_a_query_gives_every_entity_that_matches_as_archetypes_come_and_go(mode):
    world, random = World(), np.random.default_rng(0)
    seekers = world.spawn_many(2000 if mode == "compiled" else 4, Position(), Aim())
    world.write(seekers, Position, value=random.normal(size=(len(seekers), 2)))
    world.spawn(Tower(9))
    schedule = Schedule(choose, threads=2)
    for turn in range(12):
        ids, positions, towers = world.gather(Position, Tower)
        distances = np.linalg.norm(world.read(seekers, Position)["value"][:, None] - positions["value"], axis=2)
        usable = towers["level"] > 0
        expected = ids[usable][distances[:, usable].argmin(axis=1)] if usable.any() else 0
        schedule.run(world)
        aims = world.read(seekers, Aim)
        assert (aims["target"] == expected).all()
        assert (aims["choices"] == len(ids)).all()
        world.despawn(ids[random.random(len(ids)) < (1 if turn == 6 else 0.3)])
        for _ in range(3):
            extras = [(), (Ruined(),), (ChildOf(seekers[0]),)][random.integers(3)]
            world.spawn(Position(random.normal(size=2)), Tower(random.integers(3)), *extras)


def test_a_query_and_get_write_in_place_and_loops_nest(mode):
    world = World()
    towers = [world.spawn(Tower(level), Position((level, 0))) for level in range(3)]
    gone = world.spawn(Tower())
    world.despawn(gone)
    for target in (towers[2], towers[2], 0, gone, world.spawn(Position())):
        world.spawn(Aim(target))
    Schedule(upgrade, count_shots).run(world, ticks=2)
    assert world.read(towers, Tower)["shots"].tolist() == [4000, 2000, 4]
    assert world.has(towers, Ruined).tolist() == [True, False, False]


def test_a_query_keeps_a_system_to_one_thread_only_if_what_it_reads_is_written():
    def reads_what_it_writes(position: Mut[Position], towers: Query[Position, Tower]) -> None:
        pass

    def writes_others(aim: Aim, towers: Query[Mut[Tower]]) -> None:
        pass

    assert [threads_of(each) for each in (choose, system(reads_what_it_writes), system(writes_others))] == [4, 1, 1]


def test_a_query_is_read_only_without_mut():
    @system
    def cheat(towers: Query[Tower]) -> None:
        for _, tower in towers:
            tower.level = 9

    with pytest.raises(CompileError, match="read-only"):
        Schedule(cheat).prepare(World())


@pytest.mark.parametrize(
    ("annotation", "message"),
    [
        (Query[Visited], "Visited is not a component"),
        (Query[Tower, Tower], "names Tower twice"),
        (Query[Tower | None], "cannot be optional"),
        (Query[Mut[ChildOf]], "cannot be written in place"),
        (Mut[Query[Tower]], r"Write Query\[Mut\[T\]\]"),
    ],
)
def test_a_wrong_query_is_explained(annotation, message):
    def look(others: annotation) -> None:
        pass

    with pytest.raises(DefinitionError, match=message):
        Schedule(system(look))


def test_gather_refuses_an_optional_component():
    with pytest.raises(UsageError, match=r"no optional component.*Use query"):
        World().gather(Position, Tower | None)


def test_gather_copies_from_every_archetype():
    world = World()
    assert [(len(each), each.dtype) for each in world.gather(Tower)] == [(0, np.int64), (0, dtype_of(Tower))]
    made = [world.spawn(Position((at, 0)), Tower(at), *[Ruined()] * (at % 2)) for at in range(5)]
    world.spawn(Position())
    ids, positions, towers = world.gather(Position, Tower)
    assert sorted(ids) == made
    assert positions["value"][:, 0].tolist() == towers["level"].tolist() == [made.index(each) for each in ids]
    assert world.gather(Tower, without=[Ruined])[0].tolist() == made[::2]
    assert world.gather(having=[Ruined])[0].tolist() == made[1::2]
    before = world.checksum()
    for copied in world.gather(Tower, having=[Ruined]):
        copied.view(np.uint8)[:] = 7
    assert world.checksum() == before
    with pytest.raises(UsageError, match="not a component"):
        world.gather(Visited)


@system(every=12, spread=True)
def visit(me: Entity, tower: Tower, time: Time, visits: Writer[Visited]) -> None:
    visits.send(Visited(me, time.tick))


@system(every=12, spread=True, having=[Tower])
def visit_batches(ids: Span[Entity], time: Time, visits: Writer[Visited]) -> None:
    for me in ids:
        visits.send(Visited(me, time.tick))


@pytest.mark.parametrize("visitor", [visit, visit_batches])
def test_a_spread_system_meets_each_entity_once_a_period_under_churn_and_sorting(visitor, mode):
    world, random = World(), np.random.default_rng(0)
    count = 3000 if mode == "compiled" else 30
    lives = dict.fromkeys(world.spawn_many(count, Tower()).tolist(), 0)
    schedule, last_visits = Schedule(visitor, threads=2), {}
    for tick in range(40):
        schedule.run(world)
        for who in world.events(Visited)["who"].tolist():
            assert tick - last_visits.get(who, tick - 12) == 12
            last_visits[who] = tick
        assert all(last_visits.get(who, born - 1) > tick - 12 for who, born in lives.items())
        ids = random.permutation(list(lives))
        world.despawn(ids[: count // 30])
        world.add(ids[count // 2 :], Ruined())
        world.remove(ids[count // 30 : count // 2], Ruined)
        lives = {who: lives[who] for who in ids[count // 30 :].tolist()}
        lives |= dict.fromkeys(world.spawn_many(count // 30, Tower()).tolist(), tick + 1)
        world.sort(Tower, lambda rows: random.permutation(len(rows)))


@pytest.mark.parametrize("stride", [1, 2, 12])
def test_the_shares_are_even_for_entities_that_were_spawned_by_turns_with_others(stride):
    world = World()
    world.add(world.spawn_many(1200 * stride)[::stride], Tower())
    Schedule(visit).run(world, ticks=12)
    shares = Counter(world.events(Visited)["tick"].tolist())
    assert sum(shares.values()) == 1200
    assert all(95 <= shares[tick] <= 105 for tick in range(12))


def test_a_fault_in_a_spread_system_names_its_entity():
    @system(every=3, spread=True)
    def divide(tower: Mut[Tower]) -> None:
        tower.shots //= tower.level

    world = World()
    ids = world.spawn_many(20, Tower(1))
    world.get(ids[13], Tower).level = 0
    with pytest.raises(KernelError, match=f"for entity {ids[13]} "):
        Schedule(divide).run(world, ticks=3)


def test_only_a_system_over_entities_can_be_spread():
    def for_the_tick(time: Time) -> None:
        pass

    def for_events(visited: Visited) -> None:
        pass

    def for_changes(tower: Tower) -> None:
        pass

    for function, options in [(for_the_tick, {}), (for_events, {}), (for_changes, {"changed": Tower})]:
        with pytest.raises(DefinitionError, match="shares entities among ticks"):
            Schedule(system(every=2, spread=True, **options)(function))
