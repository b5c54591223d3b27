"""Hooks that write each test's outcome and figures at once to the journal of `python -m benchmarks`, and a fixture."""

import gc
import os
from collections.abc import Generator, Iterator
from dataclasses import replace
from pathlib import Path

import pytest

from benchmarks import journal
from benchmarks.journal import Outcome, Record
from benchmarks.settings import WARBAND

JOURNAL = Path(name) if (name := os.environ.get("BENCHMARK_JOURNAL")) else None


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    """Deselect the tests that the journal already has, so that a run goes on after a crash."""
    if JOURNAL:
        done = {record.test for record in journal.read(JOURNAL)}
        items[:] = [item for item in items if item.nodeid not in done]


def pytest_collectreport(report: pytest.CollectReport) -> None:
    if JOURNAL and report.failed:
        reason = report.longreprtext.splitlines()[-1].removeprefix("E").strip()
        journal.append(JOURNAL, Record(report.nodeid, "", report.nodeid, WARBAND, Outcome.FAILED, reason))


def pytest_runtest_setup(item: pytest.Function) -> None:
    """Record the test as crashed. Its real outcome replaces that, unless the process dies first."""
    if JOURNAL:
        journal.append(JOURNAL, _unfinished(item))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Function, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if JOURNAL and call.excinfo:
        outcome = Outcome.NOT_RUN if report.skipped else Outcome.FAILED
        reason = str(call.excinfo.value) if report.skipped else call.excinfo.exconly()
        journal.append(JOURNAL, replace(_unfinished(item), outcome=outcome, reason=reason.strip().partition("\n")[0]))
    elif JOURNAL and call.when == "call":
        figures = item.funcargs["benchmark"].extra_info
        peer = item.funcargs.get("peer")
        passed = replace(_unfinished(item), outcome=Outcome.PASSED, reason="", figures=figures)
        journal.append(JOURNAL, replace(passed, version=peer.version()) if peer else passed)
    return report


def _unfinished(item: pytest.Function) -> Record:
    peer = item.callspec.params.get("peer") if hasattr(item, "callspec") else None
    mark = item.get_closest_marker("benchmark")
    return Record(
        test=item.nodeid,
        family=item.path.stem.removeprefix("test_"),
        workload=mark.kwargs["group"] if mark else item.name,
        who=peer.name if peer else WARBAND,
        outcome=Outcome.UNFINISHED,
        reason="The process ended in the middle of it.",
        about=peer.about if peer else "",
    )


@pytest.fixture
def _without_the_garbage_collector() -> Iterator[None]:
    """Disable it, as `timeit` does. Peers that store objects would otherwise pay for scans of the whole heap."""
    gc.disable()
    yield
    gc.enable()
