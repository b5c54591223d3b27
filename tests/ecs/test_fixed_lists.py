"""`FixedList`, against Python's lists."""

from typing import Annotated

import numpy as np
import pytest

from warband.ecs import (
    EMPTY,
    Commands,
    Entity,
    FixedList,
    Mut,
    Schedule,
    Span,
    Vec2,
    World,
    component,
    copy,
    f32,
    jit,
    native,
    struct,
    system,
    u8,
)
from warband.errors import CompileError, DefinitionError, KernelError, UsageError

APPEND, POP, POP_AT, REMOVE, CLEAR, SET, SORT, REMOVE_ODD = range(8)


@struct
class Stop:
    number: u8 = 0
    place: Vec2 = Vec2(0, 0)


@component
class Bag:
    numbers: FixedList[int, 4] = EMPTY
    stops: Annotated[FixedList[Stop], 4] = EMPTY


@component
class Order:
    operation: int = 0
    value: int = 0
    answer: int = 0


@jit
def total(numbers: Span[int]) -> int:
    return sum(numbers)


@jit
def operate(numbers: Mut[FixedList[int, 4]], stops: Mut[FixedList[Stop, 4]], operation: int, value: int) -> int:
    answer = 0
    if operation == APPEND and len(numbers) < 4:
        numbers.append(value)
        stops.append(Stop(value, Vec2(value, 1)))
    elif operation == POP and numbers:
        last = stops[len(stops) - 1]
        answer = last.number + numbers.pop() + stops.pop().number
    elif operation == POP_AT and value < len(numbers):
        answer = numbers.pop(value) + stops.pop(value).number
    elif operation == REMOVE and value in numbers:
        numbers.remove(value)
    elif operation == CLEAR and value == 0:
        numbers.clear()
        stops.clear()
    elif operation == SET and value < len(numbers):
        numbers[value] = 9
    elif operation == SORT:
        numbers.sort()
    elif operation == REMOVE_ODD:
        for number in numbers:
            if number % 2:
                numbers.remove(number)
    while len(stops) > len(numbers):
        stops.pop(0)
    return answer + 100 * total(numbers)


@system
def obey(bag: Mut[Bag], order: Mut[Order]) -> None:
    order.answer = operate(bag.numbers, bag.stops, order.operation, order.value)


@pytest.mark.parametrize("is_debug", [False, True])
def test_it_acts_as_a_list_and_its_history_leaves_no_trace(is_debug, monkeypatch):
    monkeypatch.setenv("WARBAND_DEBUG", str(int(is_debug)))
    world, twin, schedule, random = World(), World(), Schedule(obey), np.random.default_rng(0)
    ids = world.spawn_many(5, Bag(), Order())
    twin.spawn_many(5, Bag())
    models = [([], []) for _ in ids]
    for _ in range(100):
        operations, values = np.maximum(random.integers(-4, 8, 5), 0), random.integers(0, 5, 5)
        world.write(ids, Order, operation=operations, value=values)
        schedule.run(world)
        for who, model, operation, value in zip(ids, models, operations.tolist(), values.tolist(), strict=True):
            assert world.get(who, Order).answer == operate(*model, operation, value)
            assert world.get(who, Bag) == copy(world.get(who, Bag)) == Bag(*model)
        twin.write(ids, Bag, numbers=[each[0] for each in models], stops=[each[1] for each in models])
        assert (world.read(ids, Bag) == twin.read(ids, Bag)).all()


def test_python_uses_one_in_place():
    world = World()
    who = world.spawn(Bag([1, 2]))
    numbers = world.get(who, Bag).numbers
    world.add(who, Order())  # its row moves
    numbers.append(3)
    numbers.remove(1)
    assert (numbers, len(numbers), 3 in numbers, 0 in numbers, repr(numbers)) == ([2, 3], 2, True, False, "[2, 3]")
    world.write(who, Bag, numbers=(7, 8, 9))
    assert (numbers.pop(), list(numbers)) == (9, [7, 8])
    with pytest.raises(IndexError):
        numbers[2]
    for wrong in ([1, 2, 3, 4, 5], [1.5], 3):
        with pytest.raises(UsageError, match=r"Bag\.numbers cannot hold .* at most 4 items"):
            world.write(who, Bag, numbers=wrong)
        with pytest.raises(UsageError, match=r"Bag\.numbers cannot hold"):
            world.spawn(Bag(wrong))
    assert numbers == [7, 8]


def test_a_view_cannot_put_unused_slots_into_the_checksum_or_reach_past_the_capacity():
    world, twin = World(), World()
    who = world.spawn(Bag([1, 2, 3]), Order(SORT))
    twin.spawn(Bag([1]), Order(SORT))
    [(_, bags)] = world.query(Bag)
    bags["numbers"]["length"] = 1
    assert world.checksum() == twin.checksum()
    bags["numbers"]["length"] = 10**9
    Schedule(obey).run(world)
    assert world.get(who, Bag).numbers == [0, 1, 2, 3]


def test_a_system_makes_one_of_a_tuple_and_a_fifth_item_is_a_fault():
    @system
    def breed(me: Entity, bag: Mut[Bag], commands: Commands) -> None:
        bag.numbers.append(5)
        bag.stops = ()
        if me == 1:
            commands.spawn(Bag((me, 2, 3), (Stop(4),)))

    world, schedule = World(), Schedule(breed)
    world.spawn(Bag(EMPTY, [Stop()]))
    schedule.run(world)
    assert [copy(world.get(each, Bag)) for each in (1, 2)] == [Bag([5], []), Bag([1, 2, 3], [Stop(4)])]
    with pytest.raises(KernelError, match=r"(?s)for entity 2 .*FixedList is full.*bag\.numbers\.append\(5\)"):
        schedule.run(world, ticks=2)
    assert world.get(2, Bag).numbers == [1, 2, 3, 5]


def test_a_read_only_one_cannot_be_changed():
    def add(bag: Bag) -> None:
        bag.numbers.append(1)

    with pytest.raises(CompileError, match="read-only"):
        native(add)(Bag())


@pytest.mark.parametrize("annotation", [FixedList[f32], FixedList[f32, 0], FixedList[f32, 2.5]])
def test_a_wrong_capacity_is_explained(annotation):
    with pytest.raises(DefinitionError, match=r"Write FixedList\[f32, n\]"):
        component(type("Wrong", (), {"__annotations__": {"items": annotation}}))
