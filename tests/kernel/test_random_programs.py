"""A short run of the random programs. For a long one: python -m tests.kernel.random_programs --count 2000"""

from collections import Counter
from types import SimpleNamespace

import pytest

from tests.kernel.random_programs.compiled import Compiler
from tests.kernel.random_programs.programs import generate_program
from tests.kernel.random_programs.verdicts import AGREED, CRASHED, DIFFERED, FAULTS, check_program

PROGRAMS = 50


@pytest.fixture(scope="module")
def compiler():
    with Compiler() as compiler:
        yield compiler


def test_random_programs_give_what_cpython_gives_and_few_are_refused(compiler):
    verdicts = {seed: check_program(generate_program(seed), compiler) for seed in range(PROGRAMS)}
    assert {seed: verdict.detail for seed, verdict in verdicts.items() if verdict.kind in FAULTS} == {}
    assert Counter(verdict.kind for verdict in verdicts.values())[AGREED] >= 0.85 * PROGRAMS


@pytest.mark.parametrize(
    ("right", "wrong", "kind"),
    [("trace.count += 1", "trace.count += 2", DIFFERED), ("import math", "import os; os._exit(3)", CRASHED)],
)
def test_a_fault_that_is_planted_in_the_compiled_program_is_found(compiler, right, wrong, kind):
    faulty = SimpleNamespace(run=lambda source, *rest: compiler.run(source.replace(right, wrong), *rest))
    assert any(check_program(generate_program(seed), faulty).kind == kind for seed in range(5))
