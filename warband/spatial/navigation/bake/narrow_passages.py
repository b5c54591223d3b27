"""Narrow passages: a door or a corridor that the body fits, though no chain of cells' centres does.

A cell that a wall only just blocks is walkable after all, if the body fits close to its centre, between two walls, and
can slide from there to each walkable cell beside it.
"""

from warband.kernel import Mut, Point, Vec3, Vec3d, copy, f32, jit
from warband.spatial.collision.geometry import Geometry
from warband.spatial.collision.shapes import Capsule, to_point
from warband.spatial.navigation.bake.spans import NO_SPAN, PADDED_CELLS, Heightfield, HeightSpan, NarrowCell
from warband.spatial.navigation.bake.tiles import SampleGrid
from warband.spatial.navigation.navmesh import FAR, AgentSize

MAX_WALL_NORMAL_Z = 0.5

_MAX_SHIFT = 0.72  # cells: half a diagonal, so that every cell that a passage's middle line crosses is found
_LOOK_ASIDE = 2.0  # cells along a wall, within which another may end
_MAX_FACING_COSINE = -0.2
_MAX_ROOM = 2.0  # cells that the body can move across a passage. A wider one has a chain of centres
_SKIN = 0.004  # times the radius, kept from the walls
_MAX_PUSHES = 8
_MAX_SLIDES = 12
_SIDES = ((1, 0), (-1, 0), (0, 1), (0, -1))


@jit(inline=False)
def open_narrow_passages(heightfield: Mut[Heightfield], grid: SampleGrid, agent: AgentSize, first: Vec3d) -> None:
    heightfield.narrow.clear()
    if agent.draught > 0:
        return
    for column in range(PADDED_CELLS * PADDED_CELLS):
        if heightfield.first_walls[column] != NO_SPAN:
            _try_column(heightfield, grid, agent, first, column, False)
    for row in range(len(heightfield.narrow)):  # at a passage's mouth, the walls no longer face each other
        for east, north in _SIDES:
            x, y = (
                heightfield.narrow[row].column % PADDED_CELLS + east,
                heightfield.narrow[row].column // PADDED_CELLS + north,
            )
            if _lowest_at(heightfield, x, y) != NO_SPAN:
                _try_column(heightfield, grid, agent, first, y * PADDED_CELLS + x, True)
    for narrow in heightfield.narrow:
        narrow.is_joined = _is_joined_all_round(heightfield, grid, agent, first, narrow)
    for narrow in heightfield.narrow:
        if narrow.is_joined:
            _add_walkable_span(heightfield, agent, narrow)


@jit
def _nearest_wall(heightfield: Heightfield, agent: AgentSize, column: int, height: f32) -> Vec3:
    nearest = Vec3(FAR, 0, 0)
    at = heightfield.first_walls[column]
    while at != NO_SPAN:
        wall = heightfield.walls[at]
        is_in_the_way = wall.low < height and wall.top > height + agent.step_height
        if is_in_the_way and wall.offset.length_squared() < nearest.length_squared():
            nearest = wall.offset
        at = wall.next_row
    return nearest


@jit(inline=False)
def _try_column(
    heightfield: Mut[Heightfield], grid: SampleGrid, agent: AgentSize, first: Vec3d, column: int, is_at_mouth: bool
) -> None:
    cell = f32(grid.cell)
    next_row = heightfield.first_floors[column]
    while next_row != NO_SPAN:
        row = next_row
        height, next_row = heightfield.floors[row].height, heightfield.floors[row].next_row
        to_wall = _nearest_wall(heightfield, agent, column, height)
        if not agent.radius - _MAX_SHIFT * cell <= to_wall.length() < agent.radius:
            continue
        is_needed = is_at_mouth or _joins_diagonal(heightfield, agent, column, height)
        if not is_needed and _has_room_beside(heightfield, agent, column, height, to_wall, cell):
            continue
        if _is_walkable(heightfield, agent, column, height):
            continue
        centre = _centre_of(grid, first, column, height)
        chest = centre + Vec3(0, 0, 0.5 * agent.height)
        if _widens_inside_of_obstacle(heightfield, grid, agent, column, height, chest):
            continue
        shift = _push_out(grid.geometry, agent, centre)
        is_dry = len(grid.water.rows) == 0 or grid.water.water_surface(chest) <= chest.z
        fits = is_dry and 0 < shift.length() <= _MAX_SHIFT * cell
        room = f32(1 if _has_chain_beside(heightfield, agent, column, height, to_wall) else _MAX_ROOM) * cell
        if fits and (is_needed or _has_wall_opposite(grid, agent, centre + shift, shift.normalized(), room)):
            heightfield.narrow.append(NarrowCell(column, row, height, shift))


