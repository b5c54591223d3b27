"""CSV in which numbers stay numbers and text stays text, in a spreadsheet too. All of Warband's CSV is made here.

CSV has no types, and spreadsheets evaluate even a quoted cell. So text that one would evaluate or convert is written
after an apostrophe. Text that begins with an apostrophe gets one too, so a program can always remove the first.
"""

import math
import re
from collections.abc import Iterable

Cell = str | int | float | bool | None

_BYTE_ORDER_MARK = "\ufeff"
_FORMULA_SIGNS = r"=+\-@\uff1d\uff0b\uff0d\uff20"  # with their full-width forms, which East Asian Excel accepts
_SPECIAL_START = re.compile(rf"[\t\r\n']|\s*[{_FORMULA_SIGNS}#]|\s*(true|false)\s*$", re.IGNORECASE)
# Where the list separator is a semicolon or a tab, a spreadsheet begins a new cell here, whatever the quotes say.
_INNER_FORMULA = re.compile(rf'(?<=[;\t\r\n])(?=[ "]*[{_FORMULA_SIGNS}])')
_EXPONENT = re.compile(r"(?<=[\d.,])e(?=[+-]?\d)", re.IGNORECASE)
_DATE_WORDS = re.compile(
    r"jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?|nov(ember)?"
    r"|dec(ember)?|[ap]m|(?<=\d )[ap]$|(?<=\d)t(?=\d+:)|(?<=\d)z$",
    re.IGNORECASE,
)
_NOT_IN_A_NUMBER = re.compile(r'[^\W\d]|["\[\]{}]')
_NEEDS_QUOTES = re.compile(r'[,;"\t\r\n]')


def csv_text(rows: Iterable[Iterable[Cell]]) -> str:
    """The text of a CSV file, or of its first rows, to be saved as UTF-8."""
    text = "".join(map(csv_line, rows))
    return csv_start([text]) + text


def csv_start(texts: Iterable[str]) -> str:
    """What a CSV file begins with, if it is to hold these texts.

    Excel reads UTF-8 only after a byte-order mark. Python's `csv` takes the mark for part of the first heading, so
    ASCII goes without.
    """
    return "" if all(text.isascii() for text in texts) else _BYTE_ORDER_MARK


def csv_line(cells: Iterable[Cell]) -> str:
    return ",".join(map(_field, cells)) + "\n"


def _field(cell: Cell) -> str:
    if cell is None:
        return ""
    if isinstance(cell, bool):
        return "true" if cell else "false"
    if isinstance(cell, int) or (isinstance(cell, float) and math.isfinite(cell)):
        return str(cell)
    text = _INNER_FORMULA.sub("'", str(cell))
    if _SPECIAL_START.match(text) or _resembles_number_or_date(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _resembles_number_or_date(text: str) -> bool:
    rest = _DATE_WORDS.sub("", _EXPONENT.sub("", text, count=1))
    return any(map(str.isdigit, rest)) and not _NOT_IN_A_NUMBER.search(rest)
