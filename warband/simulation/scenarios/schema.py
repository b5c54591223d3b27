"""The schema of a scenario file."""

import math
from typing import Annotated, Any, Self

import numpy as np
from pydantic import AfterValidator, Field, model_validator

from warband.components.script import MAX_MEASURES
from warband.content import Model, Ref, setting
from warband.content.script.schema import (
    BoxCorners,
    Coordinates,
    GoalList,
    GroupTraits,
    Measure,
    ScriptCue,
    measure_names,
)
from warband.errors import did_you_mean
from warband.simulation.feature_selection import FEATURES
from warband.simulation.scenarios.level import LevelSettings
from warband.simulation.scenarios.placement import apportion
from warband.simulation.simulation import MAX_SEED, TICK_RATE_RANGE

MAX_AGENTS = 20_000_000
MAX_TICKS = 100_000_000
SPARE_SECONDS = 600


def _check_feature_name(name: str) -> str:
    if name not in FEATURES:
        raise ValueError(
            f"there is no such feature to choose. {did_you_mean(name, FEATURES)} "
            "If it is your own, give it with --feature module:name, or in `extra_features`."
        )
    return name


class AgentGroup(GroupTraits, GoalList):
    """A group of agents with the same kind, team and brain."""

    name: str | None = setting(None, "", "What the script calls it. By default, its number, from 0.", min_length=1)
    share: float = setting(1.0, "", "Their number, in proportion to the other groups' shares.", ge=0)
    count: int | None = setting(None, "", "Their exact number, in place of a share.", ge=0, le=MAX_AGENTS)
    start: BoxCorners | None = setting(None, "m", "The box that they are scattered in. By default, the whole level.")
    at: tuple[Coordinates, ...] | None = setting(None, "m", "The exact place of each, in place of a number and a box.")

    @model_validator(mode="after")
    def _check_one_count(self) -> Self:
        if len(self.model_fields_set & {"share", "count", "at"}) > 1:
            raise ValueError("give only one of `share`, `count` and `at`.")
        if self.start and self.at is not None:
            raise ValueError("give `start` or `at`, and not both.")
        return self

    @property
    def fixed_count(self) -> int | None:
        return self.count if self.at is None else len(self.at)


class StopRules(Model):
    """When to stop before `ticks` have run. Any one rule is enough."""

    finished: bool = setting(False, "", "When nobody is on the way to a goal of the scenario's, or is yet to get one.")
    teams_left: int | None = setting(None, "", "When no more teams than this have anyone alive.", ge=0)
    events: dict[str, Annotated[int, Field(ge=1)]] = setting({}, "", "When there have been so many of a named event.")


class PlayerSettings(Model):
    """The settings of players who join over a network."""

    kind: Annotated[str, Ref("kinds")] = setting("soldier", "", "The kind that each is spawned from.")
    teams: tuple[Annotated[int, Field(ge=0, le=1_000_000)], ...] = setting(
        (0, 1), "", "The sides that they join, in turn.", min_length=1
    )
    at: tuple[tuple[float, float, float], ...] = setting((), "m", "Where they begin, in turn. By default, anywhere.")


class ContentSelection(Model):
    """The keys that decide which content there is, and so which names the other keys may use."""

    features: tuple[Annotated[str, AfterValidator(_check_feature_name)], ...] = setting(
        FEATURES, "", "The optional features that are on."
    )
    content: tuple[str, ...] = setting((), "", "Content files that override the built-in ones, relative to this file.")
    overrides: dict[str, Any] = setting({}, "", "Tables shaped like a content file, which override all the others.")
    respawn_after: float | None = setting(None, "s", "The delay before the dead respawn where they began.")


