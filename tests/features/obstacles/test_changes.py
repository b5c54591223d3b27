"""Adding, moving and removing obstacles: the handle, its errors, and agreement with a level that is built afresh."""

import math

import numpy as np
import pytest

import warband as wb
from tests.features.arena import FLOOR, arena
from tests.features.obstacles.shapes import box, level_of, middle, octahedron, posed, ramp
from tests.features.skill_scenes import scene
from warband.components.obstacles import Obstacle, ObstacleMeshes
from warband.ecs import Point, Vec3d
from warband.errors import EntityError, InvariantError, KernelError, LimitError, UsageError
from warband.simulation.features.obstacles.queries import current_terrain
from warband.spatial import Platform
from warband.spatial.collision import batch_queries

EAST = (1, 0, 0)


class RandomChanges:
    """Changes a simulation's obstacles, and keeps its own account of them."""

    def __init__(self, sim, seed):
        self.sim = sim
        self.random = np.random.default_rng(seed)
        self.known = {}  # for each id: its triangles, centre, yaw and whether it is solid

    def change(self):
        random = self.random
        choice = random.integers(6) if self.known else 0
        if choice < 3:
            self.add()
            return
        entity = int(random.choice(list(self.known)))
        handle, known = self.sim.obstacle(entity), self.known[entity]
        if choice == 3:
            known[1:3] = (*random.uniform(-10, 10, 2), known[1][2]), random.uniform(-4, 4)
            handle.move_to(*known[1:3])
        elif choice == 4:
            handle.solid = known[3] = not known[3]
        else:
            handle.remove()
            del self.known[entity]

    def add(self):
        random = self.random
        x, y = random.uniform(-10, 10, 2)
        low = np.array([x, y, random.choice([0, 0, -0.5, 1.2])])
        high = low + np.append(random.uniform(0.2, 4, 2), random.choice([0.2, 0.8, 3]))
        yaw = random.choice([0, random.uniform(-4, 4)])
        triangles = [box(low, high), octahedron((x, y, 0.5), 1.5), ramp(x, y)][kind := random.choice([0, 0, 1, 2])]
        handle = (
            self.sim.add_obstacle(triangles=triangles, yaw=yaw) if kind else self.sim.add_obstacle(low, high, yaw=yaw)
        )
        self.known[handle.id] = [triangles, middle(triangles), yaw, True]

    def fresh_level(self):
        return level_of(box(*FLOOR), *(posed(*each[:3]) for each in self.known.values() if each[3]))


@pytest.mark.parametrize("seed", range(3))
def test_rays_and_sweeps_agree_with_a_fresh_level_after_any_changes(seed):
    sim = arena(features=[])
    changes = RandomChanges(sim, seed)
    random = changes.random
    kept = None
    for turn in range(24):
        for _ in range(random.integers(1, 8)):
            changes.change()
        sim.step(int(random.integers(2)))
        if turn % 8 == 3:
            kept = sim.snapshot(), {entity: list(each) for entity, each in changes.known.items()}
        elif turn % 8 == 6:
            sim.restore(kept[0])
            changes.known = kept[1]
        checksum = sim.checksum()
        fresh = changes.fresh_level()
        origins = random.uniform((-12, -12, 0.05), (12, 12, 3), (200, 3))
        moves = random.normal(size=(200, 3)) * (4, 4, 1)
        np.testing.assert_allclose(sim.raycast(origins, moves), fresh.raycast(origins, moves), atol=1e-6)
        geometry = current_terrain(sim.world).geometry
        ours = batch_queries.sweep_capsules(geometry, origins, moves, 0.3, 1.5, (0, 0, 1))
        theirs = fresh.sweep_capsules(origins, moves, 0.3, 1.5)
        assert (ours["found"] == theirs["found"]).all()
        np.testing.assert_allclose(ours["fraction"], theirs["fraction"], atol=1e-4)
        assert sim.checksum() == checksum
        sim.validate()


@pytest.mark.parametrize("seed", range(3))
def test_walking_among_obstacles_agrees_with_walking_on_a_fresh_level(seed):
    ghosts = {"kinds": {"soldier": {"blocking": "nobody"}}}
    sim = arena(ghosts, features=[])
    changes = RandomChanges(sim, seed)
    crowd = sim.spawn_many("soldier", np.column_stack([changes.random.uniform(-12, 12, (150, 2)), np.zeros(150)]))
    for _ in range(2):
        for _ in range(25):
            changes.change()
        crowd.steer(0)
        sim.step(90)
        other = wb.Simulation(changes.fresh_level(), features=[], content=[ghosts])
        twins = other.spawn_many("soldier", crowd.position)
        other.step(5)
        yaws = changes.random.uniform(-math.pi, math.pi, len(crowd))
        for each in crowd, twins:
            each.steer(1, yaw=yaws)
        crowd.trace()
        sim.step(60)
        other.step(60)
        assert (sim.events("trace").deed == "short_cut").sum() > 0.4 * 60 * len(crowd)
        errors = np.linalg.norm(crowd.position - twins.position, axis=1)
        assert (errors < 0.02).mean() > 0.95  # the rest have met an edge, which amplifies rounding
        assert other.level.sweep_capsules(crowd.position, (0, 0, 0))["depth"].max() < 2e-3


