"""The scenario `battle`: against the baseline, the number of threads and the number of agents."""

from functools import partial

import numpy as np
import pytest
from pytest_benchmark.fixture import BenchmarkFixture

import warband as wb
from benchmarks.bare_crowd import measure_baseline
from benchmarks.settings import CORES, size
from benchmarks.timing import interleave, tick_seconds, time_call

AGENTS = size(100_000, quick=2_000)
TICKS = 600
RATE = 60
ROUNDS = size(20, quick=4)
THREADS = [1, 2, *(threads for threads in (4, 8, 16) if threads <= CORES)]
AGENT_COUNTS = [16, 100, 1_000, *size([10_000, 100_000, 1_000_000], quick=[10_000])]
FIRST_TICKS = 256  # the rows are sorted every 128
MIN_EVENT_RATES = {"strike": 10, "hit": 5, "kill": 1, "dash": 3, "jump": 3, "mounted": 0.5, "dismounted": 0.5}


def battle(agents: int, threads: int = 1) -> wb.Simulation:
    return wb.Scenario.load("battle", agents=agents).start(threads)


@pytest.fixture(scope="module", autouse=True)
def _with_everything_compiled() -> None:
    """Run a whole battle first, as some kernels are compiled only when it is under way."""
    battle(1_000, threads=2).step(TICKS)


def rate_of(event: str, sim: wb.Simulation, agents: int) -> float:
    """Events a second for each hundred agents."""
    return sim.event_counts()[event] / (sim.tick / RATE) / (agents / 100)


def assert_event_rates(sim: wb.Simulation, agents: int) -> None:
    soldiers = sim.crowd()[sim.crowd().kind == "soldier"]
    for event, min_rate in MIN_EVENT_RATES.items():
        assert rate_of(event, sim, agents) >= min_rate, f"There are too few of the event {event}."
    assert soldiers.alive.sum() >= 0.9 * agents, "Too few are alive."
    assert not (soldiers.mode == "nav_walking").any()


def measure_thread_counts(benchmark: BenchmarkFixture, agents: int) -> list[wb.Simulation]:
    sims = [battle(agents, threads) for threads in THREADS]
    baseline, *runs = interleave(
        benchmark, ROUNDS, measure_baseline, *(partial(tick_seconds, sim, TICKS // ROUNDS) for sim in sims)
    )
    assert len({sim.checksum() for sim in sims}) == 1, "The checksum depends on the number of threads."
    benchmark.extra_info.update(
        agents=agents,
        baseline_ns=baseline.mean() * 1e9,
        threads=THREADS,
        ns=[ticks.mean() / agents * 1e9 for ticks in runs],
        p99_to_median=np.percentile(runs[0], 99) / np.median(runs[0]),
        max_to_median=runs[0].max() / np.median(runs[0]),
    )
    return sims


@pytest.mark.benchmark(group="Battle")
def test_battle(benchmark: BenchmarkFixture) -> None:
    sim, *_ = measure_thread_counts(benchmark, AGENTS)
    assert_event_rates(sim, AGENTS)

    def ns_per_agent(seconds: dict[str, float]) -> dict[str, float]:
        return {name: total / TICKS / AGENTS * 1e9 for name, total in seconds.items()}

    benchmark.extra_info.update(stage_ns=ns_per_agent(sim.stage_timings()), system_ns=ns_per_agent(sim.timings()))


@pytest.mark.benchmark(group="Smaller battles")
@pytest.mark.parametrize("agents", size([1_000, 10_000], quick=[500]))
def test_smaller_battles(benchmark: BenchmarkFixture, agents: int) -> None:
    sim, *_ = measure_thread_counts(benchmark, agents)
    assert rate_of("hit", sim, agents) >= MIN_EVENT_RATES["hit"]


@pytest.mark.benchmark(group="A tick of 16")
def test_a_tick_of_sixteen(benchmark: BenchmarkFixture) -> None:
    sim = battle(16)
    baseline, runs = interleave(
        benchmark, 5, measure_baseline, lambda: time_call(lambda: [sim.step() for _ in range(TICKS)])
    )
    assert min(rate_of(event, sim, 16) for event in ("strike", "hit", "kill")) > 0
    benchmark.extra_info.update(ns=np.median(runs) / TICKS * 1e9, baseline_ns=np.median(baseline) * 1e9)


@pytest.mark.benchmark(group="Agents")
def test_agents(benchmark: BenchmarkFixture) -> None:
    """The same first ticks at each size, as a whole run of the largest would take minutes."""
    sims = [battle(agents) for agents in AGENT_COUNTS]
    rounds = 16
    runs = [np.array(tick_seconds(sim, FIRST_TICKS)) for sim in sims[:-2]]  # interleaving would evict these
    runs += interleave(benchmark, rounds, *(partial(tick_seconds, sim, FIRST_TICKS // rounds) for sim in sims[-2:]))
    for sim, agents in zip(sims, AGENT_COUNTS, strict=True):
        assert rate_of("hit", sim, agents) >= (MIN_EVENT_RATES["hit"] if agents >= 1_000 else 1)
        assert sim.crowd().alive.sum() >= 0.75 * agents
    ns = [ticks.mean() / agents * 1e9 for ticks, agents in zip(runs, AGENT_COUNTS, strict=True)]
    benchmark.extra_info.update(agents=AGENT_COUNTS, ticks=FIRST_TICKS, ns=ns)
