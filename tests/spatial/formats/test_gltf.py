"""glTF, against a writer that works out where each triangle goes one vertex at a time, and against trimesh."""

import base64
import json
import struct

import numpy as np
import pytest
import trimesh
from trimesh import transformations

from tests.spatial.formats.checks import assert_same_triangles, damaged, is_refused, with_one_odd_value, within_memory
from warband.errors import LevelError, LimitError
from warband.spatial import Level

COMPONENTS = {"b": 5120, "B": 5121, "h": 5122, "H": 5123, "I": 5125, "f": 5126}
TYPES = {1: "SCALAR", 3: "VEC3", 4: "VEC4", 16: "MAT4"}


class Writer:
    def __init__(self, seed=0):
        self.random = np.random.default_rng(seed)
        self.blob = b""
        self.tree = {"asset": {"version": "2.0"}}

    def add(self, kind, item):
        self.tree.setdefault(kind, []).append(item)
        return len(self.tree[kind]) - 1

    def chance(self, share=0.5):
        return self.random.random() < share

    def view(self, data, **more):
        view = self.add("bufferViews", {"buffer": 0, "byteOffset": len(self.blob), "byteLength": len(data), **more})
        self.blob += data + bytes(-len(data) % 4)
        return view

    def accessor(self, rows, **more):
        """Packed or interleaved, and plain or sparse."""
        rows = rows.reshape(len(rows), -1)
        accessor = {"componentType": COMPONENTS[rows.dtype.char], "count": len(rows), "type": TYPES[rows.shape[1]]}
        stored = rows.copy()
        form = self.random.integers(4)
        if form < 2:
            at = np.flatnonzero(self.random.random(len(rows)) < 0.5 if form else rows.any(axis=1))
            at = (at if len(at) else np.array([0])).astype(self.random.choice(list("BHI")))
            stored[at] = 0
            where = {"bufferView": self.view(at.tobytes()), "componentType": COMPONENTS[at.dtype.char]}
            what = {"bufferView": self.view(bytes(4) + rows[at].tobytes()), "byteOffset": 4}
            accessor["sparse"] = {"count": len(at), "indices": where, "values": what}
        if form == 2:
            padding = b"\xff" * (4 + -rows[0].nbytes % 4)
            data = padding[:4] + padding.join(row.tobytes() for row in stored)
            accessor |= {"bufferView": self.view(data, byteStride=rows[0].nbytes + len(padding)), "byteOffset": 4}
        elif form:
            accessor["bufferView"] = self.view(stored.tobytes())
        return self.add("accessors", accessor | more)

    def vectors(self, count):
        """An accessor of floats or quantised integers, and what it means."""
        kind = self.random.choice(list("ffbBhH"))
        if kind == "f":
            rows = self.random.normal(size=(count, 3)).astype("f")
            return self.accessor(rows), rows.astype(float)
        limits = np.iinfo(kind)
        if self.chance():
            rows = self.random.integers(0, 100, (count, 3)).astype(kind)
            return self.accessor(rows), rows.astype(float)
        rows = self.random.integers(limits.min, limits.max, (count, 3), endpoint=True).astype(kind)
        rows[0, 0] = limits.min
        return self.accessor(rows, normalized=True), np.clip(rows / limits.max, -1, 1)

    def transform(self):
        shift = self.random.normal(size=3).astype("f")
        turn = self.random.normal(size=4)
        turn = (turn / np.linalg.norm(turn)).astype("f")
        scale = (self.random.uniform(0.5, 2, 3) * self.random.choice([1, 1, -1], 3)).astype("f")
        matrix = transformations.translation_matrix(shift) @ transformations.quaternion_matrix(np.roll(turn, 1))
        return {"translation": shift, "rotation": turn, "scale": scale}, matrix @ np.diag([*scale, 1])

    def gltf(self, uri=None):
        uri = uri or "data:application/gltf-buffer;base64," + base64.b64encode(self.blob).decode()
        return json.dumps({"buffers": [{"byteLength": len(self.blob), "uri": uri}]} | self.tree)

    def glb(self):
        text = json.dumps({"buffers": [{"byteLength": len(self.blob)}]} | self.tree).encode()
        chunks = ((b"JSON", text + b" " * (-len(text) % 4)), (b"BIN\0", self.blob), (b"MORE", bytes(4)))
        body = b"".join(struct.pack("<I", len(data)) + kind + data for kind, data in chunks)
        return b"glTF" + struct.pack("<II", 2, 12 + len(body)) + body


