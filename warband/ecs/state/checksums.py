"""The checksum of a world's state.

It covers values only: not padding, spare capacity, unused slots, addresses, or the order of types' first use.
"""

import hashlib
from collections.abc import Iterator
from functools import cache

import numpy as np

from warband.ecs.reflection import Memory, clear_unused_slots, container_leaves, fixed_lists
from warband.ecs.state.capture import ResourceCapture, StateCapture, WorldState, capture_state
from warband.ecs.storage.resources import values_differ
from warband.ecs.storage.tables import NameOf
from warband.kernel.annotations import layout_of
from warband.kernel.layout import Layout


def checksum(state: WorldState) -> str:
    digest = hashlib.sha256()
    for label, layout, data in _labelled_arrays(capture_state(state, copy=False), state.storage.name_of):
        items = np.frombuffer(data, np.uint8).reshape(-1, layout.size)
        digest.update(f"{label} {len(items)};".encode())
        if len(items):
            if _has_spare_bytes(layout):
                items = items & layout.mask
                clear_unused_slots(layout, items)
            digest.update(items.data)
    return digest.hexdigest()[:16]


def _labelled_arrays(state: StateCapture, name_of: NameOf) -> Iterator[tuple[object, Layout, Memory]]:
    """The label, the item's layout and the memory of each array to hash, in order.

    Only here do the names of types enter a checksum, as its labels and as its order. `name_of` is asked about
    components, resources, events, the ids' `i64`, and each buffer, whose name holds its item's: `Buffer[Hit]`.
    """
    id_layout = layout_of(int)
    yield len(state.slots), id_layout, state.free
    for table in state.tables:
        columns = [(id_layout, table.ids), *table.columns.items()]
        for layout, column in sorted(columns, key=lambda each: name_of(each[0])):
            yield name_of(layout), layout, column
    for resource in sorted(state.resources, key=lambda each: name_of(each.layout)):
        if not _is_default(resource):
            yield name_of(resource.layout), resource.layout, resource.value.fields
            buffers = [each for each in container_leaves(resource.layout).values() if each.is_buffer]
            for buffer, data in zip(buffers, resource.value.buffers, strict=True):
                yield name_of(buffer.layout), buffer.item, data
    for channel in sorted(state.channels, key=lambda each: name_of(each.layout)):
        cursors = sorted(channel.unread_cursors().values())
        yield (name_of(channel.layout), cursors), channel.layout, channel.data_since(cursors)


@cache
def _has_spare_bytes(layout: Layout) -> bool:
    return not layout.mask.all() or bool(fixed_lists(layout))


def _is_default(resource: ResourceCapture) -> bool:
    """Such a resource hashes like one that nothing has asked for yet."""
    layout, value, default, _ = resource
    return default is not None and not any(value.buffers) and not values_differ(layout, value.fields, default.fields)
