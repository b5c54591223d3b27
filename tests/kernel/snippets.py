"""Compiles the body of a function, and runs it both ways. A semicolon and a space start a new line."""

import dataclasses
import enum
import fractions
import functools
import itertools
import linecache
import math
import statistics
import textwrap
from itertools import count
from typing import NamedTuple

import numba
import numpy as np
import pytest

from warband import ecs
from warband.ecs import EMPTY, Array, Buffer, Cursor, Mut, Span, Vec3, jit, native, struct, u8


class Team(enum.Enum):
    RED, BLUE = 1, 2


class Rank(enum.IntEnum):
    LOW, HIGH = 1, 5


class Keys(enum.IntFlag):
    RED, GREEN, GOLD = 1, 2, 8


class Odd(enum.IntEnum):
    ONE = 1

    def __bool__(self):
        return False


class Pair(NamedTuple):
    a: float
    b: int


@struct
class Hit:
    distance: float = 0.0
    who: int = 0


@struct
class Probe:
    hits: Array[Hit, 2] = EMPTY


@struct
class Money:
    cents: int = 0

    @jit
    def __add__(self, other: "Money") -> "Money":
        return Money(self.cents + other.cents)

    @jit
    def __rmul__(self, times: int) -> "Money":
        return Money(self.cents * times)

    @jit
    def __neg__(self) -> "Money":
        return Money(-self.cents)

    @jit
    def __lt__(self, other: "Money") -> bool:
        return self.cents < other.cents

    @jit
    def __eq__(self, other: "Money") -> bool:
        return self.cents // 100 == other.cents // 100

    @jit
    def __bool__(self) -> bool:
        return self.cents != 0

    @property
    @jit
    def whole(self) -> int:
        return self.cents // 100

    @whole.setter
    @jit
    def whole(self: Mut["Money"], value: int) -> None:
        self.cents = 100 * value

    @classmethod
    @jit
    def of(cls, whole: int) -> "Money":
        return cls(100 * whole)


@struct
class Plain:
    n: int = 0

    def __bool__(self):
        return False

    def __add__(self, other):
        return 0


SERIALS = count()


@struct
class Ticket:
    serial: int = dataclasses.field(default_factory=lambda: next(SERIALS))
    place: Vec3 = dataclasses.field(default_factory=lambda: Vec3(1, 2, 3))
    note: int = dataclasses.field(default=4, kw_only=True)


@struct
class Wide:
    __annotations__ = {f"f{number}": int for number in range(40)}


@struct
class Store:
    hits: Array[Hit, 4] = EMPTY
    best: Hit = Hit()
    numbers: Array[int, 3] = EMPTY
    money: Money = Money()
    queue: Buffer[Hit] = EMPTY
    counts: Buffer[int] = EMPTY


@struct
class Evens(Cursor[int]):
    numbers: Span[Mut[int]]
    at: int = -2

    @jit
    def advance(self: Mut["Evens"]) -> bool:
        self.at += 2
        return self.at < len(self.numbers)

    @jit
    def current(self) -> int:
        return self.numbers[self.at]


@jit
def digits(a: int, b: int = 1, c: int = 2) -> int:
    return a * 100 + b * 10 + c


@jit
def failing(really: int) -> int:
    if really:
        raise KeyError("asked to")
    return 1


@jit
def low_bytes(a: u8, b: int) -> tuple[int, u8]:
    return a, b


@jit
def probe(at: int) -> Probe:
    return Probe((Hit(abs(at - 1.0), 10 * at), Hit(50.0, 10 * at + 1)))


@jit
def nearer(a: Hit, b: Hit) -> Hit:
    return a if a.distance <= b.distance else b


@jit
def swap(hits: Mut[Span[Hit]], i: int, j: int) -> None:
    hits[i], hits[j] = hits[j], hits[i]


@jit(inline=False)
def flood(store: Mut[Store], then_fail: int = 0) -> None:
    for number in range(1000):
        store.queue.append(Hit(0.0, number))
    failing(then_fail)


@jit
def flood_and_mark(store: Mut[Store], hit: Mut[Hit]) -> None:
    flood(store)
    hit.who = 77


@jit
def distance_of(hit: Hit) -> float:
    return hit.distance


@jit
def take(store, at):
    hit = store.hits[at]
    store.hits[at] = Hit()
    return hit


@jit
def take_if(store, at):
    hit = take(store, 0) if at < 0 else store.hits[at]
    if hit.who > 2:
        store.hits[at] = Hit()
        return hit, True
    return None, False


@jit
def either(which):
    if which:
        return digits
    return failing


@struct
class Unmarked:
    """Its methods write to a `self` that is not annotated."""

    n: int = 0
    cells: Array[int, 2] = EMPTY

    @jit
    def bump(self):
        self.n += 1

    @jit
    def __setitem__(self, at, value):
        self.cells[at] = value


@jit
def push(items, item) -> None:
    items.append(item)


@jit
def countdown(n: int):
    return list(range(n, 0, -1))


@numba.njit
def scaled(a, by=2):
    return a * by


@functools.wraps(digits)
def doubled(a):
    return 2 * digits(a)


GRID = np.arange(6.0).reshape(2, 3)
BYTES = np.array([200, 100], np.uint8)
HALVES = (0.5, 1, 1.5)
RECORDS = np.array([(1, 2.5), (3, 4.5)], [("level", "u1"), ("cost", "f8")])
HEADER = "def probed(s: Mut[Store], n: int, zero: int, x: float, h: f32, big: u64) -> float:\n"
NUMBERS = (3, 0, 1.5, float(np.float32(0.1)), 2**63 + 5)


def function_of(body: str):
    source = HEADER + textwrap.indent(body.replace("; ", "\n") + "\n", "    ")
    filename = f"<probe {hash(body)}>"
    linecache.cache[filename] = (len(source), None, source.splitlines(keepends=True), filename)
    names = {**vars(ecs), **globals(), "math": math}
    names |= {module.__name__: module for module in (fractions, itertools, pytest, statistics)}
    exec(compile(source, filename, "exec"), names)
    return names["probed"]


def _store():
    return Store([Hit(4.0 - at, at + 1) for at in range(4)], Hit(9.0, 9), [3, 1, 2])


def compiled(body: str) -> float:
    return native(function_of(body))(_store(), *NUMBERS)


def interpreted(body: str) -> float:
    """On plain objects and lists, which share no code with compiled structs and containers."""
    store = _store()
    store.queue, store.counts = [], []
    return float(function_of(body)(store, *NUMBERS))
