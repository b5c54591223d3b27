"""`Navigator`: questions about ways on foot, for users' systems. `warband.components.navigation` exports it.

It reads the navmeshes that routes use. A kind's is baked, and edited for obstacles, only once it is needed. So the
first tick that needs one borrows a temporary navmesh from Python, and sends `NavMeshWanted` for the ticks that follow.
Which of the two answers depends on the state alone.
"""

import ctypes
import math
from collections.abc import Callable
from weakref import WeakValueDictionary

from warband.components.navmeshes import BakedNavMeshes, NavMeshEdits, NavMeshes
from warband.components.terrain import Terrain
from warband.ecs import EMPTY, Buffer, Mut, Point, Writer, bundle, event, f32, jit, resource, struct
from warband.kernel.interrupts import uninterruptible
from warband.kernel.primitives import address_of, fetch_add_word, foreign_function, span_at, writable
from warband.kernel.span import Pointer
from warband.spatial.navigation.goal_location import locate_goal
from warband.spatial.navigation.graph import WaypointGraph
from warband.spatial.navigation.navmesh import NO_NAVMESH, NO_POLYGON, NavMesh, NavPoint
from warband.spatial.navigation.pathfinder import PathScratch
from warband.spatial.navigation.walking_queries import is_connected, nearest_point, walking_distance
from warband.systems.navigation.navmesh_edits import NavMeshEditors

LENDERS: WeakValueDictionary[int, Callable[[int], int]] = WeakValueDictionary()
"""By `NavigatorScratch.lender`. Each takes a kind, and gives the address of a `BakedNavMesh` with the obstacles."""

_MAX_OFFSET = 1e6  # metres from a navmesh's origin. A point that is further is taken to be this far


@event
class NavMeshWanted:
    """A `Navigator` had to borrow the navmesh of this kind."""

    kind: int


@struct
class SearchSlot:
    """The memory of one search at a time. It is allocated when it is first used."""

    claims: int = 0  # changed atomically; the thread that raises it from 0 has the slot
    paths: PathScratch = PathScratch()


@resource(scratch=True)
class NavigatorScratch:
    lender: int
    kind_count: int
    slots: Buffer[SearchSlot] = EMPTY  # more than there are processors. With none free, a thread waits


@struct
class _Surface:
    navmesh: Pointer[NavMesh]
    graph: Pointer[WaypointGraph]


@uninterruptible
def _call_lender(lender: int, kind: int) -> int:
    """Any thread may call it, while the tick runs. No exception can pass through compiled code, so a failure is 0."""
    try:
        return LENDERS[lender](kind)
    except BaseException:
        return 0


_LENDER_CALLBACK = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64, ctypes.c_int64)(_call_lender)
_borrow_navmesh = foreign_function("borrow_navmesh", _LENDER_CALLBACK)


@bundle
class Navigator:
    """Ways on foot for a body of any kind, among the obstacles as they are on this tick."""

    __feature__ = "navigation"

    _scratch: NavigatorScratch
    _baked: BakedNavMeshes
    _navmeshes: NavMeshes
    _edits: NavMeshEdits
    _editors: NavMeshEditors
    _terrain: Terrain
    _wanted: Writer[NavMeshWanted]

    @jit(inline=False)
    def reachable(self, kind: int, start: Point, goal: Point) -> bool:
        """Whether there is a way. It needs no search."""
        surface = self._surface_of(kind)
        return is_connected(surface.graph, self._locate(surface.navmesh, start), self._locate(surface.navmesh, goal))

    @jit(inline=False)
    def distance(self, kind: int, start: Point, goal: Point, limit: f32) -> f32:
        """The metres of the way. Infinity if there is none within `limit`, which bounds the search."""
        if not limit >= 0:
            raise ValueError("the limit of a Navigator's distance is negative or NaN; give metres, or math.inf")
        surface = self._surface_of(kind)
        first = self._locate(surface.navmesh, start)
        last = self._locate(surface.navmesh, goal)
        if not is_connected(surface.graph, first, last) or (last.position - first.position).flat().length() > limit:
            return f32(math.inf)
        slot = self._claim_slot()
        length = walking_distance(slot.paths, surface.navmesh, surface.graph, first, last, limit)
        fetch_add_word(address_of(slot), -1)
        return length

    @jit(inline=False)
    def nearest(self, kind: int, point: Point) -> Point:
        """The nearest place where it can stand; or the point itself, if the level has none."""
        _require_finite(point)
        navmesh = self._surface_of(kind).navmesh
        offset = (point - navmesh.origin).limited(_MAX_OFFSET)
        found = nearest_point(navmesh, self._terrain.geometry, self._terrain.solids, offset)
        return point if found.polygon == NO_POLYGON else navmesh.origin + found.position

    @jit
    def _locate(self, navmesh: NavMesh, point: Point) -> NavPoint:
        _require_finite(point)
        return locate_goal(navmesh, self._terrain.geometry, (point - navmesh.origin).limited(_MAX_OFFSET))

    @jit
    def _surface_of(self, kind: int) -> _Surface:
        if not 0 <= kind < self._scratch.kind_count:
            raise ValueError("no kind has this code; take it from `body.kind`, or content[KINDS].row(name)")
        navmeshes = self._navmeshes
        row = navmeshes.row_of(kind) if self._are_navmeshes_current() else NO_NAVMESH
        if row != NO_NAVMESH and not navmeshes.meshes[row].is_stale:
            return _Surface(navmeshes.meshes[row], navmeshes.graphs[row])
        self._wanted.send(NavMeshWanted(kind))
        address = _borrow_navmesh(self._scratch.lender, kind)
        if address == 0:
            raise RuntimeError("the navmesh of this kind cannot be made; `Simulation.path` for the kind says why")
        borrowed = span_at(self._baked.baked, address, 1)[0]
        return _Surface(borrowed.navmesh, borrowed.graph)

    @jit
    def _are_navmeshes_current(self) -> bool:
        """They always are within a tick. Another schedule may run after a load, a restore or a new obstacle."""
        return (
            address_of(self._navmeshes.rows) == address_of(self._baked.rows)
            and self._editors.state_digest == self._edits.state.digest
            and self._editors.obstacle_digest == self._terrain.geometry.obstacles.digest
        )

    @jit
    def _claim_slot(self) -> Mut[SearchSlot]:
        """The lowest free slot, so that only as many have memory as there are threads."""
        slots = writable(self._scratch.slots.items)
        number = 0
        while fetch_add_word(address_of(slots[number]), 1) != 0:
            fetch_add_word(address_of(slots[number]), -1)
            number = (number + 1) % len(slots)
        return slots[number]


@jit
def _require_finite(point: Point) -> None:
    if not point.is_finite():
        raise ValueError("a point that was given to a Navigator is not finite")
