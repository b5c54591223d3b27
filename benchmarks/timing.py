"""Timing helpers over pytest-benchmark. All use the wall clock."""

import time
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pytest_benchmark.fixture import BenchmarkFixture

import warband as wb

SECONDS_PER_LAP = 0.1
MAX_ROUNDS = 100


def time_call(work: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def tick_seconds(sim: wb.Simulation, ticks: int) -> list[float]:
    """The seconds that each tick takes, when called from Python."""
    return [time_call(sim.step) for _ in range(ticks)]


def repeat(
    benchmark: BenchmarkFixture, work: Callable[[], object], items: int, before: Callable[[], None] = lambda: None
) -> int:
    """Record the median time of `work` for one of its items, after a warm-up. Returns how often it ran in all."""
    warm_ups = [time_call(before) + time_call(work)]
    if warm_ups[0] < 5:  # it may have loaded or compiled code, and so says little of the rest
        warm_ups.append(time_call(before) + time_call(work))
    rounds = 1 if warm_ups[-1] > 1 else min(max(round(SECONDS_PER_LAP / warm_ups[-1]), 3), MAX_ROUNDS)
    benchmark.pedantic(work, setup=before, rounds=rounds)
    benchmark.extra_info.update(items=items, ns=benchmark.stats["median"] / items * 1e9)
    return len(warm_ups) + rounds


def interleave(
    benchmark: BenchmarkFixture, rounds: int, *measures: Callable[[], ArrayLike]
) -> list[NDArray[np.float64]]:
    """Call each in turn, so that all meet the same changes in the machine's speed. Returns what each one measured.

    pytest-benchmark's own table shows the time of the last.
    """
    results: list[list[ArrayLike]] = [[] for _ in measures]

    def all_but_the_last() -> None:
        for measure, result in zip(measures[:-1], results, strict=False):
            result.append(measure())

    benchmark.pedantic(lambda: results[-1].append(measures[-1]()), setup=all_but_the_last, rounds=rounds)
    return [np.ravel(each) for each in results]
