"""Armour: a piece starts at full durability, absorbs its share of each hit, and loses that much durability."""

from warband.components.abilities import Equipped, Loadout
from warband.components.armour import Absorbed
from warband.components.body import Body, Transform
from warband.components.effects import ApplyEffect, Inputs
from warband.components.life import Armoured, IncomingHit
from warband.components.neighbours import Neighbours
from warband.content.armour.table import ArmourRule, ArmourTable
from warband.content.rule_table.table import RuleTable
from warband.content.tables import NO_INDEX
from warband.ecs import Commands, Lookup, Mut, Writer, bundle, clamp, f32, jit, system


@system
def reset_durability(
    equipped: Equipped, table: ArmourTable, armoured: Lookup[Mut[Armoured]], commands: Commands
) -> None:
    slot = table.pieces[equipped.equipment].slot
    if slot != NO_INDEX and equipped.who in armoured:
        armoured[equipped.who].durability_lost[slot] = 0
    elif slot != NO_INDEX:
        commands.add(equipped.who, Armoured())


@bundle
class AbsorbHitsParams:
    table: ArmourTable
    rules: RuleTable
    armoured: Lookup[Mut[Armoured]]
    loadouts: Lookup[Loadout]
    transforms: Lookup[Transform]
    bodies: Lookup[Body]
    neighbours: Neighbours
    absorptions: Writer[Absorbed]


@system
def absorb_hits(hit: IncomingHit, params: AbsorbHitsParams, effects: Writer[ApplyEffect]) -> None:
    who = hit.victim
    table = params.table
    amount = hit.amount
    if who not in params.armoured:
        return
    height = (hit.position - params.transforms[who].position).dot(params.neighbours.frames.up_of(who))
    zone = table.zone_at(clamp(height / params.bodies[who].height, 0, 1))
    for item in params.loadouts[who].worn():
        if zone != NO_INDEX and item < len(table.pieces) and table.pieces[item].covers >> zone & 1 != 0:
            amount -= _absorb(params, hit, item, zone, amount)
    effects.send(ApplyEffect(who, hit.effect, hit.attacker, Inputs(amount)))


@jit
def _absorb(params: AbsorbHitsParams, hit: IncomingHit, item: int, zone: int, amount: f32) -> f32:
    piece = params.table.pieces[item]
    lost = params.armoured[hit.victim].durability_lost
    left = piece.durability - lost[piece.slot]
    taken = min(amount * _absorbed_fraction(params, piece, hit), left)
    if taken <= 0:
        return 0
    lost[piece.slot] = piece.durability - (left - taken)
    params.absorptions.send(Absorbed(hit.victim, item, zone, taken, left - taken))
    return taken


@jit
def _absorbed_fraction(params: AbsorbHitsParams, piece: ArmourRule, hit: IncomingHit) -> f32:
    fraction = params.table.absorptions[piece.stops.first + params.rules.effects[hit.effect].damage_type]
    return fraction * piece.calibre / max(hit.calibre, piece.calibre)
