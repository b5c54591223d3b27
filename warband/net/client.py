"""A client: one character, predicted at once, among others that are shown a moment late."""

import math
import time
from collections.abc import Callable, Iterable, Mapping
from itertools import islice
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from warband.adapters.poses import Poses, all_poses, blended, poses_of
from warband.adapters.stepping import check_frame
from warband.components.body import Transform
from warband.components.intent import Intent
from warband.content import Names
from warband.ecs import System, World
from warband.ecs.entities import as_ids
from warband.errors import EntityError, KernelError, NetworkError, UsageError
from warband.net import handshake
from warband.net.address import Address, quic
from warband.net.estate import State, owned_by
from warband.net.fragments import Joiner
from warband.net.inputs import PER_DATAGRAM, SPARE, Input, encode_inputs
from warband.net.link import LEFT, Link
from warband.net.news import Newsdesk, decode_events
from warband.net.prediction import Prediction
from warband.net.replica import Replica, give_up_authority
from warband.net.statistics import Meter, Statistics
from warband.net.terms import Terms
from warband.net.view_updates import ViewReceiver, ViewUpdate
from warband.net.views import Reel, View
from warband.net.wire import Kind, MalformedError, as_rows
from warband.simulation.characters import Character
from warband.simulation.events import readable
from warband.simulation.feature import Feature
from warband.simulation.saves.setup import unpack_setup
from warband.simulation.simulation import Simulation

_VIEWS_BEHIND = 2  # the others are shown this many views late, so that one may be lost
_LONGEST_VIEW_GAP = 0.2  # seconds. On a path that carries fewer views, they are shown later, up to a point
_SEEN_STEPS = 32  # in a tick, for the time on show in an input. Its low bits would not compress
_MAX_CATCH_UP = 0.25  # seconds of ticks in one frame
_PACING = 0.02  # the share by which `advance` runs fast or slow, to keep a few inputs spare on the server
_SMOOTHING = 0.1  # seconds in which the drawn body makes up most of a correction
_FURTHEST_SMOOTHED = 2.0  # metres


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
    address = Address.parse(url)
    if not (isinstance(timeout, int | float | np.number) and timeout > 0):
        raise UsageError(f"`timeout` is {timeout!r:.60}. Give a number of seconds above 0.")
    hello = handshake.Hello(address.token, handshake.ticket_from(ticket))
    return Client(quic().dial(address, timeout), hello, features, systems, timeout, lambda: time.sleep(0.002))


