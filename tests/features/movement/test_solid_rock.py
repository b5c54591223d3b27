"""Nobody is put inside solid rock, and rooms, caves and open meshes are not taken for it."""

import numpy as np
import pytest

import warband as wb
from tests.features.movement.helpers import GROUND, HEIGHT
from warband.spatial.mesh.builders import TriangleSoup, build_boxes, build_heightfield, merge_soups


def put_by(way, level, places):
    """Where soldiers are a tick after they were put at these places."""
    sim = wb.Simulation(level, features=[], content=[{"kinds": {"soldier": {"blocking": "nobody"}}}])
    start = places if way == "spawn" else np.tile(level.recovery_anchor, (len(places), 1))
    crowd = sim.spawn_many("soldier", at=start)
    if way != "spawn":
        getattr(crowd, way)(places)
    sim.step()
    return crowd.position


def hollow(box):
    vertices, faces = build_boxes([box])
    return TriangleSoup(vertices, faces[:, ::-1])


every_way = pytest.mark.parametrize("way", ["spawn", "teleport", "respawn"])


@every_way
def test_boxes_that_touch_and_overlap(way):
    rng = np.random.default_rng(1)
    lows = rng.integers((-20, -20, 0), (10, 10, 3), (8, 3))
    boxes = np.stack([lows, lows + rng.integers(5, 14, (8, 3))], axis=1)
    level = wb.Level.from_boxes([GROUND, *boxes])

    def in_rock(feet):
        centres = feet[:, None] + (0, 0, HEIGHT / 2)
        return ((centres > boxes[:, 0]) & (centres < boxes[:, 1])).all(axis=2).any(axis=1)

    places = rng.integers((-44, -44, 0), (44, 44, 24), (400, 3)) / 2
    ends = put_by(way, level, places)
    is_free = ~in_rock(places) & ~level.overlap_capsules(places)["found"]
    assert in_rock(places).sum() > 40
    assert not in_rock(ends).any()
    assert ends[is_free] == pytest.approx(places[is_free], abs=0.03)


@every_way
def test_under_a_height_field(way):
    rng = np.random.default_rng(2)
    level = wb.Level.from_heights(rng.uniform(8, 10, (9, 9)), cell=5)
    places = rng.integers((2, 2, -5), (38, 38, 6), (50, 3)).astype(float)
    ends = put_by(way, level, places)
    assert np.isfinite(level.raycast(np.add(ends, (0, 0, 0.5)), (0, 0, -1))).all()
    assert way == "teleport" or ends[:, :2] == pytest.approx(places[:, :2], abs=0.05)


@every_way
def test_caves_rooms_and_open_meshes_have_room(way):
    roof = TriangleSoup(np.array([(-9, 20, 4), (9, 20, 4), (0, 40, 4)], float), np.array([(0, 1, 2)]))
    solids = build_boxes([GROUND, ((10, -10, 0), (30, 10, 20)), ((-32, -2, 0.5), (-28, 2, 5))])
    cave, room = hollow(((14, -6, 4), (26, 6, 9))), hollow(((-40, -10, 0.2), (-20, 10, 6)))
    level = wb.Level.from_triangles(*merge_soups([solids, cave, room, roof]))
    places = np.array([(20, 0, 4), (-24, 0, 0.2), (0, 25, 0), (20, 0, 12), (-30, 0, 1)], float)
    moved = np.linalg.norm(put_by(way, level, places) - places, axis=1) > 0.05
    assert moved.tolist() == [False, False, False, True, True]


def without_faces(soup, *normals):
    a, b, c = np.moveaxis(soup.vertices[soup.faces], 1, 0)
    is_dropped = (np.sign(np.cross(b - a, c - a))[:, None] == normals).all(axis=2).any(axis=1)
    return TriangleSoup(soup.vertices, soup.faces[~is_dropped])


def rock(*boxes):
    return without_faces(build_boxes(boxes), (0, 0, -1))


def sheet(heights, cell):
    """From (-20, -20)."""
    vertices, faces = build_heightfield(heights, cell)
    return TriangleSoup(vertices - (20, 20, 0), faces)


GROUNDS = {
    "slab": build_boxes([GROUND]),
    "quad": sheet(np.zeros((2, 2)), 40),
    "grid that shares its corners": sheet(np.zeros((41, 41)), 1),
    "hills": sheet(np.random.default_rng(0).uniform(0, 1.5, (9, 9)), 5),
}


@every_way
@pytest.mark.parametrize("ground", GROUNDS)
def test_rocks_with_no_underside(way, ground):
    boxes = np.array(
        [
            ((-12, -12, 0), (-4, -4, 6)),
            ((-4, -12, 0), (2, -4, 6)),  # against the first
            ((8, -9, 0), (9, -8, 9)),  # on one cell of the grid
            ((6, 6, -3), (16, 16, 5)),  # sunk
            ((8, 8, 3), (14, 14, 11)),  # sunk in that one
            ((-20, 8, 0), (-12, 20, 7)),  # at the edge
        ]
    )
    level = wb.Level.from_triangles(*merge_soups([GROUNDS[ground], rock(*boxes)]))

    def in_rock(feet):
        centres = feet[:, None] + (0, 0, HEIGHT / 2)
        return ((centres > boxes[:, 0]) & (centres < boxes[:, 1])).all(axis=2).any(axis=1)

    places = np.random.default_rng(3).uniform((-19, -19, 1.6), (19, 19, 10), (400, 3))
    ends = put_by(way, level, places)
    is_free = ~in_rock(places) & ~level.overlap_capsules(places)["found"]
    assert in_rock(places).sum() > 30
    assert not in_rock(ends).any()
    assert ends[is_free] == pytest.approx(places[is_free], abs=0.5)  # it may have been set on a floor
    assert not in_rock(level.sample(2000)).any()


