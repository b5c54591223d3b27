"""The results of a sweep: a row for each run, and a plot of some columns against the first setting."""

import io
import json
import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from warband.cli.csv_format import csv_text
from warband.cli.sweep.grid import RunResult, SweepRun

Row = dict[str, Any]

METRICS = ("simulated_s", "alive", "tick_ms_mean", "tick_ms_p50", "tick_ms_p99", "tick_ms_max")
DEFAULT_PLOTS = ("simulated_s", "alive", "tick_ms_p50")
MAX_LEGEND_ENTRIES = 12


def row_of(run: SweepRun, outcome: RunResult) -> Row:
    row: Row = {key: _cell(value) for key, value in run.changes.items()} | {"seed": run.seed}
    if isinstance(outcome, str):
        return row | {"error": outcome}
    row |= {"stopped_by": outcome["stopped_by"], "simulated_s": round(outcome["ticks"] / outcome["tick_rate"], 4)}
    row |= {"alive": outcome["alive"], "checksum": outcome["checksum"]}
    row |= {f"tick_ms_{name}": round(ms, 4) for name, ms in outcome["tick_ms"].items()}
    return row | dict(outcome["events"])


def as_csv(rows: Sequence[Row]) -> bytes:
    columns = dict.fromkeys([*(key for row in rows for key in row if key != "error"), "error"])
    return csv_text([columns, *(map(row.get, columns) for row in rows)]).encode(errors="replace")


def group_rows(rows: Iterable[Row], keys: Sequence[str]) -> dict[tuple[Any, ...], list[Row]]:
    groups: dict[tuple[Any, ...], list[Row]] = {}
    for row in rows:
        groups.setdefault(tuple(row[key] for key in keys), []).append(row)
    return groups


def as_plot(title: str, rows: Sequence[Row], keys: Sequence[str], columns: Sequence[str]) -> bytes:
    """A PNG with a panel for each column, and a line for each mix of the other settings."""
    across, others = (keys[0], keys[1:]) if keys else ("seed", [])
    lines, wide = group_rows(rows, others), min(len(columns), 3)
    high = math.ceil(len(columns) / wide)
    with rc_context({"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}):
        figure = Figure(figsize=(max(4.4 * wide, 6), 3.4 * high + 0.8), layout="constrained")
        figure.suptitle(f"{title}: the mean over the seeds, and their range")
        for number, column in enumerate(columns, start=1):
            panel = figure.add_subplot(high, wide, number, title=column, xlabel=across)
            for values, line in lines.items():
                _draw(panel, line, across, column, ", ".join(map(label, values)))
            panel.set_ylim(0, 1.05 * panel.get_ylim()[1])
            panel.grid(alpha=0.3)
        if others and len(lines) <= MAX_LEGEND_ENTRIES:
            handles = panel.get_legend_handles_labels()
            figure.legend(*handles, title=", ".join(others), loc="outside lower center", ncols=6, frameon=False)
        figure.savefig(file := io.BytesIO(), format="png", dpi=110)
    return file.getvalue()


def _draw(panel: Axes, rows: Sequence[Row], across: str, column: str, name: str) -> None:
    points = {key[0]: [row.get(column, 0) for row in group] for key, group in group_rows(rows, [across]).items()}
    is_scale = all(type(x) in (int, float) for x in points)
    xs = sorted(points) if is_scale else list(points)
    low, mean, high = (np.array([of(points[x]) for x in xs]) for of in (np.min, np.mean, np.max))
    spread, places = np.abs([mean - low, high - mean]), xs if is_scale else list(map(label, xs))
    panel.errorbar(places, mean, spread, fmt="o-" if is_scale else "o", capsize=3, label=name)


def label(value: Any) -> str:
    """A setting as TOML spells it."""
    return json.dumps(value) if isinstance(value, bool) else str(value)


def _cell(value: Any) -> Any:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else value
