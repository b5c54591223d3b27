"""Rasterising a tile into a heightfield: the heights at which the agent can stand at the centre of each cell.

On a vertical line, each nearby triangle blocks a range of heights for the agent's foot. Ranges that overlap are merged
into one span, and the agent rests on top of each span. The tops come from the same closed form that walking uses.
"""

import math

from warband.kernel import Mut, Point, Span, Vec3, Vec3d, copy, f32, f64, jit, local
from warband.spatial.collision.triangle import Triangle
from warband.spatial.floor.sphere_drop import NO_REST, SphereRest, drop_sphere
from warband.spatial.navigation.bake.narrow_passages import MAX_WALL_NORMAL_Z, open_narrow_passages
from warband.spatial.navigation.bake.spans import NO_SPAN, PADDED_CELLS, Heightfield, HeightSpan
from warband.spatial.navigation.bake.steps import STEP_TOLERANCE, is_walkable
from warband.spatial.navigation.bake.tiles import BakeTile, SampleGrid
from warband.spatial.navigation.bake.wall_profile import wall_profile_of
from warband.spatial.navigation.bake.water import add_water
from warband.spatial.navigation.navmesh import FAR, AgentSize

_MAX_CRACK = 0.05  # metres: floor that is this near to the line counts as being under it
_VERTICAL_NORMAL_Z = 1e-6


@jit(inline=False)
def rasterise_tile(
    heightfield: Mut[Heightfield], grid: SampleGrid, is_floor: Span[bool], agent: AgentSize, tile: BakeTile
) -> None:
    heightfield.clear()
    first = grid.cell_centre(tile.x - 1, tile.y - 1)
    radius = grid.radius
    far = (PADDED_CELLS - 1) * grid.cell
    low = Point(first.x - radius, first.y - radius, -FAR)
    high = Point(first.x + far + radius, first.y + far + radius, FAR)
    for item in grid.geometry.within(low, high):
        if is_floor[item] and _is_level(grid.geometry.triangles[item]):
            _fill_level_face(heightfield, grid.geometry.triangles[item], True, agent, first, grid.cell)
    for item in grid.geometry.within(low, high):
        triangle = grid.geometry.triangles[item]
        _rasterise_triangle(heightfield, triangle, is_floor[item], is_floor[item], agent, first, grid.cell)
    obstacles = grid.geometry.obstacles
    for row in grid.geometry.obstacles_within(low, high):
        obstacle = obstacles.rows[row]
        for triangle in obstacles.triangles[obstacle.first_triangle : obstacle.end_triangle]:
            upward = triangle.normal.z if obstacle.is_closed else abs(triangle.normal.z)
            _rasterise_triangle(heightfield, triangle, upward >= agent.min_normal_z, False, agent, first, grid.cell)
    for column in range(PADDED_CELLS * PADDED_CELLS):
        at = heightfield.lowest[column]
        while at != NO_SPAN:
            span = heightfield.spans[at]
            span.is_walkable = is_walkable(heightfield, grid, agent, first, column, span)
            at = span.higher
    if len(grid.water.rows) > 0:
        add_water(heightfield, grid, agent, first)
    _erode_ledges(heightfield, 0.5 * agent.height)
    open_narrow_passages(heightfield, grid, agent, first)


@jit
def _is_level(triangle: Triangle) -> bool:
    return triangle.a.z == triangle.b.z == triangle.c.z


@jit(inline=False)
def _fill_level_face(
    heightfield: Mut[Heightfield], triangle: Triangle, is_floor: bool, agent: AgentSize, first: Vec3d, cell: f64
) -> None:
    """Add a level face's span to the columns that it covers, where it is the same. Most columns then need no more."""
    a, b, c = triangle.a - first, triangle.b - first, triangle.c - first
    span = HeightSpan(f32(a.z - agent.height), f32(a.z), f32(a.z), surface_z=f32(a.z), on_steep_face=True)
    if is_floor:
        span = _floor_span(triangle, SphereRest(a.z, Vec3d(0, 0, a.z), True), agent, first)
    first_row, end_row = _rows_near(a, b, c, 0.0, cell)
    for row in range(first_row, end_row):
        first_column, end_column = _columns_near(a, b, c, row, 0.0, cell)
        for at in range(first_column, end_column):
            _add_span(heightfield, row * PADDED_CELLS + at, span)
            if is_floor:
                heightfield.add_floor(row * PADDED_CELLS + at, span)


