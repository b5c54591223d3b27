"""Making a mover of a body's components, and putting it back, with the events that either raises."""

import math

from warband.components.body import Blocking, Body, Transform
from warband.components.intent import Intent
from warband.components.movement import FellOut, Floor, Mode, Movement
from warband.ecs import Entity, Mut, Vec3, assign, copy, f32, heading, jit
from warband.spatial import Capsule
from warband.systems.movement.mover import STILL, TINY, Drive, Mover, Scene, enter, in_frame
from warband.systems.movement.volumes import appear_in_volumes, cross_volumes


@jit
def take_mover(
    me: Entity,
    transform: Transform,
    body: Body,
    movement: Movement,
    floor: Floor,
    intent: Intent,
    up: Vec3,
    drive: Drive,
    scene: Scene,
) -> Mover:
    steers = movement.steering and body.alive
    forward, right = (intent.forward, intent.right) if steers else (f32(0), f32(0))
    push, ahead = math.sqrt(forward * forward + right * right), heading(intent.yaw)
    forward, right = forward / max(push, 1e-9), right / max(push, 1e-9)
    way = Vec3(ahead.x * forward + ahead.y * right, ahead.y * forward - ahead.x * right, 0)
    return Mover(
        me,
        transform.position,
        movement.velocity,
        up,
        body.radius,
        body.height,
        intent.yaw if steers else transform.yaw,
        way if up.z == 1 else in_frame(way, up),
        min(push, 1.0),
        intent.up if steers else f32(0),
        max(movement.speed_scale, 0.0),
        movement.air_control,
        body.team,
        body.blocking if body.alive else Blocking.NOBODY,
        movement.mode,
        movement.custom if movement.mode == Mode.CUSTOM else 0,
        movement.traced,
        copy(floor),
        copy(scene.table.kinds[body.kind]),
        copy(drive),
        body.kind,
    )


@jit
def catch_up(mover: Mut[Mover], scene: Scene, movement: Movement) -> None:
    """Raise the events for what other systems did to the body since its last move."""
    changed = mover.mode != movement.last_mode or mover.custom != movement.last_custom
    if changed or mover.position != movement.last_position or not movement.has_run:
        _catch_up(mover, scene, movement)


@jit(inline=False)
def _catch_up(mover: Mut[Mover], scene: Scene, movement: Movement) -> None:
    mode, custom = mover.mode, mover.custom
    mover.mode, mover.custom = movement.last_mode, movement.last_custom
    enter(mover, scene, mode, custom)
    if mover.position != movement.last_position:
        mover.floor = Floor()
    if not movement.has_run:
        appear_in_volumes(scene, mover.me, mover.capsule())
    elif mover.position != movement.last_position:
        before = Capsule(movement.last_position, mover.radius, mover.height, mover.up)
        cross_volumes(scene, mover.me, before, mover.capsule(), travelled=False)


@jit
def put_back_motion(mover: Mover, scene: Scene, transform: Mut[Transform], body: Body, movement: Mut[Movement]) -> None:
    """All that a move within one mode can change, apart from the floor."""
    if len(scene.terrain.volumes.rows) > 0:
        before = Capsule(transform.position, body.radius, body.height, mover.up)
        cross_volumes(scene, mover.me, before, mover.capsule(), travelled=True)
    fell_out = mover.position.z < scene.terrain.kill_height
    if fell_out and body.alive:
        scene.falls.send(FellOut(mover.me))
    movement.resting = mover.push == 0 and mover.velocity == STILL and not (mover.squeezed or fell_out)
    transform.position, transform.yaw = mover.position, mover.yaw
    movement.velocity, movement.last_position = mover.velocity, mover.position


@jit(inline=False)
def put_back(
    mover: Mover, scene: Scene, transform: Mut[Transform], body: Mut[Body], movement: Mut[Movement], floor: Mut[Floor]
) -> None:
    is_settled = mover.floor.walkable and (mover.position - transform.position).length_squared() < TINY * TINY
    put_back_motion(mover, scene, transform, body, movement)
    movement.resting &= is_settled and mover.is_upright() and len(scene.terrain.platforms.rows) == 0
    body.height, movement.has_run = mover.height, True
    movement.mode, movement.custom = mover.mode, mover.custom
    movement.last_mode, movement.last_custom = mover.mode, mover.custom
    assign(floor, mover.floor)
