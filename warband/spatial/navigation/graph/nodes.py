"""Finding the nodes of one sector, and the sectors that list each: obstacles' corners, and gates."""

import math

from warband.kernel import EMPTY, Buffer, Mut, Span, Vec3, clamp, f32, i8, i32, jit, native, struct
from warband.spatial.navigation.graph import NODE_INSET, Sector, Waypoint
from warband.spatial.navigation.navmesh import NO_POLYGON, NavMesh, NavPoint, portal_between

_MIN_GATE_SPACING = 16  # cells
_GATES_PER_SIDE = 5  # of the smaller sector. With fewer, a search more often takes the longer way round an obstacle
MAX_LISTING_CELLS = 16  # the furthest that a node is from a sector that lists it

_CORNER_MARGIN = 0.125  # of a sector's side: a corner this near to another sector is listed there too
_MAX_PROBE_POLYGONS = 64


@struct
class Listing:
    """Says that a node is a member of a sector."""

    sector: i32
    node: i32  # a row of `FoundNodes.nodes`


@struct
class FoundNodes:
    nodes: Buffer[Waypoint] = EMPTY
    listings: Buffer[Listing] = EMPTY


@native
def count_corners(found: Mut[FoundNodes], navmesh: NavMesh, counts: Mut[Span[int]]) -> None:
    """Add the number of corners on each polygon to `counts`."""
    for number in range(len(navmesh.polygons)):
        found.nodes.clear()
        _add_corners_of(found, navmesh, number)
        for node in found.nodes:
            counts[node.point.polygon] += 1


@jit(inline=False)
def find_nodes(
    found: Mut[FoundNodes], navmesh: NavMesh, sectors: Span[Sector], polygon_sectors: Span[i32], sector: int
) -> None:
    """Replace what was found with the nodes that a sector owns."""
    found.nodes.clear()
    found.listings.clear()
    square = sectors[sector].square
    side = square.side(navmesh.cell)
    inside = square.bounds(navmesh.cell, -0.5 * navmesh.cell)
    for number in navmesh.polygons_over(inside.low, inside.high):
        first = len(found.nodes)
        _add_corners_of(found, navmesh, number)
        for node in range(first, len(found.nodes)):
            _list_corner(
                found, navmesh, node, polygon_sectors, min(_CORNER_MARGIN * side, MAX_LISTING_CELLS * navmesh.cell)
            )
        polygon = navmesh.polygons[number]
        for other in navmesh.neighbours[polygon.first_neighbour : polygon.end_neighbour]:
            beyond = polygon_sectors[other]
            is_east_or_north = (
                navmesh.polygons[other].west == polygon.east or navmesh.polygons[other].south == polygon.north
            )
            if beyond != sector and is_east_or_north:
                first = len(found.nodes)
                spacing = min(side, sectors[beyond].square.side(navmesh.cell)) / _GATES_PER_SIDE
                spacing = max(spacing, _MIN_GATE_SPACING * navmesh.cell)
                _add_gates(found, navmesh, number, other, spacing)
                for node in range(first, len(found.nodes)):
                    found.listings.append(Listing(sector, node))
                    found.listings.append(Listing(beyond, node))


@jit(inline=False)
def _add_corners_of(found: Mut[FoundNodes], navmesh: NavMesh, number: int) -> None:
    polygon = navmesh.polygons[number]
    for vertex in range(4):
        at = Vec3(polygon.east if vertex & 1 else polygon.west, polygon.north if vertex & 2 else polygon.south, 0)
        inward = Vec3(-1 if vertex & 1 else 1, -1 if vertex & 2 else 1, 0)
        _add_corners(found, navmesh, number, at, inward, 1)
        _add_corners(found, navmesh, number, at, inward, -1)


