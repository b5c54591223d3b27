"""Fragmentation: a long message goes as several datagrams, and a parity one that can replace any one of them."""

import struct

import numpy as np

from warband.net.protocol.wire import MAX_DATAGRAM, MalformedError, MessageKind, Unpacker

_HEADER = struct.Struct("<BIIH")  # the kind, the message's serial number and length, and this fragment's index
_PAYLOAD = MAX_DATAGRAM - _HEADER.size
_MAX_MESSAGE = 1024 * _PAYLOAD
_MAX_PARTIAL = 16  # messages that may be arriving at once


def _fragment_count(length: int) -> int:
    return -(-length // _PAYLOAD)


def split(message: bytes, serial: int) -> list[bytes]:
    """The datagrams for a message: itself, if it fits in one."""
    if len(message) <= MAX_DATAGRAM:
        return [message]
    count = _fragment_count(len(message))
    parts = np.frombuffer(message + bytes(-len(message) % count), np.uint8).reshape(count, -1)
    return [
        _HEADER.pack(MessageKind.FRAGMENT, serial % 2**32, len(message), index) + part.tobytes()
        for index, part in enumerate([*parts, np.bitwise_xor.reduce(parts)])
    ]


class Reassembler:
    """Puts fragmented messages together again."""

    def __init__(self) -> None:
        self._parts: dict[tuple[int, int], dict[int, bytes]] = {}

    def add(self, fragment: bytes) -> bytes | None:
        """The whole message, on the one occasion that this completes it."""
        unpacker = Unpacker(fragment)
        _, serial, length, index = unpacker.read_struct(_HEADER)
        count = _fragment_count(length)
        part = unpacker.read_rest()
        if not MAX_DATAGRAM < length <= _MAX_MESSAGE or index > count or len(part) != -(-length // count):
            raise MalformedError("a fragment does not fit its message")
        parts = self._parts.setdefault((serial, length), {})
        if len(self._parts) > _MAX_PARTIAL:
            del self._parts[next(iter(self._parts))]
        if len(parts) == count:
            return None
        parts[index] = part
        if len(parts) < count:
            return None
        lost = np.bitwise_xor.reduce([np.frombuffer(each, np.uint8) for each in parts.values()]).tobytes()
        return b"".join(parts.get(each, lost) for each in range(count))[:length]
