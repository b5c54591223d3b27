"""The steps that put a rider on a mount."""

from warband.components.body import Blocking
from warband.components.effects import ApplyEffect, Effect
from warband.components.mounts import NO_SKIN, Ask, Balk, Balked
from warband.components.movement import Mode
from warband.components.riders import MAX_COMPANIONS, NO_KIND, MountRequest, Reason, State
from warband.components.tags import Tag
from warband.content.mount_table import MountRule
from warband.content.mounts import Contract, Profile
from warband.ecs import Entity, Point, jit, struct, u16
from warband.spatial import Capsule
from warband.systems.mount_lease.spots import is_clear_way, room_for_mount, summon_spot, surroundings
from warband.systems.mount_lease.stabling import bring_about
from warband.systems.mount_lease.yard import UP, Yard, put


@struct
class Plan:
    """How a request to mount could be met, or why it cannot."""

    refusal: Reason = Reason.NONE
    kind: u16 = NO_KIND
    standing: Entity = 0  # the mount, if it is there to be mounted
    foot: Point = Point(0, 0, 0)  # of that, or of a new one


@jit
def call(yard: Yard, request: MountRequest) -> Reason:
    who = request.who
    plan = _plan(yard, request)
    if plan.refusal == Reason.NONE:
        ride = yard.rides[who]
        ride.kind, ride.awaited = plan.kind, plan.standing
        if plan.standing:
            yard.mounts[plan.standing].claimant = who
        else:
            ride.awaited = _companion_that_can_come(yard, who, plan.kind)
    return plan.refusal


@jit
def seat(yard: Yard, request: MountRequest) -> Reason:
    who = request.who
    plan = _plan(yard, request)
    if plan.refusal != Reason.NONE:
        return plan.refusal
    ride, body, movement, rule = (
        yard.rides[who],
        yard.bodies[who],
        yard.movements[who],
        yard.grounds.table.of(plan.kind),
    )
    if plan.standing:
        ride.mount, yard.transforms[who].yaw = plan.standing, yard.transforms[plan.standing].yaw
        yard.mounts[ride.mount].rider, yard.bodies[ride.mount].team = who, body.team
    else:
        ride.mount = bring_about(yard, who, rule, plan.foot)
    put(yard, who, plan.foot + rule.seat_offset(yard.transforms[who].yaw))
    ride.kind, ride.blocking, ride.mode, ride.reins.sprint = plan.kind, body.blocking, movement.mode, False
    body.blocking, body.height, movement.mode = Blocking.NOBODY, yard.tunings.kinds[body.kind].height, Mode.NONE
    yard.applications.send(ApplyEffect(who, Effect.MOUNTED))
    return Reason.NONE


@jit(inline=False)
def _plan(yard: Yard, request: MountRequest) -> Plan:
    who, summons = request.who, request.ask == Ask.SUMMON
    refusal = _loadout_refusal(yard, who) if summons else _target_refusal(yard, who, request.target)
    if refusal != Reason.NONE:
        return Plan(refusal)
    rule = yard.grounds.table.of(yard.riders[who].summons if summons else yard.bodies[request.target].kind)
    mount = _companion_that_can_come(yard, who, rule.kind) if summons else request.target
    refusal = _rider_refusal(yard, who, rule, summons)
    if refusal == Reason.NONE and mount in yard.tempers:
        refusal = _animal_refusal(yard, who, mount, rule)
    if refusal != Reason.NONE:
        return Plan(refusal)
    if mount and is_within_reach(yard, who, mount):
        foot = yard.transforms[mount].position
        if room_for_mount(yard.grounds, rule, foot).found:
            return Plan(Reason.NONE, rule.kind, mount, foot)
    if not summons:
        return Plan(Reason.NO_VALID_SPAWN)
    body, transform = yard.bodies[who], yard.transforms[who]
    spot = summon_spot(yard.grounds, rule, _capsule(yard, who), who, body.team, transform.yaw)
    return Plan(Reason.NONE if spot.found else Reason.NO_VALID_SPAWN, rule.kind, 0, spot.position)


@jit
def _capsule(yard: Yard, who: Entity) -> Capsule:
    return Capsule(yard.transforms[who].position, yard.bodies[who].radius, yard.bodies[who].height)


