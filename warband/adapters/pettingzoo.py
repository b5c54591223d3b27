"""A scenario as a PettingZoo `ParallelEnv`. Its dictionaries cost Python work for each agent, and `arrays` does not."""

from collections.abc import Mapping
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from warband.adapters.learning.arrays import as_real_numbers
from warband.adapters.learning.environment import Environment, check_option_names
from warband.errors import UsageError, requires_extra

with requires_extra("pettingzoo", "The PettingZoo environment"):
    from gymnasium.spaces import Box
    from pettingzoo import ParallelEnv

__all__ = ["ScenarioEnv"]

Observations = dict[str, NDArray[np.float32]]
Infos = dict[str, dict[str, object]]
_Arguments = tuple[str | PathLike[str], dict[str, Any]]  # the scenario, and the keywords


class ScenarioEnv(ParallelEnv):  # type: ignore[misc]
    """An `Environment`, with the same arguments, as a `ParallelEnv`. An agent given no action releases its controls."""

    metadata: dict[str, object] = {"name": "warband_v0", "render_modes": ["rgb_array"]}  # noqa: RUF012
    render_mode: str | None
    agents: list[str]
    possible_agents: list[str]
    state_space: Box
    arrays: Environment

    def __init__(self, scenario: str | PathLike[str], *, render_mode: str | None = None, **options: Any) -> None:
        if render_mode not in (None, "rgb_array"):
            raise UsageError(f"`render_mode` is {render_mode!r}. Give 'rgb_array', or leave it out.")
        check_option_names(options)
        self._arguments = scenario, options | {"render_mode": render_mode}
        self.arrays = Environment(scenario, **options)
        self.render_mode = render_mode
        self.metadata = self.metadata | {
            "render_fps": self.arrays.sim.tick_rate / self.arrays._task.options.ticks_per_step
        }
        self.state_space = Box(-1, 1, self.state().shape, np.float32)
        self.possible_agents = [f"agent_{row}" for row in range(len(self.arrays))]
        self.agents = list(self.possible_agents)
        self._rows = {agent: row for row, agent in enumerate(self.possible_agents)}
        self._observation_space = Box(-1, 1, (len(self.arrays.observation_names),), np.float32)
        self._action_spaces: dict[str, Box] = {}  # one each, so that each can have its own seed

    def __getstate__(self) -> _Arguments:
        """A copy starts afresh from the same arguments, as those of PettingZoo's own environments do."""
        return self._arguments

    def __setstate__(self, state: _Arguments) -> None:
        scenario, options = state
        ScenarioEnv.__init__(self, scenario, **options)

    def observation_space(self, agent: str) -> Box:
        return self._observation_space

    def action_space(self, agent: str) -> Box:
        if agent not in self._action_spaces:
            self._action_spaces[agent] = Box(-1, 1, (len(self.arrays.action_names),), np.float32)
        return self._action_spaces[agent]

    def reset(self, seed: int | None = None, options: Mapping[str, object] | None = None) -> tuple[Observations, Infos]:
        observations = self.arrays.reset(seed)
        self.agents = list(self.possible_agents)
        return dict(zip(self.agents, observations, strict=True)), {agent: {} for agent in self.agents}

    def step(
        self, actions: Mapping[str, ArrayLike]
    ) -> tuple[Observations, dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        if not self.agents:
            return {}, {}, {}, {}, {}
        acted = self.agents
        rows = np.flatnonzero(self.arrays.active)
        step = self.arrays.step(self._as_array(actions))
        self.agents = [self.possible_agents[row] for row in np.flatnonzero(self.arrays.active)]
        rewards, terminated, truncated = (dict(zip(acted, each[rows].tolist(), strict=True)) for each in step[1:])
        observations = dict(zip(acted, step.observations[rows], strict=True))
        return observations, rewards, terminated, truncated, {agent: {} for agent in acted}

    def state(self) -> NDArray[np.float32]:
        """`Environment.state`, flat."""
        return self.arrays.state().ravel()

    def render(self) -> NDArray[np.uint8] | None:
        """A picture from above; or None, with no `render_mode`."""
        return self.arrays.render() if self.render_mode else None

    def _as_array(self, actions: Mapping[str, ArrayLike]) -> NDArray[np.float64]:
        if not isinstance(actions, Mapping):
            raise UsageError(f"`actions` is {actions!r:.60}. Give a dict with an action for each name in `agents`.")
        names = self.arrays.action_names
        array = np.zeros((len(self.arrays), len(names)))
        for agent, action in actions.items():
            if agent not in self._rows:
                raise UsageError(f"Unknown agent: {agent!r}. Use the names in `agents`.")
            numbers = as_real_numbers(action)
            if numbers is None or numbers.size != len(names):
                raise _bad_action(agent, action, names)
            array[self._rows[agent]] = numbers.ravel()
        for row in np.flatnonzero(~np.isfinite(array).all(axis=1) & self.arrays.active):
            raise _bad_action(self.possible_agents[row], array[row].tolist(), names)
        return array


def _bad_action(agent: str, action: object, names: tuple[str, ...]) -> UsageError:
    return UsageError(f"The action of {agent} is {action!r:.60}. Give a number for each of {', '.join(names)}.")
