"""Searches wait in a queue and are cut short by a budget. No result, nor its tick, depends on threads or caches."""

import numpy as np
import pytest

import warband as wb
from warband.components.navigation import FieldState, FlowFields, PathQueue


@pytest.fixture(scope="module")
def town():
    """Blocks in staggered rows, so that a search from one side to the other takes much work."""
    random = np.random.default_rng(0)
    corners = np.array([(6 * x + 3 * (y % 2), 6 * y, 0) for x in range(-14, 14) for y in range(-14, 14)])
    blocks = [(low, low + np.append(random.uniform(2, 4.5, 2), 3)) for low in corners]
    return wb.Level.from_boxes([((-90, -90, -1), (90, 90, 0)), *blocks])


def errands(level, threads=1):
    sim = wb.Simulation(level, features=["navigation"], threads=threads)
    crowd = sim.spawn_many("soldier", level.sample(2500, seed=1, spacing=0.8))
    goals = level.sample(2500, seed=2)
    goals[1::2] = (-88, -88, 0)
    crowd.go_to(goals, speed=3)
    return sim, crowd


def step_until_all_kinds_of_search_wait(sim):
    for _ in range(60):
        sim.step()
        queue, fields = sim.world.resource(PathQueue), sim.world.resource(FlowFields).fields
        if len(queue.waiting) and len(queue.suspended) and any(each.state == FieldState.BUILDING for each in fields):
            return
    pytest.fail("The scene never has requests, searches and a field under way at once.")


def test_a_save_made_while_searches_wait_goes_on_alike_on_any_threads(town, tmp_path):
    sim, _ = errands(town)
    step_until_all_kinds_of_search_wait(sim)
    sim.save(tmp_path / "waiting")
    snapshot = sim.snapshot()
    sim.step(150)
    expected = sim.checksum()

    loaded = wb.Simulation.load(tmp_path / "waiting", threads=3)
    loaded.step(150)
    threaded, _ = errands(town, threads=2)
    threaded.step(sim.tick)
    sim.restore(snapshot)
    sim.step(150)
    assert [loaded.checksum(), threaded.checksum(), sim.checksum()] == [expected] * 3


def test_each_tick_can_be_run_twice_while_searches_wait(town):
    sim, _ = errands(town)
    step_until_all_kinds_of_search_wait(sim)
    sim.check_rewind(15)
    assert len(sim.world.resource(PathQueue).waiting) > 0


def test_all_with_a_way_are_on_it_within_three_seconds(town):
    sim, crowd = errands(town)
    before = crowd.position
    sim.step(180)
    going = crowd.goal_status == "going"
    assert going.sum() > 1500
    assert (np.linalg.norm(crowd.position - before, axis=1)[going] > 0.5).mean() > 0.99


def test_those_who_stop_or_go_while_they_wait_leave_the_queue(town):
    sim, crowd = errands(town)
    step_until_all_kinds_of_search_wait(sim)
    crowd[:1200].despawn()
    crowd[1200:].stop()
    sim.step(60)
    assert len(sim.world.resource(PathQueue).waiting) == 0
    assert (crowd[1200:].goal_status == "none").all()
    sim.validate()


def test_a_horde_keeps_its_routes_to_a_goal_that_moves_a_little(town):
    sim = wb.Simulation(town, features=["navigation"])
    places = town.sample(1500, seed=1, spacing=0.8)
    crowd = sim.spawn_many("soldier", places[(places[:, 0] < 0) & (places[:, 2] < 1)])
    waiting = []
    for order in range(20):
        crowd.go_to((88, 0.5 * order, 0), speed=3)
        sim.step(1)
        waiting.append(len(sim.world.resource(PathQueue).waiting))
        sim.step(14)
    assert waiting[0] > 100
    assert max(waiting[4:]) == 0
