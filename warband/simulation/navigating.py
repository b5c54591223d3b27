"""Getting characters ready to navigate. Nothing is baked for a kind until one of that kind needs it."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from warband.components.body import Body
from warband.components.goal import Errand, Goal
from warband.components.navigation import Route
from warband.components.navmeshes import Surfaces
from warband.content import KINDS
from warband.content.navigation import physique_of
from warband.simulation.context import Context
from warband.spatial.arguments import as_span
from warband.spatial.navigation.paths import Pathfinder
from warband.spatial.navigation.surface import NOWHERE, Surface


def prepare_to_navigate(context: Context, ids: NDArray[np.int64]) -> None:
    """Call this for characters that are about to get a `Goal`. With navigation off, it does nothing."""
    if "navigation" in context.features:
        bake_for(context, np.unique(context.world.read(ids, Body)["kind"]).tolist())
        context.world.add(np.unique(ids[~context.world.has(ids, Route)]), Route())


def forget_goals(context: Context, ids: NDArray[np.int64]) -> None:
    """Take away these characters' goals, those that a brain has put off included."""
    if (has_goal := context.world.has(ids, Goal)).any():
        context.world.remove(ids := np.unique(ids[has_goal]), Errand)
        context.world.add(ids, Goal())


def bake_for(context: Context, kinds: Iterable[int]) -> None:
    """See that the kinds in these rows have a surface."""
    baked = baked_kinds(context)
    if not baked.issuperset(kinds := set(kinds)):
        context.world.set_resource(surfaces_of(context, baked | kinds))


def baked_kinds(context: Context) -> set[int]:
    rows = context.world.resource(Surfaces).rows
    return {kind for kind in range(len(rows)) if rows[kind] != NOWHERE}


def surfaces_of(context: Context, kinds: set[int]) -> Surfaces:
    surfaces: dict[int, Surface] = {}
    rows = np.full(max(kinds, default=-1) + 1, NOWHERE, np.int32)
    for kind in sorted(kinds):
        surface = pathfinder_of(context, kind).surface
        surfaces[surface.stamp] = surface
        rows[kind] = list(surfaces).index(surface.stamp)
    return Surfaces(list(surfaces.values()), as_span(rows))  # type: ignore[arg-type]


def pathfinder_of(context: Context, kind: int) -> Pathfinder:
    kinds = context.content[KINDS]
    return context.level._pathfinder(physique_of(kinds[kinds.names[kind]]))
