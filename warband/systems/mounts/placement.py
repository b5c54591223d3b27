"""Placement queries: the volumes at a place, and whether a mount or a rider can be put there."""

import math

from warband.components.body import Blocking
from warband.components.frames import UP, ZERO
from warband.components.mounts.mount import MountEnvironment
from warband.components.mounts.rider import ExitCandidate, ExitFault, ExitWay
from warband.components.terrain import StandingPlace, Terrain
from warband.content.mounts.schema import MovementContract
from warband.content.mounts.table import MountRule, MountTable
from warband.ecs import Entity, Point, Vec3, code_of, f32, heading, i32, jit, local
from warband.spatial import Capsule, VolumeKind
from warband.spatial.neighbours.grid import Neighbour
from warband.systems.clock import end_of_tick
from warband.systems.mounts.access import LevelAccess, PlacedBodies
from warband.systems.movement.swimming_and_flying import SWIM_START_IMMERSION

_POSITIONS_PER_RING = 8  # summon positions on each of two circles round the rider
_SUMMON_RISE, _SUMMON_DROP = 0.6, 1.0  # metres from the rider's feet
_EXIT_RISE, _EXIT_DROP = 1.1, 1.2  # metres from the mount's feet: a step to its side on the steepest floor


@jit(inline=False)
def sample_environment(table: MountTable, terrain: Terrain, body: Capsule) -> MountEnvironment:
    """The volumes at a body. Zones count where they touch it, and a current where it contains its centre."""
    volumes = terrain.volumes
    found = local(MountEnvironment())
    for number in volumes.along(body, ZERO):
        rule = table.volumes[number]
        if volumes.rows[number].kind == VolumeKind.WATER:
            if rule.current != ZERO and volumes.touches(number, Capsule(body.centre(), f32(0.01), f32(0.02)), ZERO):
                found.current = rule.current
        elif (rule.no_summon or rule.force_dismount or rule.no_fly) and volumes.touches(number, body, ZERO):
            found.no_summon |= rule.no_summon
            found.force_dismount |= rule.force_dismount
            found.no_fly |= rule.no_fly
    depth = f32(max(volumes.water_surface(body.foot + UP * 0.01) - body.foot.z, 0.0))
    return MountEnvironment(found.no_summon, found.force_dismount, found.no_fly, depth, found.current)


@jit(inline=False)
def is_occupied(level: LevelAccess, body: Capsule, me: Entity, team: i32, blocking: Blocking) -> bool:
    """Whether a body that `me` would collide with overlaps this capsule."""
    grid = level.neighbours.grid
    for other in grid.near(body.foot, body.radius + grid.max_radius):
        if _blocks(other, body, me, team, blocking):
            return True
    return False


@jit(inline=False)
def is_taken(placed: PlacedBodies, body: Capsule, me: Entity, team: i32, blocking: Blocking) -> bool:
    """As `is_occupied`, for the bodies that have been put down on this tick."""
    for other in placed.bodies:
        if _blocks(other, body, me, team, blocking):
            return True
    return False


@jit
def _blocks(other: Neighbour, body: Capsule, me: Entity, team: i32, blocking: Blocking) -> bool:
    apart = other.position - body.foot
    if apart.flat().length() >= body.radius + other.radius or not -other.height < apart.z < body.height:
        return False
    mounts = blocking == Blocking.ALL_BUT_FRIENDLY_MOUNTS and other.blocking == code_of(blocking)
    passes = mounts or blocking == Blocking.ENEMIES or other.blocking == code_of(Blocking.ENEMIES)
    absent = blocking == Blocking.NOBODY or other.blocking == code_of(Blocking.NOBODY) or not other.alive
    return other.entity != me and not absent and not (passes and other.team == team)


@jit(inline=False)
def is_path_clear(level: LevelAccess, start: Point, end: Point, width: f32) -> bool:
    sphere = Capsule(start - UP * (width * 0.5), width * 0.5, width)
    return not level.terrain.sweep(sphere, end - start, end_of_tick(level.time)).found


