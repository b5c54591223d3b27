"""Record codecs: what the network needs to know of a struct, and how it reads, checks and compares its records."""

import math
import zlib
from functools import cache
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from warband.ecs.declarations import ENTITY
from warband.ecs.reflection import ByteRows, StructuredArray, first_invalid_leaf, value_leaves
from warband.kernel.annotations import hints_of
from warband.kernel.layout import EnumLayout, Layout
from warband.kernel.span import MEMORY
from warband.kernel.struct_layout import StructLayout, VectorLayout

VECTOR_TOLERANCE = 0.02  # metres, or metres a second, by which a predicted vector may be off
_SCALAR_TOLERANCE = 1e-3  # and any other float


class RecordCodec:
    """The codec of one component, event or resource type."""

    def __init__(self, layout: StructLayout) -> None:
        self.layout = layout
        self.cls = layout.cls
        self.size = layout.size
        self.mask = layout.mask  # clears the padding, which holds whatever was in memory
        self._mask_bits = int.from_bytes(self.mask.tobytes(), "little")
        enums = [leaf.item.members for leaf in value_leaves(layout) if isinstance(leaf.item, EnumLayout)]
        choices = [{code: member.name for code, member in members.items()} for members in enums]
        self.code = zlib.crc32(f"{layout.name} {layout.dtype} {choices}".encode())  # names the type on the wire
        hints = hints_of(layout.cls, layout.cls.__struct__.scope)  # type: ignore[attr-defined]
        self.entity_fields = [field.name for field in layout.fields if ENTITY in get_args(hints[field.name])]
        position = layout.by_name.get("position")
        self.has_position = position is not None and (
            isinstance(position.layout, VectorLayout) and len(position.layout.fields) == 3
        )
        self._floats = [leaf for leaf in value_leaves(layout) if leaf.item.dtype.kind == "f"]
        self._exact_mask = self.mask.copy()  # the bytes that a prediction must match exactly
        for leaf in self._floats:
            self._exact_mask[leaf.bytes] = 0

    def offsets_of(self, names: list[str]) -> NDArray[np.intp]:
        """The offset of each byte of these fields' values."""
        fields = [self.layout.by_name[name] for name in names]
        return np.array([field.offset + at for field in fields for at in np.flatnonzero(field.layout.mask)], np.intp)

    def low_float_offsets(self) -> list[int]:
        """The two low bytes of each `f32`, which do not compress. Without them it is right to 1 part in 128."""
        singles = [leaf.bytes for leaf in self._floats if leaf.item.size == 4]
        return [at + byte for span in singles for at in range(span.start, span.stop, 4) for byte in (0, 1)]

    def read(self, address: int) -> bytes:
        """The record at an address, with its padding cleared."""
        value = int.from_bytes(MEMORY[address : address + self.size], "little")
        return (value & self._mask_bits).to_bytes(self.size, "little")

    def records(self, data: bytes | ByteRows) -> StructuredArray:
        """A writable copy, as a record array."""
        return np.frombuffer(bytearray(data if isinstance(data, bytes) else data.tobytes()), self.layout.dtype)

    def byte_rows(self, data: bytes) -> ByteRows:
        """A copy as rows of bytes, with the padding cleared."""
        return np.frombuffer(data, np.uint8).reshape(-1, self.size) & self.mask

    def entities_in(self, records: StructuredArray) -> NDArray[np.int64]:
        """A row for each record, and a column for each entity field."""
        return np.array([records[name] for name in self.entity_fields], np.int64).reshape(-1, len(records)).T

    def is_valid(self, data: bytes) -> bool:
        """Whether a record's floats are finite, and its booleans and enums in range."""
        rows = self.byte_rows(data)
        are_finite = all(np.isfinite(leaf.values_in(rows)).all() for leaf in self._floats)
        return are_finite and first_invalid_leaf(self.layout, rows) is None

    def is_close(self, one: bytes, other: bytes) -> bool:
        """Whether two runs of records differ by no more than a prediction may."""
        if one == other or len(one) != len(other):
            return one == other
        if ((self.byte_rows(one) ^ self.byte_rows(other)) & self._exact_mask).any():
            return False
        for start in range(0, len(one), self.size):
            record = one[start : start + self.size]
            other_record = other[start : start + self.size]
            for leaf in self._floats:
                tolerance = VECTOR_TOLERANCE if leaf.is_in_vector else _SCALAR_TOLERANCE
                if not _are_close(record[leaf.bytes], other_record[leaf.bytes], leaf.layout, tolerance):
                    return False
        return True


@cache
def codec_of(layout: StructLayout) -> RecordCodec:
    return RecordCodec(layout)


def _are_close(one: bytes, other: bytes, layout: Layout, tolerance: float) -> bool:
    """For a float or an array of them. Two that are NaN, or the same infinity, are close."""
    if one == other:
        return True
    pairs = zip(layout.packer.unpack(one), layout.packer.unpack(other), strict=True)
    return all(a == b or abs(a - b) < tolerance or (math.isnan(a) and math.isnan(b)) for a, b in pairs)
