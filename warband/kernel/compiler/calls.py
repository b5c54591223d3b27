"""Calling a helper: binding its arguments, and converting each to what its annotation asks for."""

import inspect
from typing import TYPE_CHECKING, Any, get_args, get_origin

from numba.core import types

from warband.errors import DefinitionError
from warband.kernel.annotations import Access, access_of, is_open
from warband.kernel.compiler import frontend
from warband.kernel.compiler.aliasing import stays_in_place
from warband.kernel.compiler.constants import constant_operand
from warband.kernel.compiler.plans import Operand, Plan, Refusal, require
from warband.kernel.compiler.types import WIDE, Ref, Value, held_type, read_type
from warband.kernel.helpers import Helper
from warband.kernel.lanes import Lanes
from warband.kernel.scalars import MUTABLE

if TYPE_CHECKING:
    from warband.kernel.compiler.emitter import Emitter


def call_helper(function: Any, operands: list[Operand], keywords: dict[str, Operand]) -> Plan:
    helper: Helper = function.__helper__
    try:
        given = helper.signature.bind(*operands, **keywords).arguments
    except TypeError as error:
        raise Refusal(
            f"{helper.name} is called wrongly: {error}. It takes {', '.join(helper.signature.parameters)}."
        ) from None
    receiver = given.get("self")
    bindings = getattr(getattr(receiver and receiver.present().type, "layout", None), "bindings", {})
    arguments: list[tuple[Any, Any]] = []
    for name, parameter in helper.signature.parameters.items():
        if parameter.kind is inspect.Parameter.VAR_POSITIONAL:
            rest = list(given.get(name, ()))
            arguments.append((rest, types.StarArgTuple.from_types([types.unliteral(each.type) for each in rest])))
            continue
        operand = given[name] if name in given else constant_operand(parameter.default)
        wanted = _parameter_type(helper, name, operand, bindings)
        require(operand, wanted, f"{helper.name}({name})")
        arguments.append((operand, wanted))
    callee = frontend.specialise(helper, tuple(wanted for _, wanted in arguments), result_type(helper, bindings))

    def value_of(code: "Emitter", operand: Any, wanted: Any) -> Any:
        if isinstance(operand, list):
            return code.context.make_tuple(code.builder, wanted, list(map(code.value, operand, wanted)))
        return code.value(operand, wanted)

    return Plan(callee.result, lambda code: code.call(callee, [value_of(code, *each) for each in arguments]))


def _parameter_type(helper: Helper, name: str, operand: Operand, bindings: dict[Any, Any]) -> Any:
    annotation = helper.hints.get(name, Any)
    given = operand.present().type
    if isinstance(given, types.Module):  # the fingerprint would not know which of its names are read
        raise Refusal(f"{helper.name}({name}) is given a module. Pass the values that it needs.")
    if name == "self" and isinstance(given, Ref | Value):
        return read_type(given.layout, MUTABLE in get_args(annotation))
    if is_open(annotation, bindings):
        return types.unliteral(operand.type)
    try:
        return _annotated(annotation, bindings, is_result=False)
    except DefinitionError as error:
        raise Refusal(f"{helper.name}({name}): {error}") from None


def result_type(helper: Helper, bindings: dict[Any, Any]) -> Any:
    """None where it is left to inference."""
    annotation = helper.hints.get("return", Any)
    try:
        return None if is_open(annotation, {}) else _annotated(annotation, bindings, is_result=True)
    except DefinitionError as error:
        raise Refusal(f"The result of {helper.name}: {error}") from None


def _annotated(annotation: Any, bindings: dict[Any, Any], is_result: bool) -> Any:
    if annotation is type(None):
        return types.none
    if annotation is Lanes:
        return WIDE
    if get_origin(annotation) is tuple:
        return types.Tuple([_annotated(each, bindings, is_result) for each in get_args(annotation)])
    access = access_of(annotation, bindings)
    # A struct is returned as a copy unless it is Mut, as a reference could point into the helper's own stack.
    is_copied = is_result and not access.mutable and not getattr(access.layout, "owning_leaves", None)
    return argument_type(access, by_value=is_copied)


def argument_type(access: Access, by_value: bool = False) -> Any:
    by_reference = stays_in_place(access.layout) and not by_value
    held = Ref(access.layout, access.mutable) if by_reference else held_type(access.layout)
    return types.Optional(held) if access.optional else held
