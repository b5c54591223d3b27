"""The envelope of every such file: a header, then a JSON manifest and raw arrays, compressed together."""

import hashlib
import json
import os
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray

from warband.ecs.machine import machine_memory
from warband.errors import SaveError, WarbandError
from warband.simulation import arguments
from warband.simulation.atomic import replace_file

VERSION = 1
MAX_BYTES = 2**34  # unpacked; and at most a third of the machine's memory, as loading holds three copies
MAX_MANIFEST_BYTES = 2**28

_MAGIC = b"WARBAND\n"
_HEADER = struct.Struct("<8s4sIQQQ")  # magic, kind, version, and the bytes of the manifest, the whole, and the packed
_DIGEST_BYTES = 32
_KINDS = {b"SAVE": "a save", b"RECD": "a recording", b"SETP": "a simulation's setup"}
_MALFORMED = (ArithmeticError, AssertionError, AttributeError, LookupError, RecursionError, TypeError, ValueError)


class Parcel:
    """A manifest, and the bytes that it refers to by offset and length."""

    def __init__(self, manifest: dict[str, Any] | None = None, data: Any = None) -> None:
        self.manifest = manifest or {}
        self._data = bytearray() if data is None else data

    def put(self, array: NDArray[Any]) -> list[int]:
        place = [len(self._data), array.nbytes]
        self._data += array.tobytes()
        return place

    def get(self, place: list[int], dtype: Any, *shape: int) -> NDArray[Any]:
        offset, length = place
        if not 0 <= offset <= offset + length <= len(self._data):
            raise ValueError("an array lies outside the file")
        return np.frombuffer(self._data[offset : offset + length], dtype).reshape(-1, *shape).copy()

    def pack(self, kind: bytes) -> bytes:
        manifest = json.dumps(self.manifest, separators=(",", ":"), default=_plain).encode()
        size = len(manifest) + len(self._data)
        _check_size(len(manifest), size, MAX_BYTES)
        packer = zlib.compressobj(1)
        packed = packer.compress(manifest) + packer.compress(self._data) + packer.flush()
        header = _HEADER.pack(_MAGIC, kind, VERSION, len(manifest), size, len(packed))
        return header + hashlib.sha256(header + packed).digest() + packed


def unpack(data: bytes, kind: bytes, most_bytes: int = MAX_BYTES) -> Parcel:
    manifest_size, size = _checked_header(data, len(data), kind, most_bytes)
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
    return Parcel(dict(json.loads(bytes(body[:manifest_size]))), body[manifest_size:])


def _checked_header(start: bytes, length: int, kind: bytes, most_bytes: int) -> tuple[int, int]:
    if not start or not _MAGIC.startswith(start[: len(_MAGIC)]):
        raise SaveError(f"It is {'not a Warband file' if start else 'empty'}. Give {_KINDS[kind]}.")
    if length < _HEADER.size + _DIGEST_BYTES:
        raise SaveError("It is cut short, within its header. Use an earlier copy.")
    _, found, version, manifest_size, size, packed_size = _HEADER.unpack_from(start)
    if version > VERSION:
        raise SaveError(f"It has format version {version}, and this Warband reads up to {VERSION}. Upgrade Warband.")
    if found != kind:
        raise SaveError(f"It is {_KINDS.get(found, 'damaged')}. Give {_KINDS[kind]}.")
    _check_size(manifest_size, max(size, packed_size), most_bytes)
    if (expected := _HEADER.size + _DIGEST_BYTES + packed_size) != length:
        cause = "is cut short" if length < expected else "has bytes after its end"
        raise SaveError(f"It {cause}: {length:,} bytes, not {expected:,}. Use an earlier copy.")
    return manifest_size, size


def _check_size(manifest_size: int, size: int, most_bytes: int) -> None:
    most = min(most_bytes, (machine_memory() or 3 * MAX_BYTES) // 3)
    for bytes_, limit in ((size, most), (manifest_size, MAX_MANIFEST_BYTES)):
        if bytes_ > limit:
            raise SaveError(f"It is too large: {bytes_:,} bytes unpacked, and the limit here is {limit:,}.")


def read(path: str | PathLike[str], kind: bytes) -> Parcel:
    """The header is checked first, so that a huge file of something else is refused at once."""
    with open(path, "rb") as file:
        _checked_header(file.read(_HEADER.size), os.fstat(file.fileno()).st_size, kind, MAX_BYTES)
        file.seek(0)
        return unpack(file.read(), kind)


def write(path: str | PathLike[str], parcel: Parcel, kind: bytes) -> None:
    file = arguments.path(path)
    try:
        replace_file(file, parcel.pack(kind))
    except (OSError, ValueError, SaveError) as error:
        raise SaveError(
            f"{path} cannot be written: {getattr(error, 'strerror', error)}. Any old file is kept."
        ) from None


@contextmanager
def reading(source: object) -> Iterator[None]:
    """Whatever goes wrong inside becomes a `SaveError` that names the source."""
    try:
        yield
    except OSError as error:
        raise SaveError(f"{source} cannot be read: {error.strerror}. Check the path.") from None
    except WarbandError as error:
        raise SaveError(f"{source} cannot be opened. {error}") from error
    except _MALFORMED as error:
        raise SaveError(f"{source} cannot be opened. It is malformed: {error!r:.200}. Use an earlier copy.") from error


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return sorted(value) if isinstance(value, set | frozenset) else str(value)
