"""The compiled side of `warband.kernel.primitives`."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from llvmlite import ir
from numba.core import cgutils, types

from warband.kernel import primitives
from warband.kernel.annotations import is_struct, role_of, struct_layout_of
from warband.kernel.compiler import reference_tracking, simd, tuples
from warband.kernel.compiler.aliasing import is_aggregate
from warband.kernel.compiler.conversions import origins_as
from warband.kernel.compiler.fields import get_attribute, require_copyable, store
from warband.kernel.compiler.memory import item_address, make_span, read
from warband.kernel.compiler.origins import HEAP, NEW_SLOT, Invalidation
from warband.kernel.compiler.plans import Operand, Plan, ReadOnlyWrite, Refusal
from warband.kernel.compiler.sequences import origins_of_item
from warband.kernel.compiler.types import (
    I8,
    I32,
    I64,
    CompileTimeType,
    EnumMemberType,
    RefType,
    SpanType,
    ValueType,
    is_integer,
    llvm_type,
    name_of,
    read_type,
    span_type_of,
    struct_of,
)
from warband.kernel.struct_layout import StructLayout

if TYPE_CHECKING:
    from warband.kernel.compiler.emitter import Emitter

_CACHE_LINE_BYTES = 64


def _local(value: Operand) -> Plan:
    if (
        not isinstance(value.type, RefType | ValueType)
        or struct_of(value.type) is None
        or value.type.layout.dtype.shape
    ):
        raise Refusal(f"local() takes a struct, not {name_of(value.type)}. Keep anything else in a variable.")
    layout = value.type.layout
    require_copyable(layout)
    stores = ((NEW_SLOT, origins_as(value, ValueType(layout))),)
    return Plan(
        RefType(layout, True), lambda code: code.spill(code.value(value, ValueType(layout))), NEW_SLOT, stores=stores
    )


def _copy(value: Operand) -> Plan:
    if isinstance(value.type, types.List | types.Array):
        raise Refusal(f"copy() takes a struct, not {name_of(value.type)}. Call its own .copy().")
    result = value.type
    if isinstance(result, RefType):
        require_copyable(result.layout)
        result = ValueType(result.layout)
    if value.optional:
        result = types.Optional(result)
    return Plan(result, lambda code: code.value(value, result), origins_as(value, result))


def _assign(target: Operand, value: Operand) -> Plan:
    if not isinstance(target.type, RefType | ValueType):
        raise Refusal(f"assign() takes a struct, not {name_of(target.type)}. Assign anything else with `=`.")
    if not (isinstance(target.type, RefType) and target.type.writable):
        raise ReadOnlyWrite(f"assign() writes to {name_of(target.type)}, which is read-only here.", target)
    return store(value, target.type.layout, "assign()", target.origins, lambda code: code.value(target), replaces=False)


def _initialise_first(items: Operand, value: Operand) -> Plan:
    return store(
        value,
        items.type.item,
        f"An item of {items.type}",
        items.origins,
        lambda code: code.builder.extract_value(code.value(items), 0),
        replaces=False,
    )


def _notify_replacing(items: Operand) -> Plan:
    item = items.type.item

    def emit(code: "Emitter") -> None:
        reference_tracking.before_replacing(code, item, *cgutils.unpack_tuple(code.builder, code.value(items), 2))

    return Plan(
        types.none,
        emit,
        invalidations=frozenset([Invalidation(item)] * is_aggregate(item)),
        invalidated_origins=items.origins,
    )


def _notify_moved(old: Operand, new: Operand) -> Plan:
    def emit(code: "Emitter") -> None:
        start, count = cgutils.unpack_tuple(code.builder, code.value(old), 2)
        reference_tracking.after_moving(
            code, old.type.item, start, code.builder.extract_value(code.value(new), 0), count
        )

    return Plan(
        types.none,
        emit,
        invalidations=frozenset([Invalidation(old.type.item, moves=True)]),
        invalidated_origins=old.origins,
    )


def _code_of(member: Operand) -> Plan:
    if is_integer(member.type):
        return Plan(types.int64, lambda code: code.value(member, types.int64))
    if not isinstance(member.type, EnumMemberType):
        raise Refusal(f"code_of() takes a member of an enum, not {name_of(member.type)}. Pass one.")
    return Plan(types.int64, lambda code: code.builder.zext(code.value(member), I64))


def _address_of(value: Operand) -> Plan:
    def emit(code: "Emitter") -> ir.Value:
        held = code.value(value)
        return code.builder.ptrtoint(
            code.builder.extract_value(held, 0) if isinstance(value.type, SpanType) else held, I64
        )

    return Plan(types.int64, emit)


def _span_at(like: Operand, address: Operand, length: Operand) -> Plan:
    def emit(code: "Emitter") -> ir.Value:
        return make_span(code.builder, _pointer(code, address), code.value(length, types.int64))

    return Plan(like.type, emit, HEAP)


def _require_span(items: Operand, function: str) -> SpanType:
    view = span_type_of(items.type)
    if view is None:
        raise Refusal(f"{function}() takes a Span, an Array or a Buffer, not {name_of(items.type)}.")
    return view


def _unchecked(items: Operand, index: Operand) -> Plan:
    view = _require_span(items, "unchecked")

    def emit(code: "Emitter") -> ir.Value:
        start = code.builder.extract_value(code.value(items, view), 0)
        at = code.value(index, types.int64)
        return read(code.builder, view.item, item_address(code.builder, view.item, start, at))

    return Plan(read_type(view.item, view.writable), emit, origins_of_item(view.item, origins_as(items, view)))


def _row_of(columns: Operand, row: Operand) -> Plan:
    items = [_unchecked(get_attribute(columns, name).operand(), row) for name in columns.type.layout.by_name]
    return tuples.build([each.operand() for each in items])._replace(origins=HEAP)


def _writable(items: Operand) -> Plan:
    view = _require_span(items, "writable")
    return Plan(SpanType(view.item, True), lambda code: code.value(items, view), origins_as(items, view))


def _truncate_i32(number: Operand) -> Plan:
    def emit(code: "Emitter") -> ir.Value:
        whole = code.builder.fptosi(code.value(number), I32)
        return code.builder.sext(_freeze(code.builder, whole), I64)

    return Plan(types.int64, emit)


def _reinterpret(number: Operand, source: types.Type, result: types.Type) -> Plan:
    return Plan(result, lambda code: code.builder.bitcast(code.value(number, source), llvm_type(result)))


def _freeze(builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
    """LLVM's `freeze`: turns a poison value into some number, so that a bounds check on it still holds."""
    instruction = ir.Instruction(builder.block, value.type, "freeze", [value])
    builder._insert(instruction)
    return instruction


