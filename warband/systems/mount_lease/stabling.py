"""Bringing mounts into the world and taking them out of it."""

from warband.components.attributes import Attribute
from warband.components.body import Body, Transform
from warband.components.effects import Ledger
from warband.components.intent import Intent
from warband.components.life import Life
from warband.components.mounts import Companion, Fins, Headroom, Hooves, Mount, Reins, Temper, Wings
from warband.components.movement import Floor, Mode, Movement, RootMotion
from warband.components.riders import CompanionRecord, Reason
from warband.content.mount_table import MountRule
from warband.content.mounts import Contract, Profile
from warband.ecs import Entity, Point, copy, f32, jit, local, random, u8, u16, u64
from warband.systems.mount_lease.yard import Yard

_IDENTITY_STREAM = 0x6D00


@jit
def bring_about(yard: Yard, who: Entity, rule: MountRule, foot: Point) -> Entity:
    """A new mount, leased to this rider and going at its velocity. It exists once the lifecycle has run."""
    yaw, velocity = yard.transforms[who].yaw, yard.movements[who].velocity.flat()
    mode = Mode.SWIMMING if rule.contract == Contract.AQUATIC else Mode.WALKING
    seat, skin = foot + rule.seat_offset(yaw), u16(yard.riders[who].skin)
    mount = yard.commands.spawn(
        Transform(foot, yaw),
        Body(rule.radius, rule.height, yard.bodies[who].team, rule.kind, True, rule.blocking),
        Intent(yaw=yaw),
        Movement(velocity, mode, air_control=rule.air_control, last_mode=mode),
        Floor(),
        RootMotion(),
        Headroom(),
        Mount(who, reins=Reins(yaw), skin=skin, yaw=yaw, velocity=velocity, seat=seat, footprint=foot, last_safe=foot),
    )
    if rule.contract == Contract.GROUND:
        yard.commands.add(mount, Hooves())
    elif rule.contract == Contract.FLYING:
        yard.commands.add(mount, Wings())
    else:
        yard.commands.add(mount, Fins())
    if rule.profile != Profile.EPHEMERAL_UTILITY:
        _rebuild_companion(yard, who, mount, rule, foot)
    return mount


@jit(inline=False)
def _rebuild_companion(yard: Yard, who: Entity, mount: Entity, rule: MountRule, foot: Point) -> None:
    put_away(yard, who)
    stable, born = yard.stables[who], yard.rulebook.kinds[rule.kind]
    row = stable.row_of(rule.kind)
    if row == stable.count:
        stable.records[row] = CompanionRecord(_new_identity(yard, who), rule.kind)
        stable.count += 1
    record, attributes = stable.records[row], local(copy(born.attributes))
    health = born.attributes.current[Attribute.MAX_HEALTH] * (
        record.health if record.health > 0 else rule.following.revived_health
    )
    attributes.base[Attribute.HEALTH], attributes.current[Attribute.HEALTH] = health, health
    stable.out = mount
    companion = Companion(who, record.identity, u8(row))
    yard.commands.add(mount, companion, born.tags, attributes, born.loadout, Ledger(), Life(foot))
    if yard.rulebook.has_more_tags:
        yard.commands.add(mount, born.more_tags)
    if yard.rulebook.has_more_attributes:
        yard.commands.add(mount, born.more_attributes)
    if rule.profile == Profile.DEEP_ANIMAL:
        yard.commands.add(mount, Temper(record.stamina, f32(0), record.bond, record.injury))


@jit
def _new_identity(yard: Yard, who: Entity) -> u64:
    """48 bits, so that it is exact in any language's JSON; never 0."""
    seed, tick = yard.grounds.table.seed, yard.grounds.time.tick
    high, low = random(seed, who, tick, _IDENTITY_STREAM), random(seed, who, tick, _IDENTITY_STREAM + 1)
    return u64(int(high * 2**24) * 2**24 + int(low * 2**24) + 1)


@jit
def put_away(yard: Yard, who: Entity) -> Reason:
    """Its record is always up to date, so the entity can simply go."""
    if who not in yard.stables or yard.stables[who].out not in yard.mounts:
        return Reason.TARGET_INVALID
    yard.commands.despawn(yard.stables[who].out)
    yard.stables[who].out = 0
    return Reason.NONE
