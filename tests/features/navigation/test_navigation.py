"""`go_to`: characters that really walk, jump and drop to their goals, or say that they cannot."""

import math

import numpy as np
import pytest

import warband as wb
from warband.components.goal import Goal, GoalStatus
from warband.components.navigation import FieldState, FlowFields
from warband.components.navmeshes import BakedNavMeshes
from warband.ecs import Mut, Point, Time, system
from warband.errors import UsageError
from warband.spatial import battlefield

FLOOR = ((-20, -20, -1), (20, 20, 0))
WALL = ((0, -9, 0), (0.3, 5, 3))


def soldier(**settings):
    return {"kinds": {"soldier": settings}}


GHOSTS = soldier(blocking="nobody")
ON_FOOT = soldier(navigation={"jumps": False, "longest_drop": 0})


def simulate(level, *content, **options):
    level = level if isinstance(level, wb.Level) else wb.Level.from_boxes(level)
    return wb.Simulation(level, content=content, **{"features": ["navigation"], **options})


def travel(sim, who, seconds):
    """Step until nobody is going. Returns every position on the way."""
    track = [who.position]
    while np.any(who.goal_status == "going") and len(track) < seconds * 10:
        sim.step(round(sim.tick_rate / 10))
        track.append(who.position)
    return np.array(track)


def length(track):
    return np.linalg.norm(np.diff(track, axis=0), axis=-1).sum(axis=0)


def flow_field_count(sim):
    return sum(field.state == FieldState.READY for field in sim.world.resource(FlowFields).fields)


@pytest.mark.parametrize("tick_rate", [10, 60, 240])
def test_it_walks_round_a_wall_arrives_once_and_stands(tick_rate):
    sim = simulate([FLOOR, WALL], tick_rate=tick_rate)
    hero = sim.spawn("soldier", at=(-4, 0, 0))
    assert hero.goal_status == "none"
    hero.go_to((4, 0, 0))
    track = travel(sim, hero, 10)
    assert hero.goal_status == "arrived"
    assert length(track) < 1.2 * 2 * math.hypot(4, 5.34)
    sim.step(tick_rate)
    assert hero.position == pytest.approx((4, 0, 0), abs=0.3)
    assert not hero.velocity.any()
    assert sim.event_counts()["arrived"] == 1


def test_speed_and_within_are_kept_to():
    sim = simulate([FLOOR])
    hero = sim.spawn("soldier", at=(0, 0, 0))
    hero.go_to((10, 0, 0), speed=1.4, within=3)
    sim.step(120)
    assert hero.velocity == pytest.approx((1.4, 0, 0), abs=0.01)
    sim.step(300)
    assert sim.events("arrived").who.tolist() == [hero.id]
    assert hero.position[0] == pytest.approx(7.1, abs=0.15)


def test_no_one_arrives_through_a_wall_or_a_ceiling():
    sim = simulate([FLOOR, WALL, ((10, 10, 2.8), (15, 15, 3))])
    crowd = sim.spawn_many("soldier", [(-0.5, 0, 0), (12, 12, 0)])
    crowd.go_to([(0.8, 0, 0), (12, 12, 3)], within=3.5)
    travel(sim, crowd, 10)
    assert crowd.goal_status.tolist() == ["arrived", "unreachable"]
    assert crowd.position[0, 0] > 0.3


@pytest.mark.parametrize("goal", [(7, 7, 3), (7, 7, 0), (100, 0, 0), (0.15, 0, 3)])
def test_an_unreachable_goal_is_reported_at_once_and_it_stays_put(goal):
    sim = simulate([FLOOR, WALL, ((5, 5, 0), (10, 10, 3))])
    hero = sim.spawn("soldier", at=(-4, 0, 0))
    hero.go_to(goal)
    sim.step()
    (event,) = sim.events("unreachable")
    assert (event.who, tuple(event.position)) == (hero.id, goal)
    sim.step(120)
    assert (hero.goal_status, hero.path, sim.event_counts()["unreachable"]) == ("unreachable", None, 1)
    assert hero.position == pytest.approx((-4, 0, 0))


def test_a_goal_against_a_wall_or_in_the_air_is_come_near_to():
    sim = simulate([FLOOR, WALL])
    crowd = sim.spawn_many("soldier", [(-6, 0, 0), (-6, -3, 0)])
    crowd.go_to([(-0.01, 0, 0), (6, -3, 8)], within=0.1)
    travel(sim, crowd, 10)
    assert (crowd.goal_status == "arrived").all()
    assert crowd.position == pytest.approx(np.array([(-0.45, 0, 0), (6, -3, 0)]), abs=0.25)


