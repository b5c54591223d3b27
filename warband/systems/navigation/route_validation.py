"""Route validation: noticing when a route is out of date, and repairing it where that takes no search."""

from warband.components.goal import Goal
from warband.components.movement import Mode, Movement
from warband.components.navigation import Route, RoutePhase
from warband.ecs import Mut, Time, Vec3, clamp, f32, jit
from warband.spatial.navigation.navmesh import NavMesh, NavPoint
from warband.spatial.navigation.string_pulling import MAX_CORNER_POLYGONS
from warband.systems.navigation.route_state import LOOK_AHEAD_POLYGONS, begin_phase, seconds_in_phase

_VALID_SECONDS = 1.5  # for which a line that was clear is taken to be so
_VALID_SECONDS_PER_METRE = 0.1  # a long one costs more to check, and is trusted for longer
_SHORT_VALID_SECONDS = 0.25  # the same, for a character that is stalled or about to arrive
_MAX_GOAL_DRIFT = 0.25  # a goal may move by this fraction of its distance, or a metre, before a new search
_CORNER_DISTANCE = 1.0  # metres from a corner, within which it tests for a line of sight past it
_MAX_SKIP_DISTANCE = 3.0  # metres past a corner: a point that is this near serves as the next one, with no search


@jit
def may_go_straight(route: Route, target: Vec3) -> bool:
    return route.phase == RoutePhase.UNPLANNED or route.phase == RoutePhase.GOAL or target != route.goal


@jit
def aim_at_goal(target: Vec3, route: Mut[Route], time: Time) -> None:
    route.goal = target
    route.corner = target
    route.remaining = f32(0)
    route.failed_jumps = 0
    begin_phase(route, RoutePhase.GOAL, time)


@jit
def arrival_distance(navmesh: NavMesh, goal: Goal, route: Route) -> f32:
    """How near counts as arrived. The very edge of the navmesh may be a little out of a body's reach."""
    return goal.within if route.phase == RoutePhase.GOAL else max(goal.within, navmesh.cell)


@jit
def corner_tolerance_of(navmesh: NavMesh, movement: Movement, time: Time) -> f32:
    """How near a corner counts as reached. A nav-walking body cannot slide round one, so it must go right up to it."""
    cells = f32(0.2) if movement.mode == Mode.NAV_WALKING else f32(1.5)
    return max(movement.velocity.length() * time.dt, navmesh.cell * cells)


@jit
def _is_recently_checked(goal: Goal, route: Route, time: Time) -> bool:
    to_corner = goal.distance - route.remaining
    valid_seconds = clamp(to_corner * _VALID_SECONDS_PER_METRE, _VALID_SECONDS, 4 * _VALID_SECONDS)
    return seconds_in_phase(route, time) < (_SHORT_VALID_SECONDS if goal.steering.stalled_updates else valid_seconds)


@jit
def needs_validation(
    position: Vec3, target: Vec3, goal: Goal, route: Route, movement: Movement, navmesh: NavMesh, time: Time
) -> bool:
    """Whether the route must be checked against the navmesh. Most of the time it need not."""
    if route.phase == RoutePhase.UNPLANNED or target != route.goal or not _is_recently_checked(goal, route, time):
        return True
    if route.phase == RoutePhase.CORNER:
        tolerance = (
            _CORNER_DISTANCE if goal.steering.is_due(time.tick) else corner_tolerance_of(navmesh, movement, time)
        )
        return (route.corner - position).flat().length() <= tolerance
    if route.phase == RoutePhase.LINK:
        return False
    # An arrival is always checked: it may have been put on the other side of a wall, or have fallen to the floor below.
    return (route.corner - position).flat().length() <= arrival_distance(navmesh, goal, route)


@jit(inline=False)
def validate_route(
    navmesh: NavMesh, here: NavPoint, target: Vec3, tolerance: f32, goal: Goal, route: Mut[Route], time: Time
) -> bool:
    """Keep the route, or make a small change to it. Returns False if it needs a search."""
    is_new = route.phase == RoutePhase.UNPLANNED or route.phase == RoutePhase.GOAL
    if is_new or target != route.goal:
        if _try_direct_path(navmesh, here, target, goal, route, time):
            return True
        drift = max(_MAX_GOAL_DRIFT * (target - here.position).length(), 1.0)
        if is_new or (target - route.goal).length() > drift or route.phase == RoutePhase.END:
            return False
    is_fresh = _is_recently_checked(goal, route, time)
    distance = (route.corner - here.position).flat().length()
    if route.phase == RoutePhase.NO_PATH:
        return is_fresh
    may_turn = route.phase == RoutePhase.CORNER and (distance <= _CORNER_DISTANCE or not is_fresh)
    if may_turn and (distance <= tolerance or navmesh.has_line_of_sight(here, route.next_point, LOOK_AHEAD_POLYGONS)):
        return _try_direct_path(navmesh, here, target, goal, route, time) or _skip_corner(here, tolerance, route, time)
    if is_fresh and (route.phase != RoutePhase.END or seconds_in_phase(route, time) < _SHORT_VALID_SECONDS):
        return True
    begin_phase(route, route.phase, time)
    return navmesh.has_line_of_sight(here, route.corner, MAX_CORNER_POLYGONS)


@jit(inline=False)
def _try_direct_path(navmesh: NavMesh, here: NavPoint, target: Vec3, goal: Goal, route: Mut[Route], time: Time) -> bool:
    """Head for the goal if it is in line of sight. A goal against a wall may be a little way off the navmesh."""
    end = navmesh.raycast(here, target, MAX_CORNER_POLYGONS)
    short_by = (target - end.position).flat().length()
    if short_by > min(goal.within, navmesh.cell):
        return False
    if abs(target.z - end.position.z) >= navmesh.storey_height and navmesh.locate(target).polygon != end.polygon:
        return False
    aim_at_goal(target, route, time)
    return True


@jit
def _skip_corner(here: NavPoint, tolerance: f32, route: Mut[Route], time: Time) -> bool:
    """Take `next_point` as the corner. A wall's end has two or three, and going wide is cheaper than a search."""
    onward = (route.next_point - route.corner).length()
    distance = (route.next_point - here.position).flat().length()
    if not 2 * tolerance < distance < _MAX_SKIP_DISTANCE or route.next_point == route.goal:
        return False
    route.corner = route.next_point
    route.next_point = route.goal
    route.remaining = max(route.remaining - onward, 0.0)
    begin_phase(route, RoutePhase.CORNER, time)
    return True
