"""Random content under random applications and removals, against the slow model."""

import random

import pytest

from tests.features.arena import arena
from tests.features.effects.reference import Reference, matches

ATTRIBUTES = {
    "mana": {"base": 20, "min": 0, "max": 500, "max_attribute": "max_mana"},
    "max_mana": {"base": 60, "min": 1, "max": 500},
    "power": {"base": 5, "min": -100, "max": 100},
}
AMOUNTS = {"plus": [-7, -1, 2, 9], "multiply": [0.5, 1.25, 2], "percent": [-25, 50], "override": [3, 40]}
EFFECTS = 12
STATES = [f"Held.E{number}" for number in range(EFFECTS)]
SORTS = ["Sort.A.One", "Sort.A.Two", "Sort.B"]


def random_effect(rng, number):
    def sometimes(chance, **keys):
        return keys if rng.random() < chance else {}

    effect = {"tags": [rng.choice(SORTS)]}
    for operation in rng.choices(list(AMOUNTS), [5, 2, 2, 1], k=2):
        effect[operation] = {rng.choice(list(ATTRIBUTES)): rng.choice(AMOUNTS[operation])}
    effect |= sometimes(0.2, requires={rng.choice(["all", "any", "none"]): rng.sample(STATES, 2)})
    effect |= sometimes(0.15, removes=[rng.choice([*SORTS, "Sort.A", *STATES])])
    if rng.random() < 0.2:
        return effect
    stacking = rng.choice(["none", "by_source", "by_target"])
    effect |= sometimes(0.8, duration=rng.choice([0.05, 0.25, 0.6, 1.35])) or {"infinite": True}
    effect |= {"grants": [STATES[number]], "stacking": stacking, "stack_limit": 1 if stacking == "none" else 3}
    effect |= {key: rng.random() < 0.5 for key in ("refresh_duration", "refresh_period", "expires_by_stack")}
    effect |= sometimes(
        0.5,
        period=rng.choice([0.05, 0.15, 0.4]),
        fires_at_once=rng.random() < 0.5,
        on_resume=rng.choice(["keep", "restart", "fire_and_restart"]),
    )
    if number:
        effect |= sometimes(0.5, ongoing={rng.choice(["all", "none", "none"]): [rng.choice(STATES[:number])]})
    return effect | sometimes(0.1, blocks=[rng.choice(SORTS)]) | sometimes(0.15, ended_by=[rng.choice(STATES)])


@pytest.mark.parametrize("seed", range(16))
def test_the_runtime_agrees_with_the_slow_model(seed):
    rng = random.Random(seed)
    rate = [12, 20, 30, 60][seed % 4]
    effects = {f"e{number}": random_effect(rng, number) for number in range(EFFECTS)}
    content = {"attributes": ATTRIBUTES, "effects": effects, "tags": {tag: {} for tag in (*STATES, *SORTS)}}
    sim = arena(content, tick_rate=rate)
    crowd = sim.spawn_many("dummy", at=[(0, 0, 0), (3, 0, 0)])
    models = [Reference(effects, ATTRIBUTES) for _ in crowd]
    sources = crowd.id.tolist()
    for tick in range(120):
        for who, model in zip(crowd, models, strict=True):
            for _ in range(rng.choice([0, 0, 1, 2])):
                name = rng.choice(list(effects))
                source = rng.choice(sources)
                who.apply_effect(name, source=source)
                model.apply(name, source)
            if rng.random() < 0.4:
                name = rng.choice(list(effects))
                source = rng.choice([0, *sources])
                who.remove_effect(name, source=source)
                model.remove(name, source)
            model.wait(1 / rate)
        sim.step()
        for name in ATTRIBUTES:
            expected = [model.current(name) for model in models]
            assert crowd.attribute(name) == pytest.approx(expected, rel=1e-4, abs=1e-3), (tick, name)
        held = [model.tags() for model in models]
        for tag in ("Held", *STATES):
            assert crowd.has_tag(tag).tolist() == [matches(tags, tag) for tags in held], (tick, tag)
    sim.validate()
