"""How large the run is. It comes from the environment, so that plain pytest and child processes see it too."""

import os
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

ROOT = Path(__file__).parents[1]
WARBAND = "Warband"
GAMEPLAY_FAMILIES = ("walkers", "streams", "skirmish")  # those whose peers are timed for each agent and tick
IS_QUICK = os.environ.get("BENCHMARK_QUICK") == "1"
LEVEL = Path(os.environ.get("BENCHMARK_LEVEL") or ROOT / "nav_test.obj")
MAPS = Path(folder) if (folder := os.environ.get("BENCHMARK_MAPS")) else None
MAP_FILES = {"Berlin": "Berlin_1_256.map", "maze": "maze512-32-9.map"}
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def size(full: T, *, quick: T) -> T:
    return quick if IS_QUICK else full


def on_map(workload: str, map_name: str) -> str:
    """The name of a navigation workload on one of the maps."""
    return f"{workload}, {map_name}"
