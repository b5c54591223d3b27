"""Documents: trees of values that keep their source file and key through merging, for error messages."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

from warband.errors import ContentError

MAX_DEPTH = 32
MAX_PROBLEMS = 200

KeyPath: TypeAlias = tuple[str | int, ...]
"""The path to a value: `("kinds", "soldier", "radius")`."""


@dataclass(frozen=True)
class Node:
    """A value of a document, with the file and key that it came from."""

    value: Any  # a dict or list of nodes, a plain value, or None for a key that has been unset
    file: str
    key: KeyPath
    replaces: bool = False  # replaces the value in earlier layers, where a table would merge with it

    @classmethod
    def from_value(cls, value: object, file: str, key: KeyPath = ()) -> Node:
        if len(key) > MAX_DEPTH:
            raise ContentError(f"{file}: {format_key(key[:3])} is nested more than {MAX_DEPTH} deep.")
        if isinstance(value, Mapping):
            value = {str(name): cls.from_value(each, file, (*key, str(name))) for name, each in value.items()}
        elif isinstance(value, list | tuple):
            value = [cls.from_value(each, file, (*key, index)) for index, each in enumerate(value)]
        return cls(value, file, key)

    @property
    def is_table(self) -> bool:
        return isinstance(self.value, dict)

    def children(self) -> Mapping[str | int, Node]:
        if isinstance(self.value, list):
            return dict(enumerate(self.value))
        return self.value if self.is_table else {}

    def walk(self) -> Iterator[Node]:
        yield self
        for child in self.children().values():
            yield from child.walk()

    def to_plain(self) -> object:
        if self.is_table:
            return {name: child.to_plain() for name, child in self.value.items() if child.value is not None}
        return [child.to_plain() for child in self.value] if isinstance(self.value, list) else self.value

    def find(self, key: KeyPath) -> Node:
        """The deepest node on the path `key`. Steps that are not keys, such as pydantic's labels, are skipped."""
        node = self
        for step in key:
            node = node.children().get(step, node)
        return node

    def without(self, *names: str) -> Node:
        return replace(self, value={name: child for name, child in self.value.items() if name not in names})

    def merged_over(self, under: Node | None) -> Node:
        """This merged over an earlier layer: tables merge key by key, and anything else is replaced."""
        if under is None:
            return self
        if self.value is None:
            return replace(self, replaces=True)
        if self.replaces or not (self.is_table and under.is_table):
            return replace(self, replaces=self.replaces or under.value is None)
        merged = under.value | {name: child.merged_over(under.value.get(name)) for name, child in self.value.items()}
        return replace(self, value=merged, replaces=under.replaces)


class Problems:
    """A collector of the errors in some files, which reports them all at once."""

    def __init__(self) -> None:
        self._lines: dict[str, None] = {}  # an error that many entries inherit is one problem

    def add(self, node: Node, message: str) -> None:
        where = format_key(node.key)
        if not node.is_table and node.value is not None:
            where += f" = {format_value(node.to_plain())}"
        self._add_line(": ".join(filter(None, [node.file, where, message])))

    def add_error(self, error: ContentError) -> None:
        heading, *lines = str(error).split("\n  ")
        for line in lines or [heading]:
            self._add_line(line)

    def _add_line(self, line: str) -> None:
        self._lines[line] = None
        if len(self._lines) > MAX_PROBLEMS:
            raise self._error(f"More than {MAX_PROBLEMS} problems. The first are:")

    def raise_if_any(self) -> None:
        if len(self._lines) == 1:
            raise ContentError(*self._lines)
        if self._lines:
            raise self._error(f"{len(self._lines)} problems:")

    def _error(self, heading: str) -> ContentError:
        return ContentError("\n  ".join([heading, *list(self._lines)[:MAX_PROBLEMS]]))


def format_key(key: KeyPath) -> str:
    """A key as TOML writes it, with the items of a list counted from 0: `groups[1].kind`."""
    text = ""
    for step in key:
        if isinstance(step, int):
            text += f"[{step}]"
        else:
            text += "." + (step if re.fullmatch(r"[\w-]{1,60}", step) else format_value(step))
    return text.removeprefix(".")


def format_value(value: object) -> str:
    text = repr(value) if isinstance(value, float) else json.dumps(value, default=str, ensure_ascii=False)
    return text if len(text) <= 60 else f"{text[:57]}..."
