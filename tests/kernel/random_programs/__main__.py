"""Differential fuzzing of the compiler against CPython: python -m tests.kernel.random_programs --count 2000"""

import argparse
import sys
import warnings
from collections import Counter
from pathlib import Path

from tests.kernel.random_programs.compiled import Compiler
from tests.kernel.random_programs.programs import Program, generate_program
from tests.kernel.random_programs.shrinking import shrink
from tests.kernel.random_programs.verdicts import FAULTS, REFUSED, Verdict, check_program, summary_of
from tests.kernel.random_programs.widths import for_compiler


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the seed of the first program")
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--save", type=Path, help="a folder for each program that shows a fault, shrunk")
    options = parser.parse_args()
    warnings.simplefilter("ignore", SyntaxWarning)
    kinds: Counter[str] = Counter()
    reasons: Counter[str] = Counter()
    compared = 0
    with Compiler() as compiler:
        for seed in range(options.first, options.first + options.count):
            program = generate_program(seed)
            verdict = check_program(program, compiler)
            kinds[verdict.kind] += 1
            compared += verdict.compared
            if verdict.kind == REFUSED:
                reasons[summary_of(verdict)] += 1
            if verdict.kind in FAULTS:
                print(f"seed {seed} {verdict.kind}: {verdict.detail.splitlines()[0]:.200}", flush=True)
                if options.save:
                    _save(options.save / f"seed_{seed}.py", program, verdict, compiler)
    for reason, count in reasons.most_common():
        print(f"{count:5} refused: {reason}")
    print(", ".join(f"{count} {kind}" for kind, count in kinds.most_common()), f"({compared} runs agreed)")
    return any(kinds[each] for each in FAULTS)


def _save(path: Path, program: Program, verdict: Verdict, compiler: Compiler) -> None:
    def still_fails(smaller: Program) -> bool:
        now = check_program(smaller, compiler)
        return now.kind == verdict.kind and summary_of(now) == summary_of(verdict)

    smallest = shrink(program, still_fails)
    detail = check_program(smallest, compiler).detail
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"# {line}\n" for line in detail.splitlines()) + for_compiler(smallest.source) + "\n")


if __name__ == "__main__":
    sys.exit(main())
