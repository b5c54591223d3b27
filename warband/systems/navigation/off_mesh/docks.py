"""Finding docks: the places and times at which a body can walk from a platform to the navmesh, or to another platform.

Each point of a platform's rim is tried at poses along its path, and then at the coming times when another is near.
"""

import math

from warband.components.off_mesh import NO_DOCK, Dock, DockKind, OffMeshStage
from warband.ecs import Point, Vec3, clamp, f32, f64, jit, local
from warband.spatial.navigation.navmesh import NO_POLYGON
from warband.spatial.platforms import PlatformRow
from warband.systems.navigation.off_mesh.probes import (
    WORK_PER_SWEEP,
    ProbeParams,
    floor_at,
    is_clear,
    is_walk,
    size_of,
    walk,
)
from warband.systems.navigation.off_mesh.rims import (
    RIM_INSET,
    deck_of,
    find_rim,
    place_on,
    position_on,
    walker_at,
    work_per_ray,
)
from warband.systems.navigation.off_mesh.walking import STRIDE, floor_under, walk_towards

MAX_DOCKS = 1024
MAX_TRANSFER_TRIPS = 10  # round trips of the slower of two platforms, within which they must meet
MAX_TRANSFER_SECONDS = 1200
TRANSFER_REACH = 2.0  # times the body's radius, from a point of the rim to where the other deck must be

_POSE_SPACING = 0.4  # metres
_MAX_POSES_PER_LEG = 256
_POINTS_PER_STEP = 16
_TIME_SPACING = 0.2  # seconds
_TRANSFER_SECONDS = 0.4  # for which two decks must stay together
_BOARDING_RADII = 3.0
_PERCH_REACH = 3.0  # metres over a perch to a deck


@jit(inline=False)
def begin_platform(platform: int, params: ProbeParams) -> None:
    search = params.search
    search.item = platform
    search.cursor = 0
    search.rides.sample = 0
    search.rides.rim.clear()
    search.stage = OffMeshStage.FINDING_RIM


@jit(inline=False)
def find_docks(params: ProbeParams) -> bool:
    """Take one more step of the search for the docks of each platform in turn. Returns whether it has ended."""
    search = params.search
    if search.item >= len(params.terrain.platforms.rows):
        return True
    if search.stage == OffMeshStage.FINDING_DOCKS:
        _try_pose(params)
    elif search.stage == OffMeshStage.FINDING_TRANSFERS:
        _try_time(params)
    elif find_rim(search.item, params):
        search.stage = OffMeshStage.FINDING_DOCKS
        search.cursor = 0
    return False


@jit
def _next_points(params: ProbeParams) -> tuple[int, int]:
    """The range of the rim's points for this step. After the last of them the cursor moves on."""
    rides = params.search.rides
    first, end = rides.sample, min(rides.sample + _POINTS_PER_STEP, len(rides.rim))
    rides.sample = end if end < len(rides.rim) else 0
    params.search.cursor += rides.sample == 0
    return first, end


@jit(inline=False)
def _try_pose(params: ProbeParams) -> None:
    """Its stops come first, and then the poses between them."""
    search = params.search
    has_pose, seconds = _nth_pose(search.item, search.cursor, params)
    if not has_pose or len(search.rides.rim) == 0:
        search.stage = OffMeshStage.FINDING_TRANSFERS
        _begin_pair(0, params)
        return
    first, end = _next_points(params)
    for point in range(first, end):
        if len(search.docks) < MAX_DOCKS:
            _try_shore(point, seconds, params)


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
def _dock_at(point: int, seconds: f64, params: ProbeParams) -> tuple[Dock, Vec3]:
    """A dock for a point of the rim, with no shore yet; and its way out, in the navmesh's frame."""
    platform, rim = params.search.item, params.search.rides.rim[point]
    docked = position_on(platform, rim.deck, seconds, params)
    outward = position_on(platform, rim.deck + rim.outward, seconds, params) - docked
    return Dock(docked, docked, rim.deck, rim.deck, platform, DockKind.SHORE, rim.outward), outward


