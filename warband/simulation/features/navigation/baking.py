"""Lazy baking of navmeshes. None is baked for a kind until a character of that kind needs it."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from warband.components.body import Body
from warband.components.navmeshes import NavMeshes
from warband.content import KINDS, Kind
from warband.content.core.schema import is_mount, mounts_of
from warband.content.movement import movement_settings_of
from warband.content.navigation.schema import agent_size_of
from warband.content.tables import to_span
from warband.simulation.context import Context
from warband.spatial.arrays import as_span
from warband.spatial.navigation.graph import WaypointGraph
from warband.spatial.navigation.navmesh import NO_NAVMESH, AgentSize, NavMesh
from warband.spatial.navigation.pathfinder import Pathfinder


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
    rows = context.world.resource(NavMeshes).rows
    return {kind for kind in range(len(rows)) if rows[kind] != NO_NAVMESH}


def build_navmeshes(context: Context, kinds: set[int]) -> NavMeshes:
    section = context.content[KINDS]
    baked: dict[int, tuple[Pathfinder, AgentSize]] = {}
    rows = np.full((2, max(kinds, default=-1) + 1), NO_NAVMESH, np.int32)
    for kind in sorted(kinds):
        for is_crouched in (False, True):
            size = size_of(context, section[section.names[kind]], is_crouched)
            pathfinder = context.level._pathfinder(size)
            baked.setdefault(pathfinder.navmesh.key, (pathfinder, size))
            rows[int(is_crouched), kind] = list(baked).index(pathfinder.navmesh.key)
    return NavMeshes(
        to_span(NavMesh, [pathfinder.navmesh for pathfinder, _ in baked.values()]),
        as_span(rows[0]),
        as_span(rows[1]),
        to_span(WaypointGraph, [pathfinder.graph for pathfinder, _ in baked.values()]),
        to_span(AgentSize, [size for _, size in baked.values()]),
    )


def size_of(context: Context, kind: Kind, is_crouched: bool) -> AgentSize:
    """The agent size for a kind. Crouching changes it only if the level has somewhere to crawl through."""
    size = agent_size_of(kind)
    if not is_crouched or is_mount(kind):
        return size
    height = min(max(movement_settings_of(kind).crouched_height, 2 * kind.radius), kind.height)
    known = context.level._pathfinder(size).low_passages
    if height not in known:
        known[height] = context.level._has_low_passages(size, height)
    return replace(size, height=height, jump_speed=0.0) if known[height] else size
