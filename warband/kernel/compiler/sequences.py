"""Lengths, indices and slices, of spans and of whatever else has items. Every index is checked."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from llvmlite import ir
from numba.core import cgutils, types

from warband.kernel.compiler import (
    arithmetic,
    calls,
    fields,
    iteration,
    jit_builtins,
    lists,
    numpy_arrays,
    tuples,
    vectors,
)
from warband.kernel.compiler.aliasing import is_aggregate
from warband.kernel.compiler.constants import constant_operand
from warband.kernel.compiler.conversions import origins_as
from warband.kernel.compiler.memory import item_address, make_span, pack, read
from warband.kernel.compiler.origins import Origins, reachable_from
from warband.kernel.compiler.plans import Operand, Plan, ReadOnlyWrite, Refusal, operand_of_value
from warband.kernel.compiler.types import (
    I64,
    CompileTimeType,
    EnumMemberType,
    SpanType,
    axis_count,
    is_compound,
    is_integer,
    is_vector,
    llvm_type,
    name_of,
    read_type,
    span_type_of,
    struct_of,
    tuple_type,
)
from warband.kernel.layout import Layout

if TYPE_CHECKING:
    from warband.kernel.compiler.emitter import Emitter


def length(sequence: Operand) -> Plan | None:
    if isinstance(sequence.type, types.BaseTuple):
        return _length_of_tuple(sequence)
    if isinstance(sequence.type, types.List):
        return lists.length(sequence)
    if isinstance(sequence.type, types.Array):
        return tuples.item(numpy_arrays.shape(sequence).operand(), 0)
    if is_compound(sequence.type, "range"):
        return calls.call_helper(jit_builtins.range_length, sequence.parts(), {})
    if plan := calls.special_method("__len__", [sequence]):
        return plan
    view = span_type_of(sequence.type)
    return view and Plan(types.int64, lambda code: code.builder.extract_value(code.value(sequence, view), 1))


def _length_of_tuple(items: Operand) -> Plan:
    def emit(code: "Emitter") -> ir.Value:
        if items.optional:
            code.value(items)  # raises if it is None
        return I64(len(items.type))

    return Plan(types.int64, emit)


def get_item(sequence: Operand, index: Operand) -> Plan:
    if plan := calls.special_method("__getitem__", [sequence, index]):
        return plan
    if isinstance(sequence.type, types.Array):
        return numpy_arrays.get_item(sequence, index)
    if isinstance(sequence.type, types.Record):
        return numpy_arrays.get_field(sequence, index)
    is_slice = is_compound(index.type, "slice")
    view = span_type_of(sequence.type)
    if not view and not isinstance(sequence.type, types.List | types.BaseTuple):
        raise _not_indexable_error(sequence)
    if view and _is_several(index):
        return get_item(*_innermost(sequence, index))
    for each in [bound for bound in index.parts() if bound.type != types.none] if is_slice else [index]:
        require_integer(each.unwrapped())
    if isinstance(sequence.type, types.BaseTuple):
        return tuples.get_item(sequence, index, normalised_index_emitter(sequence, index))
    if view is None:
        return lists.get_slice(sequence, index) if is_slice else lists.get_item(sequence, index)
    origins = origins_as(sequence, view)
    if is_slice:
        if index.type.parts[2] != types.none:
            raise Refusal("A slice cannot have a step. Loop over a range() that has one.")
        return Plan(view, lambda code: _slice(code, sequence, view, index), origins)
    if is_vector(sequence.type):
        index = Operand(types.int64, normalised_index_emitter(sequence, index))
    _require_not_negative(index)
    return Plan(
        read_type(view.item, view.writable),
        lambda code: read(code.builder, view.item, _checked_address(code, sequence, view, index)),
        origins_of_item(view.item, origins),
    )


def origins_of_item(layout: Layout, origins: Origins) -> Origins:
    """Those of a field or item that is read from memory with these."""
    return origins if is_aggregate(layout) else reachable_from(origins)


def set_item(sequence: Operand, index: Operand, value: Operand) -> Plan:
    if plan := calls.special_method("__setitem__", [sequence, index, value]):
        return plan
    if isinstance(sequence.type, types.Array):
        return numpy_arrays.set_item(sequence, index, value.unwrapped())
    if isinstance(sequence.type, types.BaseTuple):
        raise Refusal("A tuple cannot be changed. Use a list, or make a new tuple.")
    view = span_type_of(sequence.type)
    if view is None and not isinstance(sequence.type, types.List):
        if (layout := struct_of(sequence.type)) and hasattr(layout.cls, "__getitem__"):
            raise Refusal(f"An item of {layout.name} cannot be replaced. Write its fields, or use assign(item, value).")
        raise _not_indexable_error(sequence)
    if view and _is_several(index):
        return set_item(*_innermost(sequence, index), value)
    if is_compound(index.type, "slice"):
        raise Refusal("Compiled code cannot assign to a slice. Set its items in a `for` loop.")
    require_integer(index)
    if view is None:
        return lists.set_item(sequence, index, value)
    if not view.writable:
        raise ReadOnlyWrite(f"An item of {sequence.type} is written, but it is read-only here.", sequence)
    _require_not_negative(index)
    return fields.store(
        value,
        view.item,
        f"An item of {sequence.type}",
        origins_as(sequence, view),
        lambda code: _checked_address(code, sequence, view, index),
    )


def _is_several(index: Operand) -> bool:
    return isinstance(index.type, types.BaseTuple) and len(index.type) > 0


def _innermost(sequence: Operand, indices: Operand) -> tuple[Operand, Operand]:
    """For `grid[y, x]`: `grid[y]` and `x`."""
    *outer, last = indices.parts()
    for index in outer:
        require_integer(index.unwrapped())
        inner = get_item(sequence, index).operand()
        if not span_type_of(inner.type):
            raise Refusal(f"The items of {name_of(sequence.type)} have no items of their own. Give fewer indices.")
        sequence = inner
    return sequence, last


def _not_indexable_error(sequence: Operand) -> Refusal:
    if struct_of(sequence.type):
        return Refusal(f"{sequence.type} has no items. Read its fields by name.")
    if isinstance(sequence.type, CompileTimeType) and isinstance(sequence.constant, str):
        return Refusal("Compiled code cannot take text apart. Use an enum, or a tuple of numbers.")
    return Refusal(f"Compiled code cannot index {name_of(sequence.type)}. Use a tuple, a list or an Array.")


def require_integer(index: Operand) -> None:
    if is_integer(index.type):
        return
    if isinstance(index.type, types.BaseTuple):
        raise Refusal("This takes one index at a time. Write `items[i][j]`.")
    remedy = "Use code_of()." if isinstance(index.type, EnumMemberType) else "Use a number."
    remedy = "Use int()." if isinstance(index.type, types.Float) else remedy
    raise Refusal(f"An index must be an integer, not {name_of(index.type)}. {remedy}")


def _require_not_negative(index: Operand) -> None:
    if index.is_constant and index.constant is not None and index.constant < 0:
        raise Refusal(f"The index {index.constant} is negative. Count from the end with len().")


def as_index(code: "Emitter", index: Operand) -> ir.Value:
    """As an int. A u64 that is too large for one stays too large to be in range."""
    if arithmetic.common_type([index]) != types.int64:
        index = arithmetic.min_or_max("<", [index, constant_operand(2**63 - 1)]).operand()
    return code.value(index, types.int64)


def normalise_index(code: "Emitter", index: Operand, count: ir.Value, name: str) -> ir.Value:
    builder = code.builder
    at = as_index(code, index)
    at = builder.select(builder.icmp_signed("<", at, I64(0)), builder.add(at, count), at)
    code.fail_if(builder.icmp_unsigned(">=", at, count), IndexError, f"an index of {name} is out of range")
    return at


def normalised_index_emitter(sequence: Operand, index: Operand) -> Callable[["Emitter"], ir.Value]:
    count = length(sequence)
    assert count is not None
    return lambda code: normalise_index(code, index, count.emit(code), name_of(sequence.type))


def _checked_address(code: "Emitter", sequence: Operand, view: SpanType, index: Operand) -> ir.Value:
    start, count = cgutils.unpack_tuple(code.builder, code.value(sequence, view), 2)
    at = code.value(index, types.int64)
    is_outside = code.builder.icmp_unsigned(">=", at, count)
    code.fail_if(is_outside, IndexError, f"an index of {sequence.type} is out of range")
    return item_address(code.builder, view.item, start, at)


def _slice(code: "Emitter", sequence: Operand, view: SpanType, bounds: Operand) -> ir.Value:
    builder = code.builder
    start, count = cgutils.unpack_tuple(builder, code.value(sequence, view), 2)
    first, stop = _bound(code, bounds.part(0), I64(0)), _bound(code, bounds.part(1), count)
    outside = builder.or_(builder.icmp_unsigned(">", stop, count), builder.icmp_unsigned(">", first, stop))
    code.fail_if(outside, IndexError, f"a slice of {sequence.type} is out of range")
    return make_span(builder, item_address(builder, view.item, start, first), builder.sub(stop, first))


def _bound(code: "Emitter", bound: Operand, default: ir.Value) -> ir.Value:
    if isinstance(bound.type, types.Optional):
        return code.builder.select(code.is_present(bound), code.value(bound.part(0), types.int64), default)
    return default if bound.type == types.none else code.value(bound, types.int64)


def unpack(sequence: Operand, count: int) -> Plan:
    """`a, b = sequence`, as a tuple."""
    size = len(sequence.type) if isinstance(sequence.type, types.BaseTuple) else None
    size = axis_count(sequence.type) if is_vector(sequence.type) else size
    if size not in (None, count):
        raise Refusal(f"{name_of(sequence.type)} has {size} values, not {count}. Give each of them a name.")
    if is_vector(sequence.type):
        return vectors.unpacked(sequence)
    if size is not None:
        return Plan(sequence.type, lambda code: code.value(sequence), constant=sequence.constant)
    actual = length(sequence)
    if actual is None or not (span_type_of(sequence.type) or isinstance(sequence.type, types.List | types.Array)):
        remedy = "Read its fields by name." if struct_of(sequence.type) else "Use a tuple."
        raise Refusal(f"Compiled code cannot unpack {name_of(sequence.type)}. {remedy}")
    items = [get_item(sequence, operand_of_value(types.int64, I64(at))) for at in range(count)]
    result = tuple_type([each.type for each in items])

    def emit(code: "Emitter") -> ir.Value:
        differs = code.builder.icmp_signed("!=", actual.emit(code), I64(count))
        code.fail_if(differs, ValueError, f"there are not {count} values to unpack")
        return pack(code.builder, llvm_type(result), [each.emit(code) for each in items])

    return Plan(result, emit, items[0].origins if items else None)


def coerce_to_item_type(value: Operand, sequence: Operand) -> Operand:
    """A literal that is to be compared with items of `f32` is rounded as they are."""
    if iteration.item_type(sequence) == types.float32 and value.is_literal:
        return arithmetic.conversion(types.float32, value).operand()
    return value
