"""Dismounting: the transition steps that take a rider off its mount."""

import math

from warband.components.body import Blocking
from warband.components.effects import Effect, RemoveEffect
from warband.components.frames import UP, ZERO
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
from warband.ecs import Entity, Mut, Point, Vec3, copy, f32, heading, jit
from warband.spatial import Capsule
from warband.systems.clock import end_of_tick
from warband.systems.mounts.access import RidingAccess, move_rider
from warband.systems.mounts.placement import is_occupied, is_path_clear, is_taken, probe_exit
from warband.systems.mounts.summoning import despawn_companion
from warband.systems.movement.free_place import is_free, move_out_of_solids
from warband.systems.movement.swimming_and_flying import SWIM_START_IMMERSION

_EXIT_MARGIN = 0.1  # metres between a mount and a rider that has dismounted
_WAYS_ASIDE = 3  # the two sides and behind
_FLOATING_DEPTH = 0.65  # times a rider's height: how far its feet are under the surface as it slips into water
_ANCHOR_PLACES = 1024
_GOLDEN_ANGLE = 2.39996  # radians
_SPIRAL_PITCH = 1.4  # times a body's radius, which keeps the spiral's places over two radii apart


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
        found = ExitCandidate(_find_place_at_anchor(riding, who), ExitWay.ANCHOR)
    _unseat_rider(riding, request, found)


@jit(inline=False)
def _find_place_at_anchor(riding: RidingAccess, who: Entity) -> Point:
    """The first free standing place on a spiral round the recovery anchor, or else the anchor itself."""
    level = riding.level
    now = end_of_tick(level.time)
    body = riding.body.bodies[who]
    foot = move_out_of_solids(level.terrain, Capsule(level.terrain.recovery_anchor, body.radius, body.height), now)
    anchor = Capsule(foot, body.radius, body.height)
    for number in range(_ANCHOR_PLACES):
        aside = heading(f32(number) * _GOLDEN_ANGLE) * (_SPIRAL_PITCH * body.radius * math.sqrt(f32(number)))
        place = level.terrain.find_standing_place(anchor.moved(aside), now)
        there = Capsule(place.position, body.radius, body.height)
        if place.found and _is_vacant(riding, there, who) and not level.terrain.ray(anchor.centre(), aside, now).found:
            return place.position
    return foot


@jit
def _is_vacant(riding: RidingAccess, place: Capsule, who: Entity) -> bool:
    is_occupied_now = is_occupied(riding.level, place, who, 0, Blocking.ALL)
    return not is_occupied_now and not is_taken(riding.placed, place, who, 0, Blocking.ALL)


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
    for number in range(_WAYS_ASIDE + int(rule.contract == MovementContract.AQUATIC)):
        way = _nth_way(number, request.side)
        there = rider.moved(_exit_offset(way, rule, body.radius, seat.yaw))
        found = _record_candidate(exits, _probe_candidate(riding, way, there, seat.position, who))
        if found.fault == ExitFault.NONE:
            return found
    if may_drop and (mode == Mode.SWIMMING or mode == Mode.NONE):  # afloat, or the mount is gone from under it
        return _record_candidate(exits, ExitCandidate(rider.foot, ExitWay.IN_PLACE))
    found = _record_candidate(exits, _probe_last_safe(riding, who, rider, seat.position))
    if found.fault != ExitFault.NONE and riding.body.movement_table.kinds[body.kind].swim_speed > 0:
        for number in range(_WAYS_ASIDE):
            afloat = _probe_water(riding, exits.candidates[number], rider, seat.position, who)
            if afloat.fault == ExitFault.NONE:
                exits.count -= 1  # in place of the last, as there may be no room for more
                return _record_candidate(exits, afloat)
    return found


@jit(inline=False)
def _probe_water(riding: RidingAccess, dry: ExitCandidate, rider: Capsule, seat: Point, who: Entity) -> ExitCandidate:
    """Try to let a rider swim where it found water and nowhere to stand."""
    level = riding.level
    now = end_of_tick(level.time)
    surface = level.terrain.volumes.water_surface(dry.position + UP * 0.01)
    if (dry.fault == ExitFault.NO_FLOOR or dry.fault == ExitFault.DEEP_WATER) and surface > dry.position.z:
        for z in (min(dry.position.z, surface - _FLOATING_DEPTH * rider.height), dry.position.z):
            there = Capsule(dry.position.with_z(z), rider.radius, rider.height)
            has_room = is_free(level.terrain, there, now) and _is_vacant(riding, there, who)
            if has_room and is_path_clear(level, seat + UP * rider.radius, there.centre(), rider.radius):
                return ExitCandidate(there.foot, dry.way)
    return copy(dry)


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
    if found.fault == ExitFault.NONE and is_taken(riding.placed, place, who, 0, Blocking.ALL):
        return ExitCandidate(found.position, way, ExitFault.BLOCKED)
    return found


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
        movement.mode = _mode_on_foot(riding, who)
        movement.velocity = ZERO
    if session.travelled:
        session.view_offset = ZERO
    riding.body.bodies[who].blocking = session.blocking
    riding.placed.add(who, riding.body.capsule(who), riding.body.bodies[who].team, session.blocking)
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


@jit
def _mode_on_foot(riding: RidingAccess, who: Entity) -> Mode:
    body = riding.body.capsule(who)
    depth = riding.level.terrain.volumes.water_surface(body.foot + UP * 0.01) - body.foot.z
    if depth > SWIM_START_IMMERSION * body.height:
        return Mode.SWIMMING
    return Mode.NAV_WALKING if riding.rider.sessions[who].mode == Mode.NAV_WALKING else Mode.WALKING
