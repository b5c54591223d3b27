"""The runs of a sweep. Each can be done anywhere, any number of times, and gives the same checksum."""

import hashlib
import itertools
import json
import math
import time
import tomllib
from array import array
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from os.path import abspath
from pathlib import Path
from typing import Any

from warband import __version__
from warband.cli.running import figures_of, timed_ticks
from warband.errors import ContentError, LimitError, UsageError
from warband.simulation.scenario import BUILT_IN, Scenario

MAX_RUNS = 100_000


@dataclass(frozen=True)
class Run:
    source: str  # a built-in name, or a whole path
    changes: dict[str, Any]
    seed: int
    digest: str  # of the release, and of the files that it reads

    @cached_property
    def name(self) -> str:
        """The same for the same run, in any sweep. So a sweep can be resumed, or widened."""
        text = json.dumps([self.digest, self.changes, self.seed], sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()[:20]


def perform(run: Run) -> dict[str, Any]:
    """What a worker does. Gives the figures that `warband run --json` prints."""
    started = time.perf_counter()
    scenario = Scenario.load(run.source, changes=run.changes | {"seed": run.seed})
    if _digest(scenario) != run.digest:
        raise UsageError("The worker has another release of Warband, or the scenario's files differ there.")
    sim = scenario.start()
    agents, startup = sim.crowd(), time.perf_counter() - started
    return asdict(figures_of(sim, scenario, agents, 1, startup, array("d", timed_ticks(sim, scenario, sim.step))))


def grid_of(settings: Sequence[str]) -> dict[str, list[Any]]:
    """The values for each key, from `KEY=A,B`."""
    grid: dict[str, list[Any]] = {}
    for setting in settings:
        key, _, text = (part.strip() for part in setting.partition("="))
        if not (values := _values(text)) or not key:
            raise UsageError(f"--set {setting!r} needs a key and values. Write it like --set agents=100,200.")
        if key in grid:
            raise UsageError(f"--set {key} is given twice. Put all its values in one, with commas between.")
        if any(values.count(value) > 1 for value in values):
            raise UsageError(f"--set {setting} has a value twice. Numbers take no commas: write 10000 or 10_000.")
        grid[key] = values
    return grid


def plan(source: str, grid: dict[str, list[Any]], seeds: int) -> tuple[list[Run], list[Scenario]]:
    """Every run, and the scenario at each point of the grid. A setting that is not valid is refused here."""
    if (count := math.prod(map(len, grid.values())) * seeds) > MAX_RUNS:
        raise LimitError(f"That is {count:,} runs, and the limit is {MAX_RUNS:,}. Give fewer values or seeds.")
    if "seed" in grid and seeds > 1:
        raise UsageError("--seeds counts seeds, and --set seed lists them. Give only one.")
    source = source if source in BUILT_IN or not Path(source).exists() else abspath(source)
    runs, scenarios = [], []
    for values in itertools.product(*grid.values()):
        changes = dict(zip(grid, values, strict=True))
        scenario = Scenario.load(source, changes=changes)
        first, digest = scenario.settings.seed, _digest(scenario)
        changes.pop("seed", None)
        runs += [Run(source, changes, seed, digest) for seed in range(first, first + seeds)]
        scenarios.append(scenario)
    return runs, scenarios


def _values(text: str) -> list[Any]:
    """As the items of a TOML list, or else as bare words."""
    try:
        return list(json.loads(json.dumps(tomllib.loads(f"values = [{text}]")["values"], default=str)))
    except (ValueError, RecursionError):
        words = [word.strip() for word in text.split(",")]
        return words if len(words) == 1 else [value for word in words for value in _values(word)]


def _digest(scenario: Scenario) -> str:
    settings, digest = scenario.settings, hashlib.sha256(__version__.encode())
    for name in filter(None, (scenario.path.name, *settings.content, settings.level.file)):
        try:
            with open(scenario.path.parent / name, "rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        except OSError as error:
            raise ContentError(f"{error.filename}: cannot be read: {error.strerror}. Check the path.") from None
    return digest.hexdigest()
