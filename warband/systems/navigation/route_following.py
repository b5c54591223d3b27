"""Route following: keeping `Goal.direction` on the route's next corner, and asking for a new route when needed."""

from warband.components.body import Body, Transform
from warband.components.goal import Goal, GoalStatus
from warband.components.intent import Intent
from warband.components.movement import Floor, Mode, Movement
from warband.components.navigation import MAX_FAILED_JUMPS, NO_CARRIER, Route, RoutePhase
from warband.ecs import Commands, Entity, Mut, Span, Time, Vec3, clamp, f32, jit, system
from warband.kernel.primitives import prefetch
from warband.kernel.simd import SetBits
from warband.spatial.navigation.navmesh import NO_NAVMESH, NO_POLYGON, NavMesh
from warband.spatial.navigation.search import PathQuery
from warband.systems.avoidance.agent import AvoidanceParams
from warband.systems.avoidance.steering import select_rows, update_steering, write_sticks
from warband.systems.goals import arrive, give_up, is_at_goal
from warband.systems.navigation.link_traversal import LINE_UP_DISTANCE, approach_link, is_traversing_link, traverse_link
from warband.systems.navigation.local_path_search import search_locally
from warband.systems.navigation.route_state import NavigationParams, PathRequest, set_direction, wake_after
from warband.systems.navigation.route_validation import (
    aim_at_goal,
    arrival_distance,
    corner_tolerance_of,
    may_go_straight,
    needs_validation,
    validate_route,
)

_SPEED_MARGIN = 3.0  # m/s that a character may gain before it is next woken
_MAX_SLEEP = 1000  # ticks
_KEY_MASK = 0xFFFF  # the bits of a navmesh's key that `Route.navmesh_key` keeps


@system(having=[Goal], without=[Route])
def add_routes(me: Entity, commands: Commands) -> None:
    """Add a `Route` to characters that a system gave a `Goal`."""
    commands.add(me, Route())


@system
def follow_routes(
    ids: Span[Entity],
    transforms: Span[Transform],
    bodies: Span[Body],
    movements: Span[Movement],
    floors: Span[Floor],
    goals: Mut[Span[Goal]],
    routes: Mut[Span[Route]],
    intents: Mut[Span[Intent]],
    params: NavigationParams,
    avoidance: AvoidanceParams,
) -> None:
    """Follow routes and run avoidance for a batch. A route is only read at an avoidance update or near a corner."""
    selected, turning = select_rows(ids, transforms, bodies, movements, goals, intents, avoidance.time.tick)
    for row in SetBits(selected):
        prefetch(routes, row)
    write_sticks(turning, bodies, goals, intents, avoidance.table)
    for row in SetBits(selected):
        _prefetch_navmesh(transforms[row], bodies[row], goals[row], routes[row], params)
    for row in SetBits(selected):
        me = ids[row]
        transform = transforms[row]
        body = bodies[row]
        movement = movements[row]
        goal = goals[row]
        if goal.status == GoalStatus.GOING:
            _follow_route(me, transform, body, movement, floors[row], goal, routes[row], intents[row], params)
    for row in SetBits(selected):
        update_steering(
            ids[row], transforms[row], bodies[row], movements[row], goals[row], intents[row], avoidance, True
        )
    write_sticks(selected, bodies, goals, intents, avoidance.table)


@jit
def _prefetch_navmesh(transform: Transform, body: Body, goal: Goal, route: Route, params: NavigationParams) -> None:
    """Prefetch what a character with a new goal, or at a corner, reads first."""
    row = params.navmeshes.row_of(body.kind)
    if row != NO_NAVMESH and goal.steering.update_now | (route.phase == RoutePhase.CORNER):
        navmesh = params.navmeshes.baked[row]
        prefetch(navmesh.clearance.squares, navmesh.clearance.square_of(transform.position - navmesh.origin))
        prefetch(navmesh.clearance.squares, navmesh.clearance.square_of(goal.position - navmesh.origin))
        prefetch(navmesh.polygons, route.polygon)


