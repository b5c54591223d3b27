"""Keeping the regions right through an edit.

Most edits leave the ring round the replaced squares joined just as it was, and then nothing outside them is read.
Otherwise the parts are flooded in turns, which costs as much as the way round or as the smaller part.
"""

from warband.kernel import Buffer, Mut, jit
from warband.spatial.collision.bvh import Aabb
from warband.spatial.navigation.edit.editor import NO_REGION, Group, NavMeshEditor
from warband.spatial.navigation.graph import NO_LINK_END, Region, link_of_end
from warband.spatial.navigation.graph.link_lists import file_in_regions, unfile_from_regions
from warband.spatial.navigation.navmesh import NO_POLYGON

_NO_GROUP = -1


@jit(inline=False)
def find_old_groups(editor: Mut[NavMeshEditor]) -> None:
    _find_groups(editor, editor.old_groups)
    for number in editor.ring:
        editor.marks[number].old_group = editor.marks[number].new_group


@jit(inline=False)
def _find_groups(editor: Mut[NavMeshEditor], groups: Mut[Buffer[Group]]) -> None:
    """Set `new_group` of the inner polygons and the ring, by how they are connected among themselves."""
    groups.clear()
    editor.builder.visit += 1
    for number in editor.ring:
        _flood_group(editor, groups, number)
    for number in editor.inner:
        _flood_group(editor, groups, number)


@jit(inline=False)
def _flood_group(editor: Mut[NavMeshEditor], groups: Mut[Buffer[Group]], first: int) -> None:
    update, visit = editor.builder.update, editor.builder.visit
    if editor.marks[first].visit == visit:
        return
    groups.append(Group(first if editor.marks[first].ring == update else NO_POLYGON, root=len(groups)))
    editor.marks[first].visit = visit
    editor.queue.clear()
    editor.queue.append(first)
    for number in editor.queue:
        editor.marks[number].new_group = len(groups) - 1
        polygon = editor.polygons[number]
        for other in editor.neighbours[polygon.first_neighbour : polygon.end_neighbour]:
            marks = editor.marks[other]
            if marks.visit != visit and update in (marks.inner, marks.ring):
                marks.visit = visit
                editor.queue.append(other)


@jit(inline=False)
def update_regions(editor: Mut[NavMeshEditor]) -> None:
    """Give the new polygons their regions, and split or merge those round them. Sets `is_cut` and `is_opened`."""
    _find_groups(editor, editor.new_groups)
    _compare_groups(editor)
    if editor.is_cut:
        _split_regions(editor)
    builder = editor.builder
    for number in editor.ring:
        group = editor.new_groups[editor.marks[number].new_group]
        if _rank_of(editor, number) > _rank_of(editor, group.polygon):
            group.polygon = number
    for number in editor.inner:
        if builder.polygon_regions[number] == NO_REGION:
            kept = editor.new_groups[editor.marks[number].new_group].polygon
            _flood_region(editor, number, _add_region(editor) if kept == NO_POLYGON else builder.polygon_regions[kept])


@jit
def _compare_groups(editor: Mut[NavMeshEditor]) -> None:
    for number in editor.ring:
        old, new = editor.marks[number].old_group, editor.marks[number].new_group
        new_group = editor.new_groups[new]
        editor.is_opened |= old == _NO_GROUP or new_group.other not in (_NO_GROUP, old)
        new_group.other = old
        if old != _NO_GROUP:
            old_group = editor.old_groups[old]
            old_group.is_split |= old_group.other not in (_NO_GROUP, new)
            old_group.other = new
            editor.is_cut |= old_group.is_split


@jit
def _rank_of(editor: NavMeshEditor, polygon: int) -> int:
    """Of regions that merge, the one that ranks highest stays, and the others' polygons are visited."""
    region = editor.builder.polygon_regions[polygon]
    return editor.builder.regions[region].polygon_count + (0 if editor.is_dormant(region) else 1 << 32)


@jit(inline=False)
def _split_regions(editor: Mut[NavMeshEditor]) -> None:
    """Flood from each part of a split group. Each that runs out before it has met the others gets a new region."""
    groups = editor.new_groups
    editor.builder.visit += 1
    editor.queue.clear()
    for number in editor.ring:
        marks = editor.marks[number]
        if marks.old_group != _NO_GROUP and editor.old_groups[marks.old_group].is_split:
            _reach(editor, number, marks.new_group)
    seeds = len(editor.queue)
    running = 0
    for group in groups:
        running += group.open_count > 0
    for number in editor.queue:
        if running <= 1:
            break
        root = _root_of(editor, editor.marks[number].flood)
        polygon = editor.polygons[number]
        met = 0
        for other in editor.neighbours[polygon.first_neighbour : polygon.end_neighbour]:
            met += _reach(editor, other, root)
        groups[root].open_count -= 1
        running -= met + (groups[root].open_count == 0)
        if met > 0 and running > 1 and len(groups) <= 16 and _are_splits_mended(editor, seeds):
            return
    for number in editor.ring:
        if editor.marks[number].visit == editor.builder.visit and _has_run_out(editor, number):
            groups[_root_of(editor, editor.marks[number].flood)].open_count = -1
            _flood_region(editor, number, _add_region(editor))


