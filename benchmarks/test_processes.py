"""What only a fresh process can show: the time to start, with and without compiling, and the peak of memory."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import pytest
from pytest_benchmark.fixture import BenchmarkFixture

import warband as wb
from benchmarks.settings import IS_QUICK, ROOT, size

STARTING_AGENTS, AGENTS, FEW, TICKS = 1_000, size(100_000, quick=5_000), 16, size(600, quick=150)


def run(script: str, *arguments: int, cache: Path | None = None) -> dict[str, Any]:
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""} | ({"WARBAND_CACHE": str(cache)} if cache else {})
    command = [sys.executable, "-m", f"benchmarks.scripts.{script}", *map(str, arguments)]
    return json.loads(subprocess.run(command, cwd=ROOT, env=environment, check=True, stdout=subprocess.PIPE).stdout)


def time_first_starts(benchmark: BenchmarkFixture, rounds: int, folder: Path, *command: Any) -> Any:
    caches = (folder / str(number) for number in range(rounds))
    found = benchmark.pedantic(lambda: run(*command, cache=next(caches)), rounds=rounds)
    benchmark.extra_info.update(seconds=benchmark.stats["median"])
    assert any((folder / "0").iterdir()), "Nothing was compiled."
    return found["result"]


def time_later_starts(benchmark: BenchmarkFixture, *command: Any) -> Any:
    found = benchmark.pedantic(run, command, warmup_rounds=1, rounds=size(5, quick=1))
    benchmark.extra_info.update(seconds=benchmark.stats["median"])
    assert not found["compiled"], "It compiled, although the cache was full."
    return found["result"]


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
    """What a battle of a few takes is the interpreter, the libraries and the code."""
    run("battle", FEW, TICKS)  # fills the cache
    few, many = run("battle", FEW, TICKS), benchmark.pedantic(run, ("battle", AGENTS, TICKS))
    assert [few["compiled"], many["compiled"]] == [False, False], "The compiler's memory was counted."
    assert many["hits"] > AGENTS / 20
    each = (many["peak"] - few["peak"]) / (AGENTS - FEW)
    benchmark.extra_info.update(agents=AGENTS, peak_bytes=many["peak"], base_bytes=few["peak"], bytes_each=each)
