"""The statistics of a run, as tables and as JSON, and the names of its output files."""

import json
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryFile

from rich import box
from rich.table import Table

from warband.cli.running import RunStatistics
from warband.cli.terminal import console
from warband.errors import UsageError

STATISTICS_FILE = "run.json"
PICTURE_FILE = "field.png"
REPORT_FILE = "report.html"
TICKS_FILE = "ticks.csv"
AGENTS_FILE = "agents.csv"
MEASURES_FILE = "measures.csv"
TRAJECTORIES_FILE = "trajectories.txt"


def as_json(stats: RunStatistics) -> str:
    return json.dumps(asdict(stats), indent=2, allow_nan=False)


def print_tables(stats: RunStatistics) -> None:
    out = console()
    tick = stats.tick_ms
    endings = {"ticks": "", "interrupt": ", stopped early"}
    stopped = endings.get(stats.stopped_by, f", until stop.{stats.stopped_by}")
    out.print(
        f"{stats.scenario}: {stats.agents:,} agents on {stats.level_area_m2:,.0f} square metres, "
        f"{stats.ticks:,} ticks{stopped}, {stats.threads} thread{'s' * (stats.threads > 1)}",
        style="bold",
    )
    if stats.ticks:
        out.print(_stage_table(stats), _event_table(stats))
        speed = 1000 / stats.tick_rate / tick["mean"]
        out.print(f"Tick      median {tick['p50']:,.3f} ms, 99% within {tick['p99']:,.3f} ms, {speed:,.2f} x real time")
    modes = ", ".join(f"{count:,} {mode}" for mode, count in stats.modes.items() if count)
    out.print(f"Agents    {stats.alive:,} alive; by mode, {modes}")
    if stats.evacuation_s is not None:
        out.print(f"Finished  all, after {stats.evacuation_s:,.2f} s")
    if stats.with_no_way:
        out.print(f"Finished  not all: {stats.with_no_way:,} found no way to their goal", style="bold")
    for name, result in stats.measures.items():
        figures = (f"{key} {round(value, 3):,}" for key, value in result.items() if value is not None)
        out.print(f"Measure   {name}: {', '.join(figures)}")
    out.print(f"Start     {stats.startup_s:.1f} s")
    out.print(f"Checksum  {stats.checksum}")


def check_writable(folder: Path) -> None:
    """Raise before the run if the folder cannot be written to. A missing folder is not created."""
    try:
        with TemporaryFile(dir=next(each for each in (folder, *folder.absolute().parents) if each.exists())):
            pass
        names = STATISTICS_FILE, PICTURE_FILE, REPORT_FILE, TICKS_FILE, AGENTS_FILE, MEASURES_FILE
        for file in (folder / name for name in names):
            if file.exists():
                file.open("ab").close()
    except OSError as error:
        raise unwritable_error(folder, error) from None


def unwritable_error(folder: Path, error: OSError) -> UsageError:
    return UsageError(f"--out {folder} cannot be written to: {error.strerror}. Choose another folder.")


def _stage_table(stats: RunStatistics) -> Table:
    mean = stats.tick_ms["mean"]
    table = _table("Stage", "ms a tick", "ns an agent", "Share")
    overhead = max(mean - sum(stats.stage_ms.values()), 0)
    for name, ms in {**stats.stage_ms, "sorting and calls": overhead, "whole tick": mean}.items():
        style = "bold" if name == "whole tick" else None
        table.add_row(name, f"{ms:,.3f}", f"{ms * 1e6 / stats.agents:,.0f}", f"{ms / mean:.0%}", style=style)
    return table


def _event_table(stats: RunStatistics) -> Table:
    table = _table("Event", "Count", "A second, per 100 agents")
    scale = 100 / stats.agents * stats.tick_rate / stats.ticks
    for name, count in stats.events.items():
        if count:
            table.add_row(name, f"{count:,}", f"{count * scale:,.2f}")
    return table


def _table(label: str, *numbers: str) -> Table:
    table = Table(label, box=box.SIMPLE_HEAD, pad_edge=False)
    for heading in numbers:
        table.add_column(heading, justify="right")
    return table
