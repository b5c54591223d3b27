"""Which types convert to which, the type that holds two others, and the code of each conversion."""

from enum import Enum
from functools import cache
from typing import TYPE_CHECKING

from llvmlite import ir
from numba.core import types

from warband.errors import did_you_mean
from warband.kernel.compiler.aliasing import path_of_field
from warband.kernel.compiler.memory import load, make_span, pack, read, to_memory
from warband.kernel.compiler.origins import NEW_SLOT, Origin, Origins, reachable_from
from warband.kernel.compiler.plans import Operand, ReadOnlyWrite, Refusal
from warband.kernel.compiler.types import (
    I1,
    I32,
    I64,
    I128,
    MIXED_SIGN,
    CompileTimeType,
    CompoundType,
    EnumMemberType,
    IntEnumMemberType,
    KernelType,
    RefType,
    SpanType,
    ValueType,
    axis_count,
    is_buffer,
    is_fixed_list,
    is_integer,
    is_number,
    is_vector,
    llvm_type,
    name_of,
    parts_of,
    register_type,
    span_type_of,
    tuple_like,
    widened,
)
from warband.kernel.layout import ArrayLayout, EnumLayout, Layout
from warband.kernel.scalars import EMPTY
from warband.kernel.struct_layout import FixedListLayout

if TYPE_CHECKING:
    from warband.kernel.compiler.emitter import Emitter


def require_convertible(operand: Operand, wanted: types.Type, what: str) -> None:
    """Refuse unless the operand converts to the type."""
    given = operand.unwrapped().type
    if can_convert(operand.rewrapped().type, wanted):
        return
    if isinstance(given, types.Float) and is_integer(wanted):
        remedy = "bool(...)" if wanted == types.boolean else "int(...)"
        raise Refusal(f"{what} takes {name_of(wanted)}, not {name_of(given)}. Convert it with {remedy}.")
    if isinstance(given, types.List) and isinstance(wanted, ValueType) and _holds_items(wanted):
        raise Refusal(f"{what} takes {name_of(wanted)}, not a list. Write a tuple, or set its items in a loop.")
    if isinstance(given, CompileTimeType) and isinstance(given.value, int):
        raise Refusal(f"{what} is given {name_of(given)}. Write a float, or mask it with 2**64 - 1.")
    if isinstance(wanted, EnumMemberType) and isinstance(operand.constant, str) and isinstance(given, CompileTimeType):
        raise Refusal(f"{operand.constant!r} is no {wanted}. {_member_hint(wanted.layout, operand.constant)}")
    if isinstance(wanted, RefType | SpanType) and wanted.writable:
        read_only = RefType(wanted.layout, False) if isinstance(wanted, RefType) else SpanType(wanted.item, False)
        if can_convert(given, read_only):
            raise ReadOnlyWrite(f"{what} writes to {name_of(given)}, which is read-only here.", operand.unwrapped())
    raise Refusal(f"{what} takes {name_of(wanted)}, not {name_of(given)}. Pass a value of that type.")


def _member_hint(layout: EnumLayout, text: str) -> str:
    """The remedy for text that is given in place of a member."""
    if issubclass(layout.cls, str):
        return did_you_mean(text, (str(member.value) for member in layout.cls))
    alike = [each for each in layout.cls if text.lower() in (str(each.value).lower(), str(each.name).lower())]
    examples = "".join(f", as in {layout.name}.{each.name}" for each in (alike or list(layout.cls))[:1])
    return f"Only a StrEnum takes text. Name the member{examples}."


