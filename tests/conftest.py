"""Fixtures for every folder of tests."""

import subprocess
import sys
import textwrap
from collections.abc import Callable
from pathlib import Path

import pytest

import warband as wb


@pytest.fixture(scope="session")
def flat_level() -> "wb.Level":
    """100 m square, with its top at z = 0."""
    return wb.Level.from_boxes([((-50, -50, -1), (50, 50, 0))])


@pytest.fixture(scope="session")
def data_file() -> Callable[[str], Path]:
    """Finds a file of third-party data, which is kept outside the repository, or skips the test."""

    def find(name: str) -> Path:
        path = Path(__file__).parents[2] / "shared" / "data" / name
        if not path.exists():
            pytest.skip(f"the third-party file {name} is not here")
        return path

    return find


@pytest.fixture(scope="session")
def run_python() -> Callable[[str], str]:
    """Runs code in a fresh process, which must succeed, and gives what it printed."""

    def run(code: str) -> str:
        done = subprocess.run([sys.executable, "-c", textwrap.dedent(code)], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run
