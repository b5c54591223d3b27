"""From a helper and its argument types to LLVM code."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple

import llvmlite.binding as llvm
from numba.core import cgutils, codegen, compiler, errors, funcdesc, typed_passes, types, untyped_passes
from numba.core.compiler_lock import global_compiler_lock
from numba.core.compiler_machinery import FunctionPass, LoweringPass, PassManager, register_pass
from numba.core.registry import cpu_target

from warband.errors import CompileError
from warband.kernel.compiler import emitter, inference, objects
from warband.kernel.compiler.constants import fold_constants
from warband.kernel.compiler.diagnostics import compile_error
from warband.kernel.compiler.plans import Refusal
from warband.kernel.fingerprint import Survey
from warband.kernel.helpers import Helper
from warband.kernel.linker import link, symbol_for


class Library(codegen.JITCodeLibrary):  # type: ignore[misc]
    """One function's LLVM module. It is optimised and made machine code only as part of whatever calls it."""

    def __init__(self, name: str) -> None:
        super().__init__(contexts()[1].codegen(), name)
        self.callees: dict[str, Callee] = {}

    def add_ir_module(self, module: Any) -> None:
        self.module = llvm.parse_assembly(cgutils.normalize_ir_text(str(module)))


class Callee(NamedTuple):
    symbol: str
    parameters: tuple[Any, ...]
    result: Any
    library: Library | None  # None: compiled on its own, and called by its symbol

    def call(self, builder: Any, values: list[Any]) -> tuple[Any, Any]:
        """The status and the result."""
        convention = contexts()[1].call_conv
        signature = convention.get_function_type(self.result, self.parameters)
        function = cgutils.get_or_insert_function(builder.module, signature, self.symbol)
        return convention.call_function(builder, function, self.result, self.parameters, values)  # type: ignore[no-any-return]


@cache
def contexts() -> tuple[Any, Any]:
    """Numba's typing and target contexts. Making them also loads its run-time library."""
    with global_compiler_lock:
        cpu_target.target_context.refresh()
    return cpu_target.typing_context, cpu_target.target_context


# All are guarded by the linker's lock.
_surveys: list[Survey] = []
_callees: dict[Any, Callee] = {}
_under_way: set[Any] = set()
_fingerprints: dict[Any, str] = {}


@contextmanager
def compiling(survey: Survey) -> Iterator[None]:
    if _surveys[-1:] != [survey]:
        _surveys[:] = [survey]
        _fingerprints.clear()
    with global_compiler_lock:
        yield


def specialise(helper: Helper, parameters: tuple[Any, ...], result: Any) -> Callee:
    use = (helper.function, parameters, result)
    if use not in _fingerprints:
        _fingerprints[use] = _surveys[-1].fingerprint(helper.function, _identity([*parameters, result]))
    key = (_fingerprints[use], parameters, result)
    if key not in _callees:
        if use in _under_way:
            raise Refusal(f"{helper.name} calls itself, which compiled code cannot do. Write it as a loop.")
        _under_way.add(use)
        try:
            _callees[key] = _inlined(helper, parameters, result) if helper.inline else _shared(helper, *key)
        finally:
            _under_way.remove(use)
    return _callees[key]


def _identity(type: Any) -> Any:
    """A type as values that a survey can hash."""
    if isinstance(type, list | tuple | types.BaseTuple):
        return list(map(_identity, type))
    if isinstance(type, types.Optional):
        return ["optional", _identity(type.type)]
    if hasattr(type, "llvm"):
        return [type.__class__.__name__, *map(_identity, type.key)]
    return str(type) if isinstance(type, types.Type) else type


def _shared(helper: Helper, fingerprint: str, parameters: tuple[Any, ...], result: Any) -> Callee:
    if result is None:
        raise Refusal(f"{helper.name} is not inlined, so its result needs a type. Annotate it, as in `-> None`.")
    symbol = symbol_for(fingerprint)
    link(symbol, lambda: objects.export(_inlined(helper, parameters, result), symbol))
    return Callee(symbol, parameters, result, None)


def _inlined(helper: Helper, parameters: tuple[Any, ...], result: Any) -> Callee:
    flags = compiler.Flags()
    flags.nrt = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    flags.error_model = "numpy"  # dividing by zero gives infinity, so that loops have no branch for it
    try:
        callee: Callee = compiler.compile_extra(
            *contexts(), helper.function, parameters, result, flags, {}, None, _Pipeline
        )
    except CompileError:
        raise
    except (errors.NumbaError, errors.UnsupportedBytecodeError) as error:
        raise compile_error(helper, error) from error
    return callee


@register_pass(mutates_CFG=True, analysis_only=False)
class _Infer(FunctionPass):  # type: ignore[misc]
    _name = "warband_infer"

    def __init__(self) -> None:
        FunctionPass.__init__(self)

    def run_pass(self, state: Any) -> bool:
        inferer = inference.Inferer(state.typingctx, state.func_ir, errors.WarningsFixer(errors.NumbaWarning))
        state.constants = inferer.constants = fold_constants(state.func_ir)
        with state.typingctx.callstack.register(state.targetctx.target, inferer, state.func_id, state.args):
            for index, (name, type) in enumerate(zip(state.func_ir.arg_names, state.args, strict=True)):
                inferer.seed_argument(name, index, type)
            if state.return_type is not None:
                inferer.seed_return(state.return_type)
            inferer.build_constraint()
            inferer.propagate()
            state.typemap, inferred, state.calltypes = inferer.unify()
        state.return_type = inferred if state.return_type is None else state.return_type
        return True


@register_pass(mutates_CFG=True, analysis_only=False)
class _Emit(LoweringPass):  # type: ignore[misc]
    _name = "warband_emit"

    def __init__(self) -> None:
        LoweringPass.__init__(self)

    def run_pass(self, state: Any) -> bool:
        context, library = state.targetctx, Library(state.func_id.func_qualname)
        description = funcdesc.PythonFunctionDescriptor.from_specialized_function(
            state.func_ir, state.typemap, state.return_type, state.calltypes, context.mangler, True, False, ()
        )
        with context.push_code_library(library):
            code = emitter.Emitter(context, library, description, state.func_ir, metadata=state.metadata)
            code.constants, code.digest = state.constants, _surveys[-1].node(state.func_id.func).digest
            code.lower()
        state.cr = Callee(description.mangled_name, tuple(state.args), state.return_type, library)
        return True


class _Pipeline(compiler.CompilerBase):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        passes = PassManager("warband")
        for each in (
            untyped_passes.TranslateByteCode,
            untyped_passes.FixupArgs,
            untyped_passes.IRProcessing,
            untyped_passes.InlineClosureLikes,
            untyped_passes.GenericRewrites,
            untyped_passes.RewriteDynamicRaises,
            untyped_passes.ReconstructSSA,
            _Infer,
            typed_passes.PreLowerStripPhis,
            typed_passes.IRLegalization,
            _Emit,
        ):
            passes.add_pass(each)
        passes.finalize()
        return [passes]
