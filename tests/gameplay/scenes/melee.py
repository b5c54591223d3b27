"""Scenes of strikes and counters."""

import math

from tests.gameplay.scene import Needs, Stance, scene

STEEPEST = math.tan(math.radians(44))
DAMAGE = {"one_handed": 34, "two_handed": 60, "wrist": 20}


def add_strike(weapon, name, slope, stances):
    def script(stage, hero):
        foe = stage.spawn("soldier", (2.4, 1, 2.4 * slope + 0.2 * bool(slope)))
        hero.equip(weapon)
        yield 0.2
        is_picked = hero.strike_target is not None and hero.strike_target.id == foe.id
        hero.press("strike")
        yield 1.6
        return {"is_picked": is_picked, "damage": 100 - foe.health, "facing": hero.facing}

    script.__name__ = f"strike_{name}_with_{weapon}"
    scene(slope=slope, stances=stances, is_picked=True, damage=DAMAGE[weapon])(script)


for each in DAMAGE:
    add_strike(each, "on_the_level", 0, Stance.LOW | Stance.MOUNTED)
    add_strike(each, "uphill", STEEPEST, Stance.LOW)
    add_strike(each, "downhill", -STEEPEST, Stance.LOW)


@scene(stances=Stance.LOW | Stance.SWIMMING, damage=[34, 34, 0])
def strike_two_and_not_one_behind(stage, hero):
    foes = [stage.spawn("soldier", at) for at in ((0.9, 0.4, 0), (0.95, -0.4, 0), (-0.9, 0, 0))]
    yield 0.1
    hero.press("strike")
    yield 0.7
    return {"damage": [100 - foe.health for foe in foes]}


@scene(boxes=[((0.49, -5, 0), (0.51, 5, 3))], stances=Stance.LOW | Stance.SWIMMING, damage=0)
def strike_at_a_wall(stage, hero):
    foe = stage.spawn("soldier", (1, 0, 0))
    hero.press("strike")
    yield 0.7
    return {"damage": 100 - foe.health}


@scene(boxes=[((0.5, -5, 0), (5, 5, 2.5))], stances=Stance.LOW, damage=0)
def strike_at_one_on_a_high_ledge(stage, hero):
    foe = stage.spawn("soldier", (1, 0, 2.5))
    hero.press("strike")
    yield 0.7
    return {"damage": 100 - foe.health}


@scene(needs=Needs.STRAIGHT_FLIGHT, place=(0, 0, 0))
def jump_and_strike(stage, hero):
    stage.spawn("soldier", (5.9, 0, 0))
    hero.press("jump")
    hero.press("strike")
    yield 1.2
    return {"place": hero.place}


@scene(needs=Needs.STRAIGHT_FLIGHT, place=(1.96, 0, 0))
def jump_out_of_a_lunge(stage, hero):
    stage.spawn("soldier", (5.9, 0, 0))
    hero.press("strike")
    yield 0.1
    hero.press("jump")
    yield 1.2
    return {"place": hero.place}


@scene(stances=Stance.LOW, damage=0, is_staggered=True)
def counter(stage, hero):
    foe = stage.spawn("soldier", (3, 0, 0), yaw=math.pi)
    foe.press("strike")
    yield 0.1
    hero.press("counter")
    yield 0.3
    return {"damage": 100 - hero.health, "is_staggered": foe.has_tag("State.Staggered")}


@scene(needs=Needs.FIXED_GROUND, stances=Stance.CROUCHED, health=16)
def strike_a_fence(stage, hero):
    fence = stage.add_obstacle(((3, -2, 0), (3.2, 2, 1)), health=50)
    hero.press("strike")
    yield 0.7
    return {"health": stage.sim.obstacle(fence).health}
