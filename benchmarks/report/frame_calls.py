"""The section on the calls that a game makes on each frame."""

from collections.abc import Iterator
from functools import partial

from benchmarks.report.results import Results, text_or_reason
from benchmarks.report.text import duration, table

CALLS = ("position", "steer", "press", "attribute", "events")
WORKLOADS = ("Calls for one character", "Calls for a small crowd", "Calls for a large crowd")


def frame_calls(results: Results) -> Iterator[str]:
    def count(workload: str) -> str:
        return f"{results.of(workload).items:,.0f}"

    def time(workload: str, call: str) -> str:
        return duration(getattr(results.of(workload), f"{call}_ns"))

    def row(workload: str) -> list[str]:
        cells = [partial(count, workload), *(partial(time, workload, call) for call in CALLS)]
        return list(map(text_or_reason, cells))

    yield "The time of one call from Python, on a `Character` and on a `Crowd`. `events` gives one for each character."
    yield table(["Characters", *(f"`{call}`" for call in CALLS)], map(row, WORKLOADS))
