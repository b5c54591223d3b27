"""From a function's bytecode to numba's IR, in which each variable is assigned once."""

import operator
import types
from dis import opmap
from itertools import pairwise
from typing import Any

from numba.core import analysis, bytecode, cpu, interpreter, ir, ir_utils, postproc, ssa
from numba.core.inline_closurecall import InlineClosureCallPass

from warband.kernel.compiler.plans import Refusal
from warband.kernel.primitives import require_assigned

_KEEP_AND_STORE = {(opmap["COPY"], code) for name, code in opmap.items() if name.startswith("STORE_FAST")}


class _Interpreter(interpreter.Interpreter):  # type: ignore[misc]
    def _remove_unused_temporaries(self) -> None:
        """Numba's tidying loses the value of `(name := value)`, so a function that may have one goes untidied."""
        if _KEEP_AND_STORE.isdisjoint(pairwise(self.func_id.code.co_code[::2])):
            super()._remove_unused_temporaries()


def translate(function: types.FunctionType) -> Any:
    identity = bytecode.FunctionIdentity.from_function(function)
    function_ir = _Interpreter(identity).interpret(bytecode.ByteCode(identity))
    if any(isinstance(each, types.CodeType) for each in function.__code__.co_consts):
        _inline_closures(function_ir)
    for block in function_ir.blocks.values():
        for statement in block.find_insts(ir.Del):
            raise Refusal("Compiled code cannot delete a variable. Leave out `del`.", statement.loc)
        _test_membership_in_tuples(function_ir, block)
    for name in sorted(_live_at_start(function_ir)):
        _guard_reads(function_ir, name)
    function_ir = ssa.reconstruct_ssa(function_ir)
    function_ir._definitions = ir_utils.build_definitions(function_ir.blocks)
    return function_ir


def statements(function_ir: Any) -> list[Any]:
    return [statement for block in function_ir.blocks.values() for statement in block.body]


def live_on_entry(function_ir: Any) -> dict[int, set[str]]:
    """For each block, the variables whose value may be read in or after it."""
    reads, writes = analysis.compute_use_defs(function_ir.blocks)
    live: dict[int, set[str]] = {label: set(names) for label, names in reads.items()}
    size = -1
    while size != (size := sum(map(len, live.values()))):
        for label, block in sorted(function_ir.blocks.items(), reverse=True):
            for successor in block.terminator.get_targets():
                live[label] |= live[successor] - writes[label]
    return live


def _inline_closures(function_ir: Any) -> None:
    postproc.PostProcessor(function_ir).run()
    InlineClosureCallPass(function_ir, cpu.ParallelOptions(False), {}, True).run()
    ir_utils.fixup_var_define_in_scope(function_ir.blocks)


def _test_membership_in_tuples(function_ir: Any, block: Any) -> None:
    """`x in {a, b}` needs no set."""
    for test in block.find_exprs("binop"):
        if test.fn is operator.contains and test.lhs.is_temp:
            options = ir_utils.guard(function_ir.get_definition, test.lhs)
            if isinstance(options, ir.Expr) and options.op == "build_set":
                options.op = "build_tuple"


def _live_at_start(function_ir: Any) -> set[str]:
    """The variables that some path reads before it sets them."""
    if len(function_ir.blocks) == 1:
        return set()
    return {name for name in live_on_entry(function_ir)[min(function_ir.blocks)] if not name.startswith("$")}


def _guard_reads(function_ir: Any, name: str) -> None:
    """Make such a read a fault, as in Python. Left to numba it would give zero, or follow a null reference."""
    first = function_ir.blocks[min(function_ir.blocks)]

    def assigned(value: Any, loc: Any, target: Any = None) -> Any:
        return ir.Assign(value, target or first.scope.redefine("$guard", loc), loc)

    start = assigned(ir.Const(False, first.loc), first.loc, first.scope.redefine(f"{name}$is_set", first.loc))
    check = assigned(ir.Global("require_assigned", require_assigned, first.loc), first.loc)
    for block in function_ir.blocks.values():
        body = [start, check] if block is first else []
        for statement in block.body:
            loc, target = statement.loc, statement.target if isinstance(statement, ir.Assign) else None
            if any(each.name == name for each in reads_of(statement)):
                body.append(assigned(ir.Expr.call(check.target, [start.target], (), loc), loc))
            body.append(statement)
            if target is not None and target.name == name:
                body.append(assigned(ir.Const(True, loc), loc, start.target))
        block.body = body


def reads_of(statement: Any) -> list[Any]:
    """The variables that a statement reads."""
    if not isinstance(statement, ir.Assign):
        return list(statement.list_vars())
    if isinstance(statement.value, ir.Var):
        return [statement.value]
    return list(statement.value.list_vars()) if isinstance(statement.value, ir.Expr) else []
