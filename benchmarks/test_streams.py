"""Streams: four interleaved streams crossing at 1.4 m/s, one agent to 2 square metres, beside RVO2.

A time counts only with a progress of 1.0 m/s or more and no overlap above 5 cm. Progress is that of the agents in the
middle, who are among all four streams throughout. RVO2 comes from the package pyrvo.
"""

import math
import time

import numpy as np
import pytest

import warband as wb

SIDE, RATE = 100, 60  # agents along the square; ticks a second
AGENTS = SIDE * SIDE
WARM_UP, TICKS = 120, 240
SPEED, RADIUS, SPACING = 1.4, 0.34, math.sqrt(2)


@pytest.fixture(scope="module")
def streams():
    """Where each starts, and its direction."""
    random = np.random.default_rng(0)
    cells = np.argwhere(np.ones((SIDE, SIDE))) - (SIDE - 1) / 2
    starts = np.pad((cells + random.uniform(-0.25, 0.25, cells.shape)) * SPACING, ((0, 0), (0, 1)))
    return starts, np.array([(1.0, 0, 0), (0, 1, 0), (-1, 0, 0), (0, -1, 0)])[random.integers(0, 4, AGENTS)]


def deepest_overlap(points):
    """By comparing each with those that follow it in order of X, until they are too far apart to touch."""
    points, least = points[np.argsort(points[:, 0]), :2], math.inf
    for ahead in range(1, len(points)):
        offsets = points[ahead:] - points[:-ahead]
        least = min(least, np.hypot(*offsets.T).min())
        if offsets[:, 0].min() > 2 * RADIUS:
            break
    return max(2 * RADIUS - least, 0.0)


def measure(benchmark, streams, step, positions):
    """Report processor time for each agent and tick, which other work on the machine disturbs least."""
    starts, directions = streams
    step(WARM_UP)
    before, seconds, overlaps, batch = positions(), [], [], 12

    def timed():
        began = time.process_time()
        step(batch)
        seconds.append(time.process_time() - began)

    benchmark.pedantic(timed, teardown=lambda: overlaps.append(deepest_overlap(positions())), rounds=TICKS // batch)
    middle = np.abs(starts).max(axis=1) < SIDE * SPACING / 2 - 2 * SPEED * (WARM_UP + TICKS) / RATE
    progress = ((positions() - before) * directions).sum(axis=1)[middle].mean() * RATE / (batch * len(seconds))
    nanoseconds, overlap = float(np.median(seconds)) / batch / AGENTS * 1e9, max(overlaps, default=0.0)
    benchmark.extra_info.update(ns_per_agent=nanoseconds, progress=float(progress), overlap=float(overlap))
    print(f"\n{benchmark.name}: {nanoseconds:,.0f} ns, {progress:.2f} m/s, overlap {overlap * 100:.1f} cm")
    return progress, overlap


@pytest.mark.benchmark(group="streams")
@pytest.mark.parametrize("features", [[], ["navigation"]], ids=["straight", "navigating"])
def test_warband(benchmark, streams, features):
    """The whole tick: avoidance, and movement against the level and the other bodies."""
    starts, directions = streams
    edge = SIDE * SPACING / 2 + 40
    level = wb.Level.from_boxes([((-edge, -edge, -1), (edge, edge, 0))])
    sim = wb.Simulation(level, tick_rate=RATE, features=features)
    crowd = sim.spawn_many("soldier", at=starts, yaw=np.arctan2(directions[:, 1], directions[:, 0]))
    crowd.go_to(starts + directions * 30, speed=SPEED)
    progress, overlap = measure(benchmark, streams, sim.step, lambda: crowd.position)
    assert progress >= 1.0
    assert overlap <= 0.05


@pytest.mark.benchmark(group="streams")
def test_rvo2(benchmark, streams):
    """Its step alone. It sees 10 neighbours within 3 m, and looks 1.5 s ahead."""
    pyrvo = pytest.importorskip("pyrvo")
    rvo = pyrvo.RVOSimulator(1 / RATE, 3.0, 10, 1.5, 1.5, RADIUS, SPEED)
    for start, direction in zip(*streams, strict=True):
        rvo.set_agent_pref_velocity(rvo.add_agent(tuple(start[:2])), tuple(direction[:2] * SPEED))

    def step(ticks):
        for _ in range(ticks):
            rvo.do_step()

    def positions():
        return np.array([(point.x, point.y, 0) for point in map(rvo.get_agent_position, range(AGENTS))])

    progress, _ = measure(benchmark, streams, step, positions)
    assert progress > 0.5
