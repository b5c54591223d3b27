"""Reading text and TOML files, with errors that name the file and the remedy; and finding the built-in ones."""

import re
import tomllib
from os import PathLike
from pathlib import Path
from typing import Any

from warband.errors import ContentError
from warband.files import FileTooLargeError, decode, read_bytes

MAX_FILE_BYTES = 16 * 2**20
DATA_TABLE_SUFFIXES = (".csv", ".tsv", ".json")


def read_text(path: str | PathLike[str], wanted: str) -> str:
    """A file's text, in any common encoding. `wanted` says what it should be, for the message if it is not text."""
    try:
        return decode(read_bytes(path, MAX_FILE_BYTES))
    except FileTooLargeError:
        limit = f"{MAX_FILE_BYTES // 2**20} MiB"
        raise ContentError(f"{path}: is over the limit of {limit}. Split it into several files.") from None
    except OSError as error:
        raise ContentError(f"{path}: cannot be read: {error.strerror}. Check the path.") from None
    except UnicodeError as error:
        raise ContentError(f"{path}: cannot be read as text: {error}. Give {wanted}, saved as UTF-8.") from None
    except ValueError as error:
        raise ContentError(f"{path!r} is not a file name: {error}.") from None


def read_toml(path: str | PathLike[str]) -> dict[str, Any]:
    """The tables of a TOML file."""
    text = read_text(path, "a TOML file")
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise ContentError(f"{path}: is nested too deeply to be read.") from None
    except ValueError as error:
        raise ContentError(f"{path}: is not valid TOML: {error}{quote_line(text, error)}") from None


def quote_line(text: str, error: ValueError) -> str:
    """The line that the error is about, with invisible characters escaped."""
    number = re.search(r"line (\d+),? column", str(error))
    return ": " + repr(text.split("\n")[int(number[1]) - 1].rstrip("\r")[:100]) if number else "."


def builtin_file(name: str) -> Path:
    return Path(__file__).parents[1] / name
