"""The world transforms of glTF nodes. Products are written out, as BLAS rounds differently on each processor."""

import numpy as np

from warband.arguments import Floats
from warband.errors import LevelError
from warband.spatial.formats.gltf.document import Node, checked_item


def compose(outer: Floats, inner: Floats) -> Floats:
    """The products of (..., 4, 4) matrices."""
    terms = [outer[..., :, k, None] * inner[..., None, k, :] for k in range(4)]
    return terms[0] + terms[1] + terms[2] + terms[3]


def transform_points(matrices: Floats, points: Floats) -> Floats:
    """(..., 3) points, each moved by its (..., 4, 4) matrix."""
    x, y, z = (matrices[..., :3, k] * points[..., k, None] for k in range(3))
    return x + y + z + matrices[..., :3, 3]


def trs_matrices(translations: Floats, rotations: Floats, scales: Floats) -> Floats:
    """Matrices that scale, then turn by a quaternion (x, y, z, w) of any length, then move."""
    x, y, z, w = rotations.T
    squared_length = x * x + y * y + z * z + w * w
    k = 2 / np.where(squared_length > 0, squared_length, 1)
    rows = [
        [1 - k * (y * y + z * z), k * (x * y - z * w), k * (x * z + y * w)],
        [k * (x * y + z * w), 1 - k * (x * x + z * z), k * (y * z - x * w)],
        [k * (x * z - y * w), k * (y * z + x * w), 1 - k * (x * x + y * y)],
    ]
    matrices = np.tile(np.eye(4), (len(x), 1, 1))
    matrices[:, :3, :3] = np.moveaxis(np.array(rows), 2, 0) * scales[:, None, :]
    matrices[:, :3, 3] = translations
    return matrices


class Hierarchy:
    """The node hierarchy. It must be a forest, so that a traversal visits each node once and cannot loop."""

    def __init__(self, nodes: list[Node]) -> None:
        self._nodes = nodes
        self._parents: dict[int, int] = {}
        for parent, node in enumerate(nodes):
            for child in node.children:
                checked_item(nodes, child, "node")
                if child in self._parents:
                    raise LevelError(
                        f"Node {child} is a child of node {self._parents[child]}, and again of node {parent}. "
                        "In glTF a node has one parent. Export it again."
                    )
                self._parents[child] = parent
        self.roots = [index for index in range(len(nodes)) if index not in self._parents]
        order = self.with_descendants(self.roots)
        if len(order) < len(nodes):
            lost = min(set(range(len(nodes))).difference(order))
            raise LevelError(f"The parents of node {lost} form a loop. Export it again.")
        self.world = _local_matrices(nodes)
        for index in order:
            if index in self._parents:
                self.world[index] = compose(self.world[self._parents[index]], self.world[index])

    def with_descendants(self, roots: list[int]) -> list[int]:
        """Those nodes and their descendants, once each. A node comes before those that are reached through it."""
        found: dict[int, None] = {}
        stack = roots[::-1]
        while stack:
            if (index := stack.pop()) not in found:
                found[index] = None
                stack += reversed(checked_item(self._nodes, index, "node").children)
        return list(found)


def _local_matrices(nodes: list[Node]) -> Floats:
    matrices = trs_matrices(
        np.array([node.translation for node in nodes], np.float64).reshape(-1, 3),
        np.array([node.rotation for node in nodes], np.float64).reshape(-1, 4),
        np.array([node.scale for node in nodes], np.float64).reshape(-1, 3),
    )
    identity = np.eye(4)
    for index, node in enumerate(nodes):
        if node.matrix is None or np.array_equal(given := np.reshape(node.matrix, (4, 4)).T, identity):
            continue
        if not np.allclose(given[3], identity[3], atol=1e-5):
            raise LevelError(f"The matrix of node {index} does not end in the row 0, 0, 0, 1. Write it by columns.")
        if not np.array_equal(matrices[index], identity) and not np.allclose(matrices[index], given, atol=1e-5):
            raise LevelError(f"Node {index} has a matrix, and also a translation, rotation or scale. Remove one.")
        matrices[index] = given
    return matrices
