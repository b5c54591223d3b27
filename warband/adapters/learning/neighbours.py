"""The observations of the nearest living bodies, nearest first. Two systems give the same, for few bodies or many."""

from warband.adapters.learning.arrays import WorldRows
from warband.adapters.learning.controls import Learner
from warband.adapters.learning.observations import (
    NEIGHBOUR_COLUMNS,
    OWN_COLUMNS,
    SPEED_SCALE,
    Sighting,
    SightTable,
    put_direction,
)
from warband.components.body import Body, Transform
from warband.components.movement import Movement
from warband.ecs import Entity, Lookup, Mut, Nearby, Query, Span, Vec3, bundle, copy, heading, jit, system
from warband.kernel.primitives import writable

FEW_BODIES = 48  # up to so many, trying every pair is quicker than an index
_INDEX_MARGIN = 1.001  # the index rounds in its own way, and must miss nobody


@bundle
class NeighbourParams:
    transforms: Lookup[Transform]
    bodies: Lookup[Body]
    movements: Lookup[Movement]
    sight: SightTable
    rows: WorldRows


@system
def observe_among_few(
    me: Entity, learner: Learner, transform: Transform, everyone: Query[Transform, Body], params: NeighbourParams
) -> None:
    count = 0
    for who, other, body in everyone:
        if body.alive and who != me:
            count = _consider(params.sight, learner, count, who, other.position - transform.position)
    _write_columns(me, learner, count, params)


@system
def observe_among_many(
    me: Entity, learner: Learner, transform: Transform, near: Nearby[Transform, Body], params: NeighbourParams
) -> None:
    count = 0
    for who in near.within(transform.position, params.sight.reach * _INDEX_MARGIN):
        if params.bodies[who].alive and who != me:
            count = _consider(params.sight, learner, count, who, params.transforms[who].position - transform.position)
    _write_columns(me, learner, count, params)


@jit
def _nearest_to(learner: Learner, sight: SightTable) -> Span[Mut[Sighting]]:
    return writable(sight.sightings)[learner.row * sight.neighbours :][: sight.neighbours]


@jit
def _consider(sight: SightTable, learner: Learner, count: int, who: Entity, offset: Vec3) -> int:
    """Put a body among the `count` that are nearest so far, in order of distance and then of id. Gives their count."""
    distance_squared = offset.length_squared()
    if distance_squared > sight.reach * sight.reach:
        return count
    nearest = _nearest_to(learner, sight)
    at = count
    while at > 0 and (distance_squared, who) < (nearest[at - 1].distance_squared, nearest[at - 1].who):
        if at < len(nearest):
            nearest[at] = copy(nearest[at - 1])
        at -= 1
    if at < len(nearest):
        nearest[at] = Sighting(who, distance_squared)
    return min(count + 1, len(nearest))


@jit
def _write_columns(me: Entity, learner: Learner, count: int, params: NeighbourParams) -> None:
    """`side` is 1 for an ally, -1 for an enemy and 0 for nobody."""
    if not params.rows.active()[learner.row]:
        return
    sight = params.sight
    transform = params.transforms[me]
    team = params.bodies[me].team
    ahead = heading(transform.yaw)
    all_columns = params.rows.observation(learner.row)[len(OWN_COLUMNS) + len(sight.rays) :]
    for rank, other in enumerate(_nearest_to(learner, sight)[:count]):
        columns = all_columns[rank * len(NEIGHBOUR_COLUMNS) :]
        columns[0] = 1 if params.bodies[other.who].team == team else -1
        put_direction(columns, 1, (params.transforms[other.who].position - transform.position) / sight.reach, ahead)
        if other.who in params.movements:
            put_direction(columns, 3, params.movements[other.who].velocity / SPEED_SCALE, ahead)
