"""Sweeps and overlaps against python-fcl's distances, and against closed forms."""

import math

import numpy as np
import pytest

from warband.errors import UsageError
from warband.kernel import Mut, Point, Span, Vec3, dtype_of, f32, heading, local, native
from warband.kernel import random as keyed_random
from warband.spatial import (
    Box,
    Capsule,
    Contact,
    Geometry,
    Level,
    battlefield,
    capsule_gap,
    sweep_box_at_capsule,
)
from warband.spatial.collision.shapes import SLOP

RADIUS, HEIGHT = 0.34, 1.76
FCL = 1e-3  # metres to which its distances are trusted


@pytest.fixture
def fcl():
    return pytest.importorskip("fcl")


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def frame(up, forward=(0.6, 0.3, 0.1)):
    left = unit(np.cross(up, forward))
    return np.column_stack([np.cross(left, up), left, up])


def fcl_level(fcl, level):
    model = fcl.BVHModel()
    model.beginModel(len(level.vertices), len(level.faces))
    model.addSubModel(level.vertices.copy(), level.faces.copy())
    model.endModel()
    return fcl.CollisionObject(model)


def fcl_capsule(fcl, foot, radius, height, up, shrink=0.0):
    shape = fcl.Capsule(radius - shrink, height - 2 * radius)
    return fcl.CollisionObject(shape, fcl.Transform(frame(up), foot + up * height / 2))


def fcl_box(fcl, centre, half, axes, shrink=0.0):
    return fcl.CollisionObject(fcl.Box(*(2 * (half - shrink))), fcl.Transform(axes, centre))


def assert_first_contact(fcl, obstacle, shape_at, move, fraction, found):
    """Step along the move by fcl's distances: it is free up to `fraction`, and touches there if `found`."""
    shrink = 0.02
    length = np.linalg.norm(move)
    travelled = 0.0
    while travelled < fraction * length:
        gap = fcl.distance(shape_at(move * travelled / length, shrink), obstacle)
        assert gap > shrink - 2 * FCL
        travelled += gap
    if found:
        assert fcl.distance(shape_at(move * fraction, shrink), obstacle) < shrink * math.sqrt(3) + FCL


def check_capsules(fcl, level, feet, random):
    count = len(feet)
    obstacle = fcl_level(fcl, level)
    ups = np.where(random.random((count, 1)) < 0.5, (0, 0, 1), unit(random.normal(size=(count, 3))))
    radii = random.uniform(0.1, 0.7, count)
    heights = 2 * radii + random.uniform(0.01, 1.5, count)
    moves = unit(random.normal(size=(count, 3))) * random.choice([0.3, 1, 8], (count, 1))
    contacts = level.sweep_capsules(feet, moves, radii, heights, ups)
    assert (contacts["found"] & (contacts["depth"] == 0)).sum() > count / 20
    for foot, move, radius, height, up, contact in zip(feet, moves, radii, heights, ups, contacts, strict=True):

        def shape_at(offset, shrink, foot=foot, size=(radius, height, up)):
            return fcl_capsule(fcl, foot + offset, *size, shrink)

        core = radius - 0.01  # measuring from a thin capsule round the axis gives depths too
        gap = fcl.distance(shape_at(0, core), obstacle) - core
        if contact["depth"] > 0:
            assert contact["fraction"] == 0
            assert contact["depth"] == pytest.approx(-gap, abs=FCL) if gap > -core else contact["depth"] > core - FCL
            continue
        assert gap > -FCL
        assert_first_contact(fcl, obstacle, shape_at, move, contact["fraction"], found=False)
        if contact["found"]:
            stop = move * contact["fraction"]
            assert fcl.distance(shape_at(stop, core), obstacle) == pytest.approx(core, abs=FCL)
            on_axis = contact["point"] + contact["normal"] * radius - (foot + stop)
            assert np.linalg.norm(on_axis - up * np.clip(on_axis @ up, radius, height - radius)) < 1e-5
            assert contact["normal"] @ move < 0 <= contact["normal"] @ contact["face_normal"]


def test_capsules_agree_with_fcl_on_scattered_triangles(fcl, random_triangles):
    random = np.random.default_rng(2)
    check_capsules(fcl, random_triangles, random.uniform(-10, 10, (600, 3)), random)


