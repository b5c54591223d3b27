"""Building a navmesh's waypoint graph: its sectors, then its nodes, edges, regions and landmarks."""

import numpy as np
from numpy.typing import NDArray

from warband.kernel import dtype_of, local
from warband.spatial.arrays import Records, as_span
from warband.spatial.navigation.bake import find_regions
from warband.spatial.navigation.bake.tiles import TILE_CELLS
from warband.spatial.navigation.graph import NO_LINKS, Edge, RegionLink, SectorMember, Waypoint, WaypointGraph
from warband.spatial.navigation.graph.edges import FoundEdges, find_edges
from warband.spatial.navigation.graph.landmarks import measure_distances, with_landmarks
from warband.spatial.navigation.graph.nodes import FoundNodes, find_nodes
from warband.spatial.navigation.navmesh import NavMesh

GRAPH_KERNELS = (find_nodes, find_edges, measure_distances)

# A sector is the largest square of the bake's quadtree that has at most these, or else one tile. In a larger one,
# joining a start or a goal to the graph takes more rays; with smaller ones, a search passes more gates.
_MAX_SECTOR_POLYGONS = 96
_MAX_SECTOR_NODES = 40  # corners and links
_LINK_PENALTY = 2.0  # metres that an agent would rather walk than take a link

Indices = NDArray[np.int32]


def build_graph(navmesh: NavMesh) -> WaypointGraph:
    polygons = np.asarray(navmesh.polygons)
    links = np.asarray(navmesh.links)
    one_sector = np.zeros(len(polygons), np.int32)
    corners, _ = _find_nodes(navmesh, one_sector, np.zeros(len(polygons), np.float32))
    node_polygons = np.concatenate([corners["point"]["polygon"], links["start"]["polygon"]])
    sectors, sides = _choose_sectors(polygons, np.bincount(node_polygons, minlength=len(polygons)), navmesh.cell)

    walking_nodes, listings = _find_nodes(navmesh, sectors, sides)
    nodes = np.concatenate([walking_nodes, _link_nodes(links)], dtype=walking_nodes.dtype)
    first_members, members = _list_members(nodes, listings, links, sectors)
    edges = _find_edges(navmesh, first_members, members, nodes)
    regions = np.unique(find_regions(navmesh), return_inverse=True)[1].astype(np.int32)
    first_region_links, region_links = _find_region_links(links, regions)
    graph = WaypointGraph(
        as_span(nodes),
        as_span(edges),
        as_span(sectors),
        as_span(first_members),
        as_span(members),
        as_span(regions),
        as_span(first_region_links),
        as_span(region_links),
        max_link_speed=float(nodes["link_speed"].max(initial=NO_LINKS)),
    )
    return with_landmarks(graph)


def _choose_sectors(
    polygons: Records, node_counts: NDArray[np.intp], cell: float
) -> tuple[Indices, NDArray[np.float32]]:
    """For each polygon, its sector and the length of that one's side."""

    def tiles(side: str, nudge: float) -> NDArray[np.int64]:
        return np.floor((polygons[side].astype(np.float64) / cell + 0.5 + nudge) / TILE_CELLS).astype(np.int64)

    west, south, east, north = tiles("west", 0.5), tiles("south", 0.5), tiles("east", -0.5), tiles("north", -0.5)
    sectors = np.zeros(len(polygons), np.int32)
    sides = np.zeros(len(polygons), np.float32)
    count = 0
    left = np.arange(len(polygons))
    for depth in range(int(np.abs([west, south, east, north]).max(initial=0)).bit_length(), -1, -1):
        squares = np.unique((west[left] >> depth << 32) + (south[left] >> depth), return_inverse=True)[1]
        half = max(depth - 1, 0)
        spans_halves = (west[left] >> half != east[left] >> half) | (south[left] >> half != north[left] >> half)
        is_small = np.bincount(squares) <= _MAX_SECTOR_POLYGONS
        is_small &= np.bincount(squares, node_counts[left]) <= _MAX_SECTOR_NODES
        is_sector = is_small | (np.bincount(squares, spans_halves) > 0) | (depth == 0)
        done = is_sector[squares]
        sectors[left[done]] = count + (np.cumsum(is_sector) - 1)[squares[done]]
        sides[left[done]] = (TILE_CELLS << depth) * cell
        count += int(is_sector.sum())
        left = left[~done]
    return sectors, sides


