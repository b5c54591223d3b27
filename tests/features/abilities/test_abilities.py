"""Abilities and equipment: triggers, costs, refusals and ability sets."""

import pytest

import warband as wb
from tests.features.arena import alone, apply, arena, content_granting, duel, press, record_changes, wait
from warband.components.abilities import MAX_WORN, Signal
from warband.components.intent import Action, Intent
from warband.content import tag_names
from warband.ecs import Mut, Time, system

MANA = {"attributes": {"mana": {"base": 10, "min": 0}}}


def started(sim):
    return sim.events("ability_started").ability.tolist()


def test_an_ability_pays_holds_its_tags_applies_its_effects_and_ends():
    spell = {"cost": {"mana": 4}, "duration": 0.5, "holds": ["Casting"], "effects": ["gain_flow"], "cue": "Cue.Cast"}
    sim, hero = alone(MANA, content_granting(spell=spell))
    assert press(sim, hero, "spell") == []
    assert (started(sim), sim.events("cue").tag.tolist()) == (["spell"], ["Cue.Cast"])
    assert (hero.attribute("mana"), hero.attribute("flow")) == (6, 1)
    assert record_changes(sim, lambda: hero.has_tag("Casting"), 29 / 60) == [(0.5, False)]
    assert sim.events("ability_ended").tolist() == [(hero.id, "spell", False)]


@pytest.mark.parametrize(
    ("spell", "first", "reason"),
    [
        ({}, lambda hero: hero.apply_effect("damage", amount=100), "dead"),
        ({"cooldown": 1}, lambda hero: hero.press("spell"), "cooldown"),
        ({"cost": {"mana": 1, "flow": 1}}, lambda hero: None, "cost"),
        ({"duration": 1}, lambda hero: hero.press("spell"), "blocked"),
        ({"requires": {"none": ["State.Dashing"]}}, lambda hero: hero.press("dash"), "blocked"),
        ({"modes": ["falling"]}, lambda hero: None, "blocked"),
        ({}, lambda hero: hero.apply_effect("stagger"), "blocked"),
        ({}, lambda hero: hero.apply_effect("stun", seconds=1), "blocked"),
        ({}, lambda hero: hero.apply_effect("knock_down", seconds=1), "blocked"),
        ({"requires": {"all": ["State.Aiming"]}}, lambda hero: None, "missing_tag"),
    ],
)
def test_a_refusal_has_a_reason_and_no_cost_or_cue(spell, first, reason):
    sim, hero = alone(MANA, content_granting(spell={"cost": {"mana": 1}, "cue": "Cue.Cast", **spell}))
    first(hero)
    sim.step()
    mana = hero.attribute("mana")
    press(sim, hero, "spell")
    assert sim.events("ability_refused").tolist() == [(hero.id, "spell", reason)]
    assert (hero.attribute("mana"), len(sim.events("cue")), started(sim)) == (mana, 0, [])


@pytest.mark.parametrize("action", ["dash", "strike", "counter"])
def test_a_dummy_is_granted_nothing_of_a_soldiers(action):
    sim, dummy = alone(kind="dummy")
    assert press(sim, dummy, action) == ["not_granted"]


def test_cost_and_cooldown_commit_together_or_not_at_all():
    content = {"effects": {"drink": {"plus": {"mana": 20}}}}
    sim, hero = alone(MANA, content, content_granting(spell={"cost": {"mana": 15}, "cooldown": 1}), tick_rate=10)
    assert press(sim, hero, "spell") == ["cost"]
    apply(sim, hero, "drink")
    assert [press(sim, hero, "spell") for _ in range(11)] == [[], *[["cooldown"]] * 9, []]
    assert hero.attribute("mana") == 0


def test_abilities_block_and_cancel_each_other_by_tag():
    abilities = content_granting(
        chant={"tags": ["Magic.Chant"], "infinite": True, "holds": ["Chanting"]},
        silence={"duration": 1, "cancels": ["Magic"], "blocks": ["Magic"]},
    )
    sim, hero = alone(abilities)
    press(sim, hero, "chant")
    press(sim, hero, "silence")
    assert sim.events("ability_ended").tolist() == [(hero.id, "chant", True)]
    assert (hero.has_tag("Chanting"), press(sim, hero, "chant")) == (False, ["blocked"])
    wait(sim, 1)
    assert press(sim, hero, "chant") == []


