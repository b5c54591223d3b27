"""Batched ray casts and sweeps for Python callers: the argument checks, and the compiled loops."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from warband.arguments import Floats, as_coordinates, as_number, as_vectors, common_length
from warband.errors import UsageError
from warband.kernel import Mut, Point, Span, Vec3, Vec3d, dtype_of, f64, jit, native
from warband.spatial.arrays import Records
from warband.spatial.collision.geometry import Geometry
from warband.spatial.collision.shapes import MIN_CAPSULE_RADIUS, Box, Capsule, Contact, from_point, to_point, to_vec3
from warband.spatial.platforms import PlatformTable
from warband.spatial.vector_arrays import cosines_and_sines, lengths_of


def cast_rays(geometry: Geometry, bounds: Floats, origins: ArrayLike, directions: ArrayLike, limit: float) -> Floats:
    starts, units = _checked_rays(origins, directions)
    radius = float(lengths_of(bounds[1] - bounds[0])) / 2 + 1
    distances = np.empty(len(starts))
    _cast_rays(geometry, radius, starts, units, as_number(limit, "max_distance", 0, math.inf), distances)
    return distances


def cast_rays_at_platforms(
    platforms: PlatformTable, seconds: float, origins: ArrayLike, directions: ArrayLike, limit: float
) -> Floats:
    starts, units = _checked_rays(origins, directions)
    rows = np.asarray(platforms.rows)
    radius = float(lengths_of(rows["high"].max(axis=0) - rows["low"].min(axis=0))) / 2 + 1
    distances = np.empty(len(starts))
    _cast_rays_at_platforms(platforms, seconds, radius, starts, units, float(limit), distances)
    return distances


def _checked_rays(origins: ArrayLike, directions: ArrayLike) -> tuple[Floats, Floats]:
    starts = as_vectors(origins, "origins")
    units = as_vectors(directions, "directions")
    shape = common_length(origins=starts, directions=units), 3
    units = _normalized("directions", units)
    return np.ascontiguousarray(np.broadcast_to(starts, shape)), np.ascontiguousarray(np.broadcast_to(units, shape))


def sweep_capsules(
    geometry: Geometry, positions: ArrayLike, moves: ArrayLike, radius: ArrayLike, height: ArrayLike, up: ArrayLike
) -> Records:
    given = {
        "positions": as_vectors(positions, "positions"),
        "radius": _checked_minimum("radius", as_coordinates(radius, "radius").ravel(), MIN_CAPSULE_RADIUS),
        "height": _checked_minimum("height", as_coordinates(height, "height").ravel(), 0),
        "up": _normalized("up", as_vectors(up, "up")),
    }
    capsules, move_rows, contacts = _build_batch(Capsule, given, moves)
    _sweep_capsules(geometry, capsules, move_rows, contacts)
    return contacts


def sweep_boxes(geometry: Geometry, centres: ArrayLike, moves: ArrayLike, half: ArrayLike, yaw: ArrayLike) -> Records:
    yaws = as_coordinates(yaw, "yaw").ravel()
    given = {
        "centres": as_vectors(centres, "centres"),
        "half_size": _checked_minimum("half_size", as_vectors(half, "half_size"), 0),
        "yaw": np.column_stack([*cosines_and_sines(yaws), 0 * yaws]),
        "up": np.array([[0.0, 0.0, 1.0]]),
    }
    boxes, move_rows, contacts = _build_batch(Box, given, moves)
    _sweep_boxes(geometry, boxes, move_rows, contacts)
    return contacts


def _normalized(name: str, array: Floats) -> Floats:
    lengths = lengths_of(array)[:, None]
    if not lengths.all():
        raise UsageError(f"{name}[{int(np.argmin(lengths))}] is (0, 0, 0), which has no direction.")
    units: Floats = array / lengths
    return units


def _checked_minimum(name: str, array: Floats, minimum: float) -> Floats:
    if (array < minimum).any():
        raise UsageError(f"{name} has the value {array.min():g}. It must be at least {minimum:g}.")
    return array


def _build_batch(
    shape: type, fields: dict[str, Floats], moves: ArrayLike
) -> tuple[Records, NDArray[np.float32], Records]:
    """Broadcast a batch into shape records (`fields` is in field order), their moves, and zeroed contacts."""
    move_rows = as_vectors(moves, "moves")
    count = common_length(moves=move_rows, **fields)
    shapes = np.empty(count, dtype_of(shape))
    for name, values in zip(shapes.dtype.names or (), fields.values(), strict=True):
        shapes[name] = values
    return (
        shapes,
        np.ascontiguousarray(np.broadcast_to(move_rows, (count, 3)), np.float32),
        np.zeros(count, dtype_of(Contact)),
    )


@native
def _cast_rays(
    geometry: Geometry,
    radius: f64,
    origins: Span[Point],
    directions: Span[Vec3d],
    limit: f64,
    distances: Mut[Span[f64]],
) -> None:
    radius = max(radius, geometry.obstacles.radius() + 1)
    for at in range(len(origins)):
        origin = from_point(origins[at])
        direction = directions[at]
        near, far = _clip_ray(origin, direction, limit, geometry.bvh.origin, radius)
        distance = math.inf
        if near < far:
            start = origin + direction * near
            move = direction * (far - near)
            hit = geometry.precise_ray(start, move)
            if hit.found:
                triangle = geometry.triangle_of(hit)  # measured again from the origin, to round only once
                distance = (
                    triangle.normal.dot(triangle.a - origin) / triangle.normal.dot(direction)
                    if hit.fraction > 0
                    else near
                )
        distances[at] = distance if distance <= limit else math.inf


@native
def _cast_rays_at_platforms(
    platforms: PlatformTable,
    seconds: f64,
    radius: f64,
    origins: Span[Point],
    directions: Span[Vec3d],
    limit: f64,
    distances: Mut[Span[f64]],
) -> None:
    for at in range(len(origins)):
        origin = from_point(origins[at])
        direction = directions[at]
        near, far = _clip_ray(origin, direction, limit, platforms.bvh.origin, radius)
        distance = math.inf
        if near < far:
            hit = platforms.ray(seconds, to_point(origin + direction * near), to_vec3(direction * (far - near)))
            distance = max((from_point(hit.point) - origin).dot(direction), 0.0) if hit.found else math.inf
        distances[at] = distance if distance <= limit else math.inf


@jit
def _clip_ray(origin: Vec3d, direction: Vec3d, limit: f64, centre: Point, radius: f64) -> tuple[f64, f64]:
    """The part of a ray that is level with a bounding sphere, so that a distant origin loses no precision."""
    middle = (from_point(centre) - origin).dot(direction)
    return max(middle - radius, 0.0), min(middle + radius, limit * (1 + 1e-6) + 1e-6)


@native
def _sweep_capsules(geometry: Geometry, shapes: Span[Capsule], moves: Span[Vec3], contacts: Mut[Span[Contact]]) -> None:
    for at in range(len(shapes)):
        contacts[at] = geometry.sweep(shapes[at], moves[at])


@native
def _sweep_boxes(geometry: Geometry, shapes: Span[Box], moves: Span[Vec3], contacts: Mut[Span[Contact]]) -> None:
    for at in range(len(shapes)):
        contacts[at] = geometry.sweep_box(shapes[at], moves[at])
