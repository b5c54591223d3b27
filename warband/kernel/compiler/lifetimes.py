"""Escape analysis: what a function does with references, for its callers. A dangling one is refused."""

from collections.abc import Callable

from numba.core import types

from warband.kernel.compiler.conversions import can_convert, join_all, origins_as
from warband.kernel.compiler.inference import TypedStatement, TypeInference
from warband.kernel.compiler.origins import (
    HEAP,
    NO_ORIGINS,
    Invalidation,
    Origin,
    Origins,
    has_origins,
    may_overlap,
    pointers_in_lists,
    reachable_from,
)
from warband.kernel.compiler.plans import Operand, Refusal, mismatch_hint
from warband.kernel.compiler.types import RefType, ValueType, is_vector, name_of, parts_of, tuple_like, widened


class FunctionSummary:
    """A function's result type, stores and invalidations. `declared` is its annotated result type, or None."""

    def __init__(self, inference: TypeInference, declared: types.Type | None) -> None:
        self._inference = inference
        self._statements = [
            typed for block in inference.graph.blocks for typed in inference.typed_statements.get(block, ())
        ]
        self._returns = [typed for typed in self._statements if typed.statement.operation == "return"]
        self.returned = self._inferred_result() if declared is None else self._declared_result(declared)
        self.result = widened(self.returned)
        self.origins = NO_ORIGINS.union(*map(self._origins_returned, self._returns))
        self.stores = tuple(self._stores())
        self.invalidations = frozenset[Invalidation]()
        self.invalidated_origins = NO_ORIGINS
        for plan in (typed.plan for typed in self._statements if typed.plan.invalidations):
            if outside := frozenset(
                each for each in inference.resolve_origins(plan.invalidated_origins) if each.kind != "stack"
            ):
                self.invalidations |= plan.invalidations
                self.invalidated_origins |= _as_seen_by_caller(outside)
        for typed in self._statements:
            self._check_hidden_references(typed)

    def _declared_result(self, declared: types.Type) -> types.Type:
        for typed in self._returns:
            given = typed.operands[0].type
            if not can_convert(given, declared, truncates=True):
                reason = f"It returns {name_of(given)}, but its annotation says {name_of(declared)}."
                raise Refusal(f"{reason} Make the two agree.", typed.statement.line)
        return _by_reference(declared, [typed.operands[0] for typed in self._returns], self._outlives)

    def _inferred_result(self) -> types.Type:
        given = [typed.operands[0].type for typed in self._returns] or [types.none]
        joined = join_all(given, copies=True)
        if joined is None:
            names = " on one path and ".join(list(dict.fromkeys(map(name_of, given)))[:2])
            raise Refusal(f"It returns {names} on another. {mismatch_hint(given)}", self._returns[-1].statement.line)
        if all(self._outlives(typed.operands[0]) for typed in self._returns):
            return joined
        tracked = [each for typed in self._statements for each in typed.tracked]
        return _by_value(joined, [each for value in tracked for each in value.invalidations if not each.moves])

    def _outlives(self, operand: Operand) -> bool:
        return not any(each.kind == "stack" for each in self._inference.resolve_origins(operand.origins))

    def _origins_returned(self, typed: TypedStatement) -> Origins:
        if not has_origins(self.result):
            return NO_ORIGINS
        origins = self._inference.resolve_origins(origins_as(typed.operands[0], self.result))
        lists = frozenset(each for each in origins if each.kind == "list")
        origins |= self._inference.resolve_origins(reachable_from(lists))
        if any(each.kind == "stack" for each in origins):
            reason = "It returns a reference into one of its own variables, which end with it. Return copy() of that."
            raise Refusal(reason, typed.statement.line)
        return _as_seen_by_caller(origins)

    def _stores(self) -> list[tuple[Origins, Origins]]:
        resolved = self._inference.resolve_origins
        stores = []
        for typed in self._statements:
            for targets, values in typed.plan.stores:
                outside = frozenset(each for each in resolved(targets) if each.kind not in ("stack", "list"))
                if outside and any(each.kind == "stack" for each in resolved(values)):
                    reason = "It keeps a reference into one of its own variables, which end with it."
                    raise Refusal(f"{reason} Store the values themselves.", typed.statement.line)
                stores += [(outside, _as_seen_by_caller(resolved(values)))] if outside and values else []
        return list(dict.fromkeys(stores))

    def _check_hidden_references(self, typed: TypedStatement) -> None:
        """References in a list, or in a struct that is in memory, cannot be tracked."""
        moved = {Origin("buffer", each.layout) for each in typed.plan.invalidations if each.moves}
        for operand in typed.live_after if typed.plan.invalidations else ():
            listed = pointers_in_lists(operand.type)
            holders = frozenset(each for each in operand.origins if each.kind in ("stack", "list"))
            inside = self._inference.resolve_origins(reachable_from(holders))
            is_listed = any(each.affects(type) for each in typed.plan.invalidations for type in listed)
            if is_listed and may_overlap(inside | operand.origins, typed.plan.invalidated_origins):
                reason = "A list still holds references to structs that this may replace or move."
                raise Refusal(f"{reason} Put a copy() of each into the list, or its index.", typed.statement.line)
            if moved & inside and not listed:
                reason = "A struct still holds a span of a Buffer that this may move."
                raise Refusal(f"{reason} Take the span after the Buffer has grown.", typed.statement.line)


def _as_seen_by_caller(origins: Origins) -> Origins:
    return frozenset(each for each in origins if each.kind != "list") | (
        HEAP if any(each.kind == "list" for each in origins) else NO_ORIGINS
    )


def _by_reference(declared: types.Type, given: list[Operand], outlives: Callable[[Operand], bool]) -> types.Type:
    """A struct that is not `Mut` is returned as a copy, unless each path returns a reference that outlives the call."""
    given = [each.unwrapped()._replace(optional=None) for each in given if each.type != types.none]
    if isinstance(declared, types.Optional):
        return types.Optional(_by_reference(declared.type, given, outlives))
    if isinstance(declared, types.BaseTuple):
        parts = [_by_reference(part, [each.part(at) for each in given], outlives) for at, part in enumerate(declared)]
        return tuple_like(declared, parts)
    if isinstance(declared, ValueType) and not is_vector(declared) and given:
        all_outlive = all(isinstance(each.type, RefType) and outlives(each) for each in given)
        return RefType(declared.layout, False) if all_outlive else declared
    return declared


def _by_value(type: types.Type, replaced: list[Invalidation]) -> types.Type:
    """A writable reference is copied only if its struct may have been replaced."""
    if isinstance(type, types.Optional):
        return types.Optional(_by_value(type.type, replaced))
    if isinstance(type, types.BaseTuple):
        return tuple_like(type, [_by_value(each, replaced) for each in parts_of(type)])
    if not isinstance(type, RefType):
        return type
    is_replaced = any(each.affects(type) for each in replaced) and not getattr(type.layout, "buffer_leaves", None)
    return ValueType(type.layout) if is_replaced or not type.writable else type
