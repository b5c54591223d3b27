"""Keeping links through an edit: those near it are lifted off the navmesh, and put back if they still hold.

A baked link holds just while no obstacle is near its line. An added one goes for good when a change comes near.
"""

from warband.kernel import Buffer, Mut, Span, Vec3, copy, f32, i32, jit
from warband.spatial.buffers import sort_integers
from warband.spatial.collision.bvh import Aabb
from warband.spatial.navigation.bake.ballistics import flight_time, highest_jump
from warband.spatial.navigation.bake.links import MAX_LINK_LENGTH
from warband.spatial.navigation.edit.editor import NavMeshEditor, padded
from warband.spatial.navigation.edit.state import LINK_OWNER, NODE_ROWS, EditState
from warband.spatial.navigation.graph import LANDING, NO_LINK_END, START, LinkEnd, link_end_row, link_of_end
from warband.spatial.navigation.graph.link_lists import file_link, unfile_link
from warband.spatial.navigation.graph.members import set_link_node
from warband.spatial.navigation.navmesh import NO_POLYGON, NavMesh, NavPoint, OffMeshLink

_RUN_UP_MARGIN = 2.0  # metres that a link may be longer than its flight and its acceleration


@jit
def link_reach(editor: NavMeshEditor) -> f32:
    """A bound on the horizontal distance from a link's start to any point of its bounds."""
    agent = editor.baked.inputs.agent
    flight = min(agent.speed * flight_time(agent, agent.jump_speed, -agent.max_drop), f32(MAX_LINK_LENGTH))
    return flight + agent.speed * agent.speed / agent.acceleration + _RUN_UP_MARGIN + editor.influence()


@jit
def link_bounds(editor: NavMeshEditor, link: OffMeshLink) -> Aabb:
    """A box round all that a body touches as it takes a link, with the floor at both ends."""
    agent = editor.baked.inputs.agent
    start, landing = link.start.position, link.landing.position
    above = agent.height + (1.2 * highest_jump(agent) if link.is_jump else f32(0))
    below = max(agent.step_height, editor.navmesh.cell)
    return padded(
        Aabb(start.min(landing) - Vec3(0, 0, below), start.max(landing) + Vec3(0, 0, above)), editor.influence()
    )


@jit(inline=False)
def append_links_near(
    editor: NavMeshEditor, navmesh: NavMesh, heads: Span[i32], ends: Span[LinkEnd], area: Aabb, found: Mut[Buffer[i32]]
) -> None:
    """Append those of a navmesh's links whose bounds touch an area, given its graph's lists of link ends."""
    around = padded(area, link_reach(editor))
    for polygon in navmesh.polygons_over(around.low, around.high):
        at = heads[polygon]
        while at != NO_LINK_END:
            number = link_of_end(at)
            if at == link_end_row(number, START) and link_bounds(editor, navmesh.links[number]).overlaps(area):
                found.append(number)
            at = ends[at].next_on_polygon


@jit(inline=False)
def lift_links(editor: Mut[NavMeshEditor], state: Mut[EditState], changes: Span[Aabb]) -> None:
    """Take off the links near the replaced squares. `lifted_links` gets those that may go back, in order, each once."""
    builder = editor.builder
    baked = editor.baked
    found = editor.queue
    found.clear()
    for replaced in editor.replaced:
        area = replaced.square.bounds(editor.cell(), 0.0)
        append_links_near(editor, baked.navmesh, baked.graph.polygon_link_ends, baked.graph.link_ends, area, found)
        append_links_near(editor, editor.navmesh, builder.polygon_link_ends.items, builder.link_ends.items, area, found)
    editor.order.clear()
    for number in found:
        editor.order.append(number)
    sort_integers(editor.order.items)
    last = -1
    for number in editor.order:
        if number == last:
            continue
        last = number
        row = number - len(baked.navmesh.links)
        if row >= 0 and _touches_any(link_bounds(editor, editor.links[number]), changes):
            _forget_link(editor, state, row)
        else:
            editor.lifted_links.append(number)
        if editor.links[number].speed > 0:
            _take_off_link(editor, number)


@jit
def _touches_any(bounds: Aabb, changes: Span[Aabb]) -> bool:
    for change in changes:
        if bounds.overlaps(change):
            return True
    return False


