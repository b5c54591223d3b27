"""Finding off-mesh links: probing outwards from each polygon's sides for a floor that a drop or a jump reaches."""

import math

from warband.kernel import EMPTY, Buffer, Mut, Point, Vec3, f32, jit, native, struct
from warband.spatial.geometry import Geometry
from warband.spatial.navigation.surface import FAR, NOWHERE, Link, Patch, Physique, Place, Surface
from warband.spatial.shapes import Capsule

_SPACING = 4  # cells between the samples along a side
_STEPPING_OFF = 1.5  # m/s
_SPARE = 0.9  # the fraction of the jump height and of the top speed that a link may need
_LONGEST = 20.0  # metres
_CHORDS = 6  # straight sweeps that approximate a jump's arc
_RUN_UP_PATCHES = 64


@struct
class Links:
    found: Buffer[Link] = EMPTY


@native
def find_links(links: Mut[Links], navmesh: Surface, geometry: Geometry, agent: Physique) -> None:
    for number in range(len(navmesh.patches)):
        polygon = navmesh.patches[number]
        out = Vec3(1, 0, 0)
        for _ in range(4):
            first, count = _places_along(polygon, out, navmesh.cell)
            for step in range(count):
                along = Vec3(abs(out.y), abs(out.x), 0) * (step * _SPACING * navmesh.cell)
                ledge = Place(polygon.nearest(first + along), number)
                if navmesh.walk(ledge, ledge.position + out * navmesh.cell, 2).patch == number:
                    _try_from(links, navmesh, geometry, agent, ledge, out)
            out = Vec3(-out.y, out.x, 0)


@jit
def _places_along(polygon: Patch, out: Vec3, cell: f32) -> tuple[Vec3, int]:
    """The first sample point on a side, and the number of samples. A small isolated polygon always gets one."""
    low, high = (polygon.south, polygon.north) if out.x != 0 else (polygon.west, polygon.east)
    spacing = _SPACING * cell
    first = math.ceil(low / spacing)
    count = math.floor(high / spacing) + 1 - first
    along = first * spacing
    if count == 0 and polygon.end_neighbour - polygon.first_neighbour < 2:
        count = 1
        along = (low + high) * 0.5
    return out * FAR + Vec3(abs(out.y), abs(out.x), 0) * along, count


@jit(inline=False)
def _try_from(
    links: Mut[Links], navmesh: Surface, geometry: Geometry, agent: Physique, ledge: Place, out: Vec3
) -> None:
    """Add links to the nearest higher floor, the nearest at about the same height, and the nearest lower one."""
    highest = _SPARE * agent.jump_speed * agent.jump_speed / (2 * agent.gravity)
    for band in range(3):
        low = agent.step if band == 0 else -agent.step if band == 1 else -agent.longest_drop
        high = highest if band == 0 else min(agent.step, highest) if band == 1 else -agent.step
        if low >= high:
            continue
        furthest = min(max(agent.speed * _flight_time(agent, low), navmesh.reach * 2), _LONGEST)
        landing = _nearest_floor(navmesh, ledge.position, out * furthest, low, high)
        if landing.patch != NOWHERE:
            link = _drop(navmesh, geometry, agent, ledge, landing) if band == 2 else _no_link()
            if link.speed == 0 and agent.jump_speed > 0:
                link = _jump(navmesh, geometry, agent, ledge, landing)
            if link.speed > 0:
                links.found.append(link)


@jit
def _no_link() -> Link:
    return Link(Place(), Place(), f32(0), f32(0), False)


@jit
def _flight_time(agent: Physique, rise: f32) -> f32:
    """The seconds until a jump descends to `rise` above its take-off."""
    return (agent.jump_speed + math.sqrt(max(agent.jump_speed**2 - 2 * agent.gravity * rise, 0.0))) / agent.gravity


