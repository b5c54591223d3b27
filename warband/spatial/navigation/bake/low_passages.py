"""Low passages: whether a level has floor on which a lower body can stand and a taller one cannot.

Only the tiles near a triangle that is a body's height above a floor are sampled, and most levels have few or none.
"""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from warband.arguments import Floats
from warband.kernel import Mut, Point, Span, Vec3d, f32, f64, i32, jit, local, native
from warband.spatial.collision.geometry import Geometry
from warband.spatial.collision.triangle import Triangle
from warband.spatial.navigation.bake.heightfield import height_on, rasterise_tile
from warband.spatial.navigation.bake.spans import NO_SPAN, PADDED_CELLS, Heightfield
from warband.spatial.navigation.bake.tiles import BakeTile, SampleGrid, choose_tiles, edge_distance
from warband.spatial.navigation.navmesh import FAR, AgentSize

_VERTICAL_NORMAL_Z = 1e-6
_MIN_OVERLAP = 1e-6  # square metres, as `edge_distance` gives


def find_low_passage(
    grid: SampleGrid,
    bounds: Floats,
    is_floor: NDArray[np.bool_],
    enclosing: NDArray[np.int32],
    agent: AgentSize,
    low_height: float,
) -> bool:
    """`enclosing` is that of the level's `Orientation`."""
    # A head can meet a closed solid only on a face that points down.
    normal_z = np.asarray(grid.geometry.triangles)["normal"][:, 2]
    is_ceiling = (enclosing == 0) | (enclosing * normal_z < -_VERTICAL_NORMAL_Z)
    low_agent = replace(agent, height=low_height)
    keep_low_ceilings(grid.geometry, is_floor, low_agent, agent.height, is_ceiling)
    if not is_ceiling.any():
        return False
    tiles = choose_tiles(grid, bounds)
    return has_low_cell(local(Heightfield()), grid, is_floor, is_ceiling, enclosing, low_agent, agent.height, tiles)


@native
def keep_low_ceilings(
    geometry: Geometry, is_floor: Span[bool], low_agent: AgentSize, height: f32, is_ceiling: Mut[Span[bool]]
) -> None:
    """Unmark the ceilings that are over no floor at a height that could stop only the taller body."""
    for number in range(len(is_ceiling)):
        if not is_ceiling[number]:
            continue
        triangle = geometry.triangles[number]
        if abs(triangle.normal.z) >= _VERTICAL_NORMAL_Z:
            is_ceiling[number] = _is_low_over_floor(geometry, is_floor, triangle, low_agent, height)
            continue
        is_ceiling[number] = False  # a wall is a ceiling only along its lower edge
        a, b, c = triangle.a, triangle.b, triangle.c
        for _ in range(3):
            if _height_over_edge(a, b, c) > 0 and not _continues_below(geometry, a, b):
                edge = Triangle(a, b, b, triangle.normal)
                is_ceiling[number] |= _is_low_over_floor(geometry, is_floor, edge, low_agent, height)
            a, b, c = b, c, a


@jit
def _height_over_edge(start: Vec3d, end: Vec3d, point: Vec3d) -> f64:
    """How far a point is above the line of an edge, times the square of the edge's horizontal length."""
    along, offset = end - start, point - start
    return offset.z * (along.x * along.x + along.y * along.y) - along.z * (along.x * offset.x + along.y * offset.y)


@jit
def _continues_below(geometry: Geometry, start: Vec3d, end: Vec3d) -> bool:
    """Whether a triangle hangs from an edge."""
    corner = Point(start.x, start.y, start.z)
    for item in geometry.within(corner, corner):
        other = geometry.triangles[item]
        a, b, c = other.a, other.b, other.c
        for _ in range(3):
            if ((a == start and b == end) or (a == end and b == start)) and _height_over_edge(start, end, c) < 0:
                return True
            a, b, c = b, c, a
    return False


