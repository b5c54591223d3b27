"""A sweep from start to end. Each run's statistics are saved as it ends, so the same command resumes the sweep."""

import json
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

from rich import box
from rich.table import Column, Table

from warband.cli import output
from warband.cli.sweep import cluster, table
from warband.cli.sweep.grid import RunResult, StatisticsJson, SweepRun, parse_grid, plan_runs
from warband.cli.terminal import CHECK_FAILED, INTERRUPTED, console, print_error, print_status
from warband.errors import NetworkError, UsageError, did_you_mean
from warband.simulation.atomic_write import replace_file
from warband.simulation.events import reports_of

TABLE_FILE = "sweep.csv"
PLOT_FILE = "sweep.png"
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
) -> int:
    """Run a sweep, and return the command's exit code."""
    grid = parse_grid(settings)
    runs, scenarios = plan_runs(source, grid, seeds)
    known = {*table.METRICS, *(name for scenario in scenarios for name in reports_of(scenario._features))}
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
        _write_outputs(out, scenarios[0].path.stem, rows, keys, plots or table.DEFAULT_PLOTS)
    failed = [run for run in runs if isinstance(results.get(run.name), str)]
    for run in failed:
        print_error(f"{_label(run)}: {results[run.name]}")
    if cluster_error:
        raise cluster_error
    if len(rows) < len(runs):
        return INTERRUPTED
    return CHECK_FAILED if failed else 0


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
        numbers = (f"{fmean(row.get(column, 0) for row in group):,.3f}" for column in columns)
        means.add_row(*map(table.label, values), str(len(group)), *numbers)
    console().print(means)
    print_status(f"Wrote {out / TABLE_FILE} and {out / PLOT_FILE}")


def _write(out: Path, name: str, data: bytes) -> None:
    try:
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        replace_file(out / name, data)
    except OSError as error:
        raise output.unwritable_error(out, error) from None


def _label(run: SweepRun) -> str:
    return ", ".join(f"{key}={value}" for key, value in (run.changes | {"seed": run.seed}).items())
