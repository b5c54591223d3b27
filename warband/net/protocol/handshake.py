"""The handshake: the client sends a hello, the server a welcome with the level and content, and the client a ready.

The first five bytes of a hello and the version after them never change, so any two releases can tell that they differ.
"""

import re
import struct
from typing import NamedTuple

from warband.errors import NetworkError, UsageError
from warband.net.protocol.wire import VERSION, MalformedError, MessageKind, Unpacker, pack_sized

SECRET_SIZE = 16  # bytes of a token or a ticket
NO_TICKET = bytes(SECRET_SIZE)

_GREETING = bytes([MessageKind.HELLO]) + b"WBND"
_WELCOME = struct.Struct(f"<B{SECRET_SIZE}s")


class Hello(NamedTuple):
    """The client's first message."""

    token: bytes
    ticket: bytes = NO_TICKET

    def encode(self) -> bytes:
        return _GREETING + VERSION.to_bytes(2, "little") + self.token + self.ticket

    @classmethod
    def decode(cls, message: bytes) -> "Hello":
        unpacker = Unpacker(message)
        if unpacker.read_bytes(len(_GREETING)) != _GREETING:
            raise MalformedError("it is no hello")
        if (version := unpacker.read_uint(2)) != VERSION:
            raise NetworkError(f"The client speaks protocol {version}, and the server {VERSION}. Use one release.")
        hello = cls(unpacker.read_bytes(SECRET_SIZE), unpacker.read_bytes(SECRET_SIZE))
        unpacker.expect_end()
        return hello


class Welcome(NamedTuple):
    """The server's answer to a hello."""

    ticket: bytes
    setup: bytes  # the level and content
    layouts: bytes  # the message that has the server's
    obstacles: bytes = b""  # the message that has them all, if there are any

    def encode(self) -> bytes:
        messages = pack_sized(self.layouts) + pack_sized(self.obstacles)
        return _WELCOME.pack(MessageKind.WELCOME, self.ticket) + messages + self.setup

    @classmethod
    def decode(cls, message: bytes) -> "Welcome":
        unpacker = Unpacker(message)
        kind, ticket = unpacker.read_struct(_WELCOME)
        if kind != MessageKind.WELCOME:
            raise MalformedError("it is no welcome")
        layouts = unpacker.read_sized()
        obstacles = unpacker.read_sized()
        return cls(ticket, unpacker.read_rest(), layouts, obstacles)


def encode_ready(schema_digest: bytes) -> bytes:
    return bytes([MessageKind.READY]) + schema_digest


def parse_ticket(text: str | None) -> bytes:
    if text is None:
        return NO_TICKET
    if not isinstance(text, str) or not re.fullmatch(f"[0-9a-fA-F]{{{2 * SECRET_SIZE}}}", text):
        raise UsageError("`ticket` is no ticket. Pass the `ticket` of the earlier client.")
    return bytes.fromhex(text)
