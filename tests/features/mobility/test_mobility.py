"""The dash, the double jump, the fall brake and pickups."""

import math

import numpy as np
import pytest

from tests.features.arena import (
    alone,
    apply,
    arena,
    content_granting,
    duel,
    horizontal_speed,
    polar,
    press,
    record_changes,
    wait,
)
from warband.errors import UsageError


def module(**settings):
    return {"equipment": {"mma3": {"mobility": settings}}}


def aloft(*content, height=30, **options):
    sim = arena(*content, **options)
    hero = sim.spawn("soldier", at=(0, 0, height))
    sim.step(2)
    return sim, hero


def highest(sim, hero, seconds):
    return max(height for _, height in record_changes(sim, lambda: hero.position[2], seconds))


@pytest.mark.parametrize("rate", [10, 30, 60, 240])
def test_a_dash_covers_seven_metres_in_a_fifth_of_a_second(rate):
    sim, hero = alone(tick_rate=rate)
    hero.press("dash")
    assert record_changes(sim, lambda: hero.has_tag("State.Dashing"), 0.2) == [(round(1 / rate, 6), True), (0.2, False)]
    assert hero.position[0] == pytest.approx(7, abs=0.001)
    assert horizontal_speed(hero) <= 6.001
    assert hero.attribute("dash_charges") == 1


@pytest.mark.parametrize(
    ("forward", "right", "degrees"),
    [(1, 0, 0), (-1, 0, 0), (0, 0, 0), (0, -1, 90), (-1, -1, 90), (0, 1, -90), (-1, 1, -90), (1, -1, 45), (1, 1, -45)],
)
def test_the_dash_direction_and_its_cue(forward, right, degrees):
    sim, hero = alone()
    hero.steer(forward=forward, right=right, yaw=math.radians(30))
    hero.press("dash")
    wait(sim, 0.2)
    assert np.allclose(hero.position[:2], polar(7, 30 + degrees)[:2], atol=0.001)
    (cue,) = sim.events("cue")
    assert (cue.tag, cue.entity, cue.socket, cue.strength) == ("Cue.Mobility.Dash", hero.id, "back", 10)
    assert np.allclose([cue.direction, sim.events("dash")[0].direction], polar(1, 30 + degrees), atol=1e-5)


@pytest.mark.parametrize("rate", [10, 60, 240])
@pytest.mark.parametrize(("on_resume", "times"), [("fire_and_restart", [1.5, 3.5]), ("restart", [3.5, 5.5])])
def test_the_recharge_counts_from_the_latest_dash(rate, on_resume, times):
    sim, hero = alone({"effects": {"dash_recharge": {"on_resume": on_resume}}}, tick_rate=rate)
    hero.press("dash")
    wait(sim, 0.5)
    hero.press("dash")
    wait(sim, 0.3)
    assert (press(sim, hero, "dash"), hero.attribute("dash_charges")) == (["cost"], 0)
    assert record_changes(sim, lambda: hero.attribute("dash_charges"), 7) == list(zip(times, [1, 2], strict=True))


def test_the_recharge_runs_in_the_air_and_starts_afresh_once_full():
    sim, hero = aloft(height=400, tick_rate=10)
    for began in (0.2, 2.7):
        hero.press("dash")
        expected = [(round(began + 0.1, 6), 1), (began + 1, 2)]
        assert record_changes(sim, lambda: hero.attribute("dash_charges"), 2.5) == expected
    assert hero.mode == "falling"


def test_charges_lost_some_other_way_come_back_too():
    sim, hero = alone({"effects": {"drain": {"plus": {"dash_charges": -5}}}}, tick_rate=10)
    apply(sim, hero, "drain")
    assert record_changes(sim, lambda: hero.attribute("dash_charges"), 8) == [(2.1, 1), (4.1, 2)]


def test_an_air_dash_is_horizontal_and_zeroes_the_fall():
    sim, hero = aloft()
    wait(sim, 0.5)
    start = hero.position
    hero.press("dash")
    wait(sim, 0.2)
    assert np.allclose(hero.position - start, (7, 0, 0), atol=0.001)
    assert hero.velocity[2] == pytest.approx(0, abs=0.01)


def test_a_dash_follows_the_floor_down_steps():
    sim = arena(boxes=[((-2, -2, 0), (2 + 2 * step, 2, 0.6 - 0.2 * step)) for step in range(3)])
    hero = sim.spawn("soldier", at=(0, 0, 0.6))
    hero.press("dash")
    assert record_changes(sim, lambda: hero.mode, 0.2) == []
    assert np.allclose(hero.position, (7, 0, 0), atol=0.03)


