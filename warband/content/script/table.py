"""The table that a script compiles to."""

import math
from enum import StrEnum

import numpy as np

from warband.arguments import Floats
from warband.components.effects import Inputs
from warband.components.goal import NO_CHOICES, GoalChoices
from warband.components.script import MAX_EXIT_OPTIONS
from warband.content.abilities.schema import CHARACTER
from warband.content.actions import action_bits
from warband.content.core.schema import KINDS
from warband.content.effects.schema import EFFECTS
from warband.content.schema import Content, Names
from warband.content.script.distributions import Distribution, Knot
from warband.content.script.schema import (
    SCRIPT,
    AfterLastGoal,
    BoxCorners,
    Measure,
    Place,
    ScriptCue,
    ScriptGoal,
    ScriptGroup,
    StickInput,
)
from warband.content.tables import NO_INDEX, IndexRange, SpanBuilder, to_span
from warband.ecs import EMPTY, Point, Span, Vec3, f32, f64, i32, i64, jit, resource, struct, u64
from warband.errors import LimitError
from warband.spatial.arrays import as_span
from warband.spatial.floor_heights import FloorFinder, FloorTable
from warband.spatial.formations import FormationShape
from warband.spatial.sampling import DEFAULT_HEIGHT, WALKABLE_ANGLE_DEG

HEIGHT_TOLERANCE = 0.1  # m; feet that are this far under a box are in it, so that a box can begin at the floor
_LINE_REACH = 1.0  # m above and below a measure's line, within which feet cross it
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
    has_life: bool
    has_own_places: bool


@struct
class MeasureRow:
    """A compiled measure."""

    is_line: bool
    region: Region  # a box; or, in its Z alone, the heights at which a line is crossed
    start: Point = Point(0, 0, 0)
    along: Vec3 = Vec3(0, 0, 0)  # horizontally, to the line's end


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
    places: Span[PlaceRow] = EMPTY  # one for each region
    exits: Span[Point] = EMPTY  # the different places of all `quickest` goals
    groups: Span[GroupRow] = EMPTY
    measures: Span[MeasureRow] = EMPTY
    knots: Span[Knot] = EMPTY
    seed: int = 0
    tick_rate: f64 = 60.0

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

    prefabs: Span[IndexRange] = EMPTY  # of `words`
    words: Span[int] = EMPTY


@resource
class ScriptFloors:
    """The level's floors, for goals that have no height of their own."""

    table: FloorTable


def compile_script(
    content: Content, tick_rate: float, seed: int, floors: FloorFinder
) -> tuple[ScriptTable, GoalChoices, ScriptFloors]:
    builder = _TableBuilder(content, tick_rate, floors)
    cues = [builder.compile_cue(cue) for cue in content[SCRIPT].cues]
    first_places = np.cumsum([0, *map(len, builder.choices)], dtype=np.int32)
    choices = GoalChoices(as_span(first_places), as_span(np.concatenate([np.empty((0, 3)), *builder.choices])))
    groups = builder.compile_groups()
    table = ScriptTable(
        to_span(CueRow, cues),
        to_span(GoalRow, builder.goals),
        to_span(Region, builder.regions),
        to_span(PlaceRow, builder.compile_places()),
        as_span(np.reshape(list(builder.exits), (-1, 3))),
        to_span(GroupRow, groups),
        to_span(MeasureRow, map(builder.compile_measure, content[SCRIPT].measures)),
        to_span(Knot, builder.knots),
        seed,
        tick_rate,
    )
    return table, choices, ScriptFloors(floors.table)


def _yaw_or_nan(degrees: float | None) -> float:
    return math.nan if degrees is None else math.radians(math.remainder(degrees, 360))


