"""The search for a way by platforms. A dock is a place and a time at which a body can walk between one and the navmesh.

The docks are found by trying poses along each platform's path. Then they are ranked by the rides that are left from
each to the goal, and the route is the first of those rides.
"""

import math

from warband.components.off_mesh import Dock, OffMeshEnd, OffMeshStage
from warband.ecs import Point, Vec3, assign, f32, f64, jit
from warband.spatial import Capsule
from warband.spatial.navigation.navmesh import FAR, NO_POLYGON
from warband.systems.navigation.location import compass_direction
from warband.systems.navigation.off_mesh.probes import (
    SKIN,
    WORK_PER_SWEEP,
    ProbeParams,
    floor_at,
    is_walk,
    is_walk_from_start,
    is_walk_to_goal,
    to_world,
)
from warband.systems.navigation.off_mesh.requests import platform_under

MAX_DOCKS = 1024

_POSE_SPACING = 0.4  # metres
_MAX_POSES_PER_LEG = 256
_MAX_DECKS = 6  # surfaces, one under another, that are tried for the one to stand on
_MAX_GAP = 0.9  # times the body's radius, between a deck and the floor
_NO_DOCK = -1


@jit(inline=False)
def begin_docks(params: ProbeParams) -> None:
    params.search.docks.clear()
    params.search.stage = OffMeshStage.FINDING_DOCKS


@jit(inline=False)
def find_docks(params: ProbeParams) -> None:
    """Try one more pose of a platform. Its stops come first, and then the poses between them."""
    search = params.search
    platforms = params.terrain.platforms
    if search.item >= len(platforms.rows):
        search.stage = OffMeshStage.RANKING_DOCKS
        search.cursor = -1
        return
    has_pose, seconds = _nth_pose(search.item, search.cursor, params)
    search.cursor += 1
    if not has_pose:
        search.item += 1
        search.cursor = 0
        return
    has_deck, middle = _middle_of_deck(search.item, seconds, params)
    for eighth in range(8 if has_deck else 0):
        _try_dock(search.item, seconds, middle, compass_direction(eighth), params)


@jit
def _nth_pose(platform: int, number: int, params: ProbeParams) -> tuple[bool, f64]:
    """Whether a platform has so many poses, and the time of that one. The way back has those of the way out."""
    row = params.terrain.platforms.rows[platform]
    legs = params.terrain.platforms.legs[row.first_leg : row.end_leg]
    params.search.work += len(legs)
    if number < len(legs):
        return True, legs[number].start
    number -= len(legs)
    for leg in range(len(legs) - 1):
        length = (legs[leg + 1].position - legs[leg].position).length()
        between = min(math.ceil(length / _POSE_SPACING), _MAX_POSES_PER_LEG) - 1
        if number < between and legs[leg].start < 0.5 * row.period:
            return True, legs[leg].start + (legs[leg + 1].start - legs[leg].start) * (number + 1) / (between + 1)
        number -= max(between, 0)
    return False, 0.0


@jit(inline=False)
def _middle_of_deck(platform: int, seconds: f64, params: ProbeParams) -> tuple[bool, Point]:
    """The lowest place over a platform's centre at which the body can stand on it."""
    platforms = params.terrain.platforms
    size = params.navmeshes.sizes[params.search.query.navmesh_row]
    row = platforms.rows[platform]
    centre = platforms.pose(platform, seconds).to_world_point(Point(0, 0, 0))
    above = centre.with_z(row.high.z + 1)
    found, middle = False, centre
    for _ in range(_MAX_DECKS):
        params.search.work += WORK_PER_SWEEP
        hit = platforms.ray(seconds, above, Vec3(0, 0, row.low.z - 1 - above.z))
        if not hit.found:
            break
        above = hit.point - Vec3(0, 0, SKIN)
        body = Capsule(hit.point + Vec3(0, 0, SKIN), size.radius, size.height)
        if hit.platform == platform and not platforms.overlap(seconds, body).found:
            found, middle = True, hit.point
    return found, middle


