"""Finding the next corner for those who are lost.

Each has a search of its own, until the searches for one goal have cost as much as a flow field would. From then on all
who have that goal read the field. Which goals have one is state, since a field and a search may choose differently.
The fields themselves are a cache: one that is missing is worked out again, and comes out the same.
"""

from typing import Annotated

from warband.components.goal import Goal, GoalStatus
from warband.components.navigation import Leg, Route
from warband.ecs import EMPTY, Array, Buffer, Lookup, Mut, Span, Time, f32, f64, jit, resource, struct, system
from warband.spatial.navigation.corners import next_corner
from warband.spatial.navigation.paths import Searcher, may_join
from warband.spatial.navigation.search import NO_LINK, Frontier, Query, Step, search
from warband.spatial.navigation.surface import NOWHERE, Place, Surface
from warband.systems.input.navigation.trip import LOOK_AHEAD, Lost, Ways, aim, begin, finish

MOST_FIELDS = 32
MOST_FIELD_STEPS = 1 << 25  # in all fields together, so a vast level has fewer

_ON_TRIAL = 1.0  # seconds for which a goal keeps its claim after a search
_IN_USE = 20.0  # and after its field was read


@struct
class Destination:
    """All that a flow field depends on."""

    surface: int = 0  # its stamp
    goal: Place = Place()
    takes_links: bool = False

    @jit
    def is_same(self, other: "Destination") -> bool:
        is_same_place = self.goal.position == other.goal.position and self.goal.patch == other.goal.patch
        return is_same_place and self.surface == other.surface and self.takes_links == other.takes_links


@struct
class Claim:
    destination: Destination = Destination()
    work: int = 0  # how many patches its searches have reached
    until: f64 = 0.0  # seconds


@resource
class Claims:
    """The goals that have a flow field, or are earning one."""

    slots: Annotated[Array[Claim], MOST_FIELDS] = EMPTY


@resource(scratch=True)
class Planner:
    searcher: Searcher = Searcher()
    frontier: Frontier = Frontier()  # of the fields
    fields: Buffer[Step] = EMPTY  # `stride` rows for each slot; memory is not touched until a field is made
    stride: int = 0
    made_for: Annotated[Array[Destination], MOST_FIELDS] = EMPTY


@system
def plan_routes(
    lost: Lost,
    goals: Lookup[Mut[Goal]],
    routes: Lookup[Mut[Route]],
    claims: Mut[Claims],
    planner: Mut[Planner],
    ways: Ways,
) -> None:
    surface, goal, route = ways.surfaces.baked[lost.surface], goals[lost.who], routes[lost.who]
    route.goal = goal.position - surface.origin
    begin(route, Leg.NO_WAY, ways.time)
    query = Query(surface.locate(route.goal), lost.here, lost.takes_links)
    if may_join(surface, query.start, query.goal):
        steps = _steps_for(surface, query, claims, planner, ways)
        if steps[query.start.patch].is_settled:
            _choose_corner(surface, steps, lost, route)
    if route.leg == Leg.NO_WAY:
        finish(lost.who, goal, GoalStatus.UNREACHABLE, ways)
    else:
        aim(goal, route.corner - lost.here.position, route.rest)
        goal.turning, goal.steering.prompt = True, True


@jit
def _steps_for(surface: Surface, query: Query, claims: Mut[Claims], planner: Mut[Planner], ways: Ways) -> Span[Step]:
    stride = 1
    for each in ways.surfaces.baked:
        stride = max(stride, len(each.patches))
    slots = min(MOST_FIELDS, MOST_FIELD_STEPS // stride)
    destination = Destination(surface.stamp, query.goal, query.takes_links)
    slot = _claim(claims, slots, destination, ways.time)
    if slot == NOWHERE or claims.slots[slot].work < len(surface.patches):
        planner.searcher.run(surface, query)
        if slot != NOWHERE:
            claims.slots[slot].work += len(planner.searcher.frontier.reached)
        return planner.searcher.steps.items
    if planner.stride != stride:
        planner.fields.clear()
        planner.fields.set_length(slots * stride)
        planner.stride = stride
        for other in range(MOST_FIELDS):
            planner.made_for[other] = Destination()
    field = planner.fields.items[slot * stride : slot * stride + len(surface.patches)]
    if not planner.made_for[slot].is_same(destination):
        for patch in range(len(field)):
            field[patch] = Step()
        search(surface, Query(query.goal, Place(), query.takes_links), field, planner.frontier)
        planner.made_for[slot] = destination
    claims.slots[slot].until = ways.time.seconds + _IN_USE
    return field


@jit
def _claim(claims: Mut[Claims], slots: int, destination: Destination, time: Time) -> int:
    """The slot that a destination has, or else a free one, or else NOWHERE."""
    free = NOWHERE
    for slot in range(slots):
        claim = claims.slots[slot]
        if claim.destination.is_same(destination):
            claim.until = max(claim.until, time.seconds + _ON_TRIAL)
            return slot
        if claim.until <= time.seconds and (free == NOWHERE or claim.until < claims.slots[free].until):
            free = slot
    if free != NOWHERE:
        claims.slots[free] = Claim(destination, 0, time.seconds + _ON_TRIAL)
    return free


@jit
def _choose_corner(surface: Surface, steps: Span[Step], lost: Lost, route: Mut[Route]) -> None:
    corner = next_corner(surface, steps, lost.here, lost.here.patch, LOOK_AHEAD)
    while corner.onward != NOWHERE and (corner.place.position - lost.here.position).flat().length() <= 1.5 * lost.near:
        corner = next_corner(surface, steps, corner.place, corner.onward, LOOK_AHEAD)
    route.corner, route.link = corner.place.position, corner.link
    if corner.onward != NOWHERE:
        step = steps[corner.onward]
        route.leg, route.beyond, route.rest = Leg.CORNER, step.exit, step.cost + (step.exit - route.corner).length()
    elif corner.link != NO_LINK:
        link = surface.links[corner.link]
        route.leg, route.beyond, route.rest = Leg.LINK, link.landing.position, steps[link.start.patch].cost
    else:
        route.leg, route.rest = Leg.END, f32(0)
