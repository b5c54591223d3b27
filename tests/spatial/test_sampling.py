import numpy as np
import pytest

from warband.errors import LevelError, LimitError, UsageError
from warband.spatial import Level, battlefield, neighbour_pairs

FLOOR = ((-10, -10, -1), (10, 10, 0))
ROCK = ((-4, -4, -0.5), (4, 4, 5))


def with_flipped_faces(level, flipped):
    faces = level.faces.copy()
    faces[flipped] = faces[flipped, ::-1]
    return Level.from_triangles(level.vertices, faces)


def without(level, unwanted):
    return Level.from_triangles(level.vertices, level.faces[~unwanted(level.triangles)])


def slope(degrees):
    return Level.from_heights(np.tile(np.arange(2) * 20 * np.tan(np.radians(degrees)), (2, 1)), cell=20)


def assert_on_floor_and_rock(points):
    on_rock = np.abs(points[:, :2]).max(axis=1) <= 4
    np.testing.assert_allclose(points[:, 2], np.where(on_rock, 5, 0), atol=1e-9)
    assert on_rock.mean() == pytest.approx(64 / (64 + 400 - 8.68**2), abs=0.02)


def test_samples_are_even_by_area_however_the_floor_is_cut_up():
    tiles = [((x, y, -1), (x + 1, y + 1, 0)) for x in range(10) for y in range(10)]
    points = Level.from_boxes([*tiles, ((10, 0, -1), (40, 10, 0))]).sample(40_000)
    counts, _, _ = np.histogram2d(*points[:, :2].T, bins=(8, 2), range=((0, 40), (0, 10)))
    assert np.abs(counts - 2500).max() < 200
    assert points[:100, 0].std() > 8  # and in no order


def test_a_seed_gives_the_same_places():
    level = Level.from_boxes([FLOOR, ROCK])
    assert np.array_equal(level.sample(50, seed=3), Level.from_boxes([FLOOR, ROCK]).sample(50, seed=3))
    assert not np.array_equal(level.sample(50, seed=3), level.sample(50, seed=4))
    assert level.sample(0).shape == (0, 3)


@pytest.mark.parametrize("flipped", [slice(0), slice(None), slice(12, None), slice(1, None, 5)])
def test_nobody_is_put_inside_a_solid_however_it_is_wound(flipped):
    assert_on_floor_and_rock(with_flipped_faces(Level.from_boxes([FLOOR, ROCK]), flipped).sample(5000))


def test_nor_inside_solids_that_overlap_or_are_repeated():
    halves = [((-4, -4, -0.5), (4, 4, 3)), ((-4, -4, -0.5), (4, 4, 5)), ((-1, -1, 0.2), (1, 1, 2.5))]
    assert_on_floor_and_rock(Level.from_boxes([FLOOR, FLOOR, ROCK, *halves]).sample(5000))


def test_nor_inside_a_rock_with_no_bottom():
    level = without(Level.from_boxes([FLOOR, ROCK]), lambda corners: (corners[..., 2] == -0.5).all(axis=1))
    assert_on_floor_and_rock(level.sample(5000))


@pytest.mark.parametrize("has_door", [False, True])
def test_a_room_that_faces_inwards_is_stood_in_and_not_on(has_door):
    room = with_flipped_faces(Level.from_boxes([((0, 0, 0), (8, 8, 3))]), slice(None))
    level = without(room, lambda corners: (corners[..., 0] == 0).all(axis=1) & has_door)
    np.testing.assert_allclose(level.sample(500)[:, 2], 0, atol=1e-9)


def test_a_slab_or_a_sheet_that_is_inside_out_is_still_a_floor():
    for level in (Level.from_boxes([FLOOR]), Level.from_heights(np.zeros((5, 5)))):
        np.testing.assert_allclose(with_flipped_faces(level, slice(None)).sample(100)[:, 2], 0, atol=1e-9)


def test_there_is_floor_under_a_bridge_only_with_headroom():
    level = Level.from_boxes([FLOOR, ((-10, -10, 1.5), (10, 10, 2))])
    assert set(level.sample(200)[:, 2].round(6)) == {2}
    assert set(level.sample(200, height=1.2)[:, 2].round(6)) == {0, 2}


def test_the_walkable_angle_divides_floor_from_cliff():
    level = slope(44)
    feet = level.sample(100)
    np.testing.assert_allclose(
        level.sweep_capsules(feet + np.array([0, 0, 0.1]), (0, 0, -1))["fraction"], 0.1, atol=1e-5
    )
    with pytest.raises(LevelError, match=r"no surface slopes by 44\.765 degrees or less"):
        slope(46).sample(1)
    assert len(slope(46).sample(5, walkable_angle_deg=50)) == 5


@pytest.mark.parametrize("name", ["recast/nav_test.obj", "recast/dungeon.obj"])
def test_samples_of_real_levels_fit_and_stand(data_file, name):
    level = Level.load(data_file(name))
    feet = level.sample(3000)
    below = level.sweep_capsules(feet, (0, 0, -0.01))
    assert (below["found"] & (below["depth"] == 0) & (below["face_normal"][:, 2] > 0.7)).all()


def test_spacing_keeps_bodies_apart_until_the_level_is_full():
    level = battlefield(2000)
    assert len(neighbour_pairs(level.sample(1000, spacing=0.7), 0.699)) == 0
    with pytest.raises(LimitError, match=r"holds about 2,\d\d\d bodies 0.7 m apart, and 100,000 were asked for"):
        level.sample(100_000, spacing=0.7)


def test_the_recovery_anchor_is_the_standing_place_nearest_the_middle():
    np.testing.assert_allclose(Level.from_boxes([FLOOR, ((-2, -2, 3), (2, 2, 4))]).recovery_anchor, 0, atol=1e-9)
    moat = Level.from_boxes([((-10, -10, -1), (-3, 10, 0)), ((5, -10, -1), (10, 10, 0))])
    np.testing.assert_allclose(moat.recovery_anchor, (-3, 0, 0), atol=0.3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"n": -1}, "n is -1"),
        ({"n": 2.5}, "whole number"),
        ({"n": 10**12}, "the limit is 20,000,000"),
        ({"n": 1, "seed": -1}, "seed is -1"),
        ({"n": 1, "radius": float("nan")}, "radius is nan"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(UsageError, match=message):
        Level.from_boxes([FLOOR]).sample(**arguments)
