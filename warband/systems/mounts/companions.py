"""A companion's AI, which holds its lease while no rider does, and the record that outlives its entity."""

import math

from warband.components.attributes import Attribute, Attributes
from warband.components.body import Body, Transform
from warband.components.mounts.mount import Companion, CompanionOrder, Mount, RequestKind, Temper
from warband.components.mounts.rider import OwnedMounts, Rider, RideSession, SessionState
from warband.components.movement import Place
from warband.content.mounts.schema import MovementContract
from warband.content.mounts.table import MountRule
from warband.ecs import Commands, Entity, Lookup, Mut, Time, Vec3, Writer, bundle, clamp, f32, jit, system, yaw_of
from warband.spatial import Capsule
from warband.systems.clock import end_of_tick
from warband.systems.mounts.access import LevelAccess, PlacedBodies
from warband.systems.mounts.placement import find_summon_position

_SLOWING_DISTANCE = 3.0  # metres from where it means to stop, within which it slows
_SPRINT_DISTANCE = 10.0  # metres from there, beyond which it sprints
_MIN_PROGRESS = 0.25  # metres: less progress than this counts as being stuck
_LOST_CHECK_TICKS = 15  # between attempts to teleport a lost companion


@bundle
class FollowOwnersParams:
    level: LevelAccess
    placed: PlacedBodies
    riders: Lookup[Rider]
    sessions: Lookup[RideSession]
    transforms: Lookup[Transform]
    bodies: Lookup[Body]
    places: Writer[Place]
    commands: Commands


@system
def follow_owners(
    me: Entity,
    companion: Mut[Companion],
    mount: Mut[Mount],
    transform: Transform,
    body: Body,
    params: FollowOwnersParams,
) -> None:
    """Steer a companion straight towards its owner. Despawn one whose owner has been despawned."""
    owner = companion.owner
    rule = params.level.table.rule_of(body.kind)
    if owner != 0 and owner not in params.riders:
        params.commands.despawn(me)
    if owner not in params.riders or mount.rider != 0 or not body.alive:
        return
    called = params.riders[owner].state == SessionState.SUMMON_PENDING and params.sessions[owner].awaited_mount == me
    towards = params.transforms[owner].position - transform.position
    stop = rule.radius + params.bodies[owner].radius + 0.3 if called else rule.following.distance + rule.turn_footprint
    left = towards.length() - stop
    if left <= 0 or not (called or companion.order == CompanionOrder.FOLLOW):
        companion.stuck_for = f32(0)
        companion.best_distance = left
        return
    controls = mount.controls
    controls.yaw = yaw_of(towards)
    controls.throttle = clamp(left / _SLOWING_DISTANCE, 0.15, 1)
    controls.sprint = left > _SPRINT_DISTANCE
    if rule.contract == MovementContract.AQUATIC and towards.z < -rule.height:
        controls.climb = towards.normalized().z
    _update_stuck_timer(companion, mount.velocity, towards, left, params.level.time.dt)
    is_lost = companion.stuck_for > rule.following.patience or left > rule.following.lost_beyond
    if (is_lost or mount.forced_exit == RequestKind.BEACHED) and params.level.time.tick % _LOST_CHECK_TICKS == 0:
        _teleport_to_owner(params, me, owner, rule, towards)


@jit
def _update_stuck_timer(companion: Mut[Companion], velocity: Vec3, towards: Vec3, left: f32, dt: f32) -> None:
    """Running after an owner who is as fast counts as progress too."""
    if left < companion.best_distance - _MIN_PROGRESS or velocity.dot(towards.normalized()) > 1:
        companion.stuck_for = f32(0)
        companion.best_distance = left
    else:
        companion.stuck_for += dt


@jit(inline=False)
def _teleport_to_owner(params: FollowOwnersParams, me: Entity, owner: Entity, rule: MountRule, towards: Vec3) -> None:
    """Teleport a lost or stuck companion to a free place behind its owner."""
    body = params.bodies[owner]
    transform = params.transforms[owner]
    capsule = Capsule(transform.position, body.radius, body.height)
    place = find_summon_position(params.level, params.placed, rule, capsule, me, body.team, transform.yaw + math.pi)
    if place.found:
        params.places.send(Place(me, place.position, yaw_of(towards)))


@system
def update_companion_records(
    me: Entity,
    companion: Companion,
    attributes: Attributes,
    temper: Temper | None,
    owned_mounts: Lookup[Mut[OwnedMounts]],
    time: Time,
) -> None:
    if companion.owner in owned_mounts and owned_mounts[companion.owner].active_companion == me:
        record = owned_mounts[companion.owner].records[companion.record]
        record.health = attributes.current[Attribute.HEALTH] / max(attributes.current[Attribute.MAX_HEALTH], 1e-6)
        if temper is not None:
            record.stamina = temper.stamina
            record.bond = f32(temper.bond)
            record.injury = f32(temper.injury)
            record.fear = temper.fear
            record.updated_at = end_of_tick(time)
