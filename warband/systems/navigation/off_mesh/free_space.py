"""The search through air or water: A* from both ends over a lattice that is fine near the level and coarse in the open.

A move to the next cell slides along what it meets, as the body would. Its round ends so lead it into any opening that
it fits, though the cells along a wall are nearly as wide as itself. A closed room is soon exhausted from within.
"""

from typing import Annotated

from warband.components.off_mesh import Medium, OffMeshEnd, OffMeshStage
from warband.ecs import EMPTY, Array, Mut, Vec3, f32, jit, local, struct
from warband.spatial.navigation.lattice import FROM_GOAL, FROM_START, NO_NODE, UNCLAIMED, LatticeNode
from warband.spatial.navigation.navmesh import FAR, NO_POLYGON
from warband.systems.movement.ground_probe import is_on_face
from warband.systems.navigation.off_mesh.probes import (
    SKIN,
    ProbeParams,
    floor_at,
    is_clear,
    is_in_medium,
    is_walk,
    is_walk_from_start,
    is_walk_to_goal,
    push_out,
    sweep,
)

MAX_LATTICE_CELLS = 130_000

_SPACING_PER_RADIUS = 0.7
_EDGE_LEVEL = 0  # of a node that was reached round an edge, or along a crease
_WALL_LEVEL = 1  # of any other that is near the level
_MAX_LEVEL = 6
_MAX_SLIDES = 7
_MIN_SLIDE = 0.15  # the sine of the least angle to a surface's normal at which a move slides along it
_MIN_NODES_FOR_NEAREST = 4000  # that it looks at for `or_nearest`, though it knows that there is no way
_MIN_NODES_FOR_WALKS = 4000  # after which a flight makes do with a stretch along the navmesh
_SHOT_INTERVAL = 8  # one node in so many looks straight for the other end


@struct
class _Slide:
    """The points at which a move turned, and last where it ended."""

    points: Annotated[Array[Vec3], _MAX_SLIDES] = EMPTY
    count: int = 0
    is_blocked: bool = False  # it has met something
    is_tight: bool = False  # it has met an edge or a crease


@jit(inline=False)
def begin_lattice(params: ProbeParams) -> None:
    search = params.search
    radius = params.navmeshes.sizes[search.query.navmesh_row].radius
    search.lattice.begin(search.query.start, search.query.target, _SPACING_PER_RADIUS * radius, _WALL_LEVEL)
    search.stage = OffMeshStage.EXPANDING


@jit(inline=False)
def add_end(side: int, params: ProbeParams) -> None:
    """Add the start or the goal itself, or the nearest place to it where the body fits."""
    lattice = params.search.lattice
    fits, foot = push_out(lattice.ends[side], params)
    if fits:
        lattice.ends[side] = foot
        lattice.claim(LatticeNode(foot, NO_NODE, f32(0), side, level_at(foot, _WALL_LEVEL + 1, params)))


@jit(inline=False)
def level_at(foot: Vec3, highest: int, params: ProbeParams) -> int:
    """The coarsest level whose cells are at most twice as wide as the body's clearance."""
    lattice = params.search.lattice
    margin = 0.5 * lattice.cell_size(highest)
    clearance = margin - sweep(foot, Vec3(0, 0, 0), margin, params).depth
    level = highest
    while level > _WALL_LEVEL and 0.5 * lattice.cell_size(level) > clearance:
        level -= 1
    return level


