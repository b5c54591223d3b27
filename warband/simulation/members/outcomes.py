"""What a member gives back when the game's rules may refuse it, or when it has a value for each of several names."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

Reason = TypeVar("Reason", bound=StrEnum)


@dataclass(frozen=True)
class Outcome(Generic[Reason]):
    """It is true if it is `ok`, and its reason is then "none"."""

    ok: bool
    reason: Reason

    def __bool__(self) -> bool:
        return self.ok


def table_of(**columns: NDArray[Any]) -> np.recarray[Any, Any]:
    return by_name(len(next(iter(columns.values()))), columns).view(np.recarray)


def outcomes(reasons: type[StrEnum], codes: NDArray[Any]) -> np.recarray[Any, Any]:
    """A crowd's outcomes, with the columns `ok` and `reason`. The first of the reasons is that there is none."""
    return table_of(ok=codes == 0, reason=labels(reasons, codes))


def outcome_of(reasons: type[Reason]) -> Callable[[Any], Outcome[Reason]]:
    return lambda row: Outcome(bool(row["ok"]), reasons(row["reason"]))


def by_name(count: int, columns: Mapping[str, NDArray[Any]]) -> NDArray[Any]:
    """So many records, with a field for each name."""
    table = np.zeros(count, [(name, column.dtype, column.shape[1:]) for name, column in columns.items()])
    for name, column in columns.items():
        table[name] = column
    return table


def names_in(row: np.void) -> list[str]:
    """The fields of a record that are true."""
    return [name for name in row.dtype.names or () if row[name]]


def labels(names: Iterable[str], codes: ArrayLike) -> NDArray[np.str_]:
    """The name for each code, given the names in order or a `StrEnum`. A code that has none gives ""."""
    return _label_table(tuple(names)).take(np.asarray(codes, dtype=np.int64) + 1, mode="clip")


@lru_cache(maxsize=64)
def _label_table(names: tuple[str, ...]) -> NDArray[np.str_]:
    return np.array(["", *map(str, names), ""])
