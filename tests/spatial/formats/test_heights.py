"""Height fields. PNGs are written by PyPNG, and by hand where it cannot."""

import io
import struct
import zlib

import numpy as np
import png
import pytest
from PIL import Image

from tests.spatial.formats.checks import damaged, is_refused, within_memory
from warband.errors import LevelError, LimitError


def heights_of(level):
    x, y, z = level.vertices.T
    return z[np.lexsort((x, -y))].reshape(-1, int(x.max()) + 1)


def written(samples, **options):
    file = io.BytesIO()
    png.Writer(samples.shape[1], len(samples), **options).write(file, samples.reshape(len(samples), -1).tolist())
    return file.getvalue()


def by_hand(width, height, rows, depth=8, colour=0):
    header = struct.pack(">IIBBBBB", width, height, depth, colour, 0, 0, 0)
    file = io.BytesIO()
    png.write_chunks(file, [(b"IHDR", header), (b"IDAT", zlib.compress(rows)), (b"IEND", b"")])
    return file.getvalue()


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


@pytest.mark.parametrize("interlace", [False, True])
@pytest.mark.parametrize(
    ("depth", "channels"),
    [(1, 1), (2, 1), (4, 1), *((depth, channels) for depth in (8, 16) for channels in (1, 2, 3, 4))],
)
def test_every_kind_of_png_keeps_its_depth(load, depth, channels, interlace):
    white = 2**depth - 1
    greys = np.random.default_rng(depth).integers(0, white, (11, 3 + channels), endpoint=True)
    samples = np.dstack([greys] * (1 if channels < 3 else 3) + [np.full_like(greys, white)] * (1 - channels % 2))
    options = {"greyscale": channels < 3, "alpha": channels % 2 == 0, "interlace": interlace, "gamma": 0.45}
    level = load("a.png", written(samples, bitdepth=depth, chunk_limit=20, **options), height=7)
    np.testing.assert_allclose(heights_of(level), greys * 7 / white)
    assert not [hint for hint in level.hints if "transparency" in hint]


@pytest.mark.parametrize(("colour", "channels"), [(4, 2), (2, 3), (6, 4)])
def test_filtered_rows_of_16_bits(load, colour, channels):
    random = np.random.default_rng(colour)
    samples = np.repeat(random.integers(0, 2**16, (6, 5, 1)), channels, axis=2).astype(">u2").view("u1")
    across = np.diff(samples, axis=1, prepend=np.uint8(0))
    down = np.diff(samples, axis=0, prepend=np.uint8(0))
    data = by_hand(
        5, 6, b"".join(bytes([1 + y % 2]) + (across, down)[y % 2][y].tobytes() for y in range(6)), 16, colour
    )
    theirs = np.array(list(png.Reader(bytes=data).read()[2]), float)[:, ::channels]
    np.testing.assert_allclose(heights_of(load("a.png", data, height=9)), theirs * 9 / 65535)


def test_a_palette_of_greys(load):
    data = written(np.array([[0, 1], [2, 0]]), palette=[(255,) * 3, (0,) * 3, (51,) * 3], bitdepth=2)
    np.testing.assert_allclose(heights_of(load("a.png", data, height=5)), [[5, 0], [1, 5]])


def test_what_a_picture_has_besides_heights_is_told(load):
    greys = np.array([[0, 1], [2, 3]])
    Image.new("L", (2, 2)).save(film := io.BytesIO(), "PNG", save_all=True, append_images=[Image.new("L", (2, 2), 9)])
    for data, word in (
        (written(np.dstack([greys, greys]), greyscale=True, alpha=True), "transparency"),
        (written(greys, greyscale=True, bitdepth=16, transparent=2), "transparency"),
        (film.getvalue(), "animated"),
    ):
        assert word in load("a.png", data, height=1).hints[0]


def test_raw_in_the_other_byte_order_is_told(load):
    hill = 20_000 + 37 * np.add.outer(np.arange(40), np.arange(40))
    assert load("a.raw", hill.astype("<u2").tobytes(), height=9).hints == ()
    assert "big-endian" in load("a.raw", hill.astype(">u2").tobytes(), height=9).hints[0]


@pytest.mark.parametrize("kind", ["<f2", ">f4", "<i8", "u1"])
def test_an_array_of_any_real_type_in_either_order(load, kind):
    heights = np.arange(6).reshape(2, 3).astype(kind)
    for array in (heights, np.asfortranarray(heights)):
        assert heights_of(load("a.npy", npy(array))).tolist() == heights.tolist()


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.png", by_hand(2, 3, bytes(6)), "not that of 2 by 3 pixels"),
        ("a.png", by_hand(2, 2, bytes(6))[:-20], "cut short"),
        ("a.png", by_hand(2, 2, bytes(6)).replace(b"IDATx", b"IDATy"), "IDAT.* is damaged"),
        ("a.png", by_hand(2, 2, (b"\0" + b"\xff\0\0\0\0\0" * 2) * 2, 16, 2), "in colour"),
        ("a.npy", npy(np.ones((2, 2), complex)), "complex128"),
        ("a.npy", npy(np.ones((2, 2), object)), "object"),
        ("a.npy", npy(np.ones((2, 2)))[:-1], "not an array"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_fault_is_named(load, name, data, message):
    with pytest.raises(LevelError, match=message):
        load(name, data)


def test_a_png_past_the_limit_or_its_own_size_is_not_unpacked(load):
    load("small.png", by_hand(2, 2, bytes(6)))
    for side, error in ((5000, LimitError), (10**6, LimitError), (2, LevelError)):
        data = by_hand(side, side, bytes(5000 * 5001))
        with within_memory(2), pytest.raises(error):
            load("a.png", data)


@pytest.mark.filterwarnings("error")
def test_no_damage_is_a_crash(load):
    random = np.random.default_rng(0)
    for name, data in (("a.png", by_hand(2, 2, bytes(6))), ("a.npy", npy(np.ones((2, 2))))):
        assert sum(is_refused(load, name, damaged(data, random)) for _ in range(60)) > 40
