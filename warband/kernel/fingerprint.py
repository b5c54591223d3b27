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
    Definition,
    ValueDescriber,
    is_computed,
    special_methods,
    user_bases,
)
from warband.kernel.helpers import helper_of
from warband.kernel.interrupts import store_weakly

_LOAD_GLOBAL = dis.opmap["LOAD_GLOBAL"]


class NotInCacheKey(Exception):
    """A value that no fingerprint covers, so that it must not be compiled in. The message has a remedy."""


class _Node(NamedTuple):
    """One function or struct class: the hash of its own text, and the others that it names."""

    digest: str
    dependencies: tuple[Definition, ...]
    names: frozenset[str]  # every attribute and global that a function mentions
    owners: tuple[object, ...]  # the modules and classes that it can reach attributes of
    globals: dict[str, object]  # those that a function reads, as they were


_ENGINE_NODES: dict[Definition, _Node] = {}  # of Warband's own code; each is valid until one of its globals is replaced
_FUNCTIONS_BY_DIGEST: dict[str, weakref.ref[types.FunctionType]] = {}


def function_with_digest(digest: str) -> types.FunctionType | None:
    """The function whose node has this digest, if it is still alive."""
    reference = _FUNCTIONS_BY_DIGEST.get(digest)
    return reference() if reference else None


class Fingerprinter:
    """Fingerprints as of one moment. Make a new one for each batch, as users may change globals in between."""

    def __init__(self) -> None:
        self._nodes: dict[Definition, _Node] = {}
        self._user_definitions: set[Definition] = set()  # those that are not Warband's own
        self._attributes: dict[tuple[int, str], tuple[object, object]] = {}  # holds the owner, so its id is not reused

    def fingerprint(self, *roots: object) -> str:
        order, nodes = self._walk_dependencies(roots)
        position = {each: index for index, each in enumerate(order)}  # tells apart two functions that share a name
        return _hash("\0".join(f"{node.digest}{[position[each] for each in node.dependencies]}" for node in nodes))

    def find_reachable(self, *roots: object) -> list[Any]:
        """Every function and struct class that these lead to, in a fixed order."""
        return self._walk_dependencies(roots)[0]

    def node(self, definition: Definition) -> _Node:
        if definition not in self._nodes:
            node = _ENGINE_NODES.get(definition)
            if node is None or not _has_same_globals(definition, node):
                node = self._class_node(definition) if isinstance(definition, type) else self._function_node(definition)
                if _is_engine_code(definition):
                    _ENGINE_NODES[definition] = node
                else:
                    self._user_definitions.add(definition)
            self._nodes[definition] = node
        return self._nodes[definition]

    def attribute(self, owner: object, name: str) -> Any:
        """`getattr`, for the compiler to fold. A property is not asked again, as it might give another value."""
        if (id(owner), name) not in self._attributes and not _is_stored(owner, name):
            getattr(owner, name)
            kind = type(owner).__name__
            raise NotInCacheKey(f"Compiled code cannot read {name} of this {kind}. Put its value in a global constant.")
        value = self._read(owner, name)
        return getattr(owner, name) if value is ABSENT else value

    def _read(self, owner: object, name: str) -> object:
        key = id(owner), name
        if key not in self._attributes:
            try:
                self._attributes[key] = owner, getattr(owner, name)
            except Exception:  # the name may belong to something else; if not, the compiler reports this
                self._attributes[key] = owner, ABSENT
        return self._attributes[key][1]

    def _walk_dependencies(self, roots: tuple[object, ...]) -> tuple[list[Definition], list[_Node]]:
        """All that the roots lead to, and the nodes to hash."""
        root = self._describe(list(roots))
        order: dict[Definition, _Node] = {}
        owner_nodes: list[_Node] = []
        pending = list(root.dependencies)
        while pending:
            for each in pending:
                if each not in order:
                    order[each] = self.node(each)
                    pending += order[each].dependencies
            # A class may be handed from the function that names it to another, which reads its attributes.
            user_nodes = [root, *(node for each, node in order.items() if each in self._user_definitions)]
            names = frozenset[str]().union(*(node.names for node in user_nodes))
            owners = [each for node in user_nodes for each in node.owners]
            owner_nodes = [self._describe(owners, names)] if names else []
            pending = [each for node in owner_nodes for each in node.dependencies if each not in order]
        return list(order), [root, *order.values(), *owner_nodes]

    def _function_node(self, function: types.FunctionType) -> _Node:
        codes = list(_walk_code_objects(function.__code__))
        helper = helper_of(function)
        parts: list[object] = [function.__module__, function.__qualname__]
        parts += [function.__defaults__, function.__kwdefaults__]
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
        store_weakly(_FUNCTIONS_BY_DIGEST, node.digest, function)
        return node

    def _class_node(self, cls: Any) -> _Node:
        parts: list[object] = [cls.__module__, cls.__qualname__, str([base.__qualname__ for base in cls.__mro__])]
        parts += [cls.__struct__.role, hints_of(cls, cls.__struct__.scope), special_methods(cls), defaults_of(cls)]
        for base in user_bases(cls):
            parts += [part for item in vars(base).items() if not item[0].startswith("__") for part in item]
        for field in cls.__dataclass_fields__.values():
            parts += [field.name, field.init, field.kw_only is True, field.compare]
            parts += [field.default_factory()] if callable(field.default_factory) else []
        return self._describe(parts)

    def _describe(
        self, parts: list[object], names: frozenset[str] = frozenset(), loaded: dict[str, object] | None = None
    ) -> _Node:
        describer = ValueDescriber(names, self._read)
        digest = _hash(describer.describe_all(parts))
        return _Node(digest, tuple(describer.dependencies), names, tuple(describer.owners), loaded or {})


def _is_stored(owner: object, name: str) -> bool:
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


def _is_engine_code(definition: Definition) -> bool:
    module = definition.__module__ if isinstance(definition, type) else definition.__globals__.get("__name__")
    return str(module).startswith("warband.") and "<locals>" not in definition.__qualname__


def _has_same_globals(definition: Definition, node: _Node) -> bool:
    if isinstance(definition, type):
        return True
    now = [definition.__globals__.get(name, ABSENT) for name in node.globals]
    return all(map(operator.is_, now, node.globals.values()))


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:32]


def _walk_code_objects(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _walk_code_objects(constant)


def _globals_loaded(code: types.CodeType) -> list[str]:
    """The globals that code loads. Twenty times as fast as `dis`, since a warm start does this for every kernel."""
    names = []
    opcodes, arguments = code.co_code[::2], code.co_code[1::2]
    offset = opcodes.find(_LOAD_GLOBAL)
    while offset >= 0:
        start = offset
        while opcodes[start - 1] == dis.EXTENDED_ARG:
            start -= 1
        names.append(code.co_names[int.from_bytes(arguments[start : offset + 1], "big") >> 1])
        offset = opcodes.find(_LOAD_GLOBAL, offset + 1)
    return names


def _cell_contents(cell: types.CellType) -> object:
    try:
        return cell.cell_contents
    except ValueError:
        return ABSENT
