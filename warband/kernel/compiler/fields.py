"""Attributes, and building and storing structs."""

import copy
import dataclasses
import inspect
from collections.abc import Callable
from enum import Enum
from functools import partial
from types import ModuleType
from typing import TYPE_CHECKING, Any

from llvmlite import ir
from numba.core import types

from warband.errors import did_you_mean
from warband.kernel.annotations import is_struct
from warband.kernel.compiler import (
    calls,
    enum_members,
    frontend,
    lists,
    numpy_arrays,
    reference_tracking,
    sequences,
    span_methods,
    tuples,
)
from warband.kernel.compiler.aliasing import AccessPath, is_aggregate, path_of_field
from warband.kernel.compiler.constants import constant_plan, constant_type, memory_constant
from warband.kernel.compiler.conversions import origins_as, require_convertible
from warband.kernel.compiler.memory import from_memory, pack, read, to_memory, write
from warband.kernel.compiler.origins import NO_ORIGINS, Invalidation, Origins, has_origins
from warband.kernel.compiler.plans import Operand, Plan, ReadOnlyWrite, Refusal
from warband.kernel.compiler.types import (
    EXCEPTION,
    I32,
    I64,
    BoundMethodType,
    CompileTimeType,
    EnumMemberType,
    RefType,
    ValueType,
    is_buffer,
    is_fixed_list,
    is_integer,
    memory_type,
    name_of,
    read_type,
    register_type,
    span_type_of,
    struct_of,
)
from warband.kernel.containers import SpanWrapper
from warband.kernel.helpers import helper_of
from warband.kernel.layout import Layout
from warband.kernel.struct_layout import Field, StructLayout

if TYPE_CHECKING:
    from warband.kernel.compiler.emitter import Emitter

MAX_COPIED_NUMBERS = 1024  # in one value; the time that LLVM takes grows with their square


def get_attribute(owner: Operand, name: str) -> Plan:
    layout = struct_of(owner.type)
    if layout is None:
        return _get_built_in(owner, name)
    _require_not_overridden(layout, "__getattribute__")
    field = layout.by_name.get(name)
    if field is None:
        return _get_member(owner, layout, name)
    if isinstance(owner.type, ValueType):
        index = layout.fields.index(field)
        return Plan(
            register_type(field.layout),
            lambda code: from_memory(code.builder, field.layout, code.builder.extract_value(code.value(owner), index)),
        )
    if is_buffer(owner.type) and field is layout.fields[0]:
        result, origins = span_type_of(owner.type), origins_as(owner, span_type_of(owner.type))
    else:
        result = read_type(field.layout, owner.type.writable)
        origins = sequences.origins_of_item(field.layout, owner.origins)
    path = path_of_field(layout, name)
    return Plan(result, lambda code: read(code.builder, field.layout, _address(code, owner, field), path), origins)


def _method(owner: Operand, function: object) -> Plan:
    result = BoundMethodType("method", (owner.type,), function)
    return Plan(result, lambda code: pack(code.builder, result.llvm, [code.value(owner)]))


def _get_member(owner: Operand, layout: StructLayout, name: str) -> Plan:
    if not any(name in vars(each) for each in layout.cls.__mro__):
        if layout.cls.__name__ == "Lookup" and layout.cls.__module__.startswith("warband."):
            raise Refusal(f"A Lookup has no {name}. Use `entity in lookup`, `lookup[entity]` or `lookup.get(entity)`.")
        names = [*layout.by_name, *(each for each in dir(layout.cls) if _is_compiled(layout.cls, each))]
        names += span_methods.METHODS if issubclass(layout.cls, SpanWrapper) else ()
        hint = did_you_mean(name, [each for each in names if _is_public(layout, each)])
        raise Refusal(f"{layout.name} has no field {name!r}. {hint}")
    member = inspect.getattr_static(layout.cls, name)
    if isinstance(member, property) and helper_of(member.fget):
        return calls.call_helper(member.fget, [owner], {})
    if helper_of(member):
        return _method(owner, member)
    if name in span_methods.METHODS and member is getattr(SpanWrapper, name):
        return _method(owner, name)
    if isinstance(member, property) or inspect.isfunction(member):
        raise Refusal(f"{layout.name}.{name} is plain Python. Mark it with @jit.")
    return constant_plan(frontend.read_attribute(layout.cls, name), f"{layout.name}.{name}")


def _is_compiled(cls: type, name: str) -> bool:
    member = inspect.getattr_static(cls, name)
    return helper_of(getattr(member, "fget", member)) is not None


