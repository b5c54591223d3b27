"""A sweep from start to end. Each run's statistics are saved as it ends, so the same command resumes the sweep."""

import json
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

from rich import box
from rich.table import Column, Table

from warband.cli import output
from warband.cli.csv_format import csv_text
from warband.cli.features import parse_sources
from warband.cli.sweep import cluster, table
from warband.cli.sweep.grid import RunResult, StatisticsJson, SweepRun, parse_grid, plan_runs
from warband.cli.sweep.spread import evacuation_spread
from warband.cli.terminal import CHECK_FAILED, INTERRUPTED, console, print_error, print_status
from warband.content.script.schema import measure_names
from warband.errors import NetworkError, UsageError, did_you_mean
from warband.simulation.atomic_write import replace_file
from warband.simulation.events import reports_of
from warband.simulation.scenarios import Scenario
from warband.simulation.scenarios.measures import BOX_RESULTS, LINE_RESULTS

TABLE_FILE = "sweep.csv"
PLOT_FILE = "sweep.png"
SPREAD_FILE = "evacuation.csv"
RUNS_FOLDER = "runs"


def run_sweep(
    source: str,
    settings: Sequence[str],
    seeds: int,
    out: Path,
    plots: Sequence[str],
    workers: int | None,
    scheduler: str | None,
    wait: float,
    features: Sequence[str],
) -> int:
    """Run a sweep, and return the command's exit code."""
    grid = parse_grid(settings)
    runs, scenarios = plan_runs(source, grid, seeds, parse_sources(features))
    known = {*table.METRICS, *(name for scenario in scenarios for name in _own_columns(scenario))}
    if unknown := [name for name in plots if name not in known]:
        raise UsageError(f"--plot {unknown[0]} is no column of numbers. {did_you_mean(unknown[0], known)}")
    output.check_writable(out)

    results: dict[str, RunResult] = {run.name: saved for run in runs if (saved := _load_result(out, run))}
    print_status(f"{len(runs):,} runs, of which {len(results):,} are done already")

    def on_result(run: SweepRun, result: RunResult) -> None:
        _save_result(out, run, result)
        results[run.name] = result
        print_status(f"{len(results):,} of {len(runs):,}: {_label(run)}")

    cluster_error = None
    try:
        if pending := [run for run in runs if run.name not in results]:
            cluster.execute_all(pending, on_result, scheduler, workers, wait)
    except KeyboardInterrupt:
        print_status("Stopped. Give the same command again to resume.")
    except NetworkError as error:  # what was done still goes into the table
        cluster_error = error

    rows = [table.row_of(run, results[run.name]) for run in runs if run.name in results]
    if rows:
        keys = [key for key in grid if key != "seed"]
        has_finishes = any(row.get(table.EVACUATION_TIME) is not None for row in rows)
        columns = plots or [*[table.EVACUATION_TIME] * has_finishes, *table.DEFAULT_PLOTS]
        _write_outputs(out, scenarios[0].path.stem, rows, keys, columns)
        if any(scenario.settings.has_goals for scenario in scenarios):
            _write_spread(out, rows, keys)
    failed = [run for run in runs if isinstance(results.get(run.name), str)]
    for run in failed:
        print_error(f"{_label(run)}: {results[run.name]}")
    if cluster_error:
        raise cluster_error
    if len(rows) < len(runs):
        return INTERRUPTED
    return CHECK_FAILED if failed else 0


def _own_columns(scenario: Scenario) -> list[str]:
    """Those of its events and its measures."""
    measures = scenario.settings.measures
    columns = list(reports_of(scenario._features))
    for name, measure in zip(measure_names(measures), measures, strict=True):
        columns += [table.measure_column(name, key) for key in (LINE_RESULTS if measure.line else BOX_RESULTS)]
    return columns


def _load_result(out: Path, run: SweepRun) -> StatisticsJson | None:
    """A run's saved statistics, or None if the file is missing or damaged."""
    try:
        stats: StatisticsJson = json.loads((out / RUNS_FOLDER / f"{run.name}.json").read_bytes())["figures"]
        return stats if "checksum" in table.row_of(run, stats) else None
    except (OSError, ValueError, LookupError, TypeError):
        return None


def _save_result(out: Path, run: SweepRun, result: RunResult) -> None:
    if not isinstance(result, str):  # one that failed is tried again next time
        text = json.dumps({"settings": run.changes, "figures": result}, indent=2)
        _write(out, f"{RUNS_FOLDER}/{run.name}.json", text.encode())


def _write_outputs(out: Path, title: str, rows: list[table.Row], keys: list[str], columns: Sequence[str]) -> None:
    _write(out, TABLE_FILE, table.as_csv(rows))
    if not (succeeded := [row for row in rows if "error" not in row]):
        return
    _write(out, PLOT_FILE, table.as_plot(title, succeeded, keys, columns))
    headings = (Column(name, justify="right", overflow="fold") for name in (*keys, "seeds", *columns))
    means = Table(*headings, box=box.SIMPLE_HEAD, pad_edge=False)
    for values, group in table.group_rows(succeeded, keys).items():
        numbers = (f"{fmean(each):,.3f}" if (each := table.numbers_in(group, column)) else "" for column in columns)
        means.add_row(*map(table.label, values), str(len(group)), *numbers)
    console().print(means)
    print_status(f"Wrote {out / TABLE_FILE} and {out / PLOT_FILE}")


def _write_spread(out: Path, rows: list[table.Row], keys: list[str]) -> None:
    headings, *settings = spread = evacuation_spread(rows, keys)
    _write(out, SPREAD_FILE, csv_text(spread).encode(errors="replace"))
    columns = (Column(str(name), justify="right", overflow="fold") for name in headings)
    shown = Table(*columns, title="Evacuation time over the seeds", box=box.SIMPLE_HEAD, pad_edge=False)
    for cells in settings:
        shown.add_row(*("" if cell is None else table.label(cell) for cell in cells))
    console().print(shown)
    print_status(f"Wrote {out / SPREAD_FILE}")


def _write(out: Path, name: str, data: bytes) -> None:
    try:
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        replace_file(out / name, data)
    except OSError as error:
        raise output.unwritable_error(out, error) from None


def _label(run: SweepRun) -> str:
    return ", ".join(f"{key}={value}" for key, value in (run.changes | {"seed": run.seed}).items())
