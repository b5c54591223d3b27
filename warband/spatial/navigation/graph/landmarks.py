"""Landmarks, for the ALT heuristic: two nodes are at least as far apart as their distances from any third differ."""

from dataclasses import replace

import numpy as np

from warband.kernel import EMPTY, Buffer, Mut, Span, dtype_of, f32, i32, jit, local, native, struct
from warband.spatial.arrays import as_span
from warband.spatial.navigation.graph import LANDMARKS, Edge, LandmarkDistances, WaypointGraph
from warband.spatial.navigation.navmesh import FAR, NO_LINK
from warband.spatial.navigation.search import Search
from warband.spatial.navigation.search_pool import SearchPool

MAX_LANDMARK_UNITS = 32_000  # fits an i16

_NO_EDGE = -1


@struct
class _ReversedEdge:
    edge: Edge
    next_row: i32


@struct
class _Scratch:
    """The heuristic holds only for distances that are the same both ways, so links' edges are followed back too."""

    pool: SearchPool = SearchPool()
    first_reversed: Buffer[i32] = EMPTY  # by node
    reversed_edges: Buffer[_ReversedEdge] = EMPTY
    part: Buffer[i32] = EMPTY  # the nodes of one connected part
    nearest: Buffer[f32] = EMPTY  # for each of those, the distance to the nearest landmark so far


def with_landmarks(graph: WaypointGraph) -> WaypointGraph:
    distances = np.full((len(graph.nodes), LANDMARKS), -1, np.float32)
    measure_distances(local(_Scratch()), graph, distances.reshape(-1))
    unit = max(float(distances.max(initial=0)), 1.0) / MAX_LANDMARK_UNITS
    landmarks = np.zeros(len(graph.nodes), dtype_of(LandmarkDistances))
    landmarks["units"] = np.rint(np.divide(distances, unit, out=distances), out=distances)
    return replace(graph, landmarks=as_span(landmarks), landmark_unit=unit)


@native
def measure_distances(scratch: Mut[_Scratch], graph: WaypointGraph, distances: Mut[Span[f32]]) -> None:
    """Each landmark is the node that is furthest from those before it, in each connected part of the graph."""
    _reverse_link_edges(scratch, graph)
    scratch.pool.reserve(1, graph)
    search = scratch.pool.search(0)
    for first in range(len(graph.nodes)):
        if distances[first * LANDMARKS] >= 0:
            continue
        _search_from(scratch, graph, search, first)
        scratch.part.clear()
        scratch.nearest.clear()
        for node in search.touched[: search.headers[0].touched_count]:
            scratch.part.append(node)
            scratch.nearest.append(search.cost_from(node))
        for landmark in range(LANDMARKS):
            furthest = 0
            for row in range(len(scratch.part)):
                furthest = row if scratch.nearest[row] > scratch.nearest[furthest] else furthest
            _search_from(scratch, graph, search, scratch.part[furthest])
            for row, node in enumerate(scratch.part):
                distance = search.cost_from(node) - 1
                distances[node * LANDMARKS + landmark] = distance
                scratch.nearest[row] = min(scratch.nearest[row], distance) if landmark else distance


@jit
def _reverse_link_edges(scratch: Mut[_Scratch], graph: WaypointGraph) -> None:
    for _ in graph.nodes:
        scratch.first_reversed.append(_NO_EDGE)
    for target, node in enumerate(graph.nodes):
        for edge in graph.edges[node.first_edge : node.end_edge]:
            if node.link != NO_LINK or graph.nodes[edge.source].link != NO_LINK:
                scratch.reversed_edges.append(
                    _ReversedEdge(Edge(target, edge.cost), scratch.first_reversed[edge.source])
                )
                scratch.first_reversed[edge.source] = len(scratch.reversed_edges) - 1


@jit(inline=False)
def _search_from(scratch: _Scratch, graph: WaypointGraph, search: Search, source: int) -> None:
    """Cover a part of the graph. Each cost is 1 more than the distance."""
    search.reset(f32(FAR))
    search.relax(graph, source, f32(1), -1)
    while not search.is_finished():
        node = search.expand_next(graph)
        row = scratch.first_reversed[node] if node >= 0 else _NO_EDGE
        while row != _NO_EDGE:
            edge = scratch.reversed_edges[row].edge
            search.relax(graph, edge.source, search.cost_from(node) + edge.cost, node)
            row = scratch.reversed_edges[row].next_row