@pytest.mark.parametrize("name", ["recast/nav_test.obj", "recast/dungeon.obj"])
def test_capsules_agree_with_fcl_on_real_levels(fcl, data_file, name):
    level = Level.load(data_file(name))
    check_capsules(fcl, level, level.sample(200) + np.array([0, 0, 0.2]), np.random.default_rng(3))


def test_boxes_agree_with_fcl(fcl, random_triangles):
    random = np.random.default_rng(4)
    count = 400
    obstacle = fcl_level(fcl, random_triangles)
    centres = random.uniform(-10, 10, (count, 3))
    halves = random.uniform(0.1, 0.8, (count, 3))
    moves = random.normal(size=(count, 3)) * 2
    yaws = random.uniform(-4, 4, count)
    contacts = random_triangles.sweep_boxes(centres, moves, halves, yaws)
    assert (contacts["depth"] > 0).sum() > 20 < (contacts["found"] & (contacts["depth"] == 0)).sum()
    assert (random_triangles.overlap_boxes(centres, halves, yaws)["found"] == (contacts["depth"] > 0)).all()
    for centre, half, move, yaw, contact in zip(centres, halves, moves, yaws, contacts, strict=True):
        axes = frame(np.array([0, 0, 1.0]), (math.cos(yaw), math.sin(yaw), 0))

        def shape_at(offset, shrink, centre=centre, half=half, axes=axes):
            return fcl_box(fcl, centre + offset, half, axes, shrink)

        if contact["depth"] > 0:
            assert fcl.collide(shape_at(0, -FCL), obstacle)
            continue
        assert_first_contact(fcl, obstacle, shape_at, move, contact["fraction"], contact["found"])
        if contact["found"]:
            from_centre = (contact["point"] - centre - move * contact["fraction"]) @ axes
            assert (np.abs(from_centre) - half).max() == pytest.approx(0, abs=FCL)
            assert random_triangles.overlap_capsules(contact["point"] - (0, 0, 0.01), 0.01, 0)["depth"][0] > 0.009


@native
def boxes_at_capsules(boxes: Span[Box], moves: Span[Vec3], capsules: Span[Capsule], out: Mut[Span[f32]]) -> None:
    for at in range(len(boxes)):
        out[at] = sweep_box_at_capsule(boxes[at], moves[at], capsules[at])


def test_a_box_meets_a_capsule_where_fcl_says(fcl):
    random = np.random.default_rng(6)
    count = 400
    boxes, capsules = np.zeros(count, dtype_of(Box)), np.zeros(count, dtype_of(Capsule))
    frames = np.array([frame(unit(random.normal(size=3)), random.normal(size=3)) for _ in range(count)])
    frames[::4] = np.eye(3)
    boxes["centre"] = random.normal(size=(count, 3)) * 2
    boxes["half"] = random.uniform(0.1, 0.8, (count, 3))
    boxes["forward"] = frames[:, :, 0]
    boxes["up"] = frames[:, :, 2]
    capsules["radius"] = RADIUS
    capsules["height"] = HEIGHT
    capsules["up"] = (0, 0, 1)
    moves = (random.normal(size=(count, 3)) - boxes["centre"] * random.uniform(0, 3, (count, 1))).astype(np.float32)
    fractions = np.empty(count, np.float32)
    boxes_at_capsules(boxes, moves, capsules, fractions)
    assert min((fractions == 0).sum(), np.isinf(fractions).sum(), ((fractions > 0) & (fractions <= 1)).sum()) > 10
    capsule = fcl_capsule(fcl, np.zeros(3), RADIUS, HEIGHT, np.array([0, 0, 1.0]))
    for box, axes, move, fraction in zip(boxes, frames, moves.astype(float), fractions, strict=True):

        def shape_at(offset, shrink, box=box, axes=axes):
            return fcl_box(fcl, box["centre"] + offset, box["half"].astype(float), axes, shrink)

        assert_first_contact(fcl, capsule, shape_at, move, min(fraction, 1), fraction <= 1)


def test_the_gap_between_capsules():
    standing = Capsule(Point(0, 0, 0), 0.5, 2)
    assert capsule_gap(standing, Capsule(Point(3, 0, 0.3), 0.25, 2)) == pytest.approx(2.25)
    assert capsule_gap(standing, Capsule(Point(0, 0, 2.5), 0.25, 0)) == pytest.approx(0.5)
    assert capsule_gap(standing, Capsule(Point(-5, 0.5, 1), 0.25, 10, Vec3(1, 0, 0))) == pytest.approx(-0.25)