@jit
def _follow_route(
    me: Entity,
    transform: Transform,
    body: Body,
    movement: Movement,
    floor: Floor,
    goal: Mut[Goal],
    route: Mut[Route],
    intent: Mut[Intent],
    params: NavigationParams,
) -> None:
    is_carried = route.carrier_kind != NO_CARRIER and movement.mode == Mode.NONE
    row = params.navmeshes.row_of(route.carrier_kind if is_carried else body.kind)
    if row == NO_NAVMESH or movement.mode == Mode.FLYING or not body.alive:
        _go_straight(me, goal.position - transform.position, body, goal, route, params)
        return
    navmesh = params.navmeshes.baked[row]
    position = transform.position - navmesh.origin
    target = goal.position - navmesh.origin
    if route.navmesh_key != navmesh.key & _KEY_MASK:
        route.navmesh_key = navmesh.key & _KEY_MASK
        route.phase = RoutePhase.UNPLANNED
    if is_traversing_link(route) and traverse_link(navmesh, position, movement, goal, route, intent, params.time):
        return
    goal.forced = False
    if needs_validation(position, target, goal, route, movement, navmesh, params.time):
        if may_go_straight(route, target) and navmesh.clearance.is_line_clear(position, target, navmesh.snap_distance):
            aim_at_goal(target, route, params.time)
        else:
            here = navmesh.locate(position, route.polygon)
            route.polygon = here.polygon
            # Off the navmesh and off the fixed floor: on a platform, or over a chasm.
            if here.polygon == NO_POLYGON and not (floor.walkable and floor.platform < 0):
                _go_straight(me, target - position, body, goal, route, params)
                return
            tolerance = corner_tolerance_of(navmesh, movement, params.time)
            if here.polygon == NO_POLYGON or not validate_route(
                navmesh, here, target, tolerance, goal, route, params.time
            ):
                on_foot = movement.mode == Mode.WALKING or movement.mode == Mode.FALLING
                query = PathQuery(navmesh.locate(target), here, on_foot and route.failed_jumps < MAX_FAILED_JUMPS)
                route.goal = target
                request = PathRequest(me, row, query, tolerance)
                if not search_locally(navmesh, request, goal, route, params):
                    params.requests.send(request)  # it keeps its direction for this tick
                return
    _continue_route(me, navmesh, position, movement, goal, route, params)


@jit
def _continue_route(
    me: Entity,
    navmesh: NavMesh,
    position: Vec3,
    movement: Movement,
    goal: Mut[Goal],
    route: Mut[Route],
    params: NavigationParams,
) -> None:
    """Aim at the corner, schedule a wake-up before it is reached, and end the goal if this is the end."""
    set_direction(goal, route.corner - position, route.remaining)
    distance = goal.distance - route.remaining
    # An unannounced goal, such as a brain's, may be reached a little late, so its end needs no wake-up.
    if route.phase == RoutePhase.CORNER or route.phase == RoutePhase.LINK or goal.announced:
        gap = distance - _wake_distance(navmesh, movement, goal, route, params.time)
        ticks = gap / ((movement.velocity.length() + _SPEED_MARGIN) * params.time.dt)
        wake_after(goal, int(clamp(ticks, 1, _MAX_SLEEP)), params.time)
    if route.phase == RoutePhase.LINK:
        approach_link(navmesh, position, movement, goal, route, params.time)
    elif route.phase == RoutePhase.NO_PATH:
        give_up(me, goal, params.failures)
    elif route.phase != RoutePhase.CORNER and distance <= arrival_distance(navmesh, goal, route):
        arrive(me, goal, params.arrivals)


@jit(inline=False)
def _go_straight(
    me: Entity, offset: Vec3, body: Body, goal: Mut[Goal], route: Mut[Route], params: NavigationParams
) -> None:
    route.phase = RoutePhase.UNPLANNED
    goal.forced = False
    set_direction(goal, offset, f32(0))
    if body.alive and is_at_goal(goal, offset, body.height):
        arrive(me, goal, params.arrivals)


@jit
def _wake_distance(navmesh: NavMesh, movement: Movement, goal: Goal, route: Route, time: Time) -> f32:
    """The distance from its corner within which a character must be processed on every tick."""
    if route.phase == RoutePhase.CORNER:
        return corner_tolerance_of(navmesh, movement, time)
    return LINE_UP_DISTANCE if route.phase == RoutePhase.LINK else arrival_distance(navmesh, goal, route)
