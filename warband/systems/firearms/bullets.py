"""Bullets: each flies straight, and on impact it stops, ricochets, explodes, or loses energy and passes through."""

from warband.components.attributes import Attributes
from warband.components.effects import ApplyEffect
from warband.components.firearms import Bullet, Impact, ImpactResult
from warband.components.frames import ZERO, nearest_on_axis
from warband.components.life import Hit, IncomingHit
from warband.components.neighbours import Neighbours
from warband.components.network import LagCompensation
from warband.components.obstacles import NO_TEAM, can_hurt
from warband.components.terrain import Terrain
from warband.content.firearms.table import AmmunitionRule, FirearmTable
from warband.ecs import (
    Commands,
    Entity,
    Lookup,
    Mut,
    Point,
    Time,
    Vec3,
    Writer,
    bundle,
    f32,
    f64,
    jit,
    random,
    system,
)
from warband.spatial import Contact
from warband.spatial.collision.obstacle_queries import obstacles_near
from warband.systems.clock import end_of_tick
from warband.systems.effects.hits import HitAccess, deal_hit, hit_obstacle
from warband.systems.obstacles.exposure import Cone, find_exposed_point
from warband.systems.platform_riding import cast_moving_ray
from warband.systems.projectiles import ProjectileSweep, sweep_projectile

MAX_IMPACTS = 16  # in a tick; a bullet that has had so many flies on from there in the next
SKIN = 0.002  # metres by which a bullet is put clear of a surface
FIRST_RICOCHET_STREAM = 120


@bundle
class MoveBulletsParams:
    table: FirearmTable
    terrain: Terrain
    neighbours: Neighbours
    lag_compensation: LagCompensation
    hittable: Lookup[Attributes]
    hit_access: HitAccess
    impacts: Writer[Impact]
    time: Time


@system
def move_bullets(me: Entity, bullet: Mut[Bullet], params: MoveBulletsParams, commands: Commands) -> None:
    gun = params.table.guns[bullet.gun]
    range_after = max(bullet.range - gun.speed * params.time.dt, 0)  # the range that is left as the tick ends
    range_before = bullet.range
    for impact in range(MAX_IMPACTS):
        if bullet.range <= range_after or bullet.energy <= 0:
            break
        distance = bullet.range - range_after
        move = _move_of(params, bullet, distance)
        flown = (range_before - bullet.range) / gun.speed  # seconds into the tick
        wall = _cast_ahead(params, bullet, distance, flown)
        left = 1 - flown / params.time.dt
        sweep = ProjectileSweep(
            bullet.position,
            move * wall.fraction,
            gun.calibre / 2000,
            _ignored_team(params, bullet),
            bullet.ignored,
            bullet.has_hit,
            left_at_start=left,
            left_at_end=left - distance * wall.fraction / (gun.speed * params.time.dt),
        )
        seen = params.lag_compensation.seen_by(bullet.shooter)
        body_hit = sweep_projectile(sweep, params.neighbours, params.hittable, seen)
        if body_hit.victim == 0 and not wall.found:
            bullet.position = bullet.position + move
            bullet.range = range_after
        else:
            _advance(params, bullet, distance * wall.fraction * min(body_hit.fraction, 1))
            roll = random(params.table.seed, me, params.time.tick, FIRST_RICOCHET_STREAM + impact)
            _resolve_impact(params, bullet, body_hit.victim, wall, roll, (range_before - bullet.range) / gun.speed)
    if bullet.range <= 0 or bullet.energy <= 0:
        commands.despawn(me)


@jit
def _move_of(params: MoveBulletsParams, bullet: Bullet, distance: f32) -> Vec3:
    """How far a bullet goes through the world while it flies a distance of its own."""
    return bullet.direction * distance + bullet.base_velocity * (distance / params.table.guns[bullet.gun].speed)


@jit
def _cast_ahead(params: MoveBulletsParams, bullet: Bullet, distance: f32, flown: f32) -> Contact:
    start = params.time.seconds + f64(flown)
    end = start + f64(distance / params.table.guns[bullet.gun].speed)
    return cast_moving_ray(params.terrain, bullet.position, _move_of(params, bullet, distance), start, end)


@jit
def _ignored_team(params: MoveBulletsParams, bullet: Bullet) -> int:
    return NO_TEAM if params.table.friendly_fire else bullet.team


@jit
def _advance(params: MoveBulletsParams, bullet: Mut[Bullet], distance: f32) -> None:
    bullet.position += _move_of(params, bullet, distance)
    bullet.range -= distance


@jit
def _enter_frame_of_wall(params: MoveBulletsParams, bullet: Mut[Bullet], wall: Contact, flown: f32) -> Point:
    """Make a bullet's flight relative to the wall that it has hit. Returns where that spot is as the tick ends."""
    platforms = params.terrain.platforms
    now = params.time.seconds + f64(flown)
    velocity = ZERO if wall.platform < 0 else platforms.velocity_at(wall.platform, bullet.position, now)
    if velocity != bullet.base_velocity:
        own = bullet.direction * params.table.guns[bullet.gun].speed
        bullet.direction = (own + bullet.base_velocity - velocity).normalized()
        bullet.base_velocity = velocity
    if wall.platform < 0:
        return bullet.position
    return platforms.carry(wall.platform, bullet.position, now, end_of_tick(params.time))


