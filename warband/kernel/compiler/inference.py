"""Numba's type inference, with our plans asked first."""

from typing import Any

from numba.core import errors, ir, typeinfer

from warband.errors import CompileError
from warband.kernel.compiler import operations
from warband.kernel.compiler.plans import VARIES, Operand, Refusal
from warband.kernel.faults import source_line


class _Constraint:
    """One statement. It is worked out again only when the types that it reads have changed."""

    def __init__(self, statement: Any, numbas_own: list[Any]) -> None:
        self.statement, self.numbas_own, self.loc = statement, numbas_own, statement.loc
        self.inputs = [each.name for each in operations.inputs_of(statement)]
        self.settled_for: list[Any] | None = None

    def __call__(self, inferer: "Inferer") -> None:
        types = [inferer.typevars[name].type for name in self.inputs]
        if types == self.settled_for or any(each is None for each in types):
            return
        plan = operations.plan_for(self.statement, inferer.operand)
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
        if isinstance(statement, ir.Print):
            failure = Refusal(
                "Compiled code cannot print. Send an event, or set WARBAND_DEBUG=1 to run as plain Python."
            )
            failure.loc = statement.loc
            raise failure
        if plan := operations.constant_plan(statement):
            self.add_type(statement.target.name, plan.type, loc=statement.loc)
            return
        constraints = self.constraints.constraints
        before = len(constraints)
        super().constrain_statement(statement)
        if operations.may_have_plan(statement):
            constraints[before:] = [_Constraint(statement, constraints[before:])]

    def get_function_types(self, typemap: Any) -> Any:
        self.calls = [(call, each) for call, each in self.calls if hasattr(each, "signature")]  # the rest have plans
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
            return failure  # type: ignore[no-any-return]
        except CompileError as inner:
            place = source_line(constraint.loc.filename, constraint.loc.line)
            raise CompileError(f"{inner}\nIt is called by {self.func_id.func_name}:\n{place}") from inner.__cause__
        return None
