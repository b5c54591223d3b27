"""Baking a level into the `NavMesh` of one agent size.

The stages are `tiles` (where to sample), `heightfield` (where the agent can stand or swim), `uneven_ground` (where it
cannot walk on), `polygons` (merged cells and their adjacency), `crossings` and `links` (jumps and drops) and
`clearance` (the distance to the boundary).
"""

import hashlib
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple, replace

import numpy as np
from numpy.typing import NDArray

from warband.arguments import Floats
from warband.errors import LimitError
from warband.kernel import Point, Span, dtype_of, local, struct
from warband.spatial.arrays import Records, as_span
from warband.spatial.collision.bvh import Bvh
from warband.spatial.collision.bvh_build import build_bvh
from warband.spatial.collision.geometry import Geometry
from warband.spatial.mesh.orientation import connected_components
from warband.spatial.navigation.bake.clearance import bake_clearance_field, measure_clearance
from warband.spatial.navigation.bake.crossings import find_aimed_crossings, find_normal_crossings
from warband.spatial.navigation.bake.links import choose_one_link_per_pair, choose_spaced_links, find_links
from warband.spatial.navigation.bake.low_passages import find_low_passage
from warband.spatial.navigation.bake.polygons import (
    BakeScratch,
    NeighbourList,
    build_adjacency,
    build_polygons,
    storey_height_of,
)
from warband.spatial.navigation.bake.tiles import SampleGrid, choose_tiles, classify_tiles
from warband.spatial.navigation.navmesh import AgentSize, NavMesh, OffMeshLink, Polygon, cell_size_for
from warband.spatial.volumes import Volume, build_volume_table

MIN_AGENT_RADIUS = 0.02  # metres
MAX_CELLS_PER_SIDE = 1 << 20  # along a level's longest side; past that, single precision is too coarse for a cell

_OFFSHORE_CELLS = 8  # of water are baked past the triangles at least, so that one can swim round them
_BATCH_SIZE = 256  # tiles
_MIN_TILES_FOR_THREADS = 8192  # fewer take about a second on one

BAKE_KERNELS = (
    classify_tiles,
    build_polygons,
    build_adjacency,
    find_normal_crossings,
    find_aimed_crossings,
    choose_spaced_links,
    choose_one_link_per_pair,
    measure_clearance,
)


@struct
class BakeInputs:
    """All that a navmesh is baked from."""

    grid: SampleGrid
    is_floor: Span[bool]  # by triangle of the level
    agent: AgentSize


def bake_inputs(
    geometry: Geometry, bounds: Floats, may_be_floor: NDArray[np.bool_], agent: AgentSize, water: Sequence[Volume] = ()
) -> BakeInputs:
    """For an agent that swims in `water`. `may_be_floor` says of each triangle whether it is one if it is not steep."""
    return BakeInputs(
        _sample_grid(geometry, bounds, agent, water), as_span(_floors(geometry, may_be_floor, agent)), agent
    )


def bake_navmesh(inputs: BakeInputs, bounds: Floats) -> NavMesh:
    grid, agent = inputs.grid, inputs.agent
    if len(grid.water.rows) > 0:
        bounds = bounds + np.array([[-1], [1]]) * _OFFSHORE_CELLS * grid.cell
    polygons = _bake_polygons(inputs, bounds)
    links = np.zeros(0, dtype_of(OffMeshLink))
    navmesh = NavMesh(
        key=navmesh_key(agent),
        origin=grid.origin,
        cell=grid.cell,
        snap_distance=agent.radius + 2 * grid.cell,
        storey_height=storey_height_of(agent),
        polygons=as_span(polygons),
        neighbours=as_span(np.zeros(0, np.int32)),
        links=as_span(links),
        bvh=_build_polygon_bvh(polygons),
    )
    neighbours = local(NeighbourList())
    build_adjacency(navmesh, agent, polygons, neighbours)
    navmesh = replace(navmesh, neighbours=as_span(np.asarray(neighbours.items)))
    if agent.takes_links():
        links = find_links(navmesh, grid.geometry, agent, find_regions(navmesh))
        polygons["has_landing"][links["landing"]["polygon"]] = True
    return replace(navmesh, links=as_span(links), clearance=bake_clearance_field(navmesh))


