"""The navigation feature: a character that has a goal plans a path to it on a navmesh."""

import numpy as np

from warband.components.body import Body
from warband.components.goal import Unreachable
from warband.components.navigation import NO_CARRIER, Route
from warband.components.navmeshes import NavMeshes
from warband.content.loading.files import builtin_file
from warband.content.navigation.schema import NAVIGATION
from warband.simulation.context import Context, Spawn
from warband.simulation.feature import Feature
from warband.simulation.features.navigation.baking import baked_kinds, build_navmeshes, ensure_navmeshes, pathfinder_of
from warband.simulation.sharing import Sharing
from warband.spatial.navigation.bake import BAKE_KERNELS
from warband.spatial.navigation.pathfinder import find_path
from warband.systems.order import systems_of


def _components(context: Context, spawn: Spawn) -> list[object]:
    if spawn.brain is None:
        return []
    ensure_navmeshes(context, [spawn.kind_row])
    return [Route()]


def _rebake(context: Context) -> None:
    """Rebuilds the navmeshes. Which kinds have one is state, so it is set as a saved resource and not as a table."""
    context.world.set_resource(build_navmeshes(context, baked_kinds(context)))


def _loaded(context: Context) -> None:
    """Bakes the navmeshes that a save lists. Version 1 lists none, so the kinds that have routes are baked too."""
    navmeshes = context.world.resource(NavMeshes)
    keys = [navmesh.key for navmesh in navmeshes.baked]
    wanted = ((navmeshes.rows[kind], pathfinder_of(context, kind).navmesh.key) for kind in baked_kinds(context))
    if any(keys[row : row + 1] != [key] for row, key in wanted):
        _rebake(context)
    for _, bodies, routes in context.world.query(Body, Route):
        carriers = routes["carrier_kind"]
        ensure_navmeshes(context, np.union1d(bodies["kind"], carriers[carriers != NO_CARRIER]).tolist())


NAVIGATION_FEATURE = Feature(
    "navigation",
    systems=systems_of("navigation"),
    sections=[NAVIGATION],
    files=[builtin_file("navigation/navigation.toml")],
    joint_files={("mounts",): builtin_file("navigation/mounted_navigation.toml")},
    tables=lambda context: [build_navmeshes(context, baked_kinds(context))],
    reloaded=_rebake,
    loaded=_loaded,
    components=_components,
    events={"unreachable": Unreachable},
    prepare=[native.prepare for native in (*BAKE_KERNELS, find_path)],
    sharing=Sharing(server_only=systems_of("navigation")["input"], hidden=[Route], private=[Unreachable]),
)
