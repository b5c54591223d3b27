"""Client-side prediction: a client runs each input at once, and keeps it until the server has used it too.

When the server's state after an input is not what was predicted, the client rolls back: it takes that state and runs
the later inputs again, each among the other entities as they then stood.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from warband.components.body import Transform
from warband.components.intent import Intent
from warband.ecs import Point
from warband.ecs.internals import EventCapture, EventGroups, mark_events_read
from warband.ecs.reflection import StructuredArray
from warband.errors import UsageError
from warband.net.protocol.calls import Call
from warband.net.protocol.codecs import VECTOR_TOLERANCE
from warband.net.protocol.inputs import Input
from warband.net.protocol.schema import Schema
from warband.net.protocol.wire import MalformedError
from warband.net.replication.events import EventReceiver
from warband.net.replication.platform_frames import RelativePoses
from warband.net.replication.predicted_state import (
    PredictedState,
    StateUpdate,
    capture_predicted_state,
    find_owned_entities,
)
from warband.net.replication.replica import Replica
from warband.simulation.simulation import Simulation
from warband.spatial.vector_arrays import lengths_of


class PredictedTick(NamedTuple):
    """What one tick was run with, and what came of it."""

    input: Input
    proxy_poses: RelativePoses
    tick: int  # at its end, as are the rest
    position: Point
    state: PredictedState | None  # only on the ticks that the server sends


class Request(NamedTuple):
    """An event that the host has sent, to be passed to the server."""

    type_index: int  # in `Schema.requests`
    record: StructuredArray  # of length 1
    sequence: int  # of the input that it goes with


class Prediction:
    """Runs a client's ticks, and reconciles them with the server's state updates."""

    def __init__(self, sim: Simulation, schema: Schema, replica: Replica, events: EventReceiver) -> None:
        self._sim = sim
        self._world = sim.world
        self._schema = schema
        self._replica = replica
        self._events = events
        self.character = 0
        self.last_applied = 0  # the sequence number of the latest input that the server is known to have used
        self.history: deque[PredictedTick] = deque()  # the ticks after that
        self.corrections = self.rollbacks = self.replayed_ticks = 0
        self.total_error = self.largest_error = 0.0  # metres
        self._acknowledged: PredictedTick | None = None  # the tick of input `last_applied`
        self._send_phase = 0  # of the ticks that the server sends
        self._request_capture = EventCapture(sim.world, [each.codec.layout for each in schema.requests])
        self._requests: deque[Request] = deque()  # that the server has not yet taken
        self._handled_requests = 0
        self._host_events: EventGroups = []  # captured before a call, and not yet made into requests
        self.waiting_calls: list[Call] = []  # that have been run here, and are in no input yet

    @property
    def sequence(self) -> int:
        """The sequence number of the latest input."""
        return self.last_applied + len(self.history)

    def new_requests(self) -> list[Request]:
        """The requests that the host has made since the last tick. If one raises `UsageError`, none is made."""
        groups = self._host_events + self._request_capture.drain()
        self._host_events = []
        requests = [
            Request(type_index, records[at : at + 1], self.sequence + 1)
            for type_index, records in groups
            for at in range(len(records))
        ]
        try:
            for request in requests:
                self._check_request(request)
        except UsageError:
            for codec, _ in self._schema.requests:
                mark_events_read(self._world, codec.cls)
            raise
        self._requests += requests
        return requests

    @contextmanager
    def running_call(self) -> Iterator[None]:
        """Keep the events and the entities that a call makes out of the game: the server's call makes its own."""
        self._host_events += self._request_capture.drain()
        with self._replica.discarding_spawns():
            yield
        self._request_capture.drain()

    def predict(self, player_input: Input, proxy_poses: RelativePoses) -> None:
        self.history.append(self._run_tick(player_input, proxy_poses, self.sequence + 1, replaying=False))

    def reconcile(self, update: StateUpdate) -> None:
        """Compare an update that is newer than any before with the prediction, and roll back if they differ."""
        header = update.header
        if not (
            self.last_applied <= header.last_applied <= self.sequence and self.character in (0, update.state.ids[0])
        ):
            raise MalformedError("it is about an input or a character that this client does not have")
        for _ in range(header.last_applied - self.last_applied):
            self._acknowledged = self.history.popleft()
        while self._requests and self._handled_requests < header.handled_requests:
            self._requests.popleft()
            self._handled_requests += 1
        self.character = update.state.ids[0]
        self.last_applied = header.last_applied
        self._send_phase = header.tick % self._schema.send_interval
        if self._acknowledged is None or not self._verify_prediction(self._acknowledged, update):
            self._roll_back(update)

    def _verify_prediction(self, predicted: PredictedTick, update: StateUpdate) -> bool:
        """Whether the prediction can stand. If its position was wrong, that counts as a correction."""
        error = float(lengths_of(update.state.position - tuple(predicted.position)))
        # The server moves a rider when a mount comes or goes, which is no fault of the prediction.
        if error >= VECTOR_TOLERANCE and (
            predicted.state is None
            or _entities_with_transform(predicted.state) == _entities_with_transform(update.state)
        ):
            self.corrections += 1
            self.total_error += error
            self.largest_error = max(self.largest_error, error)
        if error >= VECTOR_TOLERANCE or predicted.state is None or predicted.tick != update.header.tick:
            return False
        return predicted.state.agrees_with(update.state, self._schema) and self._world.is_alive(self.character)

    def _roll_back(self, update: StateUpdate) -> None:
        self._replica.apply_state(update)
        for hook in self._schema.restore_hooks:
            hook(self._sim._context, update.state.ids)
        self._events.roll_back(self.last_applied)
        self._request_capture.drain()
        if self._acknowledged:
            self.rollbacks += 1
            self.replayed_ticks += len(self.history)
            self._acknowledged = self._acknowledged._replace(position=Point(*update.state.position), state=None)
        ticks = self.history
        self.history = deque()
        for tick in ticks:
            self._repeat_choices(map(Call.decode, tick.input.calls.splitlines()))
            self.history.append(self._run_tick(tick.input, tick.proxy_poses, self.sequence + 1, replaying=True))
        self._repeat_choices(self.waiting_calls)

    def _repeat_choices(self, calls: Iterable[Call]) -> None:
        """Make the next input's calls and requests again, after a rollback."""
        for call in calls:
            with self._replica.discarding_spawns(), suppress(UsageError):  # the server says so if it refuses too
                getattr(self._sim.character(call.entity), call.member)(**call.arguments)
        for request in self._requests:
            if max(request.sequence, self.last_applied + 1) == self.sequence + 1:
                with suppress(UsageError):
                    self._check_request(request)
                    self._schema.requests[request.type_index].send(self._world, request.record)
        self._request_capture.drain()

    def _run_tick(
        self, player_input: Input, proxy_poses: RelativePoses, sequence: int, replaying: bool
    ) -> PredictedTick:
        world = self._world
        self._replica.move_proxies(proxy_poses)
        player_input.write_to(world.get(self.character, Intent))
        self._sim.step()
        self._replica.carry_proxies(proxy_poses)
        self._events.add_predicted(sequence, self.character, replaying)
        self._request_capture.drain()  # the server's own systems will make the same ones
        is_sent = world.tick % self._schema.send_interval == self._send_phase
        state = None
        if is_sent:
            owned = find_owned_entities(world, self._schema, self.character)
            state = capture_predicted_state(world, self._schema, owned)
        return PredictedTick(
            player_input, proxy_poses, world.tick, world.get(self.character, Transform).position, state
        )

    def _check_request(self, request: Request) -> None:
        codec, check = self._schema.requests[request.type_index]
        if (owner := request.record[codec.entity_fields[0]][0]) != self.character:
            raise UsageError(f"A client may not send {codec.layout.name} for entity {owner}. Give its own character.")
        if not codec.is_valid(request.record.tobytes()):
            raise UsageError(f"A client's {codec.layout.name} has a value that cannot be sent. Give finite numbers.")
        check(self._sim._context, request.record[0])


def _entities_with_transform(state: PredictedState) -> list[int]:
    return [each.entity for each in state.entities if each.codec_for(Transform)]
