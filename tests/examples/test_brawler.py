import pytest

from examples.brawler import BRAWLER, main
from tests.features.arena import alone, apply, press, wait


@pytest.fixture
def scene():
    return alone(kind="brawler", features=["mobility", "melee", BRAWLER])


def test_it_runs(capsys):
    main()
    assert "State.Poisoned" in capsys.readouterr().out


def test_the_slam_throws_and_hurts_enemies_in_reach_and_cools_down(scene):
    sim, hero = scene
    others = sim.spawn_many("dummy", at=[(0, 3, 0), (5, 0, 0), (-2, 0, 0)], team=[1, 1, 0])
    assert press(sim, hero, "slam") == []
    assert others.attribute("health").tolist() == [80, 100, 100]
    assert (others.has_tag("State.Staggered").tolist(), others[0].mode) == ([True, False, False], "falling")
    assert press(sim, hero, "dash") + press(sim, hero, "slam") == ["blocked", "cooldown"]
    wait(sim, 5)
    assert (others[0].position[1] > 7, press(sim, hero, "slam")) == (True, [])


def test_the_poison_stacks_and_credits_its_kill(scene):
    sim, hero = scene
    foe = sim.spawn("dummy", at=(2, 0, 0), team=1)
    apply(sim, foe, "damage", amount=60)
    for _ in range(2):
        hero.press("strike")
        wait(sim, 0.4)
    assert (foe.has_tag("State.Poisoned"), foe.attribute("health")) == (True, 40)
    wait(sim, 5)
    assert (sim.events("damaged").amount.tolist(), sim.events("kill").tolist()) == ([10] * 4, [(hero.id, foe.id)])


def test_the_finisher_spends_flow_once_on_those_by_the_victim(scene):
    sim, hero = scene
    first = sim.spawn_many("dummy", at=[(10 * row, 20, 0) for row in range(4)], team=1)
    bystanders = sim.spawn_many("dummy", at=[(10 * row, 22, 0) for row in range(4)], team=1)
    apply(sim, first[:2], "damage", source=hero, amount=100)
    sim.step()
    assert (bystanders.alive.all(), hero.attribute("flow")) == (True, 2)
    apply(sim, first[2:], "damage", source=hero, amount=100)
    assert hero.attribute("flow") == 1
    sim.step()
    assert bystanders.alive.tolist() == [True, True, False, True]
