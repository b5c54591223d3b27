"""Loads, stores and addresses."""

from typing import Any

from llvmlite import ir
from numba.core import types

from warband.kernel.compiler.aliasing import AccessPath, is_aggregate, path_of, set_tbaa
from warband.kernel.compiler.types import ADDRESS, I8, I64, SPAN, llvm_type, memory_type, register_type
from warband.kernel.layout import Layout


def to_memory(builder: Any, layout: Layout, value: Any) -> Any:
    """From the LLVM form of `register_type(layout)`."""
    stored = memory_type(layout)
    if value.type == stored:
        return value
    return builder.zext(value, stored) if value.type.width < stored.width else builder.trunc(value, stored)


def from_memory(builder: Any, layout: Layout, value: Any) -> Any:
    held = register_type(layout)
    if held == types.boolean:
        return builder.icmp_unsigned("!=", value, I8(0))
    if llvm_type(held) == I64:
        return builder.sext(value, I64) if layout.dtype.kind == "i" else builder.zext(value, I64)
    return value


def read(builder: Any, layout: Layout, address: Any, path: AccessPath | None = None) -> Any:
    """A value of `read_type(layout)`. A field has its `path`."""
    if is_aggregate(layout):
        return builder.bitcast(address, ADDRESS)
    return from_memory(builder, layout, load(builder, layout, address, path))


def write(builder: Any, layout: Layout, address: Any, value: Any, path: AccessPath | None = None) -> None:
    place = builder.bitcast(address, memory_type(layout).as_pointer())
    set_tbaa(builder.store(to_memory(builder, layout, value), place), path or path_of(layout), builder)


def load(builder: Any, layout: Layout, address: Any, path: AccessPath | None = None) -> Any:
    place = builder.bitcast(address, memory_type(layout).as_pointer())
    return set_tbaa(builder.load(place), path or path_of(layout), builder)


def stack_slot(builder: Any, type: Any) -> Any:
    with builder.goto_entry_block():
        return builder.alloca(type)


def item_address(builder: Any, item: Layout, start: Any, index: Any) -> Any:
    items = builder.bitcast(start, memory_type(item).as_pointer())
    return builder.bitcast(builder.gep(items, [index], inbounds=True), ADDRESS)


def pack(builder: Any, llvm: Any, values: list[Any]) -> Any:
    """An LLVM struct or array of values."""
    if all(isinstance(each, ir.Constant) for each in values):
        return llvm(values or None)
    packed = llvm(ir.Undefined)
    for index, value in enumerate(values):
        packed = builder.insert_value(packed, value, index)
    return packed


def make_span(builder: Any, address: Any, length: Any) -> Any:
    return pack(builder, SPAN, [address, length])


def is_within(builder: Any, address: Any, start: Any, byte_count: Any) -> Any:
    return builder.icmp_unsigned("<", byte_offset(builder, start, address), byte_count)


def byte_offset(builder: Any, start: Any, address: Any) -> Any:
    return builder.sub(builder.ptrtoint(address, I64), builder.ptrtoint(start, I64))
