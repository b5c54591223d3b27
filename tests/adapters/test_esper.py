import gc
from dataclasses import dataclass

import esper
import pytest

import warband as wb
from warband.adapters import Mirror
from warband.adapters.esper import Linked, SimulationProcessor
from warband.components.body import Transform
from warband.components.intent import Intent
from warband.ecs import Commands, Entity, Mut, Schedule, Time, Vec3, World, Writer, component, event, i32, system

FRAME = 1 / 60


@dataclass
class Sprite:
    x: float = 0.0
    y: float = 0.0


@pytest.fixture
def processor(sim):
    esper.add_processor(processor := SimulationProcessor(sim))
    return processor


def frames(count=1):
    for _ in range(count):
        esper.process(FRAME)


@pytest.mark.parametrize("immediate", [False, True])
def test_deleting_the_entity_despawns_its_character(sim, processor, immediate):
    hero, other = sim.spawn_many("soldier", at=[(0, 0, 0), (5, 0, 0)])
    player = esper.create_entity(hero, Sprite())
    esper.create_entity(other)
    frames()
    esper.delete_entity(player, immediate)
    frames()
    assert (hero.exists, other.exists) == (False, True)


def test_an_entity_created_and_deleted_between_two_frames_takes_its_character(sim, processor):
    hero, other = sim.spawn_many("soldier", at=[(0, 0, 0), (5, 0, 0)])
    esper.delete_entity(esper.create_entity(hero))
    frames()
    assert (hero.exists, other.exists) == (False, True)


@pytest.mark.parametrize("frame", [1 / 240, 1 / 20])
def test_an_event_between_frames_is_dispatched_once(flat_level, frame):
    sim = wb.Simulation(flat_level, features=["skills"])
    received = []
    esper.add_processor(SimulationProcessor(sim))
    hero = sim.spawn("soldier", at=(0, 0, 0))
    hero.grant_xp(5000)

    def on_learned(event):
        received.append(event.skill)

    esper.set_handler("warband.learned", on_learned)
    for skill in ("Vitality1", "ThickSkin"):
        hero.learn(skill)
        for _ in range(6):
            esper.process(frame)
    assert received == ["Vitality1", "ThickSkin"]


def test_a_processor_that_was_removed_despawns_nobody(sim, processor):
    hero = sim.spawn("soldier", at=(0, 0, 0))
    player = esper.create_entity(hero)
    frames()
    esper.remove_processor(SimulationProcessor)
    esper.delete_entity(player)
    frames(2)
    assert hero.exists


def test_another_handle_on_the_same_character_is_the_same_link(sim, processor):
    hero = sim.spawn("soldier", at=(0, 0, 0))
    player = esper.create_entity(hero)
    frames()
    esper.add_component(player, sim.character(hero.id))
    hero.despawn()
    frames()
    assert not esper.entity_exists(player)


def test_despawning_the_character_deletes_its_entity_and_says_so(sim, processor):
    hero = sim.spawn("soldier", at=(0, 0, 0))
    received = []
    player = esper.create_entity(hero, Sprite(3))

    def on_despawned(entity):
        received.append(esper.component_for_entity(entity, Sprite))

    esper.set_handler("warband.despawned", on_despawned)
    hero.despawn()
    frames(2)
    assert received == [Sprite(3)]
    assert not esper.entity_exists(player)


@pytest.mark.parametrize("immediate", [False, True])
def test_both_sides_removing_it_on_one_frame_leaves_esper_working(sim, processor, immediate):
    hero = sim.spawn("soldier", at=(0, 0, 0))
    player = esper.create_entity(hero)
    kills = []

    def on_kill(kill):
        kills.append(processor.entity_of(kill.victim))
        hero.despawn()
        esper.delete_entity(player, immediate)

    esper.set_handler("warband.kill", on_kill)
    hero.apply_effect("damage", amount=1000)
    frames(3)
    assert kills == [player]
    assert not esper.entity_exists(player)


def test_a_cleared_database_reuses_ids_without_confusion(sim, processor):
    old, new = sim.spawn_many("soldier", at=[(0, 0, 0), (5, 0, 0)])
    first = esper.create_entity(old)
    frames()
    esper.clear_database()
    assert esper.create_entity(new) == first
    frames(2)
    assert (old.exists, new.exists, esper.entity_exists(first)) == (False, True, True)


def test_a_character_that_moves_to_another_entity_stays(sim, processor):
    hero = sim.spawn("soldier", at=(0, 0, 0))
    first = esper.create_entity(hero)
    frames()
    esper.delete_entity(first)
    second = esper.create_entity(sim.character(hero.id))
    frames()
    assert processor.entity_of(hero.id) == second
    assert hero.exists


