"""Strolling is `walk` for an upright body that only its stick moves, where a short cut will do. Most moves are so."""

from warband.ecs import Vec3, copy, jit, local
from warband.spatial.discs import UNSURE
from warband.spatial.floor_fence import Fence
from warband.spatial.floor_walk import LONGEST_STRIDE
from warband.systems.movement.batch import Batch, Strolls
from warband.systems.movement.blocking import among_bodies, keep_apart
from warband.systems.movement.foresight import Foresight
from warband.systems.movement.handover import report_travel
from warband.systems.movement.mover import STILL, UP, Scene
from warband.systems.movement.steering import kept
from warband.systems.movement.walking import stride_by_cell, trace_short_cut, walker_of


@jit
def stroll(strolls: Strolls, foresight: Foresight, batch: Batch, row: int, scene: Scene) -> bool:
    """False, with the row unchanged, if no short cut will do."""
    transform, body, movement, floor = batch.transforms[row], batch.bodies[row], batch.movements[row], batch.floors[row]
    velocity, start, dt = strolls.velocity(row), transform.position, scene.time.dt
    wanted, squeezed, wall = velocity * dt, False, Fence()
    move = wanted
    if foresight.plain >> row & 1:
        move = floor.cross(move)
    else:
        if foresight.glances[row].bits == UNSURE:
            move, squeezed = _give_room_in_full(batch, row, scene, wanted)
        elif foresight.glances[row].bits != 0:
            mover = local(batch.mover(row, scene))
            move, squeezed = keep_apart(mover, scene, copy(foresight.glances[row]), wanted, dt), mover.squeezed
        if not max(wanted.length_squared(), move.length_squared()) <= (LONGEST_STRIDE * body.radius) ** 2:
            return False
        if floor.clearing.holds(move):
            move = floor.cross(move)
        else:
            known, move, wall = stride_by_cell(scene.terrain, floor, walker_of(batch.mover(row, scene), floor), move)
            if not known:
                return False
        velocity = kept(velocity, wanted, move.flat(), dt)
    if movement.traced:
        trace_short_cut(scene, batch.ids[row], start, move, wall)
    end = start + move
    transform.position, transform.yaw = end, strolls.yaw[row]
    movement.last_position, movement.velocity, movement.resting = end, velocity, False
    fell_out = report_travel(scene, batch.ids[row], body, start, end, body.height, UP)
    if velocity == STILL and strolls.forward[row] == 0 and strolls.right[row] == 0:
        movement.resting = not (squeezed or fell_out)
    return True


@jit(inline=False)
def _give_room_in_full(batch: Batch, row: int, scene: Scene, wanted: Vec3) -> tuple[Vec3, bool]:
    mover = local(batch.mover(row, scene))
    return among_bodies(mover, scene, wanted, scene.time.dt), mover.squeezed
