"""The session state machine: each request and time-out is looked up in the table of transitions, and carried out."""

import math

from warband.components.body import Body
from warband.components.effects import TIME_EPSILON
from warband.components.mounts.mount import RequestKind
from warband.components.mounts.rider import (
    NO_KIND,
    Dismounted,
    ExitSearch,
    ExitWay,
    FailureReason,
    Mounted,
    MountRequest,
    OwnedMounts,
    RequestHistory,
    RequestStatus,
    RideInterrupted,
    Rider,
    RideSession,
    SessionChanged,
    SessionState,
    SessionTimedOut,
)
from warband.content.mounts.schema import MountProfile
from warband.content.mounts.table import ENTITLEMENT_WORDS, MountTable
from warband.ecs import Commands, Entity, Lookup, Mut, Reader, Time, Writer, bundle, copy, f64, i32, jit, local, system
from warband.systems.mounts.access import RidingAccess
from warband.systems.mounts.dismounting import buffer_action, check_exit, force_exit, take_exit
from warband.systems.mounts.mounting import claim_mount, is_within_reach, seat_rider
from warband.systems.mounts.request_history import HistoryAccess, is_new_request, report_outcome
from warband.systems.mounts.summoning import despawn_companion
from warband.systems.mounts.transitions import LifecycleTable, Transition, TransitionStep, Trigger

SESSION_LINGER_SECONDS = 1.0  # an ended session keeps its components this long, for the view's blend and diagnosis


@bundle
class OpenSessionsParams:
    table: MountTable
    riders: Lookup[Rider]
    sessions: Lookup[RideSession]
    histories: Lookup[RequestHistory]
    owned_mounts: Lookup[OwnedMounts]
    bodies: Lookup[Body]
    commands: Commands
    time: Time


@system
def open_sessions(request: MountRequest, params: OpenSessionsParams) -> None:
    """Give a rider the rare components that its request needs."""
    who = request.who
    table = params.table
    if who not in params.riders:
        return
    if who not in params.sessions:
        params.commands.add(who, RideSession(times_out_at=params.time.seconds + SESSION_LINGER_SECONDS), ExitSearch())
    if request.id > 0 and who not in params.histories:
        params.commands.add(who, RequestHistory())
    kind = params.riders[who].summons
    if (
        kind != NO_KIND
        and table.rule_of(kind).profile != MountProfile.EPHEMERAL_UTILITY
        and who not in params.owned_mounts
    ):
        owned = local(OwnedMounts())
        for word in range(ENTITLEMENT_WORDS):
            owned.entitled[word] = table.entitlements[params.bodies[who].kind * ENTITLEMENT_WORDS + word]
        params.commands.add(who, owned)


@bundle
class SessionEventAccess:
    changes: Writer[SessionChanged]
    mountings: Writer[Mounted]
    dismountings: Writer[Dismounted]


@bundle
class RunLifecycleParams:
    lifecycle: LifecycleTable
    riding: RidingAccess
    history: HistoryAccess
    events: SessionEventAccess


@system
def run_lifecycle(
    requests: Reader[MountRequest], time_outs: Reader[SessionTimedOut], params: RunLifecycleParams
) -> None:
    """Handle requests before time-outs, so that none commits on the tick that one of higher priority arrives."""
    riding = params.riding
    riding.placed.bodies.clear()
    for sent in requests:
        if sent.who in riding.rider.sessions:
            request = local(copy(sent))
            rider = riding.rider.riders[sent.who]
            if request.id <= 0:
                request.id = _next_internal_id(rider)
            if is_new_request(params.history, request):
                _handle_request(params, request)
            if (
                rider.state == SessionState.RECOVERING
                and riding.rider.sessions[sent.who].times_out_at <= riding.level.time.seconds
            ):
                _handle_time_out(params, sent.who)
    for time_out in time_outs:
        if time_out.who in riding.rider.sessions and riding.rider.riders[time_out.who].revision == time_out.revision:
            _handle_time_out(params, time_out.who)


@system
def end_interrupted_rides(interrupted: RideInterrupted, params: RunLifecycleParams) -> None:
    """Force an exit on the tick of its cause. Every state that is in a session makes the same transition for it."""
    riding = params.riding
    who = interrupted.who
    request = MountRequest(who, interrupted.cause, _next_internal_id(riding.rider.riders[who]))
    force_exit(riding, request)
    _accept_request(params, request, SessionState.RECOVERING)
    if riding.rider.sessions[who].times_out_at <= riding.level.time.seconds:
        _enter_state(params, who, SessionState.ON_FOOT)


@jit
def _next_internal_id(rider: Mut[Rider]) -> i32:
    rider.last_internal_id = rider.last_internal_id - 1 if rider.last_internal_id > -(2**31) else -1
    return rider.last_internal_id


@jit
def _is_pending(state: SessionState) -> bool:
    return state == SessionState.SUMMON_PENDING or state == SessionState.DISMOUNT_PENDING


