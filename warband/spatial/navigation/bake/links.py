"""Finding off-mesh links: probing outwards from each polygon's sides for a floor that a drop or a jump reaches."""

import math

from warband.kernel import EMPTY, Buffer, Mut, Point, Vec3, f32, jit, native, struct
from warband.spatial.collision.geometry import Geometry
from warband.spatial.collision.shapes import Capsule
from warband.spatial.navigation.navmesh import FAR, NO_POLYGON, AgentSize, NavMesh, NavPoint, OffMeshLink, Polygon

_SAMPLE_SPACING = 4  # cells between the samples along a side
_DROP_SPEED = 1.5  # m/s
_SAFETY_FACTOR = 0.9  # the fraction of the jump height and of the top speed that a link may need
_MAX_LINK_LENGTH = 20.0  # metres
_ARC_SEGMENTS = 6  # straight sweeps that approximate a jump's arc
_MAX_RUN_UP_POLYGONS = 64


@struct
class LinkList:
    found: Buffer[OffMeshLink] = EMPTY


@native
def find_links(links: Mut[LinkList], navmesh: NavMesh, geometry: Geometry, agent: AgentSize) -> None:
    for number in range(len(navmesh.polygons)):
        polygon = navmesh.polygons[number]
        out = Vec3(1, 0, 0)
        for _ in range(4):
            first, count = _samples_along_side(polygon, out, navmesh.cell)
            for step in range(count):
                along = Vec3(abs(out.y), abs(out.x), 0) * (step * _SAMPLE_SPACING * navmesh.cell)
                ledge = NavPoint(polygon.nearest(first + along), number)
                if navmesh.raycast(ledge, ledge.position + out * navmesh.cell, 2).polygon == number:
                    _add_links_from(links, navmesh, geometry, agent, ledge, out)
            out = Vec3(-out.y, out.x, 0)


@jit
def _samples_along_side(polygon: Polygon, out: Vec3, cell: f32) -> tuple[Vec3, int]:
    """The first sample point on a side, and the number of samples. A small isolated polygon always gets one."""
    low, high = (polygon.south, polygon.north) if out.x != 0 else (polygon.west, polygon.east)
    spacing = _SAMPLE_SPACING * cell
    first = math.ceil(low / spacing)
    count = math.floor(high / spacing) + 1 - first
    along = first * spacing
    if count == 0 and polygon.end_neighbour - polygon.first_neighbour < 2:
        count = 1
        along = (low + high) * 0.5
    return out * FAR + Vec3(abs(out.y), abs(out.x), 0) * along, count


@jit(inline=False)
def _add_links_from(
    links: Mut[LinkList], navmesh: NavMesh, geometry: Geometry, agent: AgentSize, ledge: NavPoint, out: Vec3
) -> None:
    """Add links to the nearest higher floor, the nearest at about the same height, and the nearest lower one."""
    highest = _SAFETY_FACTOR * agent.jump_speed * agent.jump_speed / (2 * agent.gravity)
    for band in range(3):
        low = agent.step_height if band == 0 else -agent.step_height if band == 1 else -agent.max_drop
        high = highest if band == 0 else min(agent.step_height, highest) if band == 1 else -agent.step_height
        if low >= high:
            continue
        furthest = min(max(agent.speed * _flight_time(agent, low), navmesh.snap_distance * 2), _MAX_LINK_LENGTH)
        landing = _find_landing(navmesh, ledge.position, out * furthest, low, high)
        if landing.polygon != NO_POLYGON:
            link = _drop_link(navmesh, geometry, agent, ledge, landing) if band == 2 else _no_link()
            if link.speed == 0 and agent.jump_speed > 0:
                link = _jump_link(navmesh, geometry, agent, ledge, landing)
            if link.speed > 0:
                links.found.append(link)


@jit
def _no_link() -> OffMeshLink:
    return OffMeshLink(NavPoint(), NavPoint(), f32(0), f32(0), False)


@jit
def _flight_time(agent: AgentSize, rise: f32) -> f32:
    """The seconds until a jump descends to `rise` above its take-off."""
    return (agent.jump_speed + math.sqrt(max(agent.jump_speed**2 - 2 * agent.gravity * rise, 0.0))) / agent.gravity


