"""Emits a function's LLVM code, plan by plan. Its calling convention is numba's: `status f(result*, exception**, ...)`.

A failure is a `ret` of a status that gives its line. Within `try`, each such `ret` is then made a jump to the handler.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from llvmlite import ir
from numba.core import callconv, cgutils, types
from numba.core.ir import Loc

from warband.kernel.compiler import reference_tracking
from warband.kernel.compiler.aliasing import NoTbaaBuilder
from warband.kernel.compiler.constants import emit_constant
from warband.kernel.compiler.control_flow import BasicBlock, Edge
from warband.kernel.compiler.conversions import convert
from warband.kernel.compiler.inference import TypedStatement
from warband.kernel.compiler.memory import is_within, pack, stack_slot
from warband.kernel.compiler.origins import Origin, pointers_in, reachable_from, refcounted_in
from warband.kernel.compiler.plans import Operand, Refusal
from warband.kernel.compiler.types import ADDRESS, EXCEPTION, I1, I32, I64, llvm_type
from warband.kernel.faults import FIRST_LINE_STATUS
from warband.kernel.primitives import cold_path

if TYPE_CHECKING:
    from warband.kernel.compiler.frontend import Callee, CodegenVariant, Specialisation


class Emitter:
    def __init__(self, context: Any, source: "Specialisation", variant: "CodegenVariant", function: Any) -> None:
        self.context, self.source, self.variant, self.function = context, source, variant, function
        self.inference = source.inference
        self.builder = (ir.IRBuilder if variant.uses_tbaa else NoTbaaBuilder)(function.append_basic_block())
        self.definitions: dict[Any, Any] = {}  # by the source of an operand
        self.callees: dict[str, Callee] = {}
        inherited = function.args[2 + len(source.parameters) :]
        self.tracking_records = self._caller_records = list(
            map(reference_tracking.TrackingRecord, inherited, variant.tracked)
        )
        self._blocks = {
            each: function.append_basic_block()
            for each in source.graph.blocks
            if each in self.inference.typed_statements
        }
        self._variables: dict[Any, Any] = {}  # the stack slots of the variables that are set on several paths
        self._is_set: dict[Any, Any] = {}
        self._owned: list[tuple[Any, Any]] = []  # the types and slots of the lists and arrays that it holds on to
        self._statement_records: list[list[reference_tracking.TrackingRecord]] = []
        self._allocation_site: Any = None  # of the stack slots that are asked for now
        self._live: list[Operand] = []
        self._line = 0
        self._current: TypedStatement | None = None
        self._block = source.graph.blocks[0]

    def emit(self) -> None:
        self._status = self.builder.alloca(I32)
        self.builder.branch(self._blocks[self._block])
        for block, label in self._blocks.items():
            self._block = block
            self.builder.position_at_end(label)
            self._begin_block(self._block)
            steps = self.inference.typed_statements[self._block]
            for step in steps:
                self._emit_statement(
                    step, self._block.handler if step.statement is self._block.statements[-1] else None
                )
            if not self.builder.block.is_terminated:
                self._emit_edge(self._block.edges[0])
        self._release_on_exit()

    def _emit_statement(self, step: TypedStatement, handler: Edge | None) -> None:
        statement, plan, builder = step.statement, step.plan, self.builder
        if plan.operand().is_constant:
            return
        self._current, self._allocation_site, self._line, self._live = (
            step,
            statement,
            statement.line,
            step.live_after + step.operands,
        )
        self._statement_records = [
            reference_tracking.begin_tracking(self, each, (statement, "replaced")) for each in step.tracked
        ]
        self.tracking_records = self._caller_records + [
            record for records in self._statement_records for record in records
        ]
        known_blocks = len(self.function.blocks)
        try:
            value = plan.emit(self)
        except Refusal as refusal:
            refusal.line = statement.line
            raise
        self._route_failures(self.function.blocks[known_blocks:], handler)
        if statement.operation == "return":
            self._change_refcounts(self.source.summary.result, value, self.context.nrt.incref)
            builder.store(value, self.function.args[0])
            builder.ret(I32(0))
        elif not builder.block.is_terminated:
            self._end_tracking(statement)
            self.definitions[statement] = llvm_type(plan.type)(None) if value is None else value
            self._retain([(plan.type, value)])

    def _end_tracking(self, key: Any) -> None:
        for watch, records in zip(
            self._current.tracked if self._current else (), self._statement_records, strict=False
        ):
            value = self.definitions[key, watch.operand.source] = reference_tracking.reload_value(self, watch, records)
            self._retain([(watch.operand.type, value)])
            if watch.operand.source in self._is_set:
                self._is_set[key, watch.operand.source] = self._is_set[watch.operand.source]

    # Edges.

    def _phi_variables(self, block: BasicBlock) -> dict[str, Operand]:
        return {name: each for name, each in self.inference.block_inputs[block].items() if each.source == (block, name)}

    def _slot(self, key: Any, llvm: Any) -> Any:
        if key not in self._variables:
            self._variables[key] = stack_slot(self.builder, llvm)
        return self._variables[key]

    def _begin_block(self, block: BasicBlock) -> None:
        joined = self._phi_variables(block).values()
        for each in joined:
            self.definitions[each.source] = self.builder.load(self._slot(each.source, llvm_type(each.type)))
            if each.may_be_unset:
                self._is_set[each.source] = self.builder.load(self._slot((each.source, "is set"), I1))
        self._retain([(each.type, self.definitions[each.source]) for each in joined])

    def _emit_edge(self, edge: Edge) -> None:
        builder, leaving = self.builder, self.inference.edge_outputs[edge]
        self._live = list(leaving.values())
        for name, variable in self._phi_variables(edge.target).items():
            self._allocation_site, given, llvm = (edge, name), leaving.get(name), llvm_type(variable.type)
            value = llvm(None) if given is None or variable.is_constant else self.value(given, variable.type)
            builder.store(value, self._slot(variable.source, llvm))
            if variable.may_be_unset:
                is_set = self._is_set[given.source] if given and given.may_be_unset else I1(given is not None)
                builder.store(is_set, self._slot((variable.source, "is set"), I1))
        builder.branch(self._blocks[edge.target])

    def _label_of(self, edge: Edge) -> Any:
        """For an edge that leaves in the middle of a step."""
        if not self._phi_variables(edge.target) and not (self._current and self._current.tracked):
            return self._blocks[edge.target]
        label, around = self.builder.append_basic_block(), (self._allocation_site, self._live)
        with self.builder.goto_block(label):
            self._end_tracking(edge)
            self._emit_edge(edge)
        self._allocation_site, self._live = around
        return label

    def branch(self, condition: Operand) -> None:
        edges = self._block.edges
        if condition.is_constant:
            self._emit_edge(edges[0 if condition.constant else 1])
            return
        branch = self.builder.cbranch(self.value(condition), *map(self._label_of, edges))
        if any(are_rare := [self._is_cold(each.target) for each in edges]):
            branch.set_weights([1 if each else 1000 for each in are_rare])

    def end_loop(self) -> None:
        self._emit_edge(self._block.edges[1])

    def end_loop_unless(self, condition: Any) -> None:
        onward = self.builder.append_basic_block()
        self.builder.cbranch(condition, onward, self._label_of(self._block.edges[1]))
        self.builder.position_at_end(onward)

    def define_iterator(self, type: Any, value: Any) -> None:
        self.definitions[self._block.statements[-1], "iterator"] = value
        self._retain([(type, value)])

    def _is_cold(self, block: BasicBlock) -> bool:
        steps = self.inference.typed_statements[block]
        return any(each.statement.operation == "raise" or each.plan.constant is cold_path for each in steps)

    # Lists and NumPy arrays. Each definition holds a counted reference until it is next run, or the function ends.

    def _change_refcounts(self, type: Any, value: Any, change: Callable[..., None]) -> None:
        for path, owner in refcounted_in(type):
            change(self.builder, owner, reference_tracking.extract_path(self.builder, value, path))

    def _retain(self, values: list[tuple[Any, Any]]) -> None:
        for type, value in values:
            self._change_refcounts(type, value, self.context.nrt.incref)
        for type, value in values:
            self.take_ownership(type, value)

    def take_ownership(self, type: Any, value: Any) -> Any:
        """Take over a counted reference. Gives the value back."""
        if refcounted_in(type):
            with self.builder.goto_entry_block():
                slot = self.builder.alloca(value.type)
                self.builder.store(value.type(None), slot)
            self._change_refcounts(type, self.builder.load(slot), self.context.nrt.decref)
            self.builder.store(value, slot)
            self._owned.append((type, slot))
        return value

    def _release_on_exit(self) -> None:
        if not self._owned:
            return
        exits, label = _returning_blocks(self.function.blocks), self.builder.append_basic_block()
        self._redirect(exits, label)
        self.builder.position_at_end(label)
        for type, slot in self._owned:
            self._change_refcounts(type, self.builder.load(slot), self.context.nrt.decref)
        self.builder.ret(self.builder.load(self._status))

    # What plans emit with.

    def parameter(self, index: int) -> Any:
        return self.function.args[2 + index]

    def value(self, operand: Operand, wanted: Any = None) -> Any:
        if operand.is_constant:
            value = emit_constant(self, operand.type, operand.constant)
        else:
            value = operand.source(self) if callable(operand.source) else self.definitions[operand.source]
        return convert(self, value, operand.optional or operand.type, operand.type if wanted is None else wanted)

    def values(self, wanted: Any, *operands: Operand) -> list[Any]:
        return [self.value(each, wanted) for each in operands]

    def is_present(self, operand: Operand) -> Any:
        return self.builder.extract_value(self.value(operand.rewrapped()), 1)

    def cast(self, value: Any, source: Any, target: Any) -> Any:
        return convert(self, value, source, target)

    def select_lazily(self, condition: Any, then: Callable[[], Any], otherwise: Any) -> Any:
        """Like `select`, but the code of `then` runs only if the condition holds."""
        result = stack_slot(self.builder, otherwise.type)
        self.builder.store(otherwise, result)
        with self.builder.if_then(condition):
            self.builder.store(then(), result)
        return self.builder.load(result)

    def spill(self, value: Any) -> Any:
        slot = self.unused_stack_slot(value.type, self._allocation_site)
        self.builder.store(value, self.builder.bitcast(slot, value.type.as_pointer()))
        return slot

    def unused_stack_slot(self, llvm: Any, maker: Any) -> Any:
        """Stack memory. In a loop, what earlier turns put there may be in use, so there is a slot more than that."""
        builder, origin, pointers = self.builder, Origin("stack", maker), []
        for operand in {each.source: each for each in self._live if each.origins}.values():
            if origin in self.inference.resolve_origins(reachable_from(operand.origins)):
                reason = "A list or a struct still refers to what this made on an earlier turn of the loop."
                raise Refusal(f"{reason} Keep a copy() there.", self._line)
            if origin in self.inference.resolve_origins(operand.origins):
                value = self.value(operand)
                pointers += [
                    reference_tracking.extract_path(builder, value, path) for path, _ in pointers_in(operand.type)
                ]
        chosen, *others = (builder.bitcast(stack_slot(builder, llvm), ADDRESS) for _ in range(len(pointers) + 1))
        for slot in others:
            is_free, size = I1(1), I64(self.context.get_abi_sizeof(llvm))
            for pointer in pointers:
                is_free = builder.and_(is_free, builder.not_(is_within(builder, pointer, slot, size)))
            chosen = builder.select(is_free, slot, chosen)
        return chosen

    def call_numba(self, function: Any, typed: Any, values: list[Any]) -> Any:
        """Numba's own code for a function."""
        result = self.context.get_function(function, typed)(self.builder, values)
        return None if typed.return_type == types.none else self.take_ownership(typed.return_type, result)

    def intrinsic(self, name: str, result: Any, values: list[Any], overloads: list[Any]) -> Any:
        shape = ir.FunctionType(result, [each.type for each in values])
        symbol = ".".join([name, *(each.intrinsic_name for each in overloads)])
        return self.builder.call(cgutils.get_or_insert_function(self.builder.module, shape, symbol), values)

    def float_intrinsic(self, name: str, *values: Any) -> Any:
        return self.intrinsic(name, values[0].type, list(values), [values[0].type])

    def call(self, function: "Specialisation", values: list[Any]) -> Any:
        hazards = function.summary.invalidations
        records = [each for each in self.tracking_records if each.invalidations & hazards]
        callee = function.callee(self.variant._replace(tracked=tuple(each.invalidations & hazards for each in records)))
        self.callees[callee.symbol] = callee
        status, result = callee.call(
            self.builder, [*values, *(each.address for each in records)], self.function.args[1]
        )
        with cgutils.if_unlikely(self.builder, self.builder.icmp_signed("!=", status, I32(0))):
            self.builder.ret(status)
        return self.take_ownership(callee.result, result)

    # Faults.

    def fail_if(self, condition: Any, cls: type[BaseException], message: str) -> None:
        with cgutils.if_unlikely(self.builder, condition):
            self.fail(cls, (message,))

    def fail(self, cls: type[BaseException], arguments: tuple[Any, ...]) -> None:
        """The exception is fixed when it is compiled, as making one would need the GIL."""
        place = Loc(self.source.digest, self._relative_line()) if self.source.digest else None
        self.context.call_conv.set_static_user_exc(self.builder, cls, arguments, place, self.source.helper.name)
        self.builder.ret(callconv.RETCODE_USEREXC)

    def throw(self, emit: Callable[[], None]) -> None:
        """End the block with the failure that `emit` returns."""
        label = self.builder.append_basic_block()
        self.builder.branch(label)
        self.builder.position_at_end(label)
        emit()

    def current_exception(self) -> Any:
        builder = self.builder
        description = builder.ptrtoint(builder.load(self.function.args[1]), I64)
        return pack(builder, EXCEPTION.llvm, [builder.sext(builder.load(self._status), I64), description])

    def reraise(self, exception: Operand) -> None:
        builder, (status, description) = self.builder, map(self.value, exception.parts())
        self.fail_if(builder.icmp_signed("==", status, I64(0)), RuntimeError, "No active exception to reraise")
        builder.store(builder.inttoptr(description, callconv.excinfo_ptr_t), self.function.args[1])
        self.throw(lambda: builder.ret(builder.trunc(status, I32)))

    def require_set(self, variable: Operand) -> None:
        is_unset = self.builder.not_(self._is_set[variable.source])
        self.fail_if(is_unset, UnboundLocalError, "a variable is read before it is set")

    def _route_failures(self, blocks: list[Any], handler: Edge | None) -> None:
        """Any return from within a statement is a failure, be it ours, a callee's or numba's."""
        failures = _returning_blocks(blocks)
        is_repeat = self._current is not None and any(each.type == EXCEPTION for each in self._current.operands)
        for block in () if is_repeat else failures:
            block.terminator.operands = [I32(FIRST_LINE_STATUS + self._relative_line())]
        if handler:
            self._redirect(failures, self._label_of(handler))

    def _redirect(self, blocks: list[Any], label: Any) -> None:
        for block in blocks:
            status, block.terminator = block.instructions.pop().operands[0], None
            builder = ir.IRBuilder(block)
            builder.store(status, self._status)
            builder.branch(label)
        self.builder.position_at_end(self.builder.block)

    def _relative_line(self) -> int:
        return max(self._line - self.source.helper.function.__code__.co_firstlineno, 0)


def _returning_blocks(blocks: list[Any]) -> list[Any]:
    return [each for each in blocks if isinstance(each.terminator, ir.Ret)]
