"""Lists. Numba keeps their memory. The type of a list's items is whatever holds all that is ever put into it."""

import operator
from collections.abc import Callable
from typing import TYPE_CHECKING

from llvmlite import ir
from numba.core import types
from numba.cpython.listobj import ListInstance

from warband.kernel.compiler import calls, iteration, jit_builtins, operators, sequences
from warband.kernel.compiler.constants import constant_operand
from warband.kernel.compiler.conversions import join, origins_as
from warband.kernel.compiler.opcode_tables import Operator
from warband.kernel.compiler.origins import NEW_LIST, NO_ORIGINS, Origins, reachable_from
from warband.kernel.compiler.plans import ListTooNarrow, Operand, Plan, Refusal, mismatch_hint
from warband.kernel.compiler.types import I64, NO_ITEM_TYPE, CompoundType, is_integer, name_of

if TYPE_CHECKING:
    from warband.kernel.compiler.emitter import Emitter

METHODS = ("append", "clear", "copy", "count", "extend", "index", "insert", "pop", "remove", "reverse", "sort")


def _join_item_types(*item_types: types.Type) -> types.Type:
    held = NO_ITEM_TYPE
    for each in item_types:
        if isinstance(each, CompoundType):
            raise Refusal(f"A list cannot hold {name_of(each)}. Put numbers, vectors, structs or tuples into it.")
        joined = each if held == NO_ITEM_TYPE else held if each == NO_ITEM_TYPE else join(held, each, copies=True)
        if joined is None:
            remedy = mismatch_hint([held, each], "Give its items one type.")
            raise Refusal(f"A list cannot hold both {name_of(held)} and {name_of(each)}. {remedy}")
        held = joined
    return held


def _instance(code: "Emitter", items: Operand) -> ListInstance:
    return ListInstance(code.context, code.builder, items.type, code.value(items))


def _item_type(sequence: Operand) -> types.Type:
    return sequence.type.dtype if isinstance(sequence.type, types.List) else iteration.item_type(sequence)


def build(items: list[Operand], wider: types.Type = NO_ITEM_TYPE) -> Plan:
    _require_same_item_type([each for each in items if isinstance(each.type, types.List)])
    result = types.List(_join_item_types(wider, *(each.type for each in items)))

    def emit(code: "Emitter") -> ir.Value:
        values = code.values(result.dtype, *items)
        made = ListInstance.allocate(code.context, code.builder, result, len(values))
        made.size = I64(len(values))
        for index, value in enumerate(values):
            made.inititem(I64(index), value, incref=True)
        return code.take_ownership(result, made.value)

    stores = ((NEW_LIST, NO_ORIGINS.union(*(origins_as(each, result.dtype) for each in items))),)
    return Plan(result, emit, NEW_LIST, stores=stores, with_item_type=lambda item_type: build(items, item_type))


def _require_same_item_type(lists: list[Operand]) -> None:
    wanted = _join_item_types(*(each.type.dtype for each in lists))
    for each in lists:
        _require_item_fits(each, wanted)


def _build_filled(fill: Callable[..., object], item_type: types.Type, operands: list[Operand]) -> Plan:
    """A new list, which `fill`, a function of `jit_builtins`, is given to fill."""
    empty = build([], item_type)
    made = Operand(empty.type, object(), origins=NEW_LIST)
    is_empty = item_type == NO_ITEM_TYPE
    filling = Plan(types.none, lambda code: None) if is_empty else calls.call_helper(fill, [made, *operands], {})

    def emit(code: "Emitter") -> ir.Value:
        code.definitions[made.source] = empty.emit(code)
        filling.emit(code)
        return code.value(made)

    def widened(wider: types.Type) -> Plan:
        return build([], wider) if is_empty else _build_filled(fill, _join_item_types(item_type, wider), operands)

    return filling._replace(type=empty.type, emit=emit, origins=NEW_LIST, with_item_type=widened)


def from_items(iterable: Operand | None = None, /) -> Plan:
    """`list(iterable)`."""
    return _build_filled(jit_builtins.extend, _item_type(iterable), [iterable]) if iterable else build([])


def sorted_list(iterable: Operand, /, **options: Operand) -> Plan:
    """`sorted(iterable)`."""
    order = calls.bind("sorted", jit_builtins.sort, [iterable], options)[1:]
    return _build_filled(jit_builtins.extend_sorted, _item_type(iterable), [iterable, *order])


def length(items: Operand) -> Plan:
    return Plan(types.int64, lambda code: _instance(code, items).size)


def _item_origins(items: Operand) -> Origins:
    return reachable_from(items.origins) | {each for each in items.origins if each.kind != "list"}


def _require_items(items: Operand) -> None:
    if items.type.dtype == NO_ITEM_TYPE:
        raise Refusal("This list is always empty, so its items have no type. Put something into it first.")


def get_item(items: Operand, index: Operand) -> Plan:
    _require_items(items)
    position = sequences.normalised_index_emitter(items, index)
    return Plan(items.type.dtype, lambda code: _instance(code, items).getitem(position(code)), _item_origins(items))


