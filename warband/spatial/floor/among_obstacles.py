"""A short move beside an obstacle, with no sweep. The floor grid knows of no obstacles, so it is given one cell more:
a small one round the body, made on the spot from the level's triangles and the obstacles' alike.
"""

import math
from typing import Annotated

from warband.kernel import EMPTY, Array, Mut, Point, Vec3, copy, f32, f64, i32, jit, local, struct
from warband.spatial.collision.geometry import Geometry
from warband.spatial.collision.shapes import from_point
from warband.spatial.collision.triangle import Triangle
from warband.spatial.floor.cell_entries import FlatSquare, build_entry, comes_after
from warband.spatial.floor.grid import UNKNOWN, WALL_NORMAL_Z, CellEntry, FloorCell, FloorGrid, FloorTile, swept_radius
from warband.spatial.floor.half_plane import HalfPlane
from warband.spatial.floor.walk import WalkResult, resolve_walk
from warband.spatial.floor.walls import WalkingCapsule

_MAX_TRIANGLES = 24  # with more, a sweep is as quick
_MARGIN = 1e-3  # metres, well above rounding error


@struct
class _Triangles:
    items: Annotated[Array[Triangle], _MAX_TRIANGLES] = EMPTY


@struct
class _LocalCell:
    square: FlatSquare
    origin_z: f64
    reach: f32
    lowest: f32  # the heights that the move may touch
    highest: f32
    count: int = 0  # over `_MAX_TRIANGLES` if the cell cannot answer
    floor_count: int = 0
    entries: Annotated[Array[CellEntry], _MAX_TRIANGLES] = EMPTY
    sources: Annotated[Array[i32], _MAX_TRIANGLES] = EMPTY  # by local triangle: the level's, or UNKNOWN
    tiles: Annotated[Array[FloorTile], 1] = EMPTY
    cells: Annotated[Array[FloorCell], 2] = EMPTY


@jit(inline=False)
def resolve_walk_among_obstacles(
    grid: FloorGrid, geometry: Geometry, capsule: WalkingCapsule, move: Vec3
) -> tuple[WalkResult, HalfPlane]:
    """As `resolve_walk`, and the wall that it slid along. The result itself names only the level's own triangles."""
    foot = capsule.foot
    reach = swept_radius(capsule.radius, move.length())
    if reach > grid.query_radius:
        return WalkResult(), HalfPlane()
    half = move.length() + _MARGIN
    foot_z = f32(foot.z - grid.origin.z)
    margin = vertical_margin(capsule)
    cell = local(
        _LocalCell(
            FlatSquare(foot.x, foot.y, half),
            grid.origin.z,
            reach + _MARGIN,
            foot_z - margin,
            foot_z + capsule.height + margin,
        )
    )
    triangles = local(_Triangles())
    _add_level_triangles(cell, triangles, grid, geometry)
    extent = Vec3(half + cell.reach, half + cell.reach, 0)
    low, high = foot - extent.with_z(margin), foot + extent.with_z(capsule.height + margin)
    near = geometry.bvh.within(low, high)
    for row in geometry.obstacles.along(near.bounds, near.swept_box):
        for item in geometry.obstacles.triangles_along(row, near):
            triangle = geometry.obstacles.triangles[item]
            if not (geometry.obstacles.rows[row].is_closed and _stays_behind(triangle, capsule, half, margin)):
                _add_triangle(cell, triangles, triangle, UNKNOWN)
    if cell.count > _MAX_TRIANGLES:
        return WalkResult(), HalfPlane()
    wall_distance = cell.entries[cell.floor_count].distance if cell.count > cell.floor_count else f32(math.inf)
    cell.tiles[0] = FloorTile(1, 1)
    cell.cells[1] = FloorCell(0, cell.floor_count, cell.count, wall_distance)
    corner = Point(foot.x - half, foot.y - half, grid.origin.z)
    one_cell = FloorGrid(corner, reach, 0.5 / half, 1, 1, cell.tiles[:], cell.cells[:], cell.entries[:])
    end = local(resolve_walk(one_cell, triangles.items[:], capsule, move))
    wall = copy(end.wall)
    if end.is_resolved:
        end.triangle = cell.sources[end.triangle]
        end.on_face &= end.triangle != UNKNOWN
        if wall.source >= 0:
            end.wall = HalfPlane(wall.normal, wall.distance, cell.sources[wall.source])
    return copy(end), wall


@jit
def vertical_margin(capsule: WalkingCapsule) -> f32:
    """The most that one move may rise or fall by."""
    return capsule.step_height + capsule.radius + capsule.floor_gap


@jit
def _stays_behind(triangle: Triangle, capsule: WalkingCapsule, distance: f32, margin: f32) -> bool:
    """Whether the capsule's axis is behind a face all through a move. It meets a solid at a face that it is before."""
    normal = triangle.normal
    end = capsule.height - capsule.radius + margin if normal.z > 0 else capsule.radius - margin
    return normal.dot(from_point(capsule.foot) - triangle.a) + normal.z * end + distance < 0


@jit
def _add_level_triangles(
    cell: Mut[_LocalCell], triangles: Mut[_Triangles], grid: FloorGrid, geometry: Geometry
) -> None:
    """Add those of the grid's cells that the move may end in. A triangle that two of them list does no harm."""
    x, y, half = cell.square.x, cell.square.y, cell.square.half
    numbers = (
        grid.cell_at(x - half, y - half),
        grid.cell_at(x + half, y - half),
        grid.cell_at(x - half, y + half),
        grid.cell_at(x + half, y + half),
    )
    for at in range(4):
        if numbers.index(numbers[at]) < at:
            continue
        listed = grid.cells[numbers[at]]
        for entry in grid.entries[listed.first : listed.end]:
            if entry.distance < cell.reach and entry.high >= cell.lowest and entry.low <= cell.highest:
                if entry.triangle == UNKNOWN:
                    cell.count = _MAX_TRIANGLES + 1
                else:
                    _add_triangle(cell, triangles, geometry.triangles[entry.triangle], entry.triangle)


@jit(inline=False)
def _add_triangle(cell: Mut[_LocalCell], triangles: Mut[_Triangles], triangle: Triangle, source: int) -> None:
    entry = build_entry(triangle, cell.count, cell.square, cell.reach, cell.origin_z)
    if entry.distance >= cell.reach:
        return
    cell.count += 1
    if cell.count > _MAX_TRIANGLES:
        return
    triangles.items[entry.triangle] = triangle
    cell.sources[entry.triangle] = source
    is_wall = abs(triangle.normal.z) < WALL_NORMAL_Z
    at = cell.count - 1
    while at > (cell.floor_count if is_wall else 0):
        if (is_wall or at <= cell.floor_count) and not comes_after(cell.entries[at - 1], entry):
            break
        cell.entries[at] = copy(cell.entries[at - 1])
        at -= 1
    cell.entries[at] = entry
    cell.floor_count += not is_wall
