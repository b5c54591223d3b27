"""A* over a waypoint graph, from one or more goals outwards. It can stop after any expansion, and go on later.

A search that has a start ends once it has the way there. One that has none covers the whole graph, and is then a flow
field, which serves any number of agents. Its *work* counts expansions, and rays as a fraction of one.
"""

from typing import Annotated

from warband.kernel import EMPTY, Array, Mut, Span, Vec3, f32, i16, i32, jit, struct
from warband.kernel.primitives import prefetch, unchecked
from warband.kernel.simd import SetBits
from warband.spatial.navigation.discs import Disc, is_blocked, is_route_blocked
from warband.spatial.navigation.graph import LANDMARKS, NO_LINKS, SectorMember, WaypointGraph, inset, is_in_sight
from warband.spatial.navigation.navmesh import FAR, NO_POLYGON, NavMesh, NavPoint

MAX_EXTRA_NODES = 96  # a search may add these to the graph's
WORK_PER_RAY = 1
WORK_PER_EXPANSION = 3

_MAX_SHORT_DISTANCE = 24.0  # metres
_SHORT_DETOURS = (1.5, 6.0)  # metres by which a short path may be longer than its distance, at each try
_MIN_COST = 1e-3  # metres. A cost is never 0, as its sign says whether its node is closed
_KEYS_PER_METRE = 256  # a heap entry is an estimate in these units, above a node's number
_MAX_KEY = 2e9
_NODE_MASK = 0xFFFFFFFF
_EDGES_PER_MASK = 32
_EDGES_PER_LINE = 8  # of the cache
_MAX_UNITS = 32_500  # of a landmark's distance


@jit
def goal_marker(goal: int) -> int:
    """What stands for a goal's number where a node's is expected. It is negative, and is its own inverse."""
    return -1 - goal


@struct
class SearchHeader:
    """All of a search but its arrays."""

    is_clean: bool = False  # the arrays are at their defaults, apart from the nodes in `touched`
    link_speed: f32 = NO_LINKS
    start: NavPoint = NavPoint()
    heuristic_weight: f32 = 0.0
    best_cost: f32 = FAR  # of the best way from the start so far
    focus: Vec3 = Vec3(0, 0, 0)  # the goal, if `best_cost` begins as a limit
    first_node: i32 = 0  # of that way, or its goal's marker if it is straight
    uses_landmarks: bool = True
    heap_size: int = 0
    touched_count: int = 0
    work: int = 0
    # For each landmark: the start is at least the first of these from it, and at most the second.
    min_units: Annotated[Array[i16], LANDMARKS] = EMPTY
    max_units: Annotated[Array[i16], LANDMARKS] = EMPTY