@jit
def _loadout_refusal(yard: Yard, who: Entity) -> Reason:
    rider, table = yard.riders[who], yard.grounds.table
    if rider.summons == NO_KIND or (rider.skin != NO_SKIN and table.skins[rider.skin] != rider.summons):
        return Reason.INVALID_LOADOUT
    rule = table.of(rider.summons)
    if who not in yard.stables:
        return Reason.NONE if table.is_born_entitled(yard.bodies[who].kind, rule.number) else Reason.NOT_ENTITLED
    stable = yard.stables[who]
    if not stable.is_entitled(rule.number):
        return Reason.NOT_ENTITLED
    is_full = rule.profile != Profile.EPHEMERAL_UTILITY and stable.row_of(rule.kind) == MAX_COMPANIONS
    return Reason.INVALID_LOADOUT if is_full else Reason.NONE


@jit
def _target_refusal(yard: Yard, who: Entity, mount: Entity) -> Reason:
    if mount not in yard.mounts or not yard.bodies[mount].alive or yard.mounts[mount].trouble != Ask.NONE:
        return Reason.TARGET_INVALID
    if mount in yard.companions and yard.companions[mount].owner != 0 and yard.companions[mount].owner != who:
        return Reason.NOT_ENTITLED
    if yard.mounts[mount].rider != 0 or _is_claimed(yard, who, mount):
        return Reason.CONTROL_LEASE_FAILED
    return Reason.NONE if is_within_reach(yard, who, mount) else Reason.TARGET_INVALID


@jit
def _is_claimed(yard: Yard, who: Entity, mount: Entity) -> bool:
    """By another rider's pending request. Of two that ask on one tick, the lower id gets it."""
    rival = yard.mounts[mount].claimant
    if rival == who or rival not in yard.rides or yard.riders[rival].state != State.SUMMON_PENDING:
        return False
    ride = yard.rides[rival]
    return ride.awaited == mount and (rival < who or ride.entered < yard.grounds.time.tick)


@jit
def _rider_refusal(yard: Yard, who: Entity, rule: MountRule, summons: bool) -> Reason:
    tags, mode, grounds = yard.tags[who], yard.movements[who].mode, yard.grounds
    afloat = mode == Mode.SWIMMING and rule.contract == Contract.AQUATIC
    upright = who not in yard.gravities or yard.gravities[who].up == UP
    stands = upright and (afloat or mode == Mode.WALKING or mode == Mode.NAV_WALKING)
    if not (stands and yard.bodies[who].alive) or tags.has(Tag.DISABLED) or tags.has(Tag.DASHING):
        return Reason.INVALID_RIDER_STATE
    if tags.has(Tag.STRIKING) or grounds.time.seconds < yard.riders[who].calm_at:
        return Reason.COMBAT_BLOCKED
    around = surroundings(grounds.table, grounds.terrain, _capsule(yard, who))
    if around.force_dismount:
        return Reason.FORCE_DISMOUNT_ZONE
    return Reason.NO_SUMMON_ZONE if summons and around.no_summon else Reason.NONE


@jit
def _animal_refusal(yard: Yard, who: Entity, mount: Entity, rule: MountRule) -> Reason:
    temper = yard.tempers[mount]
    is_lame = temper.injury >= rule.temperament.lame_from
    if not is_lame and not temper.is_afraid(rule.temperament.courage):
        return Reason.NONE
    yard.balks.send(Balked(mount, who, Balk.LAME if is_lame else Balk.AFRAID))
    return Reason.MOUNT_REFUSED


@jit
def _companion_that_can_come(yard: Yard, who: Entity, kind: int) -> Entity:
    """The rider's companion of this kind, if that is in the world, and neither lost nor in trouble."""
    if who not in yard.stables or yard.stables[who].out not in yard.mounts:
        return 0
    mount = yard.stables[who].out
    distance = (yard.transforms[mount].position - yard.transforms[who].position).length()
    is_near = distance < yard.grounds.table.of(kind).following.lost_beyond
    is_well = yard.bodies[mount].alive and yard.mounts[mount].trouble == Ask.NONE
    return mount if is_near and is_well and yard.bodies[mount].kind == kind else 0


@jit(inline=False)
def is_within_reach(yard: Yard, who: Entity, mount: Entity) -> bool:
    rider, other = _capsule(yard, who), _capsule(yard, mount)
    gap = (other.foot - rider.foot).length() - rider.radius - other.radius
    return gap <= yard.grounds.table.reach and is_clear_way(yard.grounds, rider.centre(), other.centre(), rider.radius)