def _is_public(layout: StructLayout, name: str) -> bool:
    is_internal = is_buffer(ValueType(layout)) and name in ("items", "capacity", "set_length")
    is_internal |= is_fixed_list(ValueType(layout)) and name in layout.by_name
    return not name.startswith("_") and not is_internal


def _get_built_in(owner: Operand, name: str) -> Plan:
    kind = owner.type
    if isinstance(kind, CompileTimeType) and isinstance(owner.constant, type | ModuleType):
        try:
            return constant_plan(frontend.read_attribute(owner.constant, name), name)
        except AttributeError:
            hint = did_you_mean(name, [each for each in dir(owner.constant) if not each.startswith("_")])
            raise Refusal(f"{owner.constant.__name__} has no {name!r}. {hint}") from None
    if isinstance(owner.constant, Enum) and name not in _built_in_names(kind) and hasattr(owner.constant, name):
        return constant_plan(frontend.read_attribute(owner.constant, name), name)
    if isinstance(kind, EnumMemberType):
        return enum_members.attribute(owner, name)
    if is_integer(kind) and name == "value":  # of an IntEnum
        return Plan(types.int64, lambda code: code.value(owner, types.int64))
    if name in getattr(kind, "fields", ()):
        return tuples.item(owner, kind.fields.index(name))
    if isinstance(kind, types.Array) and (plan := numpy_arrays.attribute(owner, name)):
        return plan
    known = _built_in_names(kind)
    if name in known:
        return _method(owner, name)
    if kind == EXCEPTION:
        raise Refusal("Compiled code cannot look into an exception. Raise it again, or leave it unused.")
    remedy = "Give the variable a value first." if kind == types.none else "Write it out with operators or a loop."
    known += list(getattr(kind, "fields", ()))
    raise Refusal(
        f"In compiled code, {name_of(kind)} has no {name!r}. {did_you_mean(name, known) if known else remedy}"
    )


def _built_in_names(kind: types.Type) -> list[str]:
    if isinstance(kind, types.List | types.Array):
        return list(lists.METHODS if isinstance(kind, types.List) else numpy_arrays.METHODS)
    if isinstance(kind, types.BaseTuple):
        return ["count", "index"]
    if span_type_of(kind):
        return list(span_methods.METHODS)
    return ["bit_count", "bit_length"] if is_integer(kind) else []


def set_attribute(owner: Operand, name: str, value: Operand) -> Plan:
    layout = struct_of(owner.type)
    if layout is None:
        raise Refusal(f"Compiled code cannot set {name!r} of {name_of(owner.type)}. Keep the value in a Mut[resource].")
    field = layout.by_name.get(name)
    member = inspect.getattr_static(layout.cls, name, None)
    if field is None and isinstance(member, property):
        if not helper_of(member.fset):
            raise Refusal(f"{layout.name}.{name} is a property with no @jit setter. Give it one, or write the fields.")
        return calls.call_helper(member.fset, [owner, value], {})
    if field is None:
        hint = did_you_mean(name, [each for each in layout.by_name if _is_public(layout, each)])
        raise Refusal(f"{layout.name} has no field {name!r}. {hint}")
    if not (isinstance(owner.type, RefType) and owner.type.writable):
        raise ReadOnlyWrite(f"{layout.name}.{name} is written, but {layout.name} is read-only here.", owner)
    _require_not_overridden(layout, "__setattr__")
    address = partial(_address, owner=owner, field=field)
    return store(value, field.layout, f"{layout.name}.{name}", owner.origins, address, path_of_field(layout, name))


def store(
    value: Operand,
    layout: Layout,
    what: str,
    origins: Origins,
    address: Callable[["Emitter"], ir.Value],
    path: AccessPath | None = None,
    replaces: bool = True,
) -> Plan:
    """A store to a field or item. If it `replaces` a struct, references to that still see the old one, as in Python."""
    wanted = storage_type(value, layout, what)
    invalidations = frozenset([Invalidation(layout)] if replaces and is_aggregate(layout) else [])

    def emit(code: "Emitter") -> None:
        place = address(code)
        new = code.value(value, wanted)
        if invalidations and code.tracking_records:
            count = I64(1)
            if isinstance(value.unwrapped().type, RefType):  # nothing is replaced by itself
                source = code.value(value.unwrapped())
                count = code.builder.zext(
                    code.builder.icmp_unsigned("!=", source, code.builder.bitcast(place, source.type)), I64
                )
            reference_tracking.before_replacing(code, layout, place, count)
        write(code.builder, layout, place, new, path)

    stores = ((origins, origins_as(value, wanted)),) if has_origins(wanted) else ()
    unaffected = value.source if isinstance(value.unwrapped().type, RefType) else None
    return Plan(
        types.none, emit, invalidations=invalidations, invalidated_origins=origins, unaffected=unaffected, stores=stores
    )


