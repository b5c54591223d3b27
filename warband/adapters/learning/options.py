"""The options of an environment, checked, and the scenario that they ask for."""

from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any, NamedTuple

from warband import arguments
from warband.adapters.learning.controls import apply_controls
from warband.adapters.learning.observations import Sight
from warband.adapters.learning.rewards import send_progress
from warband.content import Names
from warband.ecs import System
from warband.errors import UsageError
from warband.simulation.feature import Feature
from warband.simulation.scenarios import Scenario

LEARNING_FEATURE = Feature("learning", systems={"input": [apply_controls], "effects": [send_progress]})


class Options(NamedTuple):
    buttons: list[str]
    ticks_per_step: int
    sight: Sight
    observed: list[type]
    systems: list[System]
    has_built_in_reward: bool


def check_options(
    buttons: object,
    ticks_per_step: int,
    neighbours: int,
    rays: int,
    sight: float,
    observe: object,
    systems: object,
    reward: object,
) -> Options:
    if not isinstance(sight, int | float) or not 0 < sight <= 1000:
        raise UsageError(f"`sight` is {sight!r}. Give a number of metres, above 0 and at most 1,000.")
    if reward is not None and not callable(reward):
        raise UsageError(f"`reward` is {reward!r}. Give a function of the environment, or a system.")
    return Options(
        _as_list(buttons),
        arguments.as_integer(ticks_per_step, "ticks_per_step", 1, 10_000),
        Sight(
            arguments.as_integer(neighbours, "neighbours", 0, 256), arguments.as_integer(rays, "rays", 0, 256), sight
        ),
        _as_list(observe),
        [reward, *_as_list(systems)] if isinstance(reward, System) else _as_list(systems),
        reward is None,
    )


def load_scenario(
    source: str | PathLike[str],
    group: str | None,
    agents: int | None,
    ticks: int | None,
    changes: Mapping[str, object] | None,
    features: Iterable[Feature],
) -> tuple[Scenario, list[str]]:
    """The scenario with no brains in its learners, and the names of their groups."""
    features = [*_as_list(features), LEARNING_FEATURE]
    settings = Scenario.load(source, agents=agents, ticks=ticks, changes=changes, extra_features=features).settings
    groups = Names("group", settings.group_names())
    rows = range(len(groups)) if group is None else [groups.row(group)]
    if any(settings.groups[row].rate for row in rows):
        raise UsageError("Learners must be there from the start. Choose a `group` that has no `rate`.")
    if not any(settings.group_sizes()[row] for row in rows):
        raise UsageError(f"The group {group!r} has nobody in it. Ask for more `agents`.")
    changes = {**(changes or {}), **{f"groups.{row}.brain": None for row in rows}}
    scenario = Scenario.load(source, agents=agents, ticks=ticks, changes=changes, extra_features=features)
    return scenario, [groups[row] for row in rows]


def _as_list(values: object) -> list[Any]:
    """One value stands for a list of it."""
    return list(values) if isinstance(values, Iterable) and not isinstance(values, str | type) else [values]
