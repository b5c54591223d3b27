"""Headroom: keeps a ridden mount from going where its envelope does not fit. Movement sweeps only its own capsule.

The head, which is the sphere at the top of the envelope, is swept ahead, and the mount is slowed before it moves.
One sweep serves for several ticks: it is wider than the head by as much as the mount may stray from it.
"""

from warband.components.frames import UP, ZERO
from warband.components.intent import Intent
from warband.components.mounts.mount import HeadroomCache
from warband.components.movement import Mode, Movement
from warband.content.mounts.table import MountRule
from warband.ecs import Mut, Point, Vec3, clamp, f32, jit
from warband.spatial import Capsule
from warband.spatial.floor.grid import swept_radius
from warband.systems.mounts.steering import LocomotionAccess, set_stick

_HEAD_CLEARANCE = 0.02  # metres that the head stays short of a lintel
_SIDE_TOLERANCE = 0.03  # metres that a mount may be beside a cached segment
_HEIGHT_TOLERANCE = 0.2  # metres that it may be above or below one
_LOOKAHEAD_TICKS = 4.0  # the most that one check serves for
_MAX_SEGMENT = 0.6  # times its radius: a longer segment is more than the floor grid can answer for


@jit
def limit_by_headroom(
    rule: MountRule,
    headroom: Mut[HeadroomCache],
    foot: Point,
    floor: Vec3,
    direction: Vec3,
    intent: Mut[Intent],
    movement: Mut[Movement],
    params: LocomotionAccess,
) -> None:
    """Limit the stick and the velocity so that the head hits nothing. `direction` is that of the stick."""
    dt = params.time.dt
    move = movement.velocity * dt
    extra_move = rule.acceleration * dt * dt
    deviation = extra_move + (direction * move.length() - move).length() * min(rule.friction * dt, 1.0)  # at most
    if _is_in_cached_segment(headroom, foot + move, _SIDE_TOLERANCE - deviation):
        return
    if _check_and_cache_segment(rule, headroom, foot, move, deviation, params):
        return
    head = Capsule(
        foot + UP * (rule.envelope_height - 2 * rule.envelope_radius), rule.envelope_radius, 2 * rule.envelope_radius
    )
    reach = move.length() + extra_move + _HEAD_CLEARANCE
    walks = movement.mode == Mode.WALKING and floor.z > 0.1
    _clip_against_obstacles(head, reach, floor if walks else ZERO, intent, movement, params)
    if walks:
        _block_step_under_roof(rule, foot, reach, intent, movement, params)


@jit
def _is_in_cached_segment(headroom: HeadroomCache, foot: Point, width: f32) -> bool:
    offset = foot - headroom.start
    segment = headroom.segment
    beside = (offset - segment * clamp(offset.dot(segment) / max(segment.length_squared(), 1e-12), 0, 1)).flat()
    return (width > 0) & (beside.length_squared() < width * width) & (abs(offset.z) < _HEIGHT_TOLERANCE)


@jit
def _check_and_cache_segment(
    rule: MountRule, headroom: Mut[HeadroomCache], foot: Point, move: Vec3, deviation: f32, params: LocomotionAccess
) -> bool:
    """Whether there is room for this move, even up a step. If so, there is for a few more like it as well."""
    radius = rule.envelope_radius + _SIDE_TOLERANCE
    horizontal = move.flat()
    is_steady = deviation <= _SIDE_TOLERANCE and abs(move.z) <= _HEIGHT_TOLERANCE / _LOOKAHEAD_TICKS
    segment = (
        (horizontal * _LOOKAHEAD_TICKS).limited(max(_MAX_SEGMENT * radius, horizontal.length()))
        if is_steady
        else horizontal
    )
    head_base = foot + UP * (rule.envelope_height - 2 * radius)
    head_height = 2 * radius + max(_HEIGHT_TOLERANCE, rule.step_height)
    query_radius = swept_radius(radius, segment.length()) + deviation
    rise = abs(move.z) + deviation
    end = head_base + segment
    is_clear = params.terrain.floor_grid.is_clear(end, query_radius, rise, head_height + rise)
    if not is_clear or params.terrain.is_near_obstacle(end, query_radius, rise, head_height + rise):
        head = Capsule(head_base, radius, head_height)
        if not is_steady or params.terrain.sweep(head, segment, params.time.seconds).found:
            return False
    headroom.start = foot
    headroom.segment = segment
    return True


@jit(inline=False)
def _clip_against_obstacles(
    head: Capsule, reach: f32, floor: Vec3, intent: Mut[Intent], movement: Mut[Movement], params: LocomotionAccess
) -> None:
    """Remove from the velocity and the stick whatever leads into an obstacle. The move will lie between the two."""
    stick = intent.stick().with_z(intent.up)
    for _ in range(3):
        going = movement.velocity.normalized()
        wanted = stick.normalized()
        away = _obstacle_normal(head, going * reach, floor, params)
        if away == ZERO and (going - wanted).length_squared() > 1e-6:
            away = _obstacle_normal(head, wanted * reach, floor, params)
        if away == ZERO:
            return
        movement.velocity -= away * min(movement.velocity.dot(away), 0.0)
        stick -= away * min(stick.dot(away), 0.0)
        set_stick(intent, stick)
    _halt(intent, movement)  # in a corner


@jit
def _obstacle_normal(head: Capsule, move: Vec3, floor: Vec3, params: LocomotionAccess) -> Vec3:
    """The normal of what a move would hit, or zero. Both keep to the plane of the floor, if one is given."""
    if move == ZERO:
        return ZERO
    if floor != ZERO:
        move = move.with_z(-(move.x * floor.x + move.y * floor.y) / floor.z)
    hit = params.terrain.sweep(head, move, params.time.seconds)
    away = hit.normal if floor == ZERO else (hit.normal - floor * (hit.normal.z / floor.z)).flat().normalized()
    return away if hit.found and move.dot(away) < -1e-6 else ZERO


@jit(inline=False)
def _block_step_under_roof(
    rule: MountRule, foot: Point, reach: f32, intent: Mut[Intent], movement: Mut[Movement], params: LocomotionAccess
) -> None:
    """Under a low roof, take no step up that would lift the envelope into it."""
    ahead = foot + intent.stick().normalized() * reach
    now = params.time.seconds
    roof = params.terrain.ray(ahead + UP * rule.envelope_height, UP * rule.step_height, now)
    if roof.found:
        lifted = Capsule(ahead + UP * rule.step_height, rule.radius, rule.height)
        floor = params.terrain.sweep(lifted, UP * -rule.step_height, now)
        if floor.depth == 0 and 1 - floor.fraction > roof.fraction:
            _halt(intent, movement)


@jit
def _halt(intent: Mut[Intent], movement: Mut[Movement]) -> None:
    movement.velocity = Vec3(0, 0, min(movement.velocity.z, 0.0))
    set_stick(intent, ZERO)
