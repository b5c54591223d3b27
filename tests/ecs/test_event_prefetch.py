"""An event system that takes a `Lookup` is run in groups, with prefetching between them. None of that may show."""

import numpy as np
import pytest

from warband.ecs import Entity, Lookup, Schedule, World, Writer, component, event, system
from warband.errors import KernelError


@component
class Score:
    value: int = 0


@event
class Asked:
    who: Entity
    number: int


@event
class Answered:
    number: int
    value: int


@system
def answer(asked: Asked, scores: Lookup[Score], answers: Writer[Answered]) -> None:
    if asked.number < 0:
        raise ValueError("no such number")
    answers.send(Answered(asked.number, scores[asked.who].value if asked.who in scores else -1))


@pytest.mark.parametrize(("count", "threads"), [(1, 1), (7, 1), (29, 1), (20_001, 1), (20_001, 3)])
def test_each_event_is_handled_once_and_in_order_whatever_it_names(count, threads):
    world = World()
    scores = {world.spawn(Score(value)): value for value in range(50)}
    despawned = world.spawn(Score())
    world.despawn(despawned)
    named = np.random.default_rng(count).choice([*scores, despawned, world.spawn(), 0, -1, 2**31, 2**62], count)
    world.send_many(Asked, count, who=named, number=np.arange(count))
    Schedule(answer, threads=threads).run(world)
    assert world.events(Answered).tolist() == [(number, scores.get(who, -1)) for number, who in enumerate(named)]


def test_a_fault_names_the_event_that_caused_it():
    world = World()
    numbers = np.arange(100)
    numbers[[42, 77]] = -42, -77
    world.send_many(Asked, 100, who=world.spawn(Score()), number=numbers)
    with pytest.raises(KernelError, match="number=-42"):
        Schedule(answer).run(world)
