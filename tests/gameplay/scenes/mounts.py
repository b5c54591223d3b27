"""Scenes of every kind of mount."""

from tests.gameplay.scene import Needs, scene
from tests.gameplay.scenes.movement import POOL
from tests.gameplay.scenes.powers import cast

RIDES = Needs.ORDINARY_GRAVITY
ON_LAND = ("horse", "pony", "destrier", "griffin")
KINDS = (*ON_LAND, "dolphin")


def add_ride(kind):
    def script(stage, hero):
        mount = yield from stage.ride(hero, kind)
        yield 0.5
        still = {"still": mount.place, "still_facing": mount.facing, "still_gait": mount.gait}
        hero.steer(forward=1, yaw=stage.yaw(0.3))
        yield 1.2
        gait = mount.gait
        hero.steer()
        yield 1.0
        hero.press("dismount")
        yield 1.0
        return {**still, "gait": gait, "state": hero.session.state, "mode": hero.mode}

    script.__name__ = f"ride_a_{kind}"
    outcome = {"still": (0, 0, 0), "still_facing": (1, 0), "still_gait": "idle", "state": "on_foot", "mode": "walking"}
    scene(needs=RIDES, **outcome)(script)


for each in ON_LAND:
    add_ride(each)


@scene(needs=RIDES | Needs.STRAIGHT_FLIGHT, gait="idle", place=(0, 0, 0), health=100)
def jump_on_a_horse(stage, hero):
    horse = yield from stage.ride(hero, "horse")
    hero.press("jump")
    yield 0.5
    gait = horse.gait
    yield 1.0
    return {"gait": gait, "place": horse.place, "health": hero.health}


@scene(boxes=[((5, -9, 2.2), (9, 9, 4))], needs=RIDES, is_outside=True)
def ride_at_a_low_door(stage, hero):
    horse = yield from stage.ride(hero, "horse")
    hero.steer(forward=1)
    yield 2.0
    return {"is_outside": horse.place[0] < 5}


@scene(needs=RIDES | Needs.FIXED_GROUND, mode="flying")
def fly_a_griffin(stage, hero):
    griffin = yield from stage.ride(hero, "griffin")
    hero.press("jump")
    hero.steer(forward=1, up=0.5)
    yield 1.2
    return {"mode": griffin.mode}


@scene(**POOL, state="on_foot", mode="swimming")
def ride_a_dolphin(stage, hero):
    yield from stage.ride(hero, "dolphin")
    hero.steer(forward=1)
    yield 1.0
    hero.steer()
    yield 0.8
    hero.press("dismount")
    yield 1.0
    return {"state": hero.session.state, "mode": hero.mode}


@scene(needs=RIDES, health=100, is_near=True)
def a_companion_follows_and_is_spared(stage, hero):
    pony = yield from stage.ride(hero, "pony")
    hero.press("dismount")
    yield 0.8
    yield from cast(hero, "telek_fast_push")
    hero.steer(forward=1)
    yield 1.5
    hero.steer()
    yield 1.5
    return {"health": pony.health, "is_near": abs(pony.place - hero.place).max() < 6}


@scene(needs=RIDES | Needs.STRAIGHT_FLIGHT, damage=25)
def shoot_a_rider(stage, hero):
    foe = stage.spawn("soldier", (20, 0.3, 0))
    hero.equip("pistol")
    yield from stage.ride(foe, "horse")
    hero.press("fire")
    yield 0.2
    return {"damage": 100 - foe.health}