@jit(inline=False)
def _add_corners(found: Mut[FoundNodes], navmesh: NavMesh, polygon: int, vertex: Vec3, inward: Vec3, turn: int) -> None:
    """Walk round a vertex a quadrant at a time, from the boundary. Each quadrant between two others holds a corner."""
    margin = NODE_INSET * navmesh.cell
    here = NavPoint(navmesh.polygons[polygon].nearest(vertex + inward * margin), polygon)
    if _walk(navmesh, here, vertex + _quarter_turn(inward, -turn) * margin).polygon != NO_POLYGON:
        return
    first = len(found.nodes)
    quadrant = _quarter_turn(inward, turn)
    here = _walk(navmesh, here, vertex + quadrant * margin)
    if here.polygon == NO_POLYGON:
        return
    for turns in range(3):
        onward = _walk(navmesh, here, vertex + _quarter_turn(quadrant, turn) * margin)
        if onward.polygon == NO_POLYGON:
            last = navmesh.polygons[here.polygon]
            if turn < 0 and vertex.x in (last.west, last.east) and vertex.y in (last.south, last.north):
                found.nodes.set_length(first)  # that polygon finds the same corners, by turning the other way
            return
        if turns < 2:
            found.nodes.append(Waypoint(here, obstacle_x=i8(-quadrant.x), obstacle_y=i8(-quadrant.y)))
        here = onward
        quadrant = _quarter_turn(quadrant, turn)


@jit
def _quarter_turn(direction: Vec3, turn: int) -> Vec3:
    return Vec3(-direction.y, direction.x, 0) * f32(turn)


@jit(inline=False)
def _walk(navmesh: NavMesh, start: NavPoint, target: Vec3) -> NavPoint:
    """The end of a short straight walk, or no point if the boundary is in the way."""
    end = navmesh.raycast(start, target, _MAX_PROBE_POLYGONS)
    return end if end.position.x == target.x and end.position.y == target.y else NavPoint()


@jit(inline=False)
def _list_corner(found: Mut[FoundNodes], navmesh: NavMesh, node: int, sectors: Span[i32], margin: f32) -> None:
    """A path that must go through a gate right beside a corner would be measured far too long."""
    point = found.nodes[node].point
    found.listings.append(Listing(sectors[point.polygon], i32(node)))
    direction = Vec3(margin, 0, 0)
    for _ in range(4):
        sector = sectors[navmesh.raycast(point, point.position + direction, _MAX_PROBE_POLYGONS).polygon]
        if sector != sectors[point.polygon]:
            found.listings.append(Listing(sector, i32(node)))
        direction = _quarter_turn(direction, 1)


@jit(inline=False)
def _add_gates(found: Mut[FoundNodes], navmesh: NavMesh, polygon: int, other: int, spacing: f32) -> None:
    """Add gates to a portal: at even intervals along the whole border, and wherever an obstacle ends the border."""
    low, high = portal_between(navmesh.polygons[polygon], navmesh.polygons[other])
    along = Vec3(0, 1, 0) if low.x == high.x else Vec3(1, 0, 0)
    margin = NODE_INSET * navmesh.cell
    start = low.dot(along)
    end = high.dot(along)
    for step in range(math.ceil(start / spacing - 0.5), math.ceil(end / spacing - 0.5)):
        _add_gate(found, navmesh, polygon, low, along, clamp((f32(step) + 0.5) * spacing, start + margin, end - margin))
    if not (_continues(navmesh, polygon, low, -along) and _continues(navmesh, other, low, -along)):
        _add_gate(found, navmesh, polygon, low, along, start + margin)
    if not (_continues(navmesh, polygon, high, along) and _continues(navmesh, other, high, along)):
        _add_gate(found, navmesh, polygon, low, along, end - margin)


@jit(inline=False)
def _add_gate(found: Mut[FoundNodes], navmesh: NavMesh, polygon: int, low: Vec3, along: Vec3, coordinate: f32) -> None:
    at = Vec3(low.x, coordinate, 0) if along.y == 1 else Vec3(coordinate, low.y, 0)
    point = NavPoint(navmesh.polygons[polygon].nearest(at), polygon)
    for node in found.nodes[max(len(found.nodes) - 2 * _GATES_PER_SIDE, 0) :]:
        if node.point.position == point.position and node.gate_axis != 0:
            return
    found.nodes.append(Waypoint(point, gate_axis=i8(1 if along.y == 1 else 2)))


@jit(inline=False)
def _continues(navmesh: NavMesh, number: int, end: Vec3, outward: Vec3) -> bool:
    """Whether the navmesh goes on past the end of a portal, on one polygon's side of it."""
    polygon = navmesh.polygons[number]
    margin = NODE_INSET * navmesh.cell
    across = Vec3(abs(outward.y), abs(outward.x), 0)
    is_low_side = end.x == polygon.west if outward.y != 0 else end.y == polygon.south
    beside = end + across * (margin if is_low_side else -margin)
    start = NavPoint(polygon.nearest(beside - outward * margin), number)
    return _walk(navmesh, start, beside + outward * margin).polygon != NO_POLYGON
