"""The table that `[brains]` compiles to. Names become row indices, and sets of names become bit masks."""

import math
from collections.abc import Iterable
from enum import StrEnum

from warband.content.actions import action_bits
from warband.content.attributes import ATTRIBUTES
from warband.content.brains.schema import (
    BRAINS,
    BrainSettings,
    CharacterConditions,
    MoveBehaviour,
    NearCondition,
    NearFilter,
    RuleSettings,
    StateSettings,
    TargetCondition,
)
from warband.content.schema import Content
from warband.content.tables import NO_INDEX, IndexRange, SpanBuilder, to_span
from warband.content.tags import TagQuery, TagTest, tag_index
from warband.ecs import Span, f32, i32, resource, struct, u16, u64

ALL_CODES_MASK = 0xFFFF
_UNLIMITED_SPEED = 1e9  # m/s


@struct
class AttributeRange:
    """An open interval in which an attribute must lie."""

    attribute: u16
    low: f32
    high: f32


@struct
class ConditionsRow:
    """Compiled conditions on one character."""

    tags: i32  # a row of `tag_tests`, or `NO_INDEX`
    attribute_ranges: IndexRange
    modes: u16  # a bit for each that passes


@struct
class TargetRow:
    """A compiled `target` condition."""

    exists: bool
    within: f32
    beyond: f32
    conditions: i32  # a row of `conditions`, or `NO_INDEX`


@struct
class NearRow:
    """A compiled `near` condition."""

    who: NearFilter
    within: f32
    at_least: i32
    at_most: i32
    conditions: i32
    sensed: bool


@struct
class RuleRow:
    """A compiled rule."""

    press: u64
    chance: f32  # on each think
    after: f32
    conditions: i32
    target: i32  # a row of `targets`, or `NO_INDEX`
    near: i32  # a row of `nears`, or `NO_INDEX`
    go: i32  # a row of `states`, or `NO_INDEX`
    goal: u16  # a bit for each status that passes
    pick: bool
    drop: bool
    barred: bool


@struct
class StateRow:
    """A compiled state."""

    hold: u64
    rules: IndexRange
    distance: f32
    min_speed: f32
    max_speed: f32
    move: MoveBehaviour
    face_target: bool
    obeys: bool


@struct
class BrainRow:
    """A compiled brain."""

    start: i32  # a row of `states`, or `NO_INDEX` for a brain that has none
    every: i32  # ticks
    rules: IndexRange


@resource
class BrainTable:
    """The compiled content of all brains."""

    brains: Span[BrainRow]
    states: Span[StateRow]
    rules: Span[RuleRow]
    targets: Span[TargetRow]
    nears: Span[NearRow]
    conditions: Span[ConditionsRow]
    attribute_ranges: Span[AttributeRange]
    tag_tests: Span[TagTest]
    seed: int


def state_names(content: Content) -> list[str]:
    """The name of each row of `BrainTable.states`."""
    return [name for brain in content[BRAINS].values() for name in brain.states]


def think_interval_ticks(brain: BrainSettings, tick_rate: float) -> int:
    return max(round(brain.think_every * tick_rate), 1)


def compile_brains(content: Content, tick_rate: float, seed: int) -> BrainTable:
    builder = _TableBuilder(content, tick_rate)
    return BrainTable(
        brains=to_span(BrainRow, [builder.add_brain(brain) for brain in content[BRAINS].values()]),
        states=to_span(StateRow, builder.states),
        rules=to_span(RuleRow, builder.rules),
        targets=to_span(TargetRow, builder.targets),
        nears=to_span(NearRow, builder.nears),
        conditions=to_span(ConditionsRow, builder.conditions),
        attribute_ranges=to_span(AttributeRange, builder.attribute_ranges),
        tag_tests=to_span(TagTest, builder.tag_tests),
        seed=seed,
    )


class _TableBuilder:
    """The builder of the table's spans."""

    def __init__(self, content: Content, tick_rate: float) -> None:
        self._content = content
        self._tick_rate = tick_rate
        self.states = SpanBuilder[StateRow]()
        self.rules = SpanBuilder[RuleRow]()
        self.targets = SpanBuilder[TargetRow]()
        self.nears = SpanBuilder[NearRow]()
        self.conditions = SpanBuilder[ConditionsRow]()
        self.attribute_ranges = SpanBuilder[AttributeRange]()
        self.tag_tests = SpanBuilder[TagTest]()

    def add_brain(self, brain: BrainSettings) -> BrainRow:
        every = think_interval_ticks(brain, self._tick_rate)
        state_rows = {name: row for row, name in enumerate(brain.states, len(self.states))}

        def rules(named: dict[str, RuleSettings]) -> IndexRange:
            return self.rules.add(
                self._compile_rule(rule, state_rows, every / self._tick_rate) for rule in named.values()
            )

        states = self.states.add(self._compile_state(state, rules(state.rules)) for state in brain.states.values())
        start = state_rows.get(brain.start or "", states.first) if brain.states else NO_INDEX
        return BrainRow(start, every, rules(brain.rules))

    def _compile_state(self, state: StateSettings, rules: IndexRange) -> StateRow:
        speed = state.speed or _UNLIMITED_SPEED
        spread = state.speed_spread
        hold = action_bits(self._content, state.hold)
        return StateRow(
            hold, rules, state.distance, speed - spread, speed + spread, state.move, state.face_target, state.obeys
        )

    def _compile_rule(self, rule: RuleSettings, state_rows: dict[str, int], interval: float) -> RuleRow:
        return RuleRow(
            press=action_bits(self._content, rule.press),
            chance=1.0 if rule.rate is None else min(rule.rate * interval, 1.0),
            after=rule.after - interval * 1e-3,  # times in a state are sums of rounded intervals
            conditions=self._add_conditions(rule),
            target=self._add_target(rule.target) if rule.target else NO_INDEX,
            near=self._add_near(rule.near) if rule.near else NO_INDEX,
            go=NO_INDEX if rule.go is None else state_rows[rule.go],
            goal=_enum_mask(rule.goal),
            pick=rule.pick,
            drop=rule.drop,
            barred=rule.barred,
        )

    def _add_target(self, target: TargetCondition) -> int:
        within = math.inf if target.within is None else target.within
        return self.targets.add([TargetRow(target.exists, within, target.beyond, self._add_conditions(target))]).first

    def _add_near(self, near: NearCondition) -> int:
        at_most = 2**31 - 1 if near.at_most is None else near.at_most
        row = NearRow(near.who, near.within, near.at_least, at_most, self._add_conditions(near), near.sensed)
        return self.nears.add([row]).first

    def _add_conditions(self, given: CharacterConditions) -> int:
        tests_tags = given.tags != TagQuery()
        if not (tests_tags or given.above or given.below or given.modes):
            return NO_INDEX
        tags = (
            self.tag_tests.add([tag_index(self._content).compile_query(given.tags)]).first if tests_tags else NO_INDEX
        )
        bounds = self.attribute_ranges.add(
            AttributeRange(
                self._content[ATTRIBUTES].row(name), given.above.get(name, -math.inf), given.below.get(name, math.inf)
            )
            for name in given.above | given.below
        )
        return self.conditions.add([ConditionsRow(tags, bounds, _enum_mask(given.modes))]).first


def _enum_mask(members: Iterable[StrEnum]) -> int:
    """A bit mask of the members' codes. With no members, every code passes."""
    return sum({1 << list(type(member)).index(member) for member in members}) or ALL_CODES_MASK
