"""Climbing as a custom mode of movement. Run this file to see a soldier scale a cliff."""

import warband as wb
from warband.components.body import Body, Transform
from warband.components.intent import Action, Intent
from warband.components.movement import Mode, Movement
from warband.components.terrain import Terrain
from warband.ecs import Mut, Time, Vec3, f32, heading, system
from warband.spatial import Capsule
from warband.systems.movement import Mover, Scene, advance, custom_mode, enter, find_floor, slide

CLIMB = 1
REACH = 0.2  # m from the body to the wall
SPEED = 1.5  # m/s


@system
def grab_or_let_go(
    movement: Mut[Movement], transform: Transform, body: Body, intent: Intent, terrain: Terrain, time: Time
) -> None:
    """The body climbs while "interact" is held and there is a wall in front of it."""
    holds_on = intent.is_held(Action.INTERACT) and body.alive
    if movement.mode == Mode.CUSTOM and movement.custom == CLIMB and not holds_on:
        movement.mode = Mode.FALLING
    elif holds_on and (movement.mode == Mode.WALKING or movement.mode == Mode.FALLING):
        capsule = Capsule(transform.position, body.radius, body.height)
        wall = terrain.sweep(capsule, heading(intent.yaw) * REACH, time.seconds)
        if wall.found and abs(wall.normal.z) < 0.3:
            movement.mode, movement.custom = Mode.CUSTOM, CLIMB


@custom_mode(CLIMB)
def climb(mover: Mut[Mover], scene: Scene, dt: f32) -> None:
    """The stick's forward becomes up the surface, which also takes the capsule round the edge at the top."""
    facing = heading(mover.yaw)
    wall = advance(mover, scene, facing * REACH)
    if not wall.found or mover.can_stand_on(wall.normal):
        mover.velocity = Vec3(0, 0, 0)
        enter(mover, scene, Mode.WALKING if find_floor(mover, scene, REACH) else Mode.FALLING)
        return
    sideways = mover.up.cross(wall.normal).normalized()
    upwards = wall.normal.cross(sideways)
    mover.velocity = (upwards * mover.stick.dot(facing) + sideways * mover.stick.dot(sideways)) * SPEED
    slide(mover, scene, mover.velocity * dt)


CLIMBING = wb.Feature("climbing", systems={"abilities": [grab_or_let_go], "movement": [climb]})


def start_up_the_cliff() -> tuple[wb.Simulation, wb.Character]:
    """A soldier who is about to climb a cliff 5 m high."""
    level = wb.Level.from_boxes([((-20, -20, -1), (40, 20, 0)), ((2, -20, 0), (40, 20, 5))])
    sim = wb.Simulation(level, features=[CLIMBING])
    hero = sim.spawn("soldier", at=(0, 0, 0))
    hero.steer(forward=1)
    hero.hold("interact")
    return sim, hero


if __name__ == "__main__":
    sim, hero = start_up_the_cliff()
    sim.step(300)
    print(" > ".join(sim.events("mode_changed").new), "and now at", hero.position.round(2))
