"""Headroom: keeps a ridden mount from going where its envelope does not fit. Movement sweeps only its own capsule.

The head, which is the sphere at the top of the envelope, is swept ahead, and the mount is slowed before it moves.
One sweep serves for several ticks, at the price that the head may graze a lintel by up to `_WIDTH`.
"""

from warband.components.intent import Intent
from warband.components.mounts import Headroom
from warband.components.movement import Mode, Movement
from warband.content.mount_table import MountRule
from warband.ecs import Mut, Point, Vec3, clamp, f32, jit
from warband.spatial import Capsule
from warband.spatial.floor import swept_radius
from warband.systems.mount_lease.steering import DriveParams, set_stick
from warband.systems.mount_lease.yard import UP, ZERO

_GAP = 0.02  # metres that the head stays short of a lintel
_WIDTH, _RISE = 0.03, 0.2  # metres that a mount may be beside, and above or below, a checked segment
_HEAD_SHRINK = 0.005  # metres
_LOOKAHEAD_TICKS = 4.0  # ticks that one check serves for, at most
_MAX_SEGMENT = 0.6  # times its radius: a longer segment is more than the floor grid can answer for


@jit
def limit_by_headroom(
    rule: MountRule,
    headroom: Mut[Headroom],
    foot: Point,
    floor: Vec3,
    direction: Vec3,
    intent: Mut[Intent],
    movement: Mut[Movement],
    params: DriveParams,
) -> None:
    """Limit the stick and the velocity so that the head hits nothing. `direction` is that of the stick."""
    dt = params.time.dt
    move = movement.velocity * dt
    gained = rule.acceleration * dt * dt
    deviation = gained + (direction * move.length() - move).length() * min(rule.friction * dt, 1.0)  # at most
    if _is_within(headroom, foot + move, _WIDTH - deviation) or _look_ahead(
        rule, headroom, foot, move, deviation, params
    ):
        return
    head = Capsule(
        foot + UP * (rule.envelope_height - 2 * rule.envelope_radius), rule.envelope_radius, 2 * rule.envelope_radius
    )
    reach = move.length() + gained + _GAP
    walks = movement.mode == Mode.WALKING and floor.z > 0.1
    _stop_short(head, reach, floor if walks else ZERO, intent, movement, params)
    if walks:
        _stay_below(rule, foot, reach, intent, movement, params)


@jit
def _is_within(headroom: Headroom, foot: Point, width: f32) -> bool:
    offset = foot - headroom.start
    segment = headroom.stretch
    beside = (offset - segment * clamp(offset.dot(segment) / max(segment.length_squared(), 1e-12), 0, 1)).flat()
    return (width > 0) & (beside.length_squared() < width * width) & (abs(offset.z) < _RISE)


@jit
def _look_ahead(
    rule: MountRule, headroom: Mut[Headroom], foot: Point, move: Vec3, deviation: f32, params: DriveParams
) -> bool:
    """Whether there is room for this move, even up a step. If so, there is for a few more like it as well."""
    radius = rule.envelope_radius
    horizontal = move.flat()
    is_steady = deviation <= _WIDTH and abs(move.z) <= _RISE / _LOOKAHEAD_TICKS
    segment = (
        (horizontal * _LOOKAHEAD_TICKS).limited(max(_MAX_SEGMENT * radius, horizontal.length()))
        if is_steady
        else horizontal
    )
    head_base = foot + UP * (rule.envelope_height - 2 * radius)
    tall = 2 * radius + max(_RISE, rule.step_height)
    wide, rise = swept_radius(radius, segment.length()) + deviation, abs(move.z) + deviation
    if not params.terrain.floors.is_clear(head_base + segment, wide, rise, tall + rise):
        head = Capsule(head_base, radius - _HEAD_SHRINK, tall)  # so as to pass a wall that the mount is running along
        if not is_steady or params.terrain.sweep(head, segment, params.time.seconds).found:
            return False
    headroom.start, headroom.stretch = foot, segment
    return True


@jit(inline=False)
def _stop_short(
    head: Capsule, reach: f32, floor: Vec3, intent: Mut[Intent], movement: Mut[Movement], params: DriveParams
) -> None:
    """Remove from the velocity and the stick whatever leads into an obstacle. The move will lie between the two."""
    stick = intent.stick().with_z(intent.up)
    for _ in range(3):
        going, wanted = movement.velocity.normalized(), stick.normalized()
        away = _obstacle(head, going * reach, floor, params)
        if away == ZERO and (going - wanted).length_squared() > 1e-6:
            away = _obstacle(head, wanted * reach, floor, params)
        if away == ZERO:
            return
        movement.velocity -= away * min(movement.velocity.dot(away), 0.0)
        stick -= away * min(stick.dot(away), 0.0)
        set_stick(intent, stick)
    _halt(intent, movement)  # in a corner


@jit
def _obstacle(head: Capsule, move: Vec3, floor: Vec3, params: DriveParams) -> Vec3:
    """The normal of what a move would hit, or zero. Both keep to the plane of the floor, if one is given."""
    if move == ZERO:
        return ZERO
    if floor != ZERO:
        move = move.with_z(-(move.x * floor.x + move.y * floor.y) / floor.z)
    hit = params.terrain.sweep(head, move, params.time.seconds)
    away = hit.normal if floor == ZERO else (hit.normal - floor * (hit.normal.z / floor.z)).flat().normalized()
    return away if hit.found and move.dot(away) < -1e-6 else ZERO


@jit(inline=False)
def _stay_below(
    rule: MountRule, foot: Point, reach: f32, intent: Mut[Intent], movement: Mut[Movement], params: DriveParams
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
