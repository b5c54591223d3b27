"""The check of a hot reload: what may change in the content of a running simulation.

State refers to content by row, and bodies were placed and the floor baked for their size. So numbers and switches may
change, and names, lists and the size of a body may not.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from warband.content import KINDS, Content, Model, Part
from warband.content.documents import KeyPath, format_key
from warband.content.schema import Declaration
from warband.errors import ContentError


def check_reloadable(old: Content, new: Content, schema: Iterable[Declaration]) -> None:
    tables: list[Any] = [table for table in schema if not isinstance(table, Part)]
    fixed = [key for table in tables for key in _unreloadable_changes(old[table], new[table], (table.name,))]
    if fixed:
        raise ContentError(
            f"A running simulation cannot take the change to {', '.join(map(format_key, fixed[:10]))}. Numbers and "
            "switches can be reloaded; for names, entries, their order or a body's size, start a new simulation."
        )


def _unreloadable_changes(old: object, new: object, key: KeyPath) -> Iterator[KeyPath]:
    before, after = _children(old), _children(new)
    if before is None or after is None:
        if old != new and not _is_tunable(old, new, key):
            yield key
    elif list(before) != list(after):
        yield from [(*key, part) for part in before | after if (part in before) != (part in after)] or [key]
    else:
        for part in before:
            yield from _unreloadable_changes(before[part], after[part], (*key, part))


def _is_tunable(old: object, new: object, key: KeyPath) -> bool:
    if key[0] == KINDS.name and key[2:] in (("radius",), ("height",)):
        return False
    return key[-1] == "description" or (isinstance(old, int | float) and isinstance(new, int | float))


def _children(value: object) -> dict[Any, Any] | None:
    if isinstance(value, list | tuple):
        return dict(enumerate(value))
    return dict(value) if isinstance(value, Model | Mapping) else None
