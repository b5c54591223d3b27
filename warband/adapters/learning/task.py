"""A task is what all the worlds of an environment share: the checked options, the scenario, and how it starts."""

from collections.abc import Iterable, Mapping
from os import PathLike
from typing import TypeVar

import numpy as np

from warband.adapters.learning.arrays import Shape
from warband.adapters.learning.controls import LEARNING_FEATURE, STICK_NAMES, Controls, Learner
from warband.adapters.learning.global_state import STATE_COLUMNS
from warband.adapters.learning.observations import Sight
from warband.adapters.learning.own_observations import column_names
from warband.adapters.learning.rewards import Reward, StepStart
from warband.components.goal import Goal
from warband.content import Names, action_names
from warband.ecs import System
from warband.errors import UsageError
from warband.simulation.feature import Feature
from warband.simulation.hosting import bake_for_requests
from warband.simulation.scenarios import Scenario
from warband.simulation.scenarios.rescatter import draw_start_places
from warband.simulation.scheduling import schedule_apart
from warband.simulation.simulation import Simulation

T = TypeVar("T")


def as_list(values: T | Iterable[T]) -> list[T]:
    """One value stands for a list of it."""
    return list(values) if isinstance(values, Iterable) and not isinstance(values, str | type) else [values]  # type: ignore[list-item]


def load_scenario(
    source: str | PathLike[str],
    group: str | None,
    agents: int | None,
    ticks: int | None,
    changes: Mapping[str, object] | None,
    features: Iterable[Feature],
) -> tuple[Scenario, list[str]]:
    """The scenario with no brains in its learners, and the names of their groups."""
    features = [*as_list(features), LEARNING_FEATURE]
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


class Task:
    def __init__(
        self,
        scenario: Scenario,
        buttons: list[str],
        ticks_per_step: int,
        sight: Sight,
        observed: list[type],
        systems: list[System],
        has_built_in_reward: bool,
    ) -> None:
        self.scenario = scenario
        self.button_codes = np.array([action_names(scenario._content).row(each) for each in buttons], np.uint8)
        self.ticks_per_step = ticks_per_step
        self.sight = sight
        self.observed = observed
        self.systems = systems
        self.has_built_in_reward = has_built_in_reward
        self.action_names = (*STICK_NAMES, *buttons)
        self.observation_names = (*sight.names(), *(name for cls in observed for name in column_names(cls)))
        if repeated := [name for name in self.observation_names if self.observation_names.count(name) > 1]:
            raise UsageError(f"Two observations are named {repeated[0]!r}. Rename that field of what you `observe`.")

    def start(self, groups: list[str], threads: int) -> Simulation:
        """Start the scenario, make these groups its learners, and keep what every episode begins from. Call it once."""
        own_systems = schedule_apart(self.systems, self.scenario._features)
        sim = self.scenario.start(threads)
        world = sim.world
        self.level = sim.level
        self.characters = sim.crowd().id
        self.learners = np.sort(np.concatenate([sim.group(name).id for name in groups]))
        world.add(self.learners[~world.has(self.learners, Goal)], Goal())
        world.add(self.learners, Learner(), Controls(), StepStart(), Reward(), *(cls() for cls in self.observed))
        world.write(self.learners, Learner, row=np.arange(len(self.learners)))
        bake_for_requests(sim, own_systems)
        self.start_places = draw_start_places(self.scenario.settings, sim)
        self.snapshot = sim.snapshot()
        return sim

    def another_simulation(self) -> Simulation:
        """One that is as `start` left the first, and shares its definitions."""
        sim = self.scenario._empty_simulation(self.level, threads=1)
        sim.restore(self.snapshot)
        return sim

    @property
    def shape(self) -> Shape:
        state = len(self.characters) * len(STATE_COLUMNS)
        return Shape(len(self.learners), len(self.action_names), len(self.observation_names), state)

    def ticks_to_run(self, tick: T) -> T:
        """Those of a step that begins at a tick, or at each of an array of them."""
        return np.minimum(np.maximum(self.scenario.settings.ticks - tick, 0), self.ticks_per_step)
