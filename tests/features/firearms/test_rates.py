"""Rates of fire and cooldowns do not depend on the tick rate."""

import numpy as np
import pytest

import warband as wb

at_any_rate = pytest.mark.parametrize("rate", [10, 23, 30, 60, 144, 1000])


def armed(level, rate, **firearm):
    content = {
        "equipment": {"rifle": {"firearm": firearm}},
        "abilities": {"shout": {"input": "shout", "cooldown": 0.37, "everyone": True}},
    }
    sim = wb.Simulation(level, tick_rate=rate, features=["firearms"], content=[content])
    hero = sim.spawn("soldier", at=(0, 0, 0))
    hero.equip("rifle")
    sim.step()
    return sim, hero


@at_any_rate
@pytest.mark.parametrize("interval", [0.007, 0.1, 0.13])
def test_an_automatic_gun_keeps_its_rate_and_saves_up_nothing(flat_level, rate, interval):
    sim, hero = armed(flat_level, rate, interval=interval)
    for _ in range(2):
        hero.hold("fire")
        sim.step(5 * rate)
        directions = sim.events("shot").direction
        assert len(directions) == pytest.approx(5 / interval, abs=1)
        assert len(np.unique(directions, axis=0)) == len(directions)
        hero.release("fire")
        sim.step(rate)


@pytest.mark.parametrize("rate", [10, 23, 60])
def test_a_press_on_every_tick_gets_all_that_the_time_allows(flat_level, rate):
    sim, hero = armed(flat_level, rate, interval=0.23, automatic=False)
    for tick in range(8 * rate):
        hero.press("fire")
        hero.press("shout")
        sim.step(keep_events=tick > 0)
    started = sim.events("ability_started").ability
    assert (started == "fire").sum() == pytest.approx(8 / 0.23, abs=1)
    assert (started == "shout").sum() == pytest.approx(8 / 0.37, abs=1)
