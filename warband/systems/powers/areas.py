"""Area powers: bursts, heals, pulling loot and throwing props."""

import math

from warband.components.abilities import AbilityStarted
from warband.components.body import chest_position
from warband.components.effects import ApplyEffect, Inputs
from warband.components.frames import horizontal_part, rotate_to_up
from warband.components.items import GatherLoot, ThrowProp
from warband.components.life import Hit, IncomingHit
from warband.components.movement import Launch
from warband.components.obstacles import NO_TEAM, can_hurt
from warband.content.powers.table import BurstRule, PowerTable
from warband.content.tables import NO_INDEX
from warband.ecs import Entity, Point, Writer, f32, heading, jit, system
from warband.spatial.collision.obstacle_queries import obstacles_near
from warband.systems.effects.hits import HitAccess, deal_hit, hit_obstacle
from warband.systems.obstacles.exposure import Cone, find_exposed_point
from warband.systems.powers.casting import CasterAccess


@system
def apply_burst(
    started: AbilityStarted, casters: CasterAccess, hit_access: HitAccess, launches: Writer[Launch]
) -> None:
    who = started.who
    rule = casters.table.powers[started.ability].burst
    if rule.radius == 0 or who not in casters.tags:
        return
    feet = casters.transforms[who].position
    team = casters.bodies[who].team
    chosen = 0
    nearest = f32(math.inf)
    for other in casters.neighbours.grid.near(feet, rule.radius + 2 * casters.neighbours.frames.max_lean):
        is_target = other.alive and (
            other.team != team or (rule.hits_allies and not _is_own(casters, who, other.entity))
        )
        if is_target and other.entity in casters.tags and _is_in_burst(casters, who, other.entity, rule):
            distance = (other.position - feet).length()
            if not rule.nearest_only:
                _hit_with_burst(casters, hit_access, launches, who, other.entity, rule)
            elif distance < nearest or (distance == nearest and other.entity < chosen):
                chosen = other.entity
                nearest = distance
    if chosen != 0:
        _hit_with_burst(casters, hit_access, launches, who, chosen, rule)
    elif rule.damage > 0:
        _hit_obstacles_with_burst(casters, hit_access, who, rule)


@jit
def _is_own(casters: CasterAccess, who: Entity, other: Entity) -> bool:
    """Whether a body is the caster, or its own mount."""
    return other == who or (other in casters.masters and casters.masters[other].who == who)


@jit(inline=False)
def _hit_obstacles_with_burst(casters: CasterAccess, hit_access: HitAccess, who: Entity, rule: BurstRule) -> None:
    terrain = casters.terrain
    cone = _cone_of(casters, who, rule)
    team = NO_TEAM if rule.hits_allies else casters.bodies[who].team
    chosen = Hit(who, 0, cone.origin, rule.damage)
    for row in obstacles_near(terrain.geometry, cone.origin, rule.radius):
        obstacle = terrain.geometry.obstacles.rows[row].id
        if not can_hurt(hit_access.breakables, obstacle, team):
            continue
        exposed = find_exposed_point(terrain, row, cone, casters.time.seconds)
        is_nearer = (exposed.point - cone.origin).length() < (chosen.position - cone.origin).length()
        if exposed.found and not rule.nearest_only:
            hit_obstacle(hit_access, Hit(who, obstacle, exposed.point, rule.damage))
        elif exposed.found and (chosen.victim == 0 or is_nearer):
            chosen = Hit(who, obstacle, exposed.point, rule.damage)
    if chosen.victim != 0:
        hit_obstacle(hit_access, chosen)


@jit(inline=False)
def _chest_of(casters: CasterAccess, who: Entity) -> Point:
    return chest_position(casters.transforms[who], casters.bodies[who], casters.neighbours.frames.up_of(who))


@jit
def _cone_of(casters: CasterAccess, who: Entity, rule: BurstRule) -> Cone:
    up = casters.neighbours.frames.up_of(who)
    ahead = rotate_to_up(heading(casters.intents[who].yaw), up)
    return Cone(_chest_of(casters, who), rule.radius, ahead, rule.min_cosine, up)


@jit
def _is_in_burst(casters: CasterAccess, who: Entity, victim: Entity, rule: BurstRule) -> bool:
    cone = _cone_of(casters, who, rule)
    offset = _chest_of(casters, victim) - cone.origin
    across = horizontal_part(offset, cone.up)
    in_cone = cone.min_cosine <= -1 or across.dot(cone.direction) >= cone.min_cosine * across.length()
    return (
        in_cone
        and offset.length() <= rule.radius
        and not casters.terrain.ray(cone.origin, offset, casters.time.seconds).found
    )


@jit(inline=False)
def _hit_with_burst(
    casters: CasterAccess, hit_access: HitAccess, launches: Writer[Launch], who: Entity, victim: Entity, rule: BurstRule
) -> None:
    chest = _chest_of(casters, victim)
    deal_hit(hit_access, IncomingHit(who, victim, chest, rule.damage, rule.effect))
    for effect in casters.table.effects[rule.also.first : rule.also.end]:
        hit_access.effects.send(ApplyEffect(victim, effect, who))
    if rule.push > 0 or rule.lift > 0:
        frame = casters.neighbours.frames.of(victim)
        away = horizontal_part(chest - _chest_of(casters, who), frame.up).normalized()
        launches.send(Launch(victim, away * rule.push + frame.up * rule.lift + frame.inherited_velocity(), True, True))


@system
def apply_area_heal(started: AbilityStarted, casters: CasterAccess, effects: Writer[ApplyEffect]) -> None:
    who = started.who
    rule = casters.table.powers[started.ability].heal
    if rule.radius == 0 or who not in casters.tags:
        return
    feet = casters.transforms[who].position
    team = casters.bodies[who].team
    heals_vehicles = rule.vehicles_with != NO_INDEX and casters.tags.has(who, rule.vehicles_with)
    for other in casters.neighbours.grid.near(feet, rule.radius):
        if other.team != team or other.entity not in casters.tags or (other.position - feet).length() > rule.radius:
            continue
        if other.alive and (heals_vehicles or not _is_vehicle(casters, other.entity)):
            effects.send(ApplyEffect(other.entity, rule.effect, who, Inputs(rule.amount)))


@jit
def _is_vehicle(casters: CasterAccess, who: Entity) -> bool:
    return casters.tags.has(who, casters.table.vehicle) or casters.table.is_mount[casters.bodies[who].kind]


@system
def request_pull_and_throw(
    started: AbilityStarted, table: PowerTable, gather_requests: Writer[GatherLoot], throws: Writer[ThrowProp]
) -> None:
    power = table.powers[started.ability]
    if power.pull_radius > 0:
        gather_requests.send(GatherLoot(started.who, power.pull_radius, through_walls=True))
    if power.throw_radius > 0:
        throws.send(ThrowProp(started.who, power.throw_radius, power.throw_speed))
