"""Characters that have goals get round one another."""

import numpy as np
import pytest

import warband as wb

FLOOR = ((-60, -60, -1), (60, 60, 0))
OPEN = wb.Level.from_boxes([FLOOR])


def simulate(level=OPEN, *, features=(), avoidance=None, **options):
    content = [{"kinds": {"soldier": {"avoidance": avoidance or {}}}}]
    return wb.Simulation(level, features=features, content=content, **options)


def ring(count, radius, turn=0.0):
    angles = np.arange(count) * 2 * np.pi / count + turn
    return radius * np.stack([np.cos(angles), np.sin(angles), 0 * angles], axis=1)


def block(columns, rows, spacing, corner):
    return np.pad(np.argwhere(np.ones((columns, rows))) * spacing + corner, ((0, 0), (0, 1)))


def seconds_to_arrive(sim, crowd, limit):
    start = sim.tick
    while (crowd.goal_status != "arrived").any():
        assert sim.tick - start < limit * sim.tick_rate, f"{(crowd.goal_status != 'arrived').sum()} have not arrived"
        sim.step(5)
    return (sim.tick - start) / sim.tick_rate


def min_distance(points):
    distances = np.linalg.norm(points[:, None] - points, axis=-1)
    return distances[np.triu_indices(len(points), 1)].min()


@pytest.mark.parametrize("tick_rate", [20, 60, 240])
@pytest.mark.parametrize("speed", [0.5, 1.4, 6.0])
def test_two_swap_places_head_on(speed, tick_rate):
    sim = simulate(tick_rate=tick_rate)
    for turn in (0.0, 0.7, np.pi / 2):
        places = ring(2, 5, turn)
        pair = sim.spawn_many("soldier", at=places)
        pair.go_to(-places, speed=speed)
        assert seconds_to_arrive(sim, pair, limit=60) < 1.2 * 10 / speed + 1.5
        assert np.linalg.norm(pair.position + places, axis=1).max() < 0.5
        pair.despawn()


@pytest.mark.parametrize(("avoidance", "swerves"), [({}, True), ({"sight": 0}, False)])
def test_they_swerve_to_the_right_before_they_touch(avoidance, swerves):
    sim = simulate(avoidance=avoidance)
    places = ring(2, 5)
    pair = sim.spawn_many("soldier", at=places)
    pair.go_to(-places, speed=1.4)
    while min_distance(pair.position) > 1.2:
        sim.step()
    assert list(pair.position[:, 1] * (1, -1) > 0.1) == [swerves, swerves]


@pytest.mark.parametrize("features", [[], ["navigation"]])
@pytest.mark.parametrize(("count", "speed", "tick_rate"), [(32, 1.4, 60), (32, 6.0, 60), (32, 3.0, 20), (80, 1.4, 30)])
def test_all_cross_a_circle(count, speed, tick_rate, features):
    sim = simulate(tick_rate=tick_rate, features=features)
    places = ring(count, count / 6 + 3)
    crowd = sim.spawn_many("soldier", at=places)
    crowd.go_to(-places, speed=speed)
    seconds_to_arrive(sim, crowd, limit=2 * count / 3 / speed + 40)
    assert np.linalg.norm(crowd.position + places, axis=1).max() < 1.0
    assert min_distance(crowd.position) > 0.67


def test_crossing_streams_keep_moving():
    random = np.random.default_rng(0)
    places = block(40, 40, 2**0.5, (-28, -28)) + random.uniform(-0.3, 0.3, (1600, 3)) * (1, 1, 0)
    directions = ring(4, 1.0)[random.integers(0, 4, 1600)]
    sim = simulate()
    crowd = sim.spawn_many("soldier", at=places)
    crowd.go_to(places + 25 * directions, speed=1.4)
    sim.step(360)
    middle = np.abs(places).max(axis=1) < 12
    assert ((crowd.position - places) * directions).sum(axis=1)[middle].mean() / 6 >= 1.0
    assert min_distance(crowd.position[middle]) > 0.67


def test_a_crowd_spreads_out_at_one_goal_and_comes_to_rest():
    sim = simulate()
    crowd = sim.spawn_many("soldier", at=block(8, 8, 1.2, (12, -4)))
    crowd.go_to((0, 0, 0), speed=3.0)
    sim.step(40 * 60)
    assert sorted(sim.events("arrived").who) == sorted(crowd.id)
    distances = np.linalg.norm(crowd.position, axis=1)
    assert distances.min() < 0.5
    assert distances.max() < 7  # tightly packed, they would reach 2.9 m
    assert not crowd.velocity.any()


def test_nobody_settles_behind_a_wall_from_the_goal():
    sim = simulate(wb.Level.from_boxes([FLOOR, ((0.45, -6, 0), (0.55, 6, 2.5))]), features=["navigation"])
    crowd = sim.spawn_many("soldier", at=[(0, 0, 0), *block(5, 5, 0.75, (1, -1.5))])
    crowd.go_to((0, 0, 0), speed=3.0)
    seconds_to_arrive(sim, crowd, limit=60)
    assert (crowd.position[:, 0] < 0.45).all()


