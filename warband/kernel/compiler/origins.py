"""Points-to analysis: where references may point, and what may invalidate them.

Each value has a set of origins, which covers every reference, span and list that it holds directly.
"""

from functools import cache
from typing import Any, NamedTuple

from numba.core import types

from warband.kernel.compiler.aliasing import is_aggregate
from warband.kernel.compiler.types import RefType, SpanType, ValueType, declared_type, parts_of
from warband.kernel.layout import ArrayLayout, Layout
from warband.kernel.struct_layout import StructLayout


class Origin(NamedTuple):
    kind: str  # "parameter", "stack", "list", "buffer", or "heap" for any other memory that outlives the call
    key: Any = None  # the parameter's number; what makes the stack slot or the list; the layout of the buffer's items
    is_indirect: bool = False  # not that memory, but whatever can be reached from it


Origins = frozenset[Origin]

NO_ORIGINS: Origins = frozenset()
HEAP: Origins = frozenset([Origin("heap")])
NEW_SLOT: Origins = frozenset([Origin("stack")])  # in a plan: the statement's own. Inference fills in the key.
NEW_LIST: Origins = frozenset([Origin("list")])


def reachable_from(origins: Origins) -> Origins:
    """The origins of a reference that is loaded from that memory."""
    return frozenset(
        Origin("heap") if each.kind in ("heap", "buffer") else each._replace(is_indirect=True) for each in origins
    )


def is_on_stack(origins: Origins) -> bool:
    return all(each.kind == "stack" and not each.is_indirect for each in origins)


def may_overlap(first: Origins, second: Origins) -> bool:
    if is_on_stack(first) or is_on_stack(second):
        return any(each.is_indirect and each.kind != "parameter" for each in first | second) or bool(first & second)
    return True


class Invalidation(NamedTuple):
    """A struct or array of a layout is replaced by another, or the items of a `Buffer` of it move."""

    layout: Layout
    moves: bool = False

    def affects(self, type: types.Type) -> bool:
        """Whether a reference or a span may point into what is replaced or moved."""
        if isinstance(type, RefType):
            return type.layout in _nested_in(self.layout)
        arrays = [each for each in _nested_in(self.layout) if isinstance(each, ArrayLayout)]
        return (self.moves and type.item is self.layout) or any(each.item is type.item for each in arrays)


@cache
def _nested_in(layout: Layout) -> frozenset[Layout]:
    return frozenset([layout]).union(*map(_nested_in, _parts(layout))) if is_aggregate(layout) else frozenset()


def _parts(layout: Layout) -> list[Layout]:
    if isinstance(layout, ArrayLayout):
        return [layout.item]
    return [field.layout for field in layout.fields] if isinstance(layout, StructLayout) else []


IndexPath = tuple[int, ...]  # of indices into an LLVM value


@cache
def pointers_in(type: types.Type) -> list[tuple[IndexPath, types.Type]]:
    """The place and type of each reference and span that a value holds directly."""
    if isinstance(type, RefType | SpanType):
        return [((0,) if isinstance(type, SpanType) else (), type)]
    if isinstance(type, ValueType):
        parts = [declared_type(each) for each in _parts(type.layout)]
        if isinstance(type.layout, ArrayLayout):
            parts *= type.layout.length if pointers_in(parts[0]) else 0
    else:
        parts = parts_of(type)
    return [((index, *path), each) for index, part in enumerate(parts) for path, each in pointers_in(part)]


@cache
def refcounted_in(type: types.Type) -> list[tuple[IndexPath, types.Type]]:
    """The place and type of each list and NumPy array, whose references are counted."""
    if isinstance(type, types.List | types.Array):
        return [((), type)]
    return [((index, *path), each) for index, part in enumerate(parts_of(type)) for path, each in refcounted_in(part)]


def pointers_in_lists(type: types.Type) -> list[types.Type]:
    """The types of the references and spans that a value holds in lists."""
    items = [each.dtype for _, each in refcounted_in(type) if isinstance(each, types.List)]
    return [
        each for item in items for each in [*(pointer for _, pointer in pointers_in(item)), *pointers_in_lists(item)]
    ]


@cache
def has_origins(type: types.Type) -> bool:
    return bool(pointers_in(type) or refcounted_in(type))
