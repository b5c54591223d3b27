"""A resource's memory. It stays at one address for the life of its world, so systems are bound to it once."""

import dataclasses
from typing import NamedTuple

import numpy as np

from warband.ecs.storage.spans import byte_reader, refill_buffer
from warband.errors import UsageError
from warband.kernel.span import MEMORY
from warband.kernel.struct_layout import StructLayout


class ResourceValue(NamedTuple):
    """A copy of a resource's value."""

    fields: bytes
    arrays: tuple[object, ...]  # what its spans point into
    buffers: tuple[bytes, ...]
    baseline: "ResourceValue | None" = None  # `Resource.baseline`, which a reload changes


def pack_resource(layout: StructLayout, value: object) -> ResourceValue:
    arrays: list[object] = []
    return ResourceValue(layout.pack(value, arrays), tuple(arrays), (b"",) * len(layout.buffer_leaves))


def default_value(layout: StructLayout) -> ResourceValue | None:
    complete = all(field.default is not dataclasses.MISSING for field in layout.fields)
    return pack_resource(layout, layout.cls()) if complete else None


def values_differ(layout: StructLayout, one: bytes, other: bytes) -> bool:
    """Whether two packed structs differ in a plain value."""
    return one != other and (int.from_bytes(one) ^ int.from_bytes(other)) & int.from_bytes(layout.mask.data) != 0


class Resource:
    """One resource of a world."""

    def __init__(self, layout: StructLayout, value: ResourceValue) -> None:
        self.layout = layout
        self.is_scratch = vars(layout.cls)["__scratch__"]
        self.default = default_value(layout)
        self.baseline: ResourceValue | None = None  # as a simulation built it from its level and content
        self.is_table = False  # it is built again on a reload, and is state only where it differs from that
        self.accessor = layout.allocate(np.zeros((), layout.dtype)[()])
        self._memory = MEMORY[self.accessor._address : self.accessor._address + layout.size]
        self.buffers = [(at, leaf.read(self.accessor._address + at, None)) for at, leaf in layout.buffer_leaves]
        self._readers = [byte_reader(buffer) for _, buffer in self.buffers]
        self.restore(value)

    @property
    def arrays(self) -> tuple[object, ...]:
        arrays: tuple[object, ...] = self.accessor._owner.targets
        return arrays

    def copy_value(self) -> ResourceValue:
        buffers = tuple([read() for read in self._readers])
        return ResourceValue(bytes(self._memory), self.arrays, buffers, self.baseline)

    def mark_baseline(self) -> None:
        self.baseline = self.copy_value()._replace(baseline=None)

    def restore(self, value: ResourceValue) -> None:
        fields = bytearray(value.fields)
        for (at, buffer), data in zip(self.buffers, value.buffers, strict=True):
            refill_buffer(buffer, data)
            fields[at : at + buffer._layout.size] = self._memory[at : at + buffer._layout.size]
        self._memory[:] = fields
        self.accessor._owner.targets = value.arrays
        self.baseline = value.baseline or self.baseline


class Resources(dict[type, Resource]):
    """A world's resources, by class."""

    removal_count = 0  # systems that were bound before a removal must be bound again

    def of(self, layout: StructLayout) -> Resource:
        """The resource of a layout. One whose fields all have defaults is made when it is first asked for."""
        if layout.cls not in self:
            value = default_value(layout)
            if value is None:
                raise UsageError(f"The world has no {layout.name}. Call world.set_resource({layout.name}(...)) first.")
            self[layout.cls] = Resource(layout, value)
        return self[layout.cls]

    def reset(self, resource: Resource) -> None:
        """Put a resource back to how it is in a world that has never set it."""
        if value := resource.baseline or resource.default:
            resource.restore(value)
        else:
            del self[resource.layout.cls]
            self.removal_count += 1

    def put(self, layout: StructLayout, value: ResourceValue) -> None:
        if layout.cls in self:
            self[layout.cls].restore(value)
        else:
            self[layout.cls] = Resource(layout, value)
