"""Small line charts, as SVG."""

import math
from html import escape

import numpy as np
from numpy.typing import ArrayLike

HEIGHT, LEFT, RIGHT, TOP, BOTTOM = 130, 52, 16, 8, 22  # pixels


def line_chart(label: str, seconds: ArrayLike, lines: dict[str, ArrayLike], width: int = 340) -> str:
    """An SVG chart whose axes start at 0. `lines` maps a CSS class to a value for each of the `seconds`."""
    times = np.asarray(seconds, dtype=float)
    end = float(times.max(initial=0)) or 1.0
    max_value = max(float(np.max(values, initial=0)) for values in lines.values()) or 1.0
    step = _round_step(max_value / 3)
    top = math.ceil(max_value / step) * step

    def x(time: float) -> float:
        return round(LEFT + time / end * (width - LEFT - RIGHT), 1)

    def y(value: float) -> float:
        return round(HEIGHT - BOTTOM - value / top * (HEIGHT - TOP - BOTTOM), 1)

    parts = [
        f'<path class="grid" d="M{LEFT} {y(value)}H{width - RIGHT}"/>'
        f'<text x="{LEFT - 6}" y="{y(value) + 4}" text-anchor="end">{_number(value)}</text>'
        for value in np.arange(0, top + step / 2, step).tolist()
    ]
    parts += [
        f'<text x="{x(time)}" y="{HEIGHT - 5}" text-anchor="middle">{_number(time)} s</text>'
        for time in np.arange(0, end * 1.001, _round_step(end / 5)).tolist()
    ]
    for name, values in lines.items():
        pairs = zip(times.tolist(), np.asarray(values).tolist(), strict=True)
        parts.append(f'<polyline class="{name}" points="{" ".join(f"{x(at)},{y(value)}" for at, value in pairs)}"/>')
    return f'<svg viewBox="0 0 {width} {HEIGHT}" role="img" aria-label="{escape(label)}">{"".join(parts)}</svg>'


def _round_step(min_step: float) -> float:
    """The smallest of 1, 2 or 5 times a power of ten that is at least `min_step`."""
    power = 10.0 ** math.floor(math.log10(min_step))
    return min(step * power for step in (1, 2, 5, 10) if step * power >= min_step)


def _number(value: float) -> str:
    return f"{value / 1e6:g}M" if value >= 1e6 else f"{value:,g}"
