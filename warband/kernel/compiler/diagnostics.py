"""Numba's errors, shortened to the function, the line, the reason and a remedy."""

import re
from typing import Any

from warband.errors import CompileError
from warband.kernel.compiler.plans import Refusal, plain_words
from warband.kernel.faults import source_line
from warband.kernel.helpers import Helper

_GENERAL_REMEDY = "Compiled code works on numbers, vectors, structs and tuples. See docs/engine.md for what it can do."
_REASONS = {
    r"Cannot unify (.+?) and (.+?) for '\$": r"A value is \1 on one path and \2 on another. Give it one type.",
    r"Cannot unify (.+?) and (.+?) for '(\w+)": r"\3 is \1 on one path and \2 on another. Give it one type.",
    r"No conversion from (.+?) to (.+?) for '\$": r"It returns \1, but its annotation says \2. Make the two agree.",
    r"Type of variable '(\w+)[\w.]*' cannot be determined": r"\1 is read before it is set. Give it a first value.",
    r"Variable '(\w+)' is not defined": r"\1 is read before it is set. Give it a first value.",
    r"exception_match": "Compiled code cannot tell exceptions apart. Write `except Exception`.",
    r"opcode \(MATCH_": "A `case` can only be a value, or `_`. Test anything else with `if`.",
    r"opcode \(IMPORT_": "Compiled code cannot import. Move the import to the top of the module.",
    r"opcode \(STORE_(GLOBAL|DEREF)": "Compiled code cannot change a global. Keep the value in a Mut[resource].",
    r"yield in a closure": "Compiled code has no generator expressions. Write a `for` loop.",
    r"context manager": "Compiled code has no `with`. Do that outside the system.",
}


def compile_error(helper: Helper, error: Any) -> CompileError:
    code = helper.function.__code__
    in_text = re.search(r"Raised from.*?(?:line |\()(\d+)", str(error), re.DOTALL)  # all that bytecode errors have
    line = getattr(getattr(error, "loc", None), "line", None) or (int(in_text[1]) if in_text else code.co_firstlineno)
    return CompileError(f"{helper.name} cannot be compiled. {_reason(error)}\n{source_line(code.co_filename, line)}")


def _reason(error: Any) -> str:
    if isinstance(error, Refusal):
        return error.reason
    text = plain_words(re.sub(r"\x1b\[[\d;]*m", "", str(error)))
    for pattern, reason in _REASONS.items():
        if found := re.search(pattern, text):
            return found.expand(reason)
    if call := re.search(r"No implementation of function .*?>>> (.+?)\n", text, re.DOTALL):
        return f"There is no {call[1]}. {_GENERAL_REMEDY}"
    lines = [each.strip() for each in text.splitlines() if each.strip() and not each.startswith("Failed in")]
    return f"{lines[0].rstrip('.') if lines else type(error).__name__}. {_GENERAL_REMEDY}"
