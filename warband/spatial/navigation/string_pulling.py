"""String pulling: turning a search's nodes into the corners at which an agent really has to turn."""

from warband.kernel import Buffer, Mut, Vec3, f32, i32, jit, struct
from warband.spatial.navigation.navmesh import NO_LINK, NO_POLYGON, NavMesh, NavPoint
from warband.spatial.navigation.search import MAX_SIGHT_POLYGONS, NodeTable

MAX_CORNER_POLYGONS = 8 * MAX_SIGHT_POLYGONS  # that a line-of-sight test to a corner may cross
_MAX_BISECTIONS = 12
_CORNER_TOLERANCE = 0.05  # a corner may be wide by this fraction of its shorter leg, which barely lengthens the path


@struct
class Corner:
    """A point at which a path turns, ends or takes a link."""

    point: NavPoint
    next_polygon: i32  # the one whose exit is in line of sight. NO_POLYGON at the goal, and at the start of a link
    link: i32 = NO_LINK


@jit(inline=False)
def find_next_corner(navmesh: NavMesh, nodes: NodeTable, start: NavPoint, polygon: int, max_polygons: int) -> Corner:
    """The first corner from a point in line of sight of the exit of `polygon`, as any point in that polygon is.

    Line-of-sight tests cross at most `max_polygons`. Where that limit is reached, the result is a slight extra corner.
    """
    node = nodes[polygon]
    while node.parent != NO_POLYGON and node.link == NO_LINK:
        turn = NavPoint(node.exit, polygon)
        beyond = NavPoint(nodes[node.parent].exit, node.parent)
        if not navmesh.has_line_of_sight(start, beyond.position, max_polygons):
            # Slide the turn along its outgoing leg, then back along its incoming one, until both graze the obstacle.
            turn = _furthest_visible(navmesh, start, turn, beyond.position, max_polygons)
            return Corner(_furthest_visible(navmesh, beyond, turn, start.position, max_polygons), node.parent)
        polygon = node.parent
        node = nodes[polygon]
    return Corner(NavPoint(node.exit, polygon), NO_POLYGON, node.link)


@jit(inline=False)
def _furthest_visible(navmesh: NavMesh, eye: NavPoint, visible: NavPoint, hidden: Vec3, max_polygons: int) -> NavPoint:
    """The furthest point from `visible` towards `hidden` that is in line of sight of `eye`, by bisection."""
    first = visible.position
    best = NavPoint(visible.position, visible.polygon)
    direction = (hidden - visible.position).flat()
    length = direction.length()
    low, high = f32(0), length
    tolerance = max(navmesh.cell, _CORNER_TOLERANCE * min(length, (first - eye.position).length()))
    for attempt in range(_MAX_BISECTIONS):
        if high - low <= tolerance:
            break
        middle = (low + high) * 0.5 if attempt else tolerance  # often it is at the corner already
        trial = navmesh.raycast(best, first + direction * (middle / length), max_polygons)
        if navmesh.has_line_of_sight(eye, trial.position, max_polygons):
            best = trial
            low = middle
        else:
            high = middle
    return best


@jit(inline=False)
def append_path(navmesh: NavMesh, nodes: NodeTable, start: NavPoint, points: Mut[Buffer[Vec3]]) -> None:
    """Append the whole path from a point in a closed polygon, without that point."""
    here = NavPoint(start.position, start.polygon)
    polygon = start.polygon
    while True:
        corner = find_next_corner(navmesh, nodes, here, polygon, MAX_CORNER_POLYGONS)
        append_leg(navmesh, here, corner.point.position, points)
        here = corner.point
        polygon = corner.next_polygon
        if corner.link != NO_LINK:
            landing = navmesh.links[corner.link].landing
            here = NavPoint(landing.position, landing.polygon)
            polygon = landing.polygon
            points.append(here.position)
        elif polygon == NO_POLYGON:
            return


@jit(inline=False)
def append_leg(navmesh: NavMesh, start: NavPoint, end: Vec3, points: Mut[Buffer[Vec3]]) -> None:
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
            points.append(crossing.position.with_z(max(height, crossing.position.z)))
    points.append(end)
