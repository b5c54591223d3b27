"""One QUIC connection as a link. Reliable messages go on one stream, each after its length; the rest are datagrams."""

import hashlib
import hmac
import time
from collections import deque
from collections.abc import Iterable
from contextlib import AbstractContextManager
from typing import Protocol, cast

from aioquic.quic import events
from aioquic.quic.congestion.base import QuicCongestionControl, register_congestion_control
from aioquic.quic.connection import QuicConnection
from aioquic.quic.packet_builder import QuicSentPacket
from cryptography.hazmat.primitives.serialization import Encoding

from warband.net.protocol.wire import pack_uint
from warband.net.transport.congestion import CongestionControl

CONGESTION_CONTROL = "warband"  # its name in aioquic

_STREAM = 0
_ACK_DELAY = 0.02  # seconds, within the 0.025 that aioquic announces. A narrow path has no room to ack each input
_MAX_PROBE_GAP = 0.3  # seconds. QUIC doubles it without end, so an outage would go on for as long again
_MAX_HANDSHAKE_PROBE_GAP = 1.6
_PING_INTERVAL = 2.0  # seconds
_MAX_UNREAD = 4096  # messages of each sort. The oldest datagrams are dropped; more reliable ones end the connection
_MAX_UNACKNOWLEDGED = 2**23  # bytes, beyond the longest message
_MAX_OUT_OF_ORDER = 2**18  # bytes that a client may make the server buffer
_MAX_BYTES_PER_SECOND = 2**22  # from a client


class _QuicCongestion(QuicCongestionControl):
    """Puts a `CongestionControl` in charge of an aioquic connection."""

    def __init__(self, *, max_datagram_size: int) -> None:
        super().__init__(max_datagram_size=max_datagram_size)
        self.control = CongestionControl()

    def on_packet_sent(self, *, packet: QuicSentPacket) -> None:
        self.control.on_sent(packet.sent_bytes, packet.sent_time or 0.0)
        self._publish()

    def on_packet_acked(self, *, now: float, packet: QuicSentPacket) -> None:
        self.control.on_acked(packet.sent_bytes, packet.sent_time or 0.0, now)
        self._publish()

    def on_packets_lost(self, *, now: float, packets: Iterable[QuicSentPacket]) -> None:
        for packet in packets:
            self.control.on_lost(packet.sent_bytes, packet.sent_time or 0.0)
        self._publish()

    def on_packets_expired(self, *, packets: Iterable[QuicSentPacket]) -> None:
        self.control.in_flight -= sum(packet.sent_bytes for packet in packets)
        self._publish()

    def on_persistent_congestion(self) -> None:
        self.control.on_outage()
        self._publish()

    def on_rtt_measurement(self, *, now: float, rtt: float) -> None:
        self.control.on_rtt(rtt, now)
        self._publish()

    def _publish(self) -> None:
        self.bytes_in_flight = self.control.in_flight
        self.congestion_window = self.control.window


register_congestion_control(CONGESTION_CONTROL, _QuicCongestion)


class LinkEndpoint(Protocol):
    """What a link needs of the endpoint that serves it."""

    @property
    def lock(self) -> AbstractContextManager[object]: ...

    def serve(self, link: "QuicLink") -> None: ...

    def close(self) -> None: ...


