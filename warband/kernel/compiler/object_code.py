"""Joins a function and all that it inlines into one module, optimises that, and makes object code of it."""

from functools import cache
from typing import TYPE_CHECKING

import llvmlite.binding as llvm
from llvmlite import ir

from warband.errors import CompileError
from warband.kernel.cache import ObjectCode
from warband.kernel.linker import USES_SMALL_CODE_MODEL, new_target_machine

if TYPE_CHECKING:
    from warband.kernel.compiler.frontend import Callee, FunctionLibrary

_machine = cache(new_target_machine)


def emit_object_code(callee: "Callee", symbol: str, wrapper: ir.Module | None = None) -> ObjectCode:
    """Object code whose one public name is `symbol`: the wrapper module's function of that name, or the callee."""
    module = llvm.parse_assembly(str(wrapper or ""))
    module.triple, module.data_layout = llvm.get_process_triple(), str(_machine().target_data)
    inlined, called = _collect_callees(callee)
    for library in inlined:
        module.link_in(library.module, preserve=True)
    if any(each.is_declaration and not each.name.startswith(("llvm.", "warband_")) for each in module.functions):
        for dependency in dict.fromkeys(each for library in inlined for each in library._linking_libraries):
            module.link_in(dependency._get_module_for_linking(), preserve=True)
    if wrapper is None:
        module.get_function(callee.symbol).name = symbol
    for each in (*module.functions, *module.global_variables):
        if not each.is_declaration and each.name != symbol and not each.name.startswith("llvm."):
            each.linkage = "internal"
    _optimise(module)
    if any(each.name.startswith("numba.dynamic.globals") for each in module.global_variables):
        raise CompileError(
            "A numba.njit function reads an array of over 1 MB, or a C pointer. Keep that in a resource."
        )
    if USES_SMALL_CODE_MODEL:
        _call_through_got(module)
    imports = [each.name for each in module.functions if each.is_declaration]
    needs_numba = any(name.lstrip("_").startswith(("numba", "NRT", "Py")) for name in imports)
    sources = sorted({library.source_name for library in inlined})
    return ObjectCode(
        _machine().emit_object(module), [name for name in called if name in imports], needs_numba, sources
    )


def _collect_callees(root: "Callee") -> tuple[list["FunctionLibrary"], list[str]]:
    """The libraries to inline, and the symbols of what is compiled on its own."""
    found = {root.symbol: root}
    pending = [root]
    while pending:
        library = pending.pop().library
        for symbol, callee in library.callees.items() if library else ():
            if symbol not in found:
                found[symbol] = callee
                pending.append(callee)
    inlined = [callee.library for callee in found.values() if callee.library]
    return inlined, [symbol for symbol, callee in found.items() if not callee.library]


def _call_through_got(module: llvm.ModuleRef) -> None:
    """Any other call to outside the file would need a stub, for which the linker sets no memory aside."""
    module.link_in(llvm.parse_assembly('!llvm.module.flags = !{!0}\n!0 = !{i32 7, !"RtLibUseGOT", i32 1}'))
    for each in module.functions:
        if each.is_declaration and not each.name.startswith("llvm."):
            each.add_function_attribute("nonlazybind")


def _optimise(module: llvm.ModuleRef) -> None:
    tuning = llvm.create_pipeline_tuning_options(speed_level=3)
    tuning.loop_vectorization = tuning.slp_vectorization = True
    builder = llvm.create_pass_builder(_machine(), tuning)
    builder.getModulePassManager().run(module, builder)
