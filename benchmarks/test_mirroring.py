"""Mirroring: an esper processor that is moved to Warband, against esper's own and against the floor for copying."""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import pytest
from pytest_benchmark.fixture import BenchmarkFixture

from benchmarks.report.mirroring import WORKLOADS
from benchmarks.scenes.mirroring import measure
from benchmarks.settings import size

ENTITIES = size(20_000, quick=2000)
REPLACED = ENTITIES // 200
FRAMES = size(30, quick=5)
GAMES = [
    ("moving", ENTITIES, 0),
    ("moving", ENTITIES, REPLACED),
    ("steering", 100, 0),
    ("steering", 1000, 0),
    ("steering", ENTITIES, 0),
    ("steering", ENTITIES, REPLACED),
]


@pytest.mark.parametrize(
    ("work", "entities", "replaced"),
    [pytest.param(*game, marks=pytest.mark.benchmark(group=name)) for name, game in zip(WORKLOADS, GAMES, strict=True)],
)
def test_mirroring(benchmark: BenchmarkFixture, work: str, entities: int, replaced: int) -> None:
    """In a process of its own, as the adapter's hooks would slow esper where it is a peer."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        figures = benchmark.pedantic(lambda: pool.submit(measure, work, entities, replaced, FRAMES).result())
    benchmark.extra_info.update(figures)
