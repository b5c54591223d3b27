"""The search for a way to a goal by the fewest breaches: breadth first over regions, from the goal backwards."""

import math

from warband.ecs import EMPTY, Buffer, Mut, Span, Vec3, f32, i32, jit, struct
from warband.spatial.navigation.graph import LANDING, NO_LINK_END, START, WaypointGraph
from warband.spatial.navigation.navmesh import NavPoint
from warband.systems.navigation.breaches import Breach

NO_BREACH = -1


@struct
class BreachSearch:
    """Its scratch memory. A region's mark is 0 until it is reached."""

    from_start: Buffer[i32] = EMPTY
    to_goal: Buffer[i32] = EMPTY  # 1 more than the breaches that it takes from there
    open_regions: Buffer[i32] = EMPTY

    @jit(inline=False)
    def find_first(
        self: Mut["BreachSearch"], graph: WaypointGraph, breaches: Span[Breach], start: NavPoint, goal: NavPoint
    ) -> int:
        """The row of the first breach on such a way, or NO_BREACH. Of several, it is the least detour by air."""
        self.from_start.clear()
        self.from_start.resize(len(graph.regions))
        self.to_goal.clear()
        self.to_goal.resize(len(graph.regions))
        _flood(graph, self.from_start, self.open_regions, graph.polygon_regions[start.polygon], START, 1)
        _flood(graph, self.to_goal, self.open_regions, graph.polygon_regions[goal.polygon], LANDING, 1)
        best = NO_BREACH
        min_length = f32(math.inf)
        mark = 0
        has_grown = self.to_goal[graph.polygon_regions[start.polygon]] == 0
        while has_grown and best == NO_BREACH:
            mark += 1
            has_grown = False
            for row, breach in enumerate(breaches):
                if self.to_goal[breach.far_region] != mark:
                    continue
                has_grown |= _flood(graph, self.to_goal, self.open_regions, breach.near_region, LANDING, mark + 1)
                length = _length_through(breach, start.position, goal.position)
                if self.from_start[breach.near_region] != 0 and length < min_length:
                    best = row
                    min_length = length
        return best


@jit
def _length_through(breach: Breach, start: Vec3, goal: Vec3) -> f32:
    return (breach.near - start).length() + (breach.far - breach.near).length() + (goal - breach.far).length()


@jit(inline=False)
def _flood(
    graph: WaypointGraph, marks: Mut[Buffer[i32]], open_regions: Mut[Buffer[i32]], first: int, side: int, mark: int
) -> bool:
    """Mark a region, and those that links lead to from their `side`. Returns whether it had no mark."""
    if marks[first] != 0:
        return False
    marks[first] = mark
    open_regions.append(first)
    while len(open_regions) > 0:
        at = graph.regions[open_regions.pop()].first_link_ends[side]
        while at != NO_LINK_END:
            end = graph.link_ends[at]
            if marks[end.other_region] == 0:
                marks[end.other_region] = mark
                open_regions.append(end.other_region)
            at = end.next_in_region
    return True
