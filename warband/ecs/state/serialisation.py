"""Serialised state: a world's state as named arrays of plain values, with no addresses, padding or table numbers.

It is what files hold, and what is compared to find where two states differ.
"""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from warband.ecs.declarations import require_layout
from warband.ecs.reflection import ByteRows, Memory, container_leaves, value_leaves
from warband.ecs.relations import mark_targets
from warband.ecs.state.capture import (
    ChannelCapture,
    ResourceCapture,
    StateCapture,
    WorldState,
    capture_channel,
    capture_entities,
    capture_resource,
    capture_state,
)
from warband.ecs.storage.directory import FREE_COUNT, INDEX_MASK, SLOTS_USED, VACANT
from warband.ecs.storage.event_channels import NEVER, EventChannel
from warband.ecs.storage.resources import Resource, ResourceValue, values_differ
from warband.ecs.storage.world_storage import Storage
from warband.errors import InvariantError
from warband.kernel.annotations import layout_of
from warband.kernel.layout import Layout
from warband.kernel.span import MEMORY
from warband.kernel.struct_layout import StructLayout

MAX_RETIRED_SLOTS = 2**20  # each takes two thousand million despawns
NEXT_RUN = "(the next run)"  # in place of a reader's name, for the events that are held for it


class ArrayKey(NamedTuple):
    """The name of one array of the state. Files hold its `kind`, which is one of these.

    - `slots`: how many slots were ever used. `free`: the stack of ids to give out.
    - `ids`: the entities of a table. `column`: one of their components.
    - `resource`: a resource's plain fields. `items`: the items of one of its spans or buffers.
    - `count`: how many events of a type were ever sent. `events`: those that some system has yet to read.
      `unseen`: how many of them one system has yet to read.
    - `prefab`: no array; it makes a file describe a component that a stored prefab has.
    """

    kind: str
    cls: Any = None  # the component, resource or event
    table: frozenset[type] = frozenset()
    name: str = ""  # the path of a resource's field, or the name of a system

    @property
    def layout(self) -> Layout:
        """The layout of an item."""
        if self.kind == "items":
            return container_leaves(layout_of(self.cls))[self.name].item
        return layout_of(self.cls if self.kind in ("column", "resource", "events", "prefab") else int)


SerialisedState = dict[ArrayKey, ByteRows]

SLOTS = ArrayKey("slots")
FREE = ArrayKey("free")
_ENTITY_KINDS = ("slots", "free", "ids", "column")
_RESOURCE_KINDS = ("resource", "items")


def table_keys(classes: list[type]) -> list[ArrayKey]:
    """The keys of a table's ids, and then of each column."""
    members = frozenset(classes)
    return [ArrayKey("ids", None, members), *(ArrayKey("column", cls, members) for cls in classes)]


def resource_keys(layout: StructLayout) -> list[ArrayKey]:
    """The keys of a resource's fields, and then of each container."""
    items = [ArrayKey("items", layout.cls, name=path) for path in container_leaves(layout)]
    return [ArrayKey("resource", layout.cls), *items]


def channel_keys(cls: type, readers: Iterable[str]) -> list[ArrayKey]:
    """The keys of a channel's count and events, and then of each reader."""
    return [ArrayKey("count", cls), ArrayKey("events", cls), *(ArrayKey("unseen", cls, name=name) for name in readers)]


class ArrayChange(NamedTuple):
    """An edit of an array: keep its first `kept` items, overwrite `rows` with the first of `items`, append the rest."""

    key: ArrayKey
    items: ByteRows | None = None  # None: the array is gone
    kept: int = 0
    rows: NDArray[np.int64] = np.empty(0, np.int64)

    def apply(self, arrays: SerialisedState) -> None:
        if self.items is None:
            arrays.pop(self.key, None)
            return
        old = arrays.get(self.key, self.items[:0])
        arrays[self.key] = np.concatenate([old[: self.kept], self.items[len(self.rows) :]])
        arrays[self.key][self.rows] = self.items[: len(self.rows)]


def serialise(state: WorldState) -> SerialisedState:
    """It leaves out what is still as the simulation built it from its level and content."""
    captured = capture_state(state, copy=False)
    arrays = _masked_copies(_entity_arrays(captured))
    for resource in captured.resources:
        arrays |= _masked_copies(_resource_arrays(resource))
    for channel in captured.channels:
        arrays |= _masked_copies(_channel_arrays(channel))
    return arrays


def serialise_resource(resource: Resource) -> SerialisedState:
    return {} if resource.is_scratch else _masked_copies(_resource_arrays(capture_resource(resource)))


def serialise_channel(channel: EventChannel) -> SerialisedState:
    return _masked_copies(_channel_arrays(capture_channel(channel, copy=False))) if channel.marks[1] else {}


def _masked_copies(arrays: Iterable[tuple[ArrayKey, Memory]]) -> SerialisedState:
    """Copies, with padding and addresses cleared."""
    masked = {}
    for key, data in arrays:
        layout = key.layout
        masked[key] = np.frombuffer(data, np.uint8).reshape(-1, layout.size) & layout.mask
    return masked


