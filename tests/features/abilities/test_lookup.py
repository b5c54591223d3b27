"""`AbilityLookup` and the buttons of `Intent`, held against really pressing."""

import math

import numpy as np
import pytest

import warband as wb
from tests.features.arena import arena, content_granting
from warband.components.abilities import AbilityLookup
from warband.components.intent import Action, Intent
from warband.content import ABILITIES
from warband.ecs import Entity, Mut, component, f32, system
from warband.errors import KernelError

SPELLS = content_granting(
    bolt={"cooldown": 0.33, "cost": {"mana": 3}},
    shield={"duration": 0.4, "holds": ["State.Shielded"], "blocks": ["Ability.Strike"]},
    bash={"requires": {"all": ["State.Shielded"]}, "cooldown": 0.1},
    stance={"toggle": True, "infinite": True},
)
# So many attributes come first that mana is not among a character's inline ones.
MANA = {"attributes": {**{f"spare{number}": {} for number in range(12)}, "mana": {"base": 10}}}
STUN = {"effects": {"daze": {"duration": 0.3, "grants": ["State.Stunned"]}}}
NAMES = ["bolt", "shield", "bash", "stance", "dash", "strike", "jump"]


@component
class Asked:
    ability: int = 0
    ready: bool = False
    cooldown: f32 = 0


@system
def ask(me: Entity, asked: Mut[Asked], abilities: AbilityLookup) -> None:
    asked.ready = abilities.ready(me, asked.ability)
    asked.cooldown = abilities.cooldown(me, asked.ability)


ASKING = wb.Feature("asking", systems={"input": [ask]}, components=lambda *_: [Asked()])


def asking(**options):
    return arena(MANA, STUN, SPELLS, features=["mobility", "melee", ASKING], **options)


def test_ready_says_whether_a_press_starts_it():
    sim = asking(threads=2)
    random = np.random.default_rng(1)
    sim.spawn_many("soldier", at=sim.level.sample(60, spacing=1), team=np.arange(60) % 2)
    sim.spawn_many("dummy", at=sim.level.sample(5, seed=3))
    crowd = sim.crowd()
    codes = np.array([sim.content[ABILITIES].row(name) for name in NAMES])
    reasons = set()
    for tick in range(200):
        if tick % 20 == 0:
            crowd[random.random(65) < 0.2].apply_effect("daze")
            crowd[random.random(65) < 0.2].apply_effect("damage", amount=60)
        chosen = random.integers(len(NAMES), size=65)
        sim.world.write(crowd.id, Asked, ability=codes[chosen])
        for row, name in enumerate(NAMES):
            crowd[chosen == row].press(name)
        sim.step()
        started = set(sim.events("ability_started")[["who", "ability"]].tolist())
        expected = [(who, NAMES[row]) in started for who, row in zip(crowd.id, chosen, strict=True)]
        assert sim.world.read(crowd.id, Asked)["ready"].tolist() == expected, tick
        reasons.update(sim.events("ability_refused").reason)
    assert reasons == {"not_granted", "dead", "cooldown", "cost", "blocked", "missing_tag"}


def test_the_cooldown_counts_down_to_the_tick_on_which_it_is_ready():
    sim = asking()
    hero = sim.spawn("soldier", at=(0, 0, 0))
    asked = sim.world.get(hero.id, Asked)
    asked.ability = sim.content[ABILITIES].row("bolt")
    hero.press("bolt")
    sim.step()
    assert asked.cooldown == 0
    for tick in range(1, 25):
        sim.step()
        assert asked.cooldown == pytest.approx(max(0.33 - tick / 60, 0), abs=1e-5)
        assert asked.ready == (asked.cooldown == 0)


def forecast_and_wait(sim, hero, ability):
    """Presses on every tick until it starts. Gives the first forecast, and the seconds that it took."""
    asked = sim.world.get(hero.id, Asked)
    asked.ability = sim.content[ABILITIES].row(ability)
    forecasts = []
    for _ in range(300):
        forecasts.append(hero.cooldown(ability))
        hero.press(ability)
        sim.step()
        assert asked.cooldown == pytest.approx(forecasts[-1], abs=1e-5)
        assert asked.ready == (forecasts[-1] == 0)
        if asked.ready:
            assert np.diff(forecasts[:-1]) == pytest.approx(-1 / 60, abs=1e-5)
            return forecasts[0], (len(forecasts) - 1) / 60
    return forecasts[0], math.inf


