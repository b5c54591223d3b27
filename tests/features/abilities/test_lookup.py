"""`AbilityLookup` and the buttons of `Intent`, held against really pressing."""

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
