"""Turns the journal of a run into the page of figures and its charts."""

from pathlib import Path

from benchmarks.journal import Record
from benchmarks.report import charts, sections
from benchmarks.report.results import Results
from benchmarks.settings import ROOT

PAGE = "performance.md"
BEGIN, END = "<!-- python -m benchmarks writes from here -->", "<!-- to here -->"


def write(records: list[Record], folder: Path) -> Path:
    """Write the manual's page to `folder`, with new figures between its two markers. Returns its path."""
    results = Results(records)
    page = (ROOT / "docs" / PAGE).read_text("utf-8")
    figures = "\n\n".join(filter(None, sections.blocks(results, charts.draw_all(results, folder))))
    before = page[: page.index(BEGIN)]
    after = page[page.index(END) :]
    (folder / PAGE).write_text(f"{before}{BEGIN}\n\n{figures}\n\n{after}", "utf-8")
    return folder / PAGE
