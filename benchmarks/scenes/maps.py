"""The Moving AI maps of the navigation workloads, at a metre to a cell, random places on them, and paths' lengths."""

from pathlib import Path

import numpy as np
import pytest
from numpy.typing import NDArray

import warband as wb
from benchmarks.settings import MAP_FILES, MAPS, on_map

Floats = NDArray[np.float64]


def each_map(workload: str) -> pytest.MarkDecorator:
    """Parametrise a test over the maps' names. Each is a workload of its own in the report."""
    marks = {name: pytest.mark.benchmark(group=on_map(workload, name)) for name in MAP_FILES}
    return pytest.mark.parametrize("map_name", [pytest.param(name, marks=mark) for name, mark in marks.items()])


def map_path(name: str) -> Path:
    """A map's file. Skips the test if that was not given."""
    if MAPS is None or not (MAPS / MAP_FILES[name]).is_file():
        pytest.skip(f"{MAP_FILES[name]} was not found. Give the folder of the Moving AI maps with --maps.")
    return MAPS / MAP_FILES[name]


def load_map(name: str) -> wb.Level:
    """Load a map with no navmesh baked."""
    return wb.Level.load(map_path(name))


def random_pairs(level: wb.Level, count: int) -> tuple[Floats, Floats]:
    """Starts and goals, both of shape (count, 3). Some pairs may have no path between them."""
    return level.sample(count, seed=1), level.sample(count, seed=2)


def path_lengths(paths: list[Floats | None]) -> Floats:
    """The metres along each path, or NaN where there is none."""
    return np.array([np.nan if path is None else np.linalg.norm(np.diff(path, axis=0), axis=1).sum() for path in paths])
