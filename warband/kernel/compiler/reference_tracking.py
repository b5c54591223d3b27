"""Keeps references pointing at the same struct, as Python's do, when memory is reused under them.

Before a statement that may replace a struct or move a `Buffer`, each live reference that this may affect is put in a
tracking record on the stack, which is passed on to the helpers that the statement calls. Code that replaces a struct
first copies it to the spare memory of the records that point into it, and points them there. Code that moves a buffer
moves them along. Code with no such reference has no records, and pays nothing.
"""

from typing import TYPE_CHECKING, NamedTuple

from llvmlite import ir
from numba.core import cgutils

from warband.kernel.compiler.memory import byte_offset, is_within, pack, stack_slot
from warband.kernel.compiler.origins import IndexPath, Invalidation, pointers_in
from warband.kernel.compiler.types import ADDRESS, I32, I64
from warband.kernel.layout import Layout

if TYPE_CHECKING:
    from warband.kernel.compiler.emitter import Emitter
    from warband.kernel.compiler.inference import TrackedValue

RECORD_TYPE = ir.LiteralStructType([ADDRESS, ADDRESS])  # the reference, and the spare memory


class TrackingRecord(NamedTuple):
    address: ir.Value
    invalidations: frozenset[Invalidation]
    path: IndexPath = ()  # of the reference in its value


def begin_tracking(code: "Emitter", tracked: "TrackedValue", site: object) -> list[TrackingRecord]:
    builder = code.builder
    records = []
    for path, type in pointers_in(tracked.operand.type):
        if invalidations := frozenset(each for each in tracked.invalidations if each.affects(type)):
            size = max((each.layout.size for each in invalidations if not each.moves), default=0)
            spare = code.unused_stack_slot(ir.ArrayType(I64, -(-size // 8)), site) if size else ADDRESS(None)
            record = stack_slot(builder, RECORD_TYPE)
            pointer = extract_path(builder, code.value(tracked.operand), path)
            builder.store(pack(builder, RECORD_TYPE, [pointer, spare]), record)
            records.append(TrackingRecord(record, invalidations, path))
    return records


def reload_value(code: "Emitter", tracked: "TrackedValue", records: list[TrackingRecord]) -> ir.Value:
    builder = code.builder
    value = code.value(tracked.operand)
    for record in records:
        pointer = builder.load(_field(builder, record, 0))
        value = builder.insert_value(value, pointer, list(record.path)) if record.path else pointer
    return value


def before_replacing(code: "Emitter", item: Layout, first: ir.Value, count: ir.Value) -> None:
    builder = code.builder
    size = I64(item.size)
    records = [each for each in code.tracking_records if Invalidation(item) in each.invalidations]
    pointers = [builder.load(_field(builder, each, 0)) for each in records]
    for index, (record, pointer) in enumerate(zip(records, pointers, strict=True)):
        with builder.if_then(is_within(builder, pointer, first, builder.mul(count, size))):
            offset = builder.urem(byte_offset(builder, first, pointer), size)
            replaced = builder.gep(pointer, [builder.neg(offset)])
            spare = builder.load(_field(builder, record, 1))
            for earlier in reversed(range(index)):  # all that refer to one struct share the first one's copy of it
                is_same = is_within(builder, pointers[earlier], replaced, size)
                spare = builder.select(is_same, builder.load(_field(builder, records[earlier], 1)), spare)
            cgutils.raw_memmove(builder, spare, replaced, size, 1)
            builder.store(builder.gep(spare, [offset]), _field(builder, record, 0))


def after_moving(code: "Emitter", item: Layout, old: ir.Value, new: ir.Value, count: ir.Value) -> None:
    builder = code.builder
    for record in code.tracking_records:
        if Invalidation(item, moves=True) in record.invalidations:
            pointer = builder.load(_field(builder, record, 0))
            with builder.if_then(is_within(builder, pointer, old, builder.mul(count, I64(item.size)))):
                builder.store(builder.gep(new, [byte_offset(builder, old, pointer)]), _field(builder, record, 0))


def extract_path(builder: ir.IRBuilder, value: ir.Value, path: IndexPath) -> ir.Value:
    return builder.extract_value(value, list(path)) if path else value


def _field(builder: ir.IRBuilder, record: TrackingRecord, index: int) -> ir.Value:
    return builder.gep(record.address, [I32(0), I32(index)], inbounds=True)
