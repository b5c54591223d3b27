"""Scenes of shots, and of the armour that they meet."""

import math

from tests.gameplay.scene import Needs, Stance, scene

FLIES = Needs.STRAIGHT_FLIGHT
MUZZLE = 1.32


def draw(hero, gun):
    hero.equip(gun)
    yield 0.1


@scene(needs=FLIES, stances=Stance.ANY, damage=25)
def aim_and_shoot(stage, hero):
    foe = stage.spawn("soldier", (30, 0, 0))
    yield from draw(hero, "pistol")
    hero.hold("aim")
    hero.press("fire")
    yield 0.3
    return {"damage": 100 - foe.health}


@scene(boxes=[((10, -3, 0), (14, 3, 3))], needs=FLIES, stances=Stance.LOW | Stance.MOUNTED, damage=25)
def shoot_one_on_a_roof(stage, hero):
    foe = stage.spawn("soldier", (10.2, 0, 3))
    yield from draw(hero, "pistol")
    hero.press("fire")
    yield 0.3
    return {"damage": 100 - foe.health}


@scene(needs=FLIES, damage=25)
def shoot_from_the_air(stage, hero):
    foe = stage.spawn("soldier", (30, 0, 0))
    yield from draw(hero, "pistol")
    hero.press("jump")
    yield 0.3
    hero.press("fire")
    yield 0.8
    return {"damage": 100 - foe.health}


@scene(needs=FLIES, damage=[0, 25])
def shoot_past_one_by_a_hair(stage, hero):
    foes = [stage.spawn("soldier", (8, 0.36, 0)), stage.spawn("soldier", (21, -0.32, 0))]
    yield from draw(hero, "pistol")
    hero.press("fire")
    yield 0.3
    return {"damage": [100 - foe.health for foe in foes]}


@scene(boxes=[((8, -3, 0), (8.05, 3, 4))], needs=FLIES, stances=Stance.ANY, damage=[0, 32])
def shoot_at_a_thin_wall(stage, hero):
    foe = stage.spawn("soldier", (12, 0, 0))
    damage = []
    for gun in ("pistol", "rifle"):
        yield from draw(hero, gun)
        hero.press("fire")
        yield 0.4
        damage.append(round(100 - foe.health))
    return {"damage": damage}


@scene(needs=FLIES, hits=1)
def ricochet_off_the_floor(stage, hero):
    stage.spawn("soldier", (24, 0, 0))
    yield from draw(hero, "pistol")
    hero.tilt(-math.atan2(MUZZLE, 13))
    hero.press("fire")
    yield 0.3
    return {"hits": len(hero.events("hit"))}


@scene(boxes=[((20, -5, 0), (21, 5, 4))], needs=FLIES, stances=Stance.ANY, is_hurt=[True, False])
def blast_against_a_wall(stage, hero):
    foes = [stage.spawn("soldier", (19, 1, 0)), stage.spawn("soldier", (21.5, 1, 0))]
    hero.give("explosive_round")
    yield from draw(hero, "pistol")
    hero.press("fire")
    yield 0.3
    return {"is_hurt": [foe.health < 100 for foe in foes], "damage": foes[0].health / 10}


@scene(needs=FLIES, is_worn=[True, False])
def shoot_a_helmet(stage, hero):
    foe = stage.spawn("soldier", (10, 0, 0))
    foe.equip("helmet")
    foe.equip("vest")
    yield from draw(hero, "pistol")
    new = [foe.durability(piece) for piece in ("helmet", "vest")]
    hero.tilt(math.atan2(1.62 - MUZZLE, 9.7))
    hero.press("fire")
    yield 0.3
    return {"is_worn": [foe.durability("helmet") < new[0], foe.durability("vest") < new[1]]}


@scene(stances=Stance.ANY, shots=10)
def hold_the_trigger(stage, hero):
    yield from draw(hero, "rifle")
    hero.hold("fire")
    yield 1.4
    hero.release("fire")
    return {"shots": sum(event["ability"] == "fire" for event in hero.events("ability_started"))}
