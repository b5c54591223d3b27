"""Route following: keeping `Goal.direction` on the route's next corner, and asking for a new route when needed."""

import math

from warband.components.body import Body, Transform
from warband.components.goal import Goal, GoalStatus, Guidance
from warband.components.intent import Action, Intent
from warband.components.movement import Floor, Mode, Movement
from warband.components.navigation import KEY_MASK, CorridorEnd, Route, RoutePhase
from warband.components.navmeshes import NavMeshNeeded
from warband.components.ticks import TICK_MASK
from warband.content.avoidance import AvoidanceModel
from warband.ecs import Commands, Entity, Mut, Span, Vec3, clamp, f32, jit, system
from warband.kernel.primitives import prefetch
from warband.kernel.simd import SetBits
from warband.spatial.navigation.navmesh import FAR, NO_LINK, NO_NAVMESH, NO_POLYGON, NavMesh
from warband.systems.avoidance.agent import Agent, AvoidanceParams, agent_of, navmesh_row_of
from warband.systems.avoidance.steering import select_rows, update_steering, write_sticks
from warband.systems.goals import arrive
from warband.systems.navigation.cornering import aim_wide_of_corner, limit_speed, sidestep_to_corner
from warband.systems.navigation.decks import is_goal_on_own_deck
from warband.systems.navigation.flight import dive, follow_flight
from warband.systems.navigation.link_traversal import (
    QUEUE_DISTANCE,
    approach_link,
    is_traversing_link,
    link_speed_of,
    traverse_link,
)
from warband.systems.navigation.location import locate_agent, navmesh_position
from warband.systems.navigation.off_mesh.requests import (
    ask_off_mesh,
    may_need_off_mesh,
    needs_off_mesh,
    wait_for_off_mesh,
)
from warband.systems.navigation.off_mesh.surface_paths import follow_surface_path
from warband.systems.navigation.route_state import (
    NavigationParams,
    destination_of,
    is_squeezing,
    leave_navmesh,
    request_path,
    seconds_since,
    set_direction,
    steer_anew,
    wake_after,
)
from warband.systems.navigation.route_validation import (
    aim_at_goal,
    arrival_distance,
    corner_tolerance_of,
    forget_setbacks,
    needs_validation,
    noticed_target,
    resume_after_link,
    validate_route,
)
from warband.systems.navigation.spreading import is_near_corner, spread_round_corner
from warband.systems.navigation.stalls import watch_for_loops, watch_progress, watch_return
from warband.systems.navigation.straight import follow_straight, go_straight

_SPEED_MARGIN = 3.0  # m/s that a character may gain before it is next woken
_MAX_SLEEP = 1000  # ticks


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
        prefetch(routes[row].corridor.corners, -2)  # the last of the fields that every update reads
    write_sticks(turning, bodies, goals, intents, avoidance.table)
    for row in SetBits(selected):
        _prefetch_navmesh(transforms[row], bodies[row], goals[row], routes[row], params)
        avoidance.neighbours.grid.prefetch_near(transforms[row].position)
    for row in SetBits(selected):
        if goals[row].is_going() and bodies[row].alive:
            agent = agent_of(ids[row], transforms[row].position, bodies[row], movements[row], avoidance)
            _follow_route(
                ids[row], agent, bodies[row], floors[row], goals[row], routes[row], intents[row], params, avoidance
            )
        elif not bodies[row].alive:
            goals[row].is_new |= goals[row].status == GoalStatus.GOING
            goals[row].guidance = Guidance.STRAIGHT
        elif goals[row].returning and routes[row].has_navmesh(params.navmeshes):
            agent = agent_of(ids[row], transforms[row].position, bodies[row], movements[row], avoidance)
            watch_return(ids[row], agent, goals[row], routes[row], params)
    for row in SetBits(selected):
        update_steering(
            ids[row], transforms[row], bodies[row], movements[row], goals[row], intents[row], avoidance, True
        )
    write_sticks(selected, bodies, goals, intents, avoidance.table)


@jit
def _prefetch_navmesh(transform: Transform, body: Body, goal: Goal, route: Route, params: NavigationParams) -> None:
    """Prefetch what a character with a new goal, or with corners to turn, reads first."""
    row = params.navmeshes.row_of(body.kind)
    if row != NO_NAVMESH and goal.steering.update_now | (route.phase == RoutePhase.CORRIDOR):
        navmesh = params.navmeshes.meshes[row]
        prefetch(navmesh.clearance.squares, navmesh.clearance.square_of(transform.position - navmesh.origin))
        prefetch(navmesh.clearance.squares, navmesh.clearance.square_of(goal.position - navmesh.origin))
        prefetch(navmesh.polygons, route.here.polygon)


