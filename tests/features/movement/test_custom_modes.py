import pytest

from examples import climb, wall_run
from tests.features.movement.helpers import RADIUS
from warband.errors import DefinitionError
from warband.systems.movement import custom_mode


def test_wall_running_crosses_a_pit_that_a_jump_does_not():
    _, jumper = wall_run.cross_the_pit()
    assert jumper.position[2] < -5
    sim, hero = wall_run.cross_the_pit(wall_run.WALL_RUNNING)
    assert sim.events("mode_changed").new.tolist() == ["falling", "custom", "walking"]
    assert hero.position[0] > 15
    assert hero.position[2] == pytest.approx(0, abs=1e-3)


def test_climbing_scales_a_cliff_and_walks_on():
    sim, hero = climb.start_up_the_cliff()
    sim.step(120)
    (change,) = sim.events("mode_changed")
    assert (change.old, change.new, change.new_custom) == ("walking", "custom", climb.CLIMB)
    assert (hero.mode, hero.custom_mode) == ("custom", climb.CLIMB)
    assert hero.velocity == pytest.approx([0, 0, climb.SPEED], abs=1e-4)
    assert hero.position[0] == pytest.approx(2 - RADIUS, abs=1e-3)
    sim.step(180)
    assert sim.events("mode_changed").new.tolist() == ["walking"]
    assert (hero.custom_mode, hero.position[2]) == (-1, pytest.approx(5, abs=1e-3))


def test_a_climber_who_lets_go_falls():
    sim, hero = climb.start_up_the_cliff()
    sim.step(120)
    hero.release("interact")
    sim.step(120)
    assert sim.events("mode_changed").new.tolist() == ["falling", "walking"]
    assert hero.position[2] == pytest.approx(0, abs=1e-3)


@pytest.mark.parametrize("number", [-1, 256, 1.0, True, print])
def test_a_custom_mode_needs_a_number(number):
    with pytest.raises(DefinitionError, match="from 0 to 255"):
        custom_mode(number)
