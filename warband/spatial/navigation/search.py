"""Theta* search over a navmesh, outwards from the goal.

Each polygon that is reached gets a `SearchNode`: the point at which to leave it, and a `parent` nearer the goal that is
in line of sight from there. A search that stops at one start gives a path. One that covers every polygon gives a flow
field, which serves any number of agents.
"""

from warband.kernel import Mut, Vec3, clamp, f32, jit, struct
from warband.spatial.navigation.steps import NO_LINK, HeapEntry, NodeTable, OpenList, SearchNode
from warband.spatial.navigation.surface import FAR, NO_POLYGON, NavMesh, NavPoint, Polygon, portal_between

MAX_SIGHT_POLYGONS = 24  # polygons that a line-of-sight test may cross, which bounds the cost of an expansion

_LINK_PENALTY = 2.0  # metres that an agent would rather walk than take a link


@struct
class PathQuery:
    goal: NavPoint
    start: NavPoint  # its polygon is NO_POLYGON for a flow field
    uses_links: bool
    heuristic_weight: f32 = 1.0  # above 1, fewer polygons are expanded, and a path may be this many times the shortest


@jit(inline=False)
def run_search(navmesh: NavMesh, query: PathQuery, nodes: NodeTable, open_list: Mut[OpenList]) -> None:
    """Run a search. `nodes` and `open_list` must start empty. It stops if the open list overflows."""
    _relax(query, nodes, open_list, query.goal.polygon, SearchNode(query.goal.position, f32(0)))
    while open_list.heap_size > 0 and not open_list.has_overflowed:
        number = open_list.pop()
        node = nodes[number]
        polygon = navmesh.polygons[number]
        if node.is_closed:
            continue
        node.is_closed = True
        if number == query.start.polygon:
            return
        for neighbour in navmesh.neighbours[polygon.first_neighbour : polygon.end_neighbour]:
            if not nodes[neighbour].is_closed:
                _relax(
                    query, nodes, open_list, neighbour, _node_via_neighbour(navmesh, query, nodes, neighbour, number)
                )
        for row in range(polygon.first_link, polygon.end_link if query.uses_links else 0):
            link = navmesh.links[row]
            distance = (link.landing.position - link.start.position).length() + (
                node.exit - link.landing.position
            ).length()
            by_link = SearchNode(link.start.position, node.cost + distance + _LINK_PENALTY, number, row)
            _relax(query, nodes, open_list, link.start.polygon, by_link)


@jit(inline=False)
def _relax(query: PathQuery, nodes: NodeTable, open_list: Mut[OpenList], polygon: int, node: SearchNode) -> None:
    """Replace a polygon's node and queue it, if the new node is cheaper."""
    old = nodes[polygon]
    estimate = _estimated_cost(query, node)
    if old.is_closed or estimate >= _estimated_cost(query, old):
        return
    is_new = old.cost == FAR
    if open_list.heap_size == len(open_list.heap) or (is_new and open_list.reached_count == len(open_list.reached)):
        open_list.has_overflowed = True
        return
    if is_new:
        open_list.reached[open_list.reached_count] = polygon
        open_list.reached_count += 1
    nodes[polygon] = node
    open_list.push(HeapEntry(estimate, polygon))


@jit
def _estimated_cost(query: PathQuery, node: SearchNode) -> f32:
    if query.start.polygon == NO_POLYGON:
        return node.cost
    return node.cost + (query.start.position - node.exit).flat().length() * query.heuristic_weight


@jit
def _node_via_neighbour(
    navmesh: NavMesh, query: PathQuery, nodes: NodeTable, number: int, neighbour: int
) -> SearchNode:
    """A polygon's node by way of a closed neighbour, whose parent it takes if that is in line of sight."""
    here, there = navmesh.polygons[number], navmesh.polygons[neighbour]
    known = nodes[neighbour]
    parent = neighbour if known.parent == NO_POLYGON or known.link != NO_LINK else known.parent
    while True:
        target = nodes[parent]
        exit = _best_portal_point(here, there, target.exit, query, navmesh.cell)
        node = SearchNode(exit, target.cost + (target.exit - exit).flat().length(), parent)
        is_no_better = _estimated_cost(query, node) >= _estimated_cost(query, nodes[number])
        if (
            parent == neighbour
            or is_no_better
            or navmesh.has_line_of_sight(NavPoint(exit, neighbour), target.exit, MAX_SIGHT_POLYGONS)
        ):
            return node
        parent = neighbour


@jit
def _best_portal_point(here: Polygon, there: Polygon, target: Vec3, query: PathQuery, cell: f32) -> Vec3:
    """The best point of a portal for going from the start to a target, at least half a cell from its ends."""
    low, high = portal_between(here, there)
    along = Vec3(0, 1, 0) if low.x == high.x else Vec3(1, 0, 0)
    best = target.dot(along)
    if query.start.polygon != NO_POLYGON:
        start = query.start.position
        near, far = abs((target - low).cross(along).z), abs((start - low).cross(along).z)
        best += (start - target).dot(along) * (near / max(near + far, 1e-6))
    best = clamp(best, low.dot(along) + 0.5 * cell, high.dot(along) - 0.5 * cell)
    return here.nearest(Vec3(low.x, best, 0) if low.x == high.x else Vec3(best, low.y, 0))
