"""Bodies and levels at the ends of what is allowed, and the same source run as plain Python."""

import json
import math

import numpy as np
import pytest

import warband as wb
from tests.features.movement.helpers import boxes, run, simulate, spawn_runner, stairs
from warband.components.terrain import Terrain
from warband.ecs import Point
from warband.errors import ContentError
from warband.spatial import Capsule


@pytest.mark.parametrize(("radius", "height"), [(0.05, 0.1), (0.05, 2), (1.2, 2.4), (5, 20)])
def test_bodies_of_any_size_walk_step_and_stop_at_a_wall(radius, height):
    level = boxes(((7, -50, 0), (50, 50, 0.04)), ((15, -50, 0), (15.02, 50, 30)))
    sim, body = spawn_runner(level, kind={"radius": radius, "height": height})
    run(sim, 3)
    assert body.position == pytest.approx([15 - radius, 0, 0.04], abs=1e-3)


def test_a_floor_of_centimetre_triangles_is_walked_at_full_speed():
    level = wb.Level.from_heights(np.random.default_rng(0).uniform(0, 0.01, (40, 300)), cell=0.03)
    sim, body = spawn_runner(level, at=(level.bounds[0, 0] + 0.5, level.bounds[:, 1].mean(), 0.02))
    start = body.position[0]
    run(sim, 1)
    assert body.position[0] - start == pytest.approx(5.17, abs=0.02)
    assert len(sim.events("mode_changed")) == 0


def test_a_pile_of_thousands_on_one_spot_spreads_out(flat_level):
    sim = simulate(flat_level)
    crowd = sim.spawn_many("dummy", at=np.zeros((3000, 3)))
    sim.step(30)
    assert np.linalg.norm(crowd.position, axis=1).mean() > 0.3
    sim.validate()


@pytest.mark.parametrize(("key", "value"), [("walkable_angle_deg", 90), ("walk_speed", -1), ("floor_gap", 0.03)])
def test_a_setting_out_of_range_is_named(flat_level, key, value):
    with pytest.raises(ContentError, match=key):
        simulate(flat_level, **{key: value})


def test_a_standing_place_is_found_on_stairs_and_not_over_a_cliff():
    def standing_place(level, x, z):
        return simulate(level).world.resource(Terrain).find_standing_place(Capsule(Point(x, 0, z), 0.34, 1.76), 0.0)

    assert standing_place(stairs(0.3, 0.4), 1.72, 0).found
    cliff = boxes(((2, -9, 0), (9, 9, 5)))
    assert (standing_place(cliff, 3, 5.4).found, standing_place(cliff, 3, 5.4).position.z) == (True, pytest.approx(5))
    assert not standing_place(cliff, 1.72, 5).found
    assert not standing_place(cliff, 1.9, 0).found


COURSE = """
    import json
    import warband as wb

    level = wb.Level.from_boxes([((-9, -9, -1), (30, 9, 0)), ((1, -9, 0), (30, 9, 0.3)), ((-9, 1, 0), (30, 2, 3))])
    sim = wb.Simulation(level, tick_rate=20, features=[])
    pair = sim.spawn_many("dummy", at=[(0, 0, 0), (0, -0.5, 0)], yaw=0.5)
    pair.steer(forward=[1, 0.5])
    sim.step(15)
    pair.launch((0, 0, 2))
    pair[0].start_motion("constant", 0.2, velocity=(20, 0, 0))
    sim.step(15)
    print(json.dumps(pair.position.tolist()))
"""


def test_plain_python_moves_bodies_as_compiled_code_does(run_python, monkeypatch):
    compiled = json.loads(run_python(COURSE))
    monkeypatch.setenv("WARBAND_DEBUG", "1")
    assert np.array(json.loads(run_python(COURSE))) == pytest.approx(np.array(compiled), abs=1e-3)
    assert math.dist(compiled[0], (0, 0, 0)) > 8
