"""Landmarks, for the ALT heuristic: two nodes are at least as far apart as their distances from any third differ."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from warband.kernel import Mut, Span, dtype_of, f32, i32, local, native
from warband.spatial.arrays import Records, as_span
from warband.spatial.mesh.orientation import connected_components
from warband.spatial.navigation.graph import LANDMARKS, Edge, LandmarkDistances, WaypointGraph
from warband.spatial.navigation.navmesh import FAR
from warband.spatial.navigation.search_pool import SearchPool

_MAX_UNITS = 32_000  # fits an i16


def with_landmarks(graph: WaypointGraph) -> WaypointGraph:
    """Each landmark is the node that is furthest from those before it, in each connected part of the graph."""
    count = len(graph.nodes)
    nodes = np.asarray(graph.nodes)
    edges = np.asarray(graph.edges)
    targets = np.repeat(np.arange(count, dtype=np.int32), nodes["end_edge"] - nodes["first_edge"])
    parts = connected_components(count, targets, edges["source"])
    undirected = _with_links_both_ways(graph, nodes, edges, targets)
    pool = local(SearchPool())
    distances = np.zeros((LANDMARKS, count), np.float32)
    nearest = np.zeros(count, np.float32)
    measure_distances(pool, undirected, np.unique(parts, return_index=True)[1].astype(np.int32), nearest)
    for landmark in range(LANDMARKS):
        furthest = np.zeros(count, np.float32)
        np.maximum.at(furthest, parts, nearest)
        candidates = np.flatnonzero(nearest == furthest[parts])
        sources = candidates[np.unique(parts[candidates], return_index=True)[1]].astype(np.int32)
        measure_distances(pool, undirected, sources, distances[landmark])
        nearest = np.minimum(nearest, distances[landmark]) if landmark else distances[0]
    unit = max(float(distances.max(initial=0)), 1.0) / _MAX_UNITS
    landmarks = np.zeros(count, dtype_of(LandmarkDistances))
    landmarks["units"] = np.rint(distances.T / unit)
    return replace(graph, landmarks=as_span(landmarks), landmark_unit=unit)


def _with_links_both_ways(
    graph: WaypointGraph, nodes: Records, edges: Records, targets: NDArray[np.int32]
) -> WaypointGraph:
    """The heuristic holds only for distances that are the same in both directions."""
    is_link = nodes["link"] >= 0
    one_way = is_link[targets] | is_link[edges["source"]]
    reversed_edges = np.zeros(np.count_nonzero(one_way), dtype_of(Edge))
    reversed_edges["source"] = targets[one_way]
    reversed_edges["cost"] = edges["cost"][one_way]
    all_targets = np.concatenate([targets, edges["source"][one_way]])
    counts = np.bincount(all_targets, minlength=len(nodes))
    nodes = nodes.copy()
    nodes["end_edge"] = np.cumsum(counts)
    nodes["first_edge"] = nodes["end_edge"] - counts
    all_edges = np.concatenate([edges, reversed_edges])[np.argsort(all_targets, kind="stable")]
    return replace(graph, nodes=as_span(nodes), edges=as_span(all_edges))


@native
def measure_distances(pool: Mut[SearchPool], graph: WaypointGraph, sources: Span[i32], out: Mut[Span[f32]]) -> None:
    """Write each node's distance from the nearest of the sources."""
    pool.reserve(1, graph)
    search = pool.search(0)
    search.reset(f32(FAR))
    for source in sources:
        search.relax(graph, source, f32(1), -1)
    while not search.is_finished():
        search.expand_next(graph)
    for node in range(len(out)):
        out[node] = search.cost_from(node) - 1
