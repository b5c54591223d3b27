"""The C wrappers around a compiled function: one for Python to call, one that loops over rows."""

from typing import Any

from llvmlite import ir
from numba.core import callconv, cgutils, types

from warband.kernel.annotations import access_of
from warband.kernel.cache import Compiled
from warband.kernel.compiler import calls, frontend, objects
from warband.kernel.compiler.aliasing import path_of
from warband.kernel.compiler.memory import item_address, load, make_span, pack, read, write
from warband.kernel.compiler.types import ADDRESS, BIT, INT, WORD, Ref, declared_type, held_type, llvm_type, widened
from warband.kernel.entries import FALSE, Loop, Native, Source
from warband.kernel.fingerprint import Survey
from warband.kernel.layout import Layout, SpanLayout


def compile_native(entry: Native[Any], symbol: str, survey: Survey) -> Compiled:
    fields = entry.arguments.fields
    with frontend.compiling(survey):
        result = declared_type(entry.result) if entry.result else types.none
        function = frontend.specialise(entry.helper, tuple(held_type(field.layout) for field in fields), result)
        callee = function.callee(frontend.Variant(is_typed=not _may_share_memory([field.layout for field in fields])))
        module = ir.Module()
        builder, (arguments, result_at, fault) = _begin(module, symbol, [WORD] * 3)
        values = [read(builder, field.layout, _at(builder, arguments, field.offset)) for field in fields]
        value = _call(builder, callee, values, _exception_slot(builder), fault, WORD(0))
        if entry.result:
            value = (
                load(builder, entry.result, value)
                if isinstance(callee.result, Ref) and callee.result != result
                else value
            )
            write(builder, entry.result, _at(builder, result_at, 0), value)
        builder.ret(WORD(0))
        return objects.export(callee, symbol, module)


def _may_share_memory(parameters: list[Layout]) -> bool:
    """Whether Python could pass one array as two spans of different types, of which one is written."""
    spans = [each for each in parameters if isinstance(each, SpanLayout)]
    return any(each.mutable for each in spans) and len({path_of(each.item) or each.item for each in spans}) > 1


def compile_loop(entry: Loop, symbol: str, survey: Survey) -> Compiled:
    accesses = [access_of(entry.helper.hints[name]) for name in entry.helper.signature.parameters]
    with frontend.compiling(survey):
        result = types.boolean if entry.is_test else types.none
        parameters = tuple(widened(calls.argument_type(each)) for each in accesses)
        callee = frontend.specialise(entry.helper, parameters, result).callee(frontend.Variant())
        module = ir.Module()
        rows = _rows_function(module, entry, accesses, callee)
        builder, (columns, shared, start, end, fault) = _begin(module, symbol, [WORD] * 5)
        addresses = []
        for source, offset in zip(entry.sources, entry.offsets, strict=True):
            slot = _at(builder, shared if source is Source.SHARED else columns, offset)
            addresses.append(builder.load(builder.bitcast(slot, ADDRESS.as_pointer())))
        builder.ret(builder.call(rows, [*addresses, start, end, fault]))
        return objects.export(callee, symbol, module)


def _rows_function(module: Any, entry: Loop, accesses: list[Any], callee: frontend.Callee) -> Any:
    """The loop is a function of its own because only a parameter can promise LLVM that it overlaps no other."""
    builder, (*addresses, start, end, fault) = _begin(module, "rows", [ADDRESS] * len(accesses) + [WORD] * 3)
    builder.function.attributes.add("noinline")
    for address in addresses if entry.disjoint else ():
        address.add_attribute("noalias")
    exception = _exception_slot(builder)
    with cgutils.for_range_slice(builder, start, end, WORD(entry.stride)) as (row, _):
        left = builder.sub(end, row)
        count = builder.select(builder.icmp_signed("<", left, WORD(entry.stride)), left, WORD(entry.stride))
        values = []
        for address, access, source in zip(addresses, accesses, entry.sources, strict=True):
            if source is Source.SPAN:
                value = make_span(builder, item_address(builder, access.layout.item, address, row), count)
            elif source is Source.ORDINAL:
                value = builder.add(builder.ptrtoint(address, WORD), row)
            else:
                place = item_address(builder, access.layout, address, row) if source is Source.COLUMN else address
                value = read(builder, access.layout, place)
            if access.optional:
                optional = llvm_type(widened(calls.argument_type(access)))
                present = pack(builder, optional, [value, BIT(1)])
                value = builder.select(cgutils.is_null(builder, address), optional(None), present)
            values.append(value)
        answer = _call(builder, callee, values, exception, fault, row)
        if entry.is_test:
            with builder.if_then(builder.not_(answer)):
                builder.ret(WORD(FALSE))
    builder.ret(WORD(0))
    return builder.function


def _begin(module: Any, name: str, parameters: list[Any]) -> tuple[Any, Any]:
    function = ir.Function(module, ir.FunctionType(WORD, parameters), name)
    return ir.IRBuilder(function.append_basic_block()), function.args


def _at(builder: Any, address: Any, offset: int) -> Any:
    return builder.gep(builder.inttoptr(address, ADDRESS), [WORD(offset)])


def _exception_slot(builder: Any) -> Any:
    return cgutils.alloca_once(builder, callconv.excinfo_ptr_t, zfill=True)


def _call(builder: Any, callee: frontend.Callee, values: list[Any], exception: Any, fault: Any, row: Any) -> Any:
    """Gives the result; after a fault the wrapper fills in its `Fault` and returns."""
    status, result = callee.call(builder, values, exception)
    with cgutils.if_unlikely(builder, builder.icmp_signed("!=", status, INT(0))):
        code = builder.sext(status, WORD)
        for index, word in enumerate([code, row, builder.ptrtoint(builder.load(exception), WORD)]):
            builder.store(word, builder.bitcast(_at(builder, fault, 8 * index), WORD.as_pointer()))
        builder.ret(code)
    return result
