"""The cost of recording a small game whose player steers on every tick, interleaved with the same game unrecorded."""

from functools import partial
from pathlib import Path

import numpy as np
import pytest
from pytest_benchmark.fixture import BenchmarkFixture

import warband as wb
from benchmarks.settings import size
from benchmarks.timing import interleave, time_call

AGENTS = 50
ROUNDS = size(20, quick=2)
TICKS = 300  # in a round: a whole number of checksums and writes


def play(sim: wb.Simulation, hero: wb.Character) -> None:
    for yaw in np.linspace(0, 6, TICKS).tolist():
        hero.steer(forward=1, yaw=yaw)
        sim.step()


@pytest.mark.benchmark(group="Recording")
def test_recording(benchmark: BenchmarkFixture, tmp_path: Path) -> None:
    plain, recorded = sims = [wb.Scenario.load("battle", agents=AGENTS).start() for _ in range(2)]
    games = [partial(time_call, play, sim, sim.spawn("soldier", at=sim.level.sample(1)[0])) for sim in sims]
    with recorded.record(tmp_path / "a.recording"):
        plain_ns, ns = np.median(interleave(benchmark, ROUNDS, *games), axis=1) / TICKS * 1e9
    assert wb.Simulation.replay(tmp_path / "a.recording").checksum() == plain.checksum()
    benchmark.extra_info.update(items=AGENTS, ns=ns, plain_ns=plain_ns)
