"""A bare world under esper: shared by several processors, restored from snapshots, and saved or cloned by its host."""

import copy
import pickle
from dataclasses import dataclass

import esper
import pytest
from esper import create_entity, delete_entity

from warband.adapters import Mirror
from warband.adapters.esper import Linked, SimulationProcessor
from warband.ecs import Commands, Entity, Mut, Schedule, Time, World, Writer, component, event, f64, system


@dataclass
class Spot:
    x: float = 0.0
    y: float = 0.0


@dataclass
class Tally:
    slow: int = 0
    spread: int = 0


class Armed:
    pass


@component
class Place:
    x: f64 = 0
    y: f64 = 0


@component
class Count:
    slow: int = 0
    spread: int = 0


@component
class Gun:
    pass


@event
class Fell:
    x: f64


@system
def march(place: Mut[Place]) -> None:
    place.x += 1


@system(every=2)
def count_slowly(count: Mut[Count]) -> None:
    count.slow += 1


@system(every=2, spread=True)
def count_spread(count: Mut[Count]) -> None:
    count.spread += 1


@system(having=[Gun])
def fire(me: Entity, commands: Commands) -> None:
    commands.spawn(Place(50.0, 0.0))
    commands.remove(me, Gun)


@system
def fall(me: Entity, place: Place, commands: Commands, fell: Writer[Fell]) -> None:
    if place.x >= 100:
        commands.despawn(me)
        fell.send(Fell(place.x))


class Wall(esper.Processor):
    def process(self, dt):
        for _, spot in esper.get_component(Spot):
            spot.x = min(spot.x, 3)


def placing(world, *systems, names="x", direction="both", mirrors=(), **options):
    mirrors = [Mirror(Spot, names, Place, names, direction=direction), *mirrors]
    processor = SimulationProcessor(world, Schedule(*systems), mirrors=mirrors, adopt=[Place()], **options)
    esper.add_processor(processor)
    return processor


def counting(world, **options):
    mirror = Mirror(Tally, "slow spread", Count, "slow spread")
    schedule = Schedule(count_slowly, count_spread)
    esper.add_processor(SimulationProcessor(world, schedule, mirrors=[mirror], adopt=[Count()], **options))


def frames(count=1):
    for _ in range(count):
        esper.process(1 / 60)


def spots():
    return sorted(spot.x for _, spot in esper.get_component(Spot))


@pytest.mark.parametrize("names", ["x", "y x"])
@pytest.mark.parametrize("direction", ["both", "out"])
def test_a_write_between_two_processors_of_a_world_is_copied_in(direction, names):
    placing(world := World(), march, direction=direction)
    esper.add_processor(Wall())
    placing(world, names=names)
    seen = []
    for _ in range(6):
        create_entity(Spot())
        frames()
        seen.append(spots()[-1])
        assert spots() == sorted(world.gather(Place)[1]["x"])
    assert seen == [1, 2, 3, 3, 3, 3]


def test_a_write_that_undoes_what_another_processor_copied_in_is_copied_in_too():
    placing(world := World(), direction="in")
    esper.add_processor(Wall())
    placing(world)
    create_entity(spot := Spot(3))
    frames()
    spot.x = 9
    frames()
    assert spot.x == 3


@pytest.mark.parametrize(("tick_rate", "runs"), [(None, 6), (30, 3), (120, 12)])
def test_each_processor_of_a_world_counts_its_own_ticks(tick_rate, runs):
    placing(world := World(), march)
    counting(world, tick_rate=tick_rate)
    for _ in range(8):
        create_entity(Spot(), Tally())
    frames(12)
    assert [tally for _, tally in esper.get_component(Tally)] == [Tally(runs, runs)] * 8
    assert (world.tick, world.resource(Time).seconds) == (max(12, 2 * runs), pytest.approx(0.2))


def test_processors_of_a_world_go_on_from_a_snapshot_as_they_did():
    placing(world := World(), march)
    frames(2)
    counting(world)
    for _ in range(4):
        create_entity(Spot(), Tally())
    frames(3)
    snapshot = world.snapshot()
    frames(3)
    expected = world.checksum(), spots()
    world.restore(snapshot)
    frames(3)
    assert (world.checksum(), spots(), world.tick) == (*expected, 8)


