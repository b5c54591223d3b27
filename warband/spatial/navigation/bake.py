"""Baking a level into the `NavMesh` of one agent size.

The stages are `tiles` (where to sample), `heightfield` (where the agent can stand), `polygons` (merged cells and their
adjacency), `links` (jumps and drops) and `clearance` (the distance to the mesh's boundary).
"""

import hashlib
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple, replace

import numpy as np
from numpy.typing import NDArray

from warband.arguments import Floats
from warband.errors import LimitError
from warband.kernel import Point, dtype_of, local
from warband.spatial.arguments import as_span
from warband.spatial.geometry import Geometry
from warband.spatial.index import Index
from warband.spatial.indexing import build_index
from warband.spatial.navigation.links import Links, find_links
from warband.spatial.navigation.patches import Workshop, find_neighbours, make_patches
from warband.spatial.navigation.room_bake import measure_room, room_of
from warband.spatial.navigation.surface import Link, Physique, Surface, cell_for
from warband.spatial.navigation.tiles import Lattice, choose_tiles, classify_tiles
from warband.spatial.sides import groups

SMALLEST_RADIUS = 0.02  # metres
MOST_CELLS = 1 << 20  # along a level's longest side; past that, single precision is too coarse for a cell

_BATCH = 256  # tiles
_TILES_FOR_THREADS = 8192  # fewer take about a second on one

Records = NDArray[np.void]

BAKERS = (classify_tiles, make_patches, find_neighbours, find_links, measure_room)


def bake(geometry: Geometry, bounds: Floats, may_be_floor: NDArray[np.bool_], agent: Physique) -> Surface:
    """The navmesh for an agent. `may_be_floor` says of each triangle whether it is a floor if its slope is walkable."""
    cell = _cell_within_limits(agent.radius, bounds)
    origin = Point(*np.round(bounds.mean(axis=0)))
    is_floor = may_be_floor & (np.abs(np.asarray(geometry.triangles)["normal"][:, 2]) >= agent.walkable)
    polygons = _patches_of(Lattice(geometry, origin, cell, agent.radius), bounds, is_floor, agent)
    links = np.zeros(0, dtype_of(Link))
    storey_height = (agent.height + min(agent.step, 0.5 * agent.height)) / 2
    parts = as_span(polygons), as_span(np.zeros(0, np.int32)), as_span(links), _index_of(polygons)
    navmesh = Surface(_stamp_of(agent), origin, cell, agent.radius + 2 * cell, storey_height, *parts)
    neighbours = np.zeros(find_neighbours(navmesh, polygons, np.zeros(0, np.int32)), np.int32)
    find_neighbours(navmesh, polygons, neighbours)
    navmesh = replace(navmesh, neighbours=as_span(neighbours))

    if min(agent.gravity, agent.speed, agent.acceleration) > 0 and max(agent.longest_drop, agent.jump_speed) > 0:
        found = local(Links())
        find_links(found, navmesh, geometry, agent)
        links = _filed_by_landing(np.asarray(found.found), polygons)
    polygons["island"] = _islands(polygons, neighbours, links)
    return replace(navmesh, links=as_span(links), room=room_of(navmesh))


def _cell_within_limits(radius: float, bounds: Floats) -> float:
    if radius < SMALLEST_RADIUS:
        raise LimitError(f"A body of radius {radius:g} m is too small to navigate. The least is {SMALLEST_RADIUS} m.")
    cell = cell_for(radius)
    size = float(np.ptp(bounds, axis=0).max())
    if size > MOST_CELLS * cell:
        raise LimitError(
            f"The level is {size:,.0f} m across, and a body of radius {radius:g} m can navigate "
            f"{MOST_CELLS * cell:,.0f} m at most. Check its unit."
        )
    return cell


def _patches_of(grid: Lattice, bounds: Floats, is_floor: NDArray[np.bool_], agent: Physique) -> Records:
    def polygons_in(tiles: Records) -> Records:
        scratch = local(Workshop())
        make_patches(scratch, grid, is_floor, agent, tiles)
        return np.asarray(scratch.patches)

    tiles = choose_tiles(grid, bounds)
    batches = np.array_split(tiles, len(tiles) // _BATCH + 1)
    if len(tiles) < _TILES_FOR_THREADS:
        return np.concatenate([polygons_in(batch) for batch in batches])
    make_patches.prepare()
    with ThreadPoolExecutor(_usable_processors()) as pool:
        return np.concatenate(list(pool.map(polygons_in, batches)))


def _usable_processors() -> int:
    """The number of processors in this process's affinity mask, or in the machine where there is no such mask."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _stamp_of(agent: Physique) -> int:
    return 1 + int.from_bytes(hashlib.sha256(np.array(astuple(agent), np.float64).tobytes()).digest()[:7])


def _index_of(polygons: Records) -> Index:
    west, south, east, north = (polygons[side] for side in ("west", "south", "east", "north"))
    rises = np.stack([(east - west) * polygons["slope_x"], (north - south) * polygons["slope_y"]])
    low, high = polygons["base"] + rises.clip(max=0).sum(axis=0), polygons["base"] + rises.clip(min=0).sum(axis=0)
    return build_index(np.stack([west, south, low], 1, dtype=float), np.stack([east, north, high], 1, dtype=float))


def _filed_by_landing(links: Records, polygons: Records) -> Records:
    """The links sorted by landing polygon. Also sets each polygon's range of them."""
    counts = np.bincount(links["landing"]["patch"], minlength=len(polygons))
    polygons["end_link"] = np.cumsum(counts)
    polygons["first_link"] = polygons["end_link"] - counts
    return links[np.argsort(links["landing"]["patch"], kind="stable")]


def _islands(polygons: Records, neighbours: NDArray[np.int32], links: Records) -> NDArray[np.int32]:
    """Each polygon's connected component, with links counted in both directions."""
    owners = np.repeat(
        np.arange(len(polygons), dtype=np.int32), polygons["end_neighbour"] - polygons["first_neighbour"]
    )
    starts, landings = links["start"]["patch"], links["landing"]["patch"]
    return groups(len(polygons), np.concatenate([owners, starts]), np.concatenate([neighbours, landings]))
