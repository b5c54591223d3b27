"""Gameplay effects: durations, periods, magnitudes, stacking and the pool."""

import numpy as np
import pytest

from tests.features.arena import alone, apply, arena, duel, record_changes, wait
from warband.components.effects import ApplyEffect, Effect, EffectPool
from warband.errors import KernelError, UsageError

RATES = [10, 30, 60, 144, 240]


def scoring(**effects):
    return {"attributes": {"score": {}}, "effects": effects}


def test_an_instant_effect_changes_the_base_on_the_next_tick():
    sim, hero = alone(scoring(point={"plus": {"score": 3}}, double={"multiply": {"score": 2}}))
    hero.apply_effect("point")
    assert hero.attribute("score") == 0
    apply(sim, hero, "double")
    assert hero.attribute("score", base=True) == hero.attribute("score") == 6


@pytest.mark.parametrize("rate", RATES)
def test_a_timed_effect_lasts_exactly_its_duration(rate):
    sim, hero = alone(scoring(buff={"duration": 1.5, "plus": {"score": 3}}), tick_rate=rate)
    hero.apply_effect("buff")
    assert record_changes(sim, lambda: hero.attribute("score"), 2) == [(round(1 / rate, 6), 3), (1.5, 0)]


@pytest.mark.parametrize("rate", RATES)
@pytest.mark.parametrize(("at_once", "fired"), [(False, 100), (True, 101)])
def test_periods_are_counted_alike_at_any_tick_rate(rate, at_once, fired):
    tick = {"duration": 3, "period": 0.03, "fires_at_once": at_once, "plus": {"score": 1}}
    sim, hero = alone(scoring(tick=tick), tick_rate=rate)
    hero.apply_effect("tick")
    wait(sim, 4)
    assert hero.attribute("score") == fired


@pytest.mark.parametrize(
    ("on_resume", "times"),
    [("keep", [1, 3, 4]), ("restart", [1, 3.75, 4.75]), ("fire_and_restart", [1, 2.75, 3.75, 4.75])],
)
def test_a_suspended_period_resumes_by_its_rule(on_resume, times):
    tick = {"infinite": True, "period": 1, "plus": {"score": 1}, "ongoing": {"none": ["Hush"]}, "on_resume": on_resume}
    sim, hero = alone(scoring(tick=tick, hush={"duration": 1.25, "grants": ["Hush"]}), tick_rate=20)
    hero.apply_effect("tick")
    seen = record_changes(sim, lambda: hero.attribute("score"), 1.5)
    hero.apply_effect("hush")
    seen += record_changes(sim, lambda: hero.attribute("score"), 3.3)
    assert [time for time, _ in seen] == times


def test_suspension_withdraws_modifiers_and_tags_while_the_time_runs_on():
    buff = {"duration": 3, "plus": {"score": 1}, "grants": ["Buffed"], "ongoing": {"none": ["Hush"]}}
    chained = {"infinite": True, "plus": {"score": 10}, "ongoing": {"all": ["Buffed"]}}
    sim, hero = alone(scoring(buff=buff, chained=chained, hush={"duration": 1, "grants": ["Hush"]}))
    for effect in ("chained", "buff", "hush"):
        hero.apply_effect(effect)
    seen = record_changes(sim, lambda: (hero.attribute("score"), hero.has_tag("Buffed")), 4)
    assert seen == [(1, (11, True)), (3, (0, False))]


def test_magnitudes_come_from_the_caller_the_source_and_the_target():
    mixed = {
        "plus": {"score": {"caller": "b", "scale": 2, "constant": 1}, "armour": {"caller": "a"}},
        "percent": {"score": {"attribute": "health"}},
        "damage": {"attribute": "max_health", "of": "target", "scale": 0.25},
        "damage_type": "pure",
    }
    sim, hero, foe = duel(scoring(mixed=mixed), {"damage_types": {"pure": {"armoured": False}}})
    apply(sim, hero, "damage", amount=50)
    apply(sim, foe, "mixed", source=hero, a=7, b=10)
    assert [foe.attribute(name) for name in ("score", "armour", "health")] == [21 * 1.5, 7, 75]


