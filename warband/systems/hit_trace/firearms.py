"""Bullets fly straight. What one meets stops it, turns it, sets it off, or takes some of its energy and lets it by."""

from warband.components.attributes import Attributes
from warband.components.effects import ApplyEffect
from warband.components.firearms import Bullet, Fate, Impact
from warband.components.life import Blow
from warband.components.neighbours import Neighbours
from warband.components.network import Hindsight
from warband.components.terrain import Terrain
from warband.content.firearms import FirearmTable, RoundRule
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
    f64,
    jit,
    random,
    system,
)
from warband.spatial import Contact
from warband.systems.effects.blows import Blows, deal
from warband.systems.hit_trace.missiles import NO_TEAM, Missile, first_body

MOST_IMPACTS = 16  # in a tick; a bullet that has had so many flies on from there in the next
SKIN = 0.002  # metres by which a bullet is put clear of a surface
FIRST_RICOCHET_STREAM = 120


@bundle
class Range:
    table: FirearmTable
    terrain: Terrain
    neighbours: Neighbours
    hindsight: Hindsight
    hittable: Lookup[Attributes]
    blows: Blows
    impacts: Writer[Impact]
    time: Time


@system
def fly_bullets(me: Entity, bullet: Mut[Bullet], field: Range, commands: Commands) -> None:
    gun = field.table.guns[bullet.gun]
    goal = max(bullet.range - gun.speed * field.time.dt, 0)  # the range that is left as the tick ends
    for impact in range(MOST_IMPACTS):
        if bullet.range <= goal or bullet.energy <= 0:
            break
        move = bullet.direction * (bullet.range - goal)
        wall = _ray(field, bullet.position, move)
        spared = _spared_team(field, bullet)
        missile = Missile(
            bullet.position, move * wall.fraction, gun.calibre / 2000, spared, bullet.spared, bullet.has_hit
        )
        met = first_body(missile, field.neighbours.grid, field.hittable, field.hindsight.of(bullet.shooter))
        if met.victim == 0 and not wall.found:
            bullet.position, bullet.range = bullet.position + move, goal
        else:
            _advance(bullet, (bullet.range - goal) * wall.fraction * min(met.fraction, 1))
            luck = random(field.table.seed, me, field.time.tick, FIRST_RICOCHET_STREAM + impact)
            _strike(field, bullet, met.victim, wall.normal, luck)
    if bullet.range <= 0 or bullet.energy <= 0:
        commands.despawn(me)


@jit
def _ray(field: Range, origin: Point, move: Vec3) -> Contact:
    return field.terrain.ray(origin, move, field.time.seconds + f64(field.time.dt))


@jit
def _spared_team(field: Range, bullet: Bullet) -> int:
    return NO_TEAM if field.table.friendly_fire else bullet.team


@jit
def _advance(bullet: Mut[Bullet], distance: f32) -> None:
    bullet.position += bullet.direction * distance
    bullet.range -= distance


@jit
def _strike(field: Range, bullet: Mut[Bullet], victim: Entity, normal: Vec3, luck: f32) -> None:
    rule, position, energy, fate = field.table.rounds[bullet.ammunition], bullet.position, bullet.energy, Fate.STOPPED
    if rule.blast_radius > 0:
        _burst(field, bullet, rule, position + normal * SKIN if victim == 0 else position)
        fate = Fate.EXPLODED
    elif victim != 0:
        _wound(field, bullet, victim, position, 1, field.table.guns[bullet.gun].calibre)
        bullet.spared, bullet.has_hit = victim, True
        bullet.energy -= rule.loss_per_body * bullet.energy_loss
        fate = Fate.PENETRATED if rule.penetrates and bullet.energy > 0 else Fate.STOPPED
    elif -bullet.direction.dot(normal) <= rule.glancing and luck < rule.ricochet_chance * bullet.ricochet_chance:
        bullet.direction -= normal * (2 * bullet.direction.dot(normal))
        bullet.position, bullet.energy = position + normal * SKIN, energy * rule.ricochet_keeps
        fate = Fate.RICOCHETED
    elif rule.penetrates and _pierce(field, bullet, rule):
        fate = Fate.PENETRATED
    if fate == Fate.STOPPED or fate == Fate.EXPLODED:
        bullet.energy = 0
    field.impacts.send(Impact(bullet.shooter, victim, position, energy, fate))


@jit
def _pierce(field: Range, bullet: Mut[Bullet], rule: RoundRule) -> bool:
    """Come out of the far side of a wall, if the energy lasts. One that has no far side, as a floor may not, holds."""
    loss = rule.loss_per_metre * bullet.energy_loss
    deepest = bullet.range if loss * bullet.range <= bullet.energy else bullet.energy / loss
    far_side = _ray(field, bullet.position + bullet.direction * SKIN, bullet.direction * deepest)
    thickness = SKIN + deepest * far_side.fraction
    _advance(bullet, thickness + SKIN)
    bullet.energy -= loss * thickness
    return far_side.found and bullet.energy > 0


@jit(inline=False)
def _burst(field: Range, bullet: Bullet, rule: RoundRule, centre: Point) -> None:
    """The damage falls evenly to nothing at the blast's edge, and walls shield."""
    grid = field.neighbours.grid
    for other in grid.near(centre, rule.blast_radius + grid.widest):
        if not other.alive or other.team == _spared_team(field, bullet) or other.entity not in field.hittable:
            continue
        rise = clamp((centre - other.position).z, other.radius, other.height - other.radius)
        way = other.position + Vec3(0, 0, rise) - centre
        gap = max(way.length() - other.radius, 0)
        if gap < rule.blast_radius and not _ray(field, centre, way).found:
            _wound(field, bullet, other.entity, centre + way.normalized() * gap, 1 - gap / rule.blast_radius, 0)


@jit(inline=False)
def _wound(field: Range, bullet: Bullet, victim: Entity, position: Point, share: f32, calibre: f32) -> None:
    rule, amount = field.table.rounds[bullet.ammunition], bullet.damage * bullet.energy * share
    deal(field.blows, Blow(bullet.shooter, victim, position, amount, rule.effect, calibre))
    for effect in field.table.listed[rule.also.first : rule.also.end]:
        field.blows.effects.send(ApplyEffect(victim, effect, bullet.shooter))
