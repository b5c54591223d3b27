"""Editing a navmesh for obstacles. A change bakes again only the tiles that it touches.

`editor` holds a simulation's own copy of the navmesh, and `state` the little about it that is state. An edit goes by
`sectors` (what to replace), `polygons`, `regions`, `links` and `new_links`, `waypoints`, `landmarks` and `clearance`.
Its result depends on the obstacles and the state alone, so `rebuild` gives the same navmesh after a load or a restore.
"""

from warband.kernel import Mut, Span, Vec3, jit
from warband.spatial.collision.bvh import Aabb
from warband.spatial.navigation.edit.clearance import update_distances, update_hints
from warband.spatial.navigation.edit.editor import NavMeshEditor
from warband.spatial.navigation.edit.landmarks import update_landmarks
from warband.spatial.navigation.edit.links import lift_links, put_back_links, reserve_links
from warband.spatial.navigation.edit.new_links import add_region_to_link_areas, find_new_links, mark_awake_regions
from warband.spatial.navigation.edit.polygons import (
    add_polygons,
    join_polygons,
    list_old_polygons,
    remove_old_polygons,
    reserve_polygons,
)
from warband.spatial.navigation.edit.regions import find_old_groups, update_regions
from warband.spatial.navigation.edit.sectors import add_sectors, mark_replaced_squares, remove_sectors
from warband.spatial.navigation.edit.state import NODE_ROWS, POLYGON_ROWS, EditState
from warband.spatial.navigation.edit.waypoints import update_edges, update_nodes
from warband.spatial.navigation.navmesh import NO_POLYGON, NavPoint


@jit(inline=False)
def apply_changes(editor: Mut[NavMeshEditor], state: Mut[EditState], changes: Span[Aabb]) -> None:
    """Edit the navmesh for obstacles that have come to fill these bounds, or have left them."""
    link_count = editor.link_count
    _begin_edit(editor)
    _replace_squares(editor, state, changes)
    if editor.baked.inputs.agent.takes_links():
        find_new_links(editor, state, changes)
    editor.is_opened |= editor.link_count > link_count
    _end_edit(editor, state)


@jit(inline=False)
def rebuild(editor: Mut[NavMeshEditor], state: Mut[EditState], is_new: bool) -> None:
    """Make the navmesh from the baked one and all the obstacles. That alters the state only if it `is_new`."""
    editor.reset()
    obstacles = editor.geometry.obstacles
    editor.all_bounds.clear()
    for entry in obstacles.index:
        editor.all_bounds.append(editor.bounds_of(obstacles.rows[entry.row]))
    if is_new:
        apply_changes(editor, state, editor.all_bounds.items)
        return
    _begin_edit(editor)
    for row, link in enumerate(state.links):
        if link.slot == editor.slot:
            editor.lifted_links.append(len(editor.baked.navmesh.links) + row)
    _replace_squares(editor, state, editor.all_bounds.items)
    _end_edit(editor, state)


@jit(inline=False)
def wake_region(editor: Mut[NavMeshEditor], state: Mut[EditState], point: NavPoint) -> bool:
    """Find the links of a point's region if it is dormant. Returns whether it was."""
    is_on_mesh = point.polygon != NO_POLYGON and not editor.polygons[point.polygon].is_removed()
    if not is_on_mesh or not editor.is_dormant(editor.builder.polygon_regions[point.polygon]):
        return False
    polygon = editor.polygons[point.polygon]
    state.add_awake(
        editor.slot, polygon.nearest(Vec3(polygon.west + polygon.east, polygon.south + polygon.north, 0) * 0.5)
    )
    mark_awake_regions(editor, state)
    _begin_edit(editor)
    if editor.baked.inputs.agent.takes_links():
        add_region_to_link_areas(editor, point.polygon)
        find_new_links(editor, state, editor.all_bounds[:0])
    _end_edit(editor, state)
    return True


@jit(inline=False)
def _begin_edit(editor: Mut[NavMeshEditor]) -> None:
    editor.builder.begin_update()
    editor.replaced.clear()
    editor.measured.clear()
    editor.new_sectors.clear()
    editor.link_areas.clear()
    editor.dormant_bounds.clear()
    editor.is_cut = editor.is_opened = False


@jit(inline=False)
def _replace_squares(editor: Mut[NavMeshEditor], state: Mut[EditState], changes: Span[Aabb]) -> None:
    for change in changes:
        mark_replaced_squares(editor, change)
        update_distances(editor, change)
    if editor.link_count + len(editor.baked.navmesh.links) > 0:
        lift_links(editor, state, changes)
    list_old_polygons(editor)
    find_old_groups(editor)
    remove_old_polygons(editor)
    for replaced in editor.replaced:
        remove_sectors(editor, state, replaced.square)
    for replaced in editor.replaced:
        add_sectors(editor, replaced.square)
    for sector in editor.new_sectors:
        add_polygons(editor, state, sector)
    join_polygons(editor)
    update_hints(editor)
    update_regions(editor)
    mark_awake_regions(editor, state)
    update_nodes(editor, state)
    put_back_links(editor, state)


@jit(inline=False)
def _end_edit(editor: Mut[NavMeshEditor], state: EditState) -> None:
    """The tables end up as long as the state says, since routes may still hold the numbers of rows that are unused."""
    reserve_polygons(editor, len(editor.baked.navmesh.polygons) + state.end_of(editor.slot, POLYGON_ROWS))
    editor.builder.reserve_nodes(len(editor.baked.graph.nodes) + state.end_of(editor.slot, NODE_ROWS))
    reserve_links(editor, len(state.links))
    update_edges(editor)
    update_landmarks(editor)
