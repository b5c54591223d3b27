"""Replacing the polygons of an edit's squares, and joining the new ones to their neighbours."""

from warband.kernel import Mut, Vec3, copy, f32, jit, local
from warband.spatial.buffers import find_key
from warband.spatial.collision.bvh import Aabb
from warband.spatial.collision.shapes import abs_components, from_point, to_vec3
from warband.spatial.navigation.bake.polygons import append_neighbours, bake_tile
from warband.spatial.navigation.bake.tiles import BakeTile
from warband.spatial.navigation.edit.editor import NO_REGION, NavMeshEditor, PolygonMarks
from warband.spatial.navigation.edit.regions import move_to_region
from warband.spatial.navigation.edit.sectors import is_touched
from warband.spatial.navigation.edit.state import POLYGON_ROWS, EditState
from warband.spatial.navigation.graph import NO_LINK_END
from warband.spatial.navigation.navmesh import NO_POLYGON, Polygon, polygon_range, removed_polygon
from warband.spatial.navigation.squares import TILE_CELLS, Square

_ROUNDING = 2.0**-21  # of single precision, with a margin


@jit(inline=False)
def list_old_polygons(editor: Mut[NavMeshEditor]) -> None:
    """Fill `inner` with the polygons of the replaced squares, and `ring` with their other neighbours."""
    editor.inner.clear()
    editor.ring.clear()
    for replaced in editor.replaced:
        inside = replaced.square.bounds(editor.cell(), -0.5 * editor.cell())
        for number in editor.navmesh.polygons_over(inside.low, inside.high):
            editor.marks[number].inner = editor.builder.update
            editor.inner.append(number)
    _add_to_ring(editor)


@jit(inline=False)
def _add_to_ring(editor: Mut[NavMeshEditor]) -> None:
    update = editor.builder.update
    for number in editor.inner:
        polygon = editor.polygons[number]
        for other in editor.neighbours[polygon.first_neighbour : polygon.end_neighbour]:
            marks = editor.marks[other]
            if update != marks.inner and update != marks.ring:
                marks.ring = update
                marks.old_group = -1
                editor.ring.append(other)


@jit(inline=False)
def remove_old_polygons(editor: Mut[NavMeshEditor]) -> None:
    """No link may have an end on them."""
    editor.dormant_bounds.clear()
    for number in editor.inner:
        if editor.is_dormant(editor.builder.polygon_regions[number]):
            editor.dormant_bounds.append(editor.polygons[number].bounds())
    for number in editor.inner:
        polygon = editor.polygons[number]
        move_to_region(editor, number, NO_REGION)
        editor.neighbour_ranges.release(polygon.first_neighbour, polygon.end_neighbour)
        editor.polygons[number] = removed_polygon()
    editor.inner.clear()


@jit(inline=False)
def add_polygons(editor: Mut[NavMeshEditor], state: Mut[EditState], sector: int) -> None:
    """Give a new sector its polygons, and add them to `inner`. They have no neighbours and no region yet."""
    square = copy(editor.builder.sectors[sector].square)
    made = editor.bake.polygons
    made.clear()
    if square.depth == 0 and is_touched(editor, square):
        inputs = editor.baked.inputs
        grid = local(inputs.grid)
        grid.geometry = editor.geometry
        bake_tile(
            editor.bake, grid, inputs.is_floor, inputs.agent, BakeTile(square.x * TILE_CELLS, square.y * TILE_CELLS, 1)
        )
    else:
        _take_baked_polygons(editor, square, sector)
    if len(made) > 0:
        first = len(editor.baked.navmesh.polygons) + state.allocate(editor.slot, POLYGON_ROWS, square.key, len(made))
        reserve_polygons(editor, first + len(made))
        bounds = made[0].bounds()
        for row, polygon in enumerate(made):
            _set_polygon(editor, first + row, polygon, sector)
            editor.marks[first + row].is_raised = _is_raised(editor, polygon)
            bounds = bounds.union(polygon.bounds())
        leaf = editor.leaves[find_key(editor.leaves.items, square.key)]
        leaf.has_polygons = True
        leaf.bounds = _tree_bounds(editor, bounds)
        editor.added.insert(leaf.bounds, square.key, polygon_range(first, len(made)))


