"""A fixed time step for frames of any length. It needs nothing from the host but the length of its frame."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from warband.adapters.id_lookup import find_rows
from warband.adapters.poses import Poses, all_poses, interpolate_poses, poses_of
from warband.components.body import Transform
from warband.components.movement import Placed
from warband.ecs import Schedule, World
from warband.ecs.storage.entities import Ids, as_ids
from warband.errors import UsageError, did_you_mean

if TYPE_CHECKING:
    from warband.simulation.members.results import Records
    from warband.simulation.simulation import Simulation

_NUMBER = (int, float, np.number)
_TICK_EPSILON = 1e-6  # of a tick: sixty frames of 1/60 s must make sixty ticks


class _EventCursor(NamedTuple):
    tick: int
    counts: dict[str, int]  # of each event, since the start


class Stepper:
    """Drives a `Simulation`, or a `World` with its `Schedule`.

    A bare world ticks at `tick_rate`, or with None once a frame for as long as the frame; `events` names its event
    classes. A frame runs at most `max_catch_up` seconds of ticks. The rest is dropped, so that a game that cannot keep
    up slows down and does not fall ever further behind.
    """

    def __init__(
        self,
        subject: "Simulation | World",
        schedule: Schedule | None = None,
        *,
        tick_rate: int | None = None,
        events: Mapping[str, type] | None = None,
        max_catch_up: float = 0.25,
    ) -> None:
        if not (isinstance(max_catch_up, _NUMBER) and max_catch_up > 0):
            raise UsageError(f"max_catch_up={max_catch_up!r} is not possible. Give seconds, more than 0.")
        self._backend = _make_backend(subject, schedule, tick_rate, events)
        self._max_catch_up = max_catch_up
        self._accumulator = 0.0  # in ticks; less than 1 between frames
        self._ticks_run = 0
        self._dropped = 0.0
        self._previous_poses: Poses | None = None  # as the latest tick began; kept only once someone draws
        self._placed_before = 0
        self._posed_tick = 0  # the world's tick for which those two hold

    @property
    def world(self) -> World:
        return self._backend.world

    @property
    def event_names(self) -> tuple[str, ...]:
        return self._backend.event_names

    @property
    def blend(self) -> float:
        """How far the host's time is into the next tick, from 0 to 1."""
        return max(self._accumulator, 0.0) if self._backend.tick_rate else 1.0

    @property
    def dropped_seconds(self) -> float:
        """The host's time that was never simulated, as frames were too long."""
        return self._dropped

    def advance(self, seconds: float) -> int:
        """Run the ticks that a frame of this length makes due, and say how many. A press waits for the first."""
        check_frame_seconds(seconds)
        rate = self._backend.tick_rate
        used = min(float(seconds), max(self._max_catch_up, 1 / rate) if rate else self._max_catch_up)
        self._dropped += seconds - used
        due = self._accumulator + used * rate if rate else 1.0
        ticks = int(due + _TICK_EPSILON)
        self._ticks_run = ticks
        self._accumulator = due - ticks
        dt = 1 / rate if rate else used
        if ticks and self._previous_poses is None:
            self._backend.run(ticks, dt, keep_events=False)
        elif ticks:
            self._backend.run(ticks - 1, dt, keep_events=False)
            self._store_previous_poses()
            self._backend.run(1, dt, keep_events=True)
            self._posed_tick = self.world.tick
        return ticks

    def events(self, name: str) -> "Records":
        """The events of the latest frame. There are none if it ran no tick."""
        events = self._backend.events(name)
        return events if self._ticks_run else events[:0].view(np.recarray)

    def _event_cursor(self) -> _EventCursor:
        return _EventCursor(self.world.tick, {name: self._backend.event_count(name) for name in self.event_names})

    def _events_since(self, cursor: _EventCursor, name: str) -> Sequence[np.record]:
        """The events sent outside any tick, as `learn` does. There are none if the host has run ticks itself."""
        new = self._backend.event_count(name) - cursor.counts[name] if cursor.tick == self.world.tick else 0
        return list(self._backend.events(name)[-new:]) if new > 0 else ()

    def poses(self, ids: ArrayLike | None = None) -> Poses:
        """Positions and yaws for drawing, of these bodies or of all. They lag by one tick, and are smooth."""
        now = all_poses(self.world) if ids is None else poses_of(self.world, as_ids(ids))
        previous = self._previous_poses
        # The tick differs if the host has restored a snapshot, or has stepped the world itself.
        if previous is None or self._posed_tick != self.world.tick:
            previous = self._store_previous_poses()
            self._posed_tick = self.world.tick
        placed = self.world.events(Placed)["who"]
        on_latest_tick = self.world.event_count(Placed) - self._placed_before
        teleported = placed[max(len(placed) - on_latest_tick, 0) :]
        return interpolate_poses(previous, now, self.blend, teleported)

    def _displace(self, ids: Ids, fields: Mapping[str, NDArray[np.floating]]) -> None:
        """Write fields of `Transform`. The previous pose moves as far, so that the change is drawn at once."""
        before = poses_of(self.world, ids)
        self.world.write(ids, Transform, **fields)
        if previous := self._previous_poses:
            after = poses_of(self.world, ids)
            rows, found = find_rows(ids, previous.ids)
            previous.positions[rows[found]] += (after.positions - before.positions)[found]
            previous.yaws[rows[found]] += (after.yaws - before.yaws)[found]

    def _store_previous_poses(self) -> Poses:
        self._previous_poses = all_poses(self.world)
        self._placed_before = self.world.event_count(Placed)
        return self._previous_poses