def test_a_toggle_switches_off_for_nothing():
    sim, hero = alone(
        MANA, content_granting(see={"infinite": True, "toggle": True, "holds": ["Seeing"], "cost": {"mana": 6}})
    )
    states = [(press(sim, hero, "see"), hero.has_tag("Seeing"), hero.attribute("mana")) for _ in range(3)]
    assert states == [([], True, 4), ([], False, 4), (["cost"], False, 4)]


def test_a_held_button_starts_an_ability_once():
    sim, hero = alone(content_granting(wave={}))
    hero.hold("wave")
    wait(sim, 1)
    assert started(sim) == ["wave"]


def test_events_trigger_abilities_and_name_the_other_party():
    abilities = content_granting(
        flinch={"event": "Event.Damaged"}, gloat={"event": "Event.Kill"}, hear={"event": "Noise"}
    )
    sim, hero, foe = duel(abilities, {"tags": {"Noise.Bell": {}}})
    hero.apply_effect("damage", source=foe, amount=1)
    foe.apply_effect("damage", source=hero, amount=100)
    sim.world.send(Signal(hero.id, tag_names(sim.content).row("Noise.Bell")))
    sim.step(3)
    expected = [(hero.id, "hear", 0), (hero.id, "flinch", foe.id), (hero.id, "gloat", foe.id)]
    assert (sim.events("ability_started").tolist(), len(sim.events("ability_refused"))) == (expected, 0)


def test_landing_and_respawning_are_events_too():
    sim, hero = alone(content_granting(roll={"event": "Event.Landed"}, shield={"event": "Event.Respawned"}))
    hero.respawn()
    hero.activate("jump")
    wait(sim, 1.5)
    assert started(sim) == ["jump", "shield", "roll"]


def test_a_later_ability_on_the_same_input_takes_its_place_where_it_is_granted():
    sim, hero, dummy = duel(content_granting(hop={"input": "jump"}))
    hero.press("jump")
    press(sim, dummy, "jump")
    assert sim.events("ability_started").tolist() == [(hero.id, "hop", 0), (dummy.id, "jump", 0)]


@pytest.mark.parametrize(("effect", "steers"), [("stagger", True), ("stun", False), ("knock_down", False)])
def test_only_hard_crowd_control_stops_steering(effect, steers):
    sim, hero = alone()
    apply(sim, hero, effect, **({} if steers else {"seconds": 0.5}))
    hero.steer(forward=1)
    wait(sim, 0.4)
    assert (hero.position[0] > 0) == steers
    wait(sim, 1)
    assert hero.velocity[0] == pytest.approx(6, abs=0.01)


@pytest.mark.parametrize("action", ["jump", "dash", "strike", "counter"])
def test_a_rider_is_refused(action):
    sim, hero = alone()
    apply(sim, hero, "mounted")
    assert press(sim, hero, action) == ["blocked"]


CLOAK = {
    "attributes": {"mana": {"max_attribute": "max_mana"}, "max_mana": {}},
    "abilities": {"vanish": {"input": "vanish", "infinite": True, "holds": ["Hidden"]}},
    "effects": {"warmth": {"infinite": True, "plus": {"armour": 5}}},
    "equipment": {
        "cloak": {
            "abilities": ["vanish"],
            "attributes": {"max_mana": 30},
            "fills": ["mana"],
            "effects": ["warmth"],
            "grants": ["Cloaked"],
        }
    },
}


def cloak_state(hero):
    return hero.attribute("mana"), hero.attribute("armour"), hero.has_tag("Cloaked"), hero.has_tag("Hidden")


def test_an_ability_set_is_granted_together_and_taken_back_together():
    sim, hero = alone(CLOAK)
    hero.equip("cloak")
    hero.equip("cloak")
    hero.apply_effect("warmth")
    assert (press(sim, hero, "vanish"), cloak_state(hero)) == ([], (30, 10, True, True))
    hero.unequip("cloak")
    assert (press(sim, hero, "vanish"), cloak_state(hero)) == (["not_granted"], (0, 5, False, False))