@jit
def _has_run_out(editor: Mut[NavMeshEditor], polygon: int) -> bool:
    return editor.new_groups[_root_of(editor, editor.marks[polygon].flood)].open_count == 0


@jit
def _reach(editor: Mut[NavMeshEditor], polygon: int, root: int) -> bool:
    """Add a polygon to a flood. Returns whether that has made it meet another."""
    marks = editor.marks[polygon]
    groups = editor.new_groups
    if marks.visit != editor.builder.visit:
        marks.visit = editor.builder.visit
        marks.flood = root
        groups[root].open_count += 1
        editor.queue.append(polygon)
        return False
    other = _root_of(editor, marks.flood)
    if other != root:
        groups[other].root = root
        groups[root].open_count += groups[other].open_count
    return other != root


@jit
def _root_of(editor: Mut[NavMeshEditor], flood: int) -> int:
    groups = editor.new_groups
    while groups[flood].root != flood:
        groups[flood].root = groups[groups[flood].root].root
        flood = groups[flood].root
    return flood


@jit
def _are_splits_mended(editor: Mut[NavMeshEditor], seeds: int) -> bool:
    """Whether the parts of each split group have met, though those of different groups may not have."""
    for number in editor.queue[:seeds]:
        marks = editor.marks[number]
        if _root_of(editor, marks.new_group) != _root_of(editor, editor.old_groups[marks.old_group].other):
            return False
    return True


@jit(inline=False)
def _flood_region(editor: Mut[NavMeshEditor], first: int, region: int) -> None:
    """Move into a region all that a polygon is connected to, as far as the polygons that are in it already."""
    regions = editor.builder.polygon_regions
    editor.queue.clear()
    editor.queue.append(first)
    woken = Aabb(editor.polygons[first].bounds().low, editor.polygons[first].bounds().high)
    has_woken = False
    while len(editor.queue) > 0:
        number = editor.queue.pop()
        if regions[number] == region:
            continue
        polygon = editor.polygons[number]
        if regions[number] != NO_REGION and editor.marks[number].is_raised and editor.is_dormant(regions[number]):
            woken = woken.union(polygon.bounds()) if has_woken else polygon.bounds()
            has_woken = True
        move_to_region(editor, number, region)
        for other in editor.neighbours[polygon.first_neighbour : polygon.end_neighbour]:
            if regions[other] != region:
                editor.queue.append(other)
    if has_woken:
        editor.link_areas.append(woken)


@jit
def _add_region(editor: Mut[NavMeshEditor]) -> int:
    if len(editor.free_regions) > 0:
        return editor.free_regions.pop()
    editor.builder.regions.append(Region())
    return len(editor.builder.regions) - 1


@jit(inline=False)
def move_to_region(editor: Mut[NavMeshEditor], polygon: int, region: int) -> None:
    """Either region may be NO_REGION, for a polygon that has no links."""
    builder = editor.builder
    old = builder.polygon_regions[polygon]
    is_ground = not editor.marks[polygon].is_raised
    _refile_links(editor, polygon, False)
    builder.polygon_regions[polygon] = region
    _refile_links(editor, polygon, True)
    if region != NO_REGION:
        builder.regions[region].polygon_count += 1
        builder.regions[region].ground_count += is_ground
    if old != NO_REGION:
        builder.regions[old].polygon_count -= 1
        builder.regions[old].ground_count -= is_ground
        if builder.regions[old].polygon_count == 0:
            builder.regions[old].is_awake = False
            editor.free_regions.append(old)


@jit
def _refile_links(editor: Mut[NavMeshEditor], polygon: int, is_filed: bool) -> None:
    at = editor.builder.polygon_link_ends[polygon]
    while at != NO_LINK_END:
        number = link_of_end(at)
        if is_filed:
            file_in_regions(editor.builder, number, editor.links[number])
        else:
            unfile_from_regions(editor.builder, number, editor.links[number])
        at = editor.builder.link_ends[at].next_on_polygon
