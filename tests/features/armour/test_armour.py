"""Armour: zones, damage types and durability."""

import pytest

from tests.features.arena import wait
from tests.features.skill_scenes import equip, health_lost, press_and_wait, shoot, shooting_range

HEAD, TORSO, LEGS = 1.65, 1.1, 0.5


@pytest.mark.parametrize(
    ("pieces", "shares"),
    [
        (["helmet"], (0.4, 1, 1)),
        (["vest"], (1, 0.5, 1)),
        (["vest", "jacket"], (1, 0.5 * (1 - 0.1 * 5.6 / 9), 1 - 0.1 * 5.6 / 9)),
    ],
)
def test_a_piece_protects_only_the_zones_that_it_covers(pieces, shares):
    sim, hero, foe = shooting_range("pistol")
    equip(sim, foe, *pieces)
    assert [shoot(sim, hero, foe, height) for height in (HEAD, TORSO, LEGS)] == [25 * share for share in shares]


def test_armour_goes_by_the_type_of_damage_and_the_calibre():
    sim, hero, foe = shooting_range("legendary_rifle")
    equip(sim, foe, "vest")
    assert shoot(sim, hero, foe, TORSO) == 70 * (1 - 0.5 * 9 / 12.7)
    hero.give("electric_round")
    assert shoot(sim, hero, foe, TORSO) == 70 * 0.8
    foe.teleport((2, 0, 0))
    foe.apply_effect("heal", amount=100)
    wait(sim, 1)
    press_and_wait(sim, hero, "strike", 1)
    assert health_lost(foe) == pytest.approx(34 * 0.8)


def test_each_piece_wears_out_by_itself_and_is_then_useless_until_replaced():
    sim, hero, foe = shooting_range("pistol")
    equip(sim, foe, "helmet", "vest")
    assert [shoot(sim, hero, foe, HEAD) for _ in range(7)] == [10] * 5 + [20, 25]
    assert (foe.durability("helmet"), foe.durability("vest"), foe.durability("jacket")) == (0, 150, 0)
    equip(sim, foe, "helmet")
    assert (foe.durability("helmet"), shoot(sim, hero, foe, HEAD)) == (80, 10)
    foe.unequip("helmet")
    assert shoot(sim, hero, foe, HEAD) == 25


def test_armour_protects_on_the_tick_that_it_is_put_on():
    sim, hero, foe = shooting_range("pistol", distance=2)
    foe.equip("vest")
    press_and_wait(sim, hero, "fire")
    assert health_lost(foe) == pytest.approx(12.5)
