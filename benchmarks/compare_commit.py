"""The built-in scenarios, timed on another commit and on the checkout: interleaved, each in a process of its own."""

import json
import os
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple, TypedDict

import numpy as np

from benchmarks.settings import ROOT

TICKS = 600
ROUNDS = 20
QUICK_AGENTS = 500
QUICK_TICKS = 40
STEPPER = Path(__file__).parent / "scripts" / "stepper.py"


class Workload(NamedTuple):
    scenario: str
    agents: int
    threads: int = 1

    @property
    def name(self) -> str:
        return f"{self.scenario} {self.agents} x{self.threads}"


WORKLOADS = [
    Workload("battle", 100_000),
    Workload("battle", 100_000, threads=2),
    Workload("battle", 16),
    Workload("cavalry", 50_000),
    *(Workload(name, 100_000) for name in ("heroes", "parkour", "siege", "evacuation", "crossing")),
]


class ComparisonError(Exception):
    """The comparison cannot be made. The message is for the user."""


class _Reply(TypedDict):
    seconds: list[float]
    checksum: str | None


class _StepperProcess:
    """The pipes to a running `scripts/stepper.py`."""

    def __init__(self, process: "subprocess.Popen[str]", source: str) -> None:
        self._process = process
        self._source = source

    def step(self, ticks: int) -> _Reply:
        """Run this many ticks, and return their times. For 0, return the checksum."""
        assert self._process.stdin and self._process.stdout  # noqa: PT018 - for the type checker
        try:
            print(ticks, file=self._process.stdin, flush=True)
            return json.loads(self._process.stdout.readline())
        except (BrokenPipeError, ValueError):
            raise ComparisonError(f"The run on {self._source} failed, with the error above.") from None


@contextmanager
def _start_stepper(tree: Path, source: str, workload: Workload) -> Iterator[_StepperProcess]:
    command = [sys.executable, str(STEPPER), *map(str, workload)]
    environment = os.environ | {"PYTHONPATH": str(tree)}  # which comes before any Warband that is installed
    process = subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    try:
        yield _StepperProcess(process, source)
    finally:
        process.kill()
        process.communicate()


def _unpack(commit: str, folder: Path) -> None:
    archive = folder / "tree.zip"
    command = ["git", "archive", "--output", str(archive), "--end-of-options", commit, "warband"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    if done.returncode:
        raise ComparisonError(f"Git cannot give {commit!r}: {done.stderr.strip()}")
    with zipfile.ZipFile(archive) as files:
        files.extractall(folder)


def compare(commit: str, only: str, quick: bool) -> Iterator[str]:
    """The lines of a table. `only` chooses the workloads whose names hold that text."""
    chosen = [each for each in WORKLOADS if only in each.name]
    if not chosen:
        raise ComparisonError(f"No workload has {only!r} in its name: {', '.join(each.name for each in WORKLOADS)}.")
    with tempfile.TemporaryDirectory() as folder:
        _unpack(commit, Path(folder))
        yield f"{'scenario, agents, threads':26}{'then, ms':>10}{'now, ms':>10}{'times as fast':>15}  checksum"
        for workload in chosen:
            sized = workload._replace(agents=min(workload.agents, QUICK_AGENTS)) if quick else workload
            then, now, is_same = _measure(Path(folder), commit, sized, QUICK_TICKS if quick else TICKS)
            figures = f"{then * 1e3:10.3f}{now * 1e3:10.3f}{then / now:15.2f}"
            yield f"{sized.name:26}{figures}  {'same' if is_same else 'differs'}"


def _measure(tree: Path, commit: str, workload: Workload, ticks: int) -> tuple[float, float, bool]:
    """The mean tick in seconds of the commit and of the checkout, and whether their checksums agree."""
    with ExitStack() as stack:
        steppers = []
        for where, source in ((tree, commit), (ROOT, "the checkout")):
            steppers.append(stack.enter_context(_start_stepper(where, source, workload)))
            steppers[-1].step(0)  # it has started, and will take no time from the other
        seconds: list[list[float]] = [[], []]
        for round_number in range(ROUNDS):
            for side in (round_number % 2, 1 - round_number % 2):  # they alternate in going first
                seconds[side] += steppers[side].step(ticks // ROUNDS)["seconds"]
        then, now = (each.step(0)["checksum"] for each in steppers)
    return float(np.mean(seconds[0])), float(np.mean(seconds[1])), then == now
