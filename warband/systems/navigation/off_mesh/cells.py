"""Which cell of the lattice a place gets: the widest that is free, unless the node of a wider one has a line to it.

So open space has few nodes, however near its walls they are, and each nook that those cannot see gets its own. A place
that one can see is only a *spare*. Spares have the finest cells, and wait until their side has nothing else to try.
"""

from warband.components.off_mesh import Medium, OffMeshStage
from warband.ecs import Vec3, copy, f32, jit
from warband.spatial.navigation.lattice import FROM_GOAL, FROM_START, NO_NODE, UNCLAIMED, LatticeNode
from warband.spatial.navigation.navmesh import FAR
from warband.systems.navigation.off_mesh.paths import begin_smoothing
from warband.systems.navigation.off_mesh.probes import ProbeParams, add_shore, floor_at, is_clear, is_on_foot, is_walk
from warband.systems.navigation.off_mesh.slides import Slide

WALL_LEVEL = 1  # of a node that has no wider cell

_EDGE_LEVEL = 0  # of such a node, if it was reached round an edge or along a crease
_AIR_LEVEL = 6  # the highest
_WATER_LEVEL = 4
_TIGHT_DELAY = 1  # of a spare, on top of its parent's: the search keeps near edges, where the openings are
_LOOSE_DELAY = 3
_MAX_DELAY = 255


@jit(inline=False)
def _find_cell(foot: Vec3, params: ProbeParams) -> tuple[int, int]:
    """The highest level whose cell is free, with NO_NODE, or has a node with a line to the place, with that node."""
    lattice = params.search.lattice
    level = _WATER_LEVEL if params.search.medium == Medium.WATER else _AIR_LEVEL
    while level > WALL_LEVEL and not is_on_foot(params):
        holder = lattice.find(foot, level)
        params.search.work += 1
        if holder == NO_NODE or is_clear(foot, lattice.nodes[holder].position, params):
            return level, holder
        level -= 1
    return WALL_LEVEL, NO_NODE


@jit(inline=False)
def claim_root(foot: Vec3, cost: f32, side: int, params: ProbeParams) -> None:
    """Add a node with no parent, unless one of its side stands for it."""
    lattice = params.search.lattice
    level, holder = _find_cell(foot, params)
    if holder != NO_NODE and lattice.nodes[holder].side == side:
        return
    while level > _EDGE_LEVEL and lattice.find(foot, level) != NO_NODE:
        level -= 1
    lattice.claim(LatticeNode(foot, NO_NODE, cost, side, level))
    params.search.unclaimed += side == UNCLAIMED


@jit(inline=False)
def claim_end(number: int, slide: Slide, count: int, params: ProbeParams) -> None:
    """Add a node for where the first so many points of a move from a node lead; or meet the other side there."""
    lattice = params.search.lattice
    parent = copy(lattice.nodes[number])
    end = slide.points[count - 1]
    fine_level = _EDGE_LEVEL if slide.is_tight else WALL_LEVEL
    fine_holder = lattice.find(end, fine_level)
    if fine_holder != NO_NODE and lattice.nodes[fine_holder].side == parent.side:
        return
    level, holder = _find_cell(end, params)
    is_spare = holder != NO_NODE and lattice.nodes[holder].side == parent.side
    if is_spare and parent.level > WALL_LEVEL and not slide.is_blocked:
        return
    if is_spare or level == WALL_LEVEL:
        level, holder = fine_level, fine_holder
        if holder != NO_NODE and not is_clear(end, lattice.nodes[holder].position, params):
            return
    cost = parent.cost + (end - parent.position).length()
    number = add_bends(number, slide, count - (holder == NO_NODE), params)
    if holder == NO_NODE:
        delay = min(parent.delay + (_TIGHT_DELAY if slide.is_tight else _LOOSE_DELAY), _MAX_DELAY)
        lattice.claim(LatticeNode(end, number, cost, parent.side, level, False, delay if is_spare else 0))
    elif lattice.nodes[holder].side == UNCLAIMED:
        _claim_shore(holder, number, params)
    else:
        join_sides(number, holder, params)


@jit
def claim_spare(number: int, foot: Vec3, params: ProbeParams) -> None:
    """Add a spare at a place that a node has a line to, if its cell is free."""
    lattice = params.search.lattice
    if lattice.find(foot, WALL_LEVEL) == NO_NODE:
        parent = copy(lattice.nodes[number])
        cost = parent.cost + (foot - parent.position).length()
        lattice.claim(LatticeNode(foot, number, cost, parent.side, WALL_LEVEL, False, _LOOSE_DELAY))


@jit(inline=False)
def add_bends(number: int, slide: Slide, count: int, params: ProbeParams) -> int:
    """Add the first so many points of a move from a node, as nodes with no cell. Returns the last."""
    lattice = params.search.lattice
    for bend in slide.points[:count]:
        number = lattice.add(LatticeNode(bend, number, lattice.nodes[number].cost, lattice.nodes[number].side))
    return number


@jit(inline=False)
def _claim_shore(surfacing: int, parent: int, params: ProbeParams) -> None:
    """A side has come up between the start and the goal. Give it every place to dive that is a walk from there."""
    lattice = params.search.lattice
    side = lattice.nodes[parent].side
    here = floor_at(lattice.nodes[surfacing].position, f32(FAR), params).position
    if side == FROM_GOAL:
        add_shore(here, params)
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
                params.search.unclaimed -= 1


@jit(inline=False)
def join_sides(one: int, other: int, params: ProbeParams) -> None:
    """End the search with a line between a node of each side. One between two docks needs no path."""
    search = params.search
    if search.medium == Medium.PLATFORM:
        search.docks[search.rides.joining].part = search.rides.other
        search.stage = OffMeshStage.JOINING_DOCKS
    elif search.lattice.nodes[one].side == FROM_START:
        begin_smoothing(one, other, params)
    else:
        begin_smoothing(other, one, params)
