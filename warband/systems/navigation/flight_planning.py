"""Planning a simple flight: straight; or up, across and down; or along the navmesh, as far as it must go under a roof.

A flier that has none of these gets a search through free space.
"""

from warband.components.navigation import Corridor, CorridorEnd, PathQuery
from warband.ecs import Mut, Point, Vec3, assign, copy, f32, jit, local, struct
from warband.spatial import Capsule, Geometry
from warband.spatial.navigation.goal_location import can_reach, locate_goal
from warband.spatial.navigation.graph import NO_LINKS
from warband.spatial.navigation.navmesh import NO_POLYGON, AgentSize, NavMesh, NavPoint
from warband.spatial.navigation.search import Search
from warband.systems.navigation.path_search import SearchParams

HOVER = 0.1  # metres above the floor

_WORK_PER_SWEEP = 10
_USUAL_TRIANGLES = 8  # near a probe, which its own work pays for
_CLIMBS = 10  # heights that it tries for going over: the higher end's, and 1, 2, 4... metres above that
_MAX_DEPTH = 1000.0  # metres under a goal, within which it looks for a floor
_CLIMB_MARGIN = 0.3  # metres, by which it clears what it flies over


@struct
class _Tally:
    work: int = 0


@jit(inline=False)
def plan_flight(query: Mut[PathQuery], marks: Search, corridor: Mut[Corridor], params: SearchParams) -> int:
    """Fill in the corridor, or else set the query's ends for a way along the ground, if any. Returns the work."""
    navmesh, size = params.navmeshes.meshes[query.navmesh_row], params.navmeshes.sizes[query.navmesh_row]
    geometry = params.terrain.geometry
    start = query.start.position
    ground = locate_goal(navmesh, geometry, query.target)
    end = resting_place(geometry, navmesh, ground, query.target)
    flight, work = fly_over(geometry, navmesh, size, start, end)
    tally = local(_Tally(work))
    assign(corridor, flight)
    query.start = navmesh.locate(start)
    if corridor.count == 0 and query.start.polygon != NO_POLYGON and ground.polygon != NO_POLYGON:
        is_open = _is_clear(geometry, navmesh, size, tally, start, query.start.position)
        is_open = is_open and _is_clear(geometry, navmesh, size, tally, ground.position, end)
        if is_open and can_reach(params.navmeshes.graphs[query.navmesh_row], marks, query.start, ground, NO_LINKS):
            query.goal = ground
    return tally.work


@jit(inline=False)
def resting_place(geometry: Geometry, navmesh: NavMesh, ground: NavPoint, target: Vec3) -> Vec3:
    """A flier's goal. One that is under its floor is lifted onto that, unless it is in a room below."""
    rise = ground.position - target
    if ground.polygon == NO_POLYGON or rise.flat() != Vec3(0, 0, 0) or rise.z <= 0:
        return target
    above = navmesh.origin + target + Vec3(0, 0, HOVER)
    roof = geometry.ray(above, rise)
    is_in_room = roof.found and rise.z > navmesh.storey_height and geometry.ray(above, Vec3(0, 0, -_MAX_DEPTH)).found
    return target if is_in_room and geometry.triangle_of(roof).normal.z < 0 else ground.position


@jit(inline=False)
def fly_over(geometry: Geometry, navmesh: NavMesh, size: AgentSize, start: Vec3, end: Vec3) -> tuple[Corridor, int]:
    """A corridor that goes straight, or up, across and down, and is empty if neither is clear; and the work."""
    corridor = local(Corridor(end=CorridorEnd.GOAL, is_airborne=True))
    tally = local(_Tally())
    if _is_clear(geometry, navmesh, size, tally, start, end):
        corridor.append(end)
        return copy(corridor), tally.work
    for attempt in range(_CLIMBS):
        height = max(start.z, end.z) + f32((1 << attempt) >> 1)
        above_start, above_end = start.with_z(height + _CLIMB_MARGIN), end.with_z(height + _CLIMB_MARGIN)
        if not (
            _is_clear(geometry, navmesh, size, tally, start, above_start)
            and _is_clear(geometry, navmesh, size, tally, above_end, end)
        ):
            break
        if _is_clear(geometry, navmesh, size, tally, start.with_z(height), end.with_z(height)):
            corridor.append(above_start)
            corridor.append(above_end)
            corridor.append(end)
            break
    return copy(corridor), tally.work


@jit(inline=False)
def _is_clear(
    geometry: Geometry, navmesh: NavMesh, size: AgentSize, tally: Mut[_Tally], start: Vec3, end: Vec3
) -> bool:
    """The capsule is a little small, as a body that touches a wall or a ceiling can still fly along it."""
    foot = navmesh.origin + start + Vec3(0, 0, HOVER)
    capsule = Capsule(foot, 0.9 * size.radius, max(size.height - 2 * HOVER, 1.8 * size.radius))
    hit = geometry.sweep(capsule, end - start)
    move = (end - start) * hit.fraction
    tally.work += _WORK_PER_SWEEP + extra_triangles(geometry, capsule.centre(), capsule.aabb_half_extents(), move)
    return not hit.found


@jit(inline=False)
def extra_triangles(geometry: Geometry, centre: Point, half_extents: Vec3, move: Vec3) -> int:
    """How many more of the level's triangles than usual are near a moving box. A probe's time grows with them."""
    count = 0
    for _ in geometry.bvh.along(centre, half_extents, move):
        count += 1
    return max(count - _USUAL_TRIANGLES, 0)
