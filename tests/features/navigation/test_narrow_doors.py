"""A door or a corridor that a body fits is found at any angle and offset, and one that it does not fit is not."""

import math

import numpy as np
import pytest

import warband as wb

RADII = {"soldier": 0.34, "civilian": 0.2}
DOORS = 24  # in one level, each between two rooms of its own


def rooms_with_doors(random, widths):
    """The level, and for each door a place on either side."""
    triangles, starts, goals = [], [], []
    for number, width in enumerate(widths):
        half = random.choice([0.1, 0.25, 1.5])  # of the wall's thickness
        boxes = [
            ((-5, -3, -1), (5, 3, 0)),
            ((-half, -3, 0), (half, -width / 2, 3)),
            ((-half, width / 2, 0), (half, 3, 3)),
        ]
        angle = random.choice([0, math.pi / 4, random.uniform(0, math.pi)])
        turn = np.array([[math.cos(angle), math.sin(angle), 0], [-math.sin(angle), math.cos(angle), 0], [0, 0, 1]])
        centre = np.array([number % 6 * 24, number // 6 * 24, 0]) + random.uniform(0, (8, 8, 0))
        triangles.append(wb.Level.from_boxes(boxes).triangles @ turn + centre)
        starts.append((-3.5, random.uniform(-2, 2), 0) @ turn + centre)
        goals.append((3.5, random.uniform(-2, 2), 0) @ turn + centre)
    corners = np.concatenate(triangles).reshape(-1, 3)
    return wb.Level.from_triangles(corners, np.arange(len(corners)).reshape(-1, 3)), np.array(starts), np.array(goals)


@pytest.mark.parametrize("kind", list(RADII))
@pytest.mark.parametrize("seed", range(2))
def test_everyone_gets_through_a_door_that_it_fits(kind, seed):
    random = np.random.default_rng(seed)
    level, starts, goals = rooms_with_doors(random, 2 * RADII[kind] + random.uniform(0.02, 0.3, DOORS))
    sim = wb.Simulation(level, features=["navigation", "brains"])
    crowd = sim.spawn_many(kind, starts)
    crowd.go_to(goals)
    sim.step(20 * 60)
    assert crowd.goal_status.tolist() == ["arrived"] * DOORS


@pytest.mark.parametrize("radius", RADII.values())
def test_there_is_no_path_through_a_door_that_is_too_narrow(radius):
    random = np.random.default_rng(0)
    level, starts, goals = rooms_with_doors(random, 2 * radius - random.uniform(0.01, 0.1, DOORS))
    assert level.paths(starts, goals, radius=radius) == [None] * DOORS