def check_frame_seconds(seconds: float) -> None:
    if not (isinstance(seconds, _NUMBER) and 0 <= seconds < math.inf):
        raise UsageError(f"A frame cannot last {seconds!r}. Give its length in seconds, 0 or more.")


class _SimulationBackend:
    def __init__(self, simulation: "Simulation") -> None:
        self._simulation = simulation
        self.world = simulation.world
        self.events = simulation.events
        self.tick_rate = simulation.tick_rate
        self.event_names = tuple(simulation.event_counts())

    def run(self, ticks: int, dt: float, keep_events: bool) -> None:
        self._simulation.step(ticks, keep_events=keep_events)

    def event_count(self, name: str) -> int:
        return self.world.event_count(self._simulation._reports[name].event)


class _WorldBackend:
    def __init__(self, world: World, schedule: Schedule, tick_rate: int | None, events: Mapping[str, type]) -> None:
        self.world = world
        self._schedule = schedule
        self.tick_rate = tick_rate
        self._events = dict(events)
        self.event_names = tuple(events)
        for cls in events.values():
            world.event_count(cls)  # refuses a class that is no event
        schedule.prepare(world)

    def run(self, ticks: int, dt: float, keep_events: bool) -> None:
        self._schedule.run(self.world, dt, ticks, keep_events=keep_events)

    def event_count(self, name: str) -> int:
        return self.world.event_count(self._events[name])

    def events(self, name: str) -> "Records":
        if name not in self._events:
            raise UsageError(f"No event is named {name!r} in `events`. {did_you_mean(name, self._events)}")
        return self.world.events(self._events[name]).view(np.recarray)


def _make_backend(
    subject: object, schedule: Schedule | None, tick_rate: int | None, events: Mapping[str, type] | None
) -> _SimulationBackend | _WorldBackend:
    if isinstance(subject, World):
        if not isinstance(schedule, Schedule):
            raise UsageError(f"A World needs the Schedule that runs it, not {schedule!r}. Pass that second.")
        if tick_rate is not None and not (type(tick_rate) is int and 0 < tick_rate <= 10_000):
            raise UsageError(f"tick_rate={tick_rate!r} is not possible. Give a whole number from 1 to 10,000, or None.")
        return _WorldBackend(subject, schedule, tick_rate, events or {})
    from warband.simulation.simulation import Simulation  # a bare world does without the gameplay

    if not isinstance(subject, Simulation):
        raise UsageError(f"{subject!r:.60} cannot be stepped. Pass a Simulation, or a World and its Schedule.")
    if any(each is not None for each in (schedule, tick_rate, events)):
        raise UsageError("A Simulation has its own schedule, tick rate and events. Leave those arguments out.")
    return _SimulationBackend(subject)
