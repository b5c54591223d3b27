"""The world against a dictionary, under random operations: single, in batches, and deferred by a system."""

import copy
import itertools
import random

import numpy as np
import pytest

from warband.ecs import (
    Array,
    Buffer,
    Commands,
    Entity,
    Mut,
    Point,
    Schedule,
    World,
    component,
    event,
    i16,
    resource,
    system,
    u8,
)


@component
class Small:
    value: u8 = 0


@component
class Padded:
    value: u8 = 0
    place: Point = Point(1, 2, 3)
    more: Array[i16, 3] = (4, 5, 6)


@component
class Marker:
    pass


CLASSES = (Small, Padded, Marker)
SPAWN, ADD, REMOVE, DESPAWN = range(4)


@event
class Order:
    operation: int
    who: Entity
    which: int  # a bit for each of CLASSES
    value: int


@resource
class Spawned:
    ids: Buffer[Entity]


@system
def apply_orders(order: Order, commands: Commands, spawned: Mut[Spawned]) -> None:
    who = order.who
    if order.operation == DESPAWN:
        commands.despawn(who)
    elif order.operation == REMOVE:
        if order.which & 1:
            commands.remove(who, Small)
        if order.which & 6 == 6:
            commands.remove(who, Padded, Marker)
        elif order.which & 2:
            commands.remove(who, Padded)
        elif order.which & 4:
            commands.remove(who, Marker)
    else:
        if order.operation == SPAWN:
            who = commands.spawn(Small(order.value), Marker()) if order.which == 5 else commands.spawn()
            spawned.ids.append(who)
        if order.which & 1:
            commands.add(who, Small(order.value))
        if order.which & 2:
            commands.add(who, Padded(order.value))
        if order.which & 4:
            commands.add(who, Marker())


def chosen(which):
    return [cls for bit, cls in enumerate(CLASSES) if which >> bit & 1]


def instances(which, value):
    return [Marker() if cls is Marker else cls(value) for cls in chosen(which)]


