"""The table that `[brains]` compiles to. Names become row indices, and sets of names become bit masks."""

import math
from collections.abc import Iterable
from enum import StrEnum

from warband.content.actions import action_bits
from warband.content.attributes import ATTRIBUTES
from warband.content.brains import BRAINS, BrainSettings, Move, Near, Rule, State, Target, Traits, Whom
from warband.content.rows import Run, Runs, records
from warband.content.schema import Content
from warband.content.tags import TagQuery, TagTest, tag_index
from warband.ecs import Span, f32, i32, resource, struct, u16, u64

NO_ROW = -1
ALL_BITS = 0xFFFF
_UNLIMITED_SPEED = 1e9  # m/s


@struct
class Bound:
    """An open interval in which an attribute must lie."""

    attribute: u16
    low: f32
    high: f32


@struct
class TraitsRow:
    """Compiled conditions on one character."""

    tags: i32  # a row of `tag_tests`, or `NO_ROW`
    bounds: Run
    modes: u16  # a bit for each that passes


@struct
class TargetRow:
    """A compiled `target` condition."""

    exists: bool
    within: f32
    beyond: f32
    traits: i32  # a row of `conditions`, or `NO_ROW`


@struct
class NearRow:
    """A compiled `near` condition."""

    who: Whom
    within: f32
    at_least: i32
    at_most: i32
    traits: i32
    sensed: bool


@struct
class RuleRow:
    """A compiled rule."""

    press: u64
    chance: f32  # on each think
    after: f32
    traits: i32
    target: i32  # a row of `targets`, or `NO_ROW`
    near: i32  # a row of `nears`, or `NO_ROW`
    go: i32  # a row of `states`, or `NO_ROW`
    goal: u16  # a bit for each status that passes
    pick: bool
    drop: bool


@struct
class StateRow:
    """A compiled state."""

    hold: u64
    rules: Run
    distance: f32
    slowest: f32
    fastest: f32
    move: Move
    face_target: bool
    obeys: bool


@struct
class BrainRow:
    """A compiled brain."""

    start: i32  # a row of `states`, or `NO_ROW` for a brain that has none
    every: i32  # ticks
    rules: Run


@resource
class BrainTable:
    """The compiled content of all brains."""

    brains: Span[BrainRow]
    states: Span[StateRow]
    rules: Span[RuleRow]
    targets: Span[TargetRow]
    nears: Span[NearRow]
    traits: Span[TraitsRow]
    bounds: Span[Bound]
    tag_tests: Span[TagTest]
    seed: int


def state_names(content: Content) -> list[str]:
    """The name of each row of `BrainTable.states`."""
    return [name for brain in content[BRAINS].values() for name in brain.states]


def ticks_between_thoughts(brain: BrainSettings, tick_rate: float) -> int:
    return max(round(brain.think_every * tick_rate), 1)


def compile_brains(content: Content, tick_rate: float, seed: int) -> BrainTable:
    rows = _TableBuilder(content, tick_rate)
    return BrainTable(
        brains=records(BrainRow, [rows.brain(brain) for brain in content[BRAINS].values()]),
        states=records(StateRow, rows.states),
        rules=records(RuleRow, rows.rules),
        targets=records(TargetRow, rows.targets),
        nears=records(NearRow, rows.nears),
        traits=records(TraitsRow, rows.conditions),
        bounds=records(Bound, rows.bounds),
        tag_tests=records(TagTest, rows.tag_tests),
        seed=seed,
    )


class _TableBuilder:
    """The builder of the table's spans."""

    def __init__(self, content: Content, tick_rate: float) -> None:
        self._content = content
        self._tick_rate = tick_rate
        self.states = Runs[StateRow]()
        self.rules = Runs[RuleRow]()
        self.targets = Runs[TargetRow]()
        self.nears = Runs[NearRow]()
        self.conditions = Runs[TraitsRow]()
        self.bounds = Runs[Bound]()
        self.tag_tests = Runs[TagTest]()

    def brain(self, brain: BrainSettings) -> BrainRow:
        every = ticks_between_thoughts(brain, self._tick_rate)
        state_rows = {name: row for row, name in enumerate(brain.states, len(self.states))}

        def rules(named: dict[str, Rule]) -> Run:
            return self.rules.add(self._rule(rule, state_rows, every / self._tick_rate) for rule in named.values())

        states = self.states.add(self._state(state, rules(state.rules)) for state in brain.states.values())
        start = state_rows.get(brain.start or "", states.first) if brain.states else NO_ROW
        return BrainRow(start, every, rules(brain.rules))

    def _state(self, state: State, rules: Run) -> StateRow:
        speed = state.speed or _UNLIMITED_SPEED
        spread = state.speed_spread
        hold = action_bits(self._content, state.hold)
        return StateRow(
            hold, rules, state.distance, speed - spread, speed + spread, state.move, state.face_target, state.obeys
        )

    def _rule(self, rule: Rule, state_rows: dict[str, int], interval: float) -> RuleRow:
        return RuleRow(
            press=action_bits(self._content, rule.press),
            chance=1.0 if rule.rate is None else min(rule.rate * interval, 1.0),
            after=rule.after - interval * 1e-3,  # times in a state are sums of rounded intervals
            traits=self._conditions(rule),
            target=self._target(rule.target) if rule.target else NO_ROW,
            near=self._near(rule.near) if rule.near else NO_ROW,
            go=NO_ROW if rule.go is None else state_rows[rule.go],
            goal=_bits(rule.goal),
            pick=rule.pick,
            drop=rule.drop,
        )

    def _target(self, target: Target) -> int:
        within = math.inf if target.within is None else target.within
        return self.targets.add([TargetRow(target.exists, within, target.beyond, self._conditions(target))]).first

    def _near(self, near: Near) -> int:
        at_most = 2**31 - 1 if near.at_most is None else near.at_most
        row = NearRow(near.who, near.within, near.at_least, at_most, self._conditions(near), near.sensed)
        return self.nears.add([row]).first

    def _conditions(self, given: Traits) -> int:
        tests_tags = given.tags != TagQuery()
        if not (tests_tags or given.above or given.below or given.modes):
            return NO_ROW
        tags = self.tag_tests.add([tag_index(self._content).test(given.tags)]).first if tests_tags else NO_ROW
        bounds = self.bounds.add(
            Bound(
                self._content[ATTRIBUTES].row(name), given.above.get(name, -math.inf), given.below.get(name, math.inf)
            )
            for name in given.above | given.below
        )
        return self.conditions.add([TraitsRow(tags, bounds, _bits(given.modes))]).first


def _bits(members: Iterable[StrEnum]) -> int:
    """A bit mask of the members' codes. With no members, every code passes."""
    return sum({1 << list(type(member)).index(member) for member in members}) or ALL_BITS
