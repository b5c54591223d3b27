"""The floor grid against brute force. How bodies move on it is tested with movement."""

import numpy as np
import pytest

from warband.kernel import Mut, Point, Span, Vec3, Vec3d, f32, f64, local, native
from warband.spatial import Capsule, Geometry, Level, battlefield
from warband.spatial.floor.bake import bake_floor_grid
from warband.spatial.floor.grid import FloorGrid
from warband.spatial.floor.sphere_drop import NO_REST, drop_sphere

NOTHING_EXCLUDED = np.zeros((0, 2, 3))


def bake(level, excluded=NOTHING_EXCLUDED):
    return bake_floor_grid(level.geometry, level.bounds, 0.6, excluded)


def grid_bytes(grid: FloorGrid):
    return grid.tiles.nbytes + grid.cells.nbytes + grid.entries.nbytes


@native
def compare_is_clear(grid: FloorGrid, geometry: Geometry, feet: Span[Point], out: Mut[Span[Vec3]]) -> None:
    for at in range(len(feet)):
        touches = geometry.overlap(Capsule(feet[at], f32(0.6), f32(1.8))).found
        out[at] = Vec3(f32(grid.is_clear(feet[at], 0.6, 0, 1.8)), f32(touches), 0)


@native
def compare_drops(geometry: Geometry, tops: Span[Point], radius: f32, out: Mut[Span[Vec3]]) -> None:
    for at in range(len(tops)):
        top = tops[at]
        dropped = NO_REST
        for triangle in geometry.triangles:
            dropped = max(dropped, drop_sphere(triangle, Vec3d(top.x, top.y, top.z), f64(radius), NO_REST).height)
        swept = geometry.sweep(Capsule(top, radius, 2 * radius), Vec3(0, 0, -40))
        out[at] = Vec3(max(dropped, -40), -40 * swept.fraction, 0)


def test_no_cell_calls_a_place_clear_that_is_not(random_triangles):
    feet = np.random.default_rng(0).uniform(-16, 16, (40_000, 3))
    out = np.zeros((40_000, 3), np.float32)
    compare_is_clear(local(bake(random_triangles)), local(random_triangles.geometry), feet, out)
    clear, touches = out[:, :2].T > 0
    assert not (clear & touches).any()
    assert touches.mean() > 0.05
    assert clear[~touches].mean() > 0.7


@pytest.mark.parametrize("radius", [0.2, 0.6])
def test_a_dropped_sphere_rests_where_a_sweep_stops(random_triangles, radius):
    tops = np.random.default_rng(1).uniform((-11, -11, 19), (11, 11, 20), (3000, 3))
    out = np.zeros((3000, 3), np.float32)
    compare_drops(local(random_triangles.geometry), tops, radius, out)
    assert (out[:, 1] > -40).mean() > 0.5
    assert (np.abs(out[:, 0] - out[:, 1]) > 1e-4).sum() <= 3  # they differ by 0.1 mm on what only grazes


def test_an_excluded_box_is_never_clear(flat_level):
    grid = bake(flat_level, np.array([[(0, 0, 5), (4, 4, 6)], [(70, 0, 5), (80, 4, 6)]], float))
    places = [(2, 2, 4), (75, 2, 4), (2, 2, 1), (30, 30, 4)]
    assert [local(grid).is_clear(Point(*place), 0.5, 0, 1.8) for place in places] == [False, False, True, True]


def test_memory_follows_the_triangles_and_not_the_space_between():
    field = battlefield(10_000)
    twice = np.concatenate([field.triangles, field.triangles + np.array([90_000, 90_000, 0])]).reshape(-1, 3)
    far_apart = Level.from_triangles(twice, np.arange(len(twice)).reshape(-1, 3))
    assert grid_bytes(bake(field)) < 400 * len(field.faces)
    assert grid_bytes(bake(far_apart)) < 400 * len(far_apart.faces)
    assert grid_bytes(bake(Level.from_boxes([((-5e4, -5e4, -1), (5e4, 5e4, 0))]))) < 1e6
