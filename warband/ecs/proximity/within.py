"""The search of a nested grid for all that lie within a radius."""

from typing import Annotated

from warband.ecs.declarations import Entity
from warband.ecs.proximity.nested_grid import BLOCK, SLACK, Entry, NestedGrid
from warband.kernel import EMPTY, Array, Cursor, Mut, Span, Vec3d, f64, jit, struct
from warband.kernel.primitives import unchecked
from warband.kernel.span import Pointer

FINISHED = -1  # in place of a grid's number; it is the outermost one's parent
_BATCH = 32  # the most ids that one call finds


@struct
class Within(Cursor[Entity]):
    """A cursor over the entities within a radius of a point, in the order of their entries."""

    _index: Pointer[NestedGrid]
    _centre: Vec3d
    _radius: f64
    _grid: int  # where the search goes on: the grid, its line and the entry
    _y: int = 0
    _z: int = 0
    _row: int = 0
    _at: int = 0  # in `_found`
    _count: int = 0
    _found: Annotated[Array[Entity], _BATCH] = EMPTY

    @jit
    def advance(self: Mut["Within"]) -> bool:
        self._at += 1
        if self._at >= self._count and self._grid != FINISHED:
            self._at = 0
            self._count = _find_batch(self)
        return self._at < self._count

    @jit
    def current(self) -> Entity:
        return unchecked(self._found, self._at)


@jit
def _hits_in_block(entries: Span[Entry], row: int, end: int, centre: Vec3d, squared: f64) -> int:
    """A bit for each entry that is near enough. It has no branch and no store, so that searches overlap in time."""
    hits = 0
    for lane in range(BLOCK):
        hits |= ((unchecked(entries, row + lane).position - centre).length_squared() <= squared) << lane
    return hits & (1 << min(end - row, BLOCK)) - 1


@jit(inline=False)
def _find_batch(search: Mut[Within]) -> int:
    """Fill `_found`, and give the count. It is 0 only if the search has finished.

    Entries are met in rising order, so the way back from a child needs no stack.
    """
    index = search._index
    entries, starts = index.entries.items, index.starts.items
    centre = search._centre
    squared = search._radius * search._radius
    reach = search._radius * (1 + SLACK)
    number, y, z, row = search._grid, search._y, search._z, search._row
    count = 0
    while number != FINISHED:
        grid = unchecked(index.grids.items, number)
        child = 0
        if grid.gap_squared(centre) <= squared:
            west, east = grid.x.cell_of(centre.x - reach), grid.x.cell_of(centre.x + reach)
            south = grid.y.cell_of(centre.y - reach)
            # Two lines at least, so that the loop's branch is predicted for a small radius.
            north = max(grid.y.cell_of(centre.y + reach), min(south + 1, grid.y.cells - 1))
            top = 0
            if grid.z.cells > 1:
                z, top = max(z, grid.z.cell_of(centre.z - reach)), grid.z.cell_of(centre.z + reach)
            y = max(y, south)
            while z <= top:
                line = grid.line_at(y, z)
                row, end = max(row, unchecked(starts, line + west)), unchecked(starts, line + east + 1)
                child = index.first_child_within(grid, row, end)
                if child:
                    end = unchecked(index.grids.items, child).first
                while True:
                    if count > _BATCH - BLOCK:
                        search._grid, search._y, search._z, search._row = number, y, z, row
                        return count
                    if hits := _hits_in_block(entries, row, end, centre, squared):
                        for lane in range(BLOCK):
                            search._found[count] = unchecked(entries, row + lane).entity
                            count += hits >> lane & 1
                    row += BLOCK
                    if row >= end:
                        break
                row = end
                if child:
                    break
                y, z = (y + 1, z) if y < north else (south, z + 1)
        if child:
            number, y, z = child, 0, 0
        else:
            number, y, z, row = grid.parent, grid.line_y, grid.line_z, grid.end
    search._grid = FINISHED
    return count
