"""Inputs: a client makes one for each of its ticks, numbered from 1, and the server uses one on each of its own.

So nobody moves faster by sending faster, and the two sides need no common clock.
"""

import math
import struct
from collections import deque
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from warband.components.intent import Intent
from warband.errors import NetworkError
from warband.kernel.primitives import address_of
from warband.kernel.span import MEMORY
from warband.net.protocol.calls import MAX_CALL_BYTES, MAX_CALLS_PER_TICK
from warband.net.protocol.schema import Schema
from warband.net.protocol.wire import (
    MAX_DATAGRAM,
    MalformedError,
    MessageKind,
    deflate_message,
    encode_to_fit,
    inflate_message,
    pack_uint,
)

_INPUT = struct.Struct("<4fQQd?H")  # the last is the length of its calls
_INTENT = struct.Struct("=4fQQ")  # its first fields, to be written in one go
INPUTS_PER_DATAGRAM = 25  # at most
TARGET_SPARE = 2  # inputs that the server aims to keep queued, against jitter and loss
_MAX_SPARE = 8
_MAX_QUEUED_SECONDS = 0.25  # of inputs that may wait when they come all at once, after a gap
_MAX_YAW = 1024.0


class Input(NamedTuple):
    """A player's controls for one tick."""

    forward: float = 0.0
    right: float = 0.0
    up: float = 0.0
    yaw: float = 0.0
    pressed: int = 0
    held: int = 0
    interpolation_tick: float = 0.0  # the server's tick at which the client was showing the others
    yields_stick: bool = False  # the stick and the yaw are left to an order, such as a `go_to`
    calls: bytes = b""  # a line for each, to be run before the controls are taken

    @classmethod
    def from_intent(cls, intent: Intent, schema: Schema, interpolation_tick: float) -> "Input":
        """The input for an intent, clamped to what a server accepts."""
        forward, right, up, yaw = (
            each if math.isfinite(each) else 0.0 for each in (intent.forward, intent.right, intent.up, intent.yaw)
        )
        scale = max(abs(forward), abs(right), 1.0)
        yaw = yaw if abs(yaw) <= _MAX_YAW else math.remainder(yaw, math.tau)
        buttons = intent.pressed & schema.buttons, intent.held & schema.buttons
        return cls(forward / scale, right / scale, min(max(up, -1.0), 1.0), yaw, *buttons, interpolation_tick)

    def write_to(self, intent: Intent) -> None:
        if self.yields_stick:
            intent.pressed = self.pressed
            intent.held = self.held
        else:
            _INTENT.pack_into(MEMORY, address_of(intent), *self[:6])


def encode_inputs(first: int, inputs: Sequence[Input]) -> bytes:
    body = [pack_uint(first, 4), pack_uint(len(inputs), 1)]
    body += [_INPUT.pack(*each[:-1], len(each.calls)) for each in inputs]
    body += [each.calls for each in inputs]
    return deflate_message(MessageKind.INPUTS, b"".join(body))


def encode_datagrams(first: int, inputs: Sequence[Input], max_count: int, is_resend: bool) -> list[bytes]:
    """Datagrams for unacknowledged inputs. Many are all repeated only in a resend, to keep to the server's limit."""
    if not is_resend and len(inputs) > 2 * INPUTS_PER_DATAGRAM:
        first += len(inputs) - INPUTS_PER_DATAGRAM
        inputs = inputs[-INPUTS_PER_DATAGRAM:]
    datagrams: list[bytes] = []
    while inputs and len(datagrams) < (max_count if is_resend else 2):
        most = min(len(inputs), INPUTS_PER_DATAGRAM)
        datagram, count = encode_to_fit(partial(_encode_first, first, inputs), most, MAX_DATAGRAM)
        datagrams.append(datagram)
        first += count
        inputs = inputs[count:]
    return datagrams


def _encode_first(first: int, inputs: Sequence[Input], count: int) -> bytes:
    return encode_inputs(first, inputs[:count])