@jit(inline=False)
def _walk_between(start: Vec3, end: Vec3, seconds: f64, params: ProbeParams) -> tuple[bool, Vec3]:
    """As `walk_towards`, over the level and the platforms as they are at a time."""
    is_there, foot = walk_towards(walker_at(seconds, False, params), params.terrain, start, end, True)
    strides = int((foot - start).length() / (STRIDE * size_of(params).radius)) + 2
    params.search.work += strides * work_per_ray(params.search.item, params) + WORK_PER_SWEEP
    return is_there, foot


@jit(inline=False)
def _floor_beyond(docked: Vec3, outward: Vec3, seconds: f64, params: ProbeParams) -> tuple[bool, Vec3, int]:
    size = size_of(params)
    params.search.work += work_per_ray(params.search.item, params)
    beyond = docked + outward * (TRANSFER_REACH * size.radius)
    return floor_under(walker_at(seconds, False, params), params.terrain, beyond, size.step_height)


@jit(inline=False)
def _try_shore(point: int, seconds: f64, params: ProbeParams) -> None:
    """Add a dock, if a step off the deck leads to the body's perch, or to floor that has none with this deck."""
    search = params.search
    query, navmesh = search.query, params.navmeshes.meshes[search.query.navmesh_row]
    found, outward = _dock_at(point, seconds, params)
    dock = local(found)
    if query.is_perched and (query.start - dock.docked).length() < _PERCH_REACH:
        is_there, foot = _walk_between(query.start, dock.docked, seconds, params)
        if is_there and abs(foot.z - dock.docked.z) < navmesh.cell and (query.start - foot).dot(outward) > 0:
            dock.kind = DockKind.PERCH
            dock.shore = query.start
            _add_dock(point, dock, seconds, params)
    if not _floor_beyond(dock.docked, outward, seconds, params)[0]:
        return
    ashore = dock.docked + outward * ((RIM_INSET + 1) * size_of(params).radius + navmesh.snap_distance)
    is_there, foot = _walk_between(dock.docked, ashore, seconds, params)
    shore = floor_at(foot, navmesh.cell, params)
    if is_there and shore.polygon != NO_POLYGON:
        dock.kind = DockKind.SHORE
        dock.shore = shore.position
        _add_dock(point, dock, seconds, params)


@jit(inline=False)
def _add_dock(point: int, dock: Dock, seconds: f64, params: ProbeParams) -> None:
    """Add it, unless another has the same floor on one side, and a straight walk to this one on the other."""
    search = params.search
    rim = search.rides.rim[point]
    if rim.dock != NO_DOCK and _has_same_shore(search.docks[rim.dock], dock, params):
        return
    deck = deck_of(dock, params)
    for number, known in enumerate(search.docks):
        if _has_same_shore(known, dock, params) and is_clear(deck, deck_of(known, params), params):
            rim.dock = number
            return
    rim.dock = len(search.docks)
    search.docks.append(dock)
    if dock.kind == DockKind.SHORE:
        search.docks[rim.dock].middle = _place_to_board(dock, seconds, params)


@jit
def _place_to_board(dock: Dock, seconds: f64, params: ProbeParams) -> Vec3:
    """A place a little way in, as a body may come from the side; or the middle, if the shore covers the deck's edge."""
    size = size_of(params)
    _, _, owner = floor_under(walker_at(seconds, False, params), params.terrain, dock.docked, size.step_height)
    depth = clamp(dock.deck.dot(dock.outward), 0.0, _BOARDING_RADII * size.radius)
    place = dock.deck - dock.outward * depth if owner == dock.platform else Vec3(0, 0, 0)
    inward = position_on(dock.platform, place, params.search.query.seconds, params)
    _, foot = walk(deck_of(dock, params), inward, True, params)
    return place_on(dock.platform, foot, params.search.query.seconds, params)


@jit(inline=False)
def _has_same_shore(one: Dock, other: Dock, params: ProbeParams) -> bool:
    if one.platform != other.platform or one.kind != other.kind:
        return False
    return one.kind == DockKind.PERCH or (
        is_walk(one.shore, other.shore, params) and is_walk(other.shore, one.shore, params)
    )


