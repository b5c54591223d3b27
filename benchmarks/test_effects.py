"""The abilities, hit trace and effects stages alone, for 100,000 characters with no effects and with three each."""

import numpy as np
import pytest

import warband as wb
from warband.ecs import Schedule
from warband.systems.order import TICK

CHARACTERS = 100_000
SECOND = 60  # ticks

EFFECTS = {
    "effects": {
        "haste": {"duration": 3600, "percent": {"move_speed": 20}, "grants": ["State.Hasted"]},
        "poison": {"duration": 3600, "period": 1, "damage": 0.5, "grants": ["State.Poisoned"]},
        "regeneration": {"infinite": True, "period": 2, "plus": {"health": 1}, "ongoing": {"none": ["State.Disabled"]}},
    }
}


@pytest.mark.parametrize("running", [0, 3])
def test_a_second_of_effects(benchmark, running):
    level = wb.Level.from_boxes([((-5, -5, -1), (640, 640, 0))])
    sim = wb.Simulation(level, content=[EFFECTS], features=["mobility", "melee"])
    rows = np.arange(CHARACTERS)
    crowd = sim.spawn_many("soldier", at=np.column_stack([rows % 317 * 2, rows // 317 * 2, 0 * rows]))
    systems = [*TICK["abilities"], *TICK["hit_trace"], *TICK["effects"]]
    schedule = Schedule(*(system for feature, system in systems if feature in sim.features))
    for tick in range(SECOND):  # a few characters on each tick, so that their periods are spread over all of them
        for effect in list(EFFECTS["effects"])[:running]:
            crowd[tick::SECOND].apply_effect(effect)
        schedule.run(sim.world, dt=1 / SECOND)

    benchmark.pedantic(schedule.run, (sim.world,), {"dt": 1 / SECOND, "ticks": SECOND}, rounds=6)

    if benchmark.stats:
        benchmark.extra_info["ns_per_character_per_tick"] = benchmark.stats["mean"] / SECOND / CHARACTERS * 1e9
    assert crowd.has_tags(all=["State.Hasted", "State.Poisoned"]).sum() == (CHARACTERS if running else 0)
    assert sim.event_counts()["damaged"] >= (CHARACTERS if running else 0)
