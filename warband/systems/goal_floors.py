"""The floor that a goal with no height stands for: the level's, or the top of an obstacle or a platform."""

from warband.components.frames import UP
from warband.components.terrain import Terrain
from warband.ecs import Mut, Point, Span, f64, jit, native

_ABOVE, _BELOW = 0.5, 1.0  # metres from a point, within which an obstacle's or a platform's top is its floor


@jit(inline=False)
def nearer_floor(terrain: Terrain, point: Point, on_level: Point, seconds: f64) -> Point:
    """`on_level`, which is a point moved to the level's own floor, unless an obstacle's or a platform's is nearer."""
    if len(terrain.platforms.rows) == 0 and terrain.geometry.obstacles.is_empty():
        return on_level
    top = terrain.ray(point + UP * _ABOVE, UP * -(_ABOVE + _BELOW), seconds)
    is_movable = top.found and (top.obstacle != 0 or top.platform >= 0)
    is_nearer = abs(top.point.z - point.z) < abs(on_level.z - point.z)
    return point.with_z(top.point.z) if is_movable and is_nearer else on_level


@native
def take_nearer_floors(terrain: Terrain, points: Span[Point], on_level: Mut[Span[Point]], seconds: f64) -> None:
    for row in range(len(points)):
        on_level[row] = nearer_floor(terrain, points[row], on_level[row], seconds)
