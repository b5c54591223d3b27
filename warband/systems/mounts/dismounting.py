"""Dismounting: the transition steps that take a rider off its mount."""

from warband.components.body import Blocking
from warband.components.effects import Effect, RemoveEffect
from warband.components.mounts.mount import MountControls, RequestKind
from warband.components.mounts.rider import (
    ExitCandidate,
    ExitFault,
    ExitSearch,
    ExitWay,
    FailureReason,
    MountRequest,
    SessionState,
)
from warband.components.movement import Mode
from warband.content.mounts.schema import MountProfile, MovementContract
from warband.content.mounts.table import MountRule
from warband.ecs import Entity, Mut, Point, Vec3, code_of, f32, heading, jit
from warband.spatial import Capsule
from warband.systems.clock import end_of_tick
from warband.systems.mounts.access import ZERO, RidingAccess, move_rider
from warband.systems.mounts.placement import probe_exit
from warband.systems.mounts.summoning import despawn_companion

_EXIT_MARGIN = 0.1  # metres between a mount and a rider that has dismounted


@jit
def is_action(ask: RequestKind) -> bool:
    return ask == RequestKind.ATTACK or ask == RequestKind.INTERACT


@jit
def check_exit(riding: RidingAccess, request: MountRequest) -> FailureReason:
    """Check that there is a safe exit."""
    is_pending = riding.rider.riders[request.who].state == SessionState.DISMOUNT_PENDING
    if is_pending and is_action(riding.rider.sessions[request.who].pending.ask):
        return FailureReason.TRANSITION_BUSY  # only a higher priority supersedes
    found = _find_exit(riding, request, forced=False)
    return FailureReason.NONE if found.fault == ExitFault.NONE else FailureReason.NO_SAFE_EXIT


@jit
def take_exit(riding: RidingAccess, request: MountRequest) -> FailureReason:
    """Take the first safe exit, and release the control lease."""
    found = _find_exit(riding, request, forced=False)
    if found.fault != ExitFault.NONE:
        return FailureReason.NO_SAFE_EXIT
    was_its_companion = (
        request.who in riding.rider.owned_mounts
        and riding.rider.owned_mounts[request.who].active_companion == riding.rider.sessions[request.who].mount
    )
    _unseat_rider(riding, request, found)
    if is_action(request.ask):
        riding.rider.sessions[request.who].buffered = request.ask
    if request.ask == RequestKind.DISMISS and was_its_companion:
        despawn_companion(riding, request.who)
    return FailureReason.NONE


@jit
def buffer_action(riding: RidingAccess, request: MountRequest) -> FailureReason:
    """Keep an action until the rider is on foot."""
    session = riding.rider.sessions[request.who]
    if session.buffered != RequestKind.NONE:
        return FailureReason.TRANSITION_BUSY
    session.buffered = request.ask
    return FailureReason.NONE


@jit
def force_exit(riding: RidingAccess, request: MountRequest) -> None:
    """Leave the seat, safely or not, and drop any buffered action."""
    who = request.who
    session = riding.rider.sessions[who]
    session.buffered = RequestKind.NONE
    session.way = ExitWay.IN_PLACE if session.way == ExitWay.ANCHOR else session.way
    if session.mount == 0:
        return
    found = ExitCandidate(riding.body.transforms[who].position, ExitWay.IN_PLACE)
    if not session.placed:
        found = _find_exit(riding, request, forced=True)
    if found.fault != ExitFault.NONE:
        terrain = riding.level.terrain
        body = riding.body.bodies[who]
        anchor = Capsule(terrain.recovery_anchor, body.radius, body.height)
        place = terrain.find_standing_place(anchor, end_of_tick(riding.level.time))
        found = ExitCandidate(place.position if place.found else anchor.foot, ExitWay.ANCHOR)
    _unseat_rider(riding, request, found)


@jit(inline=False)
def _find_exit(riding: RidingAccess, request: MountRequest, forced: bool) -> ExitCandidate:
    """The first candidate that is safe, or else the last that was tried."""
    who = request.who
    session = riding.rider.sessions[who]
    exits = riding.rider.exits[who]
    body = riding.body.bodies[who]
    seat = riding.body.transforms[who]
    rule = riding.level.table.rule_of(session.kind)
    rider = Capsule(seat.position - rule.seat_offset(seat.yaw), body.radius, body.height)
    mode = riding.body.movements[session.mount].mode if session.mount in riding.mount.mounts else Mode.NONE
    airborne = mode == Mode.FALLING or mode == Mode.FLYING
    exits.count = 0
    if airborne and not forced:
        return _record_candidate(exits, ExitCandidate(rider.foot, ExitWay.IN_PLACE, ExitFault.AIRBORNE))
    may_drop = forced and not riding.level.terrain.overlap(rider, end_of_tick(riding.level.time)).found
    if may_drop and (airborne or request.ask == RequestKind.DEEP_WATER or request.ask == RequestKind.FELL_OUT):
        return _record_candidate(exits, ExitCandidate(rider.foot, ExitWay.IN_PLACE))
    for number in range(4 if rule.contract == MovementContract.AQUATIC else 3):
        way = _nth_way(number, request.side)
        there = rider.moved(_exit_offset(way, rule, body.radius, seat.yaw))
        found = _record_candidate(exits, _probe_candidate(riding, way, there, seat.position, who))
        if found.fault == ExitFault.NONE:
            return found
    if may_drop and (mode == Mode.SWIMMING or mode == Mode.NONE):  # afloat, or the mount is gone from under it
        return _record_candidate(exits, ExitCandidate(rider.foot, ExitWay.IN_PLACE))
    return _record_candidate(exits, _probe_last_safe(riding, who, rider, seat.position))


