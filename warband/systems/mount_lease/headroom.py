"""The solver sweeps only a mount's own capsule. This keeps a ridden one from going where its envelope cannot.

It looks ahead with the head, which is the ball at the top of the envelope, and reins the mount in before it moves.
One look serves for several ticks, at the price that the head may graze a lintel by up to `_WIDTH`.
"""

from warband.components.intent import Intent
from warband.components.mounts import Headroom
from warband.components.movement import Mode, Movement
from warband.content.mount_table import MountRule
from warband.ecs import Mut, Point, Vec3, clamp, f32, jit
from warband.spatial import Capsule
from warband.spatial.floor import swept_radius
from warband.systems.mount_lease.steering import Road, set_stick
from warband.systems.mount_lease.yard import STILL, UP

_GAP = 0.02  # metres that the head stays short of a lintel
_WIDTH, _RISE = 0.03, 0.2  # metres that a mount may be beside, and above or below, a stretch that has been checked
_THINNER = 0.005  # metres
_AHEAD = 4.0  # ticks that one check serves for, at most
_LONGEST = 0.6  # times its radius: a longer stretch is more than the baked cells can answer for


@jit
def mind_head(
    rule: MountRule,
    headroom: Mut[Headroom],
    foot: Point,
    floor: Vec3,
    way: Vec3,
    intent: Mut[Intent],
    movement: Mut[Movement],
    road: Road,
) -> None:
    """`way` is the direction of the stick in `intent`."""
    dt = road.time.dt
    move, gained = movement.velocity * dt, rule.acceleration * dt * dt
    astray = gained + (way * move.length() - move).length() * min(rule.friction * dt, 1.0)  # the most, from that move
    if _is_within(headroom, foot + move, _WIDTH - astray) or _look_ahead(rule, headroom, foot, move, astray, road):
        return
    head = Capsule(
        foot + UP * (rule.envelope_height - 2 * rule.envelope_radius), rule.envelope_radius, 2 * rule.envelope_radius
    )
    reach, walks = move.length() + gained + _GAP, movement.mode == Mode.WALKING and floor.z > 0.1
    _stop_short(head, reach, floor if walks else STILL, intent, movement, road)
    if walks:
        _stay_below(rule, foot, reach, intent, movement, road)


@jit
def _is_within(headroom: Headroom, foot: Point, width: f32) -> bool:
    offset, stretch = foot - headroom.start, headroom.stretch
    beside = (offset - stretch * clamp(offset.dot(stretch) / max(stretch.length_squared(), 1e-12), 0, 1)).flat()
    return (width > 0) & (beside.length_squared() < width * width) & (abs(offset.z) < _RISE)


@jit
def _look_ahead(rule: MountRule, headroom: Mut[Headroom], foot: Point, move: Vec3, astray: f32, road: Road) -> bool:
    """Whether there is room for this move, even up a step. If so, there is for a few more like it as well."""
    radius, level, is_steady = rule.envelope_radius, move.flat(), astray <= _WIDTH and abs(move.z) <= _RISE / _AHEAD
    stretch = (level * _AHEAD).limited(max(_LONGEST * radius, level.length())) if is_steady else level
    chin, tall = foot + UP * (rule.envelope_height - 2 * radius), 2 * radius + max(_RISE, rule.step_height)
    wide, rise = swept_radius(radius, stretch.length()) + astray, abs(move.z) + astray
    if not road.terrain.floors.is_clear(chin + stretch, wide, rise, tall + rise):
        head = Capsule(chin, radius - _THINNER, tall)  # so as to pass a wall that the mount is running along
        if not is_steady or road.terrain.sweep(head, stretch, road.time.seconds).found:
            return False
    headroom.start, headroom.stretch = foot, stretch
    return True


@jit(inline=False)
def _stop_short(
    head: Capsule, reach: f32, floor: Vec3, intent: Mut[Intent], movement: Mut[Movement], road: Road
) -> None:
    """The move will lie between the velocity and the stick, so take from both whatever leads into an obstacle."""
    stick = intent.stick().with_z(intent.up)
    for _ in range(3):
        going, wanted = movement.velocity.normalized(), stick.normalized()
        away = _obstacle(head, going * reach, floor, road)
        if away == STILL and (going - wanted).length_squared() > 1e-6:
            away = _obstacle(head, wanted * reach, floor, road)
        if away == STILL:
            return
        movement.velocity -= away * min(movement.velocity.dot(away), 0.0)
        stick -= away * min(stick.dot(away), 0.0)
        set_stick(intent, stick)
    _halt(intent, movement)  # in a corner


@jit
def _obstacle(head: Capsule, move: Vec3, floor: Vec3, road: Road) -> Vec3:
    """The way out of what a move would hit, or zero. Both keep to the plane of the floor, if one is given."""
    if move == STILL:
        return STILL
    if floor != STILL:
        move = move.with_z(-(move.x * floor.x + move.y * floor.y) / floor.z)
    hit = road.terrain.sweep(head, move, road.time.seconds)
    away = hit.normal if floor == STILL else (hit.normal - floor * (hit.normal.z / floor.z)).flat().normalized()
    return away if hit.found and move.dot(away) < -1e-6 else STILL


@jit(inline=False)
def _stay_below(
    rule: MountRule, foot: Point, reach: f32, intent: Mut[Intent], movement: Mut[Movement], road: Road
) -> None:
    """Under a low roof, take no step up that would lift the envelope into it."""
    ahead, now = foot + intent.stick().normalized() * reach, road.time.seconds
    roof = road.terrain.ray(ahead + UP * rule.envelope_height, UP * rule.step_height, now)
    if roof.found:
        lifted = Capsule(ahead + UP * rule.step_height, rule.radius, rule.height)
        floor = road.terrain.sweep(lifted, UP * -rule.step_height, now)
        if floor.depth == 0 and 1 - floor.fraction > roof.fraction:
            _halt(intent, movement)


@jit
def _halt(intent: Mut[Intent], movement: Mut[Movement]) -> None:
    movement.velocity = Vec3(0, 0, min(movement.velocity.z, 0.0))
    set_stick(intent, STILL)
