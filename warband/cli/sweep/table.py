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

from warband.cli.csv_format import Cell, csv_text
from warband.cli.sweep.grid import RunResult, SweepRun

Row = dict[str, Any]  # by column; the metrics and the event counts are numbers, or None

EVACUATION_TIME = "evacuation_s"
METRICS = ("simulated_s", EVACUATION_TIME, "alive", "tick_ms_mean", "tick_ms_p50", "tick_ms_p99", "tick_ms_max")
DEFAULT_PLOTS = ("simulated_s", "alive", "tick_ms_p50")
MAX_LEGEND_ENTRIES = 12


def row_of(run: SweepRun, result: RunResult) -> Row:
    row: Row = {key: _cell(value) for key, value in run.changes.items()} | {"seed": run.seed}
    if isinstance(result, str):
        return row | {"error": result}
    row |= {"stopped_by": result["stopped_by"], "simulated_s": round(result["ticks"] / result["tick_rate"], 4)}
    row |= {EVACUATION_TIME: _rounded(result[EVACUATION_TIME])}
    row |= {"alive": result["alive"], "checksum": result["checksum"]}
    row |= {f"tick_ms_{name}": round(ms, 4) for name, ms in result["tick_ms"].items()}
    for name, figures in result["measures"].items():
        row |= {measure_column(name, key): _rounded(value) for key, value in figures.items()}
    return row | dict(result["events"])


def measure_column(name: str, key: str) -> str:
    return f"{name}.{key}"


def numbers_in(rows: Iterable[Row], column: str) -> list[float]:
    """A run that has no such event had none of them. One that has no such figure is left out."""
    return [value for row in rows if (value := row.get(column, 0)) is not None]


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(value, 4)


def as_csv(rows: Sequence[Row]) -> bytes:
    columns = dict.fromkeys([*(key for row in rows for key in row if key != "error"), "error"])
    return csv_text([columns, *(map(row.get, columns) for row in rows)]).encode(errors="replace")


def group_rows(rows: Iterable[Row], keys: Sequence[str]) -> dict[tuple[Cell, ...], list[Row]]:
    groups: dict[tuple[Cell, ...], list[Row]] = {}
    for row in rows:
        groups.setdefault(tuple(row[key] for key in keys), []).append(row)
    return groups


def as_plot(title: str, rows: Sequence[Row], keys: Sequence[str], columns: Sequence[str]) -> bytes:
    """A PNG with a panel for each column, and a line for each mix of the other settings."""
    x_key, line_keys = (keys[0], keys[1:]) if keys else ("seed", [])
    lines = group_rows(rows, line_keys)
    panel_columns = min(len(columns), 3)
    panel_rows = math.ceil(len(columns) / panel_columns)
    with rc_context({"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}):
        figure = Figure(figsize=(max(4.4 * panel_columns, 6), 3.4 * panel_rows + 0.8), layout="constrained")
        figure.suptitle(f"{title}: the mean over the seeds, and their range")
        for number, column in enumerate(columns, start=1):
            panel = figure.add_subplot(panel_rows, panel_columns, number, title=column, xlabel=x_key)
            for values, line in lines.items():
                _draw_line(panel, line, x_key, column, ", ".join(map(label, values)))
            panel.set_ylim(0, 1.05 * panel.get_ylim()[1])
            panel.grid(alpha=0.3)
        if line_keys and len(lines) <= MAX_LEGEND_ENTRIES:
            handles = panel.get_legend_handles_labels()
            figure.legend(*handles, title=", ".join(line_keys), loc="outside lower center", ncols=6, frameon=False)
        file = io.BytesIO()
        figure.savefig(file, format="png", dpi=110)
    return file.getvalue()


def _draw_line(panel: Axes, rows: Sequence[Row], x_key: str, column: str, name: str) -> None:
    points = {group[0][x_key]: numbers_in(group, column) or [math.nan] for group in group_rows(rows, [x_key]).values()}
    is_numeric = all(type(x) in (int, float) for x in points)
    xs = sorted(points) if is_numeric else list(points)
    low, mean, high = (np.array([reduce(points[x]) for x in xs]) for reduce in (np.min, np.mean, np.max))
    spread = np.abs([mean - low, high - mean])
    x_values = xs if is_numeric else list(map(label, xs))
    panel.errorbar(x_values, mean, spread, fmt="o-" if is_numeric else "o", capsize=3, label=name)


def label(value: Cell) -> str:
    """A setting as TOML spells it."""
    return json.dumps(value) if isinstance(value, bool) else str(value)


def _cell(value: object) -> object:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else value
