"""A server on all addresses answers from the one that was dialled. Only loopback addresses are."""

import select
import socket

import pytest

import warband as wb
from tests.net.rig import FEATURES, FLOOR
from warband.errors import NetworkError
from warband.net import Server
from warband.net.transport import dial, sockets
from warband.net.transport.join_url import JoinUrl

pytest.importorskip("aioquic")

TIMEOUT = 30  # seconds


def require_address(host):
    try:
        with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, socket.SOCK_DGRAM) as probe:
            probe.bind((host, 0))
    except OSError:
        pytest.skip(f"This machine has no address {host}.")


@pytest.fixture
def server():
    with Server(wb.Simulation(wb.Level.from_boxes([FLOOR]), features=FEATURES)) as server:
        yield server


@pytest.mark.parametrize(
    ("bound", "dialled"),
    [("0.0.0.0", "127.0.0.1"), ("0.0.0.0", "127.0.0.2"), ("::", "127.0.0.1"), ("::", "127.0.0.2"), ("::", "::1")],
)
def test_a_server_on_all_addresses_is_reached_on_each(server, bound, dialled):
    require_address(bound)
    require_address(dialled)
    link = dial(JoinUrl.parse(server.listen(bound))._replace(host=dialled), TIMEOUT)
    assert link.closed is None
    link.close("")


def test_all_of_ipv6_is_refused_whole_if_the_port_is_taken_for_ipv4(server):
    require_address("::")
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as other:
        other.bind(("0.0.0.0", 0))
        port = other.getsockname()[1]
        with pytest.raises(NetworkError, match="Cannot listen on ::"):
            server.listen("::", port)
    assert JoinUrl.parse(server.listen("::", port)).port == port


def test_without_ancillary_data_each_address_has_a_socket(monkeypatch):
    """As on Windows, which lets a socket on one address share its port with a socket on all."""
    require_address("127.0.0.2")

    class Sharing(socket.socket):
        def bind(self, address):
            self.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            super().bind(address)

    monkeypatch.setattr(socket, "socket", Sharing)
    monkeypatch.setattr(socket, "gethostname", lambda: "127.0.0.2")
    monkeypatch.setattr(sockets, "_IP_PKTINFO", None)
    listening = sockets.listening_sockets("0.0.0.0", 0)
    for host in ("127.0.0.1", "127.0.0.2"):
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as near:
            near.settimeout(TIMEOUT)
            near.sendto(b"hello", dialled := (host, listening[0].address[1]))
            data, route = select.select(listening, [], [], TIMEOUT)[0][0].receive()
            route.send(data)
            assert near.recvfrom(99) == (b"hello", dialled)
    for each in listening:
        each.close()