def _entity_arrays(state: StateCapture) -> Iterator[tuple[ArrayKey, Memory]]:
    yield SLOTS, _word_array(len(state.slots))
    yield FREE, state.free
    for table in state.tables:
        keys = table_keys([layout.cls for layout in table.columns])
        yield from zip(keys, (table.ids, *table.columns.values()), strict=True)


def _resource_arrays(resource: ResourceCapture) -> Iterator[tuple[ArrayKey, Memory]]:
    layout, value, _, is_table = resource
    baseline = value.baseline if is_table else None  # only what differs from it is state
    fields_key, *item_keys = resource_keys(layout)
    if baseline is None or values_differ(layout, value.fields, baseline.fields):
        yield fields_key, value.fields
    buffer = 0
    for key, leaf in zip(item_keys, container_leaves(layout).values(), strict=True):
        if leaf.is_buffer:
            if baseline is None or value.buffers[buffer] != baseline.buffers[buffer]:
                yield key, value.buffers[buffer]
            buffer += 1
            continue
        span = value.fields[leaf.bytes]
        is_replaced = span != (value.baseline.fields[leaf.bytes] if value.baseline else bytes(len(span)))
        if is_replaced and (baseline is None or not container_leaves(leaf.item)):
            address, length = leaf.layout.packer.unpack(span)
            yield key, MEMORY[address : address + length * leaf.item.size] if length else b""


def _channel_arrays(channel: ChannelCapture) -> Iterator[tuple[ArrayKey, Memory]]:
    cursors = channel.unread_cursors()
    if channel.held_from < channel.end:
        cursors[NEXT_RUN] = channel.held_from
    count_key, events_key, *reader_keys = channel_keys(channel.layout.cls, cursors)
    yield count_key, _word_array(channel.end)
    if cursors:
        yield events_key, channel.data_since(cursors.values())
    for key in reader_keys:
        yield key, _word_array(channel.end - cursors[key.name])


def _word_array(value: int) -> NDArray[np.int64]:
    return np.array([value], np.int64)


def deserialise(state: WorldState, arrays: SerialisedState) -> None:
    """Replace a world's state. An impossible one raises, and leaves the world unfit for use."""
    _load_entities(state.storage, arrays)
    for cls in dict.fromkeys([*state.resources, *(key.cls for key in arrays if key.kind in _RESOURCE_KINDS)]):
        _load_resource(state, cls, arrays)
    for cls in dict.fromkeys([*state.channels, *(key.cls for key in arrays if key.kind == "count")]):
        _load_channel(state.channels.of(require_layout(cls, "event")), arrays)


def apply_changes(state: WorldState, changes: Iterable[ArrayChange]) -> None:
    """Do as `deserialise` would with the changed arrays, in a time that goes by what is changed."""
    of_entities: list[ArrayChange] = []
    by_class: dict[type, list[ArrayChange]] = {}
    for change in changes:
        (of_entities if change.key.kind in _ENTITY_KINDS else by_class.setdefault(change.key.cls, [])).append(change)
    if not _overwrite_rows(state.storage, of_entities):
        before = _masked_copies(_entity_arrays(capture_entities(state.storage, copy=False)))
        _load_entities(state.storage, _with_changes(before, of_entities))
    for cls, own in by_class.items():
        if own[0].key.kind in _RESOURCE_KINDS:
            before = serialise_resource(state.resources[cls]) if cls in state.resources else {}
            _load_resource(state, cls, _with_changes(before, own))
        else:
            channel = state.channels.of(require_layout(cls, "event"))
            _load_channel(channel, _with_changes(serialise_channel(channel), own))


def _with_changes(arrays: SerialisedState, changes: list[ArrayChange]) -> SerialisedState:
    for change in changes:
        change.apply(arrays)
    return arrays


def _overwrite_rows(storage: Storage, changes: list[ArrayChange]) -> bool:
    """Apply changes in place. False, with nothing done, unless they leave every entity and link where it is."""
    writes = []
    for key, items, kept, rows in changes:
        if key.kind != "column" or items is None or storage.number_of(key.cls) in storage.relations:
            return False
        table = storage.table_for(frozenset(map(storage.number_of, key.table)))
        if kept != len(table) or len(items) != len(rows):
            return False
        writes.append((table.columns[storage.number_of(key.cls)][:kept], rows, items))
    for column, rows, items in writes:
        column.view(np.uint8).reshape(-1, column.itemsize)[rows] = items
    return True


def _read_words(arrays: SerialisedState, key: ArrayKey) -> NDArray[np.int64]:
    return arrays[key].reshape(-1).view(np.int64) if key in arrays else _word_array(0)


