"""The annotations of local variables, as in `total: f32 = 0`. Bytecode has none, so they are read from the source.

A frozen game has no source. PyInstaller's hook gives it a table of them instead.
"""

import ast
import builtins
import json
import linecache
import re
import sys
import types
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path

from warband.errors import DefinitionError
from warband.kernel import scalars
from warband.kernel.annotations import layout_of
from warband.kernel.layout import Layout, ScalarLayout

_MAY_BE_ANNOTATED = re.compile(r"(?:^|[;:])[ \t]*(\w+)[ \t]*(?=:[ \t]*[\w\"'(][^,]*?(?:=|$))", re.MULTILINE)

FROZEN_TABLE = Path(__file__).with_name("local_annotations.json")  # an `annotation_table` for each module, by its name

Annotations = list[tuple[str, str, str]]  # the name of the function, that of the variable, and the annotation's text


def annotated_variables(function: types.FunctionType) -> dict[tuple[str, str], Layout]:
    """The scalar layout of each annotated local, by (function name, variable name). Inner functions are included."""
    table = _frozen_tables().get(function.__globals__.get("__name__", ""))
    if table is None:
        table = _table_from_source(function)
    annotations = table.get(f"{function.__code__.co_name}:{function.__code__.co_firstlineno}", ())
    found = {(owner, name): _scalar_layout(text, function) for owner, name, text in annotations}
    return {key: layout for key, layout in found.items() if layout}


@lru_cache(8)
def annotation_table(source: str | bytes) -> dict[str, Annotations]:
    """Those of each function in a source text that has any, by its name and first line."""
    try:
        functions = [each for each in ast.walk(ast.parse(source)) if isinstance(each, ast.FunctionDef)]
    except SyntaxError:  # the file has been edited since it was imported
        return {}
    return {f"{each.name}:{_first_line(each)}": found for each in functions if (found := list(_find_annotations(each)))}


@cache
def _frozen_tables() -> dict[str, dict[str, Annotations]]:
    return dict(json.loads(FROZEN_TABLE.read_bytes())) if FROZEN_TABLE.exists() else {}


def _table_from_source(function: types.FunctionType) -> dict[str, Annotations]:
    code = function.__code__
    lines = linecache.getlines(code.co_filename, function.__globals__) or _command_lines(code.co_filename)
    line_numbers = [line for _, _, line in code.co_lines() if line and line > code.co_firstlineno]
    body = "".join(lines[min(line_numbers, default=1) - 2 : max(line_numbers, default=0)])
    if not set(_MAY_BE_ANNOTATED.findall(body)) - {"else", "try", "except", "finally"}:  # parsing would slow each start
        return {}
    return annotation_table("".join(lines))


def _command_lines(filename: str) -> list[str]:
    """The program of `python -c`, which stands just before its arguments."""
    is_command = filename == "<string>" and sys.argv[:1] == ["-c"] and len(sys.orig_argv) > len(sys.argv)
    return sys.orig_argv[-len(sys.argv)].splitlines(keepends=True) if is_command else []


def _first_line(function: ast.FunctionDef) -> int:
    """As `co_firstlineno` gives it: that of the first decorator, if there is one."""
    return function.decorator_list[0].lineno if function.decorator_list else function.lineno


def _find_annotations(node: ast.AST, function: str = "") -> Iterator[tuple[str, str, str]]:
    if isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Name):
        yield function, node.target.id, ast.unparse(node.annotation)
    for child in ast.iter_child_nodes(node):
        yield from _find_annotations(child, node.name if isinstance(node, ast.FunctionDef) else function)


def _scalar_layout(text: str, function: types.FunctionType) -> Layout | None:
    """The layout of a numeric annotation. None for any other, and for `int` and `bool`, which change nothing."""
    annotation = _resolve_annotation(ast.parse(text, mode="eval").body, function)
    try:
        layout = None if annotation in (None, int, bool) else layout_of(annotation)
    except (DefinitionError, TypeError):
        return None
    return layout if type(layout) is ScalarLayout else None


def _resolve_annotation(node: ast.expr, function: types.FunctionType) -> object:
    match node:
        case ast.BinOp(left, ast.BitOr(), ast.Constant(None)):
            return _resolve_annotation(left, function)
        case ast.Attribute(owner, name):
            return getattr(_resolve_annotation(owner, function), name, None)
        case ast.Constant(str(text)):
            with suppress(SyntaxError):
                return _resolve_annotation(ast.parse(text.strip(), mode="eval").body, function)
        case ast.Name(name):
            # A name that only an annotation uses is not captured from an enclosing function.
            scopes = (_closure_values(function), function.__globals__, vars(builtins), vars(scalars))
            return next((scope[name] for scope in scopes if name in scope), None)
    return None


def _closure_values(function: types.FunctionType) -> dict[str, object]:
    values = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # it is not set yet
            values[name] = cell.cell_contents
    return values
