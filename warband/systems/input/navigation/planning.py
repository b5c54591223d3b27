"""The full path search, on one thread, for the `PathRequest`s that are too far for the local search.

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
from warband.systems.input.navigation.detours import choose_corner, start_route
from warband.systems.input.navigation.trip import Lost, NavigationParams, begin_phase

MOST_FIELDS = 32
MOST_FIELD_STEPS = 1 << 25  # in all fields together, so a vast level has fewer

_KEEP_AFTER_SEARCH = 1.0  # seconds for which a goal keeps its slot after a search
_KEEP_AFTER_READ = 20.0  # and after its field was read


@struct
class Destination:
    """All that a flow field depends on."""

    surface: int = 0  # the navmesh's key
    goal: Place = Place()
    takes_links: bool = False

    @jit
    def is_same(self, other: "Destination") -> bool:
        is_same_place = self.goal.position == other.goal.position and self.goal.patch == other.goal.patch
        return is_same_place and self.surface == other.surface and self.takes_links == other.takes_links


@struct
class Claim:
    """A goal that has a flow field, or whose searches are being counted towards one."""

    destination: Destination = Destination()
    work: int = 0  # how many polygons its searches have reached
    until: f64 = 0.0  # seconds: when the slot becomes free


@resource
class Claims:
    """Which goals have a flow field, or may come to."""

    slots: Annotated[Array[Claim], MOST_FIELDS] = EMPTY


@resource(scratch=True)
class Planner:
    """The search's working memory, and the cache of flow fields."""

    searcher: Searcher = Searcher()
    surveyor: Searcher = Searcher()  # of the fields
    fields: Buffer[Step] = EMPTY  # `stride` rows for each slot; memory is not touched until a field is made
    stride: int = 0
    made_for: Annotated[Array[Destination], MOST_FIELDS] = EMPTY


@system
def plan_routes(
    request: Lost,
    goals: Lookup[Mut[Goal]],
    routes: Lookup[Mut[Route]],
    field_slots: Mut[Claims],
    planner: Mut[Planner],
    params: NavigationParams,
) -> None:
    navmesh = params.navmeshes.baked[request.surface]
    goal = goals[request.who]
    route = routes[request.who]
    begin_phase(route, Leg.NO_WAY, params.time)
    nodes = _nodes_for(navmesh, request.query, field_slots, planner, params)
    if nodes[request.query.start.patch].is_settled:
        choose_corner(navmesh, nodes, request, route)
    start_route(request, goal, route, params)


@jit
def _nodes_for(
    navmesh: Surface, query: Query, field_slots: Mut[Claims], planner: Mut[Planner], params: NavigationParams
) -> Steps:
    """The search nodes that lead to a query's goal: its flow field, or else those of a search of its own."""
    stride = 1
    for each in params.navmeshes.baked:
        stride = max(stride, len(each.patches))
    slots = min(MOST_FIELDS, MOST_FIELD_STEPS // stride)
    key = Destination(navmesh.stamp, query.goal, query.takes_links)
    slot = _find_slot(field_slots, slots, key, params.time)
    if slot == NOWHERE or field_slots.slots[slot].work < len(navmesh.patches):
        nodes = planner.searcher.run(navmesh, query)
        if slot != NOWHERE:
            field_slots.slots[slot].work += len(planner.searcher.reached)
        return nodes
    if planner.stride != stride:
        planner.fields.clear()
        planner.fields.set_length(slots * stride)
        planner.stride = stride
        for other in range(MOST_FIELDS):
            planner.made_for[other] = Destination()
    field = Steps(planner.fields.items[slot * stride : slot * stride + len(navmesh.patches)])
    if not planner.made_for[slot].is_same(key):
        field.clear()
        planner.surveyor.run_into(field, navmesh, Query(query.goal, Place(), query.takes_links))
        planner.made_for[slot] = key
    field_slots.slots[slot].until = params.time.seconds + _KEEP_AFTER_READ
    return field


@jit
def _find_slot(field_slots: Mut[Claims], slots: int, key: Destination, time: Time) -> int:
    """The slot that a key has, or else a free one, or else NO_POLYGON."""
    free = NOWHERE
    for slot in range(slots):
        entry = field_slots.slots[slot]
        if entry.destination.is_same(key):
            entry.until = max(entry.until, time.seconds + _KEEP_AFTER_SEARCH)
            return slot
        if entry.until <= time.seconds and (free == NOWHERE or entry.until < field_slots.slots[free].until):
            free = slot
    if free != NOWHERE:
        field_slots.slots[free] = Claim(key, 0, time.seconds + _KEEP_AFTER_SEARCH)
    return free
