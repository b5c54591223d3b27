"""The heightfield of one tile: for each cell, the ranges of height that are blocked for the agent's foot."""

from warband.kernel import EMPTY, Buffer, Mut, Vec3, f32, i32, jit, struct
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
class FloorSample:
    """A floor straight below a column's centre, before its span was merged with others."""

    height: f32  # of the foot
    slope_x: f32
    slope_y: f32
    next_row: i32  # in its column


@struct
class WallSample:
    """A wall within the agent's radius of a column's centre, likewise."""

    low: f32  # as those of a span
    top: f32
    offset: Vec3  # to it, horizontally
    next_row: i32


@struct
class NarrowCell:
    column: i32
    floor: i32  # its `FloorSample`
    height: f32
    shift: Vec3  # from its centre to where the agent fits
    is_joined: bool = False


@struct
class Heightfield:
    """For each column of a tile, a linked list of spans in order of height."""

    lowest: Buffer[i32] = EMPTY  # the lowest span of each column, row after row
    spans: Buffer[HeightSpan] = EMPTY
    first_floors: Buffer[i32] = EMPTY  # by column, as `lowest` is. These are for `narrow_passages`
    floors: Buffer[FloorSample] = EMPTY
    first_walls: Buffer[i32] = EMPTY
    walls: Buffer[WallSample] = EMPTY
    narrow: Buffer[NarrowCell] = EMPTY

    @jit
    def clear(self: Mut["Heightfield"]) -> None:
        self.spans.clear()
        self.floors.clear()
        self.walls.clear()
        self.lowest.set_length(PADDED_CELLS * PADDED_CELLS)
        self.first_floors.set_length(PADDED_CELLS * PADDED_CELLS)
        self.first_walls.set_length(PADDED_CELLS * PADDED_CELLS)
        for column in range(PADDED_CELLS * PADDED_CELLS):
            self.lowest[column] = self.first_floors[column] = self.first_walls[column] = NO_SPAN

    @jit
    def add_floor(self: Mut["Heightfield"], column: int, span: HeightSpan) -> None:
        self.floors.append(FloorSample(span.top, span.slope_x, span.slope_y, self.first_floors[column]))
        self.first_floors[column] = len(self.floors) - 1

    @jit
    def add_wall(self: Mut["Heightfield"], column: int, span: HeightSpan, offset: Vec3) -> None:
        self.walls.append(WallSample(span.low, span.top, offset, self.first_walls[column]))
        self.first_walls[column] = len(self.walls) - 1
