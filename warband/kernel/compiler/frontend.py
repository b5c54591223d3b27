"""The compiler's driver: specialises a helper for its argument types, and emits its LLVM code."""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import count
from typing import Any, NamedTuple

from llvmlite import ir
from numba.core import callconv, cgutils, codegen, compiler, targetconfig, types
from numba.core.base import BaseContext
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target

from warband.errors import CompileError
from warband.kernel.cache import full_name
from warband.kernel.compiler import emitter, inference, jit_builtins, lifetimes, translation
from warband.kernel.compiler.bytecode import translate
from warband.kernel.compiler.memory import stack_slot
from warband.kernel.compiler.origins import Invalidation
from warband.kernel.compiler.plans import ReadOnlyWrite, Refusal
from warband.kernel.compiler.reference_tracking import RECORD_TYPE
from warband.kernel.compiler.types import I32, KernelType, RefType, ValueType, llvm_type
from warband.kernel.faults import format_source_line
from warband.kernel.fingerprint import Fingerprinter, NotInCacheKey
from warband.kernel.helpers import Helper
from warband.kernel.linker import LOCK, request, symbol_for

# A user takes the helpers of these modules for the language itself.
_LANGUAGE_MODULES = ("warband.kernel.", "warband.ecs.parameters", "warband.ecs.queries")
_MAX_KEPT_SPECIALISATIONS = 2000


class FunctionLibrary(codegen.JITCodeLibrary):  # type: ignore[misc]
    """One function's LLVM module. It is optimised and made machine code only as part of whatever calls it."""

    def __init__(self, helper: Helper) -> None:
        super().__init__(bare_context().codegen(), helper.name)
        self.source_name = full_name(helper.function)
        self.callees: dict[str, Callee] = {}

    def add_ir_module(self, module: ir.Module) -> None:
        self.text = cgutils.normalize_ir_text(str(module))
        declared = [each.name for each in module.functions if each.is_declaration]
        self.calls_numba = any(not name.startswith(("llvm.", "warband_", "inlined.")) for name in declared)


class CodegenVariant(NamedTuple):
    """What a function's code depends on, besides the types of its parameters."""

    tracked: tuple[frozenset[Invalidation], ...] = ()  # of its callers, which it is passed after its arguments
    uses_tbaa: bool = True  # whether memory of different types never overlaps


class Callee(NamedTuple):
    symbol: str
    function_type: ir.FunctionType
    result: types.Type
    library: FunctionLibrary | None  # None: compiled on its own, and called by its symbol

    def call(self, builder: ir.IRBuilder, values: list[ir.Value], exception: ir.Value) -> tuple[ir.Value, ir.Value]:
        """Its status, which is 0 unless it failed, and its result. A failure describes itself at `exception`."""
        function = cgutils.get_or_insert_function(builder.module, self.function_type, self.symbol)
        place = stack_slot(builder, llvm_type(self.result))
        return builder.call(function, [place, exception, *values]), builder.load(place)


