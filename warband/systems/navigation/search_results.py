"""Handing out the results of searches: a corridor to follow, or the end of the goal."""

from warband.components.goal import NO_CHOICES, Goal, GoalChoices, GoalStatus, Unreachable
from warband.components.intent import Action, Intent
from warband.components.movement import Movement
from warband.components.navigation import BlockedPlaces, CorridorEnd, FlowFields, Route, RoutePhase
from warband.components.navmeshes import NavMeshes
from warband.components.terrain import Terrain
from warband.ecs import Entity, Lookup, Mut, Time, Writer, bundle, f32, jit, system
from warband.spatial.navigation.navmesh import FAR
from warband.systems.goals import give_up
from warband.systems.navigation.flow_fields import count_search
from warband.systems.navigation.link_traversal import is_traversing_link
from warband.systems.navigation.off_mesh.requests import may_leave_navmesh, request_off_mesh_route
from warband.systems.navigation.route_state import OffMeshRequest, begin_phase, steer_anew
from warband.systems.navigation.route_validation import is_other_goal
from warband.systems.navigation.search_state import NO_FIELD, PathResult

_OTHER_WAY = 3.0  # metres: a route that is this much longer is another way, on which progress is measured afresh
_NO_WAY_ROUND_SETBACKS = 2.0  # times that of the stall, on top of it


@bundle
class ResultParams:
    goals: Lookup[Mut[Goal]]
    routes: Lookup[Mut[Route]]
    blocked_places: Lookup[Mut[BlockedPlaces]]
    movements: Lookup[Movement]
    intents: Lookup[Intent]
    navmeshes: NavMeshes
    terrain: Terrain
    choices: GoalChoices
    time: Time
    failures: Writer[Unreachable]
    off_mesh_requests: Writer[OffMeshRequest]


@system
def apply_path_results(result: PathResult, fields: Mut[FlowFields], params: ResultParams) -> None:
    if result.field != NO_FIELD:
        fields.fields[result.field].last_used = params.time.seconds
    elif result.work > 0:
        count_search(fields, params.navmeshes, result, params.time)
    if result.who not in params.routes or result.who not in params.goals:
        return
    goal, route = params.goals[result.who], params.routes[result.who]
    route.is_queued = False
    is_busy = route.phase in (RoutePhase.DIRECT, RoutePhase.WAITING_OFF_MESH, RoutePhase.OFF_MESH, RoutePhase.ON_DECK)
    if goal.status != GoalStatus.GOING or is_busy or is_traversing_link(route):
        return
    steer_anew(goal)
    is_current = (
        route.has_navmesh(params.navmeshes) and params.navmeshes.meshes[route.navmesh_row].key == result.navmesh_key
    )
    if not is_current or goal.is_new or (result.choices != goal.choices and not route.flies):
        route.phase = RoutePhase.UNPLANNED
    elif result.corridor.count == 0 or _is_flight_blocked(route):
        _handle_no_path(result.who, result, goal, route, params)
    else:
        _start_corridor(result, goal, route, params)


@jit
def _start_corridor(result: PathResult, goal: Mut[Goal], route: Mut[Route], params: ResultParams) -> None:
    route.goal = result.target  # if it has moved since, following will notice
    if result.choices != NO_CHOICES:
        goal.position = params.choices.places_of(result.choices)[result.chosen]
        goal.choices = NO_CHOICES
        route.goal = goal.position - params.navmeshes.meshes[route.navmesh_row].origin
    route.corridor = result.corridor
    route.drift = result.drift
    route.corner_speed = f32(0)
    goal.distance = (result.corridor.corner() - route.here.position).flat().length() + result.corridor.remaining
    if goal.distance > route.min_distance + _OTHER_WAY:
        route.min_distance = FAR
    route.needs_shortest |= goal.distance >= route.planned_length and result.corridor.end == CorridorEnd.OPEN
    route.planned_length = goal.distance
    begin_phase(route, RoutePhase.CORRIDOR, params.time)


@jit
def _handle_no_path(who: Entity, result: PathResult, goal: Mut[Goal], route: Mut[Route], params: ResultParams) -> None:
    route.phase = RoutePhase.UNPLANNED
    if (
        result.was_blocked and not route.flies and who in params.blocked_places
    ):  # it tries the old way again, in case that has cleared
        blocked = params.blocked_places[who]
        blocked.places.count = 0
        blocked.oldest = 0
        blocked.setbacks += _NO_WAY_ROUND_SETBACKS * blocked.last_setback
    elif result.choices != NO_CHOICES and goal.or_nearest:
        goal.choices = NO_CHOICES
    elif is_other_goal(result.target, route.goal, route):
        return
    elif _may_change_body(who, route, params):
        route.has_asked_twice = True
    elif may_leave_navmesh(route, params.navmeshes, params.terrain):
        request_off_mesh_route(who, route, params.off_mesh_requests, params.time)
    elif result.target == route.goal:
        give_up(who, goal, params.failures)


@jit
def _may_change_body(who: Entity, route: Route, params: ResultParams) -> bool:
    """No order ends for want of a way while its body is changing. A request for that shows only on the next tick."""
    may_have_asked = route.is_carried or params.intents[who].was_pressed(Action.MOUNT)
    return params.movements[who].is_changing_body or (may_have_asked and not route.has_asked_twice)


@jit
def _is_flight_blocked(route: Route) -> bool:
    """A simple flight is planned for a body that is a little small. One that is held up tries a search in its turn."""
    return route.flies and route.is_blocked and route.stalls % 2 == 1
