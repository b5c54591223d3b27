"""Numba's errors, shortened to the function, the line, the reason and a remedy."""

import re
from typing import Any

from warband.errors import CompileError
from warband.kernel.compiler.plans import Refusal
from warband.kernel.faults import source_line
from warband.kernel.helpers import Helper

_GENERAL_REMEDY = "Compiled code works on numbers, vectors, structs and tuples. See docs/engine.md for what it can do."
_REASONS = {
    r"name '(\w+)' is not defined": r"The name \1 is not defined. Import it, or correct its spelling.",
    r"Untyped global name '(\w+)'.*'function'": r"\1 is a plain Python function. Mark it with @jit.",
    r"Untyped global name '(\w+)'.*<class '([\w.]+)'>": r"\1 is a \2, which compiled code cannot read. "
    "Keep the data in a resource, or in a constant number or tuple.",
    r"Cannot unify (.+?) and (.+?) for '(\w+)": r"\3 is \1 on one path and \2 on another. Give it one type.",
    r"No conversion from (.+?) to (.+?) for '\$": r"It returns \1, but its annotation says \2. Make the two agree.",
    r"Type of variable '(\w+)[\w.]*' cannot be determined": r"\1 is read before it is set. Give it a first value.",
}


def compile_error(helper: Helper, error: Any) -> CompileError:
    code = helper.function.__code__
    line = getattr(getattr(error, "loc", None), "line", None) or code.co_firstlineno
    return CompileError(f"{helper.name} cannot be compiled. {_reason(error)}\n{source_line(code.co_filename, line)}")


def _reason(error: Any) -> str:
    if isinstance(error, Refusal):
        return error.reason
    text = re.sub(r"\x1b\[[\d;]*m", "", str(error))
    for pattern, reason in _REASONS.items():
        if found := re.search(pattern, text):
            return found.expand(reason)
    if call := re.search(r"No implementation of function .*?>>> (.+?)\n", text, re.DOTALL):
        return f"There is no {call[1]}. {_GENERAL_REMEDY}"
    lines = [each.strip() for each in text.splitlines() if each.strip() and not each.startswith("Failed in")]
    return f"{lines[0].rstrip('.') if lines else type(error).__name__}. {_GENERAL_REMEDY}"
