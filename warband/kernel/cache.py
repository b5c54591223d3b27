"""The compile cache: one file of object code for each compiled function, named by its fingerprint."""

import hashlib
import json
import os
import secrets
import sys
import warnings
from collections.abc import Callable, Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import llvmlite
import numpy
from platformdirs import user_cache_path

MAX_CACHE_BYTES = 2**28  # past this, the least recently used files are removed


class ObjectCode(NamedTuple):
    code: bytes
    calls: list[str]  # the symbols of other cached functions, to load first
    needs_numba: bool  # whether it calls numba's run-time library
    inlined: Sequence[str] = ()  # the `full_name` of each Python function that it is made of


def full_name(function: Callable[..., object]) -> str:
    return f"{function.__module__}:{function.__qualname__}"


def cache_folder() -> Path:
    return Path(os.environ.get("WARBAND_CACHE") or user_cache_path("warband", appauthor=False))


@cache
def toolchain_hash() -> str:
    """A hash of whatever changes machine code for all functions alike, the processor aside."""
    digest = hashlib.sha256(str(sys.version_info).encode())
    digest.update(f"{llvmlite.__version__} {numpy.__version__}".encode())
    if (numba := find_spec("numba")) and numba.origin:  # importing it, or the package metadata, takes long
        digest.update(Path(numba.origin).with_name("_version.py").read_bytes())
    for source in sorted(Path(__file__).parent.rglob("*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()


def has_object(folder: Path, symbol: str) -> bool:
    return os.path.exists(_path(folder, symbol))


def load_object(folder: Path, symbol: str) -> ObjectCode | None:
    """A symbol's cached object code, or None if its file is missing or damaged."""
    try:
        digest, body = _path(folder, symbol).read_bytes().split(b"\n", 1)
    except (OSError, ValueError):
        return None
    if digest != hashlib.sha256(body).hexdigest().encode():
        return None
    header, code = body.split(b"\n", 1)
    return ObjectCode(code, **json.loads(header))


def store_object(symbol: str, compiled: ObjectCode) -> None:
    folder = cache_folder()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        _prune(folder)
        write_object(folder, symbol, compiled)
    except OSError:
        _warn_unwritable(folder)


def write_object(folder: Path, symbol: str, compiled: ObjectCode) -> None:
    header = json.dumps({"calls": compiled.calls, "needs_numba": compiled.needs_numba, "inlined": compiled.inlined})
    body = header.encode() + b"\n" + compiled.code
    draft = _path(folder, f"warband_{secrets.token_hex(8)}")
    draft.write_bytes(hashlib.sha256(body).hexdigest().encode() + b"\n" + body)
    try:
        os.replace(draft, _path(folder, symbol))  # atomic, so processes may fill one cache together
    except PermissionError:  # on Windows: another has just written it, and it is being read
        draft.unlink()


def _path(folder: Path, symbol: str) -> Path:
    return folder / f"{symbol}.kernel"


@cache
def _prune(folder: Path) -> None:
    files = []
    for path in folder.glob("warband_*.kernel"):
        try:
            files.append((path.stat(), path))
        except FileNotFoundError:  # another process got there first
            continue
    total_bytes = 0
    for status, path in sorted(files, key=lambda file: -file[0].st_atime):
        total_bytes += status.st_size
        if total_bytes > MAX_CACHE_BYTES:
            path.unlink(missing_ok=True)


@cache
def _warn_unwritable(folder: Path) -> None:
    message = f"Warband cannot write to {folder}, so each start compiles again. Set WARBAND_CACHE to a writable folder."
    warnings.warn(message, RuntimeWarning, stacklevel=1)