class QuicLink:
    """A `Link` over QUIC. Its endpoint's thread keeps it alive while the host pauses, under the endpoint's lock."""

    def __init__(
        self, endpoint: LinkEndpoint, connection: QuicConnection, max_message: int, pinned: bytes = b""
    ) -> None:
        self.closed: str | None = None
        self.bytes_in = self.bytes_out = 0
        self.connection = connection
        self.opened_at = time.monotonic()
        self.is_established = self.is_terminated = self.broke_limit = False
        self._endpoint = endpoint
        self._max_message = max_message
        self._pinned_fingerprint = pinned
        self._reliable: list[bytes] = []
        self._datagrams: deque[bytes] = deque(maxlen=_MAX_UNREAD)
        self._stream = bytearray()
        self._stream_bytes_in = 0
        self._longest_sent = 0
        self._pinged_at = self.opened_at
        self._bytes_at_ping = 0
        self._congestion = cast(_QuicCongestion, connection._loss._cc).control

    def clock(self) -> float:
        return time.monotonic()

    def allowance(self) -> int:
        with self._endpoint.lock:
            connection = self.connection
            unsent = sum(map(len, connection._datagrams_pending))
            if stream := connection._streams.get(_STREAM):
                unsent += sum(map(len, stream.sender._pending))
            return self._congestion.allowance(self.clock()) - unsent

    def send(self, message: bytes, *, reliable: bool) -> None:
        with self._endpoint.lock:
            if self.closed:
                return
            try:
                self._send(message, reliable)
            except Exception as error:  # a peer can stop the stream, or take no datagrams
                self._fail(f"Nothing more can be sent: {error}")

    def _send(self, message: bytes, reliable: bool) -> None:
        connection = self.connection
        if reliable:
            connection.send_stream_data(_STREAM, pack_uint(len(message), 4) + message)
            self._longest_sent = max(self._longest_sent, len(message))
            if len(connection._streams[_STREAM].sender._buffer) > self._longest_sent + _MAX_UNACKNOWLEDGED:
                self._fail("The other end does not keep up with what it is sent.")
        else:
            connection.send_datagram_frame(message)

    def flush(self) -> None:
        with self._endpoint.lock:
            self._endpoint.serve(self)

    def receive(self) -> list[bytes]:
        with self._endpoint.lock:
            messages = [*self._reliable, *self._datagrams]
            self._reliable = []
            self._datagrams.clear()
        return messages

    def close(self, reason: str) -> None:
        with self._endpoint.lock:
            self._fail(reason)
            self._endpoint.serve(self)
        if self._pinned_fingerprint:
            self._endpoint.close()

    def terminate(self, reason: str) -> None:
        """Mark the connection as over, with no word to the peer. An earlier reason is kept."""
        self.closed = self.closed or reason
        self.is_terminated = True

    def update(self, now: float) -> None:
        """Handle the connection's timers and events, enforce its limits, and keep it alive."""
        connection = self.connection
        self._limit_backoff()
        if (timer := connection.get_timer()) is not None and timer <= now:
            connection.handle_timer(now)
        while event := connection.next_event():
            self._handle(event)
        if not self._pinned_fingerprint and connection._local_max_data.used > self._stream_bytes_in + _MAX_OUT_OF_ORDER:
            self._fail_for_limit("The client sent too much out of order.")
        if (
            not self._pinned_fingerprint
            and self.bytes_in - self._bytes_at_ping > _MAX_BYTES_PER_SECOND * _PING_INTERVAL
        ):
            self._fail_for_limit("The client sent too much too fast.")
        if now - self._pinged_at > _PING_INTERVAL:
            self._pinged_at = now
            self._bytes_at_ping = self.bytes_in
            if self.is_established and not self.closed:
                connection.send_ping(0)

    def _limit_backoff(self) -> None:
        recovery = self.connection._loss
        max_gap = _MAX_PROBE_GAP if self.is_established else _MAX_HANDSHAKE_PROBE_GAP
        while recovery._pto_count and recovery.get_probe_timeout() * 2**recovery._pto_count > max_gap:
            recovery._pto_count -= 1

    def _handle(self, event: events.QuicEvent) -> None:
        if isinstance(event, events.ConnectionTerminated):
            self.terminate(_printable(event.reason_phrase))
        elif isinstance(event, events.HandshakeCompleted):
            self._check_certificate()
            self.connection._ack_delay = _ACK_DELAY
        elif self.closed:
            return
        elif isinstance(event, events.DatagramFrameReceived):
            self._datagrams.append(event.data)
        elif isinstance(event, events.StreamDataReceived) and event.stream_id == _STREAM:
            self._read_stream(event.data)
        elif isinstance(event, events.StreamDataReceived | events.StreamReset | events.StopSendingReceived):
            self._fail_for_limit("The other end misused a stream.")

    def _check_certificate(self) -> None:
        """The handshake has proved that the server holds the key of the certificate that it showed."""
        if self._pinned_fingerprint:
            shown = self.connection.tls.peer_certificates[0].public_bytes(Encoding.DER)
            if not hmac.compare_digest(hashlib.sha256(shown).digest(), self._pinned_fingerprint):
                self._fail("The server's certificate does not have the fingerprint in the URL. Ask for a new URL.")
        self.is_established = not self.closed

    def _read_stream(self, data: bytes) -> None:
        self._stream += data
        self._stream_bytes_in += len(data)
        while len(self._stream) >= 4 and not self.closed:
            length = int.from_bytes(self._stream[:4], "little")
            if length > self._max_message or len(self._reliable) >= _MAX_UNREAD:
                self._fail_for_limit(f"A message is longer than {self._max_message:,} bytes, or too many are unread.")
            elif len(self._stream) < 4 + length:
                return
            else:
                self._reliable.append(bytes(self._stream[4 : 4 + length]))
                del self._stream[: 4 + length]

    def _fail_for_limit(self, reason: str) -> None:
        self.broke_limit |= not self.closed
        self._fail(reason)

    def _fail(self, reason: str) -> None:
        if not self.closed:
            self.closed = reason
            self.connection.close(reason_phrase=reason[:300])


def _printable(reason: str) -> str:
    """A peer's reason for closing, made safe for a terminal."""
    if reason in ("", "Idle timeout"):
        return "The other end has gone silent."
    return "".join(each if each.isprintable() else " " for each in reason[:300])
