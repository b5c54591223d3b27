"""Planning a flight: straight; or up, across and down; or along the navmesh, as far as it must go under a roof."""

from warband.components.navigation import Corridor, CorridorEnd, PathQuery
from warband.ecs import Mut, Vec3, assign, f32, jit, local
from warband.spatial import Capsule
from warband.spatial.navigation.goal_location import can_reach, locate_goal, nearest_reachable
from warband.spatial.navigation.graph import NO_LINKS
from warband.spatial.navigation.navmesh import NO_POLYGON, NavPoint
from warband.spatial.navigation.search import Search
from warband.systems.navigation.path_search import SearchParams

HOVER = 0.1  # metres above the floor

_WORK_PER_SWEEP = 20
_CLIMBS = 10  # heights that it tries for going over: the higher end's, and 1, 2, 4... metres above that
_CLIMB_MARGIN = 0.3  # metres, by which it clears what it flies over
_PLACES = 16  # that it tries for landing or taking off, near one end, and as many from the whole level
_AT_GROUND_END = 0.5  # metres


@jit(inline=False)
def plan_flight(
    query: Mut[PathQuery], or_nearest: bool, marks: Search, corridor: Mut[Corridor], params: SearchParams
) -> int:
    """Fill in the corridor, or else set the query's ends for a way along the ground, if any. Returns the work."""
    navmesh = params.navmeshes.baked[query.navmesh_row]
    graph = params.navmeshes.graphs[query.navmesh_row]
    start = query.start.position
    ground = locate_goal(navmesh, params.terrain.geometry, query.target)
    is_above_ground = ground.polygon != NO_POLYGON and (ground.position - query.target).flat() == Vec3(0, 0, 0)
    end = query.target.with_z(max(query.target.z, ground.position.z)) if is_above_ground else query.target
    work = _fly(query, start, end, corridor, params)
    query.start = navmesh.locate(start)
    is_grounded = query.start.polygon != NO_POLYGON
    if corridor.count > 0:
        return work
    if is_grounded and can_reach(graph, marks, query.start, ground, NO_LINKS):
        query.goal = ground
    else:
        for attempt in range(2 * _PLACES):
            landing = _place_in_region_of(query, ground, attempt, params)
            work += _fly(query, start, landing.position, corridor, params) if landing.polygon != NO_POLYGON else 0
            if corridor.count > 0:
                corridor.end = CorridorEnd.OPEN
                return work
        work += _find_take_off(query, end, params)
        if is_grounded and query.goal.polygon == NO_POLYGON:
            query.goal = nearest_reachable(navmesh, graph, marks, query.start, query.target)
    if is_grounded and (query.goal.position - query.start.position).length() < _AT_GROUND_END:
        if or_nearest or (query.goal.position - query.target).length() <= navmesh.snap_distance:
            corridor.append(start)
        query.goal = NavPoint()
    return work


@jit
def _find_take_off(query: Mut[PathQuery], end: Vec3, params: SearchParams) -> int:
    """Set the query's goal to a place along the ground from which it can fly to `end`, if there is one."""
    work = 0
    trial = local(Corridor())
    for attempt in range(2 * _PLACES):
        place = _place_in_region_of(query, query.start, attempt, params)
        if place.polygon != NO_POLYGON:
            work += _fly(query, place.position, end, trial, params)
            if trial.count > 0:
                query.goal = place
                break
    return work


@jit(inline=False)
def _place_in_region_of(query: PathQuery, point: NavPoint, attempt: int, params: SearchParams) -> NavPoint:
    """One of a spread of the graph's nodes, if it is connected to a point on foot."""
    graph = params.navmeshes.graphs[query.navmesh_row]
    if point.polygon == NO_POLYGON:
        return NavPoint()
    members = graph.members_around(point.polygon)
    count = len(members) if attempt < _PLACES else len(graph.nodes)
    row = attempt % _PLACES * max(count, _PLACES) // _PLACES
    if row >= count:
        return NavPoint()
    place = members[row].point if attempt < _PLACES else graph.nodes[row].point
    is_connected = graph.polygon_regions[place.polygon] == graph.polygon_regions[point.polygon]
    return NavPoint(place.position, place.polygon if is_connected else NO_POLYGON)


@jit(inline=False)
def _fly(query: PathQuery, start: Vec3, end: Vec3, corridor: Mut[Corridor], params: SearchParams) -> int:
    """Fill in a corridor that goes straight, or up, across and down. It is empty if none is clear. Returns the work."""
    assign(corridor, Corridor(end=CorridorEnd.GOAL, is_airborne=True))
    lift = Vec3(0, 0, HOVER)
    if _is_clear(query, start + lift, end + lift, params):
        corridor.append(end)
        return _WORK_PER_SWEEP
    for attempt in range(_CLIMBS):
        height = max(start.z, end.z) + HOVER + f32((1 << attempt) >> 1)
        above_start, above_end = start.with_z(height + _CLIMB_MARGIN), end.with_z(height + _CLIMB_MARGIN)
        if not (
            _is_clear(query, start + lift, above_start, params) and _is_clear(query, above_end, end + lift, params)
        ):
            return _WORK_PER_SWEEP * (attempt + 2)
        if _is_clear(query, start.with_z(height), end.with_z(height), params):
            corridor.append(above_start)
            corridor.append(above_end)
            corridor.append(end)
            break
    return _WORK_PER_SWEEP * _CLIMBS


@jit(inline=False)
def _is_clear(query: PathQuery, start: Vec3, end: Vec3, params: SearchParams) -> bool:
    """The capsule is a little small, as a body that touches a wall or a ceiling can still fly along it."""
    size = params.navmeshes.sizes[query.navmesh_row]
    foot = params.navmeshes.baked[query.navmesh_row].origin + start
    capsule = Capsule(foot, 0.9 * size.radius, max(size.height - 2 * HOVER, 1.8 * size.radius))
    return not params.terrain.geometry.sweep(capsule, end - start).found
