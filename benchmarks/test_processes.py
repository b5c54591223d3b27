"""What only a fresh process can show: the time to start, with and without compiling, and the peak of memory."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import NotRequired, TypedDict

import pytest
from pytest_benchmark.fixture import BenchmarkFixture

import warband as wb
from benchmarks.settings import IS_QUICK, ROOT, size

STARTING_AGENTS = 1_000
AGENTS = size(100_000, quick=5_000)
FEW = 16
TICKS = size(600, quick=150)


class ScriptOutput(TypedDict):
    result: object
    compiled: bool
    peak: NotRequired[int]  # bytes
    hits: NotRequired[int]


def run(script: str, *arguments: int, cache: Path | None = None) -> ScriptOutput:
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""} | ({"WARBAND_CACHE": str(cache)} if cache else {})
    command = [sys.executable, "-m", f"benchmarks.scripts.{script}", *map(str, arguments)]
    return json.loads(subprocess.run(command, cwd=ROOT, env=environment, check=True, stdout=subprocess.PIPE).stdout)


def time_first_starts(benchmark: BenchmarkFixture, rounds: int, folder: Path, script: str, *arguments: int) -> object:
    caches = (folder / str(number) for number in range(rounds))
    output = benchmark.pedantic(lambda: run(script, *arguments, cache=next(caches)), rounds=rounds)
    benchmark.extra_info.update(seconds=benchmark.stats["median"])
    assert any((folder / "0").iterdir()), "Nothing was compiled."
    return output["result"]


def time_later_starts(benchmark: BenchmarkFixture, script: str, *arguments: int) -> object:
    output = benchmark.pedantic(run, (script, *arguments), warmup_rounds=1, rounds=size(5, quick=1))
    benchmark.extra_info.update(seconds=benchmark.stats["median"])
    assert not output["compiled"], "It compiled, although the cache was full."
    return output["result"]


def checksum_after_a_tick() -> str:
    sim = wb.Scenario.load("battle", agents=STARTING_AGENTS).start()
    sim.step()
    return sim.checksum()


@pytest.mark.skipif(IS_QUICK, reason="A quick run leaves it out.")
@pytest.mark.benchmark(group="First start of battle")
def test_first_start_of_battle(benchmark: BenchmarkFixture, tmp_path: Path) -> None:
    assert time_first_starts(benchmark, 1, tmp_path, "battle", STARTING_AGENTS, 1) == checksum_after_a_tick()


@pytest.mark.benchmark(group="Later starts of battle")
def test_later_starts_of_battle(benchmark: BenchmarkFixture) -> None:
    assert time_later_starts(benchmark, "battle", STARTING_AGENTS, 1) == checksum_after_a_tick()


@pytest.mark.benchmark(group="First start of a system")
def test_first_start_of_a_system(benchmark: BenchmarkFixture, tmp_path: Path) -> None:
    assert time_first_starts(benchmark, size(3, quick=1), tmp_path, "first_system") == [0.5, 1, 1.5]


@pytest.mark.benchmark(group="Later starts of a system")
def test_later_starts_of_a_system(benchmark: BenchmarkFixture) -> None:
    assert time_later_starts(benchmark, "first_system") == [0.5, 1, 1.5]


@pytest.mark.skipif(sys.platform != "linux", reason="It reads the peak from Linux's /proc.")
@pytest.mark.benchmark(group="Memory")
def test_memory(benchmark: BenchmarkFixture) -> None:
    """A battle of a few agents gives the memory of the interpreter, the libraries and the code."""
    run("battle", FEW, TICKS)  # fills the cache
    few = run("battle", FEW, TICKS)
    many = benchmark.pedantic(run, ("battle", AGENTS, TICKS))
    assert [few["compiled"], many["compiled"]] == [False, False], "The compiler's memory was counted."
    assert many["hits"] > AGENTS / 20
    each = (many["peak"] - few["peak"]) / (AGENTS - FEW)
    benchmark.extra_info.update(agents=AGENTS, peak_bytes=many["peak"], base_bytes=few["peak"], bytes_each=each)
