"""Loads, stores and addresses."""

from llvmlite import ir
from numba.core import types

from warband.kernel.compiler.aliasing import AccessPath, is_aggregate, path_of, set_tbaa
from warband.kernel.compiler.types import ADDRESS, I8, I64, SPAN, llvm_type, memory_type, register_type
from warband.kernel.layout import Layout


def to_memory(builder: ir.IRBuilder, layout: Layout, value: ir.Value) -> ir.Value:
    """Converts a value of `register_type(layout)` to the form that it has in memory."""
    stored = memory_type(layout)
    if value.type == stored:
        return value
    return builder.zext(value, stored) if value.type.width < stored.width else builder.trunc(value, stored)


def from_memory(builder: ir.IRBuilder, layout: Layout, value: ir.Value) -> ir.Value:
    held = register_type(layout)
    if held == types.boolean:
        return builder.icmp_unsigned("!=", value, I8(0))
    if llvm_type(held) == I64:
        return builder.sext(value, I64) if layout.dtype.kind == "i" else builder.zext(value, I64)
    return value


def read(builder: ir.IRBuilder, layout: Layout, address: ir.Value, path: AccessPath | None = None) -> ir.Value:
    """A value of `read_type(layout)`. A field has its `path`."""
    if is_aggregate(layout):
        return builder.bitcast(address, ADDRESS)
    return from_memory(builder, layout, load(builder, layout, address, path))


def write(
    builder: ir.IRBuilder, layout: Layout, address: ir.Value, value: ir.Value, path: AccessPath | None = None
) -> None:
    place = builder.bitcast(address, memory_type(layout).as_pointer())
    set_tbaa(builder.store(to_memory(builder, layout, value), place), path or path_of(layout), builder)


def load(builder: ir.IRBuilder, layout: Layout, address: ir.Value, path: AccessPath | None = None) -> ir.Value:
    place = builder.bitcast(address, memory_type(layout).as_pointer())
    return set_tbaa(builder.load(place), path or path_of(layout), builder)


def stack_slot(builder: ir.IRBuilder, type: ir.Type) -> ir.Value:
    with builder.goto_entry_block():
        return builder.alloca(type)


def item_address(builder: ir.IRBuilder, item: Layout, start: ir.Value, index: ir.Value) -> ir.Value:
    items = builder.bitcast(start, memory_type(item).as_pointer())
    return builder.bitcast(builder.gep(items, [index], inbounds=True), ADDRESS)


def pack(builder: ir.IRBuilder, llvm: ir.Type, values: list[ir.Value]) -> ir.Value:
    """An LLVM struct or array of values."""
    if all(isinstance(each, ir.Constant) for each in values):
        return llvm(values or None)
    packed = llvm(ir.Undefined)
    for index, value in enumerate(values):
        packed = builder.insert_value(packed, value, index)
    return packed


def make_span(builder: ir.IRBuilder, address: ir.Value, length: ir.Value) -> ir.Value:
    return pack(builder, SPAN, [address, length])


def is_within(builder: ir.IRBuilder, address: ir.Value, start: ir.Value, byte_count: ir.Value) -> ir.Value:
    return builder.icmp_unsigned("<", byte_offset(builder, start, address), byte_count)


def byte_offset(builder: ir.IRBuilder, start: ir.Value, address: ir.Value) -> ir.Value:
    return builder.sub(builder.ptrtoint(address, I64), builder.ptrtoint(start, I64))
