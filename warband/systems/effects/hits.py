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
def deal_hit(dealer: HitAccess, hit: IncomingHit) -> None:
    dealer.hits.send(Hit(hit.attacker, hit.victim, hit.position, hit.amount))
    if hit.victim in dealer.armoured:
        dealer.armoured_hits.send(hit)
    else:
        dealer.effects.send(ApplyEffect(hit.victim, hit.effect, hit.attacker, Inputs(hit.amount)))