@jit
def _nearest_floor(navmesh: Surface, start: Vec3, probe: Vec3, low: f32, high: f32) -> Place:
    """A point one cell onto the first polygon that a probe meets, between these heights above its start."""
    best = Place()
    nearest = f32(FAR)
    out = probe.normalized()
    middle = Point(start.x, start.y, start.z + (low + high) * 0.5)
    for number in navmesh.index.along(middle, Vec3(0, 0, (high - low) * 0.5), probe):
        polygon = navmesh.patches[number]
        offset = polygon.nearest(start) - start
        ahead = offset.dot(out)
        if 0 < ahead < nearest and low <= offset.z <= high and offset.cross(out).z == 0:
            best = Place(start + offset, number)
            nearest = ahead
    if best.patch == NOWHERE:
        return best
    return navmesh.walk(
        Place(navmesh.patches[best.patch].nearest(start), best.patch), best.position + out * navmesh.cell, 4
    )


@jit
def _drop(navmesh: Surface, geometry: Geometry, agent: Physique, ledge: Place, landing: Place) -> Link:
    """The link for walking slowly off a ledge, onto floor that extends as far as the fall carries."""
    offset = landing.position - ledge.position
    out = offset.flat().normalized()
    distance = offset.flat().length()
    speed = min(f32(_STEPPING_OFF), agent.speed)
    carried = speed * math.sqrt(2 * abs(offset.z) / agent.gravity) + navmesh.reach
    furthest = ledge.position + out * max(carried, distance)
    stop = navmesh.walk(landing, furthest, _RUN_UP_PATCHES).position
    if distance > 2 * navmesh.reach:
        return _no_link()
    if (stop - furthest).flat().length() > navmesh.cell and _is_free(
        navmesh, geometry, agent, stop, out * navmesh.reach
    ):
        return _no_link()  # the floor ends too soon, and not at a wall
    over = ledge.position + offset.flat()
    if _is_free(navmesh, geometry, agent, ledge.position, offset.flat()) and _is_free(
        navmesh, geometry, agent, over, Vec3(0, 0, offset.z)
    ):
        return Link(ledge, landing, f32(0), speed, False)
    return _no_link()


@jit
def _jump(navmesh: Surface, geometry: Geometry, agent: Physique, ledge: Place, landing: Place) -> Link:
    """The link for a jump. It takes off short of the ledge, and further back for a climb, to gain height in time."""
    offset = landing.position - ledge.position
    out = offset.flat().normalized()
    set_back = navmesh.cell + max(offset.z, 0.0) * 1.5
    take_off = navmesh.walk(ledge, ledge.position - out * set_back, _RUN_UP_PATCHES)
    offset = landing.position - take_off.position
    seconds = _flight_time(agent, offset.z)
    speed = offset.flat().length() / seconds
    if speed > _SPARE * agent.speed or 2 * agent.gravity * offset.z > _SPARE * agent.jump_speed**2:
        return _no_link()
    run_up = speed * speed / (2 * agent.acceleration) + 2 * navmesh.cell
    start = navmesh.walk(take_off, take_off.position - out * run_up, _RUN_UP_PATCHES)
    if (take_off.position - start.position).flat().length() < run_up - 0.1 * navmesh.cell:
        return _no_link()
    here = take_off.position
    for chord in range(1, _CHORDS + 1):
        time = seconds * f32(chord) / _CHORDS
        there = (
            take_off.position
            + out * (speed * time)
            + Vec3(0, 0, (agent.jump_speed - 0.5 * agent.gravity * time) * time)
        )
        if not _is_free(navmesh, geometry, agent, here, there - here, f32(0.1) if chord in (1, _CHORDS) else f32(0)):
            return _no_link()
        here = there
    return Link(start, landing, run_up, speed, True)


@jit(inline=False)
def _is_free(navmesh: Surface, geometry: Geometry, agent: Physique, start: Vec3, move: Vec3, lift: f32 = 0.1) -> bool:
    """Whether a sweep is clear. `lift` is the fraction of the height left off the foot, as polygons are approximate."""
    foot = navmesh.origin + start + Vec3(0, 0, lift * agent.height)
    return not geometry.sweep(Capsule(foot, agent.radius, agent.height * (1 - lift)), move).found
