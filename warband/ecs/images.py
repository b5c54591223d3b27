"""An image is a world's state as named arrays of plain values: no addresses, no padding, no numbering of its own.

Images are what files hold, and what is compared to find where two states differ.
"""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from warband.ecs.channels import NEVER, Channel
from warband.ecs.declarations import declared
from warband.ecs.directory import FREE_COUNT, INDEX_MASK, SLOTS_USED, VACANT
from warband.ecs.relations import mark_targets
from warband.ecs.resources import Resource, ResourceState
from warband.ecs.snapshots import State, differ
from warband.ecs.storage import Storage
from warband.ecs.tables import Table
from warband.errors import InvariantError
from warband.kernel.annotations import layout_of
from warband.kernel.layout import ArrayLayout, Layout, SpanLayout

MOST_RETIRED_SLOTS = 2**20  # each takes two thousand million despawns
NEXT_RUN = "(the next run)"  # in place of a reader's name, for the events that are held for it

Bytes = NDArray[np.uint8]  # a row for each item


class Key(NamedTuple):
    """`kind` is: slots, free; ids, column (of a table); resource, items (of a field); count, events, unseen; prefab."""

    kind: str
    cls: Any = None
    table: frozenset[type] = frozenset()
    name: str = ""  # the path of a resource's field, or a system that has events yet to see

    @property
    def layout(self) -> Layout:
        if self.kind == "items":
            return item_of(containers(layout_of(self.cls))[self.name][1])
        return layout_of(self.cls if self.kind in ("column", "resource", "events", "prefab") else int)


Image = dict[Key, Bytes]

_OF_ENTITIES, _OF_RESOURCES = ("slots", "free", "ids", "column"), ("resource", "items")


class Change(NamedTuple):
    """To one array: keep its first `kept` items, overwrite those at `rows` with the first of `items`, add the rest."""

    key: Key
    items: Bytes | None = None  # None: the array is gone
    kept: int = 0
    rows: NDArray[np.int64] = np.empty(0, np.int64)

    def apply(self, image: Image) -> None:
        if self.items is None:
            image.pop(self.key, None)
            return
        old = image.get(self.key, self.items[:0])
        image[self.key] = np.concatenate([old[: self.kept], self.items[len(self.rows) :]])
        image[self.key][self.rows] = self.items[: len(self.rows)]


def named_leaves(layout: Any, path: str = "", offset: int = 0) -> Iterator[tuple[str, int, Any]]:
    """The path, offset and layout of each number, array of numbers, span and buffer in a type."""
    if isinstance(layout, ArrayLayout) and layout.leaves()[0][1] is not layout:
        for index in range(layout.length):
            yield from named_leaves(layout.item, f"{path}[{index}]", offset + index * layout.item.size)
    elif hasattr(layout, "fields") and not hasattr(layout, "guard"):
        for field in layout.fields:
            yield from named_leaves(field.layout, f"{path}.{field.name}".lstrip("."), offset + field.offset)
    else:
        yield path, offset, layout


def is_container(leaf: Layout) -> bool:
    return isinstance(leaf, SpanLayout) or hasattr(leaf, "guard")


@cache
def containers(layout: Layout) -> dict[str, tuple[int, Any]]:
    return {path: (offset, leaf) for path, offset, leaf in named_leaves(layout) if is_container(leaf)}


def item_of(container: Any) -> Layout:
    item: Layout = (container if isinstance(container, SpanLayout) else container.fields[0].layout).item
    return item


def is_flat(container: Any) -> bool:
    return not containers(item_of(container))


def image_of(state: State) -> Image:
    """It leaves out scratch resources, and what is still as the simulation built it from its level and content."""
    image = _masked(_entity_arrays(state.storage))
    for resource in state.resources.values():
        image |= resource_image(resource)
    for channel in state.channels.values():
        image |= channel_image(channel)
    return image


def resource_image(resource: Resource) -> Image:
    return {} if resource.is_scratch else _masked(_resource_arrays(resource))


def channel_image(channel: Channel) -> Image:
    return _masked(_channel_arrays(channel))


def _masked(arrays: Iterable[tuple[Key, Any]]) -> Image:
    image: Image = {}
    for key, data in arrays:
        layout = key.layout
        image[key] = np.frombuffer(data, np.uint8).reshape(-1, layout.size) & layout.mask
    return image


def table_keys(table: Table) -> Iterator[tuple[int, Key]]:
    """For each column, with the number of its component."""
    members = frozenset(table.layouts[number].cls for number in table.components)
    for number, layout in table.layouts.items():
        yield number, Key("column", layout.cls, members) if number else Key("ids", None, members)


