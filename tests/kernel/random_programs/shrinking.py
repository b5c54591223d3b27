"""Shrinks a program to the smallest that still shows its fault."""

import ast
import copy
from collections.abc import Callable, Iterator

from tests.kernel.random_programs.programs import Program
from tests.kernel.random_programs.widths import mark_of

_SIMPLEST = {"int": "1", "u64": "u64(1)", "f32": "f32(1)", "float": "f64(1)", "bool": "True"}


def shrink(program: Program, still_fails: Callable[[Program], bool], tries: int = 300) -> Program:
    tree = ast.parse(program.source)
    at = 0
    has_shrunk = False
    while tries:
        candidate = copy.deepcopy(tree)
        edits = list(_edits(candidate))
        if at >= len(edits) and not has_shrunk:
            break
        if at >= len(edits):
            at, has_shrunk = 0, False
            continue
        edits[at]()
        at += 1
        if _is_valid(candidate):
            tries -= 1
            if still_fails(program._replace(source=ast.unparse(candidate))):
                tree = candidate
                at = at - 1
                has_shrunk = True
    return program._replace(source=ast.unparse(tree))


def _random_functions(tree: ast.Module) -> list[ast.FunctionDef]:
    functions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]
    return sorted(
        (each for each in functions if each.name not in ("note", "lesser")), key=lambda each: each.name != "main"
    )


def _edits(tree: ast.Module) -> Iterator[Callable[[], None]]:
    """Those that take away most come first. None changes the type of an expression."""
    functions = _random_functions(tree)
    for owner in (tree, *(node for node in tree.body if isinstance(node, ast.ClassDef))):
        for function in functions[1:]:
            if function in owner.body:
                yield lambda owner=owner, function=function: owner.body.remove(function)
    nodes = [node for function in functions for node in ast.walk(function)]
    for block in (getattr(node, name, None) for node in nodes for name in ("body", "orelse", "finalbody")):
        for at, statement in reversed(list(enumerate(block))) if isinstance(block, list) else ():
            is_counter = isinstance(statement, ast.AugAssign) and isinstance(statement.value, ast.Constant)
            is_exit = isinstance(statement, ast.If) and "> 3 or" in ast.unparse(statement.test)
            is_result = isinstance(statement, ast.Return) and any(block is each.body for each in functions)
            if is_counter or is_exit or is_result or isinstance(statement, ast.Pass):
                continue
            yield _replacing(block, at, [] if len(block) > 1 else [ast.Pass()])
            if isinstance(statement, ast.If | ast.For | ast.Try):
                yield _replacing(block, at, statement.body)
    for node in nodes:
        if (mark := mark_of(node)) in _SIMPLEST and ast.unparse(node.args[0]) != _SIMPLEST[mark]:
            yield _replacing(node.args, 0, [ast.parse(_SIMPLEST[mark], mode="eval").body])
            for inner in [each for each in ast.walk(node.args[0]) if mark_of(each) == mark][:3]:
                yield _replacing(node.args, 0, inner.args)


def _replacing(items: list, at: int, new: list) -> Callable[[], None]:
    def edit() -> None:
        items[at : at + 1] = new

    return edit


def _is_valid(tree: ast.Module) -> bool:
    """Whether it is Python, and has all that it names."""
    try:
        compile(ast.unparse(tree), "", "exec")
    except SyntaxError:
        return False
    defined = {each.name for each in _random_functions(tree)}
    for function in _random_functions(tree):
        names = [node for node in ast.walk(function) if isinstance(node, ast.Name)]
        stored = {node.id for node in names if isinstance(node.ctx, ast.Store)}
        used = {node.id for node in names if node.id.startswith(("v", "helper_"))}
        used |= {getattr(node, "attr", "") for node in ast.walk(function)} & {"worth", "scaled", "bump"}
        if used - stored - defined:
            return False
    return True
