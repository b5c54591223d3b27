"""The runs of a sweep: planning the grid, and performing one run, which gives the same checksum on any worker."""

import gc
import hashlib
import itertools
import json
import math
import time
import tomllib
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from os.path import abspath
from pathlib import Path
from typing import Any

from warband import __version__
from warband.cli.running import collect_statistics, timed_ticks
from warband.cli.tick_times import TickTimes
from warband.errors import LimitError, UsageError, WarbandError
from warband.files import FileHashes, tracking_reads
from warband.simulation.scenarios import BUILT_IN_SCENARIOS, Scenario

MAX_RUNS = 100_000


@dataclass(frozen=True)
class SweepRun:
    source: str  # a built-in name, or a whole path
    changes: dict[str, Any]
    seed: int
    digest: str  # of the release, and of every file that it reads

    @cached_property
    def name(self) -> str:
        """The same for the same run, in any sweep. So a sweep can be resumed, or widened."""
        text = json.dumps([self.digest, self.changes, self.seed], sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()[:20]


def perform(run: SweepRun) -> dict[str, Any]:
    """What a worker does. Gives the figures that `warband run --json` prints."""
    started = time.perf_counter()
    with tracking_reads() as files:
        scenario = Scenario.load(run.source, changes=run.changes | {"seed": run.seed})
        sim = scenario.start()
    if _digest(files) != run.digest:
        raise UsageError("The worker has another release of Warband, or the scenario's files differ there.")
    agents, startup = sim.crowd(), time.perf_counter() - started
    return asdict(
        collect_statistics(sim, scenario, agents, 1, startup, TickTimes(timed_ticks(sim, scenario, sim.step)))
    )


def parse_grid(settings: Sequence[str]) -> dict[str, list[Any]]:
    """The values for each key, from `KEY=A,B`."""
    grid: dict[str, list[Any]] = {}
    for setting in settings:
        key, _, text = (part.strip() for part in setting.partition("="))
        if not (values := _parse_values(text)) or not key:
            raise UsageError(f"--set {setting!r} needs a key and values. Write it like --set agents=100,200.")
        if key in grid:
            raise UsageError(f"--set {key} is given twice. Put all its values in one, with commas between.")
        if any(values.count(value) > 1 for value in values):
            raise UsageError(f"--set {setting} has a value twice. Numbers take no commas: write 10000 or 10_000.")
        grid[key] = values
    return grid


def plan_runs(source: str, grid: dict[str, list[Any]], seeds: int) -> tuple[list[SweepRun], list[Scenario]]:
    """Every run, and the scenario at each point of the grid. A setting or file that is not valid is refused here."""
    if (count := math.prod(map(len, grid.values())) * seeds) > MAX_RUNS:
        raise LimitError(f"That is {count:,} runs, and the limit is {MAX_RUNS:,}. Give fewer values or seeds.")
    if "seed" in grid and seeds > 1:
        raise UsageError("--seeds counts seeds, and --set seed lists them. Give only one.")
    source = source if source in BUILT_IN_SCENARIOS or not Path(source).exists() else abspath(source)
    runs, scenarios = [], []
    level_files: dict[str | None, FileHashes] = {}  # a level is read once, however many runs are on it
    for values in itertools.product(*grid.values()):
        changes = dict(zip(grid, values, strict=True))
        with tracking_reads() as files:
            scenario = Scenario.load(source, changes=changes)
        level = scenario.settings.level
        if level.file not in level_files:
            with tracking_reads() as level_files[level.file]:
                level.load_file(scenario.path.parent)
        first, digest = scenario.settings.seed, _digest(files | level_files[level.file])
        changes.pop("seed", None)
        runs += [SweepRun(source, changes, seed, digest) for seed in range(first, first + seeds)]
        scenarios.append(scenario)
    return runs, scenarios


def _parse_values(text: str) -> list[Any]:
    """As the items of a TOML list, or else as bare words."""
    try:
        return list(json.loads(json.dumps(tomllib.loads(f"values = [{text}]")["values"], default=str)))
    except (ValueError, RecursionError):
        words = [word.strip() for word in text.split(",")]
        return words if len(words) == 1 else [value for word in words for value in _parse_values(word)]


def _digest(files: FileHashes) -> str:
    """Of the contents and not the paths, as a worker may have Warband's own files in another folder."""
    return hashlib.sha256(b"".join([__version__.encode(), *(content for _, content in files)])).hexdigest()


RunResult = dict[str, Any] | str  # a run's figures, or why it has none


def try_perform(run: SweepRun) -> RunResult:
    try:
        return perform(run)
    except WarbandError as error:
        return str(error)
    except MemoryError:
        return "The memory ran out."
    except Exception as error:  # it must not cost the other runs
        return f"{type(error).__name__}: {error}"
    finally:
        gc.collect()  # or the next run could die of the memory that this one's simulation still holds
