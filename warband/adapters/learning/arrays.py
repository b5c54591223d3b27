"""The arrays through which actions go into the worlds and results come out, as Python and as systems see them."""

from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from warband.ecs import Mut, Span, bundle, dtype_of, f32, jit, resource, struct
from warband.ecs.batch.worker_loop import WorldIndex
from warband.errors import UsageError
from warband.kernel.primitives import writable
from warband.spatial.arrays import as_span

T = TypeVar("T")


class Step(NamedTuple):
    """The result of a step, with a row for each learner; in a `VectorEnvironment`, for each world and learner."""

    observations: NDArray[np.float32]
    rewards: NDArray[np.float32]
    terminated: NDArray[np.bool_]  # it has died or left, or a stop rule has ended the episode
    truncated: NDArray[np.bool_]  # the scenario's `ticks` ran out first


class Shape(NamedTuple):
    """The sizes of one world's rows."""

    learners: int
    actions: int  # numbers for each learner, as is the next
    observations: int
    state: int  # numbers for the whole world

    @property
    def bytes(self) -> int:
        return 4 * (self.learners * (self.actions + self.observations + 2) + self.state)


@struct
class Episode:
    """That which a world is in."""

    seed: int = 0
    next_seed: int = 0
    tick: int = 0
    is_new: bool = False  # from its beginning until its first observations are made


@resource(scratch=True)
class ArraySpans:
    """The `Arrays`, flat."""

    learner_count: int
    action_count: int
    observation_count: int
    state_count: int
    episodes: Span[Episode]
    actions: Span[f32]
    observations: Span[f32]
    rewards: Span[f32]
    active: Span[bool]
    terminated: Span[bool]
    state: Span[f32]


@bundle
class WorldRows:
    """One world's rows of the arrays. No other world writes them, and a system for each learner writes only its own."""

    _spans: ArraySpans
    _world: WorldIndex

    @jit
    def episode(self) -> Mut[Episode]:
        return writable(self._spans.episodes)[self._world.value]

    @jit
    def action(self, learner: int) -> Span[f32]:
        return _row(self._spans.actions, self._flat_row(learner), self._spans.action_count)

    @jit
    def observation(self, learner: int) -> Span[Mut[f32]]:
        return _row(self._spans.observations, self._flat_row(learner), self._spans.observation_count)

    @jit
    def observations(self) -> Span[Mut[f32]]:
        spans = self._spans
        return _row(spans.observations, self._world.value, spans.learner_count * spans.observation_count)

    @jit
    def rewards(self) -> Span[Mut[f32]]:
        return _row(self._spans.rewards, self._world.value, self._spans.learner_count)

    @jit
    def active(self) -> Span[Mut[bool]]:
        """Until the last system of a step, it says who has acted in that step."""
        return _row(self._spans.active, self._world.value, self._spans.learner_count)

    @jit
    def terminated(self) -> Span[Mut[bool]]:
        return _row(self._spans.terminated, self._world.value, self._spans.learner_count)

    @jit
    def state(self) -> Span[Mut[f32]]:
        return _row(self._spans.state, self._world.value, self._spans.state_count)

    @jit
    def _flat_row(self, learner: int) -> int:
        return self._world.value * self._spans.learner_count + learner


@jit
def _row(items: Span[T], row: int, width: int) -> Span[Mut[T]]:
    return writable(items)[row * width : (row + 1) * width]


class Arrays:
    """Each has a row for each world."""

    def __init__(self, worlds: int, shape: Shape) -> None:
        self._shape = shape
        self.episodes: NDArray[Any] = np.zeros(worlds, dtype_of(Episode))
        self.actions = np.zeros((worlds, shape.learners, shape.actions), np.float32)
        self.observations = np.zeros((worlds, shape.learners, shape.observations), np.float32)
        self.rewards = np.zeros((worlds, shape.learners), np.float32)
        self.active = np.zeros((worlds, shape.learners), bool)
        self.terminated = np.zeros((worlds, shape.learners), bool)
        self.state = np.zeros((worlds, shape.state), np.float32)

    def spans(self) -> ArraySpans:
        return ArraySpans(*self._shape, *(as_span(each.reshape(-1)) for each in self._all()))

    def copy_row(self, source: "Arrays", world: int) -> None:
        """Make the first row that of a world in other arrays."""
        for own, other in zip(self._all(), source._all(), strict=True):
            own[0] = other[world]

    def set_actions(self, actions: ArrayLike, worlds: int | slice, names: tuple[str, ...]) -> None:
        """Those of learners who are not active may hold anything."""
        target = self.actions[worlds]
        numbers = as_real_numbers(actions)
        wanted = f"Give finite numbers of the shape {target.shape}: {', '.join(names)}."
        if numbers is None:
            given = f"an array of {actions.dtype}" if isinstance(actions, np.ndarray) else f"{actions!r:.60}"
            raise UsageError(f"`actions` is {given}. {wanted}")
        if numbers.shape != target.shape:
            raise UsageError(f"`actions` has the shape {numbers.shape}. {wanted}")
        is_finite = np.isfinite(numbers)
        if not is_finite.all() and len(wrong := np.argwhere(~is_finite & self.active[worlds, :, None])):
            raise UsageError(f"`actions{wrong[0].tolist()}` is {numbers[tuple(wrong[0])]}. {wanted}")
        np.clip(numbers, -1, 1, out=target)

    def truncate(self, world: int) -> None:
        """End its episode, with nothing seen or earned."""
        self.observations[world] = self.rewards[world] = self.active[world] = 0

    def step(self, worlds: int | slice) -> Step:
        """A copy of the latest results."""
        terminated = self.terminated[worlds].copy()
        truncated = ~(terminated | self.active[worlds])
        return Step(self.observations[worlds].copy(), self.rewards[worlds].copy(), terminated, truncated)

    def _all(self) -> tuple[NDArray[Any], ...]:
        return self.episodes, self.actions, self.observations, self.rewards, self.active, self.terminated, self.state


def as_real_numbers(value: ArrayLike) -> NDArray[np.floating] | None:
    try:
        array = np.asarray(value)
        if array.dtype.kind not in "biufO":
            return None
        return array if array.dtype.kind == "f" else array.astype(np.float64)
    except (TypeError, ValueError, OverflowError):
        return None
