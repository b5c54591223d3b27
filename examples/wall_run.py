"""Wall-running as a custom mode of movement. Run this file to see a soldier cross a pit along a wall."""

import warband as wb
from warband.components.body import Body, Transform
from warband.components.movement import Mode, Movement
from warband.components.terrain import Terrain
from warband.ecs import Mut, Time, Vec3, f32, jit, system
from warband.spatial import Capsule
from warband.systems.movement import Mover, Scene, custom_mode, enter, move_freely, probe

WALL_RUN = 0
REACH = 0.3  # m from the body to the wall
MIN_SPEED = 4.0  # m/s along it
GRAVITY_SCALE = 0.1


@jit
def is_wall(normal: Vec3) -> bool:
    return normal.length_squared() > 0 and abs(normal.z) < 0.2


@jit
def to_the_side(velocity: Vec3, side: int) -> Vec3:
    return Vec3(-velocity.y, velocity.x, 0).normalized() * (REACH * side)


@system
def start_wall_run(movement: Mut[Movement], transform: Transform, body: Body, terrain: Terrain, time: Time) -> None:
    """Enter the mode at the top of a fast jump beside a wall."""
    velocity = movement.velocity
    if movement.mode != Mode.FALLING or abs(velocity.z) > 1 or velocity.flat().length() < MIN_SPEED:
        return
    capsule = Capsule(transform.position, body.radius, body.height)
    for side in (-1, 1):
        if is_wall(terrain.sweep(capsule, to_the_side(velocity, side), time.seconds).normal):
            movement.mode, movement.custom = Mode.CUSTOM, WALL_RUN


@custom_mode(WALL_RUN)
def wall_run(mover: Mut[Mover], scene: Scene, dt: f32) -> None:
    wall = probe(mover, scene, mover.position, to_the_side(mover.velocity, 1))
    if not is_wall(wall.normal):
        wall = probe(mover, scene, mover.position, to_the_side(mover.velocity, -1))
    along = (mover.velocity - wall.normal * mover.velocity.dot(wall.normal)).flat()
    mover.velocity = along.with_z(mover.velocity.z - mover.tuning.gravity * GRAVITY_SCALE * dt)
    hit = move_freely(mover, scene, dt)
    if mover.can_stand_on(hit.normal):
        enter(mover, scene, Mode.WALKING)
    elif not is_wall(wall.normal) or along.length() < MIN_SPEED or mover.velocity.z < -2:
        enter(mover, scene, Mode.FALLING)


WALL_RUNNING = wb.Feature("wall_running", systems={"abilities": [start_wall_run], "movement": [wall_run]})


def cross_the_pit(*features: wb.Feature) -> tuple[wb.Simulation, wb.Character]:
    """Run and jump at a pit 10 m wide, which is twice as far as a jump."""
    banks = [((-20, -5, -1), (0, 5, 0)), ((10, -5, -1), (40, 5, 0))]
    sim = wb.Simulation(wb.Level.from_boxes([*banks, ((-5, 0.5, -5), (15, 1, 5))]), features=features)
    hero = sim.spawn("soldier", at=(-6, 0, 0))
    hero.steer(forward=1)
    sim.step(65)
    hero.press("jump")
    sim.step(240)
    return sim, hero


if __name__ == "__main__":
    sim, hero = cross_the_pit(WALL_RUNNING)
    print(" > ".join(sim.events("mode_changed").new), "and now at", hero.position.round(2))
