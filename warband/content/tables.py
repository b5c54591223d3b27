"""Helpers for compiled tables: rows, and variable-length lists that are packed into one shared span."""

import math
from collections.abc import Iterable, Iterator
from enum import IntEnum
from typing import Any, TypeVar

import numpy as np

from warband.content.documents import KeyPath
from warband.content.schema import Content, Model, Section
from warband.ecs import dtype_of, i32, struct
from warband.kernel import libm

T = TypeVar("T")

NO_INDEX = -1  # in a field that may refer to no row


@struct
class IndexRange:
    """A row's range of indices in a span that all rows share: `span[first:end]`."""

    first: i32 = 0
    end: i32 = 0


def to_span(row_type: type[T], rows: Iterable[T]) -> Any:
    """These rows, in the form that a `Span` field of this type accepts: a list of structs, or an array of numbers."""
    dtype = dtype_of(row_type)
    return list(rows) if dtype.names else np.fromiter(rows, dtype)


class SpanBuilder(list[T]):
    """A builder of a shared span. Each `add` appends one list, and gives its range."""

    def add(self, items: Iterable[T]) -> IndexRange:
        first = len(self)
        self.extend(items)
        return IndexRange(first, len(self))


def min_cosine(degrees: float) -> float:
    """The minimum cosine of directions within this angle. One at exactly the angle passes, despite rounding."""
    return libm.cos(math.radians(degrees)) - 1e-6


def check_built_in_entries(
    content: Content, section: Section[Model], codes: type[IntEnum]
) -> Iterator[tuple[KeyPath, str]]:
    """Reports an entry that has been unset, although built-in systems refer to it by its code."""
    for code in codes:
        if content[section].names[code : code + 1] != (code.name.lower(),):
            yield (section.name,), f"the engine needs its entry {code.name.lower()!r}. Change that, but keep it."
            return
