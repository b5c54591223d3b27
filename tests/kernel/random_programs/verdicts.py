"""Compares a compiled program with CPython."""

import re
from typing import NamedTuple

from tests.kernel.random_programs.compiled import Compiler, Crashed, Refused
from tests.kernel.random_programs.outcomes import differences
from tests.kernel.random_programs.programs import Program
from tests.kernel.random_programs.reference import Reference
from tests.kernel.random_programs.widths import for_compiler

AGREED, REFUSED, UNDECIDED = "agreed", "refused", "undecided"
FAULTS = DIFFERED, CRASHED, BADLY_REFUSED = "differed", "crashed", "badly refused"

_INTERNAL_JARGON = re.compile(
    r"numba|llvm|\$\w|Literal\[|Tuple\(|UniTuple|<iv=|reflected|getitem|getiter|setitem|[uU]nify|Function\("
    r"|<built-in|\b(u?int|float)(8|16|32|64)\b|\bi(1|64)\*|Unknown attribute|Invalid use|bytecode|recursion depth"
    r"|(Assertion|Key|Attribute|Index|Type)Error|did not expect"
)


class Verdict(NamedTuple):
    kind: str
    detail: str = ""
    compared: int = 0  # how many runs agreed


def check_program(program: Program, compiler: Compiler) -> Verdict:
    reference = Reference(program.source)
    cases = [([row], reference.run([row])) for row in program.inputs]
    if program.is_system and (rows := [rows[0] for rows, outcome in cases if outcome and not outcome.error] * 3):
        cases.append((rows, reference.run(rows)))  # enough in one table for the loop to use SIMD
    cases = [(rows, outcome) for rows, outcome in cases if outcome]
    answer = compiler.run(for_compiler(program.source), program.is_system, [rows for rows, _ in cases])
    if isinstance(answer, Crashed):
        return Verdict(CRASHED, answer.message)
    if isinstance(answer, Refused):
        reason = answer.message.partition("\n")[0]
        is_clear = ", line " in answer.message and not _INTERNAL_JARGON.search(reason)
        return Verdict(REFUSED if is_clear else BADLY_REFUSED, answer.message)
    for (rows, expected), got in zip(cases, answer, strict=True):
        if found := next(differences(expected._asdict(), got._asdict()), None):
            return Verdict(DIFFERED, f"{found}\nfor {rows[0] if len(rows) == 1 else 'all inputs as one table'}")
    return Verdict(AGREED if cases else UNDECIDED, compared=len(cases))


def summary_of(verdict: Verdict) -> str:
    """What is the same for two verdicts that have one cause, as far as can be told."""
    if verdict.kind == DIFFERED:
        return DIFFERED
    line = verdict.detail.strip().splitlines()[-1 if verdict.kind == CRASHED else 0]
    return re.sub(r"\b(v|p|a|helper_)\d+\b|\d+", "_", line.partition("cannot be compiled. ")[2] or line)
