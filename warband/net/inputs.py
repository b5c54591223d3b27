"""Inputs: a client numbers one for each of its ticks, from 1, and the server uses one on each of its own.

So nobody moves faster by sending faster, and the two sides need no common clock.
"""

import math
import struct
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from warband.components.intent import Intent
from warband.errors import NetworkError
from warband.kernel.primitives import address_of
from warband.kernel.span import MEMORY
from warband.net.terms import Terms
from warband.net.wire import Kind, MalformedError, deflated, inflated, number

_INPUT = struct.Struct("<4fQQd")
_INTENT = struct.Struct("=4fQQ")  # its first fields, to be written in one go
PER_DATAGRAM = 26
SPARE = 2  # inputs that the server likes to have in hand, against jitter and loss
_TOO_MANY_SPARE = 8
_LONGEST_BACKLOG = 0.25  # seconds of inputs that may wait when they come all at once, after a gap
_LARGEST_YAW = 1024.0


class Input(NamedTuple):
    forward: float = 0.0
    right: float = 0.0
    up: float = 0.0
    yaw: float = 0.0
    pressed: int = 0
    held: int = 0
    seen: float = 0.0  # the server's tick at which the client was showing the others

    @classmethod
    def of(cls, intent: Intent, terms: Terms, seen: float) -> "Input":
        """An intent, brought within what a server takes."""
        forward, right, up, yaw = (
            each if math.isfinite(each) else 0.0 for each in (intent.forward, intent.right, intent.up, intent.yaw)
        )
        scale = max(abs(forward), abs(right), 1.0)
        yaw = yaw if abs(yaw) <= _LARGEST_YAW else math.remainder(yaw, math.tau)
        buttons = intent.pressed & terms.buttons, intent.held & terms.buttons
        return cls(forward / scale, right / scale, min(max(up, -1.0), 1.0), yaw, *buttons, seen)

    def give(self, intent: Intent) -> None:
        _INTENT.pack_into(MEMORY, address_of(intent), *self[:6])


def encode_inputs(first: int, inputs: Sequence[Input]) -> bytes:
    body = [number(first, 4), number(len(inputs), 1), *(_INPUT.pack(*each) for each in inputs)]
    return deflated(Kind.INPUTS, b"".join(body))


def decode_inputs(message: bytes, terms: Terms, after: int = 0) -> tuple[int, list[Input]]:
    """Those that are numbered above `after`, and the number of the first of them."""
    unpacker = inflated(message, 5 + PER_DATAGRAM * _INPUT.size)
    first, data = unpacker.number(4), unpacker.take(unpacker.number(1) * _INPUT.size)
    unpacker.finish()
    known = max(after + 1 - first, 0)
    inputs = list(map(Input._make, _INPUT.iter_unpack(data[known * _INPUT.size :])))
    for each in inputs:
        if not (all(abs(axis) <= 1 for axis in each[:3]) and abs(each.yaw) <= _LARGEST_YAW):
            raise MalformedError("a stick or a yaw is out of range")
        if (each.pressed | each.held) & ~terms.buttons or not math.isfinite(each.seen):
            raise MalformedError("an input has no such button or time")
    return first + known, inputs


class InputQueue:
    """A client's inputs on the server."""

    def __init__(self, terms: Terms) -> None:
        self.used = 0  # the number of the latest that was used
        self.received = 0  # and of the latest with none missing before it
        self._most_ahead = terms.most_ahead
        self._waiting: dict[int, Input] = {}
        self._spares: deque[int] = deque(maxlen=terms.tick_rate)  # how many were left over, on each recent tick
        self._holding = SPARE  # ticks for which the very first is held back
        self._longest_backlog = max(round(_LONGEST_BACKLOG * terms.tick_rate), _TOO_MANY_SPARE)
        self._missed = 0  # recent ticks that had no input
        self._to_skip = 0

    @property
    def spare(self) -> int:
        """The fewest that have lately been left over."""
        return min(self._spares, default=SPARE)

    def add(self, first: int, inputs: Sequence[Input]) -> None:
        """They are all numbered above `received`. One that has arrived before changes nothing."""
        if inputs and first + len(inputs) - 1 > self.used + self._most_ahead:
            raise NetworkError("The client sent inputs faster than the server ticks.")
        for sequence, each in enumerate(inputs, first):
            self._waiting.setdefault(sequence, each)
        while self.received + 1 in self._waiting:
            self.received += 1

    def take(self) -> Input | None:
        """The one for this tick. If it is late, the queue grows by one, and so learns how unsteady the link is."""
        if self.used == self.received:
            self._spares.append(0)
            self._missed += self.used > 0
            return None
        if self._holding:
            self._holding -= 1
            return None
        self._plan_skips()
        given = self._skip(self._next())
        self._spares.append(self.received - self.used)
        return given

    def _next(self) -> Input:
        self.used += 1
        return self._waiting.pop(self.used)

    def _plan_skips(self) -> None:
        """Inputs are stale if their ticks went by without them, or if the client has got ahead and stayed there."""
        backlog = self.received - self.used - 1
        if self._missed and backlog - self._to_skip > self._longest_backlog:
            more = min(self._missed, backlog - self._to_skip - SPARE)
            self._to_skip += more
            self._missed -= more
        elif len(self._spares) == self._spares.maxlen and self.spare > 0:
            self._missed = 0
            if self.spare > _TOO_MANY_SPARE and not self._to_skip:
                self._to_skip = self.spare - SPARE
                self._spares.clear()
        self._to_skip = min(self._to_skip, backlog)

    def _skip(self, given: Input) -> Input:
        """Pass over stale inputs. No press is lost: each has a tick of its own, unless there are too many for that."""
        if not self._to_skip:
            return given
        presses = sum(bool(each.pressed) for each in self._waiting.values())
        while self._to_skip and (not given.pressed or presses > SPARE + self._longest_backlog):
            later = self._next()
            given = later._replace(pressed=later.pressed | given.pressed)
            presses -= bool(later.pressed)
            self._to_skip -= 1
        return given
