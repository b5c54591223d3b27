"""Filters, observers and conditions: each system hears of each change once, however it was made."""

import random
import re

import numpy as np
import pytest

from warband.ecs import (
    Added,
    Buffer,
    Changed,
    Commands,
    Entity,
    Mut,
    Reader,
    Removed,
    Schedule,
    Time,
    World,
    component,
    event,
    jit,
    resource,
    system,
    u8,
)
from warband.errors import DefinitionError, KernelError, UsageError


@component
class Health:
    armour: u8 = 0
    points: int = 10


@component
class Frozen:
    pass


@event
class Ping:
    number: int


@resource
class Heard:
    codes: Buffer[int]  # who heard, then the entity, then a value


@resource
class Game:
    paused: bool = False


@pytest.fixture(params=["compiled", "plain"])
def world(request, monkeypatch):
    monkeypatch.setenv("WARBAND_DEBUG", "1" if request.param == "plain" else "0")
    return World()


def heard(world):
    notes = sorted(map(tuple, np.asarray(world.resource(Heard).codes).reshape(-1, 3).tolist()))
    world.set_resource(Heard())
    return notes


@jit
def note(heard: Mut[Heard], listener: int, who: Entity, value: int) -> None:
    for code in (listener, who, value):
        heard.codes.append(code)


@system
def on_added(added: Added[Health], heard: Mut[Heard]) -> None:
    note(heard, 0, added.who, added.value.points)


@system
def on_changed(changes: Reader[Changed[Health]], heard: Mut[Heard]) -> None:
    for change in changes:
        note(heard, 1, change.who, change.value.points)


@system
def on_removed(removed: Removed[Health], heard: Mut[Heard]) -> None:
    note(heard, 2, removed.who, removed.value.points)


@system(added=Health)
def if_added(me: Entity, health: Health, heard: Mut[Heard]) -> None:
    note(heard, 3, me, health.points)


@system(changed=Health, without=[Frozen])
def if_changed(me: Entity, health: Health, heard: Mut[Heard]) -> None:
    note(heard, 4, me, health.points)


@system(removed=Health)
def if_removed(me: Entity, heard: Mut[Heard]) -> None:
    note(heard, 5, me, 0)


def change_randomly(world, rng):
    alive = [entity for (ids,) in world.query() for entity in ids.tolist()]
    entity = rng.choice(alive or [0])
    points = rng.randrange(3)
    match rng.randrange(7) if alive else 0:
        case 0 | 1:
            world.spawn(Health(points=points), *[Frozen()] * rng.randrange(2))
        case 2:
            world.add(entity, Health(points=points))
        case 3:
            world.remove(entity, rng.choice([Health, Frozen]))
        case 4:
            world.despawn(entity)
        case 5:
            for _, health in world.query(Health):
                health["points"][0] = points
                health.view(np.uint8)[1:8] = rng.randrange(256)  # padding
        case 6:
            world.sort(Health, lambda health: health["points"])


def test_all_hear_the_difference_between_two_runs(world):
    schedule = Schedule(on_added, on_changed, on_removed, if_added, if_changed, if_removed, threads=2)
    rng = random.Random(1)
    before = {}
    listeners = set()
    for _ in range(80):
        for _ in range(rng.randrange(5)):
            change_randomly(world, rng)
        if rng.random() < 0.1:
            snapshot = world.snapshot()
            world = World()
            world.restore(snapshot)
        schedule.run(world, ticks=rng.randrange(1, 3))
        now = {e: p for ids, health in world.query(Health) for e, p in zip(ids.tolist(), health["points"], strict=True)}
        new, lost = now.keys() - before.keys(), before.keys() - now.keys()
        changed = {entity for entity in now if now[entity] != before.get(entity)}
        expected = [(listener, entity, now[entity]) for listener in (0, 3) for entity in new]
        expected += [(1, entity, now[entity]) for entity in changed] + [(2, entity, before[entity]) for entity in lost]
        expected += [(4, entity, now[entity]) for entity in changed if not world.has(entity, Frozen)]
        expected += [(5, entity, 0) for entity in lost if world.is_alive(entity)]
        assert heard(world) == sorted(expected)
        before = now
        listeners = listeners | {each[0] for each in expected}
    assert listeners == set(range(6))


