"""Finding the way round something close by. A search that small fits on the stack, so any thread can make it."""

from typing import Annotated

from warband.components.goal import Goal, GoalStatus
from warband.components.navigation import Leg, Route
from warband.ecs import EMPTY, Array, Mut, f32, i32, jit, local, struct
from warband.spatial.navigation.corners import next_corner
from warband.spatial.navigation.paths import may_join
from warband.spatial.navigation.search import Query, search
from warband.spatial.navigation.steps import NO_LINK, Entry, Frontier, Step, Steps
from warband.spatial.navigation.surface import NOWHERE, Surface
from warband.systems.input.navigation.trip import LOOK_AHEAD, Lost, Ways, aim, begin, finish, glance

_CLOSE_BY = 48  # cells from the goal
_HASTE = 1.5
_ROWS, _MOST_REACHED = 128, 96


@struct
class _Table:
    rows: Annotated[Array[Step], _ROWS] = EMPTY


@struct
class _Lists:
    owners: Annotated[Array[i32], _ROWS] = EMPTY
    heap: Annotated[Array[Entry], _MOST_REACHED] = EMPTY
    reached: Annotated[Array[i32], _MOST_REACHED] = EMPTY


@jit(inline=False)
def detour(surface: Surface, lost: Lost, goal: Mut[Goal], route: Mut[Route], ways: Ways) -> bool:
    """Plan a route, or find that there is none. False if that takes a larger search."""
    query = lost.query
    begin(route, Leg.NO_WAY, ways.time)
    if may_join(surface, query.start, query.goal):
        if (query.goal.position - query.start.position).length() > _CLOSE_BY * surface.cell:
            return False
        table, lists = local(_Table()), local(_Lists())
        steps, frontier = Steps(table.rows[:], lists.owners[:]), local(Frontier(lists.heap[:], lists.reached[:]))
        steps.clear()
        search(surface, Query(query.goal, query.start, query.takes_links, _HASTE), steps, frontier)
        if frontier.has_overflowed:
            return False
        if steps[query.start.patch].is_settled:
            choose_corner(surface, steps, lost, route)
    set_off(lost, goal, route, ways)
    return True


@jit(inline=False)
def choose_corner(surface: Surface, steps: Steps, lost: Lost, route: Mut[Route]) -> None:
    here = lost.query.start
    corner = next_corner(surface, steps, here, here.patch, LOOK_AHEAD)
    while corner.onward != NOWHERE and (corner.place.position - here.position).flat().length() <= 1.5 * lost.near:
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


@jit
def set_off(lost: Lost, goal: Mut[Goal], route: Route, ways: Ways) -> None:
    if route.leg == Leg.NO_WAY:
        finish(lost.who, goal, GoalStatus.UNREACHABLE, ways)
    else:
        aim(goal, route.corner - lost.query.start.position, route.rest)
        goal.steering.prompt = True
        glance(goal, 1, ways.time)
