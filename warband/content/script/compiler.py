"""Compiling a script to its table."""

import math
from collections.abc import Sequence

import numpy as np

from warband.arguments import Floats
from warband.components.effects import Inputs
from warband.components.goal import MAX_CHOICE_LISTS, NO_CHOICES, GoalChoices
from warband.components.script import MAX_EXIT_OPTIONS
from warband.content.actions import action_bits
from warband.content.core.schema import KINDS
from warband.content.effects.schema import EFFECTS
from warband.content.obstacles import name_component
from warband.content.schema import Content, Names
from warband.content.script.distributions import Distribution, Knot
from warband.content.script.schema import (
    SCRIPT,
    BoxCorners,
    Measure,
    Place,
    ScriptCue,
    ScriptGoal,
    ScriptGroup,
    StickInput,
)
from warband.content.script.table import (
    CueRow,
    GoalKind,
    GoalRow,
    GroupRow,
    MeasureRow,
    PlaceRow,
    Region,
    ScriptFloors,
    ScriptTable,
    SwitchRow,
)
from warband.content.tables import NO_INDEX, IndexRange, SpanBuilder, to_span
from warband.ecs import Point, Vec3
from warband.errors import LimitError
from warband.kernel import libm
from warband.spatial.arrays import as_span
from warband.spatial.floor_heights import MIN_STOREY, FloorFinder, top_height
from warband.spatial.formations import FormationShape
from warband.spatial.platforms import Platform
from warband.spatial.sampling import DEFAULT_HEIGHT, WALKABLE_ANGLE_DEG

_LINE_REACH = 1.0  # m above and below a measure's line, within which feet cross it
_WALKABLE = libm.cos(math.radians(WALKABLE_ANGLE_DEG))
_EVERYWHERE = ((-math.inf,) * 3, (math.inf,) * 3)


def compile_script(
    content: Content, tick_rate: float, seed: int, floors: FloorFinder, platforms: Sequence[Platform]
) -> tuple[ScriptTable, GoalChoices, ScriptFloors]:
    builder = _TableBuilder(content, tick_rate, floors, platforms)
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
        to_span(SwitchRow, builder.switches),
    )
    return table, choices, ScriptFloors(floors.table)


def _yaw_or_nan(degrees: float | None) -> float:
    return math.nan if degrees is None else math.radians(math.remainder(degrees, 360))


class _TableBuilder:
    def __init__(self, content: Content, tick_rate: float, floors: FloorFinder, platforms: Sequence[Platform]) -> None:
        self.goals: SpanBuilder[GoalRow] = SpanBuilder()
        self.regions: SpanBuilder[Region] = SpanBuilder()
        self.choices: list[Floats] = []
        self.knots: SpanBuilder[Knot] = SpanBuilder()
        self.switches: SpanBuilder[SwitchRow] = SpanBuilder()
        self.exits: dict[tuple[float, ...], int] = {}
        self._place_numbers: list[int] = []
        self._distributions: dict[Distribution, IndexRange] = {}
        self._content = content
        self._tick_rate = tick_rate
        self._floors = floors
        self._platforms = platforms
        self._obstacle_tops: dict[tuple[float, float], list[float]] = {}
        for x, y, z in content[SCRIPT].obstacle_tops:
            self._obstacle_tops.setdefault((x, y), []).append(z)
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
            switches=self.switches.add(
                SwitchRow(name_component(name), name in cue.close) for name in (*cue.open, *cue.close)
            ),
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
                team=group.team,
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
        if choices >= MAX_CHOICE_LISTS:
            raise LimitError(f"Over {MAX_CHOICE_LISTS:,} goals have several places, which is the limit. Use fewer.")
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
            heights = self._floor_heights(x, y) if len(place) == 2 else []
            points += [(number, Point(x, y, height)) for height in heights or [z]]
        return points

    def _floor_heights(self, x: float, y: float) -> list[float]:
        """Those of the level, of the scenario's obstacles, and of the platforms where they start."""
        heights = self._floors.all_heights(x, y, DEFAULT_HEIGHT, _WALKABLE)
        decks = [top_height(platform.triangles, x, y) for platform in self._platforms]
        for top in (*self._obstacle_tops.get((x, y), ()), *decks):
            if top is not None and all(abs(top - height) > MIN_STOREY for height in heights):
                heights.append(top)
        return heights

    def _stretched(self, place: Place) -> Point:
        return Point(*np.multiply((*place, 0)[:3], self._stretch).tolist())

    def _compile_region(self, box: BoxCorners) -> Region:
        return Region(*(Point(*corner) for corner in np.multiply(box, self._stretch).tolist()))
