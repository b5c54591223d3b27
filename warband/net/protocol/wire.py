"""The wire format: the parts that messages are made of. Numbers are little-endian, and every read is checked."""

import struct
import zlib
from collections.abc import Callable
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from warband.ecs.reflection import ByteRows
from warband.errors import NetworkError

VERSION = 4  # of everything on the wire. Any change to a message needs a new one
MAX_DATAGRAM = 1100  # bytes: with QUIC's own, it fits the 1,200 that every path must carry
MAX_UNPACKED = 2**26  # bytes that a message from a server may unpack to
MAX_SLOTS = 2**25  # entities at once in a server's world


class MessageKind(IntEnum):
    """The first byte of a message."""

    HELLO = 1
    WELCOME = 2
    READY = 3
    REQUEST = 4
    EVENTS = 5
    INPUTS = 6
    STATE = 7
    VIEW = 8
    FRAGMENT = 9
    VIEW_ACK = 10
    OBSTACLES = 11
    LAYOUTS = 12
    REFUSALS = 13


class MalformedError(NetworkError):
    """The other end sent what no Warband sends."""

    def __init__(self, problem: str) -> None:
        super().__init__(f"A message is malformed: {problem}.")


class Unpacker:
    """A bounds-checked reader of a message's bytes."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._offset = 0

    def read_bytes(self, count: int) -> bytes:
        if count > len(self._data) - self._offset:
            raise MalformedError("it is cut short")
        self._offset += count
        return self._data[self._offset - count : self._offset]

    def read_struct(self, layout: struct.Struct) -> tuple[Any, ...]:
        return layout.unpack(self.read_bytes(layout.size))

    def read_uint(self, size: int) -> int:
        return int.from_bytes(self.read_bytes(size), "little")

    def read_sized(self) -> bytes:
        return self.read_bytes(self.read_uint(4))

    def read_rest(self) -> bytes:
        return self.read_bytes(len(self._data) - self._offset)

    def expect_end(self) -> None:
        if self._offset != len(self._data):
            raise MalformedError("it goes on past its end")

    def read_rows(self, width: int) -> ByteRows:
        """What `pack_rows` made."""
        return self.read_columns(self.read_uint(4), width)

    def read_columns(self, count: int, width: int) -> ByteRows:
        """What `pack_columns` made of this many rows."""
        if count * width > MAX_UNPACKED:
            raise MalformedError("it has too many rows")
        if count == 0:
            return np.zeros((0, width), np.uint8)
        rows = np.tile(np.frombuffer(self.read_bytes(width), np.uint8), (count, 1))
        varying = np.flatnonzero(np.unpackbits(np.frombuffer(self.read_bytes((width + 7) // 8), np.uint8), count=width))
        rows[:, varying] = np.frombuffer(self.read_bytes(count * len(varying)), np.uint8).reshape(len(varying), count).T
        return rows


def pack_uint(value: int, size: int) -> bytes:
    return value.to_bytes(size, "little")


def pack_sized(data: bytes) -> bytes:
    """The bytes, after their length as a u32."""
    return pack_uint(len(data), 4) + data


def pack_rows(rows: ByteRows) -> bytes:
    """Their count, and their columns."""
    return pack_uint(len(rows), 4) + pack_columns(rows)


def pack_columns(rows: ByteRows) -> bytes:
    """The first row, a bit for each column that varies, and those columns one after another, which deflate well."""
    if len(rows) == 0:
        return b""
    varying = (rows != rows[0]).any(axis=0)
    return b"".join([rows[0].tobytes(), np.packbits(varying).tobytes(), rows.T[varying].tobytes()])


def as_byte_rows(records: NDArray[np.generic]) -> ByteRows:
    """The bytes of each item along the first axis."""
    width = records.itemsize * int(np.prod(records.shape[1:])) if records.ndim > 1 else records.itemsize
    return np.ascontiguousarray(records).view(np.uint8).reshape(len(records), width)


def deflate_message(kind: MessageKind, body: bytes) -> bytes:
    window_bits = min(max(len(body).bit_length(), 9), 15)  # setting up a larger window takes longer than the work
    stream = zlib.compressobj(level=4, wbits=-window_bits, memLevel=window_bits - 7)
    return bytes([kind]) + stream.compress(body) + stream.flush()


def encode_to_fit(encode: Callable[[int], bytes], count: int, max_size: int) -> tuple[bytes, int]:
    """A message of up to `count` items that fits in `max_size` bytes, or else has only one, and how many it has."""
    while len(message := encode(count)) > max_size and count > 1:
        count = max(int(0.9 * count * max_size / len(message)), 1)
    return message, count


def inflate_message(message: bytes, max_size: int = MAX_UNPACKED) -> Unpacker:
    """The body of a `deflate_message` message, which may be at most this long."""
    stream = zlib.decompressobj(wbits=-15)
    try:
        body = stream.decompress(message[1:], max_size + 1)
    except zlib.error:
        raise MalformedError("it cannot be unpacked") from None
    if len(body) > max_size or not stream.eof or stream.unused_data:
        raise MalformedError("it unpacks to the wrong length")
    return Unpacker(body)
