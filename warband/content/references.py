"""Markers for fields that hold names: references to entries, and terms that are defined by use."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from pydantic import GetCoreSchemaHandler, ValidationInfo
from pydantic_core import CoreSchema, core_schema

from warband.errors import did_you_mean

EntryKey = tuple[str, str]  # a section, and the name of an entry in it


@dataclass
class ValidationContext:
    """The validation context: the names that may be referred to, and those that have been seen so far."""

    defined: Mapping[str, Mapping[str, object]]  # the entries of each section
    terms: dict[str, dict[str, None]] = field(default_factory=dict)
    acyclic_links: dict[EntryKey, list[EntryKey]] = field(default_factory=dict)  # references that must not cycle
    entry: EntryKey = ("", "")  # the one that is being validated


class _NameMarker:
    def __get_pydantic_core_schema__(self, source: object, handler: GetCoreSchemaHandler) -> CoreSchema:
        return core_schema.with_info_after_validator_function(self._validate, handler(source))

    def _validate(self, name: str, info: ValidationInfo) -> str:
        if isinstance(info.context, ValidationContext):
            self._record(name, info.context)
        return name

    def _record(self, name: str, context: ValidationContext) -> None:
        raise NotImplementedError


@dataclass(frozen=True)
class Ref(_NameMarker):
    """Marks a reference: `Annotated[str, Ref("effects")]` is the name of an entry of that section."""

    section: str
    acyclic: bool = False  # following such names from an entry must never lead back to it

    def _record(self, name: str, context: ValidationContext) -> None:
        known = context.defined.get(self.section)
        if known is None:
            raise ValueError(f"needs [{self.section}], whose feature is off. Turn it on, or remove this key.")
        if name not in known:
            raise ValueError(f"there is no such entry in [{self.section}]. {did_you_mean(name, known)}")
        if self.acyclic:
            context.acyclic_links.setdefault(context.entry, []).append((self.section, name))


@dataclass(frozen=True)
class Term(_NameMarker):
    """Marks a name that is defined by use: `Annotated[str, Term("tags")]`. `Content.terms` lists them."""

    vocabulary: str

    def _record(self, name: str, context: ValidationContext) -> None:
        context.terms.setdefault(self.vocabulary, {})[name] = None
