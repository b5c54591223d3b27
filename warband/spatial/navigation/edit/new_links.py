"""Finding the links that a change has made possible or needful, by the bake's own rules, among those that are there.

Most obstacles' tops are never stood on, and each link takes a hundred sweeps. So a region that is wholly on obstacles
is *dormant*, and gets no links, until a link or a floor leads onto it or someone on it asks for a path.
"""

from warband.kernel import Mut, Span, Vec3, f32, jit
from warband.spatial.buffers import sort_integers
from warband.spatial.collision.bvh import Aabb
from warband.spatial.navigation.bake.ballistics import highest_jump
from warband.spatial.navigation.bake.crossings import Crossing, add_ledges_of, aim_crossings, crossing_reach
from warband.spatial.navigation.bake.link_planning import plan_link
from warband.spatial.navigation.bake.links import (
    LINK_SPACING,
    MAX_AIMED_ATTEMPTS,
    MAX_LINK_LENGTH,
    begin_choice,
    decide_crossing,
    mark_decided,
)
from warband.spatial.navigation.bake.probes import LinkScene
from warband.spatial.navigation.edit.editor import NO_REGION, NavMeshEditor, padded
from warband.spatial.navigation.edit.links import append_links_near, place_added_link
from warband.spatial.navigation.edit.state import EditState
from warband.spatial.navigation.graph.link_lists import are_linked
from warband.spatial.navigation.navmesh import NO_POLYGON, NavPoint, OffMeshLink
from warband.spatial.navigation.squares import TILE_CELLS

_MARGIN = 3.0  # metres round a change in which a crossing is decided again: a run-up, and the spacing of links
_CUT_MARGIN = 12.0  # the same, if it may have cut the short walk that made a link needless
_ROW_MASK = 0xFFFFFFFF


@jit(inline=False)
def find_new_links(editor: Mut[NavMeshEditor], state: Mut[EditState], changes: Span[Aabb]) -> None:
    """Look near the changes, and then in `link_areas`, which grows as links lead onto dormant regions."""
    for change in changes:
        near = padded(change, 2 * editor.influence())  # further than a ledge looks for a wall
        for number in editor.navmesh.polygons_over(near.low, near.high):
            editor.marks[number].has_no_ledges = False
    for bounds in editor.dormant_bounds:
        region = _region_at(editor, (bounds.low + bounds.high) * 0.5)
        if region != NO_REGION and not editor.is_dormant(region):
            editor.link_areas.append(bounds)
    for change in changes:
        _link_area(editor, state, padded(change, f32(_CUT_MARGIN if editor.is_cut else _MARGIN)))
    while len(editor.link_areas) > 0:
        _link_area(editor, state, editor.link_areas.pop())


@jit(inline=False)
def mark_awake_regions(editor: Mut[NavMeshEditor], state: Mut[EditState]) -> None:
    """Set `is_awake` from the state's points, and drop those that are needless now."""
    regions = editor.builder.regions
    for region in editor.awake_regions:
        regions[region].is_awake = False
    editor.awake_regions.clear()
    for row in range(len(state.awake) - 1, -1, -1):
        if state.awake[row].slot == editor.slot:
            region = _region_at(editor, state.awake[row].position)
            if region == NO_REGION or regions[region].ground_count > 0 or regions[region].is_awake:
                state.remove_awake(row)
            else:
                regions[region].is_awake = True
                editor.awake_regions.append(region)


@jit
def _region_at(editor: NavMeshEditor, position: Vec3) -> int:
    found = editor.navmesh.locate(position)
    is_there = found.polygon != NO_POLYGON and editor.navmesh.is_at(found.position, position, f32(0))
    return editor.builder.polygon_regions[found.polygon] if is_there else NO_REGION


@jit(inline=False)
def add_region_to_link_areas(editor: Mut[NavMeshEditor], first: int) -> None:
    editor.builder.visit += 1
    editor.marks[first].visit = editor.builder.visit
    editor.queue.clear()
    editor.queue.append(first)
    bounds = editor.polygons[first].bounds()
    for number in editor.queue:
        polygon = editor.polygons[number]
        bounds = bounds.union(polygon.bounds())
        for other in editor.neighbours[polygon.first_neighbour : polygon.end_neighbour]:
            if editor.marks[other].visit != editor.builder.visit:
                editor.marks[other].visit = editor.builder.visit
                editor.queue.append(other)
    editor.link_areas.append(bounds)


@jit
def _scene_of(editor: NavMeshEditor) -> LinkScene:
    regions = editor.builder.polygon_regions.items
    return LinkScene(editor.navmesh, editor.geometry, editor.baked.inputs.agent, regions, f32(MAX_LINK_LENGTH))


