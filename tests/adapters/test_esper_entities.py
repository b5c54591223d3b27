"""Entities that come and go: adoption, optional components, spawning, deletion, several processors and worlds."""

import gc
import random
import weakref
from dataclasses import dataclass

import esper
import pytest
from esper import create_entity, delete_entity  # by name, before any processor exists

import warband as wb
from warband.adapters import Mirror
from warband.adapters.esper import Linked, SimulationProcessor
from warband.components.body import Transform
from warband.ecs import EMPTY, Commands, Entity, FixedList, Lookup, Mut, Schedule, World, component, f64, i32, system


@dataclass
class Spot:
    x: float = 0.0


@dataclass
class Speed:
    x: float = 0.0


@dataclass
class Slowed:
    factor: float


@dataclass
class Fuse:
    left: int = 10


@dataclass
class Aim:
    at: int = 0
    seen: float = -1.0


class Bandit:
    pass


@component
class Place:
    x: f64 = 0


@component
class Motion:
    x: f64 = 0


@component
class Slow:
    factor: f64


@component
class IsBandit:
    pass


@component
class Burn:
    left: i32 = 0
    ticks: i32 = 0
    notes: FixedList[i32, 4] = EMPTY


@component
class Target:
    who: Entity = 0
    seen: f64 = 0


@system
def move(place: Mut[Place], motion: Motion, slow: Slow | None, bandit: IsBandit | None) -> None:
    step = motion.x
    if slow is not None:
        step *= slow.factor
    if bandit is not None:
        step += 100
    place.x += step


@system
def watch(target: Mut[Target], places: Lookup[Place]) -> None:
    target.seen = places[target.who].x if target.who in places else -1.0


@system
def burn(me: Entity, fuse: Mut[Burn], commands: Commands) -> None:
    fuse.left -= 1
    fuse.ticks += 1
    if fuse.left == 0:
        commands.despawn(me)


@system
def shoot(me: Entity, fuse: Burn, commands: Commands) -> None:
    if fuse.left == 8:
        commands.spawn(Place(5.0), Motion(2.0), Slow(0.5), Target(me, 0.0))


def moving_mirrors(optional_direction="in"):
    return [
        Mirror(Spot, "x", Place, "x", direction="both"),
        Mirror(Speed, "x", Motion, "x", direction="in"),
        Mirror(Slowed, "factor", Slow, "factor", direction=optional_direction, optional=True),
        Mirror.marker(Bandit, IsBandit),
        Mirror(Aim, "at seen", Target, "who seen", direction="both", optional=True),
    ]


def moving(world, optional_direction="in"):
    mirrors = moving_mirrors(optional_direction)
    return SimulationProcessor(world, Schedule(move, watch), mirrors=mirrors, adopt=[Place(), Motion()])


def burning(world):
    mirror = Mirror(Fuse, "left", Burn, "left", direction="both")
    return SimulationProcessor(world, Schedule(burn), mirrors=[mirror], adopt=[Burn()])


def add(*processors):
    for each in processors:
        esper.add_processor(each)
    return processors[0]


def frames(count=1):
    for _ in range(count):
        esper.process(1 / 60)


class PlainMoving(esper.Processor):
    def process(self, dt):
        movers = dict(esper.get_components(Spot, Speed))
        for entity, (spot, speed) in movers.items():
            slowed = esper.try_component(entity, Slowed)
            spot.x += speed.x * (slowed.factor if slowed else 1) + 100 * esper.has_component(entity, Bandit)
        for _, (aim, _, _) in esper.get_components(Aim, Spot, Speed):
            aim.seen = movers[aim.at][0].x if aim.at in movers else -1.0


class PlainBurning(esper.Processor):
    def process(self, dt):
        for entity, fuse in esper.get_component(Fuse):
            fuse.left -= 1
            if fuse.left == 0 and esper.entity_exists(entity):
                esper.delete_entity(entity, immediate=True)


