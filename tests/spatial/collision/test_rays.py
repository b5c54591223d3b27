import numpy as np
import pytest

from warband.errors import UsageError
from warband.spatial import Level, battlefield

FLOOR = [((-50, -50, -1), (50, 50, 0))]


def embree_distances(level, origins, directions):
    scenes = pytest.importorskip("embreex.rtcore_scene")
    meshes = pytest.importorskip("embreex.mesh_construction")
    scene = scenes.EmbreeScene()
    meshes.TriangleMesh(scene, level.triangles.astype(np.float32))
    hits = scene.run(origins.astype(np.float32), directions.astype(np.float32), output=1)
    return np.where(hits["primID"] >= 0, hits["tfar"], np.inf)


def random_rays(level, count):
    random = np.random.default_rng(1)
    directions = random.normal(size=(count, 3))
    directions[: count // 5] = np.eye(3)[random.integers(0, 3, count // 5)] * random.choice([-1, 1], (count // 5, 1))
    origins = random.uniform(level.bounds[0] - 2, level.bounds[1] + 2, (count, 3))
    return origins, directions / np.linalg.norm(directions, axis=1, keepdims=True)


def assert_agrees_with_embree(level):
    origins, directions = random_rays(level, 20_000)
    expected = embree_distances(level, origins, directions)
    assert 0.1 < np.isfinite(expected).mean() < 0.95
    # Embree works in single precision, so a few grazing rays differ.
    assert (~np.isclose(level.raycast(origins, directions), expected, atol=2e-3)).sum() <= 4
    near = np.where(expected <= 1.5, expected, np.inf)  # short rays go through the columns, not the tree
    assert (~np.isclose(level.raycast(origins, directions, max_distance=1.5), near, atol=2e-3)).sum() <= 4


def test_rays_agree_with_embree_on_scattered_triangles(random_triangles):
    assert_agrees_with_embree(random_triangles)


def test_rays_agree_with_embree_on_a_battlefield():
    assert_agrees_with_embree(battlefield(20_000))


@pytest.mark.parametrize("name", ["recast/nav_test.obj", "recast/dungeon.obj"])
def test_rays_agree_with_embree_on_real_levels(data_file, name):
    assert_agrees_with_embree(Level.load(data_file(name)))


@pytest.mark.parametrize("offset", [0, 7e3, 5e6])
def test_no_ray_slips_between_triangles(offset):
    heights = np.random.default_rng(0).uniform(0, 0.3, (12, 12))
    ground = Level.from_heights(heights, cell=1.3)
    level = Level.from_triangles(ground.vertices + offset, ground.faces)
    corners = level.triangles
    targets = np.concatenate([corners[:, 0], corners[:, 0] * 0.3 + corners[:, 1] * 0.7, corners[:, 1:].mean(axis=1)])
    targets = targets[((targets > level.bounds[0] + 0.1) & (targets < level.bounds[1] - 0.1))[:, :2].all(axis=1)]
    for away in ([0, 0, 5], [3, 0, 4]):
        np.testing.assert_allclose(level.raycast(targets + away, np.negative(away)), 5, atol=1e-6)


def test_distances_are_metres_whatever_the_length_of_the_direction_and_from_either_side():
    level = Level.from_boxes(FLOOR)
    distances = level.raycast(
        [(0, 0, 5), (0, 0, -3), (0, 0, -0.25), (0, 0, 1e7)], [(0, 0, -9), (0, 0, 0.1), (0, 0, 1), (0, 0, -1)]
    )
    np.testing.assert_allclose(distances, [5, 2, 0.25, 1e7], rtol=1e-12)
    assert level.raycast((0, 0, 5), (0, 0, -1), max_distance=5).tolist() == [5]
    assert level.raycast((0, 0, 5), (0, 0, -1), max_distance=4.99).tolist() == [np.inf]


def test_a_ray_from_the_floor_hits_it_going_down_and_not_going_up():
    assert Level.from_boxes(FLOOR).raycast((1, 2, 0), [(0, 0, -1), (0, 0, 1), (1, 0, 1)]).tolist() == [
        0,
        np.inf,
        np.inf,
    ]


def test_no_rays_give_no_distances():
    assert Level.from_boxes(FLOOR).raycast(np.empty((0, 3)), (0, 0, 1)).shape == (0,)


@pytest.mark.parametrize(
    ("origins", "directions", "message"),
    [
        ([(0, 0, 1), (0, np.nan, 1)], (0, 0, -1), r"origins\[1, 1\] is nan"),
        ((0, 0, 1), [(0, 0, -1), (0, 0, 0)], r"directions\[1\] is \(0, 0, 0\)"),
        (np.ones((3, 3)), np.ones((2, 3)), "origins has 3, directions has 2"),
        ((0, 0), (0, 0, 1), r"shape \(2,\)"),
        ("up", (0, 0, 1), "array of numbers"),
    ],
)
def test_bad_rays_are_named(origins, directions, message):
    with pytest.raises(UsageError, match=message):
        Level.from_boxes(FLOOR).raycast(origins, directions)
