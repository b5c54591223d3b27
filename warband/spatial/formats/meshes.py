"""glTF, GLB, STL and PLY, through trimesh. Every instance in a scene counts, where its nodes put it."""

import io
import json
import re
import warnings

import numpy as np

from warband.errors import LevelError
from warband.spatial.builders import Soup, joined
from warband.spatial.formats.reading import Reading, Request, read_text
from warband.spatial.mesh import check_triangle_count

_COMPRESSIONS = (b"KHR_draco_mesh_compression", b"_meshopt_compression")


def read_mesh(request: Request) -> Reading:
    import trimesh

    kind = request.path.suffix.lower()[1:]
    data = read_text(request.path).encode() if kind == "gltf" else request.path.read_bytes()
    if kind in ("gltf", "glb") and any(name in data for name in _COMPRESSIONS):
        raise LevelError("Its meshes are compressed with Draco or meshopt. Export it again without compression.")
    try:
        if kind == "gltf":
            json.loads(data)  # given broken JSON, trimesh would read any model.gltf in the folder instead
        with warnings.catch_warnings(action="ignore"):
            resolver = trimesh.resolvers.FilePathResolver(str(request.path))
            scene = trimesh.load_scene(io.BytesIO(data), kind, resolver, process=False, skip_materials=True)
            placed = [scene.graph[node] for node in scene.graph.nodes_geometry]
    except Exception as cause:  # trimesh lets through whatever its parsers happen to raise
        raise LevelError(
            f"It cannot be read as {kind.upper()} ({type(cause).__name__}: {str(cause)[:200]}). Export it again."
        ) from cause
    meshes = [(matrix, mesh) for matrix, name in placed if isinstance(mesh := scene.geometry[name], trimesh.Trimesh)]
    if not meshes:
        raise LevelError("It has no triangles. It may be cut short, or hold only points or lines. Export it as a mesh.")
    check_triangle_count(sum(len(mesh.faces) for _, mesh in meshes))
    promised = re.search(rb"element face (\d{1,18})", data[:4096]) if kind == "ply" else None
    if promised and len(meshes[0][1].faces) < int(promised[1]):  # trimesh takes what there is
        raise LevelError(f"Its header gives {int(promised[1]):,} faces, and fewer follow. The file may be cut short.")
    soup = joined(_placed(Soup(np.asarray(mesh.vertices), np.asarray(mesh.faces)), matrix) for matrix, mesh in meshes)
    return Reading(Soup(soup.vertices * request.scale, soup.faces))


def _placed(soup: Soup, matrix: np.ndarray) -> Soup:
    turn, faces = matrix[:3, :3], soup.faces.reshape(-1, 3)
    vertices = np.einsum("ij,nj->ni", turn, soup.vertices.reshape(-1, 3)) + matrix[:3, 3]
    return Soup(vertices, faces[:, ::-1] if np.linalg.det(turn) < 0 else faces)  # a mirror turns faces inside out
