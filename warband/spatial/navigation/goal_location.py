"""The point of a navmesh that a goal stands for, and whether an agent can get there at all."""

from typing import Annotated

from warband.kernel import EMPTY, Array, Vec3, f32, i32, jit, local, struct
from warband.spatial.collision.geometry import Geometry
from warband.spatial.collision.shapes import to_vec3
from warband.spatial.navigation.graph import LANDING, NO_LINK_END, START, WaypointGraph
from warband.spatial.navigation.navmesh import FAR, NO_POLYGON, NavMesh, NavPoint
from warband.spatial.navigation.search import WORK_PER_RAY, Search

_MIN_WALL_THICKNESS = 1e-4  # metres
_FACE_TOLERANCE = 1e-3  # metres within which a goal is on a face
_ABOVE = 0.05  # metres above a goal from which to look for what it rests on
_MAX_LINKS_BACKWARDS = 256
_MAX_POCKET_POLYGONS = 192
_ALL_LINKS = 2**62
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
    for number in navmesh.polygons_near(goal.with_z(found.position.z), reach):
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
    """Whether there is a path. Its work is constant, as the order in which it meets links is no part of the state."""
    scratch.reset(link_speed)
    is_found = False
    if goal.polygon != NO_POLYGON:
        own, wanted = graph.polygon_regions[start.polygon], graph.polygon_regions[goal.polygon]
        # A goal that is apart from the start is most often on a small island, which few links lead to.
        is_found, work = _mark_regions(graph, scratch, wanted, own, LANDING, _MAX_LINKS_BACKWARDS)
        if not is_found and work >= _MAX_LINKS_BACKWARDS:
            is_found, _ = _mark_regions(graph, scratch, own, wanted, START, _ALL_LINKS)
    scratch.headers[0].work = WORK_PER_RAY
    return is_found


@jit(inline=False)
def _mark_regions(
    graph: WaypointGraph, marks: Search, first: int, wanted: int, side: int, limit: int
) -> tuple[bool, int]:
    """Flood by at most `limit` links, each from its `side`. Returns whether it met a region, and the links tried."""
    if first == wanted:
        return True, 0
    marks.reset(marks.headers[0].link_speed)
    header = marks.headers[0]
    marks.mark(first)
    tried = done = 0
    while done < header.touched_count and tried < limit:
        at = graph.regions[marks.touched[done]].first_link_ends[side]
        done += 1
        while at != NO_LINK_END and tried < limit:
            end = graph.link_ends[at]
            tried += 1
            if end.link_speed <= header.link_speed and marks.mark(end.other_region) and end.other_region == wanted:
                return True, tried
            at = end.next_in_region
    return False, tried


@jit(inline=False)
def nearest_reachable(navmesh: NavMesh, graph: WaypointGraph, marks: Search, start: NavPoint, goal: Vec3) -> NavPoint:
    """The point nearest to a goal that can be reached from `start`, at the link speed of the last `can_reach`."""
    _, tried = _mark_regions(graph, marks, graph.polygon_regions[start.polygon], -1, START, _ALL_LINKS)
    if tried == 0 and graph.regions[graph.polygon_regions[start.polygon]].polygon_count <= _MAX_POCKET_POLYGONS:
        return _nearest_in_pocket(navmesh, marks, start, goal)
    best = NavPoint(start.position, start.polygon)
    min_distance = (start.position - goal).length()
    reach = f32(_FIRST_REACH)
    tested = 0
    while True:
        for number in navmesh.polygons_near(goal, Vec3(reach, reach, reach)):
            tested += 1
            position = navmesh.polygons[number].nearest(goal)
            distance = (position - goal).length()
            if distance < min_distance and marks.costs[graph.polygon_regions[number]] != FAR:
                best = NavPoint(position, number)
                min_distance = distance
        if min_distance <= reach:
            marks.headers[0].work += WORK_PER_RAY + (tested + tried) // 4
            return best
        reach = min(2 * reach, min_distance)


@struct
class _Pocket:
    polygons: Annotated[Array[i32], _MAX_POCKET_POLYGONS] = EMPTY


@jit(inline=False)
def _nearest_in_pocket(navmesh: NavMesh, marks: Search, start: NavPoint, goal: Vec3) -> NavPoint:
    """The same for a small region that no link leaves. It is flooded, as a goal may be far from all of it."""
    found = local(_Pocket()).polygons
    found[0] = start.polygon
    count = 1
    best = NavPoint(start.position, start.polygon)
    done = 0
    while done < count:
        polygon = navmesh.polygons[found[done]]
        position = polygon.nearest(goal)
        if (position - goal).length() < (best.position - goal).length():
            best = NavPoint(position, found[done])
        done += 1
        for other in navmesh.neighbours[polygon.first_neighbour : polygon.end_neighbour]:
            if other not in found[:count]:
                found[count] = other
                count += 1
    marks.headers[0].work += count
    return best
