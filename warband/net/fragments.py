"""A message that is too long for one datagram goes as several, and one more that can stand in for any that is lost."""

import struct

import numpy as np

from warband.net.wire import MAX_DATAGRAM, Kind, MalformedError, Unpacker

_HEADER = struct.Struct("<BIIH")  # the kind, the message's serial number and length, and this fragment's place
_ROOM = MAX_DATAGRAM - _HEADER.size
_LONGEST = 1024 * _ROOM
_KEPT = 16  # messages that may be arriving at once


def _count(length: int) -> int:
    return -(-length // _ROOM)


def split(message: bytes, serial: int) -> list[bytes]:
    if len(message) <= MAX_DATAGRAM:
        return [message]
    count = _count(len(message))
    parts = np.frombuffer(message + bytes(-len(message) % count), np.uint8).reshape(count, -1)
    return [
        _HEADER.pack(Kind.FRAGMENT, serial % 2**32, len(message), place) + part.tobytes()
        for place, part in enumerate([*parts, np.bitwise_xor.reduce(parts)])
    ]


class Joiner:
    def __init__(self) -> None:
        self._parts: dict[tuple[int, int], dict[int, bytes]] = {}

    def add(self, fragment: bytes) -> bytes | None:
        """The whole message, on the one occasion that this completes it."""
        unpacker = Unpacker(fragment)
        _, serial, length, place = unpacker.fields(_HEADER)
        count, part = _count(length), unpacker.rest()
        if not MAX_DATAGRAM < length <= _LONGEST or place > count or len(part) != -(-length // count):
            raise MalformedError("a fragment does not fit its message")
        parts = self._parts.setdefault((serial, length), {})
        if len(self._parts) > _KEPT:
            del self._parts[next(iter(self._parts))]
        if len(parts) == count:
            return None
        parts[place] = part
        if len(parts) < count:
            return None
        lost = np.bitwise_xor.reduce([np.frombuffer(each, np.uint8) for each in parts.values()]).tobytes()
        return b"".join(parts.get(each, lost) for each in range(count))[:length]
