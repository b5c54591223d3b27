"""`Navigator`, held against closed forms and against `Simulation.path`."""

import math

import numpy as np
import pytest

import warband as wb
from warband.components.navigation import Navigator
from warband.content import KINDS
from warband.ecs import Mut, Point, Schedule, component, f32, system
from warband.errors import KernelError, UsageError

FLOOR = ((-20, -20, -1), (20, 20, 0))
WALL = ((-0.5, -20, 0), (0.5, 10, 3))
WEST, EAST = (-5, 0, 0), (5, 0, 0)
ROUND_THE_WALL = 2 * math.hypot(4.5 - 0.34, 10 + 0.34) + 1 + 2 * 0.34


@component
class Question:
    kind: int = 0
    start: Point = Point(0, 0, 0)
    goal: Point = Point(0, 0, 0)
    limit: f32 = math.inf


@component
class Answer:
    reachable: bool = False
    distance: f32 = 0
    nearest: Point = Point(0, 0, 0)


@system
def answer(question: Question, out: Mut[Answer], navigator: Navigator) -> None:
    out.reachable = navigator.reachable(question.kind, question.start, question.goal)
    out.distance = navigator.distance(question.kind, question.start, question.goal, question.limit)
    out.nearest = navigator.nearest(question.kind, question.goal)


ASKING = wb.Feature("asking", systems={"input": [answer]})
OGRE = {"kinds": {"ogre": {"radius": 1.0, "height": 2.5, "character": {}}}}


def simulation(*boxes, **options):
    return wb.Simulation(wb.Level.from_boxes(boxes), features=["navigation", ASKING], content=[OGRE], **options)


def pose(sim, starts, goals, kind="soldier", limit=math.inf):
    goals = np.reshape(goals, (-1, 3))
    ids = sim.world.spawn_many(len(goals), Question(sim.content[KINDS].row(kind)), Answer())
    sim.world.write(ids, Question, start=starts, goal=goals, limit=limit)
    return ids


def ask(sim, *question, **options):
    ids = pose(sim, *question, **options)
    sim.step()
    answers = sim.world.read(ids, Answer)
    sim.world.despawn(ids)
    return answers


def random_boxes(random, count, size):
    lows = np.column_stack([random.uniform(-size, size, (count, 2)), np.zeros(count)])
    sides = np.column_stack(
        [random.permuted(np.tile([0.6, 1.0], (count, 1)), axis=1) ** 8 * 14 + 0.4, np.full(count, 3)]
    )
    return list(zip(lows, lows + sides, strict=True))


def path_lengths(sim, starts, goals):
    paths = [sim.path(start, goal) for start, goal in zip(starts, goals, strict=True)]
    return np.array(
        [math.inf if each is None else np.linalg.norm(np.diff(each, axis=0), axis=1).sum() for each in paths]
    )


def test_the_distance_is_on_foot_and_infinite_past_the_limit():
    sim = simulation(FLOOR, WALL, ((30, 0, -1), (35, 5, 0)))
    goals = [(-5, 8, 0), EAST, EAST, EAST, (32, 2, 0), (100, 0, 0), (1e14, 0, 0)]
    answers = ask(sim, WEST, goals, limit=[math.inf, math.inf, 25, 23, math.inf, math.inf, math.inf])
    assert answers["distance"] == pytest.approx([8, ROUND_THE_WALL, ROUND_THE_WALL, *[math.inf] * 4], rel=0.02)
    assert answers["reachable"].tolist() == [True] * 4 + [False] * 3


def test_each_kind_has_its_own_size_though_none_was_ever_spawned():
    sim = simulation(FLOOR, WALL, ((-0.5, 11.5, 0), (0.5, 20, 3)))
    for _ in range(2):  # the first tick, and a later one
        assert ask(sim, WEST, EAST)["reachable"]
        assert not ask(sim, WEST, EAST, kind="ogre")["reachable"]


def test_nearest_is_a_standing_place_at_any_distance():
    sim = simulation(FLOOR, WALL)
    points = [(3, 4, 0), (3, 4, 50), (0.2, 0, 0), (500, 3, 0)]
    assert ask(sim, WEST, points)["nearest"] == pytest.approx(
        np.array([(3, 4, 0), (0, 4, 3), (0.84, 0, 0), (20, 3, 0)]), abs=0.45
    )
    sim.add_obstacle((8, -2, 0), (12, 2, 5))
    assert ask(sim, WEST, (8.5, 0, 0))["nearest"][0] == pytest.approx((7.66, 0, 0), abs=0.25)