@pytest.mark.parametrize("length", [1, 1e3, 1e6])
@pytest.mark.parametrize("side", [1, -1])
def test_a_sheet_stops_a_move_of_any_length_from_either_side(length, side):
    wall = Level.from_triangles([(0, -9, -9), (0, 9, -9), (0, 0, 9)], [(0, 1, 2)])
    (contact,) = wall.sweep_capsules((side, 0, 0), (-side * length, 0, 0))
    assert contact["fraction"] * length == pytest.approx(1 - RADIUS, rel=1e-6)
    assert contact["normal"].tolist() == contact["face_normal"].tolist() == [side, 0, 0]


@pytest.mark.parametrize("offset", [0, 9e3, 4e6])
def test_a_huge_or_distant_level_is_as_exact_as_any(offset):
    level = Level.from_triangles(np.array([(-9e3, -9e3, -900), (9e3, -9e3, 900), (0, 9e3, 0)]) + offset, [(0, 1, 2)])
    (contact,) = level.sweep_capsules(np.array([10.0, 3, 2]) + offset, (0, 0, -2))
    assert contact["fraction"] * 2 == pytest.approx(1 - RADIUS * (math.hypot(1, 0.1) - 1), abs=1e-6)


@pytest.mark.parametrize("sunk", [-1e-6, 0, 1e-6, SLOP / 2])
def test_sliding_flush_along_boxes_catches_on_no_seam(sunk):
    floor = [((x, y, -1), (x + 1, y + 1, 0)) for x in range(12) for y in range(4)]
    level = Level.from_boxes(floor + [((x, -1, z), (x + 1, 0, z + 1)) for x in range(12) for z in range(3)])
    random = np.random.default_rng(0)
    feet = np.column_stack([random.uniform(1, 6, 500), np.full(500, RADIUS - sunk), np.full(500, -sunk)])
    moves = np.column_stack([random.uniform(0, 5, 500), random.choice([0, 0.5], 500), random.choice([0, 0.5], 500)])
    assert not level.sweep_capsules(feet, moves)["found"].any()
    assert not level.sweep_boxes(feet + np.array([0, 0, 0.5]), moves, (0.3, RADIUS, 0.5))["found"].any()
    into_the_wall = level.sweep_capsules(feet + np.array([0, 0.01, 0]), moves * (1, 0, 0) - (0, 0.1, 0))
    np.testing.assert_allclose(into_the_wall["normal"], np.tile((0, 1, 0), (500, 1)), atol=1e-3)
    assert (into_the_wall["face_normal"] == (0, 1, 0)).all()


