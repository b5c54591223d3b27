"""Updating the waypoint graph round an edit's squares: the nodes of the sectors nearby, then members and edges."""

from warband.kernel import Mut, Span, Vec3, copy, f32, i32, jit
from warband.spatial.collision.bvh import Aabb
from warband.spatial.navigation.edit.editor import NavMeshEditor, padded
from warband.spatial.navigation.edit.sectors import remove_nodes
from warband.spatial.navigation.edit.state import NODE_ROWS, EditState
from warband.spatial.navigation.graph import Waypoint
from warband.spatial.navigation.graph.edges import rebuild_edges
from warband.spatial.navigation.graph.members import list_found_nodes, members_of, rebuild_members, set_found_nodes
from warband.spatial.navigation.graph.nodes import MAX_LISTING_CELLS, find_nodes
from warband.spatial.navigation.navmesh import FAR

_BORDER_TOLERANCE = 0.0625  # cells: less than a node's inset


@jit
def _listing_reach(editor: NavMeshEditor) -> f32:
    return (MAX_LISTING_CELLS + 1) * editor.navmesh.cell


@jit(inline=False)
def update_nodes(editor: Mut[NavMeshEditor], state: Mut[EditState]) -> None:
    """Find again the nodes of the new sectors, and of those near enough to have changed."""
    builder = editor.builder
    reach = _listing_reach(editor)
    for sector in editor.new_sectors:
        builder.relist(sector)
        builder.recast(sector, Aabb(Vec3(-FAR, -FAR, -FAR), Vec3(FAR, FAR, FAR)))
    for replaced in editor.replaced:
        bounds = replaced.square.bounds(editor.cell(), 0.0)
        for sector in _sectors_near(editor, padded(bounds, reach)):
            if builder.sector_marks[sector].refound != builder.update:
                builder.sector_marks[sector].refound = builder.update
                _refind_nodes(editor, state, sector)
            if _extent_of(editor, sector).overlaps(padded(bounds, -_BORDER_TOLERANCE * editor.navmesh.cell)):
                builder.recast(sector, bounds)
        for sector in _sectors_near(editor, padded(bounds, 2 * reach)):
            builder.relist(sector)


@jit
def _sectors_near(editor: Mut[NavMeshEditor], area: Aabb) -> Span[i32]:
    """The sectors that have a polygon in an area, in an order that follows from the state. The next call reuses it."""
    builder = editor.builder
    builder.visit += 1
    editor.queue.clear()
    for polygon in editor.navmesh.polygons_over(area.low, area.high):
        sector = builder.polygon_sectors[polygon]
        if builder.sector_marks[sector].visit != builder.visit:
            builder.sector_marks[sector].visit = builder.visit
            editor.queue.append(sector)
    return editor.queue.items


@jit
def _extent_of(editor: NavMeshEditor, sector: int) -> Aabb:
    """A box round all the rays between a sector's members."""
    extent = editor.builder.sectors[sector].square.bounds(editor.cell(), 0.0)
    for member in members_of(editor.builder, sector):
        extent = extent.union(Aabb(member.point.position, member.point.position))
    return extent


@jit(inline=False)
def _refind_nodes(editor: Mut[NavMeshEditor], state: Mut[EditState], number: int) -> None:
    """A baked sector has its baked rows just while its nodes are the same, so the rows follow from the state."""
    builder = editor.builder
    baked = editor.baked.graph
    find_nodes(builder.found, editor.navmesh, builder.sectors.items, builder.polygon_sectors.items, number)
    found = builder.found.nodes.items
    sector = copy(builder.sectors[number])
    if not _are_same(found, builder.nodes[sector.first_node : sector.end_node]):
        remove_nodes(editor, state, number)
        is_baked = number < len(baked.sectors)
        first = baked.sectors[number].first_node if is_baked else 0
        if len(found) > 0:
            if not (is_baked and _are_same(found, baked.nodes[first : baked.sectors[number].end_node])):
                first = len(baked.nodes) + state.allocate(editor.slot, NODE_ROWS, sector.key, len(found))
            set_found_nodes(builder, number, first)
    list_found_nodes(builder, number)


@jit
def _are_same(nodes: Span[Waypoint], others: Span[Waypoint]) -> bool:
    if len(nodes) != len(others):
        return False
    for row, node in enumerate(nodes):
        other = others[row]
        is_in_place = node.point.position == other.point.position and node.point.polygon == other.point.polygon
        kind = node.obstacle_x, node.obstacle_y, node.gate_axis
        if not is_in_place or kind != (other.obstacle_x, other.obstacle_y, other.gate_axis):
            return False
    return True


@jit
def update_edges(editor: Mut[NavMeshEditor]) -> None:
    rebuild_members(editor.builder)
    rebuild_edges(editor.builder, editor.navmesh)
