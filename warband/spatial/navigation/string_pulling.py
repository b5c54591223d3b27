"""String pulling: finding, among the nodes of a search's path, the corners at which an agent really has to turn."""

from warband.kernel import Buffer, Mut, Span, Vec3, f32, i32, jit, struct
from warband.spatial.navigation.discs import Disc, is_blocked
from warband.spatial.navigation.graph import (
    NO_LINK_END,
    NODE_INSET,
    START,
    Waypoint,
    WaypointGraph,
    is_in_sight,
    is_straight_walk,
    link_end_row,
    link_of_end,
    link_speed_for,
)
from warband.spatial.navigation.navmesh import NO_LINK, NO_POLYGON, NavMesh, NavPoint, OffMeshLink

MAX_LEG_POLYGONS = 192  # that a line-of-sight test may cross. Where that limit is reached, there is a slight corner

_MAX_INNER_CORNERS = 8
_DISC_CLEARING = 8.0  # metres along a leg, by which it is past the discs at its end
_MAX_LINK_SHIFT = 5.0  # metres between the ends of two links that may stand for each other


@struct
class NodePath:
    """A search's result: a chain of nodes that ends in a negative marker, which stands for `goal`."""

    parents: Span[i32]
    goal: NavPoint
    extra_nodes: Span[NavPoint]  # those that the search numbered after the graph's
    discs: Span[Disc]  # that it went round

    @jit
    def point_of(self, graph: WaypointGraph, node: int) -> NavPoint:
        if node < 0:
            return self.goal
        return graph.nodes[node].point if node < len(graph.nodes) else self.extra_nodes[node - len(graph.nodes)]


@jit
def link_at(graph: WaypointGraph, node: int) -> int:
    return graph.nodes[node].link if 0 <= node < len(graph.nodes) else NO_LINK


@struct
class Corner:
    point: NavPoint
    node: int  # the node that it is; or, if it is not on the search's path, the one that comes after it
    is_on_path: bool


@jit(inline=False)
def next_corner(navmesh: NavMesh, graph: WaypointGraph, path: NodePath, here: NavPoint, node: int) -> Corner:
    """The first corner of the path from a point that has a node in its line of sight."""
    while node >= 0 and link_at(graph, node) == NO_LINK:
        onward = path.point_of(graph, path.parents[node])
        if node < len(graph.nodes) and _bends_round(graph.nodes[node], here.position, onward.position):
            break
        if is_blocked(path.discs, here.position, onward.position):
            return _turn_near_discs(navmesh, graph, path, here, node)
        if not navmesh.has_line_of_sight(here, onward.position, MAX_LEG_POLYGONS):
            if len(path.discs) == 0 and graph.nodes[node].gate_axis != 0:
                inner = _tighten(navmesh, graph, here, graph.nodes[node].point, onward)
                if inner.polygon != NO_POLYGON:
                    return Corner(inner, node, False)
            break
        node = path.parents[node]
    return Corner(path.point_of(graph, node), node, True)


@jit(inline=False)
def _turn_near_discs(navmesh: NavMesh, graph: WaypointGraph, path: NodePath, here: NavPoint, node: int) -> Corner:
    """Cut across a turn at a far node. The only line out from among discs may lead to one, and another line back."""
    turn = path.point_of(graph, node)
    onward = path.point_of(graph, path.parents[node])
    if (turn.position - onward.position).length() > 2 * _DISC_CLEARING:
        back = _point_towards(navmesh, onward, turn)
        if _is_clear(navmesh, path, here, back):
            return Corner(back, path.parents[node], False)
        if (turn.position - here.position).length() > 2 * _DISC_CLEARING:
            out = _point_towards(navmesh, here, turn)
            if _is_clear(navmesh, path, out, back):
                return Corner(out, node, False)
    return Corner(turn, node, True)


@jit
def _point_towards(navmesh: NavMesh, start: NavPoint, end: NavPoint) -> NavPoint:
    move = (end.position - start.position).limited(_DISC_CLEARING)
    return navmesh.raycast(start, start.position + move, MAX_LEG_POLYGONS)


@jit
def _is_clear(navmesh: NavMesh, path: NodePath, start: NavPoint, end: NavPoint) -> bool:
    is_in_view = navmesh.has_line_of_sight(start, end.position, MAX_LEG_POLYGONS)
    return is_in_view and not is_blocked(path.discs, start.position, end.position)


@jit(inline=False)
def _tighten(navmesh: NavMesh, graph: WaypointGraph, here: NavPoint, gate: NavPoint, onward: NavPoint) -> NavPoint:
    """The first of the corners that take the place of a turn at a gate; or no point, if they cannot all be found."""
    first = NavPoint()
    last = NavPoint(here.position, here.polygon)
    slack = (gate.position - here.position).flat().length() + (onward.position - gate.position).flat().length()
    for _ in range(_MAX_INNER_CORNERS):
        corner = _inner_corner(navmesh, graph, last, gate, onward)
        slack -= (corner.position - last.position).flat().length()
        if corner.polygon == NO_POLYGON or slack < (onward.position - corner.position).flat().length():
            break
        last = corner
        first = corner if first.polygon == NO_POLYGON else first
        if navmesh.has_line_of_sight(corner, onward.position, MAX_LEG_POLYGONS):
            return first
    return NavPoint()


