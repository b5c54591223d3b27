"""A reader of Unreal DataTable exports, CSV or JSON, as the editor or a spreadsheet saves them."""

import csv
import io
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from warband.content.loading.files import quote_line, read_text
from warband.errors import ContentError

_DELIMITERS = ",;\t|"
_MAX_HEADER_LINE = 50  # lines; a title or a note may stand above it
_KEY_HEADINGS = ("---", "rowname", "row name", "name")


@dataclass(frozen=True)
class DataTableRow:
    """One row of a DataTable."""

    where: str  # the file and the row's number, as its editor shows it
    key: str
    cells: Sequence[tuple[str, object]]  # by heading
    decimal_comma: bool = False  # the file's locale writes 1,5 for 1.5


def read_data_table(path: str | PathLike[str], is_column: Callable[[str], bool]) -> list[DataTableRow]:
    """The rows of a file. `is_column` recognises the table's headings, to tell the header from a title above it."""
    text = read_text(path, "a CSV or JSON export of a DataTable")
    if Path(path).suffix.lower() == ".json":
        return _read_json_rows(path, text)
    return _read_csv_rows(path, text, is_column)


def _read_csv_rows(path: str | PathLike[str], text: str, is_column: Callable[[str], bool]) -> list[DataTableRow]:
    lines = io.StringIO(text, newline="").readlines()
    start, delimiter = _find_header(path, lines, is_column)
    # Not strict, which would refuse a space after a closing quote. The blank line shows if a quote is left open.
    reader = csv.reader([*lines[start:], "\n"], delimiter=delimiter, skipinitialspace=True, strict=False)
    try:
        header, *records = ([cell.strip() for cell in record] for record in reader)
    except csv.Error as error:
        raise ContentError(f"{path}: line {start + reader.line_num} is not valid CSV: {error}.") from None
    if not records or records.pop():
        raise ContentError(f"{path}, row {start + len(records) + 2}: has a quote that is never closed. Close it.")
    key = 0 if _starts_with_keys(header, records, is_column) else _find_key_column(header) or 0
    width = max(column for column, heading in enumerate(header) if heading) + 1
    rows = []
    for number, record in enumerate(records, start + 2):
        if not any(record) or record == header:
            continue
        if len(record) < width or any(record[width:]):
            raise ContentError(
                f"{path}, row {number}: has {len(record)} cells, and the header has {width}. "
                f"Look for a missing cell, or for a {delimiter!r} or a quote in a cell that is not quoted."
            )
        # A first column with no heading and no keys is a spreadsheet's own, of row numbers or notes.
        columns = (
            column for column in range(width) if column != key and (header[column] or (column and record[column]))
        )
        cells = [(header[column], record[column]) for column in columns]
        rows.append(DataTableRow(f"{path}, row {number}", record[key], cells, decimal_comma=delimiter == ";"))
    return rows


def _find_key_column(headings: list[str]) -> int | None:
    """The index of the key column. `Name` is also a field, so it is the key only if no other heading is."""
    folded = [heading.casefold() for heading in headings]
    return next((folded.index(each) for each in _KEY_HEADINGS if each in folded), None)


def _starts_with_keys(header: list[str], records: list[list[str]], is_column: Callable[[str], bool]) -> bool:
    """Unreal takes the first column as the keys, whatever heads it. One that is empty, or counts the rows, is not."""
    could_be_keys = [heading.casefold() for heading in header if heading.casefold() in _KEY_HEADINGS]
    has_words = any(record and record[0] and not record[0].isdigit() for record in records)
    return has_words and could_be_keys == ["name"] and not is_column(header[0])


def _find_header(path: str | PathLike[str], lines: list[str], is_column: Callable[[str], bool]) -> tuple[int, str]:
    """The header's line and delimiter: the first line with a key and a field, or else the first with a field."""
    without_key = []  # keys may have any heading
    for number, line in enumerate(lines[:_MAX_HEADER_LINE]):
        for delimiter in _DELIMITERS:
            headings = [cell.strip().strip('"').strip() for cell in line.split(delimiter)]
            key = _find_key_column(headings)
            if key is not None and any(map(is_column, headings[:key] + headings[key + 1 :])):
                return number, delimiter
            if not is_column(headings[0]) and any(map(is_column, headings)):
                without_key.append((number, delimiter))
    if without_key:
        return without_key[0]
    raise ContentError(
        f"{path}: has no header. Head the first column `---` or `Name`, and the others as the table's fields are named."
    )


class _JsonPairs(list[tuple[str, object]]):
    """A JSON object. It may have two `Name`s: the row's key, and then a field."""


def _read_json_rows(path: str | PathLike[str], text: str) -> list[DataTableRow]:
    try:
        document = json.loads(text, object_pairs_hook=_JsonPairs)
        if type(document) is not list or not all(isinstance(row, _JsonPairs) for row in document):
            raise ContentError(f"{path}: is no DataTable. Give a list that has an object for each row.")
        return [_read_json_row(f"{path}, row {number}", pairs) for number, pairs in enumerate(document, 1)]
    except RecursionError:
        raise ContentError(f"{path}: is nested too deeply to be read.") from None
    except ValueError as error:
        raise ContentError(f"{path}: is not valid JSON: {error}{quote_line(text, error)}") from None


def _read_json_row(where: str, pairs: _JsonPairs) -> DataTableRow:
    at = _find_key_column([heading for heading, _ in pairs])
    if at is None or not isinstance(pairs[at][1], str | int):
        raise ContentError(f'{where}: has no key. Give it a "Name".')
    cells = [(heading, _to_plain_value(value)) for heading, value in pairs[:at] + pairs[at + 1 :]]
    return DataTableRow(where, str(pairs[at][1]).strip(), cells)


def _to_plain_value(value: object) -> object:
    if isinstance(value, _JsonPairs):
        fields = {name: _to_plain_value(each) for name, each in value}
        if len(fields) < len(value):
            raise ValueError(f"an object has one of the keys {', '.join(fields):.100} twice")
        return fields
    if isinstance(value, list):
        return [_to_plain_value(each) for each in value]
    return value.strip() if isinstance(value, str) else value
