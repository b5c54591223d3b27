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

from warband.kernel.annotation_scopes import expand_aliases
from warband.kernel.annotations import is_struct
from warband.kernel.helpers import helper_of
from warband.kernel.layout import Layout
from warband.kernel.scalars import EMPTY
from warband.kernel.struct_layout import Accessor, StructLayout

T = TypeVar("T")

Definition = types.FunctionType | type  # a helper or a struct class

ABSENT = object()  # the value of a name that has none
MAX_COMPUTED_DEPTH = 3  # of properties that give objects with properties, which might go on for ever

_LIBRARIES = ("builtins", "cmath", "enum", "math", "numba", "numpy", "operator", "typing")
_REPR_TYPES = frozenset([type(None), bool, str, bytes, slice, range, TypeVar])
_SENTINEL_TYPES = (object, type(dataclasses.MISSING), type(EMPTY))  # their instances hold nothing
_UNTRACKED = secrets.token_hex()  # stands for code that numba compiles by rules of its own, so that it is never reused


class ValueDescriber:
    """Describes values as text.

    Helpers and struct classes are only named, and go into `dependencies`. Modules and classes go into `owners`.
    """

    def __init__(self, names: frozenset[str], read: Callable[[object, str], object]) -> None:
        self.dependencies: list[Definition] = []
        self.owners: list[object] = []
        self._names = names  # the attributes that may be read
        self._read = read
        self._owner_indices: dict[int, int] = {}  # of the owners, by id
        self._in_progress: set[int] = set()  # the ids of the collections that are being described
        self._depth = 0

    def describe_all(self, values: Iterable[object]) -> str:
        return ",".join([repr(value) if type(value) in _REPR_TYPES else self._describe(value) for value in values])

    def _describe(self, value: Any) -> str:
        kind = type(value)
        if kind is int:
            return hex(value)  # `repr` refuses a long one
        if kind is float:
            return repr(value) if not math.isnan(value) else f"nan{struct.pack('d', value).hex()}"
        if kind is tuple:
            return f"({self.describe_all(value)})"
        if kind is dict:
            return self._describe_collection(value, [*value, *value.values()])
        if kind in _SENTINEL_TYPES:
            return repr(kind)
        if kind is types.FunctionType:  # a plain one cannot be compiled, so its text does not matter
            if helper_of(value):
                self.dependencies.append(value)
            return f"{_qualified_name(value)}{value.__globals__.get('__name__')}{vars(value).get('__symbol__')}"
        if isinstance(value, type):
            return self._describe_class(value)
        if isinstance(value, types.ModuleType):
            return self._describe_owner(value, value.__name__)
        if isinstance(value, Enum):
            is_listed = kind._member_map_.get(value._name_) is value  # a mix of flags is not
            return f"{self._describe_class(kind)}.{value._name_ if is_listed else self.describe_all([value._value_])}"
        if (origin := get_origin(value)) is not None:
            return f"{self._describe(origin)}[{self.describe_all(get_args(value))}]"
        if isinstance(value, Accessor):
            layout = value._layout
            return self._describe(layout) + self.describe_all(getattr(value, name) for name in layout.by_name)
        if is_struct(kind):
            return self._describe_collection(value, [kind, vars(value)])
        return self._describe_other(value)

    def _describe_other(self, value: Any) -> str:
        kind = type(value)
        if isinstance(value, np.ndarray | np.generic):
            data = (
                self._describe_collection(value, [value.tolist()])
                if value.dtype.hasobject
                else _digest(value.tobytes())
            )
            return f"{_qualified_name(kind)}{value.dtype}{value.shape}{value.strides}{data}"
        if isinstance(value, np.dtype | complex):
            return repr(value)
        if isinstance(value, Layout):
            return f"{value.name}{self.describe_all(_parts_of(value))}"
        if str(kind.__module__).startswith("numba."):
            return str(value) if kind.__module__.startswith("numba.core.types") else f"{_UNTRACKED}{id(value)}"
        if isinstance(value, frozenset | set) and not all(type(each) is int for each in value):
            items = sorted(self.describe_all([each]) for each in value)  # a set's order varies between runs
            return f"{_qualified_name(kind)}{items}"
        if isinstance(value, tuple | int | float | str):  # of a subclass, whose `repr` may say anything
            base: Any = next(each for each in (tuple, int, float, str) if isinstance(value, each))
            plain = tuple(tuple.__iter__(value)) if isinstance(value, tuple) else base.__repr__(value)
            text = self._describe_class(kind) + self.describe_all([plain, *_conversions(value)])
            return text + self._describe_instance(value)
        if isinstance(value, Collection):
            return self._describe_collection(value, _call_or_none(list, value) or ())
        if isinstance(value, property):
            return f"property({self.describe_all([value.fget, value.fset])})"
        if isinstance(value, staticmethod | classmethod | types.MethodType):
            return f"{kind.__name__}({self.describe_all([value.__func__, getattr(value, '__self__', None)])})"
        if (aliased := expand_aliases(value)) is not value:
            return self._describe(aliased)
        name = _qualified_name(value) if callable(value) else ""
        supertype = getattr(value, "__supertype__", None)
        return f"{_qualified_name(kind)}{name}{self.describe_all([supertype, *_conversions(value)])}"

    def _describe_collection(self, value: object, items: Iterable[object]) -> str:
        if id(value) in self._in_progress:
            return "..."
        self._in_progress.add(id(value))
        text = f"{type(value).__name__}({self.describe_all(items)})"
        self._in_progress.remove(id(value))
        return text

    def _describe_class(self, cls: type) -> str:
        if is_struct(cls):
            self.dependencies.append(cls)
        elif is_from_library(cls):
            return _qualified_name(cls)
        return self._describe_owner(cls, _qualified_name(cls))

    def _describe_instance(self, value: object) -> str:
        if self._depth == MAX_COMPUTED_DEPTH or not self._names:
            return ""
        self._depth += 1
        text = self._describe_attributes(value)
        self._depth -= 1
        return text

    def _describe_owner(self, owner: object, label: str) -> str:
        if id(owner) in self._owner_indices:
            return f"{label}#{self._owner_indices[id(owner)]}"
        self._owner_indices[id(owner)] = len(self.owners)
        self.owners.append(owner)
        if isinstance(owner, type) and not is_struct(owner):  # the node of a struct has these
            label += self.describe_all([special_methods(owner), getattr(owner, "_field_defaults", None)])
            label += str(getattr(owner, "_fields", ""))
        if isinstance(owner, EnumType):
            label += self._describe_members(owner)
        return label + self._describe_attributes(owner)

    def _describe_members(self, cls: EnumType) -> str:
        members = cls._member_map_
        text = f"{issubclass(cls, int)}{vars(cls).get('_boundary_')}{list(members)}"
        text += self.describe_all([each._value_ for each in members.values()])
        namespaces = [vars(each) for each in (*user_bases(cls), *members.values())]
        if names := sorted(self._names.intersection(set().union(*namespaces)).difference(members)):
            values = [self._read(each, name) for each in members.values() for name in names]
            text += f"{names}{self.describe_all(values)}"
        return text

    def _describe_attributes(self, owner: object) -> str:
        names = sorted(_readable_names(owner, self._names))
        return f"{names}{self.describe_all([self._read(owner, name) for name in names])}" if names else ""


