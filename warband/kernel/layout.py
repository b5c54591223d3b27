"""A layout says how one type lies in native memory, as C would lay it out, and moves Python values in and out.

Layouts know nothing of numba, so a start with a full cache never imports it.
"""

import struct
from enum import Enum
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from warband.errors import UsageError, did_you_mean
from warband.kernel.owner import Owner
from warband.kernel.scalars import EMPTY
from warband.kernel.span import MEMORY, Array, KeepAlive, Span, array_address

_FORMATS = {"b1": "?", "f4": "f", "f8": "d", "i1": "b", "i2": "h", "i4": "i", "i8": "q"}
_FORMATS |= {"u1": "B", "u2": "H", "u4": "I", "u8": "Q"}
PACKING_ERRORS = (struct.error, TypeError, ValueError, KeyError, AttributeError, OverflowError)


class Layout:
    """The size, alignment and packing of one type."""

    expected: str  # what a value must be, for error messages

    def __init__(self, name: str, dtype: np.dtype[Any], alignment: int, format: str) -> None:
        self.name = name
        self.dtype = dtype
        self.size = dtype.itemsize
        self.alignment = alignment
        self.format = format
        self.packer = struct.Struct("=" + format)

    def __repr__(self) -> str:
        return self.name

    def flatten(self, value: object, numbers: list[object], owner: KeepAlive) -> None:
        """Append the numbers that `packer` needs for this value."""
        raise NotImplementedError

    def read(self, address: int, owner: KeepAlive) -> Any:
        """The value at an address, or a live accessor for whatever can be written in place."""
        raise NotImplementedError

    def load(self, address: int) -> Any:
        """A copy of the value at an address."""
        return self.read(address, None)

    def pack(self, value: object, owner: KeepAlive = None, where: str = "") -> bytes:
        numbers: list[object] = []
        try:
            self.flatten(value, numbers, owner)
            return self.packer.pack(*numbers)
        except PACKING_ERRORS:
            raise self.value_error(value, where or self.name) from None

    def write(self, address: int, value: object, owner: KeepAlive, where: str = "") -> None:
        if isinstance(owner, Owner):
            targets: list[object] = []
            owner.store(address, self.pack(value, targets, where), targets)
        else:
            MEMORY[address : address + self.size] = self.pack(value, owner, where)

    def value_error(self, value: object, where: str) -> UsageError:
        return UsageError(f"{where} cannot hold {value!r:.80}. Give it {self.expected}.")

    def leaves(self, offset: int = 0) -> list[tuple[int, "Layout"]]:
        """The offset and layout of each part that is neither a plain struct nor an array of them."""
        return [(offset, self)]

    @cached_property
    def zeros(self) -> tuple[float, ...]:
        """The flattened form of an all-zero value."""
        return self.packer.unpack(bytes(self.size))

    @cached_property
    def mask(self) -> NDArray[np.uint8]:
        """0xFF for each byte that holds a plain value; 0 for padding and for addresses."""
        mask = np.zeros(self.size, np.uint8)
        for offset, leaf in self.leaves():
            if isinstance(leaf, ScalarLayout | ArrayLayout):
                mask[offset : offset + leaf.size] = 0xFF
        return mask


class ScalarLayout(Layout):
    def __init__(self, dtype: np.dtype[Any]) -> None:
        name = "bool" if dtype.kind == "b" else f"{dtype.kind}{dtype.itemsize * 8}"
        super().__init__(name, dtype, dtype.itemsize, _FORMATS[dtype.str[1:]])
        if dtype.kind in "iu":
            self.expected = f"a whole number from {np.iinfo(dtype).min} to {np.iinfo(dtype).max}"
        else:
            self.expected = "True or False" if dtype.kind == "b" else f"a number that fits {name}"

    def flatten(self, value: object, numbers: list[object], owner: KeepAlive) -> None:
        if self.format == "?" and value not in (True, False):
            raise ValueError
        numbers.append(value)

    def read(self, address: int, owner: KeepAlive) -> Any:
        return self.packer.unpack_from(MEMORY, address)[0]