def random_primitive(writer, joints):
    random = writer.random
    mode = int(writer.random.choice([4, 4, 5, 6]))
    position, vertices = writer.vectors(9)
    targets = [writer.vectors(9) for _ in range(2)]
    bones = random.integers(0, joints, (9, 8)).astype("B")
    joint_weights = random.dirichlet(np.ones(8), 9).astype("f")
    attributes = {"POSITION": position}
    for number, part in enumerate((slice(4), slice(4, 8))):
        attributes[f"JOINTS_{number}"] = writer.accessor(bones[:, part])
        attributes[f"WEIGHTS_{number}"] = writer.accessor(joint_weights[:, part])
    primitive = {"mode": mode, "attributes": attributes, "targets": [{"POSITION": index} for index, _ in targets]}
    order = list(range(9))
    if writer.chance():
        order = random.permutation(9)[:6].astype(random.choice(list("BHI")))
        primitive["indices"] = writer.accessor(order)
    faces = {
        4: [order[at : at + 3] for at in range(0, len(order), 3)],
        5: [order[at : at + 3][:: -1 if at % 2 else 1] for at in range(len(order) - 2)],
        6: [(order[0], order[at], order[at + 1]) for at in range(1, len(order) - 1)],
    }[mode]
    return primitive, (vertices, [moves for _, moves in targets], bones, joint_weights, faces)


def random_scene(seed):
    """A writer that holds it, and its triangles."""
    writer = Writer(seed)
    count = 8
    random = writer.random
    worlds = []
    roots = []
    for index in range(count):
        parts, matrix = writer.transform()
        node = {"matrix": matrix.T.ravel()} if writer.chance() else parts
        writer.add("nodes", {key: value.tolist() for key, value in node.items()})
        if index and writer.chance(0.7):
            parent = int(random.integers(index))
            writer.tree["nodes"][parent].setdefault("children", []).append(index)
            matrix = worlds[parent] @ matrix
        else:
            roots.append(index)
        worlds.append(matrix)
    binds = np.array([writer.transform()[1] for _ in range(3)], "f")
    joints = random.permutation(count)[:3].tolist()
    writer.add("skins", {"joints": joints, "inverseBindMatrices": writer.accessor(binds.transpose(0, 2, 1))})
    meshes = []
    for weights in ([0, 0], [0.5, -1]):
        primitives, shapes = zip(*(random_primitive(writer, 3) for _ in range(2)), strict=True)
        lines = {"mode": 1, "attributes": primitives[0]["attributes"]}
        writer.add("meshes", {"primitives": [*primitives, lines]} | ({"weights": weights} if any(weights) else {}))
        meshes.append((weights, shapes))

    triangles = []
    for node, world in zip(writer.tree["nodes"], worlds, strict=True):
        node["mesh"] = int(random.integers(2))
        weights, shapes = meshes[node["mesh"]]
        if writer.chance(0.3):
            weights = node["weights"] = [0, random.uniform()]
        places = [world]
        if writer.chance(0.2):
            node["skin"] = 0
            places = [np.eye(4)]
        elif writer.chance(0.3):
            parts, matrices = zip(*(writer.transform() for _ in range(3)), strict=True)
            columns = {key.upper(): writer.accessor(np.array([each[key] for each in parts])) for key in parts[0]}
            node["extensions"] = {"EXT_mesh_gpu_instancing": {"attributes": columns}}
            places = [world @ matrix for matrix in matrices]
        for vertices, targets, bones, joint_weights, faces in shapes:
            points = [np.append(point, 1) for point in vertices + weights[0] * targets[0] + weights[1] * targets[1]]
            for at in range(9 if "skin" in node else 0):
                pulls = zip(bones[at], joint_weights[at], strict=True)
                points[at] = sum(share * worlds[joints[bone]] @ binds[bone] @ points[at] for bone, share in pulls)
            for place in places:
                way = int(np.sign(np.linalg.det(place)))
                triangles += [[(place @ points[corner])[:3] for corner in face][::way] for face in faces]
    writer.add("scenes", {"nodes": [writer.add("nodes", {"mesh": 0})]})
    writer.tree["scene"] = writer.add("scenes", {"nodes": roots})
    writer.tree["extensionsRequired"] = ["EXT_mesh_gpu_instancing", "KHR_mesh_quantization", "KHR_texture_basisu"]
    return writer, triangles


def one_triangle():
    writer = Writer()
    corners = {"bufferView": writer.view(np.float32([(0, 0, 0), (9, 0, 0), (0, 0, -9)]).tobytes())}
    writer.add("accessors", corners | {"componentType": 5126, "count": 3, "type": "VEC3"})
    writer.add("meshes", {"primitives": [{"attributes": {"POSITION": 0}}]})
    writer.add("scenes", {"nodes": [writer.add("nodes", {"mesh": 0})]})
    return writer


def changed(changes):
    """The file of one triangle, with new values at some dotted keys."""
    tree = json.loads(one_triangle().gltf())
    for dotted, value in changes.items():
        *steps, last = (int(step) if step.isdigit() else step for step in dotted.split("."))
        node = tree
        for step in steps:
            node = node[step]
        node[last] = value
    return json.dumps(tree)


