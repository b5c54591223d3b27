"""What keeps a struct's native memory alive, together with the arrays that its spans point into."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from warband.kernel.span import MEMORY, Span, array_address


class Owner(list[object]):
    """The objects that an accessor keeps alive. Every write from Python to its struct goes through `store`."""

    def store(self, address: int, data: bytes, targets: list[object]) -> None:
        """Write bytes to the struct. `targets` are what the spans and pointers in `data` refer to."""
        self += targets  # first, so that a Ctrl-C leaves no reference to freed memory
        MEMORY[address : address + len(data)] = data


class StructOwner(Owner):
    """The owner of a separately allocated struct. It releases a target once no field refers to it."""

    def __init__(self, address: int, size: int, reference_offsets: Sequence[int], memory: list[object]) -> None:
        super().__init__(memory)
        self._extent = range(address, address + size)
        self._references = [address + offset for offset in reference_offsets]
        self._pinned = len(memory)  # this many at the front are never released

    @property
    def targets(self) -> tuple[object, ...]:
        return tuple(self[self._pinned :])

    @targets.setter
    def targets(self, targets: Sequence[object]) -> None:
        self[self._pinned :] = targets

    def pin(self, *objects: object) -> None:
        self[:0] = objects
        self._pinned += len(objects)

    def store(self, address: int, data: bytes, targets: list[object]) -> None:
        is_inside = address in self._extent  # or else it was reached through a pointer, and its fields are not known
        if not is_inside:
            self.pin(*targets)
        super().store(address, data, targets if is_inside else [])
        if is_inside and (targets or any(address <= each < address + len(data) for each in self._references)):
            self.targets = self._in_use([*self.targets])

    def _in_use(self, candidates: list[object]) -> list[object]:
        """The oldest candidate that each reference points into: compiled code may have moved a span between fields."""
        unowned = {int.from_bytes(MEMORY[each : each + 8], sys.byteorder) for each in self._references}
        kept = []
        for candidate in candidates:
            extent = _extent_of(candidate)
            if inside := {address for address in unowned if address in extent}:
                kept.append(candidate)
                unowned -= inside
        return kept


def _extent_of(target: Any) -> range:
    if isinstance(target, np.ndarray):
        start, size = array_address(target), target.nbytes
    elif isinstance(target, Span):
        start, size = target._address, len(target) * target._item.size
    else:
        start, size = target._address, target._layout.size
    return range(int(start), int(start) + size)