def play_at_random(seed, prefix, processors, check):
    """The same deeds for any processors, in two esper worlds. Returns all the host's values after each frame."""
    rng = random.Random(seed)
    makers = {
        Spot: lambda: Spot(rng.randrange(100)),
        Speed: lambda: Speed(rng.randrange(-3, 4)),
        Slowed: lambda: Slowed(rng.choice([0.25, 0.5])),
        Bandit: Bandit,
        Fuse: lambda: Fuse(rng.randrange(1, 30)),
        Aim: lambda: Aim(rng.choice([0, *living()])),
    }

    def living():
        return sorted({entity for cls in makers for entity, _ in esper.get_component(cls)})

    for name in "ab":
        esper.switch_world(prefix + name)
        add(*processors)
    history = []
    for _ in range(150):
        for _ in range(rng.randrange(12)):
            deed = rng.choices(
                ["create", "delete", "add", "remove", "write", "switch", "clear"], [30, 10, 25, 15, 15, 2, 0.3]
            )[0]
            entity, cls = rng.choice(living() or [None]), rng.choice(list(makers))
            if deed == "switch":
                esper.switch_world(prefix + rng.choice("ab"))
            elif deed == "clear":
                esper.clear_database()
            elif deed == "create" or entity is None:
                create_entity(*(make() for make in makers.values() if rng.random() < 0.7))
            elif deed == "delete":
                delete_entity(entity, immediate=rng.random() < 0.5 and esper.entity_exists(entity))
            elif deed == "add":
                esper.add_component(entity, makers[cls]())
            elif deed == "remove" and esper.has_component(entity, cls):
                esper.remove_component(entity, cls)
            elif spot := esper.try_component(entity, Spot):
                spot.x += rng.randrange(5)
        frames()
        check()
        values = {(each, Aim): aim.seen for each, aim in esper.get_component(Aim)}
        for cls in (Spot, Speed, Slowed, Fuse, Bandit):
            values |= {(each, cls): dict(vars(host)) for each, host in esper.get_component(cls)}
        history.append(values)
    return history


