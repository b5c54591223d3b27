"""Small charts, as SVG."""

import math
from html import escape

import numpy as np
from numpy.typing import ArrayLike

WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM = 340, 130, 52, 16, 8, 22  # pixels


def line_chart(
    label: str, seconds: ArrayLike, lines: dict[str, ArrayLike], width: int = WIDTH, height: int = HEIGHT
) -> str:
    """`lines` maps a CSS class to a value for each of the `seconds`."""
    end = float(np.max(seconds, initial=0))
    axes = _Axes(end, max(float(np.max(values, initial=0)) for values in lines.values()), width, height)
    marks = [
        f'<polyline class="{name}" points="{" ".join(f"{x},{y}" for x, y in axes.pixels(seconds, values))}"/>'
        for name, values in lines.items()
    ]
    return axes.svg(label, " s", "", marks)


def scatter_chart(label: str, xs: ArrayLike, ys: ArrayLike, x_unit: str, y_unit: str, height: int) -> str:
    axes = _Axes(1.05 * float(np.max(xs, initial=0)), float(np.max(ys, initial=0)), WIDTH, height)
    marks = [f'<circle class="dot" cx="{x}" cy="{y}" r="2"/>' for x, y in axes.pixels(xs, ys)]
    return axes.svg(label, x_unit, y_unit, marks)


class _Axes:
    """Two axes that start at 0, and their grid."""

    def __init__(self, max_x: float, max_y: float, width: int, height: int) -> None:
        self._end = max_x or 1.0
        self._step = _round_step((max_y or 1.0) / 3)
        self._top = math.ceil((max_y or 1.0) / self._step) * self._step
        self._width = width
        self._height = height

    def pixels(self, xs: ArrayLike, ys: ArrayLike) -> list[tuple[float, float]]:
        pairs = zip(np.asarray(xs).tolist(), np.asarray(ys).tolist(), strict=True)
        return [(self._x(x), self._y(y)) for x, y in pairs]

    def svg(self, label: str, x_unit: str, y_unit: str, marks: list[str]) -> str:
        parts = [
            f'<path class="grid" d="M{LEFT} {self._y(y)}H{self._width - RIGHT}"/>'
            f'<text x="{LEFT - 6}" y="{self._y(y) + 4}" text-anchor="end">{_number(y)}{y_unit}</text>'
            for y in np.arange(0, self._top + self._step / 2, self._step).tolist()
        ]
        parts += [
            f'<text x="{self._x(x)}" y="{self._height - 5}" text-anchor="middle">{_number(x)}{x_unit}</text>'
            for x in np.arange(0, self._end * 1.001, _round_step(self._end / 5)).tolist()
        ]
        size = f"{self._width} {self._height}"
        return f'<svg viewBox="0 0 {size}" role="img" aria-label="{escape(label)}">{"".join(parts + marks)}</svg>'

    def _x(self, x: float) -> float:
        return round(LEFT + x / self._end * (self._width - LEFT - RIGHT), 1)

    def _y(self, y: float) -> float:
        return round(self._height - BOTTOM - y / self._top * (self._height - TOP - BOTTOM), 1)


def _round_step(min_step: float) -> float:
    """The smallest of 1, 2 or 5 times a power of ten that is at least `min_step`."""
    power = 10.0 ** math.floor(math.log10(min_step))
    return min(step * power for step in (1, 2, 5, 10) if step * power >= min_step)


def _number(value: float) -> str:
    return f"{value / 1e6:g}M" if value >= 1e6 else f"{value:,g}"
