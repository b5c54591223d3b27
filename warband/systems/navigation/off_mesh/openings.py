"""Looking for openings in the cell of a node. Each has an edge of a triangle round it, past which the surface ends.

So the body is tried along such edges only, and a wall costs by the length of its edges and not by its area.
"""

import math

from warband.components.off_mesh import Face
from warband.ecs import Vec3, f32, jit, local, struct
from warband.spatial.collision.bvh import Aabb
from warband.spatial.collision.shapes import to_point
from warband.spatial.collision.triangle import Triangle
from warband.spatial.navigation.lattice import NO_NODE
from warband.spatial.navigation.navmesh import AgentSize
from warband.systems.navigation.off_mesh.cells import WALL_LEVEL, claim_end, claim_spare
from warband.systems.navigation.off_mesh.probes import (
    ProbeParams,
    is_clear,
    is_in_medium,
    is_in_sight,
    size_of,
    to_world,
)
from warband.systems.navigation.off_mesh.slides import Slide, collide_and_slide

_BATCH = 2048  # triangles
_DENSE_TRIANGLES = 1000  # in one cell
_TRIANGLES_PER_WORK = 8
_CELL_REACH = 0.75  # times a cell's width, from its centre: a cell that has only a sliver of a room may have no node
_CLEARANCE = 0.05  # times the body's radius, from the edge
_DEPTH = 3.0  # times its radius, by which it goes on behind the triangle
_OPEN_STRIDE = 6  # samples, along an edge that the body has passed freely
_GOLDEN_FRACTION = 0.618034


@struct
class _Edge:
    start: Vec3
    along: Vec3  # to its other end
    outward: Vec3  # in the triangle's plane
    normal: Vec3  # on the node's side
    width: f32  # of the triangle, from this edge


