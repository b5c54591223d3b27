"""Baking a level into the `Surface` of one physique."""

import hashlib
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple, replace

import numpy as np
from numpy.typing import NDArray

from warband.errors import LimitError
from warband.kernel import Point, dtype_of, local
from warband.spatial.arguments import Floats, as_span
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


def bake(geometry: Geometry, bounds: Floats, may_be_floor: NDArray[np.bool_], body: Physique) -> Surface:
    """`may_be_floor` says of each triangle whether it could be stood on if it were level enough."""
    cell, origin = _cell_within_limits(body.radius, bounds), Point(*np.round(bounds.mean(axis=0)))
    is_floor = may_be_floor & (np.abs(np.asarray(geometry.triangles)["normal"][:, 2]) >= body.walkable)
    patches = _patches_of(Lattice(geometry, origin, cell, body.radius), bounds, is_floor, body)
    links = np.zeros(0, dtype_of(Link))
    storey = (body.height + min(body.step, 0.5 * body.height)) / 2
    parts = as_span(patches), as_span(np.zeros(0, np.int32)), as_span(links), _index_of(patches)
    surface = Surface(_stamp_of(body), origin, cell, body.radius + 2 * cell, storey, *parts)
    neighbours = np.zeros(find_neighbours(surface, patches, np.zeros(0, np.int32)), np.int32)
    find_neighbours(surface, patches, neighbours)
    surface = replace(surface, neighbours=as_span(neighbours))

    if min(body.gravity, body.speed, body.acceleration) > 0 and max(body.longest_drop, body.jump_speed) > 0:
        found = local(Links())
        find_links(found, surface, geometry, body)
        links = _filed_by_landing(np.asarray(found.found), patches)
    patches["island"] = _islands(patches, neighbours, links)
    return replace(surface, links=as_span(links), room=room_of(surface))


def _cell_within_limits(radius: float, bounds: Floats) -> float:
    if radius < SMALLEST_RADIUS:
        raise LimitError(f"A body of radius {radius:g} m is too small to navigate. The least is {SMALLEST_RADIUS} m.")
    cell, size = cell_for(radius), float(np.ptp(bounds, axis=0).max())
    if size > MOST_CELLS * cell:
        raise LimitError(
            f"The level is {size:,.0f} m across, and a body of radius {radius:g} m can navigate "
            f"{MOST_CELLS * cell:,.0f} m at most. Check its unit."
        )
    return cell


def _patches_of(lattice: Lattice, bounds: Floats, is_floor: NDArray[np.bool_], body: Physique) -> Records:
    def patches_in(tiles: Records) -> Records:
        shop = local(Workshop())
        make_patches(shop, lattice, is_floor, body, tiles)
        return np.asarray(shop.patches)

    tiles = choose_tiles(lattice, bounds)
    batches = np.array_split(tiles, len(tiles) // _BATCH + 1)
    if len(tiles) < _TILES_FOR_THREADS:
        return np.concatenate([patches_in(batch) for batch in batches])
    make_patches.prepare()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return np.concatenate(list(pool.map(patches_in, batches)))


def _stamp_of(body: Physique) -> int:
    return 1 + int.from_bytes(hashlib.sha256(np.array(astuple(body), np.float64).tobytes()).digest()[:7])


def _index_of(patches: Records) -> Index:
    west, south, east, north = (patches[side] for side in ("west", "south", "east", "north"))
    rises = np.stack([(east - west) * patches["slope_x"], (north - south) * patches["slope_y"]])
    low, high = patches["base"] + rises.clip(max=0).sum(axis=0), patches["base"] + rises.clip(min=0).sum(axis=0)
    return build_index(np.stack([west, south, low], 1, dtype=float), np.stack([east, north, high], 1, dtype=float))


def _filed_by_landing(links: Records, patches: Records) -> Records:
    counts = np.bincount(links["landing"]["patch"], minlength=len(patches))
    patches["end_link"] = np.cumsum(counts)
    patches["first_link"] = patches["end_link"] - counts
    return links[np.argsort(links["landing"]["patch"], kind="stable")]


def _islands(patches: Records, neighbours: NDArray[np.int32], links: Records) -> NDArray[np.int32]:
    owners = np.repeat(np.arange(len(patches), dtype=np.int32), patches["end_neighbour"] - patches["first_neighbour"])
    starts, landings = links["start"]["patch"], links["landing"]["patch"]
    return groups(len(patches), np.concatenate([owners, starts]), np.concatenate([neighbours, landings]))
