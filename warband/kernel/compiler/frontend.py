"""From a helper and its argument types to LLVM code."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple

import llvmlite.binding as llvm
from numba.core import callconv, cgutils, codegen, compiler, funcdesc, ir_utils, postproc, targetconfig, types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.typed_passes import PreLowerStripPhis

from warband.errors import CompileError
from warband.kernel.compiler import emitter, inference, objects
from warband.kernel.compiler.constants import fold_constants
from warband.kernel.compiler.diagnostics import compile_error
from warband.kernel.compiler.lifetimes import check_locals
from warband.kernel.compiler.plans import Refusal
from warband.kernel.compiler.raising import fix_exceptions
from warband.kernel.compiler.translation import translate
from warband.kernel.compiler.types import stack_slot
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

    def call(self, builder: Any, values: list[Any], exception: Any) -> tuple[Any, Any, Any]:
        """Whether it failed, its status and its result. A failure describes itself at the address `exception`."""
        context = contexts()[1]
        signature = context.call_conv.get_function_type(self.result, self.parameters)
        function = cgutils.get_or_insert_function(builder.module, signature, self.symbol)
        place = stack_slot(builder, signature.args[0].pointee)
        arguments = context.get_arg_packer(self.parameters).as_arguments(builder, values)
        status = builder.call(function, [place, exception, *arguments])
        failed = builder.icmp_signed("!=", status, callconv.RETCODE_OK)
        result = context.get_returned_value(builder, self.result, builder.load(place))
        if isinstance(self.result, types.Optional):
            is_present = builder.icmp_signed("!=", status, callconv.RETCODE_NONE)
            present = context.make_optional_value(builder, self.result.type, result)
            result = builder.select(is_present, present, context.make_optional_none(builder, self.result.type))
            failed = builder.and_(failed, is_present)
        return failed, status, result


@cache
def contexts() -> tuple[Any, Any]:
    """Numba's typing and target contexts. Making them also loads its run-time library."""
    with global_compiler_lock:
        target = cpu_target.target_context
        target.refresh()
    # Dividing a float by zero gives infinity, as in NumPy, so that loops have no branch for it.
    errors = callconv.create_error_model("numpy", target)
    return cpu_target.typing_context, target.subtarget(enable_nrt=True, enable_boundscheck=True, error_model=errors)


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
    flags = compiler.Flags()
    flags.nrt, flags.error_model = True, "numpy"
    with global_compiler_lock, targetconfig.ConfigStack().enter(flags):
        for context in contexts():
            context.refresh()  # finds what has been registered with numba since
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
    symbol = symbol_for(helper.name, fingerprint)
    link(symbol, lambda: objects.export(_inlined(helper, parameters, result), symbol))
    return Callee(symbol, parameters, result, None)


def _inlined(helper: Helper, parameters: tuple[Any, ...], result: Any) -> Callee:
    try:
        return _compile(helper, parameters, result)
    except (CompileError, MemoryError):
        raise
    except Exception as error:  # numba answers some code that it cannot compile with any exception at all
        raise compile_error(helper, error) from error


def _compile(helper: Helper, parameters: tuple[Any, ...], result: Any) -> Callee:
    """Numba's own pipeline would work out the lifetime of every variable seven times; most kernels need it never."""
    typing_context, context = contexts()
    function_ir = translate(helper.function)
    constants = fold_constants(function_ir)
    fix_exceptions(function_ir, constants)
    type_of, result, calls = inference.infer(typing_context, context, function_ir, constants, parameters, result)
    function_ir = PreLowerStripPhis()._strip_phi_nodes(function_ir)
    function_ir._definitions = ir_utils.build_definitions(function_ir.blocks)
    check_locals(function_ir, type_of, constants)
    counts_references = any(_is_counted(each) for each in set(type_of.values()))
    if counts_references:
        postproc.PostProcessor(function_ir).run(emit_dels=True)
    description = funcdesc.PythonFunctionDescriptor.from_specialized_function(
        function_ir, type_of, result, calls, context.mangler, True, False, ()
    )
    library = Library(helper.name)
    with context.push_code_library(library):
        code = emitter.Emitter(context, library, description, function_ir, metadata={})
        code.constants, code.digest = constants, _surveys[-1].node(helper.function).digest
        code.counts_references = counts_references
        code.lower()
    return Callee(description.mangled_name, parameters, result, library)


def _is_counted(type: Any) -> bool:
    """Whether values of a type may own memory, as NumPy arrays and lists do. Literal text is static."""
    return not isinstance(type, types.StringLiteral) and contexts()[1].data_model_manager[type].contains_nrt_meminfo()
