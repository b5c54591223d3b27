"""A parser of Unreal's text values: `(A=1,B=("x","y"))` for structs and lists, `NSLOCTEXT(...)` for text."""

import re
from typing import TypeAlias

Value: TypeAlias = "str | list[Value] | dict[str, Value]"

MAX_DEPTH = 8

_QUOTED = r'"(?:[^"\\]|\\.)*"'
_TOKEN = re.compile(rf'\s*({_QUOTED}|[(),=]|(?:[^(),="\s]|{_QUOTED})(?:[^(),="]|{_QUOTED})*)', re.DOTALL)
_LOCALISED = re.compile(rf"(?:NSLOCTEXT|LOCTEXT|INVTEXT|LOCTABLE)\(\s*(?:{_QUOTED}\s*,\s*)*({_QUOTED})\s*\)", re.DOTALL)
_ESCAPE = re.compile(r"\\(?:(x[0-9A-Fa-f]{1,4}|u[0-9A-Fa-f]{4}|U00(?:0[0-9A-Fa-f]|10)[0-9A-Fa-f]{4})|(.))", re.DOTALL)
_ESCAPES = {"n": "\n", "r": "", "t": "\t"}
_BLUEPRINT_SUFFIX = re.compile(r"_\d+_[0-9A-F]{32}$", re.IGNORECASE)


def field_name(written: str) -> str:
    """A field's name, without the number and GUID that the editor adds in a Blueprint struct."""
    return _BLUEPRINT_SUFFIX.sub("", written)


def plain_text(cell: str) -> str:
    """The text that a player would read."""
    localised = _LOCALISED.fullmatch(cell)
    return _unquote(localised[1]) if localised else cell


def parse_value(cell: str) -> Value:
    """A dict for a struct, a list for a list, and text for anything else. Raises `ValueError` if it is cut short."""
    if not cell.startswith("("):
        return cell
    tokens = []
    at = 0
    while token := _TOKEN.match(cell, at):
        tokens.append(token[1].strip())
        at = token.end()
    stack = ["", "", *reversed(tokens)]  # the blanks let the parser look past the end
    value = _parse_tokens(stack, 0)
    if cell[at:].strip() or stack[-1]:
        raise ValueError("has a stray quote or parenthesis.")
    return value


def _parse_tokens(stack: list[str], depth: int) -> Value:
    if stack[-1] in ("", "="):
        raise ValueError("has a quote or parenthesis that is never closed, or a stray `=`.")
    if stack[-1] in (",", ")"):
        return ""
    if (token := stack.pop()) != "(":
        return _unquote(token) if token.startswith('"') else token
    if depth == MAX_DEPTH:
        raise ValueError(f"is nested more than {MAX_DEPTH} deep.")
    items = []
    fields = {}
    while stack[-1] != ")":
        if stack[-2] == "=":
            name = stack.pop()
            stack.pop()  # the "="
            if name in fields:
                raise ValueError(f"gives {name[:60]} twice.")
            fields[name] = _parse_tokens(stack, depth + 1)
        else:
            items.append(_parse_tokens(stack, depth + 1))
        if stack[-1] == ",":
            stack.pop()
    stack.pop()
    if items and fields:
        raise ValueError("mixes named and unnamed values within one pair of parentheses.")
    return fields or items


def _unquote(token: str) -> str:
    text = _ESCAPE.sub(_unescape, token[1:-1])
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # joins surrogate pairs


def _unescape(escape: re.Match[str]) -> str:
    code, letter = escape.groups()
    return chr(int(code[1:], 16)) if code else _ESCAPES.get(letter, letter)
