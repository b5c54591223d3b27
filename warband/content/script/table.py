"""The table that a script compiles to."""

import math
from enum import StrEnum

from warband.components.effects import Inputs
from warband.components.obstacles import ObstacleName
from warband.components.prefabs import CharacterPrefabs
from warband.content.script.distributions import Knot
from warband.content.script.schema import (
    AfterLastGoal,
)
from warband.content.tables import NO_INDEX, IndexRange
from warband.ecs import EMPTY, Point, Span, Vec3, f32, f64, i32, i64, jit, resource, struct, u64
from warband.spatial.floor_heights import FloorTable
from warband.spatial.formations import FormationShape

HEIGHT_TOLERANCE = 0.1  # m; feet that are this far under a box are in it, so that a box can begin at the floor


@struct
class Region:
    """An axis-aligned box. A point is a box of no size."""

    low: Point
    high: Point

    @jit
    def contains(self, feet: Point) -> bool:
        low, high = self.low, self.high
        return (
            low.x <= feet.x <= high.x
            and low.y <= feet.y <= high.y
            and low.z - HEIGHT_TOLERANCE <= feet.z <= high.z + HEIGHT_TOLERANCE
        )

    @jit
    def nearest_floor_point(self, feet: Point, inset: f64) -> Point:
        """The point of its floor that is nearest, and `inset` from its sides where there is room."""
        low, high = self.low, self.high
        x, y = min(inset, (high.x - low.x) / 2), min(inset, (high.y - low.y) / 2)
        return Point(min(max(feet.x, low.x + x), high.x - x), min(max(feet.y, low.y + y), high.y - y), low.z)


class GoalKind(StrEnum):
    PLACE = "place"  # or a box, or the nearest of several places
    FORMATION = "formation"
    CHASE = "chase"
    QUICKEST = "quickest"


@struct
class GoalRow:
    """A compiled goal."""

    regions: IndexRange  # the nearest of these
    within: f32
    speed: f32
    choices: i32  # its row of `GoalChoices`, if it has several places
    kind: GoalKind
    needs_floor: bool  # its place was given with no height
    or_nearest: bool
    shape: FormationShape
    spacing: f32  # 0 for the default
    yaw: f32  # NaN for the default
    target_group: i32
    wait: IndexRange  # of knots; empty for none


@struct
class PlaceRow:
    """What a goal's region stands for."""

    number: i32  # among the places that the file gives the goal
    exit: i32  # its row of `ScriptTable.exits`, or NO_INDEX


@struct
class GroupRow:
    """A compiled group."""

    first_number: int
    count: int
    delay: IndexRange  # these two are of knots, and empty for none
    pace: IndexRange
    interval: f64  # ticks between arrivals; 0 if all are there from the start
    yaw: f32  # NaN for any
    radius: f32
    height: f32
    team: i32
    has_own_places: bool


@struct
class MeasureRow:
    """A compiled measure."""

    is_line: bool
    region: Region  # a box; or, in its Z alone, the heights at which a line is crossed
    start: Point = Point(0, 0, 0)
    along: Vec3 = Vec3(0, 0, 0)  # horizontally, to the line's end


@struct
class SwitchRow:
    """An obstacle that a cue opens or closes."""

    name: ObstacleName
    solid: bool


@struct
class CueRow:
    """A compiled cue."""

    first: i64  # ticks
    every: i64
    last: f64
    group: i32  # NO_INDEX for all
    inside: Region
    goals: IndexRange
    then: AfterLastGoal
    steers: bool
    stick: Vec3  # forward, right and up
    yaw: f32  # NaN leaves it as it is
    press: u64
    hold: u64
    release: u64
    launch: Vec3
    effect: i32
    inputs: Inputs
    remove_effect: i32
    respawn: bool
    leave: bool
    switches: IndexRange


@resource
class ScriptTable:
    """The compiled script."""

    cues: Span[CueRow] = EMPTY
    goals: Span[GoalRow] = EMPTY
    regions: Span[Region] = EMPTY
    places: Span[PlaceRow] = EMPTY  # one for each region
    exits: Span[Point] = EMPTY  # the different places of all `quickest` goals
    groups: Span[GroupRow] = EMPTY
    measures: Span[MeasureRow] = EMPTY
    knots: Span[Knot] = EMPTY
    seed: int = 0
    tick_rate: f64 = 60.0
    switches: Span[SwitchRow] = EMPTY

    @jit
    def region_at(self, goal: GoalRow, position: Point) -> int:
        """The row of the goal's region that is nearest to a position, or NO_INDEX if it has none."""
        best = NO_INDEX
        min_squared = math.inf
        for row in range(goal.regions.first, goal.regions.end):
            squared = f64((self.regions[row].low - position).length_squared())
            if squared < min_squared:
                best = row
                min_squared = squared
        return best


@resource
class ArrivalPrefabs:
    """The prefab of each group that has a rate."""

    characters: CharacterPrefabs = CharacterPrefabs()


@resource
class ScriptFloors:
    """The level's floors, for goals that have no height of their own."""

    table: FloorTable
