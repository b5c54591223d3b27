"""What the network needs to know of a struct's layout: its name on the wire, its entities, and what counts as equal."""

import zlib
from collections.abc import Iterator
from functools import cache
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from warband.ecs.declarations import ENTITY
from warband.kernel.annotations import hints_of
from warband.kernel.layout import ArrayLayout, EnumLayout, Layout
from warband.kernel.span import MEMORY
from warband.kernel.struct_layout import StructLayout, VectorLayout
from warband.net.wire import Rows

TOLERANCE = 0.02  # metres, or metres a second, by which a predicted vector may be off
_ROUNDING = 1e-3  # and any other real number


class Shape:
    def __init__(self, layout: StructLayout) -> None:
        self.layout, self.cls, self.size, self.dtype = layout, layout.cls, layout.size, layout.dtype
        self.mask = layout.mask  # clears the padding, which holds whatever was in memory
        self._mask_bits = int.from_bytes(self.mask.tobytes(), "little")
        self.code = zlib.crc32(f"{layout.name} {layout.dtype}".encode())
        hints = hints_of(layout.cls, layout.cls.__struct__.scope)  # type: ignore[attr-defined]
        self.parties = [field.name for field in layout.fields if ENTITY in get_args(hints[field.name])]
        self.is_placed = "position" in layout.by_name and isinstance(layout.by_name["position"].layout, VectorLayout)
        self._reals = list(_reals(layout, 0, _ROUNDING))
        self._exact = self.mask.copy()
        for offset, dtype, _ in self._reals:
            self._exact[offset : offset + dtype.itemsize] = 0

    def bytes_of(self, names: list[str]) -> NDArray[np.intp]:
        """Where these fields' values lie."""
        fields = [self.layout.by_name[name] for name in names]
        return np.array([field.offset + at for field in fields for at in np.flatnonzero(field.layout.mask)], np.intp)

    def read(self, address: int) -> bytes:
        value = int.from_bytes(MEMORY[address : address + self.size], "little")
        return (value & self._mask_bits).to_bytes(self.size, "little")

    def records(self, data: bytes | Rows) -> NDArray[Any]:
        """A writable copy."""
        return np.frombuffer(bytearray(data if isinstance(data, bytes) else data.tobytes()), self.dtype)

    def rows(self, data: Any) -> Rows:
        return np.frombuffer(data, np.uint8).reshape(-1, self.size) & self.mask

    def parties_in(self, records: NDArray[Any]) -> NDArray[np.int64]:
        """A row for each record, and a column for each of its entities."""
        return np.array([records[name] for name in self.parties], np.int64).reshape(-1, len(records)).T

    def is_sound(self, data: bytes) -> bool:
        """Whether a record's real numbers are finite, and its booleans and enumerations in range."""
        for offset, leaf in self.layout.leaves():
            item = leaf.item if isinstance(leaf, ArrayLayout) else leaf
            values = np.frombuffer(data[offset : offset + leaf.size], "u1" if item.dtype.kind == "b" else item.dtype)
            if isinstance(item, EnumLayout) and not item.is_integer and values.max() >= len(item.members):
                return False
            if not np.isfinite(values).all() or (item.dtype.kind == "b" and values.max() > 1):
                return False
        return True

    def is_close(self, one: bytes, other: bytes) -> bool:
        """Whether two runs of records differ by no more than a prediction may."""
        if one == other or len(one) != len(other):
            return one == other
        rows, others = self.rows(one), self.rows(other)
        if ((rows ^ others) & self._exact).any():
            return False
        for row in range(0, len(one), self.size):
            for offset, dtype, tolerance in self._reals:
                mine, theirs = (each[row + offset : row + offset + dtype.itemsize] for each in (one, other))
                if mine != theirs and not abs(_real(mine, dtype) - _real(theirs, dtype)) < tolerance:
                    return False
        return True


@cache
def shape_of(layout: StructLayout) -> Shape:
    return Shape(layout)


def _real(data: bytes, dtype: np.dtype[Any]) -> float:
    return float(np.frombuffer(data, dtype)[0])


def _reals(layout: Layout, offset: int, tolerance: float) -> Iterator[tuple[int, np.dtype[Any], float]]:
    if isinstance(layout, StructLayout):
        tolerance = TOLERANCE if isinstance(layout, VectorLayout) else tolerance
        for field in layout.fields:
            yield from _reals(field.layout, offset + field.offset, tolerance)
    elif isinstance(layout, ArrayLayout):
        for index in range(layout.length):
            yield from _reals(layout.item, offset + index * layout.item.size, tolerance)
    elif layout.dtype.kind == "f":
        yield offset, layout.dtype, tolerance
