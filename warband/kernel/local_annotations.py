"""The annotations of local variables, as in `total: f32 = 0`. Bytecode has none, so they are read from the source."""

import ast
import builtins
import linecache
import re
import sys
import types
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

from warband.errors import DefinitionError
from warband.kernel import scalars
from warband.kernel.annotations import layout_of
from warband.kernel.layout import Layout, ScalarLayout

_MAY_BE_ANNOTATED = re.compile(r"(?:^|[;:])[ \t]*(\w+)[ \t]*(?=:[ \t]*[\w\"'(][^,]*?(?:=|$))", re.MULTILINE)


def annotated_variables(function: types.FunctionType) -> dict[tuple[str, str], Layout]:
    """The scalar layout of each annotated local, by (function name, variable name). Inner functions are included."""
    code = function.__code__
    lines = linecache.getlines(code.co_filename, function.__globals__) or _command_lines(code.co_filename)
    line_numbers = [line for _, _, line in code.co_lines() if line and line > code.co_firstlineno]
    body = "".join(lines[min(line_numbers, default=1) - 2 : max(line_numbers, default=0)])
    if not set(_MAY_BE_ANNOTATED.findall(body)) - {"else", "try", "except", "finally"}:  # parsing would slow each start
        return {}
    definition = _parse_functions("".join(lines)).get((code.co_name, code.co_firstlineno))
    found = {key: _scalar_layout(node, function) for key, node in _find_annotations(definition)} if definition else {}
    return {key: layout for key, layout in found.items() if layout}


def _command_lines(filename: str) -> list[str]:
    """The program of `python -c`, which stands just before its arguments."""
    is_command = filename == "<string>" and sys.argv[:1] == ["-c"] and len(sys.orig_argv) > len(sys.argv)
    return sys.orig_argv[-len(sys.argv)].splitlines(keepends=True) if is_command else []


@lru_cache(8)
def _parse_functions(source: str) -> dict[tuple[str, int], ast.FunctionDef]:
    """The function definitions in a source text, by name and first line."""
    try:
        functions = [each for each in ast.walk(ast.parse(source)) if isinstance(each, ast.FunctionDef)]
    except SyntaxError:  # the file has been edited since it was imported
        return {}
    return {(each.name, _first_line(each)): each for each in functions}


def _first_line(function: ast.FunctionDef) -> int:
    """As `co_firstlineno` gives it: that of the first decorator, if there is one."""
    return function.decorator_list[0].lineno if function.decorator_list else function.lineno


def _find_annotations(node: ast.AST, function: str = "") -> Iterator[tuple[tuple[str, str], ast.expr]]:
    if isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Name):
        yield (function, node.target.id), node.annotation
    for child in ast.iter_child_nodes(node):
        yield from _find_annotations(child, node.name if isinstance(node, ast.FunctionDef) else function)


def _scalar_layout(node: ast.expr, function: types.FunctionType) -> Layout | None:
    """The layout of a numeric annotation. None for any other, and for `int` and `bool`, which change nothing."""
    annotation = _resolve_annotation(node, function)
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
        case ast.Name(name) | ast.Constant(str(name)):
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
