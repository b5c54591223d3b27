"""The walking mode: along the floor at an unchanged horizontal speed, up and down steps, and along walls."""

import math

from warband.components.frames import UP, ZERO
from warband.components.movement import Floor, Mode, MoveOperation, Traced
from warband.components.terrain import Terrain
from warband.ecs import Entity, Mut, Point, Vec3, assign, copy, f32, jit
from warband.spatial.floor.among_obstacles import resolve_walk_among_obstacles, vertical_margin
from warband.spatial.floor.free_region import find_free_region, height_above_plane
from warband.spatial.floor.half_plane import HalfPlane, clip_to_half_planes
from warband.spatial.floor.walk import MAX_MOVE_RADII, resolve_walk
from warband.spatial.floor.walls import WalkingCapsule
from warband.systems.movement.acceleration import accelerate, acceleration_rates_of, clip_mover_velocity
from warband.systems.movement.body_collision import clip_to_bodies
from warband.systems.movement.collide_and_slide import advance
from warband.systems.movement.ground_probe import find_floor, floor_under_feet
from warband.systems.movement.ledge_guard import keeps_to_floor
from warband.systems.movement.mover_state import EPSILON, Mover, Scene, enter
from warband.systems.movement.stair_stepping import STEP_TOLERANCE, half_plane_of, step_up

MAX_SUBSTEPS = 256  # in one tick; past that, they grow longer
_LEDGE_DEFLECTIONS = ((0.8, 0.6), (0.8, -0.6), (0.28, 0.96), (0.28, -0.96))  # cosines and sines
_MAX_OUTWARD = 0.25  # a deflection that leads further out over the edge than this is not worth a sweep
_MIN_LEAN_COSINE = 0.9
MAX_DEFLECTIONS = 7  # in one substep; the rest of it is dropped


@jit(inline=False)
def walk(mover: Mut[Mover], scene: Scene, dt: f32) -> f32:
    """Walk for `dt` seconds, or until the floor ends. Returns the time that is left."""
    motion = mover.motion
    if motion.overrides:
        mover.velocity = mover.horizontal(motion.velocity)
    else:
        rates = acceleration_rates_of(mover.tuning, mover.top_speed(), mover.tuning.ground_friction)
        mover.velocity = accelerate(rates, mover.horizontal(mover.velocity), mover.direction, mover.throttle, dt)
    start = mover.position
    wanted = (mover.velocity + mover.horizontal(motion.additive)) * dt
    walked = _walk_in_substeps(mover, scene, clip_to_bodies(mover, scene, wanted, dt))
    clip_mover_velocity(mover, wanted * walked, mover.horizontal(mover.position - start), dt * walked)
    if not mover.floor.walkable:
        enter(mover, scene, Mode.FALLING)
    return dt * (1 - walked)


@jit
def _walk_in_substeps(mover: Mut[Mover], scene: Scene, move: Vec3) -> f32:
    """Split a move into substeps of a bounded length. Returns the fraction of the move that had a floor."""
    substeps = max(math.ceil(min(move.length() / (MAX_MOVE_RADII * mover.radius), MAX_SUBSTEPS)), 1)
    substep = move / f32(substeps)
    may_take_fast_path = substeps < MAX_SUBSTEPS and mover.is_upright()
    for number in range(substeps):
        start = mover.position
        platform = mover.floor.platform
        is_done = may_take_fast_path and _try_fast_path(mover, scene, substep)
        if not is_done and not _sweep_guarded_substep(mover, scene, substep):
            mover.floor.platform = platform  # the one that it is leaving
            return f32(number + 1) / f32(substeps)
        if mover.position == start:
            break
    return 1.0


@jit
def _try_fast_path(mover: Mut[Mover], scene: Scene, move: Vec3) -> bool:
    """Take a substep with no sweep, inside the body's free region or else by the floor grid. False if neither can."""
    wall = HalfPlane()
    if mover.floor.free_region.contains(move):
        move = mover.floor.move_in_free_region(move)
    else:
        capsule = walking_capsule_of(mover, mover.floor)
        is_resolved, move, wall = move_by_floor_grid(scene.terrain, mover.floor, capsule, move)
        if not is_resolved:
            return False
    if mover.traced:
        trace_fast_path(scene, mover.me, mover.position, move, wall)
    mover.position += move
    return True


@jit
def walking_capsule_of(mover: Mover, floor: Floor) -> WalkingCapsule:
    tuning = mover.tuning
    return WalkingCapsule(
        mover.position,
        mover.radius,
        mover.height,
        floor.contact_height,
        tuning.step_height,
        tuning.walkable,
        tuning.floor_gap,
    )


