"""Rasterising a tile into a heightfield: the heights at which the agent can stand at the centre of each cell.

On a vertical line, each nearby triangle blocks a range of heights for the agent's foot. Ranges that overlap are merged
into one span, and the agent rests on top of each span. The tops come from the same closed form that walking uses.
"""

import math

from warband.kernel import EMPTY, Buffer, Mut, Point, Span, Vec3d, copy, f32, f64, i32, jit, struct
from warband.spatial.floor_drop import NOWHERE, Drop, drop_on
from warband.spatial.navigation.surface import FAR, Physique
from warband.spatial.navigation.tiles import SIDE, Lattice, Tile
from warband.spatial.triangle import Triangle

WIDTH = SIDE + 2  # columns each way: a border of one cell around the tile shows where its ledges are
NONE = -1

_CRACK = 0.05  # metres: floor that is this near to the line counts as being under it
_LEEWAY = 1e-3  # metres, on the height of a step
_SHEER = 1e-6


@struct
class Stack:
    """A range of heights that is blocked for the agent's foot, relative to the navmesh's origin."""

    low: f32  # the foot may not be between this and `top`
    top: f32
    touched: f32  # the highest point that the agent touches as it rests on top
    foothold: f32 = -FAR  # the highest contact that could support it without its sliding off
    under: f32 = -FAR  # the highest surface straight below it
    slope_x: f32 = 0.0  # of that surface
    slope_y: f32 = 0.0
    higher: i32 = NONE  # the next higher span in its column
    is_open: bool = False  # it can be stood on, and no polygon has claimed it yet


@struct
class Columns:
    """For each column of a tile, a linked list of spans in order of height."""

    lowest: Buffer[i32] = EMPTY  # the lowest span of each column, row after row
    stacks: Buffer[Stack] = EMPTY


@jit(inline=False)
def sample_tile(heightfield: Mut[Columns], grid: Lattice, is_floor: Span[bool], agent: Physique, tile: Tile) -> None:
    heightfield.stacks.clear()
    heightfield.lowest.set_length(WIDTH * WIDTH)
    for column in range(WIDTH * WIDTH):
        heightfield.lowest[column] = NONE
    first = grid.point(tile.x - 1, tile.y - 1)
    radius = grid.radius
    far = (WIDTH - 1) * grid.cell
    low = Point(first.x - radius, first.y - radius, -FAR)
    high = Point(first.x + far + radius, first.y + far + radius, FAR)
    for item in grid.geometry.within(low, high):
        _sample_triangle(heightfield, grid.geometry.triangles[item], is_floor[item], agent, first, grid.cell)
    for number in range(len(heightfield.stacks)):
        span = heightfield.stacks[number]
        step = agent.step + _LEEWAY
        span.is_open = max(span.touched - span.foothold, span.foothold - span.under) <= step
    _keep_off_ledges(heightfield, 0.5 * agent.height)


@jit
def _sample_triangle(
    heightfield: Mut[Columns], triangle: Triangle, is_floor: bool, agent: Physique, first: Vec3d, cell: f64
) -> None:
    a, b, c = triangle.a - first, triangle.b - first, triangle.c - first
    radius = f64(agent.radius)
    south, north = (min(a.y, b.y, c.y) - radius) / cell, (max(a.y, b.y, c.y) + radius) / cell
    for row in range(max(math.ceil(south), 0), min(math.floor(north) + 1, WIDTH)):
        west, east = _across(a, b, c, row * cell - radius, row * cell + radius)
        for at in range(max(math.ceil((west - radius) / cell), 0), min(math.floor((east + radius) / cell) + 1, WIDTH)):
            line = first + Vec3d(at * cell, row * cell, 0)
            drop = drop_on(triangle, line, radius, NOWHERE)
            if drop.height > NOWHERE:
                span = _on_floor(triangle, drop, agent, line) if is_floor else _on_obstacle(triangle, drop, agent, line)
                _merge(heightfield, row * WIDTH + at, span)


