"""Runs a program in CPython, on structs and buffers that are plain Python. It uses no code of Warband's."""

import functools
import inspect
import itertools
import math
import operator
import re
import warnings
from enum import Enum
from types import SimpleNamespace
from typing import Any, NamedTuple

from tests.kernel.random_programs import widths
from tests.kernel.random_programs.outcomes import Inputs, Outcome, data_of, error_of
from tests.kernel.random_programs.widths import CONVERSIONS, Undecided, f32

MAX_ITERATIONS = 5000  # of all the loops in one run
_FUTURE = "from __future__ import annotations\n"  # so that every annotation is text


class Vec3:
    def __init__(self, x=0, y=0, z=0):
        self.x, self.y, self.z = f32(x), f32(y), f32(z)

    def __iter__(self):
        return iter((self.x, self.y, self.z))

    def __getitem__(self, axis):
        return tuple(self)[axis]

    def __eq__(self, other):
        return all(map(operator.eq, self, other))

    def dot(self, other):
        return f32(f32(f32(self.x * other.x) + f32(self.y * other.y)) + f32(self.z * other.z))

    def length(self):
        return f32(math.sqrt(self.dot(self)))

    def __neg__(self):
        return Vec3(-self.x, -self.y, -self.z)

    def __add__(self, other):
        return Vec3(*map(operator.add, self, other))

    def __sub__(self, other):
        return Vec3(*map(operator.sub, self, other))

    def __mul__(self, other):
        return Vec3(*map(operator.mul, self, other if isinstance(other, Vec3) else [other] * 3))


class Struct:
    """What is stored in a field is copied, and converted to the field's type."""

    def __init__(self, *values, **keywords):
        given = dict(zip(self.fields, values, strict=False)) | keywords
        for name, field in self.fields.items():
            setattr(self, name, given.get(name, field.default))

    def __setattr__(self, name, value):
        if name not in vars(self) or value is not vars(self)[name]:
            vars(self)[name] = self.fields[name].new(value)


class Items:
    """An `Array` or a `Buffer`."""

    def __init__(self, item, values):
        self.item = item
        self.values = values

    def __len__(self):
        return len(self.values)

    def __iter__(self):
        return iter(self.values)

    def __getitem__(self, index):
        if isinstance(index, slice):
            return _Slice(self, range(len(self))[index])
        if index < 0:
            raise IndexError
        return self.values[index]

    def __setitem__(self, index, value):
        if index < 0:
            raise IndexError
        if value is not self.values[index]:
            self.values[index] = self.item.new(value)

    def append(self, value):
        self.values.append(self.item.new(value))

    def pop(self):
        return self.values.pop()

    def clear(self):
        self.values.clear()

    def resize(self, length):
        self.values[length:] = [self.item.zero() for _ in range(length - len(self))]


class _Slice:
    """A view, as a slice of a span is."""

    def __init__(self, items, indices):
        self.items = items
        self.indices = indices

    def __len__(self):
        return len(self.indices)

    def __iter__(self):
        return map(self.items.__getitem__, self.indices)

    def __getitem__(self, index):
        return self.items[self.indices[index]]

    def __setitem__(self, index, value):
        self.items[self.indices[index]] = value


class Type(NamedTuple):
    """An annotation, with the names of the program that it is in."""

    text: str
    names: dict[str, Any]
    default: object = None

    @property
    def cls(self):
        return self.names.get(self.text)

    @property
    def item(self):
        return Type(self.text.partition("[")[2].rstrip("]").partition(",")[0], self.names)

    @property
    def is_struct(self):
        return isinstance(self.cls, type) and issubclass(self.cls, Struct)

    def new(self, value):
        """A copy, as this type. It may be given as plain data."""
        if self.text in CONVERSIONS:
            return CONVERSIONS[self.text](value)
        if self.text.startswith(("Array", "Buffer")):
            return self.zero() if value is None else Items(self.item, list(map(self.item.new, value)))
        if self.is_struct:
            return self.cls(
                **value if isinstance(value, dict) else {name: getattr(value, name) for name in value.fields}
            )
        if self.text == "Vec3":
            return Vec3(*value)
        if self.text == "Team" and not isinstance(value, Enum):
            return list(self.cls)[value]
        return self.cls(value)

    def zero(self):
        if self.text.startswith(("Array", "Buffer")):
            length = int(self.text.rstrip("]").partition(",")[2] or 0)
            return Items(self.item, [self.item.zero() for _ in range(length)])
        if self.is_struct:
            return self.cls(*[field.zero() for field in self.cls.fields.values()])
        return self.new((0, 0, 0) if self.text == "Vec3" else 0)

    def passed(self, value):
        """As the argument or result of a helper: a number is converted, and a struct stays a reference."""
        return CONVERSIONS[self.text](value) if self.text in CONVERSIONS else value