def has_low_passages(
    geometry: Geometry,
    bounds: Floats,
    may_be_floor: NDArray[np.bool_],
    enclosing: NDArray[np.int32],
    agent: AgentSize,
    low_height: float,
) -> bool:
    """Whether the agent could stand anywhere more if it were only `low_height` tall."""
    grid = _sample_grid(geometry, bounds, agent, ())
    return find_low_passage(grid, bounds, _floors(geometry, may_be_floor, agent), enclosing, agent, low_height)


def _sample_grid(geometry: Geometry, bounds: Floats, agent: AgentSize, water: Sequence[Volume]) -> SampleGrid:
    origin = Point(*np.round(bounds.mean(axis=0)))
    return SampleGrid(
        geometry, origin, _checked_cell_size(agent.radius, bounds), agent.radius, build_volume_table(water)
    )


def _floors(geometry: Geometry, may_be_floor: NDArray[np.bool_], agent: AgentSize) -> NDArray[np.bool_]:
    is_floor: NDArray[np.bool_] = np.abs(np.asarray(geometry.triangles)["normal"][:, 2]) >= agent.min_normal_z
    return is_floor & may_be_floor


def _checked_cell_size(radius: float, bounds: Floats) -> float:
    if radius < MIN_AGENT_RADIUS:
        raise LimitError(f"A body of radius {radius:g} m is too small to navigate. The least is {MIN_AGENT_RADIUS} m.")
    cell = cell_size_for(radius)
    size = float(np.ptp(bounds, axis=0).max())
    if size > MAX_CELLS_PER_SIDE * cell:
        raise LimitError(
            f"The level is {size:,.0f} m across, and a body of radius {radius:g} m can navigate "
            f"{MAX_CELLS_PER_SIDE * cell:,.0f} m at most. Check its unit."
        )
    return cell


def _bake_polygons(inputs: BakeInputs, bounds: Floats) -> Records:
    def polygons_in(tiles: Records) -> Records:
        scratch = local(BakeScratch())
        build_polygons(scratch, inputs.grid, inputs.is_floor, inputs.agent, tiles)
        return np.asarray(scratch.polygons)

    tiles = choose_tiles(inputs.grid, bounds)
    batches = np.array_split(tiles, len(tiles) // _BATCH_SIZE + 1)
    if len(tiles) < _MIN_TILES_FOR_THREADS:
        parts = [polygons_in(batch) for batch in batches]
    else:
        build_polygons.prepare()
        with ThreadPoolExecutor(_usable_processors()) as pool:
            parts = list(pool.map(polygons_in, batches))
    return np.concatenate(parts, dtype=dtype_of(Polygon))


def _usable_processors() -> int:
    """The number of processors in this process's affinity mask, or in the machine where there is no such mask."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def navmesh_key(agent: AgentSize) -> int:
    return 1 + int.from_bytes(hashlib.sha256(np.array(astuple(agent), np.float64).tobytes()).digest()[:7])


def _build_polygon_bvh(polygons: Records) -> Bvh:
    west, south, east, north = (polygons[side] for side in ("west", "south", "east", "north"))
    rises = np.stack([(east - west) * polygons["slope_x"], (north - south) * polygons["slope_y"]])
    low, high = polygons["base"] + rises.clip(max=0).sum(axis=0), polygons["base"] + rises.clip(min=0).sum(axis=0)
    return build_bvh(np.stack([west, south, low], 1, dtype=float), np.stack([east, north, high], 1, dtype=float))


def find_regions(navmesh: NavMesh) -> NDArray[np.int32]:
    """Each polygon's connected component on foot."""
    polygons = np.asarray(navmesh.polygons)
    neighbour_counts = polygons["end_neighbour"] - polygons["first_neighbour"]
    owners = np.repeat(np.arange(len(polygons), dtype=np.int32), neighbour_counts)
    return connected_components(len(polygons), owners, np.asarray(navmesh.neighbours))
