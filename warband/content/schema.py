"""The content schema, and the content that is loaded against it.

A `Model` describes the keys of one table. Each feature declares where its models go in a file, as `Section`s,
`Settings` and `Part`s. `Content` holds the validated tables, and is indexed by those declarations.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import wraps
from typing import Any, Generic, TypeAlias, TypeVar, cast, overload
from weakref import WeakKeyDictionary

from pydantic import BaseModel, ConfigDict, Field

from warband.content.documents import KeyPath, Node
from warband.errors import DefinitionError, UsageError, did_you_mean

M = TypeVar("M", bound="Model")
M_co = TypeVar("M_co", bound="Model", covariant=True)
T = TypeVar("T")

Check: TypeAlias = Callable[["Content"], Iterable[tuple[KeyPath, str]]]
"""A validation rule that spans entries. It yields the key and a message for each violation."""


def setting(default: object, unit: str, description: str, **limits: Any) -> Any:
    """A key of a model. `default` is `...` if it is required, and `limits` are pydantic's: `ge`, `gt`, `le`, ..."""
    if unit == "s" and "gt" not in limits:
        limits.setdefault("ge", 0)
    if unit:
        # Editors show only the description, so the unit goes there too.
        return Field(default, description=f"{description} [{unit}]", json_schema_extra={"unit": unit}, **limits)
    return Field(default, description=description, **limits)


class Model(BaseModel):
    """The base of every table. It is frozen, and refuses unknown keys and numbers that are not finite."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, validate_default=True, defer_build=True)

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: object) -> None:
        for name, info in cls.model_fields.items():
            if not info.description:
                raise DefinitionError(
                    f"{cls.__name__}.{name} has no description. Declare it as `= setting(default, unit, description)`."
                )

    def part(self, part: Part[M]) -> M | None:
        """A feature's table within this entry, or None if the entry has none."""
        return cast("M | None", getattr(self, part.name, None))


@dataclass(frozen=True, eq=False)
class Section(Generic[M_co]):
    """Declares a table of named entries of one model: `[effects.damage]`, `[effects.poison]`."""

    name: str
    model: type[M_co]
    check: Check | None = None


@dataclass(frozen=True, eq=False)
class Settings(Generic[M_co]):
    """Declares a single table: `[melee]`."""

    name: str
    model: type[M_co]
    check: Check | None = None


@dataclass(frozen=True, eq=False)
class Part(Generic[M_co]):
    """Declares an optional table in each entry of another feature's section: `[kinds.soldier.movement]`."""

    section: Section[Model]
    name: str
    model: type[M_co]
    check: Check | None = None
    implied: bool = False  # an entry that leaves it out still has it, with every default


Declaration: TypeAlias = Section[Model] | Settings[Model] | Part[Model]


class Names(tuple[str, ...]):
    """Names in the order of their rows. `noun` says what they name, for error messages."""

    _noun: str
    _rows: dict[str, int]

    def __new__(cls, noun: str, names: Iterable[str]) -> Names:
        rows = {name: row for row, name in enumerate(dict.fromkeys(names))}
        self = super().__new__(cls, rows)
        self._noun = noun
        self._rows = rows
        return self

    def __getnewargs__(self) -> tuple[str, tuple[str, ...]]:
        return self._noun, tuple(self)

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and name in self._rows

    def row(self, name: str) -> int:
        if name not in self:
            raise UsageError(f"Unknown {self._noun}: {name!r}. {did_you_mean(str(name), self)}")
        return self._rows[name]


class Entries(Mapping[str, M_co]):
    """The entries of a section by name, in the order of their rows."""

    def __init__(self, section: str, entries: Mapping[str, M_co]) -> None:
        self.names = Names(f"name in [{section}]", entries)
        self._entries = tuple(entries.values())

    def row(self, name: str) -> int:
        return self.names.row(name)

    @overload
    def get(self, name: str, /) -> M_co | None: ...
    @overload
    def get(self, name: str, /, default: T) -> M_co | T: ...
    def get(self, name: str, default: object = None) -> object:
        return self[name] if name in self.names else default

    def __getitem__(self, name: str) -> M_co:
        return self._entries[self.row(name)]

    def __contains__(self, name: object) -> bool:
        return name in self.names

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self._entries)


class Content:
    """Every definition of a simulation. Index it with a `Section` for its entries, or a `Settings` for its table."""

    def __init__(
        self,
        tables: Mapping[str, Entries[Model] | Model],
        terms: Mapping[str, Iterable[str]],
        documents: Iterable[Node] = (),
    ) -> None:
        self._documents = tuple(documents)  # what it was loaded from, for saves
        self._first_user_document = 0  # the documents before this one are the features', and the rest the user's
        self._tables = dict(tables)
        self._terms = {vocabulary: Names(f"name among {vocabulary}", names) for vocabulary, names in terms.items()}

    @overload
    def __getitem__(self, declared: Section[M]) -> Entries[M]: ...
    @overload
    def __getitem__(self, declared: Settings[M]) -> M: ...
    def __getitem__(self, declared: Section[Model] | Settings[Model]) -> Entries[Model] | Model:
        if declared not in self:
            raise UsageError(f"This content has no [{declared.name}]. Turn on the feature that declares it.")
        return self._tables[declared.name]

    def __contains__(self, declared: Section[Model] | Settings[Model]) -> bool:
        return declared.name in self._tables

    def terms(self, vocabulary: str) -> Names:
        """Every name in a field marked `Term(vocabulary)`, in order of first use."""
        return self._terms.get(vocabulary) or Names(f"name among {vocabulary}", ())

    def sections(self) -> dict[str, Entries[Model]]:
        """Every section, by its name in the files."""
        return {name: table for name, table in self._tables.items() if isinstance(table, Entries)}


def cached_per_content(derive: Callable[[Content], T]) -> Callable[[Content], T]:
    """A decorator that caches a value for each `Content`, for as long as that content lives."""
    values: WeakKeyDictionary[Content, T] = WeakKeyDictionary()

    @wraps(derive)
    def cached(content: Content) -> T:
        try:
            return values[content]
        except KeyError:
            return values.setdefault(content, derive(content))

    return cached
