"""Updating the clearance field: its distances stop at the obstacles' bounds, and its hints name the new polygons."""

import math

from warband.kernel import Mut, Vec3, f32, jit
from warband.spatial.collision.bvh import Aabb
from warband.spatial.navigation.clearance import MAX_CLEARANCE, UNITS_PER_SQUARE, ClearanceField
from warband.spatial.navigation.edit.editor import NavMeshEditor, padded
from warband.spatial.navigation.navmesh import FAR

_DISTANCE_MASK = 0xFF


@jit
def _squares_in(field: ClearanceField, area: Aabb) -> tuple[int, int, int, int]:
    """The first and the end x, and likewise y, of the squares whose centres are in an area."""
    low, high = field.to_grid(area.low), field.to_grid(area.high)
    west, east = max(math.ceil(low.x - 0.5), 0), min(math.ceil(high.x - 0.5), field.squares_x)
    return west, east, max(math.ceil(low.y - 0.5), 0), min(math.ceil(high.y - 0.5), field.squares_y)


@jit(inline=False)
def update_distances(editor: Mut[NavMeshEditor], change: Aabb) -> None:
    baked = editor.baked.navmesh.clearance
    if len(baked.squares) == 0:
        return
    reach = editor.influence() + (MAX_CLEARANCE + 1) / baked.squares_per_metre
    area = padded(change, reach)
    west, east, south, north = _squares_in(baked, area)
    for y in range(south, north):
        for at in range(y * baked.squares_x + west, y * baked.squares_x + east):
            editor.squares[at] = editor.squares[at] & ~_DISTANCE_MASK | baked.squares[at] & _DISTANCE_MASK
    around = padded(area, reach)
    origin = editor.navmesh.origin
    for row in editor.geometry.obstacles_within(origin + around.low.with_z(-FAR), origin + around.high.with_z(FAR)):
        bounds = editor.bounds_of(editor.geometry.obstacles.rows[row])
        near = padded(bounds, reach)
        _lower_distances(
            editor, padded(bounds, editor.influence()), Aabb(near.low.max(area.low), near.high.min(area.high))
        )


@jit
def _lower_distances(editor: Mut[NavMeshEditor], blocked: Aabb, area: Aabb) -> None:
    field = editor.baked.navmesh.clearance
    low, high = field.to_grid(blocked.low), field.to_grid(blocked.high)
    west, east, south, north = _squares_in(field, area)
    for y in range(south, north):
        for x in range(west, east):
            centre = Vec3(f32(x) + 0.5, f32(y) + 0.5, 0)
            units = max(int((centre - centre.max(low).min(high)).length() * UNITS_PER_SQUARE) - 1, 0)
            word = editor.squares[y * field.squares_x + x]
            editor.squares[y * field.squares_x + x] = word & ~_DISTANCE_MASK | min(word & _DISTANCE_MASK, units)


@jit(inline=False)
def update_hints(editor: Mut[NavMeshEditor]) -> None:
    baked = editor.baked.navmesh.clearance
    for replaced in editor.replaced:
        west, east, south, north = _squares_in(baked, replaced.square.bounds(editor.cell(), 0.0))
        for y in range(south, north):
            for at in range(y * baked.squares_x + west, y * baked.squares_x + east):
                editor.squares[at] = baked.squares[at] & ~_DISTANCE_MASK | editor.squares[at] & _DISTANCE_MASK
    for number in editor.inner:
        if number >= len(editor.baked.navmesh.polygons) and not editor.marks[number].is_raised:
            west, east, south, north = _squares_in(baked, editor.polygons[number].bounds())
            for y in range(south, north):
                for at in range(y * baked.squares_x + west, y * baked.squares_x + east):
                    editor.squares[at] = (number & 0xFFFFFF) << 8 | editor.squares[at] & _DISTANCE_MASK
