"""Mounting: the transition steps that put a rider on a mount."""

from warband.components.body import Blocking
from warband.components.effects import ApplyEffect, Effect
from warband.components.frames import UP
from warband.components.mounts.mount import NO_SKIN, Balked, BalkReason, RequestKind
from warband.components.mounts.rider import MAX_COMPANIONS, NO_KIND, FailureReason, MountRequest, SessionState
from warband.components.movement import Mode
from warband.components.tags import Tag
from warband.content.mounts.schema import MountProfile, MovementContract
from warband.content.mounts.table import MountRule
from warband.ecs import Entity, Point, copy, jit, struct, u16
from warband.systems.mounts.access import RidingAccess, move_rider
from warband.systems.mounts.placement import (
    find_room_for_mount,
    find_summon_position,
    is_path_clear,
    sample_environment,
)
from warband.systems.mounts.summoning import recorded_temper, spawn_mount


@struct
class MountPlan:
    """How a request to mount could be met, or why it cannot."""

    refusal: FailureReason = FailureReason.NONE
    kind: u16 = NO_KIND
    standing: Entity = 0  # the mount, if it is there to be mounted
    foot: Point = Point(0, 0, 0)  # of that mount, or of a new one


@jit
def claim_mount(riding: RidingAccess, request: MountRequest) -> FailureReason:
    """Check that the rider may mount, and claim the mount if it exists."""
    who = request.who
    plan = _plan_mounting(riding, request)
    if plan.refusal == FailureReason.NONE:
        session = riding.rider.sessions[who]
        session.kind = plan.kind
        session.awaited_mount = plan.standing
        if plan.standing:
            riding.mount.mounts[plan.standing].claimant = who
        else:
            session.awaited_mount = _available_companion(riding, who, plan.kind)
    return plan.refusal


@jit
def seat_rider(riding: RidingAccess, request: MountRequest) -> FailureReason:
    """Check again, spawn the mount if need be, and give the rider its seat and the control lease."""
    who = request.who
    plan = _plan_mounting(riding, request)
    if plan.refusal != FailureReason.NONE:
        return plan.refusal
    session = riding.rider.sessions[who]
    body = riding.body.bodies[who]
    movement = riding.body.movements[who]
    rule = riding.level.table.rule_of(plan.kind)
    if plan.standing:
        session.mount = plan.standing
        riding.body.transforms[who].yaw = riding.body.transforms[plan.standing].yaw
        riding.mount.mounts[session.mount].rider = who
        riding.body.bodies[session.mount].team = body.team
    else:
        session.mount = spawn_mount(riding, who, rule, plan.foot)
    move_rider(riding, who, plan.foot + rule.seat_offset(riding.body.transforms[who].yaw))
    session.kind = plan.kind
    session.blocking = body.blocking
    session.mode = movement.mode
    session.controls.sprint = False
    body.blocking = Blocking.NOBODY
    body.height = riding.body.movement_table.kinds[body.kind].height
    movement.mode = Mode.NONE
    riding.effects.applications.send(ApplyEffect(who, Effect.MOUNTED))
    return FailureReason.NONE


@jit(inline=False)
def _plan_mounting(riding: RidingAccess, request: MountRequest) -> MountPlan:
    who = request.who
    summons = request.ask == RequestKind.SUMMON
    refusal = _loadout_refusal(riding, who) if summons else _target_refusal(riding, who, request.target)
    if refusal != FailureReason.NONE:
        return MountPlan(refusal)
    kind = riding.rider.riders[who].summons if summons else riding.body.bodies[request.target].kind
    rule = riding.level.table.rule_of(kind)
    mount = _available_companion(riding, who, rule.kind) if summons else request.target
    refusal = _rider_refusal(riding, who, rule, summons)
    if refusal == FailureReason.NONE and rule.profile == MountProfile.DEEP_ANIMAL:
        refusal = _animal_refusal(riding, who, mount, rule)
    if refusal != FailureReason.NONE:
        return MountPlan(refusal)
    if mount and is_within_reach(riding, who, mount):
        foot = riding.body.transforms[mount].position
        if find_room_for_mount(riding.level, rule, foot).found:
            return MountPlan(FailureReason.NONE, rule.kind, mount, foot)
    if not summons:
        return MountPlan(FailureReason.NO_VALID_SPAWN)
    body = riding.body.bodies[who]
    transform = riding.body.transforms[who]
    place = find_summon_position(
        riding.level, riding.placed, rule, riding.body.capsule(who), who, body.team, transform.yaw
    )
    return MountPlan(FailureReason.NONE if place.found else FailureReason.NO_VALID_SPAWN, rule.kind, 0, place.position)


