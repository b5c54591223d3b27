"""Reading, writing and building structs."""

import dataclasses
import inspect
from typing import TYPE_CHECKING, Any

from llvmlite import ir
from numba.core import types

from warband.errors import did_you_mean
from warband.kernel.compiler import calls
from warband.kernel.compiler.aliasing import path_of_field
from warband.kernel.compiler.constants import in_memory_constant
from warband.kernel.compiler.plans import Operand, Plan, Refusal, require, write_remedy
from warband.kernel.compiler.types import (
    INT,
    Member,
    Method,
    Ref,
    Value,
    from_memory,
    held_type,
    in_memory,
    read,
    read_type,
    to_memory,
    view_of,
    write,
)
from warband.kernel.containers import BufferLayout
from warband.kernel.helpers import helper_of
from warband.kernel.layout import Layout
from warband.kernel.scalars import EMPTY
from warband.kernel.struct_layout import Field, StructLayout

if TYPE_CHECKING:
    from warband.kernel.compiler.emitter import Emitter

MAX_COPIED_NUMBERS = 1024  # in one value; the time that LLVM takes grows with their square


def struct_of(type: Any) -> StructLayout | None:
    return type.layout if isinstance(type, Ref | Value) and isinstance(type.layout, StructLayout) else None


def get_attribute(owner: Operand, name: str) -> Plan | None:
    if isinstance(owner.type, Member):
        raise Refusal(f"A {owner.type} has no {name} in compiled code. Compare it with a member, or use code_of().")
    if name == "value" and isinstance(owner.type, types.Integer):  # of an IntEnum
        return Plan(owner.type, lambda code: code.value(owner))
    layout = struct_of(owner.type)
    if layout is None:
        return None
    field = layout.by_name.get(name)
    if field is None:
        return _get_member(owner, layout, name)
    if isinstance(owner.type, Value):
        index = layout.fields.index(field)
        return Plan(
            held_type(field.layout),
            lambda code: from_memory(code.builder, field.layout, code.builder.extract_value(code.value(owner), index)),
        )
    is_buffer_items = isinstance(layout, BufferLayout) and field is layout.fields[0]
    result = view_of(owner.type) if is_buffer_items else read_type(field.layout, owner.type.writable)
    path = path_of_field(layout, name)
    return Plan(result, lambda code: read(code.builder, field.layout, _address(code, owner, field), path))


def _get_member(owner: Operand, layout: StructLayout, name: str) -> Plan:
    member = inspect.getattr_static(layout.cls, name, None)
    if isinstance(member, property) and helper_of(member.fget):
        return calls.call_helper(member.fget, [owner], {})
    if helper_of(member):
        return Plan(Method(owner.type, member), lambda code: code.value(owner))
    if member is not None:
        raise Refusal(f"{layout.name}.{name} is plain Python. Mark a method with @jit; read a constant from the class.")
    methods = [each for each in dir(layout.cls) if helper_of(getattr(layout.cls, each, None))]
    raise Refusal(f"{layout.name} has no field {name!r}. {did_you_mean(name, [*layout.by_name, *methods])}")


def set_attribute(owner: Operand, name: str, value: Operand) -> Plan | None:
    layout = struct_of(owner.type)
    if layout is None:
        return None
    field = layout.by_name.get(name)
    if field is None:
        raise Refusal(f"{layout.name} has no field {name!r}. {did_you_mean(name, layout.by_name)}")
    if not (isinstance(owner.type, Ref) and owner.type.writable):
        raise Refusal(
            f"{layout.name}.{name} is written, but {layout.name} is read-only here. {write_remedy(owner.type)}"
        )
    wanted, path = storable(value, field.layout, f"{layout.name}.{name}"), path_of_field(layout, name)
    return Plan(
        types.none,
        lambda code: write(code.builder, field.layout, _address(code, owner, field), code.value(value, wanted), path),
    )


def storable(value: Operand, layout: Any, what: str) -> Any:
    """The type to convert a value to before it is stored."""
    require_copyable(layout)
    wanted = held_type(layout)
    if value.constant is not EMPTY:
        require(value, wanted, what)
    return wanted


def require_copyable(layout: Layout) -> None:
    if len(layout.zeros) > MAX_COPIED_NUMBERS:
        raise Refusal(f"{layout.name} has over {MAX_COPIED_NUMBERS:,} numbers, too many to copy. Use it in place.")
    if getattr(layout, "owning_leaves", None):
        raise Refusal(f"{layout.name} owns the memory of a Buffer, so it cannot be built or copied. Use it in place.")


def _address(code: "Emitter", owner: Operand, field: Field) -> Any:
    layout = owner.type.layout
    pointer = code.builder.bitcast(code.value(owner), in_memory(layout).as_pointer())
    return code.builder.gep(pointer, [INT(0), INT(layout.fields.index(field))], inbounds=True)


def construct(layout: StructLayout, operands: list[Operand], keywords: dict[str, Operand]) -> Plan:
    require_copyable(layout)
    if hasattr(layout.cls, "__post_init__"):
        raise Refusal(f"Compiled code would not run {layout.name}.__post_init__. Move that work to a @jit function.")
    if len(operands) > len(layout.fields):
        raise Refusal(f"{layout.name} is given {len(operands)} values. Its fields are {', '.join(layout.by_name)}.")
    given = dict(zip(layout.by_name, operands, strict=False))
    for name in keywords:
        if name not in layout.by_name:
            raise Refusal(f"{layout.name} has no field {name!r}. {did_you_mean(name, layout.by_name)}")
        if name in given:
            raise Refusal(f"{layout.name}.{name} is given twice. Give it once.")
    given |= keywords
    for field in layout.fields:
        if field.name in given:
            storable(given[field.name], field.layout, f"{layout.name}.{field.name}")
        elif field.default is dataclasses.MISSING:
            raise Refusal(f"{layout.name}.{field.name} has no default. Give it a value.")

    def emit(code: "Emitter") -> Any:
        value = in_memory(layout)(ir.Undefined if layout.fields else None)
        for index, field in enumerate(layout.fields):
            if field.name in given:
                part = to_memory(code.builder, field.layout, code.value(given[field.name], held_type(field.layout)))
            else:
                part = in_memory_constant(field.layout, field.default)
            value = code.builder.insert_value(value, part, index)
        return value

    return Plan(Value(layout), emit)
