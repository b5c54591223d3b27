"""A fingerprint is a hash of everything that decides a function's machine code, so the cache cannot go stale.

It follows globals, closures, defaults, annotations, layouts and methods, and needs no source file.
"""

import dis
import hashlib
import secrets
import types
import weakref
from collections.abc import Iterable, Iterator
from enum import Enum, EnumType
from typing import Any, NamedTuple, TypeVar, get_args, get_origin

import numpy as np

from warband.kernel.annotations import hints_of, is_struct
from warband.kernel.helpers import helper_of
from warband.kernel.layout import Layout
from warband.kernel.struct_layout import StructLayout

_LIBRARIES = ("builtins", "cmath", "math", "numba", "numpy", "operator", "typing")
_LOAD_GLOBAL = dis.opmap["LOAD_GLOBAL"]
_ABSENT = object()
_PLAIN = frozenset([type(None), bool, int, float, complex, str, bytes, slice, range, TypeVar])
_NAMED, _SEQUENCES = (type, types.ModuleType, types.FunctionType), (tuple, list)
_UNTRACKED = secrets.token_hex()  # stands for code that numba compiles by rules of its own, so that it is never reused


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
        describer = _Describer()
        text = describer.each(roots)
        order = self.reached(*describer.found)
        place = {each: index for index, each in enumerate(order)}  # tells apart two functions that share a name
        nodes = [_Node(text, tuple(describer.found), frozenset()), *map(self.node, order)]
        return _hash("\0".join(f"{node.digest}{[place[each] for each in node.reaches]}" for node in nodes))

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
        nodes = _OWN_NODES if _is_own(subject) else self._nodes
        if subject not in nodes:
            nodes[subject] = _class_node(subject) if isinstance(subject, type) else _function_node(subject)
        return nodes[subject]


def _function_node(function: types.FunctionType) -> _Node:
    codes = list(_nested(function.__code__))
    names = frozenset(name for code in codes for name in code.co_names)
    helper = helper_of(function)
    parts: list[Any] = [function.__module__, function.__qualname__, function.__defaults__, function.__kwdefaults__]
    parts += [helper.inline, helper.hints] if helper else []
    parts += [_contents(cell) for cell in function.__closure__ or ()]
    for code in codes:
        parts += [code.co_code, str(code.co_names), str(code.co_varnames), code.co_flags, code.co_argcount]
        parts += [code.co_linetable, code.co_exceptiontable, code.co_freevars, code.co_kwonlyargcount]
        parts += [each for each in code.co_consts if not isinstance(each, types.CodeType)]
        parts += [function.__globals__.get(name, _ABSENT) for name in _globals_loaded(code)]
    node = _node(parts, names)
    FUNCTIONS[node.digest] = function
    return node


def _class_node(cls: Any) -> _Node:
    parts: list[Any] = [cls.__module__, cls.__qualname__, [base.__qualname__ for base in cls.__mro__]]
    parts += [hints_of(cls, cls.__struct__.scope)]
    for base in cls.__mro__[:-1]:
        for name, member in vars(base).items():
            member = getattr(member, "fget", getattr(member, "__func__", member))
            if helper_of(member) or not (name.startswith("__") or isinstance(member, types.FunctionType)):
                parts += [name, member]
    for field in cls.__dataclass_fields__.values():
        parts += [field.name, field.default_factory() if callable(field.default_factory) else field.default]
    parts += [hasattr(cls, "__post_init__")]
    return _node(parts, frozenset())


def _node(parts: list[Any], names: frozenset[str]) -> _Node:
    describer = _Describer(names)
    return _Node(_hash(describer.each(parts)), tuple(describer.found), names)


class _Describer:
    """Gives text that changes when a value does. Helpers and struct classes are only named, and go into `found`."""

    def __init__(self, names: frozenset[str] = frozenset()) -> None:
        self.found: list[Any] = []
        self._names = names  # the attributes that may be read of a module or class
        self._namespaces: dict[Any, int] = {}  # those described already, numbered

    def each(self, values: Iterable[Any]) -> str:
        return ",".join([repr(value) if type(value) in _PLAIN else self._one(value) for value in values])

    def _one(self, value: Any) -> str:
        if isinstance(value, _NAMED):
            return self._named(value)
        if isinstance(value, Enum):
            return f"{self._named(type(value))}.{value.name}={value.value!r}"
        if isinstance(value, _SEQUENCES):
            return f"{type(value).__name__}{getattr(value, '_fields', '')}({self.each(value)})"
        if isinstance(value, dict):
            return f"{{{self.each(value)}:{self.each(value.values())}}}"
        if (origin := get_origin(value)) is not None:
            return f"{self._one(origin)}[{self.each(get_args(value))}]"
        if is_struct(type(value)):
            return self.each([type(value), vars(value)])
        if isinstance(value, np.ndarray | np.generic):
            digest = hashlib.sha256(value.tobytes()).hexdigest()
            return f"{type(value)}{value.dtype}{value.shape}{value.strides}{digest}"
        if isinstance(value, (*_PLAIN, np.dtype)):
            return repr(value)
        if isinstance(value, frozenset):
            return str(sorted(map(repr, value)))
        if isinstance(value, Layout):
            return f"{value.name}{self.each(_parts_of(value))}"
        if type(value).__module__.startswith("numba."):
            return str(value) if type(value).__module__.startswith("numba.core.types") else f"{_UNTRACKED}{id(value)}"
        return f"{getattr(value, '__name__', type(value).__name__)}{self.each([getattr(value, '__supertype__', None)])}"

    def _named(self, value: Any) -> str:
        label = f"{_module_of(value)}:{getattr(value, '__qualname__', '')}"
        if isinstance(value, types.FunctionType):  # a plain one cannot be compiled, so its text does not matter
            if helper_of(value):
                self.found.append(value)
            return label + str(vars(value).get("__symbol__"))
        if is_from_library(value):
            return label
        if is_struct(value):
            self.found.append(value)
        if value in self._namespaces:
            return f"{label}#{self._namespaces[value]}"
        self._namespaces[value] = len(self._namespaces)
        if isinstance(value, EnumType):
            members = [(name, member._value_) for name, member in value._member_map_.items()]
            label += f"{issubclass(value, int)}{members!r}"
        return f"{label}{getattr(value, '_fields', '')}{self._one(self._attributes(value))}"

    def _attributes(self, namespace: Any) -> dict[str, Any]:
        """Those that may be read. Of a struct only the classes inside it, as its own node has the rest."""
        if isinstance(namespace, types.ModuleType):
            return {name: getattr(namespace, name) for name in sorted(self._names) if hasattr(namespace, name)}
        names = sorted({name for base in namespace.__mro__ for name in self._names.intersection(vars(base))})
        found = {name: getattr(namespace, name, None) for name in names}
        return {name: each for name, each in found.items() if isinstance(each, type) or not is_struct(namespace)}


def _module_of(value: Any) -> str:
    return str(value.__name__ if isinstance(value, types.ModuleType) else value.__module__)


def is_from_library(value: Any) -> bool:
    """Whether the version of Python, NumPy or numba settles what a module, class or function does."""
    return _module_of(value).partition(".")[0] in _LIBRARIES


def _is_own(subject: Any) -> bool:
    return _module_of(subject).startswith("warband.") and "<locals>" not in subject.__qualname__


def _parts_of(layout: Any) -> list[Any]:
    if isinstance(layout, StructLayout):
        return [layout.cls, *layout.bindings.values()]
    return [getattr(layout, name) for name in ("item", "target", "cls") if hasattr(layout, name)]


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:32]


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
