"""Random running, jumping and dashing, checked by python-fcl and Embree, and the fast paths compared with sweeps."""

import math
import os

import numpy as np
import pytest

import warband as wb
from tests.features.movement.helpers import HEIGHT, RADIUS, record_track, run, simulate
from warband.components.body import Transform
from warband.components.movement import Floor, Movement
from warband.spatial import battlefield

REAL_LEVELS = ["recast/nav_test.obj", "recast/dungeon.obj"]
long_soak = pytest.mark.skipif(not os.environ.get("WARBAND_SOAK"), reason="it takes minutes: set WARBAND_SOAK=1")


def rubble(seed):
    """Rough hills strewn with boxes of all sizes and with loose triangles."""
    random = np.random.default_rng(seed)
    ground = wb.Level.from_heights(random.uniform(0, 0.7, (25, 25)), cell=1.2)
    places = random.uniform(*ground.bounds, (140, 1, 3))
    blocks = wb.Level.from_boxes(places[:70] + random.uniform(0.02, 1.3, (70, 1, 3)) * [[[-1], [1]]])
    loose = places[70:] + random.normal(0, 0.8, (70, 3, 3))
    vertices = np.concatenate([ground.triangles, blocks.triangles, loose]).reshape(-1, 3)
    return wb.Level.from_triangles(vertices, np.arange(len(vertices)).reshape(-1, 3))


def play_at_random(crowds, random, rate):
    """The same orders for each crowd: on average, a new course and a jump or a dash every second."""
    count = len(crowds[0])
    turning, jumping, dashing = (np.flatnonzero(random.random(count) < chance / rate) for chance in (1, 0.5, 0.5))
    sticks = random.choice([0, 0.3, 1, 1, 1], len(turning))
    yaws = random.uniform(0, math.tau, len(turning))
    jumping = jumping[crowds[0].mode[jumping] == "walking"]
    directions = crowds[0].yaw[dashing]
    velocities = 35 * np.column_stack([np.cos(directions), np.sin(directions), 0 * directions])
    for crowd in crowds:
        crowd[turning].steer(forward=sticks, yaw=yaws)
        crowd[jumping].launch((0, 0, 4.2), set_vertical=True)
        crowd[dashing].start_motion("constant", 0.2, velocity=velocities, ignores_gravity=True, end="clamp")


class Oracle:
    def __init__(self, level):
        self.fcl = pytest.importorskip("fcl")
        model = self.fcl.BVHModel()
        model.beginModel(len(level.vertices), len(level.faces))
        model.addSubModel(level.vertices.copy(), level.faces.copy())
        model.endModel()
        self.level = self.fcl.CollisionObject(model)
        self.core = self.fcl.CollisionObject(self.fcl.Capsule(RADIUS - 0.01, HEIGHT - 2 * RADIUS))
        self.scene = pytest.importorskip("embreex.rtcore_scene").EmbreeScene()
        pytest.importorskip("embreex.mesh_construction").TriangleMesh(self.scene, level.triangles.astype(np.float32))

    def is_sunk(self, foot):
        """By more than 1 cm."""
        self.core.setTranslation(foot + np.array([0, 0, HEIGHT / 2]))
        return self.fcl.collide(self.core, self.level) > 0

    def passed_through(self, before, after):
        """Whether a triangle lies between the centres of two capsules."""
        lengths = np.linalg.norm(after - before, axis=1)
        directions = np.where(lengths[:, None] > 0, after - before, 1) / np.maximum(lengths, 1e-9)[:, None]
        hits = self.scene.run(np.float32(before + np.array([0, 0, HEIGHT / 2])), np.float32(directions), output=1)
        return (hits["primID"] >= 0) & (hits["tfar"] < lengths) & (lengths > 1e-6)


def soak(level, count, seconds, rate=60):
    sim = simulate(level, rate)
    random = np.random.default_rng(rate)
    oracle = Oracle(level)
    spawn_points = level.sample(count, seed=1)
    crowd = sim.spawn_many("dummy", at=spawn_points)
    teleported = np.zeros(count, bool)
    travelled = 0.0
    crowd.trace()
    for _ in range(seconds * rate):
        before = crowd.position
        play_at_random([crowd], random, rate)
        sim.step()
        after = crowd.position
        assert np.isfinite(after).all()
        assert np.isfinite(crowd.velocity).all()
        assert not [foot for foot in after if oracle.is_sunk(foot)]
        for row in np.flatnonzero(oracle.passed_through(before, after) & ~teleported):
            # A move may bend round a corner that the line between its ends cuts. Then its trace must show a free way.
            trace = sim.events("trace")
            polyline = np.vstack([before[row], trace.start[trace.who == crowd.id[row]], after[row]])
            assert not oracle.passed_through(polyline[:-1], polyline[1:]).any()
        travelled += np.linalg.norm(after - before, axis=1)[~teleported].sum()
        teleported = after[:, 2] < level.bounds[0, 2] - 3
        crowd[teleported].teleport(spawn_points[teleported])
    assert travelled > count * seconds
    sim.validate()


