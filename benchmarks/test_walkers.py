"""Walkers: soldiers at full speed, each turning at 1 to 3 rad/s, for half a second on a real level.

A peer's `Entry(walks)` makes the first `count` of the walks, which is its own choice. It has `reset()`, `run()`, and
`ends()`, which gives where the feet then are.
"""

import numpy as np
import pytest
from pytest_benchmark.fixture import BenchmarkFixture

import warband as wb
from benchmarks.bare_crowd import measure_baseline
from benchmarks.peers import Peer, each_peer
from benchmarks.scenes.walks import Walks, lay_out
from benchmarks.settings import LEVEL
from benchmarks.timing import repeat


@pytest.fixture(scope="module")
def walks() -> Walks:
    if not LEVEL.is_file():
        pytest.skip("The level was not found. Give the path of Recast Navigation's nav_test.obj with --level.")
    return lay_out(wb.Level.load(LEVEL))


@each_peer("walkers", laps=5)
@pytest.mark.benchmark(group="Walkers")
def test_walkers(benchmark: BenchmarkFixture, peer: Peer, walks: Walks) -> None:
    walkers = peer.load()(walks)
    repeat(benchmark, walkers.run, walkers.count * walks.TICKS, walkers.reset)
    ends = np.asarray(walkers.ends())
    assert ends.shape == (walkers.count, 3)
    drops = walks.level.raycast(np.add(ends, (0, 0, 0.5)), np.tile((0, 0, -1), (len(ends), 1))) - 0.5
    unhindered = (walks.starts + walks.velocities().sum(axis=1) / walks.RATE)[: len(ends)]
    standing = (np.abs(drops) < 0.1).mean()  # the rest have run off an edge, or are on a step
    on_course = (np.linalg.norm((ends - unhindered)[:, :2], axis=1) < 0.5).mean()  # the rest have met a wall or a body
    benchmark.extra_info.update(baseline_ns=measure_baseline() * 1e9, standing=standing, on_course=on_course)
    assert standing > 0.6, "Too few end on the floor."
    assert 0.3 < on_course < 0.98, "Too few follow their course, or nothing stops them."
