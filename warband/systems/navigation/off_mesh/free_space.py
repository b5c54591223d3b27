"""The search through air or water, or on foot with no navmesh: A* from both ends over a growing lattice.

A node moves to each cell next to its own, and one with a wide cell later looks for openings there. The two sides
share the work, so a closed room is soon exhausted from within.
"""

from warband.components.off_mesh import Medium, OffMeshEnd, OffMeshStage
from warband.ecs import Mut, Vec3, f32, jit, local
from warband.spatial.navigation.lattice import FROM_GOAL, FROM_START, NO_NODE, LatticeNode
from warband.spatial.navigation.navmesh import NO_POLYGON
from warband.systems.navigation.off_mesh.cells import WALL_LEVEL, add_bends, claim_end, claim_root, join_sides
from warband.systems.navigation.off_mesh.openings import axis_of, begin_scan, scan_edges
from warband.systems.navigation.off_mesh.paths import begin_smoothing
from warband.systems.navigation.off_mesh.probes import (
    ProbeParams,
    floor_at,
    is_clear,
    is_in_medium,
    is_on_foot,
    is_walk_from_start,
    is_walk_to_goal,
    push_out,
    size_of,
    walk,
)
from warband.systems.navigation.off_mesh.slides import Slide, collide_and_slide

MAX_LATTICE_CELLS = 65_000

_SPACING_PER_RADIUS = 0.7
_MAX_SPARES = 4000  # that a side expands before it counts as shut in
_SPARES_PER_NODE = 20  # that it may expand again, for each other node
_SPARES_SHARE = 4  # times the other side's work, for a side that is down to its spares and may soon be done
_MIN_NODES_FOR_NEAREST = 1000  # that it looks at for `or_nearest`, though it knows that there is no way
_MIN_NODES_FOR_WALKS = 4000  # after which a flight makes do with a stretch along the navmesh
_SHOT_INTERVAL = 16  # on foot, one node in so many looks straight for the other end


@jit(inline=False)
def begin_lattice(start: Vec3, goal: Vec3, params: ProbeParams) -> None:
    search = params.search
    search.lattice.begin(
        start, goal, _SPACING_PER_RADIUS * size_of(params).radius, -1 if is_on_foot(params) else WALL_LEVEL
    )
    search.stage = OffMeshStage.EXPANDING
    search.scan.node = NO_NODE
    search.nearest = NO_NODE
    search.spares.fill(0)
    search.cursor = 0
    search.unclaimed = 0
    search.lead = 0


@jit(inline=False)
def add_end(side: int, params: ProbeParams) -> None:
    """Add the start or the goal itself, or the nearest place to it where the body fits."""
    lattice = params.search.lattice
    fits, foot = push_out(lattice.ends[side], params)
    if fits:
        lattice.ends[side] = foot
        claim_root(foot, f32(0), side, params)


@jit(inline=False)
def begin_between(start: Vec3, goal: Vec3, params: ProbeParams) -> None:
    begin_lattice(start, goal, params)
    add_end(FROM_START, params)
    add_end(FROM_GOAL, params)


@jit(inline=False)
def expand_free_space(params: ProbeParams) -> None:
    """Go on looking for openings; or expand one node; or end the search."""
    search = params.search
    lattice = search.lattice
    before = search.work
    if search.scan.node != NO_NODE:
        scan_edges(params)
    elif _has_failed(params):
        search.stage = OffMeshStage.JOINING_DOCKS if search.medium == Medium.PLATFORM else OffMeshStage.FAILED
        if search.nearest != NO_NODE:
            begin_smoothing(search.nearest, NO_NODE, params)
            search.route.end = OffMeshEnd.GOAL
    else:
        search.side = FROM_GOAL if search.lead > 0 else FROM_START
        search.side = search.side if lattice.heap_sizes[search.side] > 0 else 1 - search.side
        _expand(lattice.pop(search.side), params)
    weight = 1 if search.spares[search.side] > 0 else _SPARES_SHARE
    search.lead += (search.work - before + 1) * (weight if search.side == FROM_START else -weight)


@jit
def _wants_nearest(params: ProbeParams) -> bool:
    return params.search.query.or_nearest and params.search.medium == Medium.AIR


@jit
def _has_failed(params: ProbeParams) -> bool:
    """After the first round, a dive goes on from the goal alone, for the shores that a ride or a drop may lead to."""
    search = params.search
    sizes = search.lattice.heap_sizes
    if search.lattice.claims >= MAX_LATTICE_CELLS:
        return True
    if sizes[FROM_START] == 0:
        return sizes[FROM_GOAL] == 0 or search.rounds == 0 or search.unclaimed == 0
    return sizes[FROM_GOAL] == 0 and not (_wants_nearest(params) and search.cursor < _MIN_NODES_FOR_NEAREST)


