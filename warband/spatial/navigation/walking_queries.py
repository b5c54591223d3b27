"""Questions about walking on a navmesh, with no jumps or drops. Points are relative to its origin."""

import math

from warband.kernel import Mut, Vec3, f32, jit
from warband.spatial.collision.geometry import Geometry
from warband.spatial.navigation.graph import NO_LINKS, WaypointGraph, is_straight_walk
from warband.spatial.navigation.navmesh import FAR, NO_POLYGON, NavMesh, NavPoint
from warband.spatial.navigation.pathfinder import PathScratch
from warband.spatial.navigation.search import goal_marker
from warband.spatial.navigation.string_pulling import NodePath, append_path
from warband.spatial.solids import Interior, SolidTable

# A way through the graph's gates is longer than the path that is pulled tight from it, so a search looks further.
_GATE_STRETCH = 1.25
_GATE_SLACK = 4.0  # metres
_HEURISTIC_WEIGHT = 1.01


@jit
def is_connected(graph: WaypointGraph, start: NavPoint, goal: NavPoint) -> bool:
    if start.polygon == NO_POLYGON or goal.polygon == NO_POLYGON:
        return False
    return graph.polygon_regions[start.polygon] == graph.polygon_regions[goal.polygon]


@jit(inline=False)
def walking_distance(
    scratch: Mut[PathScratch], navmesh: NavMesh, graph: WaypointGraph, start: NavPoint, goal: NavPoint, limit: f32
) -> f32:
    """The length of the path between two connected points, or infinity past `limit`, which bounds the search."""
    scratch.pool.reserve(1, graph)
    search = scratch.pool.search(0)
    first_node = goal_marker(0)
    if not is_straight_walk(navmesh, start, goal):
        search.reset(NO_LINKS)
        header = search.headers[0]
        header.best_cost = max_cost = min(limit * _GATE_STRETCH + _GATE_SLACK, f32(FAR))
        header.focus = goal.position
        search.set_start(navmesh, graph, start, _HEURISTIC_WEIGHT, scratch.no_discs)
        if header.touched_count > 0:
            search.add_goal(navmesh, graph, goal, 0, scratch.no_discs)
        while not search.is_finished():
            search.expand_next(graph)
        if header.best_cost == max_cost:
            return f32(math.inf)
        first_node = header.first_node
    points = scratch.points
    points.clear()
    points.append(start.position)
    path = NodePath(search.parents, goal, scratch.no_extra_nodes, scratch.no_discs)
    append_path(navmesh, graph, path, start, first_node, points)
    length = f32(0)
    for row in range(1, len(points)):
        length += (points[row] - points[row - 1]).length()
    return length if length <= limit else f32(math.inf)


@jit(inline=False)
def nearest_point(navmesh: NavMesh, geometry: Geometry, solids: SolidTable, point: Vec3) -> NavPoint:
    """The nearest point at any distance, if there is one. Specks, and the floor inside a solid, do not count."""
    best = NavPoint()
    min_distance = f32(FAR)
    reach = navmesh.cell
    while True:
        for number in navmesh.polygons_near(point, Vec3(reach, reach, reach)):
            polygon = navmesh.polygons[number]
            position = polygon.nearest(point)
            distance = (position - point).length()
            if distance >= min_distance or navmesh._is_tiny_island(polygon):
                continue
            above = navmesh.origin + position + Vec3(0, 0, navmesh.storey_height)
            if solids.interior_at(geometry, above) != Interior.SOLID and geometry.obstacle_at(above) == 0:
                best = NavPoint(position, number)
                min_distance = distance
        if min_distance <= reach:
            return best
        reach = min(2 * reach, min_distance)
