"""The two ways into compiled code: a `Native` that Python calls, and a `RowLoop` of one function over rows."""

import ctypes
import gc
import os
import weakref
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
from warband.kernel.interrupts import safe_point, with_safe_points
from warband.kernel.layout import PACKING_ERRORS, Layout
from warband.kernel.linker import is_ready, link, symbol_for
from warband.kernel.primitives import INTERPRETED_FUNCTIONS, load_word, store_word
from warband.kernel.progress import progress_reporter
from warband.kernel.span import Span
from warband.kernel.struct_layout import StructLayout, VectorLayout

R = TypeVar("R")

BATCH_SIZE = 64  # the most rows that a function of spans is given at once: an int has a bit for each
CONDITION_FALSE = -100  # no status that a fault has

_FAULT = layout_of(Fault)

NativeFunction = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64, ctypes.c_int64, ctypes.c_int64)


def is_debug_mode() -> bool:
    """Whether systems are to run as plain Python."""
    return os.environ.get("WARBAND_DEBUG", "") not in ("", "0")


class EntryPoint:
    compile_function: str  # the function of `compiler.units` that compiles it
    key_parts: tuple[Any, ...] = ()  # whatever else its code depends on

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function, self.helper = function, as_helper(function)
        self.address = 0

    def prepare(self) -> None:
        """Compile it now, or load it from the cache."""
        if not self.address:
            prepare_all([self])


@with_safe_points
def prepare_all(entries: Iterable[EntryPoint], survey: Fingerprinter | None = None) -> None:
    survey = survey or Fingerprinter()
    symbols = {
        each: symbol_for(each.helper.name, survey.fingerprint(each.compile_function, each.key_parts, each.function))
        for each in entries
    }

    def compile(entry: EntryPoint) -> Any:
        with _gc_disabled():
            units = import_module("warband.kernel.compiler.entry_wrappers")
            return getattr(units, entry.compile_function)(entry, symbols[entry], survey)

    if missing := [entry for entry, symbol in symbols.items() if not is_ready(symbol)]:
        with progress_reporter() as report:
            for done, entry in enumerate(missing):
                report(entry.helper.name, done, len(missing))
                link(symbols[entry], partial(compile, entry))
                safe_point()
            report(missing[-1].helper.name, len(missing), len(missing))
    for entry, symbol in symbols.items():
        entry.address = link(symbol, partial(compile, entry))


@contextmanager
def _gc_disabled() -> Iterator[None]:
    """Numba makes millions of objects, and looking through them would take a fifth of its time."""
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_collecting:
            gc.enable()


class Native(EntryPoint, Generic[R]):
    """In C: `status entry(arguments*, result*, Fault*)`."""

    compile_function = "compile_native"

    @cached_property
    def arguments(self) -> StructLayout:
        hints, names = self.helper.hints, self.helper.signature.parameters
        for name in names:
            if name not in hints:
                raise DefinitionError(f"{self.helper.name}({name}) has no annotation. Give it its type.")
        parts = [(name, _as_argument(access_of(hints[name])), None) for name in names]
        return StructLayout(object, self.helper.name, parts, {})

    @cached_property
    def result(self) -> Layout | None:
        annotation = self.helper.hints.get("return", type(None))
        return None if annotation is type(None) else layout_of(annotation)

    @cached_property
    def _frame(self) -> Any:
        """The type of the memory for one call: a fault, the arguments, the result."""
        return ctypes.c_int64 * (
            (_FAULT.size + self.arguments.size + (self.result.size if self.result else 0)) // 8 + 2
        )

    @cached_property
    def _c_function(self) -> Any:
        return NativeFunction(self.address)

    def __call__(self, *arguments: Any, **keywords: Any) -> R:
        return self.bind(*arguments, **keywords)()

    def bind(self, *arguments: Any, **keywords: Any) -> Callable[[], R]:
        """A call with its arguments packed once, for one thread at a time to repeat at little cost."""
        self.prepare()
        if keywords or len(arguments) != len(self.arguments.fields):
            bound = self.helper.signature.bind(*arguments, **keywords)
            bound.apply_defaults()
            arguments = tuple(bound.arguments.values())
        function, packer, result = self._c_function, self.arguments.packer, self.result
        frame = self._frame()
        fault_at = ctypes.addressof(frame)
        arguments_at = fault_at + _FAULT.size
        result_at = arguments_at + packer.size + -packer.size % 8
        owner: list[Any] = [frame]
        pairs, numbers = list(zip(self.arguments.fields, arguments, strict=True)), list[Any]()
        try:
            for field, value in pairs:
                field.layout.flatten(value, numbers, owner)
            packer.pack_into(frame, _FAULT.size, *numbers)
        except PACKING_ERRORS:
            for field, value in pairs:  # the long way says what is wrong
                field.layout.write(arguments_at + field.offset, value, owner, f"{self.helper.name}({field.name})")

        def call(keeps_alive: object = owner) -> Any:
            if function(arguments_at, result_at, fault_at):
                raise self.error(_FAULT.load(fault_at))
            return result and result.load(result_at)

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
    """In C: `status loop(column_addresses*, shared_addresses*, start_row, end_row, Fault*)`.

    `disjoint` promises that what is written through one argument is reached through no other, which allows SIMD.
    The function of a test returns a bool, and its loop ends with the status `CONDITION_FALSE` at the first row that fails.
    """

    compile_function = "compile_loop"

    def __init__(
        self, function: Callable[..., Any], sources: list[ArgumentSource], disjoint: bool, is_test: bool = False
    ) -> None:
        super().__init__(function)
        self.sources, self.disjoint, self.is_condition = self.key_parts = sources, disjoint, is_test

    @property
    def stride(self) -> int:
        """Rows to a call."""
        return BATCH_SIZE if ArgumentSource.SPAN in self.sources else 1

    @property
    def offsets(self) -> list[int]:
        """Of each argument's address, in bytes, among the shared addresses or among those of the columns."""
        is_shared = [each is ArgumentSource.SHARED for each in self.sources]
        return [8 * is_shared[:at].count(each) for at, each in enumerate(is_shared)]

    def prepare_interpreted(self) -> None:
        """Stand in for the compiled loop with plain Python. Exceptions pass straight through it."""
        function, sources, is_test = self.function, self.sources, self.is_condition
        offsets, stride = self.offsets, self.stride
        layouts = [layout_of(self.helper.hints[name]) for name in self.helper.signature.parameters]

        def loop(columns: int, shared: int, start: int, end: int, fault: int) -> int:
            bases = [
                load_word((shared if each is ArgumentSource.SHARED else columns) + offset)
                for each, offset in zip(sources, offsets, strict=True)
            ]
            for row in range(start, end, stride):
                store_word(fault + 8, row)
                places = zip(sources, layouts, bases, strict=True)
                values = [_interpreted_argument(*place, row, min(end - row, stride)) for place in places]
                if not function(*values) and is_test:
                    return CONDITION_FALSE
            return 0

        self.address = id(loop)
        INTERPRETED_FUNCTIONS[self.address] = loop
        weakref.finalize(self, INTERPRETED_FUNCTIONS.pop, self.address)


def _interpreted_argument(source: ArgumentSource, layout: Any, base: int, row: int, count: int) -> Any:
    if source is ArgumentSource.ORDINAL:
        return base + row
    if not base:
        return None
    if source is ArgumentSource.SPAN:
        return Span(layout.item, base + row * layout.item.size, count)
    return layout.read(base + row * layout.size * (source is ArgumentSource.COLUMN), None)
