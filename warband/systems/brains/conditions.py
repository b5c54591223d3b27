"""The conditions of a brain's rules: tests of the character itself, of its target and of whoever is near."""

import math

from warband.components.attributes import AttributeLookup
from warband.components.awareness import Awareness
from warband.components.body import Body, Transform
from warband.components.brains import Brain
from warband.components.movement import Movement
from warband.components.neighbours import Neighbours
from warband.components.tags import TagLookup
from warband.content.brains.schema import NearFilter
from warband.content.brains.table import ALL_CODES_MASK, BrainTable, NearRow, TargetRow
from warband.content.tables import NO_INDEX
from warband.ecs import Entity, Lookup, Mut, Point, Time, Vec3, bundle, code_of, f32, i32, jit, struct
from warband.spatial import Neighbour


@bundle
class ThinkParams:
    """What brains read."""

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
class ThinkContext:
    """One character, for the length of one think."""

    me: Entity
    position: Point
    team: i32
    brain: i32
    up: Vec3
    attacker: Entity = 0
    target: Entity = 0
    to_target: Vec3 = Vec3(0, 0, 0)
    barrier: Entity = 0
    to_barrier: Vec3 = Vec3(0, 0, 0)
    awaits_barrier: bool = False

    @jit
    def set_target(self: Mut["ThinkContext"], target: Entity, params: ThinkParams) -> None:
        """Set the target. One that is dead or gone is no target."""
        if target != 0 and target in params.bodies and params.bodies[target].alive and target in params.transforms:
            self.target = target
            self.to_target = params.transforms[target].position - self.position
        elif target == self.barrier:
            self.target = target
            self.to_target = self.to_barrier
        else:
            self.target = 0
            self.to_target = Vec3(0, 0, 0)


@jit
def meets_conditions(who: Entity, row: int, params: ThinkParams) -> bool:
    return row == NO_INDEX or _meets_conditions(who, row, params)


@jit(inline=False)
def _meets_conditions(who: Entity, row: int, params: ThinkParams) -> bool:
    """Test tags, attributes and modes. A body with no tags or attributes, such as a mount, fails any test of them."""
    table = params.table
    conditions = table.conditions[row]
    if conditions.tags != NO_INDEX:
        tag_test = table.tag_tests[conditions.tags]
        if not (who in params.tags and tag_test.passes(params.tags[who])):
            return False
    for interval in table.attribute_ranges[conditions.attribute_ranges.first : conditions.attribute_ranges.end]:
        if (
            who not in params.attributes
            or not interval.low < params.attributes.current(who, interval.attribute) < interval.high
        ):
            return False
    if conditions.modes == ALL_CODES_MASK:
        return True
    return who in params.movements and conditions.modes >> code_of(params.movements[who].mode) & 1 != 0


@jit
def check_target(context: ThinkContext, condition: TargetRow, params: ThinkParams) -> bool:
    if context.target == 0 or not condition.exists:
        return (context.target != 0) == condition.exists
    in_range = condition.beyond <= context.to_target.length() <= condition.within
    return in_range and meets_conditions(context.target, condition.conditions, params)


@struct
class RuleResult:
    """Whether a condition holds, and the nearest character that its `near` found."""

    holds: bool = True
    nearest: Entity = 0


@jit
def check_near(context: ThinkContext, near: NearRow, params: ThinkParams) -> RuleResult:
    """Test a `near` condition. Of two that are equally near, the lower id is the nearest."""
    if near.sensed:
        return _check_sensed(context, near, params)
    if near.who == NearFilter.ATTACKER and context.attacker == 0:
        return RuleResult(near.at_least == 0)
    count = 0
    nearest = 0
    min_squared = f32(math.inf)
    for other in params.neighbours.grid.near(context.position, near.within):
        squared = (other.position - context.position).length_squared()
        if squared <= near.within * near.within and _matches_near(context, other, near, params):
            count += 1
            if squared < min_squared or (squared == min_squared and other.entity < nearest):
                nearest = other.entity
                min_squared = squared
    return RuleResult(near.at_least <= count <= near.at_most, nearest)


@jit(inline=False)
def _check_sensed(context: ThinkContext, near: NearRow, params: ThinkParams) -> RuleResult:
    """Test a `near` condition on the enemies that perception last sensed."""
    count = 0
    nearest = 0
    if context.me in params.awareness:
        for who in params.awareness[context.me].enemies:
            if who in params.bodies and params.bodies[who].alive and meets_conditions(who, near.conditions, params):
                if (params.transforms[who].position - context.position).length() > near.within:
                    continue
                nearest = nearest if count > 0 else who
                count += 1
    return RuleResult(near.at_least <= count <= near.at_most, nearest)


@jit
def _matches_near(context: ThinkContext, other: Neighbour, near: NearRow, params: ThinkParams) -> bool:
    who = other.entity
    if near.who == NearFilter.ATTACKER:
        fits = who == context.attacker
    else:
        fits = near.who == NearFilter.ANYONE or (other.team != context.team) == (near.who == NearFilter.ENEMY)
    if not (fits and other.alive and who != context.me and who in params.attributes):
        return False
    if near.who == NearFilter.LEADER and who in params.brains and params.brains[who].row == context.brain:
        return False
    return meets_conditions(who, near.conditions, params)
