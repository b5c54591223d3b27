"""Lazy baking of navmeshes. None is baked for a kind until a character of that kind needs it."""

from collections.abc import Iterable

import numpy as np

from warband.components.navmeshes import Surfaces
from warband.content import KINDS
from warband.content.navigation import physique_of
from warband.simulation.context import Context
from warband.spatial.arguments import as_span
from warband.spatial.navigation.paths import Pathfinder
from warband.spatial.navigation.surface import NOWHERE, Surface


def bake_for(context: Context, kinds: Iterable[int]) -> None:
    """Makes sure that the kinds in these rows have a navmesh."""
    baked = baked_kinds(context)
    if not baked.issuperset(kinds := set(kinds)):
        context.world.set_resource(surfaces_of(context, baked | kinds))


def baked_kinds(context: Context) -> set[int]:
    rows = context.world.resource(Surfaces).rows
    return {kind for kind in range(len(rows)) if rows[kind] != NOWHERE}


def surfaces_of(context: Context, kinds: set[int]) -> Surfaces:
    navmeshes: dict[int, Surface] = {}
    rows = np.full(max(kinds, default=-1) + 1, NOWHERE, np.int32)
    for kind in sorted(kinds):
        navmesh = pathfinder_of(context, kind).surface
        navmeshes[navmesh.stamp] = navmesh
        rows[kind] = list(navmeshes).index(navmesh.stamp)
    return Surfaces(list(navmeshes.values()), as_span(rows))  # type: ignore[arg-type]


def pathfinder_of(context: Context, kind: int) -> Pathfinder:
    kinds = context.content[KINDS]
    return context.level._pathfinder(physique_of(kinds[kinds.names[kind]]))
