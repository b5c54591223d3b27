import pickle

import numpy as np
import pytest

from warband.errors import LevelError, LimitError, UsageError
from warband.spatial import Level, Platform, Volume, battlefield

SQUARE = [(0, 0, 0), (10, 0, 0), (10, 10, 0), (0, 10, 0)]
HALVES = [(0, 1, 2), (0, 2, 3)]


def test_a_level_knows_its_extent():
    level = Level.from_boxes([((-5, 0, -1), (5, 4, 0))])
    assert level.bounds.tolist() == [[-5, 0, -1], [5, 4, 0]]
    assert (level.footprint_area, level.kill_height, len(level.faces)) == (40, -51, 12)
    assert np.array_equal(level.vertices[level.faces], level.triangles)


def test_a_level_never_changes():
    vertices = np.array(SQUARE, float)
    level = Level.from_triangles(vertices, HALVES)
    vertices[:, 2] = 9
    assert level.raycast((1, 1, 3), (0, 0, -1)) == 3
    with pytest.raises(ValueError, match="read-only"):
        level.vertices[0] = 1
    digest = level.digest
    other = level.with_(kill_height=-2, recovery_anchor=(1, 2, 0))
    assert (level.kill_height, other.kill_height, other.recovery_anchor.tolist()) == (-50, -2, [1, 2, 0])
    assert level.digest == digest != other.digest


def test_a_used_level_can_go_to_another_process():
    level = battlefield(500).with_(
        volumes=[Volume("water", (0, 0, 0), (1, 1, 1))], platforms=[Platform((0, 0, 0), (1, 1, 1), spin=1)]
    )
    points = level.sample(10)
    copy = pickle.loads(pickle.dumps(level))
    assert copy.digest == level.digest
    assert np.array_equal(copy.sample(10), points)


def test_a_height_field_lies_as_a_picture_does():
    level = Level.from_heights([[1, 2, 3], [4, 5, 6]], cell=2)
    np.testing.assert_allclose(level.raycast([(0, 2, 10), (4, 0, 10), (1, 0, 10)], (0, 0, -1)), [9, 4, 5.5])


def test_untidy_triangles_are_put_right_and_reported():
    vertices = [*SQUARE, (0, 0, 0), (5, 0, 0), (900, 900, 900)]
    level = Level.from_triangles(vertices, [*HALVES, (4, 1, 2), (0, 0, 1), (0, 5, 1), (6, 6, 6)])
    report = level.report()
    assert (report.triangles, report.size, report.walkable_area, report.problems) == (2, (10, 10, 0), 100, ())
    assert report.notes == ("Degenerate triangles dropped: 3.", "Duplicated triangles dropped: 1.")
    assert "Walkable area    100 m2" in str(report)


def test_the_report_counts_the_triangles_that_are_inside_out():
    level = battlefield(2000)
    faces = level.faces.copy()
    faces[5::17] = faces[5::17, ::-1]
    (note,) = Level.from_triangles(level.vertices, faces).report().notes
    assert note.endswith(f": {len(faces[5::17])}.")


def test_the_report_names_problems():
    wall = Level.from_triangles(np.array(SQUARE)[:, [0, 2, 1]], HALVES).report()
    assert (wall.walkable_area, wall.recovery_anchor) == (0, None)
    assert "no floor" in wall.problems[0]
    sunk = Level.from_triangles(SQUARE, HALVES).with_(kill_height=1, recovery_anchor=(5, 5, -0.5)).report()
    assert ["anchor" in sunk.problems[0], "kill height" in sunk.problems[1]] == [True, True]


@pytest.mark.parametrize("name", ["recast/nav_test.obj", "recast/dungeon.obj"])
def test_a_wrong_axis_or_unit_gets_a_hint(data_file, name):
    path = data_file(name)
    assert Level.load(path).hints == ()
    for mistake, remedy in (({"up": "z"}, "up='y'"), ({"scale": 100}, "scale=0.01"), ({"scale": 0.01}, "larger scale")):
        assert [remedy in hint for hint in Level.load(path, **mistake).hints] == [True]


def test_large_and_narrow_levels_get_no_hint():
    corridor = [((0, 0, -1), (60, 3, 0)), ((0, -1, 0), (60, 0, 4)), ((0, 3, 0), (60, 4, 4))]
    rough = np.random.default_rng(0).uniform(0, 200, (300, 300))
    assert Level.from_boxes(corridor).hints == Level.from_boxes([((-2e3, -2e3, -1), (2e3, 2e3, 0))]).hints == ()
    assert Level.from_heights(rough.cumsum(axis=0) / 100, cell=8).hints == ()


def test_the_bvh_grows_with_the_geometry_and_not_its_bounds():
    near, far = (Level.from_boxes([((0, 0, 0), (9, 9, 1)), ((x, x, 0), (x + 9, x + 9, 1))]) for x in (20, 900_000))
    assert len(far.geometry.bvh.columns) <= 3 * len(far.faces)
    assert len(far.geometry.bvh.nodes) == len(near.geometry.bvh.nodes)
    assert far.raycast((900_001, 900_001, 3), (0, 0, -1), max_distance=2.5) == 2


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (
            lambda: Level.from_triangles([(0, 0, 0), (1, 0, np.nan), (0, 1, 0)], [(0, 1, 2)]),
            LevelError,
            r"\[1, 2\] is nan",
        ),
        (lambda: Level.from_triangles(SQUARE, [(0, 1, 4)]), LevelError, r"Triangle 0 names the vertices \[0, 1, 4\]"),
        (lambda: Level.from_triangles(SQUARE, [(0, 1, -1)]), LevelError, "numbered from 0"),
        (lambda: Level.from_triangles(SQUARE, [(0, 1, 2.5)]), LevelError, "numbered from 0"),
        (lambda: Level.from_triangles(SQUARE, [(0, 1, 2, 3)]), LevelError, r"shape \(1, 4\)"),
        (lambda: Level.from_triangles(SQUARE, []), LevelError, "no triangles"),
        (lambda: Level.from_triangles(SQUARE, [(0, 1, 1)]), LevelError, "points or lines"),
        (lambda: Level.from_triangles(np.array(SQUARE) * 1e6, HALVES), LimitError, "10,000 km across"),
        (lambda: Level.from_boxes([]), LevelError, "no boxes"),
        (lambda: Level.from_boxes([((0, 0, 1), (1, 1, 0))]), LevelError, "lowest corner first"),
        (lambda: Level.from_boxes([(0, 0, 0), (1, 1, 1)]), LevelError, "pairs"),
        (lambda: Level.from_heights([1, 2, 3]), LevelError, "at least 2 by 2"),
        (lambda: Level.from_heights(np.zeros((2400, 2400))), LimitError, "limit is 10,000,000"),
        (lambda: Level.from_triangles(SQUARE, HALVES).with_(volumes=["water"]), UsageError, "list of Volume"),
        (lambda: Level("arena.obj"), UsageError, r"Level\.load"),
    ],
)
def test_what_cannot_be_a_level_is_refused(make, error, message):
    with pytest.raises(error, match=message):
        make()
