"""How large the run is. It comes from the environment, so that plain pytest and child processes see it too."""

import os
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

ROOT = Path(__file__).parents[1]
WARBAND = "Warband"
GAMEPLAY_FAMILIES = ("walkers", "streams", "skirmish")  # the families of peers other than "core"
IS_QUICK = os.environ.get("BENCHMARK_QUICK") == "1"
LEVEL = Path(os.environ.get("BENCHMARK_LEVEL") or ROOT / "nav_test.obj")
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def size(full: T, *, quick: T) -> T:
    return quick if IS_QUICK else full
