"""Dealing a blow: the one way that a weapon's hit becomes an effect, so that armour can come between."""

from warband.components.effects import ApplyEffect, Inputs
from warband.components.life import Armoured, Blow, Hit
from warband.ecs import Lookup, Writer, bundle, jit


@bundle
class Blows:
    armoured: Lookup[Armoured]
    hits: Writer[Hit]
    on_armour: Writer[Blow]
    effects: Writer[ApplyEffect]


@jit
def deal(blows: Blows, blow: Blow) -> None:
    blows.hits.send(Hit(blow.attacker, blow.victim, blow.position, blow.amount))
    if blow.victim in blows.armoured:
        blows.on_armour.send(blow)
    else:
        blows.effects.send(ApplyEffect(blow.victim, blow.effect, blow.attacker, Inputs(blow.amount)))
