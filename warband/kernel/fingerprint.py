"""A fingerprint is a hash of everything that decides a function's machine code, so the cache cannot go stale.

It follows globals, closures, defaults, annotations, layouts and methods, and needs no source file.
"""

import dis
import hashlib
import types
import weakref
from collections.abc import Iterator
from enum import Enum
from typing import Any, NamedTuple, TypeVar, get_args, get_origin

import numpy as np

from warband.kernel.annotations import hints_of, is_struct
from warband.kernel.helpers import helper_of
from warband.kernel.layout import Layout, StructLayout

_LIBRARIES = ("builtins", "cmath", "math", "numba", "numpy", "operator", "typing")  # covered by their versions
_LOAD_GLOBAL = dis.opmap["LOAD_GLOBAL"]
_ABSENT = object()


class _Node(NamedTuple):
    """One function or struct class: the hash of its own text, and the others that it names."""

    digest: str
    reaches: tuple[Any, ...]
    names: frozenset[str]  # every attribute and global that a function mentions


_OWN_NODES: dict[Any, _Node] = {}  # Warband's own code does not change while it runs
FUNCTIONS: "weakref.WeakValueDictionary[str, types.FunctionType]" = weakref.WeakValueDictionary()  # by node digest


class Survey:
    """Fingerprints as of one moment. Make a new one for each batch, as users may change globals in between."""

    def __init__(self) -> None:
        self._nodes: dict[Any, _Node] = {}

    def fingerprint(self, *roots: Any) -> str:
        found: list[Any] = []
        text = [self._describe(root, frozenset(), found) for root in roots]
        order = self.reached(*found)
        place = {each: index for index, each in enumerate(order)}  # tells apart two functions that share a name
        text.append(str([place[each] for each in found]))
        return _hash(
            text + [f"{node.digest}{[place[each] for each in node.reaches]}" for node in map(self.node, order)]
        )

    def reached(self, *roots: Any) -> list[Any]:
        """Every function and struct class that these lead to, in a fixed order."""
        order = list(dict.fromkeys(roots))
        seen = set(order)
        for each in order:
            for other in self.node(each).reaches:
                if other not in seen:
                    seen.add(other)
                    order.append(other)
        return order

    def node(self, subject: Any) -> _Node:
        is_own = (subject.__module__ or "").startswith("warband.") and "<locals>" not in subject.__qualname__
        nodes = _OWN_NODES if is_own else self._nodes
        if subject not in nodes:
            nodes[subject] = self._class_node(subject) if isinstance(subject, type) else self._function_node(subject)
        return nodes[subject]

    def _function_node(self, function: types.FunctionType) -> _Node:
        codes = list(_nested(function.__code__))
        names = frozenset(name for code in codes for name in code.co_names)
        helper = helper_of(function)
        parts = [function.__module__, function.__qualname__, function.__defaults__, function.__kwdefaults__]
        parts += [helper.inline, helper.hints] if helper else []
        parts += [_contents(cell) for cell in function.__closure__ or ()]
        for code in codes:
            parts += [code.co_code, code.co_names, code.co_varnames, code.co_flags, code.co_argcount]
            parts += [code.co_linetable, code.co_exceptiontable, code.co_freevars, code.co_kwonlyargcount]
            parts += [each for each in code.co_consts if not isinstance(each, types.CodeType)]
            parts += [function.__globals__.get(name, _ABSENT) for name in _globals_loaded(code)]
        found: list[Any] = []
        digest = _hash([self._describe(part, names, found) for part in parts])
        FUNCTIONS[digest] = function
        return _Node(digest, tuple(found), names)

    def _class_node(self, cls: Any) -> _Node:
        parts: list[Any] = [cls.__module__, cls.__qualname__, [base.__qualname__ for base in cls.__mro__]]
        parts += [hints_of(cls, cls.__struct__.scope)]
        for base in cls.__mro__[:-1]:
            for name, member in vars(base).items():
                member = getattr(member, "fget", getattr(member, "__func__", member))
                if helper_of(member) or not (name.startswith("__") or callable(member)):
                    parts += [name, member]
        parts += [
            field.default_factory() for field in cls.__dataclass_fields__.values() if callable(field.default_factory)
        ]
        found: list[Any] = []
        return _Node(_hash([self._describe(part, frozenset(), found) for part in parts]), tuple(found), frozenset())

    def _describe(self, value: Any, names: frozenset[str], found: list[Any], depth: int = 0) -> str:
        """Text that changes when the value does. Functions and struct classes go into `found` instead."""

        def each(values: Any) -> str:
            return ",".join(self._describe(item, names, found, depth) for item in values)

        if isinstance(value, Enum):
            return f"{each([type(value)])}.{value.name}={value.value!r}"
        if value is None or isinstance(value, bool | int | float | complex | str | bytes | np.generic | TypeVar):
            return repr(value)
        if isinstance(value, tuple | list):
            return f"{type(value).__name__}{getattr(value, '_fields', '')}({each(value)})"
        if isinstance(value, dict):
            return f"{{{each(value.items())}}}"
        if isinstance(value, frozenset):
            return str(sorted(map(repr, value)))
        if isinstance(value, np.ndarray):
            return f"{value.dtype}{value.shape}{value.strides}{hashlib.sha256(value.tobytes()).hexdigest()}"
        if isinstance(value, Layout):
            return f"{value.name}{each(_parts_of(value))}"
        if get_origin(value) is not None:
            return f"{each([get_origin(value)])}[{each(get_args(value))}]"
        if is_struct(type(value)):
            return each([type(value), vars(value)])
        if type(value).__module__.startswith("numba.") and hasattr(value, "py_func"):
            return each([value.py_func, repr(value.targetoptions)])
        if isinstance(value, type | types.ModuleType | types.FunctionType):
            return self._describe_named(value, names, found, depth)
        return getattr(value, "__name__", type(value).__name__) + each([getattr(value, "__supertype__", None)])

    def _describe_named(self, value: Any, names: frozenset[str], found: list[Any], depth: int) -> str:
        module = value.__name__ if isinstance(value, types.ModuleType) else value.__module__ or ""
        label = f"{module}:{getattr(value, '__qualname__', '')}{getattr(value, '__symbol__', '')}"
        if module.partition(".")[0] in _LIBRARIES or module == "warband.kernel.primitives":
            return label
        if is_struct(value) or isinstance(value, types.FunctionType):
            found.append(value)
            return label
        if isinstance(value, type) and issubclass(value, Enum):
            members = [(name, member.value) for name, member in value.__members__.items()]
            return f"{label}{issubclass(value, int)}{members!r}"
        # A namespace: whichever of its attributes the function might be reading.
        attributes = [(name, getattr(value, name, _ABSENT)) for name in sorted(names) if depth < 4]
        return label + self._describe([pair for pair in attributes if pair[1] is not _ABSENT], names, found, depth + 1)


def _parts_of(layout: Any) -> list[Any]:
    if isinstance(layout, StructLayout):
        return [layout.cls, *layout.bindings.values()]
    return [getattr(layout, name) for name in ("item", "target", "cls") if hasattr(layout, name)]


def _hash(texts: list[str]) -> str:
    return hashlib.sha256("\0".join(texts).encode(errors="backslashreplace")).hexdigest()[:32]


def _nested(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _nested(constant)


def _globals_loaded(code: types.CodeType) -> list[str]:
    """What `dis.get_instructions` would tell, twenty times sooner; a warm start does this for every kernel."""
    names, extended, words = [], 0, code.co_code
    for opcode, argument in zip(words[::2], words[1::2], strict=True):
        if opcode == _LOAD_GLOBAL:
            names.append(code.co_names[(extended | argument) >> 1])
        extended = (extended | argument) << 8 if opcode == dis.EXTENDED_ARG else 0
    return names


def _contents(cell: types.CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return _ABSENT
