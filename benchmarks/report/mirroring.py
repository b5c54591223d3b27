"""The section on a processor that is moved from esper to Warband."""

from collections.abc import Iterator
from functools import partial

from benchmarks.report.results import Results, text_or_reason
from benchmarks.report.text import number, table

WORKLOADS = (
    "Mirroring",
    "Mirroring, with churn",
    "Steering 100",
    "Steering 1,000",
    "Steering 20,000",
    "Steering 20,000, with churn",
)


def mirroring(results: Results) -> Iterator[str]:
    def time(workload: str, figure: str) -> str:
        return number(getattr(results.of(workload), figure))

    def ratio(workload: str, figure: str) -> str:
        return number(results.of(workload).ns / getattr(results.of(workload), figure))

    cells = [(time, "ns"), (time, "esper_ns"), (ratio, "esper_ns"), (time, "floor_ns"), (ratio, "floor_ns")]
    rows = ([work, *(text_or_reason(partial(cell, work, figure)) for cell, figure in cells)] for work in WORKLOADS)
    yield "Nanoseconds for each entity and frame, copying included."
    yield table(["Work", "Moved to Warband", "On esper", "Times esper's", "The floor", "Times the floor"], rows)