@jit
def _across(a: Vec3d, b: Vec3d, c: Vec3d, south: f64, north: f64) -> tuple[f64, f64]:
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
def _on_floor(triangle: Triangle, drop: Drop, agent: Physique, line: Vec3d) -> Stack:
    contact = drop.contact
    normal = triangle.normal
    per_rise = 1 / normal.z  # a floor is never vertical
    contact_z = f32(contact.z)
    aside_squared = contact.x * contact.x + contact.y * contact.y
    supports = drop.on_face or drop.height + agent.radius - contact.z >= agent.radius * agent.walkable
    is_under = drop.on_face or aside_squared <= _CRACK * _CRACK
    if not is_under and aside_squared <= agent.radius * agent.radius * (1 - normal.z * normal.z):
        is_under = _height_on(triangle, line) > -FAR  # just short of a ridge, it rests on that and not on the face
    # From below, the head meets a slope further downhill than the foot does from above.
    low = contact.z - agent.height - agent.radius * (2 * abs(per_rise) - 1 - abs(normal.z))
    return Stack(
        f32(low),
        f32(drop.height),
        contact_z,
        contact_z if supports else f32(-FAR),
        contact_z if is_under else f32(-FAR),
        f32(-normal.x * per_rise),
        f32(-normal.y * per_rise),
    )


@jit(inline=False)
def _on_obstacle(triangle: Triangle, drop: Drop, agent: Physique, line: Vec3d) -> Stack:
    a, b, c = triangle.a - line, triangle.b - line, triangle.c - line
    normal = triangle.normal
    upside_down = Triangle(_mirrored(a), _mirrored(b), _mirrored(c), -_mirrored(normal))
    ceiling = -drop_on(upside_down, Vec3d(0, 0, 0), f64(agent.radius), NOWHERE).height
    contact_z = drop.contact.z
    under = _height_on(triangle, line)
    if drop.on_face:  # a steep face is climbed only if it soon ends, as the bevel of a step does
        contact_z = min(max(a.z, b.z, c.z), contact_z + agent.step)
    return Stack(
        f32(min(ceiling, drop.contact.z) - agent.height), f32(drop.height), f32(contact_z), f32(-FAR), f32(under)
    )


@jit(inline=False)
def _height_on(triangle: Triangle, line: Vec3d) -> f64:
    """The height above a point at which the vertical through it meets a triangle, or -FAR."""
    if abs(triangle.normal.z) < _SHEER:
        return -FAR
    height = triangle.normal.dot(triangle.a - line) / triangle.normal.z
    return height if triangle.covers(line + Vec3d(0, 0, height)) else -FAR


@jit
def _mirrored(point: Vec3d) -> Vec3d:
    return Vec3d(point.x, point.y, -point.z)


@jit
def _merge(heightfield: Mut[Columns], column: int, new: Stack) -> None:
    """Add a span to a column, merging it with those that it overlaps."""
    below = NONE
    at = heightfield.lowest[column]
    while at != NONE and heightfield.stacks[at].top <= new.low:
        below = at
        at = heightfield.stacks[at].higher
    if at != NONE and heightfield.stacks[at].low < new.top:
        span = heightfield.stacks[at]
        _absorb(span, new)
        while span.higher != NONE and heightfield.stacks[span.higher].low < span.top:
            above = copy(heightfield.stacks[span.higher])
            _absorb(span, above)
            span.higher = above.higher
        return
    number = len(heightfield.stacks)
    heightfield.stacks.append(new)
    heightfield.stacks[number].higher = at
    if below == NONE:
        heightfield.lowest[column] = number
    else:
        heightfield.stacks[below].higher = number


@jit
def _absorb(span: Mut[Stack], other: Stack) -> None:
    span.low = min(span.low, other.low)
    span.foothold = max(span.foothold, other.foothold)
    if other.top > span.top:
        span.top = other.top
        span.touched = other.touched
    if other.under > span.under:
        span.under = other.under
        span.slope_x, span.slope_y = other.slope_x, other.slope_y


@jit
def _keep_off_ledges(heightfield: Mut[Columns], storey_height: f32) -> None:
    """Mark as unwalkable the cells around each one in which the agent would overhang an edge, or slide off one."""
    for column in range(WIDTH * WIDTH):
        at = heightfield.lowest[column]
        x, y = column % WIDTH, column // WIDTH
        while at != NONE:
            ledge = heightfield.stacks[at]
            if not ledge.is_open and ledge.touched < FAR:
                for row in range(max(y - 1, 0), min(y + 2, WIDTH)):
                    for near in heightfield.lowest[row * WIDTH + max(x - 1, 0) : row * WIDTH + min(x + 2, WIDTH)]:
                        _close_above(heightfield, near, ledge.top, storey_height)
            at = ledge.higher


@jit
def _close_above(heightfield: Mut[Columns], at: int, ledge: f32, storey_height: f32) -> None:
    while at != NONE:
        span = heightfield.stacks[at]
        if span.is_open and -_LEEWAY < span.top - ledge < storey_height:
            span.is_open = False
            span.touched = f32(FAR)  # FAR: erosion does not spread from it
        at = span.higher