@jit
def _follow_route(
    me: Entity,
    agent: Agent,
    body: Body,
    floor: Floor,
    goal: Mut[Goal],
    route: Mut[Route],
    intent: Mut[Intent],
    params: NavigationParams,
    avoidance: AvoidanceParams,
) -> None:
    row = navmesh_row_of(agent, avoidance, intent.is_held(Action.CROUCH))
    if row == NO_NAVMESH:
        row = params.navmeshes.row_of(body.kind)  # a rider's own, if its mount has none
    if row == NO_NAVMESH:
        go_straight(me, agent, goal, route, avoidance)
        return
    navmesh = params.navmeshes.meshes[row]
    if navmesh.is_stale:  # it holds its course for the one tick that editing takes
        params.navmesh_needs.send(NavMeshNeeded(row))
        wake_after(goal, 1, params.time)
        return
    flies = agent.mode == Mode.FLYING
    if goal.is_new or route.navmesh_key != navmesh.key & KEY_MASK or route.flies != flies:
        _restart(navmesh, flies, goal, route, params)
    if route.navmesh_row != row or route.is_carried != (agent.entity != me):  # a write would dirty its cache line
        route.navmesh_row = row
        route.is_carried = agent.entity != me
    if route.phase == RoutePhase.WAITING_OFF_MESH:
        wait_for_off_mesh(agent, navmesh, goal, route, params)
    was_in_flight = route.phase == RoutePhase.FLIGHT
    is_off_mesh = route.phase == RoutePhase.OFF_MESH or route.phase == RoutePhase.WAITING_OFF_MESH
    is_on_deck = len(params.terrain.platforms.rows) > 0 and is_goal_on_own_deck(
        me, agent, floor, goal, route, avoidance
    )
    if is_on_deck or avoidance.neighbours.frames.is_tilted(me):
        follow_straight(me, agent, navmesh, is_on_deck, goal, route, avoidance)
        follow_surface_path(me, goal, params)
    elif route.phase == RoutePhase.ON_DECK:  # it has left the deck, or its goal has
        route.phase = RoutePhase.UNPLANNED
        route.min_distance = FAR
        steer_anew(goal)
        wake_after(goal, 1, params.time)
    elif flies and not is_off_mesh:
        follow_flight(me, agent, navmesh, avoidance.movement_table.kinds[agent.kind], goal, route, params)
    elif not (
        is_off_mesh or (is_traversing_link(route) and traverse_link(navmesh, agent, goal, route, intent, params.time))
    ):
        if was_in_flight:
            if goal.has_order():
                watch_for_loops(me, agent, route, params)
            resume_after_link(route, params.time)
        _follow_on_navmesh(me, agent, floor, navmesh, goal, route, params, avoidance)
    if goal.has_order():
        watch_progress(me, agent, goal, route, params)


@jit
def _follow_on_navmesh(
    me: Entity,
    agent: Agent,
    floor: Floor,
    navmesh: NavMesh,
    goal: Mut[Goal],
    route: Mut[Route],
    params: NavigationParams,
    avoidance: AvoidanceParams,
) -> None:
    position = navmesh_position(navmesh, params.terrain, agent.position, agent.height)
    target = navmesh_position(navmesh, params.terrain, destination_of(me, goal, route, params), agent.height)
    target = noticed_target(target, route)
    goal.guidance = Guidance.ROUTE
    goal.guided_speed = math.inf
    if needs_validation(navmesh, position, target, goal, route, params.time):
        if may_need_off_mesh(agent, goal, route, params.terrain) and needs_off_mesh(
            agent, floor, navmesh, goal, route, params
        ):
            ask_off_mesh(me, agent, navmesh, goal, route, params, avoidance)
            return
        may_go_straight = not route.is_blocked and (route.phase != RoutePhase.CORRIDOR or target != route.goal)
        if may_go_straight and navmesh.clearance.is_line_clear(position, target, navmesh.snap_distance):
            aim_at_goal(target, goal, route, params.time)
        elif not _validate(me, agent, floor, navmesh, position, target, goal, route, params, avoidance):
            return
    if route.phase == RoutePhase.DIRECT:
        _head_for_end(me, agent, navmesh, (target - position).flat(), goal, route, params)
    elif route.phase == RoutePhase.WAITING:
        _wait((target - position).flat(), goal, route, params)
    else:
        _follow_corridor(me, agent, navmesh, position, goal, route, params, avoidance)


@jit
def _restart(navmesh: NavMesh, flies: bool, goal: Mut[Goal], route: Mut[Route], params: NavigationParams) -> None:
    is_same_way = not goal.is_new and route.navmesh_key == navmesh.key & KEY_MASK
    route.flies = flies
    if is_same_way and route.phase == RoutePhase.OFF_MESH:  # a mount has taken off or touched down
        return
    route.off_mesh_legs = route.off_mesh_legs if is_same_way else 0
    route.is_approaching = False
    goal.is_new = False
    if route.navmesh_key != navmesh.key & KEY_MASK:
        route.here.polygon = NO_POLYGON
    route.navmesh_key = navmesh.key & KEY_MASK
    route.phase = RoutePhase.UNPLANNED
    route.progress_tick = params.time.tick & TICK_MASK
    forget_setbacks(route)


