"""Keeping the navmeshes up to date with the obstacles, and telling searches, flow fields and routes of each edit.

An edited navmesh is a cache. Each tick first puts it back as the state has it, if a restore or a load has come between.
"""

from warband.components.navigation import FieldState, FlowFields, PathQuery, PathQueue, Route
from warband.components.navmeshes import BakedNavMeshes, NavMeshEdits, NavMeshes, NavMeshNeeded
from warband.components.obstacles import LevelChanged
from warband.components.off_mesh import OffMeshSearch, OffMeshStage
from warband.components.terrain import Terrain
from warband.ecs import EMPTY, Buffer, Entity, Lookup, Mut, Reader, Span, Writer, bundle, jit, resource, system
from warband.spatial.collision.bvh import Aabb
from warband.spatial.navigation.edit import apply_changes, rebuild, wake_region
from warband.spatial.navigation.edit.editor import NavMeshEditor, padded
from warband.spatial.navigation.edit.state import NO_SLOT
from warband.systems.navigation.route_revision import NavMeshEdited
from warband.systems.navigation.route_state import PathRequest

_MAX_NOTICES = 16  # of one edit. With more changes, one notice covers them all


@resource(scratch=True)
class NavMeshEditors:
    """Each has the slot of its navmesh in the `EditState`."""

    editors: Buffer[NavMeshEditor] = EMPTY
    keys: Buffer[int] = EMPTY  # of the navmesh that each holds, or 0
    state_digest: int = 0  # of the state and the obstacles that they show
    obstacle_digest: int = 0
    changes: Buffer[Aabb] = EMPTY


@bundle
class EditParams:
    baked: BakedNavMeshes
    edits: Mut[NavMeshEdits]
    editors: Mut[NavMeshEditors]
    navmeshes: Mut[NavMeshes]
    terrain: Terrain
    queue: Mut[PathQueue]
    fields: Mut[FlowFields]
    off_mesh: Mut[OffMeshSearch]


@system
def restore_navmeshes(params: EditParams) -> None:
    state = params.edits.state
    editors = params.editors
    for slot, key in enumerate(state.navmesh_keys):
        if key != 0 and not _is_baked(key, params.baked):  # a reload has replaced it
            state.remove_navmesh(slot)
    if (editors.state_digest, editors.obstacle_digest) != (state.digest, params.terrain.geometry.obstacles.digest):
        editors.keys.clear()
        params.navmeshes.revision += 1
    for row, baked in enumerate(params.baked.baked):
        slot = state.slot_of(baked.navmesh.key)
        if slot != NO_SLOT and not _attach(row, slot, params):
            rebuild(editors.editors[slot], state, False)
    _publish(params)


@jit
def _is_baked(key: int, baked: BakedNavMeshes) -> bool:
    for each in baked.baked:
        if each.navmesh.key == key:
            return True
    return False


@jit(inline=False)
def _attach(row: int, slot: int, params: EditParams) -> bool:
    """Give a slot's editor its navmesh and the present obstacles. Returns whether it held that navmesh already."""
    editors = params.editors
    baked = params.baked.baked[row]
    editors.editors.resize(max(len(editors.editors), slot + 1))
    editors.keys.resize(len(editors.editors))
    editors.editors[slot].attach(baked, params.terrain.geometry, slot)
    is_held = editors.keys[slot] == baked.navmesh.key
    editors.keys[slot] = baked.navmesh.key
    return is_held


@jit(inline=False)
def _publish(params: EditParams) -> None:
    navmeshes = params.navmeshes
    obstacles = params.terrain.geometry.obstacles
    navmeshes.meshes.clear()
    navmeshes.graphs.clear()
    navmeshes.sizes.clear()
    for row, baked in enumerate(params.baked.baked):
        slot = params.edits.state.slot_of(baked.navmesh.key)
        if slot == NO_SLOT:
            navmeshes.meshes.append(baked.navmesh)
            navmeshes.meshes[row].is_stale = not obstacles.is_empty()
            navmeshes.graphs.append(baked.graph)
        else:
            navmeshes.meshes.append(params.editors.editors[slot].navmesh)
            navmeshes.graphs.append(params.editors.editors[slot].graph())
        navmeshes.sizes.append(baked.inputs.agent)
    navmeshes.rows = params.baked.rows
    navmeshes.crouched_rows = (
        params.baked.crouched_rows if obstacles.is_empty() else params.baked.obstacle_crouched_rows
    )
    params.editors.state_digest = params.edits.state.digest
    params.editors.obstacle_digest = obstacles.digest


