"""Summoning: spawning mounts, and despawning companions."""

from warband.components.attributes import Attribute
from warband.components.body import Transform
from warband.components.mounts.mount import (
    Companion,
    Mount,
    MountControls,
    Temper,
)
from warband.components.mounts.rider import CompanionRecord, FailureReason
from warband.components.movement import Mode, Movement
from warband.content.mounts.schema import MountProfile, MovementContract
from warband.content.mounts.table import MountRule
from warband.ecs import Entity, Point, copy, f32, jit, local, random, u8, u16, u64
from warband.spatial import Capsule
from warband.systems.mounts.access import RidingAccess

_IDENTITY_STREAM = 0x6D00


@jit
def spawn_mount(riding: RidingAccess, who: Entity, rule: MountRule, foot: Point) -> Entity:
    """Spawn a mount, leased to this rider and moving at its velocity. It exists once the lifecycle has run."""
    yaw = riding.body.transforms[who].yaw
    velocity = riding.body.movements[who].velocity.flat()
    mode = Mode.SWIMMING if rule.contract == MovementContract.AQUATIC else Mode.WALKING
    seat = foot + rule.seat_offset(yaw)
    skin = u16(riding.rider.riders[who].skin)
    team = riding.body.bodies[who].team
    place = Transform(foot, yaw)
    health = _recorded_health(riding, who, rule)
    prefabs = riding.prefabs.characters
    mount = prefabs.spawn(rule.mount_index, place, team, who, riding.commands, riding.spawn_events, health)
    riding.placed.add(mount, Capsule(foot, rule.radius, rule.height), team, rule.blocking)
    riding.commands.add(
        mount,
        Movement(velocity, mode, air_control=rule.air_control, last_mode=mode),
        Mount(
            who,
            controls=MountControls(yaw),
            skin=skin,
            yaw=yaw,
            velocity=velocity,
            seat=seat,
            recent_safe_position=foot,
            last_safe_position=foot,
        ),
    )
    if rule.profile != MountProfile.EPHEMERAL_UTILITY:
        _rebuild_companion(riding, who, mount, rule)
    return mount


@jit(inline=False)
def _rebuild_companion(riding: RidingAccess, who: Entity, mount: Entity, rule: MountRule) -> None:
    despawn_companion(riding, who)
    owned = riding.rider.owned_mounts[who]
    kind = riding.effects.rules.kinds[rule.kind]
    row = owned.row_of(rule.kind)
    if row == owned.count:
        owned.records[row] = CompanionRecord(_new_identity(riding, who), rule.kind)
        owned.count += 1
    record = owned.records[row]
    attributes = local(copy(kind.attributes))
    health = kind.attributes.current[Attribute.MAX_HEALTH] * _recorded_health(riding, who, rule)
    attributes.base[Attribute.HEALTH] = health
    attributes.current[Attribute.HEALTH] = health
    owned.active_companion = mount
    riding.commands.add(mount, Companion(who, record.identity, u8(row)), attributes)
    if rule.profile == MountProfile.DEEP_ANIMAL:
        riding.commands.add(mount, recorded_temper(riding, who, rule))


@jit
def _record_of(riding: RidingAccess, who: Entity, rule: MountRule) -> CompanionRecord:
    """The record of a rider's companion of this kind, or else a new animal's."""
    if who in riding.rider.owned_mounts:
        owned = riding.rider.owned_mounts[who]
        if owned.row_of(rule.kind) < owned.count:
            return copy(owned.records[owned.row_of(rule.kind)])
    return CompanionRecord()


@jit
def _recorded_health(riding: RidingAccess, who: Entity, rule: MountRule) -> f32:
    """The fraction of its health that a summoned mount comes with."""
    health = _record_of(riding, who, rule).health
    return health if health > 0 else rule.following.revived_health


@jit(inline=False)
def recorded_temper(riding: RidingAccess, who: Entity, rule: MountRule) -> Temper:
    """The temper of a rider's companion, by its record. Out of the world it calms down and heals as it does in it."""
    record = _record_of(riding, who, rule)
    away = max(riding.level.time.seconds - record.updated_at, 0.0)
    fear = max(record.fear - away / rule.temperament.calming_time, 0.0)
    injury = max(record.injury - away / rule.temperament.healing_time, 0.0)
    return Temper(record.stamina, f32(fear), record.bond, injury)


@jit
def _new_identity(riding: RidingAccess, who: Entity) -> u64:
    """A random identity that is never 0. It has 48 bits, so that it is exact in any language's JSON."""
    seed = riding.level.table.seed
    tick = riding.level.time.tick
    high = random(seed, who, tick, _IDENTITY_STREAM)
    low = random(seed, who, tick, _IDENTITY_STREAM + 1)
    return u64(int(high * 2**24) * 2**24 + int(low * 2**24) + 1)


@jit
def despawn_companion(riding: RidingAccess, who: Entity) -> FailureReason:
    """Despawn the rider's companion. Its record is always up to date, so nothing needs saving."""
    if (
        who not in riding.rider.owned_mounts
        or riding.rider.owned_mounts[who].active_companion not in riding.mount.mounts
    ):
        return FailureReason.TARGET_INVALID
    riding.commands.despawn(riding.rider.owned_mounts[who].active_companion)
    riding.rider.owned_mounts[who].active_companion = 0
    return FailureReason.NONE
