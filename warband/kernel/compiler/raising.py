"""`raise` in compiled code. The exception is fixed when it is compiled, as making one would need the GIL."""

from typing import Any

from numba.core import ir, ir_utils

from warband.kernel.compiler.plans import Refusal

_LOST = "an exception passed through `finally`, which compiled code cannot raise again; use `except Exception`"


def fix_exceptions(function_ir: Any, constants: dict[str, Any]) -> None:
    for block in function_ir.blocks.values():
        for index, statement in enumerate(block.body):
            if isinstance(statement, ir.Raise | ir.TryRaise):
                fixed = ir.StaticRaise if isinstance(statement, ir.Raise) else ir.StaticTryRaise
                block.body[index] = fixed(*_exception(function_ir, constants, statement), statement.loc)
            elif isinstance(statement, ir.StaticRaise):  # numba's stand-in for Python's RERAISE
                statement.exc_class, statement.exc_args = RuntimeError, (_LOST,)


def _exception(function_ir: Any, constants: dict[str, Any], statement: Any) -> tuple[Any, tuple[Any, ...]]:
    if statement.exception is None:
        return RuntimeError, ("an exception was caught and raised again",)
    call = ir_utils.guard(ir_utils.get_definition, function_ir, statement.exception)
    is_call = isinstance(call, ir.Expr) and call.op == "call"
    cls, *arguments = [call.func, *call.args] if is_call else [statement.exception]
    exception = constants.get(cls.name)
    if not (isinstance(exception, type) and issubclass(exception, Exception)):
        raise Refusal('Compiled code raises only a named class, as in `raise ValueError("why")`.', statement.loc)
    if any(each.name not in constants for each in arguments):
        raise Refusal("An exception's text must be constant. The fault names the entity anyway.", statement.loc)
    return exception, tuple(constants[each.name] for each in arguments)
