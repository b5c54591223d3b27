"""The local path search, for a goal close by. A search that small fits on the stack, so any thread can run it."""

from typing import Annotated

from warband.components.goal import Goal
from warband.components.navigation import Route, RoutePhase
from warband.ecs import EMPTY, Array, Mut, f32, i32, jit, local, struct
from warband.spatial.navigation.navmesh import NO_LINK, NO_POLYGON, NavMesh
from warband.spatial.navigation.pathfinder import on_same_island
from warband.spatial.navigation.search import HeapEntry, NodeTable, OpenList, PathQuery, SearchNode, run_search
from warband.spatial.navigation.string_pulling import find_next_corner
from warband.systems.goals import give_up
from warband.systems.navigation.route_state import (
    LOOK_AHEAD_POLYGONS,
    NavigationParams,
    PathRequest,
    begin_phase,
    set_direction,
    wake_after,
)

_MAX_DISTANCE = 48  # cells from the goal
_HEURISTIC_WEIGHT = 1.5
_TABLE_ROWS = 128  # of the hash table: a power of two
_MAX_REACHED = 96  # polygons; fewer than the rows, so that the table is never full


@struct
class _NodeStorage:
    rows: Annotated[Array[SearchNode], _TABLE_ROWS] = EMPTY


@struct
class _ListStorage:
    keys: Annotated[Array[i32], _TABLE_ROWS] = EMPTY
    heap: Annotated[Array[HeapEntry], _MAX_REACHED] = EMPTY
    reached: Annotated[Array[i32], _MAX_REACHED] = EMPTY


@jit(inline=False)
def search_locally(
    navmesh: NavMesh, request: PathRequest, goal: Mut[Goal], route: Mut[Route], params: NavigationParams
) -> bool:
    """Plan a route, or find that there is none. False if that takes a larger search."""
    query = request.query
    begin_phase(route, RoutePhase.NO_PATH, params.time)
    if on_same_island(navmesh, query.start, query.goal):
        if (query.goal.position - query.start.position).length() > _MAX_DISTANCE * navmesh.cell:
            return False
        table = local(_NodeStorage())
        lists = local(_ListStorage())
        nodes = NodeTable(table.rows[:], lists.keys[:])
        open_list = local(OpenList(lists.heap[:], lists.reached[:]))
        nodes.clear()
        run_search(navmesh, PathQuery(query.goal, query.start, query.uses_links, _HEURISTIC_WEIGHT), nodes, open_list)
        if open_list.has_overflowed:
            return False
        if nodes[query.start.polygon].is_closed:
            choose_corner(navmesh, nodes, request, route)
    start_route(request, goal, route, params)
    return True


@jit(inline=False)
def choose_corner(navmesh: NavMesh, nodes: NodeTable, request: PathRequest, route: Mut[Route]) -> None:
    """Set the route's next corner and phase from a finished search."""
    here = request.query.start
    corner = find_next_corner(navmesh, nodes, here, here.polygon, LOOK_AHEAD_POLYGONS)
    while (
        corner.next_polygon != NO_POLYGON
        and (corner.point.position - here.position).flat().length() <= 1.5 * request.corner_tolerance
    ):
        corner = find_next_corner(navmesh, nodes, corner.point, corner.next_polygon, LOOK_AHEAD_POLYGONS)
    route.corner = corner.point.position
    route.link = corner.link
    if corner.next_polygon != NO_POLYGON:
        node = nodes[corner.next_polygon]
        route.phase = RoutePhase.CORNER
        route.next_point = node.exit
        route.remaining = node.cost + (node.exit - route.corner).length()
    elif corner.link != NO_LINK:
        link = navmesh.links[corner.link]
        route.phase = RoutePhase.LINK
        route.next_point = link.landing.position
        route.remaining = nodes[link.start.polygon].cost
    else:
        route.phase = RoutePhase.END
        route.remaining = f32(0)


@jit
def start_route(request: PathRequest, goal: Mut[Goal], route: Route, params: NavigationParams) -> None:
    """Head for the new route's corner, or give the goal up if there is no path."""
    if route.phase == RoutePhase.NO_PATH:
        give_up(request.who, goal, params.failures)
    else:
        set_direction(goal, route.corner - request.query.start.position, route.remaining)
        goal.steering.update_now = True
        wake_after(goal, 1, params.time)
