"""What mirrors copy: several fields, vectors in any form, enums, ids, and changes from the host."""

import math
from dataclasses import dataclass
from enum import Enum, IntEnum, IntFlag, StrEnum
from types import SimpleNamespace
from typing import Any, NamedTuple

import esper
import numpy as np
import pygame
import pytest

import warband as wb
from warband.adapters import Mirror, Stepper
from warband.adapters.esper import SimulationProcessor
from warband.components.body import Transform
from warband.ecs import Array, ChildOf, Entity, Mut, Schedule, Vec2, Vec3, World, component, f32, f64, i32, system


class Mood(StrEnum):
    CALM = "calm"
    ANGRY = "angry"


class Rank(IntEnum):
    LOW = 10
    HIGH = 20


class Keys(IntFlag):
    RED = 1
    BLUE = 2


@component
class State:
    place: Vec3 = Vec3(0, 0, 0)
    speed: Vec3 = Vec3(0, 0, 0)
    heading: f64 = 0
    count: i32 = 0
    is_on: bool = False
    mood: Mood = Mood.CALM
    rank: Rank = Rank.LOW
    keys: Keys = Keys.RED
    who: Entity = 0
    pair: Array[f32, 2] = (0, 0)
    friends: Array[Entity, 2] = (0, 0)


@system
def drift(state: Mut[State]) -> None:
    state.place += state.speed


class Host(SimpleNamespace):
    pass


class Pair(NamedTuple):
    x: float
    y: float


def start(*mirrors):
    processor = SimulationProcessor(World(), Schedule(drift), mirrors=mirrors, adopt=[State(speed=Vec3(1, 2, 3))])
    esper.add_processor(processor)
    return processor


def state_of(processor, entity):
    return processor.stepper.world.get(processor.id_of(entity), State)


def frames(count=1):
    for _ in range(count):
        esper.process(1 / 60)


def test_several_fields_of_different_kinds_go_both_ways():
    attributes, fields = "x y vx vy angle n on mood", "place speed heading count is_on mood"
    processor = start(Mirror(Host, attributes, State, fields, direction="both", axes="x -y"))
    host = Host(x=1, y=1, vx=0.5, vy=4, angle=0.1, n=3, on=True, mood=Mood.ANGRY)
    entity = esper.create_entity(host)
    frames()
    state = state_of(processor, entity)
    assert (state.place, state.heading, state.count, state.is_on) == (Vec3(1.5, -5, 3), 0.1, 3, True)
    state.count, state.is_on, state.mood = 9, False, Mood.CALM
    host.x = 10
    frames()
    assert host == Host(x=10.5, y=9, vx=0.5, vy=4, angle=0.1, n=9, on=False, mood=Mood.CALM)
    assert (type(host.n), type(host.on), type(host.mood)) == (int, bool, Mood)


def test_each_attribute_may_have_its_own_scale():
    processor = start(Mirror(Host, "x y angle", State, "place heading", direction="in", scale=(32, 32, 180 / math.pi)))
    entity = esper.create_entity(Host(x=32, y=64, angle=180))
    frames()
    state = state_of(processor, entity)
    assert (state.place, state.heading) == (Vec3(2, 4, 3), pytest.approx(math.pi))


def test_a_flag_that_is_mirrored_alone_is_scaled():
    processor = start(Mirror(Host, "alpha", State, "is_on", direction="both", scale=255))
    host = Host(alpha=255)
    entity = esper.create_entity(host)
    frames()
    assert (host.alpha, state_of(processor, entity).is_on) == (255, True)


@pytest.mark.parametrize("field", ["place", "pair"])
def test_each_vector_keeps_its_own_type_and_a_mutable_one_its_identity(field):
    start(Mirror(Host, "at", State, field, direction="both"))
    vectors = [(1, 2), [1, 2], pygame.Vector2(1, 2), np.array([1.0, 2.0]), Pair(1, 2)]
    hosts = [Host(at=each) for each in vectors]
    for host in hosts:
        esper.create_entity(host)
    frames()
    hosts[2].at.x += 10
    hosts[0].at = (0, 0)
    frames()
    expected = (
        [(1, 2), (3, 6), (13, 6), (3, 6), (3, 6)] if field == "place" else [(0, 0), (1, 2), (11, 2), *[(1, 2)] * 2]
    )
    assert [tuple(each.at) for each in hosts] == expected
    assert [type(each.at) for each in hosts] == list(map(type, vectors))
    assert all(hosts[row].at is vectors[row] for row in (1, 2, 3))


@pytest.mark.parametrize("kind", [pygame.Vector3, Vec3])
def test_a_whole_vector_takes_axes_and_a_scale(kind):
    start(Mirror(Host, "at", State, "place", direction="both", axes="x z -y", scale=2, offset=(0, 0, 100)))
    esper.create_entity(host := Host(at=kind(0, 0, 0)))
    frames()
    assert host.at == kind(2, 6, -4)


