"""The Python side of `Navigator`: it lends a navmesh for the first tick that needs it, and then provides it."""

import os
from threading import Lock
from weakref import WeakKeyDictionary, ref

import numpy as np
from numpy.typing import NDArray

from warband.components.navmeshes import BakedNavMeshes, NavMeshNeeded
from warband.components.terrain import Terrain
from warband.content import KINDS
from warband.content.navigation.schema import agent_size_of
from warband.ecs import EMPTY, Buffer, Mut, local, native, struct
from warband.kernel.primitives import address_of
from warband.simulation.context import Context
from warband.simulation.features.navigation.baking import ensure_navmeshes
from warband.spatial.collision.geometry import Geometry
from warband.spatial.navigation.edit import rebuild
from warband.spatial.navigation.edit.editor import BakedNavMesh, NavMeshEditor
from warband.spatial.navigation.edit.state import EditState
from warband.systems.navigation.navigator import LENDERS, NavigatorScratch


@struct
class _EditedNavMesh:
    """Each buffer has one item."""

    editors: Buffer[NavMeshEditor] = EMPTY
    result: Buffer[BakedNavMesh] = EMPTY
    state: EditState = EditState()


@native
def edit_from_scratch(edited: Mut[_EditedNavMesh], baked: BakedNavMesh, geometry: Geometry) -> None:
    """The result depends on the obstacles alone, and not on any earlier edit."""
    edited.editors.resize(1)
    editor = edited.editors[0]
    editor.attach(baked, geometry, 0)
    rebuild(editor, edited.state, True)
    edited.result.append(BakedNavMesh(editor.navmesh, editor.graph(), baked.inputs))


class _Lender:
    """A simulation's temporary navmeshes. The threads of a tick call it."""

    def __init__(self, context: Context) -> None:
        self._context = ref(context)
        self._terrain = context.world.resource(Terrain)
        self._lock = Lock()
        self._made_for: object = None  # the content and the obstacles
        self._lent: dict[int, tuple[int, object]] = {}  # by kind: the address, and what keeps its memory

    def __call__(self, kind: int) -> int:
        context = self._context()
        assert context
        with self._lock:
            present = context.content, self._terrain.geometry.obstacles.digest
            if present != self._made_for:
                self.clear()
                self._made_for = present
            if kind not in self._lent:
                self._lent[kind] = self._make(context, kind)
            return self._lent[kind][0]

    def clear(self) -> None:
        self._lent.clear()

    def _make(self, context: Context, kind: int) -> tuple[int, object]:
        kinds = context.content[KINDS]
        baked = context.level._pathfinder(agent_size_of(kinds[kinds.names[kind]])).native
        if self._terrain.geometry.obstacles.digest == 0:
            return address_of(baked), baked
        edited = local(_EditedNavMesh())
        edit_from_scratch(edited, baked, self._terrain.geometry)
        return address_of(edited.result.items), (baked, edited)


_LENDER_OF: WeakKeyDictionary[Context, _Lender] = WeakKeyDictionary()


def set_up_navigator(context: Context) -> None:
    lender = _LENDER_OF[context] = _Lender(context)
    LENDERS[id(lender)] = lender
    context.world.set_resource(NavigatorScratch(id(lender), len(context.content[KINDS])))
    context.world.resource(NavigatorScratch).slots.resize(2 * (os.cpu_count() or 1))


def provide_navmeshes(context: Context, wanted: NDArray[np.void]) -> None:
    """Serve `NavMeshWanted`: from the next tick on, these kinds have navmeshes that keep up with the obstacles."""
    world = context.world
    kinds = np.unique(wanted["kind"]).tolist()
    ensure_navmeshes(context, kinds)
    if world.resource(Terrain).geometry.obstacles.digest:
        for kind in kinds:
            world.send(NavMeshNeeded(world.resource(BakedNavMeshes).rows[kind]))
    _LENDER_OF[context].clear()
