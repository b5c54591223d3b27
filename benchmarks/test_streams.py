"""Streams: avoidance in a crowd. A time counts only with a progress of 1.0 m/s or more and no overlap above 5 cm.

A peer's `Entry(starts, directions)` has `step(ticks)`, and `positions()`, which gives an (n, 2) array.
"""

import math

import numpy as np
import pytest
from pytest_benchmark.fixture import BenchmarkFixture

from benchmarks.bare_crowd import measure_baseline
from benchmarks.peers import Peer, each_peer
from benchmarks.scenes.streams import HALF_WIDTH, RADIUS, RATE, SPEED, Floats, lay_out

WARM_UP = 120
TICKS = 240
BATCH = 12


def deepest_overlap(points: Floats) -> float:
    """The deepest overlap of any two agents in metres, by sweep and prune along X."""
    points = points[np.argsort(points[:, 0])]
    min_distance = math.inf
    for stride in range(1, len(points)):
        offsets = points[stride:] - points[:-stride]
        min_distance = min(min_distance, np.hypot(*offsets.T).min())
        if offsets[:, 0].min() > 2 * RADIUS:
            break
    return max(2 * RADIUS - min_distance, 0.0)


@each_peer("streams", laps=3)
@pytest.mark.benchmark(group="Streams")
def test_streams(benchmark: BenchmarkFixture, peer: Peer) -> None:
    starts, directions = lay_out()
    crowd = peer.load()(starts, directions)
    overlaps = []
    crowd.step(WARM_UP)
    before = crowd.positions()

    def record_overlap(_: int) -> None:
        overlaps.append(deepest_overlap(crowd.positions()))

    benchmark.pedantic(crowd.step, (BATCH,), teardown=record_overlap, rounds=TICKS // BATCH)
    among_all_four = np.abs(starts).max(axis=1) < HALF_WIDTH - 2 * SPEED * (WARM_UP + TICKS) / RATE
    progress = ((crowd.positions() - before) * directions).sum(axis=1)[among_all_four].mean() * RATE / TICKS
    assert progress >= 1.0, "They make too little progress."
    assert max(overlaps) <= 0.05, "They walk through each other."
    ns = benchmark.stats["mean"] / BATCH / len(starts) * 1e9
    benchmark.extra_info.update(
        items=len(starts), ns=ns, baseline_ns=measure_baseline() * 1e9, progress=progress, overlap=max(overlaps)
    )
