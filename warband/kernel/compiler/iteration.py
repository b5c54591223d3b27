"""`for` loops. An iterator is a value; a step gives an item and the next iterator, or leaves the loop."""

from collections.abc import Callable, Hashable
from enum import EnumType
from typing import TYPE_CHECKING, NamedTuple

from llvmlite import ir
from numba.core import cgutils, types

from warband.kernel.compiler import arithmetic, calls, jit_builtins, sequences, tuples
from warband.kernel.compiler.constants import constant_operand
from warband.kernel.compiler.conversions import origins_as
from warband.kernel.compiler.memory import item_address, make_span, pack, read
from warband.kernel.compiler.origins import NEW_SLOT, NO_ORIGINS, Origins
from warband.kernel.compiler.plans import Operand, Plan, Refusal, with_effects_of
from warband.kernel.compiler.types import (
    I1,
    I64,
    NO_ITEM_TYPE,
    CompoundType,
    IteratorType,
    RefType,
    ValueType,
    is_compound,
    is_integer,
    is_resizable,
    llvm_type,
    name_of,
    read_type,
    span_type_of,
    struct_of,
    tuple_type,
)
from warband.kernel.containers import Cursor

if TYPE_CHECKING:
    from warband.kernel.compiler.emitter import Emitter

_ZERO = constant_operand(0)

_ItemAndState = tuple[ir.Value, list[ir.Value]]  # the item, and the parts of the next iterator


class _IteratorStep(NamedTuple):
    item: Plan  # for its type, origins and effects
    emit: Callable[["Emitter"], _ItemAndState]


def _iterator(kind: str, parts: list[Operand], detail: object = None) -> Plan:
    result = IteratorType(kind, tuple(each.type for each in parts), detail)
    origins = NO_ORIGINS.union(*(each.origins for each in parts))
    return Plan(result, lambda code: pack(code.builder, result.llvm, list(map(code.value, parts))), origins)


def _converted(operand: Operand, wanted: types.Type) -> Operand:
    return Operand(wanted, lambda code: code.value(operand, wanted), origins=origins_as(operand, wanted))


def make_range(*bounds: Operand) -> Plan:
    if not 1 <= len(bounds) <= 3:
        raise Refusal("range() takes a stop, or a start, a stop and a step. Give it from one to three integers.")
    if not all(is_integer(each.type) for each in bounds):
        raise Refusal("range() takes integers. Convert its bounds with int().")
    parts = [*[_ZERO][len(bounds) - 1 :], *bounds, constant_operand(1)][:3]
    result = CompoundType(
        "range", (types.int64,) * 3, "by one" if parts[2].is_constant and parts[2].constant == 1 else None
    )

    def emit(code: "Emitter") -> ir.Value:
        values = [sequences.as_index(code, each) for each in parts]
        if not (parts[2].is_constant and parts[2].constant):
            code.fail_if(code.builder.icmp_signed("==", values[2], I64(0)), ValueError, "the step of a range is 0")
        return pack(code.builder, result.llvm, values)

    return Plan(result, emit)


def make_iterator(sequence: Operand) -> Plan:
    if isinstance(sequence.type, IteratorType):
        return Plan(sequence.type, lambda code: code.value(sequence), sequence.origins)
    if is_compound(sequence.type, "range"):
        first, stop, step = sequence.parts()
        if sequence.type.detail:
            return _iterator("count", [first, stop])
        return _iterator("stride", [first, _length(sequence), step])
    layout = struct_of(sequence.type)
    if layout and hasattr(layout.cls, "__iter__") and not layout.cls.__iter__.__module__.startswith("warband.kernel."):
        raise Refusal(f"Compiled code would not run {layout.name}.__iter__. Leave it out, and extend Cursor.")
    if layout and issubclass(layout.cls, Cursor):
        state = _converted(sequence, ValueType(layout))
        copy = Operand(RefType(layout, True), lambda code: code.spill(code.value(state)), origins=NEW_SLOT)
        return _iterator("cursor", [copy])._replace(stores=((NEW_SLOT, state.origins),))
    view = span_type_of(sequence.type)
    if view and not is_resizable(sequence.type):
        return _iterator("span", [_converted(sequence, view)])
    return _by_index(sequence, 1)


def _length(sequence: Operand) -> Operand:
    plan = sequences.length(sequence)
    assert plan is not None
    return plan.operand()


