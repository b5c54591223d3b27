"""Reading users' files: the one place where they are opened, and the one place where bytes become text."""

import codecs
import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

FileHashes = dict[tuple[str, bytes], None]
"""Each file's path and SHA-256, in the order in which they were first read."""

_tracked: ContextVar[FileHashes | None] = ContextVar("tracked", default=None)
_UTF_8_LETTER = re.compile(rb"\xc3[\x80-\xbf]|\xe2[\x80-\x82][\x80-\xbf]")  # accents, dashes, quotes and the euro


class FileTooLargeError(OSError):
    """A file is longer than its reader's limit."""


@contextmanager
def tracking_reads() -> Iterator[FileHashes]:
    """Collects every file that this thread reads within the block."""
    hashes: FileHashes = {}
    token = _tracked.set(hashes)
    try:
        yield hashes
    finally:
        _tracked.reset(token)


def read_bytes(path: str | os.PathLike[str], limit: int) -> bytes:
    """The contents of a file of at most `limit` bytes. The read is recorded for `tracking_reads`."""
    with open(path, "rb") as file:
        size = os.fstat(file.fileno()).st_size  # 0 for a pipe
        data = b"" if size > limit else file.read(size or limit + 1)
    if max(size, len(data)) > limit:
        raise FileTooLargeError
    if (hashes := _tracked.get()) is not None:
        hashes[os.path.abspath(path), hashlib.sha256(data).digest()] = None
    return data


def decode(data: bytes, *, strict: bool = True) -> str:
    """Text in UTF-8, in Windows-1252, or in what its byte-order mark names. Else `UnicodeError` says what is wrong.

    A format in which only ASCII has a meaning need not be `strict`: its comments may be in any encoding.
    """
    if data.removeprefix(codecs.BOM_UTF8).isascii():  # as the built-in content is, so a start saves a 50 ms import
        text = data.decode("utf-8-sig")
    else:
        from bs4.dammit import UnicodeDammit

        # Latin-1 takes any bytes, which keeps the library from guessing with whichever detector is installed.
        result = UnicodeDammit(data, user_encodings=["utf-8", "cp1252", "latin-1"])
        text = result.unicode_markup or ""
        encoding = result.original_encoding
        bom_encoding = result.detector.sniffed_encoding
        if strict and bom_encoding not in (None, encoding):
            raise UnicodeError(f"it begins as {bom_encoding.upper()}, and some of it is not")
        if strict and encoding == "latin-1":
            raise UnicodeError("it is in none of UTF-8, UTF-16 and Windows-1252")
        if strict and encoding == "cp1252" and _UTF_8_LETTER.search(data):
            raise UnicodeError("only a part of it is valid UTF-8")
    if "\0" in text.rstrip("\0"):
        raise UnicodeError("it has NUL bytes, so it is binary, or UTF-16 with no byte-order mark")
    return text.rstrip("\0")
