"""The client: it predicts one character, and interpolates the other entities a moment late."""

import math
import time
from collections.abc import Callable, Iterable, Mapping
from itertools import islice
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from warband.adapters.poses import Poses, all_poses, interpolate_poses, poses_of
from warband.adapters.stepper import check_frame_seconds
from warband.components.body import Transform
from warband.components.intent import Intent
from warband.content import Names
from warband.ecs import System, World
from warband.ecs.storage.entities import as_ids
from warband.errors import EntityError, KernelError, NetworkError, SaveError, UsageError
from warband.kernel import libm
from warband.net import transport
from warband.net.access.call_sender import CallSender
from warband.net.access.handles import ClientSimulation
from warband.net.protocol import handshake
from warband.net.protocol.calls import Refusal, decode_refusals
from warband.net.protocol.fragments import Reassembler
from warband.net.protocol.inputs import TARGET_SPARE, encode_datagrams
from warband.net.protocol.layouts import check_layouts, register_character_components
from warband.net.protocol.schema import Schema
from warband.net.protocol.wire import MalformedError, MessageKind, as_byte_rows, pack_uint
from warband.net.replication.events import EventReceiver, decode_events
from warband.net.replication.interpolation import InterpolationBuffer
from warband.net.replication.obstacles import ObstacleReceiver
from warband.net.replication.platform_frames import PlatformFrames, RelativePoses
from warband.net.replication.predicted_state import StateUpdate, find_owned_entities
from warband.net.replication.prediction import Prediction
from warband.net.replication.replica import Replica, give_up_authority
from warband.net.replication.view_updates import ViewReceiver, ViewUpdate
from warband.net.replication.views import View
from warband.net.statistics import Statistics, TrafficMeter
from warband.net.transport.join_url import JoinUrl
from warband.net.transport.link import CLIENT_LEFT, Link
from warband.simulation.characters import Character
from warband.simulation.events import read_events
from warband.simulation.feature import Feature
from warband.simulation.members.results import Records
from warband.simulation.saves.setup import unpack_setup
from warband.simulation.simulation import Simulation
from warband.spatial.vector_arrays import lengths_of

_INTERPOLATION_DELAY_VIEWS = 2  # the others are shown this many views late, so that one may be lost
_MAX_VIEW_GAP = 0.2  # seconds. On a path that carries fewer views, they are shown later, up to a point
_INTERPOLATION_TICK_STEPS = 32  # in a tick, for the interpolation time in an input. Its low bits would not compress
_DATAGRAMS_PER_TICK = 4  # of inputs that are sent again, on average
_MAX_CATCH_UP = 0.25  # seconds of ticks in one frame
_TIME_DILATION = 0.02  # the share by which `advance` runs fast or slow, to keep a few inputs spare on the server
_SMOOTHING_SECONDS = 0.1  # in which most of a correction is smoothed away
_MAX_SMOOTHED_DISTANCE = 2.0  # metres


def connect(
    url: str,
    *,
    features: Iterable[Feature] = (),
    systems: Mapping[str, Iterable[System]] | None = None,
    ticket: str | None = None,
    timeout: float = 30.0,
) -> "Client":
    """Join the server that gave out this URL, and wait until there is a character to play.

    No code is sent, so pass any `features` of your own that the server has, and the added `systems`, by stage, that
    are to be predicted. The `ticket` of an earlier client takes up its character. `timeout` is the seconds for which
    the server may be silent.
    """
    address = JoinUrl.parse(url)
    if not (isinstance(timeout, int | float | np.number) and timeout > 0):
        raise UsageError(f"`timeout` is {timeout!r:.60}. Give a number of seconds above 0.")
    hello = handshake.Hello(address.token, handshake.parse_ticket(ticket))
    return Client(transport.dial(address, timeout), hello, features, systems, timeout, lambda: time.sleep(0.002))