def _by_index(sequence: Operand, step: int) -> Plan:
    if isinstance(sequence.constant, EnumType):
        sequence = constant_operand(tuple(sequence.constant))
    if (view := span_type_of(sequence.type)) and not is_resizable(sequence.type):
        sequence = _converted(sequence, view)
    elif not view and not isinstance(sequence.type, types.List | types.Array | types.BaseTuple):
        remedy = "Loop over a range(), a tuple, a list, an Array, a Span or a Buffer."
        if (layout := struct_of(sequence.type)) and layout.cls.__name__ == "Lookup":
            remedy = "Take a Query of that component, or loop over entities that you have kept."
        raise Refusal(f"Compiled code cannot loop over {name_of(sequence.type)}. {remedy}")
    if sequence.type in (types.List(NO_ITEM_TYPE), types.Tuple(())):
        return _iterator("empty", [])
    count = _length(sequence)
    first = _ZERO if step == 1 else Operand(types.int64, lambda code: code.builder.sub(code.value(count), I64(1)))
    if sequence.is_constant and isinstance(sequence.constant, tuple) and _is_hashable(sequence.constant):
        return _iterator("index", [constant_operand(None), first], (step, sequence.constant, repr(sequence.constant)))
    if isinstance(sequence.type, types.BaseTuple):
        sequence = _converted(sequence, types.UniTuple(tuples.item_type(sequence), len(sequence.type)))
    return _iterator("index", [_converted(sequence, sequence.type), first], (step, None, None))


def _is_hashable(constant: object) -> bool:
    return all(map(_is_hashable, constant)) if isinstance(constant, tuple) else isinstance(constant, Hashable)


def make_reversed(sequence: Operand, /) -> Plan:
    if not is_compound(sequence.type, "range"):
        return _by_index(sequence, -1)
    step = sequence.part(2)
    last = calls.call_helper(jit_builtins.range_last, sequence.parts(), {}).operand()
    back = Operand(types.int64, lambda code: code.builder.neg(code.value(step)))
    return _iterator("stride", [last, _length(sequence), back])


def make_enumerate(iterable: Operand, first: Operand) -> Plan:
    if not is_integer(first.type):
        raise Refusal(f"enumerate() counts from an integer, not {name_of(first.type)}. Convert it with int().")
    inner = make_iterator(iterable)
    return with_effects_of(_iterator("enumerate", [_converted(first, types.int64), inner.operand()]), inner)


def make_zip(*iterables: Operand, strict: Operand) -> Plan:
    if not iterables or not strict.is_constant:
        raise Refusal("zip() takes some sequences, and a constant `strict`. Give it those.")
    inners = list(map(make_iterator, iterables))
    plan = with_effects_of(_iterator("zip", [each.operand() for each in inners]), *inners)
    if not strict.constant:
        return plan
    lengths = [length for each in iterables if (length := sequences.length(each))]
    if len(lengths) < len(iterables):
        raise Refusal("zip(strict=True) takes sequences that have a length. Leave out `strict`.")

    shortest, longest = (arithmetic.min_or_max(symbol, [each.operand() for each in lengths]) for symbol in "<>")
    return with_effects_of(_iterator("strict", [shortest.operand(), longest.operand(), plan.operand()]), plan)


def item_type(sequence: Operand) -> types.Type:
    return _step(make_iterator(sequence).operand()).item.type


def next_item(iterator: Operand) -> Plan:
    if iterator.type.kind == "empty":
        return Plan(NO_ITEM_TYPE, lambda code: code.end_loop())
    step = _step(iterator)

    def emit(code: "Emitter") -> ir.Value:
        item, parts = step.emit(code)
        code.define_iterator(iterator.type, pack(code.builder, iterator.type.llvm, parts))
        return item

    return with_effects_of(Plan(step.item.type, emit, step.item.origins or NO_ORIGINS), step.item)


def _step(iterator: Operand) -> _IteratorStep:
    return _STEPS[iterator.type.kind](iterator)


def _type_only_plan(type: types.Type, origins: Origins = NO_ORIGINS) -> Plan:
    return Plan(type, lambda code: None, origins)


def _step_count(iterator: Operand) -> _IteratorStep:
    def emit(code: "Emitter") -> _ItemAndState:
        number, stop = map(code.value, iterator.parts())
        code.end_loop_unless(code.builder.icmp_signed("<", number, stop))
        return number, [code.builder.add(number, I64(1), flags=["nsw"]), stop]

    return _IteratorStep(_type_only_plan(types.int64), emit)


