"""One world as an environment. Everything is an array with a row for each learner."""

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from inspect import signature
from os import PathLike
from typing import NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray

from warband.adapters.learning.arrays import Arrays, Step
from warband.adapters.learning.episodes import seed_worlds
from warband.adapters.learning.global_state import STATE_COLUMNS
from warband.adapters.learning.options import check_options, load_scenario
from warband.adapters.learning.runner import Runner
from warband.adapters.learning.task import Task
from warband.drawing.frames import FrameRenderer
from warband.ecs import System
from warband.errors import UsageError, did_you_mean
from warband.kernel.interrupts import uninterruptible
from warband.simulation import batch_arguments
from warband.simulation.characters import Crowd
from warband.simulation.feature import Feature
from warband.simulation.simulation import Simulation


class Environment:
    """The learners are one `group` of the scenario, or all its agents. They have no brain, and the others keep theirs.

    An action is `forward`, `right`, `turn` (to the left) and then each of `buttons`, all from -1 to 1. A button is
    down when above 0. `systems` run after each step: they may change each learner's `Reward`, and write the components
    that it is to `observe`. `reward`, a system or a function of the environment, takes the place of the built-in one.
    """

    action_names: tuple[str, ...]
    observation_names: tuple[str, ...]
    state_names: tuple[str, ...] = STATE_COLUMNS

    def __init__(
        self,
        scenario: str | PathLike[str],
        *,
        group: str | None = None,
        agents: int | None = None,
        ticks: int | None = None,
        changes: Mapping[str, object] | None = None,
        buttons: Iterable[str] = ("jump",),
        ticks_per_step: int = 6,
        neighbours: int = 4,
        rays: int = 8,
        sight: float = 5.0,
        reward: System | Callable[["Environment"], ArrayLike] | None = None,
        threads: int = 1,
        observe: type | Iterable[type] = (),
        systems: Iterable[System] = (),
        features: Iterable[Feature] = (),
    ) -> None:
        options = check_options(buttons, ticks_per_step, neighbours, rays, sight, observe, systems, reward)
        self._reward_function = None if isinstance(reward, System) else reward
        self._task = Task(*load_scenario(scenario, group, agents, ticks, changes, features), options, threads)
        self.action_names = self._task.action_names
        self.observation_names = self._task.observation_names
        self._attach(self._task.first_simulation, threads)
        seed_worlds(self._arrays.episodes, None)
        self.reset()

    def __len__(self) -> int:
        return len(self._learners)

    def __deepcopy__(self, memo: object) -> "Environment":
        other = self._another()
        other.sim.restore(self.sim.snapshot())
        other._arrays.copy_row(self._arrays, 0)
        return other

    def __reduce__(self) -> NoReturn:
        raise UsageError("An Environment cannot be pickled. Use `copy.deepcopy`, or make one in the other process.")

    @property
    def sim(self) -> Simulation:
        """The simulation. `reset` puts it back to tick 0."""
        return self._runner.sim

    @property
    def learners(self) -> Crowd:
        """The learners, in the order of the rows. Those that have left no longer `exist`."""
        return self._learners

    @property
    def active(self) -> NDArray[np.bool_]:
        """Whether each learner's episode goes on. If not, its action is ignored, and it observes and earns 0."""
        active: NDArray[np.bool_] = self._arrays.active[0].copy()
        return active

    @property
    def episode_seed(self) -> int:
        """The seed with which `reset` begins this same episode."""
        return int(self._arrays.episodes["seed"][0])

    @uninterruptible
    def reset(self, seed: int | None = None) -> NDArray[np.float32]:
        """Begin an episode, and give the first observations. With no seed, it follows from the last one."""
        if seed is not None:
            seed_worlds(self._arrays.episodes, seed)
        runner = self._runner
        runner.sim.restore(self._task.start)
        runner.run(runner.begin)
        runner.run(runner.judge)
        return self._arrays.step(0).observations

    def step(self, actions: ArrayLike) -> Step:
        """Act for `ticks_per_step` ticks."""
        acted = self.active
        if not acted.any():
            raise UsageError("The episode is over. Call `reset`.")
        self._arrays.set_actions(actions, 0, self.action_names)
        runner = self._runner
        runner.run(runner.act)
        runner.sim.step(int(self._task.ticks_to_run(runner.sim.tick)))
        runner.run(runner.judge)
        if self._reward_function:
            self._arrays.rewards[0] += self._call_reward_function() * acted
        return self._arrays.step(0)

    def state(self) -> NDArray[np.float32]:
        """All that a critic might see: a row of `state_names` for each character that was there at the start."""
        self._runner.run(self._runner.write_state)
        return self._arrays.state.reshape(-1, len(STATE_COLUMNS)).copy()

    def render(self) -> NDArray[np.uint8]:
        """A picture of the whole level from above, as rows of RGB pixels."""
        return self._renderer.render()

    @cached_property
    def _renderer(self) -> FrameRenderer:
        return FrameRenderer(self.sim)

    def _attach(self, sim: Simulation, threads: int = 1) -> None:
        self._arrays = Arrays(1, self._task.shape)
        self._runner = Runner(self._task, sim, self._arrays, threads)
        self._learners = sim.crowd(self._task.learners)

    def _another(self) -> "Environment":
        """One more with the same options, to copy a world into."""
        other = object.__new__(type(self))
        vars(other).update({name: value for name, value in vars(self).items() if name != "_renderer"})
        other._attach(self._task.another_simulation())
        return other

    def _call_reward_function(self) -> NDArray[np.float64]:
        assert self._reward_function
        return batch_arguments.as_numbers(self._reward_function(self), "reward", len(self))


def check_option_names(options: Mapping[str, object]) -> None:
    """Refuse a keyword that `Environment` does not take."""
    known = signature(Environment).parameters.keys() - {"scenario"}
    if unknown := sorted(options.keys() - known):
        raise UsageError(f"There is no option {unknown[0]!r}. {did_you_mean(unknown[0], known)}")
