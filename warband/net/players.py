"""The server's side of its clients. A `Player` owns a character, and outlives any one `ClientConnection`."""

import math
import secrets
from collections import deque

import numpy as np

from warband.adapters.poses import Poses
from warband.components.body import Transform
from warband.components.intent import Intent
from warband.ecs import Time, internals
from warband.ecs.reflection import StructuredArray
from warband.ecs.storage.entities import Ids
from warband.errors import NetworkError, UsageError
from warband.net.access.call_receiver import CallReceiver
from warband.net.protocol import fragments
from warband.net.protocol.handshake import SECRET_SIZE
from warband.net.protocol.inputs import Input, InputQueue, decode_inputs
from warband.net.protocol.layouts import encode_layouts
from warband.net.protocol.schema import RequestSpec, Schema
from warband.net.protocol.wire import MalformedError, MessageKind, Unpacker
from warband.net.replication.event_queue import EventQueue
from warband.net.replication.events import EventBatch
from warband.net.replication.interest import InterestQuery
from warband.net.replication.interpolation import InterpolationBuffer
from warband.net.replication.obstacles import ObstacleSender
from warband.net.replication.platform_frames import PlatformFrames
from warband.net.replication.predicted_state import (
    EventsInFlight,
    StateUpdate,
    UpdateHeader,
    capture_predicted_state,
    find_owned_entities,
)
from warband.net.replication.view_updates import ViewSender
from warband.net.replication.views import Position, View
from warband.net.statistics import TrafficMeter
from warband.net.transport.link import Link
from warband.simulation.characters import Character
from warband.simulation.simulation import Simulation

_MAX_MESSAGES_PER_TICK = 8  # on average; an honest client sends up to three
_INPUT_HOLD = 0.25  # seconds for which a stick stays as it was when no input comes
_MIN_ALLOWANCE = 1600  # bytes of allowance. With less, a send would be little but the state, so it is put off
_MAX_SEND_DELAY = 0.19  # seconds


class Player:
    """A player on a server, with its character: one of `Server.players`."""

    def __init__(self, number: int, character: Character, ticket: bytes) -> None:
        self._number = number
        self._character = character
        self._ticket = ticket
        self._entity = character.id
        self._connection: ClientConnection | None = None
        self._disconnected_for = 0  # ticks

    @property
    def number(self) -> int:
        """Players are numbered from 0, as they first join."""
        return self._number

    @property
    def character(self) -> Character:
        return self._character

    @property
    def connected(self) -> bool:
        """False while its character waits for it to come back."""
        return self._connection is not None

    @property
    def bytes_per_second(self) -> tuple[float, float]:
        """From its client and to it, over the last second."""
        return self._connection.meter.rates() if self._connection else (0.0, 0.0)

    def __repr__(self) -> str:
        return f"<Player {self._number}, {'connected' if self.connected else 'away'}: character {self._entity}>"


