"""Serving the queue for ways off the navmesh: one search at a time, with a budget of work for each tick.

The queue is apart from that for paths on the navmesh, so that a long search holds up no walker. The search's memory is
state, and so it goes on where it was after a load.
"""

import math

from warband.components.body import Body, Transform
from warband.components.goal import NO_CHOICES, Goal, GoalStatus, Unreachable
from warband.components.movement import Floor, Mode
from warband.components.navigation import Route, RoutePhase
from warband.components.off_mesh import Medium, OffMeshEnd, OffMeshQuery, OffMeshRoute, OffMeshStage
from warband.content.navigation.table import NavigationTable
from warband.ecs import Commands, Entity, Lookup, Mut, Reader, Vec3, Writer, assign, bundle, copy, jit, system
from warband.spatial.navigation.goal_location import locate_goal
from warband.spatial.navigation.lattice import FROM_GOAL, FROM_START
from warband.spatial.navigation.navmesh import FAR, NO_POLYGON
from warband.systems.avoidance.agent import Agent, AvoidanceParams, agent_of
from warband.systems.goals import arrive, give_up
from warband.systems.navigation.flight_planning import fly_over, resting_place
from warband.systems.navigation.location import is_on_scrap, locate_agent, navmesh_position
from warband.systems.navigation.off_mesh.diving import begin_dive, seed_surface
from warband.systems.navigation.off_mesh.docks import begin_docks, find_docks, rank_docks
from warband.systems.navigation.off_mesh.free_space import add_end, begin_lattice, expand_free_space, smooth_path
from warband.systems.navigation.off_mesh.perches import begin_descent, expand_perch
from warband.systems.navigation.off_mesh.probes import WORK_PER_SWEEP, ProbeParams
from warband.systems.navigation.off_mesh.requests import is_off_floor, is_under_cover
from warband.systems.navigation.off_mesh.sharing import recall_answer, remember_answer
from warband.systems.navigation.path_queue import MIN_WORK, WORK_PER_BODY
from warband.systems.navigation.route_state import OffMeshRequest, begin_phase, steer_anew

MAX_OFF_MESH_LEGS = 64  # on the way to one goal, after which it gives up

_WORK_PER_REQUEST = 20


@bundle
class PlanningParams:
    goals: Lookup[Mut[Goal]]
    routes: Lookup[Mut[Route]]
    transforms: Lookup[Transform]
    bodies: Lookup[Body]
    floors: Lookup[Floor]
    table: NavigationTable
    failures: Writer[Unreachable]
    commands: Commands


@system
def plan_off_mesh_routes(
    requests: Reader[OffMeshRequest], probes: ProbeParams, params: PlanningParams, avoidance: AvoidanceParams
) -> None:
    search = probes.search
    for request in requests:
        search.waiting.append(request.who)
    if len(search.waiting) == 0:
        return
    budget = math.ceil(max(WORK_PER_BODY * len(avoidance.neighbours.grid.entries), MIN_WORK) * avoidance.time.dt)
    served = 0
    while search.work < budget and served < len(search.waiting):
        served += _serve(search.waiting[served], budget, probes, params, avoidance)
    search.work = max(search.work - budget, 0)  # what it has overspent is taken from the next tick
    for row in range(served, len(search.waiting)):
        search.waiting[row - served] = search.waiting[row]
    search.waiting.resize(len(search.waiting) - served)
    if len(search.waiting) == 0:
        search.answers.clear()


@jit(inline=False)
def _serve(who: Entity, budget: int, probes: ProbeParams, params: PlanningParams, avoidance: AvoidanceParams) -> bool:
    """Begin a character's search, or go on with it. Returns whether that is the end of its request."""
    search = probes.search
    if _is_waiting(who, probes, params):
        if search.stage == OffMeshStage.IDLE or search.query.asked_tick != params.routes[who].checked_tick:
            _begin(who, probes, params, avoidance)
        while search.work < budget and search.stage != OffMeshStage.FOUND and search.medium != Medium.NONE:
            _advance(probes)
        if search.stage != OffMeshStage.FOUND and search.medium != Medium.NONE:
            return False
        remember_answer(avoidance.time.seconds, probes)
        _hand_out(who, probes, params, avoidance)
    search.work += _WORK_PER_REQUEST
    search.stage = OffMeshStage.IDLE
    search.lattice.clear()
    search.path.clear()
    search.docks.clear()
    return True


