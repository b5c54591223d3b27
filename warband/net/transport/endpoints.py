"""An endpoint is a UDP port, the QUIC connections on it, and a thread that serves them between the host's calls."""

import datetime
import hashlib
import select
import socket
import ssl
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from aioquic.buffer import Buffer
from aioquic.quic.configuration import QuicConfiguration
from aioquic.quic.connection import QuicConnection
from aioquic.quic.packet import QuicPacketType, pull_quic_header
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from warband.errors import NetworkError
from warband.net.transport.join_url import JoinUrl
from warband.net.transport.quic import CONGESTION_CONTROL, QuicLink
from warband.net.transport.sockets import Route, UdpSocket, dial_socket, is_wildcard, listening_sockets

MAX_CLIENT_MESSAGE = 4096  # bytes in a reliable message
MAX_SERVER_MESSAGE = 2**30
_IDLE_TIMEOUT = 20.0  # seconds after which a connection is lost
_HANDSHAKE_TIMEOUT = 10.0  # seconds that a client has for it
_MIN_INITIAL_SIZE = 1200  # bytes
_POLL_INTERVAL = 0.01  # seconds
_READ_BATCH = 256  # datagrams that are read before the host gets its turn
_CLOSE_COPIES = 3  # copies of a connection's last packet, which nothing would send again


def _configuration(**settings: Any) -> QuicConfiguration:
    return QuicConfiguration(
        alpn_protocols=["warband"],
        congestion_control_algorithm=CONGESTION_CONTROL,
        max_datagram_frame_size=1500,
        idle_timeout=_IDLE_TIMEOUT,
        **settings,
    )


@contextmanager
def _reporting_socket_errors(verb: str, host: str, port: int) -> Iterator[None]:
    try:
        yield
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise NetworkError(f"Cannot {verb} {host}, port {port}: {cause}. Check the host and port.") from None


