"""Type inference: the type of every variable at every statement, and so the plan of each statement.

A variable may change its type. Where paths meet, it takes the type that holds what each of them brings.
"""

import re
from heapq import heappop, heappush
from typing import NamedTuple

from numba.core import types

from warband.errors import CompileError, DefinitionError
from warband.kernel.compiler import statements
from warband.kernel.compiler.control_flow import BasicBlock, ControlFlowGraph, Edge, Statement
from warband.kernel.compiler.conversions import join, origins_as
from warband.kernel.compiler.origins import (
    NEW_SLOT,
    NO_ORIGINS,
    Invalidation,
    Origin,
    Origins,
    has_origins,
    may_overlap,
    pointers_in,
    reachable_from,
)
from warband.kernel.compiler.plans import (
    NOT_CONSTANT,
    ListTooNarrow,
    Operand,
    Plan,
    Refusal,
    constant_of,
    mismatch_hint,
)
from warband.kernel.compiler.types import NO_ITEM_TYPE, CompileTimeType, IteratorType, ValueType, name_of, parts_of

VariableMap = dict[str, Operand]  # a variable that is not set has no entry

_EXHAUSTED = CompileTimeType(StopIteration)
_MAX_WIDENINGS = 200


class TrackedValue(NamedTuple):
    """A value whose references must follow what a statement replaces or moves."""

    operand: Operand
    invalidations: frozenset[Invalidation]


class TypedStatement(NamedTuple):
    statement: Statement
    operands: list[Operand]
    plan: Plan
    live_after: list[Operand]  # the values that hold references, and that a later statement reads
    tracked: list[TrackedValue]


class InferenceFailure(NamedTuple):
    error: Refusal | CompileError
    line: int


