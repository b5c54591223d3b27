"""Pulling the steps of a search tight, into the corners that a body really has to turn at."""

from warband.kernel import Buffer, Mut, Vec3, f32, i32, jit, struct
from warband.spatial.navigation.search import SIGHT
from warband.spatial.navigation.steps import NO_LINK, Steps
from warband.spatial.navigation.surface import NOWHERE, Place, Surface

LONG_SIGHT = 8 * SIGHT
_MOST_HALVINGS = 12
_ROUGHLY = 0.05  # a corner may be wide by this share of its shorter leg, which adds next to nothing to the way


@struct
class Corner:
    place: Place
    onward: i32  # the patch whose exit is in sight from it. NOWHERE at the goal, and at the start of a link
    link: i32 = NO_LINK


@jit(inline=False)
def next_corner(surface: Surface, steps: Steps, start: Place, onward: int, sight: int) -> Corner:
    """The first corner from a place that sees the exit of `onward`, as any place in that patch does.

    It looks across at most `sight` patches, and makes a slight corner where that runs out.
    """
    step = steps[onward]
    while step.anchor != NOWHERE and step.link == NO_LINK:
        turn, beyond = Place(step.exit, onward), Place(steps[step.anchor].exit, step.anchor)
        if not surface.sees(start, beyond.position, sight):
            # Slide the turn along its way out, then back along its way in, until both lines graze the obstacle.
            turn = _furthest_seen(surface, start, turn, beyond.position, sight)
            return Corner(_furthest_seen(surface, beyond, turn, start.position, sight), step.anchor)
        onward = step.anchor
        step = steps[onward]
    return Corner(Place(step.exit, onward), NOWHERE, step.link)


@jit(inline=False)
def _furthest_seen(surface: Surface, eye: Place, seen: Place, hidden: Vec3, sight: int) -> Place:
    """How far along a free line a point can go and stay in sight, roughly."""
    first, best, way = seen.position, Place(seen.position, seen.patch), (hidden - seen.position).flat()
    length = way.length()
    low, high = f32(0), length
    tolerance = max(surface.cell, _ROUGHLY * min(length, (first - eye.position).length()))
    for attempt in range(_MOST_HALVINGS):
        if high - low <= tolerance:
            break
        middle = (low + high) * 0.5 if attempt else tolerance  # often it is at the corner already
        trial = surface.walk(best, first + way * (middle / length), sight)
        if surface.sees(eye, trial.position, sight):
            best, low = trial, middle
        else:
            high = middle
    return best


@jit(inline=False)
def trace(surface: Surface, steps: Steps, start: Place, points: Mut[Buffer[Vec3]]) -> None:
    """Append the whole way from a settled patch, after its start."""
    here, onward = Place(start.position, start.patch), start.patch
    while True:
        corner = next_corner(surface, steps, here, onward, LONG_SIGHT)
        trace_leg(surface, here, corner.place.position, points)
        here, onward = corner.place, corner.onward
        if corner.link != NO_LINK:
            landing = surface.links[corner.link].landing
            here, onward = Place(landing.position, landing.patch), landing.patch
            points.append(here.position)
        elif onward == NOWHERE:
            return


@jit(inline=False)
def trace_leg(surface: Surface, start: Place, end: Vec3, points: Mut[Buffer[Vec3]]) -> None:
    """Append the points at which the floor bends under a straight walk, and then its end."""
    number = start.patch
    while True:
        crossing = surface.cross(number, start.position, end)
        if crossing.patch == NOWHERE:
            break
        old, new = surface.patches[number], surface.patches[crossing.patch]
        height, number = new.nearest(crossing.position).z, crossing.patch
        bend = abs(new.slope_x - old.slope_x) + abs(new.slope_y - old.slope_y) + abs(height - crossing.position.z)
        if bend > 1e-3:
            points.append(crossing.position.with_z(max(height, crossing.position.z)))
    points.append(end)
