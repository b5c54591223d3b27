"""Scenes of the modes, jumps, dashes, root motion, and bodies that meet."""

import math

from tests.gameplay.scene import Needs, Stance, scene
from tests.gameplay.stage import DRIFT

FLIES = Needs.STRAIGHT_FLIGHT
POOL = {"floor": ((-16, -16, -7), (40, 16, -6)), "water": ((-16, -16, -6), (40, 16, 1.4))}


@scene(boxes=[((3, -9, 0), (20, 9, 0.4))], mode="walking", height=0.4, facing=(1, 0))
def walk_up_a_step(stage, hero):
    hero.steer(forward=1, right=0.3)
    yield 1.5
    return {"mode": hero.mode, "height": hero.place[2], "facing": hero.facing}


@scene(boxes=[((3, -9, 0), (4, 9, 3))], stances=Stance.CROUCHED, x=2.66)
def walk_into_a_wall(stage, hero):
    hero.steer(forward=1)
    yield 1.5
    return {"x": hero.place[0]}


@scene(boxes=[((2, -9, 1), (9, 9, 3))], height=0.8)
def crouch_under_a_roof(stage, hero):
    hero.hold("crouch")
    hero.steer(forward=1)
    yield 1.2
    hero.release("crouch")
    yield 0.2
    return {"height": hero.height}


@scene(stances=Stance.LOW, idler=(2, 0, 0), gap=0.68)
def nobody_pushes(stage, hero):
    idler = stage.spawn("soldier", (2, 0, 0))
    hero.steer(forward=1)
    yield 0.9
    return {"idler": idler.place, "gap": math.dist(idler.place, hero.place)}


@scene(needs=FLIES, idlers=[(0.7, 0, 0), (-0.7, 0, 0), (0, 0.7, 0), (0, -0.7, 0)], hero=(0, 0, 0))
def jump_in_a_crowd(stage, hero):
    idlers = [stage.spawn("soldier", (x, y, 0)) for x, y in ((0.7, 0), (-0.7, 0), (0, 0.7), (0, -0.7))]
    hero.press("jump")
    yield 1.2
    return {"idlers": [each.place for each in idlers], "hero": hero.place}


@scene(needs=FLIES, stances=Stance.CROUCHED, top=0.9, landings=[4.2], place=(0, 0, 0))
def jump(stage, hero):
    hero.press("jump")
    yield 0.4
    top = hero.place[2]
    yield 0.8
    return {"top": top, "landings": [each["speed"] for each in hero.events("landed")], "place": hero.place}


@scene(needs=FLIES, place=(3, 0, 0))
def jump_as_it_is_spawned(stage, hero):
    other = stage.spawn("soldier", (3, 0, 0))
    other.press("jump")
    yield 1.2
    return {"place": other.place}


@scene(needs=FLIES, mode="walking")
def steer_in_the_air(stage, hero):
    hero.steer(forward=1)
    yield 0.5
    hero.press("jump")
    hero.steer(forward=1, right=1)
    yield 1.0
    return {"mode": hero.mode}


@scene(needs=FLIES, stances=Stance.CROUCHED, rise=2.5)
def double_jump(stage, hero):
    hero.press("jump")
    yield 0.4
    start = hero.place[2]
    hero.press("jump")
    yield 0.7
    rise = hero.place[2] - start
    yield 1.2
    return {"rise": rise}


@scene(floor=((-2, -2, -1), (2, 2, 0)), boxes=[((-9, -9, -4), (20, 9, -3))], needs=FLIES, height=-3, landings=1)
def walk_off_a_ledge(stage, hero):
    hero.steer(forward=1)
    yield 1.6
    return {"height": hero.place[2], "landings": len(hero.events("landed"))}


@scene(boxes=[((3, -9, 0), (4, 9, 9))], needs=FLIES, x=2.66)
def be_launched_at_a_wall(stage, hero):
    hero.launch(stage.vector((9, 1, 5)))
    yield 1.5
    return {"x": hero.place[0]}


@scene(stances=Stance.CROUCHED | Stance.SWIMMING, way=(0, -7))
def dash_to_the_right(stage, hero):
    hero.steer(right=1)
    hero.press("dash")
    yield 0.2
    return {"way": hero.place[:2]}


@scene(needs=FLIES, way=(7, 0, 0))
def dash_in_the_air(stage, hero):
    hero.press("jump")
    yield 0.3
    start = hero.place
    hero.press("dash")
    yield 0.2
    way = hero.place - start
    yield 1.0
    return {"way": way}


@scene(stances=Stance.LOW, x=3.32)
def dash_into_a_body(stage, hero):
    stage.spawn("soldier", (4, 0, 0))
    yield 0.1
    hero.press("dash")
    yield 0.4
    return {"x": hero.place[0]}


@scene(place=(4, 3, 0))
def move_to_a_point(stage, hero):
    hero.start_motion("to_point", 0.5, point=stage.to_world((4, 3, 0)), end="set")
    yield 0.6
    return {"place": hero.place}


@scene(place=(4, 0, 0))
def move_to_a_body(stage, hero):
    other = stage.spawn("soldier", (5, 0, 0))
    hero.start_motion("to_entity", 0.5, target=other.id, short_by=1, end="set")
    yield 0.6
    return {"place": hero.place}


@scene(needs=FLIES, place=(4, 3, 0))
def leap_to_a_point(stage, hero):
    hero.start_motion("jump_arc", 0.8, point=stage.to_world((4, 3, 0)), height=2, end="set")
    yield 1.2
    return {"place": hero.place}


@scene(place=(0, 2, 0))
def be_blown_back(stage, hero):
    hero.start_motion("radial", 0.5, point=stage.to_world((0, -1, 0)), speed=4, end="set")
    yield 0.6
    return {"place": hero.place}


@scene(stances=Stance.CROUCHED | Stance.MOUNTED, place=(12, 5, 0))
def be_placed(stage, hero):
    hero.teleport(stage.to_world((12, 5, 0)))
    yield 0.8
    return {"place": hero.place}


@scene(needs=Needs.ORDINARY_GRAVITY, stances=Stance.MOUNTED, place=(0, 0, 0))
def respawn_at_home(stage, hero):
    hero.steer(forward=1)
    yield 0.6
    hero.steer()
    hero.respawn()
    yield 0.8
    return {"place": hero.place}


@scene(needs=Needs.FIXED_GROUND, mode="flying")
def fly(stage, hero):
    hero.set_mode("flying")
    hero.steer(forward=1, right=-0.5, up=0.5)
    yield 1.0
    return {"mode": hero.mode}


@scene(needs=Needs.FIXED_GROUND, place=(0, -2, 1))
def move_in_a_custom_mode(stage, hero):
    hero.set_mode("custom", DRIFT)
    hero.steer(right=1)
    yield 1.0
    return {"place": hero.place}


@scene(needs=Needs.FIXED_GROUND | Needs.ORDINARY_GRAVITY, mode="nav_walking")
def walk_on_the_navmesh(stage, hero):
    hero.set_mode("nav_walking")
    hero.steer(forward=1)
    yield 1.0
    return {"mode": hero.mode}


@scene(**POOL, mode="swimming")
def dive(stage, hero):
    hero.steer(forward=1, up=-1)
    yield 1.5
    return {"mode": hero.mode}
