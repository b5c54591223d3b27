"""A scenario as an environment for learning agents. Everything is an array with a row for each of them."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from os import PathLike
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from warband import arguments
from warband.adapters.observations import Observer, goal_direction_and_distance
from warband.components.goal import Goal
from warband.components.intent import Intent
from warband.content import Names, action_names
from warband.ecs import Mut, Time, component, f32, system, u64, wrap_angle
from warband.errors import UsageError
from warband.simulation import batch_arguments
from warband.simulation.characters import Crowd
from warband.simulation.feature import Feature
from warband.simulation.scenarios import Scenario
from warband.simulation.simulation import MAX_SEED, Simulation

__all__ = ["Environment", "Step"]

TURN_RATE = 2 * np.pi  # radians a second, at a full turn
FINISH_REWARD = 10.0
HEALTH_REWARD = 0.1  # for each point of damage dealt, and against each one taken


@component
class Controls:
    forward: f32 = 0.0
    right: f32 = 0.0
    turn: f32 = 0.0  # radians a second
    yaw: f32 = 0.0
    down: u64 = 0  # a bit for each action
    just_pressed: bool = False  # the buttons are yet to be pressed


@system
def apply_controls(controls: Mut[Controls], intent: Mut[Intent], time: Time) -> None:
    """Overwrite the intent. It runs last in `input`, so navigation still gives a direction but moves nobody."""
    controls.yaw = wrap_angle(controls.yaw + controls.turn * time.dt)
    intent.forward = controls.forward
    intent.right = controls.right
    intent.yaw = controls.yaw
    intent.pressed = controls.down if controls.just_pressed else u64(0)
    intent.held = controls.down
    controls.just_pressed = False


LEARNING = Feature("learning", systems={"input": [apply_controls]})


class Step(NamedTuple):
    """The result of `Environment.step`, with a row for each learner."""

    observations: NDArray[np.float32]
    rewards: NDArray[np.float32]
    terminated: NDArray[np.bool_]  # it has died or left, or a stop rule has ended the episode
    truncated: NDArray[np.bool_]  # the scenario's `ticks` ran out first


class Environment:
    """The learners are one `group` of the scenario, or all its agents. They have no brain, and the others keep theirs.

    An action is `forward`, `right`, `turn` (to the left) and then each of `buttons`, all from -1 to 1. A button is
    down when above 0. `reward(environment)` takes the place of the built-in reward.
    """

    action_names: tuple[str, ...]
    observation_names: tuple[str, ...]
    _active: NDArray[np.bool_]
    _terminated: NDArray[np.bool_]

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
        reward: Callable[["Environment"], ArrayLike] | None = None,
        threads: int = 1,
    ) -> None:
        self._ticks_per_step = arguments.as_integer(ticks_per_step, "ticks_per_step", 1, 10_000)
        if not isinstance(sight, int | float) or not 0 < sight <= 1000:
            raise UsageError(f"`sight` is {sight!r}. Give a number of metres, above 0 and at most 1,000.")
        neighbours = arguments.as_integer(neighbours, "neighbours", 0, 256)
        self._observer = Observer(neighbours, arguments.as_integer(rays, "rays", 0, 256), sight)
        if reward is not None and not callable(reward):
            raise UsageError(f"`reward` is {reward!r}. Give a function of the environment.")
        self._reward = reward
        self._threads = threads

        original = Scenario.load(scenario, agents=agents, ticks=ticks, changes=changes)
        settings = original.settings
        groups = Names("group", original.settings.group_names())
        rows = range(len(groups)) if group is None else [groups.row(group)]
        if any(settings.groups[row].rate for row in rows):
            raise UsageError("Learners must be there from the start. Choose a `group` that has no `rate`.")
        sizes = np.where([each.rate is None for each in settings.groups], settings.group_sizes(), 0)
        self._is_learner = np.repeat(np.isin(np.arange(len(groups)), rows), sizes)
        if not self._is_learner.any():
            raise UsageError(f"The group {group!r} has nobody in it. Ask for more `agents`.")
        self._changes = {**(changes or {}), **{f"groups.{row}.brain": None for row in rows}}
        self._load = partial(Scenario.load, scenario, agents=agents, ticks=ticks, extra_features=[LEARNING])
        buttons = [buttons] if isinstance(buttons, str) else list(buttons)
        self._button_bits = np.array([1 << action_names(original._content).row(each) for each in buttons], np.uint64)
        self.action_names = ("forward", "right", "turn", *buttons)
        self.observation_names = self._observer.names()
        self._seeds = np.random.default_rng(settings.seed)
        self._start(settings.seed)

    def __len__(self) -> int:
        return len(self._learners)

    @property
    def sim(self) -> Simulation:
        """The simulation of this episode. `reset` makes a new one."""
        return self._sim

    @property
    def learners(self) -> Crowd:
        """The learners, in the order of the rows. Those that have left no longer `exist`."""
        return self._learners

    @property
    def active(self) -> NDArray[np.bool_]:
        """Whether each learner's episode goes on. If not, its action is ignored, and it observes and earns 0."""
        return self._active.copy()

    def reset(self, seed: int | None = None) -> NDArray[np.float32]:
        """Begin an episode, and give the first observations. With no seed, it follows from the last one given."""
        if seed is not None:
            seed = arguments.as_integer(seed, "seed", 0, MAX_SEED)
            self._seeds = np.random.default_rng(seed)
        self._start(int(self._seeds.integers(MAX_SEED)) if seed is None else seed)
        return self._observe(self._active)

    def step(self, actions: ArrayLike) -> Step:
        """Act for `ticks_per_step` ticks."""
        if not self._active.any():
            raise UsageError("The episode is over. Call `reset`.")
        sim = self._sim
        acted = self._active
        self._write_controls(self._validate_actions(actions))
        before = self._positions(acted)
        goal_directions = np.zeros((len(self), 3))
        goal_directions[acted] = goal_direction_and_distance(sim, self._learners.id[acted])[0]
        sim.step(max(min(self._ticks_per_step, self._scenario.settings.ticks - sim.tick), 0))

        reason = self._scenario.stop_reason(sim)
        present = acted & self._learners.exists
        ended = ~self._learners.alive | (self._sum_events("kill", "victim") > 0) | (reason not in (None, "ticks"))
        self._terminated |= acted & ended
        self._active = ~self._terminated & (reason is None)
        if self._reward:
            rewards = batch_arguments.as_numbers(self._reward(self), "reward", len(self))
        else:
            rewards = ((self._positions(present) - before) * goal_directions).sum(
                axis=1
            ) * present + self._event_rewards()
        truncated = ~self._terminated & ~self._active
        return Step(self._observe(present), (rewards * acted).astype(np.float32), self._terminated.copy(), truncated)

    def _start(self, seed: int) -> None:
        scenario = self._load(changes=self._changes | {"seed": seed})
        self._scenario = scenario
        self._sim = scenario.start(self._threads)
        self._learners = self._sim.crowd()[self._is_learner]
        self._active = np.ones(len(self), bool)
        self._terminated = np.zeros(len(self), bool)
        world = self._sim.world
        ids = self._learners.id
        world.add(ids[~world.has(ids, Goal)], Goal())
        world.add(ids, Controls())
        world.write(ids, Controls, yaw=self._learners.yaw)

    def _validate_actions(self, actions: ArrayLike) -> NDArray[np.float64]:
        shape = (len(self), len(self.action_names))
        try:
            numbers = np.asarray(actions, dtype=np.float64)
        except (TypeError, ValueError):
            numbers = np.empty(0)
        if numbers.shape != shape or not np.isfinite(numbers[self._active]).all():
            raise UsageError(f"`actions` must be finite numbers of the shape {shape}: {', '.join(self.action_names)}.")
        return np.where(self._active[:, None], numbers, 0).clip(-1, 1)

    def _write_controls(self, actions: NDArray[np.float64]) -> None:
        present = self._learners.exists
        ids = self._learners.id[present]
        forward, right, turn = actions[present, :3].T
        buttons = actions[present, 3:]
        down = np.bitwise_or.reduce((buttons > 0) * self._button_bits, axis=1)
        self._sim.world.write(
            ids, Controls, forward=forward, right=right, turn=turn * TURN_RATE, down=down, just_pressed=True
        )

    def _positions(self, rows: NDArray[np.bool_]) -> NDArray[np.float64]:
        positions = np.zeros((len(self), 3))
        positions[rows] = self._learners[rows].position
        return positions

    def _event_rewards(self) -> NDArray[np.float64]:
        net_damage = self._sum_events("damaged", "source", "amount") - self._sum_events("damaged", "victim", "amount")
        finishes = self._sum_events("finished", "who") if "script" in self._sim.features else 0
        return HEALTH_REWARD * net_damage + FINISH_REWARD * finishes

    def _sum_events(self, event: str, who: str, weight: str | None = None) -> NDArray[np.float64]:
        """For each learner, the number or the sum of the last step's events that name it."""
        events = self._sim.events(event)
        ids = self._learners.id
        rows = np.searchsorted(ids, events[who]).clip(max=len(ids) - 1)
        weights = (ids[rows] == events[who]) * (events[weight] if weight else 1.0)
        return np.bincount(rows, weights, len(ids)).astype(np.float64)

    def _observe(self, rows: NDArray[np.bool_]) -> NDArray[np.float32]:
        observations = np.zeros((len(self), len(self.observation_names)), np.float32)
        if rows.any():
            observations[rows] = self._observer.observe(self._sim, self._learners[rows])
        return observations
