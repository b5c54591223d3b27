"""The tests of the level that searches off the navmesh make. Each is charged to the search's budget."""

import math

from warband.components.navmeshes import NavMeshes
from warband.components.off_mesh import Medium, OffMeshSearch
from warband.components.terrain import Terrain
from warband.ecs import Mut, Point, Vec3, bundle, f32, jit, resource
from warband.spatial import Capsule, Contact
from warband.spatial.navigation.goal_location import can_reach
from warband.spatial.navigation.navmesh import NO_POLYGON, AgentSize, NavPoint
from warband.spatial.navigation.search_pool import SearchPool
from warband.systems.navigation.flight_planning import extra_triangles
from warband.systems.navigation.location import navmesh_position
from warband.systems.navigation.off_mesh.requests import is_submerged
from warband.systems.navigation.off_mesh.walking import SKIN, sweep_over_steps, walk_towards

WORK_PER_SWEEP = 6
WORK_PER_RAY = 2

_RAY_TRIANGLES_PER_WORK = 4
_WORK_PER_RADIUS = 5  # of a walk
_WORK_PER_LOCATION = 2
_WATER_SAMPLE_SPACING = 0.5  # metres along a line
_MAX_WATER_SAMPLES = 256


@resource(scratch=True)
class ReachScratch:
    """The memory for marking which regions can be reached."""

    pool: SearchPool = SearchPool()


@bundle
class ProbeParams:
    search: Mut[OffMeshSearch]
    scratch: Mut[ReachScratch]
    navmeshes: NavMeshes
    terrain: Terrain


@jit
def to_world(position: Vec3, params: ProbeParams) -> Point:
    return params.navmeshes.meshes[params.search.query.navmesh_row].origin + position


@jit
def size_of(params: ProbeParams) -> AgentSize:
    return params.navmeshes.sizes[params.search.query.navmesh_row]


@jit
def is_on_foot(params: ProbeParams) -> bool:
    """Whether the probes are for the search's `Walker`."""
    return params.search.medium == Medium.SURFACE or params.search.medium == Medium.PLATFORM


@jit(inline=False)
def sweep(foot: Vec3, move: Vec3, params: ProbeParams) -> Contact:
    """Sweep the body against the fixed level; or, on foot, against whatever is too high to step onto."""
    size = size_of(params)
    params.search.work += WORK_PER_SWEEP + int(0.25 * min(move.length(), 400.0))
    if is_on_foot(params):
        return sweep_over_steps(params.search.walker, params.terrain, foot, move)
    capsule = Capsule(to_world(foot + Vec3(0, 0, SKIN), params), size.radius - SKIN, size.height - 2 * SKIN)
    geometry = params.terrain.geometry
    hit = geometry.sweep(capsule, move)
    params.search.work += extra_triangles(geometry, capsule.centre(), capsule.aabb_half_extents(), move * hit.fraction)
    return hit


@jit(inline=False)
def is_in_sight(start: Vec3, end: Vec3, params: ProbeParams) -> bool:
    params.search.work += WORK_PER_RAY + int(0.1 * min((end - start).length(), 400.0))
    geometry = params.terrain.geometry
    hit = geometry.ray(to_world(start, params), end - start)
    triangles = extra_triangles(geometry, to_world(start, params), Vec3(0, 0, 0), (end - start) * hit.fraction)
    params.search.work += triangles // _RAY_TRIANGLES_PER_WORK
    return not hit.found


@jit(inline=False)
def walk(start: Vec3, end: Vec3, meets_walls: bool, params: ProbeParams) -> tuple[bool, Vec3]:
    """As `walk_towards`, for the search's `Walker`."""
    walker = params.search.walker
    is_there, foot = walk_towards(walker, params.terrain, start, end, meets_walls)
    params.search.work += WORK_PER_RAY + int(_WORK_PER_RADIUS * (foot - start).length() / walker.size.radius)
    return is_there, foot


@jit
def is_in_medium(foot: Vec3, params: ProbeParams) -> bool:
    search = params.search
    return search.medium != Medium.WATER or is_submerged(params.terrain, to_world(foot, params), search.query.height)


@jit(inline=False)
def is_clear(start: Vec3, end: Vec3, params: ProbeParams) -> bool:
    """Whether the body can go straight from one place to another, and stay in the water if it swims."""
    if is_on_foot(params):
        is_there, foot = walk(start, end, True, params)
        return is_there and abs(foot.z - end.z) <= size_of(params).step_height + SKIN
    if sweep(start, end - start, params).found:
        return False
    if params.search.medium == Medium.WATER:
        samples = min(math.ceil((end - start).length() / _WATER_SAMPLE_SPACING), _MAX_WATER_SAMPLES)
        params.search.work += samples
        for sample in range(1, samples):
            if not is_in_medium(start + (end - start) * (f32(sample) / f32(samples)), params):
                return False
    return True


@jit(inline=False)
def push_out(foot: Vec3, params: ProbeParams) -> tuple[bool, Vec3]:
    """Whether the body fits at a place or close by, and where."""
    for _ in range(8):
        hit = sweep(foot, Vec3(0, 0, 0), params)
        if hit.depth == 0:
            return True, foot
        foot += hit.normal * (hit.depth + SKIN)
    return False, foot


@jit(inline=False)
def floor_at(foot: Vec3, aside: f32, params: ProbeParams) -> NavPoint:
    """The point of the navmesh, at most `aside` away, on which the body would stand or swim; or none."""
    query = params.search.query
    navmesh = params.navmeshes.meshes[query.navmesh_row]
    params.search.work += _WORK_PER_LOCATION
    position = navmesh_position(navmesh, params.terrain, navmesh.origin + foot, query.height)
    found = navmesh.locate(position)
    offset = found.position - position
    is_near = offset.flat().length() <= aside and abs(offset.z) <= 0.5 * navmesh.storey_height
    return NavPoint(found.position, found.polygon if is_near else NO_POLYGON)


@jit(inline=False)
def is_walk(start: Vec3, end: Vec3, params: ProbeParams) -> bool:
    """Whether the navmesh has a way from one of its points to another."""
    query = params.search.query
    navmesh, graph = params.navmeshes.meshes[query.navmesh_row], params.navmeshes.graphs[query.navmesh_row]
    one, other = navmesh.locate(start), navmesh.locate(end)
    params.search.work += 2 * _WORK_PER_LOCATION
    if one.polygon == NO_POLYGON or other.polygon == NO_POLYGON:
        return False
    params.scratch.pool.reserve(1, graph)
    marks = params.scratch.pool.search(0)
    is_reachable = can_reach(graph, marks, one, other, query.link_speed)
    params.search.work += marks.headers[0].work
    return is_reachable


@jit
def is_walk_from_start(floor: Vec3, params: ProbeParams) -> bool:
    query = params.search.query
    return query.has_start_floor and is_walk(query.start_floor, floor, params)


@jit(inline=False)
def is_walk_to_goal(floor: Vec3, params: ProbeParams) -> bool:
    """Whether the navmesh leads to the goal, or to a ride or a dive that is known to lead on there."""
    if params.search.query.takes_any_exit:
        return True
    for shore in params.search.shores:
        if is_walk(floor, shore, params):
            return True
    return False


@jit
def add_shore(floor: Vec3, params: ProbeParams) -> None:
    """Note a point of the navmesh from which there is a way to the goal."""
    if not is_walk_to_goal(floor, params):
        params.search.shores.append(floor)
