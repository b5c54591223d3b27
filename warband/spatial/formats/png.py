"""A PNG as a height field, at its full depth. Samples are heights, so gamma and colour profiles do not apply."""

import io
import struct
import zlib
from collections import defaultdict

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from warband.errors import LevelError, LimitError
from warband.spatial.formats.common import LevelData, ReadRequest
from warband.spatial.formats.heights import heightfield_from_shades
from warband.spatial.mesh.cleaning import check_triangle_count

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_GREY, _RGB, _PALETTE, _GREY_ALPHA, _RGBA = 0, 2, 3, 4, 6
_CHANNELS = {_GREY: 1, _RGB: 3, _PALETTE: 1, _GREY_ALPHA: 2, _RGBA: 4}
# The first column and row of each pass of an interlaced picture, and its steps across and down.
_ADAM_7 = ((0, 0, 8, 8), (4, 0, 8, 8), (0, 4, 4, 8), (2, 0, 4, 4), (0, 2, 2, 4), (1, 0, 2, 2), (0, 1, 1, 2))
_MAX_TINT = 8 / 255  # between the channels of a pixel that still counts as grey


def read_png(request: ReadRequest) -> LevelData:
    try:
        chunks = _read_chunks(request.data)
        width, height, depth, colour, _, _, is_interlaced = struct.unpack(">IIBBBBB", chunks[b"IHDR"])
        if min(width, height) < 2:
            raise LevelError(f"It is {width:,} by {height:,} pixels. A height field needs at least 2 by 2.")
        check_triangle_count(2 * (width - 1) * (height - 1))
        if colour not in _CHANNELS or depth > 16:
            raise ValueError(f"it has the colour type {colour}, and {depth} bits")
        _check_size(chunks[b"IDAT"], width, height, depth * _CHANNELS[colour], is_interlaced)
        samples = _decode_16_bit(request.data, colour) if depth == 16 else _decode_8_bit(request.data)
    except LimitError:
        raise
    except (OSError, SyntaxError, ValueError, struct.error, zlib.error) as cause:
        raise LevelError(f"It cannot be read as PNG ({cause}). Save it again.") from cause
    white = np.iinfo(samples.dtype).max
    has_alpha = samples.shape[2] % 2 == 0
    colours = samples[..., :-1] if has_alpha else samples
    if np.ptp(colours, axis=2).max() > _MAX_TINT * white:
        raise LevelError("It is in colour. A height field is in shades of grey: black is low and white is high.")
    hints = []
    if samples[..., -1].min() < white if has_alpha else b"tRNS" in chunks:
        hints.append("It has transparency, which makes no holes: each pixel is as high as its grey.")
    if b"acTL" in chunks:
        hints.append("It is animated, and only its still picture was read.")
    return heightfield_from_shades(colours.mean(axis=2) / white, request, hints)


def _read_chunks(data: bytes) -> dict[bytes, bytearray]:
    """The data of each type of chunk. Pillow does not check that the pixels are undamaged."""
    if not data.startswith(_SIGNATURE):
        raise ValueError("it does not start as one")
    chunks: defaultdict[bytes, bytearray] = defaultdict(bytearray)
    at = len(_SIGNATURE)
    while b"IEND" not in chunks:
        end = at + 8 + int.from_bytes(data[at : at + 4])
        if end + 4 > len(data):
            raise ValueError("it is cut short")
        kind = data[at + 4 : at + 8]
        if zlib.crc32(data[at + 4 : end]) != int.from_bytes(data[end : end + 4]):
            raise ValueError(f"its chunk {kind!r} is damaged")
        if kind[:1].isupper() and kind not in (b"IHDR", b"PLTE", b"IDAT", b"IEND"):
            raise ValueError(f"it needs the unknown chunk {kind!r}")
        chunks[kind] += data[at + 8 : end]
        at = end + 4
    return chunks


def _check_size(packed: bytearray, width: int, height: int, pixel_bits: int, is_interlaced: bool) -> None:
    """Check the length of the pixel data, as Pillow silently leaves missing rows black."""
    size = 0
    for column, row, across, down in _ADAM_7 if is_interlaced else ((0, 0, 1, 1),):
        if columns := len(range(column, width, across)):
            size += len(range(row, height, down)) * (1 + (columns * pixel_bits + 7) // 8)
    if len(zlib.decompressobj().decompress(packed, size + 1)) != size:
        raise ValueError(f"its data is not that of {width:,} by {height:,} pixels")


def _decode_8_bit(data: bytes) -> NDArray[np.uint8]:
    with Image.open(io.BytesIO(data), formats=["PNG"]) as picture:
        return np.asarray(picture.convert("RGBA"))


def _decode_16_bit(data: bytes, colour: int) -> NDArray[np.uint16]:
    """Pillow keeps one byte of each sample when there are several channels, so it is asked for each byte in turn."""
    if colour == _GREY:
        return _decode_pixels(data).astype(np.uint16)[..., None]
    if colour == _GREY_ALPHA:
        return _decode_pixels(data, "RGBA").view(">u2").astype(np.uint16)
    mode = "RGB" if colour == _RGB else "RGBA"
    high, low = (_decode_pixels(data, f"{mode};16{order}").astype(np.uint16) for order in "BL")
    return high * 256 + low


def _decode_pixels(data: bytes, raw_mode: str | None = None) -> NDArray[np.uint8 | np.uint16]:
    with Image.open(io.BytesIO(data), formats=["PNG"]) as picture:
        if raw_mode:
            picture.tile = [tile._replace(args=raw_mode) for tile in picture.tile]
        return np.asarray(picture)