def _entity_arrays(storage: Storage) -> Iterator[tuple[Key, Any]]:
    entities = storage.entities
    yield Key("slots"), _word(entities.counts[SLOTS_USED])
    yield Key("free"), entities.free[: entities.counts[FREE_COUNT]]
    for table in filter(len, storage.ranked):
        yield from ((key, table.columns[number][: len(table)]) for number, key in table_keys(table))


def _resource_arrays(resource: Resource) -> Iterator[tuple[Key, Any]]:
    layout, now, built = resource.layout, resource.state(), resource.built
    table = built if resource.is_table else None
    if table is None or differ(layout, now.fields, table.fields):
        yield Key("resource", layout.cls), now.fields
    buffers = iter(range(len(now.buffers)))
    for path, (offset, leaf) in containers(layout).items():
        key, words = Key("items", layout.cls, name=path), slice(offset, offset + leaf.size)
        if not isinstance(leaf, SpanLayout):
            at = next(buffers)
            if table is None or now.buffers[at] != table.buffers[at]:
                yield key, now.buffers[at]
        elif now.fields[words] != (built.fields[words] if built else bytes(leaf.size)) and (not table or is_flat(leaf)):
            yield key, np.asarray(leaf.read(resource.accessor._address + offset, None))


def _channel_arrays(channel: Channel) -> Iterator[tuple[Key, Any]]:
    cls, end = channel.layout.cls, channel.marks[1]
    if end:
        cursors = {name: at for name, cursor in channel.saved_cursors().items() if (at := cursor.item()) < end}
        cursors |= {NEXT_RUN: channel.held_from} if channel.held_from < end else {}
        yield Key("count", cls), _word(end)
        if cursors:
            yield Key("events", cls), channel.since(min(cursors.values()))
        yield from ((Key("unseen", cls, name=name), _word(end - cursor)) for name, cursor in cursors.items())


def _word(value: int) -> NDArray[np.int64]:
    return np.array([value], np.int64)


def install(state: State, image: Image) -> None:
    """Make a world's state that of an image. An impossible one raises, and leaves the world unfit for use."""
    _install_entities(state.storage, image)
    for cls in dict.fromkeys([*state.resources, *(key.cls for key in image if key.kind in _OF_RESOURCES)]):
        _install_resource(state, cls, image)
    for cls in dict.fromkeys([*state.channels, *(key.cls for key in image if key.kind == "count")]):
        _install_channel(state.channels.of(declared(cls, "event")), image)


def apply_changes(state: State, changes: Iterable[Change]) -> None:
    """As `install` would with the changed image, in a time that goes by what is changed."""
    of_entities: list[Change] = []
    by_class: dict[type, list[Change]] = {}
    for change in changes:
        (of_entities if change.key.kind in _OF_ENTITIES else by_class.setdefault(change.key.cls, [])).append(change)
    if not _overwrite_rows(state.storage, of_entities):
        _install_entities(state.storage, _changed(_masked(_entity_arrays(state.storage)), of_entities))
    for cls, own in by_class.items():
        if own[0].key.kind in _OF_RESOURCES:
            before = resource_image(state.resources[cls]) if cls in state.resources else {}
            _install_resource(state, cls, _changed(before, own))
        else:
            channel = state.channels.of(declared(cls, "event"))
            _install_channel(channel, _changed(channel_image(channel), own))


def _changed(image: Image, changes: list[Change]) -> Image:
    for change in changes:
        change.apply(image)
    return image


def _overwrite_rows(storage: Storage, changes: list[Change]) -> bool:
    """False, with nothing done, unless the changes leave every entity and link where it is."""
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


def _words(image: Image, key: Key) -> NDArray[np.int64]:
    return image[key].reshape(-1).view(np.int64) if key in image else _word(0)


def _install_entities(storage: Storage, image: Image) -> None:
    entities, used, free = (
        storage.entities,
        int(_words(image, Key("slots"))[0]),
        image[Key("free")].reshape(-1).view(np.int64),
    )
    tables = {key.table: _words(image, key) for key in image if key.kind == "ids"}
    every_id = np.concatenate([free, *tables.values()])
    slots = every_id & INDEX_MASK
    if (
        not len(slots) < used <= len(slots) + MOST_RETIRED_SLOTS
        or ((every_id < 0) | (slots == 0) | (slots >= used)).any()
    ):
        raise InvariantError("An entity has an id that was never given out.")
    if len(slots) and np.bincount(slots).max() > 1:
        raise InvariantError("Two entities share a slot.")
    entities.make_room(used)
    entities.ids[:] = VACANT
    entities.free[: len(free)] = free
    entities.counts[SLOTS_USED], entities.counts[FREE_COUNT] = used, len(free)
    for table in storage.tables:
        table.set_length(0)
    for members, ids in tables.items():
        table = storage.table_for(frozenset(map(storage.number_of, members)))
        table.append_many(ids, entities)
        for cls in members:
            rows = table.columns[storage.number_of(cls)][: len(ids)]
            rows.view(np.uint8)[:] = image[Key("column", cls, members)].reshape(rows.nbytes)
    mark_targets(storage)


