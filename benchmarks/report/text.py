"""Numbers and tables, as Markdown."""

import math
from collections.abc import Iterable, Sequence


def number(value: float) -> str:
    """To three figures, which is more than a run can repeat."""
    places = 2 - math.floor(math.log10(float(f"{value:.3g}"))) if value > 0 else 0
    return f"{round(value, places):,.{max(places, 0)}f}"


def duration(ns: float) -> str:
    unit, size = next(
        each for each in [("s", 1e9), ("ms", 1e6), ("µs", 1e3), ("ns", 1)] if ns >= each[1] or each[1] == 1
    )
    return f"{number(ns / size)} {unit}"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """With no rows there is no table."""
    lines = [_line(row) for row in rows]
    return "\n".join([_line(header), "|" + "---|" * len(header), *lines]) if lines else ""


def _line(cells: Sequence[str]) -> str:
    return "| " + " | ".join(cell.replace("|", r"\|").replace("<", "&lt;") for cell in cells) + " |"
