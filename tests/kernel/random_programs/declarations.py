"""The top of a random program: its enums and constants, and structs with random fields."""

from random import Random
from typing import NamedTuple

from tests.kernel.random_programs.grammar import FIELD_TYPES, INT_WIDTHS

TRACE_LENGTH = 64

_SOURCE = """
import math
from enum import Enum, IntEnum, IntFlag
from typing import NamedTuple
from warband.ecs import *

LIMIT = 12
TABLE = (4, -9, 300)

class Rules:
    BONUS = 3

class Team(Enum):
    RED = "red"
    GREEN = "green"
    BLUE = "blue"

class Rank(IntEnum):
    LOW = -1
    MIDDLE = 0
    HIGH = 5

class Keys(IntFlag):
    GOLD = 1
    IRON = 2
    BONE = 4

class Entry(NamedTuple):
    count: int
    weight: float

@component
class Trace:
    count: int = 0
    ints: Array[int, {trace_length}] = EMPTY
    floats: Array[float, {trace_length}] = EMPTY

@jit(inline=False)
def note(trace: Mut[Trace], whole: int, real: float) -> None:
    trace.ints[trace.count % {trace_length}] = whole
    trace.floats[trace.count % {trace_length}] = real
    trace.count += 1

@struct
class Part:
{part}
{methods}

@component
class Whole:
{whole}
    part: Part = Part()
    parts: Array[Part, 3] = EMPTY
    numbers: Array[{numbers}, 4] = EMPTY
    reals: Array[{reals}, 3] = EMPTY

@resource
class Store:
    items: Buffer[Part] = EMPTY
    counts: Buffer[{counts}] = EMPTY

SPARE = Part(9)

@jit
def lesser(one: Mut[Part], other: Mut[Part]) -> Mut[Part]:
    return one if one.key <= other.key else other
"""
DEFAULTS = {"int": "7", "u64": "2**63 + 1", "f32": "0.1", "float": "-2.3", "bool": "True", "Team": "Team.GREEN"}
DEFAULTS |= {"Rank": "Rank.HIGH", "Keys": "Keys.IRON", "Vec3": "Vec3(1, 0.1, -3)"}


class Field(NamedTuple):
    name: str
    type: str  # as the grammar knows it
    annotation: str


class Structs:
    def __init__(self, random: Random) -> None:
        def fields(types):
            return [
                Field(f"{each.lower()}_{at}", each, random.choice(INT_WIDTHS) if each == "int" else each)
                for at, each in enumerate(types)
            ]

        self.part = [Field("key", "int", random.choice(INT_WIDTHS)), *fields(random.choices(FIELD_TYPES, k=3))]
        self.whole = fields(random.sample([*FIELD_TYPES, "int", "int"], len(FIELD_TYPES) + 2))
        self.numbers, self.counts = random.choices(INT_WIDTHS, k=2)
        self.reals = random.choice(["f32", "float"])

    def source(self, methods: list[str]) -> str:
        def lines(fields):
            return "\n".join(f"    {name}: {annotation} = {DEFAULTS[type]}" for name, type, annotation in fields)

        parts = {"part": lines(self.part), "whole": lines(self.whole), "trace_length": TRACE_LENGTH}
        return _SOURCE.format_map(vars(self) | parts | {"methods": "\n".join(f"    {line}" for line in methods)})
