"""The navigation feature: a character that has a goal plans a path to it on a navmesh."""

import numpy as np
from numpy.typing import NDArray

from warband.components.body import Body
from warband.components.movement import Mode, Movement
from warband.components.navigation import BlockedPlaces, Route
from warband.components.navmeshes import BakedNavMeshes
from warband.components.off_mesh import DeckGoal, OffMeshRoute, SurfacePath
from warband.content.core.schema import is_mount
from warband.content.loading.files import builtin_file
from warband.content.navigation.schema import NAVIGATION
from warband.content.navigation.table import compile_navigation
from warband.kernel.entry_points import prepare_all
from warband.simulation.context import Context, Spawn
from warband.simulation.feature import Feature
from warband.simulation.features.navigation.baking import baked_kinds, build_navmeshes, ensure_navmeshes
from warband.simulation.features.navigation.navigator import edit_from_scratch, set_up_navigator
from warband.simulation.sharing import Sharing
from warband.spatial.navigation.bake import BAKE_KERNELS
from warband.spatial.navigation.graph.build import GRAPH_KERNELS
from warband.spatial.navigation.pathfinder import find_paths
from warband.systems.navigation.navmesh_edits import edit_navmeshes, restore_navmeshes
from warband.systems.order import systems_of

_NAVMESH_SYSTEMS = (restore_navmeshes, edit_navmeshes)


def _components(context: Context, spawn: Spawn) -> list[object]:
    if spawn.brain is not None:
        ensure_navmeshes(context, [spawn.kind_row])
    return [] if spawn.brain is None else [Route()]


def _spawned(context: Context, spawn: Spawn, ids: NDArray[np.int64]) -> None:
    if is_mount(spawn.kind) and baked_kinds(context):
        ensure_navmeshes(context, [spawn.kind_row])


def _rebake(context: Context) -> None:
    """Rebuilds the navmeshes. Which kinds have one is state, so it is set as a saved resource and not as a table."""
    context.world.set_resource(build_navmeshes(context, baked_kinds(context)))


def _loaded(context: Context) -> None:
    """Bakes the navmeshes that a save lists. Version 1 lists none, so the kinds that have routes are baked too."""
    wanted = build_navmeshes(context, baked_kinds(context))
    if _keys_of(wanted) != _keys_of(context.world.resource(BakedNavMeshes)):
        context.world.set_resource(wanted)
    for _, bodies in context.world.query(Body, having=[Route]):
        ensure_navmeshes(context, np.unique(bodies["kind"]).tolist())


def _bake_for_nav_walkers(context: Context, entities: list[int]) -> None:
    """A client plans no routes, so it needs a navmesh only to walk on it."""
    world = context.world
    for entity in entities:
        if world.has(entity, Movement) and world.get(entity, Movement).mode == Mode.NAV_WALKING:
            ensure_navmeshes(context, [world.get(entity, Body).kind])


def _keys_of(navmeshes: BakedNavMeshes) -> list[list[int]]:
    rows = navmeshes.rows, navmeshes.crouched_rows, navmeshes.obstacle_crouched_rows
    return [[baked.navmesh.key for baked in navmeshes.baked], *map(list, rows)]


NAVIGATION_FEATURE = Feature(
    "navigation",
    systems=systems_of("navigation"),
    sections=[NAVIGATION],
    files=[builtin_file("navigation/navigation.toml")],
    joint_files={("mounts",): builtin_file("navigation/mounted_navigation.toml")},
    tables=lambda context: [build_navmeshes(context, baked_kinds(context)), compile_navigation(context.content)],
    started=set_up_navigator,
    reloaded=_rebake,
    loaded=_loaded,
    components=_components,
    spawned=_spawned,
    prepare=[lambda: prepare_all([*BAKE_KERNELS, *GRAPH_KERNELS, find_paths, edit_from_scratch])],
    sharing=Sharing(
        server_only=[each for each in systems_of("navigation")["input"] if each not in _NAVMESH_SYSTEMS],
        hidden=[Route, BlockedPlaces, OffMeshRoute, SurfacePath, DeckGoal],
        restored=_bake_for_nav_walkers,
    ),
)
