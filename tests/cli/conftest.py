import sys

import pytest

from warband.cli import main


@pytest.fixture
def warband(capfd, monkeypatch, tmp_path):
    """Runs the command in this process, in an empty folder. Gives its exit code, output and errors."""
    monkeypatch.chdir(tmp_path)

    def run(line):
        monkeypatch.setattr(sys, "argv", ["warband", *line.split()])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, *capfd.readouterr()

    return run
