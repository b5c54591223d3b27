"""The table that `[brains]` compiles to. Names have become rows, and sets of names have become bits."""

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
_FASTEST = 1e9  # m/s


@struct
class Bound:
    """An attribute must lie strictly between two numbers."""

    attribute: u16
    low: f32
    high: f32


@struct
class TraitsRow:
    tags: i32  # a row of `tag_tests`, or `NO_ROW`
    bounds: Run
    modes: u16  # a bit for each that passes


@struct
class TargetRow:
    exists: bool
    within: f32
    beyond: f32
    traits: i32  # a row of `traits`, or `NO_ROW`


@struct
class NearRow:
    who: Whom
    within: f32
    at_least: i32
    at_most: i32
    traits: i32
    sensed: bool


@struct
class RuleRow:
    press: u64
    chance: f32  # on each thought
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
    start: i32  # a row of `states`, or `NO_ROW` for a brain that has none
    every: i32  # ticks
    rules: Run


@resource
class BrainTable:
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
    rows = _Rows(content, tick_rate)
    return BrainTable(
        brains=records(BrainRow, [rows.brain(brain) for brain in content[BRAINS].values()]),
        states=records(StateRow, rows.states),
        rules=records(RuleRow, rows.rules),
        targets=records(TargetRow, rows.targets),
        nears=records(NearRow, rows.nears),
        traits=records(TraitsRow, rows.traits),
        bounds=records(Bound, rows.bounds),
        tag_tests=records(TagTest, rows.tag_tests),
        seed=seed,
    )


class _Rows:
    """The spans of the table, as they fill."""

    def __init__(self, content: Content, tick_rate: float) -> None:
        self._content, self._tick_rate = content, tick_rate
        self.states, self.rules = Runs[StateRow](), Runs[RuleRow]()
        self.targets, self.nears = Runs[TargetRow](), Runs[NearRow]()
        self.traits, self.bounds, self.tag_tests = Runs[TraitsRow](), Runs[Bound](), Runs[TagTest]()

    def brain(self, brain: BrainSettings) -> BrainRow:
        every = ticks_between_thoughts(brain, self._tick_rate)
        state_rows = {name: row for row, name in enumerate(brain.states, len(self.states))}

        def rules(named: dict[str, Rule]) -> Run:
            return self.rules.add(self._rule(rule, state_rows, every / self._tick_rate) for rule in named.values())

        states = self.states.add(self._state(state, rules(state.rules)) for state in brain.states.values())
        start = state_rows.get(brain.start or "", states.first) if brain.states else NO_ROW
        return BrainRow(start, every, rules(brain.rules))

    def _state(self, state: State, rules: Run) -> StateRow:
        speed, spread = state.speed or _FASTEST, state.speed_spread
        hold = action_bits(self._content, state.hold)
        return StateRow(
            hold, rules, state.distance, speed - spread, speed + spread, state.move, state.face_target, state.obeys
        )

    def _rule(self, rule: Rule, state_rows: dict[str, int], interval: float) -> RuleRow:
        return RuleRow(
            press=action_bits(self._content, rule.press),
            chance=1.0 if rule.rate is None else min(rule.rate * interval, 1.0),
            after=rule.after - interval * 1e-3,  # ages are sums of rounded intervals
            traits=self._traits(rule),
            target=self._target(rule.target) if rule.target else NO_ROW,
            near=self._near(rule.near) if rule.near else NO_ROW,
            go=NO_ROW if rule.go is None else state_rows[rule.go],
            goal=_bits(rule.goal),
            pick=rule.pick,
            drop=rule.drop,
        )

    def _target(self, target: Target) -> int:
        within = math.inf if target.within is None else target.within
        return self.targets.add([TargetRow(target.exists, within, target.beyond, self._traits(target))]).first

    def _near(self, near: Near) -> int:
        at_most = 2**31 - 1 if near.at_most is None else near.at_most
        row = NearRow(near.who, near.within, near.at_least, at_most, self._traits(near), near.sensed)
        return self.nears.add([row]).first

    def _traits(self, traits: Traits) -> int:
        tests_tags = traits.tags != TagQuery()
        if not (tests_tags or traits.above or traits.below or traits.modes):
            return NO_ROW
        tags = self.tag_tests.add([tag_index(self._content).test(traits.tags)]).first if tests_tags else NO_ROW
        bounds = self.bounds.add(
            Bound(
                self._content[ATTRIBUTES].row(name), traits.above.get(name, -math.inf), traits.below.get(name, math.inf)
            )
            for name in traits.above | traits.below
        )
        return self.traits.add([TraitsRow(tags, bounds, _bits(traits.modes))]).first


def _bits(members: Iterable[StrEnum]) -> int:
    """A bit for each member's code. With none, every code passes."""
    return sum({1 << list(type(member)).index(member) for member in members}) or ALL_BITS
