"""An importer of Unreal DataTables of skills. Each value keeps its row and column, for error messages."""

import re
from collections.abc import Callable, Iterator
from difflib import get_close_matches
from os import PathLike

from warband.content.documents import Node, Problems
from warband.content.loading.unreal_tables import DataTableRow, read_data_table
from warband.content.loading.unreal_values import field_name, parse_value, plain_text
from warband.content.skills.schema import normalise_name
from warband.errors import ContentError, did_you_mean

_EMPTY_CELLS: tuple[object, ...] = (None, "", "None", "none", "NONE", "()", [], {})
_AMBIGUOUS_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")  # or three decimals
_GROUPED_NUMBER = re.compile(
    r"[+-]?[1-9]\d{0,2}(?P<mark>[.,' \xa0\u202f])\d{3}(?:(?P=mark)\d{3})*(?:(?!(?P=mark))[.,]\d+)?"
)
# What spreadsheets in other languages make of True and False.
_LOCALISED_BOOLEANS = {
    **dict.fromkeys(["wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar", "prawda", "истина"], True),
    **dict.fromkeys(["falsch", "faux", "falso", "onwaar", "fałsz", "ложь"], False),
}


def _read_text(cell: object, _: DataTableRow) -> object:
    return plain_text(cell) if isinstance(cell, str) else cell


def _read_choice(cell: object, row: DataTableRow) -> object:
    """`ERule::Plus` is `Plus`."""
    text = _read_text(cell, row)
    return text.rpartition("::")[2] if isinstance(text, str) else text


def _read_boolean(cell: object, _: DataTableRow) -> object:
    return _LOCALISED_BOOLEANS.get(cell.casefold(), cell) if isinstance(cell, str) else cell


def _read_number(cell: object, row: DataTableRow) -> object:
    if not isinstance(cell, str):
        return cell
    ambiguous = _AMBIGUOUS_THOUSANDS.fullmatch(cell)
    if ambiguous and (ambiguous[1] == ",") != row.decimal_comma:
        whole = re.sub("[.,]", "", cell)
        fraction = f"{cell.replace(',', '.')}0"
        raise ValueError(f"could be {whole} or {fraction}. Write one of those.")
    if not ambiguous and (grouped := _GROUPED_NUMBER.fullmatch(cell)):
        cell = cell.replace(grouped["mark"], "")
    return cell.replace(",", ".") if re.fullmatch(r"[+-]?\d*,\d+([eE][+-]?\d+)?", cell) else cell


def _normalise_field_name(name: str) -> str:
    return normalise_name(field_name(name))


def _unwrap_field(value: object, name: str) -> object:
    """The one field that matters of a struct, or the value itself where it is written bare."""
    if not isinstance(value, dict):
        return value
    for each, found in value.items():
        if _normalise_field_name(each) == normalise_name(name):
            return found
    raise ValueError(f"has no {name}.")


def _parse_cell(cell: object) -> object:
    return parse_value(cell) if isinstance(cell, str) else cell


def _read_tag(cell: object, _: DataTableRow) -> object:
    """A tag, or a container of one. A container's `ParentTags` follow from its tags."""
    tags = _parse_cell(cell)
    if isinstance(tags, dict) and "gameplaytags" in map(_normalise_field_name, tags):
        tags = _parse_cell(_unwrap_field(tags, "GameplayTags"))
    if isinstance(tags, list):
        if len(tags) > 1:
            raise ValueError(f"has {len(tags)} tags. Give a skill one.")
        tags = _parse_cell(tags[0]) if tags else None
    return _unwrap_field(tags, "TagName")


def _read_row_names(cell: object, _: DataTableRow) -> object:
    handles = _parse_cell(cell)
    if isinstance(handles, str):
        handles = [name.strip() for name in re.split("[,;]", handles)]
    listed = handles if isinstance(handles, list) else [handles]
    names = (_unwrap_field(_parse_cell(handle), "RowName") for handle in listed)
    return [name for name in names if name not in _EMPTY_CELLS]


def _read_extras(cell: object, _: DataTableRow) -> object:
    """`(Heal=(Amount=40))` is `heal = { amount = 40 }`. A reference to an asset is kept as it is."""
    extras = _parse_cell(cell)
    if not isinstance(extras, dict):
        return {"asset": extras}
    groups = {}
    for written, cell_of_group in extras.items():
        if cell_of_group in _EMPTY_CELLS:
            continue
        name = _normalise_field_name(written)
        group = _parse_cell(cell_of_group)
        if name not in ("heal", "resistance", "squad") or not isinstance(group, dict):
            raise ValueError(f"{name!r} is none of Heal=(...), Resistance=(...) and Squad=(...).")
        groups[name] = _lower_case_fields(group)
    return groups


