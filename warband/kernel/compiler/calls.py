"""Calling a helper: binding its arguments, and converting each to what its annotation asks for."""

import inspect
from collections.abc import Callable
from typing import Any, get_args, get_origin

from numba.core import types

from warband.errors import DefinitionError
from warband.kernel.annotations import Access, access_of, is_unbound
from warband.kernel.compiler import frontend, tuples
from warband.kernel.compiler.aliasing import is_aggregate
from warband.kernel.compiler.bytecode_frames import InnerFunction
from warband.kernel.compiler.constants import constant_operand
from warband.kernel.compiler.conversions import origins_as, require_convertible
from warband.kernel.compiler.opcode_tables import CLOSURE_PASSED_MESSAGE
from warband.kernel.compiler.origins import Origins, reachable_from
from warband.kernel.compiler.plans import Operand, Plan, Refusal
from warband.kernel.compiler.types import (
    F32X8,
    CompileTimeType,
    EnumMemberType,
    IntEnumMemberType,
    RefType,
    ValueType,
    declared_type,
    parts_of,
    read_type,
    struct_of,
    tuple_type,
    widened,
)
from warband.kernel.helpers import Helper, helper_of
from warband.kernel.scalars import MUTABLE
from warband.kernel.simd import F32x8


def match_arguments(
    name: str, signature: inspect.Signature, operands: list[Operand], keywords: dict[str, Operand]
) -> dict[str, Any]:
    try:
        return dict(signature.bind(*operands, **keywords).arguments)
    except TypeError as error:
        raise Refusal(
            f"{name} is called wrongly: {error}. It takes {', '.join(signature.parameters) or 'nothing'}."
        ) from None


def bind(
    name: str,
    function: Callable[..., object],
    operands: list[Operand],
    keywords: dict[str, Operand],
    with_defaults: bool = True,
) -> list[Operand]:
    """The arguments of a call, all by position."""
    signature = inspect.signature(function, follow_wrapped=False)
    given = match_arguments(name, signature, operands, keywords)
    bound = []
    for key, parameter in signature.parameters.items():
        if parameter.kind is inspect.Parameter.VAR_POSITIONAL:
            bound += given.get(key, ())
        elif key in given or with_defaults:
            bound.append(given[key] if key in given else constant_operand(parameter.default, f"The default of {key}"))
    return bound


def as_tuple(operands: list[Operand]) -> Operand:
    return tuples.build(operands).operand()


def special_method(name: str, operands: list[Operand]) -> Plan | None:
    """A call of a special method that the first operand's struct or enum defines. The kernel's own are built in."""
    layout = (
        operands[0].type.layout
        if isinstance(operands[0].type, EnumMemberType | IntEnumMemberType)
        else struct_of(operands[0].type)
    )
    method = next((vars(each)[name] for each in layout.cls.__mro__ if name in vars(each)), None) if layout else None
    if helper_of(method):
        return call_helper(method, operands, {})
    if not inspect.isfunction(method) or method.__module__.startswith(("warband.kernel.", "enum")):
        return None
    return None if is_generated(method) else call_method(name, operands)


def is_generated(method: Any) -> bool:
    """Whether `dataclass` generated it. That compiles its methods inside a function of this name."""
    return "__create_fn__" in method.__code__.co_qualname


def call_method(name: str, operands: list[Operand], keywords: dict[str, Operand] | None = None) -> Plan:
    layout = operands[0].type.layout
    method = getattr(layout.cls, name)
    if not helper_of(method):
        raise Refusal(f"{layout.name}.{name} is plain Python. Write it with `def`, and mark it with @jit.")
    return call_helper(method, operands, keywords or {})