def test_a_handle_follows_its_obstacle():
    sim, _ = scene()
    gate = sim.add_obstacle((4, -2, 0), (5, 2, 3), name="große Tür", health=50, team=2)
    assert (gate.name, gate.health, gate.team, gate.solid, gate.yaw) == ("große Tür", 50, 2, True, 0)
    assert (gate.centre.tolist(), gate.size.tolist()) == ([4.5, 0, 1.5], [1, 4, 3])
    assert sim.obstacle("große Tür") == sim.obstacle(gate.id) == gate
    assert sim.obstacles() == [gate]
    assert sim.raycast((0, 0, 1), EAST) == 4
    gate.solid = False
    assert sim.raycast((0, 0, 1), EAST) == math.inf
    gate.solid = True
    gate.move_to((9, 0, 1.5), yaw=math.pi / 2)
    assert sim.raycast((0, 0, 1), EAST) == pytest.approx(7)
    np.testing.assert_allclose(gate.triangles.min(axis=(0, 1)), (7, -0.5, 0), atol=1e-9)
    gate.remove()
    assert not gate.exists
    assert sim.raycast((0, 0, 1), EAST) == math.inf
    for use in lambda: gate.solid, gate.remove, lambda: sim.obstacle("große Tür"), lambda: sim.obstacle(gate.id):
        with pytest.raises(EntityError):
            use()
    assert sim.add_obstacle((4, -2, 0), (5, 2, 3), name="große Tür").health is None


def test_rays_meet_platforms_and_obstacles_beyond_the_level():
    level = wb.Level.from_boxes([FLOOR]).with_(platforms=[Platform((2, 9, 0), (3, 11, 2), path=[(90, 0, 0)], speed=60)])
    sim = wb.Simulation(level, features=[])
    sim.add_obstacle((900, -1, 0), (901, 1, 2))
    sim.step(75)
    assert sim.raycast([(0, 0, 1), (0, 10, 1), (0, 5, 1)], EAST) == pytest.approx([900, 77, math.inf])
    assert sim.raycast([(0, 0, 1), (0, 10, 1)], EAST, max_distance=70).tolist() == [math.inf] * 2


def test_queries_of_characters_see_a_change_at_once():
    sim, hero = scene()
    foe = sim.spawn("dummy", at=(4, 0, 0), team=1)
    sim.step()
    seen = hero.sense_of(foe)
    gate = sim.add_obstacle((2, -9, 0), (2.2, 9, 3))
    assert hero.sense_of(foe) != seen
    assert hero.strike_target is None
    gate.solid = False
    assert (hero.sense_of(foe), hero.strike_target) == (seen, foe)


CUBE = box((0, 0, 0), (1, 1, 1))
UNIT = {"low": (0, 0, 0), "high": (1, 1, 1)}


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({"low": (1, 0, 0), "high": (0, 1, 1)}, UsageError, "lowest corner first"),
        ({"low": (0, 0, 0), "high": (1, 0, 1)}, UsageError, "flat along y"),
        ({"low": (0, 0, 0), "high": (1, math.nan, 1)}, UsageError, "finite"),
        ({"low": (0, 0, 0), "high": (1001, 1, 1)}, LimitError, "1,000 m"),
        ({"low": (2000, 0, 0), "high": (2001, 1, 1)}, LimitError, "outside the level"),
        ({"low": (0, 0, 0)}, UsageError, "one shape"),
        ({**UNIT, "triangles": CUBE}, UsageError, "one shape"),
        ({"triangles": CUBE[:, ::-1]}, UsageError, "inside out"),
        ({"triangles": np.concatenate([CUBE * 3 + 5, CUBE[:, ::-1]])}, UsageError, "inside out"),
        ({"triangles": np.concatenate([CUBE[1:], CUBE[:1, ::-1]])}, UsageError, "partly inside out"),
        ({"triangles": CUBE * (1, 1, 0)}, UsageError, "flat"),
        ({"triangles": CUBE * (1, 0, 0)}, UsageError, "flat"),
        ({"triangles": CUBE + math.inf}, UsageError, "finite"),
        ({"triangles": CUBE[0]}, UsageError, "shape"),
        ({"triangles": np.empty((0, 3, 3))}, UsageError, "shape"),
        ({"triangles": np.tile(CUBE, (342, 1, 1))}, LimitError, "4,096"),
        ({"triangles": CUBE, "name": "gate"}, UsageError, "already"),
        ({"triangles": CUBE, "yaw": math.inf}, UsageError, "yaw"),
        ({**UNIT, "name": "x" * 65}, LimitError, "64"),
        ({**UNIT, "name": 3}, UsageError, "text"),
        ({**UNIT, "health": 0}, UsageError, "health"),
        ({**UNIT, "team": 1}, UsageError, "no health"),
        ({**UNIT, "solid": "no"}, UsageError, "solid"),
    ],
)
def test_a_bad_obstacle_is_refused_and_changes_nothing(arguments, error, words):
    sim, _ = scene()
    sim.add_obstacle((5, 5, 0), (6, 6, 1), name="gate")
    before = sim.checksum()
    with pytest.raises(error, match=words):
        sim.add_obstacle(**arguments)
    assert sim.checksum() == before


