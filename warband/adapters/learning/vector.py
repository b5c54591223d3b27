"""Many worlds as one environment. Everything is an array with a row for each world and learner."""

from collections.abc import Callable
from os import PathLike
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray

from warband import arguments
from warband.adapters.learning.arrays import Arrays, Step
from warband.adapters.learning.environment import Environment, check_option_names
from warband.adapters.learning.episodes import seed_worlds
from warband.adapters.learning.runner import ACT, BEGIN, JUDGE, SIMULATE, WRITE_STATE, Runner
from warband.ecs.batch.host import WorldFault
from warband.ecs.batch.world_batch import WorldBatch, check_memory
from warband.ecs.schedule import MAX_THREADS
from warband.errors import KernelError, UsageError
from warband.kernel.interrupts import uninterruptible

_MAX_WORLDS = 2**62  # memory sets the real limit
_ALL = slice(None)


class WorldError(KernelError):
    """A system or a reward function has failed in some worlds of a `VectorEnvironment`. The rest have gone on."""

    worlds: list[int]
    step: Step  # what the call would have given. The episodes of those worlds are truncated


class VectorEnvironment:
    """`worlds` episodes of one scenario at once, with the options of `Environment`.

    What happens in a world depends only on the seed, its number and its own actions. One whose episode is over begins
    another on its next step, which ignores its actions and gives the first observations.
    """

    action_names: tuple[str, ...]
    observation_names: tuple[str, ...]
    state_names: tuple[str, ...] = Environment.state_names

    def __init__(self, scenario: str | PathLike[str], *, worlds: int, threads: int = 1, **options: Any) -> None:
        worlds = arguments.as_integer(worlds, "worlds", 1, _MAX_WORLDS)
        threads = min(arguments.as_integer(threads, "threads", 1, MAX_THREADS), worlds)
        check_option_names(options)
        self._window = Environment(scenario, **options)  # any one world is copied into it, for Python to look at
        self._task = task = self._window._task
        self.action_names = task.action_names
        self.observation_names = task.observation_names
        check_memory(self._window.sim.world, worlds, threads, other_bytes=2 * task.shape.bytes)
        self._arrays = Arrays(worlds, task.shape)
        runners = [Runner(task, task.another_simulation(), self._arrays) for _ in range(threads)]
        self._batch = WorldBatch([runner.as_host() for runner in runners], worlds)
        self._copy_to_window = self._copier_for(self._window)
        seed_worlds(self._arrays.episodes, None)
        self.reset()

    def __len__(self) -> int:
        return len(self._arrays.episodes)

    def __reduce__(self) -> NoReturn:
        raise UsageError("A VectorEnvironment cannot be pickled or copied. Make another, or take `copy_world`.")

    @property
    def active(self) -> NDArray[np.bool_]:
        """Whether each learner's episode goes on. If not, its action is ignored."""
        return self._arrays.active.copy()

    @property
    def episode_seeds(self) -> NDArray[np.int64]:
        """For each world, the seed with which `Environment.reset` begins the episode that it is in."""
        seeds: NDArray[np.int64] = self._arrays.episodes["seed"].copy()
        return seeds

    @uninterruptible
    def reset(self, seed: int | None = None) -> NDArray[np.float32]:
        """Begin an episode in every world, and give the first observations. With no seed, each follows its last."""
        if seed is not None:
            seed_worlds(self._arrays.episodes, seed)
        return self._results(self._advance(restarts=np.ones(len(self), bool))).observations

    @uninterruptible
    def step(self, actions: ArrayLike) -> Step:
        """Act for `ticks_per_step` ticks in every world."""
        self._arrays.set_actions(actions, _ALL, self.action_names)
        acted = self.active
        faults = self._advance(restarts=np.count_nonzero(acted, axis=1) == 0)
        if self._window._reward_function:
            acted[[fault.world for fault in faults]] = False
            for world in np.flatnonzero(acted.any(axis=1)).tolist():
                faults += self._add_own_reward(world, acted[world])
        return self._results(sorted(faults, key=lambda fault: fault.world))

    def state(self) -> NDArray[np.float32]:
        """`Environment.state` of every world."""
        self._batch.restarts[:] = False
        self._batch.ticks[:] = 0
        self._batch.ticks[:, WRITE_STATE] = 1
        if faults := self._batch.run():
            raise self._error(faults)
        return self._arrays.state.reshape(len(self), -1, len(self.state_names)).copy()

    def render(self, world: int = 0) -> NDArray[np.uint8]:
        """`Environment.render` of one world."""
        self._copy_to_window(self._checked(world))
        return self._window.render()

    def copy_world(self, world: int) -> Environment:
        """A new `Environment` that is just where one world is, to look into or to go on from."""
        world = self._checked(world)
        environment = self._window._another()
        self._copier_for(environment)(world)
        return environment

    def _checked(self, world: int) -> int:
        return arguments.as_integer(world, "world", 0, len(self) - 1)

    def _copier_for(self, environment: Environment) -> Callable[[int], None]:
        copy_state = self._batch.copier(environment._runner.as_host())
        arrays = self._arrays

        def copy(world: int) -> None:
            copy_state(world)
            environment._arrays.copy_row(arrays, world)

        return copy

    def _advance(self, restarts: NDArray[np.bool_]) -> list[WorldFault]:
        """Begin an episode in some worlds, and take a step in the others."""
        arrays = self._arrays
        self._batch.restarts[:] = restarts
        ticks = self._batch.ticks
        ticks[:, BEGIN] = restarts
        ticks[:, ACT] = ~restarts
        ticks[:, SIMULATE] = self._task.ticks_to_run(arrays.episodes["tick"]) * ~restarts
        ticks[:, JUDGE] = 1
        ticks[:, WRITE_STATE] = 0
        faults = self._batch.run()
        for fault in faults:
            arrays.truncate(fault.world)
        return faults

    def _add_own_reward(self, world: int, acted: NDArray[np.bool_]) -> list[WorldFault]:
        self._copy_to_window(world)
        try:
            self._arrays.rewards[world] += self._window._call_reward_function() * acted
        except Exception as error:
            self._arrays.truncate(world)
            return [WorldFault(world, f"Your `reward` failed with {type(error).__name__}: {error}", error)]
        return []

    def _results(self, faults: list[WorldFault]) -> Step:
        if faults:
            raise self._error(faults)
        return self._arrays.step(_ALL)

    def _error(self, faults: list[WorldFault]) -> WorldError:
        first = faults[0]
        seed = self._arrays.episodes["seed"][first.world]
        others = f"{len(faults) - 1:,} more failed too, as this error's `worlds` lists. " if faults[1:] else ""
        error = WorldError(
            f"World {first.world}, in the episode of seed {seed}: {first.description}\n{others}"
            "A world that fails begins another episode on its next step. "
            "The rest have gone on, as this error's `step` shows."
        )
        error.__cause__ = first.cause
        error.worlds = [fault.world for fault in faults]
        error.step = self._arrays.step(_ALL)
        return error
