"""What a brain can tell about itself, its target and whoever is near."""

import math

from warband.components.attributes import AttributeLookup
from warband.components.awareness import Awareness
from warband.components.body import Body, Transform
from warband.components.brains import Brain
from warband.components.movement import Movement
from warband.components.neighbours import Neighbours
from warband.components.tags import TagLookup
from warband.content.brains import Whom
from warband.content.brains_table import ALL_BITS, NO_ROW, BrainTable, NearRow, TargetRow
from warband.ecs import Entity, Lookup, Mut, Point, Time, Vec3, bundle, code_of, f32, i32, jit, struct
from warband.spatial import Neighbour


@bundle
class Senses:
    table: BrainTable
    neighbours: Neighbours
    transforms: Lookup[Transform]
    bodies: Lookup[Body]
    movements: Lookup[Movement]
    tags: TagLookup
    attributes: AttributeLookup
    brains: Lookup[Brain]
    awareness: Lookup[Awareness]
    time: Time


@struct
class Thinker:
    """One character, for the length of one thought."""

    me: Entity
    position: Point
    team: i32
    brain: i32
    attacker: Entity = 0
    target: Entity = 0
    to_target: Vec3 = Vec3(0, 0, 0)

    @jit
    def aim_at(self: Mut["Thinker"], target: Entity, senses: Senses) -> None:
        """One that is dead or gone is no target."""
        if target != 0 and target in senses.bodies and senses.bodies[target].alive and target in senses.transforms:
            self.target, self.to_target = target, senses.transforms[target].position - self.position
        else:
            self.target, self.to_target = 0, Vec3(0, 0, 0)


@jit
def has_traits(who: Entity, row: int, senses: Senses) -> bool:
    return row == NO_ROW or _has_traits(who, row, senses)


@jit(inline=False)
def _has_traits(who: Entity, row: int, senses: Senses) -> bool:
    """A body that has no tags or attributes, such as a mount, fails every test of them."""
    table = senses.table
    traits = table.traits[row]
    if traits.tags != NO_ROW and not (who in senses.tags and table.tag_tests[traits.tags].passes(senses.tags[who])):
        return False
    for bound in table.bounds[traits.bounds.first : traits.bounds.end]:
        if who not in senses.attributes or not bound.low < senses.attributes.current(who, bound.attribute) < bound.high:
            return False
    if traits.modes == ALL_BITS:
        return True
    return who in senses.movements and traits.modes >> code_of(senses.movements[who].mode) & 1 != 0


@jit
def target_is(thinker: Thinker, wanted: TargetRow, senses: Senses) -> bool:
    if thinker.target == 0 or not wanted.exists:
        return (thinker.target != 0) == wanted.exists
    in_range = wanted.beyond <= thinker.to_target.length() <= wanted.within
    return in_range and has_traits(thinker.target, wanted.traits, senses)


@struct
class Finding:
    holds: bool = True
    nearest: Entity = 0


@jit
def look_round(thinker: Thinker, near: NearRow, senses: Senses) -> Finding:
    """Of two that are equally near, the lower id is the nearest."""
    if near.sensed:
        return _recall(thinker, near, senses)
    if near.who == Whom.ATTACKER and thinker.attacker == 0:
        return Finding(near.at_least == 0)
    count, nearest, least = 0, 0, f32(math.inf)
    for other in senses.neighbours.grid.near(thinker.position, near.within):
        squared = (other.position - thinker.position).length_squared()
        if squared <= near.within * near.within and _counts(thinker, other, near, senses):
            count += 1
            if squared < least or (squared == least and other.entity < nearest):
                nearest, least = other.entity, squared
    return Finding(near.at_least <= count <= near.at_most, nearest)


@jit(inline=False)
def _recall(thinker: Thinker, near: NearRow, senses: Senses) -> Finding:
    """Go by what perception last noticed."""
    count, nearest = 0, 0
    if thinker.me in senses.awareness:
        for who in senses.awareness[thinker.me].enemies:
            if who in senses.bodies and senses.bodies[who].alive and has_traits(who, near.traits, senses):
                if (senses.transforms[who].position - thinker.position).length() > near.within:
                    continue
                count, nearest = count + 1, nearest if count > 0 else who
    return Finding(near.at_least <= count <= near.at_most, nearest)


@jit
def _counts(thinker: Thinker, other: Neighbour, near: NearRow, senses: Senses) -> bool:
    who = other.entity
    if near.who == Whom.ATTACKER:
        fits = who == thinker.attacker
    else:
        fits = near.who == Whom.ANYONE or (other.team != thinker.team) == (near.who == Whom.ENEMY)
    if not (fits and other.alive and who != thinker.me and who in senses.attributes):
        return False
    if near.who == Whom.LEADER and who in senses.brains and senses.brains[who].row == thinker.brain:
        return False
    return has_traits(who, near.traits, senses)
