"""The schema of a scenario's script: a list of cues, each with a time, the characters that it is for, and actions.

It is content, so that snapshots, saves and recordings carry it like any other rule.
"""

import math
from enum import StrEnum
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from warband.components.script import MAX_EXIT_OPTIONS
from warband.content.obstacles import NameOfObstacle
from warband.content.references import Ref
from warband.content.schema import Model, Settings, setting
from warband.content.script.distributions import NumberOrDistribution
from warband.kernel import libm
from warband.spatial.formations import FormationShape

MAX_RATE = 100_000  # arrivals a second

Coordinates = tuple[float, float, float]


def _check_corner_order(box: tuple[Coordinates, Coordinates]) -> tuple[Coordinates, Coordinates]:
    if any(low > high for low, high in zip(*box, strict=True)):
        raise ValueError("give the lowest corner first, and then the highest.")
    return box


def _check_place(place: tuple[float, ...]) -> tuple[float, ...]:
    if len(place) not in (2, 3):
        raise ValueError("give [x, y, z], or [x, y] for the floor there.")
    return place


Place = Annotated[
    tuple[float, ...], AfterValidator(_check_place), Field(json_schema_extra={"minItems": 2, "maxItems": 3})
]
BoxCorners = Annotated[tuple[Coordinates, Coordinates], AfterValidator(_check_corner_order)]
_StickAxis = Annotated[float, Field(ge=-1, le=1)]


class AfterLastGoal(StrEnum):
    """What a character does after its last goal."""

    STAY = "stay"
    LEAVE = "leave"
    REPEAT = "repeat"


class ScriptGoal(Model):
    """One goal: a place, the nearest or the quickest of several, a box, or a group to chase."""

    at: Place | None = setting(None, "m", "A place. With two numbers, the floor there that is nearest its own height.")
    nearest: tuple[Place, ...] | None = setting(
        None, "m", "Places; each takes the nearest on foot. Two numbers stand for every floor there.", min_length=1
    )
    quickest: tuple[Place, ...] | None = setting(
        None,
        "m",
        "Places; each takes the one that it expects to reach soonest, queues included, and may change its mind.",
        min_length=1,
        max_length=MAX_EXIT_OPTIONS,
    )
    box: BoxCorners | None = setting(None, "m", "A box; each heads for its nearest part, and arrives on entering.")
    chase: str | None = setting(
        None, "", "A group. Each follows a living member, and then another, until none is left."
    )
    within: float | None = setting(
        None, "m", "How near counts as there. By default 0.5; 0.3 in a formation, and 1.5 in a chase.", gt=0
    )
    speed: float | None = setting(None, "m/s", "By default its pace, its brain's speed, or its top speed.", gt=0)
    wait: NumberOrDistribution | None = setting(None, "", "The seconds for which each stays there before it goes on.")
    or_nearest: bool = setting(False, "", "With no way there, it goes as near as it can, and arrives.")
    formation: FormationShape | None = setting(None, "", "Each member of the group takes a slot, centred on `at`.")
    spacing: float | None = setting(
        None, "m", "Between a formation's slots. By default, twice the width of the widest body.", gt=0, le=1e4
    )
    yaw_deg: float | None = setting(
        None, "deg", "The way that a formation faces, counter-clockwise from +X. By default, the way that it came."
    )

    @model_validator(mode="after")
    def _check_consistent(self) -> Self:
        if [self.at, self.nearest, self.quickest, self.box, self.chase].count(None) != 4:
            raise ValueError("give exactly one of `at`, `nearest`, `quickest`, `box` and `chase`.")
        if self.formation and self.at is None:
            raise ValueError("a `formation` is centred on one place. Give it `at`.")
        if not self.formation and (self.spacing is not None or self.yaw_deg is not None):
            raise ValueError('`spacing` and `yaw_deg` are for a formation. Give one, such as `formation = "block"`.')
        if self.chase is not None and self.or_nearest:
            raise ValueError("a `chase` always goes as near as it can. Leave `or_nearest` out.")
        return self

    @property
    def arrival_distance(self) -> float:
        return self.within or (1.5 if self.chase is not None else 0.3 if self.formation else 0.5)