def test_with_no_charge_left_the_cooldown_is_the_time_until_the_next():
    sim = arena(features=["mobility", "melee", ASKING])
    hero = sim.spawn("soldier", at=(-40, 0, 0))
    for _ in range(2):
        assert hero.cooldown("dash") == 0
        hero.press("dash")
        sim.step(15)
    assert forecast_and_wait(sim, hero, "dash") == pytest.approx((0.75, 0.75), abs=1e-5)
    sim.step(80)
    hero.set_attribute("dash_charges", 0)
    sim.step()
    forecast, waited = forecast_and_wait(sim, hero, "dash")
    assert 1 < forecast == pytest.approx(waited, abs=1e-5)


def test_the_cooldown_foretells_when_periodic_effects_make_up_a_cost():
    random = np.random.default_rng(2)
    effects = {"hush": {"duration": {"caller": "seconds"}, "grants": ["State.Hushed"]}}
    for number in range(12):
        effects[f"well{number}"] = {
            "period": round(random.uniform(0.01, 0.6), 3),
            "plus": {"mana": float(random.integers(1, 5) / 4)},
            **({"infinite": True} if number % 4 == 0 else {"duration": round(random.uniform(0.5, 2), 3)}),
            **({"ongoing": {"none": ["State.Hushed"]}} if number < 9 else {}),
            "on_resume": ["keep", "restart", "fire_and_restart"][number % 3],
        }
    sim = arena(MANA, SPELLS, {"effects": effects}, features=["mobility", "melee", ASKING])
    waits = []
    for _ in range(40):
        hero = sim.spawn("soldier", at=(0, 0, 0))
        hero.set_attribute("mana", -1)
        for number in random.choice(12, random.integers(2, 5), replace=False):
            hero.apply_effect(f"well{number}")
        hero.apply_effect("hush", seconds=round(random.uniform(0, 1), 3))
        sim.step()
        forecast, waited = forecast_and_wait(sim, hero, "bolt")
        assert forecast > 4.9 if waited == math.inf else waited - 1 / 60 < forecast < waited + 1e-5
        waits.append(forecast)
        hero.despawn()
    assert 0 < np.isinf(waits).sum() < 20


def test_a_cost_that_is_far_off_is_foretold_at_once_and_one_above_the_maximum_is_never_met():
    content = {
        "attributes": {"mana": {"max": 2e6}},
        "effects": {"drip": {"infinite": True, "period": 0.01, "plus": {"mana": 0.25}}},
    }
    sim = arena(content, content_granting(wish={"cost": {"mana": 1e6}}, miracle={"cost": {"mana": 3e6}}))
    hero = sim.spawn("soldier", at=(0, 0, 0))
    hero.apply_effect("drip")
    sim.step(60)
    assert hero.cooldown("wish") == pytest.approx(40_000 - 1)
    assert hero.cooldown("miracle") == math.inf


def test_what_is_no_character_is_never_ready_and_a_bad_code_is_a_fault():
    sim = asking()
    asked = sim.world.get(sim.world.spawn(Asked(ready=True, cooldown=1)), Asked)
    sim.step()
    assert (asked.ready, asked.cooldown) == (False, 0)
    asked.ability = 999
    with pytest.raises(KernelError, match="no ability has this code"):
        sim.step()


@component
class Thumb:
    is_down: bool = False


@system
def work_buttons(thumb: Thumb, intent: Mut[Intent]) -> None:
    for action in (Action.CROUCH, Action.DASH):
        if thumb.is_down:
            intent.hold(action)
        else:
            intent.release(action)


def test_a_system_holds_and_releases_as_a_character_does():
    sim = arena(features=["mobility", "melee", wb.Feature("thumbs", systems={"input": [work_buttons]})])
    by_system, by_call = sim.spawn_many("soldier", at=[(0, 0, 0), (0, 9, 0)])
    sim.world.add(by_system.id, Thumb())
    for is_down in (True, True, False, True, False):
        sim.world.write(by_system.id, Thumb, is_down=is_down)
        for action in ("crouch", "dash"):
            (by_call.hold if is_down else by_call.release)(action)
        sim.step(20)
        assert by_system.height == by_call.height == pytest.approx(0.8 if is_down else 1.76)
        assert by_system.position[0] == by_call.position[0]
    assert (sim.event_counts()["dash"], sim.event_counts()["ability_refused"]) == (4, 0)
