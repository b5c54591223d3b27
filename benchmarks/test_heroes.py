"""Heroes: 20,000 skilled agents with guns and armour, beside as many in `battle`. The aim is at most twice its cost."""

import time

import numpy as np
import pytest

import warband as wb

AGENTS, TURNS = 20_000, 20


def processor_time(sim, ticks):
    """For each agent and tick, in nanoseconds. Other work on the machine disturbs it least."""
    began = time.process_time()
    sim.step(ticks)
    return (time.process_time() - began) / (AGENTS * ticks) * 1e9


@pytest.mark.benchmark(group="heroes")
def test_heroes_against_battle(benchmark):
    scenario = wb.Scenario.load("heroes", agents=AGENTS)
    heroes, battle = scenario.start(), wb.Scenario.load("battle", agents=AGENTS).start()

    def by_turns():
        ticks = scenario.settings.ticks // TURNS
        return np.mean([[processor_time(sim, ticks) for sim in (heroes, battle)] for _ in range(TURNS)], axis=0)

    skilled, plain = benchmark.pedantic(by_turns, rounds=1)
    benchmark.extra_info.update(ns_per_hero=skilled, ns_per_soldier=plain, ratio=skilled / plain)
    print(f"\nheroes: {skilled:,.0f} ns for each agent and tick; battle: {plain:,.0f} ns; ratio {skilled / plain:.2f}")
    counts = heroes.event_counts()
    assert heroes.crowd().alive.mean() > 0.8
    assert min(counts[name] for name in ("learned", "shot", "absorbed", "strike")) > AGENTS / 2
    assert min(counts[name] for name in ("kill", "level_gained")) > AGENTS / 10
