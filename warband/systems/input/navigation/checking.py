"""Route validation: noticing when a route is out of date, and repairing it where that takes no search."""

from warband.components.goal import Goal
from warband.components.movement import Mode, Movement
from warband.components.navigation import Leg, Route
from warband.ecs import Mut, Time, Vec3, clamp, f32, jit
from warband.spatial.navigation.corners import LONG_SIGHT
from warband.spatial.navigation.surface import Place, Surface
from warband.systems.input.navigation.trip import LOOK_AHEAD, begin_phase, seconds_in_phase

_VALID_SECONDS = 1.5  # for which a line that was clear is taken to be so
_VALID_SECONDS_PER_METRE = 0.1  # a long one costs more to check, and is trusted for longer
_SHORT_VALID_SECONDS = 0.25  # the same, for a character that is stalled or about to arrive
_MAX_GOAL_DRIFT = 0.25  # a goal may move by this fraction of its distance, or a metre, before a new search
_CORNER_DISTANCE = 1.0  # metres from a corner, within which it tests for a line of sight past it
_MAX_SKIP_DISTANCE = 3.0  # metres past a corner: a point that is this near serves as the next one, with no search


@jit
def may_go_straight(route: Route, target: Vec3) -> bool:
    return route.leg == Leg.UNPLANNED or route.leg == Leg.GOAL or target != route.goal


@jit
def aim_at_goal(target: Vec3, route: Mut[Route], time: Time) -> None:
    route.goal = target
    route.corner = target
    route.rest = f32(0)
    route.misses = 0
    begin_phase(route, Leg.GOAL, time)


@jit
def arrival_distance(navmesh: Surface, goal: Goal, route: Route) -> f32:
    """How near counts as arrived. The very edge of the navmesh may be a little out of a body's reach."""
    return goal.within if route.leg == Leg.GOAL else max(goal.within, navmesh.cell)


@jit
def corner_tolerance_of(navmesh: Surface, movement: Movement, time: Time) -> f32:
    """How near a corner counts as reached. A nav-walking body cannot slide round one, so it must go right up to it."""
    cells = f32(0.2) if movement.mode == Mode.NAV_WALKING else f32(1.5)
    return max(movement.velocity.length() * time.dt, navmesh.cell * cells)


@jit
def _is_fresh(goal: Goal, route: Route, time: Time) -> bool:
    valid_seconds = clamp((goal.distance - route.rest) * _VALID_SECONDS_PER_METRE, _VALID_SECONDS, 4 * _VALID_SECONDS)
    return seconds_in_phase(route, time) < (_SHORT_VALID_SECONDS if goal.steering.stalled else valid_seconds)


@jit
def needs_validation(
    position: Vec3, target: Vec3, goal: Goal, route: Route, movement: Movement, navmesh: Surface, time: Time
) -> bool:
    """Whether the route must be checked against the navmesh. Most of the time it need not."""
    if route.leg == Leg.UNPLANNED or target != route.goal or not _is_fresh(goal, route, time):
        return True
    if route.leg == Leg.CORNER:
        near = _CORNER_DISTANCE if goal.steering.is_due(time.tick) else corner_tolerance_of(navmesh, movement, time)
        return (route.corner - position).flat().length() <= near
    # An arrival is always checked: it may have been put on the other side of a wall, or have fallen to the floor below.
    return route.leg != Leg.LINK and (route.corner - position).flat().length() <= arrival_distance(navmesh, goal, route)


@jit(inline=False)
def validate_route(
    navmesh: Surface, here: Place, target: Vec3, near: f32, goal: Goal, route: Mut[Route], time: Time
) -> bool:
    """Keep the route, or make a small change to it. Returns False if it needs a search."""
    is_new = route.leg == Leg.UNPLANNED or route.leg == Leg.GOAL
    if is_new or target != route.goal:
        if _head_for_goal(navmesh, here, target, goal, route, time):
            return True
        drift = max(_MAX_GOAL_DRIFT * (target - here.position).length(), 1.0)
        if is_new or (target - route.goal).length() > drift or route.leg == Leg.END:
            return False
    is_fresh = _is_fresh(goal, route, time)
    distance = (route.corner - here.position).flat().length()
    if route.leg == Leg.NO_WAY:
        return is_fresh
    may_turn = route.leg == Leg.CORNER and (distance <= _CORNER_DISTANCE or not is_fresh)
    if may_turn and (distance <= near or navmesh.sees(here, route.beyond, LOOK_AHEAD)):
        return _head_for_goal(navmesh, here, target, goal, route, time) or _skip_corner(here, near, route, time)
    if is_fresh and (route.leg != Leg.END or seconds_in_phase(route, time) < _SHORT_VALID_SECONDS):
        return True
    begin_phase(route, route.leg, time)
    return navmesh.sees(here, route.corner, LONG_SIGHT)


@jit(inline=False)
def _head_for_goal(navmesh: Surface, here: Place, target: Vec3, goal: Goal, route: Mut[Route], time: Time) -> bool:
    """Head for the goal if it is in line of sight. A goal against a wall may be a little way off the navmesh."""
    end = navmesh.walk(here, target, LONG_SIGHT)
    short_by = (target - end.position).flat().length()
    if short_by > min(goal.within, navmesh.cell):
        return False
    if abs(target.z - end.position.z) >= navmesh.storey and navmesh.locate(target).patch != end.patch:
        return False
    aim_at_goal(target, route, time)
    return True


@jit
def _skip_corner(here: Place, near: f32, route: Mut[Route], time: Time) -> bool:
    """Take `beyond` as the next corner. A wall's end has two or three close together: going wide of them is cheaper."""
    onward = (route.beyond - route.corner).length()
    if not 2 * near < (route.beyond - here.position).flat().length() < _MAX_SKIP_DISTANCE or route.beyond == route.goal:
        return False
    route.corner = route.beyond
    route.beyond = route.goal
    route.rest = max(route.rest - onward, 0.0)
    begin_phase(route, Leg.CORNER, time)
    return True