@jit
def _take_baked_polygons(editor: Mut[NavMeshEditor], square: Square, sector: int) -> None:
    """Put back those that lie within a square. One that is larger is flat, and the square gets a part of it."""
    baked = editor.baked.navmesh
    inside = square.bounds(editor.cell(), -0.5 * editor.cell())
    low, high = square.bounds(editor.cell(), 0.0).low, square.bounds(editor.cell(), 0.0).high
    for number in baked.polygons_over(inside.low, inside.high):
        polygon = baked.polygons[number]
        if polygon.east - polygon.west < 1.5 * (high.x - low.x):
            _set_polygon(editor, number, polygon, sector)
        else:
            part = Polygon(low.x, low.y, high.x, high.y, polygon.base, f32(0), f32(0), is_water=polygon.is_water)
            editor.bake.polygons.append(part)


@jit(inline=False)
def reserve_polygons(editor: Mut[NavMeshEditor], count: int) -> None:
    while len(editor.polygons) < count:
        editor.polygons.append(removed_polygon())
        editor.marks.append(PolygonMarks())
        editor.builder.polygon_sectors.append(0)
        editor.builder.polygon_regions.append(NO_REGION)
        editor.builder.polygon_link_ends.append(NO_LINK_END)


@jit(inline=False)
def _set_polygon(editor: Mut[NavMeshEditor], number: int, polygon: Polygon, sector: int) -> None:
    editor.polygons[number] = polygon
    placed = editor.polygons[number]
    placed.first_neighbour = placed.end_neighbour = 0
    placed.has_landing = False
    editor.builder.polygon_sectors[number] = sector
    editor.marks[number].inner = editor.builder.update
    editor.inner.append(number)


@jit
def _is_raised(editor: NavMeshEditor, polygon: Polygon) -> bool:
    middle = polygon.nearest(Vec3(polygon.west + polygon.east, polygon.south + polygon.north, 0) * 0.5)
    below = editor.baked.navmesh.locate(middle)
    tolerance = max(editor.baked.inputs.agent.step_height, editor.navmesh.cell)
    return below.polygon == NO_POLYGON or (below.position - middle).length() > tolerance


@jit
def _tree_bounds(editor: NavMeshEditor, bounds: Aabb) -> Aabb:
    origin = to_vec3(from_point(editor.navmesh.bvh.origin))
    margin = (abs_components(bounds.low).max(abs_components(bounds.high)) + abs_components(origin)) * _ROUNDING
    return Aabb(bounds.low - origin - margin, bounds.high - origin + margin)


@jit(inline=False)
def join_polygons(editor: Mut[NavMeshEditor]) -> None:
    """Find the neighbours of the new polygons, and those of the ring again."""
    editor.refresh()
    for number in editor.inner:
        _find_neighbours(editor, number)
    _add_to_ring(editor)
    for number in editor.ring:
        _find_neighbours(editor, number)
    editor.refresh()


@jit(inline=False)
def _find_neighbours(editor: Mut[NavMeshEditor], number: int) -> None:
    polygon = editor.polygons[number]
    editor.marks[number].has_no_ledges = False
    editor.queue.clear()
    append_neighbours(editor.navmesh, editor.baked.inputs.agent, polygon, editor.queue)
    editor.neighbour_ranges.release(polygon.first_neighbour, polygon.end_neighbour)
    polygon.first_neighbour = editor.neighbour_ranges.allocate(len(editor.queue))
    polygon.end_neighbour = polygon.first_neighbour + len(editor.queue)
    editor.neighbours.set_length(editor.neighbour_ranges.end)
    for row, other in enumerate(editor.queue):
        editor.neighbours[polygon.first_neighbour + row] = other