def call_helper(function: Any, operands: list[Operand], keywords: dict[str, Operand]) -> Plan:
    helper: Helper = function.__helper__
    try:
        helper.hints  # noqa: B018, as on Python 3.14 the signature would raise NameError
    except DefinitionError as error:
        raise Refusal(str(error)) from None
    given = match_arguments(helper.name, helper.signature, operands, keywords)
    receiver = given.get("self")
    bindings = getattr(getattr(receiver and receiver.unwrapped().type, "layout", None), "bindings", {})
    arguments, wanted = [], []
    for name, parameter in helper.signature.parameters.items():
        if parameter.kind is inspect.Parameter.VAR_KEYWORD:
            raise Refusal(f"{helper.name} gathers keywords with `**`, which compiled code cannot. Name each parameter.")
        if parameter.kind is inspect.Parameter.VAR_POSITIONAL:
            arguments.append(as_tuple(list(given.get(name, ()))))
            wanted.append(arguments[-1].type)
        else:
            arguments.append(given.get(name) or constant_operand(parameter.default, f"The default of {name}"))
            wanted.append(_parameter_type(helper, name, arguments[-1], bindings))
        _require_passable(arguments[-1].type)
        require_convertible(arguments[-1], wanted[-1], f"{helper.name}({name})")
    callee = frontend.specialise(helper, tuple(map(widened, wanted)), result_type(helper, bindings))
    passed = list(map(origins_as, arguments, wanted))
    summary = callee.summary

    def for_caller(origins: Origins) -> Origins:
        """The callee's origins, in the caller's terms."""
        found = {each for each in origins if each.kind != "parameter"}
        for each in origins - found:
            found |= reachable_from(passed[each.key]) if each.is_indirect else passed[each.key]
        return frozenset(found)

    return Plan(
        summary.result,
        lambda code: code.call(callee, list(map(code.value, arguments, wanted))),
        for_caller(summary.origins),
        invalidations=summary.invalidations,
        invalidated_origins=for_caller(summary.invalidated_origins),
        stores=tuple((for_caller(targets), for_caller(values)) for targets, values in summary.stores),
    )


def _require_passable(type: types.Type) -> None:
    if isinstance(type, CompileTimeType) and isinstance(type.value, InnerFunction):
        raise Refusal(CLOSURE_PASSED_MESSAGE)
    for part in parts_of(type):
        _require_passable(part)


def _parameter_type(helper: Helper, name: str, operand: Operand, bindings: dict[Any, Any]) -> types.Type:
    annotation = helper.hints.get(name, Any)
    given = operand.unwrapped().type
    if name == "self" and isinstance(given, RefType | ValueType):
        return read_type(given.layout, MUTABLE in get_args(annotation))
    if is_unbound(annotation, bindings):
        return operand.type
    try:
        return _annotated_type(annotation, bindings, is_result=False)
    except DefinitionError as error:
        raise Refusal(f"{helper.name}({name}): {error}") from None


def result_type(helper: Helper, bindings: dict[Any, Any]) -> types.Type | None:
    """The annotated type of the result, or None where it is left to inference."""
    annotation = helper.hints.get("return", Any)
    try:
        return None if is_unbound(annotation, {}) else _annotated_type(annotation, bindings, is_result=True)
    except DefinitionError as error:
        raise Refusal(f"The result of {helper.name}: {error}") from None


def _annotated_type(annotation: object, bindings: dict[Any, Any], is_result: bool) -> types.Type:
    if annotation is type(None):
        return types.none
    if annotation is F32x8:
        return F32X8
    if get_origin(annotation) is tuple and Ellipsis not in get_args(annotation):
        return tuple_type([_annotated_type(each, bindings, is_result) for each in get_args(annotation)])
    access = access_of(annotation, bindings)
    is_copied = is_result and not access.mutable and not getattr(access.layout, "buffer_leaves", None)
    return argument_type(access, by_value=is_copied)


def argument_type(access: Access, by_value: bool = False) -> types.Type:
    by_reference = is_aggregate(access.layout) and not by_value
    declared = RefType(access.layout, access.mutable) if by_reference else declared_type(access.layout)
    return types.Optional(declared) if access.optional else declared
