"""Content is the game's numbers and names: TOML files, checked against a schema and compiled to read-only tables."""

from warband.content.actions import ActionName, action_names
from warband.content.catalogue import Content, Entries, Names
from warband.content.files import builtin_file
from warband.content.kinds import KINDS, Kind
from warband.content.model import Model, Ref, Term, setting
from warband.content.schema import Part, Section, Settings

__all__ = [
    "KINDS",
    "ActionName",
    "Content",
    "Entries",
    "Kind",
    "Model",
    "Names",
    "Part",
    "Ref",
    "Section",
    "Settings",
    "Term",
    "action_names",
    "builtin_file",
    "setting",
]
