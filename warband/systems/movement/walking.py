"""Walking: along the floor at an unchanged level speed, up and down steps, and along walls."""

import math

from warband.components.movement import Deed, Floor, Mode, Traced
from warband.components.terrain import Terrain
from warband.ecs import Entity, Mut, Point, Vec3, assign, f32, jit
from warband.spatial.floor_clearing import clearing_round, height_over
from warband.spatial.floor_fence import Fence, within_fences
from warband.spatial.floor_walk import LONGEST_STRIDE, stride
from warband.spatial.floor_walls import Walker
from warband.systems.movement.blocking import among_bodies
from warband.systems.movement.footing import find_floor
from warband.systems.movement.mover import STILL, TINY, UP, Mover, Scene, enter
from warband.systems.movement.sliding import advance
from warband.systems.movement.steering import grip_of, keep_to, steer_along
from warband.systems.movement.stepping import LEEWAY, fence_of, step_up

MOST_STRIDES = 256  # in one tick; past that, they grow longer
MOST_TURNS = 7  # in one stride; the rest of it is dropped


@jit(inline=False)
def walk(mover: Mut[Mover], scene: Scene, dt: f32) -> f32:
    """Walk for `dt` seconds, or until the floor ends. Returns the time that is left."""
    drive = mover.drive
    if drive.overrides:
        mover.velocity = mover.level(drive.velocity)
    else:
        grip = grip_of(mover.tuning, mover.top_speed(), mover.tuning.ground_friction)
        mover.velocity = steer_along(grip, mover.level(mover.velocity), mover.way, mover.push, dt)
    start, wanted = mover.position, (mover.velocity + mover.level(drive.extra)) * dt
    walked = _walk_in_strides(mover, scene, among_bodies(mover, scene, wanted, dt))
    keep_to(mover, wanted * walked, mover.level(mover.position - start), dt * walked)
    if not mover.floor.walkable:
        enter(mover, scene, Mode.FALLING)
    return dt * (1 - walked)


@jit
def _walk_in_strides(mover: Mut[Mover], scene: Scene, move: Vec3) -> f32:
    """Returns the share of the move that had a floor."""
    strides = max(math.ceil(min(move.length() / (LONGEST_STRIDE * mover.radius), MOST_STRIDES)), 1)
    each, may_cut = move / f32(strides), strides < MOST_STRIDES and mover.is_upright()
    for number in range(strides):
        start, platform = mover.position, mover.floor.platform
        if not (may_cut and _take_short_cut(mover, scene, each)) and not _sweep_stride(mover, scene, each):
            mover.floor.platform = platform  # the one that it is leaving
            return f32(number + 1) / f32(strides)
        if mover.position == start:
            break
    return 1.0


@jit
def _take_short_cut(mover: Mut[Mover], scene: Scene, move: Vec3) -> bool:
    """Across the body's clearing, or else by its baked cell."""
    wall = Fence()
    if mover.floor.clearing.holds(move):
        move = mover.floor.cross(move)
    else:
        known, move, wall = stride_by_cell(scene.terrain, mover.floor, walker_of(mover, mover.floor), move)
        if not known:
            return False
    if mover.traced:
        trace_short_cut(scene, mover.me, mover.position, move, wall)
    mover.position += move
    return True


@jit
def walker_of(mover: Mover, floor: Floor) -> Walker:
    tuning = mover.tuning
    return Walker(
        mover.position, mover.radius, mover.height, floor.rise, tuning.step_height, tuning.walkable, tuning.floor_gap
    )


@jit(inline=False)
def stride_by_cell(terrain: Terrain, floor: Mut[Floor], walker: Walker, move: Vec3) -> tuple[bool, Vec3, Fence]:
    """Whether the cell knows the answer; the move that is made; and the wall that it slides along."""
    floors, triangles, gap = terrain.floors, terrain.geometry.triangles, walker.gap
    if floor.clearing.wall >= 0:
        wall = floor.clearing.fence()
        slid = within_fences(move, wall, Fence())
        if floor.clearing.holds(slid):
            return True, floor.cross(slid), wall
    elif floor.clearing.holds(STILL):
        # A clearing is most often left well inside its face. One made from here may hold the move.
        resting = _resting(walker, STILL, floor.rise)
        renewed = clearing_round(floors, triangles, resting, floor.triangle, move, Fence(), must_hold=True)
        if renewed.holds(move):
            floor.clearing = renewed
            drift = height_over(triangles[floor.triangle], walker.foot, walker.radius) - gap
            return True, floor.cross(move) - UP * drift, Fence()
    end = stride(floors, triangles, walker, move)
    if end.known:
        assign(floor, Floor(True, True, gap, end.normal, end.rise, end.triangle))
        if end.on_face:
            resting = _resting(walker, end.move, end.rise)
            floor.clearing = clearing_round(floors, triangles, resting, end.triangle, move, end.wall, must_hold=False)
    return end.known, end.move, end.wall


@jit
def _resting(walker: Walker, move: Vec3, rise: f32) -> Walker:
    """After a move, and stretched down to touch the floor."""
    gap = walker.gap
    return Walker(walker.foot + move - UP * gap, walker.radius, walker.height + gap, rise + gap, walker.step)


@jit(inline=False)
def trace_short_cut(scene: Scene, who: Entity, start: Point, move: Vec3, wall: Fence) -> None:
    scene.traces.send(Traced(who, Deed.SHORT_CUT, start, move, wall.what >= 0, f32(1), wall.normal, wall.what))


@jit(inline=False)
def _sweep_stride(mover: Mut[Mover], scene: Scene, wanted: Vec3) -> bool:
    """One stride by sweeps. Says whether it ends on walkable floor."""
    floor = mover.floor.normal if mover.can_stand_on(mover.floor.normal) else mover.up
    foothold = mover.position + mover.up * mover.floor.rise
    reach, move, fence = mover.tuning.step_height + wanted.length() + LEEWAY, wanted, Fence()
    for turn in range(MOST_TURNS):
        if move.length_squared() < TINY * TINY:
            break
        start = mover.position
        along_floor = move - mover.up * (move.dot(floor) / floor.dot(mover.up))
        hit = advance(mover, scene, along_floor, Deed.SLIDE if turn else Deed.SWEEP)
        if not hit.found:
            break
        made = move * hit.fraction
        wanted, move, fence = wanted - made, move - made, fence.after(made)
        is_ramp, met = mover.can_stand_on(hit.normal), fence_of(mover, hit.normal, floor)
        # Over rubble, one step does what would take many ramps.
        if (turn >= 2 or not is_ramp) and step_up(mover, scene, move, hit, met, mover.height_of(foothold)):
            return True
        if is_ramp:
            floor = hit.normal
        else:
            # The first obstacle may be a step that can be climbed once the move runs along the second.
            move, fence = within_fences(wanted, met, fence if turn > 1 else Fence()), met
    start = mover.position
    if find_floor(mover, scene, reach) and mover.height_of(foothold) - mover.floor.rise > reach:
        mover.position, mover.floor.walkable = start, False  # it rolled off a ledge that is higher than a step
    return mover.floor.walkable