def decode_inputs(message: bytes, schema: Schema, after: int = 0) -> tuple[int, list[Input]]:
    """The inputs that are numbered above `after`, and the sequence number of the first of them."""
    unpacker = inflate_message(message, 5 + INPUTS_PER_DATAGRAM * (_INPUT.size + MAX_CALL_BYTES))
    first = unpacker.read_uint(4)
    if (count := unpacker.read_uint(1)) > INPUTS_PER_DATAGRAM:
        raise MalformedError("it has too many inputs")
    rows = list(_INPUT.iter_unpack(unpacker.read_bytes(count * _INPUT.size)))
    known = max(after + 1 - first, 0)
    unpacker.read_bytes(sum(row[-1] for row in rows[:known]))
    inputs = [Input._make((*row[:-1], unpacker.read_bytes(row[-1]))) for row in rows[known:]]
    unpacker.expect_end()
    for each in inputs:
        if not (all(abs(axis) <= 1 for axis in each[:3]) and abs(each.yaw) <= _MAX_YAW):
            raise MalformedError("a stick or a yaw is out of range")
        if (each.pressed | each.held) & ~schema.buttons or not math.isfinite(each.interpolation_tick):
            raise MalformedError("an input has no such button or time")
        if len(each.calls) > MAX_CALL_BYTES or len(each.calls.splitlines()) > MAX_CALLS_PER_TICK:
            raise MalformedError("an input has too many calls")
    return first + known, inputs


class InputQueue:
    """The jitter buffer for one client's inputs, on the server."""

    def __init__(self, schema: Schema) -> None:
        self.last_applied = 0  # the number of the latest that was used
        self.last_received = 0  # and of the latest with none missing before it
        self._max_ahead = schema.max_inputs_ahead
        self._waiting: dict[int, Input] = {}
        self._spare_counts: deque[int] = deque(maxlen=schema.tick_rate)  # how many were left over, on each recent tick
        self._initial_delay = TARGET_SPARE  # ticks for which the very first is held back
        self._max_queued = max(round(_MAX_QUEUED_SECONDS * schema.tick_rate), _MAX_SPARE)
        self._missed = 0  # recent ticks that had no input
        self._to_skip = 0

    @property
    def spare(self) -> int:
        """The fewest that have lately been left over."""
        return min(self._spare_counts, default=TARGET_SPARE)

    def add(self, first: int, inputs: Sequence[Input]) -> None:
        """They are all numbered above `last_received`. One that has arrived before changes nothing."""
        if inputs and first + len(inputs) - 1 > self.last_applied + self._max_ahead:
            raise NetworkError("The client sent inputs faster than the server ticks.")
        for sequence, each in enumerate(inputs, first):
            self._waiting.setdefault(sequence, each)
        while self.last_received + 1 in self._waiting:
            self.last_received += 1

    def take(self) -> Input | None:
        """The input for this tick. If it is late, the queue grows by one, and so adapts to the link's jitter."""
        if self.last_applied == self.last_received:
            self._spare_counts.append(0)
            self._missed += self.last_applied > 0
            return None
        if self._initial_delay:
            self._initial_delay -= 1
            return None
        self._plan_skips()
        taken = self._skip_stale(self._pop_next())
        self._spare_counts.append(self.last_received - self.last_applied)
        return taken

    def _pop_next(self) -> Input:
        self.last_applied += 1
        return self._waiting.pop(self.last_applied)

    def _plan_skips(self) -> None:
        """Inputs are stale if their ticks went by without them, or if the client has got ahead and stayed there."""
        queued = self.last_received - self.last_applied - 1
        if self._missed and queued - self._to_skip > self._max_queued:
            more = min(self._missed, queued - self._to_skip - TARGET_SPARE)
            self._to_skip += more
            self._missed -= more
        elif len(self._spare_counts) == self._spare_counts.maxlen and self.spare > 0:
            self._missed = 0
            if self.spare > _MAX_SPARE and not self._to_skip:
                self._to_skip = self.spare - TARGET_SPARE
                self._spare_counts.clear()
        self._to_skip = min(self._to_skip, queued)

    def _skip_stale(self, taken: Input) -> Input:
        """Pass over stale inputs. No call or press is lost. Each press has its own tick, unless there are too many."""
        if not self._to_skip:
            return taken
        presses = sum(bool(each.pressed) for each in self._waiting.values())
        while self._to_skip and (not taken.pressed or presses > TARGET_SPARE + self._max_queued):
            if len((taken.calls + self._waiting[self.last_applied + 1].calls).splitlines()) > MAX_CALLS_PER_TICK:
                break
            later = self._pop_next()
            taken = later._replace(pressed=later.pressed | taken.pressed, calls=taken.calls + later.calls)
            presses -= bool(later.pressed)
            self._to_skip -= 1
        return taken
