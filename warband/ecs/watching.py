"""Noticing that a component was added, changed or removed.

A *watch* keeps a copy of each entity's component in a resource. Just before a system that wants to know, two small
systems compare the world with those copies and send the differences as events. So every way of writing is noticed,
snapshots and saves carry it all, and a component that nobody watches costs nothing.
"""

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

import numpy as np

from warband.ecs.declarations import Entity, declared, event, resource
from warband.ecs.directory import INDEX_MASK
from warband.ecs.parameters import Lookup, Writer
from warband.kernel import EMPTY, Buffer, Mut, Span, jit, local, struct, u8
from warband.kernel.layout import Layout
from warband.kernel.primitives import address_of, respan

T = TypeVar("T")


class _Notice(Generic[T]):
    who: Entity
    value: T

    if not TYPE_CHECKING:

        def __class_getitem__(cls, component: Any) -> Any:
            if isinstance(component, TypeVar):
                return super().__class_getitem__(component)
            return _shared_event(cls, declared(component, "component").cls)


class Added(_Notice[T]):
    """The event of an entity that has gained a component, also by being spawned."""


class Changed(_Notice[T]):
    """The event of a component that is new, or has another value."""


class Removed(_Notice[T]):
    """The event of an entity that has lost a component, also by being despawned. `value` is as it was last seen."""


class Watch(NamedTuple):
    event: type
    functions: tuple[Callable[..., None], ...]  # of the systems that send it


def watch_of(cls: type) -> Watch | None:
    """The one that sends an event."""
    watch: Watch | None = vars(cls).get("__watch__")
    return watch


@cache
def _shared_event(kind: type, component: type) -> type:
    return new_watch(kind, component, component.__module__, f"{kind.__name__}[{component.__qualname__}]").event


def new_watch(kind: type, component: Any, module: str, name: str) -> Watch:
    def define(decorator: Any, name: str, **fields: Any) -> Any:
        short = name.rpartition("<locals>.")[2]
        return decorator(type(short, (), {"__annotations__": fields, "__module__": module, "__qualname__": name}))

    notice = define(event, name, who=Entity, value=component)
    copies = define(resource, f"{name} as last seen", by_slot=_of(Buffer, notice))
    watch = notice.__watch__ = Watch(notice, _functions(kind, component, notice, copies))
    return watch


def _functions(kind: type, component: Any, notice: Any, copies: Any) -> tuple[Callable[..., None], ...]:
    tells_gains, tells_changes, tells_losses = kind is not Removed, kind is Changed, kind is Removed
    parts = _value_bytes(declared(component, "component"))

    def find_losses(seen: Any, present: Any, notices: Any) -> None:
        for last in seen.by_slot:
            if last.who != 0 and last.who not in present:
                if tells_losses:
                    notices.send(last)
                last.who = 0

    def find_changes(me: Any, value: Any, seen: Any, notices: Any) -> None:
        slot = me & INDEX_MASK
        if slot >= len(seen.by_slot):
            seen.by_slot.resize(slot + 1)
        last = seen.by_slot[slot]
        is_new = last.who != me
        if is_new or _differ(address_of(last.value), address_of(value), parts):
            last.who, last.value = me, value
            if tells_changes or (is_new and tells_gains):
                notices.send(last)

    hints: dict[str, Any] = {"me": Entity, "value": component, "seen": _of(Mut, copies)}
    hints |= {"present": _of(Lookup, component), "notices": _of(Writer, notice)}
    for function in (find_losses, find_changes):
        function.__annotations__ = {name: hints[name] for name in function.__annotations__ if name in hints}
    return find_losses, find_changes


def _of(generic: Any, cls: type) -> Any:
    """`generic[cls]`, for a class that a type checker cannot know."""
    return generic[cls]


def _value_bytes(layout: Layout) -> tuple[tuple[int, int], ...]:
    """The ranges of bytes that are not padding."""
    edges = np.flatnonzero(np.diff(layout.mask, prepend=0, append=0)).tolist() or [0, 0]
    return tuple(zip(edges[::2], edges[1::2], strict=True))


@struct
class _Bytes:
    items: Span[u8] = EMPTY


@jit
def _differ(one: int, other: int, parts: Any) -> bool:
    """Structs may be read as bytes here, as the only write to either comes after the answer and depends on it."""
    like, bits = local(_Bytes()).items, 0
    for start, stop in parts:
        ones, others = respan(like, one + start, stop - start), respan(like, other + start, stop - start)
        for at in range(stop - start):
            bits |= ones[at] ^ others[at]
    return bits != 0