@jit
def _widens_inside_of_obstacle(
    heightfield: Heightfield, grid: SampleGrid, agent: AgentSize, column: int, height: f32, chest: Point
) -> bool:
    """The floor inside an obstacle only tells that a goal there is shut in, and one cell does that as well as nine."""
    if grid.geometry.obstacles.is_empty() or grid.geometry.obstacle_at(chest) == 0:
        return False
    x, y = column % PADDED_CELLS, column // PADDED_CELLS
    for near in range(9):
        if _has_floor(heightfield, x + near % 3 - 1, y + near // 3 - 1, height, agent):
            return True
    return False


@jit
def _joins_diagonal(heightfield: Heightfield, agent: AgentSize, column: int, height: f32) -> bool:
    """Whether a cell lies beside two that touch each other only at a corner."""
    x, y = column % PADDED_CELLS, column // PADDED_CELLS
    for east in (-1, 1):
        if not _has_floor(heightfield, x + east, y, height, agent):
            continue
        for north in (-1, 1):
            is_beside = _has_floor(heightfield, x, y + north, height, agent)
            if is_beside and not _has_floor(heightfield, x + east, y + north, height, agent):
                return True
    return False


@jit
def _has_room_beside(
    heightfield: Heightfield, agent: AgentSize, column: int, height: f32, to_wall: Vec3, cell: f32
) -> bool:
    """A cheap test that rules out nearly every cell along a wall."""
    away = to_wall.normalized() * -(_MAX_ROOM + (agent.radius - to_wall.length()) / cell)
    aside = Vec3(-away.y, away.x, 0).normalized() * _LOOK_ASIDE
    for offset in (away, away + aside, away - aside):
        x, y = column % PADDED_CELLS + round(offset.x), column // PADDED_CELLS + round(offset.y)
        if not _has_floor(heightfield, x, y, height, agent):
            return False
    return True


@jit
def _has_chain_beside(heightfield: Heightfield, agent: AgentSize, column: int, height: f32, to_wall: Vec3) -> bool:
    """Whether walkable cells already lead past this one, which then only brings paths nearer to a wall."""
    east = 0 if abs(to_wall.x) < abs(to_wall.y) else -1 if to_wall.x > 0 else 1
    north = 0 if east != 0 else -1 if to_wall.y > 0 else 1
    x, y = column % PADDED_CELLS + east, column // PADDED_CELLS + north
    for along in (-1, 0, 1):
        if not _has_floor(heightfield, x + north * along, y + east * along, height, agent):
            return False
    return True


@jit
def _is_walkable(heightfield: Heightfield, agent: AgentSize, column: int, height: f32) -> bool:
    """Whether a column is walkable at a height already, or is in a narrow passage there."""
    for narrow in heightfield.narrow:
        if narrow.column == column and abs(narrow.height - height) < agent.height:
            return True
    return _has_floor(heightfield, column % PADDED_CELLS, column // PADDED_CELLS, height, agent)


@jit
def _has_wall_opposite(grid: SampleGrid, agent: AgentSize, foot: Point, away: Vec3, room: f32) -> bool:
    """Whether a body that touches one wall would meet another that faces it, if it grew away from the first."""
    body = _body_at(agent, foot)
    growth = 0.5 * room
    wider = Capsule(body.foot + away * (1.02 * growth), body.radius + growth, body.height)
    hit = grid.geometry.overlap(wider)
    return hit.found and hit.normal.flat().dot(away) < _MAX_FACING_COSINE


@jit
def _centre_of(grid: SampleGrid, first: Vec3d, column: int, height: f32) -> Point:
    return to_point(first + Vec3d(column % PADDED_CELLS * grid.cell, column // PADDED_CELLS * grid.cell, height))


@jit
def _body_at(agent: AgentSize, foot: Point) -> Capsule:
    """The body, less the part that a floor or a step may touch."""
    lift = min(agent.step_height, agent.height - 2 * agent.radius)
    return Capsule(foot + Vec3(0, 0, lift), agent.radius * (1 + _SKIN), agent.height - lift)


@jit
def _lowest_at(heightfield: Heightfield, x: int, y: int) -> int:
    return heightfield.lowest[y * PADDED_CELLS + x] if min(x, y) >= 0 and max(x, y) < PADDED_CELLS else NO_SPAN


@jit
def _has_floor(heightfield: Heightfield, x: int, y: int, height: f32, agent: AgentSize) -> bool:
    at = _lowest_at(heightfield, x, y)
    while at != NO_SPAN:
        span = heightfield.spans[at]
        if span.is_walkable and abs(span.top - height) <= agent.step_height + agent.radius:
            return True
        at = span.higher
    return False


@jit(inline=False)
def _push_out(geometry: Geometry, agent: AgentSize, foot: Point) -> Vec3:
    """The horizontal move that frees a body from walls; or zero, if there is none close by."""
    shift = Vec3(0, 0, 0)
    for _ in range(_MAX_PUSHES):
        hit = geometry.overlap(_body_at(agent, foot + shift))
        if not hit.found:
            return shift
        if abs(hit.normal.z) > MAX_WALL_NORMAL_Z:
            break
        shift += hit.normal.flat() * (hit.depth / hit.normal.flat().length_squared())
    return Vec3(0, 0, 0)


@jit(inline=False)
def _is_joined_all_round(
    heightfield: Heightfield, grid: SampleGrid, agent: AgentSize, first: Vec3d, narrow: NarrowCell
) -> bool:
    """The navmesh joins all cells that touch, so one that is cut off from any of them must stay out."""
    start = _centre_of(grid, first, narrow.column, narrow.height) + narrow.shift
    for east, north in _SIDES:
        x, y = narrow.column % PADDED_CELLS + east, narrow.column // PADDED_CELLS + north
        at = _lowest_at(heightfield, x, y)
        while at != NO_SPAN:
            span = heightfield.spans[at]
            at = span.higher
            if span.is_walkable and _is_cut_off(
                grid, agent, start, _centre_of(grid, first, y * PADDED_CELLS + x, span.top)
            ):
                return False
    for other in heightfield.narrow:
        if abs(other.column - narrow.column) in (1, PADDED_CELLS):
            end = _centre_of(grid, first, other.column, other.height) + other.shift
            if (end - start).flat().length() < 3 * grid.cell and _is_cut_off(grid, agent, start, end):
                return False
    return True


@jit(inline=False)
def _is_cut_off(grid: SampleGrid, agent: AgentSize, start: Point, end: Point) -> bool:
    """Whether two places are on one storey, and sliding along the walls does not lead from one to the other."""
    if abs(end.z - start.z) > max(agent.step_height, grid.cell):
        return abs(end.z - start.z) < agent.height
    here = start
    normal = Vec3(0, 0, 0)
    for _ in range(_MAX_SLIDES):
        move = end - here
        if move.flat().length() <= 4 * _SKIN * agent.radius:
            return False
        move -= normal * min(move.dot(normal), 0.0)
        hit = grid.geometry.sweep(_body_at(agent, here), move)
        here += move * hit.fraction
        normal = hit.normal.flat().normalized()
    return True


@jit
def _add_walkable_span(heightfield: Mut[Heightfield], agent: AgentSize, narrow: NarrowCell) -> None:
    """It goes last in its column, whatever its height."""
    floor = copy(heightfield.floors[narrow.floor])
    height = floor.height
    last = heightfield.lowest[narrow.column]
    while heightfield.spans[last].higher != NO_SPAN:
        last = heightfield.spans[last].higher
    heightfield.spans[last].higher = len(heightfield.spans)
    span = HeightSpan(
        height - agent.height, height, height, height, height, floor.slope_x, floor.slope_y, is_walkable=True
    )
    heightfield.spans.append(span)
