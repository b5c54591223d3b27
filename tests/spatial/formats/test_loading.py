import json
import struct

import numpy as np
import pytest
import trimesh
from PIL import Image

from tests.spatial.formats.checks import cell_heights
from warband.errors import LevelError, UsageError
from warband.spatial import Level

OBJ = "# A floor\no floor\nv 0 1 0\nv 0 1 6\nv 8 1 6\nv 8 1 0\nvn 0 1 0\nf 1//1 2//1 3//1 4//1\n"
MAP = "type octile\nheight 3\nwidth 4\nmap\n@..T\n.@..\n..SW\n"


def test_obj_has_y_up_unless_told(load):
    assert load("a.obj", OBJ).bounds.tolist() == [[0, -6, 1], [8, 0, 1]]
    assert load("a.OBJ", OBJ, up="Z", scale=2).bounds.tolist() == [[0, 2, 0], [16, 2, 12]]


@pytest.mark.parametrize(
    "contents",
    [
        OBJ.replace("\n", "\r\n"),
        OBJ.replace("\n", "\r"),
        OBJ.replace(" ", "\t").replace("\n", " \n  "),
        OBJ[OBJ.index("v ") :].encode("utf-8-sig"),
        OBJ.encode("utf-16"),
        OBJ.replace("A floor", "Größe der Fläche").encode("cp1252"),
        OBJ.replace("A floor", "床と壁のモデル、テスト用").encode("shift_jis"),
        OBJ.replace("floor\nv", "表\nv").encode("shift_jis"),  # its last byte is a backslash
        OBJ.replace("A floor", "A floor\u2028f 1 2 5"),
        OBJ.replace("2//1 ", "2//1 \\\n"),
        OBJ.replace("2//1 ", "2//1\\\r\n"),
        OBJ.replace("1 6\n", "1 \\ \n6\n"),
        OBJ.replace("A floor", "C:\\floors\\"),
        OBJ.upper() + "\x1a",
        OBJ.replace("v 0 1 6", "v 0 1 6 0.5 0.5 0.5 # grey"),
        OBJ.replace("1//1 2//1 3//1 4//1", "-4 -3 -2 -1\nv 9 9 9"),
        "mtllib missing.mtl\nusemtl stone\n" + OBJ + "l 1 2\n",
    ],
)
def test_obj_as_it_is_really_saved(load, contents):
    assert load("b.obj", contents).digest == load("a.obj", OBJ).digest


@pytest.mark.parametrize("start", range(8))
def test_a_concave_face_keeps_its_notch(load, start):
    outline = np.roll([(0, 0), (3, 0), (3, 3), (2, 3), (2, 1), (1, 1), (1, 3), (0, 3)], start, axis=0)
    level = load("u.obj", "".join(f"v {x} {y} 0\n" for x, y in outline) + "f 1 2 3 4 5 6 7 8", up="z")
    assert cell_heights(level, 3, 3) == [[0, -np.inf, 0], [0, -np.inf, 0], [0, 0, 0]]


@pytest.mark.parametrize("kind", ["stl", "stl_ascii", "ply", "glb"])
def test_meshes_from_another_writer(load, kind):
    box = trimesh.creation.box(bounds=[(0, 0, 0), (4, 6, 1)])
    level = load(f"box.{kind[:3]}", box.export(file_type=kind))
    assert len(level.faces) == 12
    assert level.bounds.tolist() == ([[0, -1, 0], [4, 0, 6]] if kind == "glb" else [[0, 0, 0], [4, 6, 1]])


def test_gltf_instances_stand_where_their_nodes_put_them(tmp_path):
    scene = trimesh.Scene({"slab": trimesh.creation.box(bounds=[(1, 0, 0), (5, 1, 4)])})
    scene.graph.update("mirrored", matrix=np.diag([-1.0, 2, 1, 1]), geometry="slab")
    for name, contents in scene.export(file_type="gltf").items():
        (tmp_path / name).write_bytes(contents)
    level = Level.load(tmp_path / "model.gltf")
    assert level.raycast([(3, -2, 9), (-3, -2, 9)], (0, 0, -1)).tolist() == [8, 7]
    assert level.report().notes == ()
    (tmp_path / "cut.gltf").write_bytes((tmp_path / "model.gltf").read_bytes()[:-9])
    with pytest.raises(LevelError, match=r"cut\.gltf.*JSONDecodeError"):
        Level.load(tmp_path / "cut.gltf")
    next(tmp_path.glob("*.bin")).unlink()
    with pytest.raises(LevelError, match=r"model\.gltf.*\.bin"):
        Level.load(tmp_path / "model.gltf")


