"""Tiled maps, against a writer of TMX and JSON that knows which points each thing covers, and pytiled-parser."""

import base64
import gzip
import json
import sys
import zlib
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import numpy as np
import pytest
import pytiled_parser

from tests.spatial.formats.checks import cell_heights, damaged, is_refused, with_one_odd_value, within_memory
from warband.errors import LevelError, LimitError
from warband.spatial import Level

zstd = pytest.importorskip("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")

PACKERS = {"": bytes, "zlib": zlib.compress, "gzip": gzip.compress, "zstd": zstd.compress}
SOLID = [{"name": "solid", "type": "bool", "value": True}]
NOT_SOLID = [{"name": "solid", "type": "bool", "value": False}]
ALIGNMENTS = {"topleft": 0, "top": 0.5, "right": 1 + 0.5j, "center": 0.5 + 0.5j, "bottomright": 1 + 1j}
SIDE = 12
CELL = 32 + 16j


def as_xml(tag, table):
    """What Tiled would write for the JSON of a map, or of any part of one."""
    element = Element(tag)
    tiles = SubElement(element, "data") if tag == "layer" else element
    for key, value in table.items():
        if key in ("encoding", "compression"):
            tiles.set(key, value)
        elif key == "data" and isinstance(value, list) and len(value) % 8:
            tiles.extend(Element("tile", {"gid": str(gid)} if gid else {}) for gid in value)
        elif key == "data":
            tiles.text = "\n " + (value if isinstance(value, str) else ",\n".join(map(str, value))) + "\n"
        elif key == "layers":
            element.extend(as_xml(layer["type"].removeprefix("tile"), layer) for layer in value)
        elif key in ("tilesets", "tiles", "objects", "chunks"):
            tiles.extend(as_xml(key[:-1], each) for each in value)
        elif key == "properties":
            SubElement(element, key).extend(as_xml("property", each) for each in value)
        elif key in ("polygon", "polyline"):
            SubElement(element, key, points=" ".join(f"{point['x']},{point['y']}" for point in value))
        elif key in ("ellipse", "capsule", "point"):
            SubElement(element, key)
        elif isinstance(value, dict):
            element.append(as_xml(key, value))
        elif key != "type" or tag in ("object", "tile", "property"):
            element.set(key, str(value).lower() if isinstance(value, bool) else str(value))
    return element


def saved(kind, table, as_json):
    return json.dumps(table).encode() if as_json else ElementTree.tostring(as_xml(kind, table), "utf-8")


def map_of(*layers, **more):
    return {"width": 4, "height": 3, "tilewidth": 16, "tileheight": 16, "layers": list(layers)} | more


def objects(*map_objects, **more):
    return {"type": "objectgroup", "objects": list(map_objects)} | more


