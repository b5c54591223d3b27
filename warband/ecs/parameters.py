"""The parameters through which a system reaches beyond its own row."""

from typing import Generic, TypeVar, dataclass_transform

from warband.ecs.declarations import Entity
from warband.ecs.storage.directory import INDEX_MASK, Directory
from warband.kernel import EMPTY, Buffer, Mut, Span, jit, u8
from warband.kernel.containers import SpanWrapper
from warband.kernel.primitives import (
    address_of,
    component_payload_words,
    initialise_first,
    item_size,
    prefetch,
    require_instances,
    span_at,
    store_component_payload,
    unchecked,
)
from warband.kernel.span import Pointer
from warband.kernel.structs import define_struct

T = TypeVar("T")

SPAWN, ADD, REMOVE, DESPAWN = range(4)
COMMAND_HEADER = 3  # words: the operation, the entity, and how many words of tagged components follow


@dataclass_transform()
def parameter(cls: type[T]) -> type[T]:
    """Make a struct a kind of parameter that the engine supplies."""
    return define_struct(cls, "parameter")


def short_repr(value: object) -> str:
    """The fields are the engine's, and would fill a debugger's window."""
    return f"<{getattr(value, '_layout', type(value).__name__)}>"


@parameter
class Lookup(Generic[T]):
    """A component of any entity: `entity in lookup`, `lookup[entity]`. `Lookup[Mut[T]]` may write it."""

    _directory: Pointer[Directory]
    _component: int
    _type: Span[T] = EMPTY

    __repr__ = short_repr

    @jit
    def __contains__(self, entity: Entity) -> bool:
        return self._column(entity) != 0

    @jit
    def __getitem__(self, entity: Entity) -> T:
        column = self._column(entity)
        if column == 0:
            raise LookupError("the entity is not alive, or lacks the component; ask `entity in lookup` first")
        row = self._directory.slot_of(entity).row
        return unchecked(span_at(self._type, column, row + 1), row)

    @jit
    def get(self, entity: Entity) -> T | None:
        """The component; None if the entity is not alive, or lacks it."""
        return self[entity] if entity in self else None  # noqa: SIM401

    @jit
    def _column(self, entity: Entity) -> int:
        directory = self._directory
        if not directory.is_alive(entity):
            return 0
        return directory.column(directory.slot_of(entity).table, self._component)


@jit
def prefetch_slot(lookup: Lookup[T], entity: Entity) -> None:
    """Prefetch an entity's slot: the first of the two loads of a lookup that may miss the cache."""
    prefetch(lookup._directory.slots, entity & INDEX_MASK)


@jit
def prefetch_component(lookup: Lookup[T], entity: Entity) -> None:
    """Prefetch an entity's component: the second of those loads. It waits for the first."""
    if column := lookup._column(entity):
        prefetch(span_at(lookup._type, column, 0), lookup._directory.slot_of(entity).row)


@parameter
class Reader(SpanWrapper[T]):
    """The events that this system has not seen yet, oldest first."""

    items: Span[T] = EMPTY


@parameter
class Writer(Generic[T]):
    """Sends events. Later systems see them on this tick, earlier ones on the next; always in the order of rows."""

    _outbox: Pointer[Mut[Buffer[u8]]]
    _type: Span[Mut[T]] = EMPTY

    __repr__ = short_repr

    @jit
    def send(self, event: T) -> None:
        used = len(self._outbox)
        self._outbox.set_length(used + item_size(self._type))
        initialise_first(span_at(self._type, address_of(self._outbox.items) + used, 1), event)


@parameter
class Commands:
    """Deferred structural changes. They are applied in row order when the system ends, unless the entity is dead."""

    _directory: Pointer[Directory]
    _buffer: Pointer[Mut[Buffer[int]]]

    __repr__ = short_repr

    @jit
    def spawn(self, *components: object) -> Entity:
        """The id can be stored at once, and is alive when the system ends."""
        require_instances(components)
        entity = self._directory.reserve()
        store_component_payload(self._enqueue(SPAWN, entity, component_payload_words(components)), components)
        return entity

    @jit
    def spawn_prefab(self, prefab: Span[int]) -> Entity:
        """Spawn what `World.prefab` packed. Follow it with `add` for what differs."""
        part = 0
        while part < len(prefab):  # each is a code, a number of words and those words
            earlier = 0
            while earlier < part and prefab[earlier] != prefab[part]:
                earlier += 2 + prefab[earlier + 1]
            if earlier < part or prefab[part + 1] < 0:
                raise ValueError("the prefab has a component twice, or is not one that `World.prefab` made")
            part += 2 + prefab[part + 1]
        entity = self.spawn()
        queue = self._buffer
        at = len(self._buffer)
        queue.set_length(at + len(prefab))
        queue[at - 1] = len(prefab)  # the last word of the header
        for word in range(len(prefab)):
            queue[at + word] = prefab[word]
        return entity

    @jit
    def add(self, entity: Entity, *components: object) -> None:
        """A component that the entity already has is overwritten."""
        require_instances(components)
        store_component_payload(self._enqueue(ADD, entity, component_payload_words(components)), components)

    @jit
    def remove(self, entity: Entity, *classes: type) -> None:
        store_component_payload(self._enqueue(REMOVE, entity, component_payload_words(classes)), classes)

    @jit
    def despawn(self, entity: Entity) -> None:
        self._enqueue(DESPAWN, entity, 0)

    @jit
    def _enqueue(self, operation: int, entity: Entity, words: int) -> int:
        """Returns the address for the components."""
        queue = self._buffer
        at = len(self._buffer)
        queue.set_length(at + COMMAND_HEADER + words)
        queue[at] = operation
        queue[at + 1] = entity
        queue[at + 2] = words
        return address_of(queue[at + COMMAND_HEADER :])