def test_each_size_of_body_takes_the_door_that_it_fits():
    walls = [((0, -20, 0), (0.2, -0.3, 3)), ((0, 0.3, 0), (0.2, 8, 3)), ((0, 9.2, 0), (0.2, 20, 3))]
    sim = simulate([FLOOR, *walls], {"kinds": {"child": {"radius": 0.2, "height": 1.2}}})
    for kind, door in (("child", 0), ("soldier", 8.5)):
        walker = sim.spawn(kind, at=(-4, -2, 0))
        walker.go_to((4, -2, 0))
        track = travel(sim, walker, 15)
        assert walker.goal_status == "arrived"
        assert track[np.argmax(track[:, 0] > 0), 1] == pytest.approx(door, abs=0.6)
        walker.despawn()


def test_two_hundred_leave_a_room_by_one_door():
    room = [((0, -20, 0), (0.2, -0.6, 3)), ((0, 0.6, 0), (0.2, 20, 3))]
    sim = simulate([FLOOR, *room], {"kinds": {"slim": {"radius": 0.2, "height": 1.7}}})
    crowd = sim.spawn_many("slim", [(-1 - 0.6 * (k // 20), 0.6 * (k % 20) - 2, 0) for k in range(200)])
    crowd.go_to((15, 10, 0), speed=1.34, within=5)
    inside = (travel(sim, crowd, 200)[:, :, 0] < 0).sum(axis=1)
    assert inside[-1] == 0
    assert np.bincount(inside)[1:].max() < 100  # no stall of 10 s


def test_a_goal_that_moves_is_followed_round_a_wall():
    @system
    def chase(goal: Mut[Goal], time: Time) -> None:
        if goal.status == GoalStatus.GOING:
            goal.go_to(Point(3, 4 - min(time.seconds, 8.0), 0), 3.0, 1.0)

    sim = simulate([FLOOR, WALL])
    sim.add_system(chase, "input")
    hero = sim.spawn("soldier", at=(-3, 0, 0))
    hero.go_to((3, 4, 0))
    travel(sim, hero, 10)
    assert hero.goal_status == "arrived"
    assert hero.position[0] > 0.3


def test_a_goal_that_is_added_as_a_component_is_gone_to():
    sim = simulate([FLOOR])
    hero = sim.spawn("soldier", at=(0, 0, 0))
    sim.world.add(hero.id, Goal(Point(5, 5, 0), speed=3, within=0.5, status=GoalStatus.GOING))
    travel(sim, hero, 5)
    assert hero.position == pytest.approx((5, 5, 0), abs=0.5)


def test_it_runs_as_plain_python(run_python):
    code = """
        import os
        import warband as wb
        level = wb.Level.from_boxes([((-4, -4, -1), (4, 4, 0)), ((0, -4, 0), (0.3, 1, 3))])
        os.environ["WARBAND_DEBUG"] = "1"
        sim = wb.Simulation(level, features=["navigation"], tick_rate=20)
        hero = sim.spawn("soldier", at=(-2, 0, 0))
        hero.go_to((2, 0, 0))
        sim.step(50)
        print(hero.goal_status)
    """
    assert run_python(code).split() == ["arrived"]


def test_one_who_dies_on_the_way_lies_still_and_its_order_is_over():
    sim = simulate([FLOOR, WALL])
    hero = sim.spawn("soldier", at=(-9, 0, 0))
    hero.go_to((4, 0, 0), speed=3)
    sim.step(30)
    hero.apply_effect("damage", amount=100)
    sim.step(2)
    assert sim.events("unreachable").who.tolist() == [hero.id]
    fell_at = hero.position
    sim.step(120)
    assert (hero.goal_status, hero.position.tolist()) == ("unreachable", fell_at.tolist())
    hero.respawn(at=(-4, -3, 0))
    sim.step(30)
    assert hero.goal_status == "none"
    assert hero.position[:2].tolist() == [-4, -3]
    hero.respawn()
    hero.go_to((4, 0, 0))  # an order that follows the call is the new life's
    travel(sim, hero, 15)
    assert hero.goal_status == "arrived"


def test_it_finds_a_new_way_after_a_teleport():
    sim = simulate([FLOOR, WALL])
    hero = sim.spawn("soldier", at=(10, 0, 0))
    hero.go_to((1, 0, 0), within=2)
    sim.step(5)
    hero.teleport((-0.5, 0, 0))
    travel(sim, hero, 15)
    assert hero.goal_status == "arrived"
    assert hero.position[0] > 0.3


@pytest.mark.parametrize("mode", ["walking", "nav_walking"])
def test_a_crowd_walks_between_the_floors_of_the_dungeon(mode, data_file):
    level = wb.Level.load(data_file("recast/dungeon.obj"))
    starts, goals = level.sample(600, seed=2).reshape(2, -1, 3)
    paths = list(map(level.path, starts, goals))
    reachable = np.array([path is not None for path in paths])
    assert (reachable & (abs(starts - goals)[:, 2] > 4)).sum() > 15

    sim = simulate(level, GHOSTS, ON_FOOT)
    crowd = sim.spawn_many("soldier", starts)
    crowd.set_mode(mode)
    crowd.go_to(goals)
    track = travel(sim, crowd, 60)[:, reachable]
    assert crowd.goal_status.tolist() == np.where(reachable, "arrived", "unreachable").tolist()
    assert np.linalg.norm(track[-1] - goals[reachable], axis=1).max() < 1
    assert length(track).sum() < 1.05 * sum(length(path) for path in paths if path is not None)
    assert (crowd.mode[reachable] == mode).all()


def gap(width, rise=0.0):
    return [((-12, -4, -6), (0, 4, 0)), ((width, -4, -6), (width + 12, 4, rise))]


@pytest.mark.parametrize("tick_rate", [30, 60])
@pytest.mark.parametrize(
    ("width", "rise", "jumps"),
    [(1, 0, 1), (3, 0, 1), (0, 0.7, 1), (1.2, 0.6, 1), (3.5, -2, 1), (0, -0.7, 0), (0, -2.9, 0)],
)
def test_gaps_and_ledges_are_jumped_and_dropped(width, rise, jumps, tick_rate):
    sim = simulate(gap(width, rise), tick_rate=tick_rate)
    hero = sim.spawn("soldier", at=(-1, 3, 0))
    hero.go_to((10, -2, rise), speed=2)
    travel(sim, hero, 20)
    assert hero.goal_status == "arrived"
    assert hero.position == pytest.approx((10, -2, rise), abs=0.3)
    assert sim.event_counts()["jump"] == jumps


@pytest.mark.parametrize(
    ("width", "rise", "content"),
    [
        (5.5, 0, {}),
        (0, 1.0, {}),
        (0, -3.2, {}),
        (1, 0, ON_FOOT),
        (0, -1, ON_FOOT),
        (3, 0, soldier(movement={"jump_speed": 2})),
    ],
)
def test_what_is_too_far_to_jump_or_drop_is_unreachable(width, rise, content):
    sim = simulate(gap(width, rise), content)
    hero = sim.spawn("soldier", at=(-5, 0, 0))
    hero.go_to((10, 0, rise))
    sim.step()
    assert hero.goal_status == "unreachable"


def test_one_whose_jump_is_refused_stops_at_the_brink_and_says_so():
    sim = simulate(gap(2.5), {"kinds": {"lame": {"radius": 0.34, "height": 1.76, "navigation": {"jumps": True}}}})
    hero = sim.spawn("lame", at=(-8, 0, 0))
    hero.go_to((10, 0, 0))
    travel(sim, hero, 20)
    sim.step(60)
    assert hero.goal_status == "unreachable"
    assert hero.position[2] == pytest.approx(0, abs=0.1)


def test_a_crowd_takes_the_links_of_a_real_level(data_file):
    level = wb.Level.load(data_file("recast/nav_test.obj"))
    starts, goals = level.sample(600, seed=2).reshape(2, -1, 3)
    sim = simulate(level, GHOSTS)
    crowd = sim.spawn_many("soldier", starts)
    crowd.go_to(goals)
    sim.step(20)
    needs_a_link = (crowd.goal_status == "going") & [path is None for path in map(level.path, starts, goals)]
    travel(sim, crowd, 90)
    assert needs_a_link.sum() > 40
    assert (crowd.goal_status[needs_a_link] == "arrived").mean() > 0.97


def test_a_crowd_with_two_goals_shares_two_fields_and_goes_nearly_as_straight_as_alone():
    level = battlefield(10_000)
    starts, ends = level.sample(1000, seed=1), level.sample(2, seed=2)
    goals = ends[np.arange(1000) % 2]
    sim = simulate(level, GHOSTS, ON_FOOT)
    crowd = sim.spawn_many("soldier", starts)
    crowd.go_to(goals)
    track = travel(sim, crowd, 60)
    assert flow_field_count(sim) == 2
    assert (crowd.goal_status == "arrived").all()
    assert length(track).sum() < 1.05 * sum(map(length, map(level.path, starts, goals)))


def marching(threads=1, level=battlefield(6000)):  # noqa: B008
    sim = simulate(level, threads=threads)
    crowd = sim.spawn_many("soldier", level.sample(2500, seed=1, spacing=0.7))
    goals = level.sample(2500, seed=2)
    goals[:2000] = goals[np.arange(2000) % 3]
    crowd.go_to(goals)
    return sim, crowd


def test_results_depend_on_neither_threads_nor_what_is_cached():
    sim, crowd = marching()
    sim.step(60)
    snapshot = sim.snapshot()
    sim.step(200)
    expected = sim.checksum()
    assert flow_field_count(sim) >= 3

    threaded, _ = marching(threads=3)
    threaded.step(260)
    assert threaded.checksum() == expected

    cold = simulate(sim.level)
    cold.restore(snapshot)
    cold.step(200)
    assert cold.checksum() == expected

    crowd.stop()
    sim.step(1300)  # the slots expire, and other goals take over their fields
    crowd.go_to(sim.level.sample(40, seed=9)[np.arange(2500) % 40])
    sim.step(120)
    sim.restore(snapshot)
    sim.step(200)
    assert sim.checksum() == expected


def test_the_current_path_runs_from_the_character_to_its_goal():
    sim = simulate([FLOOR, WALL])
    crowd = sim.spawn_many("soldier", [(-4, 0, 0), (-9, 0, 0)])
    crowd[0].go_to((4, 0, 0))
    sim.step(20)
    before = sim.checksum()
    path, idle = crowd.path
    assert idle is None
    assert path[[0, -1]] == pytest.approx(np.array([crowd[0].position, (4, 0, 0)]))
    assert path[:, 1].max() == pytest.approx(5.34, abs=0.3)
    assert sim.checksum() == before


def test_stop_and_steer_end_a_goal():
    sim = simulate([FLOOR])
    crowd = sim.spawn_many("soldier", [(0, 0, 0), (0, 5, 0)])
    crowd.go_to((15, 0, 0))
    sim.step(30)
    crowd[0].stop()
    crowd[1].steer(1, yaw=math.pi)
    sim.step(60)
    assert crowd.goal_status.tolist() == ["none", "none"]
    assert crowd.velocity == pytest.approx(np.array([(0, 0, 0), (-6, 0, 0)]), abs=0.01)


def test_nothing_is_baked_until_someone_navigates_and_a_reload_bakes_anew():
    sim = simulate(gap(3))
    hero = sim.spawn("soldier", at=(-5, 0, 0))
    sim.step()
    assert len(sim.world.resource(BakedNavMeshes).baked) == 0
    hero.go_to((10, 0, 0))
    sim.step(10)
    assert hero.goal_status == "going"
    sim.reload([ON_FOOT])
    sim.step(5)
    assert hero.goal_status == "unreachable"


def test_with_navigation_off_it_goes_straight():
    sim = simulate([FLOOR], features=[])
    hero = sim.spawn("soldier", at=(0, 0, 0))
    hero.go_to((5, 5, 0))
    travel(sim, hero, 5)
    assert hero.position == pytest.approx((5, 5, 0), abs=0.3)
    with pytest.raises(UsageError, match="needs the 'navigation' feature"):
        hero.set_mode("nav_walking")


@pytest.mark.parametrize("arguments", [{"goal": (1,)}, {"goal": (math.inf, 0, 0)}, {"speed": 0}, {"within": -1}])
def test_bad_arguments_change_nothing(arguments):
    sim = simulate([FLOOR])
    hero = sim.spawn("soldier", at=(0, 0, 0))
    before = sim.checksum()
    with pytest.raises(UsageError, match=next(iter(arguments))):
        hero.go_to(**{"goal": (1, 1, 0)} | arguments)
    assert sim.checksum() == before
