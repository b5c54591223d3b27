"""The rows of a compiled table, and lists of varying length that they point into."""

import math
from collections.abc import Iterable, Iterator
from enum import IntEnum
from typing import Any, Generic, TypeVar

import numpy as np

from warband.content.document import Key
from warband.content.schema import Content, Section
from warband.ecs import dtype_of, i32, struct

T = TypeVar("T")


@struct
class Run:
    """A row's own part of a span that all the rows share: `span[run.first : run.end]`."""

    first: i32 = 0
    end: i32 = 0


def records(row_type: type[T], rows: Iterable[T]) -> Any:
    """What a field that is a `Span` of this type takes."""
    dtype = dtype_of(row_type)
    return list(rows) if dtype.names else np.fromiter(rows, dtype)


class Runs(list[T], Generic[T]):
    """The items of a shared span, gathered one run at a time."""

    def add(self, items: Iterable[T]) -> Run:
        first = len(self)
        self.extend(items)
        return Run(first, len(self))


def least_cosine(degrees: float) -> float:
    """Of directions within this angle. One at exactly the angle passes, however it was rounded."""
    return math.cos(math.radians(degrees)) - 1e-6


def built_in_entries(content: Content, section: Section[Any], codes: type[IntEnum]) -> Iterator[tuple[Key, str]]:
    """A complaint if an entry that built-in systems know by its code has been unset."""
    for code in codes:
        if content[section].names[code : code + 1] != (code.name.lower(),):
            yield (section.name,), f"the engine needs its entry {code.name.lower()!r}. Change that, but keep it."
            return
