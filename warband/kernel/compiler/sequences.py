"""Indexing, slicing and looping. Every index and slice is checked; a loop needs no check."""

from typing import TYPE_CHECKING, Any

from numba.core import cgutils, types
from numba.core.imputils import RefType, iternext_impl, lower_builtin
from numba.core.registry import cpu_target

from warband.kernel.compiler import calls
from warband.kernel.compiler.fields import storable, struct_of
from warband.kernel.compiler.plans import Operand, Plan, Refusal, name_of, write_remedy
from warband.kernel.compiler.types import (
    SPAN,
    WORD,
    Ref,
    Value,
    View,
    Walk,
    item_address,
    make_span,
    on_stack,
    read,
    read_type,
    view_of,
    write,
)
from warband.kernel.containers import Cursor

if TYPE_CHECKING:
    from warband.kernel.compiler.emitter import Emitter

_NO_STOP = 2**63 - 1  # how numba writes the end of `items[start:]`


def length(sequence: Operand) -> Plan | None:
    view = view_of(sequence.type)
    if view is None:
        return None
    return Plan(types.int64, lambda code: code.builder.extract_value(code.value(sequence, view), 1))


def get_item(sequence: Operand, index: Operand) -> Plan | None:
    view = view_of(sequence.type)
    if view is None:
        return _item_of_tuple(sequence, index)
    if isinstance(index.type, types.SliceType):
        if index.type.has_step:
            raise Refusal("A slice cannot have a step. Loop over a range() that has one.")
        return Plan(view, lambda code: _slice(code, sequence, view, index))
    _require_integer(index)
    result = read_type(view.item, view.writable)
    return Plan(result, lambda code: read(code.builder, view.item, _checked_address(code, sequence, view, index)))


def _item_of_tuple(items: Operand, index: Operand) -> Plan | None:
    """By a constant index, so the items may be of different types."""
    if not isinstance(items.type, types.BaseTuple) or type(index.constant) is not int:
        return None
    if not -len(items.type) <= index.constant < len(items.type):
        raise Refusal(f"The index {index.constant} is out of range for a tuple of {len(items.type)}.")
    at = index.constant % len(items.type)

    def emit(code: "Emitter") -> Any:
        item = code.builder.extract_value(code.value(items), at)
        code.incref(items.type[at], item)
        return item

    return Plan(items.type[at], emit)


def set_item(sequence: Operand, index: Operand, value: Operand) -> Plan | None:
    view = view_of(sequence.type)
    if view is None:
        return None
    if not view.writable:
        raise Refusal(f"An item of {sequence.type} is written, but it is read-only here. {write_remedy(sequence.type)}")
    _require_integer(index)
    wanted = storable(value, view.item, f"An item of {sequence.type}")

    def emit(code: "Emitter") -> None:
        write(code.builder, view.item, _checked_address(code, sequence, view, index), code.value(value, wanted))

    return Plan(types.none, emit)


def _require_integer(index: Operand) -> None:
    if not isinstance(index.type, types.Integer | types.Boolean):
        raise Refusal(f"An index must be an integer, not {name_of(index.type)}. Use int(), or code_of() for an enum.")
    if index.is_literal and index.constant < 0:
        raise Refusal(f"The index {index.constant} is negative. Count from the end with len().")


def _checked_address(code: "Emitter", sequence: Operand, view: View, index: Operand) -> Any:
    start, count = cgutils.unpack_tuple(code.builder, code.value(sequence, view), 2)
    at = code.value(index, types.int64)
    code.fail_if(
        code.builder.icmp_unsigned(">=", at, count), IndexError, f"an index of {sequence.type} is out of range"
    )
    return item_address(code.builder, view.item, start, at)


def _slice(code: "Emitter", sequence: Operand, view: View, bounds: Operand) -> Any:
    builder = code.builder
    start, count = cgutils.unpack_tuple(builder, code.value(sequence, view), 2)
    first, stop, _ = cgutils.unpack_tuple(builder, code.value(bounds), 3)
    stop = builder.select(builder.icmp_signed("==", stop, WORD(_NO_STOP)), count, stop)
    outside = builder.or_(builder.icmp_unsigned(">", stop, count), builder.icmp_unsigned(">", first, stop))
    code.fail_if(outside, IndexError, f"a slice of {sequence.type} is out of range")
    return make_span(builder, item_address(builder, view.item, start, first), builder.sub(stop, first))


def iterate(sequence: Operand) -> Plan | None:
    if view := view_of(sequence.type):
        return Plan(view.iterator_type, lambda code: on_stack(code.builder, code.value(sequence, view)))
    layout = struct_of(sequence.type)
    if layout is None or not issubclass(layout.cls, Cursor):
        return None
    state = Ref(layout, True)
    walk = Walk(state, calls.call_helper(layout.cls.current, [Operand(state, None)], {}).type)
    return Plan(walk, lambda code: on_stack(code.builder, code.value(sequence, Value(layout))))


def through_numba(function: Any, operands: list[Operand]) -> Plan | None:
    """`enumerate` or `zip`, with arrays and buffers passed as spans."""
    if not any(view_of(each.type) for each in operands):
        return None
    wanted = [view_of(each.type) or types.unliteral(each.type) for each in operands]
    context = cpu_target.typing_context
    typed = context.resolve_function_type(context.resolve_value_type(function), wanted, {})
    if typed is None:
        return None
    return Plan(typed.return_type, lambda code: code.numbas(function, typed, list(map(code.value, operands, wanted))))


def step_cursor(walk: Operand) -> Plan | None:
    if not isinstance(walk.type, Walk) or isinstance(walk.type.over, View):
        return None
    state, item = walk._replace(type=walk.type.over), walk.type.yield_type
    advance = calls.call_helper(state.type.layout.cls.advance, [state], {})
    current = calls.call_helper(state.type.layout.cls.current, [state], {})
    result = types.Pair(item, types.boolean)

    def emit(code: "Emitter") -> Any:
        pair = code.context.make_helper(code.builder, result)
        pair.second = found = advance.emit(code)
        with code.builder.if_then(found):
            pair.first = current.emit(code)
        return pair._getvalue()

    return Plan(result, emit)


# Spans go through numba's own protocol, so that `enumerate` and `zip` take them.
@lower_builtin("getiter", View)  # type: ignore[untyped-decorator]
def _start(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return on_stack(builder, arguments[0])


@lower_builtin("iternext", Walk)  # type: ignore[untyped-decorator]
@iternext_impl(RefType.UNTRACKED)  # type: ignore[untyped-decorator]
def _step(context: Any, builder: Any, signature: Any, arguments: Any, result: Any) -> None:
    item, rest = signature.args[0].over.item, builder.bitcast(arguments[0], SPAN.as_pointer())
    start, count = cgutils.unpack_tuple(builder, builder.load(rest), 2)
    remains = builder.icmp_signed(">", count, WORD(0))
    result.set_valid(remains)
    with builder.if_then(remains):
        result.yield_(read(builder, item, start))
        builder.store(
            make_span(builder, item_address(builder, item, start, WORD(1)), builder.sub(count, WORD(1))), rest
        )
