"""A recording's file, which grows a part at a time, so that a crash loses only what was not yet written.

After the first chunk come two numbers, and then the parts, each a chunk. The numbers are the file's length and its
ticks. They are 0 until it is closed, which tells a file whose writer died from one that was cut short afterwards.
"""

import os
import struct
import weakref
from collections.abc import Callable, Iterator
from contextlib import suppress
from os import PathLike
from typing import BinaryIO

from warband.errors import SaveError
from warband.kernel.interrupts import store_weakly
from warband.simulation.saves import container
from warband.simulation.saves.container import Chunk

_TOTALS = struct.Struct("<QQ")

# Keeps each key alive until its writer is collected, when the key's callback closes the file.
_file_closers: dict[object, weakref.ref["JournalWriter"]] = {}


class JournalWriter:
    """Appends the parts of a recording to its file."""

    def __init__(self, path: str | PathLike[str], first: Chunk) -> None:
        with suppress(OSError), open(path, "rb") as old:
            if old.read(len(container.MAGIC) + 4) == container.MAGIC + b"SAVE":
                raise SaveError(f"{path} is a save, which a recording would replace. Give another path, or delete it.")
        first.manifest["has_parts"] = True
        container.write(path, first, b"RECD", _TOTALS.pack(0, 0))
        with container.writing(path, "It holds only the start."):
            self._file = open(path, "r+b")  # noqa: SIM115 - it is open for as long as the recording lasts
        # `__exit__` is a `close` that takes the callback's argument. It runs no Python code, so no Ctrl-C is dropped.
        close: Callable[..., object] = self._file.__exit__
        store_weakly(_file_closers, weakref.ref(self, close), self)
        self._totals_at = self._file.seek(0, os.SEEK_END) - _TOTALS.size

    def append(self, part: Chunk) -> None:
        self._file.write(part.pack(b"PART"))
        self._file.flush()

    def finish(self, ticks: int) -> None:
        length = self._file.tell()
        os.fsync(self._file.fileno())  # the parts first, so that the totals never claim more than is on the disk
        self._file.seek(self._totals_at)
        self._file.write(_TOTALS.pack(length, ticks))
        self._file.flush()
        os.fsync(self._file.fileno())

    def close(self) -> None:
        self._file.close()


class JournalReader:
    """Reads the parts of a recording, closed or not."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.first = container.read_next(file, b"RECD")
        self._length = os.fstat(file.fileno()).st_size
        closed_length = file.tell()
        ticks = sum(entry.get("ticks", 0) for entry in self.first.manifest["entries"])
        if self.first.manifest.get("has_parts"):
            container.check_length(min(self._length, file.tell() + _TOTALS.size), file.tell() + _TOTALS.size)
            closed_length, ticks = _TOTALS.unpack(file.read(_TOTALS.size))
        self._is_closed = closed_length != 0
        self.ticks: int | None = ticks if self._is_closed else None
        if self._is_closed:
            container.check_length(self._length, closed_length)

    def parts(self) -> Iterator[Chunk]:
        while (start := self._file.tell()) < self._length:
            try:
                part = container.read_next(self._file, b"PART")
            except SaveError:
                if self._is_closed or self._has_part_after(start):
                    raise
                return  # its writer died in the middle of this one
            yield part

    def _has_part_after(self, start: int) -> bool:
        self._file.seek(start + 1)
        return container.MAGIC + b"PART" in self._file.read()
