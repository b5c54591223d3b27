"""Calls: a player's choices, such as `use` or `go_to`. They travel in the input of their tick, so they keep its order.

A call is one line of JSON: the member's name, the entity, and the arguments by name.
"""

import json
from typing import NamedTuple

import numpy as np

from warband.errors import LimitError, UsageError
from warband.net.protocol.wire import MalformedError, MessageKind, deflate_message, inflate_message, pack_sized
from warband.simulation.members.base import Members

MAX_CALLS_PER_TICK = 8
MAX_CALL_BYTES = 900  # of all the calls in one input, so that it fits a datagram
_MAX_NUMBERS = 3  # in one argument

Argument = str | float | list[float] | None


class Call(NamedTuple):
    """A call of a `Character` member."""

    member: str
    entity: int
    arguments: dict[str, Argument]

    def encode(self) -> bytes:
        line = json.dumps(self, separators=(",", ":")).encode() + b"\n"
        if len(line) > MAX_CALL_BYTES:
            raise LimitError(f"This `{self.member}` takes over {MAX_CALL_BYTES} bytes to send. Use shorter names.")
        return line

    @classmethod
    def decode(cls, line: bytes) -> "Call":
        try:
            parts = json.loads(line.decode("ascii"))
        except (ValueError, RecursionError):
            parts = None
        match parts:
            case [str(member), int(entity), dict(arguments)] if all(map(_is_argument, [entity, *arguments.values()])):
                return cls(member, entity, arguments)
        raise MalformedError("a call cannot be read")


class Refusal(NamedTuple):
    """A call that the server did not carry out, although the client expected it to."""

    member: str
    reason: str


def as_argument(value: object, name: str) -> Argument:
    """A member's argument for one character, as it is sent."""
    if value is None or isinstance(value, str):
        return value
    try:
        numbers = np.ravel(value._ids if isinstance(value, Members) else np.asarray(value)).tolist()
    except ValueError:
        numbers = []
    if not (numbers and all(map(_is_number, numbers)) and len(numbers) <= _MAX_NUMBERS):
        raise UsageError(f"`{name}` is {value!r:.60}. Give one name, number, position or character.")
    plain: Argument = numbers[0] if len(numbers) == 1 else numbers
    return plain


def encode_refusals(refusals: list[Refusal]) -> bytes:
    texts = (text.encode(errors="replace") for refusal in refusals for text in refusal)
    return deflate_message(MessageKind.REFUSALS, bytes([len(refusals)]) + b"".join(map(pack_sized, texts)))


def decode_refusals(message: bytes) -> list[Refusal]:
    unpacker = inflate_message(message)
    texts = [unpacker.read_sized().decode(errors="replace") for _ in range(2 * unpacker.read_uint(1))]
    unpacker.expect_end()
    return list(map(Refusal, texts[::2], texts[1::2]))


def _is_number(value: object) -> bool:
    return isinstance(value, float) or (isinstance(value, int) and -(2**63) <= value < 2**63)


def _is_argument(value: object) -> bool:
    if isinstance(value, list):
        return len(value) <= _MAX_NUMBERS and all(map(_is_number, value))
    return value is None or isinstance(value, str) or _is_number(value)
