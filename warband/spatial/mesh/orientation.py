"""Mesh orientation: which side of each triangle is outside, and which triangles enclose a solid.

Collision does not use it, as triangles block from both sides. Sampling, placement and navigation baking do, so that no
body is put inside a rock or on top of a ceiling. Winding is only evidence, as real meshes have inverted triangles.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from warband.arguments import Floats
from warband.kernel import Mut, Span, i32, jit, native
from warband.spatial.collision.geometry import Geometry
from warband.spatial.mesh.bottomless import BottomlessSolids, OpenShells, find_bottomless_solids
from warband.spatial.mesh.cleaning import Mesh
from warband.spatial.vector_arrays import dots, lengths_of

Labels = NDArray[np.int32]


@dataclass(frozen=True, eq=False)
class Orientation:
    """The orientation of each triangle of a mesh."""

    facing: Labels  # for each triangle: 1 if its normal points outside, -1 if inside, 0 if it is double-sided
    enclosing: Labels  # how many solids a ray leaves by crossing it along its normal
    in_outer_shell: NDArray[np.bool_]  # whether it is of a closed shell that faces inwards and holds the whole level
    is_inverted: NDArray[np.bool_]  # whether it is of any other closed shell that faces inwards, as a cave does
    bottomless: BottomlessSolids

    def with_outer_shell_solid(self) -> "Orientation":
        """The other interpretation of such a shell: a solid that is inside out."""
        facing = np.where(self.in_outer_shell, -self.facing, self.facing)
        enclosing = np.where(self.in_outer_shell, facing, self.enclosing)
        return Orientation(facing, enclosing, np.zeros_like(self.in_outer_shell), self.is_inverted, self.bottomless)


def find_orientation(mesh: Mesh, geometry: Geometry) -> Orientation:
    a, b, c = (mesh.vertices[corner] - mesh.vertices[0] for corner in mesh.faces.T)
    twice_area = np.cross(b - a, c - a)
    volumes = dots(a, twice_area)
    del a, b, c
    edges = _Edges.from_mesh(mesh)
    facing = _make_winding_consistent(edges, np.sign(mesh.net_winding), lengths_of(twice_area))

    vertex_shell = connected_components(len(mesh.vertices), np.repeat(mesh.faces[:, 0], 2), mesh.faces[:, 1:].ravel())
    shell = vertex_shell[mesh.faces[:, 0]]
    # Duplicates of a face may be a mistake, or the faces of two solids that coincide. Either may close a shell.
    enclosing = np.zeros_like(facing)
    for weights in (facing * np.abs(mesh.net_winding), facing):
        enclosing = np.where(edges.is_closed(shell, weights), weights, enclosing)

    inwards = (np.bincount(shell, volumes * enclosing) < 0)[shell]
    in_outer_shell = inwards & _spans_the_level(mesh, shell)
    is_open = enclosing == 0
    upwards = twice_area[:, 2] * facing
    ceilings, floors = -upwards[is_open & (upwards < 0)].sum(), upwards[(is_open | ~inwards) & (upwards > 0)].sum()
    is_upside_down = ceilings > 2 * floors  # no level is mostly ceiling
    flip = np.where((inwards & ~in_outer_shell) | (is_open & is_upside_down), -1, 1).astype(np.int32)
    facing = facing * flip
    enclosing = enclosing * flip * ~in_outer_shell
    is_inverted = inwards & ~in_outer_shell
    open_shells = _find_open_shells(mesh, edges, facing * is_open)
    bottomless = find_bottomless_solids(geometry, facing, enclosing * ~is_inverted, open_shells)
    return Orientation(facing, enclosing, in_outer_shell, is_inverted, bottomless)


@dataclass(frozen=True, eq=False)
class _Edges:
    """The three edges of every face, sorted so that those between the same two vertices lie together."""

    face: Labels
    edge: Labels  # the same for all that join the same two vertices
    direction: NDArray[np.int8]  # 1 from the lower vertex to the higher, else -1
    corner: NDArray[np.int8]  # of its face, at which it starts

    @staticmethod
    def from_mesh(mesh: Mesh) -> "_Edges":
        tail, head = mesh.faces.ravel(), np.roll(mesh.faces, -1, axis=1).ravel()
        key = np.minimum(tail, head).astype(np.int64) * len(mesh.vertices) + np.maximum(tail, head)
        order = np.argsort(key, kind="stable")
        edge = np.cumsum(np.diff(key[order], prepend=key[order[0]]) != 0, dtype=np.int32)
        direction = np.where(tail < head, np.int8(1), np.int8(-1))[order]
        return _Edges((order // 3).astype(np.int32), edge, direction, (order % 3).astype(np.int8))

    def is_closed(self, shell: Labels, weights: Labels) -> NDArray[np.bool_]:
        """For each face, whether every edge of its shell is traversed equally often in both directions."""
        is_loose = np.bincount(self.edge, self.direction * weights[self.face]) != 0
        return np.isin(shell, shell[self.face[is_loose[self.edge]]], invert=True, kind="table")


def _find_open_shells(mesh: Mesh, edges: _Edges, open_facing: Labels) -> OpenShells:
    """An edge that is traversed more often one way is a rim. It joins nothing, though it be welded to the ground."""
    turns = edges.direction * open_facing[edges.face]
    rows = np.flatnonzero(turns)
    is_rim = (np.bincount(edges.edge[rows], turns[rows]) != 0)[edges.edge[rows]]
    rim, inner = rows[is_rim], rows[~is_rim]
    pair = np.flatnonzero(np.diff(edges.edge[inner]) == 0)
    shell = connected_components(len(open_facing), edges.face[inner[pair]], edges.face[inner[pair + 1]])
    ends = mesh.faces[edges.face[rim, None], (edges.corner[rim, None] + np.arange(2)) % 3]
    return OpenShells(shell, shell[edges.face[rim]], mesh.vertices[ends])


def _make_winding_consistent(edges: _Edges, facing: Labels, areas: Floats) -> Labels:
    """Flip the faces whose winding disagrees with most of their manifold surface, by area."""
    counted = facing[edges.face] != 0
    face = edges.face[counted]
    edge = edges.edge[counted]
    direction = edges.direction[counted] * facing[face]
    pair = np.flatnonzero((edge[:-1] == edge[1:]) & (np.bincount(edge)[edge[:-1]] == 2))
    clash = direction[pair] == direction[pair + 1]
    if not clash.any():
        return facing
    # Face f has the sides 2f and 2f + 1. Joining sides across shared edges gives each surface two components.
    one, other = 2 * face[pair], 2 * face[pair + 1] + clash
    group = connected_components(2 * len(facing), np.concatenate([one, one + 1]), np.concatenate([other, other ^ 1]))
    front, back = group[0::2], group[1::2]
    votes = np.bincount(front, areas, len(group))
    is_outvoted = (votes[back] > votes[front]) | ((votes[back] == votes[front]) & (back < front))
    return np.where(is_outvoted, -facing, facing)


def _spans_the_level(mesh: Mesh, shell: Labels) -> NDArray[np.bool_]:
    spans = np.ones(len(shell), bool)
    for coordinate in mesh.vertices.T:
        for extreme in (coordinate.min(), coordinate.max()):
            spans &= np.isin(shell, shell[(coordinate == extreme)[mesh.faces].any(axis=1)], kind="table")
    return spans


def connected_components(count: int, ones: Labels, others: Labels) -> Labels:
    """For each of `count` nodes, the lowest node that it is connected to by the edges (`ones`, `others`)."""
    parents = np.arange(count, dtype=np.int32)
    _union_all(np.ascontiguousarray(ones, np.int32), np.ascontiguousarray(others, np.int32), parents)
    return parents


@native
def _union_all(ones: Span[i32], others: Span[i32], parents: Mut[Span[i32]]) -> None:
    for pair in range(len(ones)):
        one, other = _find_root(parents, ones[pair]), _find_root(parents, others[pair])
        parents[max(one, other)] = min(one, other)
    for node in range(len(parents)):
        parents[node] = parents[parents[node]]


@jit
def _find_root(parents: Mut[Span[i32]], node: int) -> int:
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node
