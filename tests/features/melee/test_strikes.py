"""Strikes: target selection, the lunge, flow and the counter."""

import math

import numpy as np
import pytest

from tests.features.arena import alone, apply, arena, duel, horizontal_speed, polar, press, record_changes, wait


def picked(sim, hero):
    """The target, which the public query and a real strike must agree on."""
    asked = hero.strike_target
    press(sim, hero, "strike")
    assert sim.events("strike").target.tolist() == [asked.id if asked else 0]
    return asked


@pytest.mark.parametrize(
    ("places", "best"),
    [
        ([(2, 70), (3, 0)], 1),
        ([(4, 0), (2, 20)], 1),
        ([(3, 30), (3, -30)], 0),
        ([(3, -30), (3, 30)], 0),
        ([(5.99, 0)], 0),
        ([(6.01, 0)], None),
        ([(2, 89)], 0),
        ([(2, 91), (1, 180)], None),
    ],
)
def test_the_pick_takes_the_highest_score_and_the_lower_id(places, best):
    sim, hero = alone()
    foes = sim.spawn_many("dummy", at=[polar(*place) for place in places], team=1)
    assert picked(sim, hero) == (None if best is None else foes[best])


def test_the_pick_passes_over_allies_the_dead_and_what_has_no_health():
    sim, hero, foe = duel({"kinds": {"crate": {}}}, distance=5)
    sim.spawn("dummy", at=(1, 0, 0))
    sim.spawn("crate", at=(2, 0, 0), team=1)
    apply(sim, sim.spawn("dummy", at=(3, 0, 0), team=1), "damage", amount=100)
    assert picked(sim, hero) == foe


def test_the_cone_is_about_the_stick():
    sim, hero, _ = duel()
    behind = sim.spawn("dummy", at=(-4, 0, 0), team=1)
    hero.steer(forward=-1)
    assert picked(sim, hero) == behind


def test_the_pick_agrees_with_brute_force_in_a_crowd():
    rng = np.random.default_rng(3)
    sim = arena()
    places = np.column_stack([rng.uniform(-20, 20, (300, 2)), np.zeros(300)])
    yaws = rng.uniform(-3, 3, 300)
    teams = rng.integers(0, 3, 300)
    crowd = sim.spawn_many("soldier", at=places, yaw=yaws, team=teams)
    offsets = places[None] - places[:, None]
    distance = np.linalg.norm(offsets, axis=2)
    cosine = np.cos(np.arctan2(offsets[..., 1], offsets[..., 0]) - yaws[:, None])
    scores = np.where((teams != teams[:, None]) & (distance <= 6) & (cosine >= 0), cosine * (1 - distance / 6), -1)
    expected = np.where(scores.max(axis=1) >= 0, crowd.id[scores.argmax(axis=1)], 0)
    assert (crowd.strike_target == expected).all()
    crowd.press("strike")
    sim.step()
    assert (np.sort(sim.events("strike"), order="who").target == expected).all()


def test_nobody_is_drawn_to_an_enemy_without_attacking_or_to_one_who_comes_later():
    sim, hero, foe = duel()
    wait(sim, 1)
    foe.despawn()
    press(sim, hero, "strike")
    sim.spawn("dummy", at=(3, 0, 0), team=1)
    wait(sim, 1)
    assert np.allclose(hero.position[:2], 0)


@pytest.mark.parametrize("rate", [20, 60, 240])
def test_the_lunge_turns_and_arrives_a_metre_short_of_where_the_target_stood(rate):
    sim, hero = alone(tick_rate=rate)
    foe = sim.spawn("dummy", at=polar(5, 60), yaw=math.radians(60), team=1)
    hero.press("strike")
    foe.steer(forward=1)
    wait(sim, 0.25)
    assert np.allclose(hero.position[:2], polar(4, 60)[:2], atol=0.001)
    assert (hero.yaw, horizontal_speed(hero)) == (pytest.approx(math.radians(60), abs=1e-4), 0)
    wait(sim, 1)
    assert hero.yaw == pytest.approx(math.radians(60), abs=1e-4)


def test_a_steered_attacker_faces_its_target_until_the_strike_ends():
    sim, hero = alone()
    foe = sim.spawn("dummy", at=(0, 3, 0), team=1)
    hero.steer(right=-0.01)
    hero.press("strike")
    assert [time for time, _ in record_changes(sim, lambda: round(hero.yaw, 3), 1)] == [0.016667, 0.616667]
    assert (foe.attribute("health"), hero.yaw) == (66, 0)


def test_the_lunge_never_pulls_backwards():
    sim, hero, foe = duel(distance=0.8)
    hero.press("strike")
    wait(sim, 0.6)
    assert (hero.position[0], foe.attribute("health")) == (pytest.approx(0, abs=1e-4), 66)


def test_a_wall_stops_the_lunge():
    sim, hero, _ = duel(distance=5, boxes=[((2, -5, 0), (2.1, 5, 3))])
    hero.press("strike")
    wait(sim, 0.6)
    assert hero.position[0] == pytest.approx(2 - 0.34, abs=0.03)


