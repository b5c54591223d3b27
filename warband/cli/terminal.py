"""Terminal output and exit codes. Results go to standard output, and everything else to standard error."""

from rich.console import Console
from rich.text import Text

CHECK_FAILED = 1
BAD_INPUT = 2
INTERRUPTED = 130


def console(*, stderr: bool = False) -> Console:
    """A console that reads nothing as markup, since names and paths come from users."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def print_status(line: str) -> None:
    console(stderr=True).print(line, soft_wrap=True)


def print_error(message: str) -> None:
    console(stderr=True).print(Text.assemble(("Error: ", "bold red"), message), soft_wrap=True)


def print_warning(message: str) -> None:
    console(stderr=True).print(Text.assemble(("Warning: ", "bold yellow"), message), soft_wrap=True)
