"""The steps that take a rider off its mount."""

from warband.components.body import Blocking
from warband.components.effects import Effect, RemoveEffect
from warband.components.mounts import Ask, Reins
from warband.components.movement import Mode
from warband.components.riders import Exits, Fault, MountRequest, Probe, Reason, State, Way
from warband.content.mount_table import MountRule
from warband.content.mounts import Contract, Profile
from warband.ecs import Entity, Mut, Point, Vec3, code_of, f32, heading, jit
from warband.spatial import Capsule
from warband.systems.mount_lease.spots import probe_exit
from warband.systems.mount_lease.stabling import put_away
from warband.systems.mount_lease.yard import STILL, Yard, end_of_tick, put

_MARGIN = 0.1  # metres between a mount and a rider that has stepped down


@jit
def is_action(ask: Ask) -> bool:
    return ask == Ask.ATTACK or ask == Ask.INTERACT


@jit
def rein_in(yard: Yard, request: MountRequest) -> Reason:
    if yard.riders[request.who].state == State.DISMOUNT_PENDING and is_action(yard.rides[request.who].pending.ask):
        return Reason.TRANSITION_BUSY  # only a higher priority supersedes
    return Reason.NONE if _find_exit(yard, request, forced=False).fault == Fault.NONE else Reason.NO_SAFE_EXIT


@jit
def step_down(yard: Yard, request: MountRequest) -> Reason:
    found = _find_exit(yard, request, forced=False)
    if found.fault != Fault.NONE:
        return Reason.NO_SAFE_EXIT
    was_its_companion = request.who in yard.stables and yard.stables[request.who].out == yard.rides[request.who].mount
    _unseat(yard, request, found)
    if is_action(request.ask):
        yard.rides[request.who].buffered = request.ask
    if request.ask == Ask.DISMISS and was_its_companion:
        put_away(yard, request.who)
    return Reason.NONE


@jit
def buffer(yard: Yard, request: MountRequest) -> Reason:
    ride = yard.rides[request.who]
    if ride.buffered != Ask.NONE:
        return Reason.TRANSITION_BUSY
    ride.buffered = request.ask
    return Reason.NONE


@jit
def throw(yard: Yard, request: MountRequest) -> None:
    who, ride = request.who, yard.rides[request.who]
    ride.buffered, ride.way = Ask.NONE, Way.IN_PLACE if ride.way == Way.ANCHOR else ride.way
    if ride.mount == 0:
        return
    found = Probe(yard.transforms[who].position, Way.IN_PLACE)
    if not ride.placed:
        found = _find_exit(yard, request, forced=True)
    if found.fault != Fault.NONE:
        terrain, body = yard.grounds.terrain, yard.bodies[who]
        anchor = Capsule(terrain.recovery_anchor, body.radius, body.height)
        spot = terrain.standing_place(anchor, end_of_tick(yard.grounds.time))
        found = Probe(spot.position if spot.found else anchor.foot, Way.ANCHOR)
    _unseat(yard, request, found)


@jit(inline=False)
def _find_exit(yard: Yard, request: MountRequest, forced: bool) -> Probe:
    """The first spot that is safe, or else the last that was tried."""
    who, ride, exits = request.who, yard.rides[request.who], yard.exits[request.who]
    body, seat, rule = yard.bodies[who], yard.transforms[who], yard.grounds.table.of(ride.kind)
    rider = Capsule(seat.position - rule.seat_offset(seat.yaw), body.radius, body.height)
    mode = yard.movements[ride.mount].mode if ride.mount in yard.mounts else Mode.NONE
    airborne = mode == Mode.FALLING or mode == Mode.FLYING
    exits.count = 0
    if airborne and not forced:
        return _noted(exits, Probe(rider.foot, Way.IN_PLACE, Fault.AIRBORNE))
    may_drop = forced and not yard.grounds.terrain.overlap(rider, end_of_tick(yard.grounds.time)).found
    if may_drop and (airborne or request.ask == Ask.DEEP_WATER or request.ask == Ask.FELL_OUT):
        return _noted(exits, Probe(rider.foot, Way.IN_PLACE))
    for number in range(4 if rule.contract == Contract.AQUATIC else 3):
        way = _way(number, request.side)
        there = rider.moved(_step(way, rule, body.radius, seat.yaw))
        found = _noted(exits, _probe(yard, way, there, seat.position, who))
        if found.fault == Fault.NONE:
            return found
    if may_drop and (mode == Mode.SWIMMING or mode == Mode.NONE):  # afloat, or the mount is gone from under it
        return _noted(exits, Probe(rider.foot, Way.IN_PLACE))
    return _noted(exits, _probe_last_safe(yard, who, rider, seat.position))