@system
def edit_navmeshes(
    changes: Reader[LevelChanged], needs: Reader[NavMeshNeeded], params: EditParams, notices: Writer[NavMeshEdited]
) -> None:
    if len(changes) + len(needs) == 0:
        return
    state = params.edits.state
    for row, baked in enumerate(params.baked.baked):
        slot = state.slot_of(baked.navmesh.key)
        if slot != NO_SLOT and len(changes) > 0:
            _attach(row, slot, params)
            editor = params.editors.editors[slot]
            bounds = params.editors.changes
            bounds.clear()
            for change in changes:
                bounds.append(Aabb(change.low - baked.navmesh.origin, change.high - baked.navmesh.origin))
            apply_changes(editor, state, bounds.items)
            _announce(row, editor, bounds.items, params, notices)
    for need in needs:
        if need.row < len(params.baked.baked) and state.slot_of(params.baked.baked[need.row].navmesh.key) == NO_SLOT:
            slot = state.add_navmesh(params.baked.baked[need.row].navmesh.key)
            _attach(need.row, slot, params)
            editor = params.editors.editors[slot]
            rebuild(editor, state, True)
            _announce(need.row, editor, editor.all_bounds.items, params, notices)
    _publish(params)


@jit(inline=False)
def _announce(
    row: int, editor: NavMeshEditor, changes: Span[Aabb], params: EditParams, notices: Writer[NavMeshEdited]
) -> None:
    _restart_searches(row, editor, params)
    if len(changes) <= _MAX_NOTICES:
        for change in changes:
            _send_notice(row, editor, change, notices)
        return
    everything = Aabb(changes[0].low, changes[0].high)
    for change in changes:
        everything = everything.union(change)
    _send_notice(row, editor, everything, notices)


@jit
def _send_notice(row: int, editor: NavMeshEditor, change: Aabb, notices: Writer[NavMeshEdited]) -> None:
    bounds = padded(change, editor.influence())
    squares = Aabb(bounds.low, bounds.high)
    for replaced in editor.replaced:
        square = replaced.square.bounds(editor.cell(), editor.cell())
        squares = squares.union(square) if square.overlaps(bounds) else squares
    notices.send(
        NavMeshEdited(row, padded(change, editor.baked.inputs.agent.radius), squares, editor.is_cut, editor.is_opened)
    )


@jit(inline=False)
def _restart_searches(row: int, editor: NavMeshEditor, params: EditParams) -> None:
    """A flow field covers the whole graph, so it must be earned again. A search that waits does its work again."""
    params.navmeshes.revision += 1
    params.off_mesh.answers.clear()
    if editor.is_opened and params.off_mesh.query.navmesh_row == row:
        params.off_mesh.stage = OffMeshStage.IDLE
    for field in params.fields.fields:
        if field.navmesh_row == row:
            field.state = FieldState.COUNTING
            field.work = 0
    for suspended in params.queue.suspended:
        query = suspended.query
        if query.navmesh_row == row and _is_outdated(query, editor):
            query.navmesh_key = 0  # so its character asks again


@jit
def _is_outdated(query: PathQuery, editor: NavMeshEditor) -> bool:
    """One that stops short of its target may get nearer, after a change that is nearer than its end."""
    shortfall = (query.target - query.goal.position).flat().length()
    target = padded(Aabb(query.target, query.target), shortfall)
    for replaced in editor.replaced:
        if shortfall > editor.navmesh.snap_distance and replaced.square.bounds(editor.cell(), 0.0).overlaps(target):
            return True
    return editor.is_cut or editor.is_opened or not query.has_its_ends(editor.navmesh)


@system
def wake_dormant_regions(requests: Reader[PathRequest], routes: Lookup[Route], params: EditParams) -> None:
    """Find the links off an obstacle's top before anyone searches from it."""
    if len(params.edits.state.navmesh_keys) == 0:
        return
    for request in requests:
        _wake_region_of(request.who, routes, params)


@jit(inline=False)
def _wake_region_of(who: Entity, routes: Lookup[Route], params: EditParams) -> None:
    if who not in routes or routes[who].flies or not routes[who].has_navmesh(params.navmeshes):
        return
    row = routes[who].navmesh_row
    state = params.edits.state
    slot = state.slot_of(params.navmeshes.meshes[row].key)
    if slot != NO_SLOT and wake_region(params.editors.editors[slot], state, routes[who].here):
        _restart_searches(row, params.editors.editors[slot], params)
        _publish(params)
