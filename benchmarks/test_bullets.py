"""Bullets: each counts the enemies within a metre of it, on every tick, while all of them move.

A peer's `Entry(bullets, enemies)` is given a `Swarm` of each. It has `step()`, which is timed, and then `counts()` and
`positions()`, which give each bullet's latest count, and the places of the bullets and of the enemies.
"""

import numpy as np
import pytest
from pytest_benchmark.fixture import BenchmarkFixture

from benchmarks.peers import Peer, each_peer
from benchmarks.scenes.bullets import DT, RADIUS, swarms
from benchmarks.timing import repeat

CHECKED = 1000  # bullets


@each_peer("bullets", laps=5)
@pytest.mark.benchmark(group="Bullets")
def test_bullets(benchmark: BenchmarkFixture, peer: Peer) -> None:
    bullets, enemies = swarms()
    entry = peer.load()(bullets, enemies)
    ticks = repeat(benchmark, entry.step, len(bullets.positions))

    now = [np.asarray(each, float) for each in entry.positions()]
    for swarm, positions in zip((bullets, enemies), now, strict=True):
        assert np.allclose(positions, swarm.positions + swarm.velocities * DT * ticks, atol=0.01), "Some did not move."
    expected = [np.count_nonzero(((now[1] - each) ** 2).sum(axis=1) <= RADIUS**2) for each in now[0][:CHECKED]]
    assert sum(expected) > 0, "No bullet is near an enemy."
    assert entry.counts()[:CHECKED].tolist() == expected, "The counts are wrong."
