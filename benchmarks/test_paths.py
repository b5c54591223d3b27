"""Paths: the corners of a soldier's path between random pairs of places, on each Moving AI map.

A peer's `Entry(level)` bakes. It has `find(starts, goals)`, which is timed, and `paths()`, which then gives the (k, 3)
corners of each path, or None where there is none.
"""

import time

import numpy as np
import pytest
from pytest_benchmark.fixture import BenchmarkFixture

import warband as wb
from benchmarks.peers import Peer, discover, each_peer
from benchmarks.scenes.maps import Floats, each_map, load_map, path_lengths, random_pairs
from benchmarks.settings import WARBAND, size
from benchmarks.timing import repeat

PAIRS = size(500, quick=50)
END_TOLERANCE = 1.5  # metres: a peer may move an end onto its navmesh
RAY_HEIGHT = 0.5


def assert_valid(level: wb.Level, path: Floats, start: Floats, goal: Floats) -> None:
    assert np.linalg.norm(path[[0, -1]] - (start, goal), axis=1).max() < END_TOLERANCE, "A path does not join its ends."
    segments = np.diff(path, axis=0)
    lengths = np.linalg.norm(segments, axis=1)
    has_length = lengths > 0
    distances = level.raycast(np.add(path[:-1], (0, 0, RAY_HEIGHT))[has_length], segments[has_length])
    assert (distances > lengths[has_length]).all(), "A path crosses a wall."


@each_peer("paths", laps=3)
@each_map("Paths")
def test_paths(benchmark: BenchmarkFixture, peer: Peer, map_name: str) -> None:
    level = load_map(map_name)
    entry_class = peer.load()
    entry_class(wb.Level.from_boxes([((0, 0, -1), (9, 9, 0))]))  # loads or compiles the code that bakes
    before_bake = time.perf_counter_ns()
    entry = entry_class(level)
    bake_ns = time.perf_counter_ns() - before_bake

    starts, goals = random_pairs(level, PAIRS)
    repeat(benchmark, lambda: entry.find(starts, goals), PAIRS)
    found = [each for each in zip(entry.paths(), starts, goals, strict=True) if each[0] is not None]
    assert len(found) >= 0.9 * PAIRS, "Too few paths were found."
    for path, start, goal in found:
        assert_valid(level, path, start, goal)
    benchmark.extra_info.update(bake_ns=bake_ns, found=len(found) / PAIRS)


@pytest.mark.filterwarnings("ignore:Benchmark fixture was not used")  # nothing is timed
@each_map("Path lengths")
def test_path_lengths(benchmark: BenchmarkFixture, map_name: str) -> None:
    level = load_map(map_name)
    peers = {peer.name: peer for peer in discover("paths")}

    def lengths_by(name: str) -> Floats:
        entry = peers[name].load()(level)
        entry.find(*random_pairs(level, PAIRS))
        return path_lengths(entry.paths())

    theirs = lengths_by("Detour")
    ours = lengths_by(WARBAND)[theirs > 0]
    theirs = theirs[theirs > 0]
    assert not np.isnan(ours).any(), "Detour finds a path where Warband finds none."
    assert ours.sum() <= 1.02 * theirs.sum(), "The paths are longer than Detour's."
    benchmark.extra_info.update(total_ratio=ours.sum() / theirs.sum(), max_ratio=(ours / theirs).max())
