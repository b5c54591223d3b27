"""The search from a perch, which is whatever a body can stand on that the navmesh leaves out.

It walks over the perch in short steps, to the nearest place where it can step or safely drop onto floor that leads to
the goal.
"""

import math

from warband.components.off_mesh import OffMeshEnd, OffMeshStage
from warband.ecs import Vec3, f32, jit
from warband.spatial.navigation.lattice import FROM_START, NO_NODE, LatticeNode
from warband.spatial.navigation.navmesh import FAR, NO_POLYGON
from warband.systems.movement.ground_probe import is_on_face
from warband.systems.navigation.location import compass_direction, is_on_scrap, navmesh_position
from warband.systems.navigation.off_mesh.paths import trace_path
from warband.systems.navigation.off_mesh.probes import (
    ProbeParams,
    floor_at,
    is_walk_to_goal,
    sweep,
    to_world,
)
from warband.systems.navigation.off_mesh.walking import SKIN

MAX_PERCH_NODES = 4000
STEP_OFF_SPEED = 0.8  # m/s

_SPACING_PER_RADIUS = 0.5
_STEP_CELLS = 1.7  # so that a step along an edge at any angle leaves its cell
_MAX_FALL_SLIDES = 8
_DROP_TOLERANCE = 0.02  # metres
_MAX_STEPS_PER_LEG = 32


@jit(inline=False)
def begin_descent(params: ProbeParams) -> None:
    search = params.search
    query = search.query
    search.lattice.begin(
        query.start, query.start, _SPACING_PER_RADIUS * params.navmeshes.sizes[query.navmesh_row].radius
    )
    search.lattice.claim(LatticeNode(query.start))
    search.stage = OffMeshStage.EXPANDING


@jit(inline=False)
def expand_perch(params: ProbeParams) -> None:
    """Expand one node, or end the search."""
    search = params.search
    lattice, query = search.lattice, search.query
    if lattice.heap_sizes[FROM_START] == 0 or len(lattice.nodes) >= MAX_PERCH_NODES:
        search.stage = OffMeshStage.FAILED
        return
    number = lattice.pop(FROM_START)
    here = lattice.nodes[number].position
    navmesh = params.navmeshes.meshes[query.navmesh_row]
    floor = floor_at(here, 2 * navmesh.cell, params)
    offset = query.target - here
    is_at_goal = offset.flat().length() <= max(query.within, lattice.spacing) and abs(offset.z) < 0.5 * query.height
    if is_at_goal or (floor.polygon != NO_POLYGON and is_walk_to_goal(floor.position, params)):
        _finish(number, OffMeshEnd.GOAL if is_at_goal else OffMeshEnd.NAVMESH, params)
        return
    if floor.polygon != NO_POLYGON and not is_on_scrap(navmesh, params.terrain, floor):
        return  # the navmesh knows the ways on from here
    way_off = Vec3(0, 0, 0)
    min_distance = f32(FAR)
    for eighth in range(8):
        direction = compass_direction(eighth)
        if not _step(number, direction, params):
            is_safe, landing = _drop(here, direction, params)
            if is_safe and (query.target - landing).length() < min_distance:
                way_off = direction
                min_distance = (query.target - landing).length()
    if min_distance < FAR:
        _finish(number, OffMeshEnd.DROP, params)
        search.route.way_off = way_off


@jit(inline=False)
def _step(number: int, direction: Vec3, params: ProbeParams) -> bool:
    """Add the node that a step leads to. Returns whether there is firm floor that way, and no edge."""
    lattice = params.search.lattice
    size = params.navmeshes.sizes[params.search.query.navmesh_row]
    here = lattice.nodes[number].position
    up = Vec3(0, 0, size.step_height)
    raised = here + up * sweep(here, up, params).fraction
    move = direction * (_STEP_CELLS * lattice.spacing)
    if sweep(raised, move, params).found:
        return True
    down = Vec3(0, 0, here.z - raised.z - size.step_height)
    hit = sweep(raised + move, down, params)
    if not hit.found or hit.normal.z < size.min_normal_z:
        return False
    foot = raised + move + down * hit.fraction + Vec3(0, 0, 2 * SKIN)
    if not is_on_face(hit):  # it keeps to the top, and does not lean over the edge
        on_top = hit.point - to_world(Vec3(0, 0, -2 * SKIN), params)
        foot = foot if sweep(on_top, Vec3(0, 0, 0), params).found else on_top
    if lattice.find(foot, 0) == NO_NODE:
        lattice.claim(LatticeNode(foot, number, lattice.nodes[number].cost + (foot - here).length()))
    return is_on_face(hit)


