"""Serving the queue for ways off the navmesh: one search at a time, with a budget of work for each tick.

The queue is apart from that for paths on the navmesh, so that a long search holds up no walker. The search's memory is
state, and so it goes on where it was after a load.
"""

import math

from warband.components.body import Body, Transform
from warband.components.goal import NO_CHOICES, Goal, GoalStatus, Unreachable
from warband.components.movement import Floor, Mode
from warband.components.navigation import Route, RoutePhase
from warband.components.off_mesh import (
    DeckGoal,
    Medium,
    OffMeshQuery,
    OffMeshStage,
    SurfacePath,
)
from warband.content.navigation.table import NavigationTable
from warband.ecs import (
    Commands,
    Entity,
    Lookup,
    Mut,
    Reader,
    Vec3,
    Writer,
    assign,
    bundle,
    clamp,
    copy,
    f64,
    jit,
    system,
)
from warband.spatial.navigation.goal_location import locate_goal
from warband.spatial.navigation.navmesh import FAR, NO_POLYGON
from warband.systems.avoidance.agent import Agent, AvoidanceParams, agent_of
from warband.systems.goals import arrive, give_up
from warband.systems.navigation.flight_planning import resting_place
from warband.systems.navigation.location import is_on_scrap, locate_agent, navmesh_position
from warband.systems.navigation.off_mesh.media import advance_search, begin_next_medium
from warband.systems.navigation.off_mesh.probes import ProbeParams, to_world
from warband.systems.navigation.off_mesh.requests import is_off_floor, is_under_cover, platform_under
from warband.systems.navigation.off_mesh.sharing import recall_answer, remember_answer
from warband.systems.navigation.off_mesh.surface_search import begin_surface_search, hand_out_surface_path
from warband.systems.navigation.off_mesh.walking import to_platform
from warband.systems.navigation.path_queue import WORK_PER_BODY
from warband.systems.navigation.route_state import OffMeshRequest, begin_phase, steer_anew

MAX_OFF_MESH_LEGS = 64  # on the way to one goal, after which it gives up

_MIN_WORK = 480_000  # in a second
_MAX_WORK = 1_200_000  # likewise: it is all done on one thread
_WORK_PER_REQUEST = 20


@bundle
class PlanningParams:
    goals: Lookup[Mut[Goal]]
    routes: Lookup[Mut[Route]]
    surface_paths: Lookup[Mut[SurfacePath]]
    deck_goals: Lookup[DeckGoal]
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
    rate = clamp(WORK_PER_BODY * len(avoidance.neighbours.grid.entries), _MIN_WORK, _MAX_WORK)
    budget = math.ceil(rate * avoidance.time.dt)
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
    is_for_surface = who in params.surface_paths and params.surface_paths[who].is_waiting
    if _is_waiting(who, is_for_surface, probes, params):
        asked_tick = params.surface_paths[who].asked_tick if is_for_surface else params.routes[who].checked_tick
        is_same = search.query.asked_tick == asked_tick and search.query.is_for_surface == is_for_surface
        if search.stage == OffMeshStage.IDLE or not is_same:
            _begin(who, is_for_surface, probes, params, avoidance)
        while search.work < budget and search.stage != OffMeshStage.FOUND and search.medium != Medium.NONE:
            advance_search(probes)
        if search.stage != OffMeshStage.FOUND and search.medium != Medium.NONE:
            return False
        if is_for_surface:
            hand_out_surface_path(params.surface_paths[who], params.goals[who], params.routes[who], probes)
        else:
            remember_answer(avoidance.time.seconds, probes)
            _hand_out(who, probes, params, avoidance)
    elif is_for_surface:
        params.surface_paths[who].is_waiting = False
    search.work += _WORK_PER_REQUEST
    search.stage = OffMeshStage.IDLE
    search.clear()
    return True


@jit
def _is_waiting(who: Entity, is_for_surface: bool, probes: ProbeParams, params: PlanningParams) -> bool:
    if who not in params.routes or who not in params.goals:
        return False
    goal, route = params.goals[who], params.routes[who]
    has_asked = is_for_surface or route.phase == RoutePhase.WAITING_OFF_MESH
    return has_asked and goal.status == GoalStatus.GOING and not goal.is_new and route.has_navmesh(probes.navmeshes)


@jit(inline=False)
def _begin(
    who: Entity, is_for_surface: bool, probes: ProbeParams, params: PlanningParams, avoidance: AvoidanceParams
) -> None:
    search = probes.search
    query, route = search.query, params.routes[who]
    search.clear()
    agent = agent_of(who, params.transforms[who].position, params.bodies[who], avoidance.movements[who], avoidance)
    if is_for_surface:
        begin_surface_search(who, agent.position, params.surface_paths[who], route, probes, avoidance)
        return
    _fill_query(agent, params.goals[who], route, avoidance.time.seconds, probes, params)
    query.gravity = avoidance.movement_table.kinds[agent.kind].gravity
    if query.has_goal_floor:
        search.shores.append(query.goal_floor)
    search.medium = Medium.NONE
    search.stage = OffMeshStage.FAILED
    if route.off_mesh_legs < MAX_OFF_MESH_LEGS and not recall_answer(avoidance.time.seconds, probes):
        begin_next_medium(probes)


@jit
def _fill_query(
    agent: Agent, goal: Goal, route: Route, seconds: f64, probes: ProbeParams, params: PlanningParams
) -> None:
    navmesh, size = probes.navmeshes.meshes[route.navmesh_row], probes.navmeshes.sizes[route.navmesh_row]
    terrain = probes.terrain
    query = probes.search.query
    assign(query, OffMeshQuery(route.navmesh_row, route.checked_tick, agent.position - navmesh.origin))
    query.goal = query.target = goal.position - navmesh.origin
    query.seconds = seconds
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
    elif len(terrain.platforms.rows) > 0 and is_off_floor(navmesh, end, query.target):
        query.goal_platform = platform_under(terrain, goal.position, seconds)
        query.has_goal_floor &= query.goal_platform < 0


@jit(inline=False)
def _hand_out(who: Entity, probes: ProbeParams, params: PlanningParams, avoidance: AvoidanceParams) -> None:
    search = probes.search
    query = search.query
    goal, route = params.goals[who], params.routes[who]
    is_unmoved = goal.position - probes.navmeshes.meshes[query.navmesh_row].origin == query.goal
    is_carried = who in params.deck_goals and params.deck_goals[who].position == goal.position
    steer_anew(goal)
    route.min_distance = FAR
    route.phase = RoutePhase.UNPLANNED
    if search.stage == OffMeshStage.FOUND:
        search.route.goal = query.goal
        if is_carried:
            search.route.goal = goal.position - probes.navmeshes.meshes[query.navmesh_row].origin
        params.commands.add(who, copy(search.route))
        goal.choices = NO_CHOICES
        route.off_mesh_legs += 1
        if query.goal_platform >= 0 and goal.announced and is_unmoved and not is_carried:
            place = to_platform(probes.terrain, query.goal_platform, to_world(query.goal, probes), query.seconds)
            params.commands.add(who, DeckGoal(query.goal_platform, place, goal.position))
        route.is_approaching = search.route.has_entry
        begin_phase(route, RoutePhase.UNPLANNED if route.is_approaching else RoutePhase.OFF_MESH, avoidance.time)
    elif avoidance.movements[who].is_changing_body:
        return
    elif goal.or_nearest and query.has_start_floor and not route.flies:
        route.has_no_off_mesh_way = True
    elif goal.or_nearest:
        arrive(who, goal, avoidance.arrivals)
    elif is_carried or is_unmoved:
        give_up(who, goal, params.failures)