@pytest.mark.parametrize(
    ("effect", "keywords", "message"),
    [
        ("damage", {}, "Give `amount=`"),
        ("damage", {"amont": 3}, "Did you mean 'amount'"),
        ("damage", {"amount": float("nan")}, "finite"),
        ("damage", {"amount": -1}, "negative"),
        ("stun", {"seconds": -1}, "negative"),
        ("damge", {"amount": 1}, "Did you mean 'damage'"),
        ("drain", {}, "Give `source`"),
        ("damage", {"amount": 1, "source": [1, 2]}, "Give one"),
    ],
)
def test_a_missing_or_wrong_magnitude_is_an_error_that_changes_nothing(effect, keywords, message):
    sim, hero = alone(scoring(drain={"damage": {"attribute": "health"}}))
    before = sim.checksum()
    with pytest.raises(UsageError, match=message):
        hero.apply_effect(effect, **keywords)
    assert sim.checksum() == before


def test_a_magnitude_that_a_system_leaves_out_is_an_error_too():
    sim, hero = alone()
    sim.world.send(ApplyEffect(hero.id, Effect.DAMAGE))
    with pytest.raises(KernelError, match="set-by-caller magnitude is missing"):
        sim.step()


@pytest.mark.parametrize(("stacking", "score"), [("none", 5), ("by_source", 3), ("by_target", 2)])
def test_stacks_are_counted_by_their_rule_up_to_the_limit(stacking, score):
    limit = {} if stacking == "none" else {"stack_limit": 2}
    sim, hero, foe = duel(scoring(buff={"duration": 1, "plus": {"score": 1}, "stacking": stacking, **limit}))
    for source in (hero, hero, foe, hero, hero):
        hero.apply_effect("buff", source=source)
    sim.step()
    assert hero.attribute("score") == score


@pytest.mark.parametrize(
    ("rule", "seen"),
    [
        ({}, [(0.6, 2), (1.5, 0)]),
        ({"refresh_duration": False}, [(0.6, 2), (1, 0)]),
        ({"expires_by_stack": True}, [(0.6, 2), (1.5, 1), (2.5, 0)]),
        ({"period": 0.8, "duration": 2}, [(0.8, 2), (1.6, 4), (2.4, 6)]),
        ({"period": 0.8, "duration": 2, "refresh_period": True}, [(1.3, 2), (2.1, 4)]),
    ],
)
def test_a_second_stack_refreshes_by_its_rules(rule, seen):
    buff = {"duration": 1, "plus": {"score": 1}, "stacking": "by_target", "stack_limit": 5, **rule}
    sim, hero = alone(scoring(buff=buff), tick_rate=10)
    hero.apply_effect("buff")
    wait(sim, 0.5)
    hero.apply_effect("buff")
    assert record_changes(sim, lambda: hero.attribute("score"), 3) == seen


def test_effects_remove_and_block_others_by_tag():
    effects = scoring(
        poison={"infinite": True, "tags": ["Ailment.Poison"], "plus": {"score": 1}},
        burn={"infinite": True, "grants": ["Ailment.Burn"], "plus": {"score": 10}},
        cure={"removes": ["Ailment"]},
        immunity={"duration": 1, "blocks": ["Ailment.Poison"]},
    )
    sim, hero = alone(effects)
    apply(sim, hero, "poison", "burn", "cure")
    assert hero.attribute("score") == 0
    apply(sim, hero, "immunity", "poison", "burn")
    assert hero.attribute("score") == 10
    wait(sim, 1)
    apply(sim, hero, "poison")
    assert hero.attribute("score") == 11


