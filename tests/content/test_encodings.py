"""Text is read as it was written, or refused."""

import numpy as np
import pytest

from warband.content.loading.files import read_toml
from warband.errors import ContentError


@pytest.fixture
def read(tmp_path):
    def write_and_read(data):
        (tmp_path / "a.toml").write_bytes(data)
        return read_toml(tmp_path / "a.toml")

    return write_and_read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_any_short_text_in_unicode(read, encoding):
    random = np.random.default_rng(0)
    for low, high in [(0xA0, 0x180), (0x400, 0x460), (0x2010, 0x20C0), (0x4E00, 0x9FFF), (0x1F600, 0x1F640)] * 40:
        text = "".join(map(chr, random.integers(low, high, random.integers(1, 4))))
        assert read(f'a = "{text}5"'.encode(encoding)) == {"a": f"{text}5"}


@pytest.mark.parametrize("text", ["€5", "é", "„groß“", "« été »", "São João"])
def test_windows_1252(read, text):
    assert read(f'a = "{text}"'.encode("cp1252")) == {"a": text}


@pytest.mark.parametrize("data", [b"", b"\xef\xbb\xbf"])
def test_an_empty_file_is_quiet(read, caplog, data):
    assert (read(data), caplog.text) == ({}, "")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b'\xef\xbb\xbfa = "\xe9"', "begins as UTF-8"),
        ('a = "b"'.encode("utf-16")[:-1], "begins as UTF-16"),
        ('a = "b"'.encode("utf-16-le"), "no byte-order mark"),
        ('a = "é"\n'.encode() + 'b = "é"'.encode("cp1252"), "only a part of it is valid UTF-8"),
        ('a = "テスト、"'.encode("shift_jis"), "none of UTF-8, UTF-16 and Windows-1252"),
    ],
)
def test_text_that_is_not_valid_is_refused(read, data, message):
    with pytest.raises(ContentError, match=f"a.toml: cannot be read as text: .*{message}"):
        read(data)


def test_the_built_in_content_loads_no_decoder_and_no_level_reader(run_python):
    loaded = run_python("import sys, warband; warband.Scenario.load('battle'); print(*sys.modules)").split()
    assert not {"bs4", "warband.spatial.formats.gltf", "warband.spatial.formats.tiled"} & set(loaded)