def _prefetch(items: Operand, index: Operand) -> Plan:
    view = _require_span(items, "prefetch")

    def emit(code: "Emitter") -> None:
        start = code.builder.extract_value(code.value(items, view), 0)
        offset = code.builder.mul(code.value(index, types.int64), I64(view.item.size))
        to_read, to_keep, as_data = I32(0), I32(3), I32(1)
        size = view.item.size
        for within in range(1) if _CACHE_LINE_BYTES % size == 0 else (*range(0, size - 1, _CACHE_LINE_BYTES), size - 1):
            address = code.builder.gep(start, [code.builder.add(offset, I64(within))])
            code.intrinsic("llvm.prefetch.p0", ir.VoidType(), [address, to_read, to_keep, as_data], [])

    return Plan(types.none, emit)


def _pointer(code: "Emitter", address: Operand, to: ir.Type = I8) -> ir.Value:
    return code.builder.inttoptr(code.value(address, types.int64), to.as_pointer())


def _load_word(address: Operand) -> Plan:
    return Plan(types.int64, lambda code: code.builder.load_atomic(_pointer(code, address, I64), "acquire", 8))


def _store_word(address: Operand, value: Operand) -> Plan:
    def emit(code: "Emitter") -> None:
        code.builder.store_atomic(code.value(value, types.int64), _pointer(code, address, I64), "release", 8)

    return Plan(types.none, emit)


def _fetch_add_word(address: Operand, amount: Operand) -> Plan:
    def emit(code: "Emitter") -> ir.Value:
        return code.builder.atomic_rmw("add", _pointer(code, address, I64), code.value(amount, types.int64), "acq_rel")

    return Plan(types.int64, emit)


def _move_bytes(target: Operand, source: Operand, count: Operand) -> Plan:
    def emit(code: "Emitter") -> None:
        cgutils.raw_memmove(
            code.builder, _pointer(code, target), _pointer(code, source), code.value(count, types.int64), 1
        )

    return Plan(types.none, emit)