def test_an_effect_ends_for_good_on_a_tag():
    effects = scoring(
        burn={"infinite": True, "plus": {"score": 1}, "ended_by": ["Wet"]}, wet={"duration": 1, "grants": ["Wet"]}
    )
    sim, hero = alone(effects)
    apply(sim, hero, "burn")
    assert hero.attribute("score") == 1
    apply(sim, hero, "wet", "burn")
    wait(sim, 2)
    assert hero.attribute("score") == 0


def test_removal_can_be_limited_to_one_source():
    sim, hero, foe = duel(scoring(buff={"infinite": True, "plus": {"score": {"caller": "amount"}}}))
    hero.apply_effect("buff", source=hero, amount=1)
    hero.apply_effect("buff", source=foe, amount=10)
    hero.remove_effect("buff", source=foe)
    sim.step()
    assert hero.attribute("score") == 1


def test_cues_are_sent_at_application_and_each_period():
    effects = scoring(flash={"cue": "Cue.Flash"}, drip={"duration": 1, "period": 0.5, "cue": "Cue.Drip"})
    sim = arena(effects)
    hero = sim.spawn("dummy", at=(4, 5, 0))
    hero.apply_effect("flash")
    hero.apply_effect("drip")
    wait(sim, 2)
    cues = sim.events("cue")
    assert cues.tag.tolist() == ["Cue.Flash", "Cue.Drip", "Cue.Drip"]
    assert (cues.entity == hero.id).all()
    assert np.allclose(cues.position, (4, 5, 0), atol=0.03)


def test_one_character_can_have_thousands_of_effects():
    sim, hero = alone(scoring(buff={"duration": {"caller": "seconds"}, "plus": {"score": 1}}))
    for number in range(2000):
        hero.apply_effect("buff", seconds=1 + number % 2)
    assert [score for _, score in record_changes(sim, lambda: hero.attribute("score"), 2.5)] == [2000, 1000, 0]
    sim.validate()


def test_the_rows_of_despawned_owners_are_used_again():
    sim = arena(scoring(buff={"infinite": True, "plus": {"score": 1}}))
    for _ in range(5):
        crowd = sim.spawn_many("dummy", at=[(row, 0, 0) for row in range(-40, 40)])
        crowd.apply_effect("buff")
        sim.step()
        assert (crowd.attribute("score") == 1).all()
        sim.world.despawn(crowd.id)
        sim.step(130)
        sim.validate()
    assert len(sim.world.resource(EffectPool).rows) == 80


def test_an_effect_whose_target_or_source_has_gone_does_no_harm():
    sim, hero, foe = duel(scoring(drain={"damage": {"attribute": "health", "constant": 5}}))
    hero.apply_effect("drain", source=foe)
    foe.apply_effect("damage", amount=1)
    foe.despawn()
    sim.step()
    assert hero.attribute("health") == 95


def test_a_reload_changes_running_modifiers():
    sim, hero = alone(scoring(buff={"duration": 1, "plus": {"score": 1}}))
    apply(sim, hero, "buff")
    sim.reload([scoring(buff={"duration": 1, "plus": {"score": 4}})])
    assert record_changes(sim, lambda: hero.attribute("score"), 2) == [(0.033333, 4), (1, 0)]


def test_a_large_pool_stops_growing_while_effects_come_and_go_among_lasting_ones():
    sim = arena(scoring(buff={"infinite": True, "plus": {"score": 1}}, flash={"duration": 0.1, "plus": {"score": 2}}))
    crowd = sim.spawn_many("dummy", at=np.argwhere(np.ones((40, 40, 1))) - (20, 20, 0))
    crowd[::2].apply_effect("buff")
    for tick in range(200):
        crowd[tick % 8 :: 8].apply_effect("flash")
        sim.step()
    sim.validate()
    running = 800 + 6 * 200  # at its most, just before a flash ends
    assert running <= len(sim.world.resource(EffectPool).rows) <= running * 4 / 3
    sim.step(6)
    assert crowd.attribute("score").tolist() == [1, 0] * 800