class Specialisation:
    """A helper, analysed for the types of its parameters. Its code is emitted when it is first called for."""

    def __init__(
        self, helper: Helper, fingerprint: str, parameters: tuple[types.Type, ...], declared: types.Type | None
    ) -> None:
        self.helper = helper
        self.fingerprint = fingerprint
        self.parameters = parameters
        is_builtin = helper.function.__module__.startswith(f"{__package__}.")
        # It names the function in faults, as the cached code must not depend on where its file is.
        self.digest = None if is_builtin else _fingerprinters[-1].node(helper.function).digest
        self._callees: dict[CodegenVariant, Callee] = {}
        with self._reporting_errors():
            self.graph = translate(helper)
            self.inference = inference.TypeInference(self.graph, parameters)
        if failure := self.inference.failure:
            raise self._error(*failure)
        with self._reporting_errors():
            self.summary = lifetimes.FunctionSummary(self.inference, declared)

    def callee(self, variant: CodegenVariant) -> Callee:
        if variant not in self._callees:
            self._callees[variant] = self._emit(variant) if self.helper.inline else self._compile_separately(variant)
        return self._callees[variant]

    def _function_type(self, variant: CodegenVariant) -> ir.FunctionType:
        outputs = [llvm_type(self.summary.result).as_pointer(), callconv.excinfo_ptr_t.as_pointer()]
        records = [RECORD_TYPE.as_pointer()] * len(variant.tracked)
        return ir.FunctionType(I32, [*outputs, *map(llvm_type, self.parameters), *records])

    def _compile_separately(self, variant: CodegenVariant) -> Callee:
        tracked = [sorted(map(_fingerprinters[-1].fingerprint, map(list, each))) for each in variant.tracked]
        symbol = symbol_for(self.helper.name, f"{self.fingerprint} {tracked} {variant.uses_tbaa}")
        request(symbol, lambda: translation.collect_translation(self._emit(variant)))
        return Callee(symbol, self._function_type(variant), self.summary.result, None)

    def _emit(self, variant: CodegenVariant) -> Callee:
        context = bare_context()
        library = FunctionLibrary(self.helper)
        module = context.create_module(self.helper.name)
        function = ir.Function(module, self._function_type(variant), f"inlined.{next(_symbol_counter)}")
        function.attributes.add("alwaysinline")
        for output in function.args[:2]:
            output.add_attribute("noalias")
        with context.push_code_library(library), self._reporting_errors():
            code = emitter.Emitter(self, variant, function)
            code.emit()
        library.callees = code.callees
        library.add_ir_module(module)
        if library.calls_numba:
            context.post_lowering(module, library)  # links numba's memory management
        for block in function.blocks:  # with no cycles left, millions of objects are freed now, and never scanned
            block.instructions.clear()
            block.terminator = None
        return Callee(function.name, function.ftype, self.summary.result, library)

    @contextmanager
    def _reporting_errors(self) -> Iterator[None]:
        try:
            yield
        except Refusal as refusal:
            raise self._error(refusal, refusal.line) from None
        except (CompileError, MemoryError):
            raise
        except Exception as error:
            reason = "It has something that the compiler did not expect. Write it in simpler steps, and report this."
            raise self._error(Refusal(reason), None) from error

    def _error(self, cause: Refusal | CompileError, line: int | None) -> Exception:
        name = self.helper.name
        code = self.helper.function.__code__
        place = format_source_line(code.co_filename, line or code.co_firstlineno)
        if len(_in_progress) > 1 and self.helper.function.__module__.startswith(_LANGUAGE_MODULES):
            return cause if isinstance(cause, CompileError) else Refusal(cause.reason)
        if isinstance(cause, CompileError):
            return CompileError(f"{cause}\nIt is called by {name}:\n{place}")
        reason = self._read_only_reason(cause) if isinstance(cause, ReadOnlyWrite) else cause.reason
        return CompileError(f"{name} cannot be compiled. {reason}\n{place}")

    def _read_only_reason(self, write: ReadOnlyWrite) -> str:
        """Gives the annotation to write, if the target lies in one read-only parameter or in a `Buffer` of it."""
        origins = write.target.origins
        if isinstance(write.target.type, ValueType) or [each.kind for each in origins] != ["parameter"]:
            return write.reason
        (origin,) = origins
        type = self.parameters[origin.key]
        type = type.type if isinstance(type, types.Optional) else type
        if not isinstance(type, RefType) or type.writable:
            return write.reason
        if origin.is_indirect and not getattr(type.layout, "buffer_leaves", None):
            return write.reason
        parameter = list(self.helper.signature.parameters)[origin.key]
        owner = self.helper.name.rpartition(".")[0].rpartition(".")[2]
        name = owner if owner and parameter == "self" else type.layout.name
        quoted = f'"{name}"' if name == owner else name  # a class is not yet defined within its own body
        return f"{write.problem} Annotate the parameter as `{parameter}: Mut[{quoted}]`."