@jit(inline=False)
def _validate(
    me: Entity,
    agent: Agent,
    floor: Floor,
    navmesh: NavMesh,
    position: Vec3,
    target: Vec3,
    goal: Mut[Goal],
    route: Mut[Route],
    params: NavigationParams,
    avoidance: AvoidanceParams,
) -> bool:
    """Locate the character, and check its route. Returns False if it is off the navmesh, and so goes straight."""
    route.here = locate_agent(navmesh, position, route.here, agent.mode == Mode.WALKING)
    route.link_speed = link_speed_of(agent, route, avoidance.movement_table, params.navmeshes.graphs[route.navmesh_row])
    if route.here.polygon == NO_POLYGON:
        if not floor.walkable and agent.mode != Mode.WALKING and agent.mode != Mode.SWIMMING:  # over a chasm
            go_straight(me, agent, goal, route, avoidance)
            goal.guidance = Guidance.ROUTE
            wake_after(goal, 1, params.time)
            return False
        route.goal = target
        route.phase = RoutePhase.WAITING
    elif validate_route(
        navmesh, target, corner_tolerance_of(navmesh, agent, goal, params.time), goal, route, params.time
    ):
        return True
    request_path(me, route, params)
    return True


@jit
def _wait(offset: Vec3, goal: Mut[Goal], route: Route, params: NavigationParams) -> None:
    """Most searches end on the tick that they are asked for, so it holds its course for that one, and then stands."""
    if seconds_since(route.checked_tick, params.time) > 0:
        goal.steering.update_now |= goal.direction != Vec3(0, 0, 0)
        goal.direction = Vec3(0, 0, 0)
    elif goal.direction != Vec3(0, 0, 0):
        wake_after(goal, 1, params.time)
    goal.distance = offset.length()


@jit(inline=False)
def _follow_corridor(
    me: Entity,
    agent: Agent,
    navmesh: NavMesh,
    position: Vec3,
    goal: Mut[Goal],
    route: Mut[Route],
    params: NavigationParams,
    avoidance: AvoidanceParams,
) -> None:
    corridor = route.corridor
    offset = (corridor.corner() - position).flat()
    way = goal.direction
    is_ending = corridor.is_on_last_leg() and corridor.end == CorridorEnd.GOAL
    if is_ending:
        _head_for_end(me, agent, navmesh, offset, goal, route, params)
    else:
        set_direction(goal, offset, corridor.remaining)
    if agent.mode == Mode.WALKING:
        settings = avoidance.table.kinds[agent.kind]
        if settings.model == AvoidanceModel.PEDESTRIAN:
            if goal.steering.stalled_updates > settings.patience:
                sidestep_to_corner(navmesh, position, corridor, goal)
            if is_near_corner(position, goal.direction, corridor):
                if goal.steering.is_due(params.time.tick):
                    spread_round_corner(navmesh, agent, position, way, corridor, goal, avoidance.neighbours.grid)
                elif goal.is_going():
                    goal.direction = way  # as its course is held until then
        else:
            aim_wide_of_corner(navmesh, offset, corridor, goal)
    if is_ending:
        return
    braking_distance = limit_speed(agent, offset, avoidance.movement_table.kinds[agent.kind].acceleration, goal, route)
    near = corner_tolerance_of(navmesh, agent, goal, params.time)
    if corridor.link != NO_LINK:
        route.link_speed = link_speed_of(
            agent, route, avoidance.movement_table, params.navmeshes.graphs[route.navmesh_row]
        )
        near = QUEUE_DISTANCE
        approach_link(me, navmesh, agent, offset.length(), goal, route, params)
    elif corridor.is_on_last_leg() and offset.length() <= near:  # the next search is late
        goal.direction = Vec3(0, 0, 0)
        goal.steering.update_now = True
    if route.phase != RoutePhase.QUEUED:
        _wake_before(offset.length() - max(near, braking_distance), agent, goal, params)


@jit
def _head_for_end(
    me: Entity,
    agent: Agent,
    navmesh: NavMesh,
    offset: Vec3,
    goal: Mut[Goal],
    route: Mut[Route],
    params: NavigationParams,
) -> None:
    set_direction(goal, offset, f32(0))
    if agent.mode == Mode.SWIMMING and agent.entity == me and not route.is_approaching:
        dive(agent, offset, goal, params.terrain)
    gap = goal.distance - arrival_distance(navmesh, goal, route)
    is_passing = agent.mode == Mode.FALLING or is_squeezing(route, params.time)  # it could not stop here
    if gap <= 0 and not is_passing and (route.phase == RoutePhase.DIRECT or route.drift <= navmesh.cell):
        if route.is_approaching:
            leave_navmesh(goal, route, params.time)
        else:
            arrive(me, goal, params.arrivals)
    elif goal.announced:  # a brain can stop a little late
        _wake_before(gap, agent, goal, params)


@jit
def _wake_before(distance: f32, agent: Agent, goal: Mut[Goal], params: NavigationParams) -> None:
    """Have the character processed again before it can have gone so far. One that is held up can wait."""
    if goal.steering.stalled_updates < 2:
        ticks = distance / ((agent.velocity.length() + _SPEED_MARGIN) * params.time.dt)
        wake_after(goal, int(clamp(ticks, 1, _MAX_SLEEP)), params.time)
