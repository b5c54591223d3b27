"""The two ways into compiled code: a `Native` that Python calls, and a `RowLoop` of one function over rows."""

import ctypes
import gc
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from enum import Enum, auto
from functools import cached_property, partial
from importlib import import_module
from typing import Any, Generic, TypeVar

from warband.errors import DefinitionError, KernelError
from warband.kernel.annotations import Access, access_of, layout_of, pointer_layout
from warband.kernel.faults import Fault, decode_fault
from warband.kernel.fingerprint import Fingerprinter
from warband.kernel.helpers import as_helper
from warband.kernel.interrupts import safe_point, store_weakly, with_safe_points
from warband.kernel.layout import PACKING_ERRORS, Layout, SpanLayout
from warband.kernel.linker import Translation, is_ready, link, request, symbol_for
from warband.kernel.primitives import INTERPRETED_FUNCTIONS, load_word, store_word
from warband.kernel.progress import progress_reporter
from warband.kernel.span import Span
from warband.kernel.struct_layout import FieldDefinition, StructLayout, VectorLayout

R = TypeVar("R")

BATCH_SIZE = 64  # the most rows that a function of spans is given at once: an int has a bit for each
CONDITION_FALSE = -100  # no status that a fault has

_FAULT = layout_of(Fault)

NativeFunction = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64, ctypes.c_int64, ctypes.c_int64)


def is_debug_mode() -> bool:
    """Whether systems are to run as plain Python."""
    return os.environ.get("WARBAND_DEBUG", "") not in ("", "0")


class EntryPoint:
    """A Python function with a C wrapper, and its address once it is linked."""

    compile_function: str  # the function of `compiler.entry_wrappers` that compiles it
    key_parts: tuple[object, ...] = ()  # whatever else its code depends on

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.helper = as_helper(function)
        self.address = 0

    def prepare(self) -> None:
        """Compile it now, or load it from the cache."""
        if not self.address:
            prepare_all([self])


@with_safe_points
def prepare_all(entries: Iterable[EntryPoint], fingerprinter: Fingerprinter | None = None) -> None:
    """Compile those that have no address yet, or load them from the cache. Many at once keep more cores busy."""
    fingerprinter = fingerprinter or Fingerprinter()
    symbols = {
        each: symbol_for(
            each.helper.name, fingerprinter.fingerprint(each.compile_function, each.key_parts, each.function)
        )
        for each in entries
        if not each.address
    }

    def translate(entry: EntryPoint) -> Translation:
        wrappers = import_module("warband.kernel.compiler.entry_wrappers")
        translation: Translation = getattr(wrappers, entry.compile_function)(entry, symbols[entry], fingerprinter)
        return translation

    if missing := [entry for entry, symbol in symbols.items() if not is_ready(symbol)]:
        with progress_reporter() as report, _gc_disabled():
            for done, entry in enumerate(missing):
                report(entry.helper.name, done, len(missing))
                request(symbols[entry], partial(translate, entry))
                safe_point()
            for entry in missing:
                link(symbols[entry], partial(translate, entry))
            import_module("warband.kernel.compiler.frontend").release_memory()
            report(missing[-1].helper.name, len(missing), len(missing))
    for entry, symbol in symbols.items():
        entry.address = link(symbol, partial(translate, entry))


@contextmanager
def _gc_disabled() -> Iterator[None]:
    """Pause the garbage collector: scanning numba's millions of objects would take a fifth of the compile time."""
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_collecting:
            gc.enable()


