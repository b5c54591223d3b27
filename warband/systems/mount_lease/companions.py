"""A companion's own brain, which holds its lease while no rider does, and the record that outlives its entity."""

import math

from warband.components.attributes import Attribute, Attributes
from warband.components.body import Body, Transform
from warband.components.mounts import Ask, Companion, Mount, Order, Temper
from warband.components.movement import Place
from warband.components.riders import Ride, Rider, Stable, State
from warband.content.mount_table import MountRule
from warband.content.mounts import Contract
from warband.ecs import Commands, Entity, Lookup, Mut, Vec3, Writer, bundle, clamp, f32, jit, system, yaw_of
from warband.spatial import Capsule
from warband.systems.mount_lease.spots import summon_spot
from warband.systems.mount_lease.yard import Grounds

_SLOWS_WITHIN = 3.0  # metres of where it means to stop
_SPRINTS_BEYOND = 10.0  # metres from there
_PROGRESS = 0.25  # metres: getting less near than this is being stuck
_LOST_CHECKS_EVERY = 15  # ticks


@bundle
class _Owners:
    grounds: Grounds
    riders: Lookup[Rider]
    rides: Lookup[Ride]
    transforms: Lookup[Transform]
    bodies: Lookup[Body]
    places: Writer[Place]
    commands: Commands


@system
def follow_owners(
    me: Entity, companion: Mut[Companion], mount: Mut[Mount], transform: Transform, body: Body, owners: _Owners
) -> None:
    """It makes straight for its owner. One whose owner has been despawned goes too."""
    owner, rule = companion.owner, owners.grounds.table.of(body.kind)
    if owner != 0 and owner not in owners.riders:
        owners.commands.despawn(me)
    if owner not in owners.riders or mount.rider != 0 or not body.alive:
        return
    called = owners.riders[owner].state == State.SUMMON_PENDING and owners.rides[owner].awaited == me
    towards = owners.transforms[owner].position - transform.position
    stop = rule.radius + owners.bodies[owner].radius + 0.3 if called else rule.following.distance + rule.turn_footprint
    left = towards.length() - stop
    if left <= 0 or not (called or companion.order == Order.FOLLOW):
        companion.straying_for, companion.nearest = f32(0), left
        return
    reins = mount.reins
    reins.yaw, reins.push, reins.sprint = yaw_of(towards), clamp(left / _SLOWS_WITHIN, 0.15, 1), left > _SPRINTS_BEYOND
    if rule.contract == Contract.AQUATIC and towards.z < -rule.height:
        reins.climb = towards.normalized().z
    _note_progress(companion, mount.velocity, towards, left, owners.grounds.time.dt)
    is_lost = companion.straying_for > rule.following.patience or left > rule.following.lost_beyond
    if (is_lost or mount.trouble == Ask.BEACHED) and owners.grounds.time.tick % _LOST_CHECKS_EVERY == 0:
        _recover(owners, me, owner, rule, towards)


@jit
def _note_progress(companion: Mut[Companion], velocity: Vec3, towards: Vec3, left: f32, dt: f32) -> None:
    """Running after an owner who is as fast counts as progress too."""
    if left < companion.nearest - _PROGRESS or velocity.dot(towards.normalized()) > 1:
        companion.straying_for, companion.nearest = f32(0), left
    else:
        companion.straying_for += dt


@jit(inline=False)
def _recover(owners: _Owners, me: Entity, owner: Entity, rule: MountRule, towards: Vec3) -> None:
    body, at = owners.bodies[owner], owners.transforms[owner]
    spot = summon_spot(
        owners.grounds, rule, Capsule(at.position, body.radius, body.height), me, body.team, at.yaw + math.pi
    )
    if spot.found:
        owners.places.send(Place(me, spot.position, yaw_of(towards)))


@system
def keep_records(
    me: Entity, companion: Companion, attributes: Attributes, temper: Temper | None, stables: Lookup[Mut[Stable]]
) -> None:
    if companion.owner in stables and stables[companion.owner].out == me:
        record = stables[companion.owner].records[companion.record]
        record.health = attributes.current[Attribute.HEALTH] / max(attributes.current[Attribute.MAX_HEALTH], 1e-6)
        if temper is not None:
            record.stamina, record.bond, record.injury = temper.stamina, f32(temper.bond), f32(temper.injury)
