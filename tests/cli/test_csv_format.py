import csv
import io
import random
import shutil
import subprocess
from xml.etree import ElementTree

import pytest

from warband.cli.csv_format import csv_text

FORMULAS = ["=1+1", "+1+1", "-1+1", "@SUM(A1)", "\t=1", "\r=1", "  =1+1", "\uff1d1+1", '=HYPERLINK("a","b")', "#N/A"]
CONVERTED = ["007", "1234567890123456", "123e456789012345", "1E-5", "1,000", "(5)", "5%", "$5", "1/2", "1-2", " 12 "]
CONVERTED += ["2024-01-05", "2024-01-05T10:00:00Z", "12:30", "1 pm", "3 p", "MARCH1", "Sept 2", "1-Dec", "TRUE", "'a"]
PLAIN = ["finished", "e4ced6c025d161a9", "58bdb02d24f73bb8", "12e34e5678901234", "groups.0.share", "marine1", "may"]
PLAIN += ["[1, 2]", 'say "a", b', "a;b", "two\nlines", "a=b", "Größe", "兵士", "1st"]
NUMBERS = [0, -3, 12345678901, -45.5, 1e-07, 2.5e20]


def read(text):
    return list(csv.reader(io.StringIO(text.removeprefix("\ufeff"), newline="")))


def test_only_text_that_a_spreadsheet_would_change_is_marked():
    assert read(csv_text([PLAIN, CONVERTED])) == [PLAIN, [f"'{text}" for text in CONVERTED]]
    assert all(cell.startswith("'") for cell in read(csv_text([FORMULAS]))[0])
    assert csv_text([[*NUMBERS, True, None, float("-inf")]]) == "0,-3,12345678901,-45.5,1e-07,2.5e+20,true,,'-inf\n"


def test_only_a_file_that_needs_a_byte_order_mark_has_one():
    assert (csv_text([["a"], ["b"]]), csv_text([["a"], ["é"]])) == ("a\nb\n", "\ufeffa\né\n")


@pytest.mark.parametrize("separator", ",;\t")
def test_no_text_begins_a_formula_whatever_separator_it_is_read_with(separator):
    rng = random.Random(1)
    rows = [["".join(rng.choices("=+-@,;\t\r\n\"' a1", k=rng.randrange(6))) for _ in "abc"] for _ in range(3000)]
    text = csv_text(rows)
    cells = [cell for row in csv.reader(io.StringIO(text, newline=""), delimiter=separator) for cell in row]
    assert [cell for cell in cells if cell.lstrip(" ").startswith(tuple("=+-@"))] == []
    assert [[cell.replace("'", "") for cell in row] for row in read(text)] == [
        [cell.replace("'", "") for cell in row] for row in rows
    ]


def test_pandas_reads_the_types_and_the_first_heading():
    pandas = pytest.importorskip("pandas")
    frame = pandas.read_csv(io.BytesIO(csv_text([["größe", "checksum", "on"], [-1.5, "0012e4", False]]).encode()))
    assert frame.to_dict("records") == [{"größe": -1.5, "checksum": "'0012e4", "on": False}]


def test_libreoffice_keeps_text_as_text_and_numbers_as_numbers(tmp_path):
    if not shutil.which("soffice"):
        pytest.skip("LibreOffice is not installed")
    texts = FORMULAS + CONVERTED + PLAIN
    (tmp_path / "a.csv").write_text(csv_text([cell] for cell in texts + NUMBERS), encoding="utf-8", newline="")
    # Commas, semicolons and tabs; UTF-8; US English; and dates and times are detected.
    options = ["--headless", "--infilter=CSV:44/59/9,34,76,1,,1033,false,true", "--convert-to", "fods"]
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    subprocess.run(["soffice", profile, *options, "a.csv"], cwd=tmp_path, check=True, capture_output=True, timeout=300)
    cells = ElementTree.parse(tmp_path / "a.fods").iterfind(".//{*}table-cell")
    kinds = [cell.get("{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type") for cell in cells]
    assert kinds == ["string"] * len(texts) + ["float"] * len(NUMBERS)
