"""Floor plans, with shapely's own predicates as the oracle."""

import json
import math

import numpy as np
import pytest

import warband as wb
from warband.errors import LevelError, UsageError

shapely = pytest.importorskip("shapely")
affinity = pytest.importorskip("shapely.affinity")

ROOM = "POLYGON ((0 0, 12 0, 12 8, 0 8, 0 0), (4 3, 6 3, 6 5, 4 5, 4 3))"
UTM = (512_345.678, 5_654_321.987)


def floor_area(level):
    a, b, c = np.moveaxis(level.triangles[(level.triangles[:, :, 2] == 0).all(axis=1)], 1, 0)
    return np.cross(b - a, c - a)[:, 2].sum() / 2


def random_plan(random):
    """Round and turned rooms, joined by slanted corridors, with pillars."""
    centres = random.uniform(0, 40, (5, 2))
    rooms = [shapely.Point(centre).buffer(5, quad_segs=int(random.choice([1, 3, 60]))) for centre in centres]
    corridors = shapely.LineString(centres).buffer(0.8)
    pillars = shapely.MultiPoint(centres + np.array([1.5, 1])).buffer(0.4)
    return affinity.rotate(shapely.union_all([*rooms, corridors]).difference(pillars), random.uniform(0, 360))


@pytest.mark.parametrize(("seed", "offset"), [(0, (0, 0)), (1, UTM), (2, (-8_238_310.2, 4_970_071.6))])
def test_standing_places_and_paths_keep_to_the_area(seed, offset):
    area = affinity.translate(random_plan(np.random.default_rng(seed)), *offset)
    level = wb.Level.from_polygons(area.reverse() if seed else area)
    assert (floor_area(level), level.hints) == (pytest.approx(area.area, rel=1e-5), ())
    points = level.sample(400, radius=0.2)
    assert (points[:, 2] == 0).all()
    assert shapely.contains_xy(area.buffer(-0.195), *points[:, :2].T).all()
    assert level.report().walkable_area == pytest.approx(area.buffer(-0.34).area, rel=0.03)
    for path in level.paths(points[:40], points[40:80], radius=0.2):
        assert area.contains(shapely.LineString(path[:, :2]))


def test_the_floor_is_the_area_however_its_holes_and_parts_touch():
    random = np.random.default_rng(0)
    for _ in range(100):
        corners = random.integers(0, 13, (25, 1, 2)) + random.integers(-2, 3, (25, 3, 2))
        holes = [hole for hole in shapely.polygons(corners) if hole.area]
        area = affinity.rotate(shapely.box(0, 0, 12, 12).difference(shapely.union_all(holes)), random.uniform(0, 90))
        level = wb.Level.from_polygons(affinity.translate(area, *UTM))
        assert floor_area(level) == pytest.approx(area.area, abs=0.03)


def test_walls_have_the_height_that_is_asked_for():
    level = wb.Level.from_polygons(ROOM, height=2.0)
    assert level.bounds.tolist() == [[0, 0, 0], [12, 8, 2]]
    assert level.raycast([(1, 4, 1.9), (1, 4, 2.1), (1, 1, 1)], (1, 0, 0)).tolist() == [3, math.inf, 11]


