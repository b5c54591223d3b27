"""Sampling a tile: at what heights can the body stand in the middle of each cell?

On an upright line, each triangle near by bars a range of heights to the body's foot. Ranges that overlap are merged
into a stack, and the body rests on top of each. The tops come from the same closed form that walking uses.
"""

import math

from warband.kernel import EMPTY, Buffer, Mut, Point, Span, Vec3d, copy, f32, f64, i32, jit, struct
from warband.spatial.floor_drop import NOWHERE, Drop, drop_on
from warband.spatial.navigation.surface import FAR, Physique
from warband.spatial.navigation.tiles import SIDE, Lattice, Tile
from warband.spatial.triangle import Triangle

WIDTH = SIDE + 2  # columns each way: a ring of cells round the tile tells where its ledges are
NONE = -1

_CRACK = 0.05  # metres: floor that is this near to the line counts as being on it
_LEEWAY = 1e-3  # metres, on the height of a step
_SHEER = 1e-6


@struct
class Stack:
    """Heights are from the surface's origin."""

    low: f32  # the foot may not be between this and `top`
    top: f32
    touched: f32  # the highest point that the body touches as it rests on top
    foothold: f32 = -FAR  # the highest that could bear it without its slipping off
    under: f32 = -FAR  # the highest that is straight below it
    slope_x: f32 = 0.0  # of that
    slope_y: f32 = 0.0
    higher: i32 = NONE  # the next stack in its column
    is_open: bool = False  # it can be stood on, and no patch has it yet


@struct
class Columns:
    lowest: Buffer[i32] = EMPTY  # the first stack of each, row after row
    stacks: Buffer[Stack] = EMPTY


@jit(inline=False)
def sample_tile(columns: Mut[Columns], lattice: Lattice, is_floor: Span[bool], body: Physique, tile: Tile) -> None:
    columns.stacks.clear()
    columns.lowest.set_length(WIDTH * WIDTH)
    for column in range(WIDTH * WIDTH):
        columns.lowest[column] = NONE
    first, radius, far = lattice.point(tile.x - 1, tile.y - 1), lattice.radius, (WIDTH - 1) * lattice.cell
    low, high = (
        Point(first.x - radius, first.y - radius, -FAR),
        Point(first.x + far + radius, first.y + far + radius, FAR),
    )
    for item in lattice.geometry.within(low, high):
        _sample_triangle(columns, lattice.geometry.triangles[item], is_floor[item], body, first, lattice.cell)
    for number in range(len(columns.stacks)):
        stack, step = columns.stacks[number], body.step + _LEEWAY
        stack.is_open = max(stack.touched - stack.foothold, stack.foothold - stack.under) <= step
    _keep_off_ledges(columns, 0.5 * body.height)


@jit
def _sample_triangle(
    columns: Mut[Columns], triangle: Triangle, is_floor: bool, body: Physique, first: Vec3d, cell: f64
) -> None:
    a, b, c, radius = triangle.a - first, triangle.b - first, triangle.c - first, f64(body.radius)
    south, north = (min(a.y, b.y, c.y) - radius) / cell, (max(a.y, b.y, c.y) + radius) / cell
    for row in range(max(math.ceil(south), 0), min(math.floor(north) + 1, WIDTH)):
        west, east = _across(a, b, c, row * cell - radius, row * cell + radius)
        for at in range(max(math.ceil((west - radius) / cell), 0), min(math.floor((east + radius) / cell) + 1, WIDTH)):
            line = first + Vec3d(at * cell, row * cell, 0)
            drop = drop_on(triangle, line, radius, NOWHERE)
            if drop.height > NOWHERE:
                stack = _on_floor(triangle, drop, body, line) if is_floor else _on_obstacle(triangle, drop, body, line)
                _merge(columns, row * WIDTH + at, stack)


