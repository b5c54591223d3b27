"""`Span`, `Array` and `Pointer`: their annotations, and how they behave in plain Python."""

import ctypes
import operator
import sys
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Annotated, Any, Generic, TypeVar, overload

import numpy as np
from numpy.typing import DTypeLike, NDArray

if TYPE_CHECKING:
    from warband.kernel.layout import Layout

T = TypeVar("T")
Cell = TypeVar("Cell")

KeepAlive = list[object] | None  # the objects that keep some native memory allocated, or None if the caller sees to it

# The address space as one buffer, so that `struct` can read and write at an address.
MEMORY = memoryview((ctypes.c_char * sys.maxsize).from_address(0)).cast("B")


def array_address(array: NDArray[np.generic]) -> int:
    try:
        return ctypes.addressof(ctypes.c_char.from_buffer(array.data))  # three times as quick as the fallback
    except (TypeError, ValueError):  # it is read-only, strided or empty
        return int(array.__array_interface__["data"][0])


class Span(Generic[T]):
    """A view of items that something else owns. Indices are checked, and none is negative.

    Python code gives a `Span` field or parameter a NumPy array.
    """

    __slots__ = ("_address", "_item", "_length", "_owner")

    def __init__(self, item: "Layout", address: int, length: int, owner: KeepAlive = None) -> None:
        self._item = item
        self._address = address
        self._length = length
        self._owner = owner

    def __len__(self) -> int:
        return self._length

    @overload
    def __getitem__(self, index: int) -> T: ...
    @overload
    def __getitem__(self, index: slice) -> "Span[T]": ...
    @overload
    def __getitem__(self: "Span[Array[Cell]]", index: tuple[int, int]) -> Cell: ...
    @overload
    def __getitem__(self: "Span[Array[Array[Cell]]]", index: tuple[int, int, int]) -> Cell: ...
    @overload
    def __getitem__(self, index: tuple[int, ...]) -> Any: ...
    def __getitem__(self, index: int | slice | tuple[int, ...]) -> Any:
        if isinstance(index, tuple):
            return self._innermost(index)[index[-1]]
        if not isinstance(index, slice):
            return self._item.read(self._address_of(index), self._owner)
        start, stop = index.start or 0, self._length if index.stop is None else index.stop
        if not 0 <= start <= stop <= self._length or index.step is not None:
            raise IndexError(f"slice {start}:{stop} is out of range for {self._length} items")
        return Span(self._item, self._address + int(start) * self._item.size, int(stop - start), self._owner)

    @overload
    def __setitem__(self, index: int, value: T) -> None: ...
    @overload
    def __setitem__(self, index: tuple[int, ...], value: object) -> None: ...
    def __setitem__(self, index: int | tuple[int, ...], value: object) -> None:
        if isinstance(index, tuple):
            self._innermost(index)[index[-1]] = value
        else:
            self._item.write(self._address_of(index), value, self._owner)

    def __iter__(self) -> Iterator[T]:
        return (self[index] for index in range(self._length))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Span | list | tuple) and list(self) == list(other)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        data = MEMORY[self._address : self._address + self._length * self._item.size]
        return np.frombuffer(bytearray(data), self._item.dtype)

    def __repr__(self) -> str:
        return repr(list(self)) if len(self) <= 32 else f"<{len(self)} of {self._item.name}>"

    def sort(self, *, key: Callable[[T], Any] | None = None, reverse: bool = False) -> None:
        """Sort in place. Items that are equal keep their order."""
        values = [self._item.load(self._address_of(index)) for index in range(self._length)]
        for index, value in enumerate(sorted(values, key=key, reverse=reverse)):
            self[index] = value

    def fill(self, value: Any) -> None:
        """Set every item; of nested arrays, every innermost one."""
        for index, item in enumerate(self):
            if isinstance(item, Array):
                item.fill(value)
            else:
                self[index] = value

    def argmin(self, *, key: Callable[[T], Any] | None = None) -> int:
        """The index of the first item that is least."""
        return min(range(self._length), key=self._keys(key).__getitem__)

    def argmax(self, *, key: Callable[[T], Any] | None = None) -> int:
        """The index of the first item that is greatest."""
        return max(range(self._length), key=self._keys(key).__getitem__)

    def _keys(self, key: Callable[[T], Any] | None) -> list[Any]:
        return list(map(key, self) if key else self)

    def _innermost(self, indices: tuple[int, ...]) -> Any:
        """The sequence that the last of several indices is for."""
        items: Any = self
        for index in indices[:-1]:
            items = items[operator.index(index)]
        return items

    def _address_of(self, index: int) -> int:
        if not 0 <= index < self._length:
            raise IndexError(f"index {index} is out of range for {self._length} items")
        return self._address + operator.index(index) * self._item.size


class Array(Span[T]):
    """A fixed number of items inside a struct: `Array[f32, 4]`, or `Annotated[Array[f32], 4]` for type checkers."""

    __slots__ = ()

    def __class_getitem__(cls, arguments: object) -> object:
        if isinstance(arguments, tuple) and len(arguments) == 2:
            return Annotated[cls[arguments[0]], arguments[1]]  # type: ignore[index]
        return super().__class_getitem__(arguments)  # type: ignore[misc]


POINTER = "pointer"
Pointer = Annotated[T, POINTER]  # a field that refers to a struct elsewhere; `Pointer[Mut[T]]` may write it
