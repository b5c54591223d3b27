"""Merging a tile's walkable cells into rectangular polygons, and finding their adjacency."""

from warband.kernel import EMPTY, Buffer, Mut, Span, Vec3, f32, f64, i32, jit, native, struct
from warband.spatial.navigation.bake.heightfield import rasterise_tile
from warband.spatial.navigation.bake.spans import NO_SPAN, PADDED_CELLS, Heightfield
from warband.spatial.navigation.bake.tiles import BakeTile, SampleGrid
from warband.spatial.navigation.bake.uneven_ground import separate_unwalkable_pairs
from warband.spatial.navigation.bake.water import SWIM_DEPTH
from warband.spatial.navigation.navmesh import AgentSize, NavMesh, Polygon, portal_between
from warband.spatial.navigation.squares import TILE_CELLS

_HEIGHT_TOLERANCE = 1 / 16  # times the agent's height: how far a polygon may be from where the foot really rests


@struct
class BakeScratch:
    """One thread's working memory for a bake, and the polygons that it has made."""

    heightfield: Heightfield = Heightfield()
    polygons: Buffer[Polygon] = EMPTY


@struct
class NeighbourList:
    items: Buffer[i32] = EMPTY


@struct
class _Plane:
    """The plane of a polygon that is being grown from a seed cell."""

    x: int
    y: int
    height: f32
    rise_x: f32  # per cell
    rise_y: f32
    tolerance: f32
    is_water: bool


@jit
def storey_height_of(agent: AgentSize) -> f32:
    return (agent.height + min(agent.step_height, 0.5 * agent.height)) / 2


@native
def build_polygons(
    scratch: Mut[BakeScratch], grid: SampleGrid, is_floor: Span[bool], agent: AgentSize, tiles: Span[BakeTile]
) -> None:
    for tile in tiles:
        bake_tile(scratch, grid, is_floor, agent, tile)


@jit(inline=False)
def bake_tile(
    scratch: Mut[BakeScratch], grid: SampleGrid, is_floor: Span[bool], agent: AgentSize, tile: BakeTile
) -> None:
    """Append a tile's polygons to the scratch."""
    heightfield = scratch.heightfield
    cell = f32(grid.cell)
    max_rise = storey_height_of(agent) + 2 * _HEIGHT_TOLERANCE * agent.height + cell  # between cells that may be joined
    rasterise_tile(heightfield, grid, is_floor, agent, tile)
    separate_unwalkable_pairs(heightfield, grid, agent, grid.cell_centre(tile.x - 1, tile.y - 1), max_rise)
    for y in range(1, TILE_CELLS + 1):
        for x in range(1, TILE_CELLS + 1):
            at = heightfield.lowest[y * PADDED_CELLS + x]
            while at != NO_SPAN:
                seed = heightfield.spans[at]
                if seed.is_walkable:
                    plane = _Plane(
                        x,
                        y,
                        seed.top,
                        seed.slope_x * cell,
                        seed.slope_y * cell,
                        _HEIGHT_TOLERANCE * agent.height,
                        seed.is_water,
                    )
                    east, north = _grow_polygon(heightfield, plane)
                    scratch.polygons.append(_make_polygon(plane, east, north, tile, grid.cell))
                at = seed.higher


@jit
def _grow_polygon(heightfield: Mut[Heightfield], plane: _Plane) -> tuple[int, int]:
    """Grow a polygon by a column and a row in turn, to keep it near square. Returns its exclusive east and north."""
    east, north = plane.x + 1, plane.y + 1
    _claim_cells(heightfield, plane, plane.x, plane.y, east, north)
    widens, deepens = True, True
    while widens or deepens:
        widens = widens and east <= TILE_CELLS and _claim_cells(heightfield, plane, east, plane.y, east + 1, north)
        east += 1 if widens else 0
        deepens = deepens and north <= TILE_CELLS and _claim_cells(heightfield, plane, plane.x, north, east, north + 1)
        north += 1 if deepens else 0
    return east, north


@jit(inline=False)
def _claim_cells(heightfield: Mut[Heightfield], plane: _Plane, west: int, south: int, east: int, north: int) -> bool:
    """Claim a block of cells, if all are walkable and on the plane."""
    for claiming in range(2):
        for y in range(south, north):
            for x in range(west, east):
                height = plane.height + (x - plane.x) * plane.rise_x + (y - plane.y) * plane.rise_y
                at = heightfield.lowest[y * PADDED_CELLS + x]
                while at != NO_SPAN and abs(heightfield.spans[at].top - height) > plane.tolerance:
                    at = heightfield.spans[at].higher
                if at == NO_SPAN or not heightfield.spans[at].is_walkable:
                    return False
                if heightfield.spans[at].is_water != plane.is_water:
                    return False
                heightfield.spans[at].is_walkable = claiming == 0
    return True


@jit
def _make_polygon(plane: _Plane, east: int, north: int, tile: BakeTile, cell: f64) -> Polygon:
    return Polygon(
        side_coordinate(tile.x, plane.x, tile.scale, cell),
        side_coordinate(tile.y, plane.y, tile.scale, cell),
        side_coordinate(tile.x, east, tile.scale, cell),
        side_coordinate(tile.y, north, tile.scale, cell),
        plane.height - 0.5 * (plane.rise_x + plane.rise_y),
        plane.rise_x / f32(cell),
        plane.rise_y / f32(cell),
        is_water=plane.is_water,
    )


@jit
def side_coordinate(first: int, column: int, scale: int, cell: f64) -> f32:
    """The coordinate of a polygon's side, computed from integers so that adjacent polygons agree on it exactly."""
    return f32((first + (column - 1) * scale - 0.5) * cell)


@native
def build_adjacency(
    navmesh: NavMesh, agent: AgentSize, polygons: Mut[Span[Polygon]], neighbours: Mut[NeighbourList]
) -> None:
    for polygon in polygons:
        polygon.first_neighbour = len(neighbours.items)
        append_neighbours(navmesh, agent, polygon, neighbours.items)
        polygon.end_neighbour = len(neighbours.items)


@jit(inline=False)
def append_neighbours(navmesh: NavMesh, agent: AgentSize, polygon: Polygon, neighbours: Mut[Buffer[i32]]) -> None:
    """Walking gets both ways between adjacent walkable cells on one storey: `uneven_ground` took out the others."""
    # The surface of water is also joined to the deepest ground that is waded.
    wading_depth = (SWIM_DEPTH + _HEIGHT_TOLERANCE) * agent.height + navmesh.cell
    for item in navmesh.polygons_over(Vec3(polygon.west, polygon.south, 0), Vec3(polygon.east, polygon.north, 0)):
        other = navmesh.polygons[item]
        low, high = portal_between(polygon, other)
        middle = (low + high) * 0.5
        size = high - low
        rise = other.nearest(middle).z - polygon.nearest(middle).z
        is_shore = polygon.is_water != other.is_water and 0 < (rise if other.is_water else -rise) < wading_depth
        is_same_storey = abs(rise) < navmesh.storey_height or is_shore
        if is_same_storey and min(size.x, size.y) == 0 and max(size.x, size.y) > 0:
            neighbours.append(item)