@jit
def _forget_link(editor: NavMeshEditor, state: Mut[EditState], row: int) -> None:
    state.remove_link(row)
    state.release(editor.slot, NODE_ROWS, LINK_OWNER | row)


@jit
def _take_off_link(editor: Mut[NavMeshEditor], number: int) -> None:
    builder = editor.builder
    link = copy(editor.links[number])
    unfile_link(builder, number, link)
    row = number - len(editor.baked.navmesh.links)
    builder.remove_node(number if row < 0 else editor.link_nodes[row])
    builder.relist(builder.polygon_sectors[link.start.polygon])
    builder.relist(builder.polygon_sectors[link.landing.polygon])
    editor.links[number] = _no_link()
    editor.link_count -= 1
    has_landing = False
    at = builder.polygon_link_ends[link.landing.polygon]
    while at != NO_LINK_END:
        has_landing |= at == link_end_row(link_of_end(at), LANDING)
        at = builder.link_ends[at].next_on_polygon
    editor.polygons[link.landing.polygon].has_landing = has_landing


@jit
def _no_link() -> OffMeshLink:
    return OffMeshLink(NavPoint(), NavPoint(), f32(0), f32(0), False)


@jit(inline=False)
def put_back_links(editor: Mut[NavMeshEditor], state: Mut[EditState]) -> None:
    baked = editor.baked.navmesh.links
    for number in editor.lifted_links:
        if number >= len(baked):
            place_added_link(editor, state, number - len(baked))
            continue
        link = baked[number]
        bounds = link_bounds(editor, link)
        origin = editor.navmesh.origin
        is_clear = True
        for _ in editor.geometry.obstacles_within(origin + bounds.low, origin + bounds.high):
            is_clear = False
        start, landing = _relocate(editor, link.start), _relocate(editor, link.landing)
        if is_clear and NO_POLYGON not in (start.polygon, landing.polygon):
            _put_on_link(editor, number, number, OffMeshLink(start, landing, link.run_up, link.speed, link.is_jump))
    editor.lifted_links.clear()


@jit(inline=False)
def place_added_link(editor: Mut[NavMeshEditor], state: Mut[EditState], row: int) -> None:
    """Put one of the state's links on the navmesh, or forget it if an end has no floor."""
    reserve_links(editor, row + 1)
    added = state.links[row]
    start, landing = _relocate(editor, NavPoint(added.start)), _relocate(editor, NavPoint(added.landing))
    if NO_POLYGON in (start.polygon, landing.polygon):
        _forget_link(editor, state, row)
        return
    node = len(editor.baked.graph.nodes) + state.allocate(editor.slot, NODE_ROWS, LINK_OWNER | row, 1)
    editor.link_nodes[row] = node
    link = OffMeshLink(start, landing, added.run_up, added.speed, added.is_jump)
    _put_on_link(editor, len(editor.baked.navmesh.links) + row, node, link)


@jit(inline=False)
def reserve_links(editor: Mut[NavMeshEditor], added: int) -> None:
    while len(editor.link_nodes) < added:
        editor.link_nodes.append(0)
        editor.links.append(_no_link())
    editor.refresh()


@jit(inline=False)
def _relocate(editor: NavMeshEditor, point: NavPoint) -> NavPoint:
    """The point on its own polygon if that is still there, or else on the first that holds it."""
    navmesh = editor.navmesh
    if point.polygon != NO_POLYGON and not navmesh.polygons[point.polygon].is_removed():
        return point
    for number in navmesh.polygons_near(point.position, Vec3(0, 0, 0.25 * navmesh.storey_height)):
        found = navmesh.polygons[number].nearest(point.position)
        if found.flat() == point.position.flat() and abs(found.z - point.position.z) < 0.25 * navmesh.storey_height:
            return NavPoint(point.position, number)
    return NavPoint()


@jit(inline=False)
def _put_on_link(editor: Mut[NavMeshEditor], number: int, node: int, link: OffMeshLink) -> None:
    editor.links[number] = link
    editor.link_count += 1
    editor.polygons[link.landing.polygon].has_landing = True
    file_link(editor.builder, number, link)
    set_link_node(editor.builder, node, number, link)
