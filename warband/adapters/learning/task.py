"""A task is what all the worlds of an environment share: the scenario, its learners, and how it starts."""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from warband.adapters.learning.arrays import Shape
from warband.adapters.learning.controls import STICK_NAMES, Controls, Learner
from warband.adapters.learning.global_state import STATE_COLUMNS
from warband.adapters.learning.options import Options
from warband.adapters.learning.own_observations import column_names
from warband.adapters.learning.rewards import Reward, TickStart
from warband.components.goal import Goal
from warband.content import action_names
from warband.errors import UsageError
from warband.simulation.hosting import bake_for_requests
from warband.simulation.scenarios import Scenario
from warband.simulation.scenarios.rescatter import draw_start_places
from warband.simulation.scheduling import schedule_apart
from warband.simulation.simulation import Simulation


class Task:
    def __init__(self, scenario: Scenario, learning_groups: list[str], options: Options, threads: int) -> None:
        """Start the scenario. What cannot work is refused before that."""
        self.scenario = scenario
        self.options = options
        self.button_codes = np.array([action_names(scenario._content).row(each) for each in options.buttons], np.uint8)
        self.action_names = (*STICK_NAMES, *options.buttons)
        self.observation_names = _observation_names(options)
        own_systems = schedule_apart(options.systems, scenario._features)

        self.first_simulation = sim = scenario.start(threads)
        self.characters = sim.crowd().id
        self.learners = np.sort(np.concatenate([sim.group(name).id for name in learning_groups]))
        _make_learners(sim, self.learners, options.observed)
        bake_for_requests(sim, own_systems)
        self.start_places = draw_start_places(scenario.settings, sim)
        self.start = sim.snapshot()

    @property
    def shape(self) -> Shape:
        state = len(self.characters) * len(STATE_COLUMNS)
        return Shape(len(self.learners), len(self.action_names), len(self.observation_names), state)

    def another_simulation(self) -> Simulation:
        """One that is at the start, and shares the definitions of the first."""
        sim = self.scenario._empty_simulation(self.first_simulation.level, threads=1)
        sim.restore(self.start)
        return sim

    def ticks_to_run(self, ticks_run: int | NDArray[np.int64]) -> NDArray[np.int64]:
        """In the next step of a world, or in that of each."""
        return np.minimum(np.maximum(self.scenario.settings.ticks - ticks_run, 0), self.options.ticks_per_step)


def _observation_names(options: Options) -> tuple[str, ...]:
    names = (*options.sight.names(), *(name for cls in options.observed for name in column_names(cls)))
    for name, count in Counter(names).items():
        if count > 1:
            raise UsageError(f"Two observations are named {name!r}. Rename that field of what you `observe`.")
    return names


def _make_learners(sim: Simulation, ids: NDArray[np.int64], observed: list[type]) -> None:
    world = sim.world
    world.add(ids[~world.has(ids, Goal)], Goal())
    world.add(ids, Learner(), Controls(), TickStart(), Reward(), *(cls() for cls in observed))
    world.write(ids, Learner, row=np.arange(len(ids)))
