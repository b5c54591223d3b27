"""The session state machine: each request and time-out is looked up in the table of transitions, and carried out."""

import math

from warband.components.body import Body
from warband.components.effects import INSTANT
from warband.components.mounts import Ask
from warband.components.riders import (
    NO_KIND,
    Dismounted,
    Exits,
    Mounted,
    MountRequest,
    Reason,
    Receipts,
    Ride,
    Rider,
    SessionChanged,
    Stable,
    State,
    Status,
    TimedOut,
    Way,
)
from warband.content.mount_table import WORDS, MountTable
from warband.content.mounts import Profile
from warband.ecs import Commands, Entity, Lookup, Reader, Time, Writer, bundle, copy, f64, jit, local, system
from warband.systems.mount_lease.boarding import claim_mount, is_within_reach, seat_rider
from warband.systems.mount_lease.leaving import buffer_action, check_exit, force_exit, take_exit
from warband.systems.mount_lease.receipts import HistoryAccess, answer, is_new_request
from warband.systems.mount_lease.stabling import despawn_companion
from warband.systems.mount_lease.transitions import Lifecycle, Step, Transition, Trigger
from warband.systems.mount_lease.yard import RidingAccess

LINGER = 1.0  # seconds for which a session that is over keeps its components, for the view's blend and for diagnosis


@bundle
class OpenSessionsParams:
    table: MountTable
    riders: Lookup[Rider]
    sessions: Lookup[Ride]
    histories: Lookup[Receipts]
    owned_mounts: Lookup[Stable]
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
        params.commands.add(who, Ride(due=params.time.seconds + LINGER), Exits())
    if request.id > 0 and who not in params.histories:
        params.commands.add(who, Receipts())
    kind = params.riders[who].summons
    if kind != NO_KIND and table.of(kind).profile != Profile.EPHEMERAL_UTILITY and who not in params.owned_mounts:
        owned = local(Stable())
        for word in range(WORDS):
            owned.entitled[word] = table.entitlements[params.bodies[who].kind * WORDS + word]
        params.commands.add(who, owned)


@bundle
class SessionEvents:
    changes: Writer[SessionChanged]
    mountings: Writer[Mounted]
    dismountings: Writer[Dismounted]


@bundle
class LifecycleParams:
    lifecycle: Lifecycle
    riding: RidingAccess
    history: HistoryAccess
    events: SessionEvents


@system
def run_lifecycle(requests: Reader[MountRequest], time_outs: Reader[TimedOut], params: LifecycleParams) -> None:
    """Handle requests before time-outs, so that none commits on the tick that one of higher priority arrives."""
    riding = params.riding
    for sent in requests:
        if sent.who in riding.rider.sessions:
            request = local(copy(sent))
            rider = riding.rider.riders[sent.who]
            if request.id <= 0:
                rider.last_made = rider.last_made - 1 if rider.last_made > -(2**31) else -1
                request.id = rider.last_made
            if is_new_request(params.history, request):
                _handle_request(params, request)
            if rider.state == State.RECOVERING and riding.rider.sessions[sent.who].due <= riding.level.time.seconds:
                _time_out(params, sent.who)
    for timed in time_outs:
        if timed.who in riding.rider.sessions and riding.rider.riders[timed.who].revision == timed.revision:
            _time_out(params, timed.who)


@jit
def _is_pending(state: State) -> bool:
    return state == State.SUMMON_PENDING or state == State.DISMOUNT_PENDING


@jit
def _handle_request(params: LifecycleParams, request: MountRequest) -> None:
    riding = params.riding
    session = riding.rider.sessions[request.who]
    state = riding.rider.riders[request.who].state
    rule = params.lifecycle.rule_for(request.ask)
    transition = params.lifecycle.transition(state, rule.trigger)
    reason = _run_step(riding, transition, request)
    if reason != Reason.NONE:
        answer(params.history, request, Status.REJECTED, reason)
        return
    if _is_pending(state):
        answer(params.history, session.pending, Status.SUPERSEDED, rule.supersedes_with)
    if _is_pending(transition.then):
        session.pending = request
    else:
        answer(params.history, request, Status.ACCEPTED, Reason.NONE)
    _enter(params, request.who, transition.then)


@jit(inline=False)
def _time_out(params: LifecycleParams, who: Entity) -> None:
    riding = params.riding
    session = riding.rider.sessions[who]
    state = riding.rider.riders[who].state
    if state == State.SUMMON_PENDING and _is_still_coming(riding, who):
        return
    transition = params.lifecycle.transition(state, Trigger.TIME)
    session.pending.who = who
    reason = _run_step(riding, transition, session.pending)
    if _is_pending(state):
        status = Status.ACCEPTED if reason == Reason.NONE else Status.REJECTED
        answer(params.history, session.pending, status, reason)
    _enter(params, who, transition.then if reason == Reason.NONE else transition.otherwise)


@jit
def _is_still_coming(riding: RidingAccess, who: Entity) -> bool:
    """A summon waits for a companion that was called from nearby. If that takes too long, it is rebuilt instead."""
    session = riding.rider.sessions[who]
    if (
        session.pending.ask != Ask.SUMMON
        or session.awaited not in riding.mount.mounts
        or is_within_reach(riding, who, session.awaited)
    ):
        return False
    return riding.level.time.seconds < session.due + riding.level.table.of(session.kind).following.patience


@jit(inline=False)
def _run_step(riding: RidingAccess, transition: Transition, request: MountRequest) -> Reason:
    step = transition.step
    if step == Step.REFUSE:
        return transition.refusal
    if step == Step.CLAIM:
        return claim_mount(riding, request)
    if step == Step.SEAT:
        return seat_rider(riding, request)
    if step == Step.CHECK_EXIT:
        return check_exit(riding, request)
    if step == Step.TAKE_EXIT:
        return take_exit(riding, request)
    if step == Step.BUFFER:
        return buffer_action(riding, request)
    if step == Step.DESPAWN_COMPANION:
        return despawn_companion(riding, request.who)
    if step == Step.FORCE_EXIT:
        force_exit(riding, request)
    if step == Step.CLOSE:
        riding.commands.remove(request.who, Ride, Exits)
    return Reason.NONE


@jit(inline=False)
def _enter(params: LifecycleParams, who: Entity, state: State) -> None:
    riding = params.riding
    rider = riding.rider.riders[who]
    session = riding.rider.sessions[who]
    time = riding.level.time
    if state == rider.state:
        return
    rider.revision += 1
    params.events.changes.send(SessionChanged(who, rider.state, state, rider.revision))
    rider.state = state
    session.entered = time.tick
    session.due = time.seconds + _duration(riding.level.table, session, state) - INSTANT
    if state == State.MOUNTED and session.announced == 0:
        session.announced = session.mount
        params.events.mountings.send(Mounted(who, session.mount))
    if state == State.ON_FOOT and session.announced != 0:
        params.events.dismountings.send(Dismounted(who, session.announced, session.cause, session.way))
        session.announced = 0


@jit
def _duration(table: MountTable, session: Ride, state: State) -> f64:
    if state == State.ON_FOOT:
        return LINGER
    if state == State.MOUNTED:
        return math.inf
    if state == State.RECOVERING:
        return f64(table.recovery_time) if session.way == Way.ANCHOR else 0.0
    rule = table.of(session.kind)
    if state == State.SUMMON_PENDING or state == State.MOUNTING:
        return rule.summon_time if state == State.SUMMON_PENDING else rule.mounting_time
    return rule.rein_in_time if state == State.DISMOUNT_PENDING else rule.dismounting_time