class Native(EntryPoint, Generic[R]):
    """A compiled function that Python calls. In C: `status entry(arguments*, result*, Fault*)`."""

    compile_function = "compile_native"

    @cached_property
    def arguments(self) -> StructLayout:
        hints = self.helper.hints
        names = self.helper.signature.parameters
        for name in names:
            if name not in hints:
                raise DefinitionError(f"{self.helper.name}({name}) has no annotation. Give it its type.")
        parts: list[FieldDefinition] = [(name, _as_argument(access_of(hints[name])), None) for name in names]
        return StructLayout(object, self.helper.name, parts, {})

    @cached_property
    def result(self) -> Layout | None:
        annotation = self.helper.hints.get("return", type(None))
        return None if annotation is type(None) else layout_of(annotation)

    @cached_property
    def _frame_type(self) -> type[ctypes.Array[ctypes.c_int64]]:
        """The type of the memory for one call: a fault, the arguments, the result."""
        size = _FAULT.size + self.arguments.size + (self.result.size if self.result else 0)
        return ctypes.c_int64 * (size // 8 + 2)

    @cached_property
    def _c_function(self) -> Callable[[int, int, int], int]:
        return NativeFunction(self.address)

    def __call__(self, *arguments: object, **keywords: object) -> R:
        return self.bind(*arguments, **keywords)()

    def bind(self, *arguments: object, **keywords: object) -> Callable[[], R]:
        """A call with its arguments packed once, for one thread at a time to repeat at little cost."""
        self.prepare()
        if keywords or len(arguments) != len(self.arguments.fields):
            bound = self.helper.signature.bind(*arguments, **keywords)
            bound.apply_defaults()
            arguments = tuple(bound.arguments.values())
        function = self._c_function
        packer = self.arguments.packer
        result = self.result
        frame = self._frame_type()
        fault_address = ctypes.addressof(frame)
        arguments_address = fault_address + _FAULT.size
        result_address = arguments_address + packer.size + -packer.size % 8
        owner: list[object] = [frame]
        pairs = list(zip(self.arguments.fields, arguments, strict=True))
        numbers: list[object] = []
        try:
            for field, value in pairs:
                field.layout.flatten(value, numbers, owner)
            packer.pack_into(frame, _FAULT.size, *numbers)
        except PACKING_ERRORS:
            for field, value in pairs:  # the slow path says what is wrong
                field.layout.write(arguments_address + field.offset, value, owner, f"{self.helper.name}({field.name})")

        def call(keeps_alive: object = owner) -> Any:
            if function(arguments_address, result_address, fault_address):
                raise self.error(_FAULT.load(fault_address))
            return result and result.load(result_address)

        return call

    def error(self, fault: Fault) -> KernelError:
        cause, lines = decode_fault(fault, self.helper.function)
        error = KernelError(f"{self.helper.name} raised {type(cause).__name__}: {cause}\n{lines}")
        error.__cause__ = cause
        return error


def native(function: Callable[..., R]) -> Native[R]:
    """Compile a function for Python to call. A `Span` takes a NumPy array. The GIL is released while it runs."""
    return Native(function)


def _as_argument(access: Access) -> Layout:
    by_reference = isinstance(access.layout, StructLayout) and not isinstance(access.layout, VectorLayout)
    return pointer_layout(access.layout, access.mutable) if by_reference else access.layout


class ArgumentSource(Enum):
    """Where a loop finds an argument."""

    COLUMN = auto()  # an array with an item for each row; for an optional parameter the address may be 0
    SPAN = auto()  # such an array, given `BATCH_SIZE` rows at a time
    ORDINAL = auto()  # no array: the word in place of its address, plus the row
    SHARED = auto()  # one struct for all rows


class RowLoop(EntryPoint):
    """A compiled loop that calls one function for each row.

    In C: `status loop(column_addresses*, shared_addresses*, start_row, end_row, Fault*)`.

    `disjoint` promises that what is written through one argument is reached through no other, which allows SIMD.
    A condition's function returns a bool, and its loop ends with `CONDITION_FALSE` at the first row where it is false.
    """

    compile_function = "compile_loop"

    def __init__(
        self, function: Callable[..., object], sources: list[ArgumentSource], disjoint: bool, is_condition: bool = False
    ) -> None:
        super().__init__(function)
        self.sources = sources
        self.disjoint = disjoint
        self.is_condition = is_condition
        self.key_parts = sources, disjoint, is_condition

    @property
    def stride(self) -> int:
        """The number of rows for each call of the function."""
        return BATCH_SIZE if ArgumentSource.SPAN in self.sources else 1

    @property
    def offsets(self) -> list[int]:
        """The byte offset of each argument's address, among the shared addresses or among those of the columns."""
        is_shared = [each is ArgumentSource.SHARED for each in self.sources]
        return [8 * is_shared[:index].count(each) for index, each in enumerate(is_shared)]

    def prepare_interpreted(self) -> None:
        """Stand in for the compiled loop with plain Python. Exceptions pass straight through it."""
        function = self.function
        sources = self.sources
        is_condition = self.is_condition
        offsets = self.offsets
        stride = self.stride
        layouts = [layout_of(self.helper.hints[name]) for name in self.helper.signature.parameters]

        def loop(columns: int, shared: int, start: int, end: int, fault: int) -> int:
            bases = [
                load_word((shared if each is ArgumentSource.SHARED else columns) + offset)
                for each, offset in zip(sources, offsets, strict=True)
            ]
            for row in range(start, end, stride):
                store_word(fault + 8, row)  # `Fault.row`
                parameters = zip(sources, layouts, bases, strict=True)
                values = [_interpreted_argument(*each, row, min(end - row, stride)) for each in parameters]
                if not function(*values) and is_condition:
                    return CONDITION_FALSE
            return 0

        self.address = id(loop)
        self._interpreted_loop: Callable[..., int] = loop  # the only strong reference
        store_weakly(INTERPRETED_FUNCTIONS, self.address, self._interpreted_loop)


def _interpreted_argument(source: ArgumentSource, layout: Layout, base: int, row: int, count: int) -> object:
    if source is ArgumentSource.ORDINAL:
        return base + row
    if not base:
        return None
    if source is ArgumentSource.SPAN:
        assert isinstance(layout, SpanLayout)
        return Span(layout.item, base + row * layout.item.size, count)
    return layout.read(base + row * layout.size * (source is ArgumentSource.COLUMN), None)
