"""Reading the files that people write."""

import re
import tomllib
from os import PathLike
from pathlib import Path
from typing import Any

from charset_normalizer import from_bytes

from warband.errors import ContentError

MAX_FILE_BYTES = 16 * 2**20
# TOML is UTF-8, and the others are what Windows saves. Given more to choose from, the detector misreads short UTF-8.
ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
DATA_TABLE_SUFFIXES = (".csv", ".tsv", ".json")


def builtin_file(name: str) -> Path:
    """The content file that ships with a built-in feature."""
    return Path(__file__).parent / "builtin" / f"{name}.toml"


def read_text(path: str | PathLike[str], wanted: str) -> str:
    """A file as any common editor saves it. `wanted` says what it should be, for the message if it is not text."""
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise ContentError(f"{path}: cannot be read: {error.strerror}. Check the path.") from None
    except ValueError as error:
        raise ContentError(f"{path!r} is not a file name: {error}.") from None
    if len(data) > MAX_FILE_BYTES:
        raise ContentError(f"{path}: is over the limit of {MAX_FILE_BYTES // 2**20} MiB. Split it into several files.")
    text = from_bytes(data, cp_isolation=ENCODINGS).best()
    if text is None:
        raise ContentError(f"{path}: cannot be read as text. Give {wanted}, saved as UTF-8.")
    return str(text)


def read_toml(path: str | PathLike[str]) -> dict[str, Any]:
    """The tables of a TOML file."""
    text = read_text(path, "a TOML file")
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise ContentError(f"{path}: is nested too deeply to be read.") from None
    except ValueError as error:
        raise ContentError(f"{path}: is not valid TOML: {error}{_quote_line(text, error)}") from None


def _quote_line(text: str, error: ValueError) -> str:
    """The line that the error is about, with what cannot be seen in it spelt out."""
    number = re.search(r"at line (\d+)", str(error))
    return ": " + repr(text.split("\n")[int(number[1]) - 1].rstrip("\r")[:100]) if number else "."