def test_a_dash_stops_at_a_wall():
    sim, hero = alone(boxes=[((3, -5, 0), (3.02, 5, 3))])
    hero.press("dash")
    wait(sim, 0.5)
    assert hero.position[0] == pytest.approx(3 - 0.34, abs=0.03)


@pytest.mark.parametrize("through", [False, True])
def test_a_dash_stops_at_a_character_unless_set_to_pass(through):
    sim, hero, foe = duel(module(dash_through_characters=through))
    hero.press("dash")
    wait(sim, 0.2)
    assert hero.position[0] == pytest.approx(7 if through else foe.position[0] - 0.68, abs=0.06)
    assert foe.position[0] < 3.5


def test_no_dash_starts_during_a_dash_but_damage_lands():
    sim, hero = alone()
    press(sim, hero, "dash")
    hero.apply_effect("damage", amount=10)
    assert press(sim, hero, "dash") == ["blocked"]
    assert (hero.attribute("dash_charges"), hero.attribute("health"), hero.has_tag("State.Dashing")) == (1, 90, True)


@pytest.mark.parametrize("locks", [False, True])
def test_firing_is_allowed_in_a_dash_unless_heavy_weapons_are_locked(locks):
    guns = content_granting(pistol={}, cannon={"tags": ["Ability.HeavyWeapon"]})
    sim, hero = alone(guns, module(dash_locks_heavy_weapons=locks))
    press(sim, hero, "dash")
    assert (press(sim, hero, "pistol"), press(sim, hero, "cannon")) == ([], ["blocked"] if locks else [])
    press(sim, hero, "jump")
    assert press(sim, hero, "cannon") == []


def test_a_dash_cancels_a_strike_and_blocks_a_new_one():
    sim, hero, foe = duel(distance=5)
    press(sim, hero, "strike")
    hero.steer(right=1)
    press(sim, hero, "dash")
    assert sim.events("ability_ended").tolist() == [(hero.id, "strike", True)]
    assert (press(sim, hero, "strike"), hero.has_tag("State.Melee")) == (["blocked"], False)
    sim.step(10)
    assert hero.position[1] == pytest.approx(-7, abs=0.001)
    wait(sim, 1)
    assert (foe.attribute("health"), sim.event_counts()["whiff"]) == (100, 0)


@pytest.mark.parametrize("rate", [30, 60, 240])
def test_a_jump_on_the_ground_is_an_ordinary_one(rate):
    sim, hero = alone(tick_rate=rate)
    press(sim, hero, "jump")
    assert (sim.events("jump").tolist(), hero.has_tag("State.HasDoubleJumped")) == ([(hero.id, False)], False)
    assert highest(sim, hero, 1) == pytest.approx(0.9, rel=0.02)


def test_the_double_jump_rises_two_and_a_half_metres_once_until_landing():
    sim, hero = alone()
    hero.steer(forward=1)
    wait(sim, 0.5)
    for _ in range(2):
        press(sim, hero, "jump")
        wait(sim, 0.6)
        height = hero.position[2]
        assert press(sim, hero, "jump") == []
        assert (sim.events("jump").double.tolist(), sim.events("cue").tag) == ([True], "Cue.Mobility.DoubleJump")
        assert (hero.velocity[0], hero.attribute("dash_charges")) == (pytest.approx(6, abs=0.01), 2)
        assert (press(sim, hero, "jump"), hero.has_tag("State.HasDoubleJumped")) == (["blocked"], True)
        assert highest(sim, hero, 1.7) - height == pytest.approx(2.5, rel=0.02)
        assert (hero.mode, hero.has_tag("State.HasDoubleJumped")) == ("walking", False)


def test_walking_off_a_ledge_leaves_the_double_jump():
    sim = arena(boxes=[((-1, -1, 0), (1, 1, 5))])
    hero = sim.spawn("soldier", at=(0, 0, 5))
    hero.steer(forward=1)
    wait(sim, 0.7)
    assert (hero.mode, press(sim, hero, "jump")) == ("falling", [])
    assert hero.velocity[2] == pytest.approx(7, abs=0.2)


def test_the_double_jump_ends_a_dash():
    sim, hero = aloft()
    press(sim, hero, "dash")
    press(sim, hero, "jump")
    assert not hero.has_tag("State.Dashing")
    assert (horizontal_speed(hero), hero.velocity[2]) == (pytest.approx(6, abs=0.01), pytest.approx(7, abs=0.2))


