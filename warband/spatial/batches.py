"""Queries from Python, many at a time: the checks of their arguments, and the loops that run them."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from warband.errors import LimitError, UsageError
from warband.kernel import EMPTY, Buffer, Mut, Point, Span, Vec3, Vec3d, dtype_of, f32, f64, i64, local, native, struct
from warband.spatial.arguments import Floats, common_length, number, numbers, vectors
from warband.spatial.bins import Bins
from warband.spatial.geometry import Geometry, first_on_ray
from warband.spatial.neighbours import Neighbour, NeighbourGrid
from warband.spatial.shapes import THINNEST, Box, Capsule, Contact, place, point_at, rounded

Records = NDArray[np.void]

MOST_PAIRS = 50_000_000


def cast_rays(geometry: Geometry, bounds: Floats, origins: ArrayLike, directions: ArrayLike, limit: float) -> Floats:
    starts, ways = vectors("origins", origins), vectors("directions", directions)
    count = common_length(origins=starts, directions=ways)
    ways = _unit("directions", ways)
    starts, ways = (np.ascontiguousarray(np.broadcast_to(each, (count, 3))) for each in (starts, ways))
    radius = float(np.linalg.norm(bounds[1] - bounds[0])) / 2 + 1
    distances = np.empty(count)
    _cast_rays(geometry, radius, starts, ways, number("max_distance", limit, 0, math.inf), distances)
    return distances


def sweep_capsules(
    geometry: Geometry, positions: ArrayLike, moves: ArrayLike, radius: ArrayLike, height: ArrayLike, up: ArrayLike
) -> Records:
    given = {
        "positions": vectors("positions", positions),
        "radius": _at_least("radius", numbers("radius", radius).ravel(), THINNEST),
        "height": _at_least("height", numbers("height", height).ravel(), 0),
        "up": _unit("up", vectors("up", up)),
    }
    capsules, ways, contacts = _batch(Capsule, given, moves)
    _sweep_capsules(geometry, capsules, ways, contacts)
    return contacts


def sweep_boxes(geometry: Geometry, centres: ArrayLike, moves: ArrayLike, half: ArrayLike, yaw: ArrayLike) -> Records:
    yaws = numbers("yaw", yaw).ravel()
    given = {
        "centres": vectors("centres", centres),
        "half_size": _at_least("half_size", vectors("half_size", half), 0),
        "yaw": np.column_stack([np.cos(yaws), np.sin(yaws), 0 * yaws]),
        "up": np.array([[0.0, 0.0, 1.0]]),
    }
    boxes, ways, contacts = _batch(Box, given, moves)
    _sweep_boxes(geometry, boxes, ways, contacts)
    return contacts


def neighbour_pairs(points: ArrayLike, distance: float, others: ArrayLike | None = None) -> NDArray[np.int64]:
    """The (k, 2) row numbers of the points that are within `distance` of each other, sorted, each pair once.

    With `others`, the pairs are of a row of `points` and a row of `others`.
    """
    ones, reach = vectors("points", points), number("distance", distance, 0)
    twos = ones if others is None else vectors("others", others)
    found = local(_Pairs())
    if not _pair_up(NeighbourGrid(bins=Bins(cell=max(2 * reach, 1e-3))), ones, twos, reach, others is None, found):
        raise LimitError(f"More than {MOST_PAIRS:,} pairs are within {reach:g} m. Use a shorter distance.")
    return np.column_stack(np.divmod(np.sort(np.asarray(found.codes)), max(len(twos), 1)))


def _unit(name: str, array: Floats) -> Floats:
    lengths = np.linalg.norm(array, axis=1, keepdims=True)
    if not lengths.all():
        raise UsageError(f"{name}[{int(np.argmin(lengths))}] is (0, 0, 0), which points nowhere.")
    return array / lengths  # type: ignore[no-any-return]


def _at_least(name: str, array: Floats, least: float) -> Floats:
    if (array < least).any():
        raise UsageError(f"{name} has the value {array.min():g}. It must be at least {least:g}.")
    return array


def _batch(shape: type, fields: dict[str, Floats], moves: ArrayLike) -> tuple[Records, NDArray[np.float32], Records]:
    """Shapes from the values of their fields in order, their moves, and room for their contacts."""
    ways = vectors("moves", moves)
    count = common_length(moves=ways, **fields)
    shapes = np.empty(count, dtype_of(shape))
    for name, values in zip(shapes.dtype.names or (), fields.values(), strict=True):
        shapes[name] = values
    return (
        shapes,
        np.ascontiguousarray(np.broadcast_to(ways, (count, 3)), np.float32),
        np.zeros(count, dtype_of(Contact)),
    )


@native
def _cast_rays(
    geometry: Geometry, radius: f64, origins: Span[Point], ways: Span[Vec3d], limit: f64, distances: Mut[Span[f64]]
) -> None:
    for at in range(len(origins)):
        origin, way = place(origins[at]), ways[at]
        # Only the stretch inside the sphere round the level is cast, so a ray from far away is as exact as any.
        middle = (place(geometry.index.origin) - origin).dot(way)
        near, far = max(middle - radius, 0.0), min(middle + radius, limit * (1 + 1e-6) + 1e-6)
        distance = math.inf
        if near < far:
            start, move = origin + way * near, way * (far - near)
            search = local(geometry.index.along(point_at(start), Vec3(0, 0, 0), rounded(move)))
            hit = first_on_ray(geometry.triangles, search, start, move)
            if hit.found:
                triangle = geometry.triangles[hit.triangle]  # measured again from the origin, to round only once
                distance = (
                    triangle.normal.dot(triangle.a - origin) / triangle.normal.dot(way) if hit.fraction > 0 else near
                )
        distances[at] = distance if distance <= limit else math.inf


@native
def _sweep_capsules(geometry: Geometry, shapes: Span[Capsule], moves: Span[Vec3], contacts: Mut[Span[Contact]]) -> None:
    for at in range(len(shapes)):
        contacts[at] = geometry.sweep(shapes[at], moves[at])


@native
def _sweep_boxes(geometry: Geometry, shapes: Span[Box], moves: Span[Vec3], contacts: Mut[Span[Contact]]) -> None:
    for at in range(len(shapes)):
        contacts[at] = geometry.sweep_box(shapes[at], moves[at])


@struct
class _Pairs:
    codes: Buffer[i64] = EMPTY  # one row number, times the count of the others, plus the other


@native
def _pair_up(
    grid: Mut[NeighbourGrid], ones: Span[Point], others: Span[Point], reach: f32, are_same: bool, found: Mut[_Pairs]
) -> bool:
    for at in range(len(others)):
        grid.add(Neighbour(at, others[at]))
    grid.build()
    for at in range(len(ones)):
        for other in grid.near(ones[at], reach):
            if (other.entity > at or not are_same) and (other.position - ones[at]).length_squared() <= reach * reach:
                found.codes.append(at * len(others) + other.entity)
        if len(found.codes) > MOST_PAIRS:
            return False
    return True
