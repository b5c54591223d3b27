"""A link is one end of a connection. It never waits, and knows nothing of what its messages mean."""

from typing import Protocol

CLIENT_LEFT = "The client left."  # the reason that tells a server not to keep the character


class Link(Protocol):
    """The transport's interface: reliable and unreliable messages, under congestion control."""

    closed: str | None  # why, once it is
    broke_limit: bool  # it was closed because the peer broke a limit
    bytes_in: int
    bytes_out: int

    def clock(self) -> float:
        """Seconds, from any start."""

    def allowance(self) -> int:
        """The bytes that the path has room for now. Send nothing that can go stale unless it is above 0."""

    def send(self, message: bytes, *, reliable: bool) -> None:
        """Reliable messages arrive once each, in order. Others may be lost, late or repeated."""

    def flush(self) -> None:
        """Put what was sent on its way."""

    def receive(self) -> list[bytes]:
        """What has arrived since the last call."""

    def close(self, reason: str) -> None: ...
