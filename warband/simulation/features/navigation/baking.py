"""Lazy baking of navmeshes. None is baked for a kind until a character of that kind needs it."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from warband.components.body import Body
from warband.components.navmeshes import BakedNavMeshes
from warband.content import KINDS, Kind
from warband.content.core.schema import is_mount, mounts_of
from warband.content.movement import movement_settings_of
from warband.content.navigation.schema import agent_size_of
from warband.content.tables import to_span
from warband.simulation.context import Context
from warband.spatial.arrays import as_span
from warband.spatial.navigation.bake import navmesh_key
from warband.spatial.navigation.edit.editor import BakedNavMesh
from warband.spatial.navigation.navmesh import NO_NAVMESH


def ensure_navmeshes(context: Context, kinds: Iterable[int]) -> None:
    """Makes sure that the kinds in these rows have a navmesh. So do the mounts that they may get on, on the way."""
    baked = baked_kinds(context)
    if not baked.issuperset(kinds := set(kinds)):
        section = context.content[KINDS]
        kinds |= {section.row(mount) for kind in kinds for mount in mounts_of(section[section.names[kind]])}
        for _, bodies in context.world.query(Body):
            kinds |= {kind for kind in np.unique(bodies["kind"]).tolist() if is_mount(section[section.names[kind]])}
        context.world.set_resource(build_navmeshes(context, baked | kinds))


def baked_kinds(context: Context) -> set[int]:
    rows = context.world.resource(BakedNavMeshes).rows
    return {kind for kind in range(len(rows)) if rows[kind] != NO_NAVMESH}


def build_navmeshes(context: Context, kinds: set[int]) -> BakedNavMeshes:
    section = context.content[KINDS]
    baked: dict[int, BakedNavMesh] = {}
    rows = np.full((3, max(kinds, default=-1) + 1), NO_NAVMESH, np.int32)
    for kind in sorted(kinds):
        for variant, navmesh in enumerate(_navmeshes_of(context, section[section.names[kind]])):
            baked.setdefault(navmesh.navmesh.key, navmesh)
            rows[variant, kind] = list(baked).index(navmesh.navmesh.key)
    return BakedNavMeshes(to_span(BakedNavMesh, list(baked.values())), *map(as_span, rows))


def _navmeshes_of(context: Context, kind: Kind) -> tuple[BakedNavMesh, BakedNavMesh, BakedNavMesh]:
    """Those of a kind: standing, crouched, and crouched among obstacles."""
    size = agent_size_of(kind)
    pathfinder = context.level._pathfinder(size)
    standing = pathfinder.baked
    height = min(max(movement_settings_of(kind).crouched_height, 2 * kind.radius), kind.height)
    if is_mount(kind) or height == size.height:
        return standing, standing, standing
    if height not in pathfinder.low_passages:
        pathfinder.low_passages[height] = context.level._has_low_passages(size, height)
    if pathfinder.low_passages[height]:
        crouched = context.level._pathfinder(replace(size, height=height, jump_speed=0.0)).baked
        return standing, crouched, crouched
    # The level has nowhere to crawl through, so the two differ only in the tiles that edits bake.
    inputs = replace(standing.inputs, agent=replace(standing.inputs.agent, height=height))
    return (
        standing,
        standing,
        BakedNavMesh(replace(standing.navmesh, key=navmesh_key(inputs.agent)), standing.graph, inputs),
    )
