"""A quick proof that a small sphere holds no entry, which is what most searches come to. It changes no result."""

from warband.ecs.proximity.nested_grid import Grid, NestedGrid
from warband.kernel import Vec3d, f64, jit
from warband.kernel.primitives import unchecked
from warband.kernel.simd import LANES, load

_ALL_LANES = (1 << LANES) - 1
_ROUNDING = 1e-6  # relative; many times that of an f32


@jit
def _misses(index: NestedGrid, grid: Grid, first: int, point: Vec3d, reach: f64) -> int:
    """A bit for each of the entries from `first` on that is out of reach, with all lengths in cells."""
    x, y = load(index.x.items, first) - point.x, load(index.y.items, first) - point.y
    squared = x * x + y * y
    if grid.z.cells > 1:
        z = load(index.z.items, first) - point.z
        squared = squared + z * z
    return squared > reach * reach


@jit
def is_surely_empty(index: NestedGrid, centre: Vec3d, radius: f64) -> bool:
    """It tests two short lines with no branch between them, and gives False for a sphere that covers more."""
    starts = index.starts.items
    number = 0
    while True:
        grid = unchecked(index.grids.items, number)
        x, y, z = grid.in_cells(centre)
        reach = radius * grid.x.scale * (1 + _ROUNDING) + (grid.x.cells + grid.y.cells + grid.z.cells) * _ROUNDING
        west, east = grid.x.cell_at(x - reach), grid.x.cell_at(x + reach)
        south, north = grid.y.cell_at(y - reach), grid.y.cell_at(y + reach)
        bottom = top = 0
        if grid.z.cells > 1:
            bottom, top = grid.z.cell_at(z - reach), grid.z.cell_at(z + reach)
        more_lines = north - south + top - bottom
        line, other_line = grid.line_at(south, bottom), grid.line_at(north, top)
        first, end = unchecked(starts, line + west), unchecked(starts, line + east + 1)
        other, other_end = (unchecked(starts, other_line + west), unchecked(starts, other_line + east + 1))
        if more_lines <= 1 and max(end - first, other_end - other) <= LANES:
            point = Vec3d(x, y, z)
            return _misses(index, grid, first, point, reach) & _misses(index, grid, other, point, reach) == _ALL_LANES
        number = index.first_child_within(grid, first, end) if more_lines == 0 and west == east else 0
        if number == 0:
            return False