@jit
def _handle_request(params: RunLifecycleParams, request: MountRequest) -> None:
    riding = params.riding
    state = riding.rider.riders[request.who].state
    transition = params.lifecycle.transition(state, params.lifecycle.rule_for(request.ask).trigger)
    reason = _run_step(riding, transition, request)
    if reason == FailureReason.NONE:
        _accept_request(params, request, transition.next_state)
    else:
        report_outcome(params.history, request, RequestStatus.REJECTED, reason)


@jit
def _accept_request(params: RunLifecycleParams, request: MountRequest, next_state: SessionState) -> None:
    session = params.riding.rider.sessions[request.who]
    if _is_pending(params.riding.rider.riders[request.who].state):
        reason = params.lifecycle.rule_for(request.ask).supersedes_with
        report_outcome(params.history, session.pending, RequestStatus.SUPERSEDED, reason)
    if _is_pending(next_state):
        session.pending = request
    else:
        report_outcome(params.history, request, RequestStatus.ACCEPTED, FailureReason.NONE)
    _enter_state(params, request.who, next_state)


@jit(inline=False)
def _handle_time_out(params: RunLifecycleParams, who: Entity) -> None:
    riding = params.riding
    session = riding.rider.sessions[who]
    state = riding.rider.riders[who].state
    if state == SessionState.SUMMON_PENDING and _is_waiting_for_companion(riding, who):
        return
    transition = params.lifecycle.transition(state, Trigger.TIME)
    session.pending.who = who
    reason = _run_step(riding, transition, session.pending)
    if _is_pending(state):
        status = RequestStatus.ACCEPTED if reason == FailureReason.NONE else RequestStatus.REJECTED
        report_outcome(params.history, session.pending, status, reason)
    _enter_state(params, who, transition.next_state if reason == FailureReason.NONE else transition.state_on_failure)


@jit
def _is_waiting_for_companion(riding: RidingAccess, who: Entity) -> bool:
    """A summon waits for a companion that was called from nearby. If that takes too long, it is rebuilt instead."""
    session = riding.rider.sessions[who]
    if (
        session.pending.ask != RequestKind.SUMMON
        or session.awaited_mount not in riding.mount.mounts
        or is_within_reach(riding, who, session.awaited_mount)
    ):
        return False
    patience = riding.level.table.rule_of(session.kind).following.patience
    return riding.level.time.seconds < session.times_out_at + patience


@jit(inline=False)
def _run_step(riding: RidingAccess, transition: Transition, request: MountRequest) -> FailureReason:
    step = transition.step
    if step == TransitionStep.REFUSE:
        return transition.refusal
    if step == TransitionStep.CLAIM:
        return claim_mount(riding, request)
    if step == TransitionStep.SEAT:
        return seat_rider(riding, request)
    if step == TransitionStep.CHECK_EXIT:
        return check_exit(riding, request)
    if step == TransitionStep.TAKE_EXIT:
        return take_exit(riding, request)
    if step == TransitionStep.BUFFER:
        return buffer_action(riding, request)
    if step == TransitionStep.DESPAWN_COMPANION:
        return despawn_companion(riding, request.who)
    if step == TransitionStep.FORCE_EXIT:
        force_exit(riding, request)
    if step == TransitionStep.CLOSE:
        riding.commands.remove(request.who, RideSession, ExitSearch)
    return FailureReason.NONE


@jit(inline=False)
def _enter_state(params: RunLifecycleParams, who: Entity, state: SessionState) -> None:
    riding = params.riding
    rider = riding.rider.riders[who]
    session = riding.rider.sessions[who]
    time = riding.level.time
    if state == rider.state:
        return
    rider.revision += 1
    params.events.changes.send(SessionChanged(who, rider.state, state, rider.revision))
    rider.state = state
    riding.body.movements[who].is_changing_body = state != SessionState.ON_FOOT and state != SessionState.MOUNTED
    session.entered_tick = time.tick
    session.times_out_at = time.seconds + _state_duration(riding.level.table, session, state) - TIME_EPSILON
    if state == SessionState.MOUNTED and session.announced_mount == 0:
        session.announced_mount = session.mount
        params.events.mountings.send(Mounted(who, session.mount))
    if state == SessionState.ON_FOOT and session.announced_mount != 0:
        params.events.dismountings.send(Dismounted(who, session.announced_mount, session.cause, session.way))
        session.announced_mount = 0


@jit
def _state_duration(table: MountTable, session: RideSession, state: SessionState) -> f64:
    if state == SessionState.ON_FOOT:
        return SESSION_LINGER_SECONDS
    if state == SessionState.MOUNTED:
        return math.inf
    if state == SessionState.RECOVERING:
        return f64(table.recovery_time) if session.way == ExitWay.ANCHOR else 0.0
    rule = table.rule_of(session.kind)
    if state == SessionState.SUMMON_PENDING or state == SessionState.MOUNTING:
        return rule.summon_time if state == SessionState.SUMMON_PENDING else rule.mounting_time
    return rule.rein_in_time if state == SessionState.DISMOUNT_PENDING else rule.dismounting_time
