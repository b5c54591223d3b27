"""Duel: learning agents who act at random, and what one more of their worlds costs.

A peer's `Entry()` has `step()`, which acts, resets what has ended, and gives how many of its `agents` were alive.
It is timed over its `steps`, and then its `deaths` and `episodes` say how many of each there have been.
"""

import time
from functools import partial

import numpy as np
import pytest
from pytest_benchmark.fixture import BenchmarkFixture

from benchmarks.peers import Peer, each_peer
from benchmarks.scenes.duel import WORLDS, RandomDuels, duel_worlds
from benchmarks.settings import CORES, size
from benchmarks.timing import interleave, time_call


@each_peer("duel", laps=3)
@pytest.mark.benchmark(group="Duel")
def test_duel(benchmark: BenchmarkFixture, peer: Peer) -> None:
    entry = peer.load()()
    living = benchmark.pedantic(lambda: sum(entry.step() for _ in range(entry.steps)))
    assert entry.deaths > 0, "Nobody died."
    assert entry.episodes > 0, "No episode ended."
    ns = benchmark.stats["median"] * 1e9
    benchmark.extra_info.update(items=entry.agents, ns=ns / (entry.agents * entry.steps), living_ns=ns / living)


@pytest.mark.skipif(CORES < 2, reason="There is only one core.")
@pytest.mark.benchmark(group="Duel on two threads")
def test_two_threads(benchmark: BenchmarkFixture) -> None:
    duels = [RandomDuels(threads) for threads in (1, 2)]
    one, two = interleave(benchmark, size(100, quick=5), *(partial(time_call, each.step) for each in duels))
    last = [each.step().observations for each in duels]
    assert np.array_equal(*last), "Two threads gave other results."
    benchmark.extra_info.update(speed_up=float(np.median(one / two)))


def resident_bytes() -> int:
    try:
        with open("/proc/self/status") as status:
            return next(int(line.split()[1]) * 1024 for line in status if line.startswith("VmRSS"))
    except OSError:
        pytest.skip("The memory in use is read from /proc, which only Linux has.")


@pytest.mark.benchmark(group="One more world")
def test_one_more_world(benchmark: BenchmarkFixture) -> None:
    def make(worlds: int) -> tuple[float, float, object]:
        """The seconds to make them, and their bytes once they have been stepped."""
        before = resident_bytes()
        start = time.perf_counter()
        envs = duel_worlds(worlds)
        seconds = time.perf_counter() - start
        random = np.random.default_rng(0)
        for _ in range(3):
            envs.step(random.uniform(-1, 1, (*envs.active.shape, len(envs.action_names))))
        return seconds, resident_bytes() - before, envs

    more = 16 * WORLDS  # so many that memory which was freed before hides little of theirs
    _, one, many = (make(worlds) for worlds in (1, 1, 1 + more))
    duels = RandomDuels(threads=1)

    def reset_and_play() -> list[float]:
        return [time_call(duels.envs.reset), np.mean([time_call(duels.step) for _ in range(10)])]

    reset, step = np.median(interleave(benchmark, 5, reset_and_play)[0].reshape(-1, 2), axis=0) / WORLDS * 1e9
    making = (many[0] - one[0]) / more * 1e9
    benchmark.extra_info.update(ns=making, bytes_each=(many[1] - one[1]) / more, reset_ns=reset, step_ns=step)
