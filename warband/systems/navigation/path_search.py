"""The full path search, on one thread, for the `PathRequest`s that are too far for the local search.

Each has a search of its own, until the searches for one goal have cost as much as a flow field would. From then on all
who have that goal read the field. Which goals have one is state, since a field and a search may choose differently.
The fields themselves are a cache: one that is missing is worked out again, and comes out the same.
"""

from typing import Annotated

from warband.components.goal import Goal
from warband.components.navigation import Route, RoutePhase
from warband.ecs import EMPTY, Array, Buffer, Lookup, Mut, Time, f64, jit, resource, struct, system
from warband.spatial.navigation.navmesh import NavMesh, NavPoint
from warband.spatial.navigation.pathfinder import SearchScratch
from warband.spatial.navigation.search import NodeTable, PathQuery, SearchNode
from warband.systems.navigation.local_path_search import choose_corner, start_route
from warband.systems.navigation.route_state import NavigationParams, PathRequest, begin_phase

MAX_FLOW_FIELDS = 32
MAX_FLOW_FIELD_NODES = 1 << 25  # in all fields together, so a vast level has fewer
NO_SLOT = -1

_KEEP_AFTER_SEARCH = 1.0  # seconds for which a goal keeps its slot after a search
_KEEP_AFTER_READ = 20.0  # and after its field was read


@struct
class FlowFieldKey:
    """All that a flow field depends on."""

    navmesh_key: int = 0  # `NavMesh.key`, or 0 for none
    goal: NavPoint = NavPoint()
    takes_links: bool = False

    @jit
    def is_same(self, other: "FlowFieldKey") -> bool:
        is_same_place = self.goal.position == other.goal.position and self.goal.polygon == other.goal.polygon
        return is_same_place and self.navmesh_key == other.navmesh_key and self.takes_links == other.takes_links


@struct
class FlowFieldSlot:
    """A goal that has a flow field, or whose searches are being counted towards one."""

    key: FlowFieldKey = FlowFieldKey()
    polygons_reached: int = 0  # how many polygons its searches have reached
    expires: f64 = 0.0  # seconds: when the slot becomes free


@resource
class FlowFieldSlots:
    """Which goals have a flow field, or may come to."""

    slots: Annotated[Array[FlowFieldSlot], MAX_FLOW_FIELDS] = EMPTY


@resource(scratch=True)
class PathSearchScratch:
    """The search's working memory, and the cache of flow fields."""

    searcher: SearchScratch = SearchScratch()
    field_searcher: SearchScratch = SearchScratch()  # for the searches that fill `fields`
    fields: Buffer[SearchNode] = EMPTY  # `stride` rows for each slot; memory is not touched until a field is made
    stride: int = 0
    field_keys: Annotated[Array[FlowFieldKey], MAX_FLOW_FIELDS] = EMPTY


@system
def plan_routes(
    request: PathRequest,
    goals: Lookup[Mut[Goal]],
    routes: Lookup[Mut[Route]],
    field_slots: Mut[FlowFieldSlots],
    scratch: Mut[PathSearchScratch],
    params: NavigationParams,
) -> None:
    navmesh = params.navmeshes.baked[request.navmesh_row]
    goal = goals[request.who]
    route = routes[request.who]
    begin_phase(route, RoutePhase.NO_PATH, params.time)
    nodes = _find_nodes(navmesh, request.query, field_slots, scratch, params)
    if nodes[request.query.start.polygon].is_closed:
        choose_corner(navmesh, nodes, request, route)
    start_route(request, goal, route, params)


@jit
def _find_nodes(
    navmesh: NavMesh,
    query: PathQuery,
    field_slots: Mut[FlowFieldSlots],
    scratch: Mut[PathSearchScratch],
    params: NavigationParams,
) -> NodeTable:
    """The search nodes that lead to a query's goal: its flow field, or else those of a search of its own."""
    stride = 1
    for each in params.navmeshes.baked:
        stride = max(stride, len(each.polygons))
    slot_count = min(MAX_FLOW_FIELDS, MAX_FLOW_FIELD_NODES // stride)
    key = FlowFieldKey(navmesh.key, query.goal, query.uses_links)
    slot = _find_slot(field_slots, slot_count, key, params.time)
    if slot == NO_SLOT or field_slots.slots[slot].polygons_reached < len(navmesh.polygons):
        nodes = scratch.searcher.run(navmesh, query)
        if slot != NO_SLOT:
            field_slots.slots[slot].polygons_reached += len(scratch.searcher.reached)
        return nodes
    if scratch.stride != stride:
        scratch.fields.clear()
        scratch.fields.set_length(slot_count * stride)
        scratch.stride = stride
        for other in range(MAX_FLOW_FIELDS):
            scratch.field_keys[other] = FlowFieldKey()
    field = NodeTable(scratch.fields.items[slot * stride : slot * stride + len(navmesh.polygons)])
    if not scratch.field_keys[slot].is_same(key):
        field.clear()
        scratch.field_searcher.run_into(field, navmesh, PathQuery(query.goal, NavPoint(), query.uses_links))
        scratch.field_keys[slot] = key
    field_slots.slots[slot].expires = params.time.seconds + _KEEP_AFTER_READ
    return field


@jit
def _find_slot(field_slots: Mut[FlowFieldSlots], slot_count: int, key: FlowFieldKey, time: Time) -> int:
    """The slot that a key has, or else a free one, or else NO_SLOT."""
    free = NO_SLOT
    for slot in range(slot_count):
        entry = field_slots.slots[slot]
        if entry.key.is_same(key):
            entry.expires = max(entry.expires, time.seconds + _KEEP_AFTER_SEARCH)
            return slot
        if entry.expires <= time.seconds and (free == NO_SLOT or entry.expires < field_slots.slots[free].expires):
            free = slot
    if free != NO_SLOT:
        field_slots.slots[free] = FlowFieldSlot(key, 0, time.seconds + _KEEP_AFTER_SEARCH)
    return free
