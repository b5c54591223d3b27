"""Merging a tile's walkable cells into rectangular polygons, and finding their adjacency."""

from warband.kernel import EMPTY, Buffer, Mut, Point, Span, f32, f64, i32, jit, native, struct
from warband.spatial.navigation.columns import NONE, WIDTH, Columns, sample_tile
from warband.spatial.navigation.surface import FAR, Patch, Physique, Surface, doorway
from warband.spatial.navigation.tiles import SIDE, Lattice, Tile

_FLATNESS = 1 / 16  # times the agent's height: how far a polygon may be from where the foot really rests


@struct
class Workshop:
    """One thread's working memory for a bake, and the polygons that it has made."""

    columns: Columns = Columns()
    patches: Buffer[Patch] = EMPTY


@struct
class _Plane:
    """The plane of a polygon that is being grown from a seed cell."""

    x: int
    y: int
    height: f32
    rise_x: f32  # per cell
    rise_y: f32
    tolerance: f32


@native
def make_patches(
    scratch: Mut[Workshop], grid: Lattice, is_floor: Span[bool], agent: Physique, tiles: Span[Tile]
) -> None:
    heightfield = scratch.columns
    cell = f32(grid.cell)
    for tile in tiles:
        sample_tile(heightfield, grid, is_floor, agent, tile)
        for y in range(1, SIDE + 1):
            for x in range(1, SIDE + 1):
                at = heightfield.lowest[y * WIDTH + x]
                while at != NONE:
                    seed = heightfield.stacks[at]
                    if seed.is_open:
                        plane = _Plane(
                            x, y, seed.top, seed.slope_x * cell, seed.slope_y * cell, _FLATNESS * agent.height
                        )
                        east, north = _grow(heightfield, plane)
                        scratch.patches.append(_patch(plane, east, north, tile, grid.cell))
                    at = seed.higher


@jit
def _grow(heightfield: Mut[Columns], plane: _Plane) -> tuple[int, int]:
    """Grow a polygon by a column and a row in turn, to keep it near square. Returns its exclusive east and north."""
    east, north = plane.x + 1, plane.y + 1
    _take(heightfield, plane, plane.x, plane.y, east, north)
    widens, deepens = True, True
    while widens or deepens:
        widens = widens and east <= SIDE and _take(heightfield, plane, east, plane.y, east + 1, north)
        east += 1 if widens else 0
        deepens = deepens and north <= SIDE and _take(heightfield, plane, plane.x, north, east, north + 1)
        north += 1 if deepens else 0
    return east, north


@jit(inline=False)
def _take(heightfield: Mut[Columns], plane: _Plane, west: int, south: int, east: int, north: int) -> bool:
    """Claim a block of cells, if all are walkable and on the plane."""
    for claiming in range(2):
        for y in range(south, north):
            for x in range(west, east):
                height = plane.height + (x - plane.x) * plane.rise_x + (y - plane.y) * plane.rise_y
                at = heightfield.lowest[y * WIDTH + x]
                while at != NONE and abs(heightfield.stacks[at].top - height) > plane.tolerance:
                    at = heightfield.stacks[at].higher
                if at == NONE or not heightfield.stacks[at].is_open:
                    return False
                heightfield.stacks[at].is_open = claiming == 0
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
    """The coordinate of a polygon's side, computed from integers so that adjacent polygons agree on it exactly."""
    return f32((first + (column - 1) * scale - 0.5) * cell)


@native
def find_neighbours(navmesh: Surface, polygons: Mut[Span[Patch]], neighbours: Mut[Span[i32]]) -> int:
    """Fill in the polygons' adjacency lists, as far as `neighbours` holds them. Returns their total length.

    Adjacent walkable cells on one storey are within a step of each other: anything higher blocks the cells at its foot.
    """
    count = 0
    for number in range(len(polygons)):
        polygon = polygons[number]
        polygon.first_neighbour = count
        for item in navmesh.index.within(
            Point(polygon.west, polygon.south, -FAR), Point(polygon.east, polygon.north, FAR)
        ):
            other = navmesh.patches[item]
            low, high = doorway(polygon, other)
            middle = (low + high) * 0.5
            size = high - low
            is_same_storey = abs(polygon.nearest(middle).z - other.nearest(middle).z) < navmesh.storey
            if is_same_storey and min(size.x, size.y) == 0 and max(size.x, size.y) > 0:
                if count < len(neighbours):
                    neighbours[count] = item
                count += 1
        polygon.end_neighbour = count
    return count
