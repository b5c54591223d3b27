"""Collects the LLVM modules of a function and of all that it inlines, for the back end to make one object of."""

from functools import lru_cache
from typing import TYPE_CHECKING

from llvmlite import ir
from numba.core.codegen import CodeLibrary

from warband.kernel.linker import Translation

if TYPE_CHECKING:
    from warband.kernel.compiler.frontend import Callee, FunctionLibrary


def collect_translation(callee: "Callee", wrapper: ir.Function | None = None) -> Translation:
    """Its root is the wrapper, or else the callee."""
    inlined, called = _collect_callees(callee)
    modules = [str(wrapper.module)] if wrapper else []
    modules += [library.text for library in inlined]
    if any(library.calls_numba for library in inlined):
        modules += map(_text_of, dict.fromkeys(each for library in inlined for each in library._linking_libraries))
    sources = sorted({library.source_name for library in inlined})
    return Translation(modules, wrapper.name if wrapper else callee.symbol, called, sources)


@lru_cache(64)
def _text_of(library: CodeLibrary) -> str:
    return str(library._get_module_for_linking())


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