class ClientConnection:
    """The server's state for one connection, from its first byte. A client's misuse raises `NetworkError`."""

    def __init__(self, link: Link, sim: Simulation, schema: Schema, frames: PlatformFrames, max_rewind: float) -> None:
        self.link = link
        self.meter = TrafficMeter(link, schema.tick_rate)
        self.received_at = link.clock()
        self.is_admitted = False  # its hello was accepted
        self.is_reconnecting = False  # it came with the ticket of an existing player
        self.ticket = secrets.token_bytes(SECRET_SIZE)
        self.player: Player | None = None
        self.sent_views = InterpolationBuffer(schema, frames, max_rewind)  # for lag compensation
        self.interpolation_tick = 0.0  # the tick that the client is showing
        self.new_events: list[EventBatch] = []  # since the last send
        self.obstacles = ObstacleSender(sim.world)
        self._sim = sim
        self._schema = schema
        self._inputs = InputQueue(schema)
        self._calls = CallReceiver(sim, schema, self.sent_views)
        self._requests: deque[tuple[int, RequestSpec, StructuredArray]] = deque()  # each waits for this input
        self._last_input = Input()
        self._told_type_count = 0  # of the world, when its layouts were last sent
        self._views = ViewSender(schema, frames)
        self._events = EventQueue()
        self._sent_at = -math.inf
        self._message_budget = self._max_message_budget = 4 * schema.max_inputs_ahead
        self._handled_requests = 0
        self._starved_for = 0  # ticks without an input
        self._sent_count = 0
        self._owned: list[int] = []  # the player's entities, as of the last send
        self._centre = np.zeros(3)  # of its view
        self._reach = 0.0  # of its view, in metres

    def receive(self) -> list[bytes]:
        """The messages that have arrived. Call it once a tick, as it enforces the rate limit."""
        messages = self.link.receive()
        self._message_budget = min(self._message_budget + _MAX_MESSAGES_PER_TICK, self._max_message_budget)
        self._message_budget -= len(messages)
        if self._message_budget < 0:
            raise NetworkError("The client sent messages too fast.")
        if messages:
            self.received_at = self.link.clock()
        self.meter.tick()
        return messages

    def disconnect_reason(self) -> str | None:
        """Why the connection must end although the client has broken no rule, if it must."""
        return self._events.disconnect_reason(self.link.clock())

    def handle(self, message: bytes, character: int) -> None:
        """Take a message from a client that has joined."""
        kind = message[0] if message else None
        if kind == MessageKind.INPUTS:
            self._inputs.add(*decode_inputs(message, self._schema, self._inputs.last_received))
        elif kind == MessageKind.REQUEST:
            self._handle_request(Unpacker(message[1:]), character)
        elif kind == MessageKind.VIEW_ACK:
            unpacker = Unpacker(message[1:])
            self._views.acknowledge(unpacker.read_uint(4))
            unpacker.expect_end()
        else:
            raise MalformedError("a player sends no such message")

    def apply_input(self, character: int) -> None:
        """Give the character this tick's input, after its calls and requests."""
        world = self._sim.world
        player_input = self._inputs.take()
        if player_input and player_input.calls:
            self._calls.run(player_input.calls, character)
        while self._requests and self._requests[0][0] <= self._inputs.last_applied:
            _, spec, record = self._requests.popleft()
            spec.send(world, record)
            self._handled_requests += 1
        intent = world.get(character, Intent)
        if player_input:
            held_by_order = intent.held & ~self._last_input.held if player_input.yields_stick else 0  # a crouch, say
            player_input.write_to(intent)
            if held_by_order:
                intent.held |= held_by_order
            self._last_input = player_input
            self.interpolation_tick = player_input.interpolation_tick
            self._starved_for = 0
            return
        self.interpolation_tick += 1
        self._starved_for += 1
        if self._starved_for > _INPUT_HOLD * self._schema.tick_rate:
            release_controls(intent)

    def is_due(self, tick: int) -> bool:
        """Whether to send on this tick. Players are staggered, so that no tick has to serve them all."""
        assert self.player
        return not self._sent_count or (tick + self.player.number) % self._schema.send_interval == 0

    def begin_update(self, character: int, interest: InterestQuery, radius: float, max_in_view: int) -> Poses | None:
        """Queue the new events, and give the interest set; or None if the path has no room for an update.

        Nothing is made unless it can leave at once, so no state or view waits behind an older one.
        """
        world = self._sim.world
        now = self.link.clock()
        owned = find_owned_entities(world, self._schema, character)
        centre = self._centre = np.array(tuple(world.get(character, Transform).position))
        needed = _MIN_ALLOWANCE if now - self._sent_at < _MAX_SEND_DELAY else 1
        poses = None
        if not self._sent_count or self.link.allowance() >= needed:
            poses, self._reach = interest.find(centre, owned, radius, max_in_view, self._reach)
        self._queue_events(owned, centre, now)
        return poses

    def send_update(self, view: View, in_flight: EventsInFlight, obstacles: StructuredArray, players: Ids) -> None:
        """Send the predicted state, then as much of the obstacles, the events and the view as the path has room for."""
        world = self._sim.world
        now = self.link.clock()
        allowance = self.link.allowance()
        inputs = self._inputs
        time = world.resource(Time)
        header = UpdateHeader(
            time.tick, time.seconds, inputs.last_applied, inputs.last_received, inputs.spare, self._handled_requests
        )
        predicted = capture_predicted_state(world, self._schema, self._owned)
        state = StateUpdate(header, predicted, in_flight.for_entities(predicted.ids)).encode()
        if (type_count := internals.type_count(world)) != self._told_type_count:
            self._told_type_count = type_count
            self.link.send(encode_layouts(world), reliable=True)
        if refusals := self._calls.take_refusals():
            self.link.send(refusals, reliable=True)
        self._send(state)
        budget = max(allowance - len(state), len(state))  # so that a large state does not shut out the rest
        if changes := self.obstacles.take(obstacles, budget // 2):
            self.link.send(changes, reliable=True)
            budget -= min(len(changes), budget // 2)

        self.sent_views.add(view._replace(shown=view.shown[:, self._schema.platform_start :].copy()))
        event_budget = budget - min(self._views.estimate_size(view), budget // 3)
        if events := self._events.take(event_budget, inputs.last_applied, now):
            self.link.send(events, reliable=True)
            budget -= len(events)
        for update in self._views.encode_updates(view, self._centre, players, budget):
            self._send(update)
        self.link.flush()
        self._sent_at = now

    def _queue_events(self, owned: list[int], centre: Position, now: float) -> None:
        if self.new_events:
            batch = EventBatch.joined(self.new_events)
            essential, nearby = batch.rows_for([*{*owned, *self._owned}], centre, self._reach)
            self._events.add(essential, nearby, self._inputs.last_applied, now)
        self.new_events = []
        self._owned = owned

    def _send(self, message: bytes) -> None:
        self._sent_count += 1
        for datagram in fragments.split(message, self._sent_count):
            self.link.send(datagram, reliable=False)

    def _handle_request(self, unpacker: Unpacker, character: int) -> None:
        if (type_index := unpacker.read_uint(1)) >= len(self._schema.requests):
            raise MalformedError("there is no such request")
        if len(self._requests) >= _MAX_MESSAGES_PER_TICK * self._schema.max_inputs_ahead:
            raise NetworkError("The client sent requests without their inputs.")
        codec, check = spec = self._schema.requests[type_index]
        data = unpacker.read_bytes(codec.size)
        sequence = unpacker.read_uint(4)
        unpacker.expect_end()
        record = codec.records(codec.byte_rows(data))
        if record[codec.entity_fields[0]][0] != character:
            raise NetworkError("The client made a request for a character that is not its own.")
        if not codec.is_valid(data):
            raise MalformedError("a request has a value that its field cannot hold")
        try:
            check(self._sim._context, record[0])
        except UsageError as error:
            raise NetworkError(str(error)) from None
        self._requests.append((sequence, spec, record))


def release_controls(intent: Intent) -> None:
    intent.forward = 0.0
    intent.right = 0.0
    intent.up = 0.0
    intent.held = 0
