"""Clients that break the rules, against the tests' own server on loopback. Each gains nothing; the others play on."""

import re
import socket
import threading
import time

import numpy as np
import pytest

import warband as wb
from tests.net.rig import FEATURES, FLOOR
from warband.components.intent import Intent
from warband.components.mounts.mount import RequestKind
from warband.components.mounts.rider import MountRequest
from warband.errors import NetworkError, UsageError
from warband.kernel.annotations import layout_of
from warband.net import Server, connect
from warband.net.protocol.handshake import Hello
from warband.net.protocol.inputs import INPUTS_PER_DATAGRAM, Input, encode_inputs
from warband.net.protocol.wire import VERSION, MessageKind
from warband.net.transport import dial
from warband.net.transport.join_url import JoinUrl

pytest.importorskip("aioquic")

TIMEOUT = 60  # seconds, for what takes a moment on a quiet machine


class Arena:
    """A server that is stepped by a thread while clients join, and by the test otherwise."""

    def __init__(self, **options):
        self.sim = wb.Simulation(wb.Level.from_boxes([FLOOR]), features=FEATURES)
        self.log = []
        spawn = lambda number: self.sim.spawn("soldier", at=(0, 10 * number, 0))  # noqa: E731
        self.server = Server(self.sim, spawn=spawn, log=self.log.append, **options)
        self.url = self.server.listen()
        self.honest = self.join()

    def join(self, url=None, **options):
        joined = threading.Event()

        def serve():
            while not joined.wait(0.01):
                self.server.step()

        thread = threading.Thread(target=serve)
        thread.start()
        try:
            return connect(url or self.url, timeout=TIMEOUT, **options)
        finally:
            joined.set()
            thread.join()

    def dial(self):
        return dial(JoinUrl.parse(self.url), TIMEOUT)

    def until(self, done):
        deadline = time.monotonic() + TIMEOUT
        while not done():
            assert time.monotonic() < deadline, self.log
            self.honest.step()
            self.server.step()
            time.sleep(0.002)

    def assert_dropped(self, link, reason):
        link.flush()
        self.until(lambda: link.closed)
        assert reason in link.closed
        link.close("")
        self.assert_still_serving()

    def assert_still_serving(self):
        self.until(lambda: len(self.server.players) == 1)
        real = self.server.players[0].character
        assert list(self.sim.crowd().id) == [real.id]
        start = real.position[0]
        self.honest.character.steer(forward=1)
        self.until(lambda: real.position[0] > start + 0.1)
        self.honest.character.steer()
        self.sim.validate()


@pytest.fixture(scope="module")
def arena():
    arena = Arena(max_clients=2)
    with arena.server, arena.honest:
        yield arena


def test_it_listens_on_loopback_unless_told_otherwise(arena):
    assert [each.address for each in arena.server._listener._sockets] == [("127.0.0.1", JoinUrl.parse(arena.url).port)]


def test_the_wrong_token_gets_nothing(arena):
    wrong = JoinUrl.parse(arena.url)._replace(token=bytes(16))
    with pytest.raises(NetworkError, match="The token is wrong"):
        arena.join(wrong.url)
    link = arena.dial()
    link.send(Hello(wrong.token).encode(), reliable=True)
    arena.assert_dropped(link, "The token is wrong")
    assert link.receive() == []


def test_a_server_with_another_certificate_is_never_shown_the_token(arena, monkeypatch):
    hellos = []
    monkeypatch.setattr(
        arena.server, "_handle_message", lambda connection, message: connection.player or hellos.append(message)
    )
    with pytest.raises(NetworkError, match="does not have the fingerprint"):
        arena.join(JoinUrl.parse(arena.url)._replace(fingerprint=bytes(32)).url)
    arena.server.step(5)
    assert hellos == []


def test_another_protocol_version_is_told_so(arena):
    link = arena.dial()
    hello = bytearray(Hello(JoinUrl.parse(arena.url).token).encode())
    hello[5] = VERSION + 1
    link.send(bytes(hello), reliable=True)
    arena.assert_dropped(link, f"speaks protocol {VERSION + 1}, and the server {VERSION}")


def test_inputs_without_a_hello_are_refused(arena):
    link = arena.dial()
    link.send(encode_inputs(1, [Input(forward=1)]), reliable=True)
    arena.assert_dropped(link, "it is no hello")


def request(**fields):
    return (
        bytes([MessageKind.REQUEST, 0]) + layout_of(MountRequest).pack(MountRequest(**{"id": 1, **fields})) + bytes(4)
    )


