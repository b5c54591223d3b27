"""`FixedList`: a list of limited capacity that lies inside its struct."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, TypeVar, dataclass_transform

from warband.errors import DefinitionError
from warband.kernel.annotations import MAX_STRUCT_BYTES, layout_of
from warband.kernel.containers import SpanWrapper
from warband.kernel.helpers import jit
from warband.kernel.primitives import address_of, copy, item_size, notify_replacing, unwrap, zero_bytes
from warband.kernel.scalars import Mut, u32
from warband.kernel.span import Array, Span
from warband.kernel.struct_layout import FixedListLayout, TypeBindings
from warband.kernel.structs import define_struct

T = TypeVar("T")
Capacity = TypeVar("Capacity")


@dataclass_transform()
def _fixed_list(cls: type[T]) -> type[T]:
    return define_struct(cls, "struct", FixedListLayout)


@_fixed_list
class FixedList(SpanWrapper[T]):
    """At most n items: `FixedList[Entity, 4]`, or `Annotated[FixedList[Entity], 4]` for type checkers.

    Its methods keep the unused slots zero, so that equal lists have equal bytes.
    """

    slots: Annotated[Array[T], Capacity]
    length: u32

    if TYPE_CHECKING:  # so that a field of this type may be given a list or a tuple

        def __set__(self, owner: object, items: "FixedList[T] | Sequence[T]") -> None: ...

    def __class_getitem__(cls, arguments: object) -> object:
        if isinstance(arguments, tuple) and len(arguments) == 2:
            return Annotated[cls[arguments[0]], arguments[1]]  # type: ignore[index]
        return super().__class_getitem__(arguments)  # type: ignore[misc]

    @staticmethod
    def __bind__(arguments: tuple[object, ...]) -> TypeBindings:
        item = layout_of(arguments[0])
        capacity = arguments[1] if len(arguments) == 2 else None
        if type(capacity) is not int or not 0 < capacity <= MAX_STRUCT_BYTES // item.size:
            raise DefinitionError(
                f"A FixedList of {item.name} cannot have the capacity {capacity}. "
                f"Write FixedList[{item.name}, n], with n from 1 to {MAX_STRUCT_BYTES // item.size}."
            )
        if getattr(item, "buffer_leaves", None):
            raise DefinitionError(f"A FixedList cannot move a {item.name}, which owns memory. Use an Array of them.")
        return {T: arguments[0], Capacity: capacity}  # type: ignore[misc]

    @property
    def items(self) -> Span[T]:
        return self.slots[: min(self.length, len(self.slots))]

    def __eq__(self, other: object) -> bool:
        return self.items == (other.items if isinstance(other, FixedList) else other)

    def __repr__(self) -> str:
        return repr(self.items)

    @jit
    def append(self: Mut["FixedList[T]"], item: T) -> None:
        index = len(self)
        if index == len(self.slots):
            raise IndexError("the FixedList is full; test its len() first, or give it a larger capacity")
        self.slots[index] = item
        self.length = index + 1

    @jit
    def pop(self: Mut["FixedList[T]"], index: int | None = None) -> T:
        """Take out an item, by default the last. The rest keep their order."""
        last = len(self) - 1
        at = last if index is None else unwrap(index)
        if not 0 <= at <= last:
            raise IndexError("the FixedList is empty, or has no item at that index")
        item = copy(self.slots[at])
        for later in range(at, last):
            self.slots[later] = self.slots[later + 1]
        self._truncate(last)
        return item

    @jit
    def remove(self: Mut["FixedList[T]"], item: T) -> None:
        """Take out the first item that equals this."""
        for index in range(len(self)):
            if self.slots[index] == item:
                self.pop(index)
                return
        raise ValueError("the item is not in the FixedList; ask `item in items` first")

    @jit
    def clear(self: Mut["FixedList[T]"]) -> None:
        self._truncate(0)

    @jit
    def _truncate(self: Mut["FixedList[T]"], length: int) -> None:
        dropped = self.slots[length : len(self)]
        notify_replacing(dropped)
        zero_bytes(address_of(dropped), len(dropped) * item_size(dropped))
        self.length = length