def test_the_sample_meshes(data_file):
    dungeon = Level.load(data_file("recast/dungeon.obj"))
    glb = Level.load(data_file("gltf/level.glb"), scale=5)
    theirs = trimesh.load_mesh(data_file("recast/dungeon.obj"))
    assert trimesh.Trimesh(dungeon.vertices, dungeon.faces).area == pytest.approx(theirs.area)
    nav_test = Level.load(data_file("recast/nav_test.obj"))
    np.testing.assert_allclose(np.ptp(glb.bounds, axis=0), np.ptp(nav_test.bounds, axis=0), rtol=0.01)
    assert glb.report().walkable_area == pytest.approx(nav_test.report().walkable_area, rel=0.03)


def test_height_fields(load, tmp_path):
    shades = np.array([[0, 0.2, 0.4], [1, 0.8, 0.6]])
    Image.fromarray((shades * 255).round().astype(np.uint8)).save(tmp_path / "8.png")
    Image.fromarray((shades * 65535).round().astype(np.uint16)).save(tmp_path / "16.png")
    np.save(tmp_path / "metres.npy", shades * 5)
    expected = Level.from_heights(shades * 5, cell=20).triangles
    for name, options in (("8.png", {"height": 5}), ("16.png", {"height": 5}), ("metres.npy", {})):
        np.testing.assert_allclose(Level.load(tmp_path / name, scale=20, **options).triangles, expected)
    raw = load("a.r16", struct.pack("<4H", 0, 0, 0, 65535), scale=50)
    assert raw.raycast((50, 0, 11), (0, 0, -1)) == pytest.approx(1)
    assert "white" in raw.hints[0]


@pytest.mark.parametrize("contents", [MAP, MAP.replace("\n", " \r\n").encode("utf-8-sig"), MAP.upper() + "\n\n"])
def test_a_moving_ai_grid(load, contents):
    level = load("a.map", contents)
    assert cell_heights(level, 4, 3) == [[3, 0, 0, 3], [0, 3, 0, 0], [0, 0, 0, 3]]
    assert level.footprint_area == 12
    assert level.raycast((2.5, 1.5, 1), [(1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0)]).tolist() == [1.5, 0.5, 1.5, 1.5]
    assert not level.sample(200)[:, 2].any()
    assert load("a.map", contents, scale=2, height=1).bounds[1].tolist() == [8, 6, 1]


def test_the_sample_maze(data_file):
    path = data_file("movingai/maze512-32-9.map")
    is_open = np.array([[cell == "." for cell in row] for row in path.read_text().splitlines()[4:]])
    level = Level.load(path)
    assert np.array_equal(np.array(cell_heights(level, 512, 512)) == 0, is_open)
    x, y, _ = level.sample(5000).T.astype(int)
    assert is_open[511 - y, x].all()
    assert level.report().notes == ()


def tiled(layers, tiles=(), **more):
    tileset = {"firstgid": 1, "name": "all", "tilecount": 4, "columns": 4, "tilewidth": 16, "tileheight": 16}
    common = {"opacity": 1, "visible": True, "x": 0, "y": 0, "width": 4, "height": 3, "draworder": "index"}
    head = {"width": 4, "height": 3, "tilewidth": 16, "tileheight": 16, "infinite": False, "orientation": "orthogonal"}
    head |= {
        "renderorder": "right-down",
        "version": "1.10",
        "tiledversion": "1.10",
        "nextobjectid": 9,
        "nextlayerid": 9,
    }
    tilesets = [tileset | {"margin": 0, "spacing": 0, "tiles": list(tiles)}]
    return json.dumps(head | {"tilesets": tilesets, "layers": [common | layer for layer in layers]} | more)


def map_object(**fields):
    return {"id": 1, "name": "", "type": "", "visible": True, "rotation": 0, "width": 0, "height": 0} | fields


GROUND = {"type": "tilelayer", "name": "Wallpaper (no collision)", "data": [1, 1, 1, 2, 1, 1, 1, 1, 1, 1, 1, 1]}
FENCES = {"type": "tilelayer", "name": "Fences", "data": [3, 0, 0, 0, 0, 3 | 1 << 31, 0, 0, 0, 0, 0, 0]}
FENCED = [[3, 0, 0, 0], [0, 3, 0, 0], [0, 0, 0, 0]]
SOLID = {"properties": [{"name": "solid", "type": "bool", "value": True}]}


@pytest.mark.parametrize(
    ("layer", "tiles", "walls"),
    [({"name": "OuterWalls"}, (), None), (SOLID, (), None), ({}, [{"id": 2} | SOLID], None), ({}, (), ["Fences"])],
)
def test_each_way_to_mark_tiled_walls(load, layer, tiles, walls):
    level = load("a.tmj", tiled([GROUND, FENCES | layer], tiles), walls=walls)
    assert (cell_heights(level, 4, 3), level.hints) == (FENCED, ())


