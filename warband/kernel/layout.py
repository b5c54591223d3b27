"""A layout says how one type lies in native memory, as C would lay it out, and moves Python values in and out.

Layouts know nothing of numba, so a start with a full cache never imports it.
"""

import hashlib
import struct
from enum import Enum
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from warband.errors import UsageError, did_you_mean
from warband.kernel.scalars import EMPTY
from warband.kernel.span import MEMORY, Array, Span, start_of

_FORMATS = {"b1": "?", "f4": "f", "f8": "d", "i1": "b", "i2": "h", "i4": "i", "i8": "q"}
_FORMATS |= {"u1": "B", "u2": "H", "u4": "I", "u8": "Q"}
_BAD_VALUE = (struct.error, TypeError, ValueError, KeyError, AttributeError, OverflowError)


class Layout:
    """`owner`, wherever it appears, is a list of the objects that keep the memory in question alive."""

    remedy: str  # what a value must be

    def __init__(self, name: str, dtype: np.dtype[Any], alignment: int, format: str) -> None:
        self.name, self.dtype, self.size, self.alignment, self.format = name, dtype, dtype.itemsize, alignment, format
        self.packer = struct.Struct("=" + format)

    def __repr__(self) -> str:
        return self.name

    def flatten(self, value: Any, numbers: list[Any], owner: Any) -> None:
        """Append the numbers that `packer` needs for this value."""
        raise NotImplementedError

    def read(self, address: int, owner: Any) -> Any:
        """What is at an address: a value or, for whatever can be written in place, a live accessor."""
        raise NotImplementedError

    def load(self, address: int) -> Any:
        """What is at an address, as a copy."""
        return self.read(address, None)

    def pack(self, value: Any, owner: Any = None, where: str = "") -> bytes:
        numbers: list[Any] = []
        try:
            self.flatten(value, numbers, owner)
            return self.packer.pack(*numbers)
        except _BAD_VALUE:
            raise self.refusal(value, where or self.name) from None

    def write(self, address: int, value: Any, owner: Any, where: str = "") -> None:
        MEMORY[address : address + self.size] = self.pack(value, owner, where)

    def refusal(self, value: Any, where: str) -> UsageError:
        return UsageError(f"{where} cannot hold {value!r:.80}. Give it {self.remedy}.")

    def leaves(self, offset: int = 0) -> list[tuple[int, "Layout"]]:
        """The offset and layout of each part that is neither a plain struct nor an array of them."""
        return [(offset, self)]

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
            self.remedy = f"a whole number from {np.iinfo(dtype).min} to {np.iinfo(dtype).max}"
        else:
            self.remedy = "True or False" if dtype.kind == "b" else f"a number that fits {name}"

    def flatten(self, value: Any, numbers: list[Any], owner: Any) -> None:
        if self.format == "?" and value not in (True, False):
            raise ValueError
        numbers.append(value)

    def read(self, address: int, owner: Any) -> Any:
        return self.packer.unpack_from(MEMORY, address)[0]


class EnumLayout(ScalarLayout):
    """An `IntEnum` or `IntFlag` is stored as its value; any other enum as the member's place in its class."""

    def __init__(self, cls: type[Enum]) -> None:
        self.cls, self.is_integer = cls, issubclass(cls, int)
        self.codes: dict[Any, int] = {each: each.value if self.is_integer else at for at, each in enumerate(cls)}
        self.members = {code: member for member, code in self.codes.items()}
        fits_i32 = all(abs(code) < 2**31 for code in self.members)
        dtype = ("i4" if fits_i32 else "i8") if self.is_integer else ("u1" if len(cls) <= 256 else "u2")
        super().__init__(np.dtype(dtype))
        self.name, self.remedy = cls.__name__, f"a member of {cls.__name__}"

    def flatten(self, value: Any, numbers: list[Any], owner: Any) -> None:
        member = self.cls(value)
        numbers.append(member.value if self.is_integer else self.codes[member])

    def read(self, address: int, owner: Any) -> Any:
        code = super().read(address, owner)
        try:
            return self.cls(code) if self.is_integer else self.members[code]
        except (KeyError, ValueError):  # a kernel or a NumPy view can store any number
            return code

    def refusal(self, value: Any, where: str) -> UsageError:
        hint = did_you_mean(str(value), map(str, self.cls))
        return UsageError(f"{where} cannot hold {value!r:.80}, which is no {self.name}. {hint}")


