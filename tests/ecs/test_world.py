"""A world as Python uses it."""

import enum
import gc

import numpy as np
import pytest

from warband.ecs import (
    EMPTY,
    Array,
    Buffer,
    Commands,
    Entity,
    Schedule,
    Span,
    Vec3,
    World,
    component,
    dtype_of,
    event,
    f32,
    resource,
    struct,
    system,
    u8,
)
from warband.ecs.storage.directory import LAST_GENERATION
from warband.errors import DefinitionError, EntityError, InvariantError, LimitError, UsageError, WarbandError


class Mood(enum.Enum):
    CALM = "calm"
    ANGRY = "angry"


@component
class Position:
    value: Vec3 = Vec3(0, 0, 0)


@component
class Fuel:
    litres: f32 = 1.0


@component
class Mind:
    mood: Mood = Mood.CALM
    friend: Entity = 0
    scores: Array[u8, 3] = EMPTY


@event
class Shout:
    who: Entity
    volume: f32 = 1.0


@struct
class Tables:
    costs: Span[f32] = EMPTY


@resource
class Rules:
    reach: f32 = 1.0
    tables: Tables = Tables()
    history: Buffer[int] = EMPTY


@resource
class Required:
    value: int


@resource(scratch=True)
class Scratch:
    value: int = 0


@pytest.fixture
def world():
    """Entities 1 and 2 are alive, and 3 is not."""
    world = World()
    world.spawn(Position(), Fuel(5), Mind())
    world.spawn(Position())
    world.despawn(world.spawn(Fuel()))
    return world


def test_an_old_id_never_reaches_the_entity_that_took_its_slot(world):
    fuel = world.get(1, Fuel)
    world.despawn(1)
    other = world.spawn(Position(), Fuel(7), Mind())
    assert other & 0xFFFFFFFF == 1
    with pytest.raises(EntityError, match="Entity 1 is not alive"):
        fuel.litres = 0
    assert world.get(other, Fuel).litres == 7


@system(having=[Fuel])
def despawn_fuelled(me: Entity, commands: Commands) -> None:
    commands.despawn(me)


@pytest.mark.parametrize("way", ["single", "batch", "deferred"])
def test_a_slot_is_retired_before_its_generation_wraps(way):
    world = World()
    world.despawn(world.spawn())
    world._storage.entities.free[0] = LAST_GENERATION + 1  # as after two billion lives
    last = world.spawn(Fuel())
    if way == "deferred":
        Schedule(despawn_fuelled).run(world)
    else:
        world.despawn(last if way == "single" else [last])
    assert (last, world.spawn()) == (LAST_GENERATION + 1, 2)
    world.validate()


def test_an_accessor_follows_its_entity(world):
    mind = world.get(1, Mind)
    scores = world.get(1, Mind).scores
    [(_, view)] = world.query(Mind)
    others = world.spawn_many(10_000, Position(), Fuel(), Mind())
    world.remove(1, Fuel)
    gc.collect()
    mind.mood, scores[1] = "angry", 9
    view["friend"] = 77  # of the memory that the table has outgrown
    assert world.get(np.int32(1), Mind) == Mind(Mood.ANGRY, 0, [0, 9, 0])
    assert not world.read(others, Mind).view(np.uint8).any()
    world.remove(1, Mind)
    with pytest.raises(EntityError, match="has no Mind"):
        _ = mind.friend


def test_an_entity_without_components_stays_alive(world):
    world.remove(2, Position, Fuel)
    assert world.is_alive(2)
    assert len(world) == 2


def test_a_query_has_required_optional_and_excluded_components(world):
    def found(*classes, **options):
        return sorted((ids[0], *(each is not None for each in rest)) for ids, *rest in world.query(*classes, **options))

    assert found(Position, Fuel | None) == [(1, True, True), (2, True, False)]
    assert found(Position, without=[Fuel]) == [(2, True)]
    assert found(having=Mind) == [(1,)]
    for _, position in world.query(Position):
        position["value"][:, 2] = 4
    assert world.get(2, Position).value == Vec3(0, 0, 4)


def test_a_querys_own_ids_can_be_despawned(world):
    world.spawn_many(100, Position())
    for ids, _ in world.query(Position):
        world.despawn(ids)
    assert len(world) == 0
    world.validate()


def test_fields_are_written_with_one_value_or_one_each(world):
    ids = world.spawn_many(3, Position(), Mind())
    world.write(ids, Mind, mood=[Mood.ANGRY, Mood.CALM, Mood.ANGRY], friend=1)
    world.write(ids[::-1], Position, value=np.arange(9).reshape(3, 3))
    assert [world.get(each, Mind).mood.value for each in ids] == ["angry", "calm", "angry"]
    assert world.read(ids, Mind)["friend"].tolist() == [1, 1, 1]
    assert world.get(ids[0], Position).value == Vec3(6, 7, 8)


