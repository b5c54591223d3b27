"""Theta* search over a navmesh, outwards from the goal.

Each polygon that is reached gets a `SearchNode`: the point at which to leave it, and a `parent` nearer the goal that is
in line of sight from there. A search that stops at one start gives a path. One that covers every polygon gives a flow
field, which serves any number of agents.

Neither the node table nor the open list owns its memory, so a small search can use the stack.
"""

from warband.kernel import EMPTY, Mut, Span, Vec3, clamp, copy, f32, i32, jit, struct
from warband.spatial.navigation.navmesh import FAR, NO_LINK, NO_POLYGON, NavMesh, NavPoint, Polygon, portal_between

MAX_SIGHT_POLYGONS = 24  # polygons that a line-of-sight test may cross, which bounds the cost of an expansion

_LINK_PENALTY = 2.0  # metres that an agent would rather walk than take a link
_HASH_MULTIPLIER = 0x9E3779B1  # adjacent polygons have consecutive indices, which must not cluster in the table


@struct
class SearchNode:
    """A polygon's state in a search, which runs from the goal outwards."""

    exit: Vec3 = Vec3(0, 0, 0)  # the point at which to leave the polygon; in the goal's polygon, the goal
    cost: f32 = FAR  # metres from there to the goal
    parent: i32 = NO_POLYGON  # the polygon whose exit is the next waypoint
    link: i32 = NO_LINK  # the link that starts at `exit`
    is_closed: bool = False


@struct
class NodeTable:
    """The node of each polygon, `SearchNode()` until it is reached: a dense array, or a hash table if it has `keys`."""

    rows: Span[Mut[SearchNode]]
    keys: Span[Mut[i32]] = EMPTY  # the polygon in each row; the rows are a power of two, and never all taken

    @jit
    def __getitem__(self, polygon: int) -> Mut[SearchNode]:
        return self.rows[self._row_of(polygon)]

    @jit
    def __setitem__(self, polygon: int, node: SearchNode) -> None:
        row = self._row_of(polygon)
        self.rows[row] = node
        if len(self.keys) > 0:
            self.keys[row] = polygon

    @jit
    def clear(self) -> None:
        for row in range(len(self.rows)):
            self.rows[row] = SearchNode()
        for row in range(len(self.keys)):
            self.keys[row] = NO_POLYGON

    @jit
    def _row_of(self, polygon: int) -> int:
        if len(self.keys) == 0:
            return polygon
        last = len(self.keys) - 1
        row = polygon * _HASH_MULTIPLIER >> 25 & last
        while (self.keys[row] != polygon) & (self.keys[row] != NO_POLYGON):
            row = (row + 1) & last
        return row


@struct
class HeapEntry:
    estimate: f32
    polygon: i32


@struct
class OpenList:
    """A binary min-heap of the polygons to expand, and a list of all that were reached."""

    heap: Span[Mut[HeapEntry]]
    reached: Span[Mut[i32]]  # the polygons whose nodes have been written
    heap_size: int = 0  # how much of `heap` is in use
    reached_count: int = 0
    has_overflowed: bool = False

    @jit
    def push(self: Mut["OpenList"], entry: HeapEntry) -> None:
        at = self.heap_size
        self.heap_size += 1
        while at > 0 and self.heap[(at - 1) >> 1].estimate > entry.estimate:
            self.heap[at] = copy(self.heap[(at - 1) >> 1])
            at = (at - 1) >> 1
        self.heap[at] = entry

    @jit
    def pop(self: Mut["OpenList"]) -> int:
        self.heap_size -= 1
        first = self.heap[0].polygon
        last = copy(self.heap[self.heap_size])
        at = 0
        while 2 * at + 1 < self.heap_size:
            child = 2 * at + 1  # the one after it is at worst `last`, which is still in its row
            child += self.heap[child + 1].estimate < self.heap[child].estimate
            if self.heap[child].estimate >= last.estimate:
                break
            self.heap[at] = copy(self.heap[child])
            at = child
        self.heap[at] = last
        return first


@struct
class PathQuery:
    """The ends of a search, and its options."""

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
                by_portal = _node_via_neighbour(navmesh, query, nodes, neighbour, number)
                _relax(query, nodes, open_list, neighbour, by_portal)
        for row in range(polygon.first_link, polygon.end_link if query.uses_links else 0):
            link = navmesh.links[row]
            link_length = (link.landing.position - link.start.position).length()
            distance = link_length + (node.exit - link.landing.position).length()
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