@cache
def can_convert(source: types.Type, target: types.Type, truncates: bool = False) -> bool:
    """With `truncates`, a float converts to an integer too."""
    if source == target:
        return True
    if isinstance(source, types.Optional):
        return can_convert(source.type, target, truncates)
    if isinstance(target, types.Optional):
        return source == types.none or can_convert(source, target.type, truncates)
    if is_number(source) and is_number(target):
        return truncates or is_integer(source) or not is_integer(target)
    if isinstance(source, CompileTimeType):
        if isinstance(target, EnumMemberType) and isinstance(source.value, str):
            return _code_of_text(target.layout, source.value) is not None
        return source.value is EMPTY and isinstance(target, ValueType | SpanType)
    if isinstance(source, types.BaseTuple | CompoundType):
        parts = _parts_as(source, target)
        pairs = zip(parts_of(source), parts or (), strict=False)
        return parts is not None and all(can_convert(*pair, truncates) for pair in pairs)
    if (
        isinstance(source, RefType | ValueType)
        and isinstance(target, RefType | ValueType)
        and source.layout is target.layout
    ):
        return not (isinstance(target, RefType) and target.writable)
    if isinstance(target, SpanType) and (view := span_type_of(source)):
        return bool(view.item is target.item and view.writable >= target.writable)
    if isinstance(source, types.Array) and isinstance(target, types.Array):
        is_alike = (source.dtype, source.ndim) == (target.dtype, target.ndim)
        return is_alike and target.layout in ("A", source.layout) and source.mutable >= target.mutable
    return is_vector(source) and is_vector(target) and axis_count(source) == axis_count(target)


def _parts_as(source: types.Type, target: types.Type) -> list[types.Type] | None:
    """What each part of a tuple or a compound becomes."""
    if isinstance(source, CompoundType):
        is_alike = type(source) is type(target) and (source.kind, source.detail) == (target.kind, target.detail)
        parts = parts_of(target) if is_alike else None
    elif isinstance(target, ValueType) and is_fixed_list(target):
        parts = [register_type(target.layout.slots.item)] * min(len(parts_of(source)), target.layout.slots.length)
    elif isinstance(target, ValueType):
        parts = list(map(register_type, _item_layouts(target))) or None
    else:
        parts = list(target) if isinstance(target, types.BaseTuple) else None
    return parts if parts is not None and len(parts) == len(parts_of(source)) else None


def _item_layouts(type: ValueType | RefType) -> list[Layout]:
    if isinstance(type.layout, ArrayLayout):
        return [type.layout.item] * type.layout.length
    return [field.layout for field in type.layout.fields] if is_vector(type) else []


def _holds_items(type: ValueType | RefType) -> bool:
    """Whether its items lie within it, and not behind a span."""
    return is_fixed_list(type) or bool(_item_layouts(type))


def _code_of_text(layout: EnumLayout, text: str) -> int | None:
    member: Enum | None = layout.cls._value2member_map_.get(text) if issubclass(layout.cls, str) else None
    return None if member is None else layout.codes[member]


@cache
def join(first: types.Type, second: types.Type, copies: bool = False) -> types.Type | None:
    """The type that holds both, or None. A reference and a value give a reference, or with `copies` a value."""
    if first == second:
        return first
    pair = (first, second)
    if any(each == types.none or isinstance(each, types.Optional) for each in pair):
        held = [each.type if isinstance(each, types.Optional) else each for each in pair if each != types.none]
        joined = join(held[0], held[-1], copies)
        return None if joined is None else types.Optional(joined)
    if is_number(first) and is_number(second):
        return _join_numbers(first, second)
    if (
        isinstance(first, RefType | ValueType)
        and isinstance(second, RefType | ValueType)
        and first.layout is second.layout
    ):
        return ValueType(first.layout) if copies and ValueType(first.layout) in pair else RefType(first.layout, False)
    if isinstance(first, types.Array) and isinstance(second, types.Array):
        layout = first.layout if first.layout == second.layout else "A"
        joined = first.copy(layout=layout, readonly=not (first.mutable and second.mutable))
        return joined if can_convert(second, joined) else None
    if isinstance(first, types.BaseTuple | CompoundType) and not isinstance(second, ValueType):
        return _join_parts(first, second, copies)
    for source, target in (pair, pair[::-1]):
        is_span = isinstance(source, SpanType) and isinstance(target, SpanType)
        if (is_span or isinstance(target, EnumMemberType)) and can_convert(source, target):
            return target
    return None


