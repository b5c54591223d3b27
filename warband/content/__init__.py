"""Content: the game's definitions, as TOML that is validated against a schema and compiled to read-only tables."""

from warband.content.abilities.schema import ABILITIES, EQUIPMENT, AbilityName
from warband.content.actions import ActionName, action_names
from warband.content.attributes import ATTRIBUTES, AttributeName
from warband.content.core.schema import KINDS, Kind
from warband.content.effects.schema import EFFECTS, EffectName
from warband.content.references import Ref, Term
from warband.content.schema import Content, Entries, Model, Names, Part, Section, Settings, setting
from warband.content.tags import TagName, tag_names

__all__ = [
    "ABILITIES",
    "ATTRIBUTES",
    "EFFECTS",
    "EQUIPMENT",
    "KINDS",
    "AbilityName",
    "ActionName",
    "AttributeName",
    "Content",
    "EffectName",
    "Entries",
    "Kind",
    "Model",
    "Names",
    "Part",
    "Ref",
    "Section",
    "Settings",
    "TagName",
    "Term",
    "action_names",
    "setting",
    "tag_names",
]
