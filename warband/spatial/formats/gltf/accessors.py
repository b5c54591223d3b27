"""The numbers in a glTF file's buffers. Only the buffers and the rows that are asked for are read."""

import base64
import os
import re
from pathlib import Path
from urllib.parse import unquote, unquote_to_bytes

import numpy as np
from numpy.typing import NDArray

from warband.arguments import Floats
from warband.errors import LevelError
from warband.spatial.formats.common import quoted, read_linked_file
from warband.spatial.formats.gltf.document import COMPRESSION_MESSAGE, Accessor, Document, checked_item
from warband.spatial.mesh.builders import Integers

_COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC3": 3, "VEC4": 4, "MAT4": 16}
_NOT_RELATIVE = re.compile(r"[/\\]|[A-Za-z][A-Za-z0-9+.-]*:")


class AccessorReader:
    """Reads a document's accessors, loading each buffer when it is first needed."""

    def __init__(self, document: Document, binary: memoryview | None, folder: Path) -> None:
        self._document = document
        self._binary = binary
        self._folder = folder
        self._buffers: dict[int, memoryview] = {}
        self._files: dict[str, memoryview] = {}  # many buffers may name one file

    def count(self, index: int) -> int:
        return checked_item(self._document.accessors, index, "accessor").count

    def floats(self, index: int, shape: str, rows: Integers) -> Floats:
        """Some rows of an accessor, which must have that `type`. `rows` is in ascending order."""
        values = self._rows(index, shape, rows)
        if self._document.accessors[index].normalized and values.dtype.kind != "f":
            return np.maximum(values.astype(np.float64) / np.iinfo(values.dtype.name).max, -1.0)
        return values.astype(np.float64)

    def integers(self, index: int, shape: str, rows: Integers) -> Integers:
        values = self._rows(index, shape, rows)
        if values.dtype.kind == "f" or values.min(initial=0) < 0:
            raise LevelError(f"Accessor {index} holds indices, which must be unsigned integers. Export it again.")
        return values.astype(np.intp)

    def _rows(self, index: int, shape: str, rows: Integers) -> NDArray[np.number]:
        accessor = checked_item(self._document.accessors, index, "accessor")
        if accessor.type != shape or accessor.component not in _COMPONENTS:
            raise LevelError(
                f"Accessor {index} is a {accessor.type:.20} of the component type {accessor.component}, where a "
                f"{shape} of one of {', '.join(map(str, _COMPONENTS))} is needed. Export it again."
            )
        if len(rows) and rows[-1] >= accessor.count:
            raise LevelError(
                f"It uses element {rows[-1]:,} of accessor {index}, which has {accessor.count:,}, numbered from 0. "
                "Export it again."
            )
        if accessor.view is None:
            values = np.zeros((len(rows), _WIDTHS[shape]), _COMPONENTS[accessor.component])
        else:
            values = self._array(accessor.view, accessor.offset, accessor.count, accessor.component, shape)[rows]
        self._apply_sparse(index, accessor, rows, values)
        return values

    def _apply_sparse(self, index: int, accessor: Accessor, rows: Integers, values: NDArray[np.number]) -> None:
        """Put in the elements that a sparse accessor replaces."""
        sparse = accessor.sparse
        if sparse is None or not sparse.count:
            return
        indices = sparse.indices
        replaced = self._array(indices.view, indices.offset, sparse.count, indices.component, "SCALAR")[:, 0]
        if replaced[-1] >= accessor.count or (replaced[1:] <= replaced[:-1]).any():
            raise LevelError(f"The sparse indices of accessor {index} must ascend, within its count. Export it again.")
        replacements = self._array(
            sparse.values.view, sparse.values.offset, sparse.count, accessor.component, accessor.type
        )
        nearest = np.minimum(np.searchsorted(replaced, rows), sparse.count - 1)
        is_replaced = replaced[nearest] == rows
        values[is_replaced] = replacements[nearest[is_replaced]]

    def _array(self, index: int, offset: int, count: int, component: int, shape: str) -> NDArray[np.number]:
        """The elements in a buffer view, with no copy."""
        view = checked_item(self._document.views, index, "buffer view")
        if (
            "meshopt" in "".join(view.extensions)
            and checked_item(self._document.buffers, view.buffer, "buffer").uri is None
        ):
            raise LevelError(COMPRESSION_MESSAGE)
        kind = np.dtype(_COMPONENTS[component])
        size = kind.itemsize * _WIDTHS[shape]
        stride = view.stride or size
        data = self._buffer(view.buffer)[view.offset : view.offset + view.length]
        needed = offset + (count - 1) * stride + size if count else offset
        if stride < size:
            raise LevelError(f"Buffer view {index} has a stride of {stride} bytes for elements of {size}.")
        if needed > len(data):
            raise LevelError(
                f"An accessor needs {needed:,} bytes of buffer view {index}, which has {len(data):,}. "
                "The buffer may be cut short. Export it again."
            )
        return np.ndarray((count, _WIDTHS[shape]), kind, data, offset, (stride, kind.itemsize))

    def _buffer(self, index: int) -> memoryview:
        if index not in self._buffers:
            buffer = checked_item(self._document.buffers, index, "buffer")
            data = self._read_uri(buffer.uri) if buffer.uri else self._binary if index == 0 else None
            if data is None:
                raise LevelError(f"Buffer {index} has no data and no uri. The file may be cut short. Export it again.")
            if len(data) < buffer.length:
                name = "" if not buffer.uri or buffer.uri.startswith("data:") else f", {quoted(buffer.uri)},"
                raise LevelError(
                    f"Buffer {index}{name} should have {buffer.length:,} bytes, and has {len(data):,}. It is cut "
                    "short, or from another export."
                )
            self._buffers[index] = data
        return self._buffers[index]

    def _read_uri(self, uri: str) -> memoryview:
        if uri[:5].lower() == "data:":
            media_type, _, payload = uri.partition(",")
            try:
                data = unquote_to_bytes(payload)
                return memoryview(base64.b64decode(data + b"==") if media_type.endswith(";base64") else data)
            except ValueError as error:
                raise LevelError(f"A buffer's data is not valid base64 ({error}). Export it again.") from None
        name = unquote(uri)
        if _NOT_RELATIVE.match(name) or "\0" in name:
            raise LevelError(f"A buffer is at {quoted(uri)}. Only a path relative to the file is read.")
        path = self._folder / name.replace("\\", "/")
        if not os.path.isfile(path) and os.path.isfile(self._folder / uri):  # some exporters do not escape a '%'
            path = self._folder / uri
        if (key := os.path.realpath(path)) not in self._files:
            with read_linked_file(path) as data:
                self._files[key] = memoryview(data)
        return self._files[key]