@jit(inline=False)
def _drop(here: Vec3, direction: Vec3, params: ProbeParams) -> tuple[bool, Vec3]:
    """Whether stepping off is safe and leads on, both if it falls straight and if it keeps its speed; and where to."""
    size = params.navmeshes.sizes[params.search.query.navmesh_row]
    clear_of_edge = _STEP_CELLS * params.search.lattice.spacing + size.radius
    is_safe, landing = _fall(here, direction * clear_of_edge, params)
    if is_safe:
        seconds = math.sqrt(2 * max(here.z - landing.z, 0.0) / max(params.search.query.gravity, 0.1))
        is_safe, _ = _fall(here, direction * (clear_of_edge + STEP_OFF_SPEED * seconds), params)
    return is_safe, landing


@jit(inline=False)
def _fall(here: Vec3, out: Vec3, params: ProbeParams) -> tuple[bool, Vec3]:
    """Move out, and slide down to a floor or to water."""
    query = params.search.query
    navmesh, size = params.navmeshes.meshes[query.navmesh_row], params.navmeshes.sizes[query.navmesh_row]
    lowest = here.z - max(size.max_drop, navmesh.storey_height) - _DROP_TOLERANCE
    foot = here + Vec3(0, 0, 0.3 * size.radius)
    foot += out * (0.99 * sweep(foot, out, params).fraction)
    move = Vec3(0, 0, lowest - query.height - foot.z)
    for _ in range(_MAX_FALL_SLIDES):
        hit = sweep(foot, move, params)
        foot += move * hit.fraction + hit.normal * SKIN
        if hit.normal.z >= size.min_normal_z or foot.z < lowest - 0.9 * query.height:
            break
        downhill = (Vec3(0, 0, -1) + hit.normal * hit.normal.z).normalized()
        move = downhill * size.radius if hit.found else Vec3(0, 0, lowest - query.height - foot.z)
    landing = navmesh_position(navmesh, params.terrain, to_world(foot, params), query.height)
    if not lowest <= landing.z < here.z - 0.5 * size.step_height:
        return False, landing
    floor = floor_at(foot, size.radius + navmesh.cell, params)
    is_open = (
        floor.polygon != NO_POLYGON
        and not params.terrain.geometry.ray(
            to_world(landing + Vec3(0, 0, navmesh.storey_height), params), floor.position - landing
        ).found
    )
    return is_open and is_walk_to_goal(floor.position, params), landing


@jit(inline=False)
def _finish(number: int, end: OffMeshEnd, params: ProbeParams) -> None:
    """Make the route, with a corner wherever the steps leave a straight line."""
    search = params.search
    route, path = search.route, search.path
    trace_path(number, NO_NODE, params)
    route.append(path[0])
    route.end = end
    search.stage = OffMeshStage.FOUND
    first = 0
    for last in range(1, len(path)):
        if last + 1 == len(path) or last - first >= _MAX_STEPS_PER_LEG or not _is_straight(first, last + 1, params):
            if route.is_full():
                route.end = OffMeshEnd.NAVMESH
                return
            route.append(path[last])
            first = last


@jit
def _is_straight(first: int, last: int, params: ProbeParams) -> bool:
    path = params.search.path
    along = (path[last] - path[first]).flat().normalized()
    for point in path[first:last]:
        if abs(along.cross((point - path[first]).flat()).z) > 0.5 * params.search.lattice.spacing:
            return False
    return True
