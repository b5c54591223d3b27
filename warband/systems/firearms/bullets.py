"""Bullets: each flies straight, and on impact it stops, ricochets, explodes, or loses energy and passes through."""

from warband.components.attributes import Attributes
from warband.components.effects import ApplyEffect
from warband.components.firearms import Bullet, Impact, ImpactResult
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
    clamp,
    f32,
    jit,
    random,
    system,
)
from warband.spatial import Contact
from warband.spatial.collision.obstacle_queries import obstacles_near
from warband.systems.clock import end_of_tick
from warband.systems.effects.hits import HitAccess, deal_hit, hit_obstacle
from warband.systems.obstacles.exposure import Cone, find_exposed_point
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
    for impact in range(MAX_IMPACTS):
        if bullet.range <= range_after or bullet.energy <= 0:
            break
        move = bullet.direction * (bullet.range - range_after)
        wall = _cast_ray(params, bullet.position, move)
        ignored_team = _ignored_team(params, bullet)
        sweep = ProjectileSweep(
            bullet.position, move * wall.fraction, gun.calibre / 2000, ignored_team, bullet.ignored, bullet.has_hit
        )
        seen = params.lag_compensation.seen_by(bullet.shooter)
        body_hit = sweep_projectile(sweep, params.neighbours.grid, params.hittable, seen)
        if body_hit.victim == 0 and not wall.found:
            bullet.position = bullet.position + move
            bullet.range = range_after
        else:
            _advance(bullet, (bullet.range - range_after) * wall.fraction * min(body_hit.fraction, 1))
            roll = random(params.table.seed, me, params.time.tick, FIRST_RICOCHET_STREAM + impact)
            _resolve_impact(params, bullet, body_hit.victim, wall, roll)
    if bullet.range <= 0 or bullet.energy <= 0:
        commands.despawn(me)


@jit
def _cast_ray(params: MoveBulletsParams, origin: Point, move: Vec3) -> Contact:
    return params.terrain.ray(origin, move, end_of_tick(params.time))


@jit
def _ignored_team(params: MoveBulletsParams, bullet: Bullet) -> int:
    return NO_TEAM if params.table.friendly_fire else bullet.team


@jit
def _advance(bullet: Mut[Bullet], distance: f32) -> None:
    bullet.position += bullet.direction * distance
    bullet.range -= distance


@jit
def _resolve_impact(params: MoveBulletsParams, bullet: Mut[Bullet], victim: Entity, wall: Contact, roll: f32) -> None:
    normal = wall.normal
    rule = params.table.ammunition[bullet.ammunition]
    position = bullet.position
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
        bullet.position = position + normal * SKIN
        bullet.energy = energy * rule.ricochet_keeps
        result = ImpactResult.RICOCHETED
    elif rule.penetrates and _penetrate_wall(params, bullet, rule):
        result = ImpactResult.PENETRATED
    if victim == 0 and wall.obstacle != 0 and result != ImpactResult.EXPLODED:
        spent = energy - bullet.energy if result == ImpactResult.RICOCHETED else energy
        _damage_obstacle(params, bullet, wall.obstacle, position, spent)
    if result == ImpactResult.STOPPED or result == ImpactResult.EXPLODED:
        bullet.energy = 0
    params.impacts.send(Impact(bullet.shooter, victim, position, energy, result))


@jit
def _penetrate_wall(params: MoveBulletsParams, bullet: Mut[Bullet], rule: AmmunitionRule) -> bool:
    """Move to the far side of a wall, if the energy lasts. One with no far side, such as a floor, stops it."""
    loss = rule.loss_per_metre * bullet.energy_loss
    max_depth = bullet.range if loss * bullet.range <= bullet.energy else bullet.energy / loss
    far_side = _cast_ray(params, bullet.position + bullet.direction * SKIN, bullet.direction * max_depth)
    thickness = SKIN + max_depth * far_side.fraction
    _advance(bullet, thickness + SKIN)
    bullet.energy -= loss * thickness
    return far_side.found and bullet.energy > 0


@jit(inline=False)
def _explode(params: MoveBulletsParams, bullet: Bullet, rule: AmmunitionRule, centre: Point) -> None:
    """Deal an explosion's damage, which falls linearly to zero at its radius. Walls shield."""
    grid = params.neighbours.grid
    for other in grid.near(centre, rule.blast_radius + grid.max_radius):
        if not other.alive or other.team == _ignored_team(params, bullet) or other.entity not in params.hittable:
            continue
        rise = clamp((centre - other.position).z, other.radius, other.height - other.radius)
        offset = other.position + Vec3(0, 0, rise) - centre
        gap = max(offset.length() - other.radius, 0)
        if gap < rule.blast_radius and not _cast_ray(params, centre, offset).found:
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