@jit
def _is_waiting(who: Entity, probes: ProbeParams, params: PlanningParams) -> bool:
    if who not in params.routes or who not in params.goals:
        return False
    goal, route = params.goals[who], params.routes[who]
    if route.phase != RoutePhase.WAITING_OFF_MESH or goal.status != GoalStatus.GOING or goal.is_new:
        return False
    return route.has_navmesh(probes.navmeshes)


@jit(inline=False)
def _begin(who: Entity, probes: ProbeParams, params: PlanningParams, avoidance: AvoidanceParams) -> None:
    search = probes.search
    agent = agent_of(who, params.transforms[who].position, params.bodies[who], avoidance.movements[who], avoidance)
    _fill_query(agent, params.goals[who], params.routes[who], probes, params)
    search.query.seconds = avoidance.time.seconds
    search.query.gravity = avoidance.movement_table.kinds[agent.kind].gravity
    search.medium = Medium.NONE
    search.stage = OffMeshStage.FAILED
    if params.routes[who].off_mesh_legs < MAX_OFF_MESH_LEGS and not recall_answer(avoidance.time.seconds, probes):
        _begin_next_medium(probes)


@jit
def _fill_query(agent: Agent, goal: Goal, route: Route, probes: ProbeParams, params: PlanningParams) -> None:
    navmesh, size = probes.navmeshes.meshes[route.navmesh_row], probes.navmeshes.sizes[route.navmesh_row]
    terrain = probes.terrain
    query = probes.search.query
    assign(query, OffMeshQuery(route.navmesh_row, route.checked_tick, agent.position - navmesh.origin))
    query.goal = query.target = goal.position - navmesh.origin
    query.height = agent.height
    query.within = goal.within
    query.or_nearest = goal.or_nearest
    query.link_speed = route.link_speed
    query.flies = agent.mode == Mode.FLYING or params.table.kinds[agent.kind].takes_off
    query.dives = size.swims and (not route.is_carried or size.draught > 0)
    query.is_swimming = agent.mode == Mode.SWIMMING
    is_walking = agent.mode == Mode.WALKING
    query.platform = params.floors[agent.entity].platform if is_walking else -1
    foot = navmesh_position(navmesh, terrain, agent.position, agent.height)
    start = locate_agent(navmesh, foot, route.here, is_walking)
    query.start_floor = start.position
    query.has_start_floor = not (
        is_off_floor(navmesh, start, foot) or is_under_cover(terrain, agent.position, agent.height)
    )
    query.is_perched = (
        is_walking and query.platform < 0 and (not query.has_start_floor or is_on_scrap(navmesh, terrain, start))
    )
    end = locate_goal(navmesh, terrain.geometry, navmesh_position(navmesh, terrain, goal.position, agent.height))
    query.goal_floor = end.position
    query.has_goal_floor = end.polygon != NO_POLYGON and not is_under_cover(terrain, goal.position, agent.height)
    if query.flies:
        query.target = resting_place(terrain.geometry, navmesh, end, query.target)
        query.has_goal_floor &= not terrain.geometry.ray(
            navmesh.origin + end.position + Vec3(0, 0, navmesh.cell), query.target - end.position
        ).found
        query.has_start_floor &= not route.is_blocked
        query.has_goal_floor &= not route.is_blocked
        query.is_blocked = route.is_blocked


