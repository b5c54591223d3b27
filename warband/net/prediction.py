"""Prediction: a client runs each input at once, and keeps it until the server has used it too.

When the server's state after an input is not what was predicted, the client takes that state and runs the later
inputs again, each among the others as they then stood.
"""

from collections import deque
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from warband.adapters.poses import Poses
from warband.components.body import Transform
from warband.components.intent import Intent
from warband.ecs import Point
from warband.net.estate import Estate, State, estate_of
from warband.net.inputs import Input
from warband.net.news import Newsdesk
from warband.net.replica import Replica
from warband.net.shapes import TOLERANCE
from warband.net.taps import Tap
from warband.net.terms import Terms
from warband.net.wire import MalformedError
from warband.simulation.simulation import Simulation


class Step(NamedTuple):
    given: Input
    others: Poses
    tick: int  # at its end, as are the rest
    position: Point
    estate: Estate | None  # only on the ticks that the server sends


class Request(NamedTuple):
    label: int  # its place in the terms
    record: NDArray[Any]


class Prediction:
    def __init__(self, sim: Simulation, terms: Terms, replica: Replica, news: Newsdesk) -> None:
        self._sim, self._world, self._terms, self._replica, self._news = sim, sim.world, terms, replica, news
        self.character = 0
        self.steps: deque[Step] = deque()  # those after `used`
        self.used = 0
        self.corrections, self.total_error, self.largest_error = 0, 0.0, 0.0
        self.rollbacks = self.replayed_ticks = 0
        self._settled: Step | None = None  # the step of input `used`
        self._phase = 0  # of the ticks that the server sends
        self._request_tap = Tap(sim.world, [shape for shape, _ in terms.requests])
        self._requests: deque[Request] = deque()  # that the server has not yet taken
        self._requests_taken = 0

    @property
    def sequence(self) -> int:
        """The number of the latest input."""
        return self.used + len(self.steps)

    def new_requests(self) -> list[Request]:
        """Those that the host has made since the last tick. Raises `UsageError` for one that it may not."""
        requests = [
            Request(label, records[row : row + 1])
            for label, records in self._request_tap.drain()
            for row in np.flatnonzero(records[self._terms.requests[label][0].parties[0]] == self.character)
        ]
        for request in requests:
            self._vet(request)
        self._requests += requests
        return requests

    def predict(self, given: Input, others: Poses) -> None:
        self.steps.append(self._run(given, others, self.sequence + 1, replaying=False))

    def reconcile(self, state: State) -> None:
        """Compare a state that is newer than any before with the prediction, and take it if they differ."""
        progress = state.progress
        if not (self.used <= progress.used <= self.sequence and self.character in (0, state.estate.ids[0])):
            raise MalformedError("it is about an input or a character that this client does not have")
        for _ in range(progress.used - self.used):
            self._settled = self.steps.popleft()
        while self._requests and self._requests_taken < progress.requests:
            self._requests.popleft()
            self._requests_taken += 1
        self.character, self.used = state.estate.ids[0], progress.used
        self._phase = progress.tick % self._terms.send_every
        if self._settled is None or not self._holds(self._settled, state):
            self._roll_back(state)

    def _holds(self, step: Step, state: State) -> bool:
        error = float(np.linalg.norm(state.estate.position - tuple(step.position)))
        # A mount that comes or goes moves its rider on the server's word, which is no fault of the prediction.
        if error >= TOLERANCE and (step.estate is None or _bodies(step.estate) == _bodies(state.estate)):
            self.corrections, self.total_error = self.corrections + 1, self.total_error + error
            self.largest_error = max(self.largest_error, error)
        if error >= TOLERANCE or step.estate is None or step.tick != state.progress.tick:
            return False
        return step.estate.agrees_with(state.estate, self._terms) and self._world.is_alive(self.character)

    def _roll_back(self, state: State) -> None:
        self._replica.take(state)
        self._news.roll_back(self.used)
        self._request_tap.drain()
        if self._settled:
            self.rollbacks, self.replayed_ticks = self.rollbacks + 1, self.replayed_ticks + len(self.steps)
            self._settled = self._settled._replace(position=Point(*state.estate.position), estate=None)
        for request in self._requests:
            self._vet(request)
        steps = enumerate(self.steps, self.used + 1)
        self.steps = deque(self._run(step.given, step.others, sequence, replaying=True) for sequence, step in steps)

    def _run(self, given: Input, others: Poses, sequence: int, replaying: bool) -> Step:
        world = self._world
        self._replica.pose(others)
        given.give(world.get(self.character, Intent))
        self._sim.step()
        self._news.note_predicted(sequence, self.character, replaying)
        self._request_tap.drain()  # the server's own systems will make the same ones
        is_sent = world.tick % self._terms.send_every == self._phase
        estate = estate_of(world, self._terms, self.character) if is_sent else None
        return Step(given, others, world.tick, world.get(self.character, Transform).position, estate)

    def _vet(self, request: Request) -> None:
        self._terms.requests[request.label][1](self._sim._context, request.record[0])


def _bodies(estate: Estate) -> list[int]:
    return [each.entity for each in estate.holdings if any(shape.cls is Transform for shape in each.components)]