@jit
def _has_level_floor(heightfield: Heightfield, column: int, height: f32) -> bool:
    """Whether a column has a level floor straight below it at some height, so that another there would add nothing."""
    at = heightfield.lowest[column]
    while at != NO_SPAN and heightfield.spans[at].top < height:
        at = heightfield.spans[at].higher
    if at == NO_SPAN:
        return False
    span = heightfield.spans[at]
    return span.tread_z == height and min(span.surface_z, span.support_z) >= height


@jit
def _rasterise_triangle(
    heightfield: Mut[Heightfield],
    triangle: Triangle,
    is_floor: bool,
    is_filled: bool,
    agent: AgentSize,
    first: Vec3d,
    cell: f64,
) -> None:
    """With `is_filled`, the columns that it covers have its span already, if it is level."""
    if triangle.normal.z == 0:
        _rasterise_wall(heightfield, triangle, agent, first, cell)
        return
    if _is_level(triangle) and not is_filled:
        _fill_level_face(heightfield, triangle, is_floor, agent, first, cell)
    _rasterise_face(heightfield, triangle, is_floor, agent, first, cell)


@jit(inline=False)
def _rasterise_wall(
    heightfield: Mut[Heightfield], triangle: Triangle, agent: AgentSize, first: Vec3d, cell: f64
) -> None:
    a, b, c = triangle.a - first, triangle.b - first, triangle.c - first
    radius = f64(agent.radius)
    profile = local(wall_profile_of(a, b, c, triangle.normal))
    first_row, end_row = _rows_near(a, b, c, radius, cell)
    for row in range(first_row, end_row):
        first_column, end_column = _columns_near(a, b, c, row, radius, cell)
        for at in range(first_column, end_column):
            rest, ceiling = profile.touch(at * cell, row * cell, radius)
            if rest.height > NO_REST:
                low = min(ceiling, rest.contact.z) - agent.height
                span = HeightSpan(f32(low), f32(rest.height), f32(rest.contact.z))
                _add_span(heightfield, row * PADDED_CELLS + at, span)
                heightfield.add_wall(row * PADDED_CELLS + at, span, Vec3(rest.contact.x, rest.contact.y, 0))


@jit(inline=False)
def _rasterise_face(
    heightfield: Mut[Heightfield], triangle: Triangle, is_floor: bool, agent: AgentSize, first: Vec3d, cell: f64
) -> None:
    a, b, c = triangle.a - first, triangle.b - first, triangle.c - first
    radius = f64(agent.radius)
    is_level = _is_level(triangle)
    first_row, end_row = _rows_near(a, b, c, radius, cell)
    for row in range(first_row, end_row):
        first_filled, end_filled = _columns_near(a, b, c, row, 0.0, cell) if is_level else (0, 0)
        first_column, end_column = _columns_near(a, b, c, row, radius, cell)
        for at in range(first_column, end_column):
            if first_filled <= at < end_filled:
                continue
            if is_level and is_floor and _has_level_floor(heightfield, row * PADDED_CELLS + at, f32(a.z)):
                continue
            line = first + Vec3d(at * cell, row * cell, 0)
            rest = drop_sphere(triangle, line, radius, NO_REST)
            if rest.height > NO_REST:
                span = (
                    _floor_span(triangle, rest, agent, line)
                    if is_floor
                    else _obstacle_span(triangle, rest, agent, line)
                )
                _add_span(heightfield, row * PADDED_CELLS + at, span)
                if is_floor and rest.on_face:
                    heightfield.add_floor(row * PADDED_CELLS + at, span)
                elif abs(triangle.normal.z) < MAX_WALL_NORMAL_Z:
                    heightfield.add_wall(row * PADDED_CELLS + at, span, Vec3(rest.contact.x, rest.contact.y, 0))