@jit
def _resolve_impact(
    params: MoveBulletsParams, bullet: Mut[Bullet], victim: Entity, wall: Contact, roll: f32, flown: f32
) -> None:
    normal = wall.normal
    rule = params.table.ammunition[bullet.ammunition]
    if victim == 0:
        position = _enter_frame_of_wall(params, bullet, wall, flown)
    else:
        position = bullet.position + params.neighbours.frames.of(victim).drift * (1 - flown / params.time.dt)
    energy = bullet.energy
    result = ImpactResult.STOPPED
    if rule.blast_radius > 0:
        _explode(params, bullet, rule, position + normal * SKIN if victim == 0 else position)
        result = ImpactResult.EXPLODED
    elif victim != 0:
        _deal_damage(params, bullet, victim, position, 1, params.table.guns[bullet.gun].calibre)
        bullet.ignored = victim
        bullet.has_hit = True
        bullet.energy -= rule.loss_per_body * bullet.energy_loss
        result = ImpactResult.PENETRATED if rule.penetrates and bullet.energy > 0 else ImpactResult.STOPPED
    elif (
        -bullet.direction.dot(normal) <= rule.max_ricochet_sine and roll < rule.ricochet_chance * bullet.ricochet_chance
    ):
        bullet.direction -= normal * (2 * bullet.direction.dot(normal))
        bullet.position += normal * SKIN
        bullet.energy = energy * rule.ricochet_keeps
        result = ImpactResult.RICOCHETED
    elif rule.penetrates and _penetrate_wall(params, bullet, rule, flown):
        result = ImpactResult.PENETRATED
    if victim == 0 and wall.obstacle != 0 and result != ImpactResult.EXPLODED:
        spent = energy - bullet.energy if result == ImpactResult.RICOCHETED else energy
        _damage_obstacle(params, bullet, wall.obstacle, position, spent)
    if result == ImpactResult.STOPPED or result == ImpactResult.EXPLODED:
        bullet.energy = 0
    params.impacts.send(Impact(bullet.shooter, victim, position, energy, result))


@jit
def _penetrate_wall(params: MoveBulletsParams, bullet: Mut[Bullet], rule: AmmunitionRule, flown: f32) -> bool:
    """Move to the far side of a wall, if the energy lasts. One with no far side, such as a floor, stops it."""
    loss = rule.loss_per_metre * bullet.energy_loss
    max_depth = bullet.range if loss * bullet.range <= bullet.energy else bullet.energy / loss
    _advance(params, bullet, SKIN)
    far_side = _cast_ahead(params, bullet, max_depth, flown + SKIN / params.table.guns[bullet.gun].speed)
    thickness = SKIN + max_depth * far_side.fraction
    _advance(params, bullet, thickness)
    bullet.energy -= loss * thickness
    return far_side.found and bullet.energy > 0


@jit(inline=False)
def _explode(params: MoveBulletsParams, bullet: Bullet, rule: AmmunitionRule, centre: Point) -> None:
    """Deal an explosion's damage, which falls linearly to zero at its radius. Walls shield."""
    grid = params.neighbours.grid
    for other in grid.near(centre, rule.blast_radius + grid.max_radius):
        if not other.alive or other.team == _ignored_team(params, bullet) or other.entity not in params.hittable:
            continue
        offset = nearest_on_axis(params.neighbours.frames.capsule_of(other), centre) - centre
        gap = max(offset.length() - other.radius, 0)
        if gap < rule.blast_radius and not params.terrain.ray(centre, offset, end_of_tick(params.time)).found:
            position = centre + offset.normalized() * gap
            _deal_damage(params, bullet, other.entity, position, 1 - gap / rule.blast_radius, 0)
    for row in obstacles_near(params.terrain.geometry, centre, rule.blast_radius):
        obstacle = params.terrain.geometry.obstacles.rows[row].id
        if obstacle in params.hit_access.breakables:
            exposed = find_exposed_point(params.terrain, row, Cone(centre, rule.blast_radius), end_of_tick(params.time))
            fraction = 1 - (exposed.point - centre).length() / rule.blast_radius
            if exposed.found and fraction > 0:
                _damage_obstacle(params, bullet, obstacle, exposed.point, bullet.energy * fraction)


@jit(inline=False)
def _damage_obstacle(params: MoveBulletsParams, bullet: Bullet, obstacle: Entity, position: Point, energy: f32) -> None:
    if can_hurt(params.hit_access.breakables, obstacle, _ignored_team(params, bullet)):
        hit_obstacle(params.hit_access, Hit(bullet.shooter, obstacle, position, bullet.damage * energy))


@jit(inline=False)
def _deal_damage(
    params: MoveBulletsParams, bullet: Bullet, victim: Entity, position: Point, fraction: f32, calibre: f32
) -> None:
    rule = params.table.ammunition[bullet.ammunition]
    amount = bullet.damage * bullet.energy * fraction
    deal_hit(params.hit_access, IncomingHit(bullet.shooter, victim, position, amount, rule.effect, calibre))
    for effect in params.table.codes[rule.also.first : rule.also.end]:
        params.hit_access.effects.send(ApplyEffect(victim, effect, bullet.shooter))