class Endpoint:
    """One UDP port with its connections. A client's has one; `Listener` is a server's."""

    def __init__(self, sockets: list[UdpSocket], *, listens: bool) -> None:
        self.lock = threading.RLock()
        self.links: list[QuicLink] = []
        self._sockets = sockets
        self._is_open = True
        self._listens = listens
        self._thread = threading.Thread(target=self._run, name="warband-net", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def poll(self) -> None:
        """Read what has come, and send what is due."""
        with self.lock:
            for each in self._sockets:
                self._read(each)
            for link in self.links:
                self.serve(link)
            self._update_links()

    def serve(self, link: QuicLink, data: bytes | None = None, sender: Route | None = None) -> None:
        """Give a connection a packet, or else let it do and send what is due. Call it with the lock held."""
        now = time.monotonic()
        try:
            if data is not None:
                link.bytes_in += len(data)
                link.connection.receive_datagram(data, sender, now)
            elif not link.is_terminated:
                link.update(now)
                for packet, route in link.connection.datagrams_to_send(now) * (_CLOSE_COPIES if link.closed else 1):
                    link.bytes_out += len(packet)
                    route.send(packet)
        except Exception as error:  # whatever a peer's packets provoke must end that connection and no other
            link.terminate(f"The connection failed: {error!r}")

    def close(self) -> None:
        self._is_open = False
        if self._thread.is_alive():
            self._thread.join()
        for each in self._sockets:
            each.close()

    def _run(self) -> None:
        while self._is_open and (self._listens or self.links):
            select.select(self._sockets, [], [], _POLL_INTERVAL)
            self.poll()

    def _read(self, source: UdpSocket) -> None:
        for _ in range(_READ_BATCH):
            try:
                data, sender = source.receive()
            except (ConnectionRefusedError, ConnectionResetError):  # the second is Windows' word for the first
                self._on_connection_refused()
            except OSError:
                return
            else:
                if link := self._link_for(data):
                    self.serve(link, data, sender)

    def _on_connection_refused(self) -> None:
        for link in [] if self._listens else self.links:
            link.terminate("Nothing is listening there. Check that the server runs.")

    def _link_for(self, data: bytes) -> QuicLink | None:
        return self.links[0] if self.links else None

    def _update_links(self) -> None:
        self.links = [link for link in self.links if not link.is_terminated]


class Listener(Endpoint):
    """A server's endpoint. At `max_connections`, the oldest that is still in its handshake is dropped for a new one."""

    def __init__(self, host: str, port: int, max_connections: int) -> None:
        with _reporting_socket_errors("listen on", host, port):
            super().__init__(listening_sockets(host, port), listens=True)
        key = ec.generate_private_key(ec.SECP256R1())
        certificate = _self_signed_certificate(key)
        self.fingerprint = hashlib.sha256(certificate.public_bytes(serialization.Encoding.DER)).digest()
        bound = self._sockets[0].address
        self.host: str = socket.gethostname() if is_wildcard(bound) else host
        self.port: int = bound[1]
        self._configuration = _configuration(is_client=False, certificate=certificate, private_key=key)
        self._max_connections = max_connections
        self._handshaking: list[QuicLink] = []
        self._arrivals: list[QuicLink] = []  # established, and not yet accepted
        self._by_id: dict[bytes, QuicLink] = {}
        self.start()

    def accept(self) -> list[QuicLink]:
        """The connections that have been made since the last call."""
        with self.lock:
            arrivals = self._arrivals
            self._arrivals = []
        return arrivals

    def _link_for(self, data: bytes) -> QuicLink | None:
        try:
            header = pull_quic_header(Buffer(data=data), self._configuration.connection_id_length)
        except ValueError:
            return None
        if link := self._by_id.get(header.destination_cid):
            return link
        opens = header.packet_type == QuicPacketType.INITIAL and len(data) >= _MIN_INITIAL_SIZE
        if not opens or header.version not in self._configuration.supported_versions:
            return None
        if len(self.links) >= self._max_connections:
            if not self._handshaking:
                return None
            oldest = self._handshaking.pop(0)
            oldest.is_terminated = True
            self.links.remove(oldest)
        connection = QuicConnection(
            configuration=self._configuration, original_destination_connection_id=header.destination_cid
        )
        link = self._by_id[header.destination_cid] = QuicLink(self, connection, MAX_CLIENT_MESSAGE)
        self.links.append(link)
        self._handshaking.append(link)
        return link

    def _update_links(self) -> None:
        for link in self._handshaking:
            link.is_terminated |= not link.is_established and time.monotonic() - link.opened_at > _HANDSHAKE_TIMEOUT
        arrivals = [*self._arrivals, *(link for link in self._handshaking if link.is_established)]
        self._arrivals = [link for link in arrivals if not link.is_terminated]
        self._handshaking = [link for link in self._handshaking if not (link.is_established or link.is_terminated)]
        super()._update_links()
        self._by_id = {
            each: link
            for link in self.links
            for each in (
                link.connection.original_destination_connection_id,
                *(c.cid for c in link.connection._host_cids),
            )
        }


def dial(address: JoinUrl, timeout: float) -> QuicLink:
    """A link to a server whose certificate has been checked, before anything secret is sent."""
    with _reporting_socket_errors("reach", address.host, address.port):
        udp = dial_socket(address.host, address.port)
    endpoint = Endpoint([udp], listens=False)
    connection = QuicConnection(configuration=_configuration(is_client=True, verify_mode=ssl.CERT_NONE))
    link = QuicLink(endpoint, connection, MAX_SERVER_MESSAGE, pinned=address.fingerprint)
    connection.connect(udp.route_to_peer(), time.monotonic())
    endpoint.links.append(link)
    endpoint.start()
    try:
        while not link.is_established:
            if link.closed or time.monotonic() - link.opened_at > timeout:
                cause = link.closed or f"It did not answer within {timeout:g} s."
                raise NetworkError(f"Cannot join {address.host}, port {address.port}. {cause}")
            time.sleep(0.002)
    except BaseException:
        link.close("The client could not join.")
        raise
    return link


def _self_signed_certificate(key: ec.EllipticCurvePrivateKey) -> x509.Certificate:
    """A self-signed certificate. It is trusted for its fingerprint alone, so its name and dates are never read."""
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "warband")])
    now = datetime.datetime.now(datetime.UTC)
    builder = x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number())
    return builder.not_valid_before(now).not_valid_after(now + datetime.timedelta(days=365)).sign(key, hashes.SHA256())