def test_tiled_objects_are_walls_and_volumes(load):
    hook = [{"x": x, "y": y} for x, y in ((0, 0), (32, 0), (32, 32), (16, 32), (16, 16), (0, 16))]
    objects = [
        map_object(x=32, y=0, polygon=hook),
        map_object(x=16, y=16, width=32, height=16, rotation=90),
        map_object(x=16, y=32, width=32, height=16, type="Water", name="pond"),
    ]
    level = load("a.json", tiled([{"type": "objectgroup", "name": "collision", "objects": objects}]))
    assert cell_heights(level, 4, 3) == [[0, 0, 3, 3], [3, 0, 0, 3], [3, 0, 0, 0]]
    (pond,) = level.volumes
    assert (pond.kind, pond.name, tuple(pond.low), tuple(pond.high)) == ("water", "pond", (1, 0, 0), (3, 1, 3))


def test_tiled_mistakes_are_named(load):
    with pytest.raises(LevelError, match="Did you mean 'Fences'"):
        load("a.tmj", tiled([FENCES]), walls=["fence"])
    for bad in (map_object(x=0, y=0, width="N/A"), map_object(x=np.nan, y=0, type="water")):
        with pytest.raises(LevelError, match=r"a\.tmj: .*not a number"):
            load("a.tmj", tiled([{"type": "objectgroup", "name": "walls", "objects": [bad]}]))
    with pytest.raises(LevelError, match="hexagonal"):
        load("a.tmj", tiled([FENCES], orientation="hexagonal"))
    with pytest.raises(LevelError, match=r"gone\.tsx, which is missing"):
        load("a.tmj", tiled([FENCES], tilesets=[{"firstgid": 1, "source": "gone.tsx"}]))


@pytest.mark.parametrize(
    ("name", "contents", "message"),
    [
        ("a.obj", "", "empty"),
        ("a.fbx", "data", "must end in one of .obj"),
        ("a.obj", "version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("a.obj", OBJ.replace("v 8 1 6", "v 8,5 1 6"), "Line 5 is 'v 8,5 1 6'"),
        ("a.obj", OBJ.replace("v 8 1 6", "v 8 nan 6"), "is nan"),
        ("a.obj", OBJ.replace("4//1", "7"), "vertex 7, but there are 4"),
        ("a.obj", OBJ[: OBJ.index("f 1")], "no faces"),
        ("a.obj", OBJ.replace("4//1", "0"), "vertex 0, but there are 4"),
        ("a.obj", OBJ.replace("1 0\nv", "1 \\\n0\nv", 1) + "f 1 b 3", "Line 10 is 'f 1 b 3'"),
        ("a.obj", OBJ + "cstype bezier\ndeg 1 1\nsurf 0 1 0 1 1 2 4 3\nend", "Line 11 .*free-form surface"),
        ("a.obj", OBJ + "call more.obj", "a call of another file"),
        ("a.obj", OBJ.encode("utf-16-le"), "no byte-order mark"),
        ("a.glb", b"glTF\x02\0\0\0\xff\0\0\0", "cannot be read as GLB"),
        ("a.gltf", '{"extensionsRequired": ["KHR_draco_mesh_compression"]}', "without compression"),
        ("a.stl", bytes(80) + struct.pack("<I", 1000) + bytes(70), "no triangles"),
        ("a.ply", "ply\nnonsense", "cannot be read as PLY"),
        ("a.ply", trimesh.creation.box().export(file_type="ply", encoding="ascii")[:-24], "gives 12 faces"),
        ("a.png", "text", "cannot be read as PNG"),
        ("a.r16", bytes(10), "not a square"),
        ("a.npy", "text", "not an array"),
        ("a.map", MAP.replace(".@..", ".@."), "Line 6 has 3 cells"),
        ("a.map", MAP.replace(".@..", ".@x."), "Line 6 has 'x' in column 3"),
        ("a.map", MAP.replace("height 3", "height 999999999"), "3 rows follow"),
        ("a.map", "{ classname worldspawn }", "not a Moving AI map"),
        ("a.tmx", "<map", "Tiled"),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "bytes",
)
def test_a_broken_file_is_named_with_its_fault(load, name, contents, message):
    with pytest.raises(LevelError, match=f"{name}: .*{message}"):
        load(name, contents)


def test_what_an_obj_leaves_out_is_told(load):
    level = load("a.obj", OBJ + "l 1 2\np 1\nf 1 2\nface 1 2 3\n")
    assert level.report().notes == ("Points and lines left out, as they have no area: 3.",)
    assert "Line 12 is 'face 1 2 3', which is not OBJ" in level.hints[0]


def test_a_wrong_path_or_option_is_named(load, tmp_path):
    with pytest.raises(LevelError, match=r"gone\.obj: There is no such file"):
        Level.load(tmp_path / "gone.obj")
    with pytest.raises(LevelError, match="folder"):
        Level.load(tmp_path)
    for options, message in (
        ({"up": "x"}, "'y' or 'z'"),
        ({"scale": 0}, "scale is 0"),
        ({"height": 2}, "means nothing"),
    ):
        with pytest.raises(UsageError, match=message):
            load("a.obj", OBJ, **options)
