"""Building: errands while obstacles come and go, against plain ones; and one change, on a small and a large level."""

from pathlib import Path

import numpy as np
import pytest
from pytest_benchmark.fixture import BenchmarkFixture

import warband as wb
from benchmarks.bare_crowd import measure_baseline
from benchmarks.scenes.maps import load_map, map_path
from benchmarks.scenes.routes import AGENTS, Builder, Building, Errands
from benchmarks.settings import size
from benchmarks.test_navigation import ROUNDS, TICKS, WINDOW, run_scene
from benchmarks.timing import interleave, tick_seconds, time_call

CHANGES = size(400, quick=20)
HEADER_LINES = 4  # of a map's file
COPIES = size(4, quick=2)  # of the map along each side of the large level


@pytest.mark.benchmark(group="Building")
def test_building(benchmark: BenchmarkFixture) -> None:
    first = run_scene(Building, "Berlin")
    at_first, on_way = first.share_on_way(0), first.share_on_way(TICKS - WINDOW)
    plain_on_way = run_scene(Errands, "Berlin").share_on_way(TICKS - WINDOW)  # by then some queue in the alleys
    assert at_first >= 0.95, f"Only {at_first:.1%} are on their way within 3 s."
    assert on_way >= 0.95 * plain_on_way, f"{on_way:.1%} are on their way at the end, against {plain_on_way:.1%}."
    baseline, plain, seconds = interleave(
        benchmark,
        ROUNDS,
        measure_baseline,
        lambda: run_scene(Errands, "Berlin").seconds,
        lambda: run_scene(Building, "Berlin").seconds,
    )
    plain_ns, ns = (np.median(each.reshape(ROUNDS, TICKS), axis=0) / AGENTS * 1e9 for each in (plain, seconds))
    benchmark.extra_info.update(items=AGENTS, ns=ns.mean(), worst_ns=ns.max(), on_way=on_way)
    benchmark.extra_info.update(baseline_ns=np.median(baseline) * 1e9, errands_ns=plain_ns.mean())


class Site:
    """A level with its standing obstacles, and one soldier, who has had an order and so keeps its navmesh in use."""

    def __init__(self, level: wb.Level, places_from: wb.Level) -> None:
        self.sim = wb.Simulation(level, features=["navigation"])
        self.builder = Builder(self.sim, places_from, CHANGES * ROUNDS)
        start = places_from.sample(1)[0]
        self.sim.spawn("soldier", at=start).go_to(start)
        self.sim.step(3)

    def seconds_per_change(self) -> float:
        """The mean of a change and its tick, less a tick with none."""
        idle = np.median(tick_seconds(self.sim, 20))
        return float(
            np.mean([time_call(self.builder.change) + time_call(self.sim.step) for _ in range(CHANGES)]) - idle
        )


def laid_out(name: str, folder: Path) -> wb.Level:
    """Copies of a map side by side."""
    rows = [row * COPIES for row in map_path(name).read_text().splitlines()[HEADER_LINES:]] * COPIES
    header = ["type octile", f"height {len(rows)}", f"width {len(rows[0])}", "map"]
    path = folder / "large.map"
    path.write_text("\n".join(header + rows))
    return wb.Level.load(path)


@pytest.mark.benchmark(group="One change")
def test_one_change(benchmark: BenchmarkFixture, tmp_path: Path) -> None:
    level = load_map("Berlin")
    with_roofs = wb.Level.from_triangles(level.vertices, level.faces)  # only a map's own roofs are no floors
    sites = [Site(each, level) for each in (level, laid_out("Berlin", tmp_path), with_roofs)]
    ns, large_ns, roofs_ns = (
        np.median(seconds) * 1e9
        for seconds in interleave(benchmark, ROUNDS, *(site.seconds_per_change for site in sites))
    )
    benchmark.extra_info.update(items=1, ns=ns, large_ns=large_ns, roofs_ns=roofs_ns, area_ratio=COPIES**2)