def _join_numbers(first: types.Type, second: types.Type) -> types.Type:
    if types.boolean in (first, second):
        other = second if first == types.boolean else first
        return IntEnumMemberType(other.layout, False) if isinstance(other, IntEnumMemberType) else other
    if not (is_integer(first) and is_integer(second)):
        return types.float64
    if {first, second} & {types.uint64, MIXED_SIGN}:
        return MIXED_SIGN
    enums = [each.layout for each in (first, second) if isinstance(each, IntEnumMemberType)]
    return IntEnumMemberType(min(enums, key=lambda each: each.name), False)


def _join_parts(first: types.Type, second: types.Type, copies: bool) -> types.Type | None:
    others = _parts_as(first, second)
    parts = [join(*pair, copies) for pair in zip(parts_of(first), others or (), strict=False)]
    if others is None or None in parts:
        return None
    if isinstance(first, CompoundType):
        return type(first)(first.kind, tuple(parts), first.detail)
    classes = {getattr(each, "instance_class", None) for each in (first, second)}
    return tuple_like(first if len(classes) == 1 else None, parts)


def join_all(items: list[types.Type], copies: bool = False) -> types.Type | None:
    joined = items[0]
    for each in items[1:]:
        joined = None if joined is None else join(joined, each, copies)
    return joined


def origins_as(operand: Operand, wanted: types.Type) -> Origins:
    """The origins of an operand once it is converted."""
    source = operand.unwrapped().type
    wanted = wanted.type if isinstance(wanted, types.Optional) else wanted
    if isinstance(wanted, SpanType) and isinstance(source, RefType | ValueType) and not _holds_items(source):
        # It converts to its span field.
        origins = reachable_from(operand.origins) if isinstance(source, RefType) else operand.origins
        return origins | {Origin("buffer", wanted.item)} if is_buffer(source) and wanted.writable else origins
    if isinstance(source, ValueType) and isinstance(wanted, RefType | SpanType):
        return NEW_SLOT
    if isinstance(source, RefType) and isinstance(wanted, ValueType):
        return reachable_from(operand.origins)
    if source != wanted and (parts := _parts_as(source, wanted)):
        return frozenset().union(*map(origins_as, operand.unwrapped().parts(), parts))
    return operand.origins


def convert(code: "Emitter", value: ir.Value, source: types.Type, target: types.Type) -> ir.Value:
    """Emits a conversion, and gives a value of `widened(target)`."""
    if source == target:
        return value
    builder = code.builder
    llvm = llvm_type(widened(target))
    if isinstance(source, types.Optional) or isinstance(target, types.Optional):
        return _convert_optional(code, value, source, target)
    if is_number(source):
        return _convert_number(code, value, source, target)
    if isinstance(source, CompileTimeType):
        return llvm(_code_of_text(target.layout, source.value) if isinstance(target, EnumMemberType) else None)
    if isinstance(source, types.BaseTuple) and is_fixed_list(target):
        return _fixed_list_of(code, value, source, target)
    if isinstance(source, types.BaseTuple | CompoundType) or (is_vector(source) and is_vector(target)):
        sources = list(map(register_type, _item_layouts(source))) if is_vector(source) else parts_of(source)
        targets = list(map(register_type, _item_layouts(target))) if isinstance(target, ValueType) else parts_of(target)
        pairs = enumerate(zip(sources, targets, strict=True))
        items = [convert(code, builder.extract_value(value, index), *pair) for index, pair in pairs]
        if isinstance(target, ValueType):
            items = [to_memory(builder, *pair) for pair in zip(_item_layouts(target), items, strict=True)]
        return pack(builder, llvm, items)
    if not isinstance(source, KernelType) or isinstance(source, SpanType):
        return value
    if isinstance(target, SpanType) and isinstance(source, ValueType) and not _holds_items(source):
        return builder.extract_value(value, 0)
    address = value if isinstance(source, RefType) else code.spill(value)
    if not isinstance(target, SpanType):
        return address if isinstance(target, RefType) else load(builder, target.layout, address)
    if length := len(_item_layouts(source)):
        return make_span(builder, address, I64(length))
    if is_fixed_list(source):
        return _used_slots(builder, source.layout, address)
    items = source.layout.fields[0]
    return read(builder, items.layout, address, path_of_field(source.layout, items.name))