@pytest.mark.parametrize(
    ("area", "square_metres"),
    [
        ("POLYGON Z ((0 0 7, 9 0 7, 9 5 7, 0 5 7, 0 0 7))", 45),
        ("SRID=25832;polygon((0 0,9 0,9 0,9 5,0 5,0 0))", 45),
        ("MULTIPOLYGON (((0 0, 5 0, 5 5, 0 5, 0 0)), ((5 0, 9 0, 9 5, 5 5, 5 0)))", 45),
        ("MULTIPOLYGON (((0 0, 6 0, 6 5, 0 5, 0 0)), ((4 0, 9 0, 9 5, 4 5, 4 0)))", 45),
        ("POLYGON ((0 0, 5 0, 5 5, 0 5, 0 0))\nPOLYGON ((5.0004 0, 9 0, 9 5, 5.0004 5, 5.0004 0))", 45),
        ("GEOMETRYCOLLECTION (POINT (1 1), POLYGON EMPTY, MULTIPOLYGON (((0 0, 9 0, 9 5, 0 5, 0 0))))", 45),
        ("POLYGON ((0 0, 9 0, 9 5, 0 5, 0 0), (4 0, 5 0, 5 2, 4 2, 4 0), (4 1, 6 1, 6 2, 4 2, 4 1))", 42),
        ("POLYGON ((0 0, 4 0, 3 2, 5 2, 4 0, 9 0, 9 5, 0 5, 0 0))", 43),
        ([shapely.box(0, 0, 5, 5), shapely.box(4, 0, 9, 5).wkt], 45),
    ],
)
def test_parts_that_touch_or_overlap_are_one_room(area, square_metres):
    level = wb.Level.from_polygons(area)
    assert (floor_area(level), level.hints) == (pytest.approx(square_metres), ())
    assert level.raycast([(1, 4, 1)], (1, 0, 0))[0] == pytest.approx(8)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_every_kind_of_file_gives_the_same_level(tmp_path, encoding):
    geometry = shapely.geometry.mapping(shapely.from_wkt(ROOM))
    feature = {"type": "Feature", "properties": {"name": "Saal Süd"}, "geometry": geometry}
    collection = {"type": "FeatureCollection", "features": [feature, {"type": "Feature", "geometry": None}]}
    files = {f"{row}.GeoJSON": json.dumps(each, indent=1) for row, each in enumerate([geometry, feature, collection])}
    files |= {"plan.json": json.dumps(collection)} if encoding != "utf-16" else {}
    for name, text in (files | {"plan.wkt": ROOM.replace(", ", ",\r\n") + "\r\n"}).items():
        (tmp_path / name).write_text(text, encoding)
        assert wb.Level.load(tmp_path / name).digest == wb.Level.from_polygons(ROOM).digest


def in_millimetres(area):
    return affinity.scale(area, 1000, 1000, origin=(0, 0))


