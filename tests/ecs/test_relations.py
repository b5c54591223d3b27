"""No link outlives its target, and nothing owns itself."""

import random

import pytest

from warband.ecs import ChildOf, Commands, Entity, Lookup, Mut, Schedule, World, event, f32, relation, system
from warband.ecs.scheduling import executor
from warband.errors import DefinitionError, EntityError, KernelError, UsageError


@relation
class Likes:
    who: Entity
    strength: f32 = 1


@relation(owned=True)
class CarriedBy:
    who: Entity


RELATIONS = (ChildOf, CarriedBy, Likes)
DESPAWN = len(RELATIONS)


@event
class Order:
    what: int
    who: Entity
    target: Entity = 0


@system
def apply_orders(order: Order, commands: Commands) -> None:
    match order.what:
        case 0:
            commands.add(order.who, ChildOf(order.target))
        case 1:
            commands.add(order.who, CarriedBy(order.target))
        case 2:
            commands.add(order.who, Likes(order.target))
        case _:
            commands.despawn(order.who)


def apply_order(world, order, way):
    if way == "deferred":
        world.send(order)
        Schedule(apply_orders).run(world)
    elif order.what == DESPAWN:
        world.despawn(order.who if way == "single" else [order.who])
    else:
        world.add(order.who if way == "single" else [order.who], RELATIONS[order.what](order.target))


def despawn_in(model, entity):
    del model[entity]
    for other, links in list(model.items()):
        if links.get(Likes) == entity:
            del links[Likes]
        if other in model and entity in (links.get(ChildOf), links.get(CarriedBy)):
            despawn_in(model, other)


def owners(model, entity, cls):
    return [entity, *owners(model, model[entity][cls], cls)] if cls in model[entity] else [entity]


@pytest.mark.parametrize(("seed", "debug"), [(0, ""), (1, ""), (2, "1")])
def test_random_links_against_a_dictionary(seed, debug, monkeypatch):
    monkeypatch.setenv("WARBAND_DEBUG", debug)
    rng = random.Random(seed)
    world = World()
    model = {}
    refused = 0
    for _ in range(300):
        while len(model) < 10:
            model[world.spawn()] = {}
        order = Order(rng.choice([0, 0, 0, 1, 2, 2, DESPAWN]), *rng.choices(list(model), k=2))
        way = rng.choice(["single", "batch", "deferred"])
        if order.what < 2 and order.who in owners(model, order.target, RELATIONS[order.what]):
            with pytest.raises(KernelError if way == "deferred" else UsageError, match="own itself"):
                apply_order(world, order, way)
            refused += 1
        else:
            apply_order(world, order, way)
            if order.what == DESPAWN:
                despawn_in(model, order.who)
            else:
                model[order.who][RELATIONS[order.what]] = order.target
        world.validate()
        assert len(world) == len(model)
        for cls in RELATIONS:
            found = {source: target for target in model for source in world.linked_to(target, cls)}
            assert found == {entity: links[cls] for entity, links in model.items() if cls in links}
    assert refused > 10


def test_a_long_chain_goes_with_its_root():
    world = World()
    bystander = world.spawn(ChildOf(world.spawn()))
    root = last = world.spawn()
    for _ in range(5000):
        last = world.spawn(ChildOf(last))
    world.despawn(root)
    assert (len(world), world.is_alive(bystander)) == (2, True)


@system
def count_children(child: ChildOf, me: Entity, commands: Commands, likes: Lookup[Likes]) -> None:
    if child.parent not in likes:
        commands.add(me, Likes(child.parent))


def test_the_next_system_never_meets_an_orphan():
    world = World()
    parent, other = world.spawn_many(2)
    orphan, late = world.spawn(ChildOf(parent)), world.spawn()
    world.send(Order(DESPAWN, parent))
    world.send(Order(0, late, parent))
    kept = world.spawn(ChildOf(other))
    Schedule(apply_orders, count_children).run(world)
    assert world.is_alive([orphan, late, kept]).tolist() == [False, False, True]
    assert world.linked_to(other, Likes).tolist() == [kept]


@pytest.mark.parametrize(
    ("misuse", "error", "message"),
    [
        (lambda w: w.spawn(ChildOf(99)), EntityError, "Entity 99"),
        (lambda w: w.add(1, Likes(0)), EntityError, "Entity 0"),
        (lambda w: w.add({1}, ChildOf(2)), UsageError, "entity 1 own itself"),
        (lambda w: w.write([2], ChildOf, parent=2), UsageError, "Add a new one"),
        (lambda w: setattr(w.get(2, ChildOf), "parent", 2), UsageError, "Add a new one"),
        (lambda w: next(w.query(ChildOf))[1]["parent"].fill(2), ValueError, "read-only"),
        (lambda w: w.linked_to(99, ChildOf), EntityError, "Entity 99"),
    ],
)
def test_misuse_changes_nothing(misuse, error, message):
    world = World()
    world.spawn(ChildOf(world.spawn()))
    before = world.checksum()
    with pytest.raises(error, match=message):
        misuse(world)
    assert world.checksum() == before


def test_no_system_writes_a_relation_in_place():
    def by_row(child: Mut[ChildOf]) -> None: ...
    def by_lookup(children: Lookup[Mut[ChildOf]]) -> None: ...

    for function in (by_row, by_lookup):
        with pytest.raises(DefinitionError, match="Add a new one"):
            Schedule(system(function))


def test_a_relation_starts_with_its_target():
    with pytest.raises(DefinitionError, match="first field an Entity"):

        @relation
        class Near:
            metres: f32


@pytest.mark.parametrize("seed", range(5))
def test_links_made_in_any_order_refuse_just_the_cycles(seed):
    """Across despawns and restores, after which only the links themselves can tell who is a target."""
    rng = random.Random(seed)
    world = World()
    parents = {}
    ids = world.spawn_many(25).tolist()
    for turn in range(400):
        child, parent = rng.choices(ids, k=2)
        ancestors = [parent]
        while ancestors[-1] in parents:
            ancestors.append(parents[ancestors[-1]])
        if child in ancestors:
            with pytest.raises(UsageError, match="own itself"):
                world.add(child, ChildOf(parent))
        else:
            world.add(child, ChildOf(parent))
            parents[child] = parent
        if turn % 20 == 9:
            snapshot = world.snapshot()
            world = World()
            world.restore(snapshot)
        elif turn % 20 == 19:
            world.despawn(child)
            world.validate()
            ids = [each if world.is_alive(each) else world.spawn() for each in ids]
            parents = {each: above for each, above in parents.items() if world.is_alive(each)}


def test_commands_clean_up_links_with_no_return_to_python(monkeypatch):
    @system
    def renew_families(me: Entity, child: ChildOf, commands: Commands) -> None:
        commands.despawn(child.parent)
        commands.spawn(ChildOf(commands.spawn()))

    world = World()
    world.spawn(ChildOf(world.spawn()))
    schedule = Schedule(renew_families)
    schedule.run(world, ticks=2)
    monkeypatch.setattr(executor, "unblock_playback", None)
    schedule.run(world, ticks=50)
    world.validate()
    assert len(world) == 2