@jit(inline=False)
def _is_low_over_floor(
    geometry: Geometry, is_floor: Span[bool], ceiling: Triangle, low_agent: AgentSize, height: f32
) -> bool:
    a, b, c = ceiling.a, ceiling.b, ceiling.c
    tallest = height + low_agent.step_height + 2 * low_agent.radius  # it may stand on a step or a slope nearby
    low = Point(min(a.x, b.x, c.x), min(a.y, b.y, c.y), min(a.z, b.z, c.z) - tallest)
    high = Point(max(a.x, b.x, c.x), max(a.y, b.y, c.y), max(a.z, b.z, c.z))
    overlap = -_MIN_OVERLAP if abs(ceiling.normal.z) < _VERTICAL_NORMAL_Z else _MIN_OVERLAP
    for item in geometry.within(low, high):
        floor = geometry.triangles[item]
        if is_floor[item] and not _is_outside(floor, ceiling, overlap) and not _is_outside(ceiling, floor, overlap):
            up = floor.normal * (1 / floor.normal.z)
            over_a, over_b, over_c = up.dot(a - floor.a), up.dot(b - floor.a), up.dot(c - floor.a)
            if max(over_a, over_b, over_c) > 0.5 * low_agent.height and min(over_a, over_b, over_c) < tallest:
                return True
    return False


@jit
def _is_outside(triangle: Triangle, other: Triangle, overlap: f64) -> bool:
    """Whether, seen from above, `other` gets no further than `overlap` past one of a triangle's edges."""
    if abs(triangle.normal.z) < _VERTICAL_NORMAL_Z:
        return False
    a, b, c = triangle.a, triangle.b, triangle.c
    side = math.copysign(1.0, triangle.normal.z)
    for _ in range(3):
        deepest = max(
            side * edge_distance(a, b, other.a),
            side * edge_distance(a, b, other.b),
            side * edge_distance(a, b, other.c),
        )
        if deepest < overlap:
            return True
        a, b, c = b, c, a
    return False


@native
def has_low_cell(
    heightfield: Mut[Heightfield],
    grid: SampleGrid,
    is_floor: Span[bool],
    is_ceiling: Span[bool],
    enclosing: Span[i32],
    low_agent: AgentSize,
    height: f32,
    tiles: Span[BakeTile],
) -> bool:
    for tile in tiles:
        if not _has_ceiling(grid, is_ceiling, tile):
            continue
        rasterise_tile(heightfield, grid, is_floor, low_agent, tile)
        for column in range(PADDED_CELLS * PADDED_CELLS):
            line = grid.cell_centre(tile.x - 1 + column % PADDED_CELLS, tile.y - 1 + column // PADDED_CELLS)
            at = heightfield.lowest[column]
            while at != NO_SPAN:
                span = heightfield.spans[at]
                at = span.higher
                is_low = at != NO_SPAN and heightfield.spans[at].low - span.top < height - low_agent.height
                centre = line + Vec3d(0, 0, span.top + 0.5 * low_agent.height)
                if span.is_walkable and is_low and not _is_in_solid(grid.geometry, enclosing, centre):
                    return True
    return False


@jit
def _has_ceiling(grid: SampleGrid, is_ceiling: Span[bool], tile: BakeTile) -> bool:
    first = grid.cell_centre(tile.x - 1, tile.y - 1)
    far = PADDED_CELLS * grid.cell + grid.radius
    low = Point(first.x - grid.radius, first.y - grid.radius, -FAR)
    count = 0
    for item in grid.geometry.within(low, Point(first.x + far, first.y + far, FAR)):
        count += is_ceiling[item]
    return count > 0


@jit
def _is_in_solid(geometry: Geometry, enclosing: Span[i32], point: Vec3d) -> bool:
    """Whether an upward ray leaves more solids than it enters."""
    start = point + Vec3d(1.3e-4, 0.7e-4, 0)  # off the lattice, on which edges that two triangles share often lie
    left = 0
    for item in geometry.within(Point(start.x, start.y, start.z), Point(start.x, start.y, FAR)):
        triangle = geometry.triangles[item]
        if height_on(triangle, start) > 0:
            left += enclosing[item] if triangle.normal.z > 0 else -enclosing[item]
    return left > 0