def storage_type(value: Operand, layout: Layout, what: str) -> types.Type:
    """The type to convert a value to before it is stored."""
    require_copyable(layout)
    require_convertible(value, register_type(layout), what)
    return register_type(layout)


def require_copyable(layout: Layout) -> None:
    if len(layout.zeros) > MAX_COPIED_NUMBERS:
        raise Refusal(f"{layout.name} has over {MAX_COPIED_NUMBERS:,} numbers, too many to copy. Use it in place.")
    if getattr(layout, "buffer_leaves", None):
        raise Refusal(f"{layout.name} owns the memory of a Buffer, so it cannot be built or copied. Use it in place.")


def _require_not_overridden(layout: StructLayout, *names: str) -> None:
    for name in names:
        method = getattr(layout.cls, name, None)
        if inspect.isfunction(method) and not calls.is_generated(method):
            raise Refusal(f"Compiled code would not run {layout.name}.{name}. Move that work to a @jit function.")


def _address(code: "Emitter", owner: Operand, field: Field) -> ir.Value:
    layout = owner.type.layout
    pointer = code.builder.bitcast(code.value(owner), memory_type(layout).as_pointer())
    return code.builder.gep(pointer, [I32(0), I32(layout.fields.index(field))], inbounds=True)


def construct(layout: StructLayout, operands: list[Operand], keywords: dict[str, Operand]) -> Plan:
    require_copyable(layout)
    _require_not_overridden(layout, "__post_init__", "__init__", "__new__", "__setattr__")
    given = _bind_fields(layout, operands, keywords)
    for field in layout.fields:
        if field.name in given:
            storage_type(given[field.name], field.layout, f"{layout.name}.{field.name}")
        elif field.default is dataclasses.MISSING:
            raise Refusal(f"{layout.name}.{field.name} has no default. Give it a value.")
        elif not _is_constant(vars(layout.cls)["__dataclass_fields__"][field.name].default_factory):
            raise Refusal(
                f"Compiled code cannot run the default_factory of {layout.name}.{field.name}. Give it a value."
            )

    def emit(code: "Emitter") -> ir.Value:
        value = memory_type(layout)(ir.Undefined if layout.fields else None)
        for index, field in enumerate(layout.fields):
            if field.name in given:
                part = to_memory(code.builder, field.layout, code.value(given[field.name], register_type(field.layout)))
            else:
                part = memory_constant(field.layout, field.default)
            value = code.builder.insert_value(value, part, index)
        return value

    holders = [(name, register_type(layout.by_name[name].layout)) for name in given]
    origins = NO_ORIGINS.union(*(origins_as(given[name], held) for name, held in holders if has_origins(held)))
    return Plan(ValueType(layout), emit, origins)


def _bind_fields(layout: StructLayout, operands: list[Operand], keywords: dict[str, Operand]) -> dict[str, Operand]:
    settable = [each for each in dataclasses.fields(layout.cls) if each.init]
    names = [each.name for each in settable]
    positional = [each.name for each in settable if not each.kw_only]
    if len(operands) > len(positional):
        raise Refusal(f"{layout.name} is given {len(operands)} values. It takes {', '.join(positional) or 'none'}.")
    given = dict(zip(positional, operands, strict=False))
    for name in keywords:
        if name not in names:
            raise Refusal(f"{layout.name} has no field {name!r}. {did_you_mean(name, names)}")
        if name in given:
            raise Refusal(f"{layout.name}.{name} is given twice. Give it once.")
    return given | keywords


def _is_constant(factory: Any) -> bool:
    """Whether a `default_factory` can give only one value, as it names nothing but structs, enums and constants."""
    if factory is dataclasses.MISSING or factory in (bool, int, float, list, tuple, range):
        return True
    if isinstance(factory, partial):
        return factory.func is copy.deepcopy or _is_constant(factory.func)
    if is_struct(factory):
        return all(_is_constant(each.default_factory) for each in dataclasses.fields(factory))
    if not inspect.isfunction(factory):
        return False
    used = inspect.getclosurevars(factory)
    named = [*used.nonlocals.values(), *used.globals.values(), *used.builtins.values()]
    return "random" not in factory.__code__.co_names and all(map(_is_pure_reference, named))


def _is_pure_reference(value: object) -> bool:
    if isinstance(value, ModuleType):
        return value.__name__ in ("math", "numpy")
    if callable(value):
        return hasattr(value, "__members__") or (isinstance(value, type) and _is_constant(value))
    try:
        constant_type(value)
    except Refusal:
        return False
    return True