def test_a_kind_spawns_with_its_equipment_and_its_effects():
    kind = {"kinds": {"soldier": {"character": {"equipment": {"back": "cloak"}, "effects": ["warmth"]}}}}
    sim, hero = alone(CLOAK, kind, {"equipment": {"cloak": {"slot": "back"}}})
    assert (hero.attribute("mana"), hero.has_tag("Cloaked")) == (30, True)
    for _ in range(2):
        sim.step()
        assert cloak_state(hero) == (30, 10, True, False)
        hero.respawn()


def test_with_no_room_left_the_oldest_equipment_comes_off():
    rings = [f"ring{number}" for number in range(MAX_WORN)]
    sim, dummy = alone({"equipment": {ring: {"plus": {"armour": 1}} for ring in rings}}, kind="dummy")
    for ring in rings:
        dummy.equip(ring)
    sim.step()
    assert (sim.events("unequipped").equipment.tolist(), dummy.attribute("armour")) == (["ring0"], MAX_WORN - 1)


@pytest.mark.parametrize(("features", "works"), [([], "jump"), (["mobility"], "dash"), (["melee"], "strike")])
def test_each_feature_works_without_the_others(features, works):
    sim, hero, _ = duel(features=features)
    for action in {"dash", "strike", works}:
        hero.press(action)
    wait(sim, 1)
    assert {name for name in ("dash", "strike") if sim.event_counts().get(name)} == {works} - {"jump"}
    assert works in started(sim)
    sim.validate()


def test_explain_names_sources_modifiers_and_refusals(capsys):
    content = {
        "effects": {"chill": {"duration": 4, "percent": {"move_speed": -30}, "grants": ["State.Chilled"]}},
        **content_granting(spell={"cooldown": 2}, snipe={"requires": {"all": ["State.Aiming"]}}),
    }
    sim, hero, foe = duel(content, tick_rate=10)
    hero.press("spell")
    hero.press("dash")
    apply(sim, hero, "chill", source=foe)
    wb.explain(hero)
    lines = {" ".join(line.split()) for line in capsys.readouterr().out.splitlines()}
    assert lines >= {
        f"soldier {hero.id}: alive, walking",
        "State.Chilled from effect chill",
        "State.Dashing from ability dash",
        "move_speed 0.7 (base 1; percent -30 from effect chill)",
        "max_dash_charges 2 (base 0; grant 2 from equipment mma3)",
        "ability dash 0.10 s left",
        f"effect chill 3.90 s left, from entity {foe.id}",
        "effect dash_recharge until it is ended, suspended",
        "jump ready",
        "dash blocked: already active",
        "double_jump blocked: not while walking",
        "strike blocked: by ability dash",
        "spell cooldown: 1.90 s left",
        "snipe missing_tag: needs State.Aiming",
    }


def brawl(threads):
    sim = arena({"respawn": {"enabled": True, "delay": 0.5}}, threads=threads)
    places = [(x * 1.4, y * 1.4, 0) for x in range(-25, 25) for y in range(-25, 25)]
    return sim, sim.spawn_many("soldier", at=places, team=[row % 2 for row in range(len(places))])


def fight(sim, crowd, rounds):
    for _ in range(rounds):
        for offset, action in enumerate(["strike", "dash", "strike", "jump", "strike", "counter", "strike"]):
            crowd[(sim.tick + offset) % 11 :: 11].press(action)
        sim.step(7)
    return sim.checksum()


def test_a_brawl_is_the_same_on_any_threads_and_after_a_rollback():
    one, crowd = brawl(1)
    two, twins = brawl(2)
    assert fight(one, crowd, 12) == fight(two, twins, 12)
    snapshot = one.snapshot()
    ending = fight(one, crowd, 12)
    one.restore(snapshot)
    assert fight(one, crowd, 12) == ending
    assert all(one.event_counts()[name] > 50 for name in ("hit", "kill", "countered", "whiff", "respawned"))
    one.validate()


@system
def press_on_the_first_tick(intent: Mut[Intent], time: Time) -> None:
    if time.tick == 0:
        intent.press(Action.JUMP)


@pytest.mark.parametrize(("stage", "tick"), [("input", 0), ("abilities", 1), ("effects", 1)])
def test_a_press_from_any_stage_is_handled_once(stage, tick):
    sim, _ = alone()
    sim.add_system(press_on_the_first_tick, stage=stage)
    heard = [(sim.step(), len(sim.events("ability_started")) + len(sim.events("ability_refused")))[1] for _ in range(4)]
    assert heard == [int(each == tick) for each in range(4)]