class Client:
    """A player's connection to a server, from `connect`. Once the link is lost, it raises `NetworkError`.

    Close it, or use it in a `with` block.
    """

    def __init__(
        self,
        link: Link,
        hello: handshake.Hello,
        features: Iterable[Feature],
        systems: Mapping[str, Iterable[System]] | None,
        timeout: float,
        wait: Callable[[], object],
    ) -> None:
        self._link = link
        self._reassembler = Reassembler()
        self._latest_update: StateUpdate | None = None
        self._interpolation_tick = -math.inf  # the server's tick at which the others are shown
        self._round_trip = 0.0
        self._accumulator = 0.0  # the fraction of a tick that has accumulated
        self._visual_offset = np.zeros(3)  # of the drawn body from the predicted one, after a correction
        self._previous_poses: Poses | None = None  # as the latest tick began; kept only once someone draws
        self._refusals: list[Refusal] = []
        self._has_checked_layouts = False  # since its character was spawned, which may have brought in more
        try:
            link.send(hello.encode(), reliable=True)
            welcome = handshake.Welcome.decode(self._await_messages(timeout, wait)[0])
            self._ticket = welcome.ticket
            try:
                setup = unpack_setup(welcome.setup, features)
            except SaveError as error:
                raise NetworkError(str(error)) from None
            self._build(setup, systems or {})
            check_layouts(welcome.layouts, self.world)
            if welcome.obstacles:
                self._handle_message(welcome.obstacles)
            link.send(handshake.encode_ready(self._schema.digest()), reliable=True)
            while not (self._latest_update and self._interpolation.views and self._has_checked_layouts):
                self._handle_messages(self._await_messages(timeout, wait))
            self._replica.move_proxies(self._advance_interpolation())
        except BaseException:
            link.close(CLIENT_LEFT if hello.ticket == handshake.NO_TICKET else "The client could not join.")
            raise
        self._character: Character = self._sim.character(self._prediction.character)
        self._calls.end_tick()

    @property
    def character(self) -> Character:
        """Its controls and a player's choices reach the server. Any other change raises `UsageError`."""
        return self._character

    @property
    def sim(self) -> Simulation:
        """The level, the content, and what this client can see, with the server's ids. It can only be read."""
        return self._sim

    @property
    def world(self) -> World:
        return self._sim.world

    @property
    def ticket(self) -> str:
        """A secret that lets `connect` take up this character again."""
        return self._ticket.hex()

    @property
    def event_names(self) -> tuple[str, ...]:
        return tuple(self._event_names)

    @property
    def refusals(self) -> tuple[Refusal, ...]:
        """The choices that the server turned down, as heard in the last `step` or `advance`."""
        return tuple(self._refusals)

    @property
    def blend(self) -> float:
        """How far the host's time is into the next tick, from 0 to 1."""
        return self._accumulator

    @property
    def statistics(self) -> Statistics:
        prediction = self._prediction
        link = self._link
        return Statistics(
            prediction.corrections,
            prediction.total_error / max(prediction.corrections, 1),
            prediction.largest_error,
            prediction.rollbacks,
            prediction.replayed_ticks,
            self._round_trip,
            link.bytes_in,
            link.bytes_out,
            *self._meter.rates(),
            self._events.dropped,
        )

    def step(self) -> None:
        """One tick, without waiting. A client that is two seconds ahead of the server stands still instead."""
        self._events.clear()
        self._refusals.clear()
        self._tick()
        self._accumulator = 1.0

    def advance(self, seconds: float) -> int:
        """Run the ticks that a frame of this length makes due, and say how many. It stays in step with the server."""
        check_frame_seconds(seconds)
        spare = self._latest_update.header.spare if self._latest_update else TARGET_SPARE
        time_scale = 1 + _TIME_DILATION * ((spare < 1) - (spare > TARGET_SPARE))
        elapsed = min(seconds, _MAX_CATCH_UP) * self._schema.tick_rate * time_scale
        ticks, self._accumulator = divmod(self._accumulator % 1 + elapsed, 1)
        self._events.clear()
        self._refusals.clear()
        for _ in range(int(ticks)):
            self._tick()
        return int(ticks)

    def events(self, name: str) -> Records:
        """The events of this name from the last `step` or `advance`. Each is given once."""
        type_index = self._event_names.row(name)
        return read_events(self._schema.events[type_index].report, self._sim._context, self._events.records(type_index))

    def poses(self, ids: ArrayLike | None = None) -> Poses:
        """Positions and yaws for drawing, of these entities or of all. They are smooth, through corrections too."""
        now = all_poses(self.world) if ids is None else poses_of(self.world, as_ids(ids))
        self._previous_poses = self._previous_poses or all_poses(self.world)
        drawn = interpolate_poses(self._previous_poses, now, self._accumulator, np.empty(0, np.int64))
        jumped = lengths_of(now.positions - drawn.positions) > _MAX_SMOOTHED_DISTANCE
        is_own = np.isin(now.ids, find_owned_entities(self.world, self._schema, self._prediction.character))
        positions = np.where(jumped[:, None], now.positions, drawn.positions) + self._visual_offset * is_own[:, None]
        return Poses(now.ids, positions, drawn.yaws)

    def close(self, *, leave: bool = True) -> None:
        """Unless it is to `leave`, the character stays for a while, for a client that has its `ticket`."""
        self._link.close(CLIENT_LEFT if leave else "The client means to come back.")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _build(self, sim: Simulation, systems: Mapping[str, Iterable[System]]) -> None:
        self._schema = Schema(sim)
        for stage, members in systems.items():
            for system in members:
                sim.add_system(system, stage)
        register_character_components(sim)
        give_up_authority(sim, self._schema)
        self._event_names = Names("event", [each.name for each in self._schema.events])
        self._frames = PlatformFrames(sim.world, self._schema)
        self._replica = Replica(sim.world, self._schema, self._frames)
        self._obstacles = ObstacleReceiver(sim.world, self._replica)
        self._events = EventReceiver(sim.world, self._schema)
        self._prediction = Prediction(sim, self._schema, self._replica, self._events)
        self._calls = CallSender(sim.world, self._schema, self._replica, self._prediction)
        self._sim: Simulation = ClientSimulation(sim, self._replica, self._calls)
        self._interpolation = InterpolationBuffer(self._schema, self._frames, 1.0)
        self._meter = TrafficMeter(self._link, self._schema.tick_rate)
        self._views = ViewReceiver(self._schema)
        self._view_gap = float(self._schema.send_interval)  # ticks between views, lately
        self._until_resend = 0  # ticks until all unacknowledged inputs are sent again

    def _await_messages(self, timeout: float, wait: Callable[[], object]) -> list[bytes]:
        """Block until a message comes, while joining."""
        link = self._link
        link.flush()
        since = link.clock()
        bytes_in = link.bytes_in
        while not (messages := self._receive()):
            if link.bytes_in > bytes_in + 1000:  # more than keeps a connection alive: a long message is on its way
                since = link.clock()
                bytes_in = link.bytes_in
            if link.clock() - since > timeout:
                raise NetworkError(f"The server did not answer within {timeout:g} s. Check that it is being stepped.")
            wait()
        return messages

    def _receive(self) -> list[bytes]:
        if self._link.closed:
            raise NetworkError(f"The connection is closed. {self._link.closed}")
        return self._link.receive()

    def _tick(self) -> None:
        prediction = self._prediction
        world = self.world
        if not world.is_alive(prediction.character):
            assert self._latest_update
            prediction.reconcile(self._latest_update)  # the host has despawned it, which only the server can
        for request in prediction.new_requests():
            body = as_byte_rows(request.record).tobytes() + pack_uint(request.sequence, 4)
            self._link.send(bytes([MessageKind.REQUEST, request.type_index]) + body, reliable=True)
        player_input = self._calls.read_controls()
        old_pose = self._frames.relative_poses(self._own_pose())
        try:
            is_newer = self._handle_messages(self._receive())
            # A rollback may shift the clock. The platforms then jump, and so must those who ride them.
            self._smooth_correction((self._frames.to_world(old_pose).positions - self._own_pose().positions)[0])
            if self._previous_poses:
                self._previous_poses = all_poses(world)
            proxy_poses = self._advance_interpolation()
            may_predict = len(prediction.history) < self._schema.max_inputs_ahead
            if may_predict:
                quantised = round(self._interpolation_tick * _INTERPOLATION_TICK_STEPS) / _INTERPOLATION_TICK_STEPS
                calls = self._calls.take_calls()
                prediction.predict(player_input._replace(interpolation_tick=quantised, calls=calls), proxy_poses)
            else:
                self._replica.move_proxies(proxy_poses)
                player_input.write_to(world.get(prediction.character, Intent))
        except (NetworkError, KernelError, EntityError) as error:
            self._link.close(str(error))
            raise
        self._calls.end_tick()
        self._until_resend -= 1
        if (may_predict or is_newer) and self._link.allowance() > 0:
            self._send_inputs()
            if acknowledgement := self._views.acknowledgement():
                self._link.send(acknowledgement, reliable=False)
        self._link.flush()
        self._meter.tick()

    def _handle_messages(self, messages: list[bytes]) -> bool:
        """Handle a tick's messages, and say whether a newer state update was among them."""
        before = self._latest_update
        updates = []
        for message in messages:
            whole = self._reassembler.add(message) if message[:1] == bytes([MessageKind.FRAGMENT]) else message
            if whole and whole[0] == MessageKind.VIEW:
                updates.append(ViewUpdate.decode(whole, self._schema))
            elif whole is not None:
                self._handle_message(whole)
        for view in self._views.add(updates):
            self._add_view(view)
        if self._latest_update is None or self._latest_update is before:
            return False
        if self._latest_update.header.last_received:
            sample = (self._prediction.sequence - self._latest_update.header.last_received + 1) / self._schema.tick_rate
            self._round_trip += (sample - self._round_trip) * (0.1 if self._round_trip else 1)
        self._obstacles.apply()
        self._prediction.reconcile(self._latest_update)
        return True

    def _handle_message(self, message: bytes) -> None:
        kind = message[0] if message else None
        if kind == MessageKind.STATE:
            update = StateUpdate.decode(message, self._schema, self._replica.known_types())
            if self._latest_update is None or update.header.tick > self._latest_update.header.tick:
                self._latest_update = update
        elif kind == MessageKind.EVENTS:
            self._events.add_replicated(decode_events(message, self._schema), self._prediction.character)
        elif kind == MessageKind.OBSTACLES:
            self._obstacles.add(message)
            self._obstacles.apply()
        elif kind == MessageKind.LAYOUTS:
            check_layouts(message, self.world)
            self._has_checked_layouts = True
        elif kind == MessageKind.REFUSALS:
            self._refusals += decode_refusals(message)
        else:
            raise MalformedError("a server sends no such message")

    def _add_view(self, view: View) -> None:
        schema = self._schema
        views = self._interpolation.views
        gap = view.tick - views[-1].tick if views else schema.send_interval
        self._interpolation.add(view)
        if gap:
            self._view_gap += (min(gap, _MAX_VIEW_GAP * schema.tick_rate) - self._view_gap) * 0.1
            self._ease_interpolation_tick(
                view.tick - max(_INTERPOLATION_DELAY_VIEWS * schema.send_interval, 1.5 * self._view_gap)
            )

    def _ease_interpolation_tick(self, wanted: float) -> None:
        """Ease the time at which the others are shown towards where it should be. It never runs backwards."""
        error = wanted - 1 - self._interpolation_tick
        if error > self._schema.tick_rate / 4:
            self._interpolation_tick = wanted - 1
        else:
            self._interpolation_tick += max(error * 0.1, -0.5)

    def _advance_interpolation(self) -> RelativePoses:
        """Advance the interpolation time by a tick, and give the other entities' poses at it."""
        self._interpolation_tick = min(self._interpolation_tick + 1, self._interpolation.views[-1].tick)
        view, poses = self._interpolation.sample(self._interpolation_tick)
        self._replica.apply_view(view)
        return poses

    def _own_pose(self) -> Poses:
        character = self._prediction.character
        transform = self.world.get(character, Transform)
        return Poses(
            np.array([character]), np.array([tuple(transform.position)]), np.array([transform.yaw], np.float32)
        )

    def _smooth_correction(self, correction: NDArray[np.float64]) -> None:
        """Add a correction to the visual offset, and let that decay by a tick."""
        decay = libm.exp(-2 / (_SMOOTHING_SECONDS * self._schema.tick_rate))
        self._visual_offset = (self._visual_offset + correction) * decay
        if not lengths_of(self._visual_offset) <= _MAX_SMOOTHED_DISTANCE:
            self._visual_offset = np.zeros(3)

    def _send_inputs(self) -> None:
        """Send all that the server is not known to have, so that a lost datagram costs one tick and no round trip."""
        assert self._latest_update
        prediction = self._prediction
        first = max(self._latest_update.header.last_received, prediction.last_applied) + 1
        inputs = [tick.input for tick in islice(prediction.history, first - prediction.last_applied - 1, None)]
        is_resend = self._until_resend <= 0
        if is_resend:
            self._until_resend = self._schema.send_interval
        for datagram in encode_datagrams(first, inputs, _DATAGRAMS_PER_TICK * self._schema.send_interval, is_resend):
            self._link.send(datagram, reliable=False)