@jit
def _find_landing(navmesh: NavMesh, start: Vec3, probe: Vec3, low: f32, high: f32) -> NavPoint:
    """A point one cell onto the first polygon that a probe meets, between these heights above its start."""
    best = NavPoint()
    nearest = f32(FAR)
    out = probe.normalized()
    middle = Point(start.x, start.y, start.z + (low + high) * 0.5)
    for number in navmesh.bvh.along(middle, Vec3(0, 0, (high - low) * 0.5), probe):
        polygon = navmesh.polygons[number]
        offset = polygon.nearest(start) - start
        ahead = offset.dot(out)
        if 0 < ahead < nearest and low <= offset.z <= high and offset.cross(out).z == 0:
            best = NavPoint(start + offset, number)
            nearest = ahead
    if best.polygon == NO_POLYGON:
        return best
    edge = NavPoint(navmesh.polygons[best.polygon].nearest(start), best.polygon)
    return navmesh.raycast(edge, best.position + out * navmesh.cell, 4)


@jit
def _drop_link(
    navmesh: NavMesh, geometry: Geometry, agent: AgentSize, ledge: NavPoint, landing: NavPoint
) -> OffMeshLink:
    """The link for walking slowly off a ledge, onto floor that extends as far as the fall carries."""
    offset = landing.position - ledge.position
    out = offset.flat().normalized()
    distance = offset.flat().length()
    speed = min(f32(_DROP_SPEED), agent.speed)
    carried = speed * math.sqrt(2 * abs(offset.z) / agent.gravity) + navmesh.snap_distance
    furthest = ledge.position + out * max(carried, distance)
    stop = navmesh.raycast(landing, furthest, _MAX_RUN_UP_POLYGONS).position
    if distance > 2 * navmesh.snap_distance:
        return _no_link()
    ends_early = (stop - furthest).flat().length() > navmesh.cell
    if ends_early and _is_sweep_clear(navmesh, geometry, agent, stop, out * navmesh.snap_distance):
        return _no_link()  # the floor ends too soon, and not at a wall
    over = ledge.position + offset.flat()
    can_walk_off = _is_sweep_clear(navmesh, geometry, agent, ledge.position, offset.flat())
    if can_walk_off and _is_sweep_clear(navmesh, geometry, agent, over, Vec3(0, 0, offset.z)):
        return OffMeshLink(ledge, landing, f32(0), speed, False)
    return _no_link()


@jit
def _jump_link(
    navmesh: NavMesh, geometry: Geometry, agent: AgentSize, ledge: NavPoint, landing: NavPoint
) -> OffMeshLink:
    """The link for a jump. It takes off short of the ledge, and further back for a climb, to gain height in time."""
    offset = landing.position - ledge.position
    out = offset.flat().normalized()
    set_back = navmesh.cell + max(offset.z, 0.0) * 1.5
    take_off = navmesh.raycast(ledge, ledge.position - out * set_back, _MAX_RUN_UP_POLYGONS)
    offset = landing.position - take_off.position
    seconds = _flight_time(agent, offset.z)
    speed = offset.flat().length() / seconds
    if speed > _SAFETY_FACTOR * agent.speed or 2 * agent.gravity * offset.z > _SAFETY_FACTOR * agent.jump_speed**2:
        return _no_link()
    run_up = speed * speed / (2 * agent.acceleration) + 2 * navmesh.cell
    start = navmesh.raycast(take_off, take_off.position - out * run_up, _MAX_RUN_UP_POLYGONS)
    if (take_off.position - start.position).flat().length() < run_up - 0.1 * navmesh.cell:
        return _no_link()
    here = take_off.position
    for chord in range(1, _ARC_SEGMENTS + 1):
        time = seconds * f32(chord) / _ARC_SEGMENTS
        rise = (agent.jump_speed - 0.5 * agent.gravity * time) * time
        there = take_off.position + out * (speed * time) + Vec3(0, 0, rise)
        lift = f32(0.1) if chord in (1, _ARC_SEGMENTS) else f32(0)
        if not _is_sweep_clear(navmesh, geometry, agent, here, there - here, lift):
            return _no_link()
        here = there
    return OffMeshLink(start, landing, run_up, speed, True)


@jit(inline=False)
def _is_sweep_clear(
    navmesh: NavMesh, geometry: Geometry, agent: AgentSize, start: Vec3, move: Vec3, lift: f32 = 0.1
) -> bool:
    """Whether a sweep is clear. `lift` is the fraction of the height left off the foot, as polygons are approximate."""
    foot = navmesh.origin + start + Vec3(0, 0, lift * agent.height)
    return not geometry.sweep(Capsule(foot, agent.radius, agent.height * (1 - lift)), move).found
