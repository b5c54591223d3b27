"""UDP sockets that answer each packet from the address that it was sent to.

A socket on all of a machine's addresses would otherwise answer from whichever the routing table prefers, and the
client, or a firewall on its way, would discard the answer. Linux and macOS tell a packet's destination, and take the
source of an answer, as ancillary data. Python has none on Windows, so there each address gets a socket of its own.
"""

import errno
import ipaddress
import socket
import sys
from contextlib import ExitStack, suppress
from typing import Any, NamedTuple

_IP_PKTINFO = {"linux": 8, "darwin": 26}.get(sys.platform)  # `socket` names it only from Python 3.12
_MAX_PACKET = 2048  # bytes
_ANCILLARY_SIZE = 64  # bytes
_PORT_TRIES = 8

SocketAddress = tuple[Any, ...]  # the host and the port, and for IPv6 two more numbers


class Route(NamedTuple):
    """The way to a peer. aioquic takes it for the peer's address, and so reads the first two fields."""

    host: str
    port: int
    peer: SocketAddress  # as the socket wants it
    via: "UdpSocket"
    source: tuple[tuple[int, int, bytes], ...] = ()  # ancillary data that sets the address to send from

    def send(self, packet: bytes) -> None:
        with suppress(OSError):  # it is as good as lost, which QUIC makes up for
            self.via.send(packet, self)


class UdpSocket:
    """A non-blocking UDP socket."""

    def __init__(self, family: int, address: SocketAddress, *, listens: bool) -> None:
        self._socket = socket.socket(family, socket.SOCK_DGRAM)
        self._listens = listens
        self._reads_destination = listens and _IP_PKTINFO is not None and is_wildcard(address)
        try:
            self._socket.setblocking(False)
            if listens:
                self._configure(family, address)
                self._socket.bind(address)
            else:
                self._socket.connect(address)
        except OSError:
            self._socket.close()
            raise

    @property
    def address(self) -> SocketAddress:
        address: SocketAddress = self._socket.getsockname()
        return address

    def fileno(self) -> int:
        return self._socket.fileno()

    def close(self) -> None:
        self._socket.close()

    def route_to_peer(self) -> Route:
        peer = self._socket.getpeername()
        return Route(peer[0], peer[1], peer, self)

    def receive(self) -> tuple[bytes, Route]:
        """A packet, and the way back. Raises `OSError` if there is none."""
        if not self._reads_destination:
            data, peer = self._socket.recvfrom(_MAX_PACKET)
            return data, Route(peer[0], peer[1], peer, self)
        data, ancillary, _, peer = self._socket.recvmsg(_MAX_PACKET, _ANCILLARY_SIZE)
        return data, Route(peer[0], peer[1], peer, self, tuple(_as_source(*each) for each in ancillary))

    def send(self, packet: bytes, route: Route) -> None:
        if route.source:
            self._socket.sendmsg([packet], route.source, 0, route.peer)
        elif self._listens:
            self._socket.sendto(packet, route.peer)
        else:
            self._socket.send(packet)

    def _configure(self, family: int, address: SocketAddress) -> None:
        if family == socket.AF_INET6 and is_wildcard(address):  # IPv4 has its own socket
            self._socket.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 1)
        if self._reads_destination and family == socket.AF_INET6:
            self._socket.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_RECVPKTINFO, 1)
        elif self._reads_destination and _IP_PKTINFO:
            self._socket.setsockopt(socket.IPPROTO_IP, _IP_PKTINFO, 1)


def is_wildcard(address: SocketAddress) -> bool:
    return ipaddress.ip_address(address[0]).is_unspecified


def dial_socket(host: str, port: int) -> UdpSocket:
    family, _, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_DGRAM)[0]
    return UdpSocket(family, address, listens=False)


def listening_sockets(host: str, port: int) -> list[UdpSocket]:
    """The sockets for a server. They share one port, and the first is on `host`. `::` takes in IPv4 as well."""
    family, _, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_DGRAM)[0]
    for _ in range(_PORT_TRIES if port == 0 else 0):  # a port that is free for IPv6 may be taken for IPv4
        try:
            return _bind(family, address)
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise
    return _bind(family, address)


def _bind(family: int, address: SocketAddress) -> list[UdpSocket]:
    sockets = [UdpSocket(family, address, listens=True)]
    if not is_wildcard(address):
        return sockets
    port = sockets[0].address[1]
    if family == socket.AF_INET6:
        with ExitStack() as on_failure:
            on_failure.callback(sockets[0].close)
            sockets.append(UdpSocket(socket.AF_INET, ("0.0.0.0", port), listens=True))
            on_failure.pop_all()
    if _IP_PKTINFO is None:
        for own_family, own in _own_addresses(family, port):
            with suppress(OSError):  # the socket on all addresses still serves this one
                sockets.append(UdpSocket(own_family, own, listens=True))
    return sockets


def _own_addresses(family: int, port: int) -> list[tuple[int, SocketAddress]]:
    """Windows gives every address of the machine for its own name."""
    wanted = socket.AF_UNSPEC if family == socket.AF_INET6 else family
    try:
        found = socket.getaddrinfo(socket.gethostname(), port, wanted, socket.SOCK_DGRAM)
    except (OSError, UnicodeError):
        return []
    return list(dict.fromkeys((each[0], each[4]) for each in found))


def _as_source(level: int, kind: int, destination: bytes) -> tuple[int, int, bytes]:
    """The `in_pktinfo` or `in6_pktinfo` of an answer, from a packet's. The interface is left to the routing table."""
    if level == socket.IPPROTO_IP:  # the interface, the address to send from, and the packet's destination
        return level, kind, bytes(4) + destination[8:12] + bytes(4)
    return level, kind, destination[:16] + bytes(4)  # the address, and the interface
