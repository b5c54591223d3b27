"""Hits: the server decides them, judged against what the attacker saw."""

import numpy as np
import pytest

import warband as wb
from tests.net.rig import BAD, CLEAN, Match
from warband.components.items import Inventory
from warband.components.melee import Fighter
from warband.components.skills import GainExperience
from warband.content import action_names

WALL = ((1.0, -5, 0), (1.1, 5, 3))


@pytest.mark.parametrize("link", [CLEAN, BAD])
def test_the_attacker_lunges_at_once_and_health_waits_for_the_server(link):
    match = Match(link, places=[(0, 0, 0), (4, 0, 0)])
    attacker, victim = match.join(), match.join()
    seen = attacker.sim.character(victim.character.id)
    attacker.character.press("strike")
    match.run(2)
    assert attacker.character.position[0] > 0.2
    assert match.real(attacker).position[0] == 0
    while match.real(victim).attribute("health") == 100:
        assert seen.attribute("health") == victim.character.attribute("health") == 100
        assert match.sim.tick < 300
        match.run()
    match.run(60)
    assert seen.attribute("health") == victim.character.attribute("health") == 66
    assert len(match.heard[attacker]["hit"]) == len(match.heard[victim]["hit"]) == 1
    match.assert_converged()


def test_a_wall_still_blocks_the_hit():
    match = Match(places=[(0, 0, 0), (1.6, 0, 0)], boxes=[WALL])
    attacker, victim = match.join(), match.join()
    attacker.character.press("strike")
    match.run(80)
    assert [strike.target for strike in match.heard[victim]["strike"]] == [victim.character.id]
    assert match.real(victim).attribute("health") == 100


def hit_on_one_who_has_dashed_off(round_trip, ticks_before_the_blow, **options):
    """The target starts its dash on the server this long before the server swings the blade."""
    match = Match({"round_trip": round_trip}, **options)
    attacker = match.join()
    target = match.sim.spawn("soldier", at=(1.2, 0, 0), yaw=np.pi / 2, team=1)
    match.run(60)

    def strike(dash_after):
        match.sim.world.write(attacker.character.id, Fighter, strike_count=0)  # the same slash each time
        for tick in range(80):
            if tick == 10:
                attacker.character.press("strike")
            if tick == dash_after:
                target.press("dash")
            match.run()
            if len(match.sim.events("hit")):
                return tick
        return None

    usual = strike(None)
    match.run(60)
    return strike(usual - ticks_before_the_blow) is not None


def test_a_hit_lands_where_the_attacker_saw_the_target():
    assert hit_on_one_who_has_dashed_off(0.15, 10)
    assert not hit_on_one_who_has_dashed_off(0.15, 10, max_rewind=0)
    assert not hit_on_one_who_has_dashed_off(0.15, 26)  # the attacker had seen it go


def test_no_hit_is_judged_further_back_than_the_bound():
    assert hit_on_one_who_has_dashed_off(0.6, 30, max_rewind=1.0)
    assert not hit_on_one_who_has_dashed_off(0.6, 30)


def test_a_lunge_at_a_moving_target_is_predicted_exactly():
    match = Match()
    attacker = match.join()
    target = match.sim.spawn("soldier", at=(4, -3, 0), yaw=np.pi / 2, team=1)
    target.steer(forward=0.4)
    match.until(lambda: target.position[1] > 0)
    attacker.character.press("strike")
    match.run(60)
    assert attacker.character.position[0] > 2
    assert (target.attribute("health"), attacker.statistics.corrections) == (66, 0)


def test_damage_lands_during_a_dash_which_goes_on():
    match = Match()
    client = match.join()
    client.character.press("dash")
    match.until(lambda: match.real(client).has_tag("State.Dashing"))
    match.real(client).apply_effect("damage", amount=40)
    match.run(60)
    assert client.character.attribute("health") == 60
    assert client.character.position[0] > 7
    assert client.statistics.corrections == 0


def test_a_hero_learns_when_the_server_confirms_and_uses_every_power():
    match = Match(BAD, features=None, kind="hero", places=[(0, 0, 0), (5, 0, 0)])
    client, other = match.join(), match.join()
    hero = client.character
    real = match.real(client)
    level = real.level
    client.world.send(GainExperience(hero.id, 10**6))
    match.run(30)
    assert hero.level == real.level == level
    real.grant_xp(10**6)
    match.run(30)
    skill = hero.learnable()[0]
    assert hero.learn(skill).ok
    assert skill not in hero.skills
    match.run(60)
    assert hero.skills == real.skills
    assert skill in hero.skills

    while real.learnable():
        real.learn(real.learnable()[0])
    for action in action_names(match.sim.content):
        hero.press(action)
        match.run(20)
    assert match.sim.event_counts()["ability_started"] > 8
    hero.press("dismount")
    match.run(240)
    assert np.linalg.norm(hero.position - real.position) < 0.5
    assert other.character.attribute("health") == pytest.approx(match.real(other).attribute("health"), abs=5)
    match.sim.validate()


def test_a_served_game_replays_from_its_recording(tmp_path):
    match = Match()
    attacker = match.join()
    target = match.sim.spawn("soldier", at=(4, -3, 0), yaw=np.pi / 2, team=1)
    target.steer(forward=0.4)
    with match.sim.record(tmp_path / "duel.replay"):
        match.until(lambda: target.position[1] > 0)
        attacker.character.press("strike")
        match.run(60)
    assert target.attribute("health") == 66
    assert wb.Simulation.replay(tmp_path / "duel.replay").checksum() == match.sim.checksum()


def test_crafting_is_a_call_and_a_gift_to_oneself_is_not_sent():
    match = Match(features=None, kind="hero")
    client = match.join()
    hero = client.character
    real = match.real(client)
    real.grant_tag("CharacterStates.Craft.Nylon")
    real.give("fibre", 4)
    match.run(30)
    assert hero.craft("nylon").ok
    match.run(30)
    assert (real.count("nylon"), hero.count("nylon"), hero.count("fibre")) == (1, 1, 1)
    client.world.write(hero.id, Inventory, counts=9)
    match.run(30)
    assert real.count("fibre") == hero.count("fibre") == 1


@pytest.mark.parametrize(("max_rewind", "hits"), [(0.4, 1), (0.0, 0)])
def test_a_bullet_meets_a_runner_where_the_shooter_saw_it(max_rewind, hits):
    match = Match(features=None, kind="hero", max_rewind=max_rewind)
    shooter = match.join()
    runner = match.sim.spawn("soldier", at=(3, -6, 0), yaw=np.pi / 2, team=1)
    runner.steer(forward=1)
    match.run(30)
    match.until(lambda: shooter.sim.character(runner.id).position[1] > -0.1)
    shooter.character.press("fire")
    match.run(40)
    assert (match.sim.event_counts()["shot"], len(match.heard[shooter]["hit"])) == (1, hits)
