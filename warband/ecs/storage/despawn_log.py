"""The last components of despawned entities, kept for a host that mirrors them. They are not state."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray

from warband.ecs.declarations import Entity
from warband.ecs.storage.directory import Directory
from warband.ecs.storage.entities import Ids
from warband.kernel import EMPTY, Buffer, Mut, Span, jit, local, native, struct, u8
from warband.kernel.primitives import address_of, move_bytes


@struct
class LastComponent:
    """One component of a despawned entity."""

    entity: Entity
    number: int
    offset: int  # of its value, in `DespawnBuffers.values`


@struct
class DespawnBuffers:
    """A despawn log, as compiled code sees it."""

    is_recording: bool = False
    components: Buffer[LastComponent] = EMPTY
    values: Buffer[u8] = EMPTY

    @jit
    def record(self: Mut["DespawnBuffers"], directory: Directory, entity: Entity) -> None:
        if not (self.is_recording and directory.is_alive(entity)):
            return
        slot = directory.slot_of(entity)
        for number in directory.tables[slot.table].components:
            size = directory.components[number].size
            offset = len(self.values)
            self.components.append(LastComponent(entity, number, offset))
            self.values.set_length(offset + size)
            source = directory.column(slot.table, number) + slot.row * size
            move_bytes(address_of(self.values.items) + offset, source, size)


@native
def record_despawns(buffers: Mut[DespawnBuffers], directory: Directory, ids: Span[Entity]) -> None:
    for entity in ids:
        buffers.record(directory, entity)


class DespawnLog:
    """The components of the entities that were despawned during the latest `recording`."""

    def __init__(self, directory: Directory) -> None:
        self._directory = directory
        self.buffers = local(DespawnBuffers())
        self._is_recording = False  # quicker to read than that of the buffers

    @contextmanager
    def recording(self) -> Iterator[None]:
        record_despawns.prepare()  # at the start of a game, and not in the middle
        buffers = self.buffers
        if len(buffers.components):
            buffers.components.clear()
            buffers.values.clear()
        buffers.is_recording = self._is_recording = True
        try:
            yield
        finally:
            buffers.is_recording = self._is_recording = False

    def record(self, entities: int | np.integer | Ids) -> None:
        """Call it before they are despawned."""
        if self._is_recording:
            record_despawns(self.buffers, self._directory, np.array(entities, np.int64, ndmin=1))

    def read(self, number: int, dtype: np.dtype[np.void]) -> tuple[Ids, NDArray[np.void]]:
        """The entities that had a component, and its last value for each."""
        components = np.asarray(self.buffers.components)
        components = components[components["number"] == number]
        values = np.asarray(self.buffers.values)[components["offset"][:, None] + np.arange(dtype.itemsize)]
        return components["entity"], values.reshape(-1).view(dtype)
