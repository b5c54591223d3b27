"""Nobody is put inside solid rock, and rooms, caves and open meshes are not taken for it."""

import numpy as np
import pytest

import warband as wb
from tests.features.movement.helpers import GROUND, HEIGHT
from warband.spatial.mesh.builders import TriangleSoup, build_boxes, merge_soups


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
