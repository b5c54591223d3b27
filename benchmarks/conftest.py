"""Times on a shared machine vary twofold, so each run ends with a table of ratios between times that it measured."""

import time
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import pytest

from benchmarks.bare_crowd import unit_b

OURS = "warband"
_SECONDS = pytest.StashKey[defaultdict[str, dict[str, float]]]()  # by workload, then by who did it


def pytest_configure(config: pytest.Config) -> None:
    config.stash[_SECONDS] = defaultdict(dict)


@pytest.fixture(scope="session")
def b() -> float:
    """The unit B, in seconds."""
    return unit_b()


@pytest.fixture
def record(request: pytest.FixtureRequest) -> Callable[[str, str, float], None]:
    """`record(workload, who, seconds)` puts the time of one item in the table. `who` is "warband" or a peer."""

    def note(workload: str, who: str, seconds: float) -> None:
        request.config.stash[_SECONDS][workload][who] = seconds

    return note


@pytest.fixture
def compare(benchmark: Any, record: Callable[[str, str, float], None]) -> Callable[..., Any]:
    """Benchmarks `work(*setup())` and records its least processor time for one of `items`. Returns its last result."""

    def run(
        workload: str, who: str, items: int, work: Callable[..., Any], setup: Callable[[], Any] = tuple, rounds: int = 9
    ) -> Any:
        times = []

        def timed(*arguments: Any) -> Any:
            began = time.process_time()
            result = work(*arguments)
            times.append(time.process_time() - began)
            return result

        benchmark.group = workload
        result = benchmark.pedantic(timed, setup=lambda: (setup(), {}), rounds=rounds)
        record(workload, who, min(times) / items)
        return result

    return run


def pytest_terminal_summary(terminalreporter: Any, config: pytest.Config) -> None:
    if workloads := config.stash.get(_SECONDS, None):
        terminalreporter.section("nanoseconds for each item, beside the peers")
        for workload, seconds in workloads.items():
            ours = seconds.get(OURS)
            peers = [f"{who} {each * 1e9:,.2f}{_ratio(ours, each)}" for who, each in seconds.items() if who != OURS]
            terminalreporter.line(f"{workload:<26}{f'{ours * 1e9:,.2f}' if ours else '-':>10}   {'; '.join(peers)}")


def _ratio(ours: float | None, theirs: float) -> str:
    if not ours or not theirs:
        return ""
    return f" (we are {theirs / ours:,.1f}x faster)" if theirs > 2 * ours else f" (we take {ours / theirs:.2f}x)"
