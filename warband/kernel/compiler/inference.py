"""Numba's type inference, with our plans asked first."""

from types import FunctionType
from typing import Any

from numba.core import errors, ir, typeinfer

from warband.errors import CompileError
from warband.kernel.compiler import operations
from warband.kernel.compiler.plans import VARIES, Operand, Plan, Refusal
from warband.kernel.compiler.translation import reads_of
from warband.kernel.faults import source_line
from warband.kernel.fingerprint import is_from_library


def infer(
    typing_context: Any,
    context: Any,
    function_ir: Any,
    constants: dict[str, Any],
    parameters: tuple[Any, ...],
    result: Any,
) -> tuple[dict[str, Any], Any, dict[Any, Any]]:
    """The type of each variable, of the result, and of each call that is left to numba."""
    inferer = Inferer(typing_context, function_ir, errors.WarningsFixer(errors.NumbaWarning))
    inferer.constants = constants
    with typing_context.callstack.register(context.target, inferer, function_ir.func_id, parameters):
        for index, (name, type) in enumerate(zip(function_ir.arg_names, parameters, strict=True)):
            inferer.seed_argument(name, index, type)
        if result is not None:
            inferer.seed_return(result)
        inferer.build_constraint()
        inferer.propagate()
        type_of, inferred, calls = inferer.unify()
    return type_of, inferred if result is None else result, calls


class _Constraint:
    """One statement. It is worked out again only when the types that it reads have changed."""

    def __init__(self, statement: Any, numbas_own: list[Any]) -> None:
        self.statement, self.numbas_own, self.loc = statement, numbas_own, statement.loc
        self.inputs = [each.name for each in reads_of(statement)]
        self.settled_for: list[Any] | None = None
        self.plan: Plan | None = None

    def __call__(self, inferer: "Inferer") -> None:
        types = [inferer.typevars[name].type for name in self.inputs]
        if types == self.settled_for or any(each is None for each in types):
            return
        plan = self.plan = operations.plan_for(self.statement, inferer.operand)
        if plan is None:
            for constraint in self.numbas_own:
                constraint(inferer)
        elif isinstance(self.statement, ir.Assign):
            inferer.add_type(self.statement.target.name, plan.type, loc=self.loc)
        if all(each.is_precise() for each in types):
            self.settled_for = types


class Inferer(typeinfer.TypeInferer):  # type: ignore[misc]
    constants: dict[str, Any]
    calls: list[Any]

    def operand(self, variable: Any) -> Operand:
        return Operand(self.typevars[variable.name].type, variable.name, self.constants.get(variable.name, VARIES))

    def constrain_statement(self, statement: Any) -> None:
        if plan := operations.constant_plan(statement):
            self.add_type(statement.target.name, plan.type, loc=statement.loc)
            return
        constraints = self.constraints.constraints
        before = len(constraints)
        super().constrain_statement(statement)
        if operations.may_have_plan(statement):
            constraints[before:] = [_Constraint(statement, constraints[before:])]

    def typeof_global(self, statement: Any, target: Any, source: Any) -> None:
        # Numba would take a function that was registered with it, but the fingerprint could not follow that.
        is_plain = isinstance(source.value, FunctionType) and not is_from_library(source.value)
        if is_plain or isinstance(source.value, list | set | dict):
            raise Refusal(_unreadable(source.name, source.value), statement.loc)
        try:
            super().typeof_global(statement, target, source)
        except errors.TypingError:
            raise Refusal(_unreadable(source.name, source.value), statement.loc) from None

    def get_function_types(self, typemap: Any) -> Any:
        planned = {id(own) for each in self.constraints.constraints for own in _replaced(each)}
        self.calls = [(call, constraint) for call, constraint in self.calls if id(constraint) not in planned]
        return super().get_function_types(typemap)

    def propagate(self, raise_errors: bool = True) -> None:
        """Until nothing changes. A failure counts only if it is still there then."""
        before, failures = None, []
        while before != (before := self.get_state_token()):
            failures = [failure for constraint in self.constraints.constraints if (failure := self._try(constraint))]
        if failures:
            raise failures[0]

    def _try(self, constraint: Any) -> Exception | None:
        try:
            constraint(self)
        except errors.TypingError as failure:
            failure.loc = constraint.loc
            found: Exception = failure
            return found
        except CompileError as inner:
            place = source_line(constraint.loc.filename, constraint.loc.line)
            raise CompileError(f"{inner}\nIt is called by {self.func_id.func_name}:\n{place}") from inner.__cause__
        return None


def _replaced(constraint: Any) -> list[Any]:
    """Those of numba's constraints that a plan has made needless."""
    return constraint.numbas_own if isinstance(constraint, _Constraint) and constraint.plan else []


def _unreadable(name: str, value: Any) -> str:
    if value is ir.UNDEFINED:
        return f"The name {name} is not defined. Import it, or correct its spelling."
    if isinstance(value, FunctionType) and not is_from_library(value):
        return f"{name} is a plain Python function. Mark it with @jit."
    if callable(value):
        return f"Compiled code cannot call {name}. Write it out in a function that is marked with @jit."
    remedy = "Keep the data in a resource, or in a constant number or tuple."
    return f"{name} is a {type(value).__name__}, which compiled code cannot read. {remedy}"