@jit
def axis_of(face: int) -> Vec3:
    """The direction of one of a cell's six faces. The first four are level."""
    return Vec3(face // 2 == 0, face // 2 == 1, face // 2 == 2) * f32(1 - face % 2 * 2)


@jit
def begin_scan(number: int, params: ProbeParams) -> None:
    scan = params.search.scan
    scan.node = number
    scan.gathered = 0
    scan.faces.clear()


@jit(inline=False)
def scan_edges(params: ProbeParams) -> None:
    """Try one more place along an edge, or go on to the next edge."""
    lattice, scan = params.search.lattice, params.search.scan
    position, level = lattice.nodes[scan.node].position, lattice.nodes[scan.node].level
    half = Vec3(1, 1, 1) * (_CELL_REACH * lattice.cell_size(level))
    cell = Aabb(lattice.cell_centre(position, level) - half, lattice.cell_centre(position, level) + half)
    if scan.edge >= 3 * len(scan.faces):
        _gather(cell, params)
        return
    size = size_of(params)
    edge = _edge_of(scan.faces[scan.edge // 3], scan.edge % 3, position + Vec3(0, 0, 0.5 * size.height))
    to_foot = edge.outward * _reach(size, edge.outward) + edge.normal * _reach(size, edge.normal)
    to_foot -= Vec3(0, 0, 0.5 * size.height)
    spacings = edge.along.length() / lattice.cell_size(WALL_LEVEL)
    count = math.ceil(spacings)
    first, last = _clip(edge.start + to_foot, edge.along, cell)
    sample = max(scan.sample, math.ceil(first * count - 0.5))
    share = min(spacings, 1.0)  # of short edges, as many are tried as for their length
    if scan.gathered > _DENSE_TRIANGLES:  # and among many triangles, as for their area
        share *= edge.width / lattice.cell_size(WALL_LEVEL)
    is_left_out = scan.edge * _GOLDEN_FRACTION % 1 >= share
    if is_left_out or sample + 0.5 > last * count:
        scan.edge += 1
        scan.sample = 0
        return
    point = edge.start + edge.along * ((f32(sample) + 0.5) / f32(count))
    holder = lattice.find(point + to_foot, WALL_LEVEL)
    is_new = holder == NO_NODE or lattice.nodes[holder].side != params.search.side
    is_free = is_new and _is_open(point, edge, params) and _try_opening(point + to_foot, edge.normal, params)
    scan.sample = sample + (_OPEN_STRIDE if is_free else 1)


@jit(inline=False)
def _gather(cell: Aabb, params: ProbeParams) -> None:
    """List the next batch of triangles, or end the scan. Obstacles come in order of id, which is state."""
    scan, geometry = params.search.scan, params.terrain.geometry
    is_done = scan.gathered > 0 and len(scan.faces) < _BATCH
    scan.faces.clear()
    scan.edge = 0
    scan.sample = 0
    if not is_done:
        size = size_of(params)
        aside = 3 * size.radius
        low = to_world(cell.low - Vec3(aside, aside, size.radius), params)
        high = to_world(cell.high + Vec3(aside, aside, size.height + size.radius), params)
        met = 0
        for item in geometry.within(low, high):
            met = _take(geometry.triangles[item], met, params)
            if len(scan.faces) == _BATCH:
                break
        for entry in geometry.obstacles.index:
            row = geometry.obstacles.rows[entry.row]
            is_over = row.high.x >= low.x and row.high.y >= low.y and row.high.z >= low.z
            if is_over and row.low.x <= high.x and row.low.y <= high.y and row.low.z <= high.z:
                for triangle in geometry.obstacles.triangles[row.first_triangle : row.end_triangle]:
                    met = _take(triangle, met, params)
        params.search.work += (met + len(geometry.obstacles.index)) // _TRIANGLES_PER_WORK
        scan.gathered += len(scan.faces)
    scan.node = scan.node if len(scan.faces) > 0 else NO_NODE


@jit(inline=False)
def _take(triangle: Triangle, met: int, params: ProbeParams) -> int:
    """List a triangle if it is in this batch. Returns how many have now been met."""
    scan = params.search.scan
    if met >= scan.gathered and len(scan.faces) < _BATCH:
        origin = to_world(Vec3(0, 0, 0), params)
        scan.faces.append(Face())
        corners = scan.faces[len(scan.faces) - 1].corners
        corners[0] = to_point(triangle.a) - origin
        corners[1] = to_point(triangle.b) - origin
        corners[2] = to_point(triangle.c) - origin
    return met + 1


@jit
def _edge_of(face: Face, number: int, eye: Vec3) -> _Edge:
    start = face.corners[number]
    along = face.corners[(number + 1) % 3] - start
    across = face.corners[(number + 2) % 3] - start
    normal = along.cross(across).normalized()
    outward = along.cross(normal).normalized()
    return _Edge(start, along, outward, normal if normal.dot(eye - start) >= 0 else -normal, -across.dot(outward))


@jit
def _reach(size: AgentSize, direction: Vec3) -> f32:
    """How far the body reaches from its centre in a direction, with a little to spare."""
    return (1 + _CLEARANCE) * size.radius + (0.5 * size.height - size.radius) * abs(direction.z)


@jit
def _clip(start: Vec3, along: Vec3, box: Aabb) -> tuple[f32, f32]:
    """The fractions of a line between which it is in a box."""
    first, last = f32(0), f32(1)
    for axis in range(3):
        step = along[axis] if abs(along[axis]) > 1e-6 else f32(1e-6)
        one, other = (box.low[axis] - start[axis]) / step, (box.high[axis] - start[axis]) / step
        first, last = max(first, min(one, other)), min(last, max(one, other))
    return first, last


@jit
def _is_open(point: Vec3, edge: _Edge, params: ProbeParams) -> bool:
    """Whether the surface neither goes on past a point of an edge, nor turns towards the node there."""
    radius = size_of(params).radius
    beside = point + edge.outward * (0.9 * radius)
    over = edge.normal * (0.5 * radius)
    inside = point + (edge.normal - edge.outward) * (_CLEARANCE * radius)
    return is_in_sight(beside + over, beside - over, params) and is_in_sight(inside, beside + over, params)


@jit(inline=False)
def _try_opening(foot: Vec3, normal: Vec3, params: ProbeParams) -> bool:
    """Move to a place in front of an edge, and on past the edge. Returns whether nothing was in the way."""
    viewer = _node_with_line_to(foot, params) if is_in_medium(foot, params) else NO_NODE
    if viewer == NO_NODE:
        return False
    size = size_of(params)
    slide = local(Slide(count=1))
    slide.points[0] = foot
    collide_and_slide(foot, foot - normal * (2 * _reach(size, normal) + _DEPTH * size.radius), -normal, slide, params)
    while slide.count > 1 and not is_in_medium(slide.points[slide.count - 1], params):
        slide.count -= 1
    claim_end(viewer, slide, slide.count, params)
    claim_spare(viewer, foot, params)
    return not slide.is_blocked


@jit
def _node_with_line_to(foot: Vec3, params: ProbeParams) -> int:
    """The node of the cell, or else of one next to it, as a pillar may hide the place from the first; or NO_NODE."""
    lattice, own = params.search.lattice, params.search.scan.node
    position, side, level = lattice.nodes[own].position, lattice.nodes[own].side, lattice.nodes[own].level
    middle = Vec3(0, 0, 0.5 * size_of(params).height)
    for face in range(-1, 6):
        number = own if face < 0 else lattice.find(position + axis_of(face) * lattice.cell_size(level), level)
        if number != NO_NODE and lattice.nodes[number].side == side:
            start = lattice.nodes[number].position
            if is_in_sight(start + middle, foot + middle, params) and is_clear(start, foot, params):
                return number
    return NO_NODE
