"""The search round discs. It leaves out the graph's edges that they bar, and adds a ring of nodes round each.

The added nodes have no edges of their own: those are found by rays, as the search comes to them.
"""

from warband.kernel import Mut, Span, Vec3, jit
from warband.spatial.navigation.discs import MAX_DISCS, Disc, is_blocked, is_covered, is_route_blocked
from warband.spatial.navigation.graph import WaypointGraph, inset, is_in_sight
from warband.spatial.navigation.navmesh import NO_LINK, NO_POLYGON, NavMesh, NavPoint
from warband.spatial.navigation.search import MAX_EXTRA_NODES, WORK_PER_RAY, Search, goal_marker, is_exit_blocked

_RING = ((1.0, 0.0), (0.5, 0.866), (-0.5, 0.866), (-1.0, 0.0), (-0.5, -0.866), (0.5, -0.866))
_RING_RADIUS = 1.2  # times the disc's, so that the hexagon's sides clear it
_MAX_RAY = 32.0  # metres from a node of the graph to an added one in another sector

assert len(_RING) * MAX_DISCS <= MAX_EXTRA_NODES


@jit(inline=False)
def place_ring_nodes(navmesh: NavMesh, discs: Span[Disc], nodes: Mut[Span[NavPoint]]) -> int:
    """Write the added nodes. Returns how many there are."""
    count = 0
    for disc in discs:
        for x, y in _RING:
            position = disc.centre + Vec3(x, y, 0) * (_RING_RADIUS * disc.radius)
            point = navmesh.locate(position)
            if point.polygon != NO_POLYGON and not is_covered(discs, point.position):
                nodes[count] = inset(navmesh, point)
                count += 1
    return count


@jit(inline=False)
def join_ring_nodes(
    navmesh: NavMesh,
    graph: WaypointGraph,
    search: Search,
    discs: Span[Disc],
    ring: Span[NavPoint],
    goal: NavPoint,
    number: int,
) -> None:
    """Join the added nodes to the start and to a goal."""
    start = search.headers[0].start
    end = inset(navmesh, goal)
    for row, point in enumerate(ring):
        to_start = search.distance_to_start(point.position)
        if _is_clear(navmesh, search, discs, start, point):
            search.join_start(len(graph.nodes) + row, to_start)
        if _is_clear(navmesh, search, discs, point, end):
            search.open(len(graph.nodes) + row, (end.position - point.position).length(), goal_marker(number), to_start)


@jit(inline=False)
def expand_round_discs(
    navmesh: NavMesh, graph: WaypointGraph, search: Search, discs: Span[Disc], ring: Span[NavPoint]
) -> None:
    node = search.close_next()
    if node < 0:
        return
    cost = search.cost_from(node)
    is_added = node >= len(graph.nodes)
    point = ring[node - len(graph.nodes)] if is_added else graph.nodes[node].point
    if is_added:
        _relax_members(navmesh, graph, search, discs, node, point)
    else:
        _relax_edges(navmesh, graph, search, discs, node)
    for row, other in enumerate(ring):
        length = (point.position - other.position).length()
        is_near = length <= _MAX_RAY or graph.polygon_sectors[other.polygon] == graph.polygon_sectors[point.polygon]
        is_better = cost + length < search.costs[len(graph.nodes) + row]
        if is_near and is_better and _is_clear(navmesh, search, discs, other, point):
            search.open(len(graph.nodes) + row, cost + length, node, search.distance_to_start(other.position))


@jit
def _relax_edges(navmesh: NavMesh, graph: WaypointGraph, search: Search, discs: Span[Disc], node: int) -> None:
    waypoint = graph.nodes[node]
    for edge in graph.edges[waypoint.first_edge : waypoint.end_edge]:
        cost = search.cost_from(node) + edge.cost
        if cost < search.costs[edge.source]:
            source = graph.nodes[edge.source]
            exit = source.point.position if source.link == NO_LINK else navmesh.links[source.link].landing.position
            search.headers[0].work += WORK_PER_RAY
            if not is_route_blocked(discs, source.point.position, exit, waypoint.point.position):
                search.relax(graph, edge.source, cost, node)


@jit
def _relax_members(
    navmesh: NavMesh, graph: WaypointGraph, search: Search, discs: Span[Disc], node: int, point: NavPoint
) -> None:
    for member in graph.members_around(point.polygon):
        cost = search.cost_from(node) + member.cost + (point.position - member.point.position).length()
        if member.is_exit and cost < search.costs[member.node]:
            search.headers[0].work += 2 * WORK_PER_RAY
            if not is_exit_blocked(graph, discs, member, point.position) and is_in_sight(navmesh, member.point, point):
                search.relax(graph, member.node, cost, node)


@jit
def _is_clear(navmesh: NavMesh, search: Search, discs: Span[Disc], one: NavPoint, other: NavPoint) -> bool:
    search.headers[0].work += WORK_PER_RAY
    return not is_blocked(discs, one.position, other.position) and is_in_sight(navmesh, one, other)
