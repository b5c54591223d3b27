"""Remapping of stored codes from one content's numbering to another's, by name, for the `upgraded` hooks."""

from collections.abc import Hashable, Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from warband.ecs import World, internals
from warband.errors import SaveError
from warband.kernel.annotations import role_of


class Renumbering:
    """A map from old codes to new ones."""

    def __init__(self, old: Iterable[Hashable], new: Iterable[Hashable], noun: str) -> None:
        """Each lists what its codes name, in their order."""
        self._names = list(old)
        self._noun = noun
        rows = {name: row for row, name in enumerate(new)}
        self._codes = np.array([rows.get(name, -1) for name in self._names], np.int64)

    def remap_codes(self, stored: NDArray[np.integer]) -> None:
        """Remaps codes in place. A code that named nothing, such as one for "none", stays."""
        named = (stored >= 0) & (stored < len(self._codes))
        self._require_mapped(stored[named])
        stored[named] = self._codes[stored[named]]

    def remap_fields(self, world: World, *fields: tuple[type, str]) -> None:
        """Remaps these fields of components and events, each given as its class and its name."""
        for cls, field in fields:
            for records in stored_records(world, cls):
                self.remap_codes(records[field])

    def remap_bits(self, words: NDArray[np.uint64]) -> None:
        """Remaps bit sets in place. Each row has a bit for each code."""
        held = unpack_bits(words)[:, : len(self._codes)]
        used = np.flatnonzero(held.any(axis=0))
        self._require_mapped(used)
        moved = np.zeros((len(words), 64 * words.shape[1]), bool)
        moved[:, self._codes[used]] = held[:, used]
        words[:] = pack_bits(moved)

    def _require_mapped(self, codes: NDArray[np.integer]) -> None:
        if len(gone := codes[self._codes[codes] < 0]):
            raise SaveError(
                f"The new content lacks the {self._noun} {self._names[gone[0]]!r}, which is in use. Leave it in."
            )


def qualified_names(rows: Iterable[tuple[str, str, object]]) -> list[str]:
    """A unique name for each of these rows, which come as role, name and settings."""
    return [f"{role} {name}" for role, name, _ in rows]


def stored_records(world: World, cls: type) -> Iterator[NDArray[np.void]]:
    """Writable views of a component in every table, or of the events of a class that are still to be read."""
    if role_of(cls) == "component":
        yield from (records for _, records in world.query(cls))
    elif (events := internals.retained_events(world, cls)) is not None:
        yield events


def unpack_bits(words: NDArray[np.uint64]) -> NDArray[np.bool_]:
    return np.unpackbits(np.ascontiguousarray(words).view(np.uint8), axis=1, bitorder="little").astype(bool)


def pack_bits(bits: NDArray[np.bool_]) -> NDArray[np.uint64]:
    return np.packbits(bits, axis=1, bitorder="little").view(np.uint64)
