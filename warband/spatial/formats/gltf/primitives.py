"""The triangles of one glTF primitive, after its morph targets and its skin."""

from itertools import count

import numpy as np

from warband.arguments import Floats
from warband.errors import LevelError
from warband.spatial.formats.gltf.accessors import AccessorReader
from warband.spatial.formats.gltf.document import COMPRESSION_MESSAGE, Document, Primitive, checked_item
from warband.spatial.formats.gltf.transforms import transform_points
from warband.spatial.mesh.builders import Integers, TriangleSoup

_TRIANGLES, _STRIP, _FAN = 4, 5, 6  # the lower modes are points and lines


def triangle_count(primitive: Primitive, accessors: AccessorReader) -> int:
    if primitive.mode < _TRIANGLES or "POSITION" not in primitive.attributes:
        return 0
    corners = _corner_count(primitive, accessors)
    if primitive.mode != _TRIANGLES:
        return max(corners - 2, 0)
    if corners % 3:
        raise LevelError(f"A list of triangles has {corners:,} corners, which is no multiple of 3. Export it again.")
    return corners // 3


def read_primitive(
    primitive: Primitive,
    document: Document,
    accessors: AccessorReader,
    weights: tuple[float, ...],
    joints: Floats | None,
) -> TriangleSoup:
    """`weights` are those of the morph targets, and `joints` are the matrices of the skin, if there is one."""
    position = primitive.attributes["POSITION"]
    if "KHR_draco_mesh_compression" in primitive.extensions:
        needed = (position,) if primitive.indices is None else (position, primitive.indices)
        if any(checked_item(document.accessors, index, "accessor").view is None for index in needed):
            raise LevelError(COMPRESSION_MESSAGE)
    used = corners = np.arange(_corner_count(primitive, accessors))
    if primitive.indices is not None:  # many primitives may share the vertices, each using a few
        used, corners = _renumbered(accessors.integers(primitive.indices, "SCALAR", corners)[:, 0])
    vertices = accessors.floats(position, "VEC3", used)
    if any(weights) and primitive.targets and len(weights) != len(primitive.targets):
        raise LevelError(f"A mesh has {len(primitive.targets)} morph targets and {len(weights)} weights for them.")
    for weight, target in zip(weights, primitive.targets, strict=False):
        if weight and "POSITION" in target:
            vertices += weight * accessors.floats(target["POSITION"], "VEC3", used)
    if joints is not None:
        vertices = _skinned(vertices, primitive, accessors, used, joints)
    return TriangleSoup(vertices, _faces(corners, primitive.mode))


def _corner_count(primitive: Primitive, accessors: AccessorReader) -> int:
    return accessors.count(primitive.attributes["POSITION"] if primitive.indices is None else primitive.indices)


def _renumbered(indices: Integers) -> tuple[Integers, Integers]:
    """The distinct indices in ascending order, and which of them each one is."""
    if indices.max() > 4 * len(indices):
        return np.unique(indices, return_inverse=True)
    is_used = np.zeros(indices.max() + 1, bool)
    is_used[indices] = True
    return np.flatnonzero(is_used), (np.cumsum(is_used) - 1)[indices]


def _faces(corners: Integers, mode: int) -> Integers:
    if mode == _TRIANGLES:
        return corners.reshape(-1, 3)
    at = np.arange(len(corners) - 2)
    odd = at % 2
    return corners[np.column_stack([at, at + 1 + odd, at + 2 - odd] if mode == _STRIP else [at + 1, at + 2, 0 * at])]


def _skinned(
    vertices: Floats, primitive: Primitive, accessors: AccessorReader, used: Integers, joints: Floats
) -> Floats:
    moved = np.zeros_like(vertices)
    total = np.zeros((len(vertices), 1))
    for number in count():
        joint_set, weight_set = (primitive.attributes.get(f"{name}_{number}") for name in ("JOINTS", "WEIGHTS"))
        if joint_set is None or weight_set is None:
            break
        weights = accessors.floats(weight_set, "VEC4", used)
        chosen = np.where(weights == 0, 0, accessors.integers(joint_set, "VEC4", used))
        if chosen.max() >= len(joints):
            raise LevelError(f"A vertex names joint {chosen.max()}, but its skin has {len(joints)}. Export it again.")
        for column in range(4):
            moved += weights[:, column, None] * transform_points(joints[chosen[:, column]], vertices)
            total += weights[:, column, None]
    if not (total > 0).all():
        raise LevelError("A mesh has a skin, and vertices with no JOINTS_0 and WEIGHTS_0 for it. Export it again.")
    return moved / total
