"""Notice of each change to esper's entities, which esper itself gives to nobody.

Its functions are intercepted, once, when the first listener is added. So a frame costs what has changed, and an entity
that comes and goes between two frames is seen. Only this module reads esper's private `_entities` and `_dead_entities`.
"""

import inspect
from collections.abc import Callable, Collection, Mapping
from functools import cache, partial
from numbers import Integral
from types import FunctionType
from typing import Any
from weakref import ref

import esper

Components = Mapping[type, Any]  # an entity's, by the class that esper files each under


class Listener:
    """Hears of changes to components of its `classes`, after they are made. It is held weakly."""

    classes: frozenset[type]

    def changed(self, entity: int) -> None:
        """The entity has gained, lost or replaced such a component, or was created or deleted with one."""

    def cleared(self) -> None:
        """The database was cleared, and its ids will be used again."""

    def closed(self) -> None:
        """The esper world was deleted."""


class Journal(Listener):
    """The entities of the current esper world that have changed since it was last read."""

    def __init__(self, classes: Collection[type]) -> None:
        self.classes = frozenset(classes)
        self._entities: set[int] | None = None  # None for all
        listen(self, esper.current_world)

    def changed(self, entity: int) -> None:
        if self._entities is not None:
            self._entities.add(entity)
            if len(self._entities) > 2 * len(esper._entities) + 1000:  # nobody reads it: its processor was removed
                self._entities = None

    def cleared(self) -> None:
        self._entities = None

    def take(self) -> tuple[list[int], bool]:
        """The entities in order, and whether they are all that exist, so that any others are to be forgotten."""
        entities = self._entities
        self._entities = set()
        return (list(esper._entities), True) if entities is None else (sorted(entities), False)


_listeners: dict[str | None, list[ref[Listener]]] = {None: []}  # by esper world; None for those that hear every one
_highest_deleted: dict[str, int] = {}  # by esper world, among the entities that mattered to a listener


def listen(listener: Listener, world: str | None) -> None:
    _install()
    living = [each for each in _listeners.get(world, ()) if each()]
    _listeners[world] = [*living, ref(listener)]


def all_entities() -> Mapping[int, Components]:
    """Those of the current world. One whose deletion is deferred is still there, as it is in esper's queries."""
    return esper._entities


def newest_entity() -> int:
    """That of the current world, or 0. Each that is created later has a higher number."""
    return next(reversed(esper._entities), 0)


def _notify(entity: int, classes: Collection[type], world: str | None) -> bool:
    is_heard = False
    for reference in _listeners.get(world, ()):
        listener = reference()
        if listener and not listener.classes.isdisjoint(classes):
            listener.changed(entity)
            is_heard = True
    return is_heard


def _notify_added(entity: int, classes: Collection[type]) -> None:
    _notify(entity, classes, esper.current_world)
    _notify(entity, classes, None)


def _notify_deleted(entity: int, classes: Collection[type]) -> None:
    world = esper.current_world
    if _notify(entity, classes, world) and entity > _highest_deleted.get(world, 0):
        _highest_deleted[world] = entity


def _create_entity(original: Callable[..., int], *components: object) -> int:
    entity = original(*components)
    _notify_added(entity, esper._entities[entity])
    return entity


def _add_component(
    original: Callable[..., None], entity: int, component_instance: object, type_alias: type | None = None
) -> None:
    original(entity, component_instance, type_alias)
    _notify_added(entity, (type_alias or type(component_instance),))


def _remove_component(original: Callable[..., object], entity: int, component_type: type) -> object:
    removed = original(entity, component_type)
    _notify(entity, (component_type,), esper.current_world)
    return removed


def _delete_entity(original: Callable[..., None], entity: int, immediate: bool = False) -> None:
    """The host cannot know that Warband has deleted an entity first, so deleting one again does nothing."""
    components = esper._entities.get(entity)
    if components is None and esper.current_world in _listeners:
        if not immediate:
            return  # esper would queue it, and then fail on every frame
        if isinstance(entity, Integral) and 0 < entity <= _highest_deleted.get(esper.current_world, 0):
            return
    original(entity, immediate)
    if immediate and components is not None:
        esper._dead_entities.discard(entity)
        _notify_deleted(entity, components)


def _clear_dead_entities(original: Callable[[], None]) -> None:
    if esper.current_world not in _listeners:
        original()
        return
    esper._dead_entities.difference_update([each for each in esper._dead_entities if each not in esper._entities])
    dead = [(entity, esper._entities[entity]) for entity in esper._dead_entities]
    original()
    for entity, components in dead:
        _notify_deleted(entity, components)


def _clear_database(original: Callable[[], None]) -> None:
    world = esper.current_world
    if world in _listeners:
        _highest_deleted[world] = max(_highest_deleted.get(world, 0), max(esper._entities, default=0))
    original()
    for reference in _listeners.get(world, ()):
        if listener := reference():
            listener.cleared()


def _delete_world(original: Callable[[str], None], name: str) -> None:
    original(name)
    _highest_deleted.pop(name, None)
    for reference in _listeners.pop(name, ()):
        if listener := reference():
            listener.closed()


@cache
def _install() -> None:
    hooks: dict[str, Callable[..., object]] = {
        "create_entity": _create_entity,
        "add_component": _add_component,
        "remove_component": _remove_component,
        "try_remove_component": _remove_component,
        "delete_entity": _delete_entity,
        "clear_dead_entities": _clear_dead_entities,
        "clear_database": _clear_database,
        "delete_world": _delete_world,
    }
    for name, hook in hooks.items():
        if hasattr(esper, name):  # older versions lack `try_remove_component`
            _intercept(inspect.unwrap(getattr(esper, name)), hook)


def _intercept(function: Any, hook: Callable[..., object]) -> None:
    """Make a function call `hook(original, ...)`. It is changed in place, as the host may have imported it by name."""
    original = FunctionType(function.__code__, function.__globals__, function.__name__, function.__defaults__)
    function.__code__ = _call_hook.__code__
    function.__defaults__ = None
    function.__kwdefaults__ = {"_hook": partial(hook, original)}
    function.__wrapped__ = original


def _call_hook(*arguments: object, _hook: Callable[..., object], **options: object) -> object:
    return _hook(*arguments, **options)