def test_an_event_is_heard_once_and_has_the_last_values_of_the_despawned():
    placing(world := World(), events={"fell": Fell})
    placing(world, march, fall, events={"fell": Fell})
    heard = []

    def on_fell(event):
        heard.append(event.x)

    def on_despawned(entity):
        heard.append(esper.component_for_entity(entity, Spot).x)

    esper.set_handler("warband.fell", on_fell)
    esper.set_handler("warband.despawned", on_despawned)
    create_entity(Spot(98))
    frames(4)
    assert heard == [100, 100]


def test_a_component_that_adopt_leaves_out_starts_from_its_defaults():
    placing(World(), count_slowly, mirrors=[Mirror(Tally, "slow", Count, "slow", direction="both")])
    create_entity(Spot(), tally := Tally(10))
    frames(4)
    assert tally.slow == 12


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda each: pickle.loads(pickle.dumps(each))])
def test_a_cloned_or_unpickled_entity_is_adopted_as_a_new_one(clone):
    processor = placing(world := World(), march)
    first = create_entity(Spot())
    frames()
    saved = clone(esper.components_for_entity(first))
    frames(2)
    second = create_entity(*saved)
    frames()
    assert (spots(), len(world)) == ([2, 4], 2)
    assert esper.component_for_entity(second, Linked) == Linked(world, processor.id_of(second))


def test_a_restore_links_no_stranger_that_gets_the_same_id():
    processor = placing(world := World(), march)
    snapshot = world.snapshot()
    create_entity(Spot())
    frames()
    world.restore(snapshot)
    stranger = world.spawn(Place(1000))
    frames(2)
    assert (spots(), processor.entity_of(stranger), world.get(stranger, Place).x) == ([], None, 1002)


def test_a_restore_links_no_stranger_from_another_future():
    placing(world := World(), march)
    start = world.snapshot()
    create_entity(Spot(1000))
    frames()
    future = world.snapshot()
    world.restore(start)
    create_entity(Spot(1001), Armed())  # what was last copied for that id
    frames()
    assert spots() == [1002]
    world.restore(future)
    frames()
    assert (spots(), len(world)) == ([], 0)


def test_what_a_restore_brings_back_is_made_again_by_on_spawn_or_else_despawned():
    marker = Mirror.marker(Armed, Gun, direction="both")
    placing(world := World(), march, fire, mirrors=[marker], on_spawn=lambda _: [Spot()])
    create_entity(Spot(), Armed())
    frames()
    snapshot = world.snapshot()
    for _ in range(2):
        for entity, _ in esper.get_component(Spot):
            delete_entity(entity)
        frames()
        world.restore(snapshot)
        frames(2)
        assert (spots(), len(world)) == ([52], 1)


def test_an_entity_that_was_yet_to_be_adopted_at_the_snapshot_starts_anew():
    placing(world := World(), march)
    create_entity(Spot())
    snapshot = world.snapshot()
    frames(2)
    world.restore(snapshot)
    frames()
    assert (spots(), len(world)) == ([3], 1)


def test_a_look_at_an_old_snapshot_between_two_frames_changes_nothing():
    placing(world := World(), march)
    early = create_entity(Spot())
    frames()
    old = world.snapshot()
    delete_entity(early)
    create_entity(Spot(10))
    frames()
    present = world.snapshot()
    frames(5)
    world.restore(old)
    world.restore(present)
    frames()
    assert (spots(), len(world)) == ([12], 1)


def test_a_processor_that_joined_after_the_snapshot_joins_again():
    placing(world := World(), march)
    counting(world)
    entity = create_entity(Spot())
    frames()
    snapshot = world.snapshot()
    esper.add_component(entity, tally := Tally())
    frames(10)
    world.restore(snapshot)
    frames(4)
    assert tally == Tally(2, 2)


def test_characters_and_crowds_are_reconciled_too(sim):
    esper.add_processor(processor := SimulationProcessor(sim))
    start = sim.snapshot()
    player = create_entity(sim.spawn("soldier", at=(0, 0, 0)))
    crowd = sim.spawn_many("soldier", at=[(2, 0, 0), (4, 0, 0)])
    army = create_entity(crowd)
    present = sim.snapshot()
    sim.restore(start)
    sim.restore(present)
    frames()
    assert [processor.entity_of(each) for each in crowd.id] == [army, army]
    sim.restore(start)
    esper.add_component(player, hero := sim.spawn("soldier", at=(0, 0, 0)))
    strangers = sim.spawn_many("soldier", at=[(2, 0, 0), (4, 0, 0)])
    frames(2)
    assert (processor.id_of(player), esper.entity_exists(army)) == (hero.id, False)
    assert sim.world.is_alive(strangers.id).all()
