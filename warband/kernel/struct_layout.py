"""The layouts of structs and of pointers to them, and the accessor through which Python uses a struct in place."""

import hashlib
from collections.abc import Callable
from functools import cached_property, partial
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from warband.errors import UsageError, did_you_mean
from warband.kernel.layout import PACKING_ERRORS, ArrayLayout, Layout, ScalarLayout, SpanLayout
from warband.kernel.owner import StructOwner
from warband.kernel.scalars import EMPTY
from warband.kernel.span import MEMORY, KeepAlive, array_address

TypeBindings = dict[object, object]  # the annotation that each type variable stands for
FieldDefinition = tuple[str, Layout, object]  # name, layout and default


class PointerLayout(Layout):
    def __init__(self, target: "StructLayout", mutable: bool) -> None:
        super().__init__(f"Pointer[{'Mut ' if mutable else ''}{target.name}]", np.dtype("i8"), 8, "q")
        self.target = target
        self.mutable = mutable
        self.expected = target.expected

    def flatten(self, value: object, numbers: list[object], owner: KeepAlive) -> None:
        if not isinstance(value, self.target.cls):
            raise TypeError
        accessor = value if isinstance(value, Accessor) else self.target.allocate(value)
        numbers.append(accessor._address)
        if owner is not None:
            owner.append(accessor)

    def read(self, address: int, owner: KeepAlive) -> Any:
        target = self.packer.unpack_from(MEMORY, address)[0]
        for each in owner or ():  # the target's own owner must keep alive what is written to it
            if isinstance(each, Accessor) and each._address == target:
                return self.target.read(target, each._owner or owner)
        return self.target.read(target, owner)


class Field(NamedTuple):
    name: str
    layout: Layout
    offset: int
    default: Any  # `dataclasses.MISSING` where there is none


class Accessor:
    """A proxy for a struct in native memory: it has the class's methods, and its fields are live."""

    _layout: "StructLayout"
    _address: int
    _owner: Any

    def __setattr__(self, name: str, value: object) -> None:
        field = self._layout.by_name.get(name)
        if field is None:
            if isinstance(member := getattr(self._layout.cls, name, None), property) and member.fset:
                member.fset(self, value)
                return
            raise UsageError(f"{self._layout.name} has no field {name!r}. {did_you_mean(name, self._layout.by_name)}")
        field.layout.write(self._address + field.offset, value, self._owner, f"{self._layout.name}.{name}")

    def __eq__(self, other: object) -> bool:
        layout = self._layout
        return isinstance(other, layout.cls) and all(getattr(self, n) == getattr(other, n) for n in layout.by_name)

    def __copy__(self) -> object:
        return self._layout.load(self._address)

    def __deepcopy__(self, memo: dict[int, object]) -> object:
        return self._layout.load(self._address)


class StructLayout(Layout):
    def __init__(self, cls: type, name: str, parts: list[FieldDefinition], bindings: TypeBindings) -> None:
        self.cls = cls
        self.bindings = bindings
        self.expected = f"a {cls.__name__}"
        self.fields: list[Field] = []
        format = ""
        end = 0
        for field_name, layout, default in parts:
            padding = -end % layout.alignment
            self.fields.append(Field(field_name, layout, end + padding, default))
            format += "x" * padding + layout.format
            end += padding + layout.size
        alignment = max((field.layout.alignment for field in self.fields), default=1)
        size = max(end + -end % alignment, 1)  # a struct with no fields takes a byte, so that rows have addresses
        self.by_name = {field.name: field for field in self.fields}
        super().__init__(name, self._dtype(size), alignment, format + "x" * (size - end))

    def _dtype(self, size: int) -> np.dtype[np.generic]:
        formats = [field.layout.dtype for field in self.fields]
        offsets = [field.offset for field in self.fields]
        return np.dtype({"names": list(self.by_name), "formats": formats, "offsets": offsets, "itemsize": size})

    @cached_property
    def code(self) -> int:
        """A 63-bit id of this class and dtype, the same in every process."""
        identity = f"{self.cls.__module__}.{self.cls.__qualname__} {self.dtype}"
        return int.from_bytes(hashlib.sha256(identity.encode()).digest()[:8]) >> 1

    @cached_property
    def accessor(self) -> type[Accessor]:
        def field_property(field: Field) -> property:
            read = field.layout.read
            offset = field.offset
            return property(lambda accessor: read(accessor._address + offset, accessor._owner))

        members = {field.name: field_property(field) for field in self.fields}
        return type(self.cls.__name__, (Accessor, self.cls), {**members, "_layout": self})

    @cached_property
    def scalar_getter(self) -> Callable[[object], tuple[object, ...]] | None:
        """A getter of all an instance's numbers in one call, or None if a field needs a conversion or a check."""
        paths = []
        pairs = []
        for name, layout, _, _ in self.fields:
            if isinstance(layout, VectorLayout):
                paths += [f"{name}.{axis}" for axis in layout.by_name]
                pairs += [name] if len(layout.fields) == 2 else []
            elif type(layout) is ScalarLayout and layout.format != "?":
                paths.append(name)
            else:
                return None
        if pairs:
            return partial(_get_checking_pairs, attrgetter(*paths), pairs)
        return attrgetter(*paths) if len(paths) > 1 else None

    def pack(self, value: object, owner: KeepAlive = None, where: str = "") -> bytes:
        if type(value) is self.cls and self.scalar_getter:
            try:
                return self.packer.pack(*self.scalar_getter(value))
            except PACKING_ERRORS:
                pass  # the slow path takes tuples for vectors, and says what is wrong
        return super().pack(value, owner, where)

    def flatten(self, value: object, numbers: list[object], owner: KeepAlive) -> None:
        if isinstance(value, np.void) and value.dtype == self.dtype:
            numbers.extend(self.packer.unpack(value.tobytes()))
            return
        if not isinstance(value, self.cls):
            raise TypeError
        for name, layout, _, _ in self.fields:
            layout.flatten(getattr(value, name), numbers, owner)

    def read(self, address: int, owner: KeepAlive) -> Any:
        accessor = object.__new__(self.accessor)
        accessor.__dict__.update(_address=address, _owner=owner)
        return accessor

    def load(self, address: int) -> Any:
        return self.cls(**{field.name: field.layout.load(address + field.offset) for field in self.fields})

    def allocate(self, value: object) -> Any:
        """An accessor of a copy of `value` in memory of its own, which lives as long as any accessor of it."""
        memory = np.zeros(self.size + 128, np.uint8)  # cache lines of its own, so that threads never share one
        address = (array_address(memory) + 63) // 64 * 64
        owner = StructOwner(address, self.size, self.reference_offsets, [memory])
        self.write(address, value, owner)
        owner.pin(*(leaf.make_handle(address + offset, memory) for offset, leaf in self.buffer_leaves))
        return self.read(address, owner)

    @cached_property
    def reference_offsets(self) -> list[int]:
        """The offsets of the spans and pointers inside."""
        return [offset for offset, leaf in self.leaves() if isinstance(leaf, SpanLayout | PointerLayout)]

    @cached_property
    def buffer_leaves(self) -> list[tuple[int, "OwningLayout"]]:
        """The offset and layout of each `Buffer` inside."""
        return [(offset, leaf) for offset, leaf in self.leaves() if isinstance(leaf, OwningLayout)]

    def value_error(self, value: object, where: str) -> UsageError:
        for field in self.fields if isinstance(value, self.cls) else ():
            try:
                field.layout.pack(getattr(value, field.name), None, f"{where}.{field.name}")
            except UsageError as error:
                return error
        return super().value_error(value, where)

    def leaves(self, offset: int = 0) -> list[tuple[int, Layout]]:
        return [leaf for field in self.fields for leaf in field.layout.leaves(offset + field.offset)]


