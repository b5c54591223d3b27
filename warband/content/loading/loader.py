"""The content loader: it merges the files, validates every entry, and reports all errors at once."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from graphlib import CycleError, TopologicalSorter
from typing import Any

from pydantic import create_model

from warband.content.documents import Node, Problems
from warband.content.loading.layers import Importers, Source, merge_sources, resolve_extends
from warband.content.loading.validation import validate
from warband.content.references import ValidationContext
from warband.content.schema import Content, Declaration, Entries, Model, Part, Section, Settings, setting
from warband.errors import DefinitionError, did_you_mean

MAX_ENTRIES = 10_000  # in one section; kernels keep a row's number in 16 bits


def load_content(
    sources: Iterable[Source],
    schema: Sequence[Declaration],
    off: Sequence[Declaration] = (),
    importers: Importers | None = None,
) -> Content:
    """The content of these files. Tables that only the features that are `off` declare are ignored."""
    models = build_models(schema)
    problems = Problems()
    merged, documents = merge_sources(sources, problems, importers or {})
    document = _keep_known_tables(merged, models, off, problems)
    sections = {table.name for table in models if isinstance(table, Section)}
    defined = {name: _collect_entries(document.value[name], problems) for name in sections}
    context = ValidationContext(defined)

    tables: dict[str, Entries[Model] | Model] = {}
    for table, model in models.items():
        node = document.value[table.name]
        if isinstance(table, Section):
            skipped = [part.name for part in off if isinstance(part, Part) and part.section is table]
            entries = resolve_extends(defined[table.name], problems)
            document.value[table.name] = replace(node, value=entries)
            tables[table.name] = _validate_section(table.name, model, entries, skipped, problems, context)
        else:
            context.entry = (table.name, "")
            _check_unset(node, problems)
            if settings := validate(model, node, problems, context):
                tables[table.name] = settings
    _check_cycles(context, document, [each.file for each in documents], problems)
    problems.raise_if_any()

    content = Content(tables, context.terms, documents)
    for check in filter(None, (declared.check for declared in schema)):
        for key, message in check(content):
            problems.add(document.find(key), message)
    problems.raise_if_any()
    return content


def build_models(schema: Sequence[Declaration]) -> dict[Section[Model] | Settings[Model], type[Model]]:
    """The model of each top-level table, with a key for each part that features add to it."""
    tables = [declared for declared in schema if not isinstance(declared, Part)]
    parts = [declared for declared in schema if isinstance(declared, Part)]
    names = [table.name for table in tables]
    if duplicate := next((name for name in names if names.count(name) > 1), None):
        raise DefinitionError(f"Two features declare the content table [{duplicate}]. Rename one.")
    if orphan := next((part for part in parts if part.section not in tables), None):
        raise DefinitionError(
            f"{orphan.name!r} is a part of [{orphan.section.name}], which no feature that is on declares. "
            "Name that feature in `requires`."
        )
    return {table: _model_with_parts(table, *(part for part in parts if part.section is table)) for table in tables}


@cache
def _model_with_parts(table: Section[Model] | Settings[Model], *parts: Part[Model]) -> type[Model]:
    model = table.model
    fields: dict[str, Any] = {}
    for part in parts:
        if part.name in fields or part.name in model.model_fields:
            raise DefinitionError(f"The entries of [{part.section.name}] already have {part.name!r}. Rename the part.")
        fields[part.name] = (
            part.model | None,
            setting({} if part.implied else None, "", part.model.__doc__ or part.name),
        )
    return create_model(model.__name__, __base__=model, __doc__=model.__doc__, **fields) if parts else model


def _keep_known_tables(
    document: Node, tables: Iterable[Declaration], off: Sequence[Declaration], problems: Problems
) -> Node:
    """The document with exactly the tables of the schema."""
    known = {table.name: Node({}, "", (table.name,)) for table in tables}
    skipped = {table.name for table in off if not isinstance(table, Part)}
    for name, node in document.value.items():
        if name in known and node.is_table:
            known[name] = node
        elif name in known:
            problems.add(node, f"must be a table, headed [{name}...] in single brackets.")
        elif name not in skipped:
            problems.add(node, f"there is no such section. {did_you_mean(name, known)}")
    return replace(document, value=known)


def _collect_entries(section: Node, problems: Problems) -> dict[str, Node]:
    if len(section.value) > MAX_ENTRIES:
        problems.add(section, f"has {len(section.value):,} entries, and the limit is {MAX_ENTRIES:,}.")
        problems.raise_if_any()
    entries: dict[str, Node] = {}
    spellings: dict[str, str] = {}
    for name, node in section.value.items():
        first = spellings.setdefault(name.strip().casefold(), name)
        if node.value is None:
            _check_unset(node, problems)
        elif not node.is_table:
            problems.add(node, f"must be under the heading of an entry, such as [{node.key[-2]}.my_entry].")
        elif first != name:
            problems.add(node, f"differs from {first!r} only in case or spaces. Spell them alike, or rename it.")
        else:
            entries[name] = node
    return entries


def _validate_section(
    section: str,
    model: type[Model],
    nodes: dict[str, Node],
    off: list[str],
    problems: Problems,
    context: ValidationContext,
) -> Entries[Model]:
    entries = {}
    for name, node in nodes.items():
        context.entry = (section, name)
        node = node.without(*(part for part in off if part not in model.model_fields))
        _check_unset(node, problems)
        if entry := validate(model, node, problems, context):
            entries[name] = entry
    return Entries(section, entries)


def _check_unset(table: Node, problems: Problems) -> None:
    for node in table.walk():
        if node.value is None and not node.replaces:
            problems.add(node, "nothing beneath this sets that key. Check its spelling.")


def _check_cycles(context: ValidationContext, document: Node, files: list[str], problems: Problems) -> None:
    """Reports cycles of references, each at the entry in it that the latest file gives: that one closed it."""
    links = dict(context.acyclic_links)
    rank = {file: index for index, file in enumerate(files)}
    while True:
        try:
            TopologicalSorter(links).prepare()
        except CycleError as error:
            loop = error.args[1][:0:-1]
            start = loop.index(max(loop, key=lambda entry: rank.get(document.find(entry).file, 0)))
            cycle = loop[start:] + loop[: start + 1]
            path = " -> ".join(name for _, name in cycle)
            problems.add(document.find(cycle[0]), f"leads back to itself: {path}. Remove one of these references.")
            del links[cycle[0]]
        else:
            return