@jit(inline=False)
def _try_dock(platform: int, seconds: f64, middle: Point, direction: Vec3, params: ProbeParams) -> None:
    """Add a dock, if a straight walk from the middle of the deck comes to floor that has none with this platform."""
    search = params.search
    navmesh = params.navmeshes.meshes[search.query.navmesh_row]
    size = params.navmeshes.sizes[search.query.navmesh_row]
    row = params.terrain.platforms.rows[platform]
    stride = 0.5 * size.radius
    reach = Vec3(0, 0, size.step_height + SKIN)
    here = edge = middle
    ashore = gap = f32(0)
    for _ in range(min(int((row.high - row.low).length() / stride) + 16, 1024)):
        here += direction * stride
        search.work += 2
        hit = params.terrain.ray(here + reach, reach * -2, seconds)
        gap += f32(0) if hit.found else stride
        if gap > _MAX_GAP * size.radius or (hit.found and hit.normal.z < size.min_normal_z):
            return
        here = hit.point if hit.found else here
        edge = here if hit.platform == platform else edge
        ashore = (here - edge).flat().length()
        if ashore > size.radius + navmesh.snap_distance:
            break
    shore = floor_at(here - navmesh.origin, navmesh.cell, params)
    if shore.polygon == NO_POLYGON or len(search.docks) >= MAX_DOCKS or ashore == 0:
        return
    for dock in search.docks:
        is_known = dock.platform == platform and is_walk(dock.shore, shore.position, params)
        if is_known and is_walk(shore.position, dock.shore, params):
            return
    search.work += WORK_PER_SWEEP
    start = Point(middle.x, middle.y, max(middle.z, here.z))
    body = Capsule(start + reach, size.radius - SKIN, max(size.height - size.step_height, 2 * size.radius))
    if not params.terrain.sweep(body, (here - start).flat(), seconds).found:
        pose = params.terrain.platforms.pose(platform, seconds)
        deck = edge - direction * min(1.25 * size.radius, (edge - middle).length())
        on_deck = pose.to_local_point(deck) - Point(0, 0, 0)
        in_middle = pose.to_local_point(middle) - Point(0, 0, 0)
        search.docks.append(Dock(shore.position, deck - navmesh.origin, on_deck, in_middle, platform))


@jit(inline=False)
def rank_docks(params: ProbeParams) -> None:
    """Take one more step of a breadth-first search from the goal. The docks to get off at are sorted to the front."""
    search = params.search
    docks = search.docks
    if search.cursor < 0:
        search.item = 0
        search.cursor = 0
        _rank_from_goal(params)
    elif search.cursor >= search.item:
        search.stage = OffMeshStage.FAILED
    else:
        assign(search.route.getting_off, docks[search.cursor])
        search.route.end = OffMeshEnd.NAVMESH
        search.cursor += 1
        _ride_to(search.route.getting_off.platform, params)


@jit
def _rank_from_goal(params: ProbeParams) -> None:
    search = params.search
    query, route = search.query, search.route
    for number in range(len(search.docks)):
        if is_walk_to_goal(search.docks[number].shore, params):
            _enqueue(number, params)
    goal = to_world(query.target, params)
    platform, seconds = platform_under(params.terrain, goal, query.seconds), query.seconds
    route.end = OffMeshEnd.DECK
    if platform < 0:
        platform, seconds = _platform_that_stops_at(goal, params)
        route.end = OffMeshEnd.GOAL
    if platform >= 0:
        on_deck = params.terrain.platforms.pose(platform, seconds).to_local_point(goal) - Point(0, 0, 0)
        route.getting_off = Dock(query.target, query.target, on_deck, on_deck, platform)
        _ride_to(platform, params)


@jit
def _platform_that_stops_at(goal: Point, params: ProbeParams) -> tuple[int, f64]:
    platforms = params.terrain.platforms
    for platform in platforms.within(goal - Vec3(0, 0, 1), goal + Vec3(0, 0, 1)):
        for leg in platforms.legs[platforms.rows[platform].first_leg : platforms.rows[platform].end_leg]:
            params.search.work += WORK_PER_SWEEP
            if platform_under(params.terrain, goal, leg.start) == platform:
                return platform, leg.start
    return -1, 0.0


@jit(inline=False)
def _ride_to(platform: int, params: ProbeParams) -> None:
    """End the search if the body is on this platform or can walk to it. Else rank the docks that lead to it."""
    search = params.search
    docks = search.docks
    if search.query.platform == platform:
        search.stage = OffMeshStage.FOUND
        return
    best = _NO_DOCK
    min_distance = f32(FAR)
    for number, dock in enumerate(docks):
        distance = (dock.shore - search.query.start).length()
        if dock.platform == platform and distance < min_distance and is_walk_from_start(dock.shore, params):
            best = number
            min_distance = distance
    if best != _NO_DOCK:
        assign(search.route.boarding, docks[best])
        search.route.entry = docks[best].shore
        search.route.has_entry = True
        search.stage = OffMeshStage.FOUND
        return
    for number in range(search.item, len(docks)):
        if docks[number].platform != platform and _leads_to_dock_of(platform, docks[number].shore, params):
            _enqueue(number, params)


@jit
def _leads_to_dock_of(platform: int, shore: Vec3, params: ProbeParams) -> bool:
    for dock in params.search.docks:
        if dock.platform == platform and is_walk(shore, dock.shore, params):
            return True
    return False


@jit
def _enqueue(number: int, params: ProbeParams) -> None:
    docks, first_unranked = params.search.docks, params.search.item
    docks[number], docks[first_unranked] = docks[first_unranked], docks[number]
    params.search.item += 1
