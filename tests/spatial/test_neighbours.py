import numpy as np
import pytest

from warband.errors import UsageError
from warband.kernel import Mut, Point, Span, f32, i64, local, native
from warband.spatial import Neighbour, NeighbourGrid, neighbour_pairs
from warband.spatial.neighbours.disc_overlaps import UNRESOLVED


@native
def fill(grid: Mut[NeighbourGrid], points: Span[Point]) -> None:
    grid.clear()
    for at in range(len(points)):
        grid.add(Neighbour(at, points[at], f32(at % 3)))
    grid.build()


@native
def find(grid: NeighbourGrid, point: Point, distance: f32, found: Mut[Span[i64]]) -> int:
    count = 0
    for other in grid.near(point, distance):
        found[count] = other.entity
        count += 1
    return count


def near(grid, point, distance):
    found = np.empty(len(grid.entries), np.int64)
    return sorted(found[: find(grid, point, distance, found)].tolist())


def crowd(layout, count):
    points = np.random.default_rng(count).uniform(-1, 1, (count, 3)) * np.sqrt(count)
    if layout == "corridor":
        points *= (0.01, 30, 1)
    elif layout == "heap":
        points *= 0.01
    elif layout == "strays":
        points[::7] *= 1e5
        points[1::9, 0] = np.nan
        points[2::9, 1] = np.inf
        points[3::9, 0] = 1e300
    return points + np.array([-9e3, 4e3, 0])


@pytest.mark.parametrize("layout", ["square", "corridor", "heap", "strays"])
@pytest.mark.parametrize("count", [1, 16, 3000])
def test_the_grid_agrees_with_brute_force(layout, count):
    grid: NeighbourGrid = local(NeighbourGrid())
    points = crowd(layout, count)
    fill(grid, crowd("square", 500))  # what an earlier tick left must not show
    fill(grid, points)
    for point in points[np.abs(points).max(axis=1) < 1e9][:60]:
        distances = np.hypot(*(points - point)[:, :2].T)
        for distance in (0, 0.8, 6, 45, 1e4):
            assert near(grid, point, distance) == np.flatnonzero(distances <= distance).tolist()
    assert grid.max_radius == min(count - 1, 2)
    assert len(grid.spatial_hash.starts) <= max(2 * count, 256) + 3


@native
def overlaps(grid: NeighbourGrid, point: Point, radius: f32, by_mask: bool, found: Mut[Span[i64]]) -> int:
    query = grid.query()
    count = 0
    cell = query.locate(point, radius)
    mask = query.hit_mask(cell, query.windows(cell))
    if by_mask and mask.bits == UNRESOLVED:
        return -1
    if by_mask:
        for row in mask:
            found[count] = grid.entries[row].entity
            count = count + 1
    else:
        for row in grid.overlapping(point, radius):
            found[count] = grid.entries[row].entity
            count = count + 1
    return count


@native
def fill_alike(grid: Mut[NeighbourGrid], points: Span[Point], radius: f32) -> None:
    for at in range(len(points)):
        grid.add(Neighbour(at, points[at], radius))
    grid.build()


@pytest.mark.parametrize(
    ("spread", "offset", "min_resolved"), [(1, 0, 0.95), (0.55, -9e3, 0.1), (1, 2e5, 0.9), (0.05, 0, 0)]
)
def test_discs_miss_nobody_and_a_hit_mask_gives_the_same_or_is_unresolved(spread, offset, min_resolved):
    grid = local(NeighbourGrid())
    points = np.random.default_rng(0).uniform(-25, 25, (1200, 3)) * spread + offset
    points[1] = points[0]
    fill_alike(grid, points, 0.3)
    found = np.empty(len(points), np.int64)
    resolved = 0
    for me, point in enumerate(points):
        distances = np.hypot(*(points - point)[:, :2].T)
        touched = found[: overlaps(grid, point, 0.6, False, found)].tolist()
        margin = 1e-5 + abs(offset) * 2e-6
        assert set(np.flatnonzero(distances < 0.9)) <= set(touched) <= set(np.flatnonzero(distances < 0.9 + 5 * margin))
        assert len(set(touched)) == len(touched)
        if (count := overlaps(grid, point, 0.6, True, found)) >= 0:
            assert found[:count].tolist() == [other for other in touched if other != me]
            resolved += 1
    assert resolved >= min_resolved * len(points)


def test_nothing_is_near_in_an_empty_grid_or_at_nan():
    grid = local(NeighbourGrid())
    assert near(grid, (0, 0, 0), 5) == []
    fill(grid, np.zeros((4, 3)))
    assert near(grid, (0, 0, 0), np.inf) == [0, 1, 2, 3]
    assert near(grid, (np.nan, 0, 0), 5) == near(grid, (0, 0, 0), np.nan) == near(grid, (0, 0, 0), -1) == []


def test_pairs_agree_with_brute_force():
    points = crowd("square", 400)
    others = crowd("square", 300)
    within = np.linalg.norm(points[:, None] - points, axis=2) <= 4
    assert neighbour_pairs(points, 4).tolist() == np.argwhere(np.triu(within, 1)).tolist() != []
    within = np.linalg.norm(points[:, None] - others, axis=2) <= 4
    assert neighbour_pairs(points, 4, others).tolist() == np.argwhere(within).tolist() != []
    assert neighbour_pairs([], 4).shape == (0, 2)
    with pytest.raises(UsageError, match="distance is -1"):
        neighbour_pairs(points, -1)