def get_slice(items: Operand, bounds: Operand) -> Plan:
    return _build_filled(jit_builtins.extend_with_slice, items.type.dtype, [items, *bounds.parts()])


def _require_item_fits(items: Operand, item_type: types.Type) -> None:
    wanted = _join_item_types(items.type.dtype, item_type)
    if wanted != items.type.dtype:
        reason = (
            f"{name_of(items.type).capitalize()} that is made in another function cannot take {name_of(item_type)}."
        )
        raise ListTooNarrow(f"{reason} Start it there with an item of that type.", items, wanted)


def _plan_store(items: Operand, value: Operand, emit: Callable[["Emitter", ir.Value], ir.Value | None]) -> Plan:
    if isinstance(value.type, types.List) and isinstance(items.type.dtype, types.List):
        _require_same_item_type([value, Operand(items.type.dtype, None, origins=_item_origins(items))])
    _require_item_fits(items, value.type)
    stores = ((items.origins, origins_as(value, items.type.dtype)),)
    return Plan(types.none, lambda code: emit(code, code.value(value, items.type.dtype)), stores=stores)


def set_item(items: Operand, index: Operand, value: Operand) -> Plan:
    position = sequences.normalised_index_emitter(items, index)
    return _plan_store(
        items, value, lambda code, item: _instance(code, items).setitem(position(code), item, incref=True)
    )


def delete_item(items: Operand, index: Operand) -> Plan:
    if not isinstance(items.type, types.List) or not is_integer(index.type):
        raise Refusal("`del` takes one item of a list. For a Buffer, overwrite the item with the last one, and pop().")
    return call_method("pop", [items, index], {})


def call_method(name: str, operands: list[Operand], keywords: dict[str, Operand]) -> Plan:
    items, *given = operands
    if name == "append" and len(given) == 1 and not keywords:
        signature = types.none(items.type, items.type.dtype)
        return _plan_store(
            items, given[0], lambda code, item: code.call_numba("list.append", signature, [code.value(items), item])
        )
    if name == "pop" and not given and not keywords:
        _require_items(items)
        signature = items.type.dtype(items.type)
        return Plan(
            signature.return_type,
            lambda code: code.call_numba("list.pop", signature, [code.value(items)]),
            _item_origins(items),
        )
    if name == "copy" and not given and not keywords:
        return from_items(items)
    builtin = getattr(jit_builtins, name, None)
    if builtin is None:
        raise Refusal(f"{name}() is called wrongly. Give it {'one item' if name == 'append' else 'nothing'}.")
    bound = calls.bind(name, builtin, operands, keywords)
    if name in ("insert", "extend"):
        _require_item_fits(items, bound[2].type if name == "insert" else _item_type(bound[1].unwrapped()))
    if items.type.dtype == NO_ITEM_TYPE and name in ("clear", "extend", "reverse", "sort"):
        return Plan(types.none, lambda code: None)
    if name == "extend" and isinstance(bound[1].type, types.List):  # which may be the list itself
        if bound[1].type.dtype == NO_ITEM_TYPE:
            return Plan(types.none, lambda code: None)
        return calls.call_helper(jit_builtins.extend_repeatedly, [*bound, constant_operand(1)], {})
    if name in ("count", "index", "remove"):
        bound[1] = sequences.coerce_to_item_type(bound[1], items)
    return calls.call_helper(builtin, operands if name == "sort" else bound, keywords)


def _extend_in_place(items: Operand, others: Operand) -> Plan:
    """`items += others`."""
    extending = call_method("extend", [items, others], {})

    def emit(code: "Emitter") -> ir.Value:
        extending.emit(code)
        return code.value(items)

    return extending._replace(type=items.type, emit=emit, origins=items.origins)


def binary(function: Operator, left: Operand, right: Operand, in_place: bool) -> Plan | None:
    are_lists = [isinstance(each.type, types.List) for each in (left, right)]
    if function is operator.add and in_place and are_lists[0]:
        return _extend_in_place(left, right)
    if function is operator.add and all(are_lists):
        given = [each for each in (left, right) if each.type.dtype != NO_ITEM_TYPE]
        if len(given) < 2:
            return from_items(*given)
        return _build_filled(jit_builtins.extend_with_both, _join_item_types(left.type.dtype, right.type.dtype), given)
    if function is operator.mul and any(are_lists):
        items, count = (left, right) if are_lists[0] else (right, left)
        if in_place and are_lists[0]:
            raise Refusal("Compiled code has no `*=` for a list. Write `items = items * count`.")
        return (
            _build_filled(jit_builtins.extend_repeatedly, items.type.dtype, [items, count])
            if is_integer(count.type)
            else None
        )
    if function in (operator.eq, operator.ne) and all(are_lists):
        if NO_ITEM_TYPE in (left.type.dtype, right.type.dtype):
            return operators.binary(function, length(left).operand(), length(right).operand())
        are_equal = calls.call_helper(jit_builtins.are_equal, [left, right], {})
        return are_equal if function is operator.eq else operators.unary(operator.not_, are_equal.operand())
    return None
