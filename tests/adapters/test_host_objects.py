"""Mirrors among many host objects, however those store their numbers."""

import math
import struct
from dataclasses import dataclass
from fractions import Fraction

import esper
import numpy as np
import pytest

import warband as wb
from warband.adapters import Mirror
from warband.adapters.esper import Linked, SimulationProcessor
from warband.ecs import Mut, Schedule, World, component, f32, f64, system

MANY = 3500  # enough for compiled code to convert them


@dataclass
class Spot:
    x: float = 0.0


@dataclass(slots=True)
class SlottedSpot:
    x: float


class FlooringProperty(Spot):
    x = property(lambda self: self.kept, lambda self, value: setattr(self, "kept", math.floor(value)))


class FlooringSetattr(Spot):
    def __setattr__(self, name, value):
        super().__setattr__(name, math.floor(value))


class FlooringGetattribute(Spot):
    def __getattribute__(self, name):
        value = super().__getattribute__(name)
        return math.floor(value) if name == "x" else value


@component
class Place:
    x: f64 = 0
    narrow: f32 = 0


@system
def creep(place: Mut[Place]) -> None:
    place.x += 0.25
    place.narrow += 0.25


def start(*systems, field="x", direction="both"):
    mirror = Mirror(Spot, "x", Place, field, direction=direction)
    processor = SimulationProcessor(World(), Schedule(*systems), mirrors=[mirror], adopt=[Place()])
    esper.add_processor(processor)
    return processor


def frames(count=1):
    for _ in range(count):
        esper.process(1 / 60)


@pytest.mark.parametrize("field", ["x", "narrow"])
@pytest.mark.parametrize("kind", [Spot, SlottedSpot, FlooringProperty, FlooringSetattr, FlooringGetattribute])
def test_an_object_that_replaces_a_plain_one_may_round_and_still_creeps(kind, field):
    start(creep, field=field)
    esper.create_entity(plain := Spot())
    entity = esper.create_entity(Spot())
    frames(3)
    esper.add_component(entity, other := kind(10), Spot)
    frames(6)
    other.x += 2
    frames(6)
    assert (plain.x, other.x) == (3.75, 15)


class Metres(float):
    pass


@pytest.mark.parametrize("odd", [0.1, 7, True, np.float32(0.5), np.float64(0.1), Metres(2.5), Fraction(1, 4)])
def test_each_of_many_numbers_arrives_exactly(odd):
    processor = start(direction="in")
    values = [-0.0, 5e-324, math.inf, *np.random.default_rng(0).normal(size=MANY).tolist(), odd]
    entities = [esper.create_entity(Spot(each)) for each in values]
    frames()
    places = processor.stepper.world.read(list(map(processor.id_of, entities)), Place)
    assert places["x"].tobytes() == struct.pack(f"{len(values)}d", *values)


@pytest.mark.parametrize("direction", ["in", "both"])
@pytest.mark.parametrize("bad", [math.nan, "1", None])
def test_a_bad_value_among_many_is_found_with_its_entity(bad, direction):
    start(direction=direction)
    entities = [esper.create_entity(Spot(1.0)) for _ in range(MANY)]
    frames()
    esper.component_for_entity(entities[700], Spot).x = bad
    with pytest.raises(wb.WarbandError, match=rf"Entity {entities[700]}: A Spot\.x is {bad!r}"):
        frames()


def test_a_component_that_goes_and_comes_after_quiet_frames_is_noticed():
    world = World()
    esper.add_processor(SimulationProcessor(world, Schedule(creep), mirrors=[Mirror(Spot, "x", Place, "x")]))
    first, second = world.spawn(Place()), world.spawn()
    spots = [Spot(), Spot()]
    for each, spot in zip((first, second), spots, strict=True):
        esper.create_entity(Linked(world, each), spot)
    frames(4)
    world.remove(first, Place)
    world.add(second, Place(10))
    frames(2)
    assert spots == [Spot(1), Spot(10.5)]