def _zero_bytes(target: Operand, count: Operand) -> Plan:
    def emit(code: "Emitter") -> None:
        cgutils.memset(code.builder, _pointer(code, target), code.value(count, types.int64), 0)

    return Plan(types.none, emit)


def _component_payload(values: Operand) -> list[tuple[types.Type, StructLayout, int]]:
    """The type, the layout and the size in words of each component."""
    parts: list[tuple[types.Type, StructLayout, int]] = []
    for each in values.type:
        is_class = isinstance(each, CompileTimeType) and is_struct(each.value)
        layout = struct_layout_of(each.value) if is_class else struct_of(each)
        if layout is None or role_of(layout.cls) != "component":
            raise Refusal(f"{name_of(each)} is not a component. Mark its class with @component.")
        if any(layout is other for _, other, _ in parts):
            raise Refusal(f"{layout.name} is given twice. An entity has one of each component.")
        if not is_class:
            require_copyable(layout)
        parts.append((each, layout, 0 if is_class else -(-layout.size // 8)))
    return parts


def _require_instances(values: Operand) -> Plan:
    for each in values.type:
        if isinstance(each, CompileTimeType):
            raise Refusal(f"{each.name} is a class. Pass an instance of it: {each.name}().")
    return Plan(types.none, lambda code: None)


def _component_payload_words(values: Operand) -> Plan:
    words = sum(2 + words for _, _, words in _component_payload(values))
    return Plan(types.int64, lambda code: I64(words))


def _store_component_payload(address: Operand, values: Operand) -> Plan:
    parts = _component_payload(values)

    def emit(code: "Emitter") -> None:
        builder = code.builder
        start = _pointer(code, address, I64)
        held = code.value(values)
        at = 0
        for index, (type, layout, words) in enumerate(parts):
            builder.store(I64(layout.code), builder.gep(start, [I64(at)]))
            builder.store(I64(words), builder.gep(start, [I64(at + 1)]))
            if words:
                value = code.cast(builder.extract_value(held, index), type, ValueType(layout))
                builder.store(value, builder.bitcast(builder.gep(start, [I64(at + 2)]), value.type.as_pointer()))
            at += 2 + words

    return Plan(types.none, emit)


def _call_address(address: Operand, *words: Operand) -> Plan:
    signature = ir.FunctionType(I64, [I64] * len(words))
    return Plan(
        types.int64,
        lambda code: code.builder.call(_pointer(code, address, signature), code.values(types.int64, *words)),
    )


def call_foreign(symbol: str, words: list[Operand]) -> Plan:
    def emit(code: "Emitter") -> ir.Value:
        function = cgutils.get_or_insert_function(code.builder.module, ir.FunctionType(I64, [I64] * len(words)), symbol)
        return code.builder.call(function, code.values(types.int64, *words))

    return Plan(types.int64, emit)


INTRINSICS: dict[object, Callable[..., Plan]] = {
    **simd.INTRINSICS,
    primitives.local: _local,
    primitives.copy: _copy,
    primitives.assign: _assign,
    primitives.code_of: _code_of,
    primitives.address_of: _address_of,
    primitives.item_size: lambda span: Plan(types.int64, lambda code: I64(span.type.item.size)),
    primitives.span_at: _span_at,
    primitives.unchecked: _unchecked,
    primitives.row_of: _row_of,
    primitives.writable: _writable,
    primitives.truncate_i32: _truncate_i32,
    primitives.bits_of_float: lambda number: _reinterpret(number, types.float64, types.int64),
    primitives.float_of_bits: lambda bits: _reinterpret(bits, types.int64, types.float64),
    primitives.cold_path: lambda: Plan(types.none, lambda code: None),
    primitives.prefetch: _prefetch,
    primitives.load_word: _load_word,
    primitives.store_word: _store_word,
    primitives.fetch_add_word: _fetch_add_word,
    primitives.move_bytes: _move_bytes,
    primitives.zero_bytes: _zero_bytes,
    primitives.require_instances: _require_instances,
    primitives.unwrap: lambda value: Plan(value.type, lambda code: code.value(value)),
    primitives.initialise_first: _initialise_first,
    primitives.notify_replacing: _notify_replacing,
    primitives.notify_moved: _notify_moved,
    primitives.component_payload_words: _component_payload_words,
    primitives.store_component_payload: _store_component_payload,
    primitives.call_address: _call_address,
}
