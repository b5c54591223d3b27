"""String pulling: turning a search's nodes into the corners at which an agent really has to turn."""

from warband.kernel import Buffer, Mut, Vec3, f32, i32, jit, struct
from warband.spatial.navigation.search import SIGHT
from warband.spatial.navigation.steps import NO_LINK, Steps
from warband.spatial.navigation.surface import NOWHERE, Place, Surface

LONG_SIGHT = 8 * SIGHT  # polygons
_MOST_HALVINGS = 12
_ROUGHLY = 0.05  # a corner may be wide by this fraction of its shorter leg, which barely lengthens the path


@struct
class Corner:
    place: Place
    onward: i32  # the one whose exit is in line of sight. NO_POLYGON at the goal, and at the start of a link
    link: i32 = NO_LINK


@jit(inline=False)
def next_corner(navmesh: Surface, nodes: Steps, start: Place, polygon: int, max_polygons: int) -> Corner:
    """The first corner from a point in line of sight of the exit of `polygon`, as any point in that polygon is.

    Line-of-sight tests cross at most `max_polygons`. Where that limit is reached, the result is a slight extra corner.
    """
    node = nodes[polygon]
    while node.anchor != NOWHERE and node.link == NO_LINK:
        turn = Place(node.exit, polygon)
        beyond = Place(nodes[node.anchor].exit, node.anchor)
        if not navmesh.sees(start, beyond.position, max_polygons):
            # Slide the turn along its outgoing leg, then back along its incoming one, until both graze the obstacle.
            turn = _furthest_seen(navmesh, start, turn, beyond.position, max_polygons)
            return Corner(_furthest_seen(navmesh, beyond, turn, start.position, max_polygons), node.anchor)
        polygon = node.anchor
        node = nodes[polygon]
    return Corner(Place(node.exit, polygon), NOWHERE, node.link)


@jit(inline=False)
def _furthest_seen(navmesh: Surface, eye: Place, visible: Place, hidden: Vec3, max_polygons: int) -> Place:
    """The furthest point from `visible` towards `hidden` that is in line of sight of `eye`, by bisection."""
    first = visible.position
    best = Place(visible.position, visible.patch)
    direction = (hidden - visible.position).flat()
    length = direction.length()
    low, high = f32(0), length
    tolerance = max(navmesh.cell, _ROUGHLY * min(length, (first - eye.position).length()))
    for attempt in range(_MOST_HALVINGS):
        if high - low <= tolerance:
            break
        middle = (low + high) * 0.5 if attempt else tolerance  # often it is at the corner already
        trial = navmesh.walk(best, first + direction * (middle / length), max_polygons)
        if navmesh.sees(eye, trial.position, max_polygons):
            best = trial
            low = middle
        else:
            high = middle
    return best


@jit(inline=False)
def trace(navmesh: Surface, nodes: Steps, start: Place, points: Mut[Buffer[Vec3]]) -> None:
    """Append the whole path from a point in a closed polygon, without that point."""
    here = Place(start.position, start.patch)
    polygon = start.patch
    while True:
        corner = next_corner(navmesh, nodes, here, polygon, LONG_SIGHT)
        trace_leg(navmesh, here, corner.place.position, points)
        here = corner.place
        polygon = corner.onward
        if corner.link != NO_LINK:
            landing = navmesh.links[corner.link].landing
            here = Place(landing.position, landing.patch)
            polygon = landing.patch
            points.append(here.position)
        elif polygon == NOWHERE:
            return


@jit(inline=False)
def trace_leg(navmesh: Surface, start: Place, end: Vec3, points: Mut[Buffer[Vec3]]) -> None:
    """Append the points at which the floor bends under a straight walk, and then its end."""
    number = start.patch
    while True:
        crossing = navmesh.cross(number, start.position, end)
        if crossing.patch == NOWHERE:
            break
        old, new = navmesh.patches[number], navmesh.patches[crossing.patch]
        height = new.nearest(crossing.position).z
        number = crossing.patch
        bend = abs(new.slope_x - old.slope_x) + abs(new.slope_y - old.slope_y) + abs(height - crossing.position.z)
        if bend > 1e-3:
            points.append(crossing.position.with_z(max(height, crossing.position.z)))
    points.append(end)