def test_switching_worlds_despawns_nobody_and_keeps_events_for_their_own_world(sim, processor):
    home = esper.current_world
    received = []
    crowd = sim.spawn_many("soldier", at=[(0, 0, 0), (5, 0, 0)])
    esper.create_entity(crowd[0])

    def on_kill(kill):
        received.append(esper.current_world)
        esper.switch_world("menu")

    esper.set_handler("warband.kill", on_kill)
    crowd.apply_effect("damage", amount=1000)
    frames()
    esper.add_processor(processor)
    frames(2)
    esper.switch_world(home)
    frames()
    assert received == [home, home]
    assert crowd.exists.all()
    esper.switch_world(home)  # esper forgets a collected handler in whichever world is current


def test_a_handler_that_is_collected_is_simply_not_called(sim, processor):
    hero = sim.spawn("soldier", at=(0, 0, 0))
    received = []

    def on_jump(jump):
        received.append(jump.who)

    esper.set_handler("warband.jump", on_jump)
    hero.press("jump")
    frames(2)
    del on_jump
    gc.collect()
    hero.press("jump")
    frames(2)
    assert received == [hero.id]
    assert sim.event_counts()["jump"] == 2


def test_a_crowd_is_one_component_and_other_simulations_are_left_alone(sim, processor, flat_level):
    foreign_character = wb.Simulation(flat_level, features=["mobility", "melee"]).spawn("soldier", at=(0, 0, 0))
    crowd = sim.spawn_many("dummy", at=[(x, 0, 0) for x in range(20)])
    army = esper.create_entity(crowd)
    foreign_entity = esper.create_entity(foreign_character)
    crowd[3].despawn()
    frames()
    assert esper.entity_exists(army)
    esper.delete_entity(foreign_entity)
    frames()
    assert crowd.exists.sum() == 19
    esper.delete_entity(army)
    frames()
    assert (crowd.exists.any(), foreign_character.exists) == (False, True)


def test_a_game_in_pixels_with_y_down(sim):
    @dataclass
    class Pad:
        ahead: float = 0.0

    position_mirror = Mirror(
        Sprite, "x y", Transform, "position", axes="x -y", scale=32, offset=(400, 300), direction="both"
    )
    stick_mirror = Mirror(Pad, "ahead", Intent, "forward", direction="in")
    esper.add_processor(SimulationProcessor(sim, mirrors=[position_mirror, stick_mirror]))
    hero = sim.spawn("soldier", at=(0, 0, 0), yaw=1.5707964)
    sprite = Sprite(432, 364)
    pad = Pad()
    esper.create_entity(hero, sprite, pad)
    frames(3)
    assert hero.position[:2] == pytest.approx((1, -2))
    pad.ahead = 1
    frames(60)
    assert hero.position[1] > 3  # what is drawn lags a tick, and is not fed back
    assert (sprite.x, sprite.y) == pytest.approx((432, 300 - 32 * (hero.position[1] - 0.1)), abs=0.01)


@component
class Position:
    value: Vec3 = Vec3(0, 0, 0)
    steps: i32 = 0


@event
class Left:
    who: Entity


@system
def slide(me: Entity, position: Mut[Position], time: Time, leavers: Writer[Left], commands: Commands) -> None:
    position.value += Vec3(1, 0, 0) * time.dt
    position.steps += 1
    if position.value.x > 10:
        leavers.send(Left(me))
        commands.despawn(me)


def test_a_bare_world_adopts_the_hosts_entities():
    world = World()
    left = []
    mirror = Mirror(Sprite, "x y", Position, "value", direction="both")
    processor = SimulationProcessor(world, Schedule(slide), mirrors=[mirror], adopt=[Position()], events={"left": Left})
    esper.add_processor(processor)

    def on_left(event):
        left.append(processor.entity_of(event.who))

    esper.set_handler("warband.left", on_left)
    near, far, gone = (esper.create_entity(Sprite(x, 7)) for x in (0, 9.9, 1))
    esper.process(0.0625)
    esper.delete_entity(gone)
    esper.process(0.125)
    assert esper.component_for_entity(near, Sprite) == Sprite(0.1875, 7)
    assert world.get(esper.component_for_entity(near, Linked).id, Position).steps == 2
    assert (left, esper.entity_exists(far), len(world)) == ([far], False, 1)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((Sprite, "x y", Position, "valeu"), {}, "Did you mean 'value'"),
        ((Sprite, "x y", Position, "steps"), {}, "is one number"),
        ((Sprite, "x y", Position, "value"), {"axes": "x -x"}, "do not match"),
        ((Sprite, "x y", Position, "value"), {"scale": 0}, "scale that is not 0"),
        ((Sprite, "x y", Sprite, "x"), {}, "not a component"),
    ],
)
def test_a_mirror_that_cannot_work_is_refused(arguments, options, message):
    with pytest.raises(wb.WarbandError, match=message):
        Mirror(*arguments, **options)


def test_a_misspelt_host_attribute_is_named():
    mirror = Mirror(Sprite, "x why", Position, "value")
    esper.add_processor(SimulationProcessor(World(), Schedule(slide), mirrors=[mirror], adopt=[Position()]))
    esper.create_entity(Sprite())
    with pytest.raises(wb.WarbandError, match=r"Sprite\.why cannot be mirrored"):
        frames()
