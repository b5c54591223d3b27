"""The table that a script compiles to."""

import math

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
    Coordinates,
    ScriptCue,
    ScriptGoal,
    StickInput,
)
from warband.content.tables import NO_INDEX, IndexRange, SpanBuilder, to_span
from warband.ecs import EMPTY, Point, Span, Vec3, f32, f64, i32, i64, jit, resource, struct, u64
from warband.spatial.arrays import as_span

HEIGHT_TOLERANCE = 0.1  # m; feet that are this far under a box are in it, so that a box can begin at the floor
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


@struct
class GoalRow:
    """A compiled goal."""

    regions: IndexRange  # the nearest of these
    within: f32
    speed: f32
    choices: i32  # its row of `GoalChoices`, if it has several places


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


def compile_script(content: Content, tick_rate: float) -> tuple[ScriptTable, GoalChoices]:
    builder = _TableBuilder(content, tick_rate)
    cues = [builder.compile_cue(cue) for cue in content[SCRIPT].cues]
    first_places = np.cumsum([0, *map(len, builder.choices)], dtype=np.int32)
    choices = GoalChoices(as_span(first_places), as_span(np.concatenate([np.empty((0, 3)), *builder.choices])))
    return ScriptTable(
        to_span(CueRow, cues), to_span(GoalRow, builder.goals), to_span(Region, builder.regions)
    ), choices


class _TableBuilder:
    def __init__(self, content: Content, tick_rate: float) -> None:
        self.goals: SpanBuilder[GoalRow] = SpanBuilder()
        self.regions: SpanBuilder[Region] = SpanBuilder()
        self.choices: list[Floats] = []
        self._content = content
        self._tick_rate = tick_rate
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
            yaw=math.nan if stick.yaw_deg is None else math.radians(math.remainder(stick.yaw_deg, 360)),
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
        places: tuple[Coordinates, ...] = (goal.at,) if goal.at else goal.nearest or ()
        boxes = [goal.box] if goal.box else [(place, place) for place in places]
        within = goal.within * (1 if goal.box else min(self._stretch[:2]))
        choices = len(self.choices) if len(places) > 1 else NO_CHOICES
        self.choices += [np.multiply(places, self._stretch)] if len(places) > 1 else []
        return GoalRow(self.regions.add(map(self._compile_region, boxes)), within, goal.speed or math.inf, choices)

    def _compile_region(self, box: BoxCorners) -> Region:
        return Region(*(Point(*corner) for corner in np.multiply(box, self._stretch).tolist()))
