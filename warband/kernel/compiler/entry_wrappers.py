"""The C wrappers around a compiled function: one for Python to call, one that loops over rows."""

from llvmlite import ir
from numba.core import callconv, cgutils, types

from warband.kernel.annotations import Access, access_of
from warband.kernel.compiler import calls, frontend, translation
from warband.kernel.compiler.aliasing import path_of
from warband.kernel.compiler.memory import item_address, load, make_span, pack, read, write
from warband.kernel.compiler.types import (
    ADDRESS,
    I1,
    I32,
    I64,
    RefType,
    declared_type,
    llvm_type,
    register_type,
    widened,
)
from warband.kernel.entry_points import CONDITION_FALSE, ArgumentSource, Native, RowLoop
from warband.kernel.fingerprint import Fingerprinter
from warband.kernel.layout import SpanLayout
from warband.kernel.linker import Translation


def compile_native(entry: Native[object], symbol: str, fingerprinter: Fingerprinter) -> Translation:
    fields = entry.arguments.fields
    with frontend.compile_session(fingerprinter):
        result = declared_type(entry.result) if entry.result else types.none
        function = frontend.specialise(entry.helper, tuple(register_type(field.layout) for field in fields), result)
        callee = function.callee(frontend.CodegenVariant(uses_tbaa=not _may_share_memory(entry)))
        module = ir.Module()
        builder, (arguments, result_at, fault) = _begin_function(module, symbol, [I64] * 3)
        values = [read(builder, field.layout, _address_at(builder, arguments, field.offset)) for field in fields]
        value = _call_and_check(builder, callee, values, _exception_slot(builder), fault, I64(0))
        if entry.result:
            value = (
                load(builder, entry.result, value)
                if isinstance(callee.result, RefType) and callee.result != result
                else value
            )
            write(builder, entry.result, _address_at(builder, result_at, 0), value)
        builder.ret(I64(0))
        return translation.collect_translation(callee, builder.function)


def _may_share_memory(entry: Native[object]) -> bool:
    """Whether Python could pass one array as two spans of different types, of which one is written.

    Warband's own never are, and so they share their helpers' code with the systems.
    """
    if entry.function.__module__.startswith("warband."):
        return False
    spans = [field.layout for field in entry.arguments.fields if isinstance(field.layout, SpanLayout)]
    return any(each.mutable for each in spans) and len({path_of(each.item) or each.item for each in spans}) > 1


def compile_loop(entry: RowLoop, symbol: str, fingerprinter: Fingerprinter) -> Translation:
    accesses = [access_of(entry.helper.hints[name]) for name in entry.helper.signature.parameters]
    with frontend.compile_session(fingerprinter):
        result = types.boolean if entry.is_condition else types.none
        parameters = tuple(widened(calls.argument_type(each)) for each in accesses)
        callee = frontend.specialise(entry.helper, parameters, result).callee(frontend.CodegenVariant())
        module = ir.Module()
        rows = _emit_row_loop(module, entry, accesses, callee)
        builder, (columns, shared, start, end, fault) = _begin_function(module, symbol, [I64] * 5)
        addresses = []
        for source, offset in zip(entry.sources, entry.offsets, strict=True):
            slot = _address_at(builder, shared if source is ArgumentSource.SHARED else columns, offset)
            addresses.append(builder.load(builder.bitcast(slot, ADDRESS.as_pointer())))
        builder.ret(builder.call(rows, [*addresses, start, end, fault]))
        return translation.collect_translation(callee, builder.function)


def _emit_row_loop(module: ir.Module, entry: RowLoop, accesses: list[Access], callee: frontend.Callee) -> ir.Function:
    """The loop is a function of its own because only a parameter can promise LLVM that it overlaps no other."""
    builder, (*addresses, start, end, fault) = _begin_function(module, "rows", [ADDRESS] * len(accesses) + [I64] * 3)
    builder.function.attributes.add("noinline")
    for address in addresses if entry.disjoint else ():
        address.add_attribute("noalias")
    exception = _exception_slot(builder)
    with cgutils.for_range_slice(builder, start, end, I64(entry.stride)) as (row, _):
        left = builder.sub(end, row)
        count = builder.select(builder.icmp_signed("<", left, I64(entry.stride)), left, I64(entry.stride))
        values = []
        for address, access, source in zip(addresses, accesses, entry.sources, strict=True):
            if source is ArgumentSource.SPAN:
                assert isinstance(access.layout, SpanLayout)
                value = make_span(builder, item_address(builder, access.layout.item, address, row), count)
            elif source is ArgumentSource.ORDINAL:
                value = builder.add(builder.ptrtoint(address, I64), row)
            else:
                place = (
                    item_address(builder, access.layout, address, row) if source is ArgumentSource.COLUMN else address
                )
                value = read(builder, access.layout, place)
            if access.optional:
                optional = llvm_type(widened(calls.argument_type(access)))
                present = pack(builder, optional, [value, I1(1)])
                value = builder.select(cgutils.is_null(builder, address), optional(None), present)
            values.append(value)
        holds = _call_and_check(builder, callee, values, exception, fault, row)
        if entry.is_condition:
            with builder.if_then(builder.not_(holds)):
                builder.ret(I64(CONDITION_FALSE))
    builder.ret(I64(0))
    return builder.function


def _begin_function(
    module: ir.Module, name: str, parameters: list[ir.Type]
) -> tuple[ir.IRBuilder, tuple[ir.Argument, ...]]:
    function = ir.Function(module, ir.FunctionType(I64, parameters), name)
    return ir.IRBuilder(function.append_basic_block()), function.args


def _address_at(builder: ir.IRBuilder, address: ir.Value, offset: int) -> ir.Value:
    return builder.gep(builder.inttoptr(address, ADDRESS), [I64(offset)])


def _exception_slot(builder: ir.IRBuilder) -> ir.Value:
    return cgutils.alloca_once(builder, callconv.excinfo_ptr_t, zfill=True)


def _call_and_check(
    builder: ir.IRBuilder,
    callee: frontend.Callee,
    values: list[ir.Value],
    exception: ir.Value,
    fault: ir.Value,
    row: ir.Value,
) -> ir.Value:
    """Calls, and gives the result. After a fault the wrapper fills in its `Fault` and returns."""
    status, result = callee.call(builder, values, exception)
    with cgutils.if_unlikely(builder, builder.icmp_signed("!=", status, I32(0))):
        code = builder.sext(status, I64)
        for index, word in enumerate([code, row, builder.ptrtoint(builder.load(exception), I64)]):
            builder.store(word, builder.bitcast(_address_at(builder, fault, 8 * index), I64.as_pointer()))
        builder.ret(code)
    return result