@jit(inline=False)
def _inner_corner(navmesh: NavMesh, graph: WaypointGraph, here: NavPoint, gate: NavPoint, onward: NavPoint) -> NavPoint:
    """Of the corners inside the triangle of three points, the one at the least angle from its first side."""
    first_leg = gate.position - here.position
    second_leg = (onward.position - gate.position).flat().normalized()
    side = f32(1) if first_leg.cross(second_leg).z > 0 else f32(-1)
    margin = 2 * NODE_INSET * navmesh.cell  # a leg may pass between an obstacle and its node
    best = NavPoint()
    best_offset = onward.position - here.position
    for polygon in (here.polygon, gate.polygon, onward.polygon):
        for member in graph.members_around(polygon):
            offset = member.point.position - here.position
            if member.slant != 0 and offset.cross(best_offset).z * side > 0:
                is_inside = second_leg.cross(offset - first_leg).z * side > -margin
                is_inside &= first_leg.flat().normalized().cross(offset).z * side > -margin
                waypoint = graph.nodes[member.node]
                is_caught = is_inside and offset.cross(Vec3(waypoint.obstacle_x, waypoint.obstacle_y, 0)).z * side > 0
                if is_caught and is_in_sight(navmesh, here, member.point):
                    best = NavPoint(member.point.position, member.point.polygon)
                    best_offset = offset
    return best


@jit
def _bends_round(waypoint: Waypoint, before: Vec3, after: Vec3) -> bool:
    """Whether a corner's obstacle lies inside the bend that a path makes there, so that no ray need be cast."""
    obstacle = Vec3(waypoint.obstacle_x, waypoint.obstacle_y, 0)
    back = before - waypoint.point.position
    onward = after - waypoint.point.position
    bend = back.cross(onward).z
    return back.cross(obstacle).z * bend > 0 and obstacle.cross(onward).z * bend > 0


@jit(inline=False)
def straightest_link(
    navmesh: NavMesh, graph: WaypointGraph, path: NodePath, here: NavPoint, node: int, link_speed: f32
) -> int:
    """Of a path's link and those beside it that do as well, the one most nearly in line with the goal.

    A search favours the links that are in line with gates, and a crowd would queue at those.
    """
    best = link_at(graph, node)
    own = navmesh.links[best]
    onward = path.point_of(graph, path.parents[node])
    min_length = _length_by(own, here, path.goal)
    reach = Vec3(_MAX_LINK_SHIFT, _MAX_LINK_SHIFT, navmesh.storey_height)
    for polygon in navmesh.polygons_near(own.start.position, reach):
        at = graph.polygon_link_ends[polygon]
        while at != NO_LINK_END:
            number = link_of_end(at)
            link = navmesh.links[number]
            length = _length_by(link, here, path.goal)
            is_better = length < min_length or (length == min_length and number < best)
            is_usable = at == link_end_row(number, START) and link_speed_for(link) <= link_speed
            if is_usable and is_better and _does_as_well(navmesh, link, own, here, onward):
                best = number
                min_length = length
            at = graph.link_ends[at].next_on_polygon
    return best


@jit
def _does_as_well(navmesh: NavMesh, link: OffMeshLink, own: OffMeshLink, here: NavPoint, onward: NavPoint) -> bool:
    shift = max(
        (link.start.position - own.start.position).length(), (link.landing.position - own.landing.position).length()
    )
    return (
        shift <= _MAX_LINK_SHIFT
        and is_straight_walk(navmesh, here, link.start)
        and is_straight_walk(navmesh, link.landing, own.landing)
        and is_straight_walk(navmesh, link.landing, onward)
    )


@jit
def _length_by(link: OffMeshLink, here: NavPoint, goal: NavPoint) -> f32:
    start, landing = link.start.position, link.landing.position
    return (start - here.position).length() + (landing - start).length() + (goal.position - landing).length()


@jit(inline=False)
def append_path(
    navmesh: NavMesh, graph: WaypointGraph, path: NodePath, start: NavPoint, node: int, points: Mut[Buffer[Vec3]]
) -> None:
    """Append the whole path from a point that has `node` in its line of sight, without that point."""
    here = NavPoint(start.position, start.polygon)
    while True:
        corner = next_corner(navmesh, graph, path, here, node)
        _append_leg(navmesh, here, corner.point.position, points)
        here = NavPoint(corner.point.position, corner.point.polygon)
        node = corner.node
        if node < 0:
            return
        if corner.is_on_path:
            if (link := link_at(graph, node)) != NO_LINK:
                landing = navmesh.links[link].landing
                here = NavPoint(landing.position, landing.polygon)
                points.append(here.position)
            node = path.parents[node]


@jit
def _append_leg(navmesh: NavMesh, start: NavPoint, end: Vec3, points: Mut[Buffer[Vec3]]) -> None:
    """Append the points at which the floor bends under a straight walk, and then its end."""
    number = start.polygon
    while True:
        crossing = navmesh.cross_polygon(number, start.position, end)
        if crossing.polygon == NO_POLYGON:
            break
        old, new = navmesh.polygons[number], navmesh.polygons[crossing.polygon]
        height = new.nearest(crossing.position).z
        number = crossing.polygon
        bend = abs(new.slope_x - old.slope_x) + abs(new.slope_y - old.slope_y) + abs(height - crossing.position.z)
        if bend > 1e-3:
            _append_point(points, crossing.position.with_z(max(height, crossing.position.z)))
    _append_point(points, end)


@jit
def _append_point(points: Mut[Buffer[Vec3]], point: Vec3) -> None:
    if (point - points[len(points) - 1]).flat() != Vec3(0, 0, 0):
        points.append(point)