class ArrayLayout(Layout):
    def __init__(self, item: Layout, length: int) -> None:
        dtype = np.dtype((item.dtype.base, (length, *item.dtype.shape)))
        format = f"{length}{item.format}" if isinstance(item, ScalarLayout) else item.format * length
        super().__init__(f"Array[{item.name}, {length}]", dtype, item.alignment, format)
        self.item, self.length, self.remedy = item, length, f"{length} items, each {item.remedy}"

    @cached_property
    def _zeros(self) -> tuple[Any, ...]:
        return self.packer.unpack(bytes(self.size))

    def flatten(self, value: Any, numbers: list[Any], owner: Any) -> None:
        if value is EMPTY:
            numbers.extend(self._zeros)
            return
        if len(value) != self.length:
            raise ValueError
        for each in value:
            self.item.flatten(each, numbers, owner)

    def read(self, address: int, owner: Any) -> Any:
        return Array(self.item, address, self.length, owner)

    def load(self, address: int) -> Any:
        return [self.item.load(address + index * self.item.size) for index in range(self.length)]

    def leaves(self, offset: int = 0) -> list[tuple[int, Layout]]:
        if isinstance(self.item, ScalarLayout):
            return [(offset, self)]
        return [leaf for index in range(self.length) for leaf in self.item.leaves(offset + index * self.item.size)]


class SpanLayout(Layout):
    def __init__(self, item: Layout, mutable: bool) -> None:
        name = f"Span[Mut[{item.name}]]" if mutable else f"Span[{item.name}]"
        super().__init__(name, np.dtype([("address", "i8"), ("length", "i8")]), 8, "qq")
        self.item, self.mutable = item, mutable
        shape = ", ".join(map(str, ("n", *item.dtype.shape)))
        kind = f"dtype_of({item.name})" if item.dtype.names is not None else item.dtype.base
        self.remedy = f"a {'writable, contiguous ' if mutable else ''}NumPy array of {kind} with shape ({shape})"

    def flatten(self, value: Any, numbers: list[Any], owner: Any) -> None:
        if value is EMPTY:
            numbers += (0, 0)
            return
        if isinstance(value, Span) and value._item is self.item:
            numbers += (value._address, value._length)
        else:
            value = self._as_array(value)
            numbers += (start_of(value), len(value))
        if owner is not None:
            owner.append(value)

    def refusal(self, value: Any, where: str) -> UsageError:
        for index, each in enumerate(value) if self.item.dtype.names and isinstance(value, list | tuple) else ():
            self.item.pack(each, None, f"{where}[{index}]")
        return super().refusal(value, where)

    def _as_array(self, value: Any) -> NDArray[Any]:
        dtype = self.item.dtype
        if dtype.names is not None and isinstance(value, list | tuple) and not self.mutable:
            return np.frombuffer(b"".join(map(self.item.pack, value)), dtype)
        array = np.asarray(value)
        if not self.mutable:
            casting: Any = "unsafe" if not array.size else "no" if dtype.names else "same_kind"
            array = np.ascontiguousarray(array.astype(dtype.base, casting=casting, copy=False))
        elif array is not value or not array.flags.carray:
            raise ValueError
        if array.dtype != dtype.base or (array.shape[1:] != dtype.shape and len(array)):
            raise ValueError
        return array

    def read(self, address: int, owner: Any) -> Any:
        start, length = self.packer.unpack_from(MEMORY, address)
        return Span(self.item, start, length, owner)


class PointerLayout(Layout):
    def __init__(self, target: "StructLayout", mutable: bool) -> None:
        super().__init__(f"Pointer[{'Mut ' if mutable else ''}{target.name}]", np.dtype("i8"), 8, "q")
        self.target, self.mutable, self.remedy = target, mutable, target.remedy

    def flatten(self, value: Any, numbers: list[Any], owner: Any) -> None:
        if not isinstance(value, self.target.cls):
            raise TypeError
        accessor = value if isinstance(value, Accessor) else self.target.allocate(value)
        numbers.append(accessor._address)
        if owner is not None:
            owner.append(accessor)

    def read(self, address: int, owner: Any) -> Any:
        return self.target.read(self.packer.unpack_from(MEMORY, address)[0], owner)


class Field(NamedTuple):
    name: str
    layout: Layout
    offset: int
    default: Any  # `dataclasses.MISSING` where there is none


class Accessor:
    """Stands in for a struct that is in native memory: it has the class's methods, and its fields are live."""

    _layout: "StructLayout"
    _address: int
    _owner: Any

    def __setattr__(self, name: str, value: Any) -> None:
        field = self._layout.by_name.get(name)
        if field is None:
            raise UsageError(f"{self._layout.name} has no field {name!r}. {did_you_mean(name, self._layout.by_name)}")
        field.layout.write(self._address + field.offset, value, self._owner, f"{self._layout.name}.{name}")

    def __eq__(self, other: object) -> bool:
        layout = self._layout
        return isinstance(other, layout.cls) and all(getattr(self, n) == getattr(other, n) for n in layout.by_name)

    def __copy__(self) -> Any:
        return self._layout.load(self._address)

    def __deepcopy__(self, memo: Any) -> Any:
        return self._layout.load(self._address)


