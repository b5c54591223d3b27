"""Orders: goals with no height, `or_nearest`, formations and chases."""

import math

import numpy as np
import pytest

import warband as wb
from warband.errors import EntityError, UsageError

FLOOR = ((-30, -30, -1), (30, 30, 0))
WALL = ((0, -6, 0), (0.5, 6, 3))
TOWER = ((8, -2, 0), (12, 2, 5))
DECK = ((-10, 10, 3), (10, 20, 3.3))
SHAPES = ["block", "line", "column", "wedge", "circle"]


def simulate(*boxes, features=("navigation",), **options):
    return wb.Simulation(wb.Level.from_boxes([FLOOR, *boxes]), features=features, **options)


def scattered(sim, count, centre=(-15, 0, 0)):
    random = np.random.default_rng(count)
    cells = random.permutation(np.argwhere(np.ones((8, 8))))[:count] - 3.5
    places = np.pad(cells * 1.1 + random.uniform(-0.15, 0.15, cells.shape), ((0, 0), (0, 1)))
    return sim.spawn_many("soldier", places + centre)


def run(sim, seconds, until=lambda: False):
    """The (event, who, position) of each order that ends."""
    ends = []
    for _ in range(round(seconds * 6)):
        sim.step(10)
        for name in ("arrived", "unreachable"):
            events = sim.events(name)
            ends += [(name, who, tuple(at)) for who, at in zip(events.who.tolist(), events.position, strict=True)]
        if until():
            break
    return ends


def finish(sim, who, seconds=30):
    ends = run(sim, seconds, lambda: np.all(who.goal_status != "going")) + run(sim, 1)
    assert sorted(end[1] for end in ends) == sorted(np.atleast_1d(who.id).tolist())
    return sorted(ends, key=lambda end: end[1])


def outcomes(ends):
    return {end[0] for end in ends}


def goals_of(ends):
    return np.array([end[2] for end in ends])


def gaps(points):
    distances = np.linalg.norm(points[:, None] - points, axis=-1)
    return np.where(np.eye(len(points)), np.inf, distances).min(axis=1)


def distance(a, b):
    return np.linalg.norm(a.position - b.position, axis=-1)


def kill(who):
    who.apply_effect("damage", amount=1000)


@pytest.mark.parametrize("features", [["navigation"], []])
def test_two_numbers_are_the_floor_nearest_its_own_height(features):
    sim = simulate(DECK, features=features)
    pair = sim.spawn_many("soldier", [(-5, 15, 0), (-5, 15, 3.3)])
    pair.go_to((5, 15))
    ends = finish(sim, pair)
    assert outcomes(ends) == {"arrived"}
    assert goals_of(ends) == pytest.approx(np.array([(5, 15, 0), (5, 15, 3.3)]))


@pytest.mark.parametrize(
    ("place", "outcome", "height"),
    [
        ((10, 0), "unreachable", 5),  # not the ground under a solid
        ((7.998, 0), "arrived", 0),  # against a wall
        ((-9, 0), "unreachable", 1.7),  # no headroom under a table
        ((0, 5.1), "arrived", 0.2),  # a tread that is narrower than the body
        ((50, 0), "unreachable", 0),
    ],
)
def test_the_floor_has_room_to_stand(place, outcome, height):
    sim = simulate(TOWER, ((-11, -2, 1.5), (-7, 2, 1.7)), ((-2, 5, 0), (2, 8, 0.2)), ((-2, 5.3, 0), (2, 8, 0.4)))
    hero = sim.spawn("soldier", at=(0, 0, 0))
    hero.go_to(place)
    [(name, _, goal)] = finish(sim, hero)
    assert (name, goal) == (outcome, pytest.approx((*place, height), abs=0.03))


def test_two_numbers_follow_a_slope():
    sim = wb.Simulation(wb.Level.from_heights(np.tile(np.arange(12) * 0.4, (12, 1))), features=["navigation"])
    hero = sim.spawn("soldier", at=(1, 5, 0.5))
    hero.go_to((9, 5))
    assert finish(sim, hero) == [("arrived", hero.id, pytest.approx((9, 5, 3.6)))]


