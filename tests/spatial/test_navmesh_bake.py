"""The navmesh bake, against real bodies that are steered over its steps, along its links and through its water."""

import math
from dataclasses import replace

import numpy as np
import pytest

import warband as wb
from warband.spatial import Level, battlefield
from warband.spatial.navigation.navmesh import AgentSize
from warband.spatial.volumes import Volume

TOP_SPEED = 6.0
WALKER = AgentSize(0.34, 1.76, 0.45, 0.71)
SOLDIER = AgentSize(0.34, 1.76, 0.45, 0.71, 3.0, 4.2, TOP_SPEED, 20.48, 9.8, True, 20.48, 16.0)
FLOOR = ((-20, -20, -1), (20, 20, 0))


def rotation(degrees):
    c, s = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return np.array([[c, s, 0], [-s, c, 0], [0, 0, 1]])


def boxes_at(degrees, *boxes):
    level = Level.from_boxes(boxes)
    return Level.from_triangles(level.vertices @ rotation(degrees), level.faces)


def strip(profile, degrees=0.0, cross_slope=0.0):
    """A sheet 8 m wide with this outline in (x, z)."""
    vertices = np.array([(x, y, z + y * cross_slope) for x, z in profile for y in (-4, 4)])
    faces = [face for k in range(0, len(vertices) - 2, 2) for face in ((k, k + 2, k + 3), (k, k + 3, k + 1))]
    return Level.from_triangles(vertices @ rotation(degrees), faces)


def simulate(level, **soldier):
    return wb.Simulation(level, features=[], content=[{"kinds": {"soldier": {"blocking": "nobody", **soldier}}}])


def yaws_of(directions):
    return np.arctan2(directions[..., 1], directions[..., 0])


def walks_between(sim, ends, seconds=4.0, throttle=0.4):
    """Whether bodies that are steered from each of two places get to the other."""
    crowd = sim.spawn_many("soldier", ends + np.array([0, 0, 0.3]))
    sim.step(20)
    crowd.steer(throttle, yaw=yaws_of(ends[::-1] - ends), up=1)  # a swimmer keeps to the surface
    has_arrived = np.zeros(2, bool)
    for _ in range(round(seconds * 5)):
        sim.step(12)
        has_arrived |= np.linalg.norm((crowd.position - ends[::-1])[:, :2], axis=1) < 0.7
    return has_arrived.all()


def random_step(seed):
    """Whether a random step on a slope is joined, whether it is walked, and whether a tenth more would be."""
    random = np.random.default_rng(seed)
    radius, step = [(0.34, 0.45), (0.2, 0.3), (0.6, 0.45), (0.34, 0.2)][seed % 4]
    slope = math.tan(math.radians(random.choice([0, random.uniform(0, 38), random.uniform(-20, 38)])))
    cross_slope = random.choice([0, 0, random.uniform(0, 0.3)])
    rise = step * random.uniform(0.6, 1.15)
    bevel = random.choice([0, 1 / math.tan(math.radians(random.uniform(52, 88)))])
    tread_slope = random.choice([0, slope])
    degrees = random.choice([0, 45, random.uniform(0, 360)])
    x = random.random()

    def attempt(height):
        top = x + bevel * height
        level = strip(
            [(x - 5, -5 * slope), (x, 0), (top, height), (top + 5, height + 5 * tread_slope)], degrees, cross_slope
        )
        ends = np.array([(x - 2, 0, -2 * slope), (top + 2, 0, height + 2 * tread_slope)]) @ rotation(degrees)
        sim = simulate(level, radius=radius, movement={"step_height": step})
        return level.path(*ends, radius=radius, step_height=step) is not None, walks_between(sim, ends)

    is_joined, is_walked = attempt(rise)
    return (
        is_joined,
        is_walked,
        is_walked and not is_joined and attempt(1.1 * rise)[1] and rise < 0.9 * step and not (bevel and slope > 0.4),
    )


