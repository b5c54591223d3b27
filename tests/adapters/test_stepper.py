import math

import numpy as np
import pytest

from warband import WarbandError
from warband.adapters import Stepper
from warband.ecs import Schedule, World


@pytest.mark.parametrize("frames_a_second", [7, 20, 59, 60, 144, 240])
def test_a_second_of_frames_makes_a_second_of_ticks(sim, frames_a_second):
    stepper = Stepper(sim)
    assert sum(stepper.advance(1 / frames_a_second) for _ in range(3 * frames_a_second)) == sim.tick == 180


@pytest.mark.parametrize("frames_a_second", [20, 60, 240])
@pytest.mark.parametrize("draws", [False, True])
def test_a_press_in_any_frame_activates_once(sim, frames_a_second, draws):
    stepper = Stepper(sim)
    dashes = 0
    hero = sim.spawn("soldier", at=(0, 0, 0))
    for frame in range(frames_a_second):
        if frame == 5:
            hero.press("dash")
        stepper.advance(1 / frames_a_second)
        dashes += len(stepper.events("dash")) + len(stepper.events("ability_refused"))
        if draws:
            stepper.poses()
    assert dashes == 1


def test_a_long_frame_is_capped_and_its_rest_dropped(sim):
    stepper = Stepper(sim, max_catch_up=0.1)
    assert stepper.advance(10) == 6
    assert stepper.dropped_seconds == pytest.approx(9.9)
    assert stepper.advance(1 / 60) == 1


def test_poses_move_evenly_between_ticks_while_rows_come_and_go(sim):
    others = sim.spawn_many("dummy", at=[(0, y, 0) for y in range(10, 40)])
    hero = sim.spawn("soldier", at=(-40, 0, 0))
    hero.steer(forward=1)
    sim.step(60)
    stepper = Stepper(sim)
    drawn = []
    for frame in range(30):
        stepper.advance(1 / 144)
        others[frame].despawn()
        poses = stepper.poses()
        drawn.append(poses.positions[poses.ids == hero.id][0, 0])
    assert np.diff(drawn[4:]) == pytest.approx(6 / 144, abs=1e-4)


def test_poses_after_a_restore_are_those_restored(sim):
    hero = sim.spawn("soldier", at=(0, 0, 0))
    hero.steer(forward=1)
    start = sim.snapshot()
    stepper = Stepper(sim)
    for _ in range(50):
        stepper.advance(1 / 70)
        drawn = stepper.poses().positions
    assert drawn[0, 0] > 2
    sim.restore(start)
    assert stepper.poses().positions.tolist() == [[0, 0, 0]]


def test_yaw_turns_the_short_way_and_a_teleport_is_not_smeared(sim):
    hero = sim.spawn("soldier", at=(0, 0, 0), yaw=3.0)
    stepper = Stepper(sim)
    stepper.poses()
    hero.steer(yaw=-3.0)
    stepper.advance(1.5 / 60)
    assert math.cos(stepper.poses([hero.id]).yaws[0]) == pytest.approx(-1, abs=1e-5)
    hero.teleport((30, 0, 0))
    stepper.advance(1 / 60)
    assert stepper.poses([hero.id]).positions[0] == pytest.approx((30, 0, 0), abs=0.03)


@pytest.mark.parametrize("seconds", [-1, math.nan, math.inf, "fast"])
def test_a_frame_of_no_possible_length_changes_nothing(sim, seconds):
    stepper = Stepper(sim)
    with pytest.raises(WarbandError, match="A frame cannot last"):
        stepper.advance(seconds)
    assert stepper.advance(1 / 60) == sim.tick == 1


def test_misuse_names_the_remedy(sim):
    with pytest.raises(WarbandError, match="needs the Schedule"):
        Stepper(World())
    with pytest.raises(WarbandError, match="has its own schedule"):
        Stepper(sim, Schedule())
    with pytest.raises(WarbandError, match="cannot be stepped"):
        Stepper("battle")
