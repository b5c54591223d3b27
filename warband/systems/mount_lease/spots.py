"""Questions about a place: what its volumes say, and whether a mount or a rider can be put there."""

import math

from warband.components.body import Blocking
from warband.components.mounts import Surroundings
from warband.components.riders import Fault, Probe, Way
from warband.components.terrain import Spot, Terrain
from warband.content.mount_table import MountRule, MountTable
from warband.content.mounts import Contract
from warband.ecs import Entity, Point, Vec3, code_of, f32, heading, i32, jit, local
from warband.spatial import Capsule, VolumeKind
from warband.systems.mount_lease.yard import STILL, UP, Grounds, end_of_tick

SWIMS_FROM = 0.5  # the share of its height that is under water when movement has a body swim
_RING = 8  # summon spots on each of two circles round the rider
_SUMMON_RISE, _SUMMON_DROP = 0.6, 1.0  # metres from the rider's feet
_EXIT_RISE, _EXIT_DROP = 1.1, 1.2  # metres from the mount's feet: a step to its side on the steepest floor


@jit(inline=False)
def surroundings(table: MountTable, terrain: Terrain, body: Capsule) -> Surroundings:
    """Zones count where they touch the body. A current counts where it holds the body's centre."""
    volumes, found = terrain.volumes, local(Surroundings())
    for number in volumes.along(body, STILL):
        said = table.volumes[number]
        if volumes.rows[number].kind == VolumeKind.WATER:
            if said.current != STILL and volumes.touches(number, Capsule(body.centre(), f32(0.01), f32(0.02)), STILL):
                found.current = said.current
        elif (said.no_summon or said.force_dismount or said.no_fly) and volumes.touches(number, body, STILL):
            found.no_summon |= said.no_summon
            found.force_dismount |= said.force_dismount
            found.no_fly |= said.no_fly
    depth = f32(max(volumes.water_surface(body.foot + UP * 0.01) - body.foot.z, 0.0))
    return Surroundings(found.no_summon, found.force_dismount, found.no_fly, depth, found.current)


@jit(inline=False)
def is_taken(grounds: Grounds, body: Capsule, me: Entity, team: i32, blocking: Blocking) -> bool:
    """Whether a body that `me` would collide with overlaps this capsule."""
    grid = grounds.neighbours.grid
    for other in grid.near(body.foot, body.radius + grid.widest):
        apart = other.position - body.foot
        if apart.flat().length() >= body.radius + other.radius or not -other.height < apart.z < body.height:
            continue
        mounts = blocking == Blocking.ALL_BUT_FRIENDLY_MOUNTS and other.blocking == code_of(blocking)
        passes = mounts or blocking == Blocking.ENEMIES or other.blocking == code_of(Blocking.ENEMIES)
        absent = blocking == Blocking.NOBODY or other.blocking == code_of(Blocking.NOBODY) or not other.alive
        if other.entity != me and not absent and not (passes and other.team == team):
            return True
    return False


@jit(inline=False)
def is_clear_way(grounds: Grounds, start: Point, end: Point, width: f32) -> bool:
    ball = Capsule(start - UP * (width * 0.5), width * 0.5, width)
    return not grounds.terrain.sweep(ball, end - start, end_of_tick(grounds.time)).found


@jit(inline=False)
def summon_spot(grounds: Grounds, rule: MountRule, rider: Capsule, me: Entity, team: i32, yaw: f32) -> Spot:
    """Where a mount's envelope fits: the rider's own place, or else the first on two circles round it, ahead first."""
    for number in range(-1, 2 * _RING):
        away = f32(number // _RING + 1) * (rule.envelope_radius + 0.15)
        near = rider.foot + heading(yaw + f32(number) * (math.tau / _RING)) * away
        # Wherever its floor is, the mount would fill this much. In a crowd that rules out most spots, and cheaply.
        core = Capsule(near + UP * _SUMMON_RISE, rule.radius, rule.height - _SUMMON_RISE - _SUMMON_DROP)
        if rule.contract != Contract.AQUATIC and is_taken(grounds, core, me, team, rule.blocking):
            continue
        spot = room_for_mount(grounds, rule, near)
        body = Capsule(spot.position, rule.radius, rule.height)
        is_free = spot.found and not is_taken(grounds, body, me, team, rule.blocking)
        if is_free and (number < 0 or is_clear_way(grounds, rider.centre(), body.centre(), rider.radius)):
            return spot
    return Spot()


@jit(inline=False)
def room_for_mount(grounds: Grounds, rule: MountRule, near: Point) -> Spot:
    """Straight above or below a point: afloat for an aquatic mount, and on floor that is no swim for any other."""
    terrain, now, aquatic = grounds.terrain, end_of_tick(grounds.time), rule.contract == Contract.AQUATIC
    if aquatic:
        surface = max(terrain.volumes.water_surface(near + UP * 0.01), terrain.volumes.water_surface(near - UP))
        spot = Spot(surface > -math.inf, near.with_z(surface - rule.aquatic.draught))
    else:
        spot = terrain.standing_place(
            Capsule(near, rule.radius, rule.height), now, _SUMMON_RISE, _SUMMON_DROP, rule.walkable
        )
    if not spot.found or terrain.overlap(rule.envelope(spot.position + UP * 0.01), now).found:
        return Spot()
    around = surroundings(grounds.table, terrain, Capsule(spot.position, rule.radius, rule.height))
    swims = around.depth > SWIMS_FROM * rule.height
    return Spot(swims == aquatic and not around.force_dismount, spot.position)


@jit(inline=False)
def probe_exit(grounds: Grounds, way: Way, rider: Capsule, seat: Point, me: Entity) -> Probe:
    """Try to stand a rider straight above or below where its capsule is."""
    terrain, now = grounds.terrain, end_of_tick(grounds.time)
    spot = terrain.standing_place(rider, now, _EXIT_RISE, _EXIT_DROP)
    if not spot.found:
        return Probe(rider.foot, way, Fault.NO_HEADROOM if terrain.overlap(rider, now).found else Fault.NO_FLOOR)
    there = Capsule(spot.position, rider.radius, rider.height)
    if surroundings(grounds.table, terrain, there).depth > SWIMS_FROM * rider.height:
        return Probe(there.foot, way, Fault.DEEP_WATER)
    if is_taken(grounds, there, me, 0, Blocking.ALL):
        return Probe(there.foot, way, Fault.BLOCKED)
    if not is_clear_way(grounds, seat + Vec3(0, 0, rider.radius), there.centre(), rider.radius):
        return Probe(there.foot, way, Fault.NO_CLEAR_WAY)
    return Probe(there.foot, way)