@jit(inline=False)
def _begin_pair(other: int, params: ProbeParams) -> None:
    """Go on to the next platform that ever comes near this one, from a number up."""
    search, platforms = params.search, params.terrain.platforms
    size, own = size_of(params), platforms.rows[search.item]
    reach = Vec3(size.radius, size.radius, size.step_height)
    search.rides.other = len(platforms.rows)
    for near in platforms.within(own.low - reach, own.high + reach):
        search.work += 1
        if other <= near < search.rides.other and near != search.item:
            search.rides.other = near
    if search.rides.other == len(platforms.rows) or len(search.rides.rim) == 0 or len(search.docks) + 2 > MAX_DOCKS:
        begin_platform(search.item + 1, params)
        return
    row = platforms.rows[search.rides.other]
    extents = Vec3(0, 0, 0)
    for box in platforms.boxes[row.first_triangle : row.end_triangle]:
        extents = Vec3(max(extents.x, box.high.x), max(extents.y, box.high.y), max(extents.z, box.high.z))
    search.work += work_per_ray(search.rides.other, params)
    search.rides.other_extents = extents
    search.rides.sample = 0
    search.cursor = 0


@jit(inline=False)
def _try_time(params: ProbeParams) -> None:
    search, rows = params.search, params.terrain.platforms.rows
    platform, other = search.item, search.rides.other
    one, two = rows[platform], rows[other]
    is_in_step = one.period == two.period and one.spin == 0 and two.spin == 0
    horizon = max(round_trip_seconds(one), round_trip_seconds(two)) * (1 if is_in_step else MAX_TRANSFER_TRIPS)
    seconds = search.query.seconds + _TIME_SPACING * search.cursor
    if _TIME_SPACING * search.cursor > min(horizon, MAX_TRANSFER_SECONDS):
        _begin_pair(other + 1, params)
        return
    size, extents = size_of(params), search.rides.other_extents
    own_pose, pose = params.terrain.platforms.pose(platform, seconds), params.terrain.platforms.pose(other, seconds)
    first, end = _next_points(params)
    search.work += 2
    for point in range(first, end):
        rim = search.rides.rim[point]
        beyond = own_pose.to_world_point(Point(0, 0, 0) + rim.deck + rim.outward * (TRANSFER_REACH * size.radius))
        out = abs(pose.to_local_point(beyond) - Point(0, 0, 0)) - extents
        if max(out.x, out.y) <= 0 and out.z <= size.step_height and _try_transfer(point, seconds, params):
            _begin_pair(other + 1, params)
            return


@jit
def round_trip_seconds(platform: PlatformRow) -> f64:
    """The time of its trip, or of one turn if that is longer."""
    return platform.period if platform.spin == 0 else max(platform.period, math.tau / abs(platform.spin))


@jit(inline=False)
def _try_transfer(point: int, seconds: f64, params: ProbeParams) -> bool:
    """Add a dock on each platform, if a step off the one leads onto the other. Returns whether it does."""
    search = params.search
    platform, other, radius = search.item, search.rides.other, size_of(params).radius
    found, outward = _dock_at(point, seconds + _TRANSFER_SECONDS, params)
    is_floor, _, owner = _floor_beyond(found.docked, outward, seconds + _TRANSFER_SECONDS, params)
    if not is_floor or owner != other:
        return False
    found, outward = _dock_at(point, seconds, params)
    is_floor, _, owner = _floor_beyond(found.docked, outward, seconds, params)
    is_there, foot = _walk_between(
        found.docked, found.docked + outward * (f32(2 * RIM_INSET) * radius), seconds, params
    )
    if not (is_floor and owner == other and is_there):
        return False
    deck = place_on(other, foot, seconds, params)
    back = place_on(other, foot - outward, seconds, params) - deck
    number = len(search.docks)
    kind = DockKind.PLATFORM
    search.docks.append(
        Dock(foot, found.docked, found.deck, found.deck, platform, kind, found.outward, other, number + 1)
    )
    search.docks.append(Dock(found.docked, foot, deck, deck, other, kind, back, platform, number))
    return True