class _TableBuilder:
    def __init__(self, content: Content, tick_rate: float, floors: FloorFinder) -> None:
        self.goals: SpanBuilder[GoalRow] = SpanBuilder()
        self.regions: SpanBuilder[Region] = SpanBuilder()
        self.choices: list[Floats] = []
        self.knots: SpanBuilder[Knot] = SpanBuilder()
        self.exits: dict[tuple[float, ...], int] = {}
        self._place_numbers: list[int] = []
        self._distributions: dict[Distribution, IndexRange] = {}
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

    def compile_groups(self) -> list[GroupRow]:
        script = self._content[SCRIPT]
        rows = []
        first_number = 0
        for group in script.traits or [ScriptGroup()] * len(script.groups):
            kind = self._content[KINDS][group.kind]
            row = GroupRow(
                first_number,
                group.count,
                delay=self._compile_distribution(group.delay),
                pace=self._compile_distribution(group.pace),
                interval=self._tick_rate / group.rate if group.rate else 0,
                yaw=_yaw_or_nan(group.yaw_deg),
                radius=kind.radius,
                height=kind.height,
                has_life=kind.part(CHARACTER) is not None,
                has_own_places=group.has_own_places,
            )
            rows.append(row)
            first_number += group.count
        return rows

    def compile_measure(self, measure: Measure) -> MeasureRow:
        if measure.line is None:
            assert measure.box
            return MeasureRow(False, self._compile_region(measure.box))
        start, end = map(self._stretched, measure.line)
        reach = _LINE_REACH if len(measure.line[0]) == 3 else math.inf
        heights = Region(Point(0, 0, min(start.z, end.z) - reach), Point(0, 0, max(start.z, end.z) + reach))
        return MeasureRow(True, heights, start, Vec3(end.x - start.x, end.y - start.y, 0))

    def compile_places(self) -> list[PlaceRow]:
        """Call it once every goal is compiled."""
        exits = [
            self.exits.get(tuple(each.low), NO_INDEX) if each.low == each.high else NO_INDEX for each in self.regions
        ]
        return [PlaceRow(*pair) for pair in zip(self._place_numbers, exits, strict=True)]

    def _compile_distribution(self, distribution: Distribution | None) -> IndexRange:
        if distribution is None:
            return IndexRange()
        if distribution not in self._distributions:
            self._distributions[distribution] = self.knots.add(Knot(*knot) for knot in distribution.knots())
        return self._distributions[distribution]

    def _add_exits(self, places: list[Point]) -> None:
        if len(places) > MAX_EXIT_OPTIONS:
            raise LimitError(
                f"A `quickest` goal has {len(places)} places on all floors, and the limit is {MAX_EXIT_OPTIONS}. "
                "Give each place its height."
            )
        for place in places:
            self.exits.setdefault(tuple(place), len(self.exits))

    def _compile_goal(self, goal: ScriptGoal) -> GoalRow:
        kind = GoalKind.CHASE if goal.chase is not None else GoalKind.FORMATION if goal.formation else GoalKind.PLACE
        numbered = (
            [(0, self._stretched(goal.at))] if goal.at else self._compile_choices(goal.nearest or goal.quickest or ())
        )
        places = [place for _, place in numbered]
        self._place_numbers += [0] if goal.box else [number for number, _ in numbered]
        regions = [self._compile_region(goal.box)] if goal.box else [Region(place, place) for place in places]
        is_stretched = kind == GoalKind.PLACE and not goal.box
        if goal.quickest:
            kind = GoalKind.QUICKEST
            self._add_exits(places)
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
            wait=self._compile_distribution(goal.wait),
        )

    def _compile_choices(self, places: tuple[Place, ...]) -> list[tuple[int, Point]]:
        """Each with its number. A place with no height becomes one for each floor there."""
        points = []
        for number, place in enumerate(places):
            x, y, z = self._stretched(place)
            heights = self._floors.all_heights(x, y, DEFAULT_HEIGHT, _WALKABLE) if len(place) == 2 else []
            points += [(number, Point(x, y, height)) for height in heights or [z]]
        return points

    def _stretched(self, place: Place) -> Point:
        return Point(*np.multiply((*place, 0)[:3], self._stretch).tolist())

    def _compile_region(self, box: BoxCorners) -> Region:
        return Region(*(Point(*corner) for corner in np.multiply(box, self._stretch).tolist()))