def test_one_who_leaves_an_obstacle_is_not_moved_into_such_a_rock():
    level = wb.Level.from_triangles(*merge_soups([GROUNDS["slab"], rock(((1, -9, 0), (9, 9, 9)))]))
    sim = wb.Simulation(level, features=[])
    sim.add_obstacle((-6, -20, 0), (1.5, 20, 20))
    assert sim.spawn("soldier", at=(0.8, 0, 0)).position[0] < -6


HUT = (-4, -4, 0), (4, 4, 4)
WALLS = [((-4, -4, 0), (4, -3, 3)), ((-4, 3, 0), (4, 4, 3)), ((-4, -3, 0), (-3, 3, 3)), ((3, -3, 2.2), (4, 3, 3))]
FRAME = [((3.8, -4.2, 0), (4.2, -3.8, 4.2)), ((3.8, 3.8, 0), (4.2, 4.2, 4.2)), ((3.8, -4.2, 3.8), (4.2, 4.2, 4.2))]
DOORWAY = without_faces(rock(HUT), (1, 0, 0))
# Each has room at this height over the origin.
BUILDINGS = {
    "a doorway": ([DOORWAY], 0),
    "a doorway in a solid frame": ([DOORWAY, build_boxes(FRAME)], 0),
    "a doorway, under an upper floor": ([DOORWAY, sheet(np.full((2, 2), 4.2), 40)], 0),
    "a room": ([without_faces(hollow(HUT), (0, 0, 1))], 0),
    "a room in a rock": ([without_faces(hollow(HUT), (0, 0, 1)), rock(((-6, -6, 0), (6, 6, 6)))], 0),
    "a canopy": ([rock(((-4, -4, 0.5), (4, 4, 4)))], 0),
    "a dome on walls": ([build_boxes(WALLS), rock(((-3.5, -3.5, 3), (3.5, 3.5, 9)))], 4),
    "a cellar under a rock": ([sheet(np.full((2, 2), 3), 40), rock(((-4, -4, 3), (4, 4, 9)))], 0),
}


@pytest.mark.parametrize("building", BUILDINGS)
def test_buildings_with_no_underside_have_room(building):
    parts, height = BUILDINGS[building]
    level = wb.Level.from_triangles(*merge_soups([GROUNDS["slab"], *parts]))
    assert put_by("spawn", level, np.array([(0, 0, height)], float))[0] == pytest.approx((0, 0, height), abs=0.05)


@every_way
@pytest.mark.parametrize("precision", [np.float32, np.float64])
def test_a_computed_dome_whose_pole_and_seam_differ_by_rounding(way, precision):
    turn, rise = np.meshgrid(*(np.linspace(0, end, 13, dtype=precision) for end in (2 * np.pi, np.pi / 2)))
    vertices = 6 * np.stack([np.cos(rise) * np.cos(turn), np.cos(rise) * np.sin(turn), np.sin(rise)], axis=2)
    corners = np.arange(13 * 13).reshape(13, 13)[:-1, :-1].reshape(-1, 1)
    dome = TriangleSoup(vertices.reshape(-1, 3), np.add(corners, (0, 1, 14, 0, 14, 13)).reshape(-1, 3))
    level = wb.Level.from_triangles(*merge_soups([build_boxes([GROUND]), dome]))
    ends = put_by(way, level.with_(recovery_anchor=(20, 0, 0)), np.array([(0, 0, 0), (2, 0, 0), (1, -3, 0.3)]))
    assert (np.linalg.norm(ends, axis=1) > 5.5).all()


def test_all_the_floor_of_a_building_with_one_narrow_door_is_floor():
    hall = without_faces(build_boxes([((-8, -8, 0), (8, 8, 4))]), (0, 0, -1), (1, 0, 0))
    panels = [(-8, 2, 0), (3, 8, 0), (2, 3, 2.3)]
    corners = [[(8, left, low), (8, right, low), (8, right, 4), (8, left, 4)] for left, right, low in panels]
    faces = (4 * np.arange(3).reshape(-1, 1, 1) + [(0, 1, 2), (0, 2, 3)]).reshape(-1, 3)
    front = TriangleSoup(np.reshape(corners, (-1, 3)).astype(float), faces)
    level = wb.Level.from_triangles(*merge_soups([build_boxes([GROUND]), hall, front]))
    places = [(x, y) for x in (-6, 0, 5) for y in (-6, 0, 5)]
    assert wb.Simulation(level, features=[]).spawn_many("soldier", places).position[:, 2] == pytest.approx(0, abs=0.01)
    points = level.sample(20_000)
    heights = points[(abs(points[:, :2]) < 7).all(axis=1), 2]
    assert (heights < 1).mean() == pytest.approx(0.5, abs=0.1)
