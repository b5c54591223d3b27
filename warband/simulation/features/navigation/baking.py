"""Lazy baking of navmeshes. None is baked for a kind until a character of that kind needs it."""

from collections.abc import Iterable

import numpy as np

from warband.components.navmeshes import NavMeshes
from warband.content import KINDS
from warband.content.navigation.schema import agent_size_of
from warband.content.tables import to_span
from warband.simulation.context import Context
from warband.spatial.arrays import as_span
from warband.spatial.navigation.navmesh import NO_NAVMESH, NavMesh
from warband.spatial.navigation.pathfinder import Pathfinder


def ensure_navmeshes(context: Context, kinds: Iterable[int]) -> None:
    """Makes sure that the kinds in these rows have a navmesh."""
    baked = baked_kinds(context)
    if not baked.issuperset(kinds := set(kinds)):
        context.world.set_resource(build_navmeshes(context, baked | kinds))


def baked_kinds(context: Context) -> set[int]:
    rows = context.world.resource(NavMeshes).rows
    return {kind for kind in range(len(rows)) if rows[kind] != NO_NAVMESH}


def build_navmeshes(context: Context, kinds: set[int]) -> NavMeshes:
    navmeshes: dict[int, NavMesh] = {}
    rows = np.full(max(kinds, default=-1) + 1, NO_NAVMESH, np.int32)
    for kind in sorted(kinds):
        navmesh = pathfinder_of(context, kind).navmesh
        navmeshes[navmesh.key] = navmesh
        rows[kind] = list(navmeshes).index(navmesh.key)
    return NavMeshes(to_span(NavMesh, navmeshes.values()), as_span(rows))


def pathfinder_of(context: Context, kind: int) -> Pathfinder:
    kinds = context.content[KINDS]
    return context.level._pathfinder(agent_size_of(kinds[kinds.names[kind]]))