@pytest.mark.parametrize("count", [2, 3])
@pytest.mark.parametrize("axes", [2, 3])
def test_the_last_axis_is_the_coordinates(count, axes):
    sim = simulate()
    crowd = scattered(sim, count, (0, 0, 0))
    places = np.array([(5, 1, 0), (5, 3, 0), (5, 5, 0)])[:count]
    crowd.go_to(places[:, :axes])
    assert goals_of(finish(sim, crowd)).tolist() == places.tolist()
    crowd.go_to((1, 2, 0)[:axes], within=2)
    assert goals_of(finish(sim, crowd)).tolist() == [[1, 2, 0]] * count


@pytest.mark.parametrize(("goal", "end"), [((9, 0, 5), (7.6, 0, 0)), ((40, 0), (29.7, 0, 0)), ((5, 5), (5, 5, 0))])
def test_or_nearest_goes_as_near_as_it_can(goal, end):
    sim = simulate(WALL, TOWER)
    hero = sim.spawn("soldier", at=(-5, 0, 0))
    hero.go_to(goal, or_nearest=True)
    assert outcomes(finish(sim, hero)) == {"arrived"}
    assert hero.position == pytest.approx(end, abs=0.6)


def test_a_crowd_gathers_as_near_as_it_can():
    sim = simulate(TOWER)
    crowd = scattered(sim, 20, (-5, 0, 0))
    crowd.go_to((9, 0, 5), or_nearest=True)
    assert outcomes(finish(sim, crowd)) == {"arrived"}
    assert np.linalg.norm(crowd.position - (7.6, 0, 0), axis=1).max() < 5


@pytest.mark.parametrize("yaw", [None, 2.0])
@pytest.mark.parametrize("shape", SHAPES)
def test_each_takes_a_slot_and_faces_the_front(shape, yaw):
    sim = simulate()
    crowd = scattered(sim, 21)
    x, y, _ = (5, 2, 0) - crowd.position.mean(axis=0)
    crowd.go_to((5, 2), formation=shape, spacing=1.2, yaw=yaw)
    ends = finish(sim, crowd, 12)
    slots = goals_of(ends)
    assert outcomes(ends) == {"arrived"}
    assert slots.mean(axis=0) == pytest.approx((5, 2, 0), abs=1e-3)
    assert gaps(slots).min() == pytest.approx(1.2, abs=1e-3)
    run(sim, 2)
    assert np.linalg.norm(crowd.position - slots, axis=1).max() < 0.6
    yaw = math.atan2(y, x) if yaw is None else yaw
    assert np.cos(crowd.yaw - yaw).min() > 0.999
    local = (slots[:, 0] - 5 + 1j * (slots[:, 1] - 2)) * np.exp(-1j * yaw)
    if shape == "circle":
        assert np.ptp(abs(local)) < 1e-3
    else:
        ranks = np.bincount(np.round((local.real.max() - local.real) / 1.2).astype(int)).tolist()
        assert ranks == {"block": [5, 5, 5, 5, 1], "line": [21], "column": [1] * 21, "wedge": [1, 2, 3, 4, 5, 6]}[shape]


@pytest.mark.parametrize("count", [0, 1, 2])
@pytest.mark.parametrize("shape", SHAPES)
def test_the_smallest_formations(shape, count):
    sim = simulate()
    crowd = scattered(sim, count, (0, 0, 0))
    crowd.go_to((5, 0), formation=shape)
    ends = finish(sim, crowd)
    assert sum(goals_of(ends)) == pytest.approx(count * np.array([5, 0, 0]), abs=1e-3)


def test_a_block_that_moves_keeps_its_arrangement():
    sim = simulate()
    crowd = scattered(sim, 16)
    crowd.go_to((-5, 0, 0), formation="block", yaw=0)
    before = goals_of(finish(sim, crowd))
    crowd.go_to((-9, 8, 0), formation="block", yaw=0)
    assert goals_of(finish(sim, crowd)) == pytest.approx(before + np.array([-4, 8, 0]), abs=1e-3)


