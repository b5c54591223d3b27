"""Real QUIC through a relay on loopback that delays, drops and narrows.

The server, the relay and the clients run in one loop, on a clock of its own, so a busy machine changes nothing.
"""

import heapq
import random
import socket
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from itertools import count

from warband.net import client as client_module
from warband.net import connect
from warband.net.transport import endpoints, quic
from warband.net.transport.join_url import JoinUrl

POLLS_PER_TICK = 3
IP_AND_UDP_HEADER_BYTES = 28


@dataclass
class Path:
    """A network path, the same each way. Change it at any time."""

    round_trip: float = 0.0
    loss: float = 0.0
    jitter: float = 0.0
    burst: float = 1.0  # packets that are lost in a row, on average
    bandwidth: float = float("inf")  # bytes a second
    queue: float = float("inf")  # seconds that a packet may wait for the bandwidth


class Direction:
    def __init__(self, path, rng):
        self.path, self.rng = path, rng
        self.free_at = 0.0
        self.is_losing = False
        self.offered = 0

    def arrival(self, size, now):
        """None if it is lost."""
        path = self.path
        self.offered = self.offered + size
        if self.free_at - now > path.queue:
            return None
        self.free_at = max(self.free_at, now) + (size + IP_AND_UDP_HEADER_BYTES) / path.bandwidth
        if self.rng.random() < 1 / path.burst or path.loss in (0, 1):
            self.is_losing = self.rng.random() < path.loss
        return None if self.is_losing else self.free_at + path.round_trip / 2 + path.jitter * self.rng.random()


class Relay:
    """Between one client and the server."""

    def __init__(self, server_port, path, seed):
        self.socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self.socket.bind(("127.0.0.1", 0))
        self.socket.setblocking(False)
        self.up, self.down = Direction(path, random.Random(seed)), Direction(path, random.Random(-seed - 1))
        self._server = ("127.0.0.1", server_port)
        self._client = None
        self._held = []
        self._order = count()

    def forward_packets(self, now):
        with suppress(BlockingIOError, ConnectionError):
            while True:
                data, sender = self.socket.recvfrom(2048)
                if sender != self._server:
                    self._client = sender
                direction, receiver = (self.down, self._client) if sender == self._server else (self.up, self._server)
                if (arrival := direction.arrival(len(data), now)) is not None:
                    heapq.heappush(self._held, (arrival, next(self._order), data, receiver))
        while self._held and self._held[0][0] <= now:
            self.socket.sendto(*heapq.heappop(self._held)[2:])


class Network(ExitStack):
    """It stands in for the transport's `time` module and threads. `each_tick` is called before anyone steps."""

    def __init__(self, server, monkeypatch, seed=1):
        super().__init__()
        self.server = server
        self.clients = []
        self.relays = []
        self.each_tick = lambda: None
        self._seed = seed
        self._polls = 0
        self._endpoints = []
        self._joined = 0
        for module in (endpoints, quic, client_module):
            monkeypatch.setattr(module, "time", self)
        monkeypatch.setattr(endpoints.Endpoint, "start", lambda endpoint: self._endpoints.append(endpoint))
        self._address = JoinUrl.parse(self.enter_context(server).listen())
        self.callback(self._close)

    def monotonic(self):
        return 1000 + self._polls / (POLLS_PER_TICK * self.server.sim.tick_rate)

    def sleep(self, _seconds):
        self._polls += 1
        if self._polls % POLLS_PER_TICK == 0:
            self.each_tick()
            for client in self.clients:
                client.advance(1 / self.server.sim.tick_rate)
            self.server.step()
        for relay in self.relays:
            relay.forward_packets(self.monotonic())
        self._endpoints = [each for each in self._endpoints if each._is_open]
        for endpoint in self._endpoints:
            endpoint.poll()

    def join(self, path, **options):
        self._joined += 1
        self.relays.append(relay := Relay(self._address.port, path, 100 * self._seed + self._joined))
        url = self._address._replace(port=relay.socket.getsockname()[1]).url
        self.clients.append(connect(url, **options))
        return self.clients[-1]

    def leave(self):
        """The client that joined last."""
        self.clients.pop().close()
        self.run(0.5)
        self.relays.pop().socket.close()

    def run(self, seconds):
        for _ in range(round(seconds * self.server.sim.tick_rate) * POLLS_PER_TICK):
            self.sleep(0)

    def _close(self):
        for client in self.clients:
            client.close()
        for relay in self.relays:
            relay.socket.close()
