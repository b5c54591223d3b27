"""Dealing a hit: the one path from a weapon's hit to an effect, so that armour can intercept it."""

from warband.components.effects import ApplyEffect, Inputs
from warband.components.life import Armoured, Hit, IncomingHit
from warband.components.obstacles import Breakable, DamageObstacle
from warband.ecs import Lookup, Writer, bundle, jit


@bundle
class HitAccess:
    armoured: Lookup[Armoured]
    hits: Writer[Hit]
    armoured_hits: Writer[IncomingHit]
    effects: Writer[ApplyEffect]
    breakables: Lookup[Breakable]
    obstacle_damages: Writer[DamageObstacle]


@jit
def deal_hit(hit_access: HitAccess, hit: IncomingHit) -> None:
    hit_access.hits.send(Hit(hit.attacker, hit.victim, hit.position, hit.amount))
    if hit.victim in hit_access.armoured:
        hit_access.armoured_hits.send(hit)
    else:
        hit_access.effects.send(ApplyEffect(hit.victim, hit.effect, hit.attacker, Inputs(hit.amount)))


@jit(inline=False)
def hit_obstacle(hit_access: HitAccess, hit: Hit) -> None:
    """An obstacle has no effects or armour, so it loses the weapon's whole amount."""
    hit_access.hits.send(hit)
    hit_access.obstacle_damages.send(DamageObstacle(hit.victim, hit.amount, hit.attacker))
