"""Duel: learning agents who act at random, and what one more of their worlds costs.

A peer's `Entry()` has `step()`, which acts, resets what has ended, and gives how many of its `agents` were alive.
It is timed over its `steps`, and then its `deaths` and `episodes` say how many of each there have been.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np
import pytest
from pytest_benchmark.fixture import BenchmarkFixture

from benchmarks.peers import Peer, each_peer
from benchmarks.scenes.duel import WORLDS, RandomDuels, cost_of_a_world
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


@pytest.mark.skipif(sys.platform != "linux", reason="It reads the memory in use from Linux's /proc.")
@pytest.mark.benchmark(group="One more world")
def test_one_more_world(benchmark: BenchmarkFixture) -> None:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:  # here, memory that was freed before would hide theirs
        seconds, bytes_each = pool.submit(cost_of_a_world).result()
    duels = RandomDuels(threads=1)

    def reset_and_play() -> list[float]:
        return [time_call(duels.envs.reset), np.mean([time_call(duels.step) for _ in range(10)])]

    reset, step = np.median(interleave(benchmark, 5, reset_and_play)[0].reshape(-1, 2), axis=0) / WORLDS * 1e9
    benchmark.extra_info.update(ns=seconds * 1e9, bytes_each=bytes_each, reset_ns=reset, step_ns=step)
