"""The table that a script compiles to."""

import math
from enum import StrEnum

import numpy as np

from warband.arguments import Floats
from warband.components.effects import Inputs
from warband.components.goal import NO_CHOICES, GoalChoices
from warband.content.actions import action_bits
from warband.content.effects.schema import EFFECTS
from warband.content.schema import Content, Names
from warband.content.script.schema import (
    SCRIPT,
    AfterLastGoal,
    BoxCorners,
    Place,
    ScriptCue,
    ScriptGoal,
    StickInput,
)
from warband.content.tables import NO_INDEX, IndexRange, SpanBuilder, to_span
from warband.ecs import EMPTY, Point, Span, Vec3, f32, f64, i32, i64, jit, resource, struct, u64
from warband.spatial.arrays import as_span
from warband.spatial.floor_heights import FloorFinder, FloorTable
from warband.spatial.formations import FormationShape
from warband.spatial.sampling import DEFAULT_HEIGHT, WALKABLE_ANGLE_DEG

HEIGHT_TOLERANCE = 0.1  # m; feet that are this far under a box are in it, so that a box can begin at the floor
_WALKABLE = math.cos(math.radians(WALKABLE_ANGLE_DEG))
_EVERYWHERE = ((-math.inf,) * 3, (math.inf,) * 3)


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


@resource
class ScriptTable:
    """The compiled script."""

    cues: Span[CueRow] = EMPTY
    goals: Span[GoalRow] = EMPTY
    regions: Span[Region] = EMPTY


@resource
class ScriptFloors:
    """The level's floors, for goals that have no height of their own."""

    table: FloorTable


def compile_script(
    content: Content, tick_rate: float, floors: FloorFinder
) -> tuple[ScriptTable, GoalChoices, ScriptFloors]:
    builder = _TableBuilder(content, tick_rate, floors)
    cues = [builder.compile_cue(cue) for cue in content[SCRIPT].cues]
    first_places = np.cumsum([0, *map(len, builder.choices)], dtype=np.int32)
    choices = GoalChoices(as_span(first_places), as_span(np.concatenate([np.empty((0, 3)), *builder.choices])))
    table = ScriptTable(to_span(CueRow, cues), to_span(GoalRow, builder.goals), to_span(Region, builder.regions))
    return table, choices, ScriptFloors(floors.table)


def _yaw_or_nan(degrees: float | None) -> float:
    return math.nan if degrees is None else math.radians(math.remainder(degrees, 360))


class _TableBuilder:
    def __init__(self, content: Content, tick_rate: float, floors: FloorFinder) -> None:
        self.goals: SpanBuilder[GoalRow] = SpanBuilder()
        self.regions: SpanBuilder[Region] = SpanBuilder()
        self.choices: list[Floats] = []
        self._content = content
        self._tick_rate = tick_rate
        self._floors = floors
        self._stretch = content[SCRIPT].stretch
        self._groups = Names("group", content[SCRIPT].groups)

    def compile_cue(self, cue: ScriptCue) -> CueRow:
        effects = self._content[EFFECTS]
        stick = cue.steer or StickInput()
        return CueRow(
            *cue.tick_schedule(self._tick_rate),
            group=NO_INDEX if cue.group is None else self._groups.row(cue.group),
            inside=self._compile_region(cue.inside or _EVERYWHERE),
            goals=self.goals.add([self._compile_goal(goal) for goal in cue.goals]),
            then=cue.then,
            steers=cue.steer is not None,
            stick=Vec3(stick.forward, stick.right, stick.up),
            yaw=_yaw_or_nan(stick.yaw_deg),
            press=action_bits(self._content, cue.press),
            hold=action_bits(self._content, cue.hold),
            release=action_bits(self._content, cue.release),
            launch=Vec3(*cue.launch or (0, 0, 0)),
            effect=NO_INDEX if cue.effect is None else effects.row(cue.effect),
            inputs=Inputs(*(cue.magnitudes[name] for name in sorted(cue.magnitudes))),
            remove_effect=NO_INDEX if cue.remove_effect is None else effects.row(cue.remove_effect),
            respawn=cue.respawn,
            leave=cue.leave,
        )

    def _compile_goal(self, goal: ScriptGoal) -> GoalRow:
        kind = GoalKind.CHASE if goal.chase is not None else GoalKind.FORMATION if goal.formation else GoalKind.PLACE
        places = [self._stretched(goal.at)] if goal.at else self._compile_choices(goal.nearest or ())
        regions = [self._compile_region(goal.box)] if goal.box else [Region(place, place) for place in places]
        is_stretched = kind == GoalKind.PLACE and not goal.box
        choices = len(self.choices) if len(places) > 1 else NO_CHOICES
        self.choices += [np.array([tuple(place) for place in places])] if len(places) > 1 else []
        return GoalRow(
            regions=self.regions.add(regions),
            within=goal.arrival_distance * (min(self._stretch[:2]) if is_stretched else 1),
            speed=goal.speed or math.inf,
            choices=choices,
            kind=kind,
            needs_floor=len(goal.at or ()) == 2,
            or_nearest=goal.or_nearest,
            shape=goal.formation or FormationShape.BLOCK,
            spacing=goal.spacing or 0,
            yaw=_yaw_or_nan(goal.yaw_deg),
            target_group=NO_INDEX if goal.chase is None else self._groups.row(goal.chase),
        )

    def _compile_choices(self, places: tuple[Place, ...]) -> list[Point]:
        """A place with no height becomes one for each floor there."""
        points = []
        for place in places:
            x, y, z = self._stretched(place)
            heights = self._floors.all_heights(x, y, DEFAULT_HEIGHT, _WALKABLE) if len(place) == 2 else []
            points += [Point(x, y, height) for height in heights or [z]]
        return points

    def _stretched(self, place: Place) -> Point:
        return Point(*np.multiply((*place, 0)[:3], self._stretch).tolist())

    def _compile_region(self, box: BoxCorners) -> Region:
        return Region(*(Point(*corner) for corner in np.multiply(box, self._stretch).tolist()))
