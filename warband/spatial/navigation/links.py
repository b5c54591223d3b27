"""Finding links: from along each patch's sides, look straight out for a floor that a drop or a jump would reach."""

import math

from warband.kernel import EMPTY, Buffer, Mut, Point, Vec3, f32, jit, native, struct
from warband.spatial.geometry import Geometry
from warband.spatial.navigation.surface import FAR, NOWHERE, Link, Patch, Physique, Place, Surface
from warband.spatial.shapes import Capsule

_SPACING = 4  # cells between the places that are tried along a side
_STEPPING_OFF = 1.5  # m/s
_SPARE = 0.9  # the share of a jump's height and of the top speed that a link may need
_LONGEST = 20.0  # metres
_CHORDS = 6  # in which a jump's arc is checked
_RUN_UP_PATCHES = 64


@struct
class Links:
    found: Buffer[Link] = EMPTY


@native
def find_links(links: Mut[Links], surface: Surface, geometry: Geometry, body: Physique) -> None:
    for number in range(len(surface.patches)):
        patch, out = surface.patches[number], Vec3(1, 0, 0)
        for _ in range(4):
            first, count = _places_along(patch, out, surface.cell)
            for step in range(count):
                along = Vec3(abs(out.y), abs(out.x), 0) * (step * _SPACING * surface.cell)
                brink = Place(patch.nearest(first + along), number)
                if surface.walk(brink, brink.position + out * surface.cell, 2).patch == number:
                    _try_from(links, surface, geometry, body, brink, out)
            out = Vec3(-out.y, out.x, 0)


@jit
def _places_along(patch: Patch, out: Vec3, cell: f32) -> tuple[Vec3, int]:
    """The first place to try on a side, and how many there are. A small perch gets one, wherever it lies."""
    low, high = (patch.south, patch.north) if out.x != 0 else (patch.west, patch.east)
    spacing = _SPACING * cell
    first = math.ceil(low / spacing)
    count, along = math.floor(high / spacing) + 1 - first, first * spacing
    if count == 0 and patch.end_neighbour - patch.first_neighbour < 2:
        count, along = 1, (low + high) * 0.5
    return out * FAR + Vec3(abs(out.y), abs(out.x), 0) * along, count


@jit(inline=False)
def _try_from(links: Mut[Links], surface: Surface, geometry: Geometry, body: Physique, brink: Place, out: Vec3) -> None:
    """Link to the nearest floor that is higher, the nearest that is level, and the nearest that is lower."""
    highest = _SPARE * body.jump_speed * body.jump_speed / (2 * body.gravity)
    for band in range(3):
        low = body.step if band == 0 else -body.step if band == 1 else -body.longest_drop
        high = highest if band == 0 else min(body.step, highest) if band == 1 else -body.step
        if low >= high:
            continue
        furthest = min(max(body.speed * _flight_time(body, low), surface.reach * 2), _LONGEST)
        landing = _nearest_floor(surface, brink.position, out * furthest, low, high)
        if landing.patch != NOWHERE:
            link = _drop(surface, geometry, body, brink, landing) if band == 2 else _no_link()
            if link.speed == 0 and body.jump_speed > 0:
                link = _jump(surface, geometry, body, brink, landing)
            if link.speed > 0:
                links.found.append(link)


@jit
def _no_link() -> Link:
    return Link(Place(), Place(), f32(0), f32(0), False)


@jit
def _flight_time(body: Physique, rise: f32) -> f32:
    """Of a jump, until it comes down to this height."""
    return (body.jump_speed + math.sqrt(max(body.jump_speed**2 - 2 * body.gravity * rise, 0.0))) / body.gravity


@jit
def _nearest_floor(surface: Surface, start: Vec3, look: Vec3, low: f32, high: f32) -> Place:
    """A place a little way onto the first patch that a line meets, between these heights above its start."""
    best, least, out = Place(), f32(FAR), look.normalized()
    middle = Point(start.x, start.y, start.z + (low + high) * 0.5)
    for number in surface.index.along(middle, Vec3(0, 0, (high - low) * 0.5), look):
        patch = surface.patches[number]
        offset = patch.nearest(start) - start
        ahead = offset.dot(out)
        if 0 < ahead < least and low <= offset.z <= high and offset.cross(out).z == 0:
            best, least = Place(start + offset, number), ahead
    if best.patch == NOWHERE:
        return best
    return surface.walk(
        Place(surface.patches[best.patch].nearest(start), best.patch), best.position + out * surface.cell, 4
    )


@jit
def _drop(surface: Surface, geometry: Geometry, body: Physique, brink: Place, landing: Place) -> Link:
    """Walking slowly off a ledge, onto floor that goes on for as far as the fall carries."""
    way = landing.position - brink.position
    out, distance = way.flat().normalized(), way.flat().length()
    speed = min(f32(_STEPPING_OFF), body.speed)
    carried = speed * math.sqrt(2 * abs(way.z) / body.gravity) + surface.reach
    furthest = brink.position + out * max(carried, distance)
    stop = surface.walk(landing, furthest, _RUN_UP_PATCHES).position
    if distance > 2 * surface.reach:
        return _no_link()
    if (stop - furthest).flat().length() > surface.cell and _is_free(
        surface, geometry, body, stop, out * surface.reach
    ):
        return _no_link()  # the floor ends too soon, and not at a wall
    over = brink.position + way.flat()
    if _is_free(surface, geometry, body, brink.position, way.flat()) and _is_free(
        surface, geometry, body, over, Vec3(0, 0, way.z)
    ):
        return Link(brink, landing, f32(0), speed, False)
    return _no_link()


@jit
def _jump(surface: Surface, geometry: Geometry, body: Physique, brink: Place, landing: Place) -> Link:
    """Take off short of the brink, and further back before a climb, so as to be high enough on reaching it."""
    way = landing.position - brink.position
    out = way.flat().normalized()
    set_back = surface.cell + max(way.z, 0.0) * 1.5
    take_off = surface.walk(brink, brink.position - out * set_back, _RUN_UP_PATCHES)
    way = landing.position - take_off.position
    seconds = _flight_time(body, way.z)
    speed = way.flat().length() / seconds
    if speed > _SPARE * body.speed or 2 * body.gravity * way.z > _SPARE * body.jump_speed**2:
        return _no_link()
    run_up = speed * speed / (2 * body.acceleration) + 2 * surface.cell
    start = surface.walk(take_off, take_off.position - out * run_up, _RUN_UP_PATCHES)
    if (take_off.position - start.position).flat().length() < run_up - 0.1 * surface.cell:
        return _no_link()
    here = take_off.position
    for chord in range(1, _CHORDS + 1):
        time = seconds * f32(chord) / _CHORDS
        there = (
            take_off.position + out * (speed * time) + Vec3(0, 0, (body.jump_speed - 0.5 * body.gravity * time) * time)
        )
        if not _is_free(surface, geometry, body, here, there - here, f32(0.1) if chord in (1, _CHORDS) else f32(0)):
            return _no_link()
        here = there
    return Link(start, landing, run_up, speed, True)


@jit(inline=False)
def _is_free(surface: Surface, geometry: Geometry, body: Physique, start: Vec3, move: Vec3, lift: f32 = 0.1) -> bool:
    """`lift` is a share of the body's height that is left off its foot, as patches are only roughly on the floor."""
    foot = surface.origin + start + Vec3(0, 0, lift * body.height)
    return not geometry.sweep(Capsule(foot, body.radius, body.height * (1 - lift)), move).found