def test_a_client_cannot_steer_or_seat_another(arena):
    cheat = arena.join()
    victim = arena.server.players[0].character
    arena.until(lambda: not victim.velocity.any())
    before = victim.position
    cheat.world.add(victim.id, Intent(forward=1))
    cheat.world.get(victim.id, Intent).pressed = 2
    cheat.character.press("jump")
    jumps = arena.sim.event_counts()["jump"]
    arena.until(lambda: (cheat.step(), arena.sim.event_counts()["jump"] > jumps)[1])
    assert (victim.position == before).all()

    cheat._link.send(request(who=victim.id, ask=RequestKind.SUMMON), reliable=True)
    arena.assert_dropped(cheat._link, "not its own")
    assert victim.session.revision == 0


def test_a_client_cannot_send_what_only_the_world_may_ask(arena):
    cheat = arena.join()
    cheat._link.send(request(who=cheat.character.id, ask=RequestKind.TRAVEL), reliable=True)
    arena.assert_dropped(cheat._link, "cannot make that mount request")


def test_a_client_that_sends_inputs_too_fast_moves_no_faster_and_is_dropped(arena):
    cheat = arena.join()
    real = arena.sim.character(cheat.character.id)
    began = arena.sim.tick
    rush = [Input(forward=1)] * INPUTS_PER_DATAGRAM
    for batch in range(4):
        cheat._link.send(encode_inputs(1 + batch * INPUTS_PER_DATAGRAM, rush), reliable=True)
    cheat._link.flush()
    arena.until(lambda: real.position[0] > 1)
    assert real.position[0] < np.linalg.norm(real.velocity) * (arena.sim.tick - began) / 60
    for batch in range(4, 40):
        cheat._link.send(encode_inputs(1 + batch * INPUTS_PER_DATAGRAM, rush), reliable=True)
    arena.assert_dropped(cheat._link, "faster than the server ticks")


def test_a_flood_of_messages_is_dropped(arena):
    cheat = arena.join()
    for _ in range(3000):
        cheat._link.send(encode_inputs(1, [Input()]), reliable=True)
    arena.assert_dropped(cheat._link, "too fast")


@pytest.mark.parametrize(
    ("message", "reason"),
    [
        (bytes(range(200, 256)), "malformed"),
        (encode_inputs(1, [Input(forward=float("nan"))]), "out of range"),
        (encode_inputs(1, [Input(forward=50)]), "out of range"),
        (bytes(5000), "longer than 4,096 bytes"),
    ],
    ids=["garbage", "nan", "long stick", "oversized"],
)
def test_garbage_is_dropped(arena, message, reason):
    cheat = arena.join()
    cheat._link.send(message, reliable=True)
    arena.assert_dropped(cheat._link, reason)


def test_datagrams_that_are_no_quic_are_passed_over(arena):
    random = np.random.default_rng(0)
    address = JoinUrl.parse(arena.url)
    initial = b"\xc0\x00\x00\x00\x01\x08%b\x00\x00\x44\x00"
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as sender:
        for size in random.integers(0, 1400, 60):
            sender.sendto(random.bytes(size), (address.host, address.port))
            sender.sendto(initial % random.bytes(8) + random.bytes(1200), (address.host, address.port))
            arena.server.step()
    arena.join().close()
    assert len(arena.server._listener.links) <= 2 + 16
    arena.assert_still_serving()


def test_one_client_too_many_is_turned_away_and_a_reconnecting_one_is_not(arena):
    second = arena.join()
    with pytest.raises(NetworkError, match="The server is full: it takes 2"):
        arena.join()
    second.close(leave=False)
    with arena.join(ticket=second.ticket) as again:
        assert again.character.id == second.character.id
    arena.assert_still_serving()


def test_a_stopped_server_tells_its_clients():
    arena = Arena()
    with pytest.raises(NetworkError, match="Cannot listen on 127"), Server(arena.sim) as second:
        second.listen(port=JoinUrl.parse(arena.url).port)
    arena.server.close()
    with arena.honest, pytest.raises(NetworkError, match="The server has stopped"):
        arena.until(lambda: False)


@pytest.mark.parametrize("url", ["", "http://127.0.0.1:1/", "warband://127.0.0.1:1/" + "a" * 32, None])
def test_a_url_that_is_not_whole_is_refused_without_showing_it(url):
    with pytest.raises(UsageError, match="no whole join URL") as refusal:
        connect(url)
    assert "aaaa" not in str(refusal.value)


@pytest.mark.parametrize("timeout", [None, "5", 0, -1, float("nan")])
def test_a_timeout_that_is_no_length_of_time_is_refused(arena, timeout):
    with pytest.raises(UsageError, match="`timeout` is"):
        connect(arena.url, timeout=timeout)


def test_a_missing_extra_is_one_line(run_python):
    url = JoinUrl("127.0.0.1", 1, bytes(16), bytes(32)).url
    printed = run_python(f"""
        import sys
        sys.modules["aioquic"] = None
        import warband, warband.net
        try:
            warband.net.connect({url!r})
        except warband.WarbandError as error:
            print(error)
    """)
    assert re.fullmatch(r'Network play needs aioquic\S*\. .* pip install "\.\[net\]"\n', printed)