def test_a_vector_behind_a_property_that_gives_copies_is_written():
    class Sprite:
        kept = (0, 0)
        at = property(lambda self: list(self.kept), lambda self, value: setattr(self, "kept", tuple(value)))

    start(Mirror(Sprite, "at", State, "place", direction="both"))
    esper.create_entity(sprite := Sprite())
    frames(2)
    assert sprite.kept == (2, 4)


OwnMood = Enum("OwnMood", "ANGRY CALM")


@pytest.mark.parametrize(
    ("field", "given", "inside", "changed", "seen"),
    [
        ("mood", Mood.ANGRY, Mood.ANGRY, Mood.CALM, Mood.CALM),
        ("mood", OwnMood.ANGRY, Mood.ANGRY, Mood.CALM, OwnMood.CALM),
        ("mood", "angry", Mood.ANGRY, Mood.CALM, "calm"),
        ("rank", Rank.HIGH, Rank.HIGH, Rank.LOW, Rank.LOW),
        ("rank", 20, Rank.HIGH, Rank.LOW, 10),
        ("keys", Keys.RED | Keys.BLUE, 3, Keys(0), Keys(0)),
        ("count", Rank.HIGH, 20, 10, Rank.LOW),
    ],
)
def test_an_enum_comes_back_in_the_hosts_own_form(field, given, inside, changed, seen):
    processor = start(Mirror(Host, "value", State, field, direction="both"))
    entity = esper.create_entity(host := Host(value=given))
    frames()
    assert getattr(state_of(processor, entity), field) == inside
    setattr(state_of(processor, entity), field, changed)
    frames()
    assert (host.value, type(host.value)) == (seen, type(seen))


@dataclass
class Aim:
    at: int | None = None


def test_ids_are_translated_both_ways_from_the_first_frame():
    processor = start(Mirror(Aim, "at", State, "who", direction="both"))
    wall = esper.create_entity()
    first, second = Aim(wall + 2), Aim()
    hunter, prey = esper.create_entity(first), esper.create_entity(second)
    frames()
    assert (state_of(processor, hunter).who, first.at, second.at) == (processor.id_of(prey), prey, None)
    state_of(processor, prey).who = processor.id_of(hunter)
    frames()
    assert second.at == hunter
    esper.delete_entity(hunter)
    esper.create_entity(Aim())  # in the hunter's slot
    frames()
    assert (second.at, state_of(processor, prey).who) == (None, 0)


def test_an_id_of_an_entity_that_warband_lacks_is_kept_until_it_has_it():
    processor = start(Mirror(Aim, "at", State, "who", direction="both"))
    wall = esper.create_entity()
    hunter = esper.create_entity(aim := Aim(wall))
    frames(2)
    assert (aim.at, state_of(processor, hunter).who) == (wall, 0)
    esper.add_component(wall, Aim())
    frames()
    assert (aim.at, state_of(processor, hunter).who) == (wall, processor.id_of(wall))


def test_a_time_that_never_comes_is_mirrored():
    start(Mirror(Host, "left", State, "heading", direction="both"))
    esper.create_entity(host := Host(left=math.inf))
    frames(2)
    host.left = 3.0
    frames()
    assert host.left == 3


def test_one_mirror_serves_two_worlds_without_esper():
    mirror = Mirror(Host, "x", State, "place", direction="both")
    games = [(Stepper(World(), Schedule(drift)), Host(x=x)) for x in (1, 0)]
    for stepper, _ in games:
        assert stepper.world.spawn(State(speed=Vec3(1, 0, 0))) == 1
    games[1][1].x = 2  # what the first shows after a frame
    for stepper, host in games * 2:
        mirror.copy_in(stepper, [1], [host])
        stepper.advance(1)
        mirror.copy_out(stepper, [1], [host])
    assert [host.x for _, host in games] == [3, 4]


@pytest.mark.parametrize(
    ("attributes", "field", "options", "message"),
    [
        ("a", "count heading", {}, "one attribute for each"),
        ("a b c", "place speed", {}, "do not match"),
        ("a b c d", "place", {}, "do not match"),
        ("a b", "pair", {"axes": "x z"}, "do not match"),
        ("a b", "count count", {}, "twice"),
        ("a", "friends", {}, "or one id"),
        ("a b", "place", {"scale": (1, 2, 3)}, "is not possible"),
        ("", "", {}, "Mirror.marker"),
    ],
)
def test_a_mirror_that_cannot_work_is_refused(attributes, field, options, message):
    with pytest.raises(wb.WarbandError, match=message):
        Mirror(Host, attributes, State, field, **options)