def _step_stride(iterator: Operand) -> _IteratorStep:
    def emit(code: "Emitter") -> _ItemAndState:
        number, left, step = map(code.value, iterator.parts())
        code.end_loop_unless(code.builder.icmp_signed("!=", left, I64(0)))
        return number, [code.builder.add(number, step), code.builder.sub(left, I64(1)), step]

    return _IteratorStep(_type_only_plan(types.int64), emit)


def _step_span(iterator: Operand) -> _IteratorStep:
    view = iterator.type.parts[0]

    def emit(code: "Emitter") -> _ItemAndState:
        builder = code.builder
        first, left = cgutils.unpack_tuple(builder, code.value(iterator.part(0)), 2)
        code.end_loop_unless(builder.icmp_signed(">", left, I64(0)))
        rest = make_span(builder, item_address(builder, view.item, first, I64(1)), builder.sub(left, I64(1)))
        return read(builder, view.item, first), [rest]

    origins = sequences.origins_of_item(view.item, iterator.origins)
    return _IteratorStep(_type_only_plan(read_type(view.item, view.writable), origins), emit)


def _step_index(iterator: Operand) -> _IteratorStep:
    held, index = iterator.parts()
    step, constants, _ = iterator.type.detail
    sequence = held if constants is None else constant_operand(constants)
    item = sequences.get_item(sequence, index)

    def emit(code: "Emitter") -> _ItemAndState:
        at = code.value(index)
        count = code.value(_length(sequence))
        code.end_loop_unless(code.builder.icmp_unsigned("<", at, count))
        return item.emit(code), [code.value(held), code.builder.add(at, I64(step))]

    return _IteratorStep(item, emit)


def _step_cursor(iterator: Operand) -> _IteratorStep:
    state = iterator.part(0)
    advance, current = (calls.call_method(name, [state]) for name in ("advance", "current"))

    def emit(code: "Emitter") -> _ItemAndState:
        code.end_loop_unless(code.value(advance.operand(), types.boolean))
        return current.emit(code), [code.value(state)]

    return _IteratorStep(with_effects_of(current, advance), emit)


def _step_enumerate(iterator: Operand) -> _IteratorStep:
    count, inner = iterator.parts()
    step = _step(inner)
    result = tuple_type([types.int64, step.item.type])

    def emit(code: "Emitter") -> _ItemAndState:
        builder = code.builder
        number = code.value(count)
        item, parts = step.emit(code)
        following = [builder.add(number, I64(1), flags=["nsw"]), pack(builder, inner.type.llvm, parts)]
        return pack(builder, llvm_type(result), [number, item]), following

    return _IteratorStep(step.item._replace(type=result), emit)


def _step_zip(iterator: Operand) -> _IteratorStep:
    inners = iterator.parts()
    steps = list(map(_step, inners))
    result = tuple_type([each.item.type for each in steps])

    def emit(code: "Emitter") -> _ItemAndState:
        taken = [each.emit(code) for each in steps]
        following = [pack(code.builder, each.type.llvm, parts) for each, (_, parts) in zip(inners, taken, strict=True)]
        return pack(code.builder, llvm_type(result), [item for item, _ in taken]), following

    origins = NO_ORIGINS.union(*(each.item.origins or NO_ORIGINS for each in steps))
    return _IteratorStep(with_effects_of(_type_only_plan(result, origins), *(each.item for each in steps)), emit)


def _step_strict(iterator: Operand) -> _IteratorStep:
    min_left, max_left, inner = iterator.parts()
    step = _step(inner)

    def emit(code: "Emitter") -> _ItemAndState:
        builder = code.builder
        counts = [code.value(min_left), code.value(max_left)]
        is_uneven = builder.and_(builder.icmp_signed("==", counts[0], I64(0)), builder.icmp_signed("!=", *counts))
        code.fail_if(is_uneven, ValueError, "zip() is given unequal lengths")
        item, parts = step.emit(code)
        return item, [*(builder.sub(each, I64(1)) for each in counts), pack(builder, inner.type.llvm, parts)]

    return _IteratorStep(step.item, emit)


def _step_empty(iterator: Operand) -> _IteratorStep:
    def emit(code: "Emitter") -> _ItemAndState:
        code.end_loop_unless(I1(0))
        return NO_ITEM_TYPE.llvm(None), []

    return _IteratorStep(_type_only_plan(NO_ITEM_TYPE), emit)


_STEPS = {"empty": _step_empty, "count": _step_count, "stride": _step_stride, "span": _step_span, "index": _step_index}
_STEPS |= {"cursor": _step_cursor, "enumerate": _step_enumerate, "zip": _step_zip, "strict": _step_strict}
