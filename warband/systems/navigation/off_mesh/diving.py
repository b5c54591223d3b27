"""The ends of a search under water: the places at the surface from which to dive, and at which to come up."""

import math

from warband.components.off_mesh import OffMeshStage
from warband.ecs import Vec3, f32, jit
from warband.spatial.navigation.lattice import FROM_GOAL, FROM_START, UNCLAIMED
from warband.spatial.navigation.navmesh import NO_POLYGON
from warband.spatial.volumes import VolumeKind
from warband.systems.navigation.off_mesh.cells import claim_root
from warband.systems.navigation.off_mesh.free_space import add_end, begin_lattice
from warband.systems.navigation.off_mesh.probes import (
    ProbeParams,
    floor_at,
    is_in_medium,
    is_walk_from_start,
    is_walk_to_goal,
    push_out,
)

_MAX_SAMPLES_PER_SIDE = 40  # of one volume's surface
_DIVING_DEPTH = 0.9  # times the body's height, from the surface to its foot


@jit(inline=False)
def begin_dive(params: ProbeParams) -> None:
    search = params.search
    begin_lattice(search.query.start, search.query.target, params)
    if search.query.is_swimming:
        add_end(FROM_START, params)
    if is_in_medium(search.query.target, params) and not search.query.takes_any_exit:
        add_end(FROM_GOAL, params)
    search.stage = OffMeshStage.SEEDING_GOAL


@jit(inline=False)
def seed_surface(params: ProbeParams) -> None:
    """Try one more place. The goal's side comes first, as most goals that cannot be reached have no water near."""
    search = params.search
    volumes = params.terrain.volumes.rows
    search.work += 1
    if search.item >= len(volumes):
        is_done = search.stage == OffMeshStage.SEEDING_START or search.lattice.heap_sizes[FROM_GOAL] == 0
        search.stage = OffMeshStage.EXPANDING if is_done else OffMeshStage.SEEDING_START
        search.seed_count = len(search.lattice.nodes)
        search.item = 0
        return
    navmesh = params.navmeshes.meshes[search.query.navmesh_row]
    volume = volumes[search.item]
    size = volume.high - volume.low
    columns = min(math.ceil(size.x / navmesh.snap_distance), _MAX_SAMPLES_PER_SIDE)
    rows = min(math.ceil(size.y / navmesh.snap_distance), _MAX_SAMPLES_PER_SIDE)
    if volume.kind != VolumeKind.WATER or search.cursor >= columns * rows:
        search.item += 1
        search.cursor = 0
        return
    x, y = (f32(search.cursor % columns) + 0.5) / f32(columns), (f32(search.cursor // columns) + 0.5) / f32(rows)
    search.cursor += 1
    _seed(volume.low - navmesh.origin + Vec3(size.x * x, size.y * y, size.z), params)


@jit
def _seed(surface: Vec3, params: ProbeParams) -> None:
    search = params.search
    lattice = search.lattice
    navmesh = params.navmeshes.meshes[search.query.navmesh_row]
    floor = floor_at(surface, navmesh.snap_distance, params)
    if floor.polygon == NO_POLYGON or abs(floor.position.z - surface.z) > 0.01:
        return
    side = FROM_GOAL if is_walk_to_goal(floor.position, params) else UNCLAIMED
    if (side == FROM_GOAL) != (search.stage == OffMeshStage.SEEDING_GOAL):
        return
    if side == UNCLAIMED and is_walk_from_start(floor.position, params):
        side = FROM_START
    fits, foot = push_out(floor.position - Vec3(0, 0, _DIVING_DEPTH * search.query.height), params)
    if fits and is_in_medium(foot, params) and (foot - floor.position).flat().length() < navmesh.cell:
        claim_root(foot, (foot - lattice.ends[side % 2]).length(), side, params)