def _readable_names(owner: object, names: frozenset[str]) -> Collection[str]:
    """Those of the names that an object may have, and that nothing else describes."""
    if isinstance(owner, types.ModuleType):
        is_dynamic = "__getattr__" in vars(owner) or type(owner) is not types.ModuleType
        return names if is_dynamic and not is_from_library(owner) else names & vars(owner).keys()
    kind: type = type(owner)
    classes = user_bases(kind)
    if any("__getattr__" in vars(each) or "__getattribute__" in vars(each) for each in classes):
        return names
    found = {name for each in classes for name in names & vars(each).keys()}
    if not isinstance(owner, type):
        return found | (names & getattr(owner, "__dict__", {}).keys())
    members = [(name, vars(each)[name]) for each in user_bases(owner) for name in names & vars(each).keys()]
    if is_struct(owner):  # its node has all but computed members and nested classes
        return found | {name for name, member in members if isinstance(member, type) or is_computed(member)}
    return found | {name for name, _ in members if name not in getattr(owner, "_member_map_", ())}


def is_computed(member: object) -> bool:
    """Whether reading this member of a class runs code, so that only its result tells what it is."""
    return hasattr(type(member), "__get__") and not isinstance(member, types.FunctionType | staticmethod | classmethod)


@lru_cache(1024)
def user_bases(cls: type) -> tuple[type, ...]:
    return tuple(each for each in cls.__mro__ if not is_from_library(each))


def special_methods(cls: type) -> tuple[object, ...]:
    """A class's dunder methods: each helper, and every name, since a plain one changes what can be compiled."""
    parts: list[object] = []
    for base in user_bases(cls):
        for name, member in vars(base).items():
            if name[0] == name[-1] == "_" and isinstance(member, types.FunctionType | staticmethod | classmethod):
                parts += [name, member] if helper_of(getattr(member, "__func__", member)) else [name]
    return tuple(parts)


def _conversions(value: object) -> list[object]:
    """The int and float that an object such as a `Fraction` converts to when it is stored in a field."""
    kind = type(value)
    converters: dict[str, Callable[[Any], float]] = {"__index__": operator.index, "__float__": float}
    return [_call_or_none(convert, value) for name, convert in converters.items() if hasattr(kind, name)]


def _call_or_none(function: Callable[[Any], T], value: object) -> T | None:
    try:
        return function(value)
    except Exception:  # then the compiler cannot use it either
        return None


def _qualified_name(value: object) -> str:
    return f"{getattr(value, '__module__', '')}:{getattr(value, '__qualname__', getattr(value, '__name__', ''))}"


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def is_from_library(value: object) -> bool:
    """Whether the version of Python, NumPy or numba settles what a module, class or function does."""
    if isinstance(value, types.ModuleType):
        return value.__name__.partition(".")[0] in _LIBRARIES and sys.modules.get(value.__name__) is value
    if isinstance(value, types.FunctionType):  # `functools.wraps` hands on `__module__`, but not the globals
        return str(value.__globals__.get("__name__")).partition(".")[0] in _LIBRARIES
    module = str(getattr(value, "__module__", None))
    # A class that `exec` makes with no `__name__` in its globals claims to be built in.
    is_made_by_exec = isinstance(value, type) and vars(value).get("__module__") == "builtins"
    return module.partition(".")[0] in _LIBRARIES and not is_made_by_exec


def _parts_of(layout: Layout) -> list[object]:
    if isinstance(layout, StructLayout):
        return [layout.cls, *layout.bindings.values()]
    return [getattr(layout, name) for name in ("item", "target", "cls") if hasattr(layout, name)]
