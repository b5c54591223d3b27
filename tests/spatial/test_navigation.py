"""`Level.path`, against listed optima, closed forms and rays cast by another library."""

import math
import os
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import trimesh

from warband.errors import LimitError, UsageError
from warband.kernel import Mut, Span, Vec3, f32, native
from warband.spatial import Level, battlefield
from warband.spatial.navigation.navmesh import NO_POLYGON, AgentSize, NavMesh

FLOOR = ((-20, -20, -1), (20, 20, 0))


def length(path):
    return np.linalg.norm(np.diff(path, axis=0), axis=1).sum()


def rotated(level, degrees):
    c, s = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    rotation = np.array([[c, s, 0], [-s, c, 0], [0, 0, 1]])
    return Level.from_triangles(level.vertices @ rotation, level.faces), rotation


def wall_with_door(width, height=3.0, middle=0.0):
    left, right = middle - width / 2, middle + width / 2
    posts = [((0, -21, 0), (0.2, left, 4)), ((0, right, 0), (0.2, 21, 4))]
    return Level.from_boxes([FLOOR, *posts, ((0, left, height), (0.2, right, 4))])


def points_along(path, spacing):
    along = np.concatenate([[0], np.cumsum(np.linalg.norm(np.diff(path, axis=0), axis=1))])
    at = np.arange(0, along[-1], spacing)
    return np.column_stack([np.interp(at, along, axis) for axis in path.T])


def test_moving_ai_problems_are_solved_within_three_percent_and_stay_in_open_cells(data_file):
    """Every tenth problem, or all 8,010 with WARBAND_ALL_PATHS=1."""
    file = data_file("movingai/maze512-32-9.map")
    level = Level.load(file)
    is_open = np.array([list(row) for row in file.read_text().split()[7:]])[::-1] == "."
    problems = np.loadtxt(f"{file}.scen", skiprows=1, usecols=range(4, 9))
    assert len(problems) == 8010
    for x0, y0, x1, y1, optimum in problems[:: 1 if os.environ.get("WARBAND_ALL_PATHS") else 10]:
        ends = (x0 + 0.5, 511.5 - y0, 0), (x1 + 0.5, 511.5 - y1, 0)
        path = level.path(*ends)
        assert path[[0, -1]].tolist() == [list(end) for end in ends]
        assert length(path) <= 1.03 * optimum
        x, y, _ = points_along(path, 0.1).astype(int).T
        assert is_open[y, x].all()


@pytest.mark.parametrize("name", ["recast/dungeon.obj", "recast/nav_test.obj", "battlefield"])
def test_paths_cross_no_triangle_and_never_leave_the_floor(name, data_file):
    level = battlefield(10_000) if name == "battlefield" else Level.load(data_file(name))
    mesh = trimesh.Trimesh(level.vertices, level.faces, process=False)
    places = level.sample(600, seed=3)
    paths = [path for path in map(level.path, places[::2], places[1::2]) if path is not None]
    assert len(paths) > 60
    assert sum(len(path) > 2 for path in paths) > 50

    starts, ends = np.vstack([path[:-1] for path in paths]), np.vstack([path[1:] for path in paths])
    for lift in (0.7, 1.4):
        hits, rays, _ = mesh.ray.intersects_location(np.add(starts, (0, 0, lift)), ends - starts, multiple_hits=False)
        assert (
            np.linalg.norm(hits - starts[rays] - (0, 0, lift), axis=1) > np.linalg.norm(ends - starts, axis=1)[rays]
        ).all()

    above = np.vstack([points_along(path, 0.5) for path in paths]) + np.array([0, 0, 0.7])
    hits, rays, _ = mesh.ray.intersects_location(above, np.tile((0, 0, -1.0), (len(above), 1)), multiple_hits=False)
    assert len(rays) == len(above)
    assert (above[rays, 2] - hits[:, 2]).max() < 1.4


def test_a_free_line_is_the_whole_path():
    path = Level.from_boxes([FLOOR]).path((-15.3, 2, 0), (11, -7.7, 0))
    assert path == pytest.approx(np.array([(-15.3, 2, 0), (11, -7.7, 0)]), abs=1e-5)


def test_a_path_to_where_it_starts_has_both_ends():
    assert Level.from_boxes([FLOOR]).path((1, 2, 0), (1, 2, 0)).tolist() == [[1, 2, 0], [1, 2, 0]]


@pytest.mark.parametrize("degrees", [0, 17, 45, 71])
def test_the_path_around_a_wall_is_the_shorter_one_and_is_taut(degrees):
    level, rotation = rotated(Level.from_boxes([FLOOR, ((-0.1, -9, 0), (0.1, 5, 3))]), degrees)
    path = level.path(np.array([-4, 0, 0]) @ rotation, np.array([4, 0, 0]) @ rotation)
    touching, a_radius_clear = 2 * math.hypot(3.9, 5) + 0.2, 2 * math.hypot(3.9 - 0.34, 5.34) + 0.88
    assert touching < length(path) < 1.03 * a_radius_clear