def test_a_relation_is_only_copied_out():
    with pytest.raises(wb.WarbandError, match="only be copied out"):
        Mirror(Aim, "at", ChildOf, "parent", direction="both")


@pytest.mark.parametrize(
    ("field", "good", "bad", "message"),
    [
        ("heading", 1.0, math.nan, "Host.value is nan"),
        ("heading", 1.0, "1", "Host.value is '1'"),
        ("count", 1, 2**40, "Entity .*: A Host.value is 1099511627776, which its field cannot hold"),
        ("count", 1, -1e30, "Host.value is -1e.30, which its field cannot hold"),
        ("place", (1, 2), (1, 2, 3), "2 numbers"),
        ("place", (1, 2), (1, math.inf), "Host.value is inf"),
        ("place", (1, 2), (1, 1e40), "Host.value is 1e.40, which its field cannot hold"),
        ("mood", Mood.CALM, "sad", "a member of Mood"),
        ("who", 0, "me", "Host.value is a str"),
    ],
)
def test_a_bad_host_value_is_named_and_the_game_goes_on_once_it_is_mended(field, good, bad, message):
    processor = start(Mirror(Host, "value", State, field, direction="both"))
    esper.create_entity(host := Host(value=good))
    frames()
    host.value = bad
    with pytest.raises(wb.WarbandError, match=message):
        frames()
    host.value = good
    frames()
    assert processor.stepper.world.tick == 2


@dataclass
class Sprite:
    x: float = 0.0
    y: float = 0.0
    rect: Any = None


def walker(sim, attributes="x y", speed=1.0):
    mirror = Mirror(Sprite, attributes, Transform, "position", axes="x -y", scale=32, direction="both")
    esper.add_processor(SimulationProcessor(sim, mirrors=[mirror]))
    hero, twin = sim.spawn("soldier", at=(0, 0, 0)), sim.spawn("soldier", at=(0, 10, 0))
    esper.create_entity(hero, sprite := Sprite(rect=pygame.Rect(0, 0, 2, 2)))
    for each in (hero, twin):
        each.steer(forward=speed)
    return hero, twin, sprite


@pytest.mark.parametrize("rate", [20, 60, 144])
@pytest.mark.parametrize("push", [1e-6, 0.5, -1])
def test_a_push_from_the_host_adds_to_the_walk(sim, rate, push):
    hero, twin, sprite = walker(sim)
    for _ in range(rate):
        sprite.x += push
        esper.process(1 / rate)
    assert hero.position[0] == pytest.approx(twin.position[0] + rate * push / 32, abs=1e-3)


def test_a_push_on_a_rect_keeps_a_walk_of_under_a_pixel_a_frame(sim):
    hero, twin, sprite = walker(sim, "rect.x rect.y", speed=0.1)
    for _ in range(60):
        sprite.rect.x += 1
        frames()
    assert hero.position[0] == pytest.approx(twin.position[0] + 60 / 32, abs=1e-3)


def test_a_place_that_the_host_sets_is_drawn_at_once(sim):
    _, _, sprite = walker(sim)
    frames(30)
    sprite.x = 640
    esper.process(0)
    assert sprite.x == pytest.approx(640)


@pytest.mark.parametrize("is_repeated", [False, True])
def test_a_teleport_holds_beside_a_nudge_and_is_not_doubled_by_its_echo(sim, is_repeated):
    hero, _, sprite = walker(sim, speed=0)
    frames(2)
    hero.teleport((20, 0, 0))
    sprite.x = 640 if is_repeated else sprite.x + 1e-3
    frames(2)
    assert (hero.position[0], sprite.x) == pytest.approx((20, 640), abs=0.01)


@component
class Flat:
    at: Vec2 = Vec2(0, 0)
    speed: Vec2 = Vec2(0, 0)


@system
def glide(flat: Mut[Flat]) -> None:
    flat.at += flat.speed


def test_a_vec2_has_no_z_to_mirror():
    with pytest.raises(wb.WarbandError, match=r"its own of \['x', 'y'\]"):
        Mirror(Host, "right down", Flat, "at", axes="x z")


@pytest.mark.parametrize("kind", [tuple, list, np.array, pygame.Vector2, lambda pair: Vec2(*pair)])
def test_a_vec2_is_mirrored_whole_and_by_its_axes(kind):
    mirrors = [
        Mirror(Host, "at", Flat, "at", direction="both"),
        Mirror(Host, "right down", Flat, "speed", direction="in", axes="x -y"),
    ]
    esper.add_processor(SimulationProcessor(World(), Schedule(glide), mirrors=mirrors, adopt=[Flat()]))
    esper.create_entity(host := Host(at=kind((1.0, 2.0)), right=0.5, down=3))
    frames(2)
    assert (tuple(host.at), type(host.at)) == ((2, -4), type(kind((0, 0))))
