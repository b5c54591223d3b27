"""Systems that take spans of rows."""

import numpy as np
import pytest

from warband.ecs import Entity, Mut, Schedule, Span, World, Writer, component, event, system
from warband.ecs.declarations import Ordinal
from warband.errors import DefinitionError, KernelError


@component
class Score:
    value: int = 0


@component
class Bonus:
    value: int = 0


@event
class Scored:
    who: Entity
    batch: int


@system
def score(ids: Span[Entity], scores: Mut[Span[Score]], bonuses: Span[Bonus] | None, scored: Writer[Scored]) -> None:
    for row in range(len(ids)):
        scores[row].value += 1 if bonuses is None else 100 // bonuses[row].value
        scored.send(Scored(ids[row], len(scores)))


@pytest.mark.parametrize(("threads", "debug", "count"), [(1, "", 1), (1, "", 128), (3, "", 50_001), (1, "1", 130)])
def test_each_row_comes_once_and_in_order(monkeypatch, threads, debug, count):
    monkeypatch.setenv("WARBAND_DEBUG", debug)
    world = World()
    plain, lucky = world.spawn_many(count, Score()), world.spawn_many(70, Score(), Bonus())
    world.write(lucky, Bonus, value=np.arange(1, 71))
    schedule = Schedule(score, threads=threads)
    for _ in range(3):
        schedule.run(world)
    assert (world.read(plain, Score)["value"] == 3).all()
    assert world.read(lucky, Score)["value"].tolist() == [3 * (100 // bonus) for bonus in range(1, 71)]
    events = world.events(Scored)
    assert events["who"].tolist() == [each for ids, _ in world.query(Score) for each in ids]
    assert events["batch"].max() == 64


def test_a_fault_names_the_batch():
    world = World()
    ids = world.spawn_many(200, Score(), Bonus(1))
    world.get(ids[70], Bonus).value = 0
    with pytest.raises(KernelError, match=f"batch that starts with entity {ids[64]} .*ZeroDivisionError"):
        Schedule(score).run(world)


def test_rows_and_spans_do_not_mix():
    @system
    def mixed(scores: Span[Score], bonus: Bonus) -> None:
        pass

    with pytest.raises(DefinitionError, match="all spans, or none"):
        Schedule(mixed)


@pytest.mark.parametrize(("threads", "debug", "count"), [(1, "", 100), (3, "", 50_001), (1, "1", 130)])
def test_an_ordinal_counts_the_rows_of_all_tables(monkeypatch, threads, debug, count):
    @system
    def number(first: Ordinal, scores: Mut[Span[Score]]) -> None:
        for row in range(len(scores)):
            scores[row].value = first + row

    monkeypatch.setenv("WARBAND_DEBUG", debug)
    world = World()
    world.spawn_many(count, Score())
    world.spawn_many(5, Bonus())
    world.spawn_many(70, Score(), Bonus())
    Schedule(number, threads=threads).run(world, ticks=3)
    assert np.concatenate([scores["value"] for _, scores in world.query(Score)]).tolist() == list(range(count + 70))
