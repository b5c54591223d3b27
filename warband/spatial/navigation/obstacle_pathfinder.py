"""Whole paths for Python among obstacles. It edits a navmesh of its own, so a query alters nothing in a simulation."""

import numpy as np

from warband.arguments import Floats
from warband.kernel import EMPTY, Buffer, Mut, Point, Span, jit, local, native, struct
from warband.spatial.buffers import find_key
from warband.spatial.collision.bvh import Aabb
from warband.spatial.collision.geometry import Geometry
from warband.spatial.navigation.edit import apply_changes, rebuild, wake_region
from warband.spatial.navigation.edit.editor import BakedNavMesh, NavMeshEditor
from warband.spatial.navigation.edit.state import EditState
from warband.spatial.navigation.goal_location import locate_goal
from warband.spatial.navigation.graph import NO_LINKS, WaypointGraph
from warband.spatial.navigation.pathfinder import PathScratch, paths_on


@struct
class _KnownObstacle:
    key: int  # its id
    digest: int
    bounds: Aabb


@struct
class _Scratch:
    editors: Buffer[NavMeshEditor] = EMPTY  # one, from the first query on
    graphs: Buffer[WaypointGraph] = EMPTY  # its graph
    state: EditState = EditState()
    known: Buffer[_KnownObstacle] = EMPTY  # those that the navmesh shows, in order of id
    known_digest: int = 0
    changes: Buffer[Aabb] = EMPTY


class ObstaclePathfinder:
    """It serves one navmesh, from one thread at a time."""

    def __init__(self) -> None:
        self._scratch = local(_Scratch())
        self._paths = local(PathScratch())

    def paths(
        self, baked: BakedNavMesh, geometry: Geometry, starts: Floats, goals: Floats, link_speed: float
    ) -> list[Floats | None]:
        """As `Pathfinder.paths`, among the obstacles that `geometry` has now."""
        if geometry.obstacles.digest == 0:
            return paths_on(self._paths, baked.navmesh, baked.graph, geometry, starts, goals, link_speed)
        linked_starts = np.array(starts[: 0 if link_speed == NO_LINKS else None], order="C")
        _catch_up(self._scratch, baked, geometry, linked_starts)
        navmesh, graph = self._scratch.editors[0].navmesh, self._scratch.graphs[0]
        return paths_on(self._paths, navmesh, graph, geometry, starts, goals, link_speed)


@native
def _catch_up(scratch: Mut[_Scratch], baked: BakedNavMesh, geometry: Geometry, linked_starts: Span[Point]) -> None:
    is_new = len(scratch.editors) == 0
    scratch.editors.resize(1)
    editor = scratch.editors[0]
    editor.attach(baked, geometry, 0)
    if is_new:
        rebuild(editor, scratch.state, True)
    if scratch.known_digest != geometry.obstacles.digest:
        _find_changes(scratch, editor)
        if not is_new:
            apply_changes(editor, scratch.state, scratch.changes.items)
    for start in linked_starts:
        wake_region(editor, scratch.state, locate_goal(editor.navmesh, geometry, start - editor.navmesh.origin))
    scratch.graphs.clear()
    scratch.graphs.append(editor.graph())


@jit
def _find_changes(scratch: Mut[_Scratch], editor: NavMeshEditor) -> None:
    """Fill `changes` with the bounds of the obstacles that differ from those known, and make the present ones known."""
    obstacles = editor.geometry.obstacles
    scratch.changes.clear()
    for known in scratch.known:
        row = find_key(obstacles.index, known.key)
        if row < 0 or obstacles.index[row].digest != known.digest:
            scratch.changes.append(known.bounds)
    for entry in obstacles.index:
        row = find_key(scratch.known.items, entry.key)
        if row < 0 or scratch.known[row].digest != entry.digest:
            scratch.changes.append(editor.bounds_of(obstacles.rows[entry.row]))
    scratch.known.clear()
    for entry in obstacles.index:
        scratch.known.append(_KnownObstacle(entry.key, entry.digest, editor.bounds_of(obstacles.rows[entry.row])))
    scratch.known_digest = obstacles.digest
