"""The walk fast path: `walk` without sweeps, for an upright body that only its stick moves. Most moves take it."""

from warband.components.frames import UP, ZERO
from warband.ecs import Vec3, copy, jit, local
from warband.spatial.floor.half_plane import HalfPlane
from warband.spatial.floor.walk import MAX_MOVE_RADII
from warband.spatial.neighbours.disc_overlaps import UNRESOLVED
from warband.systems.movement.acceleration import clip_velocity
from warband.systems.movement.batch_steering import BodyBatch, WalkBatch
from warband.systems.movement.body_collision import clip_to_bodies, clip_to_neighbours
from warband.systems.movement.broad_phase import BroadPhase
from warband.systems.movement.load_and_store import send_move_events
from warband.systems.movement.mover_state import Scene
from warband.systems.movement.walking import move_by_floor_grid, trace_fast_path, walking_capsule_of


@jit
def walk_fast(walks: WalkBatch, broad_phase: BroadPhase, batch: BodyBatch, row: int, scene: Scene) -> bool:
    """Move one row of a batch. Returns False, with the row unchanged, if it needs the full path."""
    transform = batch.transforms[row]
    body = batch.bodies[row]
    movement = batch.movements[row]
    floor = batch.floors[row]
    velocity = walks.velocity(row)
    start = transform.position
    dt = scene.time.dt
    wanted = velocity * dt
    overlapping = False
    wall = HalfPlane()
    move = wanted
    if broad_phase.unobstructed >> row & 1:
        move = floor.move_in_free_region(move)
    else:
        hits = broad_phase.hit_masks[row].bits
        if hits == UNRESOLVED or (hits != 0 and scene.neighbours.frames.has_tilted):
            move, overlapping = _clip_by_full_query(batch, row, scene, wanted)
        elif hits != 0:
            mover = local(batch.load_row(row, scene))
            move = clip_to_neighbours(mover, scene, copy(broad_phase.hit_masks[row]), wanted, dt, False)
            overlapping = mover.overlapping
        if not max(wanted.length_squared(), move.length_squared()) <= (MAX_MOVE_RADII * body.radius) ** 2:
            return False
        if floor.free_region.contains(move):
            move = floor.move_in_free_region(move)
        else:
            capsule = walking_capsule_of(batch.load_row(row, scene), floor)
            is_resolved, move, wall = move_by_floor_grid(scene.terrain, floor, capsule, move)
            if not is_resolved:
                return False
        velocity = clip_velocity(velocity, wanted, move.flat(), dt)
    if movement.traced:
        trace_fast_path(scene, batch.ids[row], start, move, wall)
    end = start + move
    transform.position = end
    transform.yaw = walks.yaw[row]
    movement.last_position = end
    movement.velocity = velocity
    movement.resting = False
    fell_out = send_move_events(scene, batch.ids[row], body, start, end, body.height, UP)
    if velocity == ZERO and walks.forward[row] == 0 and walks.right[row] == 0:
        movement.resting = not (overlapping or fell_out)
    return True


@jit(inline=False)
def _clip_by_full_query(batch: BodyBatch, row: int, scene: Scene, wanted: Vec3) -> tuple[Vec3, bool]:
    """The clipped move and whether the body overlaps another, for a row that the broad phase left unresolved."""
    mover = local(batch.load_row(row, scene))
    move = clip_to_bodies(mover, scene, wanted, scene.time.dt)
    return move, mover.overlapping
