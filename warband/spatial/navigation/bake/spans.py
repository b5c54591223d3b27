"""The heightfield of one tile: for each cell, the ranges of height that are blocked for the agent's foot."""

from warband.kernel import EMPTY, Buffer, f32, i32, struct
from warband.spatial.navigation.navmesh import FAR
from warband.spatial.navigation.squares import TILE_CELLS

PADDED_CELLS = TILE_CELLS + 2  # columns each way: a border of one cell around the tile shows where its ledges are
NO_SPAN = -1


@struct
class HeightSpan:
    """A range of heights that is blocked for the agent's foot, relative to the navmesh's origin."""

    low: f32  # the foot may not be between this and `top`
    top: f32
    contact_z: f32  # the highest point that the agent touches as it rests on top
    support_z: f32 = -FAR  # the highest contact that could support it without its sliding off
    surface_z: f32 = -FAR  # the highest surface straight below it
    slope_x: f32 = 0.0  # of that surface
    slope_y: f32 = 0.0
    higher: i32 = NO_SPAN  # the next higher span in its column
    is_walkable: bool = False  # it can be stood on, and no polygon has claimed it yet
    is_water: bool = False  # the agent swims here
    on_steep_face: bool = False  # it rests on one, and `contact_z` is an estimate of where that face ends
    lowest_contact_z: f32 = FAR  # the lowest that any floor within its radius would touch it
    tread_z: f32 = -FAR  # the highest that any level floor would


@struct
class Heightfield:
    """For each column of a tile, a linked list of spans in order of height."""

    lowest: Buffer[i32] = EMPTY  # the lowest span of each column, row after row
    spans: Buffer[HeightSpan] = EMPTY
