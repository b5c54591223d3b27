"""OBJ, PLY and STL, against writers that make up meshes in every layout that the formats allow."""

import struct

import numpy as np
import pytest

from tests.spatial.formats.checks import assert_same_triangles, damaged, is_refused, within_memory
from warband.errors import LevelError, LimitError

LETTERS = {"uchar": "B", "int8": "b", "short": "h", "uint16": "H", "int": "i", "uint": "I", "float": "f", "double": "d"}
FORMS = {"ascii": None, "binary_little_endian": "<", "binary_big_endian": ">"}


def random_faces(random, sizes=None):
    """Outlines, most of them concave, side by side at several heights. Each is (k, 3) and counter-clockwise."""
    faces = []
    for at, size in enumerate(random.integers(3, 10, 6) if sizes is None else sizes):
        angles = (np.arange(size) + random.uniform(0, 0.4, size)) * 2 * np.pi / size
        reach = random.uniform(1, 4, size)
        corners = np.column_stack([10 * at + reach * np.cos(angles), reach * np.sin(angles), np.full(size, at)])
        faces.append(corners.astype("f").astype(float))
    return faces


def assert_covers(level, faces):
    """Triangles that all face up, and add up to an outline's area, have neither gaps nor overlaps."""
    a, b, c = level.triangles.transpose(1, 0, 2)
    areas = np.cross(b - a, c - a)[:, 2] / 2
    assert (areas > 0).all()
    assert sorted(level.vertices.tolist()) == sorted(np.concatenate(faces).tolist())
    for x, y, z in (face.T for face in faces):
        assert areas[a[:, 2] == z[0]].sum() == pytest.approx((x * np.roll(y, -1) - y * np.roll(x, -1)).sum() / 2)


def ply(form, elements, newline="\n"):
    """Each element is a name, its properties as the header spells them, and its rows."""
    header = ["ply", f"format {form} 1.0", "comment Größe: element face 9", "obj_info none"]
    body = b""
    for name, properties, rows in elements:
        header += [f"element {name} {len(rows)}", *(f"property {each}" for each in properties)]
        for row in rows:
            values = []
            for (*kinds, _), value in zip(map(str.split, properties), row, strict=True):
                listed = len(kinds) > 1
                values += (
                    [(kinds[1], len(value)), *((kinds[2], each) for each in value)] if listed else [(*kinds, value)]
                )
            if FORMS[form]:
                body += b"".join(struct.pack(FORMS[form] + LETTERS[kind], value) for kind, value in values)
            else:
                body += (" ".join(str(value) for _, value in values) + newline).encode()
    return newline.join([*header, "end_header", ""]).encode() + body


def random_ply(random, form, faces):
    length, index = random.choice(list(LETTERS)[:6], 2)
    real = random.choice(["float", "double"])
    name = random.choice(["vertex_index", "vertex_indices"])
    ends = np.cumsum([len(face) for face in faces]).tolist()
    vertex_rows = [(10, z, x, y) for x, y, z in np.concatenate(faces).tolist()]
    face_rows = [(1, range(end - len(f), end), [0.5] * 2 * len(f)) for f, end in zip(faces, ends, strict=True)]
    elements = [
        ("vertex", ["uchar red", f"{real} z", f"{real} x", f"{real} y"], vertex_rows),
        ("face", ["short flags", f"list {length} {index} {name}", "list uchar float texcoord"], face_rows),
        ("material", ["list uchar int8 name", "float shine"], [([1, 2], 0.5), ([], 1)]),
        ("nothing", ["int none"], []),
    ]
    return ply(form, [elements[at] for at in random.permutation(4)], random.choice(["\n", "\r\n", "\r"]))


def random_obj(random, faces):
    lines = ["mtllib C:\\art\\", "vt 0 0", "vn 0 0 1"]
    count = 0
    for face in faces:
        lines += [f"v {x} {y} {z}{random.choice(['', ' 1', ' 1 0 0', ' # f 1 2 3'])}" for x, y, z in face.tolist()]
        first = -len(face) if random.random() < 0.5 else count + 1
        count += len(face)
        after = random.choice(["", "/1", "//1", "/-1/-1"])
        corners = (f"{first + at}{after}{random.choice([' ', chr(9), chr(92) + chr(10)])}" for at in range(len(face)))
        lines += ["g a b", "s off", "f " + "".join(corners), ""]
    return "\n".join(lines).replace("\n", random.choice(["\n", "\r\n"])).encode()