def test_a_bad_move_is_refused():
    sim, _ = scene()
    gate = sim.add_obstacle(**UNIT)
    before = sim.checksum()
    for arguments in ((1e4, 0, 0),), ((math.nan, 0, 0),), ((1, 1, 1), math.nan), ((1, 1),):
        with pytest.raises(UsageError):
            gate.move_to(*arguments)
    assert sim.checksum() == before


def test_a_bad_component_is_a_fault_until_it_is_mended():
    sim, _ = scene()
    entity = sim.world.spawn(Obstacle(Point(5, 0, 1), Vec3d(1, -1, 1)))
    with pytest.raises(InvariantError, match="inside out"):
        sim.validate()
    with pytest.raises(KernelError, match="inside out"):
        sim.step()
    sim.world.write(entity, Obstacle, half_size=(1, 1, 1))
    sim.step()
    assert sim.raycast((0, 0, 1), EAST) == 4


def test_a_hollow_obstacle_has_room_inside():
    sim, hero = scene()
    sim.add_obstacle(triangles=np.concatenate([box((-3, -3, -1), (3, 3, 4)), box((-2, -2, -0.5), (2, 2, 3))[:, ::-1]]))
    sim.step(5)
    assert len(sim.events("crushed")) == 0
    assert hero.position[:2].tolist() == [0, 0]


def test_the_rows_of_meshes_are_used_again():
    sim, _ = scene()
    random = np.random.default_rng(0)
    rocks = []
    for turn in range(60):
        shape = [octahedron((9, 3 * (turn % 9), 1), 1), box((8, 0, 0), (9, 1, 1 + turn)), ramp(20, turn)][turn % 3]
        rocks.append((sim.add_obstacle(triangles=shape), shape))
        if len(rocks) > 4:
            rocks.pop(random.integers(5))[0].remove()
        sim.step(turn % 2)
        for rock, triangles in rocks:
            np.testing.assert_allclose(rock.triangles, triangles, atol=1e-9)
        assert len(sim.world.resource(ObstacleMeshes).triangles) < 100


def _play(sim, seed, ticks):
    changes = RandomChanges(sim, seed)
    for _ in range(ticks):
        changes.change()
        sim.step(3)


def _busy_scene(**options):
    sim = arena(**options)
    places = np.column_stack([np.mgrid[-9:9:2, -9:9:2].reshape(2, -1).T, np.zeros(81)])
    sim.spawn_many("soldier", places).steer(0.5, yaw=np.arange(81.0))
    sim.add_obstacle((0, -2, 0), (1, 2, 3), name="gate", health=70).damage(20)
    return sim


def test_snapshots_saves_and_threads_carry_obstacles(tmp_path):
    sim = _busy_scene()
    _play(sim, 1, 15)
    sim.add_obstacle(triangles=octahedron((3, 3, 1), 2), name="rock")  # which is yet to be placed
    sim.save(tmp_path / "game.save")
    other = _busy_scene(threads=2)
    _play(other, 2, 5)
    other.restore(sim.snapshot())
    games = sim, other, wb.Simulation.load(tmp_path / "game.save")
    for each in games:
        assert each.obstacle("gate").health == 50
        assert each.raycast((3, 3, 20), (0, 0, -1)) == pytest.approx(17)
        each.check_rewind(2)
        each.obstacle("gate").damage(50)
        each.check_rewind(3)
        _play(each, 3, 10)
        each.validate()
    assert len({each.checksum() for each in games}) == 1


def test_a_recording_holds_the_changes(tmp_path):
    sim = _busy_scene()
    with sim.record(tmp_path / "game.rec"):
        _play(sim, 4, 40)
        sim.obstacle("gate").solid = False
        sim.step(2)
    replayed = wb.Simulation.replay(tmp_path / "game.rec")
    assert replayed.checksum() == sim.checksum()
    assert not replayed.obstacle("gate").solid