def test_a_repeated_formation_settles():
    sim = simulate()
    crowd = scattered(sim, 15)
    for _ in range(20):
        before = crowd.position
        crowd.go_to((0, 0), formation="wedge")
        sim.step(30)
    assert crowd.position == pytest.approx(before, abs=0.05)


def test_a_block_forms_beyond_a_wall():
    sim = simulate(WALL)
    crowd = scattered(sim, 49)
    crowd.go_to((10, 0), formation="block")
    ends = finish(sim, crowd, 40)
    run(sim, 5)
    assert outcomes(ends) == {"arrived"}
    assert np.linalg.norm(crowd.position - goals_of(ends), axis=1).max() < 1


@pytest.mark.parametrize("centre", [(6.5, 0), (29, 0)])
def test_slots_in_a_wall_or_off_the_floor_are_neared(centre):
    sim = simulate(TOWER)
    crowd = scattered(sim, 25, (-2, 0, 0))
    crowd.go_to(centre, formation="block")
    assert outcomes(finish(sim, crowd, 60)) == {"arrived"}
    assert np.linalg.norm(crowd.position - (*centre, 0), axis=1).max() < 6


@pytest.mark.parametrize(("or_nearest", "outcome"), [(False, "unreachable"), (True, "arrived")])
def test_a_formation_whose_centre_cannot_be_reached(or_nearest, outcome):
    sim = simulate(TOWER)
    crowd = scattered(sim, 12, (-2, 0, 0))
    before = crowd.position
    crowd.go_to((10, 0), formation="circle", spacing=2, or_nearest=or_nearest)
    assert outcomes(finish(sim, crowd)) == {outcome}
    assert np.allclose(crowd.position, before, atol=0.1) != or_nearest


def test_a_formation_goes_on_after_a_load(tmp_path):
    sim = simulate(WALL)
    scattered(sim, 12).go_to((8, 0), formation="wedge", yaw=1)
    sim.save(tmp_path / "a.warband")
    loaded = wb.Simulation.load(tmp_path / "a.warband", threads=2)
    for each in (sim, loaded):
        each.step(600)
    assert loaded.checksum() == sim.checksum()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"formation": "wedg"}, "wedge"),
        ({"formation": 3}, "`formation` is 3"),
        ({"formation": "line", "spacing": 0.5}, "0.68 m across"),
        ({"formation": "line", "yaw": math.nan}, "yaw"),
        ({"formation": "line", "speed": 0}, "speed"),
        ({"formation": "line", "goal": np.zeros((4, 2))}, "one position"),
        ({"spacing": 2}, "for a formation"),
        ({"goal": np.zeros((3, 2))}, "each of the 4"),
    ],
)
def test_a_bad_order_changes_nothing(arguments, message):
    sim = simulate()
    crowd = scattered(sim, 4)
    before = sim.checksum()
    with pytest.raises(UsageError, match=message):
        crowd.go_to(**{"goal": (1, 1)} | arguments)
    assert sim.checksum() == before


def chase_scene(*boxes, brain=None, **options):
    sim = simulate(*boxes, **options)
    hunter = sim.spawn("soldier", at=(-5, 0, 0), brain=brain)
    prey = sim.spawn("soldier", at=(5, 0, 0))
    hunter.chase(prey)
    return sim, hunter, prey


def test_a_chase_goes_round_walls_stands_and_goes_on():
    sim, hunter, prey = chase_scene(WALL)
    assert run(sim, 6) == []
    assert 0.7 < distance(hunter, prey) < 1.6
    before = hunter.position
    run(sim, 1)
    assert hunter.position == pytest.approx(before, abs=0.01)
    prey.go_to((-10, 3), speed=3)
    assert [end[1] for end in run(sim, 12)] == [prey.id]
    assert distance(hunter, prey) < 1.8


def test_a_chase_works_with_navigation_off():
    sim, hunter, prey = chase_scene(features=[])
    assert run(sim, 4) == []
    assert distance(hunter, prey) < 1.6


