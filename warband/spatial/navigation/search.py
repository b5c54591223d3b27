"""Theta* search over a navmesh, outwards from the goal.

Each polygon that is reached gets a `SearchNode`: the point at which to leave it, and a `parent` nearer the goal that is
in line of sight from there. A search that stops at one start gives a path. One that covers every polygon gives a flow
field, which serves any number of agents.
"""

from warband.kernel import Mut, Vec3, clamp, f32, jit, struct
from warband.spatial.navigation.steps import NO_LINK, Entry, Frontier, Step, Steps
from warband.spatial.navigation.surface import FAR, NOWHERE, Patch, Place, Surface, doorway

SIGHT = 24  # polygons that a line-of-sight test may cross, which bounds the cost of an expansion

_LINK_PENALTY = 2.0  # metres that an agent would rather walk than take a link


@struct
class Query:
    goal: Place
    start: Place  # its polygon is NO_POLYGON for a flow field
    takes_links: bool
    haste: f32 = 1.0  # above 1, fewer polygons are expanded, and a path may be this many times the shortest


@jit(inline=False)
def search(navmesh: Surface, query: Query, nodes: Steps, open_list: Mut[Frontier]) -> None:
    """Run a search. `nodes` and `open_list` must start empty. It stops if the open list overflows."""
    _offer(query, nodes, open_list, query.goal.patch, Step(query.goal.position, f32(0)))
    while open_list.waiting > 0 and not open_list.has_overflowed:
        number = open_list.pop()
        node = nodes[number]
        polygon = navmesh.patches[number]
        if node.is_settled:
            continue
        node.is_settled = True
        if number == query.start.patch:
            return
        for neighbour in navmesh.neighbours[polygon.first_neighbour : polygon.end_neighbour]:
            if not nodes[neighbour].is_settled:
                _offer(query, nodes, open_list, neighbour, _step_across(navmesh, query, nodes, neighbour, number))
        for row in range(polygon.first_link, polygon.end_link if query.takes_links else 0):
            link = navmesh.links[row]
            distance = (link.landing.position - link.start.position).length() + (
                node.exit - link.landing.position
            ).length()
            by_link = Step(link.start.position, node.cost + distance + _LINK_PENALTY, number, row)
            _offer(query, nodes, open_list, link.start.patch, by_link)


@jit(inline=False)
def _offer(query: Query, nodes: Steps, open_list: Mut[Frontier], polygon: int, node: Step) -> None:
    """Replace a polygon's node and queue it, if the new node is cheaper."""
    old = nodes[polygon]
    estimate = _estimate(query, node)
    if old.is_settled or estimate >= _estimate(query, old):
        return
    is_new = old.cost == FAR
    if open_list.waiting == len(open_list.heap) or (is_new and open_list.count == len(open_list.reached)):
        open_list.has_overflowed = True
        return
    if is_new:
        open_list.reached[open_list.count] = polygon
        open_list.count += 1
    nodes[polygon] = node
    open_list.push(Entry(estimate, polygon))


@jit
def _estimate(query: Query, node: Step) -> f32:
    if query.start.patch == NOWHERE:
        return node.cost
    return node.cost + (query.start.position - node.exit).flat().length() * query.haste


@jit
def _step_across(navmesh: Surface, query: Query, nodes: Steps, number: int, neighbour: int) -> Step:
    """A polygon's node by way of a closed neighbour, whose parent it takes if that is in line of sight."""
    here, there = navmesh.patches[number], navmesh.patches[neighbour]
    known = nodes[neighbour]
    parent = neighbour if known.anchor == NOWHERE or known.link != NO_LINK else known.anchor
    while True:
        target = nodes[parent]
        exit = _best_exit(here, there, target.exit, query, navmesh.cell)
        node = Step(exit, target.cost + (target.exit - exit).flat().length(), parent)
        is_no_better = _estimate(query, node) >= _estimate(query, nodes[number])
        if parent == neighbour or is_no_better or navmesh.sees(Place(exit, neighbour), target.exit, SIGHT):
            return node
        parent = neighbour


@jit
def _best_exit(here: Patch, there: Patch, target: Vec3, query: Query, cell: f32) -> Vec3:
    """The best point of a portal for going from the start to a target, at least half a cell from its ends."""
    low, high = doorway(here, there)
    along = Vec3(0, 1, 0) if low.x == high.x else Vec3(1, 0, 0)
    best = target.dot(along)
    if query.start.patch != NOWHERE:
        start = query.start.position
        near, far = abs((target - low).cross(along).z), abs((start - low).cross(along).z)
        best += (start - target).dot(along) * (near / max(near + far, 1e-6))
    best = clamp(best, low.dot(along) + 0.5 * cell, high.dot(along) - 0.5 * cell)
    return here.nearest(Vec3(low.x, best, 0) if low.x == high.x else Vec3(best, low.y, 0))