@pytest.mark.parametrize("seed", range(24))
def test_a_random_scene_that_uses_every_feature(load, tmp_path, seed):
    writer, triangles = random_scene(seed)
    (tmp_path / "my é.bin").write_bytes(writer.blob)
    forms = [("a.glb", writer.glb()), ("a.gltf", writer.gltf()), ("a.gltf", writer.gltf("my%20%C3%A9.bin"))]
    assert_same_triangles(load(*forms[seed % 3], up="z"), triangles)


def test_the_sample_agrees_with_trimesh(data_file):
    path = data_file("gltf/level.glb")
    assert_same_triangles(Level.load(path, up="z"), trimesh.load_mesh(path).triangles)


def test_what_is_left_out_is_told(load):
    primitives = [{"attributes": {"POSITION": 0}, "mode": mode} for mode in (0, 3, 4)]
    used = ["KHR_materials_unlit", "KHR_physics_rigid_bodies", "KHR_draco_mesh_compression"]
    more = {"scenes": [{"nodes": [0]}, {}], "animations": [{}], "extensionsUsed": used}
    level = load("a.gltf", changed({"meshes.0.primitives": primitives} | more))
    lines, scenes, animations = level.report().notes
    assert ("no area: 2" in lines, "only scene 0" in scenes, "animations" in animations) == (True, True, True)
    assert ["KHR_physics_rigid_bodies" in hint for hint in level.hints] == [True]


def test_a_long_chain_of_nodes_and_no_scene(load):
    chain = [{"children": [index + 1], "translation": [1, 0, 0]} for index in range(3000)]
    assert load("a.gltf", changed({"nodes": [*chain, {"mesh": 0}], "scenes": []})).bounds[0, 0] == 3000


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"asset.version": "1.0"}, "is glTF 1.0"),
        ({"asset.minVersion": "2.1"}, "is glTF 2.1"),
        ({"extensionsRequired": ["CESIUM_RTC"]}, "requires the extension CESIUM_RTC"),
        ({"extensionsRequired": ["EXT_meshopt_compression"]}, "without compression"),
        (
            {"meshes.0.primitives.0.extensions": {"KHR_draco_mesh_compression": {}}, "accessors.0.bufferView": None},
            "without compression",
        ),
        ({"nodes.0.children": [0]}, "node 0 form a loop"),
        ({"nodes": [{"children": [at + 1] * 2} for at in range(60)] + [{"mesh": 0}]}, "a node has one parent"),
        ({"nodes.0.mesh": 4}, "refers to mesh 4"),
        ({"nodes.0.mesh": -1}, r"nodes\[0\].mesh is -1"),
        ({"nodes.0.matrix": [1, 0, 0, 5, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1]}, "by columns"),
        ({"nodes.0.skin": 0, "skins": [{"joints": [0]}]}, "no JOINTS_0"),
        ({"accessors.0.count": 6}, "needs 72 bytes of buffer view 0, which has 36"),
        ({"accessors.0.count": 2}, "no multiple of 3"),
        ({"accessors.0.type": "VEC2"}, "is a VEC2"),
        ({"buffers.0.byteLength": 40}, "should have 40 bytes"),
        ({"buffers.0.uri": "gone.bin"}, "gone.bin, which is missing"),
        ({"buffers.0.uri": "https://example.invalid/a.bin"}, "Only a path relative to the file"),
    ],
)
def test_a_fault_is_named(load, changes, message):
    with pytest.raises(LevelError, match=f"a.gltf: .*{message}"):
        load("a.gltf", changed(changes))


ZEROS = {"componentType": 5126, "count": 3_000_000, "type": "VEC3"}
INSTANCES = {"EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": 0}}}


@pytest.mark.parametrize(
    "changes",
    [
        {"accessors.0": ZEROS | {"count": 3_000_000_000}},
        {"accessors.0": ZEROS, "nodes": [{"mesh": 0}] * 11, "scenes": []},
        {"accessors.0": ZEROS, "nodes.0.extensions": INSTANCES},
        {"accessors.0": ZEROS, "nodes.0.weights": [1] * 99, "meshes.0.primitives.0.targets": [{"POSITION": 0}] * 99},
    ],
    ids=["count", "nodes", "instances", "morph targets"],
)
def test_a_small_file_past_a_limit_is_refused_before_it_is_unpacked(load, changes):
    load("small.gltf", changed({}))
    with within_memory(5), pytest.raises(LimitError, match="limit"):
        load("a.gltf", changed(changes))


@pytest.mark.filterwarnings("error")
def test_no_damage_is_a_crash(load):
    writer, _ = random_scene(1)
    tree = json.loads(writer.gltf())
    data = writer.glb()
    files = [json.dumps(with_one_odd_value(tree, writer.random)) for _ in range(150)]
    files += [damaged(data, writer.random) for _ in range(50)]
    assert sum(is_refused(load, "a.gltf", file) for file in files) > 80
