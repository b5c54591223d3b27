"""The values that members return: outcomes, record arrays, and names for codes."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache
from typing import Any, Generic, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

Records: TypeAlias = np.recarray[tuple[Any, ...], np.dtype[np.void]]

Reason = TypeVar("Reason", bound=StrEnum)


@dataclass(frozen=True)
class Outcome(Generic[Reason]):
    """The result of a command that the rules may refuse. It is true if it is `ok`, and its reason is then "none"."""

    ok: bool
    reason: Reason

    def __bool__(self) -> bool:
        return self.ok


def build_records(**columns: NDArray[np.generic]) -> Records:
    return build_structured_array(len(next(iter(columns.values()))), columns).view(np.recarray)


def build_outcomes(reasons: type[StrEnum], codes: NDArray[np.uint8]) -> Records:
    """A crowd's outcomes, with the columns `ok` and `reason`. Code 0 is success."""
    return build_records(ok=codes == 0, reason=codes_to_names(reasons, codes))


def outcome_converter(reasons: type[Reason]) -> Callable[[np.void], Outcome[Reason]]:
    return lambda row: Outcome(bool(row["ok"]), reasons(row["reason"]))


def build_structured_array(count: int, columns: Mapping[str, NDArray[np.generic]]) -> NDArray[np.void]:
    """An array of `count` records, with a field for each column."""
    table = np.zeros(count, [(name, column.dtype, column.shape[1:]) for name, column in columns.items()])
    for name, column in columns.items():
        table[name] = column
    return table


def true_field_names(row: np.void) -> list[str]:
    """The fields of a record that are true."""
    return [name for name in row.dtype.names or () if row[name]]


def codes_to_names(names: Iterable[str], codes: ArrayLike) -> NDArray[np.str_]:
    """The name for each code, given the names in order or a `StrEnum`. A code that has none gives ""."""
    return look_up_names(name_table(tuple(names)), codes)


def look_up_names(table: NDArray[np.str_], codes: ArrayLike) -> NDArray[np.str_]:
    """The same, given a `name_table`."""
    return table.take(np.asarray(codes, dtype=np.int64) + 1, mode="clip")


@lru_cache(maxsize=64)
def name_table(names: tuple[str, ...]) -> NDArray[np.str_]:
    return np.array(["", *map(str, names), ""])