@jit
def _loadout_refusal(riding: RidingAccess, who: Entity) -> FailureReason:
    rider = riding.rider.riders[who]
    table = riding.level.table
    if rider.summons == NO_KIND or (rider.skin != NO_SKIN and table.skins[rider.skin] != rider.summons):
        return FailureReason.INVALID_LOADOUT
    rule = table.rule_of(rider.summons)
    if who not in riding.rider.owned_mounts:
        is_entitled = table.is_entitled_by_default(riding.body.bodies[who].kind, rule.mount_index)
        return FailureReason.NONE if is_entitled else FailureReason.NOT_ENTITLED
    owned = riding.rider.owned_mounts[who]
    if not owned.is_entitled(rule.mount_index):
        return FailureReason.NOT_ENTITLED
    is_full = rule.profile != MountProfile.EPHEMERAL_UTILITY and owned.row_of(rule.kind) == MAX_COMPANIONS
    return FailureReason.INVALID_LOADOUT if is_full else FailureReason.NONE


@jit
def _target_refusal(riding: RidingAccess, who: Entity, mount: Entity) -> FailureReason:
    if (
        mount not in riding.mount.mounts
        or not riding.body.bodies[mount].alive
        or riding.mount.mounts[mount].forced_exit != RequestKind.NONE
    ):
        return FailureReason.TARGET_INVALID
    if (
        mount in riding.mount.companions
        and riding.mount.companions[mount].owner != 0
        and riding.mount.companions[mount].owner != who
    ):
        return FailureReason.NOT_ENTITLED
    if riding.mount.mounts[mount].rider != 0 or _is_claimed(riding, who, mount):
        return FailureReason.CONTROL_LEASE_FAILED
    return FailureReason.NONE if is_within_reach(riding, who, mount) else FailureReason.TARGET_INVALID


@jit
def _is_claimed(riding: RidingAccess, who: Entity, mount: Entity) -> bool:
    """Whether another rider's pending request has claimed it. Of two that ask on one tick, the lower id gets it."""
    claimant = riding.mount.mounts[mount].claimant
    if (
        claimant == who
        or claimant not in riding.rider.sessions
        or riding.rider.riders[claimant].state != SessionState.SUMMON_PENDING
    ):
        return False
    session = riding.rider.sessions[claimant]
    return session.awaited_mount == mount and (claimant < who or session.entered_tick < riding.level.time.tick)


@jit
def _rider_refusal(riding: RidingAccess, who: Entity, rule: MountRule, summons: bool) -> FailureReason:
    tags = riding.effects.tags[who]
    mode = riding.body.movements[who].mode
    level = riding.level
    afloat = mode == Mode.SWIMMING and rule.contract == MovementContract.AQUATIC
    upright = who not in riding.body.gravities or riding.body.gravities[who].up == UP
    stands = upright and (afloat or mode == Mode.WALKING or mode == Mode.NAV_WALKING)
    if not (stands and riding.body.bodies[who].alive) or tags.has(Tag.DISABLED) or tags.has(Tag.DASHING):
        return FailureReason.INVALID_RIDER_STATE
    if tags.has(Tag.STRIKING) or level.time.seconds < riding.rider.riders[who].combat_ends_at:
        return FailureReason.COMBAT_BLOCKED
    environment = sample_environment(level.table, level.terrain, riding.body.capsule(who))
    if environment.force_dismount:
        return FailureReason.FORCE_DISMOUNT_ZONE
    return FailureReason.NO_SUMMON_ZONE if summons and environment.no_summon else FailureReason.NONE


@jit
def _animal_refusal(riding: RidingAccess, who: Entity, mount: Entity, rule: MountRule) -> FailureReason:
    temper = copy(riding.mount.tempers[mount]) if mount in riding.mount.tempers else recorded_temper(riding, who, rule)
    is_lame = temper.injury >= rule.temperament.lame_from
    if not is_lame and not temper.is_afraid(rule.temperament.courage):
        return FailureReason.NONE
    riding.mount.balks.send(Balked(mount, who, BalkReason.LAME if is_lame else BalkReason.AFRAID))
    return FailureReason.MOUNT_REFUSED


@jit
def _available_companion(riding: RidingAccess, who: Entity, kind: int) -> Entity:
    """The rider's companion of this kind, if that is in the world, and is not lost, dead or forcing an exit."""
    if (
        who not in riding.rider.owned_mounts
        or riding.rider.owned_mounts[who].active_companion not in riding.mount.mounts
    ):
        return 0
    mount = riding.rider.owned_mounts[who].active_companion
    distance = (riding.body.transforms[mount].position - riding.body.transforms[who].position).length()
    is_near = distance < riding.level.table.rule_of(kind).following.lost_beyond
    is_well = riding.body.bodies[mount].alive and riding.mount.mounts[mount].forced_exit == RequestKind.NONE
    return mount if is_near and is_well and riding.body.bodies[mount].kind == kind else 0


@jit(inline=False)
def is_within_reach(riding: RidingAccess, who: Entity, mount: Entity) -> bool:
    rider = riding.body.capsule(who)
    other = riding.body.capsule(mount)
    gap = (other.foot - rider.foot).length() - rider.radius - other.radius
    return gap <= riding.level.table.reach and is_path_clear(riding.level, rider.centre(), other.centre(), rider.radius)