@native
def scrape(geometry: Geometry, feet: Span[Point], steps: int) -> f32:
    """Bodies press and slide along all that they meet, with no skin. Returns the minimum gap that any reaches."""
    min_gap = f32(0)
    for at in range(len(feet)):
        capsule = Capsule(feet[at], RADIUS, HEIGHT)
        for step in range(steps):
            move = heading(7 * keyed_random(0, at, step // 20, 0)) * 0.3 + Vec3(
                0, 0, 0.4 * keyed_random(0, at, step // 7, 1) - 0.3
            )
            for _ in range(4):
                contact = geometry.sweep(capsule, move)
                capsule = capsule.moved(move * contact.fraction + contact.normal * contact.depth)
                move = (move - contact.normal * move.dot(contact.normal)) * (1 - contact.fraction)
                min_gap = min(min_gap, geometry.clearance(capsule, 0))
    return min_gap


def test_scraping_along_surfaces_never_sinks_in(random_triangles):
    for level in (random_triangles, battlefield(1500)):
        assert -3 * SLOP < scrape(level.geometry, level.sample(300), 200) < 0


def test_a_shallow_approach_is_stopped_before_it_sinks():
    level = Level.from_boxes([((-500, -1, -1), (500, 1, 0))])
    (contact,) = level.sweep_capsules((-400, 0, 0.001), (800, 0, -0.002))
    assert contact["fraction"] == pytest.approx(0.5, abs=1e-4)


def test_an_edge_gives_the_face_that_opposes_the_move():
    step = Level.from_boxes([((0, -2, 0), (2, 2, 0.2))])
    down, forwards = step.sweep_capsules([(-0.3, 0, 1), (-1, 0, 0)], [(0, 0, -1), (1, 0, 0)])
    assert down["face_normal"].tolist() == [0, 0, 1]
    assert forwards["face_normal"].tolist() == [-1, 0, 0]
    np.testing.assert_allclose(down["normal"], np.array([-0.3, 0, 0.16]) / RADIUS, atol=1e-5)
    np.testing.assert_allclose(down["point"], (0, 0, 0.2), atol=1e-9)


@pytest.mark.parametrize("depth", [0.001, 0.3, 0.8])
def test_an_overlap_says_how_to_get_out(depth):
    sheet = Level.from_heights(np.zeros((4, 4)))
    (contact,) = sheet.sweep_capsules((1.2, 1.4, -depth), (0, 0, 3))
    assert (contact["fraction"], contact["normal"].tolist()) == (0, [0, 0, 1])
    assert contact["depth"] == pytest.approx(depth, abs=1e-6)


@native
def run_queries(
    geometry: Geometry, feet: Span[Point], moves: Span[Vec3], out: Mut[Span[Contact]], gaps: Mut[Span[f32]]
) -> None:
    for at in range(len(feet)):
        capsule = Capsule(feet[at], RADIUS, HEIGHT)
        out[2 * at] = geometry.sweep(capsule, moves[at])
        out[2 * at + 1] = geometry.ray(feet[at], moves[at])
        gaps[at] = geometry.clearance(capsule, 2)


def test_clearance_agrees_with_fcl(fcl, random_triangles):
    random = np.random.default_rng(7)
    count = 500
    feet = random.uniform(-10, 10, (count, 3))
    moves = random.normal(size=(count, 3)).astype(np.float32)
    gaps = np.empty(count, np.float32)
    run_queries(random_triangles.geometry, feet, moves, np.zeros(2 * count, dtype_of(Contact)), gaps)
    obstacle = fcl_level(fcl, random_triangles)
    up = np.array([0, 0, 1.0])
    expected = [fcl.distance(fcl_capsule(fcl, foot, RADIUS, HEIGHT, up), obstacle) for foot in feet]
    np.testing.assert_allclose(np.maximum(gaps, 0), np.clip(expected, 0, 2), atol=FCL)


def test_a_kernel_query_at_nan_finds_nothing(random_triangles):
    feet = np.array([(np.nan, 0, 0), (0, 0, np.nan), (np.inf, 0, 0), (0, 0, 0)])
    moves = np.array([(1, 0, 0)] * 3 + [(0, np.nan, 0)], np.float32)
    contacts = np.zeros(8, dtype_of(Contact))
    run_queries(random_triangles.geometry, feet, moves, contacts, np.empty(4, np.float32))
    assert not contacts["found"].any()


def test_the_same_queries_run_as_plain_python(random_triangles):
    random = np.random.default_rng(8)
    geometry = local(random_triangles.geometry)
    feet = random.uniform(-8, 8, (25, 3))
    moves = random.normal(size=(25, 3)) * (0.3, 0.3, 3)
    capsules = random_triangles.sweep_capsules(feet, moves)
    boxes = random_triangles.sweep_boxes(feet, moves, (0.2, 0.3, 0.4))
    assert capsules["found"].sum() > 3 < boxes["found"].sum()
    for foot, move, capsule, box in zip(feet.tolist(), moves.tolist(), capsules, boxes, strict=True):
        foot = Point(*foot)
        move = Vec3(*move)
        swept = geometry.sweep(Capsule(foot, RADIUS, HEIGHT), move)
        assert (swept.fraction, swept.depth) == pytest.approx((capsule["fraction"], capsule["depth"]), abs=1e-5)
        assert geometry.sweep_box(Box(foot, Vec3(0.2, 0.3, 0.4)), move).fraction == pytest.approx(
            box["fraction"], abs=1e-5
        )
        assert geometry.overlaps_box(Box(foot, Vec3(0.2, 0.3, 0.4))) == (box["depth"] > 0)
        assert geometry.ray(foot, move).found == (random_triangles.raycast(foot, move)[0] <= move.length())


def test_bad_shapes_are_named(random_triangles):
    with pytest.raises(UsageError, match="radius has the value 0"):
        random_triangles.overlap_capsules((0, 0, 0), radius=0)
    with pytest.raises(UsageError, match="half_size has the value -1"):
        random_triangles.overlap_boxes((0, 0, 0), (1, -1, 1))
    with pytest.raises(UsageError, match="moves has 2, positions has 3"):
        random_triangles.sweep_capsules(np.zeros((3, 3)), np.zeros((2, 3)))
