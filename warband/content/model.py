"""A model describes one table of a content file: its keys, and the unit, meaning and range of each."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar, cast

from pydantic import BaseModel, ConfigDict, Field, GetCoreSchemaHandler, ValidationInfo
from pydantic_core import CoreSchema, core_schema

from warband.errors import DefinitionError, did_you_mean

if TYPE_CHECKING:
    from warband.content.schema import Part

M = TypeVar("M", bound="Model")


def setting(default: Any, unit: str, description: str, **limits: Any) -> Any:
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
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        for name, info in cls.model_fields.items():
            if not info.description:
                raise DefinitionError(
                    f"{cls.__name__}.{name} has no description. Declare it as `= setting(default, unit, description)`."
                )

    def part(self, part: Part[M]) -> M | None:
        """A feature's table within this entry, if the entry has one."""
        return cast("M | None", getattr(self, part.name, None))


@dataclass
class Mentions:
    """The names that may be referred to, and those that validation has met so far."""

    defined: Mapping[str, Mapping[str, Any]]  # the entries of each section
    terms: dict[str, dict[str, None]] = field(default_factory=dict)
    links: dict[tuple[str, str], list[tuple[str, str]]] = field(default_factory=dict)  # that must not form a cycle
    entry: tuple[str, str] = ("", "")  # the section and name of the entry that is being validated


class _NameMarker:
    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        return core_schema.with_info_after_validator_function(self._validate, handler(source))

    def _validate(self, name: str, info: ValidationInfo) -> str:
        if isinstance(info.context, Mentions):
            self._mention(name, info.context)
        return name

    def _mention(self, name: str, mentions: Mentions) -> None:
        raise NotImplementedError


@dataclass(frozen=True)
class Ref(_NameMarker):
    """`Annotated[str, Ref("effects")]` is the name of an entry of that section."""

    section: str
    acyclic: bool = False  # following such names from an entry must never lead back to it

    def _mention(self, name: str, mentions: Mentions) -> None:
        known = mentions.defined.get(self.section)
        if known is None:
            raise ValueError(f"needs [{self.section}], whose feature is off. Turn it on, or remove this key.")
        if name not in known:
            raise ValueError(f"there is no such entry in [{self.section}]. {did_you_mean(name, known)}")
        if self.acyclic:
            mentions.links.setdefault(mentions.entry, []).append((self.section, name))


@dataclass(frozen=True)
class Term(_NameMarker):
    """`Annotated[str, Term("tags")]` is a name that exists by being used. `Content.terms` lists them."""

    vocabulary: str

    def _mention(self, name: str, mentions: Mentions) -> None:
        mentions.terms.setdefault(self.vocabulary, {})[name] = None