class RandomMap:
    """Places are complex numbers with y down. `covers` has a function for each wall, from cells to bools."""

    def __init__(self, seed, folder):
        self.random = random = np.random.default_rng(seed)
        self.folder = folder
        self.covers = []
        self.files = 0
        self.is_isometric = seed % 2
        self.is_infinite = seed % 3 == 0
        self.alignment = random.choice([*ALIGNMENTS, "unspecified"])
        self.shift = complex(*random.integers(-4, 5, 2))
        shape = {"objects": [{"x": 2, "y": 4, "width": 10, "height": 20}]}
        tiles = [{"id": 1, "type": "Wall"}, {"id": 2, "properties": SOLID}, {"id": 3, "objectgroup": shape}]
        tiles += [{"id": 4, "objectgroup": {"objects": [{"point": True}]}}]
        tileset = {"tilewidth": 24, "tileheight": 40, "objectalignment": self.alignment, "tiles": tiles}
        self.tileset = self.file("tileset", tileset | {"tileoffset": {"x": self.shift.real, "y": self.shift.imag}})
        floor = {"type": "tilelayer", "name": "floor"} | self.tile_data(np.ones((SIDE, SIDE), "<u4"))
        self.tree = map_of(floor, *self.layers(0, False, 0), width=SIDE, height=SIDE, infinite=self.is_infinite)
        self.tree |= {"tilewidth": 32, "orientation": "isometric" if self.is_isometric else "orthogonal"}
        self.tree["tilesets"] = [{"firstgid": 1, "tiles": []}, {"firstgid": 11, "source": f"parts/{self.tileset}"}]

    def file(self, kind, table):
        self.files += 1
        (self.folder / "parts").mkdir(exist_ok=True)
        (self.folder / "parts" / f"{self.files}.part").write_bytes(saved(kind, table, self.random.integers(2)))
        return f"{self.files}.part"

    def on_screen(self, cells):
        cells = cells * (1 + 1j) / 2 if self.is_isometric else cells
        return cells.real * CELL.real + 1j * cells.imag * CELL.imag

    def in_cells(self, pixels):
        cells = pixels.real / CELL.real + 1j * pixels.imag / CELL.imag
        return cells * (1 - 1j) if self.is_isometric else cells

    def object_pixels(self, cells):
        return cells * CELL.imag if self.is_isometric else self.on_screen(cells)

    def layers(self, origin, in_wall, depth):
        random = self.random
        for kind in ["tilelayer", "objectgroup", "imagelayer", *["group"] * (depth < 2)]:
            marks = [{"name": "Walls"}, {"class": "solid"}, {"properties": SOLID}, {"name": "no collision"}, {}, {}]
            mark = random.integers(6)
            whole = self.on_screen(complex(*random.integers(-1, 2, 2)))
            offset = [0j, whole, complex(*random.uniform(-9, 9, 2))][random.integers(3)]
            layer = {"type": kind, "offsetx": offset.real, "offsety": offset.imag, "visible": False} | marks[mark]
            is_wall = in_wall or mark < 3
            offset = origin + offset
            if kind == "group":
                layer["layers"] = list(self.layers(offset, is_wall, depth + 1))
            elif kind == "tilelayer":
                layer |= self.tiles(offset, is_wall)
            elif kind == "objectgroup":
                layer["objects"] = [self.map_object(offset, is_wall) for _ in range(4)]
            yield layer

    def tiles(self, offset, is_wall):
        gids = self.random.integers(10, 16, (SIDE, SIDE)) * (self.random.random((SIDE, SIDE)) < 0.06)
        for row, column in np.argwhere(gids > 0 if is_wall else np.isin(gids, (12, 13, 14))):
            corner = complex(column, row) + self.in_cells(offset)
            self.covers.append(lambda at, corner=corner: within(at - corner, 1 + 1j))
        return self.tile_data((gids | self.random.integers(16, size=gids.shape) << 28).astype("<u4"))

    def tile_data(self, gids):
        packing = self.random.choice([*PACKERS, "list", "list"])
        how = {} if packing == "list" else {"encoding": "base64", "compression": packing}

        def piece(part):
            data = base64.b64encode(PACKERS[packing](part.tobytes())).decode() if how else part.ravel().tolist()
            return {"width": part.shape[1], "height": len(part), "data": data}

        if not self.is_infinite:
            return how | piece(gids)
        gids = np.pad(gids, 3)
        corners = [(x, y) for x in (0, 6, 12) for y in (0, 9)]
        return how | {"chunks": [piece(gids[y : y + 9, x : x + 6]) | {"x": x - 3, "y": y - 3} for x, y in corners]}

    def map_object(self, offset, in_wall):
        random = self.random
        place = complex(*random.uniform(2, SIDE - 2, 2))
        size = complex(*random.uniform(16, 60, 2))
        pixels = self.object_pixels(place)
        degrees = random.choice([0, 90, random.uniform(-180, 180)])
        map_object = {"width": size.real, "height": size.imag, "rotation": degrees}
        covers = (self.tile_object if random.random() < 0.5 else self.shape)(map_object, size, in_wall)
        anchor = self.on_screen(place) + offset
        back = np.exp(-1j * np.radians(degrees))
        self.covers.append(lambda at: covers((self.on_screen(at) - anchor) * back))
        if random.random() < 0.4:
            own = {
                key: map_object.pop(key)
                for key in ("rotation", "properties")
                if key in map_object and random.integers(2)
            }
            template = {"object": map_object | ({"rotation": 45} if "rotation" in own else {})}
            if "gid" in map_object:
                template["object"]["gid"] -= 10
                template["tileset"] = {"firstgid": 1, "source": self.tileset}
            map_object = own | {"template": f"parts/{self.file('template', template)}"}
        return map_object | {"x": pixels.real, "y": pixels.imag}

    def shape(self, map_object, size, in_wall):
        kind = self.random.choice(["rectangle", "ellipse", "capsule", "polygon"])
        is_marked = self.random.integers(2)
        map_object |= {self.random.choice(["name", "type", "class"]): "LowWall"} if is_marked else {}
        if kind == "polygon":
            hook = [(0, 0), (1, 0), (1, 0.5), (0.5, 0.5), (0.5, 1), (0, 1)][:: self.random.choice([1, -1])]
            map_object["polygon"] = [{"x": x * size.real, "y": y * size.imag} for x, y in hook]
        elif kind != "rectangle":
            map_object[kind] = True

        def covers(screen):
            at = self.object_pixels(self.in_cells(screen))
            x = abs(at.real - size.real / 2)
            y = abs(at.imag - size.imag / 2)
            radius = min(size.real, size.imag) / 2
            reach = 0 * x
            if kind == "ellipse":
                reach = 2 * np.hypot(x / size.real, y / size.imag)
            elif kind == "capsule":
                reach = np.hypot(*np.maximum([x + radius - size.real / 2, y + radius - size.imag / 2], 0)) / radius
            inside = within(at, size) & (reach < 1) & ~((kind == "polygon") & within(at - size / 2, size))
            # A curve is drawn with straight sides, so a point just within it may be on either side of them.
            return np.where(inside & (reach > 0.98), 0.5, inside) * bool(is_marked or in_wall)

        return covers

    def tile_object(self, map_object, size, in_wall):
        tile = int(self.random.integers(5))
        flips = int(self.random.integers(4))
        map_object["gid"] = 11 + tile | flips << 30
        is_wall = in_wall or tile in (1, 2)
        if self.random.random() < 0.3:
            map_object["properties"] = NOT_SOLID
            is_wall = in_wall or tile == 1
        pivot = ALIGNMENTS.get(self.alignment, 0.5 + 1j if self.is_isometric else 1j)

        def covers(screen):
            x = screen.real / size.real + pivot.real - self.shift.real / 24  # from 0 to 1 across its picture
            y = screen.imag / size.imag + pivot.imag - self.shift.imag / 40
            if is_wall and self.is_isometric:
                from_foot = self.in_cells((x - 0.5) * size.real + 1j * (y - 1) * size.imag)
                return within(-from_foot, (1 + 1j) * size.real / CELL.real)
            if is_wall:
                return within(x + 1j * y, 1 + 1j)
            x, y = 1 - x if flips & 2 else x, 1 - y if flips & 1 else y
            return within(24 * x + 40j * y - (2 + 4j), 10 + 20j) & (tile == 3)

        return covers


