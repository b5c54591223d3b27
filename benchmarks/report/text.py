"""Numbers and tables, as Markdown."""

import math
from collections.abc import Iterable, Sequence


def number(value: float) -> str:
    """A number to three significant figures, which is more than a run can repeat."""
    places = 2 - math.floor(math.log10(float(f"{value:.3g}"))) if value > 0 else 0
    return f"{round(value, places):,.{max(places, 0)}f}"


def duration(ns: float) -> str:
    for unit, unit_ns in (("s", 1e9), ("ms", 1e6), ("µs", 1e3)):
        if ns >= unit_ns:
            return f"{number(ns / unit_ns)} {unit}"
    return f"{number(ns)} ns"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A Markdown table, or "" if there are no rows."""
    lines = [_line(row) for row in rows]
    return "\n".join([_line(header), "|" + "---|" * len(header), *lines]) if lines else ""


def _line(cells: Sequence[str]) -> str:
    return "| " + " | ".join(cell.replace("|", r"\|").replace("<", "&lt;") for cell in cells) + " |"