class StructLayout(Layout):
    def __init__(self, cls: type, name: str, parts: list[tuple[str, Layout, Any]], bindings: dict[Any, Any]) -> None:
        self.cls, self.bindings, self.remedy = cls, bindings, f"a {cls.__name__}"
        self.fields: list[Field] = []
        format, end = "", 0
        for field_name, layout, default in parts:
            padding = -end % layout.alignment
            self.fields.append(Field(field_name, layout, end + padding, default))
            format += "x" * padding + layout.format
            end += padding + layout.size
        alignment = max((field.layout.alignment for field in self.fields), default=1)
        size = max(end + -end % alignment, 1)  # a struct with no fields takes a byte, so that rows have addresses
        self.by_name = {field.name: field for field in self.fields}
        super().__init__(name, self._dtype(size), alignment, format + "x" * (size - end))

    def _dtype(self, size: int) -> np.dtype[Any]:
        formats, offsets = [field.layout.dtype for field in self.fields], [field.offset for field in self.fields]
        return np.dtype({"names": list(self.by_name), "formats": formats, "offsets": offsets, "itemsize": size})

    @cached_property
    def code(self) -> int:
        """A number for this class and shape, the same in every process."""
        identity = f"{self.cls.__module__}.{self.cls.__qualname__} {self.dtype}"
        return int.from_bytes(hashlib.sha256(identity.encode()).digest()[:8]) >> 1

    @cached_property
    def accessor(self) -> type[Accessor]:
        def live(field: Field) -> property:
            read, offset = field.layout.read, field.offset
            return property(lambda accessor: read(accessor._address + offset, accessor._owner))

        members = {field.name: live(field) for field in self.fields}
        return type(self.cls.__name__, (Accessor, self.cls), {**members, "_layout": self})

    def flatten(self, value: Any, numbers: list[Any], owner: Any) -> None:
        if isinstance(value, np.void) and value.dtype == self.dtype:
            numbers.extend(self.packer.unpack(value.tobytes()))
            return
        if not isinstance(value, self.cls):
            raise TypeError
        for name, layout, _, _ in self.fields:
            layout.flatten(getattr(value, name), numbers, owner)

    def read(self, address: int, owner: Any) -> Any:
        accessor = object.__new__(self.accessor)
        accessor.__dict__.update(_address=address, _owner=owner)
        return accessor

    def load(self, address: int) -> Any:
        return self.cls(**{field.name: field.layout.load(address + field.offset) for field in self.fields})

    def allocate(self, value: Any) -> Any:
        """An accessor of a copy of `value` in memory of its own, which lives as long as any accessor of it."""
        memory = np.zeros(self.size + 128, np.uint8)  # cache lines of its own, so that threads never share one
        owner = [memory]
        address = (start_of(memory) + 63) // 64 * 64
        self.write(address, value, owner)
        owner += [leaf.guard(address + at, memory) for at, leaf in self.owning_leaves]
        return self.read(address, owner)

    @cached_property
    def owning_leaves(self) -> list[tuple[int, Any]]:
        """The `Buffer`s inside, which own memory elsewhere."""
        return [(offset, leaf) for offset, leaf in self.leaves() if hasattr(leaf, "guard")]

    def refusal(self, value: Any, where: str) -> UsageError:
        for field in self.fields if isinstance(value, self.cls) else ():
            try:
                field.layout.pack(getattr(value, field.name), None, f"{where}.{field.name}")
            except UsageError as error:
                return error
        return super().refusal(value, where)

    def leaves(self, offset: int = 0) -> list[tuple[int, Layout]]:
        return [leaf for field in self.fields for leaf in field.layout.leaves(offset + field.offset)]


class VectorLayout(StructLayout):
    """Three numbers that are read and written as one value."""

    def __init__(self, cls: type, name: str, parts: list[tuple[str, Layout, Any]], bindings: dict[Any, Any]) -> None:
        super().__init__(cls, name, parts, bindings)
        self.remedy = f"a {name} or three numbers"

    def _dtype(self, size: int) -> np.dtype[Any]:
        return np.dtype((self.fields[0].layout.dtype, (3,)))

    def flatten(self, value: Any, numbers: list[Any], owner: Any) -> None:
        x, y, z = value
        numbers += (x, y, z)

    def read(self, address: int, owner: Any) -> Any:
        return self.cls(*self.packer.unpack_from(MEMORY, address))
