"""Dealing a hit: the one path from a weapon's hit to an effect, so that armour can intercept it."""

from warband.components.effects import ApplyEffect, Inputs
from warband.components.life import Armoured, Hit, IncomingHit
from warband.ecs import Lookup, Writer, bundle, jit


@bundle
class HitAccess:
    armoured: Lookup[Armoured]
    hits: Writer[Hit]
    armoured_hits: Writer[IncomingHit]
    effects: Writer[ApplyEffect]


@jit
def deal_hit(hit_access: HitAccess, hit: IncomingHit) -> None:
    hit_access.hits.send(Hit(hit.attacker, hit.victim, hit.position, hit.amount))
    if hit.victim in hit_access.armoured:
        hit_access.armoured_hits.send(hit)
    else:
        hit_access.effects.send(ApplyEffect(hit.victim, hit.effect, hit.attacker, Inputs(hit.amount)))
