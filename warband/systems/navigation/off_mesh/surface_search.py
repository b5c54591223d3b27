"""The ends of the search for a `SurfacePath`: its query, and handing out its corners."""

from warband.components.goal import Goal
from warband.components.navigation import Route
from warband.components.off_mesh import Medium, OffMeshQuery, OffMeshRoute, OffMeshStage, SurfacePath
from warband.ecs import Entity, Mut, Point, assign, f32, jit
from warband.spatial.navigation.navmesh import FAR
from warband.systems.avoidance.agent import AvoidanceParams
from warband.systems.navigation.off_mesh.free_space import begin_between
from warband.systems.navigation.off_mesh.probes import ProbeParams
from warband.systems.navigation.off_mesh.surface_paths import from_path_space, to_path_space, walker_for
from warband.systems.navigation.off_mesh.walking import floor_under, own_point, world_point
from warband.systems.navigation.route_state import steer_anew

_GOAL_HEIGHT = 4.0  # metres over its floor, as one who is chased may be in the air
_OTHER_WAY = 1.0  # metres: a path that is this much longer is another way, on which progress is measured afresh


@jit(inline=False)
def begin_surface_search(
    who: Entity, position: Point, path: SurfacePath, route: Route, probes: ProbeParams, params: AvoidanceParams
) -> None:
    search = probes.search
    query = search.query
    search.walker = walker_for(who, path.platform, route, params)
    assign(query, OffMeshQuery(route.navmesh_row, path.asked_tick, own_point(search.walker, position), path.goal))
    query.is_for_surface = True
    query.platform = path.platform
    goal = from_path_space(search.walker, probes.terrain, path.platform, path.goal)
    is_floor, foot, _ = floor_under(search.walker, probes.terrain, goal, f32(_GOAL_HEIGHT))
    query.target = foot if is_floor else goal
    search.medium = Medium.SURFACE
    assign(search.route, OffMeshRoute(Medium.SURFACE))
    begin_between(query.start, query.target, probes)


@jit(inline=False)
def hand_out_surface_path(path: Mut[SurfacePath], goal: Mut[Goal], route: Mut[Route], probes: ProbeParams) -> None:
    search = probes.search
    way = path.way
    path.is_waiting = False
    path.failures = 0 if search.stage == OffMeshStage.FOUND else path.failures + 1
    assign(way, search.route)
    way.goal = search.query.goal
    for row in range(way.count):
        corner = world_point(search.walker, way.corners[row])
        way.corners[row] = to_path_space(search.walker, probes.terrain, path.platform, corner)
    if way.remaining() > goal.distance + _OTHER_WAY:
        route.min_distance = FAR
    if way.count > 2:
        steer_anew(goal)
    elif way.count > 0:  # it is a straight walk
        way.current = way.count - 1