def test_those_who_have_arrived_make_way():
    sim = simulate(wb.Level.from_boxes([FLOOR, ((-20, 0.8, 0), (20, 1, 2.5)), ((-20, -1, 0), (20, -0.8, 2.5))]))
    idler = sim.spawn("soldier", at=(0, 0, 0))
    walker = sim.spawn_many("soldier", at=[(-5, 0, 0)])
    idler.go_to((0, 0, 0))
    walker.go_to((8, 0, 0), speed=1.4)
    seconds_to_arrive(sim, walker, limit=30)
    assert 0.01 < np.linalg.norm(idler.position) < 3


def test_a_row_of_bystanders_is_walked_round_and_left_alone():
    sim = simulate()
    places = block(1, 5, 0.7, (0, -1.4))
    row = sim.spawn_many("dummy", at=places)
    walker = sim.spawn_many("soldier", at=[(-5, 0, 0)])
    walker.go_to((5, 0, 0), speed=1.4)
    seconds_to_arrive(sim, walker, limit=30)
    assert row.position == pytest.approx(places, abs=1e-3)


@pytest.mark.parametrize("who", ["dead", "upstairs", "beyond the goal"])
def test_it_does_not_swerve_for_one_who_is_not_in_the_way(who):
    sim = simulate(wb.Level.from_boxes([FLOOR, ((-2, -2, 2.5), (2, 2, 2.7))]))
    other = sim.spawn("dummy", at={"dead": (0, 0, 0), "upstairs": (0, 0, 2.7), "beyond the goal": (5.9, 0, 0)}[who])
    if who == "dead":
        other.apply_effect("damage", amount=100)
    walker = sim.spawn("soldier", at=(-5, 0, 0))
    walker.go_to((5, 0, 0), speed=1.4)
    for _ in range(50):
        sim.step(10)
        assert walker.position[1] == pytest.approx(0, abs=1e-4)
    assert walker.goal_status == "arrived"


def test_it_turns_no_faster_than_its_rate_and_meanwhile_goes_the_right_way():
    sim = simulate(avoidance={"turn_rate_deg": 90})
    walker = sim.spawn("soldier", at=(0, 0, 0))
    yaws = [0.0]
    walker.go_to((0, 20, 0), speed=2.0)
    for _ in range(70):
        sim.step()
        yaws.append(walker.yaw)
    assert np.diff(yaws)[:59] == pytest.approx(np.radians(1.5), abs=1e-5)
    assert yaws[-1] == pytest.approx(np.pi / 2, abs=1e-5)
    assert walker.velocity == pytest.approx((0, 2, 0), abs=1e-3)


@pytest.mark.parametrize("seed", [1, 2])
def test_200_leave_by_a_door_with_no_long_stall(seed):
    walls = [((0, 0.6, 0), (0.2, 60, 2.5)), ((0, -60, 0), (0.2, -0.6, 2.5))]
    sim = wb.Simulation(wb.Level.from_boxes([FLOOR, *walls]), features=["brains", "navigation"], seed=seed)
    crowd = sim.spawn_many("civilian", at=block(10, 20, 0.55, (-6, -5 - seed / 10)), brain="pedestrian")
    crowd.go_to((40, 0, 0))
    inside = 200
    while inside:
        sim.step(10 * 60)
        inside, before = (crowd.position[:, 0] < 0.2).sum(), inside
        assert before - inside >= min(before, 10)


def test_1000_who_press_on_a_thin_wall_stay_out_of_it():
    sim = simulate(wb.Level.from_boxes([FLOOR, ((0, -60, 0), (0.1, 60, 2.5))]), avoidance={"sight": 0}, tick_rate=30)
    crowd = sim.spawn_many("soldier", at=block(25, 40, 0.8, (-21, -16)))
    crowd.go_to((5, 0, 0))
    for _ in range(30):
        sim.step(30)
        assert crowd.position[:, 0].max() < -0.34 + 1e-3
    assert (crowd.position[:, 0] > -0.5).sum() > 20


def test_a_pile_on_one_spot_disperses():
    sim = simulate()
    goals = ring(60, 12)
    crowd = sim.spawn_many("soldier", at=np.zeros((60, 3)))
    crowd.go_to(goals, speed=3.0)
    seconds_to_arrive(sim, crowd, limit=60)
    sim.validate()


def test_a_pile_of_thousands_sets_off_though_each_gathers_only_a_few():
    sim = simulate()
    crowd = sim.spawn_many("soldier", at=np.zeros((10_000, 3)))
    crowd.go_to((30, 0, 0))
    sim.step(3)
    assert np.linalg.norm(crowd.position, axis=1).mean() > 0.05
    sim.validate()
