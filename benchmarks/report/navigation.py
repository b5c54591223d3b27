"""The page's section on navigation: crowds that follow routes, and single paths."""

from collections.abc import Callable, Iterator
from functools import partial
from types import SimpleNamespace

from benchmarks.report.results import Results, text_or_reason
from benchmarks.report.text import duration, number, table
from benchmarks.settings import MAP_FILES, WARBAND, on_map

CROWD_WORKLOADS = [
    on_map(workload, name) for workload in ("Errands", "Horde by `go_to`", "Horde by `chase`") for name in MAP_FILES
] + ["Building"]
PATH_WORKLOADS = [on_map("Paths", name) for name in MAP_FILES]

Columns = dict[str, Callable[[SimpleNamespace], str]]

CROWD_COLUMNS: Columns = {
    "Mean tick": lambda run: number(run.ns / run.baseline_ns),
    "Worst tick": lambda run: number(run.worst_ns / run.baseline_ns),
    "The worst tick's time": lambda run: f"{duration(run.worst_ns * run.items)} for {run.items:,} agents",
    "On their way": lambda run: f"{run.on_way:.1%}",
}
PATH_COLUMNS: Columns = {
    "µs a path": lambda run: number(run.ns / 1000),
    "Bake": lambda run: duration(run.bake_ns),
    "Pairs with a path": lambda run: f"{run.found:.1%}",
}


def navigation(results: Results) -> Iterator[str]:
    def cells(columns: Columns, workload: str, who: str = WARBAND) -> list[str]:
        return [text_or_reason(lambda text=text: text(results.of(workload, who))) for text in columns.values()]

    def length_ratios(map_name: str) -> str:
        run = results.of(on_map("Path lengths", map_name))
        return f"{run.total_ratio:.3f} times in all, and {run.max_ratio:.3f} at most"

    def building() -> str:
        run = results.of("Building")
        return f"{number(run.ns / run.errands_ns)} times that of errands on the same map"

    def one_change() -> str:
        run = results.of("One change")
        return (
            f"{duration(run.ns)}; {duration(run.large_ns)} on a level of {run.area_ratio:.0f} times the area; and "
            f"{duration(run.roofs_ns)} if the roofs are floors, so that jumps on and off the obstacle must be found"
        )

    entrants = results.entrants(*PATH_WORKLOADS) or [WARBAND]
    lengths = (f"{name}: {text_or_reason(partial(length_ratios, name))}." for name in MAP_FILES)
    yield "Ticks are in [baselines](#method) for each agent, on one thread. They include the orders, but not the bake."
    yield table(["Work", *CROWD_COLUMNS], ([work, *cells(CROWD_COLUMNS, work)] for work in CROWD_WORKLOADS))
    yield f"Building's mean tick: {text_or_reason(building)}. One change, with its call: {text_or_reason(one_change)}."
    yield table(
        ["Work", "Entrant", *PATH_COLUMNS],
        ([work, who, *cells(PATH_COLUMNS, work, who)] for work in PATH_WORKLOADS for who in entrants),
    )
    yield " ".join(["The lengths of Warband's paths, against Detour's.", *(f"On {text}" for text in lengths)])
