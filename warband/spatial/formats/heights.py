"""Height fields: the square 16-bit RAW that game engines export, or a NumPy array of metres."""

import io
import math
from tokenize import TokenError

import numpy as np
from numpy.typing import NDArray

from warband.arguments import Floats
from warband.errors import LevelError
from warband.spatial.formats.common import LevelData, ReadRequest
from warband.spatial.mesh.builders import build_heightfield
from warband.spatial.mesh.cleaning import check_triangle_count

WHITE_HEIGHT = 10.0  # metres, by default


def heightfield_from_shades(shades: Floats, request: ReadRequest, hints: list[str]) -> LevelData:
    """A height field from a picture's shades, which run from 0 for black to 1 for white."""
    if request.height is None:
        hint = f"The picture does not say how high white is, so it is {WHITE_HEIGHT:g} m. Give height to change that."
        hints = [hint, *hints]
    return LevelData(build_heightfield(shades * (request.height or WHITE_HEIGHT), request.scale), hints=tuple(hints))


def read_raw(request: ReadRequest) -> LevelData:
    size = len(request.data)
    side = math.isqrt(size // 2)
    if 2 * side * side != size:
        raise LevelError(f"Its {size:,} bytes are not a square of 16-bit heights. Export it so, or as a PNG.")
    check_triangle_count(2 * (side - 1) ** 2)
    samples = np.frombuffer(request.data, "<u2").reshape(side, side)
    hints = []
    if _roughness(samples) > max(8 * _roughness(samples.byteswap()), 4096 * samples.size):
        hints.append("It looks like noise, and would be smooth as big-endian. Export it in Windows' byte order.")
    return heightfield_from_shades(samples / 65535, request, hints)


def _roughness(samples: NDArray[np.uint16]) -> int:
    return sum(int(np.abs(np.diff(samples.astype(np.int32), axis=axis)).sum()) for axis in (0, 1))


def read_height_array(request: ReadRequest) -> LevelData:
    file = io.BytesIO(request.data)
    npy = np.lib.format
    try:
        read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
        shape, is_by_columns, kind = read_header(file)
        if kind.kind not in "biuf" or min(shape, default=0) < 0:
            raise ValueError(f"it holds {kind}, in the shape {shape}")
        heights = np.frombuffer(request.data, kind, math.prod(shape), file.tell())
    except (ValueError, EOFError, SyntaxError, TokenError, OverflowError, TypeError) as cause:
        raise LevelError(f"It is not an array of real numbers saved by numpy.save ({cause}).") from cause
    check_triangle_count(2 * math.prod(size - 1 for size in shape))
    return LevelData(build_heightfield(heights.reshape(shape, order="F" if is_by_columns else "C"), request.scale))
