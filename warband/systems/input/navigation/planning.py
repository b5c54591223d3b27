"""Finding the next corner for those who are lost, and have too far to go for a `detour`.

Each has a search of its own, until the searches for one goal have cost as much as a flow field would. From then on all
who have that goal read the field. Which goals have one is state, since a field and a search may choose differently.
The fields themselves are a cache: one that is missing is worked out again, and comes out the same.
"""

from typing import Annotated

from warband.components.goal import Goal
from warband.components.navigation import Leg, Route
from warband.ecs import EMPTY, Array, Buffer, Lookup, Mut, Time, f64, jit, resource, struct, system
from warband.spatial.navigation.paths import Searcher
from warband.spatial.navigation.search import Query
from warband.spatial.navigation.steps import Step, Steps
from warband.spatial.navigation.surface import NOWHERE, Place, Surface
from warband.systems.input.navigation.detours import choose_corner, set_off
from warband.systems.input.navigation.trip import Lost, Ways, begin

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
    surveyor: Searcher = Searcher()  # of the fields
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
    begin(route, Leg.NO_WAY, ways.time)
    steps = _steps_for(surface, lost.query, claims, planner, ways)
    if steps[lost.query.start.patch].is_settled:
        choose_corner(surface, steps, lost, route)
    set_off(lost, goal, route, ways)


@jit
def _steps_for(surface: Surface, query: Query, claims: Mut[Claims], planner: Mut[Planner], ways: Ways) -> Steps:
    stride = 1
    for each in ways.surfaces.baked:
        stride = max(stride, len(each.patches))
    slots = min(MOST_FIELDS, MOST_FIELD_STEPS // stride)
    destination = Destination(surface.stamp, query.goal, query.takes_links)
    slot = _claim(claims, slots, destination, ways.time)
    if slot == NOWHERE or claims.slots[slot].work < len(surface.patches):
        steps = planner.searcher.run(surface, query)
        if slot != NOWHERE:
            claims.slots[slot].work += len(planner.searcher.reached)
        return steps
    if planner.stride != stride:
        planner.fields.clear()
        planner.fields.set_length(slots * stride)
        planner.stride = stride
        for other in range(MOST_FIELDS):
            planner.made_for[other] = Destination()
    field = Steps(planner.fields.items[slot * stride : slot * stride + len(surface.patches)])
    if not planner.made_for[slot].is_same(destination):
        field.clear()
        planner.surveyor.run_into(field, surface, Query(query.goal, Place(), query.takes_links))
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