def test_unequipping_in_mid_dash_takes_everything_back():
    sim, hero = aloft()
    press(sim, hero, "jump")
    press(sim, hero, "dash")
    hero.unequip("mma3")
    sim.step()
    assert sim.events("unequipped").tolist() == [(hero.id, "mma3")]
    assert (hero.has_tag("State"), hero.attribute("dash_charges"), hero.attribute("max_dash_charges")) == (False, 0, 0)
    assert horizontal_speed(hero) <= 6.001
    assert press(sim, hero, "dash") + press(sim, hero, "jump") == ["not_granted"] * 2
    assert record_changes(sim, lambda: hero.attribute("dash_charges"), 4) == []
    hero.equip("mma3")
    sim.step()
    assert (sim.events("equipped").tolist(), hero.attribute("dash_charges")) == ([(hero.id, "mma3")], 2)


def test_mma4_takes_the_slot_with_three_charges_and_a_longer_dash():
    sim, hero = alone(tick_rate=50)
    hero.equip("mma4")
    sim.step()
    assert (sim.events("unequipped").equipment, hero.attribute("dash_charges")) == ("mma3", 3)
    hero.press("dash")
    wait(sim, 0.26)
    assert hero.position[0] == pytest.approx(35 * 0.26, abs=0.001)


def test_a_module_changes_air_control_while_it_is_worn():
    def drift(worn):
        sim, hero = aloft({"equipment": {"mma3": {"override": {"air_control": 0.4}}}})
        if not worn:
            hero.unequip("mma3")
        hero.steer(forward=1)
        wait(sim, 0.5)
        return hero.velocity[0]

    assert [drift(True), drift(False)] == pytest.approx([20.48 * 0.4 * 0.5, 20.48 * 0.05 * 0.5], rel=0.05)


@pytest.mark.parametrize(("brake", "speed"), [(False, 19.9), (True, 8.1)])
def test_the_fall_brake_is_a_setting(brake, speed):
    sim, hero = aloft(module(fall_brake=brake))
    wait(sim, 2)
    assert hero.velocity[2] == pytest.approx(-speed, abs=0.2)
    press(sim, hero, "jump")
    assert hero.velocity[2] == pytest.approx(7, abs=0.2)


def test_a_pickup_goes_to_the_nearest_who_asks():
    sim = arena()
    crowd = sim.spawn_many("dummy", at=[(1.2, 0, 0), (-1, 0, 0), (0, 0.7, 0), (0, -1.6, 0)])
    pickup = sim.spawn_pickup("mma4", at=(0, 0, 0))
    sim.step(5)
    crowd[[0, 1, 3]].press("interact")
    sim.step()
    assert (crowd.attribute("dash_charges").tolist(), sim.world.is_alive(pickup)) == ([0, 3, 0, 0], False)


def test_a_pickup_can_be_taken_by_touch_but_not_through_a_wall():
    sim, hero = alone(kind="dummy", boxes=[((-2, 0.5, 0), (2, 0.6, 3))])
    sim.spawn_pickup("mma4", at=(0, 1, 0), on_touch=True)
    sim.spawn_pickup("mma3", at=(4, 0, 0), on_touch=True)
    hero.steer(forward=1)
    wait(sim, 1)
    assert sim.events("equipped").equipment.tolist() == ["mma3"]


def test_unknown_equipment_is_refused():
    sim, hero = alone()
    for call in (lambda: hero.equip("mma33"), lambda: sim.spawn_pickup("mma33", at=(0, 0, 0))):
        with pytest.raises(UsageError, match="Did you mean 'mma3'"):
            call()


def test_change_events_are_enough_to_drive_the_hud():
    sim, hero = aloft(height=3)
    hero.press("jump")
    hero.press("dash")
    wait(sim, 3)
    tags = sim.events("tag_changed")
    attributes = sim.events("attribute_changed")
    assert tags.held[tags.tag == "State.HasDoubleJumped"].tolist() == [True, False]
    assert attributes.tolist() == [(hero.id, "dash_charges", 2, 1), (hero.id, "dash_charges", 1, 2)]


def test_a_reload_changes_the_next_dash():
    sim, hero = alone()
    sim.reload([module(dash_speed=20)])
    hero.press("dash")
    wait(sim, 0.2)
    assert hero.position[0] == pytest.approx(4, abs=0.001)