@pytest.mark.parametrize("degrees", [0, 30, 45])
@pytest.mark.parametrize(
    ("radius", "width", "passes"),
    [
        (0.2, 1.2, True),
        (0.2, 0.7, True),
        (0.2, 0.38, False),
        (0.34, 1.05, True),
        (0.34, 0.66, False),
        (0.6, 1.1, False),
    ],
)
def test_a_door_passes_only_bodies_that_fit(degrees, radius, width, passes):
    level, rotation = rotated(wall_with_door(width, middle=0.07), degrees)
    path = level.path(np.array([-5, 6, 0]) @ rotation, np.array([5, 6, 0]) @ rotation, radius=radius)
    assert (path is not None) == passes


@pytest.mark.parametrize("radius", [0.2, 0.34, 0.6])
def test_doors_and_walkways_of_the_stated_widths_are_always_found(radius):
    random = np.random.default_rng(0)
    cell = 1 / math.ceil(1 / (0.75 * radius))
    for degrees in [0] * 5 + [45] * 5 + random.uniform(0, 90, 20).tolist():
        middle = random.random()
        askew = degrees != 0
        half = cell * (5 if askew else 3) / 2 + 1e-3
        walkway = Level.from_boxes([((-6, middle - half, -1), (6, middle + half, 0))])
        for level in (walkway, wall_with_door(2 * radius + cell * (1.5 if askew else 1.01), middle=middle)):
            level, rotation = rotated(level, degrees)
            ends = np.array([(-5, middle, 0), (5, middle, 0)]) @ rotation
            assert level.path(*ends, radius=radius) is not None


def test_a_path_keeps_nearly_half_a_radius_from_walls():
    posts = [((x, y, 0), (x + 2.1, y + 2.1, 3)) for x in np.arange(-15, 15, 3.7) for y in np.arange(-15, 15, 3.7)]
    level, _ = rotated(Level.from_boxes([FLOOR, *posts]), 20)
    places = level.sample(600, seed=1)
    paths = [path for path in map(level.path, places[::2], places[1::2]) if path is not None]
    points = np.vstack([points_along(path, 0.05) for path in paths]) + np.array([0, 0, 0.01])
    assert len(paths) > 100
    assert not level.overlap_capsules(points, radius=0.47 * 0.34)["found"].any()


def test_a_soldier_follows_a_winding_corridor_one_cell_wide(tmp_path):
    file = tmp_path / "snake.map"
    file.write_text("type octile\nheight 5\nwidth 5\nmap\n.....\n@@@@.\n.....\n.@@@@\n.....\n")
    assert 14 < length(Level.load(file).path((0.5, 4.5, 0), (4.5, 0.5, 0))) <= 16


def test_a_lintel_stops_only_the_tall():
    level = wall_with_door(2, height=1.5)
    assert level.path((-5, 0, 0), (5, 0, 0)) is None
    assert len(level.path((-5, 0, 0), (5, 0, 0), height=1.4)) == 2


@pytest.mark.parametrize("degrees", [0, 25])
@pytest.mark.parametrize(
    ("rise", "step", "passes"), [(0.44, 0.45, True), (0.46, 0.45, False), (0.2, 0.1, False), (0.7, 0.75, True)]
)
def test_a_step_is_passed_up_to_the_step_height(degrees, rise, step, passes):
    level, rotation = rotated(Level.from_boxes([FLOOR, ((0.13, -20, 0), (20, 20, rise))]), degrees)
    low, high = np.array([-5, 0, 0]) @ rotation, np.array([5, 0, rise]) @ rotation
    assert (level.path(low, high, step_height=step) is not None) == passes
    assert (level.path(high, low, step_height=step) is not None) == passes


@pytest.mark.parametrize(
    ("slope", "limit", "passes"), [(44, 44.765, True), (46, 44.765, False), (20, 15, False), (55, 60, True)]
)
def test_a_ramp_is_climbed_up_to_the_walkable_angle(slope, limit, passes):
    rise = 4 * math.tan(math.radians(slope))
    level = Level.from_heights(np.tile([0, 0, rise, rise], (3, 1)), cell=4)
    assert (level.path((2, 4, 0), (10, 4, rise), walkable_angle_deg=limit) is not None) == passes


def test_a_sheet_with_no_thickness_is_a_wall():
    floor = Level.from_boxes([FLOOR])
    sheet = [(0.125, -30, -1), (0.125, 30, -1), (0.125, 0, 30)]
    level = Level.from_triangles(np.vstack([floor.vertices, sheet]), np.vstack([floor.faces, [8, 9, 10]]))
    assert level.path((-1, 0, 0), (1, 0, 0)) is None


