"""What the names in a file are called now: first by Warband's own migrations, and then by the user's `renamed`."""

import json
import re
import tomllib
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path

from warband.errors import UsageError
from warband.simulation.saves.container import VERSION

Renamed = Mapping[str, str | None]

_DETECTOR_CLASS = re.compile(r"(.*\.(?:Added|Changed|Removed))\[(.*)\](?: for (\S+))?( as last seen)?")


@cache
def migration_from(version: int) -> Renamed:
    """The built-in names that changed between a format version and the next."""
    file = Path(__file__).parent / "migrations" / f"version_{version}.toml"
    renamed: dict[str, str | None] = {}
    for cls, changes in tomllib.loads(file.read_text("utf-8")).items():
        renamed |= {cls: changes["name"] or None} if "name" in changes else {}
        renamed |= {f"{cls}.{old}": new or None for old, new in changes.get("members", {}).items()}
        renamed |= {_reader_key(cls, old): new for old, new in changes.get("readers", {}).items()}
    return renamed


def _reader_key(event: str, system: str) -> str:
    """A built-in system is renamed only as the reader of its own events, as a user's system may have its old name."""
    return f"{system} reading {event}"


class Renames:
    """Maps the names in a file of one format version to the present ones."""

    def __init__(self, version: int, renamed: Renamed) -> None:
        self._given = renamed
        self._mappings: Sequence[Renamed] = [*map(migration_from, range(version, VERSION)), renamed]

    def __bool__(self) -> bool:
        return any(self._mappings)

    def of_class(self, name: str) -> str | None:
        """From one full name to another. None if the class is to be dropped."""
        now: str | None = name
        for mapping in self._mappings:
            now = now and _rename_class(mapping, now)
        return now

    def of_member(self, owner: str, name: str) -> str | None:
        """The present name of a field or enum member of the class that has this full name in the file."""
        cls: str | None = owner
        now: str | None = name
        for mapping in self._mappings:
            if cls is not None and now is not None:
                now = next((mapping[key] for each in _name_suffixes(cls) if (key := f"{each}.{now}") in mapping), now)
                cls = _rename_class(mapping, cls)
        return now

    def of_reader(self, event: str, name: str) -> str | None:
        """The present name of a system that reads the event class that has this full name in the file."""
        cls: str | None = event
        now: str | None = name
        for mapping in self._mappings:
            if cls is not None and now is not None:
                now = mapping.get(_reader_key(cls, now)) or mapping.get(now, now)
                cls = _rename_class(mapping, cls)
        return now

    def saved_name(self, cls: type) -> str:
        """The full name that a class had, for those that the file does not name."""
        name = full_name(cls)
        for mapping in reversed(self._mappings):
            suffixes = list(_name_suffixes(name))
            earlier = next((old for old, new in mapping.items() if new in suffixes), None)
            if earlier is not None:
                name = earlier if "." in earlier else _with_short_name(name, earlier)
        return name

    def saved_system_name(self, name: str) -> str:
        """The name that a user's system had, for those that the file does not name."""
        return next((old for old, new in self._given.items() if new == name and "." not in old), name)

    def suggested_argument(self, more: Renamed) -> str:
        """The `renamed=` argument that an error message suggests."""
        pairs = (
            f"{json.dumps(old)}: {'None' if new is None else json.dumps(new)}"
            for old, new in (dict(self._given) | dict(more)).items()
        )
        return f"renamed={{{', '.join(pairs)}}}"


def checked_renames(renamed: object) -> Renamed:
    if renamed is None:
        return {}
    if not isinstance(renamed, Mapping) or not all(
        isinstance(old, str) and (new is None or (isinstance(new, str) and new)) for old, new in renamed.items()
    ):
        example = '{"Purse": "Wallet", "Purse.coins": "gold", "Purse.spare": None}'
        raise UsageError(f"`renamed` is {renamed!r:.80}. Give each name in the file its new name or None: {example}.")
    return dict(renamed)


def full_name(cls: type) -> str:
    return f"{cls.__module__}.{cls.__qualname__}"


def short_name(name: str) -> str:
    return name.rpartition(".")[2]


def is_detector_class(name: str) -> bool:
    """Whether the engine made this class, to detect changes to a component for some system."""
    return _DETECTOR_CLASS.fullmatch(name) is not None


def detector_layout_name(name: str, component: str | None = None, system: Callable[[str], str] = str) -> str:
    """The layout's name for a detector class of this full name, with another name for its component or its system."""
    match = _DETECTOR_CLASS.fullmatch(name)
    assert match
    kind, observed, reader, ending = match.groups()
    observed = observed.removesuffix(short_name(observed)) + (component or short_name(observed))
    reader = f" for {system(reader)}" if reader else ""
    return f"{short_name(kind)}[{observed}]{reader}{ending or ''}".rpartition("<locals>.")[2]


def _name_suffixes(name: str) -> Iterator[str]:
    """The keys that can name a class. A built-in one has only its full name, so a user's `Body` is not ours."""
    parts = name.split(".")
    for start in range(1 if parts[0] == "warband" else len(parts)):
        yield ".".join(parts[start:])


def _with_short_name(name: str, new: str) -> str:
    return f"{name.rpartition('.')[0]}.{new}"


def _rename_class(mapping: Renamed, name: str) -> str | None:
    if match := _DETECTOR_CLASS.fullmatch(name):
        kind, component, system, ending = match.groups()
        around, dot, own = component.rpartition(".")
        if system:  # the name has the system's module, and not the component's
            keys = (old for old in mapping if short_name(old) == own and not old.startswith("warband."))
            renamed = mapping.get(own) or next((mapping[old] for old in keys), None)
        else:
            renamed = _rename_class(mapping, _with_short_name(kind, component))
        reader = f" for {mapping.get(system) or system}" if system else ""
        return f"{kind}[{around}{dot}{short_name(renamed or own)}]{reader}{ending or ''}"
    new = next((mapping[each] for each in _name_suffixes(name) if each in mapping), name)
    return new if new is None or "." in new else _with_short_name(name, new)
