"""Scenes of loot, props, pickups and stations."""

from tests.gameplay.scene import Needs, Stance, scene
from tests.gameplay.scenes.powers import cast
from warband.components.items import Prop

FLIES = Needs.STRAIGHT_FLIGHT


@scene(stances=Stance.CROUCHED | Stance.SWIMMING | Stance.MOUNTED, count=1)
def drop_and_gather(stage, hero):
    hero.give("scrap")
    hero.drop("scrap")
    yield 1.5
    hero.press("interact")
    yield 1.0
    return {"count": hero.count("scrap")}


@scene(boxes=[((0.5, -3, 0), (0.6, 3, 3))], stances=Stance.CROUCHED | Stance.MOUNTED, counts=[0, 2])
def pull_loot_through_a_wall(stage, hero):
    stage.sim.spawn_loot("wire", stage.to_world((1.2, 0, 0)), count=2)
    yield 0.8
    hero.press("interact")
    yield 1.0
    gathered = hero.count("wire")
    yield from cast(hero, "telek_find")
    return {"counts": [gathered, hero.count("wire")]}


@scene(stances=Stance.CROUCHED, wears=True)
def take_a_hovering_pickup(stage, hero):
    stage.sim.spawn_pickup("mma4", stage.to_world((1, 0, 0.6)))
    yield 1.0
    hero.press("interact")
    yield 0.1
    return {"wears": hero.wears("mma4")}


@scene(stances=Stance.CROUCHED | Stance.SWIMMING | Stance.MOUNTED, count=1)
def craft_at_a_station(stage, hero):
    stage.sim.spawn_station("workbench", stage.to_world((1, 0, 0)))
    hero.grant_tag("CharacterStates.Craft.Firearms")
    hero.give("scrap", 5)
    yield 1.0
    hero.craft("pistol")
    return {"count": hero.count("pistol")}


@scene(needs=FLIES, stances=Stance.CROUCHED | Stance.SWIMMING, damage=30, height=0)
def throw_a_prop_at_a_foe(stage, hero):
    foe = stage.spawn("soldier", (8, 0, 0))
    crate = stage.sim.spawn_prop("crate", stage.to_world((0, 3, 0)))
    yield 0.8
    yield from cast(hero, "telek_throw_prop", 1.6)
    place = stage.place_of(crate, Prop)
    return {"damage": 100 - foe.health, "height": place[2], "crate": place}


@scene(boxes=[((6, -9, 0), (7, 9, 5))], needs=FLIES, stances=Stance.CROUCHED | Stance.MOUNTED, crate=(6, 0, 0))
def throw_a_prop_at_a_wall(stage, hero):
    crate = stage.sim.spawn_prop("crate", stage.to_world((0, 3, 0)))
    yield from cast(hero, "telek_throw_prop", 2.0)
    return {"crate": stage.place_of(crate, Prop)}