@jit(inline=False)
def find_summon_position(
    level: LevelAccess, placed: PlacedBodies, rule: MountRule, rider: Capsule, me: Entity, team: i32, yaw: f32
) -> StandingPlace:
    """Where a mount's envelope fits: the rider's own place, or else the first on two circles round it, ahead first."""
    for number in range(-1, 2 * _POSITIONS_PER_RING):
        away = f32(number // _POSITIONS_PER_RING + 1) * (rule.envelope_radius + 0.15)
        near = rider.foot + heading(yaw + f32(number) * (math.tau / _POSITIONS_PER_RING)) * away
        # Wherever its floor is, the mount would fill this much. In a crowd that rules out most positions, and cheaply.
        core = Capsule(near + UP * _SUMMON_RISE, rule.radius, rule.height - _SUMMON_RISE - _SUMMON_DROP)
        if rule.contract != MovementContract.AQUATIC and is_occupied(level, core, me, team, rule.blocking):
            continue
        place = find_room_for_mount(level, rule, near)
        body = Capsule(place.position, rule.radius, rule.height)
        is_free = place.found and not is_occupied(level, body, me, team, rule.blocking)
        is_free = is_free and not is_taken(placed, body, me, team, rule.blocking)
        if is_free and (number < 0 or is_path_clear(level, rider.centre(), body.centre(), rider.radius)):
            return place
    return StandingPlace()


@jit(inline=False)
def find_room_for_mount(level: LevelAccess, rule: MountRule, near: Point) -> StandingPlace:
    """A place straight above or below a point: afloat for an aquatic mount, and on wadeable floor for any other."""
    terrain = level.terrain
    now = end_of_tick(level.time)
    aquatic = rule.contract == MovementContract.AQUATIC
    if aquatic:
        surface = max(terrain.volumes.water_surface(near + UP * 0.01), terrain.volumes.water_surface(near - UP))
        place = StandingPlace(surface > -math.inf, near.with_z(surface - rule.aquatic.draught))
    else:
        place = terrain.find_standing_place(
            Capsule(near, rule.radius, rule.height), now, _SUMMON_RISE, _SUMMON_DROP, rule.walkable
        )
    if not place.found or terrain.overlap(rule.envelope(place.position + UP * 0.01), now).found:
        return StandingPlace()
    environment = sample_environment(level.table, terrain, Capsule(place.position, rule.radius, rule.height))
    swims = environment.depth > SWIM_START_IMMERSION * rule.height
    return StandingPlace(swims == aquatic and not environment.force_dismount, place.position)


@jit(inline=False)
def probe_exit(level: LevelAccess, way: ExitWay, rider: Capsule, seat: Point, me: Entity) -> ExitCandidate:
    """Try to stand a rider straight above or below where its capsule is."""
    terrain = level.terrain
    now = end_of_tick(level.time)
    place = terrain.find_standing_place(rider, now, _EXIT_RISE, _EXIT_DROP)
    if not place.found:
        fault = ExitFault.NO_HEADROOM if terrain.overlap(rider, now).found else ExitFault.NO_FLOOR
        return ExitCandidate(rider.foot, way, fault)
    there = Capsule(place.position, rider.radius, rider.height)
    if sample_environment(level.table, terrain, there).depth > SWIM_START_IMMERSION * rider.height:
        return ExitCandidate(there.foot, way, ExitFault.DEEP_WATER)
    if is_occupied(level, there, me, 0, Blocking.ALL):
        return ExitCandidate(there.foot, way, ExitFault.BLOCKED)
    if not is_path_clear(level, seat + Vec3(0, 0, rider.radius), there.centre(), rider.radius):
        return ExitCandidate(there.foot, way, ExitFault.NO_CLEAR_WAY)
    return ExitCandidate(there.foot, way)