def within(at, size):
    return (at.real > 0) & (at.real < size.real) & (at.imag > 0) & (at.imag < size.imag)


@pytest.mark.parametrize("seed", range(30))
def test_a_random_map_that_uses_every_feature(load, tmp_path, seed):
    made = RandomMap(seed, tmp_path)
    level = load("a.tmx", saved("map", made.tree, False))
    assert load("a.tmj", saved("map", made.tree, True)).digest == level.digest
    x, y = made.random.uniform(0, SIDE, (2, 4000))
    covered = np.max([covers(x + 1j * y) for covers in made.covers], axis=0)
    heights = 9 - level.raycast(np.column_stack([x, SIDE - y, np.full_like(x, 9)]), (0, 0, -1))
    np.testing.assert_allclose(heights[covered != 0.5], 3 * covered[covered != 0.5], atol=1e-6)


@pytest.mark.parametrize("folder", ["all_layer_types", "b64", "b64_gzip", "b64_zlib", "infinite_map"])
@pytest.mark.parametrize("name", ["map.tmx", "map.json"])
def test_the_sample_maps_agree_with_pytiled_parser(data_file, folder, name):
    path = data_file(f"tiled/{folder}/{name}")
    theirs = pytiled_parser.parse_map(path)
    layer = theirs.layers[0]
    pieces = [(chunk.coordinates, chunk.data) for chunk in layer.chunks or ()] or [((0, 0), layer.data)]
    cells = np.concatenate([np.argwhere(data)[:, ::-1] + corner for corner, data in pieces])
    cells = cells + np.divide(layer.offset, theirs.tile_size)
    level = Level.load(path, walls=layer.name)
    for corner in (0.01, 0.99):
        x, y = (cells + corner).T
        assert level.raycast(np.column_stack([x, 6 - y, 0 * x + 9]), (0, 0, -1)) == pytest.approx([6] * 48)
    assert "all floor" in Level.load(path).hints[0]


