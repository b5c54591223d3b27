"""A seeded link within one process, which delays, drops, repeats and reorders. Its time is the server's ticks."""

import heapq
import random
from collections.abc import Iterable, Mapping

from warband.ecs import System
from warband.errors import UsageError
from warband.net.client import Client
from warband.net.protocol.handshake import Hello, parse_ticket
from warband.net.server import Server
from warband.net.transport.congestion import CongestionControl
from warband.simulation.feature import Feature

_JOIN_TIMEOUT = 60.0  # simulated seconds
_OVERHEAD = 20  # bytes that QUIC adds to a message, on average


class FaultyLink:
    """Joins clients to a server with no socket, so that the same seed and steps give the same run.

    Each message takes half of `round_trip` seconds and up to `jitter` more, which reorders them. Of the datagrams, the
    share `loss` never arrive and the share `repeats` arrive twice. A lost reliable message takes a round trip longer,
    and holds up those behind it. The four may be changed at any time. The congestion control is that of a real
    connection, so less is sent as the link gets worse.
    """

    round_trip: float
    jitter: float
    loss: float
    repeats: float

    def __init__(
        self,
        server: Server,
        *,
        round_trip: float = 0.0,
        jitter: float = 0.0,
        loss: float = 0.0,
        repeats: float = 0.0,
        seed: int = 0,
    ) -> None:
        if not (0 <= round_trip <= 10 and 0 <= jitter <= 10 and 0 <= loss <= 1 and 0 <= repeats <= 1):
            raise UsageError("Give `round_trip` and `jitter` from 0 to 10 s, and `loss` and `repeats` from 0 to 1.")
        self.round_trip = round_trip
        self.jitter = jitter
        self.loss = loss
        self.repeats = repeats
        self._server = server
        self._random = random.Random(seed)

    def connect(
        self,
        *,
        features: Iterable[Feature] = (),
        systems: Mapping[str, Iterable[System]] | None = None,
        ticket: str | None = None,
    ) -> Client:
        """As `warband.net.connect`. It steps the server until the client has joined."""
        hello = Hello(self._server._token, parse_ticket(ticket))
        return Client(self._open(), hello, features, systems, _JOIN_TIMEOUT, self._server.step)

    def cut(self, client: Client) -> None:
        """Lose a client's connection, as if the network had failed."""
        client._link.close("The link was cut.")

    def _open(self) -> "_FaultyEnd":
        near, far = _FaultyEnd(self), _FaultyEnd(self)
        near.peer = far
        far.peer = near
        self._server._add_connection(far)
        return near


class _FaultyEnd:
    """One end of a simulated connection, as a `Link`."""

    peer: "_FaultyEnd"
    broke_limit = False

    def __init__(self, link: FaultyLink) -> None:
        self.closed: str | None = None
        self.bytes_in = self.bytes_out = 0
        self._link = link
        self._sent = 0
        self._stream_clear_at = 0.0
        self._incoming: list[tuple[float, int, bytes]] = []  # a heap, by the time of arrival
        self._congestion = CongestionControl()
        self._outcomes: list[tuple[float, float, int, bool]] = []  # a heap: when it is known, when sent, size, is lost

    def clock(self) -> float:
        return self._link._server._step_count / self._link._server.sim.tick_rate

    def allowance(self) -> int:
        self._report_outcomes()
        return self._congestion.allowance(self.clock())

    def _report_outcomes(self) -> None:
        now = self.clock()
        while self._outcomes and self._outcomes[0][0] <= now + 1e-9:
            known_at, sent_at, size, is_lost = heapq.heappop(self._outcomes)
            if is_lost:
                self._congestion.on_lost(size, sent_at)
            else:
                self._congestion.on_acked(size, sent_at, known_at)
                self._congestion.on_rtt(known_at - sent_at, known_at)

    def send(self, message: bytes, *, reliable: bool) -> None:
        link = self._link
        draw = link._random.random
        self._report_outcomes()
        self.bytes_out += len(message)
        arrival = self._draw_arrival_time()
        is_lost = draw() < link.loss
        self._congestion.on_sent(size := len(message) + _OVERHEAD, self.clock())
        heapq.heappush(self._outcomes, (arrival + link.round_trip / 2, self.clock(), size, is_lost))
        if reliable:
            while is_lost and arrival < self.clock() + _JOIN_TIMEOUT / 10:
                arrival += max(link.round_trip, 0.01)
                is_lost = draw() < link.loss
            self._stream_clear_at = max(arrival, self._stream_clear_at)
            self._deliver_at(self._stream_clear_at, message)
        elif not is_lost:
            self._deliver_at(arrival, message)
            if draw() < link.repeats:
                self._deliver_at(self._draw_arrival_time(), message)

    def flush(self) -> None:
        """Nothing is buffered."""

    def receive(self) -> list[bytes]:
        messages = []
        now = self.clock() + 1e-9
        while self._incoming and self._incoming[0][0] <= now:
            messages.append(heapq.heappop(self._incoming)[2])
        self.bytes_in += sum(map(len, messages))
        return messages

    def close(self, reason: str) -> None:
        self.closed = self.peer.closed = self.closed or reason

    def _draw_arrival_time(self) -> float:
        return self.clock() + self._link.round_trip / 2 + self._link.jitter * self._link._random.random()

    def _deliver_at(self, arrival: float, message: bytes) -> None:
        self._sent += 1
        if not self.closed:
            heapq.heappush(self.peer._incoming, (arrival, self._sent, message))
