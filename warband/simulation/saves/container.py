"""The container format. A *chunk* is a header, then a JSON manifest and raw arrays, compressed together."""

import hashlib
import json
import os
import struct
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from enum import Enum
from os import PathLike
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import DTypeLike, NDArray
from pydantic import BaseModel

from warband import arguments
from warband.ecs.storage.memory_limit import memory_limit
from warband.errors import SaveError, WarbandError
from warband.simulation.atomic_write import replace_file

VERSION = 4
MAX_BYTES = 2**34  # unpacked; and at most a third of the machine's memory, as loading holds three copies
MAX_MANIFEST_BYTES = 2**28

MAGIC = b"WARBAND\n"
_HEADER = struct.Struct("<8s4sIQQQ")  # magic, kind, version, and the bytes of the manifest, the whole, and the packed
_DIGEST_BYTES = 32
_KINDS = {b"SAVE": "a save", b"RECD": "a recording", b"PART": "part of a recording", b"SETP": "a simulation's setup"}
_MALFORMED_ERRORS = (
    ArithmeticError,
    AssertionError,
    AttributeError,
    LookupError,
    RecursionError,
    TypeError,
    ValueError,
)

JsonObject = dict[str, Any]  # of a manifest. It is unchecked, so use it within `reading`


class Chunk:
    """An unpacked chunk: a manifest, and the bytes that it refers to by offset and length."""

    def __init__(
        self, manifest: JsonObject | None = None, data: bytearray | memoryview | None = None, version: int = VERSION
    ) -> None:
        self.manifest = manifest or {}
        self.version = version
        self._data = bytearray() if data is None else data

    @property
    def data_bytes(self) -> int:
        return len(self._data)

    def put(self, data: bytes) -> list[int]:
        """Append bytes, and give their offset and length."""
        extent = [len(self._data), len(data)]
        assert isinstance(self._data, bytearray)  # a chunk that was read is never written
        self._data += data
        return extent

    def get(self, extent: list[int], dtype: DTypeLike, *shape: int) -> NDArray[Any]:
        offset, length = extent
        if not 0 <= offset <= offset + length <= len(self._data):
            raise ValueError("an array lies outside the file")
        return np.frombuffer(self._data[offset : offset + length], dtype).reshape(-1, *shape).copy()

    def pack(self, kind: bytes) -> bytes:
        manifest = as_json(self.manifest).encode()
        size = len(manifest) + len(self._data)
        _check_size(len(manifest), size, MAX_BYTES)
        packer = zlib.compressobj(1)
        packed = packer.compress(manifest) + packer.compress(self._data) + packer.flush()
        header = _HEADER.pack(MAGIC, kind, VERSION, len(manifest), size, len(packed))
        return header + hashlib.sha256(header + packed).digest() + packed


def unpack(data: bytes, kind: bytes, max_bytes: int = MAX_BYTES) -> Chunk:
    version, manifest_size, size, length = _checked_header(data, len(data), kind, max_bytes)
    check_length(len(data), length)
    packed = memoryview(data)[_HEADER.size + _DIGEST_BYTES :]
    digest = hashlib.sha256(data[: _HEADER.size])
    digest.update(packed)
    if digest.digest() != data[_HEADER.size : _HEADER.size + _DIGEST_BYTES]:
        raise SaveError("It is damaged or has been altered: its checksum is wrong. Use an earlier copy.")
    try:
        body = memoryview(zlib.decompressobj().decompress(packed, size + 1))
    except zlib.error as error:
        raise ValueError(error) from None
    if len(body) != size:
        raise ValueError("it unpacks to another size than its header says")
    return Chunk(dict(json.loads(bytes(body[:manifest_size]))), body[manifest_size:], version)


def _checked_header(start: bytes, length: int, kind: bytes, max_bytes: int) -> tuple[int, int, int, int]:
    """The version, and the bytes of the manifest, of the body, and of the whole chunk when packed."""
    if not start or not MAGIC.startswith(start[: len(MAGIC)]):
        raise SaveError(f"It is {'not a Warband file' if start else 'empty'}. Give {_KINDS[kind]}.")
    if length < _HEADER.size + _DIGEST_BYTES:
        raise SaveError("It is cut short, within its header. Use an earlier copy.")
    _, found, version, manifest_size, size, packed_size = _HEADER.unpack_from(start)
    if version == 0:
        raise SaveError("It is damaged: it has no format version. Use an earlier copy.")
    if version > VERSION:
        raise SaveError(f"It has format version {version}, and this Warband reads up to {VERSION}. Upgrade Warband.")
    if found != kind:
        raise SaveError(f"It is {_KINDS.get(found, 'damaged')}. Give {_KINDS[kind]}.")
    _check_size(manifest_size, max(size, packed_size), max_bytes)
    return version, manifest_size, size, _HEADER.size + _DIGEST_BYTES + packed_size


def check_length(length: int, expected: int) -> None:
    if length != expected:
        cause = "is cut short" if length < expected else "has bytes after its end"
        raise SaveError(f"It {cause}: {length:,} bytes, not {expected:,}. Use an earlier copy.")


def _check_size(manifest_size: int, size: int, max_bytes: int) -> None:
    max_size = min(max_bytes, (memory_limit() or 3 * MAX_BYTES) // 3)
    for count, limit in ((size, max_size), (manifest_size, MAX_MANIFEST_BYTES)):
        if count > limit:
            raise SaveError(f"It is too large: {count:,} bytes unpacked, and the limit here is {limit:,}.")


def read(path: str | PathLike[str], kind: bytes) -> Chunk:
    with open(path, "rb") as file:
        chunk = read_next(file, kind)
        check_length(os.fstat(file.fileno()).st_size, file.tell())
        return chunk


def read_next(file: BinaryIO, kind: bytes) -> Chunk:
    """Read a chunk. The header is checked first, so that a huge file of something else is refused at once."""
    start = file.tell()
    left = os.fstat(file.fileno()).st_size - start
    length = _checked_header(file.read(_HEADER.size), left, kind, MAX_BYTES)[3]
    check_length(start + min(left, length), start + length)
    file.seek(start)
    return unpack(file.read(length), kind)


def write(path: str | PathLike[str], chunk: Chunk, kind: bytes, trailer: bytes = b"") -> None:
    file = arguments.as_path(path)
    with writing(path):
        replace_file(file, chunk.pack(kind) + trailer)


@contextmanager
def writing(path: object, outcome: str = "Any old file is kept.") -> Iterator[None]:
    """Turns whatever goes wrong inside into a `SaveError` that names the file, and says what became of it."""
    try:
        yield
    except (OSError, ValueError, WarbandError) as error:
        cause = str(getattr(error, "strerror", None) or error).rstrip(".")
        raise SaveError(f"{path} cannot be written: {cause}. {outcome}") from error


@contextmanager
def reading(source: object) -> Iterator[None]:
    """Turns whatever goes wrong inside into a `SaveError` that names the source."""
    try:
        yield
    except OSError as error:
        raise SaveError(f"{source} cannot be read: {error.strerror}. Check the path.") from None
    except WarbandError as error:
        raise SaveError(f"{source} cannot be opened. {error}") from error
    except _MALFORMED_ERRORS as error:
        raise SaveError(f"{source} cannot be opened. It is malformed: {error!r:.200}. Use an earlier copy.") from error


def as_json(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), default=_json_default)


def _json_default(value: object) -> object:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json", by_alias=True, exclude_unset=True)
    if isinstance(value, Enum):
        return value.value
    return list(value) if isinstance(value, Collection) and not isinstance(value, bytes) else str(value)