@jit
def _way(number: int, side: Way) -> Way:
    if number < 2:
        return Way.RIGHT if (side == Way.RIGHT) == (number == 0) else Way.LEFT
    return Way.BEHIND if number == 2 else Way.ASHORE


@jit
def _step(way: Way, rule: MountRule, radius: f32, yaw: f32) -> Vec3:
    ahead, clear = heading(yaw), rule.radius + radius + _MARGIN
    if way == Way.ASHORE:
        return ahead * (rule.radius + rule.aquatic.shore_reach)
    if way == Way.BEHIND:
        return ahead * -clear
    return Vec3(-ahead.y, ahead.x, 0) * (clear if way == Way.LEFT else -clear)


@jit
def _probe_last_safe(yard: Yard, who: Entity, rider: Capsule, seat: Point) -> Probe:
    mount = yard.rides[who].mount
    foot = yard.mounts[mount].last_safe if mount in yard.mounts else rider.foot
    if (foot - rider.foot).length() > yard.grounds.table.last_safe_within:
        return Probe(foot, Way.LAST_SAFE, Fault.TOO_FAR)
    return _probe(yard, Way.LAST_SAFE, Capsule(foot, rider.radius, rider.height), seat, who)


@jit(inline=False)
def _probe(yard: Yard, way: Way, rider: Capsule, seat: Point, who: Entity) -> Probe:
    found = probe_exit(yard.grounds, way, rider, seat, who)
    if found.fault == Fault.NONE and _is_just_taken(yard, Capsule(found.position, rider.radius, rider.height)):
        return Probe(found.position, way, Fault.BLOCKED)
    return found


@jit
def _is_just_taken(yard: Yard, spot: Capsule) -> bool:
    """By a rider who has stepped down on this tick, and whom the grid of neighbours still has on its seat."""
    grid = yard.grounds.neighbours.grid
    for other in grid.near(spot.foot, yard.grounds.table.last_safe_within + spot.radius + 2 * grid.widest + _MARGIN):
        was_seated = other.alive and other.blocking == code_of(Blocking.NOBODY) and other.entity in yard.rides
        if was_seated and yard.bodies[other.entity].blocking != Blocking.NOBODY:
            apart = yard.transforms[other.entity].position - spot.foot
            if apart.flat().length() < spot.radius + other.radius and -other.height < apart.z < spot.height:
                return True
    return False


@jit
def _noted(exits: Mut[Exits], probe: Probe) -> Probe:
    exits.probes[exits.count] = probe
    exits.count += 1
    return probe


@jit(inline=False)
def _unseat(yard: Yard, request: MountRequest, to: Probe) -> None:
    """Give the rider back to its own solver, and the mount back to its brain or to nothing."""
    who, ride, movement = request.who, yard.rides[request.who], yard.movements[request.who]
    put(yard, who, to.position)
    if to.way == Way.IN_PLACE and not ride.placed:
        movement.mode = Mode.FALLING  # at the mount's velocity; movement knows if that means swimming
    else:
        movement.mode = Mode.NAV_WALKING if ride.mode == Mode.NAV_WALKING else Mode.WALKING
        movement.velocity = STILL
    if ride.travelled:
        ride.shift = STILL
    yard.bodies[who].blocking = ride.blocking
    yard.removals.send(RemoveEffect(who, Effect.MOUNTED))
    if ride.mount in yard.mounts:
        mount = yard.mounts[ride.mount]
        mount.rider, mount.reins = 0, Reins(mount.yaw)
        if yard.grounds.table.of(ride.kind).profile == Profile.EPHEMERAL_UTILITY:
            yard.commands.despawn(ride.mount)
    ride.mount, ride.cause, ride.way = 0, request.ask, to.way
