import numpy as np
import pytest

import warband as wb
from warband.components.intent import Action, Intent
from warband.errors import EntityError, UsageError

PLACES = np.array([(0.0, 0, 0), (0, 5, 0), (0, 10, 0)])


@pytest.fixture
def sim(flat_level):
    return wb.Simulation(flat_level)


@pytest.fixture
def crowd(sim):
    return sim.spawn_many("soldier", at=PLACES, yaw=[0, 1, 2], team=[4, 5, 6])


def test_a_crowd_gives_arrays_and_a_character_plain_values(crowd):
    assert np.array_equal(crowd.position, PLACES)
    assert (list(crowd.yaw), list(crowd.team), list(crowd.kind)) == ([0, 1, 2], [4, 5, 6], ["soldier"] * 3)
    last = crowd[-1]
    assert [type(value) for value in (last.id, last.yaw, last.team, last.exists)] == [int, float, int, bool]
    assert (last.id, tuple(last.position), last.yaw, last.team) == (crowd.id[2], (0, 10, 0), 2, 6)


def test_what_is_read_is_a_copy(crowd):
    crowd.position[:] = 7
    crowd[0].position[:] = 7
    crowd.id[:] = 0
    assert np.array_equal(crowd.position, PLACES)
    with pytest.raises(UsageError, match="`position` is read-only"):
        crowd[0].position = (1, 2, 3)
    with pytest.raises(AttributeError):
        crowd[0].health = 5


def test_indexing(crowd):
    assert len(crowd) == 3
    assert list(crowd[1:].team) == list(crowd[crowd.team > 4].team) == list(crowd[[1, 2]].team) == [5, 6]
    assert [each.team for each in crowd] == [4, 5, 6]
    for index in (3, "first", None, [True]):
        with pytest.raises(IndexError) as caught:
            crowd[index]
        assert isinstance(caught.value, wb.WarbandError)


def test_an_empty_crowd_works(sim):
    nobody = sim.spawn_many("soldier", at=[])
    nobody.steer(forward=1)
    nobody.press("jump")
    sim.step()
    assert (nobody.position.shape, nobody.attribute("health").shape, nobody.mode.shape) == ((0, 3), (0,), (0,))
    nobody.despawn()


def test_characters_compare_and_hash_by_id(sim, crowd, flat_level):
    assert crowd[0] == sim.character(crowd.id[0]) != crowd[1]
    assert len({crowd[0], crowd[0], crowd[1]}) == 2
    assert wb.Simulation(flat_level).spawn("soldier", at=(0, 0, 0)) != crowd[0]


def test_the_stick_is_held_and_relative_to_yaw(sim, crowd):
    crowd.steer(forward=[1, 0, 1], right=[0, 1, 0], yaw=[0, np.pi / 2, np.pi])
    sim.step(30)
    assert np.allclose(np.sign((crowd.position - PLACES).round(2))[:, :2], [(1, 0), (1, 0), (-1, 0)])
    crowd[1].steer(forward=1)
    intent = sim.world.get(crowd[1].id, Intent)
    assert (intent.forward, intent.right, intent.yaw) == (1, 0, pytest.approx(np.pi / 2))


def test_a_press_lasts_one_tick_and_a_hold_until_released(sim, crowd):
    hero = crowd[0]
    intent = sim.world.get(hero.id, Intent)
    hero.press("interact")
    hero.hold("sprint")
    assert intent.pressed == 1 << Action.INTERACT | 1 << Action.SPRINT
    sim.step()
    hero.hold("sprint")
    assert (intent.pressed, intent.held) == (0, 1 << Action.SPRINT)
    hero.release("sprint")
    assert intent.held == 0


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda crowd: crowd.press("dahs"), "Did you mean 'dash'"),
        (lambda crowd: crowd.hold(3), "Unknown action: 3"),
        (lambda crowd: crowd.steer(forward=1, yaw=[0, np.nan, 0]), "`yaw` has nan"),
        (lambda crowd: crowd.steer(right=[1, 1]), "each of the 3"),
        (lambda crowd: crowd[0].steer(forward=None), "`forward` is None"),
    ],
)
def test_misuse_changes_nothing(sim, crowd, misuse, message):
    before = sim.checksum()
    with pytest.raises(UsageError, match=message):
        misuse(crowd)
    assert sim.checksum() == before


def test_a_despawned_character_never_reaches_the_one_that_takes_its_place(sim, crowd):
    snapshot = sim.snapshot()
    gone = crowd[1]
    gone.despawn()
    sim.spawn("soldier", at=(9, 9, 0))
    before = sim.checksum()
    assert list(crowd.exists) == [True, False, True]
    assert "despawned" in repr(gone)
    for use in (lambda: gone.position, lambda: gone.press("jump"), gone.despawn, lambda: crowd.steer(1), crowd.despawn):
        with pytest.raises(EntityError, match=f"Character {gone.id} has been despawned"):
            use()
    assert sim.checksum() == before
    sim.restore(snapshot)
    assert tuple(gone.position) == (0, 5, 0)


def test_despawning_everyone_in_mid_battle_leaves_nothing_behind():
    sim = wb.Scenario.load("battle", agents=500).start()
    sim.step(300)
    sim.crowd().despawn()
    sim.step(300)
    sim.validate()
    assert len(sim.world) == 0