def _get_checking_pairs(
    getter: Callable[[object], tuple[object, ...]], pairs: list[str], value: object
) -> tuple[object, ...]:
    """A vector of three has an x and a y too, and must not pass for a `Vec2`."""
    for name in pairs:
        if hasattr(getattr(value, name), "z"):
            raise ValueError
    return getter(value)


class OwningLayout(StructLayout):
    """A struct that owns heap memory elsewhere, as a `Buffer` does."""

    def make_handle(self, address: int, memory: object) -> object:
        """An object that keeps the heap memory of the struct at `address`, which lies in `memory`, allocated."""
        raise NotImplementedError


class VectorLayout(StructLayout):
    """Two or three numbers that are read and written as one value."""

    def __init__(self, cls: type, name: str, parts: list[FieldDefinition], bindings: TypeBindings) -> None:
        super().__init__(cls, name, parts, bindings)
        self.expected = f"a {name} or {'two' if len(parts) == 2 else 'three'} numbers"

    def _dtype(self, size: int) -> np.dtype[np.generic]:
        return np.dtype((self.fields[0].layout.dtype, (len(self.fields),)))

    def flatten(self, value: Any, numbers: list[object], owner: KeepAlive) -> None:
        if len(self.fields) == 2:
            x, y = value
            numbers += (x, y)
        else:
            x, y, z = value
            numbers += (x, y, z)

    def read(self, address: int, owner: KeepAlive) -> Any:
        return self.cls(*self.packer.unpack_from(MEMORY, address))


class FixedListLayout(StructLayout):
    """An array of `slots`, and the `length` that is in use. Python gives and gets its items as a list."""

    def __init__(self, cls: type, name: str, parts: list[FieldDefinition], bindings: TypeBindings) -> None:
        super().__init__(cls, name, parts, bindings)
        slots = self.by_name["slots"].layout
        assert isinstance(slots, ArrayLayout)
        self.slots = slots
        self.expected = f"at most {slots.length} items, each {slots.item.expected}"

    @cached_property
    def accessor(self) -> type[Accessor]:
        return type(self.cls.__name__, (super().accessor,), {"__eq__": self.cls.__eq__})

    def flatten(self, value: Any, numbers: list[object], owner: KeepAlive) -> None:
        if isinstance(value, np.void) and value.dtype == self.dtype:
            super().flatten(value, numbers, owner)
            return
        items = () if value is EMPTY else value
        if len(items) > self.slots.length:
            raise ValueError
        for each in items:
            self.slots.item.flatten(each, numbers, owner)
        numbers += self.slots.item.zeros * (self.slots.length - len(items))
        numbers.append(len(items))

    def load(self, address: int) -> list[object]:
        return self.slots.load(address)[: self.read(address, None).length]

    def value_error(self, value: object, where: str) -> UsageError:
        return Layout.value_error(self, value, where)