@pytest.mark.parametrize(
    ("misuse", "error", "message"),
    [
        (lambda w: w.spawn(Position), UsageError, r"Position\(\)"),
        (lambda w: w.spawn(Position(), Position()), UsageError, "twice"),
        (lambda w: w.spawn(Position(), "fuel"), UsageError, "@component"),
        (lambda w: w.spawn(Shout(1)), UsageError, "not a component"),
        (lambda w: w.spawn(Fuel(), Position("up")), UsageError, "Position.value"),
        (lambda w: w.spawn(Position(Vec3(1e40, 0, 0))), UsageError, "Position.value"),
        (lambda w: w.spawn_many(-1, Fuel()), UsageError, "not a count"),
        (lambda w: w.spawn_many(Fuel()), UsageError, "not a count"),
        (lambda w: w.spawn_many(10**12, Fuel()), LimitError, "at most"),
        (lambda w: w.add(3, Fuel()), EntityError, "Entity 3 is not alive"),
        (lambda w: w.add([1, 2, 3], Fuel()), EntityError, "Entity 3 is not alive"),
        (lambda w: w.remove(1, Fuel()), UsageError, "Leave out the parentheses"),
        (lambda w: w.despawn([1, 0]), EntityError, "Entity 0"),
        (lambda w: w.despawn([1, -1]), EntityError, "Entity -1"),
        (lambda w: w.despawn(2**70), EntityError, "not alive"),
        (lambda w: w.despawn([1.0]), UsageError, "not an entity id"),
        (lambda w: w.despawn(np.array([True, False])), UsageError, "not an entity id"),
        (lambda w: w.despawn(None), UsageError, "not an entity id"),
        (lambda w: w.get(2, Fuel), EntityError, r"has no Fuel; it has \(Position\)"),
        (lambda w: w.get(-1, Fuel), EntityError, "not alive"),
        (lambda w: w.get("1", Fuel), UsageError, "not an entity id"),
        (lambda w: w.get(1, Fuel()), UsageError, "Leave out the parentheses"),
        (lambda w: setattr(w.get(1, Fuel), "liters", 2), UsageError, "Did you mean 'litres'"),
        (lambda w: w.write([1, 2], Fuel, litres=0), EntityError, "Entity 2 has no Fuel"),
        (lambda w: w.write([1], Mind, friend=2, mood="sad"), UsageError, "no Mood"),
        (lambda w: w.write([1], Mind, mood=[2]), UsageError, "no Mood"),
        (lambda w: w.write([1], Mind, scores=[[1, 2, 300]]), UsageError, "300"),
        (lambda w: w.write([1, 2], Position, value=np.ones((3, 3))), UsageError, "shape"),
        (lambda w: w.sort(Position, lambda column: column["value"]), UsageError, "a number for each"),
        (lambda w: w.send(Fuel()), UsageError, "not an event"),
        (lambda w: w.send_many(Shout, 2, volume=1), UsageError, "Shout.who has no default"),
        (lambda w: w.resource(Required), UsageError, "set_resource"),
        (lambda w: w.set_resource(Rules(reach="far")), UsageError, "Rules.reach"),
        (lambda w: w.restore(b""), UsageError, "not a snapshot"),
    ],
)
def test_misuse_is_explained_and_changes_nothing(world, misuse, error, message):
    before = world.checksum()
    with pytest.raises(error, match=message) as caught:
        misuse(world)
    assert isinstance(caught.value, WarbandError)
    assert world.checksum() == before
    world.validate()


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize(("spread", "dtype"), [(30, int), (5000, int), (10**5, int), (10**12, int), (900, float)])
def test_sorting_is_stable_and_each_entity_keeps_its_components(spread, dtype, threads):
    world = World()
    count = 20_011
    ids = world.spawn_many(count, Position(), Fuel())
    world.write(ids, Fuel, litres=ids)
    world.write(ids, Position, value=np.outer(ids, (1, 2, 3)))
    keys = (np.arange(count) // 3 + np.random.default_rng(0).integers(-spread, spread, count)).astype(dtype)
    world._sort(Fuel, lambda _: keys, threads)
    [(rows, fuel, positions)] = world.query(Fuel, Position)
    assert rows.tolist() == [entity for _, entity in sorted(zip(keys.tolist(), ids.tolist(), strict=True))]
    assert (fuel["litres"] == rows).all()
    assert (positions["value"] == np.outer(rows, (1, 2, 3))).all()
    world.validate()


@pytest.mark.parametrize("size", [1, 2, 3, 4, 7, 8, 9, 16, 17, 32, 33, 64, 65, 128, 129])
def test_components_of_any_size_are_moved_whole(size):
    Blob = component(type("Blob", (), {"__annotations__": {"data": Array[u8, size]}}))
    world = World()
    random = np.random.default_rng(size)
    ids = world.spawn_many(300, Blob())
    data = random.integers(0, 256, (300, size))
    world.write(ids, Blob, data=data)
    world.add(random.choice(ids, 150), Fuel())
    gone = np.isin(ids, random.choice(ids, 80))
    world.despawn(random.permutation(ids[gone]))
    assert (world.read(ids[~gone], Blob)["data"] == data[~gone]).all()
    world.validate()


def test_a_spawn_like_an_earlier_one_is_checked_too():
    world = World()
    world.spawn(Position(), Fuel())
    with pytest.raises(UsageError, match=r"Fuel\.litres cannot hold"):
        world.spawn(Position(), Fuel("much"))
    entity = world.spawn(Position((1, 2, 3)), Fuel(4))
    assert (len(world), world.get(entity, Position).value, world.get(entity, Fuel).litres) == (2, Vec3(1, 2, 3), 4)


def test_only_a_resource_holds_a_buffer():
    with pytest.raises(DefinitionError, match="only a resource"):

        @component
        class Bag:
            items: Buffer[int]


def test_events_are_sent_singly_or_together(world):
    world.send(Shout(1, 3))
    world.send_many(Shout, 2, who=[2, 1])
    assert world.events(Shout).tolist() == [(1, 3), (2, 1), (1, 1)]
    assert world.event_count(Shout) == 3


def test_a_snapshot_holds_resources_but_not_scratch(world):
    world.set_resource(Rules(2, Tables(np.full(10**6, 3.0))))
    rules = world.resource(Rules)
    tables = world.resource(Rules).tables
    rules.history.append(5)
    snapshot = world.snapshot()
    world.set_resource(Rules(9))
    world.set_resource(Required(1))
    world.resource(Scratch).value = 4
    world.restore(snapshot)
    del snapshot
    costs = tables.costs
    assert (rules.reach, list(rules.history), world.resource(Scratch).value) == (2, [5], 4)
    with pytest.raises(UsageError, match="no Required"):
        world.resource(Required)
    world.set_resource(Rules())
    gc.collect()
    assert costs[10**6 - 1] == 3


def test_the_checksum_ignores_padding_spare_room_and_what_was_only_asked_for(world):
    other = World()
    other.spawn_many(5000, Mind(Mood.ANGRY, 5))
    other.restore(world.snapshot())
    other.resource(Rules)
    other.events(Shout)
    other.resource(Scratch).value = 1
    for _, mind in other.query(Mind):
        mind.view(np.uint8)[1:8] = 0xAB
    assert other.checksum() == world.checksum()


@pytest.mark.parametrize(
    "change",
    [
        lambda w: setattr(w.get(1, Fuel), "litres", 5.000001),
        lambda w: w.get(1, Mind).scores.__setitem__(2, 1),
        lambda w: w.remove(2, Position),
        lambda w: w.despawn(w.spawn()),
        lambda w: w.resource(Rules).history.append(0),
        lambda w: Schedule().run(w),
    ],
)
def test_the_checksum_sees_any_change(world, change):
    before = world.checksum()
    change(world)
    assert world.checksum() != before


def test_validate_finds_damage(world):
    for _, mind in world.query(Mind):
        mind["mood"] = 9
    with pytest.raises(InvariantError, match=r"Entity 1 .* no Mood"):
        world.validate()
    world.get(1, Mind).mood = Mood.CALM
    world._storage.entities.rows[2] = 5
    with pytest.raises(InvariantError, match="Entity 2"):
        world.validate()


def test_a_world_lists_what_it_holds(world):
    world.spawn_many(1000, Position(), Fuel())
    world.set_resource(Rules(tables=Tables(np.zeros(50_000, np.float32))))
    assert world.archetypes()[0] == ((Fuel, Position), 1000, 1000 * (8 + 12 + 4))
    rows = [line.split(maxsplit=3) for line in world.describe().splitlines()]
    assert ["archetype", "1,000", "24,000", "Fuel, Position"] in rows
    assert ["resource", "1", f"{200_000 + dtype_of(Rules).itemsize:,}", "Rules"] in rows


def test_an_entity_and_its_accessors_are_readable(world):
    position = world.get(2, Position)
    assert world.describe(2) == "Entity 2\n  Position(value=Vec3(0, 0, 0))"
    world.despawn(2)
    assert repr(position) == "<Position of entity 2, which is gone>"
