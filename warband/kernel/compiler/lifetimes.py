"""Each `local()` in a function has one place on its stack. This refuses the code that would need more."""

from typing import Any

from numba.core import ir, types

from warband.kernel.compiler.plans import Refusal
from warband.kernel.compiler.translation import live_on_entry, reads_of, statements
from warband.kernel.compiler.types import Ref, View
from warband.kernel.primitives import local


def check_locals(function_ir: Any, type_of: dict[str, Any], constants: dict[str, Any]) -> None:
    """The IR must have no phi nodes."""
    for block in function_ir.blocks.values():
        for index, made in enumerate(block.body):
            if not (_is_call(made) and constants.get(made.value.func.name) is local):
                continue
            references = _references(function_ir, type_of, made.target.name)
            for statement in statements(function_ir):
                if isinstance(statement, ir.Return) and statement.value.name in references:
                    raise Refusal("It returns a local(), which ends with it. Return copy() of that.", statement.loc)
            if (references - {made.target.name}) & _live_after(function_ir, block, index):
                reason = "This local() overwrites the one from the turn before, which is still in use. Keep a copy()."
                raise Refusal(reason, made.loc)


def _is_call(statement: Any) -> bool:
    return isinstance(statement, ir.Assign) and isinstance(statement.value, ir.Expr) and statement.value.op == "call"


def _refers(type: Any) -> bool:
    if isinstance(type, types.BaseTuple):
        return any(map(_refers, type))
    return _refers(type.type) if isinstance(type, types.Optional) else isinstance(type, Ref | View)


def _references(function_ir: Any, type_of: dict[str, Any], name: str) -> set[str]:
    """The variables that may point into what this one points to."""
    flows = [
        (each.target.name, {source.name for source in reads_of(each)})
        for each in statements(function_ir)
        if isinstance(each, ir.Assign) and _refers(type_of[each.target.name]) and not _is_call(each)
    ]
    found = {name}
    while more := {target for target, sources in flows if sources & found} - found:
        found |= more
    return found


def _live_after(function_ir: Any, block: Any, index: int) -> set[str]:
    on_entry = live_on_entry(function_ir)
    live = set[str]().union(*(on_entry[label] for label in block.terminator.get_targets()))
    for statement in reversed(block.body[index + 1 :]):
        if isinstance(statement, ir.Assign):
            live.discard(statement.target.name)
        live.update(each.name for each in reads_of(statement))
    return live