@jit(inline=False)
def expand_free_space(params: ProbeParams) -> None:
    """Expand one node, or end the search."""
    search = params.search
    lattice = search.lattice
    wants_nearest = search.query.or_nearest and search.medium == Medium.AIR
    is_goal_shut_in = lattice.heap_sizes[FROM_GOAL] == 0
    goes_on = not is_goal_shut_in or (wants_nearest and search.cursor < _MIN_NODES_FOR_NEAREST)
    if lattice.heap_sizes[FROM_START] == 0 or lattice.claims >= MAX_LATTICE_CELLS or not goes_on:
        search.stage = OffMeshStage.FAILED
        if wants_nearest:
            _trace_to_nearest(params)
        return
    search.cursor += 1
    number = lattice.pop(FROM_START if is_goal_shut_in else search.cursor % 2)
    if search.medium == Medium.AIR and not is_goal_shut_in:
        _try_short_cuts(number, params)
    for face in range(6):
        if search.stage == OffMeshStage.EXPANDING:
            _explore(number, Vec3(face // 2 == 0, face // 2 == 1, face // 2 == 2) * f32(1 - face % 2 * 2), params)


@jit
def _try_short_cuts(number: int, params: ProbeParams) -> None:
    """End the search if the other end is in sight; or, in a long one, if the navmesh leads there."""
    search = params.search
    lattice = search.lattice
    position, side = lattice.nodes[number].position, lattice.nodes[number].side
    if search.cursor // 2 % _SHOT_INTERVAL != 0:
        return
    if is_clear(position, lattice.ends[1 - side], params):
        _join(number, lattice.add(LatticeNode(lattice.ends[1 - side], NO_NODE, f32(0), 1 - side)), params)
    elif search.cursor > _MIN_NODES_FOR_WALKS and lattice.nodes[number].level <= _WALL_LEVEL:
        floor = floor_at(position, f32(0), params)
        if floor.polygon == NO_POLYGON:
            return
        if side == FROM_START and is_walk_to_goal(floor.position, params):
            trace_path(number, NO_NODE, params)
        elif side == FROM_GOAL and is_walk_from_start(floor.position, params):
            trace_path(NO_NODE, number, params)


@jit(inline=False)
def _explore(number: int, axis: Vec3, params: ProbeParams) -> None:
    """Move from a node towards the next cell along an axis, and claim the cell in which that ends."""
    lattice = params.search.lattice
    start, side, level = lattice.nodes[number].position, lattice.nodes[number].side, lattice.nodes[number].level
    target = lattice.cell_centre(start, level) + axis * lattice.cell_size(level)
    holder = lattice.find(target, level)
    if holder != NO_NODE and lattice.nodes[holder].side == side:
        is_central = (lattice.nodes[holder].position - target).length() < 0.1 * lattice.cell_size(level)
        if is_central or level > _WALL_LEVEL:
            return
    slide = local(_Slide())
    for _ in range(level - _WALL_LEVEL):  # a wide cell may reach out of the water
        if not is_in_medium(target, params):
            target = (start + target) * 0.5
    _slide(start, target, axis, slide, params)
    if slide.count == 0 or not is_in_medium(slide.points[slide.count - 1], params):
        return
    end = slide.points[slide.count - 1]
    if slide.is_blocked and level <= _WALL_LEVEL:
        level = _EDGE_LEVEL if slide.is_tight else _WALL_LEVEL
    else:
        level = level_at(end, min(level + 1, _MAX_LEVEL), params)
    holder = lattice.find(end, level)
    if holder != NO_NODE and (
        lattice.nodes[holder].side == side or not is_clear(end, lattice.nodes[holder].position, params)
    ):
        return
    cost = lattice.nodes[number].cost + (end - start).length()
    for bend in slide.points[: slide.count - (holder == NO_NODE)]:
        number = lattice.add(LatticeNode(bend, number, cost, side))
    if holder == NO_NODE:
        lattice.claim(LatticeNode(end, number, cost, side, level))
    elif lattice.nodes[holder].side == UNCLAIMED:
        _claim_shore(holder, number, params)
    else:
        _join(number, holder, params)


@jit(inline=False)
def _slide(start: Vec3, target: Vec3, axis: Vec3, slide: Mut[_Slide], params: ProbeParams) -> None:
    """Collide and slide, until the body is as far along the axis as the target."""
    here = start
    move = target - start
    longest_slide = 0.75 * move.length()
    last_normal = Vec3(0, 0, 0)
    for attempt in range(_MAX_SLIDES):
        hit = sweep(here, move, f32(0), params)
        if hit.depth > 0:
            slide.count -= slide.count > 0 and slide.points[max(slide.count - 1, 0)] == here
            return
        here += move * hit.fraction + hit.normal * (0.25 * SKIN)
        slide.is_blocked |= hit.found
        if move.length() * hit.fraction > 2 * SKIN:
            slide.points[slide.count] = here
            slide.count += 1
        left = (target - here).dot(axis)
        slide.is_tight |= hit.found and not is_on_face(hit)
        move = target - here - hit.normal * (target - here).dot(hit.normal)
        if attempt == 0 and hit.found and (move - axis * move.dot(axis)).length() > 0.1 * longest_slide:
            last_normal = hit.normal
            continue  # first it gets in line with the target, so that the moves at a wall are evenly spread
        along = axis - hit.normal * min(axis.dot(hit.normal), 0.0)
        if hit.found and along.dot(last_normal) < 0:
            crease = hit.normal.cross(last_normal).normalized()
            along = crease * crease.dot(axis)
            slide.is_tight |= along.length() >= _MIN_SLIDE
        if left < 4 * SKIN or along.length() < _MIN_SLIDE:
            return
        move = along.normalized() * (min(left / along.length(), longest_slide) if hit.found else left)
        last_normal = hit.normal


@jit(inline=False)
def _claim_shore(surfacing: int, parent: int, params: ProbeParams) -> None:
    """A side has come up between the start and the goal. Give it every place to dive that is a walk from there."""
    lattice = params.search.lattice
    side = lattice.nodes[parent].side
    here = floor_at(lattice.nodes[surfacing].position, f32(FAR), params).position
    for number in range(params.search.seed_count):
        node = lattice.nodes[number]
        if node.side == UNCLAIMED:
            there = floor_at(node.position, f32(FAR), params).position
            if number == surfacing or is_walk(there if side else here, here if side else there, params):
                node.side = side
                node.is_walked_to = number != surfacing
                node.parent = surfacing if node.is_walked_to else parent
                node.cost = lattice.nodes[parent].cost + (there - here).length()
                lattice.push(number)


@jit
def _join(one: int, other: int, params: ProbeParams) -> None:
    is_from_start = params.search.lattice.nodes[one].side == FROM_START
    trace_path(one if is_from_start else other, other if is_from_start else one, params)


@jit(inline=False)
def _trace_to_nearest(params: ProbeParams) -> None:
    search = params.search
    best = NO_NODE
    min_distance = f32(FAR)
    for number, node in enumerate(search.lattice.nodes):
        distance = (node.position - search.query.target).length()
        if node.side == FROM_START and distance < min_distance:
            best = number
            min_distance = distance
    if best != NO_NODE:
        trace_path(best, NO_NODE, params)
        search.route.end = OffMeshEnd.GOAL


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
    route.append(path[0])
    search.cursor = 1
    search.stage = OffMeshStage.SMOOTHING


@jit(inline=False)
def smooth_path(params: ProbeParams) -> None:
    """Deal with one more point of the path: it is a corner if the next is out of sight of the last corner."""
    search = params.search
    route, path = search.route, search.path
    if search.cursor + 1 >= len(path):
        route.append(path[len(path) - 1])
        search.stage = OffMeshStage.FOUND
    elif not is_clear(route.last_corner(), path[search.cursor + 1], params):
        route.append(path[search.cursor])
        if route.is_full():
            route.end = OffMeshEnd.NAVMESH
            search.stage = OffMeshStage.FOUND
    search.cursor += 1