def _lower_case_fields(group: dict[str, object]) -> dict[str, object]:
    fields = {field_name(key).lower(): value for key, value in group.items()}
    if len(fields) < len(group):
        raise ValueError("gives a field twice.")
    return fields


# The heading of each column, the key that it gives, and what reads its cells.
_COLUMNS: dict[str, tuple[str, Callable[[object, DataTableRow], object]]] = {
    "PreviousSkills": ("previous", _read_row_names),
    "Each Previous Skill": ("needs_each", _read_boolean),
    "Name": ("name", _read_text),
    "Description": ("description", _read_text),
    "Required Points": ("points", _read_number),
    "Required Level": ("level", _read_number),
    "Additional Data": ("extras", _read_extras),
    "Skill Category": ("category", _read_choice),
    "Stat Type": ("stat", _read_choice),
    "Change Value Rule": ("rule", _read_choice),
    "Value": ("value", _read_number),
    "Add New Character Tag": ("tag", _read_tag),
    "IconSprite": ("icon", _read_text),
    "Skill Preview": ("preview", _read_text),
}
_COSMETIC_COLUMNS = ("Name", "Description", "IconSprite", "Skill Preview")
_COLUMNS_BY_NORMALISED_NAME = {normalise_name(heading): heading for heading in _COLUMNS}
# In C++, the name of a bool starts with b.
_COLUMNS_BY_NORMALISED_NAME |= {
    f"b{normalise_name(heading)}": heading for heading, (_, read) in _COLUMNS.items() if read is _read_boolean
}


def _find_column(heading: str) -> str | None:
    return _COLUMNS_BY_NORMALISED_NAME.get(_normalise_field_name(heading))


def read_skill_table(path: str | PathLike[str]) -> Node:
    """A document with only `[skills]`. Each row wholly replaces an earlier one that has its key."""
    rows = read_data_table(path, lambda heading: _find_column(heading) is not None)
    problems = Problems()
    if not rows:
        raise ContentError(f"{path}: has no rows. Give a table with at least one skill.")
    keys = {row.key.casefold(): row.key for row in reversed(rows)}  # Unreal's names ignore case
    skills: dict[str, Node] = {}
    for row in rows:
        _check_headings(path, row)
        where = f"{row.where} ({row.key[:60]})" if row.key else row.where
        if not row.key or keys[row.key.casefold()] in skills:
            fault = "is a duplicate: an earlier row has this key" if row.key else "is empty"
            problems.add(Node(row.key, where, ("---",)), f"{fault}. Give each row a key of its own.")
            continue
        skills[row.key] = Node(dict(_read_row(row, where, keys, problems)), where, (), replaces=True)
    problems.raise_if_any()
    return Node({"skills": Node(skills, str(path), ("skills",))}, str(path), ())


def _check_headings(path: str | PathLike[str], row: DataTableRow) -> None:
    """Unknown columns are ignored as notes, unless one may be a missing column under another name."""
    columns = [_find_column(heading) for heading, _ in row.cells]
    missing = [column for column in _COLUMNS if column not in columns and column not in _COSMETIC_COLUMNS]
    cosmetic = {normalise_name(column): column for column in _COSMETIC_COLUMNS if column not in columns}
    for (heading, _), column in zip(row.cells, columns, strict=True):
        if column is None and not heading and missing:
            raise ContentError(f"{row.where}: has a value in a column with no heading. Give it one, or remove it.")
        if column is None:
            meant = missing + [
                cosmetic[name] for name in get_close_matches(_normalise_field_name(heading), cosmetic, cutoff=0.8)
            ]
            if meant:
                raise ContentError(f"{path}: there is no column {heading[:60]!r}. {did_you_mean(heading, meant)}")
        if column and columns.count(column) > 1:
            raise ContentError(f"{path}: has the column {column!r} twice. Remove one.")
    if "Add New Character Tag" in missing:
        raise ContentError(f"{row.where}: has no column 'Add New Character Tag'. Add it: a skill is its tag.")


def _read_row(row: DataTableRow, where: str, keys: dict[str, str], problems: Problems) -> Iterator[tuple[str, Node]]:
    for heading, cell in row.cells:
        if not (column := _find_column(heading)):
            continue
        key, read = _COLUMNS[column]
        try:
            value = None if cell in _EMPTY_CELLS else read(cell, row)
            if value in _EMPTY_CELLS and key == "tag":
                raise ValueError("is empty. Give the skill a tag.")
        except ValueError as error:
            problems.add(Node(str(cell), where, (heading,)), str(error))
            continue
        if value in _EMPTY_CELLS:
            continue
        if key == "previous" and isinstance(value, list):
            value = [keys.get(str(name).casefold(), name) for name in value]
        node = Node.from_value(value, where, (heading,))
        yield from node.value.items() if key == "extras" else [(key, node)]
