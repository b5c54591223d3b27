"""A fingerprint is a hash of everything that decides a function's machine code, so the cache cannot go stale.

It follows globals, closures, defaults, annotations, layouts and methods. The compiler reads the attributes of
constants through `Fingerprinter.attribute`, which gives only what has been hashed.
"""

import builtins
import dis
import hashlib
import inspect
import operator
import types
import weakref
from collections.abc import Iterator
from enum import Enum, EnumType
from typing import Any, NamedTuple

from warband.kernel.annotations import defaults_of, hints_of, is_struct
from warband.kernel.fingerprint_text import (
    ABSENT,
    ValueDescriber,
    is_computed,
    special_methods,
    user_bases,
)
from warband.kernel.helpers import helper_of

_LOAD_GLOBAL = dis.opmap["LOAD_GLOBAL"]


class NotInCacheKey(Exception):
    """A value that no fingerprint covers, so that it must not be compiled in. The message has a remedy."""


class _Node(NamedTuple):
    """One function or struct class: the hash of its own text, and the others that it names."""

    digest: str
    dependencies: tuple[Any, ...]
    names: frozenset[str]  # every attribute and global that a function mentions
    owners: tuple[Any, ...]  # the modules and classes that it can reach attributes of
    globals: dict[str, Any]  # those that a function reads, as they were


_ENGINE_NODES: dict[Any, _Node] = {}  # of Warband's own code, which stands unless one of its globals is replaced
FUNCTIONS_BY_DIGEST: "weakref.WeakValueDictionary[str, types.FunctionType]" = (
    weakref.WeakValueDictionary()
)  # by node digest


class Fingerprinter:
    """Fingerprints as of one moment. Make a new one for each batch, as users may change globals in between."""

    def __init__(self) -> None:
        self._nodes: dict[Any, _Node] = {}
        self._user_subjects: set[Any] = set()  # the subjects that are not Warband's own
        self._attributes: dict[tuple[int, str], tuple[Any, Any]] = {}  # the owner is kept, so that its id stays its own

    def fingerprint(self, *roots: Any) -> str:
        order, nodes = self._walk_dependencies(roots)
        place = {each: index for index, each in enumerate(order)}  # tells apart two functions that share a name
        return _hash("\0".join(f"{node.digest}{[place[each] for each in node.dependencies]}" for node in nodes))

    def find_reachable(self, *roots: Any) -> list[Any]:
        """Every function and struct class that these lead to, in a fixed order."""
        return self._walk_dependencies(roots)[0]

    def node(self, subject: Any) -> _Node:
        if subject not in self._nodes:
            node = _ENGINE_NODES.get(subject)
            if node is None or not _has_same_globals(subject, node):
                node = self._class_node(subject) if isinstance(subject, type) else self._function_node(subject)
                if _is_engine_code(subject):
                    _ENGINE_NODES[subject] = node
                else:
                    self._user_subjects.add(subject)
            self._nodes[subject] = node
        return self._nodes[subject]

    def attribute(self, owner: Any, name: str) -> Any:
        """`getattr`, for the compiler to fold. A property is not asked again, as it might give another value."""
        if (id(owner), name) not in self._attributes and not _is_stored(owner, name):
            getattr(owner, name)
            kind = type(owner).__name__
            raise NotInCacheKey(f"Compiled code cannot read {name} of this {kind}. Put its value in a global constant.")
        value = self._read(owner, name)
        return getattr(owner, name) if value is ABSENT else value

    def _read(self, owner: Any, name: str) -> Any:
        key = id(owner), name
        if key not in self._attributes:
            try:
                self._attributes[key] = owner, getattr(owner, name)
            except Exception:  # the name may belong to something else; if not, the compiler reports this
                self._attributes[key] = owner, ABSENT
        return self._attributes[key][1]

    def _walk_dependencies(self, roots: tuple[Any, ...]) -> tuple[list[Any], list[_Node]]:
        """All that the roots lead to, and the nodes to hash."""
        first = self._describe(list(roots))
        order: dict[Any, _Node] = {}
        pooled: list[_Node] = []
        pending = list(first.dependencies)
        while pending:
            for each in pending:
                if each not in order:
                    order[each] = self.node(each)
                    pending += order[each].dependencies
            # A class may be handed from the function that names it to another, which reads its attributes.
            users = [first, *(node for each, node in order.items() if each in self._user_subjects)]
            names = frozenset[str]().union(*(node.names for node in users))
            pooled = [self._describe([each for node in users for each in node.owners], names)] if names else []
            pending = [each for node in pooled for each in node.dependencies if each not in order]
        return list(order), [first, *order.values(), *pooled]

    def _function_node(self, function: types.FunctionType) -> _Node:
        codes = list(_walk_code_objects(function.__code__))
        helper = helper_of(function)
        parts: list[Any] = [function.__module__, function.__qualname__, function.__defaults__, function.__kwdefaults__]
        parts += [helper.inline, helper.hints, helper.variables] if helper else []
        parts += [_cell_contents(cell) for cell in function.__closure__ or ()]
        for code in codes:
            names = code.co_names, code.co_varnames, code.co_freevars, code.co_cellvars
            counts = code.co_flags, code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount
            parts += [code.co_code, code.co_linetable, code.co_exceptiontable, str(names), str(counts)]
            parts += [None if isinstance(each, types.CodeType) else each for each in code.co_consts]
        loaded = {name: function.__globals__.get(name, ABSENT) for code in codes for name in _globals_loaded(code)}
        parts += [getattr(builtins, name, ABSENT) if each is ABSENT else each for name, each in loaded.items()]
        node = self._describe(parts, frozenset(name for code in codes for name in code.co_names), loaded)
        FUNCTIONS_BY_DIGEST[node.digest] = function
        return node

    def _class_node(self, cls: Any) -> _Node:
        parts: list[Any] = [cls.__module__, cls.__qualname__, str([base.__qualname__ for base in cls.__mro__])]
        parts += [cls.__struct__.role, hints_of(cls, cls.__struct__.scope), special_methods(cls), defaults_of(cls)]
        for base in user_bases(cls):
            parts += [part for item in vars(base).items() if not item[0].startswith("__") for part in item]
        for field in cls.__dataclass_fields__.values():
            parts += [field.name, field.init, field.kw_only is True, field.compare]
            parts += [field.default_factory()] if callable(field.default_factory) else []
        return self._describe(parts)

    def _describe(
        self, parts: list[Any], names: frozenset[str] = frozenset(), loaded: dict[str, Any] | None = None
    ) -> _Node:
        describer = ValueDescriber(names, self._read)
        digest = _hash(describer.describe_all(parts))
        return _Node(digest, tuple(describer.dependencies), names, tuple(describer.owners), loaded or {})