def test_the_oracle_sees_both_faults():
    oracle = Oracle(wb.Level.from_boxes([((1, -9, 0), (1.02, 9, 3))]))
    assert [oracle.is_sunk(np.array([1 - RADIUS + depth, 0, 0])) for depth in (0.008, 0.012)] == [False, True]
    assert oracle.passed_through(np.zeros((2, 3)), np.array([[0.9, 0, 0], [2, 0, 0]])).tolist() == [False, True]


@pytest.mark.parametrize("rate", [20, 60, 240])
@pytest.mark.parametrize("make", [lambda: rubble(0), lambda: battlefield(1600, seed=2)], ids=["rubble", "battlefield"])
def test_a_short_soak(make, rate):
    soak(make(), count=100, seconds=120 // rate + 1, rate=rate)


@long_soak
@pytest.mark.parametrize("name", REAL_LEVELS)
def test_the_long_soak(data_file, name):
    soak(wb.Level.load(data_file(name)), count=800, seconds=60)


@pytest.mark.parametrize("rate", [20, 60, 240])
def test_nobody_who_runs_into_rubble_jitters_or_hangs_in_the_air(rate):
    level = rubble(1)
    sim = simulate(level, rate, kind={"blocking": "nobody"})
    crowd = sim.spawn_many("dummy", at=level.sample(200, seed=3), yaw=np.arange(200))
    crowd.steer(forward=1)
    run(sim, 3)
    path, modes = record_track(sim, crowd, 0.5)
    moves = np.diff(path, axis=0)
    stopped = np.linalg.norm(moves[0], axis=1) < 1e-3
    stopped &= (np.linalg.norm(path[-1] - path[0], axis=1) < 0.01) & (path[-1, :, 2] > level.bounds[0, 2])
    assert stopped.sum() > 25
    assert (modes[:, stopped] == "walking").all()
    assert np.linalg.norm(moves[:, stopped], axis=2).mean(axis=0).max() < 1e-4


def disagreements(level, radius, count=400, ticks=150):
    """How far apart the fast path and the sweeps end, for every move from one and the same state."""
    kind = {"radius": radius, "blocking": "nobody"}
    random = np.random.default_rng(0)
    fast, slow = (simulate(level, 60, fast_paths, kind=kind) for fast_paths in (True, False))
    places = level.sample(count, seed=2, radius=radius)
    crowds = [sim.spawn_many("dummy", at=places, yaw=np.arange(count)) for sim in (fast, slow)]
    for crowd in crowds:
        crowd.steer(forward=1)
    crowds[0].trace()
    ids = crowds[0].id
    apart = []
    took_fast_path = []
    for _ in range(ticks):
        play_at_random(crowds, random, 60)
        for component in (Transform, Movement, Floor):
            state = fast.world.read(ids, component)
            fields = set(state.dtype.names) - {"free_region", "traced"}
            slow.world.write(ids, component, **{name: state[name] for name in fields})
        fast.step()
        slow.step()
        trace = fast.events("trace")
        took_fast_path.append(np.isin(ids, trace.who) & ~np.isin(ids, trace.who[trace.deed != "short_cut"]))
        apart.append(np.linalg.norm(crowds[0].position - crowds[1].position, axis=1))
    return np.array(apart)[np.array(took_fast_path)]


def assert_fast_paths_agree(level, radius):
    apart = disagreements(level, radius)
    assert len(apart) > 400 * 150 / 4
    assert (apart > 1e-3).mean() < 1e-3


@pytest.mark.parametrize("radius", [0.2, RADIUS, 0.6])
@pytest.mark.parametrize("make", [lambda: rubble(1), lambda: battlefield(3600, seed=4)], ids=["rubble", "battlefield"])
def test_fast_paths_agree_with_sweeps(make, radius):
    assert_fast_paths_agree(make(), radius)


@pytest.mark.parametrize("name", REAL_LEVELS)
def test_fast_paths_agree_with_sweeps_on_real_levels(data_file, name):
    assert_fast_paths_agree(wb.Level.load(data_file(name)), RADIUS)