class GoalList(Model):
    """A list of goals, which are taken in order."""

    goals: tuple[ScriptGoal, ...] = setting((), "", "Where to go, in turn.")
    then: AfterLastGoal = setting(
        AfterLastGoal.STAY, "", "After the last goal: stay there, leave the world, or repeat them all."
    )

    @model_validator(mode="after")
    def _check_goal_count(self) -> Self:
        if self.then == AfterLastGoal.LEAVE and not self.goals:
            raise ValueError("`then` says what follows the last of `goals`. Give at least one.")
        if self.then == AfterLastGoal.REPEAT and len(self.goals) < 2:
            raise ValueError("one that repeats its `goals` needs at least two, to go between.")
        return self


class StickInput(Model):
    """Movement input, which is held until it is next set."""

    forward: _StickAxis = setting(0.0, "", "From -1 to 1.")
    right: _StickAxis = setting(0.0, "", "From -1 to 1.")
    up: _StickAxis = setting(0.0, "", "From -1 to 1, for swimming and flying.")
    yaw_deg: float | None = setting(None, "deg", "The way to face, counter-clockwise from +X. By default, unchanged.")


class ScriptCue(GoalList):
    """A cue: actions that happen at a set time."""

    time: float | None = setting(None, "s", "When it happens. By default, at the start.")
    tick: int | None = setting(None, "ticks", "The same, as the number of ticks that have run.", ge=0)
    every: float | None = setting(None, "s", "It happens again at this interval.", gt=0)
    until: float | None = setting(None, "s", "It is not repeated after this time.")
    group: str | None = setting(None, "", "The name of the group that it is for. By default, all of them.")
    inside: BoxCorners | None = setting(None, "m", "Only for those whose feet are in this box.")

    steer: StickInput | None = setting(None, "", "Sets the stick, in place of any goals.")
    press: tuple[str, ...] = setting((), "", "Actions to press once.")
    hold: tuple[str, ...] = setting((), "", "Actions to press and keep down.")
    release: tuple[str, ...] = setting((), "", "Actions to let go of.")
    launch: Coordinates | None = setting(None, "m/s", "A velocity to add.")
    effect: Annotated[str, Ref("effects")] | None = setting(None, "", "An effect to apply.")
    magnitudes: dict[str, float] = setting({}, "", "The effect's set-by-caller magnitudes.")
    remove_effect: Annotated[str, Ref("effects")] | None = setting(None, "", "An effect to end.")
    respawn: bool = setting(False, "", "Respawns them where they began, dead or alive.")
    leave: bool = setting(False, "", "Despawns them.")
    open: tuple[NameOfObstacle, ...] = setting((), "", "Obstacles to open, by name.")
    close: tuple[NameOfObstacle, ...] = setting((), "", "Obstacles to shut, by name.")

    @model_validator(mode="after")
    def _check_consistent(self) -> Self:
        inputs = (self.goals, self.steer, self.press, self.hold, self.release)
        if not any((*inputs, self.launch, self.effect, self.remove_effect, self.respawn, self.leave)):
            if not (self.open or self.close):
                raise ValueError("does nothing. Give it an action, such as `press`, `steer`, `goals` or `effect`.")
            if self.group is not None or self.inside is not None:
                raise ValueError("`open` and `close` go by time alone. Leave out `group` and `inside`.")
        if both := set(self.open) & set(self.close):
            raise ValueError(f"{min(both)!r} is in both `open` and `close`. Leave it out of one.")
        if self.time is not None and self.tick is not None:
            raise ValueError("give `time` or `tick`, and not both.")
        if self.until is not None and self.every is None:
            raise ValueError("`until` ends a repeat. Give `every` too.")
        if self.steer and self.goals:
            raise ValueError("give `steer` or `goals`, and not both.")
        if self.magnitudes and not self.effect:
            raise ValueError("`magnitudes` are for an `effect`. Name one.")
        return self

    def tick_schedule(self, tick_rate: float) -> tuple[int, int, float]:
        """Its first tick, the ticks between repeats, and its last tick."""
        first = round((self.time or 0) * tick_rate) if self.tick is None else self.tick
        if self.every is None:
            return first, 1, first
        last = math.inf if self.until is None else round(self.until * tick_rate)
        return first, max(round(self.every * tick_rate), 1), last