class ScenarioFile(ContentSelection):
    """A Warband scenario: a level, who is on it, and how long to run."""

    description: str = setting("", "", "A description, for authors.")
    agents: int = setting(1000, "", "How many characters to spawn. Mounts are extra.", ge=0, le=MAX_AGENTS)
    ticks: int = setting(600, "ticks", "How long to run, at most.", ge=0, le=MAX_TICKS)
    tick_rate: int = setting(60, "Hz", "Ticks in a simulated second.", ge=TICK_RATE_RANGE[0], le=TICK_RATE_RANGE[1])
    seed: int = setting(1, "", "Decides the generated level, the placement and every random choice.", ge=0, le=MAX_SEED)
    level: LevelSettings = setting({"generator": "battlefield"}, "", "Where the level comes from.")
    groups: tuple[AgentGroup, ...] = setting(..., "", "Who is spawned. With none, only players come.", max_length=1000)
    script: tuple[ScriptCue, ...] = setting((), "", "Timed inputs and events.", max_length=100_000)
    measures: tuple[Measure, ...] = setting((), "", "Lines and boxes to measure at.", max_length=MAX_MEASURES)
    stop: StopRules = setting({}, "", "When to stop before `ticks` have run.")
    players: PlayerSettings = setting({}, "", "Those who join over a network.")

    @model_validator(mode="after")
    def _check_agent_count(self) -> Self:
        fixed = sum(group.fixed_count or 0 for group in self.groups)
        has_shares = any(group.share for group in self.groups if group.fixed_count is None)
        if self.groups and not (fixed or has_shares):
            raise ValueError("nobody would be spawned. Add a [[groups]] table with a `share` or a `count` above 0.")
        if not has_shares and "agents" not in self.model_fields_set:
            return self.model_copy(update={"agents": fixed})
        if self.agents < fixed or (self.agents > fixed and not has_shares):
            remedy = "Ask for at least that many." if has_shares else "Leave `agents` out, or give a group a `share`."
            raise ValueError(f"`agents` is {self.agents:,}, and the groups' counts add up to {fixed:,}. {remedy}")
        return self

    @model_validator(mode="after")
    def _check_level_has_agents(self) -> Self:
        if self.level.generator and not self.agents:
            raise ValueError("a generated level is made to fit the agents, so agents = 0 needs a `file` or `boxes`.")
        return self

    @model_validator(mode="after")
    def _check_unique_names(self) -> Self:
        for what, names in (("groups", self.group_names()), ("measures", measure_names(self.measures))):
            if repeated := [name for name in names if names.count(name) > 1]:
                raise ValueError(f"two {what} are named {repeated[0]!r}. Rename one.")
        return self

    @model_validator(mode="after")
    def _extend_default_ticks(self) -> Self:
        """The default leaves time for every arrival and delay, and then for the walk."""
        if "ticks" in self.model_fields_set or not any(group.rate or group.delay for group in self.groups):
            return self
        seconds = max(
            (size / group.rate if group.rate else 0) + (group.delay.knots()[-1][1] if group.delay else 0)
            for group, size in zip(self.groups, self.group_sizes(), strict=True)
        )
        return self.model_copy(update={"ticks": min(math.ceil((seconds + SPARE_SECONDS) * self.tick_rate), MAX_TICKS)})

    def group_names(self) -> list[str]:
        return [group.name or str(row) for row, group in enumerate(self.groups)]

    def group_sizes(self) -> list[int]:
        """The agents that the counts leave over are split by the shares."""
        fixed = np.array([group.fixed_count or 0 for group in self.groups])
        shares = [group.share if group.fixed_count is None else 0 for group in self.groups]
        return [int(size) for size in fixed + (apportion(self.agents - fixed.sum(), shares) if any(shares) else 0)]

    @property
    def has_goals(self) -> bool:
        return any(each.goals for each in (*self.groups, *self.script))

    @property
    def is_scripted(self) -> bool:
        """Whether a simulation has to know who is in which group."""
        has_scripted_group = any(group.goals or group.rate for group in self.groups)
        return bool(self.script or self.measures) or self.stop.teams_left is not None or has_scripted_group