def _fixed_list_of(code: "Emitter", items: ir.Value, source: types.Type, target: ValueType) -> ir.Value:
    builder = code.builder
    layout = target.layout.slots.item
    result = builder.insert_value(target.llvm(None), I32(len(source)), 1)
    for index, type in enumerate(source):
        item = convert(code, builder.extract_value(items, index), type, register_type(layout))
        result = builder.insert_value(result, to_memory(builder, layout, item), [0, index])
    return result


def _used_slots(builder: ir.IRBuilder, layout: FixedListLayout, address: ir.Value) -> ir.Value:
    """The span of a `FixedList`'s items. A NumPy view can store any length, so that is held to the capacity."""
    field = layout.by_name["length"]
    place = builder.gep(address, [I64(field.offset)], inbounds=True)
    length = read(builder, field.layout, place, path_of_field(layout, field.name))
    capacity = I64(layout.slots.length)
    return make_span(builder, address, builder.select(builder.icmp_unsigned("<", length, capacity), length, capacity))


def _convert_optional(code: "Emitter", value: ir.Value, source: types.Type, target: types.Type) -> ir.Value:
    builder = code.builder
    llvm = llvm_type(widened(target))
    if source == types.none:
        return llvm(None)
    if not isinstance(source, types.Optional):
        return pack(builder, llvm, [convert(code, value, source, target.type), I1(1)])
    held, is_present = builder.extract_value(value, 0), builder.extract_value(value, 1)
    if isinstance(target, types.Optional):
        return code.select_lazily(is_present, lambda: convert(code, held, source.type, target), llvm(None))
    code.fail_if(builder.not_(is_present), TypeError, f"this {name_of(source.type)} is None")
    return convert(code, held, source.type, target)


def _convert_number(code: "Emitter", value: ir.Value, source: types.Type, target: types.Type) -> ir.Value:
    builder = code.builder
    llvm = llvm_type(widened(target))
    if target == types.boolean:
        differs = builder.fcmp_unordered if isinstance(source, types.Float) else builder.icmp_unsigned
        return differs("!=", value, value.type(0))
    is_unsigned = source in (types.uint64, types.boolean)
    if isinstance(target, types.Float):
        if isinstance(source, types.Float):
            return builder.fpext(value, llvm) if target == types.float64 else builder.fptrunc(value, llvm)
        if source != MIXED_SIGN:
            return builder.uitofp(value, llvm) if is_unsigned else builder.sitofp(value, llvm)
        word = builder.trunc(value, I64)
        is_negative = builder.icmp_signed("<", value, I128(0))
        return builder.select(is_negative, builder.sitofp(word, llvm), builder.uitofp(word, llvm))
    if isinstance(source, types.Float):
        value = _saturating_cast(code, value, target)
    if value.type.width < llvm.width:
        value = builder.zext(value, llvm) if is_unsigned else builder.sext(value, llvm)
    value = builder.trunc(value, llvm)
    if isinstance(target, types.Integer) and target.bitwidth < 64:
        narrow = builder.trunc(value, ir.IntType(target.bitwidth))
        return builder.sext(narrow, I64) if target.signed else builder.zext(narrow, I64)
    return value


def _saturating_cast(code: "Emitter", value: ir.Value, target: types.Type) -> ir.Value:
    """Float to integer, with NaN as 0. Plain `fptosi` is undefined out of range, as a bounds check would then be."""
    signed = code.intrinsic("llvm.fptosi.sat", I64, [value], [I64, value.type])
    if target != types.uint64:
        return signed
    unsigned = code.intrinsic("llvm.fptoui.sat", I64, [value], [I64, value.type])
    return code.builder.select(code.builder.fcmp_ordered("<", value, value.type(0)), signed, unsigned)
