"""Every error that Warband raises on purpose. Each says what is wrong, with which value, and what to do."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

__all__ = [
    "CompileError", "ContentError", "DefinitionError", "EntityError", "InvariantError", "KernelError", "LevelError",
    "LimitError", "NetworkError", "RecordError", "ReplayError", "SaveError", "UsageError", "WarbandError",
]  # fmt: skip


class WarbandError(Exception):
    """The base class of Warband's errors."""


class UsageError(WarbandError, ValueError):
    """A call had an argument that it cannot take. Nothing was changed."""


class EntityError(UsageError):
    """An entity is gone, or lacks the component that was asked for."""


class LimitError(UsageError):
    """A stated limit of size or count was passed."""


class DefinitionError(WarbandError, TypeError):
    """A component, system or schedule is declared in a way that cannot work."""


class CompileError(DefinitionError):
    """The body of a system or helper cannot be compiled."""


class KernelError(WarbandError, RuntimeError):
    """Compiled code raised an exception, which is this error's `__cause__`."""


class InvariantError(WarbandError):
    """`validate()` found state that should be impossible."""


class LevelError(WarbandError):
    """A level's file or geometry cannot be used."""


class ContentError(WarbandError):
    """A content or scenario file cannot be used."""


class RecordError(WarbandError):
    """A player's saved record cannot be read or written. The file is left as it is."""


class SaveError(WarbandError):
    """A save or a recording cannot be read or written. The file is left as it is."""


class ReplayError(WarbandError):
    """A replay came out differently from its recording."""


class NetworkError(WarbandError, ConnectionError):
    """A connection was refused or lost, or the other end sent what it must not."""


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """The remedy for an unknown name: the nearest known one, or else the first few."""
    names = sorted(known)
    by_lower_case = {each.lower(): each for each in names}
    if nearest := get_close_matches(name.lower(), by_lower_case, n=1):
        return f"Did you mean {by_lower_case[nearest[0]]!r}?"
    if not names:
        return "None is defined."
    return f"Choose from {', '.join(names[:12])}{', ...' if len(names) > 12 else '.'}"


@contextmanager
def requires_extra(extra: str, what: str) -> Iterator[None]:
    """Wraps the imports of an optional extra, so that a missing one is reported with its remedy."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise UsageError(f"{what} needs {error.name}. {install_hint(extra)}") from None


def install_hint(extra: str) -> str:
    """Warband is not on PyPI, where its name might bring someone else's package."""
    return f'In your clone of Warband, run: pip install ".[{extra}]"'
