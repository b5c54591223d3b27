"""Merging a tile's open cells into patches, and finding which patches meet."""

from warband.kernel import EMPTY, Buffer, Mut, Point, Span, Vec3, f32, f64, i32, jit, native, struct
from warband.spatial.navigation.columns import NONE, WIDTH, Columns, sample_tile
from warband.spatial.navigation.surface import FAR, Patch, Physique, Surface
from warband.spatial.navigation.tiles import SIDE, Lattice, Tile

_FLATNESS = 1 / 16  # times the body's height: how far a patch may be from where the foot really rests


@struct
class Workshop:
    columns: Columns = Columns()
    patches: Buffer[Patch] = EMPTY


@struct
class _Plane:
    """The heights of a patch that is growing from a cell."""

    x: int
    y: int
    height: f32
    rise_x: f32  # in a cell
    rise_y: f32
    tolerance: f32


@native
def make_patches(
    shop: Mut[Workshop], lattice: Lattice, is_floor: Span[bool], body: Physique, tiles: Span[Tile]
) -> None:
    columns, cell = shop.columns, f32(lattice.cell)
    for tile in tiles:
        sample_tile(columns, lattice, is_floor, body, tile)
        for y in range(1, SIDE + 1):
            for x in range(1, SIDE + 1):
                at = columns.lowest[y * WIDTH + x]
                while at != NONE:
                    seed = columns.stacks[at]
                    if seed.is_open:
                        plane = _Plane(
                            x, y, seed.top, seed.slope_x * cell, seed.slope_y * cell, _FLATNESS * body.height
                        )
                        east, north = _grow(columns, plane)
                        shop.patches.append(_patch(plane, east, north, tile, lattice.cell))
                    at = seed.higher


@jit
def _grow(columns: Mut[Columns], plane: _Plane) -> tuple[int, int]:
    """Take a column and a row in turn, which keeps patches squarish. Gives the first of each that it left."""
    east, north = plane.x + 1, plane.y + 1
    _take(columns, plane, plane.x, plane.y, east, north)
    widens, deepens = True, True
    while widens or deepens:
        widens = widens and east <= SIDE and _take(columns, plane, east, plane.y, east + 1, north)
        east += 1 if widens else 0
        deepens = deepens and north <= SIDE and _take(columns, plane, plane.x, north, east, north + 1)
        north += 1 if deepens else 0
    return east, north


@jit(inline=False)
def _take(columns: Mut[Columns], plane: _Plane, west: int, south: int, east: int, north: int) -> bool:
    """Close a block of cells, if all are open on the plane."""
    for closing in range(2):
        for y in range(south, north):
            for x in range(west, east):
                height = plane.height + (x - plane.x) * plane.rise_x + (y - plane.y) * plane.rise_y
                at = columns.lowest[y * WIDTH + x]
                while at != NONE and abs(columns.stacks[at].top - height) > plane.tolerance:
                    at = columns.stacks[at].higher
                if at == NONE or not columns.stacks[at].is_open:
                    return False
                columns.stacks[at].is_open = closing == 0
    return True


@jit
def _patch(plane: _Plane, east: int, north: int, tile: Tile, cell: f64) -> Patch:
    return Patch(
        _border(tile.x, plane.x, tile.scale, cell),
        _border(tile.y, plane.y, tile.scale, cell),
        _border(tile.x, east, tile.scale, cell),
        _border(tile.y, north, tile.scale, cell),
        plane.height - 0.5 * (plane.rise_x + plane.rise_y),
        plane.rise_x / f32(cell),
        plane.rise_y / f32(cell),
    )


@jit
def _border(first: int, column: int, scale: int, cell: f64) -> f32:
    """Worked out from whole numbers, so that patches which meet agree on it exactly."""
    return f32((first + (column - 1) * scale - 0.5) * cell)


@native
def find_neighbours(surface: Surface, patches: Mut[Span[Patch]], neighbours: Mut[Span[i32]]) -> int:
    """Says how many there are, and lists as many as fit.

    Open cells that are side by side on one storey are within a step: anything higher closes the cells at its foot.
    """
    count = 0
    for number in range(len(patches)):
        patch = patches[number]
        patch.first_neighbour = count
        for item in surface.index.within(Point(patch.west, patch.south, -FAR), Point(patch.east, patch.north, FAR)):
            other = surface.patches[item]
            low, high = doorway(patch, other)
            middle, size = (low + high) * 0.5, high - low
            is_level = abs(patch.nearest(middle).z - other.nearest(middle).z) < surface.storey
            if is_level and min(size.x, size.y) == 0 and max(size.x, size.y) > 0:
                if count < len(neighbours):
                    neighbours[count] = item
                count += 1
        patch.end_neighbour = count
    return count


@jit
def doorway(one: Patch, other: Patch) -> tuple[Vec3, Vec3]:
    """The lower and the upper end of the side that two patches share, seen from above."""
    return (
        Vec3(max(one.west, other.west), max(one.south, other.south), 0),
        Vec3(min(one.east, other.east), min(one.north, other.north), 0),
    )
