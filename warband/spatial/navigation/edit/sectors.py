"""Which squares an edit replaces, and the sectors that take their place.

A baked sector that an obstacle touches is split along the quadtree, down to the tiles that are touched. So the sectors
follow from the obstacles alone, and the baked one is back once they have gone.
"""

from warband.kernel import Mut, Point, Vec3d, jit
from warband.spatial.buffers import find_key, insert_sorted, lower_bound, remove_row
from warband.spatial.collision.bvh import Aabb
from warband.spatial.navigation.bake.tiles import is_separated
from warband.spatial.navigation.edit.editor import NO_SECTOR, Leaf, NavMeshEditor, ReplacedSquare, padded
from warband.spatial.navigation.edit.landmarks import remember_landmarks
from warband.spatial.navigation.edit.state import NODE_ROWS, POLYGON_ROWS, EditState
from warband.spatial.navigation.graph import Sector
from warband.spatial.navigation.graph.builder import SectorMarks
from warband.spatial.navigation.graph.members import members_of
from warband.spatial.navigation.navmesh import FAR
from warband.spatial.navigation.squares import TILE_CELLS, Square, tile_at


@jit(inline=False)
def mark_replaced_squares(editor: Mut[NavMeshEditor], change: Aabb) -> None:
    """Add the squares that a change within some bounds may alter. Any two are the same, or apart."""
    cell = editor.cell()
    bounds = padded(change, editor.influence() + editor.navmesh.cell * 0.125)  # a margin for rounding
    for y in range(tile_at(bounds.low.y, cell), tile_at(bounds.high.y, cell) + 1):
        for x in range(tile_at(bounds.low.x, cell), tile_at(bounds.high.x, cell) + 1):
            tile = Square(x, y, 0)
            root = baked_sector_at(editor, tile)
            depth = 0 if root == NO_SECTOR else editor.baked.graph.sectors[root].square.depth
            leaf = _leaf_at(editor, tile)
            present = depth if leaf == NO_SECTOR else editor.builder.sectors[leaf].square.depth
            while depth > 0 and is_touched(editor, tile.ancestor(depth)):
                depth -= 1
            may_differ = depth != present or (depth == 0 and (leaf != NO_SECTOR or is_touched(editor, tile)))
            square = tile.ancestor(max(depth, present))
            if may_differ and find_key(editor.replaced.items, square.key) < 0:
                insert_sorted(editor.replaced, ReplacedSquare(square.key, square))


@jit(inline=False)
def baked_sector_at(editor: NavMeshEditor, square: Square) -> int:
    """The baked sector that holds a square, or NO_SECTOR."""
    sectors = editor.baked.graph.sectors
    row = lower_bound(sectors, square.key + 1) - 1
    return row if row >= 0 and sectors[row].square.contains(square) else NO_SECTOR


@jit
def _leaf_at(editor: NavMeshEditor, tile: Square) -> int:
    row = lower_bound(editor.leaves.items, tile.key + 1) - 1
    sector = editor.leaves[row].sector if row >= 0 else NO_SECTOR
    return sector if row >= 0 and editor.builder.sectors[sector].square.contains(tile) else NO_SECTOR


@jit(inline=False)
def is_touched(editor: NavMeshEditor, square: Square) -> bool:
    """Whether an obstacle may alter the bake of a square."""
    cell = editor.cell()
    half_cells = 0.5 * (TILE_CELLS << square.depth)
    half = half_cells * cell + editor.influence()
    origin = editor.navmesh.origin
    x = origin.x + (square.x * TILE_CELLS - 0.5 + half_cells) * cell
    y = origin.y + (square.y * TILE_CELLS - 0.5 + half_cells) * cell
    obstacles = editor.geometry.obstacles
    for row in editor.geometry.obstacles_within(Point(x - half, y - half, -FAR), Point(x + half, y + half, FAR)):
        obstacle = obstacles.rows[row]
        if max(obstacle.low.x - x, x - obstacle.high.x, obstacle.low.y - y, y - obstacle.high.y) > half:
            continue
        for triangle in obstacles.triangles[obstacle.first_triangle : obstacle.end_triangle]:
            if not is_separated(triangle, Vec3d(x, y, 0), half):
                return True
    return False


@jit(inline=False)
def remove_sectors(editor: Mut[NavMeshEditor], state: Mut[EditState], square: Square) -> None:
    """Remove the sectors of a square that is replaced, with their nodes."""
    builder = editor.builder
    first = lower_bound(editor.leaves.items, square.key)
    end = lower_bound(editor.leaves.items, square.end_key())
    root = baked_sector_at(editor, square)
    if first == end and root != NO_SECTOR:
        _empty_sector(editor, state, root)
    for row in range(end - 1, first - 1, -1):
        sector = editor.leaves[row].sector
        _empty_sector(editor, state, sector)
        state.release(editor.slot, POLYGON_ROWS, builder.sectors[sector].key)
        if editor.leaves[row].has_polygons:
            editor.added.remove(editor.leaves[row].bounds, editor.leaves[row].key)
        editor.free_sectors.append(sector)
        remove_row(editor.leaves, row)


@jit
def _empty_sector(editor: Mut[NavMeshEditor], state: Mut[EditState], number: int) -> None:
    remove_nodes(editor, state, number)
    builder = editor.builder
    for member in members_of(builder, number):
        builder.affect(member.node)
    builder.unregister_members(number)
    sector = builder.sectors[number]
    builder.member_ranges.release(sector.first_member, sector.end_member)
    sector.first_member = sector.end_member = 0


@jit(inline=False)
def remove_nodes(editor: Mut[NavMeshEditor], state: Mut[EditState], number: int) -> None:
    sector = editor.builder.sectors[number]
    for node in range(sector.first_node, sector.end_node):
        remember_landmarks(editor, node)
        editor.builder.remove_node(node)
    if sector.end_node > len(editor.baked.graph.nodes):
        state.release(editor.slot, NODE_ROWS, sector.key)
    sector.first_node = sector.end_node = 0


@jit(inline=False)
def add_sectors(editor: Mut[NavMeshEditor], replaced: Square) -> None:
    """Add the sectors of a square that is replaced, with nothing in them, to `new_sectors`."""
    root = baked_sector_at(editor, replaced)
    squares = editor.squares_to_split
    squares.append(replaced)
    while len(squares) > 0:
        square = squares.pop()
        is_altered = is_touched(editor, square)
        if is_altered and square.depth > 0:
            for number in range(3, -1, -1):
                squares.append(square.child(number))
        elif root != NO_SECTOR and not is_altered and square.depth == editor.baked.graph.sectors[root].square.depth:
            editor.new_sectors.append(root)
        elif root != NO_SECTOR or is_altered:
            editor.new_sectors.append(_add_leaf(editor, square))


@jit
def _add_leaf(editor: Mut[NavMeshEditor], square: Square) -> int:
    builder = editor.builder
    if len(editor.free_sectors) == 0:
        editor.free_sectors.append(len(builder.sectors))
        builder.sectors.append(Sector(square))
        builder.sector_marks.append(SectorMarks())
    sector = editor.free_sectors.pop()
    builder.sectors[sector] = Sector(square)
    insert_sorted(editor.leaves, Leaf(square.key, sector))
    return sector