@jit(inline=False)
def move_by_floor_grid(
    terrain: Terrain, floor: Mut[Floor], capsule: WalkingCapsule, move: Vec3
) -> tuple[bool, Vec3, HalfPlane]:
    """Move by the floor grid. Returns whether that resolved it, the move made, and the wall that it slid along."""
    floor_grid = terrain.floor_grid
    triangles = terrain.geometry.triangles
    gap = capsule.floor_gap
    if floor.free_region.wall >= 0:
        wall = floor.free_region.wall_half_plane()
        slid = clip_to_half_planes(move, wall, HalfPlane())
        if floor.free_region.contains(slid):
            return True, floor.move_in_free_region(slid), wall
    elif floor.free_region.contains(ZERO):
        # A free region is most often left well inside its face. One made from here may contain the move.
        resting = _capsule_touching_floor(capsule, ZERO, floor.contact_height)
        renewed = find_free_region(
            floor_grid, terrain.geometry, resting, floor.triangle, move, HalfPlane(), must_contain_move=True
        )
        if renewed.contains(move):
            floor.free_region = renewed
            drift = height_above_plane(triangles[floor.triangle], capsule.foot, capsule.radius) - gap
            return True, floor.move_in_free_region(move) - UP * drift, HalfPlane()
    margin = vertical_margin(capsule)
    if terrain.is_near_obstacle(capsule.foot, capsule.radius + move.length(), margin, capsule.height + margin):
        end, wall = resolve_walk_among_obstacles(floor_grid, terrain.geometry, capsule, move)
        if end.is_resolved and end.triangle < 0 and end.normal.z < _MIN_LEAN_COSINE:
            return False, move, wall  # the ledge guard must see this step
    else:
        end = resolve_walk(floor_grid, triangles, capsule, move)
        wall = end.wall
    if end.is_resolved:
        assign(floor, Floor(True, True, gap, end.normal, end.contact_height, end.triangle))
        if end.on_face:
            resting = _capsule_touching_floor(capsule, end.move, end.contact_height)
            floor.free_region = find_free_region(
                floor_grid, terrain.geometry, resting, end.triangle, move, end.wall, must_contain_move=False
            )
    return end.is_resolved, end.move, wall


@jit
def _capsule_touching_floor(capsule: WalkingCapsule, move: Vec3, rise: f32) -> WalkingCapsule:
    """The capsule after a move, stretched down to touch the floor."""
    gap = capsule.floor_gap
    return WalkingCapsule(
        capsule.foot + move - UP * gap, capsule.radius, capsule.height + gap, rise + gap, capsule.step_height
    )


@jit(inline=False)
def trace_fast_path(scene: Scene, who: Entity, start: Point, move: Vec3, wall: HalfPlane) -> None:
    scene.traces.send(
        Traced(who, MoveOperation.SHORT_CUT, start, move, wall.source >= 0, f32(1), wall.normal, wall.source)
    )


@jit(inline=False)
def _sweep_guarded_substep(mover: Mut[Mover], scene: Scene, wanted: Vec3) -> bool:
    """As `_sweep_substep`, but a body that keeps to the floor slides along a ledge, or stops at it."""
    start = mover.position
    floor = copy(mover.floor)
    is_on_floor = _sweep_substep(mover, scene, wanted)
    if is_on_floor and not _leans_off_obstacle(mover, scene, floor):
        return True
    if not (floor.walkable and keeps_to_floor(mover, scene)):
        return is_on_floor
    outward = mover.horizontal(floor.normal)  # of the edge that it leans over, if it does
    for along, aside in _LEDGE_DEFLECTIONS:
        mover.position, mover.floor = start, floor
        if (wanted * along + mover.up.cross(wanted) * aside).dot(outward) > _MAX_OUTWARD * wanted.length():
            continue
        is_on_floor = _sweep_substep(mover, scene, (wanted * along + mover.up.cross(wanted) * aside) * along)
        if is_on_floor and not _leans_off_obstacle(mover, scene, floor):
            return True
    mover.position, mover.floor = start, floor
    return True


@jit
def _leans_off_obstacle(mover: Mover, scene: Scene, before: Floor) -> bool:
    """Whether it has gone so far out over an obstacle's edge that a slight move of the obstacle would drop it."""
    floor = mover.floor
    if not floor.is_on_obstacle():
        return False
    leans_further = floor.normal.dot(mover.up) < min(_MIN_LEAN_COSINE, before.normal.dot(mover.up) - EPSILON)
    return leans_further and floor_under_feet(mover, scene) == ZERO


@jit(inline=False)
def _sweep_substep(mover: Mut[Mover], scene: Scene, wanted: Vec3) -> bool:
    """Take a substep by sweeps. Returns whether it ends on walkable floor."""
    floor_normal = mover.floor.normal if mover.can_stand_on(mover.floor.normal) else mover.up
    contact = mover.position + mover.up * mover.floor.contact_height
    reach = mover.tuning.step_height + wanted.length() + STEP_TOLERANCE
    move = wanted
    half_plane = HalfPlane()
    for deflection in range(MAX_DEFLECTIONS):
        if move.length_squared() < EPSILON * EPSILON:
            break
        start = mover.position
        along_floor = move - mover.up * (move.dot(floor_normal) / floor_normal.dot(mover.up))
        hit = advance(mover, scene, along_floor, MoveOperation.SLIDE if deflection else MoveOperation.SWEEP)
        if not hit.found:
            break
        made = move * hit.fraction
        wanted -= made
        move -= made
        half_plane = half_plane.after_move(made)
        is_ramp = mover.can_stand_on(hit.normal)
        hit_plane = half_plane_of(mover, hit.normal, floor_normal)
        # Over rubble, one step does what would take many ramps.
        may_step = deflection >= 2 or not is_ramp
        if may_step and step_up(mover, scene, move, hit, hit_plane, mover.height_of(contact)):
            return True
        if is_ramp:
            floor_normal = hit.normal
        else:
            # The first obstacle may be a step that can be climbed once the move runs along the second.
            move = clip_to_half_planes(wanted, hit_plane, half_plane if deflection > 1 else HalfPlane())
            half_plane = hit_plane
    start = mover.position
    if find_floor(mover, scene, reach) and mover.height_of(contact) - mover.floor.contact_height > reach:
        # It rolled off a ledge that is higher than a step.
        mover.position = start
        mover.floor.walkable = False
    return mover.floor.walkable