@struct
class Search:
    """A view of one search's memory. The arrays have a row for each node."""

    headers: Span[Mut[SearchHeader]]  # one
    costs: Span[Mut[f32]]  # metres to the goal; FAR until it is reached, and negated once it is closed
    parents: Span[Mut[i32]]  # the next node on the way, or the goal's marker
    start_costs: Span[Mut[f32]]  # metres from the start, if that is in line of sight; else FAR
    touched: Span[Mut[i32]]
    heap: Span[Mut[int]]  # a binary min-heap. It may hold a node several times

    @jit(inline=False)
    def reset(self, link_speed: f32) -> None:
        header = self.headers[0]
        if header.is_clean:
            for node in self.touched[: header.touched_count]:
                self.costs[node] = FAR
                self.start_costs[node] = FAR
        else:
            for node in range(len(self.costs)):
                self.costs[node] = FAR
                self.start_costs[node] = FAR
        self.headers[0] = SearchHeader(True, link_speed)

    @jit(inline=False)
    def set_start(
        self, navmesh: NavMesh, graph: WaypointGraph, start: NavPoint, heuristic_weight: f32, discs: Span[Disc]
    ) -> None:
        """Call it before adding goals. With a weight above 1, a path may be that many times the shortest."""
        header = self.headers[0]
        header.start = inset(navmesh, start)
        header.heuristic_weight = heuristic_weight
        header.uses_landmarks &= graph.uses_landmarks
        for landmark in range(LANDMARKS):
            header.min_units[landmark] = _MAX_UNITS
            header.max_units[landmark] = 0
        for member in graph.members_around(start.polygon):
            offset = member.point.position - header.start.position
            if member.is_entry and member.is_tangent(offset) and self._may_pass(member):
                header.work += WORK_PER_RAY
                if is_in_sight(navmesh, header.start, member.point):
                    if header.uses_landmarks:
                        self._bound_start(graph, member.node, offset.length())
                    if not is_blocked(discs, start.position, member.point.position):
                        self.join_start(member.node, offset.length())

    @jit
    def join_start(self, node: int, cost: f32) -> None:
        self._touch(node)
        self.start_costs[node] = cost

    @jit
    def _bound_start(self, graph: WaypointGraph, node: int, distance: f32) -> None:
        header = self.headers[0]
        header.uses_landmarks = graph.landmarks[node].is_known()
        units = int(distance / graph.landmark_unit)
        for landmark, from_landmark in enumerate(graph.landmarks[node].units):
            header.min_units[landmark] = min(header.min_units[landmark], from_landmark + units)
            header.max_units[landmark] = max(header.max_units[landmark], from_landmark - units)

    @jit(inline=False)
    def add_goal(self, navmesh: NavMesh, graph: WaypointGraph, goal: NavPoint, number: int, discs: Span[Disc]) -> None:
        end = inset(navmesh, goal)
        for member in graph.members_around(goal.polygon):
            offset = end.position - member.point.position
            if member.is_exit and member.is_tangent(offset) and self._may_pass(member):
                self.headers[0].work += WORK_PER_RAY
                if is_in_sight(navmesh, end, member.point) and not is_exit_blocked(graph, discs, member, end.position):
                    self.relax(graph, member.node, member.cost + offset.length(), goal_marker(number))

    @jit(inline=False)
    def try_short_path(
        self,
        navmesh: NavMesh,
        graph: WaypointGraph,
        start: NavPoint,
        goal: NavPoint,
        link_speed: f32,
        discs: Span[Disc],
    ) -> bool:
        """Run a whole search for a goal close by, among the nodes that a short path could pass. That takes few rays."""
        distance = (goal.position - start.position).length()
        if distance > _MAX_SHORT_DISTANCE:
            return False
        work = 0
        for detour in _SHORT_DETOURS:
            self.reset(link_speed)
            header = self.headers[0]
            header.best_cost = max_length = distance + f32(detour)
            header.focus = goal.position
            header.uses_landmarks = False
            header.work = work
            self.set_start(navmesh, graph, start, f32(1), discs)
            if header.touched_count > 0:
                self.add_goal(navmesh, graph, goal, 0, discs)
            while not self.is_finished():
                self.expand_next(graph)
            if header.best_cost < max_length:
                return True
            work = header.work
        return False

    @jit
    def _may_pass(self, member: SectorMember) -> bool:
        """Whether a path through it could be shorter than the best, going by straight lines."""
        header = self.headers[0]
        if header.best_cost == FAR:
            return True
        position = member.point.position
        return self.distance_to_start(position) + (header.focus - position).length() < header.best_cost

    @jit
    def offer(self, first_node: int, cost: f32) -> None:
        """Take a way from the start, if it is the best so far."""
        header = self.headers[0]
        if cost < header.best_cost:
            header.best_cost = cost
            header.first_node = first_node

    @jit
    def is_finished(self) -> bool:
        header = self.headers[0]
        return header.heap_size == 0 or f32(self.heap[0] >> 32) >= header.best_cost * _KEYS_PER_METRE

    @jit
    def should_expand(self, max_work: int) -> bool:
        """Entries that are out of date are no work, so where a search stops does not depend on how many there are."""
        return not self.is_finished() and (self.headers[0].work < max_work or self.costs[self.heap[0] & _NODE_MASK] < 0)

    @jit
    def cost_from(self, node: int) -> f32:
        return abs(self.costs[node])

    @jit(inline=False)
    def expand_next(self, graph: WaypointGraph) -> int:
        """Returns as `close_next` does."""
        node = self.close_next()
        if node >= 0:
            cost = -self.costs[node]
            waypoint = graph.nodes[node]
            for first in range(waypoint.first_edge, waypoint.end_edge, _EDGES_PER_MASK):
                edges = graph.edges[first : min(first + _EDGES_PER_MASK, waypoint.end_edge)]
                better = 0
                for row, edge in enumerate(edges):  # with no branch, so that the loads overlap
                    better |= (cost + edge.cost < unchecked(self.costs, edge.source)) << row  # every source is a node
                for row in SetBits(better):
                    prefetch(graph.nodes, edges[row].source)
                    prefetch(graph.landmarks, edges[row].source)
                for row in SetBits(better):
                    self.relax(graph, edges[row].source, cost + edges[row].cost, node)
            self._prefetch_edges(graph)
        return node

    @jit
    def _prefetch_edges(self, graph: WaypointGraph) -> None:
        """Prefetch those of the nodes that are likely to be expanded next."""
        for entry in self.heap[: min(self.headers[0].heap_size, 3)]:
            if entry & _NODE_MASK < len(graph.nodes):
                first = graph.nodes[entry & _NODE_MASK].first_edge
                prefetch(graph.edges, first)
                prefetch(graph.edges, first + _EDGES_PER_LINE)

    @jit
    def close_next(self) -> int:
        """Close the open node with the lowest estimate. Returns it, or -1 if that entry was out of date."""
        node = self._pop() & _NODE_MASK
        cost = self.costs[node]
        if cost < 0:
            return -1
        self.costs[node] = -cost
        self.headers[0].work += WORK_PER_EXPANSION
        self.offer(node, self.start_costs[node] + cost)
        return node

    @jit
    def relax(self, graph: WaypointGraph, node: int, cost: f32, parent: int) -> None:
        """Open one of the graph's nodes, if this way from it is better and the agent can use it."""
        header = self.headers[0]
        waypoint = graph.nodes[node]
        if waypoint.link_speed <= header.link_speed:
            heuristic = f32(0)
            if header.start.polygon != NO_POLYGON:
                heuristic = self.distance_to_start(waypoint.point.position)
                if header.uses_landmarks and cost + heuristic < header.best_cost:
                    heuristic = max(heuristic, self._landmark_bound(graph, node))
            self.open(node, cost, parent, heuristic)

    @jit
    def _landmark_bound(self, graph: WaypointGraph, node: int) -> f32:
        header = self.headers[0]
        distances = graph.landmarks[node]
        units = 0
        for landmark in range(LANDMARKS):
            nearer = i16(header.min_units[landmark] - distances.units[landmark])
            further = i16(distances.units[landmark] - header.max_units[landmark])
            units = i16(max(units, i16(max(nearer, further))))
        return f32(units - 2) * graph.landmark_unit if distances.is_known() else f32(0)  # each distance was rounded

    @jit
    def distance_to_start(self, position: Vec3) -> f32:
        return (position - self.headers[0].start.position).length()

    @jit
    def open(self, node: int, cost: f32, parent: int, heuristic: f32) -> None:
        cost = max(cost, _MIN_COST)
        estimate = cost + heuristic * self.headers[0].heuristic_weight
        if cost < self.costs[node] and estimate < self.headers[0].best_cost:
            self._touch(node)
            self.costs[node] = cost
            self.parents[node] = parent
            self._push(int(min(estimate * _KEYS_PER_METRE, _MAX_KEY)) << 32 | node)

    @jit
    def mark(self, row: int) -> bool:
        """Use the arrays as a set, whose items are in `touched` in order. Returns whether the item is new."""
        is_new = self.costs[row] == FAR
        self._touch(row)
        self.costs[row] = _MIN_COST
        return is_new

    @jit
    def _touch(self, node: int) -> None:
        if self.costs[node] == FAR and self.start_costs[node] == FAR:
            header = self.headers[0]
            self.touched[header.touched_count] = node
            header.touched_count += 1

    @jit
    def _push(self, entry: int) -> None:
        header = self.headers[0]
        if header.heap_size == len(self.heap):
            self._drop_repeats()
        at = header.heap_size
        header.heap_size += 1
        while at > 0 and self.heap[(at - 1) >> 1] > entry:
            self.heap[at] = self.heap[(at - 1) >> 1]
            at = (at - 1) >> 1
        self.heap[at] = entry

    @jit
    def _pop(self) -> int:
        header = self.headers[0]
        size = header.heap_size - 1
        header.heap_size = size
        first = self.heap[0]
        last = self.heap[size]
        at = 0
        while 2 * at + 1 < size:
            child = 2 * at + 1  # the one after it is at worst `last`, which is still in its row
            child += unchecked(self.heap, child + 1) < unchecked(self.heap, child)
            if unchecked(self.heap, child) >= last:
                break
            self.heap[at] = unchecked(self.heap, child)
            at = child
        self.heap[at] = last
        return first

    @jit(inline=False)
    def _drop_repeats(self) -> None:
        """Make room in the heap, by keeping only the lowest entry of each open node. That changes no result."""
        header = self.headers[0]
        size = header.heap_size
        kept = size
        while header.heap_size > 0:  # a heapsort, into the rows that it frees
            entry = self._pop()
            if self.costs[entry & _NODE_MASK] > 0:
                self.costs[entry & _NODE_MASK] *= -1
                kept -= 1
                self.heap[kept] = entry
        for at in range(size - kept):  # at most half are kept, so the two ranges do not overlap
            self.heap[at] = self.heap[size - 1 - at]
            self.costs[self.heap[at] & _NODE_MASK] *= -1
        header.heap_size = size - kept


@jit
def is_exit_blocked(graph: WaypointGraph, discs: Span[Disc], member: SectorMember, target: Vec3) -> bool:
    """Whether a disc bars the way from where a node is entered, by where it is left, to a point."""
    if len(discs) == 0:
        return False
    return is_route_blocked(discs, graph.nodes[member.node].point.position, member.point.position, target)


@jit(inline=False)
def find_field_entry(navmesh: NavMesh, graph: WaypointGraph, field: Search, start: NavPoint) -> tuple[int, f32, int]:
    """The first node on the way from a point by a finished flow field, its cost or FAR, and the work of finding it."""
    eye = inset(navmesh, start)
    best = 0
    best_cost = f32(FAR)
    work = 0
    for member in graph.members_around(start.polygon):
        offset = member.point.position - eye.position
        cost = field.cost_from(member.node) + offset.length()
        if cost < best_cost and member.is_entry and member.is_tangent(offset):
            work += WORK_PER_RAY
            if is_in_sight(navmesh, eye, member.point):
                best = member.node
                best_cost = cost
    return best, best_cost, work