def _load_entities(storage: Storage, arrays: SerialisedState) -> None:
    entities = storage.entities
    used = int(_read_words(arrays, SLOTS)[0])
    free = arrays[FREE].reshape(-1).view(np.int64)
    tables = {key.table: _read_words(arrays, key) for key in arrays if key.kind == "ids"}
    every_id = np.concatenate([free, *tables.values()])
    slots = every_id & INDEX_MASK
    is_plausible = len(slots) < used <= len(slots) + MAX_RETIRED_SLOTS
    if not is_plausible or ((every_id < 0) | (slots == 0) | (slots >= used)).any():
        raise InvariantError("An entity has an id that was never given out.")
    if len(slots) and np.bincount(slots).max() > 1:
        raise InvariantError("Two entities share a slot.")
    entities.ensure_capacity(used)
    entities.ids[:] = VACANT
    entities.free[: len(free)] = free
    entities.counts[SLOTS_USED] = used
    entities.counts[FREE_COUNT] = len(free)
    for table in storage.tables:
        table.set_length(0)
    for members, ids in tables.items():
        table = storage.table_for(frozenset(map(storage.number_of, members)))
        table.append_many(ids, entities)
        for key in table_keys(list(members))[1:]:
            rows = table.columns[storage.number_of(key.cls)][: len(ids)]
            rows.view(np.uint8)[:] = arrays[key].reshape(rows.nbytes)
    mark_targets(storage)


def _load_resource(state: WorldState, cls: type, arrays: SerialisedState) -> None:
    """Whatever part of it the arrays lack is as it was built."""
    layout = require_layout(cls, "resource")
    present = state.resources.get(cls)
    if present and present.is_scratch:
        return
    fields_key, *item_keys = resource_keys(layout)
    if not any(key in arrays for key in (fields_key, *item_keys)):
        if present:
            state.resources.reset(present)
        return
    base = (present and present.baseline) or ResourceValue(bytes(layout.size), (), (b"",) * len(layout.buffer_leaves))
    plain = np.frombuffer(base.fields, np.uint8)
    if fields_key in arrays:
        plain = np.where(layout.mask, arrays[fields_key].reshape(layout.size), plain)
    fields = bytearray(plain)
    span_targets = list(base.arrays)
    buffers: list[bytes] = []
    for key, leaf in zip(item_keys, container_leaves(layout).values(), strict=True):
        items = (arrays[key] & leaf.item.mask).tobytes() if key in arrays else None
        if leaf.is_buffer:
            buffers.append(base.buffers[len(buffers)] if items is None else items)
        elif items is not None:
            fields[leaf.bytes] = leaf.layout.pack(np.frombuffer(items, leaf.item.dtype), span_targets)
    state.resources.put(layout, ResourceValue(bytes(fields), tuple(span_targets), tuple(buffers)))


def _load_channel(channel: EventChannel, arrays: SerialisedState) -> None:
    cls = channel.layout.cls
    marks = channel.marks
    count_key, events_key = channel_keys(cls, ())
    end = int(_read_words(arrays, count_key)[0])
    if not (end or marks[1]):  # none was ever sent, as in most
        return
    events = arrays.get(events_key, np.empty(0, np.uint8))
    unread = {key.name: int(_read_words(arrays, key)[0]) for key in arrays if key.kind == "unseen" and key.cls is cls}
    if not len(events) <= end < 2**61 or not all(0 <= count <= len(events) for count in unread.values()):
        raise InvariantError(f"The count of {cls.__name__} events does not match what is stored.")
    channel.set_retained_bytes(events.tobytes())
    marks[0] = end - len(events)
    marks[1] = marks[2] = marks[3] = end
    channel.held_from = end - unread.pop(NEXT_RUN) if NEXT_RUN in unread else NEVER
    for cursor in channel.cursors.values():
        cursor[0] = end
    for name, cursor in channel.saved_cursors().items():
        cursor[0] = end - unread.pop(name, 0)
    channel.pending_cursors = {name: end - count for name, count in unread.items()}


def find_first_difference(one: SerialisedState, other: SerialisedState) -> str | None:
    """Where two states first differ, in words; entities come before resources and events."""
    for key in one | other:
        if key not in one or key not in other or one[key].shape != other[key].shape:
            counts = [len(arrays.get(key, ())) for arrays in (one, other)]
            return f"{_describe_key(key)}: {counts[0]} items one time and {counts[1]} the other"
        rows, offsets = np.nonzero(one[key] != other[key])
        if len(rows):
            row = int(rows[0])
            leaf = next(each for each in value_leaves(key.layout) if each.bytes.start <= offsets[0] < each.bytes.stop)
            values = [leaf.values_in(arrays[key])[row].tolist() for arrays in (one, other)]
            shown = [each[0] if len(each) == 1 else each for each in values]
            ids = _read_words(one, ArrayKey("ids", None, key.table))
            where = f"entity {ids[row]}" if key.kind == "column" else f"item {row}"
            field = f"{_describe_key(key)}.{leaf.path}" if leaf.path else _describe_key(key)
            return f"{where}, {field}: {shown[0]} one time and {shown[1]} the other"
    return None


def _describe_key(key: ArrayKey) -> str:
    if key.kind == "ids":
        return f"the entities with ({', '.join(sorted(cls.__name__ for cls in key.table))})"
    if key.cls is None:
        return "the ids to give out"
    name = f"{key.cls.__name__}.{key.name}" if key.kind == "items" else key.cls.__name__
    return f"the {name} events" if key.kind in ("count", "unseen") else name