def test_the_path_to_the_floor_above_is_by_the_stairs():
    stairs = [((10 + 0.3 * k, -2, 0), (10.3 + 0.3 * k, 2, 3 - 0.2 * k)) for k in range(15)]
    level = Level.from_boxes([FLOOR, ((-10, -10, 2.8), (10, 10, 3)), *stairs])
    path = level.path((0, 0, 0), (0, 0, 3))
    assert path[:, 0].max() > 13
    assert path[[0, -1], 2] == pytest.approx([0, 3])


def test_ends_are_put_on_the_floor_and_places_far_from_any_are_unreachable():
    level = Level.from_boxes([FLOOR, ((5, 5, 0), (10, 10, 3))])
    assert level.path((0, 0, 9), (3, 0, -0.5))[:, 2].tolist() == [0, 0]
    assert level.path((0, 7, 0), (4.9, 7, 0))[-1, 0] == pytest.approx(5 - 0.34, abs=0.13)
    for goal in [(7, 7, 0), (7, 7, 3), (30, 0, 0), (1e8, 0, 0)]:
        assert level.path((0, 0, 0), goal) is None


def test_a_level_with_no_floor_has_no_paths():
    assert Level.from_triangles([(0, 0, 0), (5, 0, 0), (0, 0, 5)], [(0, 1, 2)]).path((0, 1, 0), (1, 1, 0)) is None


def test_a_level_far_from_the_origin_gives_the_same_path():
    boxes = np.array([FLOOR, ((0, -9, 0), (1, 5, 3))])
    shift = np.array([4e6, -3e6, 1e4])
    near = Level.from_boxes(boxes).path((-4, 0, 0), (4, 0, 0))
    far = Level.from_boxes(boxes + shift).path(np.add(shift, (-4, 0, 0)), np.add(shift, (4, 0, 0)))
    assert far - shift == pytest.approx(near, abs=1e-6)


def test_a_vast_plain_is_crossed_round_its_one_wall():
    level = Level.from_boxes([((-5000, -5000, -1), (5000, 5000, 0)), ((0, -900, 0), (1, 300, 3))])
    assert length(level.path((-400, 0, 0), (400, 0, 0))) == pytest.approx(1000, rel=0.01)


def test_threads_and_copies_get_the_same_paths():
    level = battlefield(4000)
    places = level.sample(200, seed=1)
    expected = [np.asarray(path).tolist() for path in map(level.path, places[::2], places[1::2])]
    with ThreadPoolExecutor(4) as pool:
        paths = pool.map(pickle.loads(pickle.dumps(level)).path, places[::2], places[1::2])
    assert [np.asarray(path).tolist() for path in paths] == expected


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"start": (0, 0)}, UsageError, "start has the shape"),
        ({"goal": (0, math.nan, 0)}, UsageError, r"goal\[1\] is nan"),
        ({"step_height": -1}, UsageError, "step_height is -1"),
        ({"radius": 0.01}, LimitError, "too small to navigate"),
    ],
)
def test_bad_arguments_are_named(arguments, error, message):
    with pytest.raises(error, match=message):
        Level.from_boxes([FLOOR]).path(**{"start": (0, 0, 0), "goal": (1, 0, 0)} | arguments)


def test_a_large_bake_uses_only_the_processors_that_the_process_may(monkeypatch):
    pools = []
    start_pool = ThreadPoolExecutor.__init__

    def record_pool(pool, workers):
        pools.append(workers)
        start_pool(pool, workers)

    monkeypatch.setattr(ThreadPoolExecutor, "__init__", record_pool)
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 5, 9}, raising=False)
    slope = Level.from_heights([[0, 0], [10, 10]], cell=760)  # over 8,192 tiles of 8 m
    assert slope.path((300, 300, 6), (310, 300, 6)) is not None
    assert pools == [3]


def test_levels_past_the_limits_are_refused():
    with pytest.raises(LimitError, match="m across"):
        Level.from_boxes([((0, 0, 0), (1e6, 10, 1))]).path((1, 1, 1), (2, 2, 1))
    with pytest.raises(LimitError, match="uneven ground"):
        Level.from_heights([[0, 0], [10, 10]], cell=20_000).path((1, 1, 10), (2, 2, 10))


@native
def _clearance_and_raycast(navmesh: NavMesh, starts: Span[Vec3], ends: Span[Vec3], out: Mut[Span[Vec3]]) -> None:
    for row in range(len(out)):
        start = navmesh.locate(starts[row])
        end = navmesh.locate(ends[row])
        arrives = False
        if start.polygon != NO_POLYGON and end.polygon != NO_POLYGON:
            arrives = navmesh.has_line_of_sight(start, ends[row].with_z(end.position.z), 1000)
        out[row] = Vec3(
            f32(navmesh.clearance.is_line_clear(starts[row], ends[row], navmesh.snap_distance)), f32(arrives), 0
        )