def test_an_infinite_map_ends_where_its_tiles_do(load):
    chunks = [{"x": -8, "y": -4, "width": 2, "height": 2, "data": [0, 0, 0, 1]}]
    chunks += [{"x": 2, "y": 0, "width": 2, "height": 1, "data": [1, 0]}]
    level = load("a.tmj", json.dumps(map_of({"type": "tilelayer", "offsetx": 16, "chunks": chunks}, infinite=True)))
    assert level.bounds.tolist() == [[-6, 2, 0], [4, 6, 3]]


def test_json_from_before_tiled_1_2(load):
    tileset = {"firstgid": 1, "tileproperties": {"1": {"solid": "true"}}, "tiles": {"2": {"type": "wall"}}}
    layers = [{"type": "tilelayer", "data": [1, 2, 3, 1] + [0] * 8, "properties": {}}]
    layers += [{"type": "tilelayer", "data": [0] * 11 + [1], "properties": {"collides": True}}]
    level = load("a.json", json.dumps(map_of(*layers, tilesets=[tileset], version=1)))
    assert cell_heights(level, 4, 3) == [[0, 3, 3, 0], [0, 0, 0, 0], [0, 0, 0, 3]]


def test_tmx_with_a_doctype_and_a_class_of_properties(load):
    level = load(
        "a.tmx",
        """<?xml version="1.0"?><!DOCTYPE map SYSTEM "map.dtd"><map width="2" height="1" tilewidth="8" tileheight="8">
        <tileset firstgid="1"><tile id="5" type="zone"><image width="8" height="4"/>
          <properties><property name="tag">Café</property></properties></tile></tileset>
        <objectgroup><object gid="6" x="8" y="8"/><object width="8" height="8"><properties>
          <property name="body" type="class"><properties><property name="solid" value="true"/></properties></property>
        </properties></object></objectgroup></map>""",
    )
    (zone,) = level.volumes
    assert (cell_heights(level, 2, 1), zone.tag, tuple(zone.low), tuple(zone.high)) == (
        [[3, 0]],
        "Café",
        (1, 0, 0),
        (2, 0.5, 3),
    )


def test_a_polyline_is_a_thin_wall(load):
    line = {"x": 16, "y": 0, "polyline": [{"x": 0, "y": 0}, {"x": 0, "y": 32}, {"x": 32, "y": 32}]}
    level = load("a.tmx", saved("map", map_of(objects(line, name="walls")), False))
    assert level.raycast((2, 2.5, 1), [(-1, 0, 0), (0, -1, 0), (1, 0, 0)]).tolist() == [1, 1.5, 2]


def test_what_is_left_out_is_told(load):
    tiles = {"type": "tilelayer", "offsetx": 16, "data": [0, 0, 1, 1] * 3}
    group = {"type": "group", "name": "walls", "layers": [tiles, objects({"point": True}), {"type": "imagelayer"}]}
    level = load("a.tmj", json.dumps(map_of(group)))
    points, outside = level.report().notes
    assert ("no area: 1" in points, "off the map: 3" in outside, "is a picture" in level.hints[0]) == (True,) * 3


def packed(data, compression="zlib", **more):
    text = base64.b64encode(PACKERS[compression](data)).decode()
    return {"type": "tilelayer", "name": "L", "encoding": "base64", "compression": compression, "data": text} | more


