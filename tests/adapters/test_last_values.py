"""What the host sees of an entity that a system despawns: the values that it had at that moment."""

from dataclasses import dataclass

import esper
import pytest

import warband as wb
from warband.adapters import Mirror
from warband.adapters.esper import SimulationProcessor
from warband.components.body import Transform
from warband.ecs import ChildOf, Commands, Entity, Mut, Schedule, World, component, f64, i8, system


@dataclass
class Spot:
    x: float = 0.0


@dataclass
class Loot:
    coins: int = 0


@component
class Place:
    x: f64 = 0


@component
class Purse:
    coins: i8 = 0


@system
def march(place: Mut[Place], purse: Mut[Purse] | None) -> None:
    place.x += 1
    if purse is not None:
        purse.coins += 1


@system
def fall(me: Entity, place: Place, commands: Commands) -> None:
    if place.x >= 100:
        commands.despawn(me)
        commands.despawn(me)
        commands.spawn(Place(-1e6))  # in the same slot and row


class Listener:
    def __init__(self):
        self.heard = {}
        esper.set_handler("warband.despawned", self.on_despawned)

    def on_despawned(self, entity):
        loot = esper.try_component(entity, Loot)
        self.heard[entity] = esper.component_for_entity(entity, Spot).x, loot and loot.coins


def start(direction="both", threads=1, **options):
    mirrors = [
        Mirror(Spot, "x", Place, "x", direction=direction),
        Mirror(Loot, "coins", Purse, "coins", direction="both", optional=True),
    ]
    schedule = Schedule(march, fall, threads=threads)
    processor = SimulationProcessor(World(), schedule, mirrors=mirrors, adopt=[Place(99.5)], **options)
    esper.add_processor(processor)
    return processor


@pytest.mark.parametrize(("debug", "threads"), [("0", 1), ("0", 2), ("1", 1)])
def test_each_has_the_values_of_the_tick_on_which_it_went(debug, threads, monkeypatch):
    monkeypatch.setenv("WARBAND_DEBUG", debug)
    listener = Listener()
    start(threads=threads, tick_rate=60)
    expected = {}
    for number in range(40):
        ticks = 1 + number % 12
        loot = [Loot(number)] if number % 5 else []
        entity = esper.create_entity(Spot(100 - ticks + number / 64), *loot)
        expected[entity] = 100 + number / 64, number + ticks if loot else None
    for _ in range(4):
        esper.process(3 / 60)
    assert listener.heard == expected


@pytest.mark.parametrize(("direction", "x"), [("out", 100.5), ("in", 101)])
def test_only_what_is_copied_out_changes_also_on_a_first_frame(direction, x):
    listener = Listener()
    start(direction)
    entity = esper.create_entity(Spot(101))
    esper.process(1 / 60)
    assert listener.heard == {entity: (x, None)}


def test_a_child_that_goes_with_its_parent_has_them_too():
    listener = Listener()
    processor = start()
    parent, child = esper.create_entity(Spot(98)), esper.create_entity(Spot(10))
    esper.process(1 / 60)
    processor.stepper.world.add(processor.id_of(child), ChildOf(processor.id_of(parent)))
    esper.process(1 / 60)
    assert listener.heard == {parent: (100, None), child: (12, None)}


def test_one_that_the_host_despawns_keeps_what_the_host_wrote():
    listener = Listener()
    processor = start()
    entity = esper.create_entity(spot := Spot(10))
    esper.process(1 / 60)
    spot.x = 50
    processor.stepper.world.despawn(processor.id_of(entity))
    esper.process(1 / 60)
    assert listener.heard == {entity: (50, None)}


@system
def leave(me: Entity, transform: Transform, commands: Commands) -> None:
    if transform.position.x > 1:
        commands.despawn(me)


def test_a_character_is_where_it_went_and_not_where_it_was_drawn(flat_level):
    sim = wb.Simulation(flat_level, features=[wb.Feature("leaving", systems={"effects": [leave]})])
    listener = Listener()
    esper.add_processor(SimulationProcessor(sim, mirrors=[Mirror(Spot, "x", Transform, "position", scale=32)]))
    entity = esper.create_entity(hero := sim.spawn("soldier", at=(0, 0, 0)), Spot())
    hero.steer(forward=1)
    for _ in range(10):
        esper.process(0.1)
    assert 32 < listener.heard[entity][0] < 32 * 1.11  # it runs 0.1 m in a tick
