"""One platform's folder, in which commands are run and logged."""

import os
import subprocess
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]

_NOT_INHERITED = ("PYTHON", "WARBAND_", "VIRTUAL_ENV", "NUMBA_")


class SetupError(Exception):
    """A platform cannot be had on this machine, which says nothing about Warband."""


class Python(NamedTuple):
    command: list[str | Path]
    variables: dict[str, str]


class Workspace:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.log = folder / "log.txt"
        self.log.write_text("")
        self.notes: list[str] = []
        self.variables = {name: value for name, value in os.environ.items() if not name.startswith(_NOT_INHERITED)}
        self.variables |= {"WARBAND_CACHE": str(folder / "cache"), "SDL_VIDEODRIVER": "dummy"}

    def run(self, *command: str | Path, variables: dict[str, str] | None = None, cwd: Path | None = None) -> str:
        """Gives its output. That goes through a pipe, as wine cannot write to a file."""
        done = subprocess.run(
            command,
            cwd=cwd or self.folder,
            env=self.variables | (variables or {}),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )
        with self.log.open("a", encoding="utf-8") as log:
            print("$", *command, f"\n{done.stdout}", file=log)
        done.check_returncode()
        return done.stdout.strip()

    def run_python(self, python: Python, *arguments: str | Path, cwd: Path | None = None) -> str:
        return self.run(*python.command, *arguments, variables=python.variables, cwd=cwd)

    def set_up(self, *command: str | Path) -> str:
        try:
            return self.run(*command)
        except FileNotFoundError:
            raise SetupError(f"it needs the program {Path(command[0]).name}") from None
        except subprocess.CalledProcessError as error:
            raise SetupError(f"{Path(command[0]).name} failed: {error.output.strip()[-400:]}") from None