def _overwrite(target, value):
    """In place, down to the structs and arrays inside."""
    places, values = (each.values if isinstance(each, Items) else vars(each) for each in (target, value))
    for key in range(len(places)) if isinstance(target, Items) else places:
        if isinstance(places[key], Struct | Items):
            _overwrite(places[key], values[key])
        else:
            places[key] = values[key]


def _namespace(copies_results: bool) -> dict[str, Any]:
    names: dict[str, Any] = {"__name__": __name__}
    iterations = itertools.count()

    def struct(cls):
        fields = {name: Type(text, names, vars(cls)[name]) for name, text in inspect.get_annotations(cls).items()}
        methods = {name: each for name, each in vars(cls).items() if name not in fields and not name.startswith("__")}
        return type(cls.__name__, (Struct,), {"fields": fields, **methods})

    def jit(function=None, inline=True):
        if function is None:
            return jit
        signature = inspect.signature(function)
        types = {name: Type(text, names) for name, text in inspect.get_annotations(function).items()}

        @functools.wraps(function)
        def converting(*arguments, **keywords):
            bound = signature.bind(*arguments, **keywords)
            bound.apply_defaults()
            given = {
                name: types[name].passed(each) if name in types else each for name, each in bound.arguments.items()
            }
            result = function(**given)
            if copies_results and types["return"].text in ("Part", "Whole", "Part | None"):
                return copied(result)
            if copies_results and types["return"].text == "tuple[Part, Part]":
                return tuple(map(copied, result))
            return types["return"].passed(result)

        return converting

    def copied(value):
        return None if value is None else Type(type(value).__name__, names).new(value)

    def bounded(items):
        """A loop that adds to what it loops over may never end."""
        for item in items:
            if next(iterations) > MAX_ITERATIONS:
                raise Undecided
            yield item

    def assign(target, value):
        _overwrite(target, copied(value))

    names |= widths.NAMES | {"struct": struct, "component": struct, "resource": struct, "jit": jit, "Vec3": Vec3}
    names |= {"EMPTY": None, "local": copied, "copy": copied, "assign": assign}
    names["code_of"] = lambda member: list(type(member)).index(member)
    names["clamp"] = lambda value, low, high: min(max(value, low), high)
    names["width"] = SimpleNamespace(**widths.MARKS, bounded=bounded)
    return names


class Reference:
    def __init__(self, source: str) -> None:
        self._returns_structs = bool(re.search(r"-> (tuple\[)?(Part|Whole)", source))
        with warnings.catch_warnings(action="ignore", category=SyntaxWarning):  # such as of `return` in `finally`
            self._code = compile(_FUTURE + widths.for_reference(source), "reference", "exec")

    def run(self, rows: list[Inputs]) -> Outcome | None:
        """`main` for each row in turn, with the store of the first. None if the manual leaves the outcome open."""
        undecided = Undecided.count
        try:
            # A helper may return a struct as a copy, so a program that could tell shows nothing.
            outcome = self._run(rows, _namespace(copies_results=False))
            with_copies = self._run(rows, _namespace(copies_results=True)) if self._returns_structs else outcome
        except Undecided:
            return None
        return outcome if outcome == with_copies and Undecided.count == undecided else None

    def _run(self, rows: list[Inputs], names: dict[str, Any]) -> Outcome:
        exec(self._code, names)
        main = names["jit"](names["main"])
        annotations = inspect.get_annotations(names["main"])
        types = {name: Type(text.removeprefix("Mut[").rstrip("]"), names) for name, text in annotations.items()}
        rows = [{name: types[name].new(value) for name, value in row.items()} for row in rows]
        shared = {"store": rows[0]["store"]} if "store" in rows[0] else {}
        result = error = None
        try:
            for row in rows:
                result = main(**row | shared)
        except Exception as raised:
            result, error = None, error_of(raised)
        state = [{name: row[name] for name in ("whole", "trace")} for row in rows]
        return Outcome(error, data_of({"result": result, "rows": state, **shared}))