def text_stl(triangles):
    facets = (
        "facet normal 0 0 0\n outer loop\n"
        + "".join(f"  vertex {x} {y} {z:e}\n" for x, y, z in each)
        + "endloop\nendfacet\n"
        for each in triangles.tolist()
    )
    return "".join(f"solid a vertex\n{facet}endsolid\n" for facet in facets).encode()


def binary_stl(triangles, title=b""):
    facets = (bytes(12) + each.astype("<f4").tobytes() + b"\xff\x7f" for each in triangles)
    return title.ljust(80) + struct.pack("<I", len(triangles)) + b"".join(facets)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("seed", range(10))
def test_a_random_ply(load, form, seed):
    random = np.random.default_rng(seed)
    faces = random_faces(random, [3 + seed] * 5 if seed < 4 else None)
    assert_covers(load("a.ply", random_ply(random, form, faces)), faces)


@pytest.mark.parametrize("seed", range(10))
def test_a_random_obj(load, seed):
    random = np.random.default_rng(seed)
    faces = random_faces(random)
    assert_covers(load("a.obj", random_obj(random, faces), up="z"), faces)


@pytest.mark.parametrize(
    "write",
    [
        text_stl,
        lambda triangles: text_stl(triangles).upper().replace(b"\n", b"\r\n"),
        lambda triangles: text_stl(triangles).decode().encode("utf-16"),
        binary_stl,
        lambda triangles: binary_stl(triangles, b"solid as some exporters write") + b"\n",
    ],
)
def test_a_random_stl(load, write):
    triangles = np.random.default_rng(0).normal(size=(20, 3, 3))
    assert_same_triangles(load("a.stl", write(triangles)), triangles)


LADDER = ("vertex", ["float x", "float y", "float z"], [(x, y, 0) for x in range(4) for y in (1, 0)])


@pytest.mark.parametrize("form", FORMS)
def test_triangle_strips_and_edges(load, form):
    strips = ("tristrips", ["list int int vertex_indices"], [([0, 1, 2, -1, 2, 3, 4, 5],), ([4, 5, 6, 7],)])
    level = load("a.ply", ply(form, [LADDER, strips, ("edge", ["int vertex1", "int vertex2"], [(0, 1)])]))
    assert_same_triangles(level, np.array(LADDER[2])[[(0, 1, 2), (2, 3, 4), (4, 3, 5), (4, 5, 6), (6, 5, 7)]])
    assert level.report().notes[0] == "Points and lines left out, as they have no area: 1."


@pytest.mark.parametrize("form", FORMS)
def test_a_ply_whose_header_has_the_wrong_count_is_refused(load, form):
    data = ply(form, [LADDER, ("face", ["list uchar int vertex_indices"], [([0, 1, 3, 2],), ([2, 3, 5, 4],)])])
    with pytest.raises(LevelError, match="gives 3 faces, and fewer follow"):
        load("a.ply", data.replace(b"face 2", b"face 3"))
    with pytest.raises(LevelError, match="more data than its header gives"):
        load("a.ply", data.replace(b"face 2", b"face 1"))
    with within_memory(1), pytest.raises(LevelError, match="gives 8,000,000,000 vertices"):
        load("a.ply", data.replace(b"vertex 8", b"vertex 8000000000"))
    with within_memory(1), pytest.raises(LimitError):
        load("a.ply", data.replace(b"face 2", b"face 20000000"))


def test_an_stl_that_lost_a_part_is_refused(load):
    triangles = np.random.default_rng(0).normal(size=(3, 3, 3))
    text, binary = text_stl(triangles), binary_stl(triangles)
    for data, message in (
        (text[: text.rindex(b"endsolid")], "cut short"),
        (text.replace(b"endloop\n", b"", 1), "Line 7 is 'endfacet'"),
        (text.replace(b".", b",", 1), "Line 4 .*decimal point"),
        (binary[:-1], "gives 3 triangles, and its size is that of 2"),
        (binary + binary[-50:], "gives 3 triangles, and its size is that of 4"),
    ):
        with pytest.raises(LevelError, match=message):
            load("a.stl", data)


@pytest.mark.filterwarnings("error")
def test_no_damage_is_a_crash(load):
    random = np.random.default_rng(0)
    faces = random_faces(random)
    triangles = random.normal(size=(3, 3, 3))
    files = [("a.ply", random_ply(random, form, faces)) for form in FORMS]
    files += [("a.obj", random_obj(random, faces)), ("a.stl", text_stl(triangles)), ("a.stl", binary_stl(triangles))]
    files += [("a.map", b"type octile\nheight 2\nwidth 3\nmap\n@..\n.T.\n")]
    for name, data in files:
        assert any([is_refused(load, name, damaged(data, random)) for _ in range(60)])  # noqa: C419 - try them all
