"""What armour does in the effects stage: each piece takes its share of a blow, and is worn away by it."""

from warband.components.abilities import Loadout
from warband.components.armour import Absorbed
from warband.components.body import Body, Transform
from warband.components.effects import ApplyEffect, Inputs
from warband.components.life import Armoured, Blow
from warband.content.armour import ArmourRule, ArmourTable
from warband.content.rulebook import NONE, Rulebook
from warband.ecs import Lookup, Mut, Writer, bundle, clamp, f32, jit, system


@bundle
class Wearers:
    table: ArmourTable
    rules: Rulebook
    armoured: Lookup[Mut[Armoured]]
    loadouts: Lookup[Loadout]
    transforms: Lookup[Transform]
    bodies: Lookup[Body]
    absorptions: Writer[Absorbed]


@system
def absorb_blows(blow: Blow, wearers: Wearers, effects: Writer[ApplyEffect]) -> None:
    who, table, amount = blow.victim, wearers.table, blow.amount
    if who not in wearers.armoured:
        return
    height = (blow.position - wearers.transforms[who].position).z
    zone = table.zone_at(clamp(height / wearers.bodies[who].height, 0, 1))
    for item in wearers.loadouts[who].worn():
        if zone != NONE and item < len(table.pieces) and table.pieces[item].covers >> zone & 1 != 0:
            amount -= _absorb(wearers, blow, item, zone, amount)
    effects.send(ApplyEffect(who, blow.effect, blow.attacker, Inputs(amount)))


@jit
def _absorb(wearers: Wearers, blow: Blow, item: int, zone: int, amount: f32) -> f32:
    piece, worn_away = wearers.table.pieces[item], wearers.armoured[blow.victim].worn_away
    left = piece.durability - worn_away[piece.slot]
    taken = min(amount * _share(wearers, piece, blow), left)
    if taken <= 0:
        return 0
    worn_away[piece.slot] = piece.durability - (left - taken)
    wearers.absorptions.send(Absorbed(blow.victim, item, zone, taken, left - taken))
    return taken


@jit
def _share(wearers: Wearers, piece: ArmourRule, blow: Blow) -> f32:
    share = wearers.table.shares[piece.stops.first + wearers.rules.effects[blow.effect].damage_type]
    return share * piece.calibre / max(blow.calibre, piece.calibre)