def _is_stored(owner: Any, name: str) -> bool:
    """Whether an attribute is simply kept in something that fingerprints look into."""
    if isinstance(owner, Enum) and name in ("name", "value"):
        return True
    if isinstance(owner, EnumType) and name in owner.__members__:
        return True
    if name in getattr(type(owner), "_fields", ()) or name in getattr(type(owner), "__dataclass_fields__", ()):
        return isinstance(owner, tuple) or hasattr(owner, "__struct__")
    is_described = isinstance(owner, type | types.ModuleType | Enum | tuple) or is_struct(type(owner))
    member = inspect.getattr_static(owner, name, ABSENT)
    return is_described and member is not ABSENT and (isinstance(owner, types.ModuleType) or not is_computed(member))


def _is_engine_code(subject: Any) -> bool:
    module = subject.__module__ if isinstance(subject, type) else subject.__globals__.get("__name__")
    return str(module).startswith("warband.") and "<locals>" not in subject.__qualname__


def _has_same_globals(subject: Any, node: _Node) -> bool:
    now = [subject.__globals__.get(name, ABSENT) for name in node.globals]
    return all(map(operator.is_, now, node.globals.values()))


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:32]


def _walk_code_objects(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _walk_code_objects(constant)


def _globals_loaded(code: types.CodeType) -> list[str]:
    """What `dis.get_instructions` would tell, twenty times sooner; a warm start does this for every kernel."""
    names, opcodes, arguments = [], code.co_code[::2], code.co_code[1::2]
    at = opcodes.find(_LOAD_GLOBAL)
    while at >= 0:
        start = at
        while opcodes[start - 1] == dis.EXTENDED_ARG:
            start -= 1
        names.append(code.co_names[int.from_bytes(arguments[start : at + 1], "big") >> 1])
        at = opcodes.find(_LOAD_GLOBAL, at + 1)
    return names


def _cell_contents(cell: types.CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return ABSENT