@pytest.mark.parametrize("is_shared", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_random_play_gives_what_plain_esper_gives(seed, is_shared):
    world = World()
    other = world if is_shared else World()

    def check():
        assert sum(len(ids) for ids, _ in other.query(Burn)) == len(esper.get_component(Fuse))

    expected = play_at_random(seed, "plain ", [PlainMoving(), PlainBurning()], lambda: None)
    processors = [moving(world, "both" if seed % 2 else "in"), burning(other)]
    for frame, values in enumerate(play_at_random(seed, "moved ", processors, check)):
        assert values == expected[frame], frame
    esper.switch_world("last")
    add(*processors)
    esper.delete_world("moved a")
    esper.delete_world("moved b")
    frames()
    world.validate()
    assert (len(world), len(other)) == (0, 0)


@pytest.mark.parametrize("is_shared", [False, True])
def test_a_second_processor_also_gets_the_entity_and_keeps_it_when_the_first_lets_go(is_shared):
    world = World()
    first = add(moving(world), second := burning(world if is_shared else World()))
    entity = create_entity(spot := Spot(), Speed(1), fuse := Fuse())
    frames(3)
    assert esper.component_for_entity(entity, Linked) == Linked(world, first.id_of(entity))
    esper.remove_component(entity, Speed)
    frames(2)
    assert (spot.x, fuse.left, second.stepper.world.get(second.id_of(entity), Burn).ticks) == (3, 5, 5)


def test_an_entity_that_loses_a_host_class_leaves_the_world_until_it_has_it_again():
    add(moving(world := World()))
    entity = create_entity(spot := Spot(), Speed(1))
    frames()
    esper.remove_component(entity, Speed)
    frames(2)
    assert (spot.x, len(world), esper.components_for_entity(entity)) == (1, 0, (spot,))
    esper.add_component(entity, Speed(10))
    frames()
    assert spot.x == 11


def test_a_copy_that_takes_the_link_along_gets_an_entity_of_its_own():
    add(moving(World()))
    entity = create_entity(spot := Spot(), Speed(1))
    frames()
    create_entity(other := Spot(50), Speed(2), esper.component_for_entity(entity, Linked))
    frames()
    assert (spot.x, other.x) == (2, 52)


def test_a_new_processor_takes_over_from_one_that_was_removed():
    add(moving(world := World()))
    entity = create_entity(spot := Spot(), Speed(1))
    frames()
    esper.remove_processor(SimulationProcessor)
    add(moving(world))
    frames()
    esper.remove_component(entity, Speed)
    frames()
    assert (spot.x, len(world)) == (2, 0)


def test_what_no_mirror_shows_survives_a_visit_to_another_esper_world():
    home = esper.current_world
    processor = add(burning(world := World()))
    entity = create_entity(fuse := Fuse())
    frames(2)
    inside = world.get(processor.id_of(entity), Burn)
    inside.notes.append(42)
    esper.switch_world("cellar")
    add(processor)
    frames(20)
    esper.switch_world(home)
    frames()
    assert (fuse.left, inside.ticks, list(inside.notes)) == (7, 3, [42])


def test_an_id_that_a_restored_snapshot_gives_out_again_has_one_entity():
    add(moving(world := World()))
    snapshot = world.snapshot()
    old = create_entity(Spot(), Speed(1))
    frames()
    world.restore(snapshot)
    create_entity(spot := Spot(50), Speed(2))
    frames(2)
    assert (esper.entity_exists(old), spot.x, len(world)) == (False, 54, 1)


@pytest.mark.parametrize("direction", ["in", "both"])
def test_who_decides_on_an_optional_component(direction):
    processor = add(moving(world := World(), direction))
    slowed, free = create_entity(Spot(), Speed(1), Slowed(0.5)), create_entity(Spot(), Speed(1))
    frames()
    world.remove(processor.id_of(slowed), Slow)
    world.add(processor.id_of(free), Slow(0.25))
    frames()
    expected = [(slowed, Slowed(0.5))] if direction == "in" else [(free, Slowed(0.25))]
    assert esper.get_component(Slowed) == expected
    assert [ids.tolist() for ids, _ in world.query(Slow)] == [[processor.id_of(expected[0][0])]]


def test_a_character_has_a_marker_for_as_long_as_its_entity_does_and_keeps_its_own_components(sim):
    place = Mirror(Spot, "x", Transform, "position", optional=True)
    add(SimulationProcessor(sim, mirrors=[Mirror.marker(Bandit, IsBandit), place]))
    hero = sim.spawn("soldier", at=(1, 0, 0))
    entity = create_entity(hero, Bandit())
    frames()
    assert sim.world.has(hero.id, IsBandit)
    esper.remove_component(entity, Bandit)
    frames()
    assert (sim.world.has(hero.id, IsBandit), hero.position[0]) == (False, 1)


def shooting(world, on_spawn):
    mirrors = [*moving_mirrors(), Mirror(Fuse, "left", Burn, "left", direction="both", optional=True)]
    schedule = Schedule(move, burn, shoot)
    return add(SimulationProcessor(world, schedule, mirrors=mirrors, adopt=[Place(), Motion()], on_spawn=on_spawn))


def test_a_spawned_entity_is_whole_on_its_first_frame_and_goes_on_as_its_system_meant():
    world = World()
    heard = []
    processor = shooting(world, lambda entity: heard.append(entity) or [Spot(), Speed()])
    world.spawn(Place())
    create_entity()
    gun = create_entity(Spot(), Speed(), Fuse())
    frames(2)
    [shot] = map(processor.entity_of, heard)
    components = esper.try_components(shot, Spot, Speed, Slowed, Aim)
    assert tuple(components) == (Spot(5), Speed(2), Slowed(0.5), Aim(gun, 0))
    frames(2)
    assert esper.component_for_entity(shot, Spot) == Spot(7)
    delete_entity(shot)
    frames()
    assert (len(heard), world.is_alive(heard[0])) == (1, False)


def test_a_spawned_entity_takes_from_on_spawn_what_its_system_did_not_give_it():
    processor = shooting(world := World(), lambda entity: [Spot(), Speed(), Bandit(), Fuse(3)])
    create_entity(Spot(), Speed(), Fuse(9))
    frames()
    [(shot, (_, fuse))] = esper.get_components(Bandit, Fuse)
    assert (fuse.left, world.has(processor.id_of(shot), IsBandit)) == (3, True)
    frames(3)
    assert not esper.entity_exists(shot)


def test_on_spawn_may_decline_or_raise_which_despawns_and_the_others_are_still_made():
    answers = [ZeroDivisionError, None, [Spot()]]

    def on_spawn(entity):
        if (answer := answers.pop(0)) is ZeroDivisionError:
            raise answer
        return answer

    shooting(world := World(), on_spawn)
    for _ in range(3):
        create_entity(Spot(), Speed(), Fuse(9))
    with pytest.raises(ZeroDivisionError):
        frames()
    frames(2)
    assert (sorted(spot.x for _, spot in esper.get_component(Spot)), len(world)) == ([0, 0, 0, 7], 5)


def test_a_character_that_the_gameplay_spawns_gets_an_entity(flat_level):
    sim = wb.Simulation(flat_level, features=["mounts"])
    mirror = Mirror(Spot, "x", Transform, "position", direction="both")
    add(SimulationProcessor(sim, mirrors=[mirror], on_spawn=lambda entity: [Spot()]))
    sim.spawn("soldier", at=(20, 0, 0)).press("mount")
    frames(120)
    [(_, (horse, spot))] = esper.get_components(wb.Character, Spot)
    assert (horse.kind, spot.x) == ("horse", pytest.approx(horse.position[0], abs=0.3))
    assert spot.x > 10


@pytest.mark.parametrize("is_first_seen", [False, True])
@pytest.mark.parametrize(
    "deeds",
    [
        "now",
        "later",
        "clear",
        "later now",
        "now later",
        "now now",
        "later frame later",
        "later frame now",
        "clear later",
    ]
    + [f"despawn {rest}" for rest in ("later", "now", "frame later", "frame now", "frame later later")],
)
def test_deleting_in_any_way_leaks_nothing_and_breaks_nothing(sim, deeds, is_first_seen):
    add(SimulationProcessor(sim))
    hero = sim.spawn("soldier", at=(0, 0, 0))
    entity = create_entity(hero)
    frames(is_first_seen)
    actions = {
        "now": lambda: delete_entity(entity, immediate=True),
        "later": lambda: delete_entity(entity),
        "clear": esper.clear_database,
        "despawn": hero.despawn,
        "frame": frames,
    }
    for deed in deeds.split():
        actions[deed]()
    other = create_entity(friend := sim.spawn("soldier", at=(5, 0, 0)))
    frames(2)
    assert (esper.get_component(wb.Character), list(sim.crowd())) == ([(other, friend)], [friend])


def test_a_character_is_not_leaked_by_an_esper_world_that_never_ran(sim):
    home = esper.current_world
    add(SimulationProcessor(sim))
    esper.switch_world("loading")
    create_entity(hero := sim.spawn("soldier", at=(0, 0, 0)))
    esper.switch_world(home)
    frames()
    assert hero.exists
    esper.delete_world("loading")
    frames()
    assert not hero.exists


def test_esper_still_refuses_to_delete_at_once_what_never_was():
    add(moving(World()))
    with pytest.raises(KeyError):
        delete_entity(7, immediate=True)


def test_a_world_is_freed_with_its_processor_and_entities():
    world = weakref.ref(add(moving(World())).stepper.world)
    create_entity(Spot(), Speed())
    frames()
    esper.remove_processor(SimulationProcessor)
    esper.clear_database()
    gc.collect()
    assert world() is None
    assert esper.entity_exists(create_entity(Spot(), Speed()))