class TypeInference:
    def __init__(self, graph: ControlFlowGraph, parameters: tuple[types.Type, ...]) -> None:
        self.graph = graph
        self.parameters = parameters
        self._item_types: dict[Statement, types.Type] = {}  # of the lists that hold more than what they are made of
        self._plans: dict[Statement, tuple[list[Operand], Plan]] = {}
        for _ in range(_MAX_WIDENINGS):
            self._propagate()
            failures = [self._failures[block] for block in graph.blocks if block in self._failures]
            if not any(self._widen(each.error) for each in failures if isinstance(each.error, ListTooNarrow)):
                break
        self.failure = failures[0] if failures else None

    def _propagate(self) -> None:
        """Iterates to a fixed point. A failure counts only if it is still there then."""
        self.block_inputs: dict[BasicBlock, VariableMap] = {}
        self.edge_outputs: dict[Edge, VariableMap] = {}  # by the names that the edge's target has
        self.typed_statements: dict[BasicBlock, list[TypedStatement]] = {}
        self.contents: dict[Origin, Origins] = {}  # the origins of what is stored in each stack slot or list
        self._failures: dict[BasicBlock, InferenceFailure] = {}
        blocks = self.graph.blocks
        pending = [0]
        order = {block: index for index, block in enumerate(blocks)}
        while pending:
            block = blocks[heappop(pending)]
            self._failures.pop(block, None)
            for edge in self._visit(block):
                if order[edge.target] not in pending:
                    heappush(pending, order[edge.target])

    def _visit(self, block: BasicBlock) -> list[Edge]:
        """Gives the edges along which something has changed."""
        line = 0
        try:
            self.block_inputs[block] = self._merge(block)
            state = dict(self.block_inputs[block])
            typed_statements = self.typed_statements.setdefault(block, [])
            typed_statements.clear()
            for statement in block.statements:
                line = statement.line
                if typed := self._infer_statement(statement, state):
                    typed_statements.append(typed)
        except (Refusal, CompileError, DefinitionError) as error:
            cause = error if isinstance(error, Refusal | CompileError) else Refusal(str(error))
            self._failures[block] = InferenceFailure(cause, getattr(error, "line", None) or line)
            return []
        edges = block.all_edges()
        last = typed_statements[-1] if typed_statements else None
        if last and last.statement.operation == "branch" and last.operands[0].is_constant:
            edges = [edges[0 if last.operands[0].constant else 1]]
        if last and last.statement.operation == "next" and last.plan.type == NO_ITEM_TYPE:
            edges = [block.edges[1]]
        return [edge for edge in edges if self._update_edge(block, edge, state)]

    def _update_edge(self, block: BasicBlock, edge: Edge, state: VariableMap) -> bool:
        sources = ((name, edge.moves.get(name, name)) for name in self.graph.live_in[edge.target])
        leaving = {name: state[source] for name, source in sources if source in state}
        typed_statements = self.typed_statements[block]
        if typed_statements and edge not in block.edges[:1]:  # it leaves in the middle of the last statement
            redefined = {(block.statements[-1], each.operand.source) for each in typed_statements[-1].tracked}
            for name, operand in leaving.items():
                if operand.source in redefined:
                    leaving[name] = operand._replace(source=(edge, operand.source[1]))
        before = self.edge_outputs.get(edge)
        self.edge_outputs[edge] = leaving
        if before is None or before.keys() != leaving.keys():
            return True
        return not all(_is_same(before[name], operand) for name, operand in leaving.items())

    def _merge(self, block: BasicBlock) -> VariableMap:
        edges = [edge for _, edge in self.graph.incoming[block] if edge in self.edge_outputs]
        changing = self.graph.set_in_loop.get(block, ())
        if len(edges) == 1 and not changing:
            return self.edge_outputs[edges[0]]
        state = {}
        for name in sorted(self.graph.live_in[block]):
            arriving = {edge: self.edge_outputs[edge][name] for edge in edges if name in self.edge_outputs[edge]}
            sources = {each.source for each in arriving.values()}
            if len(arriving) == len(edges) and len(sources) == 1 and name not in changing:
                state[name] = arriving[edges[0]]
            elif arriving:
                state[name] = self._join_variable(block, name, arriving, len(arriving) < len(edges))
        return state

    def _join_variable(
        self, block: BasicBlock, name: str, arriving: dict[Edge, Operand], may_be_unset: bool
    ) -> Operand:
        first, *others = arriving.values()
        type = first.type
        for other in others:
            joined = _EXHAUSTED if _EXHAUSTED in (type, other.type) else join(type, other.type)
            if joined is None:
                raise self._type_mismatch_error(block, name, first._replace(type=type), other)
            type = joined
        origins = NO_ORIGINS
        for edge, operand in arriving.items() if has_origins(type) else ():
            origins |= _bind_to_site(origins_as(operand, type), (edge, name))
            if operand.type != type:
                self._store(frozenset([Origin("stack", (edge, name))]), operand.origins)
        may_be_unset = may_be_unset or any(each.may_be_unset for each in arriving.values())
        return Operand(type, (block, name), constant_of(type), origins, None, may_be_unset)

    def _type_mismatch_error(self, block: BasicBlock, name: str, first: Operand, second: Operand) -> Refusal:
        sites = [each.source for each in (second, first) if isinstance(each.source, Statement)]
        line = (sites or block.statements or self.graph.blocks[0].statements)[0].line
        reason = f"{display_name(name)} is {name_of(first.type)} on one path and {name_of(second.type)} on another."
        refusal = Refusal(f"{reason} {mismatch_hint([first.type, second.type])}")
        first = first.unwrapped()
        second = second.unwrapped()
        if isinstance(first.type, types.List) and isinstance(second.type, types.List):
            items = [each.type.dtype for each in (first, second) if each.type.dtype != NO_ITEM_TYPE]
            if (wanted := join(items[0], items[-1], copies=True)) is not None:
                refusal = ListTooNarrow(refusal.reason, second if first.type.dtype == wanted else first, wanted)
        refusal.line = line
        return refusal

    def _infer_statement(self, statement: Statement, state: VariableMap) -> TypedStatement | None:
        operation = statement.operation
        target = statement.target or ""
        if operation in ("copy", "delete"):
            if statement.inputs and statement.inputs[0] in state:
                state[target] = state[statement.inputs[0]]
            else:
                state.pop(target, None)
            return None
        if operation == "load":
            return self._load(statement, state)
        operands = [state[name] for name in statement.inputs]
        plan = self._plan(statement, operands)
        live = [state[name] for name in sorted(self.graph.live_after[statement]) if name in state and name != target]
        live_after = list({each.source: each for each in live if each.origins}.values())
        tracked = self._track_references(statement, plan, live_after, state)
        typed = TypedStatement(statement, operands, plan, live_after, tracked)
        origins = self._record_stores(typed)
        if operation == "next":
            state[statement.inputs[0]] = operands[0]._replace(source=(statement, "iterator"))
        else:
            _exhaust_iterators(operands, state)
        constant = constant_of(plan.type) if plan.constant is NOT_CONSTANT else plan.constant
        state[target] = Operand(plan.type, statement, constant, origins)
        return typed

    def _load(self, statement: Statement, state: VariableMap) -> TypedStatement | None:
        (name,) = statement.inputs
        if name not in state:
            raise Refusal(f"{display_name(name)} is read before it is set. Give it a first value.")
        operand = state[name]
        if operand.type == _EXHAUSTED:
            raise Refusal(f"{display_name(name)} is an iterator that has been looped over. Make it anew for each loop.")
        state[statement.target or ""] = operand._replace(may_be_unset=False) if operand.may_be_unset else operand
        if not operand.may_be_unset:
            return None
        return TypedStatement(statement, [operand], Plan(types.none, lambda code: code.require_set(operand)), [], [])

    def _plan(self, statement: Statement, operands: list[Operand]) -> Plan:
        if statement.operation == "parameter":
            index = statement.detail
            origins = frozenset([Origin("parameter", statement.detail)])
            return Plan(self.parameters[index], lambda code: code.parameter(index), origins)
        if statement not in self._plans or not all(map(_is_same, self._plans[statement][0], operands)):
            plan = statements.plan_statement(statement, operands)
            if plan.with_item_type and statement in self._item_types:
                plan = plan.with_item_type(self._item_types[statement])
            self._plans[statement] = operands, plan
        return self._plans[statement][1]

    def _record_stores(self, typed: TypedStatement) -> Origins:
        """Gives the origins of its result."""
        statement = typed.statement
        plan = typed.plan
        for targets, values in plan.stores:
            self._store(_bind_to_site(targets, statement), _bind_to_site(values, statement))
        for operand in typed.operands:  # any value may be put on the stack, to be passed or indexed
            if isinstance(operand.unwrapped().type, ValueType):
                self._store(_bind_to_site(NEW_SLOT, statement), operand.origins)
        if not has_origins(plan.type):
            return NO_ORIGINS
        given = NO_ORIGINS.union(*(each.origins for each in typed.operands))
        return given if plan.origins is None else _bind_to_site(plan.origins, statement)

    def _store(self, targets: Origins, values: Origins) -> None:
        for target in self.resolve_origins(targets) if values else ():
            self.contents[target] = self.contents.get(target, NO_ORIGINS) | values

    def _track_references(
        self, statement: Statement, plan: Plan, live_after: list[Operand], state: VariableMap
    ) -> list[TrackedValue]:
        """Each value that is tracked gets a new definition, as its references may change."""
        tracked = []
        for operand in live_after if plan.invalidations else ():
            pointers = [type for _, type in pointers_in(operand.type)]
            invalidations = frozenset(each for each in plan.invalidations if any(map(each.affects, pointers)))
            if (
                not invalidations
                or operand.source is plan.unaffected
                or not may_overlap(operand.origins, plan.invalidated_origins)
            ):
                continue
            tracked.append(TrackedValue(operand, invalidations))
            origins = operand.origins
            if not all(each.moves for each in invalidations):
                origins |= {Origin("stack", (statement, "replaced"))}
            for name, each in state.items():
                if each.source == operand.source:
                    state[name] = each._replace(source=(statement, operand.source), origins=origins)
        return tracked

    def resolve_origins(self, origins: Origins) -> Origins:
        """Replaces each indirect origin in a stack slot or a list by the origins of what is stored there."""
        found: set[Origin] = set()
        pending, seen = list(origins), set(origins)
        while pending:
            origin = pending.pop()
            if not origin.is_indirect or origin.kind == "parameter":
                found.add(origin)
                continue
            held = self.contents.get(origin._replace(is_indirect=False), NO_ORIGINS)
            pending += (more := (held | reachable_from(held)) - seen)
            seen |= more
        return frozenset(found)

    def _widen(self, error: ListTooNarrow) -> bool:
        """Whether the list is made in this function, and could be given the wider type."""
        sites = [each.key for each in self.resolve_origins(error.items.origins) if each.kind == "list"]
        sites = [each for each in sites if each in self._plans and self._plans[each][1].type == error.items.type]
        sites = [each for each in sites if self._item_types.get(each) != error.wanted]
        if sites and not isinstance(error.wanted, types.List):  # a list of these lists must find its type again
            self._item_types = {key: each for key, each in self._item_types.items() if each != error.items.type}
        for site in sites:
            self._item_types[site] = error.wanted
        self._plans = {} if sites else self._plans
        return bool(sites)


def _bind_to_site(origins: Origins, site: object) -> Origins:
    return frozenset(
        each._replace(key=site) if each.key is None and each.kind in ("stack", "list") else each for each in origins
    )


def _is_same(first: Operand, second: Operand) -> bool:
    return first is second or (first.constant is second.constant and (first[:2], first[3:]) == (second[:2], second[3:]))


def _exhaust_iterators(operands: list[Operand], state: VariableMap) -> None:
    """The state of a loop is a value, so a second loop over it would start again, where Python's would go on."""
    sources = [each.source for each in operands if _holds_iterator(each.type)]
    if len(set(sources)) < len(sources):
        raise Refusal("An iterator is used twice. Make it anew for each use.")
    for name, operand in state.items() if sources else ():
        if operand.source in sources:
            state[name] = Operand(_EXHAUSTED, (operand.source, "exhausted"), _EXHAUSTED.value)


def _holds_iterator(type: types.Type) -> bool:
    return isinstance(type, IteratorType) or any(map(_holds_iterator, parts_of(type)))


def display_name(variable: str) -> str:
    return "A value" if variable.startswith("$") else re.sub(r"#\d+", "", variable)