@jit(inline=False)
def _expand(number: int, params: ProbeParams) -> None:
    search = params.search
    lattice, side = search.lattice, search.side
    if lattice.nodes[number].is_expanded:
        begin_scan(number, params)
        return
    is_spare, is_wide = lattice.nodes[number].delay > 0, lattice.nodes[number].level > WALL_LEVEL
    search.spares[side] = max(search.spares[side] + (1 if is_spare else -_SPARES_PER_NODE), 0)
    if search.spares[side] > _MAX_SPARES:
        lattice.heap_sizes[side] = 0
        return
    if (is_on_foot(params) and search.cursor % _SHOT_INTERVAL == 0) or (is_wide and search.medium == Medium.AIR):
        _try_short_cuts(number, params)
    search.cursor += search.stage == OffMeshStage.EXPANDING
    for face in range(4 if is_on_foot(params) else 6):
        if search.stage == OffMeshStage.EXPANDING:
            _explore(number, axis_of(face), params)
    if is_wide:  # its cell is scanned later, as that may cost much and not be needed
        lattice.nodes[number].is_expanded = True
        lattice.push(number)


@jit(inline=False)
def _try_short_cuts(number: int, params: ProbeParams) -> None:
    """End the search if the other end is in sight; or, in a long flight, if the navmesh leads there."""
    search = params.search
    lattice, side = search.lattice, search.side
    position = lattice.nodes[number].position
    if side == FROM_START and _wants_nearest(params):
        _close_in(number, params)
    if lattice.heap_sizes[1 - side] == 0:
        return
    if is_clear(position, lattice.ends[1 - side], params):
        join_sides(number, lattice.add(LatticeNode(lattice.ends[1 - side], NO_NODE, f32(0), 1 - side)), params)
    elif search.cursor > _MIN_NODES_FOR_WALKS and search.medium == Medium.AIR:
        floor = floor_at(position, f32(0), params)
        if floor.polygon == NO_POLYGON:
            return
        if side == FROM_START and is_walk_to_goal(floor.position, params):
            begin_smoothing(number, NO_NODE, params)
        elif side == FROM_GOAL and is_walk_from_start(floor.position, params):
            begin_smoothing(NO_NODE, number, params)


@jit
def _close_in(number: int, params: ProbeParams) -> None:
    """Move from a node towards the goal, and keep the nearest place so far."""
    search = params.search
    nodes, target = search.lattice.nodes, search.query.target
    start = nodes[number].position
    slide = local(Slide())
    collide_and_slide(start, target, (target - start).normalized(), slide, params)
    search.nearest = number if search.nearest == NO_NODE else search.nearest
    for row in range(slide.count):
        if (slide.points[row] - target).length() < (nodes[search.nearest].position - target).length():
            search.nearest = add_bends(number, slide, row + 1, params)


@jit(inline=False)
def _explore(number: int, axis: Vec3, params: ProbeParams) -> None:
    """Move from a node towards the next cell along an axis, and claim a cell where that ends."""
    search = params.search
    lattice = search.lattice
    start, level = lattice.nodes[number].position, lattice.nodes[number].level
    target = lattice.cell_centre(start, level) + axis * lattice.cell_size(level)
    if is_on_foot(params) or (axis.z == 0 and not is_in_medium(target, params)):
        target = target.with_z(start.z)
    search.work += 1
    holder = lattice.find(target, level)
    is_held = holder != NO_NODE and lattice.nodes[holder].side == search.side and level <= WALL_LEVEL
    if is_held and (lattice.nodes[holder].position - target).length() < 0.1 * lattice.cell_size(level):
        return
    for _ in range(level - WALL_LEVEL):  # a wide cell may reach out of the water
        if not is_in_medium(target, params):
            target = (start + target) * 0.5
    slide = local(Slide())
    collide_and_slide(start, target, axis, slide, params)
    _keep_to_medium(start, slide, params)
    if slide.count > 1 and level > WALL_LEVEL:  # the slide may have taken it out of the cell in which it met a wall
        claim_end(number, slide, 1, params)
    if slide.count > 0 and search.stage == OffMeshStage.EXPANDING:
        claim_end(number, slide, slide.count, params)


@jit
def _keep_to_medium(start: Vec3, slide: Mut[Slide], params: ProbeParams) -> None:
    """End a move where it leaves the water. On foot, put it on the floor, and end it at a drop."""
    for row in range(slide.count):
        if not is_in_medium(slide.points[row], params):
            slide.count = row
            return
        if is_on_foot(params):
            is_there, start = walk(start, slide.points[row], False, params)
            is_there &= (start - slide.points[row]).flat().length() < 0.1 * size_of(params).radius
            slide.points[row] = start
            if not is_there:
                slide.count = row + 1
                slide.is_tight = True
                return