@jit(inline=False)
def _link_area(editor: Mut[NavMeshEditor], state: Mut[EditState], area: Aabb) -> None:
    """Decide the crossings that pass over an area, or under or through it."""
    scene = _scene_of(editor)
    agent = scene.agent
    found = editor.crossings
    found.ledges.clear()
    found.crossings.clear()
    drop = max(agent.max_drop, agent.step_height)
    above, below = Vec3(0, 0, drop + scene.navmesh.cell), Vec3(0, 0, highest_jump(agent) + agent.height)
    around = padded(Aabb(area.low - below, area.high + above), crossing_reach(scene, -drop))
    for number in scene.navmesh.polygons_near((around.low + around.high) * 0.5, (around.high - around.low) * 0.5):
        marks = editor.marks[number]
        if not (marks.has_no_ledges or editor.is_dormant(scene.components[number])):
            bounds = editor.polygons[number].bounds()
            size = bounds.high - bounds.low
            is_small = max(size.x, size.y) <= TILE_CELLS * scene.navmesh.cell
            count = len(found.ledges)
            add_ledges_of(
                found, scene, number, padded(bounds, scene.navmesh.cell).union(around) if is_small else around
            )
            marks.has_no_ledges = is_small and len(found.ledges) == count
    if len(found.ledges) == 0:
        return
    order = editor.order
    _sort_crossings(editor, area)
    begin_choice(editor.choice, len(order))
    _mark_present_links(editor, around)
    for row in order:
        decide_crossing(editor.choice, scene, found.crossings[row])
    for link in editor.choice.links:
        _add_link(editor, state, link)
    aim_crossings(found, _scene_of(editor), state.navmesh_keys[:0])
    _choose_aimed_links(editor, state, area)


@jit
def _sort_crossings(editor: Mut[NavMeshEditor], area: Aabb) -> None:
    """Fill `order` with those that pass over an area and do not end inside an obstacle, shortest first."""
    keys = editor.order
    keys.clear()
    for row, crossing in enumerate(editor.crossings.crossings):
        if _passes_over(crossing, area):
            inside = editor.navmesh.origin + crossing.entry.position + Vec3(0, 0, editor.baked.inputs.agent.radius)
            if editor.geometry.obstacle_at(inside) == 0:
                keys.append(round(crossing.length / (2 * editor.navmesh.cell)) << 32 | row)
    sort_integers(keys.items)
    for row in range(len(keys)):
        keys[row] &= _ROW_MASK


@jit
def _passes_over(crossing: Crossing, area: Aabb) -> bool:
    ledge, entry = crossing.ledge.position, crossing.entry.position
    return Aabb(ledge.min(entry).with_z(area.low.z), ledge.max(entry).with_z(area.low.z)).overlaps(area)


@jit
def _mark_present_links(editor: Mut[NavMeshEditor], area: Aabb) -> None:
    builder = editor.builder
    editor.queue.clear()
    append_links_near(
        editor, editor.navmesh, builder.polygon_link_ends.items, builder.link_ends.items, area, editor.queue
    )
    for number in editor.queue:
        link = editor.links[number]
        ahead = (link.landing.position - link.start.position).flat().normalized()
        ledge = NavPoint(link.start.position + ahead * link.run_up, link.start.polygon)
        mark_decided(editor.choice, ledge, link.landing, f32(LINK_SPACING))


@jit(inline=False)
def _choose_aimed_links(editor: Mut[NavMeshEditor], state: Mut[EditState], area: Aabb) -> None:
    """Take the shortest safe link between each two regions that have none."""
    regions = editor.builder.polygon_regions
    editor.attempts.clear()
    _sort_crossings(editor, area)
    for row in editor.order:
        crossing = editor.crossings.crossings[row]
        source, target = regions[crossing.ledge.polygon], regions[crossing.entry.polygon]
        attempts = 0
        for pair in editor.attempts:
            attempts += pair == source << 32 | target
        if attempts < MAX_AIMED_ATTEMPTS and not are_linked(editor.builder, source, target):
            editor.attempts.append(source << 32 | target)
            link = plan_link(_scene_of(editor), crossing)
            if link.speed > 0:
                _add_link(editor, state, link)


@jit(inline=False)
def _add_link(editor: Mut[NavMeshEditor], state: Mut[EditState], link: OffMeshLink) -> None:
    if editor.is_dormant(editor.builder.polygon_regions[link.landing.polygon]):
        add_region_to_link_areas(editor, link.landing.polygon)
    place_added_link(editor, state, state.add_link(editor.slot, link))
