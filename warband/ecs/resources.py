"""A resource's memory. It stays at one address for the life of its world, so systems are bound to it once."""

import dataclasses
from typing import NamedTuple

import numpy as np

from warband.ecs.channels import byte_reader, refill
from warband.errors import UsageError
from warband.kernel.span import MEMORY
from warband.kernel.struct_layout import StructLayout


class ResourceState(NamedTuple):
    """A copy of a resource's value."""

    fields: bytes
    arrays: tuple[object, ...]  # what its spans point into
    buffers: tuple[bytes, ...]
    built: "ResourceState | None" = None  # `Resource.built`, which a reload changes


def state_of(layout: StructLayout, value: object) -> ResourceState:
    arrays: list[object] = []
    return ResourceState(layout.pack(value, arrays), tuple(arrays), (b"",) * len(layout.owning_leaves))


def default_state(layout: StructLayout) -> ResourceState | None:
    complete = all(field.default is not dataclasses.MISSING for field in layout.fields)
    return state_of(layout, layout.cls()) if complete else None


def values_differ(layout: StructLayout, one: bytes, other: bytes) -> bool:
    """Whether two packed structs differ in a plain value."""
    return one != other and (int.from_bytes(one) ^ int.from_bytes(other)) & int.from_bytes(layout.mask.data) != 0


class Resource:
    """One resource of a world."""

    def __init__(self, layout: StructLayout, state: ResourceState) -> None:
        self.layout = layout
        self.is_scratch = vars(layout.cls)["__scratch__"]
        self.default = default_state(layout)
        self.built: ResourceState | None = None  # as a simulation built it from its level and content
        self.is_table = False  # it is built again on a reload, and is state only where it differs from that
        self.accessor = layout.allocate(np.zeros((), layout.dtype)[()])
        self._memory = MEMORY[self.accessor._address : self.accessor._address + layout.size]
        self.buffers = [(at, leaf.read(self.accessor._address + at, None)) for at, leaf in layout.owning_leaves]
        self._readers = [byte_reader(buffer) for _, buffer in self.buffers]
        self.restore(state)

    @property
    def arrays(self) -> tuple[object, ...]:
        arrays: tuple[object, ...] = self.accessor._owner.targets
        return arrays

    def state(self) -> ResourceState:
        buffers = tuple([read() for read in self._readers])
        return ResourceState(bytes(self._memory), self.arrays, buffers, self.built)

    def mark_as_built(self) -> None:
        self.built = self.state()._replace(built=None)

    def restore(self, state: ResourceState) -> None:
        fields = bytearray(state.fields)
        for (at, buffer), data in zip(self.buffers, state.buffers, strict=True):
            refill(buffer, data)
            fields[at : at + buffer._layout.size] = self._memory[at : at + buffer._layout.size]
        self._memory[:] = fields
        self.accessor._owner.targets = state.arrays
        self.built = state.built or self.built


class Resources(dict[type, Resource]):
    """A world's resources, by class."""

    removals = 0  # systems that were bound before a removal must be bound again

    def of(self, layout: StructLayout) -> Resource:
        """The resource of a layout. One whose fields all have defaults is made when it is first asked for."""
        if layout.cls not in self:
            state = default_state(layout)
            if state is None:
                raise UsageError(f"The world has no {layout.name}. Call world.set_resource({layout.name}(...)) first.")
            self[layout.cls] = Resource(layout, state)
        return self[layout.cls]

    def reset(self, resource: Resource) -> None:
        """Put a resource back to how it is in a world that has never set it."""
        if state := resource.built or resource.default:
            resource.restore(state)
        else:
            del self[resource.layout.cls]
            self.removals += 1

    def put(self, layout: StructLayout, state: ResourceState) -> None:
        if layout.cls in self:
            self[layout.cls].restore(state)
        else:
            self[layout.cls] = Resource(layout, state)
