"""Errands and horde, on each Moving AI map: the mean and the worst tick, orders included, against the baseline."""

from dataclasses import dataclass

import numpy as np
from pytest_benchmark.fixture import BenchmarkFixture

import warband as wb
from benchmarks.bare_crowd import measure_baseline
from benchmarks.scenes.maps import Floats, each_map, load_map, path_lengths
from benchmarks.scenes.routes import AGENTS, RATE, Errands, Horde, HordeByChase, HordeByGoTo, Scene
from benchmarks.settings import size
from benchmarks.timing import interleave, time_call

TICKS = size(600, quick=240)
ROUNDS = size(3, quick=1)
WINDOW = 3 * RATE  # the ticks over which progress is judged
MIN_PROGRESS = 0.5  # metres
ARRIVAL_DISTANCE = 2.0
MIN_RUNNER_DISTANCE = 3.0  # in a window


@dataclass(frozen=True)
class Run:
    level: wb.Level
    seconds: list[float]  # of each tick
    positions: dict[int, Floats]  # by tick, at both ends of the first and the last window
    goals: dict[int, Floats]

    def share_on_way(self, tick: int) -> float:
        """Of those with a path, the share that has arrived or come nearer along it in the window from `tick`."""
        end = tick + WINDOW
        before, after = (path_lengths(self.level.paths(self.positions[each], self.goals[end])) for each in (tick, end))
        is_on_way = (after < before - MIN_PROGRESS) | (after < ARRIVAL_DISTANCE)
        has_path = ~np.isnan(before)
        assert has_path.mean() >= 0.8, "Too few have a path."
        return is_on_way[has_path].mean()


def run_scene(scene_class: type[Scene], map_name: str) -> Run:
    """The map is loaded anew, so that no run gains from what another has cached."""
    run = Run(load_map(map_name), [], {}, {})
    scene = scene_class(run.level)
    for tick in range(TICKS + 1):
        if tick in (0, WINDOW, TICKS - WINDOW, TICKS):
            run.positions[tick] = scene.crowd.position
            run.goals[tick] = scene.goals()
        if tick < TICKS:
            run.seconds.append(time_call(scene.step, tick))
    return run


def measure(benchmark: BenchmarkFixture, scene_class: type[Scene], map_name: str) -> Run:
    """Record each tick at its median over several runs. Returns an untimed first run, which compiles the kernels."""
    first = run_scene(scene_class, map_name)
    baseline, seconds = interleave(
        benchmark, ROUNDS, measure_baseline, lambda: run_scene(scene_class, map_name).seconds
    )
    ns = np.median(seconds.reshape(ROUNDS, TICKS), axis=0) / AGENTS * 1e9
    benchmark.extra_info.update(items=AGENTS, ns=ns.mean(), worst_ns=ns.max(), baseline_ns=np.median(baseline) * 1e9)
    return first


def measure_horde(benchmark: BenchmarkFixture, scene_class: type[Horde], map_name: str) -> None:
    run = measure(benchmark, scene_class, map_name)
    windows = (0, TICKS - WINDOW)
    for tick in windows:
        distance = np.linalg.norm(run.goals[tick + WINDOW][0] - run.goals[tick][0])
        assert distance >= MIN_RUNNER_DISTANCE, "The runner does not run."
    on_way = min(map(run.share_on_way, windows))
    assert on_way >= 0.9, f"Only {on_way:.1%} follow the runner."
    benchmark.extra_info.update(on_way=on_way)


@each_map("Errands")
def test_errands(benchmark: BenchmarkFixture, map_name: str) -> None:
    on_way = measure(benchmark, Errands, map_name).share_on_way(0)
    assert on_way >= 0.99, f"Only {on_way:.1%} are on their way within 3 s."
    benchmark.extra_info.update(on_way=on_way)


@each_map("Horde by `go_to`")
def test_horde_by_go_to(benchmark: BenchmarkFixture, map_name: str) -> None:
    measure_horde(benchmark, HordeByGoTo, map_name)


@each_map("Horde by `chase`")
def test_horde_by_chase(benchmark: BenchmarkFixture, map_name: str) -> None:
    measure_horde(benchmark, HordeByChase, map_name)
