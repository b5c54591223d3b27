"""The one place where a session changes state: it looks each request up in the table of transitions, and obeys."""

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
from warband.ecs import Commands, Entity, Lookup, Reader, Time, bundle, copy, f64, jit, local, system
from warband.systems.mount_lease.boarding import call, is_within_reach, seat
from warband.systems.mount_lease.leaving import buffer, rein_in, step_down, throw
from warband.systems.mount_lease.receipts import answer, is_to_be_heard
from warband.systems.mount_lease.stabling import put_away
from warband.systems.mount_lease.transitions import Step, Transition, Trigger
from warband.systems.mount_lease.yard import Yard

LINGER = 1.0  # seconds for which a session that is over keeps its components, for the view's glide and for diagnosis


@bundle
class _Opening:
    table: MountTable
    riders: Lookup[Rider]
    rides: Lookup[Ride]
    receipts: Lookup[Receipts]
    stables: Lookup[Stable]
    bodies: Lookup[Body]
    commands: Commands
    time: Time


@system
def open_sessions(request: MountRequest, opening: _Opening) -> None:
    """Give a rider the rare components that its request needs."""
    who, table = request.who, opening.table
    if who not in opening.riders:
        return
    if who not in opening.rides:
        opening.commands.add(who, Ride(due=opening.time.seconds + LINGER), Exits())
    if request.id > 0 and who not in opening.receipts:
        opening.commands.add(who, Receipts())
    kind = opening.riders[who].summons
    if kind != NO_KIND and table.of(kind).profile != Profile.EPHEMERAL_UTILITY and who not in opening.stables:
        stable = local(Stable())
        for word in range(WORDS):
            stable.entitled[word] = table.entitlements[opening.bodies[who].kind * WORDS + word]
        opening.commands.add(who, stable)


@system
def run_lifecycle(requests: Reader[MountRequest], time_outs: Reader[TimedOut], yard: Yard) -> None:
    """All of a tick's requests come before the clock, so none commits on the tick that a higher one arrives."""
    for sent in requests:
        if sent.who in yard.rides:
            request, rider = local(copy(sent)), yard.riders[sent.who]
            if request.id <= 0:
                rider.last_made = rider.last_made - 1 if rider.last_made > -(2**31) else -1
                request.id = rider.last_made
            if is_to_be_heard(yard, request):
                _hear(yard, request)
            if rider.state == State.RECOVERING and yard.rides[sent.who].due <= yard.grounds.time.seconds:
                _time_out(yard, sent.who)
    for timed in time_outs:
        if timed.who in yard.rides and yard.riders[timed.who].revision == timed.revision:
            _time_out(yard, timed.who)


@jit
def _is_pending(state: State) -> bool:
    return state == State.SUMMON_PENDING or state == State.DISMOUNT_PENDING


@jit
def _hear(yard: Yard, request: MountRequest) -> None:
    ride, state, meaning = yard.rides[request.who], yard.riders[request.who].state, yard.lifecycle.meaning(request.ask)
    transition = yard.lifecycle.transition(state, meaning.trigger)
    reason = _take(yard, transition, request)
    if reason != Reason.NONE:
        answer(yard, request, Status.REJECTED, reason)
        return
    if _is_pending(state):
        answer(yard, ride.pending, Status.SUPERSEDED, meaning.supersedes_with)
    if _is_pending(transition.then):
        ride.pending = request
    else:
        answer(yard, request, Status.ACCEPTED, Reason.NONE)
    _enter(yard, request.who, transition.then)


@jit(inline=False)
def _time_out(yard: Yard, who: Entity) -> None:
    ride, state = yard.rides[who], yard.riders[who].state
    if state == State.SUMMON_PENDING and _is_still_coming(yard, who):
        return
    transition = yard.lifecycle.transition(state, Trigger.TIME)
    ride.pending.who = who
    reason = _take(yard, transition, ride.pending)
    if _is_pending(state):
        answer(yard, ride.pending, Status.ACCEPTED if reason == Reason.NONE else Status.REJECTED, reason)
    _enter(yard, who, transition.then if reason == Reason.NONE else transition.otherwise)


@jit
def _is_still_coming(yard: Yard, who: Entity) -> bool:
    """A summon waits for a companion that was called from nearby. If that takes too long, it is rebuilt instead."""
    ride = yard.rides[who]
    if ride.pending.ask != Ask.SUMMON or ride.awaited not in yard.mounts or is_within_reach(yard, who, ride.awaited):
        return False
    return yard.grounds.time.seconds < ride.due + yard.grounds.table.of(ride.kind).following.patience


@jit(inline=False)
def _take(yard: Yard, transition: Transition, request: MountRequest) -> Reason:
    step = transition.step
    if step == Step.REFUSE:
        return transition.refusal
    if step == Step.CALL:
        return call(yard, request)
    if step == Step.SEAT:
        return seat(yard, request)
    if step == Step.REIN_IN:
        return rein_in(yard, request)
    if step == Step.STEP_DOWN:
        return step_down(yard, request)
    if step == Step.BUFFER:
        return buffer(yard, request)
    if step == Step.PUT_AWAY:
        return put_away(yard, request.who)
    if step == Step.THROW:
        throw(yard, request)
    if step == Step.CLOSE:
        yard.commands.remove(request.who, Ride, Exits)
    return Reason.NONE


@jit(inline=False)
def _enter(yard: Yard, who: Entity, state: State) -> None:
    rider, ride, time = yard.riders[who], yard.rides[who], yard.grounds.time
    if state == rider.state:
        return
    rider.revision += 1
    yard.changes.send(SessionChanged(who, rider.state, state, rider.revision))
    rider.state, ride.entered = state, time.tick
    ride.due = time.seconds + _duration(yard.grounds.table, ride, state) - INSTANT
    if state == State.MOUNTED and ride.announced == 0:
        ride.announced = ride.mount
        yard.mountings.send(Mounted(who, ride.mount))
    if state == State.ON_FOOT and ride.announced != 0:
        yard.dismountings.send(Dismounted(who, ride.announced, ride.cause, ride.way))
        ride.announced = 0


@jit
def _duration(table: MountTable, ride: Ride, state: State) -> f64:
    if state == State.ON_FOOT:
        return LINGER
    if state == State.MOUNTED:
        return math.inf
    if state == State.RECOVERING:
        return f64(table.recovery_time) if ride.way == Way.ANCHOR else 0.0
    rule = table.of(ride.kind)
    if state == State.SUMMON_PENDING or state == State.MOUNTING:
        return rule.summon_time if state == State.SUMMON_PENDING else rule.mounting_time
    return rule.rein_in_time if state == State.DISMOUNT_PENDING else rule.dismounting_time