def test_it_sees_each_change_of_an_obstacle_on_the_next_tick():
    sim = simulation(FLOOR, WALL)
    assert ask(sim, WEST, EAST)["reachable"]
    gate = sim.add_obstacle((-0.5, 10, 0), (0.5, 20, 3))
    for solid in (True, True, False, True, False):
        gate.solid = solid
        (found,) = ask(sim, WEST, EAST)
        assert (found["reachable"], math.isfinite(found["distance"])) == (not solid, not solid)


@pytest.mark.parametrize("seed", range(3))
def test_it_agrees_with_whole_paths_on_random_levels_at_any_limit(seed):
    random = np.random.default_rng(seed)
    sim = simulation(((-60, -60, -1), (75, 75, 0)), *random_boxes(random, 250, 60))
    for low, high in random_boxes(random, 20, 60):
        sim.add_obstacle(low, high)
    starts, goals = sim.level.sample(600, seed).reshape(2, -1, 3)
    goals[:150] = starts[:150] + random.uniform(-12, 12, (150, 3)) * (1, 1, 0)
    expected = path_lengths(sim, starts, goals)
    assert 100 < np.isfinite(expected).sum() < 300
    for _ in range(2):
        answers = ask(sim, starts, goals)
        assert answers["distance"] == pytest.approx(expected, rel=0.02)
        assert (answers["reachable"] == np.isfinite(expected)).all()
    assert ask(sim, starts, goals, limit=expected * 1.03)["distance"] == pytest.approx(expected, rel=0.02)
    assert np.isinf(ask(sim, starts, goals, limit=expected * 0.97)["distance"][expected > 0]).all()


def test_the_answers_are_the_same_on_any_threads_and_across_saves_and_rewinds(tmp_path):
    def run(threads, interrupts):
        random = np.random.default_rng(5)
        sim = simulation(((-40, -40, -1), (55, 55, 0)), *random_boxes(random, 80, 40), threads=threads)
        sim.add_obstacle((0, 0, 0), (9, 1, 3), name="cart")
        pose(sim, *sim.level.sample(1200, 1).reshape(2, -1, 3))
        checksums = []
        for tick in range(6):
            if tick == 3:
                pose(sim, WEST, [EAST] * 300, kind="ogre")
            sim.obstacle("cart").move_to((3 * tick, tick, 1.5), yaw=tick)
            if interrupts:
                sim.save(tmp_path / "game.save")
                sim = wb.Simulation.load(tmp_path / "game.save", features=[ASKING])
                sim.check_rewind(2)
            else:
                sim.step(2)
            checksums.append(sim.checksum())
        return checksums

    assert run(1, False) == run(3, False) == run(1, True)
    assert Schedule(answer, threads=3).describe().splitlines()[-1].split()[-2] == "3"


def test_another_schedule_may_ask_between_ticks():
    sim = simulation(FLOOR, WALL)
    before = sim.snapshot()
    sim.add_obstacle((-0.5, 10, 0), (0.5, 20, 3))
    assert not any(ask(sim, WEST, EAST)["reachable"] for _ in range(2))
    sim.restore(before)
    assert sim.path(WEST, EAST) is not None
    ids = pose(sim, WEST, EAST)
    Schedule(answer).run(sim.world)
    assert sim.world.read(ids, Answer)["distance"] == pytest.approx(ROUND_THE_WALL, rel=0.02)


@pytest.mark.parametrize(
    ("question", "message"),
    [
        (Question(kind=99), "no kind has this code"),
        (Question(kind=-1), "no kind has this code"),
        (Question(goal=Point(math.nan, 0, 0)), "not finite"),
        (Question(limit=math.nan), "limit"),
    ],
)
def test_a_bad_question_is_a_fault(question, message):
    sim = simulation(FLOOR)
    sim.world.spawn(question, Answer())
    with pytest.raises(KernelError, match=f"System answer.*{message}"):
        sim.step()


def test_it_needs_navigation(flat_level):
    with pytest.raises(UsageError, match=r"answer takes a Navigator.*'navigation' feature"):
        wb.Simulation(flat_level, features=[ASKING])
    with pytest.raises(UsageError, match="'navigation' feature"):
        wb.Simulation(flat_level, features=[]).add_system(answer, "input")