@cache
def bare_context() -> BaseContext:
    """Numba's target context, which may not yet have its library. Most functions need none of that."""
    with global_compiler_lock:
        target = cpu_target.target_context
    # Dividing a float by zero gives infinity, as in NumPy, so that loops have no branch for it.
    errors = callconv.create_error_model("numpy", target)
    return target.subtarget(enable_nrt=True, enable_boundscheck=True, error_model=errors)


@cache
def full_context() -> BaseContext:
    """The same, with numba's library loaded, which takes half a second. Its run-time library is then linked too."""
    with global_compiler_lock:
        bare_context().refresh()
    return bare_context()


# All are guarded by the linker's lock.
_fingerprinters: list[Fingerprinter] = []
_specialisations: dict[Hashable, Specialisation] = {}
_in_progress: list[tuple[object, ...]] = []
_fingerprints: dict[Hashable, tuple[str, tuple[object, ...]]] = {}
_symbol_counter = count()


@contextmanager
def compile_session(fingerprinter: Fingerprinter) -> Iterator[None]:
    if _fingerprinters[-1:] != [fingerprinter]:
        _fingerprinters[:] = [fingerprinter]
        _fingerprints.clear()
    flags = compiler.Flags()
    flags.nrt = True
    flags.error_model = "numpy"
    with global_compiler_lock, targetconfig.ConfigStack().enter(flags):
        full_context.cache_clear()  # more may have been registered with numba since
        yield


def release_memory() -> None:
    """Forget the analyses of a large batch. They take hundreds of megabytes, which each garbage collection scans."""
    with LOCK:
        if len(_specialisations) > _MAX_KEPT_SPECIALISATIONS:
            _specialisations.clear()


def specialise(helper: Helper, parameters: tuple[types.Type, ...], declared: types.Type | None) -> Specialisation:
    """`declared` is the type of the result's annotation, or None to infer it."""
    use = (helper.function, parameters, declared)
    if use not in _fingerprints:
        fingerprinter = _fingerprinters[-1]
        # A class that is defined again has the same fingerprint, but a result's type would still name the old one.
        classes = tuple(
            owner for each in fingerprinter.find_reachable(helper.function) for owner in fingerprinter.node(each).owners
        )
        _fingerprints[use] = (
            fingerprinter.fingerprint(helper.function, _hashable_type([*parameters, declared])),
            classes,
        )
    key = (_fingerprints[use], parameters, declared)
    if key not in _specialisations:
        is_repeatable = helper.function.__module__ == jit_builtins.__name__  # as for lists of lists
        if any(each == use or (each[0] is use[0] and not is_repeatable) for each in _in_progress):
            raise Refusal(f"{helper.name} calls itself, which compiled code cannot do. Write it as a loop.")
        _in_progress.append(use)
        try:
            _specialisations[key] = Specialisation(helper, _fingerprints[use][0], parameters, declared)
        finally:
            _in_progress.pop()
    return _specialisations[key]


def read_attribute(constant: object, name: str) -> object:
    """An attribute of a constant, with the value that the cache key has for it."""
    try:
        return _fingerprinters[-1].attribute(constant, name)
    except NotInCacheKey as error:
        raise Refusal(str(error)) from None


def _hashable_type(type: Any) -> object:
    """A type as values that a `Fingerprinter` can hash."""
    if isinstance(type, list | tuple | types.BaseTuple):
        return [getattr(type, "instance_class", None), *map(_hashable_type, type)]
    if isinstance(type, types.Optional | types.List):
        return [type.__class__.__name__, _hashable_type(getattr(type, "dtype", None) or type.type)]
    if isinstance(type, KernelType):
        return [type.__class__.__name__, *map(_hashable_type, type.key)]
    return str(type) if isinstance(type, types.Type) else type