@pytest.mark.parametrize(
    ("tree", "message"),
    [
        (map_of(orientation="staggered"), "It is staggered"),
        (map_of(orientation="oblique"), "It is oblique"),
        (map_of({"type": "mystery"}), r"layers\[0\].type is 'mystery'"),
        (map_of(packed(bytes(48)) | {"compression": "lzma"}), "compression is 'lzma'"),
        (map_of(packed(bytes(44))), "'L' does not have 4 by 3 tiles"),
        (map_of(packed(bytes(48), "") | {"compression": "gzip"}), "layer 'L' cannot be read"),
        (map_of({"type": "tilelayer", "data": [-1] * 12}), "-1 is not a number of a tile"),
        (map_of(objects({"gid": 7})), "tile 7, which is in none of its tilesets"),
        (map_of(objects({"template": "gone.tx"})), "gone.tx, which is missing"),
        (map_of(objects({"template": "a.tmj"}), type="map"), "holds a 'map', where a Tiled template is needed"),
        ({"type": "tileset"}, "holds a 'tileset', where a Tiled map is needed"),
        ({"width": 1, "height": 1, "layers": []}, "tilewidth is missing"),
    ],
)
def test_a_fault_is_named(load, tree, message):
    with pytest.raises(LevelError, match=f"a.tmj: .*{message}"):
        load("a.tmj", json.dumps(tree))


def test_zstandard_without_its_extra(load, monkeypatch):
    monkeypatch.setitem(sys.modules, zstd.__name__.partition(".")[0], None)
    with pytest.raises(LevelError, match=r'pip install "\.\[tiled\]"'):
        load("a.tmj", json.dumps(map_of(packed(bytes(48), "zstd"))))


def test_a_small_file_past_a_limit_is_refused_before_it_is_unpacked(load, tmp_path):
    load("small.tmj", json.dumps(map_of()))
    (tmp_path / "t.tj").write_text(json.dumps({"object": {"polygon": [{"x": 1}] * 2000, "type": "wall"}}))
    many_shapes = {"firstgid": 1, "tiles": [{"id": 0, "objectgroup": {"objects": [{"width": 1}] * 600}}]}
    far = [{"x": at, "y": at, "width": 1, "height": 1, "data": [1]} for at in (0, 10**6)]
    cases = [(map_of(packed(bytes(30_000_000), name)), "does not have 4 by 3") for name in ("zlib", "gzip", "zstd")]
    cases += [
        (map_of(packed(bytes(99)), width=20_000, height=20_000), "20,000 by 20,000 cells"),
        (map_of(*[packed(bytes(99))] * 5, width=10_000, height=10_000), "500,000,000 cells in all"),
        (map_of({"type": "tilelayer", "chunks": far}, infinite=True), "1,000,001 by 1,000,001 cells"),
        (map_of(objects(*[{"template": "t.tj"}] * 1500)), "triangles, and the limit"),
        (map_of(objects(*[{"gid": 1}] * 600), tilesets=[many_shapes]), "More than 250,000"),
    ]
    for tree, message in cases:
        with within_memory(10), pytest.raises((LevelError, LimitError), match=message):
            load("a.tmj", json.dumps(tree))


def test_entities_and_endless_nesting_are_refused(load):
    head = '<map width="1" height="1" tilewidth="8" tileheight="8">'
    with pytest.raises(LevelError, match="XML ENTITY"):
        load("a.tmx", f'<!DOCTYPE map [<!ENTITY a "aaaa">]>{head}&a;</map>')
    for depth in (102, 280, 5000):
        with pytest.raises((LevelError, LimitError), match="nested"):
            load("a.tmx", head + "<group>" * depth + "</group>" * depth + "</map>")


@pytest.mark.filterwarnings("error")
def test_no_damage_is_a_crash(load, tmp_path):
    made = RandomMap(3, tmp_path)
    files = [json.dumps(with_one_odd_value(made.tree, made.random)) for _ in range(120)]
    files += [damaged(saved("map", made.tree, False), made.random) for _ in range(40)]
    assert sum(is_refused(load, "a.tmx", file) for file in files) > 60
