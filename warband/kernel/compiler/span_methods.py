"""The methods that every `Span`, `Array`, `Buffer` and `FixedList` has, and the loops that they compile to."""

from typing import TYPE_CHECKING, Any, TypeVar

from llvmlite import ir
from numba.core import cgutils

from warband.kernel.compiler import calls
from warband.kernel.compiler.conversions import origins_as, require_convertible
from warband.kernel.compiler.jit_builtins import Key, precedes
from warband.kernel.compiler.memory import make_span
from warband.kernel.compiler.plans import Operand, Plan, Refusal
from warband.kernel.compiler.types import I64, SpanType, name_of, register_type, span_type_of
from warband.kernel.containers import allocate_bytes, free_bytes
from warband.kernel.helpers import jit
from warband.kernel.layout import ArrayLayout
from warband.kernel.primitives import address_of, copy, item_size, move_bytes, span_at
from warband.kernel.span import Span

if TYPE_CHECKING:
    from warband.kernel.compiler.emitter import Emitter

T = TypeVar("T")

_RUN_LENGTH = 32  # items that are sorted by insertion, which needs no memory


def call_method(name: str, operands: list[Operand], keywords: dict[str, Operand]) -> Plan:
    receiver, *given = operands
    view = span_type_of(receiver.type)
    assert view is not None
    if name in ("fill", "sort"):
        require_convertible(receiver, SpanType(view.item, True), f"{name}()")
    if name == "sort" and "key" not in keywords and view.item.dtype.shape:
        raise Refusal(f"The items of {name_of(receiver.type)} have no order. Give sort() a key=.")
    items = Operand(view, lambda code: code.value(receiver, view), origins=origins_as(receiver, view))
    if name == "fill":
        items = _flattened(items)
        for value in given:
            require_convertible(value, register_type(items.type.item), "fill()")
    return calls.call_helper(METHODS[name], [items, *given], keywords)


def _flattened(items: Operand) -> Operand:
    """A span of nested arrays, as one of their innermost items."""
    row = items.type.item
    if not isinstance(row, ArrayLayout):
        return items

    def emit(code: "Emitter") -> ir.Value:
        start, count = cgutils.unpack_tuple(code.builder, code.value(items), 2)
        return make_span(code.builder, start, code.builder.mul(count, I64(row.length)))

    return _flattened(Operand(SpanType(row.item, items.type.writable), emit, origins=items.origins))


@jit
def fill(items: Span[T], value: T) -> None:
    kept = copy(value)
    for index in range(len(items)):
        items[index] = kept


@jit
def argmin(items: Span[T], /, *, key: Key = None) -> int:
    return _index_of_first(items, key, False)


@jit
def argmax(items: Span[T], /, *, key: Key = None) -> int:
    return _index_of_first(items, key, True)


@jit
def _index_of_first(items: Span[T], key: Key, reverse: bool) -> int:
    if len(items) == 0:
        raise ValueError("argmin() or argmax() is given an empty sequence")
    best = 0
    for index in range(1, len(items)):
        if _goes_before(items[index], items[best], key, reverse):
            best = index
    return best


@jit
def _goes_before(first: Any, second: Any, key: Key, reverse: bool) -> Any:
    return precedes(second, first, key) if reverse else precedes(first, second, key)


@jit
def sort(items: Span[T], /, *, key: Key = None, reverse: bool = False) -> None:
    """A merge sort, which is stable as Python's is."""
    count = len(items)
    for start in range(0, count, _RUN_LENGTH):
        _insertion_sort(items[start : min(start + _RUN_LENGTH, count)], key, reverse)
    if count <= _RUN_LENGTH:
        return
    spare = allocate_bytes(count * item_size(items))
    if spare == 0:
        raise MemoryError("there is no memory free to sort in")
    try:
        width = _RUN_LENGTH
        while width < count:
            for start in range(0, count - width, 2 * width):
                _merge(items[start : min(start + 2 * width, count)], span_at(items, spare, width), key, reverse)
            width *= 2
    finally:
        free_bytes(spare)


@jit
def _insertion_sort(items: Span[T], key: Key, reverse: bool) -> None:
    for index in range(1, len(items)):
        item = copy(items[index])
        at = index
        while at > 0 and _goes_before(item, items[at - 1], key, reverse):
            items[at] = items[at - 1]
            at -= 1
        items[at] = item


@jit
def _merge(items: Span[T], spare: Span[T], key: Key, reverse: bool) -> None:
    """Merge two sorted runs, of which the first is as long as `spare`."""
    move_bytes(address_of(spare), address_of(items), len(spare) * item_size(items))
    left, right = 0, len(spare)
    while left < len(spare):
        at = left + right - len(spare)
        if right < len(items) and _goes_before(items[right], spare[left], key, reverse):
            items[at] = items[right]
            right += 1
        else:
            items[at] = spare[left]
            left += 1


METHODS = {"argmax": argmax, "argmin": argmin, "fill": fill, "sort": sort}