def test_a_cancelled_lunge_leaves_no_velocity_and_is_no_whiff():
    sim, hero, foe = duel(distance=5)
    press(sim, hero, "strike")
    apply(sim, hero, "stun", seconds=0.1)
    sim.step()
    assert horizontal_speed(hero) == 0
    wait(sim, 1)
    assert (len(sim.events("whiff")), foe.attribute("health")) == (0, 100)


def test_in_the_air_the_slash_plays_and_the_fall_goes_on_unchanged():
    sim = arena()
    hero, twin = sim.spawn_many("soldier", at=[(0, 0, 1.2), (0, 20, 1.2)])
    foe = sim.spawn("dummy", at=(1.3, 0.3, 0), team=1)
    sim.step()
    hero.press("strike")
    assert record_changes(sim, lambda: np.allclose(twin.position - hero.position, (0, 20, 0), atol=1e-5), 0.6) == []
    assert (foe.attribute("health"), hero.yaw) == (66, 0)


@pytest.mark.parametrize("rate", [20, 60, 240])
def test_a_strike_holds_its_tag_until_it_ends_and_raises_the_stance_cue(rate):
    sim, hero, _ = duel(tick_rate=rate)
    press(sim, hero, "strike")
    assert (sim.events("cue").tag.tolist(), press(sim, hero, "strike")) == (["Cue.Melee.Stance"], ["blocked"])
    assert record_changes(sim, lambda: hero.has_tag("State.Melee.Striking"), 1) == [(0.6, False)]


def test_flow_gains_one_a_kill_from_any_weapon_and_passes_its_tiers():
    sim, hero = alone()
    foes = sim.spawn_many("dummy", at=[(row - 15, 9, 0) for row in range(31)], team=1)
    apply(sim, foes, "damage", source=hero, amount=100)
    assert sim.events("flow").tolist() == [(hero.id, flow, 1 + (flow >= 15) + (flow >= 30)) for flow in range(1, 32)]


@pytest.mark.parametrize("rate", [20, 60, 240])
def test_a_whiff_costs_the_flow_and_half_a_second(rate):
    sim, hero = alone(tick_rate=rate)
    hero.apply_effect("gain_flow")
    hero.press("strike")
    seen = record_changes(sim, lambda: (hero.attribute("flow"), hero.has_tag("State.Staggered")), 1.5)
    assert seen[1:] == [(0.4, (0, True)), (0.9, (0, False))]
    assert (sim.event_counts()["whiff"], sim.event_counts()["flow"]) == (1, 2)


def test_the_counter_window_is_open_on_the_target_until_the_blade_is():
    sim, hero, foe = duel()
    hero.press("strike")
    assert record_changes(sim, lambda: foe.has_tag("State.Melee.CounterWindow"), 1) == [(0.016667, True), (0.25, False)]
    hero.press("strike")
    wait(sim, 1)
    assert sim.events("counter_window").tolist() == [(foe.id, hero.id, True), (foe.id, hero.id, False)]


@pytest.mark.parametrize(("rate", "ticks"), [(60, 1), (60, 14), (30, 7), (10, 2)])
def test_a_counter_in_the_window_cancels_the_strike_and_staggers_the_attacker(rate, ticks):
    sim, hero, foe = duel(foe="soldier", distance=1.5, tick_rate=rate)
    foe.apply_effect("gain_flow")
    hero.press("strike")
    sim.step(ticks)
    press(sim, foe, "counter")
    assert sim.events("countered").tolist() == [(foe.id, hero.id)]
    assert sim.events("counter_window").tolist() == [(foe.id, hero.id, False)]
    assert (hero.has_tag("State.Staggered"), hero.has_tag("State.Melee"), horizontal_speed(hero)) == (True, False, 0)
    assert not foe.has_tag("State")
    wait(sim, 1)
    assert (foe.attribute("health"), foe.attribute("flow"), sim.event_counts()["whiff"]) == (100, 1, 0)


@pytest.mark.parametrize(
    ("ticks", "meanwhile"),
    [(14, lambda hero: None), (3, lambda hero: hero.apply_effect("damage", amount=100)), (3, lambda h: h.despawn())],
    ids=["too late", "attacker dead", "attacker despawned"],
)
def test_any_other_counter_costs_what_a_whiff_costs(ticks, meanwhile):
    sim, hero, foe = duel(foe="soldier")
    foe.apply_effect("gain_flow")
    hero.press("strike")
    sim.step(ticks)
    meanwhile(hero)
    sim.step()
    press(sim, foe, "counter")
    assert (len(sim.events("countered")), foe.attribute("flow"), foe.has_tag("State.Staggered")) == (0, 0, True)
    wait(sim, 1)
    assert (sim.event_counts()["counter_window"], len(sim.world)) == (2, 1 + hero.exists)


@pytest.mark.parametrize(("setting", "free"), [({}, True), ({"requires": {"none": []}}, False)])
def test_a_counter_while_aiming_is_ignored_for_free_by_a_setting(setting, free):
    aim = {"effects": {"aim": {"infinite": True, "grants": ["State.Aiming"]}}}
    sim, hero = alone(aim, {"abilities": {"counter": setting}})
    apply(sim, hero, "aim", "gain_flow")
    press(sim, hero, "counter")
    assert (hero.attribute("flow"), hero.has_tag("State.Staggered")) == ((1, False) if free else (0, True))
