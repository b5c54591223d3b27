"""The local path search, for a goal close by. A search that small fits on the stack, so any thread can run it."""

from typing import Annotated

from warband.components.goal import Goal
from warband.components.navigation import Leg, Route
from warband.ecs import EMPTY, Array, Mut, f32, i32, jit, local, struct
from warband.spatial.navigation.corners import next_corner
from warband.spatial.navigation.paths import may_join
from warband.spatial.navigation.search import Query, search
from warband.spatial.navigation.steps import NO_LINK, Entry, Frontier, Step, Steps
from warband.spatial.navigation.surface import NOWHERE, Surface
from warband.systems.goals import give_up
from warband.systems.input.navigation.trip import (
    LOOK_AHEAD,
    Lost,
    NavigationParams,
    begin_phase,
    set_direction,
    wake_after,
)

_MAX_DISTANCE = 48  # cells from the goal
_HEURISTIC_WEIGHT = 1.5
_ROWS = 128
_MAX_REACHED = 96


@struct
class _Table:
    rows: Annotated[Array[Step], _ROWS] = EMPTY


@struct
class _Lists:
    owners: Annotated[Array[i32], _ROWS] = EMPTY
    heap: Annotated[Array[Entry], _MAX_REACHED] = EMPTY
    reached: Annotated[Array[i32], _MAX_REACHED] = EMPTY


@jit(inline=False)
def search_locally(
    navmesh: Surface, request: Lost, goal: Mut[Goal], route: Mut[Route], params: NavigationParams
) -> bool:
    """Plan a route, or find that there is none. False if that takes a larger search."""
    query = request.query
    begin_phase(route, Leg.NO_WAY, params.time)
    if may_join(navmesh, query.start, query.goal):
        if (query.goal.position - query.start.position).length() > _MAX_DISTANCE * navmesh.cell:
            return False
        table = local(_Table())
        lists = local(_Lists())
        nodes = Steps(table.rows[:], lists.owners[:])
        open_list = local(Frontier(lists.heap[:], lists.reached[:]))
        nodes.clear()
        search(navmesh, Query(query.goal, query.start, query.takes_links, _HEURISTIC_WEIGHT), nodes, open_list)
        if open_list.has_overflowed:
            return False
        if nodes[query.start.patch].is_settled:
            choose_corner(navmesh, nodes, request, route)
    start_route(request, goal, route, params)
    return True


@jit(inline=False)
def choose_corner(navmesh: Surface, nodes: Steps, request: Lost, route: Mut[Route]) -> None:
    """Set the route's next corner and phase from a finished search."""
    here = request.query.start
    corner = next_corner(navmesh, nodes, here, here.patch, LOOK_AHEAD)
    while corner.onward != NOWHERE and (corner.place.position - here.position).flat().length() <= 1.5 * request.near:
        corner = next_corner(navmesh, nodes, corner.place, corner.onward, LOOK_AHEAD)
    route.corner = corner.place.position
    route.link = corner.link
    if corner.onward != NOWHERE:
        node = nodes[corner.onward]
        route.leg = Leg.CORNER
        route.beyond = node.exit
        route.rest = node.cost + (node.exit - route.corner).length()
    elif corner.link != NO_LINK:
        link = navmesh.links[corner.link]
        route.leg = Leg.LINK
        route.beyond = link.landing.position
        route.rest = nodes[link.start.patch].cost
    else:
        route.leg = Leg.END
        route.rest = f32(0)


@jit
def start_route(request: Lost, goal: Mut[Goal], route: Route, params: NavigationParams) -> None:
    """Head for the new route's corner, or give the goal up if there is no path."""
    if route.leg == Leg.NO_WAY:
        give_up(request.who, goal, params.failures)
    else:
        set_direction(goal, route.corner - request.query.start.position, route.rest)
        goal.steering.prompt = True
        wake_after(goal, 1, params.time)