def _install_resource(state: State, cls: type, image: Image) -> None:
    """What the image lacks of it is as it was built."""
    layout, present = declared(cls, "resource"), state.resources.get(cls)
    if present and present.is_scratch:
        return
    keys = [Key("resource", cls), *(Key("items", cls, name=path) for path in containers(layout))]
    if not any(key in image for key in keys):
        if present:
            state.resources.reset(present)
        return
    base = (present and present.built) or ResourceState(bytes(layout.size), (), (b"",) * len(layout.owning_leaves))
    plain = np.frombuffer(base.fields, np.uint8)
    if keys[0] in image:
        plain = np.where(layout.mask, image[keys[0]].reshape(layout.size), plain)
    fields, arrays, buffers = bytearray(plain), list(base.arrays), list[bytes]()
    for key, (offset, leaf) in zip(keys[1:], containers(layout).values(), strict=True):
        item = item_of(leaf)
        items = (image[key] & item.mask).tobytes() if key in image else None
        if not isinstance(leaf, SpanLayout):
            buffers.append(base.buffers[len(buffers)] if items is None else items)
        elif items is not None:
            fields[offset : offset + leaf.size] = leaf.pack(np.frombuffer(items, item.dtype), arrays)
    state.resources.put(layout, ResourceState(bytes(fields), tuple(arrays), tuple(buffers)))


def _install_channel(channel: Channel, image: Image) -> None:
    cls, marks = channel.layout.cls, channel.marks
    end = int(_words(image, Key("count", cls))[0])
    if not (end or marks[1]):  # none was ever sent, as in most
        return
    events = image.get(Key("events", cls), np.empty(0, np.uint8))
    unseen = {key.name: int(_words(image, key)[0]) for key in image if key.kind == "unseen" and key.cls is cls}
    if not len(events) <= end < 2**61 or not all(0 <= count <= len(events) for count in unseen.values()):
        raise InvariantError(f"The count of {cls.__name__} events does not match what is stored.")
    channel.keep(events.tobytes())
    marks[0], marks[1], marks[2], marks[3] = end - len(events), end, end, end
    channel.held_from = end - unseen.pop(NEXT_RUN) if NEXT_RUN in unseen else NEVER
    for cursor in channel.cursors.values():
        cursor[0] = end
    for name, cursor in channel.saved_cursors().items():
        cursor[0] = end - unseen.pop(name, 0)
    channel.unclaimed = {name: end - count for name, count in unseen.items()}


def first_difference(one: Image, other: Image) -> str | None:
    """Where two images differ, in words; entities come before resources and events."""
    for key in one | other:
        if key not in one or key not in other or one[key].shape != other[key].shape:
            counts = [len(image.get(key, ())) for image in (one, other)]
            return f"{_subject(key)}: {counts[0]} items one time and {counts[1]} the other"
        rows, bytes_ = np.nonzero(one[key] != other[key])
        if len(rows):
            row, at = int(rows[0]), int(bytes_[0])
            path, offset, leaf = next(
                each for each in named_leaves(key.layout) if each[1] <= at < each[1] + each[2].size
            )
            values = [
                image[key][row, offset : offset + leaf.size].view(leaf.dtype.base).tolist() for image in (one, other)
            ]
            shown = [each[0] if len(each) == 1 else each for each in values]
            where = f"entity {_words(one, Key('ids', None, key.table))[row]}" if key.kind == "column" else f"item {row}"
            return f"{where}, {_subject(key)}{'.' if path else ''}{path}: {shown[0]} one time and {shown[1]} the other"
    return None


def _subject(key: Key) -> str:
    if key.kind == "ids":
        return f"the entities with ({', '.join(sorted(cls.__name__ for cls in key.table))})"
    if key.cls is None:
        return "the ids to give out"
    name = f"{key.cls.__name__}.{key.name}" if key.kind == "items" else key.cls.__name__
    return f"the {name} events" if key.kind in ("count", "unseen") else name
