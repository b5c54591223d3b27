"""The calls that a game makes on each frame, for one character and for crowds."""

import time
from collections.abc import Callable
from functools import partial

import numpy as np
import pytest
from pytest_benchmark.fixture import BenchmarkFixture

import warband as wb
from benchmarks.report.frame_calls import CALLS, WORKLOADS
from benchmarks.settings import size
from benchmarks.timing import interleave

AGENTS = size(10_000, quick=1000)
COUNTS = (1, 100, AGENTS)
ROUNDS = size(15, quick=3)
REPEATS = 100  # of a call in each round


def seconds_per_call(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    for _ in range(REPEATS):
        call()
    return (time.perf_counter() - start) / REPEATS


@pytest.mark.parametrize(
    "count",
    [
        pytest.param(count, marks=pytest.mark.benchmark(group=name))
        for name, count in zip(WORKLOADS, COUNTS, strict=True)
    ],
)
def test_frame_calls(benchmark: BenchmarkFixture, count: int) -> None:
    sim = wb.Simulation(wb.Level.from_boxes([((-100, -100, -1), (100, 100, 0))]), features=["mobility", "melee"])
    places = sim.level.sample(AGENTS, spacing=1)
    crowd = sim.spawn_many("soldier", at=places)[:count]
    yaws = np.linspace(1, 2, count)
    who, yaw = (crowd[0], 1.0) if count == 1 else (crowd, yaws)
    sim.step()  # which sorts the rows, so that they are not in the order of the ids
    who.press("jump")
    sim.step()
    calls: dict[str, Callable[[], object]] = {
        "position": lambda: who.position,
        "steer": lambda: who.steer(forward=1, yaw=yaw),
        "press": lambda: who.press("dash"),
        "attribute": lambda: who.attribute("health"),
        "events": lambda: sim.events("ability_started"),
    }
    seconds = interleave(benchmark, ROUNDS, *(partial(seconds_per_call, calls[name]) for name in CALLS))
    assert np.allclose(np.reshape(who.position, (count, 3))[:, :2], places[:count, :2], atol=0.01)
    assert np.all(who.attribute("health") == 100)
    assert sim.events("ability_started").ability.tolist() == ["jump"] * count
    sim.step()
    assert np.allclose(who.yaw, yaws), "They were not steered."
    assert len(sim.events("dash")) == count, "The presses were lost."
    figures = {f"{name}_ns": np.median(each) * 1e9 for name, each in zip(CALLS, seconds, strict=True)}
    benchmark.extra_info.update(items=count, ns=sum(figures.values()) / count, **figures)
