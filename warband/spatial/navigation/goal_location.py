"""The point of a navmesh that a goal stands for, and whether an agent can get there at all."""

from warband.kernel import Point, Vec3, f32, jit
from warband.spatial.collision.geometry import Geometry
from warband.spatial.collision.shapes import to_vec3
from warband.spatial.navigation.graph import WaypointGraph
from warband.spatial.navigation.navmesh import FAR, NO_POLYGON, NavMesh, NavPoint
from warband.spatial.navigation.search import WORK_PER_RAY, Search

_MIN_WALL_THICKNESS = 1e-4  # metres
_FACE_TOLERANCE = 1e-3  # metres within which a goal is on a face
_ABOVE = 0.05  # metres above a goal from which to look for what it rests on
_FIRST_REACH = 4.0  # metres round a goal in which to look for the nearest reachable point, before looking further


@jit(inline=False)
def locate_goal(navmesh: NavMesh, geometry: Geometry, goal: Vec3) -> NavPoint:
    """As `NavMesh.locate`, but a goal that is close to a wall stands for a point on its own side of it."""
    found = navmesh.locate(goal)
    if found.polygon == NO_POLYGON or (found.position - goal).flat() == Vec3(0, 0, 0):
        return found
    height = goal.z - found.position.z - navmesh.storey_height
    if height > 0 and geometry.ray(navmesh.origin + goal + Vec3(0, 0, _ABOVE), Vec3(0, 0, -height - _ABOVE)).found:
        return NavPoint()  # it is on top of something that is too small to stand on, and not beside it
    outward = _front_of_face_at(navmesh, geometry, goal.with_z(found.position.z), found.position)
    goal += outward * (4 * _FACE_TOLERANCE)
    clear_fraction = _clear_fraction(navmesh, geometry, goal.with_z(found.position.z), found.position)
    if clear_fraction == 1:
        return found
    best = NavPoint()
    min_distance = navmesh.snap_distance
    reach = Vec3(min_distance, min_distance, navmesh.storey_height)
    for number in navmesh.bvh.along(Point(goal.x, goal.y, found.position.z), reach, Vec3(0, 0, 0)):
        position = navmesh.polygons[number].nearest(goal)
        distance = (position - goal).flat().length()
        if distance < min_distance and _clear_fraction(navmesh, geometry, goal.with_z(position.z), position) == 1:
            best = NavPoint(position, number)
            min_distance = distance
    if best.polygon != NO_POLYGON:
        return best
    # Rays from the two ends meet one face if the goal is sunk in the wall, and two if it is beyond it.
    clear_fraction += _clear_fraction(navmesh, geometry, found.position, goal.with_z(found.position.z))
    is_beyond = (1 - clear_fraction) * (found.position - goal).flat().length() > _MIN_WALL_THICKNESS
    return best if is_beyond else found


@jit
def _front_of_face_at(navmesh: NavMesh, geometry: Geometry, goal: Vec3, seen_from: Vec3) -> Vec3:
    """The horizontal normal of a face that a goal is on, which by its winding points out of a solid; or zero."""
    across = (goal - seen_from).normalized() * _FACE_TOLERANCE
    hit = geometry.ray(navmesh.origin + goal + Vec3(0, 0, navmesh.storey_height) - across, across * 2)
    return to_vec3(geometry.triangle_of(hit).normal).flat().normalized() if hit.found else Vec3(0, 0, 0)


@jit(inline=False)
def _clear_fraction(navmesh: NavMesh, geometry: Geometry, start: Vec3, end: Vec3) -> f32:
    """How much of a line is clear, above the height of any step."""
    hit = geometry.ray(navmesh.origin + start + Vec3(0, 0, navmesh.storey_height), end - start)
    return hit.fraction if hit.found else f32(1)


@jit(inline=False)
def can_reach(graph: WaypointGraph, scratch: Search, start: NavPoint, goal: NavPoint, link_speed: f32) -> bool:
    """Whether there is a path. If not, `scratch` is left with every region marked that can be reached."""
    scratch.reset(link_speed)
    header = scratch.headers[0]
    wanted = -1 if goal.polygon == NO_POLYGON else graph.polygon_regions[goal.polygon]
    scratch.mark(graph.polygon_regions[start.polygon])
    done = 0
    while done < header.touched_count:
        region = scratch.touched[done]
        if region == wanted:
            return True
        done += 1
        header.work += WORK_PER_RAY
        for link in graph.region_links[graph.first_region_links[region] : graph.first_region_links[region + 1]]:
            if link.link_speed <= link_speed:
                scratch.mark(link.region)
    return False


@jit(inline=False)
def nearest_reachable(navmesh: NavMesh, graph: WaypointGraph, marks: Search, start: NavPoint, goal: Vec3) -> NavPoint:
    """The point nearest to a goal, in the regions that `can_reach` has marked from `start`."""
    best = NavPoint(start.position, start.polygon)
    min_distance = (start.position - goal).length()
    reach = f32(_FIRST_REACH)
    tested = 0
    while True:
        for number in navmesh.bvh.along(Point(goal.x, goal.y, goal.z), Vec3(reach, reach, reach), Vec3(0, 0, 0)):
            tested += 1
            position = navmesh.polygons[number].nearest(goal)
            distance = (position - goal).length()
            if distance < min_distance and marks.costs[graph.polygon_regions[number]] != FAR:
                best = NavPoint(position, number)
                min_distance = distance
        if min_distance <= reach:
            marks.headers[0].work += tested // 4
            return best
        reach = min(2 * reach, min_distance)
