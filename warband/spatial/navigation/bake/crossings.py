"""Crossings: candidates for off-mesh links, each a straight line from a navmesh's boundary to another floor."""

import math

from warband.kernel import EMPTY, Buffer, Mut, Span, Vec3, clamp, f32, i32, jit, native, struct
from warband.spatial.collision.bvh import Aabb
from warband.spatial.collision.shapes import Capsule
from warband.spatial.navigation.bake.ballistics import flight_time, highest_jump
from warband.spatial.navigation.bake.probes import LinkScene
from warband.spatial.navigation.navmesh import FAR, NO_POLYGON, NavPoint, Polygon

_SAMPLE_STRIDE = 2  # cells between the samples along a side
_WALL_REACH = 3  # cells, past the radius: the furthest that a wall is from the last cell before it
_MAX_WALL_NORMAL_Z = 0.1
_MIN_OUTWARD = 0.5  # the least cosine between the normal of a polygon's side and that of the real edge


@struct
class Ledge:
    """The centre of a cell on the boundary, and the horizontal normal of the real edge or low wall beside it."""

    point: NavPoint
    normal: Vec3


@struct
class Crossing:
    """A horizontal direction from a ledge, and the first point of another floor that it passes over."""

    ledge: NavPoint
    direction: Vec3
    entry: NavPoint
    length: f32  # horizontal


@struct
class CrossingList:
    ledges: Buffer[Ledge] = EMPTY
    crossings: Buffer[Crossing] = EMPTY


@native
def find_normal_crossings(found: Mut[CrossingList], scene: LinkScene) -> None:
    """Find the ledges, and the crossings at right angles to them."""
    everywhere = Aabb(Vec3(-FAR, -FAR, -FAR), Vec3(FAR, FAR, FAR))
    for number in range(len(scene.navmesh.polygons)):
        add_ledges_of(found, scene, number, everywhere)


@jit(inline=False)
def add_ledges_of(found: Mut[CrossingList], scene: LinkScene, number: int, bounds: Aabb) -> None:
    """Add those of a polygon's ledges that are within some bounds, with the crossings at right angles to them."""
    if scene.is_water(number):
        return
    navmesh = scene.navmesh
    cell = navmesh.cell
    polygon = navmesh.polygons[number]
    is_dead_end = polygon.end_neighbour - polygon.first_neighbour < 2
    out = Vec3(1, 0, 0)
    for _ in range(4):
        low, high = (polygon.south, polygon.north) if out.x != 0 else (polygon.west, polygon.east)
        first, end = round(low / cell + 0.5), round(high / cell + 0.5)
        stride = 1 if is_dead_end and end - first <= 2 * _SAMPLE_STRIDE else _SAMPLE_STRIDE
        low, high = (bounds.low.y, bounds.high.y) if out.x != 0 else (bounds.low.x, bounds.high.x)
        first, end = max(first, math.ceil(low / cell)), min(end, math.ceil(high / cell))
        for index in range(first + first % stride, end, stride):
            side = polygon.nearest(out * FAR + Vec3(abs(out.y), abs(out.x), 0) * (f32(index) * cell))
            point = NavPoint(polygon.nearest(side - out * (0.5 * cell)), number)
            is_within = bounds.overlaps(Aabb(point.position, point.position))
            if (
                is_within
                and navmesh.cross_polygon(number, point.position, point.position + out * cell).polygon == NO_POLYGON
            ):
                _add_ledge(found, scene, point, out)
        out = Vec3(-out.y, out.x, 0)


@jit(inline=False)
def _add_ledge(found: Mut[CrossingList], scene: LinkScene, point: NavPoint, out: Vec3) -> None:
    """Add a ledge, with crossings to the nearest higher floor, the nearest within a step and the nearest lower one."""
    agent = scene.agent
    if _faces_high_wall(scene, point.position, out):
        return
    normal = _edge_normal(scene, point, out)
    found.ledges.append(Ledge(point, normal))
    highest = highest_jump(agent)
    for band in range(3):
        low = agent.step_height if band == 0 else -agent.step_height if band == 1 else -agent.max_drop
        high = highest if band == 0 else min(agent.step_height, highest) if band == 1 else -agent.step_height
        if low < high:
            crossing = _first_crossing(scene, point, normal, low, high)
            if crossing.entry.polygon != NO_POLYGON:
                found.crossings.append(crossing)


@jit
def _faces_high_wall(scene: LinkScene, start: Vec3, out: Vec3) -> bool:
    """Whether something close ahead is at a height that the body fills all through a jump."""
    agent = scene.agent
    cell = scene.navmesh.cell
    centre = start + Vec3(0, 0, max(highest_jump(agent), agent.step_height) + 0.5 * agent.height)
    if scene.ray(centre, out * (agent.radius + _WALL_REACH * cell)).found:
        return True
    # The ray misses the corner of a wall.
    sphere = Capsule(scene.navmesh.origin + centre - Vec3(0, 0, agent.radius), agent.radius, 2 * agent.radius)
    corner = scene.geometry.sweep(sphere, out * cell)
    return corner.found and corner.depth == 0 and abs(corner.normal.z) < _MAX_WALL_NORMAL_Z


@jit
def _edge_normal(scene: LinkScene, point: NavPoint, out: Vec3) -> Vec3:
    """The outward normal of the real edge or wall that a side follows; `out` if there is no clear one."""
    radius = scene.agent.radius
    wall = scene.sweep(point.position, out * (2 * scene.navmesh.cell), f32(0.5) * scene.agent.step_height)
    normal = -wall.normal.flat()
    if not wall.found or wall.normal.z >= scene.agent.min_normal_z:
        edge, _ = scene.floor_edge(point.position, out)
        _, hit = scene.settle(edge + out * (0.75 * radius))
        polygon = scene.navmesh.polygons[point.polygon]
        # Less the floor's own tilt, the normal of a sphere that hangs on an edge is at right angles to that edge.
        normal = hit.normal.flat() + Vec3(polygon.slope_x, polygon.slope_y, 0) * hit.normal.z
    return normal.normalized() if normal.dot(out) > _MIN_OUTWARD * max(normal.length(), 0.1) else out


