"""Dealing a hit: the one path from a weapon's hit to an effect, so that armour can intercept it."""

from warband.components.effects import ApplyEffect, Inputs
from warband.components.life import Armoured, Blow, Hit
from warband.ecs import Lookup, Writer, bundle, jit


@bundle
class HitDealer:
    armoured: Lookup[Armoured]
    hits: Writer[Hit]
    on_armour: Writer[Blow]
    effects: Writer[ApplyEffect]


@jit
def deal_hit(dealer: HitDealer, hit: Blow) -> None:
    dealer.hits.send(Hit(hit.attacker, hit.victim, hit.position, hit.amount))
    if hit.victim in dealer.armoured:
        dealer.on_armour.send(hit)
    else:
        dealer.effects.send(ApplyEffect(hit.victim, hit.effect, hit.attacker, Inputs(hit.amount)))
