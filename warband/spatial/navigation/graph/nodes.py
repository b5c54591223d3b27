"""Finding the nodes of a waypoint graph, and the sectors that list each: obstacles' corners, and gates."""

import math

from warband.kernel import EMPTY, Buffer, Mut, Span, Vec3, clamp, f32, i8, i32, jit, native, struct
from warband.spatial.navigation.graph import NODE_INSET, Waypoint
from warband.spatial.navigation.navmesh import NO_POLYGON, NavMesh, NavPoint, portal_between

_GATES_PER_SIDE = 5  # of the smaller sector. With fewer, a search more often takes the longer way round an obstacle
_CORNER_MARGIN = 0.125  # of a sector's side: a corner this near to another sector is listed there too
_MAX_PROBE_POLYGONS = 64


@struct
class Listing:
    """Says that a node is a member of a sector."""

    sector: i32
    node: i32


@struct
class FoundNodes:
    nodes: Buffer[Waypoint] = EMPTY
    listings: Buffer[Listing] = EMPTY


@native
def find_nodes(found: Mut[FoundNodes], navmesh: NavMesh, sectors: Span[i32], sector_sides: Span[f32]) -> None:
    """`sectors` gives each polygon's sector, and `sector_sides` the metres along that sector's side."""
    for number, polygon in enumerate(navmesh.polygons):
        for vertex in range(4):
            at = Vec3(polygon.east if vertex & 1 else polygon.west, polygon.north if vertex & 2 else polygon.south, 0)
            inward = Vec3(-1 if vertex & 1 else 1, -1 if vertex & 2 else 1, 0)
            first = len(found.nodes)
            _add_corners(found, navmesh, number, at, inward, 1)
            _add_corners(found, navmesh, number, at, inward, -1)
            for node in range(first, len(found.nodes)):
                _list_corner(found, navmesh, node, sectors, _CORNER_MARGIN * sector_sides[number])
        for other in navmesh.neighbours[polygon.first_neighbour : polygon.end_neighbour]:
            if sectors[number] < sectors[other]:
                first = len(found.nodes)
                spacing = min(sector_sides[number], sector_sides[other]) / _GATES_PER_SIDE
                _add_gates(found, navmesh, number, other, spacing)
                for node in range(first, len(found.nodes)):
                    found.listings.append(Listing(sectors[number], i32(node)))
                    found.listings.append(Listing(sectors[other], i32(node)))


@jit(inline=False)
def _add_corners(found: Mut[FoundNodes], navmesh: NavMesh, polygon: int, vertex: Vec3, inward: Vec3, turn: int) -> None:
    """Walk round a vertex a quadrant at a time, from the boundary. Each quadrant between two others holds a corner."""
    margin = NODE_INSET * navmesh.cell
    here = NavPoint(navmesh.polygons[polygon].nearest(vertex + inward * margin), polygon)
    if _walk(navmesh, here, vertex + _quarter_turn(inward, -turn) * margin).polygon != NO_POLYGON:
        return
    quadrant = _quarter_turn(inward, turn)
    here = _walk(navmesh, here, vertex + quadrant * margin)
    for _ in range(2):
        if here.polygon == NO_POLYGON:
            return
        onward = _walk(navmesh, here, vertex + _quarter_turn(quadrant, turn) * margin)
        if onward.polygon != NO_POLYGON:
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