@jit
def _rows_near(a: Vec3d, b: Vec3d, c: Vec3d, reach: f64, cell: f64) -> tuple[int, int]:
    """The first and the end of the rows whose centres may be within `reach` of a triangle."""
    south, north = (min(a.y, b.y, c.y) - reach) / cell, (max(a.y, b.y, c.y) + reach) / cell
    return max(math.ceil(south), 0), min(math.floor(north) + 1, PADDED_CELLS)


@jit
def _columns_near(a: Vec3d, b: Vec3d, c: Vec3d, row: int, reach: f64, cell: f64) -> tuple[int, int]:
    """The same for the columns of one row."""
    west, east = _x_range(a, b, c, row * cell - reach, row * cell + reach)
    return max(math.ceil((west - reach) / cell), 0), min(math.floor((east + reach) / cell) + 1, PADDED_CELLS)


@jit
def _x_range(a: Vec3d, b: Vec3d, c: Vec3d, south: f64, north: f64) -> tuple[f64, f64]:
    """The minimum and maximum x of the part of a triangle that is between two values of y."""
    west, east = FAR, -FAR
    for _ in range(3):
        if a.y != b.y and min(a.y, b.y) <= north and max(a.y, b.y) >= south:
            slant = (b.x - a.x) / (b.y - a.y)
            one = a.x + (min(max(a.y, south), north) - a.y) * slant
            other = a.x + (min(max(b.y, south), north) - a.y) * slant
            west, east = min(west, one, other), max(east, one, other)
        elif south <= a.y <= north:
            west, east = min(west, a.x, b.x), max(east, a.x, b.x)
        a, b, c = b, c, a
    return west, east


@jit
def _floor_span(triangle: Triangle, rest: SphereRest, agent: AgentSize, line: Vec3d) -> HeightSpan:
    contact = rest.contact
    normal = triangle.normal
    per_rise = 1 / normal.z  # a floor is never vertical
    contact_z = f32(contact.z)
    aside_squared = contact.x * contact.x + contact.y * contact.y
    supports = rest.on_face or rest.height + agent.radius - contact.z >= agent.radius * agent.min_normal_z
    is_under = rest.on_face or aside_squared <= _MAX_CRACK * _MAX_CRACK
    if not is_under and aside_squared <= agent.radius * agent.radius * (1 - normal.z * normal.z):
        is_under = height_on(triangle, line) > -FAR  # just short of a ridge, it rests on that and not on the face
    # From below, the head meets a slope further downhill than the foot does from above.
    low = contact.z - agent.height - agent.radius * (2 * abs(per_rise) - 1 - abs(normal.z))
    return HeightSpan(
        f32(low),
        f32(rest.height),
        contact_z,
        contact_z if supports else f32(-FAR),
        contact_z if is_under else f32(-FAR),
        f32(-normal.x * per_rise),
        f32(-normal.y * per_rise),
        lowest_contact_z=contact_z,
        tread_z=contact_z if normal.x == 0 and normal.y == 0 else f32(-FAR),
    )


@jit(inline=False)
def _obstacle_span(triangle: Triangle, rest: SphereRest, agent: AgentSize, line: Vec3d) -> HeightSpan:
    a, b, c = triangle.a - line, triangle.b - line, triangle.c - line
    normal = triangle.normal
    upside_down = Triangle(_mirrored(a), _mirrored(b), _mirrored(c), -_mirrored(normal))
    ceiling = rest.contact.z  # a level face is met from below where it is from above
    if not _is_level(triangle):
        ceiling = -drop_sphere(upside_down, Vec3d(0, 0, 0), f64(agent.radius), NO_REST).height
    contact_z = rest.contact.z
    under = height_on(triangle, line)
    if rest.on_face:  # a steep face is climbed only if it soon ends, as the bevel of a step does
        contact_z = min(max(a.z, b.z, c.z), contact_z + agent.step_height)
    return HeightSpan(
        f32(min(ceiling, rest.contact.z) - agent.height),
        f32(rest.height),
        f32(contact_z),
        f32(-FAR),
        f32(under),
        on_steep_face=rest.on_face,
    )


