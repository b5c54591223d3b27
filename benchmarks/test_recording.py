"""What recording costs a small game with a player who steers on every tick, by turns with the same game unrecorded."""

from functools import partial
from pathlib import Path

import numpy as np
import pytest
from pytest_benchmark.fixture import BenchmarkFixture

import warband as wb
from benchmarks.settings import size
from benchmarks.timing import interleave, time_call

AGENTS, ROUNDS, TICKS = 50, size(20, quick=2), 300  # ticks in a turn: a whole number of checksums and writes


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