class Client:
    """What `connect` gives. Close it, or use it in a `with` block. Once the link is lost, it raises `NetworkError`."""

    def __init__(
        self,
        link: Link,
        hello: handshake.Hello,
        features: Iterable[Feature],
        systems: Mapping[str, Iterable[System]] | None,
        timeout: float,
        wait: Callable[[], object],
    ) -> None:
        self._link, self._joiner = link, Joiner()
        self._state: State | None = None  # the newest
        self._seen = -math.inf  # the server's tick at which the others are shown
        self._round_trip, self._due, self._lag = 0.0, 0.0, np.zeros(3)
        self._before: Poses | None = None  # as the latest tick began; kept only once someone draws
        try:
            link.send(hello.encode(), reliable=True)
            welcome = handshake.Welcome.decode(self._await(timeout, wait)[0])
            self._ticket = welcome.ticket
            self._build(unpack_setup(welcome.setup, features), systems or {})
            link.send(handshake.ready(self._terms.digest()), reliable=True)
            while not (self._state and self._reel.views):
                self._take(self._await(timeout, wait))
            self._replica.pose(self._show_others())
        except BaseException:
            link.close("The client could not join.")
            raise
        self._character: Character = self._sim.character(self._prediction.character)

    @property
    def character(self) -> Character:
        """Steer it, press its buttons and make its mount requests. Any other change to it is soon undone."""
        return self._character

    @property
    def sim(self) -> Simulation:
        """The level, the content, and what this client can see, with the server's ids. Read it, but do not step it."""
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
    def blend(self) -> float:
        """How far the host's time is into the next tick, from 0 to 1."""
        return self._due

    @property
    def statistics(self) -> Statistics:
        made, link = self._prediction, self._link
        return Statistics(
            made.corrections,
            made.total_error / max(made.corrections, 1),
            made.largest_error,
            made.rollbacks,
            made.replayed_ticks,
            self._round_trip,
            link.bytes_in,
            link.bytes_out,
            *self._meter.rates(),
            self._news.dropped,
        )

    def step(self) -> None:
        """One tick, without waiting. A client that is two seconds ahead of the server's word stands still instead."""
        self._news.clear()
        self._tick()
        self._due = 1.0

    def advance(self, seconds: float) -> int:
        """Run the ticks that a frame of this length makes due, and say how many. It keeps pace with the server."""
        check_frame(seconds)
        spare = self._state.progress.spare if self._state else SPARE
        pace = 1 + _PACING * ((spare < 1) - (spare > SPARE))
        ticks, self._due = divmod(self._due % 1 + min(seconds, _MAX_CATCH_UP) * self._terms.tick_rate * pace, 1)
        self._news.clear()
        for _ in range(int(ticks)):
            self._tick()
        return int(ticks)

    def events(self, name: str) -> np.recarray[Any, Any]:
        """The events of this name from the last `step` or `advance`. Each is given once."""
        label = self._event_names.row(name)
        return readable(self._terms.events[label].report, self._sim._context, self._news.records(label))

    def poses(self, ids: ArrayLike | None = None) -> Poses:
        """Positions and yaws for drawing, of these entities or of all. They are smooth, through corrections too."""
        now = all_poses(self.world) if ids is None else poses_of(self.world, as_ids(ids))
        self._before = self._before or all_poses(self.world)
        drawn = blended(self._before, now, self._due, np.empty(0, np.int64))
        jumped = np.linalg.norm(now.positions - drawn.positions, axis=1) > _FURTHEST_SMOOTHED
        is_own = np.isin(now.ids, owned_by(self.world, self._terms, self._prediction.character))
        positions = np.where(jumped[:, None], now.positions, drawn.positions) + self._lag * is_own[:, None]
        return Poses(now.ids, positions, drawn.yaws)

    def close(self, *, leave: bool = True) -> None:
        """Unless it is to `leave`, the character stays for a while, for a client that has its `ticket`."""
        self._link.close(LEFT if leave else "The client means to come back.")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _build(self, sim: Simulation, systems: Mapping[str, Iterable[System]]) -> None:
        self._sim, self._terms = sim, Terms(sim)
        for stage, members in systems.items():
            for system in members:
                sim.add_system(system, stage)
        give_up_authority(sim, self._terms)
        self._event_names = Names("event", [each.name for each in self._terms.events])
        self._replica, self._news = Replica(sim.world, self._terms), Newsdesk(sim.world, self._terms)
        self._prediction = Prediction(sim, self._terms, self._replica, self._news)
        self._reel, self._meter = Reel(self._terms, 1.0), Meter(self._link, self._terms.tick_rate)
        self._views = ViewReceiver(self._terms)
        self._view_gap = float(self._terms.send_every)  # ticks between views, lately
        self._until_resend = 0  # ticks until all unacknowledged inputs are sent again

    def _await(self, timeout: float, wait: Callable[[], object]) -> list[bytes]:
        link = self._link
        link.flush()
        since, bytes_in = link.clock(), link.bytes_in
        while not (messages := self._receive()):
            if link.bytes_in > bytes_in + 1000:  # more than keeps a connection alive: a long message is on its way
                since, bytes_in = link.clock(), link.bytes_in
            if link.clock() - since > timeout:
                raise NetworkError(f"The server did not answer within {timeout:g} s. Check that it is being stepped.")
            wait()
        return messages

    def _receive(self) -> list[bytes]:
        if self._link.closed:
            raise NetworkError(f"The connection is closed. {self._link.closed}")
        return self._link.receive()

    def _tick(self) -> None:
        prediction, world = self._prediction, self.world
        if not world.is_alive(prediction.character):
            assert self._state
            prediction.reconcile(self._state)  # the host has despawned it, which only the server can
        for request in prediction.new_requests():
            self._link.send(bytes([Kind.REQUEST, request.label]) + as_rows(request.record).tobytes(), reliable=True)
        given, stood = Input.of(world.get(prediction.character, Intent), self._terms, 0.0), self._position()
        try:
            is_newer = self._take(self._receive())
            self._smooth(stood - self._position())
            self._before = self._before and all_poses(world)
            others, may_go_on = self._show_others(), len(prediction.steps) < self._terms.most_ahead
            if may_go_on:
                prediction.predict(given._replace(seen=round(self._seen * _SEEN_STEPS) / _SEEN_STEPS), others)
            else:
                self._replica.pose(others)
                given.give(world.get(prediction.character, Intent))
        except (MalformedError, KernelError, EntityError) as error:
            self._link.close(str(error))
            raise
        self._until_resend -= 1
        if (may_go_on or is_newer) and self._link.allowance() > 0:
            self._send_inputs()
            if acknowledgement := self._views.acknowledgement():
                self._link.send(acknowledgement, reliable=False)
        self._link.flush()
        self._meter.tick()

    def _take(self, messages: list[bytes]) -> bool:
        """Tell whether there was a newer state among them."""
        before, updates = self._state, []
        for message in messages:
            whole = self._joiner.add(message) if message[:1] == bytes([Kind.FRAGMENT]) else message
            if whole and whole[0] == Kind.VIEW:
                updates.append(ViewUpdate.decode(whole, self._terms))
            elif whole is not None:
                self._read(whole)
        for view in self._views.add(updates):
            self._add_view(view)
        if self._state is None or self._state is before:
            return False
        if self._state.progress.received:
            sample = (self._prediction.sequence - self._state.progress.received + 1) / self._terms.tick_rate
            self._round_trip += (sample - self._round_trip) * (0.1 if self._round_trip else 1)
        self._prediction.reconcile(self._state)
        return True

    def _read(self, message: bytes) -> None:
        kind = message[0] if message else None
        if kind == Kind.STATE:
            state = State.decode(message, self._terms, self._replica.known())
            if self._state is None or state.progress.tick > self._state.progress.tick:
                self._state = state
        elif kind == Kind.EVENTS:
            self._news.note_told(decode_events(message, self._terms), self._prediction.character)
        else:
            raise MalformedError("a server sends no such message")

    def _add_view(self, view: View) -> None:
        terms, views = self._terms, self._reel.views
        gap = view.tick - views[-1].tick if views else terms.send_every
        self._reel.add(view)
        if gap:
            self._view_gap += (min(gap, _LONGEST_VIEW_GAP * terms.tick_rate) - self._view_gap) * 0.1
            self._follow(view.tick - max(_VIEWS_BEHIND * terms.send_every, 1.5 * self._view_gap))

    def _follow(self, wanted: float) -> None:
        """Ease the time at which the others are shown towards where it should be. It never runs backwards."""
        error = wanted - 1 - self._seen
        self._seen = wanted - 1 if error > self._terms.tick_rate / 4 else self._seen + max(error * 0.1, -0.5)

    def _show_others(self) -> Poses:
        self._seen = min(self._seen + 1, self._reel.views[-1].tick)
        view, poses = self._reel.at(self._seen)
        self._replica.show(view)
        return poses

    def _position(self) -> np.ndarray[Any, Any]:
        return np.array(tuple(self.world.get(self._prediction.character, Transform).position))

    def _smooth(self, correction: np.ndarray[Any, Any]) -> None:
        self._lag = (self._lag + correction) * math.exp(-2 / (_SMOOTHING * self._terms.tick_rate))
        if not np.linalg.norm(self._lag) <= _FURTHEST_SMOOTHED:
            self._lag = np.zeros(3)

    def _send_inputs(self) -> None:
        """All that the server is not known to have, so that a lost datagram costs one tick and no round trip."""
        assert self._state
        prediction = self._prediction
        first = max(self._state.progress.received, prediction.used) + 1
        inputs = [step.given for step in islice(prediction.steps, first - prediction.used - 1, None)]
        starts = list(range(0, len(inputs), PER_DATAGRAM))
        if self._until_resend <= 0:
            self._until_resend = self._terms.send_every
        elif len(starts) > 2:  # a long backlog is repeated whole only now and then, to keep to the server's limit
            starts = [len(inputs) - PER_DATAGRAM]
        for start in starts:
            self._link.send(encode_inputs(first + start, inputs[start : start + PER_DATAGRAM]), reliable=False)
