"""The runs of a sweep: planning the grid, and executing one run, which gives the same checksum on any worker."""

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
from warband.cli.features import FeatureSource, LoadedFeature, load_feature
from warband.cli.roster import Roster
from warband.cli.running import collect_statistics, timed_ticks
from warband.cli.tick_times import TickTimes
from warband.errors import LimitError, UsageError, WarbandError
from warband.files import FileHashes, tracking_reads
from warband.simulation.scenarios import BUILT_IN_SCENARIOS, Scenario

MAX_RUNS = 100_000

Grid = dict[str, list[object]]  # the values to try for each key of the scenario
StatisticsJson = dict[str, Any]  # a `RunStatistics`, as JSON holds it
RunResult = StatisticsJson | str  # a run's statistics, or its error message


@dataclass(frozen=True)
class SweepRun:
    """One point of the grid, with one seed."""

    source: str  # a built-in name, or an absolute path
    changes: dict[str, object]
    seed: int
    digest: str  # of the release, and of every file that it reads
    features: tuple[FeatureSource, ...] = ()  # the worker imports them

    @cached_property
    def name(self) -> str:
        """A hash that is the same for the same run in any sweep, so that a sweep can be resumed or widened."""
        text = json.dumps([self.digest, self.changes, self.seed], sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()[:20]


def execute_run(run: SweepRun) -> StatisticsJson:
    """Run the scenario to its end, and return the statistics that `warband run --json` prints."""
    started = time.perf_counter()
    own = list(map(load_feature, run.features))
    with tracking_reads() as files:
        changes = run.changes | {"seed": run.seed}
        scenario = Scenario.load(run.source, changes=changes, extra_features=[each.feature for each in own])
        sim = scenario.start()
    if _digest(files, own) != run.digest:
        remedy = " If a --feature has changed since the worker imported it, restart the worker." * bool(own)
        raise UsageError(f"The worker has another release of Warband, or the scenario's files differ there.{remedy}")
    roster = Roster(sim)
    startup = time.perf_counter() - started
    times = TickTimes(timed_ticks(sim, scenario, sim.step))
    return asdict(collect_statistics(sim, scenario, roster, 1, startup, times))


def parse_grid(settings: Sequence[str]) -> Grid:
    """The values for each key, from `KEY=A,B`."""
    grid: Grid = {}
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


def plan_runs(
    source: str, grid: Grid, seeds: int, features: tuple[FeatureSource, ...] = ()
) -> tuple[list[SweepRun], list[Scenario]]:
    """Every run, and the scenario at each point of the grid. A setting or file that is not valid is refused here."""
    if (count := math.prod(map(len, grid.values())) * seeds) > MAX_RUNS:
        raise LimitError(f"That is {count:,} runs, and the limit is {MAX_RUNS:,}. Give fewer values or seeds.")
    if "seed" in grid and seeds > 1:
        raise UsageError("--seeds counts seeds, and --set seed lists them. Give only one.")
    source = source if source in BUILT_IN_SCENARIOS or not Path(source).exists() else abspath(source)
    own = list(map(load_feature, features))
    runs = []
    scenarios = []
    level_files: dict[str | None, FileHashes] = {}  # a level is read once, however many runs are on it
    for values in itertools.product(*grid.values()):
        changes = dict(zip(grid, values, strict=True))
        with tracking_reads() as files:
            scenario = Scenario.load(source, changes=changes, extra_features=[each.feature for each in own])
        level = scenario.settings.level
        if level.file not in level_files:
            with tracking_reads() as level_files[level.file]:
                level.load_file(scenario.path.parent)
        first = scenario.settings.seed
        digest = _digest(files | level_files[level.file], own)
        changes.pop("seed", None)
        runs += [SweepRun(source, changes, seed, digest, features) for seed in range(first, first + seeds)]
        scenarios.append(scenario)
    return runs, scenarios


def _parse_values(text: str) -> list[object]:
    """Parse the items of a TOML list, or else bare words."""
    try:
        return list(json.loads(json.dumps(tomllib.loads(f"values = [{text}]")["values"], default=str)))
    except (ValueError, RecursionError):
        words = [word.strip() for word in text.split(",")]
        return list(words) if len(words) == 1 else [value for word in words for value in _parse_values(word)]


def _digest(files: FileHashes, features: Sequence[LoadedFeature]) -> str:
    """A hash of the release, the files' contents and the features. Paths are left out, as a worker's may differ."""
    parts = [__version__.encode(), *(content for _, content in files), *(each.digest for each in features)]
    return hashlib.sha256(b"".join(parts)).hexdigest()


def try_execute_run(run: SweepRun) -> RunResult:
    """Execute a run on a worker, and return any failure as a message."""
    try:
        return execute_run(run)
    except WarbandError as error:
        return str(error)
    except MemoryError:
        return "The memory ran out."
    except Exception as error:  # it must not stop the other runs
        return f"{type(error).__name__}: {error}"
    finally:
        gc.collect()  # or the next run could die of the memory that this one's simulation still holds
