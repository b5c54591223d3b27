"""The search of a nested grid for the nearest entry.

It starts from the entries beside the point's cell, and then goes outwards line by line. In each line it looks only
along the chord of the best distance so far, so its time does not go by the reach.
"""

import math
from typing import Annotated

from warband.ecs.declarations import Entity
from warband.ecs.proximity.nested_grid import SLACK, Axis, Grid, NestedGrid
from warband.kernel import EMPTY, Array, Mut, Vec3d, f64, i32, jit, local, struct
from warband.kernel.primitives import unchecked

_MAX_PENDING = 64  # grids; any more are scanned whole


@struct
class _Search:
    """The best so far, and the grids that are yet to be searched."""

    centre: Vec3d
    ignored: Entity
    squared: f64  # the best's distance, or the reach
    best: Entity = 0
    pending_count: int = 0
    pending: Annotated[Array[i32], _MAX_PENDING] = EMPTY

    @jit
    def limit(self) -> f64:
        """Nothing as near as the best lies beyond this squared distance."""
        return self.squared * (1 + SLACK)


@jit(inline=False)
def find_nearest(index: NestedGrid, centre: Vec3d, reach: f64, ignored: Entity) -> Entity:
    """Of several that are as near, the lowest id; 0 if none is within reach."""
    search = local(_Search(centre, ignored, reach * reach))
    _enqueue(search, index, 0)
    while search.pending_count > 0:
        search.pending_count -= 1
        _search_grid(search, index, unchecked(index.grids.items, search.pending[search.pending_count]))
    return search.best


@jit
def _consider(search: Mut[_Search], index: NestedGrid, first: int, end: int) -> None:
    for row in range(first, end):
        entry = unchecked(index.entries.items, row)
        squared = (entry.position - search.centre).length_squared()
        wins_tie = squared == search.squared and (search.best == 0 or entry.entity < search.best)
        if (squared < search.squared or wins_tie) and entry.entity != search.ignored:
            search.squared, search.best = squared, entry.entity


@jit
def _enqueue(search: Mut[_Search], index: NestedGrid, number: int) -> None:
    """Take a first bound from a grid, and leave the rest of it for later."""
    grid = unchecked(index.grids.items, number)
    if not grid.gap_squared(search.centre) <= search.squared:
        return
    first, end = grid.first, grid.end
    if grid.is_one_spot:
        end = min(first + 2, end)
    elif search.pending_count < _MAX_PENDING:
        search.pending[search.pending_count] = number
        search.pending_count += 1
        row = unchecked(index.starts.items, grid.cell_of(search.centre))
        first, end = max(row - 2, first), min(row + 2, end)
    _consider(search, index, first, end)


@jit
def _search_grid(search: Mut[_Search], index: NestedGrid, grid: Grid) -> None:
    centre = search.centre
    across = grid.x.gap_squared(centre.x)
    beside = across + grid.y.gap_squared(centre.y)
    for z_step in range(1, -2, -2):
        z = grid.z.cell_of(centre.z) + min(z_step, 0)
        while 0 <= z < grid.z.cells:
            z_gap = _cell_gap_squared(grid.z, grid.cell_size, z, centre.z)
            if beside + z_gap > search.limit():
                break
            for y_step in range(1, -2, -2):
                y = grid.y.cell_of(centre.y) + min(y_step, 0)
                while 0 <= y < grid.y.cells:
                    gap = z_gap + _cell_gap_squared(grid.y, grid.cell_size, y, centre.y)
                    if across + gap > search.limit():
                        break
                    _search_chord(search, index, grid, grid.line_at(y, z), math.sqrt(search.limit() - gap))
                    y += y_step
            z += z_step


@jit
def _cell_gap_squared(axis: Axis, size: f64, cell: int, coordinate: f64) -> f64:
    """Along one axis, no entry of this cell is nearer."""
    offset = coordinate - axis.low
    extent = axis.high - axis.low
    gap = max(cell * size - offset, offset - min((cell + 1) * size, extent))
    gap = max(0.0, gap - SLACK * (abs(offset) + extent))
    return gap * gap


@jit
def _search_chord(search: Mut[_Search], index: NestedGrid, grid: Grid, line: int, half_length: f64) -> None:
    row = unchecked(index.starts.items, line + grid.x.cell_of(search.centre.x - half_length))
    end = unchecked(index.starts.items, line + grid.x.cell_of(search.centre.x + half_length) + 1)
    while row < end:
        child = index.first_child_within(grid, row, end)
        _consider(search, index, row, unchecked(index.grids.items, child).first if child else end)
        if not child:
            return
        _enqueue(search, index, child)
        row = unchecked(index.grids.items, child).end