@system
def hurt_once(health: Mut[Health], time: Time) -> None:
    health.points = 7 if time.tick >= 1 else health.points


def observer(listener, **options):
    @system(changed=Health, **options)
    def watch(me: Entity, time: Time, heard: Mut[Heard]) -> None:
        note(heard, listener, me, time.tick)

    return watch


def test_one_change_is_seen_once_before_after_and_every_third_tick(world):
    world.spawn(Health())
    Schedule(observer(0), hurt_once, observer(1), observer(2, every=3)).run(world, ticks=8)
    assert heard(world) == [(0, 1, 0), (0, 1, 2), (1, 1, 0), (1, 1, 1), (2, 1, 0), (2, 1, 3)]


@system
def bleed(health: Mut[Health]) -> None:
    health.points -= 1


@system(changed=Health)
def freeze_the_dead(me: Entity, health: Health, commands: Commands) -> None:
    if health.points == -50:
        raise ValueError("far too dead")
    if health.points <= 0:
        commands.add(me, Frozen())


def test_a_filtered_system_has_commands_and_faults_and_its_change_events_do_not_pile_up():
    world = World()
    schedule = Schedule(bleed, freeze_the_dead)
    ids = world.spawn_many(1000, Health())
    world.get(7, Health).points = 0
    with pytest.raises(KernelError, match="freeze_the_dead failed for entity 7 on tick 49"):
        schedule.run(world, ticks=100)
    assert world.has(ids, Frozen).all()
    assert re.search(r"events +1,000 .*Changed\[Health\]", world.describe())


def is_playing(game: Game) -> bool:
    return not game.paused


@system(when=is_playing)
def hear_pings(ping: Ping, time: Time, heard: Mut[Heard]) -> None:
    note(heard, 0, ping.number, time.tick)


def test_a_condition_holds_a_system_back_and_nothing_is_lost(world):
    schedule = Schedule(hear_pings, observer(1, when=is_playing), bleed)
    world.set_resource(Game(paused=True))
    world.spawn(Health())
    world.send(Ping(9))
    schedule.run(world, ticks=2)
    assert (heard(world), world.get(1, Health).points) == ([], 8)
    world.resource(Game).paused = False
    schedule.run(world)
    assert heard(world) == [(0, 9, 2), (1, 1, 2)]


def test_a_condition_can_ask_for_changes(world):
    def any_new(added: Reader[Added[Frozen]]) -> bool:
        return len(added) > 0

    schedule = Schedule(system(when=any_new)(bleed.__wrapped__))
    world.spawn(Health())
    schedule.run(world, ticks=2)
    world.add(1, Frozen())
    schedule.run(world, ticks=3)
    assert world.get(1, Health).points == 9


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        ({"added": Health, "changed": Health}, "one component class"),
        ({"changed": [Health]}, "one component class"),
        ({"when": bleed.__wrapped__}, "only resources"),
        ({"when": True}, "not a function"),
    ],
)
def test_a_bad_option_is_refused(options, remedy):
    with pytest.raises(DefinitionError, match=remedy):
        Schedule(system(**options)(bleed.__wrapped__))


def test_only_a_component_can_be_observed():
    with pytest.raises(UsageError, match="Game is not a component"):
        Added[Game]


def test_a_schedule_describes_itself():
    schedule = Schedule(stages={"first": [bleed], "second": [observer(0, every=3), hear_pings]}, threads=4)
    assert [re.split(r"  +", line) for line in schedule.describe().splitlines()[1:]] == [
        ["first", "bleed", "Mut[Health]", "4", "0.0"],
        ["second", "watch", "Changed[Health], every 3 ticks", "1", "0.0"],
        ["second", "hear_pings", "Ping, when is_playing", "1", "0.0"],
    ]
