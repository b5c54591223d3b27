"""The schema of brains, `[brains.fighter]`.

A brain is a finite state machine. A state says how to move, and has rules. A rule has conditions and actions: on each
think, every rule whose conditions hold performs its actions, until one of them changes the state.
"""

from collections.abc import Iterator
from enum import StrEnum
from typing import Self

from pydantic import model_validator

from warband.components.goal import GoalStatus
from warband.components.movement import Mode
from warband.content.actions import action_names
from warband.content.attributes import AttributeName
from warband.content.documents import KeyPath
from warband.content.schema import Content, Model, Section, setting
from warband.content.tags import TagQuery, tag_index
from warband.errors import did_you_mean

MAX_NEAR_DISTANCE = 100.0  # metres. A search takes time in proportion to the bodies in its circle
MAX_STATES = 65_535  # of all brains together
MAX_RULES = 1000  # of one state, or of one brain's own


class NearFilter(StrEnum):
    """Which characters a `near` condition counts."""

    ENEMY = "enemy"
    ALLY = "ally"
    ANYONE = "anyone"
    LEADER = "leader"  # an ally that has some other brain, or none
    ATTACKER = "attacker"  # whoever damaged it since its last think


class MoveBehaviour(StrEnum):
    """How a state moves."""

    STAND = "stand"
    WANDER = "wander"
    APPROACH = "approach"
    FLEE = "flee"
    CIRCLE = "circle"


class CharacterConditions(Model):
    """Conditions on one character."""

    tags: TagQuery = setting({}, "", "Its tags pass this test.")
    above: dict[AttributeName, float] = setting({}, "", "Each of these attributes is above its number.")
    below: dict[AttributeName, float] = setting({}, "", "Each of these attributes is below its number.")
    modes: tuple[Mode, ...] = setting((), "", "It is in one of these movement modes. An empty list passes.")


class NearCondition(CharacterConditions):
    """A condition on the living characters nearby. Unless it says `sensed`, there is no line-of-sight test."""

    who: NearFilter = setting(NearFilter.ENEMY, "", "Which of them count.")
    within: float = setting(..., "m", "How near they must be.", gt=0, le=MAX_NEAR_DISTANCE)
    sensed: bool = setting(False, "", "Only the nearest few enemies that perception shows it count.")
    at_least: int = setting(1, "", "How many there must be.", ge=0)
    at_most: int | None = setting(None, "", "How many there may be.", ge=0)

    @model_validator(mode="after")
    def _check_satisfiable(self) -> Self:
        if self.sensed and self.who != NearFilter.ENEMY:
            raise ValueError('perception notices only enemies. Remove `sensed`, or set `who = "enemy"`.')
        if self.at_most is not None and self.at_most < self.at_least:
            raise ValueError(f"`at_most` is below `at_least`, which is {self.at_least}. Lower `at_least` too.")
        return self


class TargetCondition(CharacterConditions):
    """A condition on the target. A target that dies or is despawned is dropped."""

    exists: bool = setting(True, "", "It has a target. If false, it has none.")
    within: float | None = setting(None, "m", "The target is at most this far away.", ge=0)
    beyond: float = setting(0.0, "m", "The target is at least this far away.", ge=0)

    @model_validator(mode="after")
    def _check_satisfiable(self) -> Self:
        if not self.exists and (asked := self.model_fields_set - {"exists"}):
            raise ValueError(f"`{min(asked)}` asks about a target that does not exist. Remove one of the two.")
        if self.within is not None and self.within < self.beyond:
            raise ValueError(f"nothing is both within {self.within} m and beyond {self.beyond} m. Make it two rules.")
        return self


class RuleSettings(CharacterConditions):
    """A rule: conditions, all of which must hold, and the actions that follow."""

    after: float = setting(0.0, "s", "It has been in the state for this long.")
    rate: float | None = setting(None, "1/s", "By chance, this often on average while the rest holds.", ge=0)
    goal: tuple[GoalStatus, ...] = setting((), "", "Its goal has one of these statuses. An empty list passes.")
    target: TargetCondition | None = setting(None, "", "Its target is like this.")
    near: NearCondition | None = setting(None, "", "Such characters are near.")
    barred: bool = setting(False, "", "An obstacle that it can hurt keeps it from its goal.")

    pick: bool = setting(
        False, "", "Make the nearest of those that `near` found the target, or else what it is `barred` by."
    )
    drop: bool = setting(False, "", "Forget the target.")
    press: tuple[str, ...] = setting((), "", "Press these actions.")
    go: str | None = setting(None, "", "Enter this state. Later rules are skipped.")

    @model_validator(mode="after")
    def _check_actions(self) -> Self:
        if not (self.pick or self.drop or self.press or self.go):
            raise ValueError("it does nothing. Give it `press`, `go`, `pick` or `drop`.")
        if self.pick and (self.drop or not (self.near.at_least > 0 if self.near else self.barred)):
            raise ValueError("`pick` needs a `near` that finds at least one, or `barred`, and no `drop`.")
        return self