@jit(inline=False)
def _begin_next_medium(probes: ProbeParams) -> None:
    """Begin the search for the next kind of way that this body may have, if there is one."""
    search = probes.search
    query = search.query
    search.medium = _medium_after(search.medium, probes)
    if search.medium == Medium.NONE and query.or_nearest and not (query.has_start_floor or query.takes_any_exit):
        query.takes_any_exit = True  # from the navmesh it can go as near as can be
        search.medium = _medium_after(Medium.AIR, probes)
    assign(search.route, OffMeshRoute(search.medium))
    search.cursor = 0
    search.item = 0
    if search.medium == Medium.AIR:
        _begin_flight(probes)
    elif search.medium == Medium.PERCH:
        begin_descent(probes)
    elif search.medium == Medium.WATER:
        begin_dive(probes)
    elif search.medium == Medium.PLATFORM:
        begin_docks(probes)


@jit
def _medium_after(medium: Medium, probes: ProbeParams) -> Medium:
    query = probes.search.query
    if query.flies:
        return Medium.AIR if medium == Medium.NONE else Medium.NONE
    is_first = medium == Medium.NONE or medium == Medium.AIR
    if is_first and query.is_perched:
        return Medium.PERCH
    if (is_first or medium == Medium.PERCH) and query.dives and (query.has_start_floor or query.is_swimming):
        return Medium.WATER
    may_ride = len(probes.terrain.platforms.rows) > 0 and (query.has_start_floor or query.platform >= 0)
    return Medium.PLATFORM if medium != Medium.PLATFORM and may_ride else Medium.NONE


@jit
def _begin_flight(probes: ProbeParams) -> None:
    """A mount on the ground has not yet tried the simple ways."""
    search = probes.search
    query, route = search.query, search.route
    navmesh, size = probes.navmeshes.meshes[query.navmesh_row], probes.navmeshes.sizes[query.navmesh_row]
    corridor, sweeps = fly_over(probes.terrain.geometry, navmesh, size, query.start, query.target)
    search.work += WORK_PER_SWEEP * sweeps
    if corridor.count > 0 and not query.is_blocked:
        route.append(query.start)
        for row in range(corridor.count):
            route.append(corridor.corners[row])
        route.end = OffMeshEnd.GOAL
        search.stage = OffMeshStage.FOUND
    else:
        begin_lattice(probes)
        add_end(FROM_START, probes)
        add_end(FROM_GOAL, probes)


@jit
def _advance(probes: ProbeParams) -> None:
    search = probes.search
    search.work += 1
    if search.stage == OffMeshStage.EXPANDING and search.medium == Medium.PERCH:
        expand_perch(probes)
    elif search.stage == OffMeshStage.EXPANDING:
        expand_free_space(probes)
    elif search.stage == OffMeshStage.SMOOTHING:
        smooth_path(probes)
    elif search.stage == OffMeshStage.SEEDING_GOAL or search.stage == OffMeshStage.SEEDING_START:
        seed_surface(probes)
    elif search.stage == OffMeshStage.FINDING_DOCKS:
        find_docks(probes)
    elif search.stage == OffMeshStage.RANKING_DOCKS:
        rank_docks(probes)
    else:
        _begin_next_medium(probes)


@jit(inline=False)
def _hand_out(who: Entity, probes: ProbeParams, params: PlanningParams, avoidance: AvoidanceParams) -> None:
    search = probes.search
    query = search.query
    goal, route = params.goals[who], params.routes[who]
    steer_anew(goal)
    route.min_distance = FAR
    route.phase = RoutePhase.UNPLANNED
    if search.stage == OffMeshStage.FOUND:
        search.route.goal = query.goal
        params.commands.add(who, copy(search.route))
        goal.choices = NO_CHOICES
        route.off_mesh_legs += 1
        route.is_approaching = search.route.has_entry
        begin_phase(route, RoutePhase.UNPLANNED if route.is_approaching else RoutePhase.OFF_MESH, avoidance.time)
    elif avoidance.movements[who].is_changing_body:
        return
    elif goal.or_nearest and query.has_start_floor and not route.flies:
        route.has_no_off_mesh_way = True
    elif goal.or_nearest:
        arrive(who, goal, avoidance.arrivals)
    elif goal.position - probes.navmeshes.meshes[query.navmesh_row].origin == query.goal:
        give_up(who, goal, params.failures)
