"""The cost of heroes, mounts and effects, each interleaved with the same crowd without them."""

from functools import partial

import numpy as np
import pytest
from pytest_benchmark.fixture import BenchmarkFixture

import warband as wb
from benchmarks.settings import size
from benchmarks.timing import interleave, time_call

AGENTS = size(20_000, quick=1_000)
EFFECT_AGENTS = size(100_000, quick=3_000)
TICKS = 600
TICKS_PER_ROUND = 30
TICK_RATE = 60
EFFECTS = {
    "haste": {"duration": 3600, "percent": {"move_speed": 20}, "grants": ["State.Hasted"]},
    "poison": {"duration": 3600, "period": 1, "damage": 0.5, "grants": ["State.Poisoned"]},
    "regeneration": {"infinite": True, "period": 2, "plus": {"health": 1}, "ongoing": {"none": ["State.Disabled"]}},
}


def compare(benchmark: BenchmarkFixture, ticks: int, sim: wb.Simulation, plain: wb.Simulation) -> None:
    runs = interleave(
        benchmark, ticks // TICKS_PER_ROUND, *(partial(time_call, each.step, TICKS_PER_ROUND) for each in (plain, sim))
    )
    plain_ns, ns = np.mean(runs, axis=1) / TICKS_PER_ROUND / AGENTS * 1e9
    benchmark.extra_info.update(items=AGENTS, ns=ns, plain_ns=plain_ns)


def start(scenario: str) -> wb.Simulation:
    return wb.Scenario.load(scenario, agents=AGENTS).start()


@pytest.mark.benchmark(group="Heroes")
def test_heroes(benchmark: BenchmarkFixture) -> None:
    heroes = start("heroes")
    compare(benchmark, TICKS, heroes, start("battle"))
    counts = heroes.event_counts()
    assert heroes.crowd().alive.mean() > 0.8
    assert min(counts[name] for name in ("learned", "shot", "absorbed", "strike")) > AGENTS / 2
    assert min(counts[name] for name in ("kill", "level_gained")) > AGENTS / 10


def start_cavalry(mounted: bool, speed: float | None = None) -> tuple[wb.Simulation, wb.Crowd]:
    """The riders of `cavalry`, once they have all mounted for good, or none has. By default they go flat out."""
    scenario = wb.Scenario.load("cavalry", agents=AGENTS)
    level, positions = scenario.lay_out()
    states = {"on_foot": {"rules": {"summon": {"rate": 2.0 if mounted else 0.0}}}}
    states["charge"] = {"rules": {"dismount": {"rate": 0.0}}} | ({"speed": speed, "hold": []} if speed else {})
    content = [scenario.settings.overrides, {"brains": {"charger": {"states": states}}}]
    sim = wb.Simulation(level, content=content, features=scenario.settings.features)
    riders = sim.spawn_many("soldier", at=positions, team=np.arange(AGENTS) % 2, brain="charger")
    sim.step(257)
    return sim, riders


@pytest.mark.parametrize(
    "speed",
    [
        pytest.param(None, id="charging", marks=pytest.mark.benchmark(group="A charging pair")),
        pytest.param(6.0, id="running", marks=pytest.mark.benchmark(group="A running pair")),
    ],
)
def test_a_ridden_pair(benchmark: BenchmarkFixture, speed: float | None) -> None:
    ridden, riders = start_cavalry(mounted=True, speed=speed)
    walked, walkers = start_cavalry(mounted=False)
    compare(benchmark, 4 * TICKS_PER_ROUND, ridden, walked)
    assert (riders.session.state == "mounted").mean() > 0.97
    assert not walkers.mount.any()
    assert min(np.linalg.norm(crowd.velocity, axis=1).mean() for crowd in (riders, walkers)) > 3


def spawn_with_effects(effects: list[str]) -> tuple[wb.Simulation, wb.Crowd]:
    side = int(EFFECT_AGENTS**0.5) + 1
    level = wb.Level.from_boxes([((-5, -5, -1), (2 * side + 5, 2 * side + 5, 0))])
    sim = wb.Simulation(level, content=[{"effects": EFFECTS}], features=["mobility", "melee"])
    crowd = sim.spawn_many("soldier", at=2.0 * np.argwhere(np.ones((side, side, 1)))[:EFFECT_AGENTS])
    for tick in range(TICK_RATE):  # a few characters on each tick, so that their periods are spread over all of them
        for effect in effects:
            crowd[tick::TICK_RATE].apply_effect(effect)
        sim.step()
    return sim, crowd


def seconds_in_the_ability_stages(sim: wb.Simulation) -> float:
    before = sim.stage_timings()
    sim.step(TICKS_PER_ROUND)
    return sum(sim.stage_timings()[stage] - before[stage] for stage in ("abilities", "hit_trace", "effects"))


@pytest.mark.benchmark(group="Effects")
def test_effects(benchmark: BenchmarkFixture) -> None:
    plain, _ = spawn_with_effects([])
    sim, crowd = spawn_with_effects(list(EFFECTS))
    runs = interleave(benchmark, 4, *(partial(seconds_in_the_ability_stages, each) for each in (plain, sim)))
    assert crowd.has_tags(all=["State.Hasted", "State.Poisoned"]).all()
    assert (sim.event_counts()["damaged"] >= EFFECT_AGENTS, plain.event_counts()["damaged"]) == (True, 0)
    plain_ns, ns = np.mean(runs, axis=1) / TICKS_PER_ROUND / EFFECT_AGENTS * 1e9
    benchmark.extra_info.update(items=EFFECT_AGENTS, ns=ns, plain_ns=plain_ns)