class StateSettings(Model):
    """A state of a brain."""

    move: MoveBehaviour = setting(
        MoveBehaviour.STAND, "", "How it moves. Without a target, a move that needs one stands."
    )
    distance: float = setting(
        2.0, "m", "How far each leg of a wander is, or how far from the target it wants to be.", gt=0, le=10_000
    )
    speed: float | None = setting(None, "m/s", "How fast. By default, as fast as it can.", gt=0)
    speed_spread: float = setting(0.0, "m/s", "Each character's own speed is within this much of `speed`.", ge=0)
    face_target: bool = setting(False, "", "It faces its target, and not the way it is going.")
    obeys: bool = setting(True, "", "A `go_to` takes the place of `move`. If false, that waits for a state that obeys.")
    hold: tuple[str, ...] = setting((), "", "Actions that are pressed on entering, and held until leaving.")
    rules: dict[str, RuleSettings] = setting({}, "", "Tried in order, after the brain's own.", max_length=MAX_RULES)

    @model_validator(mode="after")
    def _check_speed_spread(self) -> Self:
        if self.speed_spread and self.speed_spread >= (self.speed or 0):
            raise ValueError("`speed_spread` must be less than `speed`. Give a higher `speed`.")
        return self


class BrainSettings(Model):
    """A brain. One with no states does nothing by itself: it is a name for a system of your own to act on."""

    description: str = setting("", "", "A description, for authors.")
    think_every: float = setting(0.2, "s", "Between thinks. Too low: costly. Too high: slow to react.", gt=0, le=60)
    start: str | None = setting(None, "", "The state that it is spawned and respawned in. By default, the first.")
    states: dict[str, StateSettings] = setting({}, "", "By name.")
    rules: dict[str, RuleSettings] = setting(
        {}, "", "Tried in order, in every state but the one that they `go` to.", max_length=MAX_RULES
    )

    @property
    def needs_perception(self) -> bool:
        return any(rule.near and rule.near.sensed for rule in self._all_rules())

    @property
    def needs_barrier(self) -> bool:
        return any(rule.barred for rule in self._all_rules())

    def _all_rules(self) -> list[RuleSettings]:
        return [*self.rules.values(), *(rule for state in self.states.values() for rule in state.rules.values())]


def _check_brains(content: Content) -> Iterator[tuple[KeyPath, str]]:
    if (states := sum(len(brain.states) for brain in content[BRAINS].values())) > MAX_STATES:
        yield ("brains",), f"they have {states:,} states in all, and the limit is {MAX_STATES:,}. Use fewer."
    for name, brain in content[BRAINS].items():
        yield from _check_state_name(("brains", name, "start"), brain.start, brain)
        yield from _check_rules(content, ("brains", name, "rules"), brain.rules, brain)
        if brain.rules and not brain.states:
            yield ("brains", name, "rules"), "rules are tried only in a state. Add one to `states`."
        for state_name, state in brain.states.items():
            key = ("brains", name, "states", state_name)
            yield from _check_actions(content, (*key, "hold"), state.hold)
            yield from _check_rules(content, (*key, "rules"), state.rules, brain)


def _check_rules(
    content: Content, key: KeyPath, rules: dict[str, RuleSettings], brain: BrainSettings
) -> Iterator[tuple[KeyPath, str]]:
    for name, rule in rules.items():
        yield from _check_state_name((*key, name, "go"), rule.go, brain)
        yield from _check_actions(content, (*key, name, "press"), rule.press)
        for part, conditions in (((), rule), (("target",), rule.target), (("near",), rule.near)):
            if conditions:
                mentions = conditions.tags.mentions(*map(str, key), name, *part, "tags")
                yield from tag_index(content).check_defined(mentions)


def _check_state_name(key: KeyPath, name: str | None, brain: BrainSettings) -> Iterator[tuple[KeyPath, str]]:
    if name is not None and name not in brain.states:
        yield key, f"this brain has no such state. {did_you_mean(name, brain.states)}"


def _check_actions(content: Content, key: KeyPath, names: tuple[str, ...]) -> Iterator[tuple[KeyPath, str]]:
    known = action_names(content) if names else ()
    for position, name in enumerate(names):
        if name not in known:
            yield (*key, position), f"no ability has this `input`. {did_you_mean(name, known)}"


BRAINS = Section("brains", BrainSettings, _check_brains)
