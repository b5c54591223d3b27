"""Emits a function's LLVM code, plan by plan. Its calling convention is numba's: `status f(result*, exception**, ...)`.

A failure is a `ret` of a status that gives its line. Within `try`, each such `ret` is then made a jump to the handler.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

from llvmlite import ir
from numba.core import callconv, cgutils, types
from numba.core.base import BaseContext
from numba.core.ir import Loc
from numba.core.typing import Signature

from warband.kernel.compiler import frontend, libm_calls, reference_tracking
from warband.kernel.compiler.aliasing import NoTbaaBuilder
from warband.kernel.compiler.constants import emit_constant
from warband.kernel.compiler.control_flow import BasicBlock, Edge
from warband.kernel.compiler.conversions import convert
from warband.kernel.compiler.inference import TypedStatement
from warband.kernel.compiler.memory import is_within, pack, stack_slot
from warband.kernel.compiler.origins import Origin, pointers_in, reachable_from, refcounted_in
from warband.kernel.compiler.plans import LIST_ITEM_HINT, Operand, Refusal, operand_of_value
from warband.kernel.compiler.types import ADDRESS, EXCEPTION, I1, I32, I64, llvm_type
from warband.kernel.faults import FIRST_LINE_STATUS
from warband.kernel.primitives import cold_path

if TYPE_CHECKING:
    from warband.kernel.compiler.frontend import Callee, CodegenVariant, Specialisation


class Emitter:
    def __init__(self, source: "Specialisation", variant: "CodegenVariant", function: ir.Function) -> None:
        self.source = source
        self.variant = variant
        self.function = function
        self.inference = source.inference
        self.builder = (ir.IRBuilder if variant.uses_tbaa else NoTbaaBuilder)(function.append_basic_block())
        self.definitions: dict[object, ir.Value] = {}  # by the source of an operand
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
        self._variables: dict[object, ir.Value] = {}  # the stack slots of the variables that are set on several paths
        self._is_set: dict[object, ir.Value] = {}
        self._owned: list[tuple[types.Type, ir.Value]] = []  # the slots of the lists and arrays that it retains
        self._statement_records: list[list[reference_tracking.TrackingRecord]] = []
        self._allocation_site: object = None  # of the stack slots that are asked for now
        self._live: list[Operand] = []
        self._line = 0
        self._current: TypedStatement | None = None
        self._block = source.graph.blocks[0]

    @property
    def context(self) -> BaseContext:
        return frontend.full_context()

    def emit(self) -> None:
        self._status = self.builder.alloca(I32)
        self.builder.branch(self._blocks[self._block])
        for block, label in self._blocks.items():
            self._block = block
            self.builder.position_at_end(label)
            self._begin_block(block)
            for typed in self.inference.typed_statements[block]:
                self._emit_statement(typed, block.handler if typed.statement is block.statements[-1] else None)
            if not self.builder.block.is_terminated:
                self._emit_edge(self._block.edges[0])
        self._release_on_exit()

    def _emit_statement(self, typed: TypedStatement, handler: Edge | None) -> None:
        statement = typed.statement
        plan = typed.plan
        builder = self.builder
        if plan.operand().is_constant:
            return
        self._current = typed
        self._allocation_site = statement
        self._line = statement.line
        self._live = typed.live_after + typed.operands
        self._statement_records = [
            reference_tracking.begin_tracking(self, each, (statement, "replaced")) for each in typed.tracked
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
            self._change_refcounts(self.source.summary.result, value, +1)
            builder.store(value, self.function.args[0])
            builder.ret(I32(0))
        elif not builder.block.is_terminated:
            self._end_tracking(statement)
            self.definitions[statement] = llvm_type(plan.type)(None) if value is None else value
            self._retain([(plan.type, value)])

    def _end_tracking(self, key: object) -> None:
        for tracked, records in zip(
            self._current.tracked if self._current else (), self._statement_records, strict=False
        ):
            value = reference_tracking.reload_value(self, tracked, records)
            self.definitions[key, tracked.operand.source] = value
            self._retain([(tracked.operand.type, value)])
            if tracked.operand.source in self._is_set:
                self._is_set[key, tracked.operand.source] = self._is_set[tracked.operand.source]

    # Edges.

    def _phi_variables(self, block: BasicBlock) -> dict[str, Operand]:
        return {name: each for name, each in self.inference.block_inputs[block].items() if each.source == (block, name)}

    def _slot(self, key: object, llvm: ir.Type) -> ir.Value:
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
        builder = self.builder
        leaving = self.inference.edge_outputs[edge]
        self._live = list(leaving.values())
        for name, variable in self._phi_variables(edge.target).items():
            self._allocation_site = (edge, name)
            given = leaving.get(name)
            llvm = llvm_type(variable.type)
            value = llvm(None) if given is None or variable.is_constant else self.value(given, variable.type)
            builder.store(value, self._slot(variable.source, llvm))
            if variable.may_be_unset:
                is_set = self._is_set[given.source] if given and given.may_be_unset else I1(given is not None)
                builder.store(is_set, self._slot((variable.source, "is set"), I1))
        builder.branch(self._blocks[edge.target])

    def _label_of(self, edge: Edge) -> ir.Block:
        """For an edge that leaves in the middle of a statement."""
        if not self._phi_variables(edge.target) and not (self._current and self._current.tracked):
            return self._blocks[edge.target]
        label = self.builder.append_basic_block()
        saved = (self._allocation_site, self._live)
        with self.builder.goto_block(label):
            self._end_tracking(edge)
            self._emit_edge(edge)
        self._allocation_site, self._live = saved
        return label

    def branch(self, condition: Operand) -> None:
        edges = self._block.edges
        if condition.is_constant:
            self._emit_edge(edges[0 if condition.constant else 1])
            return
        branch = self.builder.cbranch(self.value(condition), *map(self._label_of, edges))
        if any(are_cold := [self._is_cold(each.target) for each in edges]):
            branch.set_weights([1 if each else 1000 for each in are_cold])

    def end_loop(self) -> None:
        self._emit_edge(self._block.edges[1])

    def end_loop_unless(self, condition: ir.Value) -> None:
        body = self.builder.append_basic_block()
        self.builder.cbranch(condition, body, self._label_of(self._block.edges[1]))
        self.builder.position_at_end(body)

    def define_iterator(self, type: types.Type, value: ir.Value) -> None:
        self.definitions[self._block.statements[-1], "iterator"] = value
        self._retain([(type, value)])

    def _is_cold(self, block: BasicBlock) -> bool:
        statements = self.inference.typed_statements[block]
        return any(each.statement.operation == "raise" or each.plan.constant is cold_path for each in statements)

    # Lists and NumPy arrays. Each definition holds a counted reference until it is next run, or the function ends.

    def _change_refcounts(self, type: types.Type, value: ir.Value, amount: int) -> None:
        for path, owner in refcounted_in(type):
            change = self.context.nrt.incref if amount > 0 else self.context.nrt.decref
            change(self.builder, owner, reference_tracking.extract_path(self.builder, value, path))

    def _retain(self, values: list[tuple[types.Type, ir.Value]]) -> None:
        for type, value in values:
            self._change_refcounts(type, value, +1)
        for type, value in values:
            self.take_ownership(type, value)

    def take_ownership(self, type: types.Type, value: ir.Value) -> ir.Value:
        """Takes over a counted reference, and returns the value."""
        if refcounted_in(type):
            with self.builder.goto_entry_block():
                slot = self.builder.alloca(value.type)
                self.builder.store(value.type(None), slot)
            self._change_refcounts(type, self.builder.load(slot), -1)
            self.builder.store(value, slot)
            self._owned.append((type, slot))
        return value

    def _release_on_exit(self) -> None:
        if not self._owned:
            return
        exits = _returning_blocks(self.function.blocks)
        label = self.builder.append_basic_block()
        self._redirect(exits, label)
        self.builder.position_at_end(label)
        for type, slot in self._owned:
            self._change_refcounts(type, self.builder.load(slot), -1)
        self.builder.ret(self.builder.load(self._status))

    # What plans emit with.

    def parameter(self, index: int) -> ir.Value:
        return self.function.args[2 + index]

    def value(self, operand: Operand, wanted: types.Type | None = None) -> ir.Value:
        if operand.is_constant:
            value = emit_constant(self, operand.type, operand.constant)
        else:
            value = operand.source(self) if callable(operand.source) else self.definitions[operand.source]
        return convert(self, value, operand.optional or operand.type, operand.type if wanted is None else wanted)

    def values(self, wanted: types.Type, *operands: Operand) -> list[ir.Value]:
        return [self.value(each, wanted) for each in operands]

    def is_present(self, operand: Operand) -> ir.Value:
        return self.builder.extract_value(self.value(operand.rewrapped()), 1)

    def cast(self, value: ir.Value, source: types.Type, target: types.Type) -> ir.Value:
        return convert(self, value, source, target)

    def select_lazily(self, condition: ir.Value, then: Callable[[], ir.Value], otherwise: ir.Value) -> ir.Value:
        """Like `select`, but the code of `then` runs only if the condition holds."""
        result = stack_slot(self.builder, otherwise.type)
        self.builder.store(otherwise, result)
        with self.builder.if_then(condition):
            self.builder.store(then(), result)
        return self.builder.load(result)

    def spill(self, value: ir.Value) -> ir.Value:
        slot = self.unused_stack_slot(value.type, self._allocation_site)
        self.builder.store(value, self.builder.bitcast(slot, value.type.as_pointer()))
        return slot

    def unused_stack_slot(self, llvm: ir.Type, site: object) -> ir.Value:
        """Stack memory. In a loop, earlier iterations' slots may still be live, so there is one more than those."""
        builder = self.builder
        origin = Origin("stack", site)
        pointers = []
        for operand in {each.source: each for each in self._live if each.origins}.values():
            if origin in self.inference.resolve_origins(reachable_from(operand.origins)):
                reason = "A list or a struct still refers to what this made on an earlier iteration of the loop."
                raise Refusal(f"{reason} Keep a copy() there. {LIST_ITEM_HINT}", self._line)
            if origin in self.inference.resolve_origins(operand.origins):
                value = self.value(operand)
                pointers += [
                    reference_tracking.extract_path(builder, value, path) for path, _ in pointers_in(operand.type)
                ]
        chosen, *others = (builder.bitcast(stack_slot(builder, llvm), ADDRESS) for _ in range(len(pointers) + 1))
        for slot in others:
            is_free = I1(1)
            size = I64(frontend.bare_context().get_abi_sizeof(llvm))
            for pointer in pointers:
                is_free = builder.and_(is_free, builder.not_(is_within(builder, pointer, slot, size)))
            chosen = builder.select(is_free, slot, chosen)
        return chosen

    def call_numba(self, function: object, signature: Signature, values: list[ir.Value]) -> ir.Value | None:
        """Numba's own code for a function."""
        result = self.context.get_function(function, signature)(self.builder, values)
        return None if signature.return_type == types.none else self.take_ownership(signature.return_type, result)

    def call_libm(self, function: Callable[..., float], *values: ir.Value) -> ir.Value:
        number = types.float32 if isinstance(values[0].type, ir.FloatType) else types.float64
        return libm_calls.call(function, *(operand_of_value(number, each) for each in values)).emit(self)

    def intrinsic(self, name: str, result: ir.Type, values: list[ir.Value], overloads: list[ir.Type]) -> ir.Value:
        shape = ir.FunctionType(result, [each.type for each in values])
        symbol = ".".join([name, *(each.intrinsic_name for each in overloads)])
        return self.builder.call(cgutils.get_or_insert_function(self.builder.module, shape, symbol), values)

    def float_intrinsic(self, name: str, *values: ir.Value) -> ir.Value:
        return self.intrinsic(name, values[0].type, list(values), [values[0].type])

    def call(self, function: "Specialisation", values: list[ir.Value]) -> ir.Value:
        invalidations = function.summary.invalidations
        records = [each for each in self.tracking_records if each.invalidations & invalidations]
        tracked = tuple(each.invalidations & invalidations for each in records)
        callee = function.callee(self.variant._replace(tracked=tracked))
        self.callees[callee.symbol] = callee
        status, result = callee.call(
            self.builder, [*values, *(each.address for each in records)], self.function.args[1]
        )
        with cgutils.if_unlikely(self.builder, self.builder.icmp_signed("!=", status, I32(0))):
            self.builder.ret(status)
        return self.take_ownership(callee.result, result)

    # Faults.

    def fail_if(self, condition: ir.Value, cls: type[BaseException], message: str) -> None:
        with cgutils.if_unlikely(self.builder, condition):
            self.fail(cls, (message,))

    def fail(self, cls: type[BaseException], arguments: tuple[object, ...]) -> None:
        """Raises. The exception is fixed when it is compiled, as making one would need the GIL."""
        place = Loc(self.source.digest, self._relative_line()) if self.source.digest else None
        convention = frontend.bare_context().call_conv
        convention.set_static_user_exc(self.builder, cls, arguments, place, self.source.helper.name)
        self.builder.ret(callconv.RETCODE_USEREXC)

    def throw(self, emit: Callable[[], None]) -> None:
        """End the block with the failure that `emit` returns."""
        label = self.builder.append_basic_block()
        self.builder.branch(label)
        self.builder.position_at_end(label)
        emit()

    def current_exception(self) -> ir.Value:
        builder = self.builder
        description = builder.ptrtoint(builder.load(self.function.args[1]), I64)
        return pack(builder, EXCEPTION.llvm, [builder.sext(builder.load(self._status), I64), description])

    def reraise(self, exception: Operand) -> None:
        builder = self.builder
        status, description = map(self.value, exception.parts())
        self.fail_if(builder.icmp_signed("==", status, I64(0)), RuntimeError, "No active exception to reraise")
        builder.store(builder.inttoptr(description, callconv.excinfo_ptr_t), self.function.args[1])
        self.throw(lambda: builder.ret(builder.trunc(status, I32)))

    def require_set(self, variable: Operand) -> None:
        is_unset = self.builder.not_(self._is_set[variable.source])
        self.fail_if(is_unset, UnboundLocalError, "a variable is read before it is set")

    def _route_failures(self, blocks: list[ir.Block], handler: Edge | None) -> None:
        """Any return from within a statement is a failure, be it ours, a callee's or numba's."""
        failures = _returning_blocks(blocks)
        is_repeat = self._current is not None and any(each.type == EXCEPTION for each in self._current.operands)
        for block in () if is_repeat else failures:
            block.terminator.operands = [I32(FIRST_LINE_STATUS + self._relative_line())]
        if handler:
            self._redirect(failures, self._label_of(handler))

    def _redirect(self, blocks: list[ir.Block], label: ir.Block) -> None:
        for block in blocks:
            status = block.instructions.pop().operands[0]
            block.terminator = None
            builder = ir.IRBuilder(block)
            builder.store(status, self._status)
            builder.branch(label)
        self.builder.position_at_end(self.builder.block)

    def _relative_line(self) -> int:
        return max(self._line - self.source.helper.function.__code__.co_firstlineno, 0)


def _returning_blocks(blocks: list[ir.Block]) -> list[ir.Block]:
    return [each for each in blocks if isinstance(each.terminator, ir.Ret)]
