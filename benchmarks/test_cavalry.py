"""Cavalry: 20,000 riders mounting, charging and dismounting, and what a ridden pair costs beside a character on foot.

The two are measured on the same level with the same brains, which only keep to one state.
"""

import time

import numpy as np
import pytest

import warband as wb

RIDERS, TICKS, ROUNDS = 20_000, 30, 9


def processor_time(sim, ticks):
    """For each rider and tick, in nanoseconds. Other work on the machine disturbs it least."""
    began = time.process_time()
    sim.step(ticks)
    return (time.process_time() - began) / (RIDERS * ticks) * 1e9


def under_way(mounted, speed=None):
    """The scenario's riders, once they have all mounted for good, or none has. By default they go flat out."""
    scenario = wb.Scenario.load("cavalry", agents=RIDERS)
    level, places = scenario.lay_out()
    states = {"on_foot": {"rules": {"summon": {"rate": 2.0 if mounted else 0.0}}}}
    states["charge"] = {"rules": {"dismount": {"rate": 0.0}}} | ({"speed": speed, "hold": []} if speed else {})
    content = [scenario.settings.overrides, {"brains": {"charger": {"states": states}}}]
    sim = wb.Simulation(level, content=content, features=scenario.settings.features)
    riders = sim.spawn_many("soldier", at=places, team=np.arange(RIDERS) % 2, brain="charger")
    sim.step(257)
    return sim, riders


@pytest.mark.benchmark(group="cavalry")
def test_scenario(benchmark):
    scenario = wb.Scenario.load("cavalry", agents=RIDERS)
    sim = scenario.start()
    cost = benchmark.pedantic(processor_time, (sim, scenario.settings.ticks), rounds=1)
    benchmark.extra_info["ns_per_rider"] = cost
    print(f"\ncavalry: {cost:,.0f} ns for each rider and tick")
    counts = sim.event_counts()
    assert counts["mounted"] > RIDERS
    assert counts["dismounted"] > 0.9 * RIDERS


@pytest.mark.benchmark(group="cavalry")
@pytest.mark.parametrize("speed", [None, 6.0], ids=["charging", "at the speed of those on foot"])
def test_a_ridden_pair_against_a_character_on_foot(benchmark, speed):
    (ridden, riders), (walked, walkers) = under_way(mounted=True, speed=speed), under_way(mounted=False)

    def by_turns():
        return np.median([[processor_time(sim, TICKS) for sim in (ridden, walked)] for _ in range(ROUNDS)], axis=0)

    pair, on_foot = benchmark.pedantic(by_turns, rounds=1)
    benchmark.extra_info.update(ns_per_pair=pair, ns_on_foot=on_foot, ratio=pair / on_foot)
    print(f"\na ridden pair: {pair:,.0f} ns a tick; on foot: {on_foot:,.0f} ns; ratio {pair / on_foot:.2f}")
    assert (riders.session.state == "mounted").mean() > 0.97
    assert not walkers.mount.any()
    assert min(np.linalg.norm(crowd.velocity, axis=1).mean() for crowd in (riders, walkers)) > 3