class GroupTraits(Model):
    """Who the members of a group are, and when and how fast they come and go."""

    kind: Annotated[str, Ref("kinds")] = setting("soldier", "", "The kind that they are spawned from.")
    team: int = setting(0, "", "Their side. Those of any other team are enemies.", ge=0, le=1_000_000)
    brain: Annotated[str, Ref("brains")] | None = setting(None, "", "What steers them. With none they stand still.")
    yaw_deg: float | None = setting(None, "deg", "The way that they face at first. By default, any.")
    rate: float | None = setting(
        None, "1/s", "They arrive one after another, where there is room, and not all at once.", ge=1e-6, le=MAX_RATE
    )
    delay: NumberOrDistribution | None = setting(None, "", "The seconds before each sets out for its first goal.")
    pace: NumberOrDistribution | None = setting(None, "", "Each one's metres a second, to goals that have no `speed`.")

    @model_validator(mode="after")
    def _check_pace(self) -> Self:
        if self.pace and self.pace.knots()[-1][1] <= 0:
            raise ValueError("`pace` must be above 0. To have them stand for a while, give `delay`.")
        return self


class ScriptGroup(GroupTraits):
    """A group, as the script knows it."""

    count: int = setting(0, "", "Its members, with those who are yet to arrive.", ge=0)
    has_own_places: bool = setting(False, "", "Each arrival has a place of its own.")


class Measure(Model):
    """A line at which crossings are counted, or a box in which density and speed are measured."""

    name: str | None = setting(None, "", "What the results call it. By default, its number, from 0.", min_length=1)
    line: tuple[Place, Place] | None = setting(None, "m", "Its two ends. With two numbers each, it is on every storey.")
    box: BoxCorners | None = setting(None, "m", "Its lowest and its highest corner. Those whose feet are in it count.")

    @model_validator(mode="after")
    def _check_consistent(self) -> Self:
        if (self.line is None) == (self.box is None):
            raise ValueError("give either `line` or `box`.")
        if self.line and libm.hypot(self.line[1][0] - self.line[0][0], self.line[1][1] - self.line[0][1]) < 1e-3:
            raise ValueError("the ends of a `line` must be apart, seen from above.")
        if self.line and len(self.line[0]) != len(self.line[1]):
            raise ValueError("give both ends of a `line` a height, or neither.")
        if self.box and min(self.box[1][axis] - self.box[0][axis] for axis in (0, 1)) < 1e-3:
            raise ValueError("a `box` needs some area, seen from above. To count crossings, give `line`.")
        return self


class Script(Model):
    """A scenario's script. `Scenario` writes it."""

    groups: tuple[str, ...] = setting((), "", "The name of each group.")
    stretch: Coordinates = setting((1, 1, 1), "", "Every place is multiplied by this.")
    cues: tuple[ScriptCue, ...] = setting((), "", "What happens, in order within a tick.")
    traits: tuple[ScriptGroup, ...] = setting((), "", "Those of each group.")
    measures: tuple[Measure, ...] = setting((), "", "The lines and boxes that are measured.")
    obstacle_tops: tuple[Coordinates, ...] = setting((), "m", "The obstacles' tops at places that have no height.")


def measure_names(measures: tuple[Measure, ...]) -> list[str]:
    return [measure.name or str(row) for row, measure in enumerate(measures)]


SCRIPT = Settings("script", Script)
