"""Text that changes whenever a value does, in any way that compiled code could see. Fingerprints are hashes of it."""

import dataclasses
import hashlib
import math
import operator
import secrets
import struct
import sys
import types
from collections.abc import Callable, Collection, Iterable
from enum import Enum, EnumType
from functools import lru_cache
from typing import Any, TypeVar, get_args, get_origin

import numpy as np

from warband.kernel.annotations import is_struct
from warband.kernel.helpers import helper_of
from warband.kernel.layout import Layout
from warband.kernel.scalars import EMPTY
from warband.kernel.scopes import expand_aliases
from warband.kernel.struct_layout import Accessor, StructLayout

ABSENT = object()  # the value of a name that has none
MAX_COMPUTED_DEPTH = 3  # of properties that give objects with properties, which might go on for ever

_LIBRARIES = ("builtins", "cmath", "enum", "math", "numba", "numpy", "operator", "typing")
_PLAIN = frozenset([type(None), bool, str, bytes, slice, range, TypeVar])
_MARKERS = (object, type(dataclasses.MISSING), type(EMPTY))  # their instances hold nothing
_UNTRACKED = secrets.token_hex()  # stands for code that numba compiles by rules of its own, so that it is never reused


class Describer:
    """Helpers and struct classes are only named, and go into `found`. Whatever has attributes goes into `owners`."""

    def __init__(self, names: frozenset[str], read: Callable[[Any, str], Any]) -> None:
        self.found: list[Any] = []
        self.owners: list[Any] = []
        self._names = names  # the attributes that may be read
        self._read = read
        self._numbers: dict[int, int] = {}  # of the owners, by id
        self._open: set[int] = set()  # the ids of the collections that are being described
        self._depth = 0

    def each(self, values: Iterable[Any]) -> str:
        return ",".join([repr(value) if type(value) in _PLAIN else self._one(value) for value in values])

    def _one(self, value: Any) -> str:
        kind: Any = type(value)
        if kind is int:
            return hex(value)  # `repr` refuses a long one
        if kind is float:
            return repr(value) if not math.isnan(value) else f"nan{struct.pack('d', value).hex()}"
        if kind is tuple:
            return f"({self.each(value)})"
        if kind is dict:
            return self._collection(value, [*value, *value.values()])
        if kind in _MARKERS:
            return repr(kind)
        if kind is types.FunctionType:  # a plain one cannot be compiled, so its text does not matter
            if helper_of(value):
                self.found.append(value)
            return f"{_label(value)}{value.__globals__.get('__name__')}{vars(value).get('__symbol__')}"
        if isinstance(value, type):
            return self._class(value)
        if isinstance(value, types.ModuleType):
            return self._owner(value, value.__name__)
        if isinstance(value, Enum):
            is_listed = kind._member_map_.get(value._name_) is value  # a mix of flags is not
            return f"{self._class(kind)}.{value._name_ if is_listed else self.each([value._value_])}"
        if (origin := get_origin(value)) is not None:
            return f"{self._one(origin)}[{self.each(get_args(value))}]"
        if isinstance(value, Accessor):
            return self._one(value._layout) + self.each(getattr(value, name) for name in value._layout.by_name)
        if is_struct(kind):
            return self._collection(value, [kind, vars(value)])
        return self._other(value)

    def _other(self, value: Any) -> str:
        kind = type(value)
        if isinstance(value, np.ndarray | np.generic):
            data = self._collection(value, [value.tolist()]) if value.dtype.hasobject else _digest(value.tobytes())
            return f"{_label(kind)}{value.dtype}{value.shape}{value.strides}{data}"
        if isinstance(value, np.dtype | complex):
            return repr(value)
        if isinstance(value, Layout):
            return f"{value.name}{self.each(_parts_of(value))}"
        if str(kind.__module__).startswith("numba."):
            return str(value) if kind.__module__.startswith("numba.core.types") else f"{_UNTRACKED}{id(value)}"
        if isinstance(value, frozenset | set) and not all(type(each) is int for each in value):
            return f"{_label(kind)}{sorted(self.each([each]) for each in value)}"  # its order varies between runs
        if isinstance(value, tuple | int | float | str):  # of a subclass, whose `repr` may say anything
            base: Any = next(each for each in (tuple, int, float, str) if isinstance(value, each))
            plain = tuple(tuple.__iter__(value)) if isinstance(value, tuple) else base.__repr__(value)
            return f"{self._class(kind)}{self.each([plain, *_conversions(value)])}{self._instance(value)}"
        if isinstance(value, Collection):
            return self._collection(value, _attempt(list, value) or ())
        if isinstance(value, property):
            return f"property({self.each([value.fget, value.fset])})"
        if isinstance(value, staticmethod | classmethod | types.MethodType):
            return f"{kind.__name__}({self.each([value.__func__, getattr(value, '__self__', None)])})"
        if (aliased := expand_aliases(value)) is not value:
            return self._one(aliased)
        name = _label(value) if callable(value) else ""
        return f"{_label(kind)}{name}{self.each([getattr(value, '__supertype__', None), *_conversions(value)])}"

    def _collection(self, value: Any, items: Iterable[Any]) -> str:
        if id(value) in self._open:
            return "..."
        self._open.add(id(value))
        text = f"{type(value).__name__}({self.each(items)})"
        self._open.remove(id(value))
        return text

    def _class(self, cls: type) -> str:
        if is_struct(cls):
            self.found.append(cls)
        elif is_from_library(cls):
            return _label(cls)
        return self._owner(cls, _label(cls))

    def _instance(self, value: Any) -> str:
        if self._depth == MAX_COMPUTED_DEPTH or not self._names:
            return ""
        self._depth += 1
        text = self._attributes(value)
        self._depth -= 1
        return text

    def _owner(self, owner: Any, label: str) -> str:
        if id(owner) in self._numbers:
            return f"{label}#{self._numbers[id(owner)]}"
        self._numbers[id(owner)] = len(self.owners)
        self.owners.append(owner)
        if isinstance(owner, type) and not is_struct(owner):  # the node of a struct has these
            label += self.each([special_methods(owner), getattr(owner, "_field_defaults", None)])
            label += str(getattr(owner, "_fields", ""))
        if isinstance(owner, EnumType):
            label += self._members(owner)
        return label + self._attributes(owner)

    def _members(self, cls: EnumType) -> str:
        members = cls._member_map_
        text = f"{issubclass(cls, int)}{vars(cls).get('_boundary_')}{list(members)}"
        text += self.each([each._value_ for each in members.values()])
        held = [vars(each) for each in (*user_bases(cls), *members.values())]
        if names := sorted(self._names.intersection(set().union(*held)).difference(members)):
            text += f"{names}{self.each([self._read(each, name) for each in members.values() for name in names])}"
        return text

    def _attributes(self, owner: Any) -> str:
        names = sorted(_readable(owner, self._names))
        return f"{names}{self.each([self._read(owner, name) for name in names])}" if names else ""