class EnumLayout(ScalarLayout):
    """An `IntEnum` or `IntFlag` is stored as its value; any other enum as the member's index in its class."""

    def __init__(self, cls: type[Enum]) -> None:
        self.cls = cls
        self.is_integer = issubclass(cls, int)
        self.codes: dict[Enum, int] = {each: each.value if self.is_integer else index for index, each in enumerate(cls)}
        self.members = {code: member for member, code in self.codes.items()}
        fits_i32 = all(abs(code) < 2**31 for code in self.members)
        dtype = ("i4" if fits_i32 else "i8") if self.is_integer else ("u1" if len(cls) <= 256 else "u2")
        super().__init__(np.dtype(dtype))
        self.name = cls.__name__
        self.expected = f"a member of {cls.__name__}"

    def flatten(self, value: object, numbers: list[object], owner: KeepAlive) -> None:
        member = self.cls(value)
        numbers.append(member.value if self.is_integer else self.codes[member])

    def read(self, address: int, owner: KeepAlive) -> Enum | int:
        code: int = super().read(address, owner)
        try:
            return self.cls(code) if self.is_integer else self.members[code]
        except (KeyError, ValueError):  # a kernel or a NumPy view can store any number
            return code

    def value_error(self, value: object, where: str) -> UsageError:
        hint = did_you_mean(str(value), map(str, self.cls))
        return UsageError(f"{where} cannot hold {value!r:.80}, which is no {self.name}. {hint}")


class ArrayLayout(Layout):
    def __init__(self, item: Layout, length: int) -> None:
        dtype = np.dtype((item.dtype.base, (length, *item.dtype.shape)))
        format = f"{length}{item.format}" if isinstance(item, ScalarLayout) else item.format * length
        super().__init__(f"Array[{item.name}, {length}]", dtype, item.alignment, format)
        self.item = item
        self.length = length
        self.expected = f"{length} items, each {item.expected}"

    def flatten(self, value: Any, numbers: list[object], owner: KeepAlive) -> None:
        if value is EMPTY:
            numbers.extend(self.zeros)
            return
        if len(value) != self.length:
            raise ValueError
        for each in value:
            self.item.flatten(each, numbers, owner)

    def read(self, address: int, owner: KeepAlive) -> Array[object]:
        return Array(self.item, address, self.length, owner)

    def load(self, address: int) -> list[object]:
        return [self.item.load(address + index * self.item.size) for index in range(self.length)]

    def leaves(self, offset: int = 0) -> list[tuple[int, Layout]]:
        if isinstance(self.item, ScalarLayout):
            return [(offset, self)]
        return [leaf for index in range(self.length) for leaf in self.item.leaves(offset + index * self.item.size)]


class _PackedItems(bytes):
    """Packed structs, which keep alive the arrays that their spans point into."""

    targets: list[object]


class SpanLayout(Layout):
    def __init__(self, item: Layout, mutable: bool) -> None:
        name = f"Span[Mut[{item.name}]]" if mutable else f"Span[{item.name}]"
        super().__init__(name, np.dtype([("address", "i8"), ("length", "i8")]), 8, "qq")
        self.item = item
        self.mutable = mutable
        shape = ", ".join(map(str, ("n", *item.dtype.shape)))
        kind = f"dtype_of({item.name})" if item.dtype.names is not None else item.dtype.base
        self.expected = f"a {'writable, contiguous ' if mutable else ''}NumPy array of {kind} with shape ({shape})"

    def flatten(self, value: object, numbers: list[object], owner: KeepAlive) -> None:
        if value is EMPTY:
            numbers += (0, 0)
            return
        if type(value) is Span and value._item is self.item and isinstance(value._address, int):
            numbers += (value._address, value._length)
        else:
            value = self._as_array(value)
            numbers += (array_address(value), len(value))
        if owner is not None:
            owner.append(value)

    def value_error(self, value: object, where: str) -> UsageError:
        for index, each in enumerate(value) if self.item.dtype.names and isinstance(value, list | tuple) else ():
            self.item.pack(each, None, f"{where}[{index}]")
        return super().value_error(value, where)

    def _as_array(self, value: object) -> NDArray[np.generic]:
        dtype = self.item.dtype
        if dtype.names is not None and isinstance(value, list | tuple) and not self.mutable:
            targets: list[object] = []
            items = _PackedItems(b"".join(self.item.pack(each, targets) for each in value))
            items.targets = targets
            return np.frombuffer(items, dtype)
        array = np.asarray(value)
        if not self.mutable and not (array.dtype is dtype.base and array.ndim and array.flags.c_contiguous):
            casting: Literal["unsafe", "no", "same_kind"] = (
                "unsafe" if not array.size else "no" if dtype.names else "same_kind"
            )
            array = np.ascontiguousarray(array.astype(dtype.base, casting=casting, copy=False))
        elif self.mutable and (array is not value or not array.flags.carray):
            raise ValueError
        if array.dtype != dtype.base or (array.shape[1:] != dtype.shape and len(array)):
            raise ValueError
        return array

    def read(self, address: int, owner: KeepAlive) -> Span[object]:
        start, length = self.packer.unpack_from(MEMORY, address)
        return Span(self.item, start, length, owner and list(owner))  # the field may be given other items later
