"""Rebuild each experiment, and write the table of measured against simulated."""

import argparse
import importlib.util
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.pedestrians.experiments import EXPERIMENTS, Experiment
from benchmarks.pedestrians.recordings import load_recording
from benchmarks.pedestrians.simulators import JuPedSim, Warband, simulate
from benchmarks.pedestrians.stairs import speeds_on_stairs

_HEADINGS = ["Run", "Measure", "Real", "Warband", "JuPedSim"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.pedestrians", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of the recorded trajectories")
    parser.add_argument("--seeds", type=int, default=3, help="runs of Warband for each experiment")
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--only", nargs="+", choices=[each.name for each in EXPERIMENTS], help="these experiments")
    output.add_argument("--page", type=Path, help="a Markdown page whose table to replace: docs/pedestrians.md")
    options = parser.parse_args()
    if options.seeds < 1:
        parser.error("--seeds must be at least 1.")
    old_table = re.compile(re.escape(_row(_HEADINGS)) + r"\n(\|.*\n)*")
    if options.page and not (options.page.is_file() and old_table.search(options.page.read_text("utf-8"))):
        parser.error(f"{options.page} has no table that begins {_row(_HEADINGS)}")
    lines = []
    try:
        for line in _table(options.data, options.seeds, options.only):
            print(line, flush=True)
            lines.append(line + "\n")
    except FileNotFoundError as error:
        parser.error(str(error))
    if options.page:
        options.page.write_text(old_table.sub(lambda _: "".join(lines), options.page.read_text("utf-8")), "utf-8")


def _table(data: Path, seeds: int, only: list[str] | None) -> Iterator[str]:
    yield _row(_HEADINGS)
    yield "|---" * len(_HEADINGS) + "|"
    for experiment in EXPERIMENTS:
        if not only or experiment.name in only:
            yield from _rows_of(experiment, data, seeds)
    if not only:
        for way, speed in zip(("up", "down"), speeds_on_stairs(), strict=True):
            yield _row([f"Stairs of 17 by 29 cm, {way}", "Horizontal speed, m/s", "", _number(speed), ""])


def _rows_of(experiment: Experiment, data: Path, seeds: int) -> Iterator[str]:
    recording = load_recording(data, experiment.name) if experiment.is_recorded else None
    setups = [experiment.setup(seed if recording is None else recording) for seed in range(seeds)]
    real = {} if recording is None else experiment.measure(recording)
    ours = [experiment.measure(simulate(Warband(setup, seed))) for seed, setup in enumerate(setups)]
    peer = experiment.measure(simulate(JuPedSim(setups[0]))) if importlib.util.find_spec("jupedsim") else {}
    title = f"`{experiment.name}`: {experiment.description}"
    for measure in ours[0]:
        values = np.array([results[measure] for results in ours])
        low, high = _number(values.min().item()), _number(values.max().item())
        spread = low if low == high else f"{low} to {high}"
        yield _row([title, measure, _number(real.get(measure)), spread, _number(peer.get(measure))])
        title = ""


def _number(value: float | None) -> str:
    if value is None:
        return ""
    return str(value) if isinstance(value, int) else f"{value:.2f}"


def _row(cells: list[str]) -> str:
    return "| " + " | ".join(cells) + " |"


if __name__ == "__main__":
    main()
