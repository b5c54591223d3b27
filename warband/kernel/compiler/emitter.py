"""Numba's lowering to LLVM, with our plans asked first, and with faults that remember their line."""

from enum import Enum
from typing import TYPE_CHECKING, Any

from llvmlite import ir as llvm
from numba.core import cgutils, ir, lowering, types

from warband.kernel.compiler import operations
from warband.kernel.compiler.constants import constant_operand, in_memory_constant, own_type
from warband.kernel.compiler.plans import VARIES, Operand, Plan, name_of
from warband.kernel.compiler.types import INT, Known, from_memory, stack_slot
from warband.kernel.faults import FIRST_LINE_STATUS
from warband.kernel.primitives import rare
from warband.kernel.scalars import EMPTY

if TYPE_CHECKING:
    from warband.kernel.compiler.frontend import Callee


class Emitter(lowering.Lower):  # type: ignore[misc]
    constants: dict[str, Any]
    digest: str  # names the function in faults, as the cached code must not depend on where its file is
    counts_references: bool  # whether it has NumPy arrays or other values that own memory

    def lower_block(self, block: Any) -> None:
        self.pre_block(block)
        for statement in block.body:
            self.loc, known_blocks = statement.loc, len(self.function.blocks)
            try:
                self._lower(statement)
            except Exception as error:
                vars(error)["loc"] = statement.loc
                raise
            if not isinstance(statement, ir.Return):
                self._name_line_in(self.function.blocks[known_blocks:])
        self.post_block(block)

    def _lower(self, statement: Any) -> None:
        if isinstance(statement, ir.Assign):
            name = statement.target.name
            self.storevar(self.lower_assign(self.typeof(name), statement), name)
        elif plan := self._plan(statement):
            plan.emit(self)
        else:
            self.lower_inst(statement)
            if isinstance(statement, ir.Branch) and any(are_rare := list(map(self._is_rare, statement.get_targets()))):
                self.builder.block.terminator.set_weights([1 if each else 1000 for each in are_rare])

    def _is_rare(self, label: int) -> bool:
        block = self.blocks[label]
        calls = (self.constants.get(each.func.name) for each in block.find_exprs("call"))
        return isinstance(block.terminator, ir.StaticRaise) or any(each is rare for each in calls)

    def _name_line_in(self, blocks: list[Any]) -> None:
        """Any return from within a statement is a fault, be it ours, a callee's or numba's."""
        for block in blocks:
            if isinstance(block.terminator, llvm.Ret):
                block.terminator.operands = [self._status()]

    def lower_assign(self, type: Any, statement: Any) -> Any:
        plan = operations.constant_plan(statement) or self._plan(statement)
        if plan is None:
            return super().lower_assign(type, statement)
        value = plan.emit(self)
        return self.cast(self.context.get_dummy_value() if value is None else value, plan.type, type)

    def _plan(self, statement: Any) -> Plan | None:
        return operations.plan_for(statement, self._operand) if operations.may_have_plan(statement) else None

    def _operand(self, variable: Any) -> Operand:
        return Operand(self.typeof(variable.name), variable.name, self.constants.get(variable.name, VARIES))

    def alloca_lltype(self, name: str, lltype: Any, datamodel: Any = None) -> Any:
        """Numba would set each variable to zero first, which only the counting of references needs."""
        if self.counts_references:
            return super().alloca_lltype(name, lltype, datamodel)
        return stack_slot(self.builder, lltype)

    def incref(self, type: Any, value: Any) -> None:
        if self.counts_references:
            super().incref(type, value)

    def decref(self, type: Any, value: Any) -> None:
        if self.counts_references:
            super().decref(type, value)

    # What plans emit with.

    def value(self, operand: Operand, wanted: Any = None) -> Any:
        if operand.constant is EMPTY and wanted is not None:
            return wanted.llvm(None)
        if wanted is not None and not isinstance(wanted, types.Optional):
            operand = operand.present()
        value = self._constant(operand) if operand.variable is None else self.loadvar(operand.variable)
        if operand.optional:
            self.fail_if(
                self.builder.not_(self.is_present(operand)), TypeError, f"this {name_of(operand.type)} is None"
            )
            value = self.if_present(operand)
        return value if wanted is None else self.cast(value, operand.type, wanted)

    def values(self, wanted: Any, *operands: Operand) -> list[Any]:
        return [self.value(each, wanted) for each in operands]

    def is_present(self, operand: Operand) -> Any:
        optional = self.context.make_helper(self.builder, operand.optional, self.loadvar(operand.variable))
        return cgutils.as_bool_bit(self.builder, optional.valid)

    def if_present(self, operand: Operand) -> Any:
        """What an optional holds; anything at all if it is None."""
        return self.context.make_helper(self.builder, operand.optional, self.loadvar(operand.variable)).data

    def _constant(self, operand: Operand) -> Any:
        type, value = operand.type, operand.constant
        if isinstance(type, Known):
            return self.context.get_dummy_value()
        if isinstance(value, Enum) and isinstance(value, int):
            return self.context.get_constant(type, int(value))
        if own_type(value) is None:
            return self.context.get_constant_generic(self.builder, type, value)
        if isinstance(value, tuple):
            return self.context.make_tuple(
                self.builder, type, list(map(self.value, map(constant_operand, value), type))
            )
        return from_memory(self.builder, type.layout, in_memory_constant(type.layout, value))

    def cast(self, value: Any, source: Any, target: Any) -> Any:
        return self.context.cast(self.builder, value, source, target)

    def numbas(self, function: Any, typed: Any, values: list[Any]) -> Any:
        """Numba's own code for a function."""
        return self.context.get_function(function, typed)(self.builder, values)

    def intrinsic(self, name: str, result: Any, values: list[Any], overloads: list[Any]) -> Any:
        shape = llvm.FunctionType(result, [each.type for each in values])
        symbol = ".".join([name, *(each.intrinsic_name for each in overloads)])
        return self.builder.call(cgutils.get_or_insert_function(self.builder.module, shape, symbol), values)

    def call(self, callee: "Callee", values: list[Any]) -> Any:
        self.library.callees[callee.symbol] = callee
        failed, status, result = callee.call(self.builder, values, self.call_conv._get_excinfo_argument(self.function))
        if self._is_in_try():  # numba's check at the end of the block finds the exception
            return self.builder.select(failed, result.type(None), result)
        with cgutils.if_unlikely(self.builder, failed):
            self.builder.ret(status)
        return result

    # Faults.

    def fail_if(self, condition: Any, cls: type[Exception], message: str) -> None:
        with cgutils.if_unlikely(self.builder, condition):
            self.return_exception(cls, (message,))

    def return_exception(self, exc_class: Any, exc_args: Any = None, loc: Any = None) -> None:
        if self._is_in_try():
            super().return_exception(exc_class, exc_args, loc)
        else:
            self.set_exception(exc_class, exc_args, ir.Loc(self.digest, self._line()))
            self.builder.ret(self._status())

    def _is_in_try(self) -> bool:
        return hasattr(self.builder, "_in_try_block")

    def _line(self) -> int:
        return max(int(self.loc.line - self.func_ir.func_id.code.co_firstlineno), 0)

    def _status(self) -> Any:
        return INT(FIRST_LINE_STATUS + self._line())