@jit
def crossing_reach(scene: LinkScene, rise: f32) -> f32:
    """A bound on the length of a crossing that ends `rise` above its ledge."""
    flight = scene.agent.speed * flight_time(scene.agent, scene.agent.jump_speed, rise)
    return min(flight + 2 * scene.navmesh.snap_distance, scene.max_length)


@jit(inline=False)
def _first_crossing(scene: LinkScene, ledge: NavPoint, direction: Vec3, low: f32, high: f32) -> Crossing:
    """The crossing to the first polygon in a direction that is from `low` to `high` metres above a ledge."""
    navmesh = scene.navmesh
    start = ledge.position
    best = NavPoint()
    shortest = crossing_reach(scene, low)
    middle = start + Vec3(0, 0, (low + high) * 0.5)
    for number in navmesh.polygons_along(middle, Vec3(0, 0, (high - low) * 0.5), direction * shortest):
        polygon = navmesh.polygons[number]
        enters, leaves = _range_over(polygon, start, direction)
        enters = max(enters, 2 * navmesh.cell)  # anything nearer is the ledge's own floor, or is under it
        entry = polygon.nearest(start + direction * enters)
        is_nearer = enters < shortest or (enters == shortest and entry.z > best.position.z)
        is_in_band = low <= entry.z - start.z <= high and (high < 0 or not scene.is_water(number))
        if enters < leaves and is_nearer and is_in_band:
            best = NavPoint(entry, number)
            shortest = enters
    return Crossing(ledge, direction, best, shortest)


@jit
def _range_over(polygon: Polygon, start: Vec3, direction: Vec3) -> tuple[f32, f32]:
    """The distances at which a horizontal ray enters and leaves a polygon, seen from above."""
    per_x = 1 / direction.x if direction.x != 0 else f32(FAR)
    per_y = 1 / direction.y if direction.y != 0 else f32(FAR)
    west, east = (polygon.west - start.x) * per_x, (polygon.east - start.x) * per_x
    south, north = (polygon.south - start.y) * per_y, (polygon.north - start.y) * per_y
    return max(min(west, east), min(south, north)), min(max(west, east), max(south, north))


@native
def find_aimed_crossings(found: Mut[CrossingList], scene: LinkScene, linked_pairs: Span[int]) -> None:
    aim_crossings(found, scene, linked_pairs)


@jit(inline=False)
def aim_crossings(found: Mut[CrossingList], scene: LinkScene, linked_pairs: Span[int]) -> None:
    """Replace the crossings with those from each ledge to the nearest part of each component that it has no link to.

    `linked_pairs` is sorted, and each is `from << 32 | to`.
    """
    found.crossings.clear()
    navmesh = scene.navmesh
    low, high = -max(scene.agent.max_drop, scene.agent.step_height), highest_jump(scene.agent)
    reach = crossing_reach(scene, low)
    for ledge in found.ledges:
        start = ledge.point.position
        own = scene.components[ledge.point.polygon]
        first = len(found.crossings)
        centre = start + ledge.normal * (0.5 * reach)
        half = Vec3(0.75 * reach, 0.75 * reach, (high - low) * 0.5)
        for number in navmesh.polygons_near(centre + Vec3(0, 0, (low + high) * 0.5), half):
            if scene.components[number] != own and not _contains(linked_pairs, own << 32 | scene.components[number]):
                crossing = _aim_at(scene, ledge.point, number)
                rise = crossing.entry.position.z - start.z
                is_ahead = crossing.direction.dot(ledge.normal) > _MIN_OUTWARD
                if is_ahead and low <= rise <= high and crossing.length < crossing_reach(scene, rise):
                    _keep_shortest(found, scene.components, first, crossing)


@jit
def _aim_at(scene: LinkScene, ledge: NavPoint, number: int) -> Crossing:
    """The crossing towards a point a little inside a polygon, so that the line has floor on both sides."""
    polygon = scene.navmesh.polygons[number]
    start = ledge.position
    inset_x = min(scene.navmesh.cell, 0.5 * (polygon.east - polygon.west))
    inset_y = min(scene.navmesh.cell, 0.5 * (polygon.north - polygon.south))
    x = clamp(start.x, polygon.west + inset_x, polygon.east - inset_x)
    y = clamp(start.y, polygon.south + inset_y, polygon.north - inset_y)
    direction = Vec3(x - start.x, y - start.y, 0).normalized()
    length, _ = _range_over(polygon, start, direction)
    length = max(length, 0.0)
    return Crossing(ledge, direction, NavPoint(polygon.nearest(start + direction * length), number), length)


@jit
def _keep_shortest(found: Mut[CrossingList], components: Span[i32], first: int, crossing: Crossing) -> None:
    """Of the crossings from row `first` on, keep the shortest to each component."""
    for row in range(first, len(found.crossings)):
        if components[found.crossings[row].entry.polygon] == components[crossing.entry.polygon]:
            if crossing.length < found.crossings[row].length:
                found.crossings[row] = crossing
            return
    found.crossings.append(crossing)


@jit
def _contains(ascending: Span[int], value: int) -> bool:
    low, high = 0, len(ascending)
    while low < high:
        middle = (low + high) // 2
        if ascending[middle] < value:
            low = middle + 1
        else:
            high = middle
    return low < len(ascending) and ascending[low] == value
