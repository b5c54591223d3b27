"""The spread of the evacuation time over the seeds, for each setting of a sweep."""

from collections.abc import Sequence

import numpy as np

from warband.cli.csv_format import Cell
from warband.cli.sweep.table import EVACUATION_TIME, Row, group_rows, numbers_in

_COLUMNS = ("seeds", "finished", "mean_s", "sd_s", "min_s", "median_s", "p95_s", "max_s")


def evacuation_spread(rows: Sequence[Row], keys: Sequence[str]) -> list[list[Cell]]:
    """A row of headings, and one for each setting. Its figures are those of the runs in which all finished."""
    table: list[list[Cell]] = [[*keys, *_COLUMNS]]
    for values, group in group_rows(rows, keys).items():
        times = numbers_in([row for row in group if "error" not in row], EVACUATION_TIME)
        figures: list[float | None] = [None] * 6
        if times:
            deviation = float(np.std(times, ddof=1)) if len(times) > 1 else None
            figures = [float(np.mean(times)), deviation, *np.percentile(times, [0, 50, 95, 100]).tolist()]
        table.append([*values, len(group), len(times), *(each and round(each, 2) for each in figures)])
    return table
