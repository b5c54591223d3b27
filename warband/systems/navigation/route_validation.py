"""Route validation: turning corners, noticing when a route is out of date, and mending it with no search."""

from warband.components.goal import NO_CHOICES, Goal
from warband.components.movement import Mode
from warband.components.navigation import CORRIDOR_CORNERS, Corridor, CorridorEnd, Route, RoutePhase
from warband.components.ticks import TICK_MASK
from warband.ecs import Mut, Time, Vec3, clamp, f32, jit
from warband.spatial.navigation.graph import inset
from warband.spatial.navigation.navmesh import FAR, NO_LINK, NO_POLYGON, NavMesh
from warband.spatial.navigation.string_pulling import MAX_LEG_POLYGONS
from warband.systems.avoidance.agent import Agent
from warband.systems.navigation.route_state import ENTRY_DISTANCE, begin_phase, seconds_since

MAX_DRIFT = 0.15  # a goal may move by this fraction of the way that is left, or a metre, before a new search

_VALID_SECONDS = 1.5  # for which a line that was clear is taken to be so
_VALID_SECONDS_PER_METRE = 0.1  # a long one costs more to check, and is trusted for longer
_STALLED_VALID_SECONDS = 0.25  # the same, if it is stalled. A brain's own goal matters less, and is checked less often
_LOOK_PAST_DISTANCE = 2.0  # metres from a corner, within which it tests for a line of sight past it
_UNNOTICED_MOVE = 0.05  # of the way that is left past the next corner
_SLIGHT_MOVE = 0.1  # of the distance to a goal
_MIN_UNCHECKED_DISTANCE = 10.0  # metres
_NEW_GOAL_DISTANCE = 4.0  # metres: a goal that has jumped further, and by over half its distance, is another goal


@jit
def aim_at_goal(target: Vec3, goal: Mut[Goal], route: Mut[Route], time: Time) -> None:
    route.min_distance += (target - route.goal).length()
    route.has_no_off_mesh_way &= target == route.goal
    route.goal = target
    route.failed_jumps = 0
    goal.choices = NO_CHOICES  # its position is the nearest of them by air
    begin_phase(route, RoutePhase.DIRECT, time)


