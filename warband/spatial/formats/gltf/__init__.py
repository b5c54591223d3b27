"""glTF 2.0 and GLB: the triangles of one scene, where its nodes, instances, skins and morph targets put them."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from warband.arguments import Floats
from warband.errors import LevelError, LimitError
from warband.spatial.formats.common import LevelData, ReadRequest, no_area_note
from warband.spatial.formats.gltf.accessors import AccessorReader
from warband.spatial.formats.gltf.document import Document, Node, Primitive, checked_item, parse_document
from warband.spatial.formats.gltf.primitives import read_primitive, triangle_count
from warband.spatial.formats.gltf.transforms import Hierarchy, compose, transform_points, trs_matrices
from warband.spatial.mesh.builders import TriangleSoup, build_instances, merge_soups
from warband.spatial.mesh.cleaning import check_triangle_count
from warband.spatial.vector_arrays import dots

MAX_DEFORMED_TRIANGLES = 50_000_000  # each counts once for every morph target and set of joints that moves it
_MIN_PASS_COST = 1000  # triangles: the fixed overhead of a pass takes as long as this many


class _Pose(NamedTuple):
    """A mesh with its morph weights and its skin. Nodes with the same pose share their vertices."""

    mesh: int
    weights: tuple[float, ...]
    skin: int | None


class _Part(NamedTuple):
    primitive: Primitive
    triangles: int


def read_gltf(request: ReadRequest) -> LevelData:
    document, binary = parse_document(request.data)
    accessors = AccessorReader(document, binary, request.path.parent)
    hierarchy = Hierarchy(document.nodes)
    has_scene = document.scenes or document.scene is not None
    roots = list(checked_item(document.scenes, document.scene or 0, "scene").nodes) if has_scene else hierarchy.roots
    poses: defaultdict[_Pose, list[int]] = defaultdict(list)
    for index in hierarchy.with_descendants(roots):
        node = document.nodes[index]
        if node.mesh is not None:
            mesh = checked_item(document.meshes, node.mesh, "mesh")
            poses[_Pose(node.mesh, node.weights or mesh.weights, node.skin)].append(index)
    parts = {mesh: _triangle_parts(document, accessors, mesh) for mesh in dict.fromkeys(pose.mesh for pose in poses)}
    _check_size(document, accessors, poses, parts)

    skins = {skin: _joint_matrices(document, accessors, hierarchy, skin) for skin in {pose.skin for pose in poses}}
    soups: list[TriangleSoup] = []
    for pose, nodes in poses.items():
        if not parts[pose.mesh]:
            continue
        soup = merge_soups(
            read_primitive(part.primitive, document, accessors, pose.weights, skins[pose.skin])
            for part in parts[pose.mesh]
        )
        matrices = [_instance_matrices(document.nodes[index], hierarchy.world[index], accessors) for index in nodes]
        soups += _place_instances(soup, np.concatenate(matrices))
    soup = merge_soups(soups)
    hints = tuple(
        f"It uses the extension {name}, which is not read. Shapes that only it gives are missing."
        for name in document.unknown_extensions()
    )
    if not len(soup.faces):
        raise LevelError(" ".join(["Its scene has no triangles. Export it as a mesh.", *hints]))
    without_area = sum(len(document.meshes[mesh].primitives) - len(kept) for mesh, kept in parts.items())
    notes = (*no_area_note("Primitives of points or lines", without_area), *_notes(document))
    return LevelData(TriangleSoup(soup.vertices * request.scale, soup.faces), hints=hints, notes=notes)


def _triangle_parts(document: Document, accessors: AccessorReader, mesh: int) -> list[_Part]:
    parts = [_Part(primitive, triangle_count(primitive, accessors)) for primitive in document.meshes[mesh].primitives]
    return [part for part in parts if part.triangles]


def _check_size(
    document: Document, accessors: AccessorReader, poses: dict[_Pose, list[int]], parts: dict[int, list[_Part]]
) -> None:
    """Check the limits from the counts alone, before any buffer is read."""
    triangles = {mesh: sum(part.triangles for part in each) for mesh, each in parts.items()}
    check_triangle_count(
        sum(
            triangles[pose.mesh] * _instance_count(document.nodes[index], accessors)
            for pose, nodes in poses.items()
            for index in nodes
        )
    )
    deformed = 0
    seen: set[int] = set()
    for pose in poses:
        for primitive, count in parts[pose.mesh]:
            joint_sets = 0 if pose.skin is None else sum(name.startswith("JOINTS_") for name in primitive.attributes)
            passes = (pose.mesh in seen) + sum(map(bool, pose.weights[: len(primitive.targets)])) + joint_sets
            deformed += passes * max(count, _MIN_PASS_COST)
        seen.add(pose.mesh)
        if deformed > MAX_DEFORMED_TRIANGLES:
            raise LimitError(
                f"Its skins and morph targets move more than the limit of {MAX_DEFORMED_TRIANGLES:,} triangles in all. "
                "Apply them, and export it again."
            )


def _instance_count(node: Node, accessors: AccessorReader) -> int:
    if not node.extensions or not node.extensions.instancing:
        return 1
    counts = set(map(accessors.count, node.extensions.instancing.attributes.values()))
    if len(counts) != 1 or node.skin is not None:
        raise LevelError("A node with EXT_mesh_gpu_instancing must have attributes of one count, and no skin.")
    return counts.pop()


def _instance_matrices(node: Node, world: Floats, accessors: AccessorReader) -> Floats:
    """The matrix of each instance of a node's mesh."""
    if node.skin is not None:
        return np.eye(4)[None]  # only its joints place a skinned mesh
    if not node.extensions or not node.extensions.instancing:
        return world[None]
    given = node.extensions.instancing.attributes
    rows = np.arange(_instance_count(node, accessors))
    defaults = {"TRANSLATION": (0.0, 0.0, 0.0), "ROTATION": (0.0, 0.0, 0.0, 1.0), "SCALE": (1.0, 1.0, 1.0)}
    translations, rotations, scales = (
        accessors.floats(given[name], f"VEC{len(default)}", rows) if name in given else np.tile(default, (len(rows), 1))
        for name, default in defaults.items()
    )
    return compose(world, trs_matrices(translations, rotations, scales))


def _joint_matrices(
    document: Document, accessors: AccessorReader, hierarchy: Hierarchy, index: int | None
) -> Floats | None:
    if index is None:
        return None
    skin = checked_item(document.skins, index, "skin")
    checked_item(document.nodes, max(skin.joints, default=0), "node")
    world = hierarchy.world[list(skin.joints)]
    if skin.inverse_binds is None:
        return world
    by_columns = accessors.floats(skin.inverse_binds, "MAT4", np.arange(len(world)))
    return compose(world, by_columns.reshape(-1, 4, 4).transpose(0, 2, 1))


def _place_instances(soup: TriangleSoup, matrices: Floats) -> Iterator[TriangleSoup]:
    x, y, z = matrices[:, :3, :3].transpose(2, 0, 1)
    is_mirrored = dots(np.cross(x, y), z) < 0  # a mirror turns faces inside out
    for chosen, faces in ((~is_mirrored, soup.faces), (is_mirrored, soup.faces[:, ::-1])):
        if chosen.any():
            yield build_instances(transform_points(matrices[chosen, None], soup.vertices), faces)


def _notes(document: Document) -> Iterator[str]:
    if len(document.scenes) > 1:
        yield f"Of its {len(document.scenes):,} scenes, only scene {document.scene or 0} was read."
    if document.animations:
        yield "Its animations are not played: everything stays where its nodes put it."