def _readable(owner: Any, names: frozenset[str]) -> Collection[str]:
    """Those of the names that an object may have, and that nothing else describes."""
    if isinstance(owner, types.ModuleType):
        is_dynamic = "__getattr__" in vars(owner) or type(owner) is not types.ModuleType
        return names if is_dynamic and not is_from_library(owner) else names & vars(owner).keys()
    kind: Any = type(owner)
    classes = user_bases(kind)
    if any("__getattr__" in vars(each) or "__getattribute__" in vars(each) for each in classes):
        return names
    found = {name for each in classes for name in names & vars(each).keys()}
    if not isinstance(owner, type):
        return found | (names & getattr(owner, "__dict__", {}).keys())
    members = [(name, vars(each)[name]) for each in user_bases(owner) for name in names & vars(each).keys()]
    if is_struct(owner):  # its node has all but what is worked out, or has attributes of its own
        return found | {name for name, member in members if isinstance(member, type) or is_computed(member)}
    return found | {name for name, _ in members if name not in getattr(owner, "_member_map_", ())}


def is_computed(member: Any) -> bool:
    """Whether reading this member of a class runs code, so that only its result tells what it is."""
    return hasattr(type(member), "__get__") and not isinstance(member, types.FunctionType | staticmethod | classmethod)


@lru_cache(1024)
def user_bases(cls: type) -> tuple[type, ...]:
    return tuple(each for each in cls.__mro__ if not is_from_library(each))


def special_methods(cls: type) -> tuple[Any, ...]:
    """The name of each, since one that is plain Python changes what can be compiled, and each that is a helper."""
    parts: list[Any] = []
    for base in user_bases(cls):
        for name, member in vars(base).items():
            if name[0] == name[-1] == "_" and isinstance(member, types.FunctionType | staticmethod | classmethod):
                parts += [name, member] if helper_of(getattr(member, "__func__", member)) else [name]
    return tuple(parts)


def _conversions(value: Any) -> list[Any]:
    """What a field takes of an object that is no plain number, such as a `Fraction`."""
    kind = type(value)
    converters = {"__index__": operator.index, "__float__": float}
    return [_attempt(convert, value) for name, convert in converters.items() if hasattr(kind, name)]


def _attempt(function: Any, value: Any) -> Any:
    try:
        return function(value)
    except Exception:  # then the compiler cannot use it either
        return None


def _label(value: Any) -> str:
    return f"{getattr(value, '__module__', '')}:{getattr(value, '__qualname__', getattr(value, '__name__', ''))}"


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def is_from_library(value: Any) -> bool:
    """Whether the version of Python, NumPy or numba settles what a module, class or function does."""
    if isinstance(value, types.ModuleType):
        return value.__name__.partition(".")[0] in _LIBRARIES and sys.modules.get(value.__name__) is value
    if isinstance(value, types.FunctionType):  # `functools.wraps` hands on `__module__`, but not the globals
        return str(value.__globals__.get("__name__")).partition(".")[0] in _LIBRARIES
    module = str(getattr(value, "__module__", None))
    # A class that `exec` makes with no `__name__` in its globals claims to be built in.
    is_made_by_exec = isinstance(value, type) and vars(value).get("__module__") == "builtins"
    return module.partition(".")[0] in _LIBRARIES and not is_made_by_exec


def _parts_of(layout: Any) -> list[Any]:
    if isinstance(layout, StructLayout):
        return [layout.cls, *layout.bindings.values()]
    return [getattr(layout, name) for name in ("item", "target", "cls") if hasattr(layout, name)]
