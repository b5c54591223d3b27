"""Progress reports during compilation: a bar on the terminal, or the user's callback."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

ProgressCallback = Callable[[str, int, int], None]

_listener: ContextVar[ProgressCallback | None] = ContextVar("compile_progress", default=None)


@contextmanager
def compile_progress(report: ProgressCallback) -> Iterator[None]:
    """Have `report(name, done, total)` called around each function that is compiled, in place of the progress bar."""
    token = _listener.set(report)
    try:
        yield
    finally:
        _listener.reset(token)


@contextmanager
def progress_reporter() -> Iterator[ProgressCallback]:
    """The listener if there is one; otherwise a bar, on a terminal only."""
    if listener := _listener.get():
        yield listener
    elif sys.stderr is not None and sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

        columns = TextColumn("Compiling, once"), BarColumn(), MofNCompleteColumn(), TextColumn("{task.description}")
        with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
            task = bar.add_task("")
            yield lambda name, done, total: bar.update(task, description=name, completed=done, total=total)
    else:
        yield lambda name, done, total: None
