"""Change detection for observers: finding that a component was added, changed or removed.

A *change detector* keeps a copy of each entity's component in a resource. Just before an observer runs, two small
systems compare the world with those copies and send the differences as events. So every way of writing is detected,
snapshots and saves carry it all, and a component that has no observer costs nothing.
"""

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, Protocol, TypeVar

import numpy as np

from warband.ecs.declarations import Entity, event, require_layout, resource
from warband.ecs.parameters import Lookup, Writer
from warband.ecs.storage.directory import INDEX_MASK
from warband.kernel import EMPTY, Buffer, Mut, Span, jit, local, struct, u8
from warband.kernel.layout import Layout
from warband.kernel.primitives import address_of, span_at

T = TypeVar("T")


class _ChangeEvent(Generic[T]):
    who: Entity
    value: T

    if not TYPE_CHECKING:

        def __class_getitem__(cls, component: object) -> object:
            if isinstance(component, TypeVar):
                return super().__class_getitem__(component)
            return _shared_event(cls, require_layout(component, "component").cls)


class Added(_ChangeEvent[T]):
    """The event of an entity that has gained a component, also by being spawned."""


class Changed(_ChangeEvent[T]):
    """The event of a component that is new, or has another value."""


class Removed(_ChangeEvent[T]):
    """The event of an entity that has lost a component, also by being despawned. `value` is as it was last seen."""


class _LastSeen(Protocol[T]):
    """The resource that holds a detector's copies."""

    by_slot: Buffer[_ChangeEvent[T]]


class ChangeDetector(NamedTuple):
    """An event class, and the systems that send it."""

    event: type
    functions: tuple[Callable[..., None], ...]


def detector_of(cls: type) -> ChangeDetector | None:
    """The detector that sends an event class, if one does."""
    detector: ChangeDetector | None = vars(cls).get("__detector__")
    return detector


@cache
def _shared_event(kind: type, component: type) -> type:
    return new_detector(kind, component, component.__module__, f"{kind.__name__}[{component.__qualname__}]").event


def new_detector(kind: type, component: type, module: str, name: str) -> ChangeDetector:
    def define(decorator: Callable[[type], type], name: str, **fields: object) -> Any:
        short = name.rpartition("<locals>.")[2]
        return decorator(type(short, (), {"__annotations__": fields, "__module__": module, "__qualname__": name}))

    change = define(event, name, who=Entity, value=component)
    copies = define(resource, f"{name} as last seen", by_slot=_subscript(Buffer, change))
    detector = change.__detector__ = ChangeDetector(change, _detector_functions(kind, component, change, copies))
    return detector


def _detector_functions(kind: type, component: type, change: type, copies: type) -> tuple[Callable[..., None], ...]:
    reports_added = kind is not Removed
    reports_changed = kind is Changed
    reports_removed = kind is Removed
    byte_ranges = _value_byte_ranges(require_layout(component, "component"))

    def find_losses(seen: _LastSeen[T], present: Lookup[T], changes: Writer[_ChangeEvent[T]]) -> None:
        for last in seen.by_slot:
            if last.who != 0 and last.who not in present:
                if reports_removed:
                    changes.send(last)
                last.who = 0

    def find_changes(me: Entity, value: T, seen: _LastSeen[T], changes: Writer[_ChangeEvent[T]]) -> None:
        slot = me & INDEX_MASK
        if slot >= len(seen.by_slot):
            seen.by_slot.resize(slot + 1)
        last = seen.by_slot[slot]
        is_new = last.who != me
        if is_new or _values_differ(address_of(last.value), address_of(value), byte_ranges):
            last.who = me
            last.value = value
            if reports_changed or (is_new and reports_added):
                changes.send(last)

    # The compiler needs this detector's own classes in place of the generic annotations.
    hints: dict[str, object] = {"me": Entity, "value": component, "seen": _subscript(Mut, copies)}
    hints |= {"present": _subscript(Lookup, component), "changes": _subscript(Writer, change)}
    for function in (find_losses, find_changes):
        function.__annotations__ = {name: hints[name] for name in function.__annotations__ if name in hints}
    return find_losses, find_changes


def _subscript(generic: Any, cls: type) -> object:
    """`generic[cls]`, for a class that a type checker cannot know."""
    return generic[cls]


def _value_byte_ranges(layout: Layout) -> tuple[tuple[int, int], ...]:
    """The ranges of bytes that are not padding."""
    edges = np.flatnonzero(np.diff(layout.mask, prepend=0, append=0)).tolist() or [0, 0]
    return tuple(zip(edges[::2], edges[1::2], strict=True))


@struct
class _Bytes:
    items: Span[u8] = EMPTY


@jit
def _values_differ(one: int, other: int, byte_ranges: Any) -> bool:
    """Compare two structs as bytes. That is safe here, as the only write to either depends on the answer."""
    like = local(_Bytes()).items
    bits = 0
    for start, stop in byte_ranges:
        ones = span_at(like, one + start, stop - start)
        others = span_at(like, other + start, stop - start)
        for at in range(stop - start):
            bits |= ones[at] ^ others[at]
    return bits != 0