class Model:
    """A world, and a dictionary from entity to class to value that must always say the same."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.world = World()
        self.schedule = Schedule(apply_orders)
        self.alive = {}
        self.dead = set()
        self.saved = []

    def order(self, among):
        operation = self.random.choice([SPAWN, SPAWN, ADD, REMOVE, DESPAWN]) if among else SPAWN
        return Order(operation, self.random.choice(among or [0]), self.random.randrange(8), self.random.randrange(256))

    def note(self, order, entity):
        if order.operation == SPAWN:
            assert entity > 0
            assert entity not in self.alive
            assert entity not in self.dead
            self.alive[entity] = {}
        if entity not in self.alive:
            return
        if order.operation == DESPAWN:
            del self.alive[entity]
            self.dead.add(entity)
        elif order.operation == REMOVE:
            self.alive[entity] = {cls: v for cls, v in self.alive[entity].items() if cls not in chosen(order.which)}
        else:
            self.alive[entity] |= dict.fromkeys(chosen(order.which), order.value)

    def apply(self, order, ids):
        if order.operation == ADD:
            self.world.add(ids, *instances(order.which, order.value))
        elif order.operation == REMOVE:
            self.world.remove(ids, *chosen(order.which))
        else:
            self.world.despawn(ids)

    def single(self, order=None):
        order = order or self.order(list(self.alive))
        if order.operation == SPAWN:
            self.note(order, self.world.spawn(*instances(order.which, order.value)))
        elif order.who in self.alive:
            self.apply(order, order.who)
            self.note(order, order.who)

    def batch(self):
        order = self.order(list(self.alive))
        count = self.random.randrange(40)
        alive = list(self.alive)
        if order.operation == SPAWN:
            ids = self.world.spawn_many(count, *instances(order.which, order.value)).tolist()
        else:
            start = self.random.randrange(len(alive))
            ids = self.random.choice([self.random.choices(alive, k=count), alive[start : start + count]])
            self.apply(order, np.array(ids, np.int64))
        for entity in ids:
            self.note(order, entity)

    def deferred(self, orders=None):
        among = [*self.alive, *sorted(self.dead)[:3]]
        orders = orders or [self.order(among) for _ in range(self.random.randrange(30))]
        for order in orders:
            self.world.send(order)
        self.world.set_resource(Spawned())
        self.schedule.run(self.world)
        spawned = iter(self.world.resource(Spawned).ids)
        for order in orders:
            self.note(order, next(spawned) if order.operation == SPAWN else order.who)

    def write(self):
        ids = [entity for entity, has in self.alive.items() if Padded in has and self.random.random() < 0.5]
        values = [self.random.randrange(256) for _ in ids]
        self.world.write(ids, Padded, value=values)
        for entity, value in zip(ids, values, strict=True):
            self.alive[entity][Padded] = value

    def sort(self):
        self.world.sort(Small, lambda small: small["value"])
        assert all((np.diff(small["value"].astype(int)) >= 0).all() for _, small in self.world.query(Small))

    def save(self):
        self.saved.append((self.world.snapshot(), self.world.checksum(), copy.deepcopy((self.alive, self.dead))))

    def restore(self):
        if self.saved:
            snapshot, checksum, model = self.random.choice(self.saved)
            if self.random.random() < 0.5:  # into another world, which met the components in another order
                self.world = World()
                self.world.spawn_many(self.random.randrange(200), *instances(self.random.randrange(8), 1)[::-1])
            self.world.restore(snapshot)
            self.alive, self.dead = copy.deepcopy(model)
            assert self.world.checksum() == checksum

    def check(self):
        world = self.world
        world.validate()
        assert len(world) == len(self.alive)
        assert world.is_alive(list(self.alive)).all()
        assert not world.is_alive(self.dead).any()
        for cls in CLASSES:
            expected = {entity: has[cls] for entity, has in self.alive.items() if cls in has}
            assert sorted(entity for ids, _ in world.query(cls) for entity in ids) == sorted(expected)
            assert world.has(list(self.alive), cls).tolist() == [entity in expected for entity in self.alive]
            if cls is not Marker:
                assert world.read(list(expected), cls)["value"].tolist() == list(expected.values())
        for entity in [entity for entity, has in self.alive.items() if Padded in has][-3:]:
            assert world.get(entity, Padded) == Padded(self.alive[entity][Padded])


@pytest.mark.parametrize(("seed", "debug"), [*((seed, "") for seed in range(12)), (12, "1")])
def test_random_operations(seed, debug, monkeypatch):
    monkeypatch.setenv("WARBAND_DEBUG", debug)
    model = Model(seed)
    operations = [model.single, model.batch, model.deferred] * 3 + [model.write, model.sort, model.save, model.restore]
    for _ in range(150):
        model.random.choice(operations)()
        model.check()


def test_any_four_commands_give_one_state_deferred_or_one_by_one():
    kinds = [(ADD, 1, 7), (ADD, 3, 9), (REMOVE, 1, 0), (REMOVE, 6, 0), (DESPAWN, 0, 0)]
    deferred, direct = Model(0), Model(0)
    for sequence in itertools.product(kinds, repeat=4):
        entity = deferred.world.spawn(Marker())
        assert entity == direct.world.spawn(Marker())
        orders = [Order(operation, entity, which, value) for operation, which, value in sequence]
        for model in (deferred, direct):
            model.note(Order(SPAWN, 0, 4, 0), entity)
        deferred.deferred(orders)
        for order in orders:
            direct.single(order)
    for model in (deferred, direct):
        model.check()
    rows = [[ids.tolist() for (ids,) in model.world.query()] for model in (deferred, direct)]
    assert rows[0] == rows[1]


@pytest.mark.parametrize("operations", sorted(set(itertools.permutations([ADD, DESPAWN, DESPAWN]))))
def test_an_add_and_two_despawns_leave_a_clean_slot(operations):
    model = Model(0)
    model.single(Order(SPAWN, 0, 1, 5))
    model.deferred([Order(operation, 1, 2, 9) for operation in operations])
    first, second = model.world.spawn(), model.world.spawn()
    assert len({1, first, second}) == 3
    assert not any(model.world.has(first, cls) for cls in CLASSES)
    model.world.validate()
