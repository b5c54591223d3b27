"""An image is a world's state as named arrays of plain values: no addresses, no padding, no numbering of its own.

Images are what files hold, and what is compared to find where two states differ.
"""

from collections import Counter
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from warband.ecs.channels import Channel, refill
from warband.ecs.declarations import declared
from warband.ecs.directory import FREE_COUNT, INDEX_MASK, SLOTS_USED, VACANT
from warband.ecs.resources import ResourceState
from warband.ecs.snapshots import State
from warband.ecs.storage import Storage
from warband.errors import InvariantError
from warband.kernel.annotations import layout_of
from warband.kernel.layout import ArrayLayout, Layout, SpanLayout
from warband.kernel.span import MEMORY

MOST_RETIRED_SLOTS = 2**20  # each takes two thousand million despawns

Bytes = NDArray[np.uint8]  # a row for each item


class Key(NamedTuple):
    """`kind` is: slots, free; ids, column (of a table); resource, items (of its field); count, events, unseen."""

    kind: str
    cls: Any = None
    table: frozenset[type] = frozenset()
    name: str = ""  # the path of a resource's field, or a system that has events yet to see

    @property
    def layout(self) -> Layout:
        if self.kind == "items":
            return item_of(containers(layout_of(self.cls))[self.name][1])
        return layout_of(self.cls if self.kind in ("column", "resource", "events") else int)


Image = dict[Key, Bytes]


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


def containers(layout: Layout) -> dict[str, tuple[int, Any]]:
    return {path: (offset, leaf) for path, offset, leaf in named_leaves(layout) if is_container(leaf)}


def item_of(container: Any) -> Layout:
    item: Layout = (container if isinstance(container, SpanLayout) else container.fields[0].layout).item
    return item


def resources_with_spans(state: State) -> frozenset[type]:
    leaves = {cls: resource.layout.leaves() for cls, resource in state.resources.items()}
    return frozenset(cls for cls, each in leaves.items() if any(isinstance(leaf, SpanLayout) for _, leaf in each))


def image_of(state: State, left_out: Collection[type] = ()) -> Image:
    """Scratch resources are never in it, nor those that are `left_out`."""
    image: Image = {}
    for key, data in _arrays(state, left_out):
        image[key] = np.frombuffer(data, np.uint8).reshape(-1, key.layout.size) & key.layout.mask
    return image


def _arrays(state: State, left_out: Collection[type]) -> Iterator[tuple[Key, Any]]:
    storage, entities = state.storage, state.storage.entities
    classes = {number: cls for cls, number in storage.numbers.items()}
    yield Key("slots"), _word(entities.counts[SLOTS_USED])
    yield Key("free"), entities.free[: entities.counts[FREE_COUNT]]
    for table in filter(len, storage.ranked):
        members = frozenset(classes[number] for number in table.components)
        for number, column in table.columns.items():
            yield Key("column" if number else "ids", classes.get(number), members), column[: len(table)]
    for cls, resource in state.resources.items():
        if not resource.is_scratch and cls not in left_out:
            address = resource.accessor._address
            yield Key("resource", cls), MEMORY[address : address + resource.layout.size]
            for path, (offset, leaf) in containers(resource.layout).items():
                yield Key("items", cls, name=path), np.asarray(leaf.read(address + offset, None))
    for cls, channel in state.channels.items():
        if end := channel.log.end:
            cursors = {name: int(cursor[0]) for name, cursor in _named_cursors(channel) if cursor[0] < end}
            yield Key("count", cls), _word(end)
            if cursors:
                yield Key("events", cls), channel.since(min(cursors.values()))
            yield from ((Key("unseen", cls, name=name), _word(end - cursor)) for name, cursor in cursors.items())


def _word(value: int) -> NDArray[np.int64]:
    return np.array([value], np.int64)


def _named_cursors(channel: Channel) -> Iterator[tuple[str, NDArray[np.int64]]]:
    met: Counter[str] = Counter()
    for reader, cursor in channel.cursors.items():
        met[reader.name] += 1
        yield reader.name if met[reader.name] == 1 else f"{reader.name} #{met[reader.name]}", cursor


def install(state: State, image: Image) -> None:
    """Make a world's state that of an image. An impossible one raises, and leaves the world unfit for use."""
    _install_entities(state.storage, image)
    for key, data in image.items():
        if key.kind == "resource":
            _install_resource(state, key.cls, data, image)
        elif key.kind == "count":
            state.channels.of(declared(key.cls, "event"))
    for cls, channel in state.channels.items():
        _install_channel(channel, cls, image)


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


def _install_resource(state: State, cls: type, data: Bytes, image: Image) -> None:
    layout = declared(cls, "resource")
    fields, buffers, arrays = bytearray(data.reshape(layout.size) & layout.mask), [], list[Any]()
    for path, (offset, leaf) in containers(layout).items():
        item = item_of(leaf)
        items = image.get(Key("items", cls, name=path), np.empty((0, item.size), np.uint8)) & item.mask
        if isinstance(leaf, SpanLayout):
            fields[offset : offset + leaf.size] = leaf.pack(np.frombuffer(items.tobytes(), item.dtype), arrays)
        else:
            buffers.append(items.tobytes())
    state.resources.put(layout, ResourceState(bytes(fields), tuple(arrays), tuple(buffers)))


def _install_channel(channel: Channel, cls: type, image: Image) -> None:
    log, end = channel.log, int(_words(image, Key("count", cls))[0])
    events = image.get(Key("events", cls), np.empty(0, np.uint8))
    unseen = {name: int(_words(image, Key("unseen", cls, name=name))[0]) for name, _ in _named_cursors(channel)}
    if not len(events) <= end < 2**61 or not all(0 <= count <= len(events) for count in unseen.values()):
        raise InvariantError(f"The count of {cls.__name__} events does not match what is stored.")
    refill(log.data, events.tobytes())
    log.first, log.end, log.run_start, log.tick_start = end - len(events), end, end, end
    for name, cursor in _named_cursors(channel):
        cursor[0] = end - unseen[name]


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
