"""Height fields: a greyscale PNG, the square 16-bit RAW that game engines export, or a NumPy array of metres."""

import math
import warnings
from pathlib import Path
from tokenize import TokenError

import numpy as np

from warband.errors import LevelError
from warband.spatial.arguments import Floats
from warband.spatial.builders import height_soup
from warband.spatial.formats.reading import Reading, Request
from warband.spatial.mesh import check_triangle_count

WHITE = 10.0  # metres, unless told


def read_height_picture(request: Request) -> Reading:
    shades = _png(request.path) if request.path.suffix.lower() == ".png" else _raw(request.path)
    hint = f"The picture does not say how high white is, so it is {WHITE:g} m. Give height to change that."
    soup = height_soup(shades * (request.height or WHITE), request.scale)
    return Reading(soup, hints=(hint,) if request.height is None else ())


def read_height_array(request: Request) -> Reading:
    try:
        heights = np.lib.format.open_memmap(request.path, mode="r")
    except (ValueError, EOFError, SyntaxError, TokenError) as cause:
        raise LevelError(f"It is not an array of numbers saved by numpy.save ({cause}).") from cause
    check_triangle_count(2 * math.prod(size - 1 for size in heights.shape))
    return Reading(height_soup(heights, request.scale))


def _png(path: Path) -> Floats:
    from PIL import Image

    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=["PNG"]) as picture:
            check_triangle_count(2 * (picture.width - 1) * (picture.height - 1))
            if picture.mode.startswith("I"):
                return np.asarray(picture, np.float64) / 65535
            colours = np.asarray(picture.convert("RGB"))
    except (OSError, SyntaxError, Image.DecompressionBombError) as cause:
        raise LevelError(f"It cannot be read as PNG ({cause}). Save it again.") from cause
    if np.ptp(colours, axis=2).max() > 8:
        raise LevelError("It is in colour. A height field is in shades of grey: black is low and white is high.")
    return colours.mean(axis=2) / 255  # type: ignore[no-any-return]


def _raw(path: Path) -> Floats:
    size = path.stat().st_size
    side = math.isqrt(size // 2)
    if 2 * side * side != size:
        raise LevelError(f"Its {size:,} bytes are not a square of 16-bit heights. Export it so, or as a PNG.")
    check_triangle_count(2 * (side - 1) ** 2)
    return np.fromfile(path, "<u2").reshape(side, side).astype(np.float64) / 65535
