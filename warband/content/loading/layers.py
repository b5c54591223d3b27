"""Layering: merging content files over one another, and entries over those that they extend."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from os import PathLike, fspath
from typing import TypeAlias

from warband.content.documents import Node, Problems
from warband.content.loading.files import read_toml
from warband.errors import ContentError, UsageError, did_you_mean

Source: TypeAlias = str | PathLike[str] | Mapping[str, object] | Node
"""A content file, or tables shaped like one."""

Importers: TypeAlias = Mapping[str, Callable[[str | PathLike[str]], Node]]
"""Readers of content files that are not TOML, by the file's suffix in lower case."""


def merge_sources(sources: Iterable[Source], problems: Problems, importers: Importers) -> tuple[Node, list[Node]]:
    """The merged document, with each source over those before it; and the sources as they were read."""
    document = Node({}, "", ())
    read = []
    for source in sources:
        try:
            read.append(_read_source(source, importers))
            document = _mark_unset(read[-1], problems).merged_over(document)
        except ContentError as error:
            problems.add_error(error)
    return document, read


def resolve_extends(entries: Mapping[str, Node], problems: Problems) -> dict[str, Node]:
    """Each entry merged over the one that it `extends`. Those with a missing or cyclic parent are left out."""
    done: dict[str, Node | None] = {}
    for name in entries:
        chain, base = _find_ancestors(name, entries, done, problems)
        for child in reversed(chain):
            base = done[child] = base and entries[child].without("extends").merged_over(base)
    return {name: entry for name in entries if (entry := done[name])}


def _find_ancestors(
    name: str, entries: Mapping[str, Node], done: dict[str, Node | None], problems: Problems
) -> tuple[list[str], Node | None]:
    """The unresolved entries from `name` up through its parents, and the base of the last of them."""
    chain: dict[str, None] = {}
    while name not in done:
        chain[name] = None
        parent = entries[name].value.get("extends")
        if parent is None or parent.value is None:
            return list(chain), Node({}, "", ())
        if not isinstance(parent.value, str) or parent.value not in entries:
            problems.add(parent, f"there is no such entry to extend. {did_you_mean(str(parent.to_plain()), entries)}")
            return list(chain), None
        name = parent.value
        if name in chain:
            cycle = [*list(chain)[list(chain).index(name) :], name]
            problems.add(parent, f"makes a cycle: {' -> '.join(cycle)}. Remove one `extends`.")
            return list(chain), None
    return list(chain), done[name]


def _read_source(source: Source, importers: Importers) -> Node:
    if isinstance(source, Node):
        return source
    if isinstance(source, Mapping):
        return Node.from_value(source, "content given in Python")
    if not isinstance(source, str | PathLike):
        raise UsageError(f"`content` has {source!r}. Give paths of TOML files, or dicts shaped like them.")
    for suffix, read in importers.items():
        if fspath(source).lower().endswith(suffix):
            return read(source)
    return Node.from_value(read_toml(source), fspath(source))


def _mark_unset(node: Node, problems: Problems) -> Node:
    """Turn each `unset = ["key"]` into a node that hides the key. TOML has no null to do it with."""
    if not node.is_table:
        return node
    children = {name: _mark_unset(child, problems) for name, child in node.value.items()}
    unset = children.pop("unset", None) or Node([], "", ())
    if not isinstance(unset.value, list) or not all(isinstance(name.value, str) for name in unset.value):
        problems.add(unset, 'must be a list of keys, such as ["melee"].')
    else:
        for name in (item.value for item in unset.value):
            hidden = Node(None, unset.file, (*unset.key, name))
            children[name] = replace(children[name], replaces=True) if name in children else hidden
    return replace(node, value=children)
