import numpy as np
import pytest

import warband as wb
from warband.components.perception import Sense, SenseLookup
from warband.ecs import Entity, Mut, component, system
from warband.errors import UsageError
from warband.spatial import Volume


@component
class Watch:
    other: Entity = 0
    sense: Sense = Sense.NONE


@system
def watch(me: Entity, watching: Mut[Watch], senses: SenseLookup) -> None:
    watching.sense = senses.of(me, watching.other)


WATCHING = wb.Feature("watching", systems={"input": [watch]}, components=lambda *_: [Watch()])
KEEN = {
    "effects": {name: {"infinite": True, "grants": [f"State.Sense.{name}"]} for name in ("Night", "Thermal", "Smell")}
}


def test_a_system_senses_what_sense_of_does():
    zones = [
        Volume("zone", (-15, -15, 0), (0, 0, 3), tag="Zone.Dark"),
        Volume("zone", (4, 4, 0), (9, 9, 3), tag="Zone.Smoke"),
    ]
    level = wb.Level.from_boxes([((-15, -15, -1), (15, 15, 0)), ((2, -10, 0), (3, 0, 3))]).with_(volumes=zones)
    sim = wb.Simulation(level, features=["perception", WATCHING], content=[KEEN])
    random = np.random.default_rng(1)
    crowd = sim.spawn_many("soldier", at=level.sample(200), yaw=random.uniform(-3, 3, 200), team=np.arange(200) % 2)
    for name in KEEN["effects"]:
        crowd[random.random(200) < 0.5].apply_effect(name)
    crowd[:20].apply_effect("damage", amount=1000)
    sim.add_obstacle((-10, 5, 0), (0, 6, 3))
    sim.step()
    seen = set()
    for _ in range(5):
        others = random.choice(crowd.id, 200)
        sim.world.write(crowd.id, Watch, other=others)
        expected = crowd.sense_of(others).tolist()
        sim.step()
        assert [sim.world.get(who, Watch).sense for who in crowd.id] == expected
        seen.update(expected)
    assert seen == set(Sense)
    sim.world.write(crowd.id, Watch, other=0)
    sim.step()
    assert {sim.world.get(who, Watch).sense for who in crowd.id} == {Sense.NONE}


def test_it_needs_perception(flat_level):
    with pytest.raises(UsageError, match=r"takes a SenseLookup.*'perception' feature"):
        wb.Simulation(flat_level, features=[WATCHING])
