"""From the nodes of a lattice to a route: tracing the path, and pulling it taut from each end in turn."""

import math

from warband.components.off_mesh import OffMeshEnd, OffMeshStage
from warband.ecs import Buffer, Mut, Vec3, f32, jit
from warband.spatial.navigation.lattice import FROM_GOAL, FROM_START, NO_NODE
from warband.spatial.navigation.navmesh import FAR
from warband.systems.navigation.off_mesh.probes import ProbeParams, floor_at, is_clear, size_of

_POINT_SPACING = 2.0  # times the body's radius, along a path that is to be smoothed
_MAX_POINTS_PER_LEG = 64


@jit(inline=False)
def trace_path(from_start: int, from_goal: int, params: ProbeParams) -> None:
    """List the points from the start to one node, and from another on to the goal, as far as the first walk."""
    search = params.search
    nodes, path = search.lattice.nodes, search.path
    path.clear()
    is_cut = False
    while from_start != NO_NODE and len(path) < len(nodes):
        path.append(nodes[from_start].position)
        if nodes[from_start].is_walked_to:
            path.clear()
            is_cut = True
        from_start = nodes[from_start].parent
    for row in range(len(path) // 2):
        first = path[row]
        path[row] = path[len(path) - 1 - row]
        path[len(path) - 1 - row] = first
    while from_goal != NO_NODE and not is_cut and len(path) < len(nodes):
        path.append(nodes[from_goal].position)
        is_cut = nodes[from_goal].is_walked_to
        from_goal = nodes[from_goal].parent
    route = search.route
    route.end = OffMeshEnd.GOAL if path[len(path) - 1] == search.lattice.ends[FROM_GOAL] else OffMeshEnd.NAVMESH
    route.has_entry = path[0] != search.lattice.ends[FROM_START]
    if route.has_entry:
        route.entry = floor_at(path[0], f32(FAR), params).position


@jit(inline=False)
def begin_smoothing(from_start: int, from_goal: int, params: ProbeParams) -> None:
    search = params.search
    trace_path(from_start, from_goal, params)
    search.corners.clear()
    for point in search.path:
        search.corners.append(point)
    search.is_reversed = False
    search.stage = OffMeshStage.SMOOTHING
    _turn_round(params)


@jit(inline=False)
def _turn_round(params: ProbeParams) -> None:
    """Make the path anew from the corners, the other way round, with points between those that are far apart."""
    search = params.search
    corners, path = search.corners, search.path
    path.clear()
    for row in range(len(corners) - 1, 0, -1):
        _append_leg(path, corners[row], corners[row - 1], _POINT_SPACING * size_of(params).radius)
    path.append(corners[0])
    corners.clear()
    corners.append(path[0])
    search.work += len(path) // 8
    search.is_reversed = not search.is_reversed
    search.cursor = 0
    search.item = 1


@jit
def _append_leg(path: Mut[Buffer[Vec3]], start: Vec3, end: Vec3, spacing: f32) -> None:
    count = min(math.ceil((end - start).length() / spacing), _MAX_POINTS_PER_LEG)
    for point in range(count):
        path.append(start + (end - start) * (f32(point) / f32(count)))


@jit(inline=False)
def smooth_path(params: ProbeParams) -> None:
    """Try one more point for a straight line from the last corner. The stride doubles while there is one."""
    search = params.search
    corners, path = search.corners, search.path
    corner = corners[len(corners) - 1]
    ahead = min(search.cursor + search.item, len(path) - 1)
    if search.cursor + 1 >= len(path):
        corners.append(path[ahead])
        _end_pass(params)
    elif (search.item == 1 and path[search.cursor] == corner) or is_clear(corner, path[ahead], params):
        search.cursor = ahead
        search.item *= 2
    elif ahead > search.cursor + 1:
        search.item = (ahead - search.cursor) // 2
    else:
        corners.append(path[search.cursor])
        search.item = 1


@jit
def _end_pass(params: ProbeParams) -> None:
    search = params.search
    if search.is_reversed:
        _turn_round(params)
        return
    search.stage = OffMeshStage.FOUND
    for corner in search.corners:
        if search.route.is_full():
            search.route.end = OffMeshEnd.NAVMESH
        else:
            search.route.append(corner)
