"""Building a navmesh's waypoint graph: its sectors and regions, then its nodes, edges and landmarks."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from warband.kernel import Buffer, Mut, Span, dtype_of, i32, local, native
from warband.spatial.arrays import Records, as_span
from warband.spatial.buffers import refill
from warband.spatial.navigation.bake import find_regions
from warband.spatial.navigation.graph import NO_LINKS, LinkEnd, Region, Sector, WaypointGraph
from warband.spatial.navigation.graph.builder import GraphBuilder
from warband.spatial.navigation.graph.edges import rebuild_edges
from warband.spatial.navigation.graph.landmarks import measure_distances, with_landmarks
from warband.spatial.navigation.graph.link_lists import file_link
from warband.spatial.navigation.graph.members import list_found_nodes, rebuild_members, set_found_nodes, set_link_node
from warband.spatial.navigation.graph.nodes import FoundNodes, count_corners, find_nodes
from warband.spatial.navigation.navmesh import NavMesh
from warband.spatial.navigation.squares import TILE_CELLS, Square

T = TypeVar("T")

# A sector is the largest square of the bake's quadtree that has at most these, or else one tile. In a larger one,
# joining a start or a goal to the graph takes more rays; with smaller ones, a search passes more gates.
_MAX_SECTOR_POLYGONS = 96
_MAX_SECTOR_NODES = 40  # corners and links


def build_graph(navmesh: NavMesh) -> WaypointGraph:
    return with_landmarks(_build_tables(navmesh))


def _build_tables(navmesh: NavMesh) -> WaypointGraph:
    links = np.asarray(navmesh.links)
    polygons = np.asarray(navmesh.polygons)
    node_counts = np.bincount(links["start"]["polygon"], minlength=len(polygons))
    count_corners(local(FoundNodes()), navmesh, node_counts)
    polygon_sectors, sectors = _choose_sectors(polygons, node_counts, navmesh.cell)
    _, polygon_regions, sizes = np.unique(find_regions(navmesh), return_inverse=True, return_counts=True)
    regions = np.zeros(len(sizes), dtype_of(Region))
    regions["polygon_count"] = regions["ground_count"] = sizes
    builder = local(GraphBuilder())
    fill_graph(builder, navmesh, polygon_sectors, sectors, polygon_regions.astype(np.int32), regions)
    return WaypointGraph(
        _copied(builder.nodes),
        _copied(builder.edges),
        _copied(builder.polygon_sectors),
        _copied(builder.sectors),
        _copied(builder.members),
        _copied(builder.polygon_regions),
        _copied(builder.regions),
        _copied(builder.polygon_link_ends),
        _copied(builder.link_ends),
        max_link_speed=float((links["speed"] * links["is_jump"]).max(initial=NO_LINKS)),
    )


def _copied(items: Buffer[T]) -> Span[T]:
    return as_span(np.asarray(items))


def _choose_sectors(polygons: Records, node_counts: NDArray[np.intp], cell: float) -> tuple[NDArray[np.int32], Records]:
    """Each polygon's sector, and the sectors in order of their squares' keys."""

    def tiles(side: str, nudge: float) -> NDArray[np.int64]:
        return np.floor((polygons[side].astype(np.float64) / cell + 0.5 + nudge) / TILE_CELLS).astype(np.int64)

    west, south, east, north = tiles("west", 0.5), tiles("south", 0.5), tiles("east", -0.5), tiles("north", -0.5)
    depths = np.zeros(len(polygons), np.int64)
    left = np.arange(len(polygons))
    for depth in range(int(np.abs([west, south, east, north]).max(initial=0)).bit_length(), 0, -1):
        squares = np.unique((west[left] >> depth << 32) + (south[left] >> depth), return_inverse=True)[1]
        half = depth - 1
        spans_halves = (west[left] >> half != east[left] >> half) | (south[left] >> half != north[left] >> half)
        is_small = np.bincount(squares) <= _MAX_SECTOR_POLYGONS
        is_small &= np.bincount(squares, node_counts[left]) <= _MAX_SECTOR_NODES
        done = (is_small | (np.bincount(squares, spans_halves) > 0))[squares]
        depths[left[done]] = depth
        left = left[~done]
    owners = np.zeros(len(polygons), dtype_of(Square))
    owners["x"], owners["y"], owners["depth"] = west >> depths << depths, south >> depths << depths, depths
    keys = np.zeros(len(polygons), np.int64)
    write_keys(owners, keys)
    _, rows, polygon_sectors = np.unique(keys, return_index=True, return_inverse=True)
    sectors = np.zeros(len(rows), dtype_of(Sector))
    sectors["square"] = owners[rows]
    return polygon_sectors.astype(np.int32), sectors


@native
def write_keys(squares: Span[Square], keys: Mut[Span[int]]) -> None:
    for row, square in enumerate(squares):
        keys[row] = square.key


@native
def fill_graph(
    builder: Mut[GraphBuilder],
    navmesh: NavMesh,
    polygon_sectors: Span[i32],
    sectors: Span[Sector],
    polygon_regions: Span[i32],
    regions: Span[Region],
) -> None:
    """The links' nodes come first, so each has its link's number."""
    refill(builder.polygon_sectors, polygon_sectors)
    refill(builder.sectors, sectors)
    refill(builder.polygon_regions, polygon_regions)
    refill(builder.regions, regions)
    builder.sector_marks.resize(len(sectors))
    builder.polygon_link_ends.resize(len(polygon_sectors))
    builder.link_ends.append(LinkEnd())
    builder.edge_ranges.is_exact = builder.member_ranges.is_exact = True
    builder.begin_update()
    for number, link in enumerate(navmesh.links):
        file_link(builder, number, link)
        set_link_node(builder, number, number, link)
    for sector in range(len(sectors)):
        find_nodes(builder.found, navmesh, sectors, polygon_sectors, sector)
        set_found_nodes(builder, sector, len(builder.nodes))
        list_found_nodes(builder, sector)
    rebuild_members(builder)
    rebuild_edges(builder, navmesh)


GRAPH_KERNELS = (count_corners, write_keys, fill_graph, measure_distances)
