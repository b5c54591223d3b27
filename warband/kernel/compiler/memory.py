"""Loads, stores and addresses."""

from typing import Any

from llvmlite import ir
from numba.core import types

from warband.kernel.compiler.aliasing import Path, mark, path_of, stays_in_place
from warband.kernel.compiler.types import ADDRESS, BYTE, SPAN, WORD, held_type, in_memory, llvm_type
from warband.kernel.layout import Layout


def to_memory(builder: Any, layout: Layout, value: Any) -> Any:
    """From the LLVM form of `held_type(layout)`."""
    stored = in_memory(layout)
    if value.type == stored:
        return value
    return builder.zext(value, stored) if value.type.width < stored.width else builder.trunc(value, stored)


def from_memory(builder: Any, layout: Layout, value: Any) -> Any:
    held = held_type(layout)
    if held == types.boolean:
        return builder.icmp_unsigned("!=", value, BYTE(0))
    if llvm_type(held) == WORD:
        return builder.sext(value, WORD) if layout.dtype.kind == "i" else builder.zext(value, WORD)
    return value


def read(builder: Any, layout: Layout, address: Any, path: Path | None = None) -> Any:
    """A value of `read_type(layout)`. A field has its `path`."""
    if stays_in_place(layout):
        return builder.bitcast(address, ADDRESS)
    return from_memory(builder, layout, load(builder, layout, address, path))


def write(builder: Any, layout: Layout, address: Any, value: Any, path: Path | None = None) -> None:
    place = builder.bitcast(address, in_memory(layout).as_pointer())
    mark(builder.store(to_memory(builder, layout, value), place), path or path_of(layout), builder)


def load(builder: Any, layout: Layout, address: Any, path: Path | None = None) -> Any:
    place = builder.bitcast(address, in_memory(layout).as_pointer())
    return mark(builder.load(place), path or path_of(layout), builder)


def stack_slot(builder: Any, type: Any) -> Any:
    with builder.goto_entry_block():
        return builder.alloca(type)


def item_address(builder: Any, item: Layout, start: Any, index: Any) -> Any:
    items = builder.bitcast(start, in_memory(item).as_pointer())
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
    return builder.icmp_unsigned("<", distance(builder, start, address), byte_count)


def distance(builder: Any, start: Any, address: Any) -> Any:
    return builder.sub(builder.ptrtoint(address, WORD), builder.ptrtoint(start, WORD))