@pytest.mark.parametrize("name", ["recast/nav_test.obj", "battlefield"])
def test_a_line_that_the_clearance_field_calls_clear_can_be_walked(name, data_file):
    level = battlefield(10_000) if name == "battlefield" else Level.load(data_file(name))
    navmesh = level._pathfinder(AgentSize(0.34, 1.76, 0.45, 0.71)).navmesh
    starts = level.sample(20_000, seed=1) - tuple(navmesh.origin)
    ends = starts + np.random.default_rng(0).normal(0, 4, starts.shape)
    answers = np.zeros(starts.shape, np.float32)
    _clearance_and_raycast(navmesh, starts, ends, answers)
    is_clear, arrives, _ = answers.T == 1
    assert is_clear.sum() > 200
    assert arrives[is_clear].all()


@native
def _locate_both_ways(navmesh: NavMesh, points: Span[Vec3], out: Mut[Span[Vec3]]) -> None:
    for row in range(len(out)):
        out[row] = navmesh.locate(points[row]).position - navmesh._locate_by_bvh(points[row]).position


@pytest.mark.parametrize("name", ["recast/dungeon.obj", "recast/nav_test.obj", "battlefield"])
def test_locating_by_the_clearance_field_agrees_with_the_bvh(name, data_file):
    level = battlefield(10_000) if name == "battlefield" else Level.load(data_file(name))
    navmesh = level._pathfinder(AgentSize(0.34, 1.76, 0.45, 0.71)).navmesh
    points = level.sample(20_000, seed=2) - tuple(navmesh.origin) + np.random.default_rng(0).normal(0, 1, (20_000, 3))
    differences = np.ones(points.shape, np.float32)
    _locate_both_ways(navmesh, points, differences)
    assert np.linalg.norm(differences, axis=1).max() <= 2 * navmesh.cell


def shortest_by_visibility(blocks, start, goal):
    """The shortest path of a point among rectangles, by Dijkstra over every pair of corners."""
    corners = [(x, y) for low, high in blocks for x in (low[0], high[0]) for y in (low[1], high[1])]
    points = np.array([start, goal, *corners])
    lengths = np.linalg.norm(points[:, None] - points[None], axis=2)
    with np.errstate(divide="ignore", invalid="ignore"):
        for low, high in blocks:
            crossings = [
                (side - points[:, None]) / (points[None] - points[:, None]) for side in (low + 1e-6, high - 1e-6)
            ]
            entry, leave = np.minimum(*crossings).max(axis=2), np.maximum(*crossings).min(axis=2)
            lengths[entry.clip(min=0) < leave.clip(max=1)] = np.inf
    costs = lengths[0]
    for _ in range(20):
        costs = (costs[:, None] + lengths).min(axis=0)
    return costs[1]


@pytest.mark.parametrize("seed", range(3))
def test_paths_among_random_blocks_are_within_two_percent_of_the_shortest(seed):
    random = np.random.default_rng(seed)
    lows = np.array([(x, y) for x in range(-48, 48, 12) for y in range(-48, 48, 12)]) + random.integers(0, 4, (64, 2))
    highs = lows + random.integers(1, 8, (64, 2))
    boxes = [((*low, 0), (*high, 3)) for low, high in zip(lows, highs, strict=True)]
    level = Level.from_boxes([((-60, -60, -1), (60, 60, 0)), *boxes])
    places = level.sample(60, seed=seed, radius=0.6)
    starts, goals = places[places[:, 2] == 0][:24].reshape(2, -1, 3)
    grown = list(zip(lows - 0.4, highs + 0.4, strict=True))
    for start, goal, path in zip(starts, goals, level.paths(starts, goals), strict=True):
        assert length(path) == pytest.approx(shortest_by_visibility(grown, start[:2], goal[:2]), rel=0.02)


def test_paths_gives_what_path_does_for_each_pair():
    level = battlefield(4000)
    starts, goals = level.sample(80, seed=1).reshape(2, -1, 3)
    goals[0] = (1e4, 0, 0)
    expected = [np.asarray(path).tolist() for path in map(level.path, starts, goals)]
    assert [np.asarray(path).tolist() for path in level.paths(starts, goals)] == expected
    assert (expected[0], len(level.paths(starts, goals[1])), level.paths(np.zeros((0, 3)), goals[1])) == (None, 40, [])
    with pytest.raises(UsageError, match="starts"):
        level.paths(starts, goals[:3])