@pytest.mark.parametrize("end", [kill, lambda prey: prey.despawn()])
@pytest.mark.parametrize(("seconds", "outcome"), [(0.5, "unreachable"), (5, "arrived")])
def test_a_chase_ends_with_one_event(end, seconds, outcome):
    sim, hunter, prey = chase_scene()
    run(sim, seconds)
    end(prey)
    assert [each[:2] for each in run(sim, 2)] == [(outcome, hunter.id)]
    assert hunter.goal_status == outcome
    assert np.linalg.norm(hunter.velocity) < 0.01


@pytest.mark.parametrize("seconds", [0.5, 5])
def test_stop_and_go_to_end_a_chase(seconds):
    sim, hunter, prey = chase_scene()
    run(sim, seconds)
    hunter.stop()
    prey.go_to((20, 0))
    assert [end[1] for end in run(sim, 5)] == [prey.id]
    assert distance(hunter, prey) > 10
    hunter.chase(prey)
    run(sim, seconds)
    hunter.go_to((0, 9))
    kill(prey)
    assert finish(sim, hunter) == [("arrived", hunter.id, (0, 9, 0))]


def test_a_crowd_chases_and_has_one_event_each():
    sim = simulate(WALL)
    crowd = scattered(sim, 30)
    prey = sim.spawn("soldier", at=(5, 0, 0))
    crowd.chase(prey, speed=4)
    prey.go_to((20, 15), speed=2)
    assert [end[1] for end in run(sim, 25)] == [prey.id]
    assert distance(crowd, prey).max() < 6
    kill(prey)
    assert len(finish(sim, crowd)) == 30


def test_a_chaser_waits_below_a_target_that_it_cannot_reach():
    sim = simulate(TOWER)
    hunter = sim.spawn("soldier", at=(-5, 0, 0))
    prey = sim.spawn("soldier", at=(9, 0, 5))
    hunter.chase(prey)
    assert run(sim, 5) == []
    assert hunter.position[0] > 5
    prey.steer(1, 0, 0)
    run(sim, 1.5)
    prey.stop()
    assert run(sim, 6) == []
    assert distance(hunter, prey) < 1.8


RESTING = {
    "work": {"rules": {"tire": {"after": 0.5, "go": "rest"}}},
    "rest": {"obeys": False, "rules": {"wake": {"after": 3.0, "go": "again"}}},
    "again": {},
}


@pytest.mark.parametrize("dies", [False, True])
def test_a_brain_defers_a_chase_and_resumes_it(dies):
    content = [{"brains": {"resting": {"states": RESTING}}}]
    sim, hunter, prey = chase_scene(brain="resting", features=["navigation", "brains"], content=content)
    assert run(sim, 1.5) == []
    before = hunter.position
    prey.go_to((5, 8))
    if dies:
        kill(prey)
    ends = run(sim, 1.5)
    assert hunter.position == pytest.approx(before, abs=0.01)
    ends += run(sim, 5)
    assert [end[0] for end in ends if end[1] == hunter.id] == ["unreachable"] * dies
    assert dies or distance(hunter, prey) < 1.8


def test_a_chase_needs_another_character():
    sim, hunter, prey = chase_scene()
    with pytest.raises(UsageError, match="itself"):
        sim.crowd().chase(prey)
    prey.despawn()
    with pytest.raises(EntityError):
        hunter.chase(prey)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("centre", [(9.2, -1.06, 0), (8.86, 9.41, 0), (8.78, 8.82, 0)])
def test_a_formation_that_is_partly_in_walls_settles(shape, centre):
    sim = simulate(((10, -30, 0), (11, 30, 3)), ((-30, 10, 0), (10, 11, 3)), tick_rate=30)
    crowd = sim.spawn_many("soldier", [(-10 + row % 5, -8 + row // 5, 0) for row in range(25)])
    crowd.go_to(centre, speed=3, formation=shape, spacing=1.1)
    sim.step(60 * 30)
    assert sorted(sim.events("arrived").who) == sorted(crowd.id)
    assert np.linalg.norm(crowd.position - centre, axis=1).max() < 14