@jit
def resume_after_link(route: Mut[Route], time: Time) -> None:
    """Go on to the corner after a link. Its line is checked at once, as the landing may not have been exact."""
    if route.failed_jumps == 0 and not route.corridor.is_on_last_leg():
        route.corridor.advance()
        route.corner_speed = f32(0)
        route.min_distance = FAR
        route.phase = RoutePhase.CORRIDOR
        route.checked_tick = (time.tick - TICK_MASK // 2) & TICK_MASK


@jit
def forget_setbacks(route: Mut[Route]) -> None:
    """Clear what it has learnt on the way to an earlier goal."""
    route.failed_jumps = 0
    route.stalls = 0
    route.marked_link = NO_LINK
    route.links_taken = 0
    route.is_blocked = False
    route.needs_shortest = False
    route.has_no_off_mesh_way = False
    route.has_asked_twice = False
    route.planned_length = FAR
    route.min_distance = FAR


@jit
def arrival_distance(navmesh: NavMesh, goal: Goal, route: Route) -> f32:
    """How near counts as arrived. The very edge of the navmesh may be a little out of a body's reach."""
    within = f32(ENTRY_DISTANCE) if route.is_approaching else goal.within
    if route.phase == RoutePhase.DIRECT:
        return within
    is_at_edge = (route.corridor.corner() - route.goal).flat().length() > 0.25 * navmesh.cell
    return max(within, navmesh.cell * (2 if is_at_edge and goal.steering.stalled_updates > 1 else 1))


@jit
def corner_tolerance_of(navmesh: NavMesh, agent: Agent, goal: Goal, time: Time) -> f32:
    """How near a corner counts as reached. A nav-walking body cannot slide round one, so it must go right up to it.

    One that is held up may be as near as the level lets it come, as the navmesh is only good to about a cell.
    """
    cells = f32(0.1) if agent.mode == Mode.NAV_WALKING else f32(2 if goal.steering.stalled_updates else 0.9)
    return max(agent.velocity.flat().length() * time.dt, navmesh.cell * cells)


@jit
def is_recently_checked(goal: Goal, route: Route, time: Time) -> bool:
    seconds = seconds_since(route.checked_tick, time)
    if goal.steering.stalled_updates:
        return seconds < (_STALLED_VALID_SECONDS if goal.has_order() else 3 * _STALLED_VALID_SECONDS)
    if seconds < _VALID_SECONDS:
        return True
    leg = goal.distance - (route.corridor.remaining if route.phase == RoutePhase.CORRIDOR else f32(0))
    return seconds < clamp(leg * _VALID_SECONDS_PER_METRE, _VALID_SECONDS, 4 * _VALID_SECONDS)


@jit
def noticed_target(target: Vec3, route: Route) -> Vec3:
    """Where the goal counts as being. With far to go past its next corner, a small move of it is left to add up."""
    is_small = (target - route.goal).length() <= _UNNOTICED_MOVE * route.corridor.remaining
    return route.goal if route.phase == RoutePhase.CORRIDOR and is_small else target


@jit
def needs_validation(navmesh: NavMesh, position: Vec3, target: Vec3, goal: Goal, route: Route, time: Time) -> bool:
    """Whether the route must be checked against the navmesh. Most of the time it need not.

    An arrival is always checked: it may have been put on the other side of a wall, or have fallen to the floor below.
    """
    if target != route.goal or not is_recently_checked(goal, route, time):
        return True
    if route.phase == RoutePhase.DIRECT:
        return (target - position).flat().length() <= goal.within
    if route.phase == RoutePhase.CORRIDOR:
        return (route.corridor.corner() - position).flat().length() <= max(_LOOK_PAST_DISTANCE, goal.within)
    return route.phase == RoutePhase.UNPLANNED


@jit(inline=False)
def validate_route(
    navmesh: NavMesh, target: Vec3, tolerance: f32, goal: Mut[Goal], route: Mut[Route], time: Time
) -> bool:
    """Check the route from `route.here`, and mend it. Returns False if it needs a search: it may be WAITING or not."""
    has_corridor = route.phase == RoutePhase.CORRIDOR or route.phase == RoutePhase.QUEUED
    is_usable = True
    if not has_corridor or target != route.goal:
        # A goal that is far off and has barely moved is as much in sight as it was.
        is_slight = (target - route.goal).length() <= _SLIGHT_MOVE * (target - route.here.position).length()
        is_far = route.phase == RoutePhase.DIRECT and goal.distance > max(_MIN_UNCHECKED_DISTANCE, 2 * goal.within)
        if (
            is_slight
            and is_far
            and is_recently_checked(goal, route, time)
            and _is_short_walk(navmesh, route.goal, target)
        ):
            route.min_distance += (target - route.goal).length()
            route.goal = target
            return True
        is_hidden = is_slight and has_corridor and not route.corridor.is_on_last_leg()
        if not (route.is_blocked or is_hidden) and _is_goal_in_sight(navmesh, route, target, goal):
            aim_at_goal(target, goal, route, time)
            return True
        is_usable = follow_goal(navmesh, target, route)
    if not (has_corridor and is_usable and _check_corridor(navmesh, tolerance, goal, route, time)):
        if route.phase != RoutePhase.WAITING:
            begin_phase(route, RoutePhase.WAITING, time)
        return False
    corridor = route.corridor
    if corridor.end == CorridorEnd.OPEN and corridor.link == NO_LINK and _is_running_out(corridor, route.here.position):
        return False
    is_ending = corridor.end == CorridorEnd.GOAL and goal.distance <= goal.within + _LOOK_PAST_DISTANCE
    return route.drift <= (navmesh.cell if is_ending else max(MAX_DRIFT * goal.distance, 1.0))


@jit
def _is_running_out(corridor: Corridor, position: Vec3) -> bool:
    """Whether it is time for the next search. A corridor that a change has cut short is followed nearly to its end."""
    is_near_end = (corridor.corners[corridor.count - 1] - position).flat().length() <= _LOOK_PAST_DISTANCE
    return corridor.current + 2 >= CORRIDOR_CORNERS or (is_near_end and corridor.count < CORRIDOR_CORNERS)


@jit(inline=False)
def follow_goal(navmesh: NavMesh, target: Vec3, route: Mut[Route]) -> bool:
    """Take note of where the goal is now. Returns False if the old route is of no use even while it waits."""
    moved = (target - route.goal).length()
    before = route.goal
    route.goal = target
    if is_other_goal(before, target, route):
        forget_setbacks(route)
        return False
    if moved > 0:
        route.min_distance += moved
        route.planned_length = FAR
        route.marked_link = NO_LINK
        route.drift += moved if route.flies or _is_short_walk(navmesh, before, target) else f32(FAR)
        route.drift = min(route.drift, FAR)
    return True


@jit
def is_other_goal(before: Vec3, target: Vec3, route: Route) -> bool:
    return (target - before).length() > max(_NEW_GOAL_DISTANCE, 0.5 * (before - route.here.position).length())


@jit
def _is_short_walk(navmesh: NavMesh, start: Vec3, end: Vec3) -> bool:
    """Whether a goal has moved along the navmesh, and not to the other side of a wall."""
    if navmesh.clearance.is_line_clear(start, end, f32(0)):
        return True
    point = navmesh.locate(start)
    if point.polygon == NO_POLYGON:
        return False
    return navmesh.is_at(navmesh.raycast(point, end, MAX_LEG_POLYGONS).position, end, 0.75 * navmesh.cell)


@jit(inline=False)
def _is_goal_in_sight(navmesh: NavMesh, route: Route, target: Vec3, goal: Goal) -> bool:
    """A goal against a wall may be a little way off the navmesh, but not so far that it could be beyond the wall."""
    end = navmesh.raycast(route.here, target, MAX_LEG_POLYGONS)
    if (target - end.position).flat().length() > 0.5 * min(goal.within, navmesh.cell):
        return False
    return abs(target.z - end.position.z) < navmesh.storey_height or navmesh.locate(target).polygon == end.polygon


@jit
def _check_corridor(navmesh: NavMesh, tolerance: f32, goal: Mut[Goal], route: Mut[Route], time: Time) -> bool:
    """Go on to the next corner where it can. Returns False if the current one is out of sight."""
    corridor = route.corridor
    eye = inset(navmesh, route.here)
    is_fresh = is_recently_checked(goal, route, time)
    may_look_past = not route.is_blocked and (goal.steering.is_due(time.tick) or not is_fresh)
    while not corridor.is_on_last_leg() and corridor.link == NO_LINK:
        if (corridor.corner() - eye.position).flat().length() > tolerance and not (
            may_look_past and navmesh.has_line_of_sight(eye, corridor.corners[corridor.current + 1], MAX_LEG_POLYGONS)
        ):
            break
        corridor.advance()
        route.corner_speed = f32(0)
        goal.steering.update_now = True
        begin_phase(route, route.phase, time)
        is_fresh = True
    is_arriving = corridor.is_on_last_leg() and corridor.end == CorridorEnd.GOAL
    if is_fresh and not (is_arriving and goal.distance <= goal.within + _LOOK_PAST_DISTANCE):
        return True
    begin_phase(route, route.phase, time)
    if corridor.current > 0 and corridor.links[corridor.current - 1] == NO_LINK:
        # It may have turned the last corner a little early, and be sliding round it.
        to_last = corridor.corners[corridor.current - 1] - eye.position
        if to_last.flat().length() <= tolerance + navmesh.cell and abs(to_last.z) < navmesh.storey_height:
            return True
    corner = corridor.corner()
    end = navmesh.raycast(eye, corner, len(navmesh.polygons))
    return navmesh.is_at(end.position, corner, 0.5 * navmesh.cell)