@jit
def _across(a: Vec3d, b: Vec3d, c: Vec3d, south: f64, north: f64) -> tuple[f64, f64]:
    """The least and the greatest x of the part of a triangle that is between two values of y."""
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
def _on_floor(triangle: Triangle, drop: Drop, body: Physique, line: Vec3d) -> Stack:
    contact, normal = drop.contact, triangle.normal
    per_rise = 1 / normal.z  # a floor is never upright
    touched, aside_squared = f32(contact.z), contact.x * contact.x + contact.y * contact.y
    bears = drop.on_face or drop.height + body.radius - contact.z >= body.radius * body.walkable
    is_under = drop.on_face or aside_squared <= _CRACK * _CRACK
    if not is_under and aside_squared <= body.radius * body.radius * (1 - normal.z * normal.z):
        is_under = _height_on(triangle, line) > -FAR  # just short of a ridge, it rests on that and not on the face
    # From below, the head meets a slope further downhill than the foot does from above.
    low = contact.z - body.height - body.radius * (2 * abs(per_rise) - 1 - abs(normal.z))
    return Stack(
        f32(low),
        f32(drop.height),
        touched,
        touched if bears else f32(-FAR),
        touched if is_under else f32(-FAR),
        f32(-normal.x * per_rise),
        f32(-normal.y * per_rise),
    )


@jit(inline=False)
def _on_obstacle(triangle: Triangle, drop: Drop, body: Physique, line: Vec3d) -> Stack:
    a, b, c, normal = triangle.a - line, triangle.b - line, triangle.c - line, triangle.normal
    upside_down = Triangle(_mirrored(a), _mirrored(b), _mirrored(c), -_mirrored(normal))
    ceiling = -drop_on(upside_down, Vec3d(0, 0, 0), f64(body.radius), NOWHERE).height
    touched, under = drop.contact.z, _height_on(triangle, line)
    if drop.on_face:  # a steep face is climbed only if it soon ends, as the bevel of a step does
        touched = min(max(a.z, b.z, c.z), touched + body.step)
    return Stack(f32(min(ceiling, drop.contact.z) - body.height), f32(drop.height), f32(touched), f32(-FAR), f32(under))


@jit(inline=False)
def _height_on(triangle: Triangle, line: Vec3d) -> f64:
    """How far above a point an upright line through it meets a triangle, or -FAR."""
    if abs(triangle.normal.z) < _SHEER:
        return -FAR
    height = triangle.normal.dot(triangle.a - line) / triangle.normal.z
    return height if triangle.covers(line + Vec3d(0, 0, height)) else -FAR


@jit
def _mirrored(point: Vec3d) -> Vec3d:
    return Vec3d(point.x, point.y, -point.z)


@jit
def _merge(columns: Mut[Columns], column: int, new: Stack) -> None:
    """Keep a column's stacks apart, and in order of height."""
    below, at = NONE, columns.lowest[column]
    while at != NONE and columns.stacks[at].top <= new.low:
        below, at = at, columns.stacks[at].higher
    if at != NONE and columns.stacks[at].low < new.top:
        stack = columns.stacks[at]
        _absorb(stack, new)
        while stack.higher != NONE and columns.stacks[stack.higher].low < stack.top:
            above = copy(columns.stacks[stack.higher])
            _absorb(stack, above)
            stack.higher = above.higher
        return
    number = len(columns.stacks)
    columns.stacks.append(new)
    columns.stacks[number].higher = at
    if below == NONE:
        columns.lowest[column] = number
    else:
        columns.stacks[below].higher = number


@jit
def _absorb(stack: Mut[Stack], other: Stack) -> None:
    stack.low, stack.foothold = min(stack.low, other.low), max(stack.foothold, other.foothold)
    if other.top > stack.top:
        stack.top, stack.touched = other.top, other.touched
    if other.under > stack.under:
        stack.under, stack.slope_x, stack.slope_y = other.under, other.slope_x, other.slope_y


@jit
def _keep_off_ledges(columns: Mut[Columns], storey: f32) -> None:
    """Close the cells round each one in which the body would hang over an edge, or slide down from one."""
    for column in range(WIDTH * WIDTH):
        at, x, y = columns.lowest[column], column % WIDTH, column // WIDTH
        while at != NONE:
            brink = columns.stacks[at]
            if not brink.is_open and brink.touched < FAR:
                for row in range(max(y - 1, 0), min(y + 2, WIDTH)):
                    for near in columns.lowest[row * WIDTH + max(x - 1, 0) : row * WIDTH + min(x + 2, WIDTH)]:
                        _close_above(columns, near, brink.top, storey)
            at = brink.higher


@jit
def _close_above(columns: Mut[Columns], at: int, brink: f32, storey: f32) -> None:
    while at != NONE:
        stack = columns.stacks[at]
        if stack.is_open and -_LEEWAY < stack.top - brink < storey:
            stack.is_open, stack.touched = False, f32(FAR)  # which marks it as being no brink itself
        at = stack.higher