def _find_nodes(navmesh: NavMesh, sectors: Indices, sides: NDArray[np.float32]) -> tuple[Records, Records]:
    """The corners and gates, each once and sector by sector; and the sectors that list each."""
    found = local(FoundNodes())
    find_nodes(found, navmesh, sectors, sides)
    nodes = np.asarray(found.nodes)
    listings = np.array(found.listings)
    point = nodes["point"]
    keys = [nodes["obstacle_x"], *point["position"].T[:2], point["polygon"], sectors[point["polygon"]]]
    order = np.lexsort(keys)
    is_new = np.ones(len(nodes), bool)
    is_new[1:] = np.any([key[order][1:] != key[order][:-1] for key in keys], axis=0)
    numbers = np.zeros(len(nodes), np.int32)
    numbers[order] = np.cumsum(is_new) - 1
    listings["node"] = numbers[listings["node"]]
    return nodes[order[is_new]], np.unique(listings)


def _link_nodes(links: Records) -> Records:
    nodes = np.zeros(len(links), dtype_of(Waypoint))
    nodes["point"] = links["start"]
    nodes["link"] = np.arange(len(links))
    nodes["link_speed"] = links["speed"] * links["is_jump"]
    return nodes


def _list_members(nodes: Records, listings: Records, links: Records, sectors: Indices) -> tuple[Indices, Records]:
    link_nodes = np.flatnonzero(nodes["link"] >= 0)
    numbers = np.concatenate([listings["node"], link_nodes, link_nodes])
    members = np.zeros(len(numbers), dtype_of(SectorMember))
    members["node"] = numbers
    members["point"] = nodes["point"][numbers]
    members["slant"] = (nodes["obstacle_x"] * nodes["obstacle_y"])[numbers]
    members["gate_axis"] = nodes["gate_axis"][numbers]
    walking, starts, landings = np.split(members, [len(listings), len(listings) + len(links)])
    walking["is_entry"] = walking["is_exit"] = starts["is_entry"] = landings["is_exit"] = True
    landings["point"] = links["landing"]
    lengths = np.linalg.norm(links["landing"]["position"] - links["start"]["position"], axis=1)
    landings["cost"] = lengths + _LINK_PENALTY
    owners = np.concatenate([listings["sector"], sectors[members["point"]["polygon"][len(listings) :]]])
    return _first_rows(owners, int(sectors.max(initial=-1)) + 1), members[np.argsort(owners, kind="stable")]


def _find_edges(navmesh: NavMesh, first_members: Indices, members: Records, nodes: Records) -> Records:
    """The edges, in the order of their targets. Also sets each node's range of them."""
    found = local(FoundEdges())
    find_edges(found, navmesh, first_members, members)
    pairs = np.asarray(found.edges)
    pairs = pairs[np.unique(pairs["target"].astype(np.int64) << 32 | pairs["source"], return_index=True)[1]]
    rows = _first_rows(pairs["target"], len(nodes))
    nodes["first_edge"] = rows[:-1]
    nodes["end_edge"] = rows[1:]
    edges = np.zeros(len(pairs), dtype_of(Edge))
    edges["source"] = pairs["source"]
    edges["cost"] = pairs["cost"]
    return edges


def _find_region_links(links: Records, regions: Indices) -> tuple[Indices, Records]:
    speeds = links["speed"] * links["is_jump"]
    pairs = regions[links["start"]["polygon"]].astype(np.int64) << 32 | regions[links["landing"]["polygon"]]
    easiest_first = np.argsort(speeds, kind="stable")
    pairs, rows = np.unique(pairs[easiest_first], return_index=True)
    region_links = np.zeros(len(pairs), dtype_of(RegionLink))
    region_links["region"] = pairs & 0xFFFFFFFF
    region_links["link_speed"] = speeds[easiest_first[rows]]
    return _first_rows(pairs >> 32, int(regions.max(initial=-1)) + 1), region_links


def _first_rows(owners: NDArray[np.integer], count: int) -> Indices:
    """Where each owner's rows begin once they are sorted, and where the last one's end."""
    return np.concatenate([[0], np.cumsum(np.bincount(owners, minlength=count))]).astype(np.int32)
