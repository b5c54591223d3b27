"""The schema of attributes and damage types, and the rows that they compile to."""

from collections.abc import Iterable, Iterator
from graphlib import TopologicalSorter
from typing import Annotated, Self

from pydantic import model_validator

from warband.components.attributes import MAX_ATTRIBUTES, Attribute, AttributeView, attribute_bit
from warband.content.documents import KeyPath
from warband.content.references import Ref
from warband.content.schema import Content, Model, Section, setting
from warband.content.tables import check_built_in_entries
from warband.ecs import f32, f64, i16, jit, struct, u32

MAX_ATTRIBUTE_VALUE = 1e30  # attributes are f32; nothing may reach infinity, from which no later change could return
NO_ATTRIBUTE = -1

AttributeName = Annotated[str, Ref("attributes")]
_BoundingAttributeName = Annotated[str, Ref("attributes", acyclic=True)]


class AttributeSettings(Model):
    """A named number that every character has."""

    description: str = setting("", "", "A description, for authors.")
    base: float = setting(0.0, "", "What it starts at, unless the kind says otherwise.")
    min: float | None = setting(None, "", "It never falls below this.")
    max: float | None = setting(None, "", "It never rises above this.")
    min_attribute: _BoundingAttributeName | None = setting(None, "", "Nor below the current value of this attribute.")
    max_attribute: _BoundingAttributeName | None = setting(None, "", "Nor above the current value of this attribute.")
    watch: bool = setting(False, "", "Send `attribute_changed` when its current value changes.")
    survives_death: bool = setting(False, "", "Its base is kept on respawn, as experience would be.")

    @model_validator(mode="after")
    def _check_range(self) -> Self:
        if self.low > self.high:
            raise ValueError(f"the min of {self.min} is above the max of {self.max}.")
        return self

    @property
    def low(self) -> float:
        return -MAX_ATTRIBUTE_VALUE if self.min is None else self.min

    @property
    def high(self) -> float:
        return MAX_ATTRIBUTE_VALUE if self.max is None else self.max

    @property
    def is_capped(self) -> bool:
        return self.max is not None or self.max_attribute is not None


class DamageType(Model):
    """A damage type, and what reduces it."""

    resistance: AttributeName | None = setting(None, "", "The attribute that takes this many percent off.")
    armoured: bool = setting(True, "", "Armour reduces it, to 100 / (100 + armour) of what the resistance leaves.")


@struct
class AttributeRule:
    """One attribute's `AttributeSettings`, as kernels read them."""

    low: f32
    high: f32
    low_attribute: i16
    high_attribute: i16
    dependants: u32  # the `attribute_bit` of each attribute that this one bounds
    watched: bool
    survives_death: bool

    @jit
    def clamp(self, value: f64, attributes: AttributeView) -> f32:
        if self.low_attribute != NO_ATTRIBUTE:
            value = max(value, f64(attributes.current[self.low_attribute]))
        if self.high_attribute != NO_ATTRIBUTE:
            value = min(value, f64(attributes.current[self.high_attribute]))
        return f32(min(max(value, f64(self.low)), f64(self.high)))


@struct
class DamageRule:
    """One `DamageType`, as kernels read it."""

    resistance: i16
    armoured: bool


def attribute_code(content: Content, name: str | None) -> int:
    return NO_ATTRIBUTE if name is None else content[ATTRIBUTES].row(name)


def attribute_bits(content: Content, names: Iterable[str]) -> int:
    return sum({attribute_bit(content[ATTRIBUTES].row(name)) for name in names})


def attribute_resolve_order(content: Content) -> list[str]:
    """The attributes, each after those that bound it."""
    bounds = {
        name: [bound for bound in (settings.min_attribute, settings.max_attribute) if bound]
        for name, settings in content[ATTRIBUTES].items()
    }
    return list(TopologicalSorter(bounds).static_order())


def compile_attribute_rules(content: Content) -> list[AttributeRule]:
    rules = []
    for name, each in content[ATTRIBUTES].items():
        bounded = (n for n, other in content[ATTRIBUTES].items() if name in (other.min_attribute, other.max_attribute))
        rules.append(
            AttributeRule(
                low=each.low,
                high=each.high,
                low_attribute=attribute_code(content, each.min_attribute),
                high_attribute=attribute_code(content, each.max_attribute),
                dependants=attribute_bits(content, bounded),
                watched=each.watch,
                survives_death=each.survives_death,
            )
        )
    return rules


def compile_damage_rules(content: Content) -> list[DamageRule]:
    types = content[DAMAGE_TYPES].values()
    return [DamageRule(attribute_code(content, each.resistance), each.armoured) for each in types]


def check_attributes_watched(content: Content, *names: str) -> Iterator[tuple[KeyPath, str]]:
    """Reports each of these attributes, whose changes a feature acts on, that is missing or lacks `watch`."""
    for name in names:
        if name not in content[ATTRIBUTES] or not content[ATTRIBUTES][name].watch:
            yield ("attributes", name, "watch"), "a built-in system listens to this attribute. Keep it, with `watch`."


def _check_attributes(content: Content) -> Iterator[tuple[KeyPath, str]]:
    names = content[ATTRIBUTES].names
    yield from check_built_in_entries(content, ATTRIBUTES, Attribute)
    if len(names) > MAX_ATTRIBUTES:
        yield (
            ("attributes", names[MAX_ATTRIBUTES]),
            f"the content has {len(names)} attributes, and the limit is {MAX_ATTRIBUTES}. "
            "Keep numbers that no effect changes in a component of your own.",
        )


ATTRIBUTES = Section("attributes", AttributeSettings, _check_attributes)
DAMAGE_TYPES = Section("damage_types", DamageType)