def test_a_step_is_joined_only_if_it_is_walked_and_always_if_with_ease():
    is_joined, is_walked, is_walked_with_ease = np.array([random_step(seed) for seed in range(150)]).T
    assert 50 < is_joined.sum() < 110
    assert np.flatnonzero(is_joined & ~is_walked).tolist() == []
    assert np.flatnonzero(is_walked_with_ease).tolist() == []


def links_of(level, agent=SOLDIER):
    """The links, and their starts and landings in the level's coordinates."""
    navmesh = level._pathfinder(agent).navmesh
    links = np.asarray(navmesh.links)
    return links, *(links[end]["position"] + np.array(tuple(navmesh.origin)) for end in ("start", "landing"))


def failed_links(level):
    """Take every link at each extreme of side and speed. Returns those after which a body is not by the landing."""
    links, starts, landings = (np.repeat(array, 4, axis=0) for array in links_of(level))
    directions = (landings - starts) * (1, 1, 0)
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    aside = np.cross(directions, (0, 0, 1)) * np.resize([0.12, -0.12], len(links))[:, None]
    throttles = links["speed"] * np.resize([0.95, 0.95, 1.05, 1.05], len(links)) / TOP_SPEED
    sim = simulate(level)
    crowd = sim.spawn_many("soldier", starts + aside + (0, 0, 0.15))
    sim.step(30)
    has_jumped, has_flown, has_landed = np.zeros((3, len(links)), bool)
    for _ in range(300):
        crowd.steer(throttles * ~has_landed, yaw=yaws_of(directions))
        along = ((crowd.position - starts) * directions).sum(axis=1)
        for row in np.flatnonzero(links["is_jump"] & ~has_jumped & (along >= links["run_up"])):
            crowd[int(row)].press("jump")
            has_jumped[row] = True
        sim.step()
        is_falling = crowd.mode == "falling"
        is_down = ((crowd.position - landings) * directions).sum(axis=1) > 0
        has_flown |= is_falling
        has_landed |= ~is_falling & (is_down | (has_flown & (abs(crowd.position - landings)[:, 2] < 0.3)))
    miss = crowd.position - landings
    is_there = (np.linalg.norm(miss[:, :2], axis=1) < 1.2) & (abs(miss[:, 2]) < 0.9) & (crowd.mode == "walking")
    return np.unique(np.flatnonzero(~(is_there | (crowd.mode == "swimming"))) // 4).tolist()


def banks(gap, rise=0.0):
    return ((-8, -6, -9), (0, 6, 0)), ((gap, -6, -9), (gap + 8, 6, rise))


@pytest.mark.parametrize("degrees", [0, 12, 30, 45, 77])
@pytest.mark.parametrize(("gap", "rise"), [(0.8, 0), (4.2, 0), (0, 0.78), (1.2, 0.6), (3.5, -2), (0, -2.9)])
def test_a_gap_is_crossed_at_right_angles_by_few_links(gap, rise, degrees):
    level = boxes_at(degrees, *banks(gap, rise))
    _, starts, landings = links_of(level)
    starts, landings = starts @ rotation(-degrees), landings @ rotation(-degrees)
    outward = starts[:, 0] < landings[:, 0]
    assert 4 <= outward.sum() <= 7
    assert np.median(abs(starts - landings)[:, 1]) < 0.01
    assert failed_links(level) == []


@pytest.mark.parametrize("degrees", [0, 20, 45])
def test_a_drop_onto_a_narrow_ledge_is_slow(degrees):
    level = boxes_at(degrees, ((-10, -5, -9), (0, 5, 0)), ((0, -5, -9), (1.2, 15, -2.9)))
    links, _, _ = links_of(level)
    assert len(links) >= 3
    assert links["speed"].max() < 1
    assert failed_links(level) == []


@pytest.mark.parametrize("degrees", [0, 20, 45])
@pytest.mark.parametrize("y", [0.1, 6.8], ids=["ahead", "off the corner"])
def test_a_pillar_is_jumped_onto_and_off(degrees, y):
    level = boxes_at(degrees, ((-8, -6, -9), (0, 6, 0)), ((1.5, y, -9), (2.8, y + 1.3, 0)))
    _, starts, _ = links_of(level)
    assert set((starts @ rotation(-degrees))[:, 0] > 1) == {False, True}
    assert failed_links(level) == []


@pytest.mark.parametrize("degrees", [0, 25, 45])
@pytest.mark.parametrize(("slope", "rise", "bevel"), [(0.36, 0.4, 0), (0.36, 0.5, 0), (0.6, 0.42, 0.1), (0, 0.5, 0.2)])
def test_a_step_that_is_too_high_to_walk_is_jumped(slope, rise, bevel, degrees):
    level = strip([(-5, -5 * slope), (0, 0), (bevel, rise), (bevel + 5, rise + 5 * slope)], degrees)
    ends = np.array([(-2, 0, -2 * slope), (bevel + 2, 0, rise + 2 * slope)]) @ rotation(degrees)
    assert level.path(*ends) is None
    links, _, _ = links_of(level)
    assert set(links["is_jump"]) == {False, True}
    assert failed_links(level) == []


def test_a_corridor_that_barely_fits_has_its_jump():
    walls = ((-8, -6, -9), (10, 0, 4)), ((-8, 1, -9), (10, 6, 4))
    _, starts, _ = links_of(Level.from_boxes([*walls, ((-8, 0, -9), (0, 1, 0)), ((2, 0, -9), (10, 1, 0))]))
    assert (starts[:, 2] < 1).sum() == 2


@pytest.mark.parametrize("name", ["recast/nav_test.obj", "recast/dungeon.obj", "battlefield"])
def test_the_links_of_real_levels_are_safe_and_save_a_walk(name, data_file):
    level = battlefield(40_000) if name == "battlefield" else Level.load(data_file(name))
    _, starts, landings = links_of(level)
    assert len(starts) > 10
    assert failed_links(level) == []
    for start, landing in zip(starts, landings, strict=True):
        path = level.path(start, landing)
        if path is not None and np.allclose(path[[0, -1]], [start, landing], atol=0.01):
            assert np.linalg.norm(np.diff(path, axis=0), axis=1).sum() > 0.8 * (3 * math.dist(start, landing) + 4)


@pytest.mark.parametrize("seed", [0, 3, 9, 18, 22])
def test_the_links_among_random_blocks_are_safe(seed):
    random = np.random.default_rng(seed)
    blocks = []
    for _ in range(14):
        corner, size = random.uniform(-12, 8, 2), random.uniform(1.2, 6, 2)
        blocks.append(((*corner, -9), (*(corner + size), random.uniform(-2, 2))))
    level = boxes_at(random.uniform(0, 90), *blocks)
    if seed % 3 == 0:
        level = level.with_(volumes=[Volume("water", (-30, -30, -9), (30, 30, -1))])
    assert failed_links(level) == []


def rubble(seed):
    """A walled yard, strewn with tilted slabs and blocks."""
    random = np.random.default_rng(seed)
    walls = [((-9, y, 0), (9, y + 1, 6)) for y in (-9, 8)] + [((x, -9, 0), (x + 1, 9, 6)) for x in (-9, 8)]
    yard = Level.from_boxes([((-9, -9, -1), (9, 9, 0)), *walls])
    vertices, faces = [yard.vertices], [yard.faces]
    for _ in range(30):
        half = random.uniform((0.15, 0.15, 0.1), (1.5, 1.2, 0.6))
        block = Level.from_boxes([(-half, half)])
        tilt = np.roll(rotation(random.choice([0, random.uniform(0, 50)])), 1, axis=(0, 1))
        turn = rotation(random.uniform(0, 90)) @ tilt @ rotation(random.uniform(0, 360))
        faces.append(block.faces + sum(map(len, vertices)))
        vertices.append(block.vertices @ turn + random.uniform((-7, -7, -0.1), (7, 7, 0.3)))
    return Level.from_triangles(np.vstack(vertices), np.vstack(faces))


def send(level, starts, goals, **soldier):
    """A crowd that has been sent to its goals, once its orders have ended or after a minute."""
    kinds = {"soldier": {"blocking": "nobody", **soldier}}
    sim = wb.Simulation(level, features=["navigation"], content=[{"kinds": kinds}])
    crowd = sim.spawn_many("soldier", starts)
    sim.step(30)
    crowd.go_to(goals, speed=np.resize([6, 2], len(starts)))
    for _ in range(60):
        sim.step(60)
        if not (crowd.goal_status == "going").any():
            break
    return crowd


@pytest.mark.parametrize("seed", [0, 1, 2, 4, 9, 20, 29])
def test_those_who_have_a_path_over_rubble_arrive(seed):
    radius, step = [(0.34, 0.45), (0.2, 0.3), (0.5, 0.45)][seed % 3]
    level = rubble(seed)
    starts, goals = level.sample(300, seed=1), level.sample(300, seed=2)
    size = {"radius": radius, "step_height": step}
    has_path = np.array([level.path(*ends, **size) is not None for ends in zip(starts, goals, strict=True)])
    has_path &= (starts[:, 2] == 0) & (goals[:, 2] < 3)
    assert has_path.sum() > 60
    crowd = send(level, starts[has_path], goals[has_path], radius=radius, movement={"step_height": step})
    assert np.flatnonzero(crowd.goal_status != "arrived").tolist() == []


@pytest.mark.parametrize("degrees", [0, 25])
@pytest.mark.parametrize("height", [0.55, 1.2, 1.5])
def test_one_on_a_wall_too_thin_for_the_navmesh_steps_down(height, degrees):
    level = boxes_at(degrees, FLOOR, ((0.05, -3, 0), (0.2, 3, height)))
    starts, goals = np.array([[(0.12, y, height) for y in (-1, 0, 1)], [(5, 0, 0), (-5, 2, 0), (3, 9, 0)]])
    crowd = send(level, starts @ rotation(degrees), goals @ rotation(degrees))
    assert set(crowd.goal_status) == {"arrived"}


@pytest.mark.parametrize("degrees", [0, 30, 45])
def test_a_goal_on_the_face_of_a_solid_is_outside_it(degrees):
    level = boxes_at(degrees, FLOOR, ((2, -2, 0), (6, 2, 3)))
    for goal in [(2, 0.3, 0), (6, 0.3, 0), (4.1, 2, 0), (4.1, -2, 0)]:
        assert level.path(*np.array([(-5, 0, 0), goal]) @ rotation(degrees)) is not None


def pool(level):
    return level.with_(volumes=[Volume("water", (-30, -30, -5), (30, 30, 0))])


def path_of(level, agent, start, goal):
    return level._pathfinder(agent).paths(np.array([start], float), np.array([goal], float))[0]


def is_joined(level, start, goal, agent=SOLDIER):
    return path_of(level, agent, start, goal) is not None


@pytest.mark.parametrize("degrees", [0, 33])
@pytest.mark.parametrize(
    ("bank", "climbs"), [(-0.8, True), (-0.3, True), (0, True), (0.43, True), (0.5, False), (2, False)]
)
def test_a_bank_is_joined_to_the_water_if_a_swimmer_climbs_it(bank, climbs, degrees):
    level = pool(boxes_at(degrees, ((-9, -9, -5), (9, 9, -4)), ((0.1, -9, -4), (9, 9, bank))))
    ends = np.array([(-2, 0, 0), (2, 0, bank)]) @ rotation(degrees)
    assert walks_between(simulate(level), ends, seconds=8, throttle=1) == climbs
    assert is_joined(level, *ends) == climbs
    links, starts, landings = links_of(level)
    assert (len(links) > 0) != climbs
    assert not links["is_jump"].any()
    assert starts[:, 2] == pytest.approx(bank)
    assert landings[:, 2] == pytest.approx(0, abs=0.5)


@pytest.mark.parametrize("slope", [0.1, 0.5, 0.95])
@pytest.mark.parametrize("step", [0.05, 0.45])
def test_a_beach_leads_to_the_surface_and_not_to_the_bed(slope, step):
    level = pool(strip([(-25, -3), (-3 / slope + 10, -3), (10, 0), (14, 4 * slope)], degrees=10))
    swimmer = replace(SOLDIER, step_height=step)
    path = path_of(level, swimmer, *np.array([(12, 0, 2 * slope), (-22, 0, -3)]) @ rotation(10))
    assert path[-1, 2] == 0
    assert path[:, 2].min() > -1.2
    assert level.path(*np.array([(12, 0, 2 * slope), (-22, 0, -3)]) @ rotation(10))[-1, 2] == pytest.approx(-3)


def test_water_on_a_wide_flat_floor_ends_where_its_volumes_do():
    volumes = [Volume("water", (100, 50, low), (130, 60, low + 1)) for low in range(3)]
    level = Level.from_boxes([((-500, -500, -1), (500, 500, 0))]).with_(volumes=volumes)
    polygons = np.asarray(level._pathfinder(SOLDIER).navmesh.polygons)
    areas = (polygons["east"] - polygons["west"]) * (polygons["north"] - polygons["south"])
    assert set(polygons["base"]) == {0, 3}
    assert areas[polygons["base"] == 3].sum() == pytest.approx(300, rel=0.05)
    assert np.ptp(path_of(level, SOLDIER, (115, 40, 0), (115, 70, 0))[:, 0]) > 14


def test_a_level_with_no_water_is_baked_once_for_swimmers_and_others():
    level = Level.from_boxes([FLOOR])
    assert level._pathfinder(WALKER) is level._pathfinder(replace(WALKER, swims=True))


@pytest.mark.parametrize("degrees", [0, 30])
@pytest.mark.parametrize(
    ("boxes", "is_low"),
    [
        ([((0, 0, 0), (3, 3, 1.2))], False),
        ([((0, 0, 0), (3, 3, 1.2)), ((0.5, 0.5, 1.2), (2.5, 2.5, 2.4))], False),
        ([((0, 0, 0.5), (3, 3, 3))], False),
        ([((0, 0, 1.8), (3, 3, 3))], False),
        ([((0, 0, 0.85), (3, 3, 3))], True),
        ([((0, 0, 1.7), (0.05, 3, 3))], True),
        ([((0, 0, 0), (3, 3, 0.4)), ((0, 0, 2), (3, 3, 3))], True),
    ],
)
def test_low_passages_are_under_what_only_a_lower_body_clears(boxes, is_low, degrees):
    assert boxes_at(degrees, FLOOR, *boxes)._has_low_passages(SOLDIER, 0.8) == is_low


@pytest.mark.parametrize("far_corner", [(0, 0, 3), (3, 0, 1.2)], ids=["upright", "flat"])
def test_a_sheet_makes_a_low_passage(far_corner):
    floor = Level.from_boxes([FLOOR])
    vertices = np.vstack([floor.vertices, [(0, -2, 1.2), (0, 2, 1.2), far_corner]])
    assert Level.from_triangles(vertices, np.vstack([floor.faces, [8, 9, 10]]))._has_low_passages(SOLDIER, 0.8)


def test_open_levels_have_no_low_passages(data_file):
    for level in (battlefield(10_000), Level.load(data_file("movingai/room-64-64-8.map"))):
        assert not level._has_low_passages(SOLDIER, 0.8)