@jit
def _nth_way(number: int, side: ExitWay) -> ExitWay:
    if number < 2:
        return ExitWay.RIGHT if (side == ExitWay.RIGHT) == (number == 0) else ExitWay.LEFT
    return ExitWay.BEHIND if number == 2 else ExitWay.ASHORE


@jit
def _exit_offset(way: ExitWay, rule: MountRule, radius: f32, yaw: f32) -> Vec3:
    ahead = heading(yaw)
    clear = rule.radius + radius + _EXIT_MARGIN
    if way == ExitWay.ASHORE:
        return ahead * (rule.radius + rule.aquatic.shore_reach)
    if way == ExitWay.BEHIND:
        return ahead * -clear
    return Vec3(-ahead.y, ahead.x, 0) * (clear if way == ExitWay.LEFT else -clear)


@jit
def _probe_last_safe(riding: RidingAccess, who: Entity, rider: Capsule, seat: Point) -> ExitCandidate:
    mount = riding.rider.sessions[who].mount
    foot = riding.mount.mounts[mount].last_safe_position if mount in riding.mount.mounts else rider.foot
    if (foot - rider.foot).length() > riding.level.table.last_safe_within:
        return ExitCandidate(foot, ExitWay.LAST_SAFE, ExitFault.TOO_FAR)
    return _probe_candidate(riding, ExitWay.LAST_SAFE, Capsule(foot, rider.radius, rider.height), seat, who)


@jit(inline=False)
def _probe_candidate(riding: RidingAccess, way: ExitWay, rider: Capsule, seat: Point, who: Entity) -> ExitCandidate:
    found = probe_exit(riding.level, way, rider, seat, who)
    place = Capsule(found.position, rider.radius, rider.height)
    if found.fault == ExitFault.NONE and _was_taken_this_tick(riding, place):
        return ExitCandidate(found.position, way, ExitFault.BLOCKED)
    return found


@jit
def _was_taken_this_tick(riding: RidingAccess, place: Capsule) -> bool:
    """Whether a rider dismounted there on this tick. The neighbour grid still has such a rider on its seat."""
    grid = riding.level.neighbours.grid
    reach = riding.level.table.last_safe_within + place.radius + 2 * grid.max_radius + _EXIT_MARGIN
    for other in grid.near(place.foot, reach):
        was_seated = (
            other.alive and other.blocking == code_of(Blocking.NOBODY) and other.entity in riding.rider.sessions
        )
        if was_seated and riding.body.bodies[other.entity].blocking != Blocking.NOBODY:
            apart = riding.body.transforms[other.entity].position - place.foot
            if apart.flat().length() < place.radius + other.radius and -other.height < apart.z < place.height:
                return True
    return False


@jit
def _record_candidate(exits: Mut[ExitSearch], probe: ExitCandidate) -> ExitCandidate:
    exits.candidates[exits.count] = probe
    exits.count += 1
    return probe


@jit(inline=False)
def _unseat_rider(riding: RidingAccess, request: MountRequest, to: ExitCandidate) -> None:
    """Give the rider back to the movement stage, and the mount back to its AI, or despawn it."""
    who = request.who
    session = riding.rider.sessions[who]
    movement = riding.body.movements[who]
    move_rider(riding, who, to.position)
    if to.way == ExitWay.IN_PLACE and not session.placed:
        movement.mode = Mode.FALLING  # at the mount's velocity; movement knows if that means swimming
    else:
        movement.mode = Mode.NAV_WALKING if session.mode == Mode.NAV_WALKING else Mode.WALKING
        movement.velocity = ZERO
    if session.travelled:
        session.view_offset = ZERO
    riding.body.bodies[who].blocking = session.blocking
    riding.effects.removals.send(RemoveEffect(who, Effect.MOUNTED))
    if session.mount in riding.mount.mounts:
        mount = riding.mount.mounts[session.mount]
        mount.rider = 0
        mount.controls = MountControls(mount.yaw)
        if riding.level.table.rule_of(session.kind).profile == MountProfile.EPHEMERAL_UTILITY:
            riding.commands.despawn(session.mount)
    session.mount = 0
    session.cause = request.ask
    session.way = to.way
