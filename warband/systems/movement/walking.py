"""Walking: along the floor at an unchanged level speed, up and down steps, and along walls."""

import math

from warband.components.body import Blocking
from warband.components.movement import Deed, Floor, Mode, Traced
from warband.components.terrain import Terrain
from warband.ecs import Mut, Vec3, assign, f32, jit
from warband.spatial.floor_clearing import clearing_round
from warband.spatial.floor_fence import Fence, within_fences
from warband.spatial.floor_walk import LONGEST_STRIDE, stride
from warband.spatial.floor_walls import Walker
from warband.systems.movement.blocking import among_bodies, keep_apart
from warband.systems.movement.footing import find_floor
from warband.systems.movement.mover import TINY, UP, Mover, Scene, enter
from warband.systems.movement.sliding import advance
from warband.systems.movement.steering import keep_to, steer, steer_along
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
        mover.velocity = steer(mover, mover.level(mover.velocity), mover.stick, mover.tuning.ground_friction, dt)
    start, wanted = mover.position, (mover.velocity + mover.level(drive.extra)) * dt
    walked = _walk_in_strides(mover, scene, among_bodies(mover, scene, wanted, dt))
    keep_to(mover, wanted * walked, mover.level(mover.position - start), dt * walked)
    if not mover.floor.walkable:
        enter(mover, scene, Mode.FALLING)
    return dt * (1 - walked)


@jit
def stroll(mover: Mut[Mover], scene: Scene, floor: Mut[Floor], dt: f32) -> bool:
    """`walk` for an upright body that only its stick moves, if a short cut will do. Otherwise `floor` is unchanged.

    Nearly all moves are of this sort. It hands the mover to nothing that is compiled apart, so that stays in registers.
    """
    tuning, level = mover.tuning, mover.velocity.flat()
    # This does not wait for the steering, so the processor works on that and on the neighbours at once.
    longest = max(level.length(), min(mover.top_speed(), level.length() + tuning.acceleration * dt)) * dt
    if longest + tuning.parting_speed * dt > LONGEST_STRIDE * mover.radius:
        return False
    mover.velocity = steer_along(mover, level, mover.way, mover.push, tuning.ground_friction, dt)
    start, wanted = mover.position, mover.velocity * dt
    move = wanted if mover.blocking == Blocking.NOBODY else keep_apart(mover, scene, wanted, longest, dt)
    if not _take_short_cut(mover, scene, floor, move):
        return False
    keep_to(mover, wanted, (mover.position - start).flat(), dt)
    return True


@jit
def _walk_in_strides(mover: Mut[Mover], scene: Scene, move: Vec3) -> f32:
    """Returns the share of the move that had a floor."""
    strides = max(math.ceil(min(move.length() / (LONGEST_STRIDE * mover.radius), MOST_STRIDES)), 1)
    each, may_cut = move / f32(strides), strides < MOST_STRIDES and mover.is_upright()
    for number in range(strides):
        start, platform = mover.position, mover.floor.platform
        if not (may_cut and _take_short_cut(mover, scene, mover.floor, each)) and not _sweep_stride(mover, scene, each):
            mover.floor.platform = platform  # the one that it is leaving
            return f32(number + 1) / f32(strides)
        if mover.position == start:
            break
    return 1.0


@jit
def _take_short_cut(mover: Mut[Mover], scene: Scene, floor: Mut[Floor], move: Vec3) -> bool:
    """Across the body's clearing, or else by its baked cell."""
    tuning, normal, wall = mover.tuning, floor.normal, Fence()
    if floor.clearing.take(move):
        move = move.with_z((move.x * normal.x + move.y * normal.y) * (-1 / normal.z))
    else:
        walker = Walker(
            mover.position,
            mover.radius,
            mover.height,
            floor.rise,
            tuning.step_height,
            tuning.walkable,
            tuning.floor_gap,
        )
        known, move, wall = _stride_by_cell(scene.terrain, floor, walker, move)
        if not known:
            return False
    if mover.traced:
        scene.traces.send(
            Traced(mover.me, Deed.SHORT_CUT, mover.position, move, wall.what >= 0, f32(1), wall.normal, wall.what)
        )
    mover.position += move
    return True


@jit(inline=False)
def _stride_by_cell(terrain: Terrain, floor: Mut[Floor], walker: Walker, move: Vec3) -> tuple[bool, Vec3, Fence]:
    floors, triangles, gap = terrain.floors, terrain.geometry.triangles, walker.gap
    end = stride(floors, triangles, walker, move)
    if end.known:
        assign(floor, Floor(True, True, gap, end.normal, end.rise, end.floor.triangle))
        if end.on_face and end.wall.what < 0:
            resting = Walker(walker.foot + end.move - UP * gap, walker.radius, walker.height + gap)
            floor.clearing = clearing_round(floors, triangles, resting, end.floor, move)
    return end.known, end.move, end.wall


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
