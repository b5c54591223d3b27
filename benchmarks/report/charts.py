"""The charts. Each function gives a figure, or raises `MissingResult` where the run has nothing to draw."""

import math
from contextlib import suppress
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke
from matplotlib.ticker import NullLocator

from benchmarks.report.results import MissingResult, Results
from benchmarks.report.text import duration, number
from benchmarks.settings import GAMEPLAY_FAMILIES, WARBAND

BLUE, GREY, RED = "#0068c9", "#8a8f98", "#de3c28"
WIDTH = 11
COLUMNS = 3
SYSTEMS_SHOWN = 14
LABEL = {"textcoords": "offset points", "fontsize": 9, "path_effects": [withStroke(linewidth=3, foreground="white")]}


def draw_all(results: Results, folder: Path) -> dict[str, str]:
    """Save each chart that has data, and return its Markdown. Charts of earlier runs are deleted."""
    charts = {
        "scaling": ("The cost of battle against agents and against threads", plot_scaling),
        "systems": ("Where a tick of battle goes", plot_systems),
        "gameplay": ("Gameplay beside its peers", lambda results: plot_peers(results, *GAMEPLAY_FAMILIES)),
        "engine": ("The engine beside its peers", lambda results: plot_peers(results, "core")),
    }
    drawn = {}
    for name, (title, draw) in charts.items():
        path = folder / f"performance-{name}.png"
        path.unlink(missing_ok=True)
        with suppress(MissingResult):
            draw(results).savefig(path, dpi=100)
            drawn[name] = f"![{title}]({path.name})"
    return drawn


def format_tick(value: float, _position: int | None = None) -> str:
    """An axis label: 0.1, 100, 10k, 1M."""
    return f"{value:,.10g}".replace(",000,000", "M").replace(",000", "k")


def make_panels(count: int, height: float) -> tuple[Figure, list[Axes]]:
    """A figure with a grid of `count` panels. `height` is that of a row, in inches."""
    rows = math.ceil(count / COLUMNS)
    columns = min(count, COLUMNS)
    figure = Figure((WIDTH, rows * height), layout="constrained")
    panels = [figure.add_subplot(rows, columns, index + 1) for index in range(count)]
    for axes in panels:
        axes.spines[["top", "right"]].set_visible(False)
        axes.tick_params(labelsize=9)
    return figure, panels


def plot_peers(results: Results, *families: str) -> Figure:
    times_by_workload = {
        workload: times for workload in results.workloads(*families) if (times := results.times(workload))
    }
    if not times_by_workload:
        raise MissingResult
    max_entrants = max(map(len, times_by_workload.values()))
    figure, panels = make_panels(len(times_by_workload), height=0.9 + 0.22 * max_entrants)
    all_ns = [ns for times in times_by_workload.values() for ns in times.values()]
    for axes, (workload, times) in zip(panels, times_by_workload.items(), strict=True):
        for row, (who, ns) in enumerate(times.items()):
            axes.plot(ns, row, "o", color=BLUE if who == WARBAND else GREY)
            axes.annotate(number(ns), (ns, row), (6, 0), va="center", **LABEL)
        axes.set_yticks(range(len(times)), list(times))
        axes.set(xscale="log", xlim=(min(all_ns) / 2, max(all_ns) * 25), ylim=(max_entrants - 0.4, -0.6))
        axes.xaxis.set(major_formatter=format_tick, minor_locator=NullLocator())
        axes.grid(axis="y", color="#eeeeee")
        axes.set_title(workload, loc="left", fontsize=10, fontweight="bold")
    figure.supxlabel("Nanoseconds for each, on a logarithmic scale. Further left is faster.", fontsize=10)
    return figure


def plot_scaling(results: Results) -> Figure:
    figure, panels = make_panels(3, height=3.6)
    for axes, draw in zip(panels, (plot_tick_time, plot_cost_per_agent, plot_speed_up), strict=True):
        try:
            draw(axes, results)
        except MissingResult:
            axes.remove()
    if not figure.axes:
        raise MissingResult
    return figure


def plot_tick_time(axes: Axes, results: Results) -> None:
    run = results.of("Agents")
    tick_ns = [ns * agents for ns, agents in zip(run.ns, run.agents, strict=True)]
    plot_by_agent_count(axes, run.agents, [ns / 1e6 for ns in tick_ns], list(map(duration, tick_ns)))
    axes.set(title=f"The mean of the first {run.ticks} ticks", ylabel="Milliseconds, on one thread", yscale="log")
    axes.yaxis.set(major_formatter=format_tick, minor_locator=NullLocator())
    axes.axhline(1000 / 60, color=RED, linewidth=1)
    axes.annotate("60 Hz", (0, 1000 / 60), (4, 3), xycoords=("axes fraction", "data"), color=RED, **LABEL)


def plot_cost_per_agent(axes: Axes, results: Results) -> None:
    run = results.of("Agents")
    plot_by_agent_count(axes, run.agents, run.ns, list(map(number, run.ns)))
    axes.set(title="Each agent's share of it", ylabel="Nanoseconds", ylim=(0, 1.15 * max(run.ns)))


def plot_speed_up(axes: Axes, results: Results) -> None:
    runs = results.all_sizes("Battle") + results.all_sizes("Smaller battles")[::-1]
    if not runs:
        raise MissingResult
    threads = runs[0].threads
    axes.plot(threads, threads, ":", color=GREY, label="ideal")
    for run in runs:
        axes.plot(threads, [run.ns[0] / ns for ns in run.ns], "o-", label=f"{run.agents:,} agents")
    axes.set(title="A whole battle on more threads", xlabel="Threads", ylabel="Times as fast", xticks=threads)
    axes.legend(frameon=False, fontsize=9)


def plot_by_agent_count(axes: Axes, agents: list[int], values: list[float], labels: list[str]) -> None:
    axes.plot(agents, values, "o-", color=BLUE)
    for point, label in zip(zip(agents, values, strict=True), labels, strict=True):
        is_lowest_end = point == (agents[0], min(values))  # above, it would run into its neighbour's label
        axes.annotate(label, point, (0, -14 if is_lowest_end else 7), ha="center", **LABEL)
    axes.set(xscale="log", xlabel="Agents")
    axes.set_xticks(agents, map(format_tick, agents))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.margins(0.12)


def plot_systems(results: Results) -> Figure:
    run = results.of("Battle")
    slowest = dict(sorted(run.system_ns.items(), key=lambda pair: -pair[1])[:SYSTEMS_SHOWN])
    others = sum(run.system_ns.values()) - sum(slowest.values())
    rest = {f"{len(run.system_ns) - len(slowest)} other systems": others}
    rest["outside the systems"] = max(run.ns[0] - sum(run.system_ns.values()), 0)
    figure, [axes] = make_panels(1, height=4)
    bars = axes.barh([*slowest, *rest], [*slowest.values(), *rest.values()], color=[BLUE] * len(slowest) + [GREY] * 2)
    axes.bar_label(bars, fmt=number, padding=3, fontsize=9)
    axes.set(xlabel=f"Nanoseconds for each of {run.agents:,} agents and each tick, on one thread")
    axes.margins(y=0.01)
    axes.invert_yaxis()
    return figure