@pytest.mark.parametrize(
    ("area", "message"),
    [
        ("POLYGON ((0 0, 10 10, 10 0, 0 10, 0 0))", r"crosses itself at \(5, 5\)"),
        ("POLYGON ((0 0, 5 5, 12 12, 12 0, 5 5, 0 10, 0 0))", r"crosses itself at \(5, 5\)"),
        (
            "POLYGON ((500000 5600000, 500010 5600004, 500010 5600000, 500000 5600004, 500000 5600000))",
            "500005, 5600002",
        ),
        ("POLYGON ((0 0, 9 0, 9 5, 0 5, 0 0), (20 0, 25 0, 25 5, 20 0))", r"hole at \(.*outside"),
        (shapely.box(6.4101, 50.9051, 6.4112, 50.9058), "degrees"),
        (in_millimetres(shapely.from_wkt(ROOM)), "millimetres.*scale=0.001"),
        (in_millimetres(random_plan(np.random.default_rng(0))), "millimetres"),
        ("LINESTRING (0 0, 9 0, 9 5)", "only a LineString"),
        ("POLYGON EMPTY", "nothing in it"),
        ("POLYGON ((0 0, 5 0, 9 0, 0 0))", "no walkable area"),
        ("POLYGON ((0 0, 9 0, 9 5, 0 5))", "cannot be read as WKT"),
        ("POLYGON ((0 0, 9 0, NaN 5, 0 5, 0 0))", "no number"),
        ("CURVEPOLYGON (CIRCULARSTRING (0 0, 9 0, 0 0))", "curves"),
        ("GEOMETRYCOLLECTION (" * 100_000, "nested"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_plan_that_cannot_be_used_is_told_why(area, message):
    with pytest.raises(LevelError, match=message):
        wb.Level.from_polygons(area)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[]", 'the whole has no "type"'),
        ('{"type": "FeatureCollection", "features": [{"type": "Feature", "geometry": {"type": "Polygon"}}]}', r"\[0\]"),
        ('{"type": "Polygon", "coordinates": [[[0, 0], [9, "x"], [9, 5], [0, 0]]]}', "valid coordinates"),
    ],
)
def test_broken_geojson_is_told_where(tmp_path, text, message):
    (tmp_path / "plan.geojson").write_text(text)
    with pytest.raises(LevelError, match=f"plan.geojson.*{message}"):
        wb.Level.load(tmp_path / "plan.geojson")


def test_scale_mends_a_plan_in_millimetres_and_a_small_one_gets_a_hint():
    level = wb.Level.from_polygons(in_millimetres(shapely.from_wkt(ROOM)), scale=0.001)
    assert level.digest == wb.Level.from_polygons(ROOM).digest
    assert "millimetres" in wb.Level.from_polygons(shapely.box(0, 0, 1800, 8000)).hints[0]


def test_a_vast_plan_is_in_metres_once_its_scale_says_so(tmp_path):
    plain = shapely.box(0, 0, 12_000, 9000)
    (tmp_path / "plain.wkt").write_text(plain.wkt)
    (tmp_path / "mine.toml").write_text('level = { file = "plain.wkt", scale = 1 }\ngroups = [{ count = 1 }]')
    with pytest.raises(LevelError, match="scale=1 for metres"):
        wb.Level.load(tmp_path / "plain.wkt")
    from_scenario, _ = wb.Scenario.load(tmp_path / "mine.toml").lay_out()
    for level in wb.Level.from_polygons(plain, scale=1), wb.Level.load(tmp_path / "plain.wkt", scale=1), from_scenario:
        assert (floor_area(level), level.hints) == (pytest.approx(plain.area), ())


@pytest.mark.parametrize(
    "area",
    [
        shapely.box(0, 0, 2000, 1500),
        shapely.box(0, 0, 15_000, 12),
        shapely.box(0, 0, 30, 1.2),
        affinity.translate(shapely.box(0, 0, 12_000, 9000), *UTM),
        shapely.box(0, 0, 12_000, 5000).difference(shapely.box(100, 100, 110, 106)),
        shapely.box(0, 0, 12_000, 12_000).difference(
            shapely.MultiPolygon(
                [shapely.box(x, y, x + 570, y + 570) for x, y in 15 + 600 * np.argwhere(np.ones((20, 20)))]
            )
        ),
    ],
    ids=["field", "tunnel", "corridor", "projected", "plain with a hut", "city"],
)
def test_a_real_plan_in_metres_is_taken_as_it_is(area):
    level = wb.Level.from_polygons(area)
    assert (floor_area(level), level.hints) == (pytest.approx(area.area), ())


def test_what_is_left_out_is_reported():
    assert "Lines left out: 1" in wb.Level.from_polygons([ROOM, "LINESTRING (8 0, 8 6)"]).hints[0]
    with pytest.raises(UsageError, match="shapely geometry or its WKT"):
        wb.Level.from_polygons([(0, 0), (9, 0), (9, 5)])


def test_a_missing_extra_is_one_line(run_python):
    output = run_python(f"""
        import sys
        import warband as wb

        sys.modules["shapely"] = None
        try:
            wb.Level.from_polygons({ROOM!r})
        except wb.WarbandError as error:
            print(error)
    """)
    assert output == 'A floor plan needs shapely. In your clone of Warband, run: pip install ".[plans]"\n'


@pytest.mark.parametrize(
    ("plan", "scale"),
    [
        ("POLYGON ((0 0, 10 0, 10 6, 10 0, 20 0, 20 10, 0 10, 0 0))", 1),
        ("POLYGON ((0 0, 10 0, 10 6, 12 6, 10 6, 10 0, 20 0, 20 10, 0 10, 0 0))", 1),
        ("POLYGON ((0 0, 20 0, 20 10, 0 10, 0 0), (10 -1, 10 3, 10 6, 10 -1))", 1),
        ("POLYGON ((0 0, 1000 0, 1000 600, 1000 0, 2000 0, 2000 1000, 0 1000, 0 0))", 0.01),
    ],
)
def test_a_wall_of_no_thickness_is_a_wall(plan, scale):
    level = wb.Level.from_polygons(plan, scale=scale)
    distances = level.raycast([(8, 0.001, 1), (8, 5.9, 1), (8, 6.1, 1)], (1, 0, 0))
    assert distances == pytest.approx([2, 2, 12], abs=0.01)


def test_a_cut_that_joins_an_outline_to_a_hole_is_no_wall():
    level = wb.Level.from_polygons("POLYGON ((0 0, 5 0, 5 4, 4 4, 4 6, 6 6, 6 4, 5 4, 5 0, 10 0, 10 10, 0 10, 0 0))")
    assert level.raycast([(1, 2, 1), (1, 5, 1)], (1, 0, 0)) == pytest.approx([9, 3])