@jit(inline=False)
def height_on(triangle: Triangle, line: Vec3d) -> f64:
    """The height above a point at which the vertical through it meets a triangle, or -FAR."""
    if abs(triangle.normal.z) < _VERTICAL_NORMAL_Z:
        return -FAR
    height = triangle.normal.dot(triangle.a - line) / triangle.normal.z
    return height if triangle.covers(line + Vec3d(0, 0, height)) else -FAR


@jit
def _mirrored(point: Vec3d) -> Vec3d:
    return Vec3d(point.x, point.y, -point.z)


@jit
def _add_span(heightfield: Mut[Heightfield], column: int, new: HeightSpan) -> None:
    """Add a span to a column, merging it with those that it overlaps."""
    below = NO_SPAN
    at = heightfield.lowest[column]
    while at != NO_SPAN and heightfield.spans[at].top <= new.low:
        below = at
        at = heightfield.spans[at].higher
    if at != NO_SPAN and heightfield.spans[at].low < new.top:
        span = heightfield.spans[at]
        _merge_spans(span, new)
        while span.higher != NO_SPAN and heightfield.spans[span.higher].low < span.top:
            above = copy(heightfield.spans[span.higher])
            _merge_spans(span, above)
            span.higher = above.higher
        return
    number = len(heightfield.spans)
    heightfield.spans.append(new)
    heightfield.spans[number].higher = at
    if below == NO_SPAN:
        heightfield.lowest[column] = number
    else:
        heightfield.spans[below].higher = number


@jit
def _merge_spans(span: Mut[HeightSpan], other: HeightSpan) -> None:
    span.low = min(span.low, other.low)
    span.lowest_contact_z = min(span.lowest_contact_z, other.lowest_contact_z)
    span.tread_z = max(span.tread_z, other.tread_z)
    span.support_z = max(span.support_z, other.support_z)
    if other.top > span.top:
        span.top = other.top
        span.contact_z = other.contact_z
        span.on_steep_face = other.on_steep_face
    if other.surface_z > span.surface_z:
        span.surface_z = other.surface_z
        span.slope_x, span.slope_y = other.slope_x, other.slope_y


@jit
def _erode_ledges(heightfield: Mut[Heightfield], storey_height: f32) -> None:
    """Mark as unwalkable the cells around each one in which the agent would overhang an edge, or slide off one."""
    highest = f32(-FAR)
    for span in heightfield.spans:
        highest = max(highest, span.top if span.is_walkable else f32(-FAR))
    for column in range(PADDED_CELLS * PADDED_CELLS):
        at = heightfield.lowest[column]
        x, y = column % PADDED_CELLS, column // PADDED_CELLS
        while at != NO_SPAN:
            ledge = heightfield.spans[at]
            if not ledge.is_walkable and ledge.contact_z < FAR and highest - ledge.top > -STEP_TOLERANCE:
                for row in range(max(y - 1, 0), min(y + 2, PADDED_CELLS)):
                    start = row * PADDED_CELLS
                    for near in heightfield.lowest[start + max(x - 1, 0) : start + min(x + 2, PADDED_CELLS)]:
                        _erode_column(heightfield, near, ledge.top, storey_height)
            at = ledge.higher


@jit
def _erode_column(heightfield: Mut[Heightfield], at: int, ledge: f32, storey_height: f32) -> None:
    while at != NO_SPAN:
        span = heightfield.spans[at]
        if span.is_walkable and -STEP_TOLERANCE < span.top - ledge < storey_height:
            span.is_walkable = False
            span.contact_z = f32(FAR)  # FAR: erosion does not spread from it
        at = span.higher
