"""Asking for a way off the navmesh: the places from which, and to which, the navmesh would give a wrong answer."""

from warband.components.goal import Goal
from warband.components.movement import Floor, Mode
from warband.components.navigation import Route, RoutePhase
from warband.components.navmeshes import NavMeshes
from warband.components.terrain import Terrain
from warband.ecs import Entity, Mut, Point, Time, Vec3, Writer, f32, jit
from warband.spatial.navigation.navmesh import NO_POLYGON, NavMesh, NavPoint
from warband.systems.avoidance.agent import Agent, AvoidanceParams
from warband.systems.movement.ledge_guard import is_far_below
from warband.systems.navigation.flight import hold_still
from warband.systems.navigation.link_traversal import link_speed_of
from warband.systems.navigation.location import is_on_scrap, locate_agent, navmesh_position
from warband.systems.navigation.route_state import NavigationParams, OffMeshRequest, begin_phase
from warband.systems.navigation.route_validation import is_other_goal

_ABOVE_FOOT = 0.1  # metres


@jit
def request_off_mesh_route(me: Entity, route: Mut[Route], requests: Writer[OffMeshRequest], time: Time) -> None:
    route.is_approaching = False
    begin_phase(route, RoutePhase.WAITING_OFF_MESH, time)
    requests.send(OffMeshRequest(me))


@jit(inline=False)
def ask_off_mesh(
    me: Entity,
    agent: Agent,
    navmesh: NavMesh,
    goal: Mut[Goal],
    route: Mut[Route],
    params: NavigationParams,
    avoidance: AvoidanceParams,
) -> None:
    route.link_speed = link_speed_of(agent, route, avoidance.movement_table, params.navmeshes.graphs[route.navmesh_row])
    route.goal = navmesh_position(navmesh, params.terrain, goal.position, agent.height)
    request_off_mesh_route(me, route, params.off_mesh_requests, params.time)
    hold_still(agent, goal, route)


@jit(inline=False)
def wait_for_off_mesh(
    agent: Agent, navmesh: NavMesh, goal: Mut[Goal], route: Mut[Route], params: NavigationParams
) -> None:
    hold_still(agent, goal, route)
    if is_other_goal(route.goal, navmesh_position(navmesh, params.terrain, goal.position, agent.height), route):
        route.phase = RoutePhase.UNPLANNED


@jit(inline=False)
def may_leave_navmesh(route: Route, navmeshes: NavMeshes, terrain: Terrain) -> bool:
    """Whether it is worth looking for another way, for a body that has none along the navmesh."""
    if route.has_no_off_mesh_way:
        return False
    if route.flies or route.is_carried or navmeshes.sizes[route.navmesh_row].swims or len(terrain.platforms.rows) > 0:
        return True
    return route.here.polygon == NO_POLYGON or is_on_scrap(navmeshes.meshes[route.navmesh_row], terrain, route.here)


@jit
def may_need_off_mesh(agent: Agent, goal: Goal, route: Route, terrain: Terrain) -> bool:
    """A cheap test that rules out `needs_off_mesh` for nearly all."""
    is_in_doubt = goal.has_order() and (route.phase == RoutePhase.UNPLANNED or goal.steering.stalled_updates > 0)
    return is_in_doubt or route.is_carried or len(terrain.volumes.rows) + len(terrain.platforms.rows) > 0


@jit(inline=False)
def needs_off_mesh(
    agent: Agent, floor: Floor, navmesh: NavMesh, goal: Goal, route: Route, params: NavigationParams
) -> bool:
    """Whether the body or its goal is not on the floor that the navmesh would take it to be on."""
    terrain = params.terrain
    if route.has_no_off_mesh_way or route.is_approaching:
        return False
    if agent.mode == Mode.WALKING and (floor.platform >= 0 or goal.has_order()):
        foot = navmesh_position(navmesh, terrain, agent.position, agent.height)
        if is_off_floor(navmesh, locate_agent(navmesh, foot, route.here, True), foot):
            return True
    if agent.mode == Mode.SWIMMING and is_under_cover(terrain, agent.position, agent.height):
        return True
    if params.table.kinds[agent.kind].takes_off:
        target = navmesh_position(navmesh, terrain, goal.position, agent.height)
        return target.z - navmesh.locate(target).position.z > agent.height
    if len(terrain.platforms.rows) > 0 and route.phase == RoutePhase.UNPLANNED:
        target = goal.position - navmesh.origin
        is_on_deck = platform_under(terrain, goal.position, params.time.seconds) >= 0
        if is_on_deck and is_off_floor(navmesh, navmesh.locate(target), target):
            return True
    return len(terrain.volumes.rows) > 0 and is_under_cover(terrain, goal.position, agent.height)


@jit
def is_off_floor(navmesh: NavMesh, located: NavPoint, foot: Vec3) -> bool:
    return located.polygon == NO_POLYGON or (
        is_far_below(navmesh, located, foot) or located.position.z - foot.z > navmesh.storey_height
    )


@jit
def is_submerged(terrain: Terrain, foot: Point, height: f32) -> bool:
    """Whether a body there would be deep enough to swim where it likes."""
    return terrain.volumes.water_surface(foot + Vec3(0, 0, 0.6 * height)) > foot.z


@jit(inline=False)
def is_under_cover(terrain: Terrain, foot: Point, height: f32) -> bool:
    """Whether a place is under water, with a roof that would keep a body from coming up."""
    if not is_submerged(terrain, foot, height):
        return False
    depth = f32(terrain.volumes.water_surface(foot + Vec3(0, 0, 0.6 * height)) - foot.z)
    return terrain.geometry.ray(foot + Vec3(0, 0, _ABOVE_FOOT), Vec3(0, 0, depth + 0.4 * height)).found


@jit(inline=False)
def platform_under(terrain: Terrain, point: Point, seconds: float) -> int:
    """The platform whose deck is within a metre under a point, or a little over it; or -1."""
    return terrain.ray(point + Vec3(0, 0, 0.5), Vec3(0, 0, -1.5), seconds).platform
