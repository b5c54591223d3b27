"""Operands and plans. A plan is a typed operation: its result type, its effects and the function that emits it."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

from llvmlite import ir
from numba.core import types

from warband.kernel.compiler.origins import NO_ORIGINS, Invalidation, Origins
from warband.kernel.compiler.types import I1, CompileTimeType, SpanType, ValueType, is_vector, parts_of

if TYPE_CHECKING:
    from warband.kernel.compiler.emitter import Emitter

NOT_CONSTANT = object()
UNDEFINED = object()  # the value of a name that is not defined
LIST_ITEM_HINT = "To change a struct in a list, write `item = local(items[i])`, change it, and `items[i] = copy(item)`."


class PartlyConstant(tuple[object, ...]):
    """The constant of a tuple that is built at run time. An item that is not constant is `NOT_CONSTANT`."""


class Operand(NamedTuple):
    type: types.Type
    source: Any  # what defines its value: a key of `Emitter.definitions`, or a function of the emitter
    constant: Any = NOT_CONSTANT
    origins: Origins = NO_ORIGINS
    optional: types.Optional | None = None  # its own type, if it may be None and `type` is what it holds otherwise
    may_be_unset: bool = False

    @property
    def is_constant(self) -> bool:
        return self.constant is not NOT_CONSTANT and not isinstance(self.constant, PartlyConstant)

    @property
    def is_literal(self) -> bool:
        """A Python number, which takes the precision of whatever it meets."""
        return type(self.constant) in (int, float)

    def unwrapped(self) -> "Operand":
        """For an operation that raises if it is None."""
        if isinstance(self.type, types.Optional):
            return self._replace(type=self.type.type, optional=self.type)
        return self

    def rewrapped(self) -> "Operand":
        return self._replace(type=self.optional, optional=None) if self.optional else self

    def part(self, index: int) -> "Operand":
        """An item of a tuple, a part of a compound, or what an optional holds, which is zeros if it is None."""
        type = parts_of(self.type)[index]
        constant = self.constant[index] if isinstance(self.constant, tuple) else constant_of(type)
        if isinstance(self.constant, range | slice):
            constant = (self.constant.start, self.constant.stop, self.constant.step)[index]
        return Operand(type, lambda code: code.builder.extract_value(code.value(self), index), constant, self.origins)

    def parts(self) -> list["Operand"]:
        return list(map(self.part, range(len(parts_of(self.type)))))


def constant_of(type: types.Type) -> object:
    """The value of a type that has only one."""
    return type.value if isinstance(type, CompileTimeType) else None if type == types.none else NOT_CONSTANT


def operand_of_value(type: types.Type, value: ir.Value) -> Operand:
    return Operand(type, lambda code: value, constant_of(type))


class Plan(NamedTuple):
    type: types.Type
    emit: Callable[["Emitter"], ir.Value]  # gives None if there is no value
    origins: Origins | None = None  # of the result; None for those of all the operands
    constant: object = NOT_CONSTANT  # if it has one, `emit` is never called
    invalidations: frozenset[Invalidation] = frozenset()
    invalidated_origins: Origins = NO_ORIGINS  # where the structs that it replaces may lie
    unaffected: object = None  # the source of an operand that the invalidations cannot change
    stores: tuple[tuple[Origins, Origins], ...] = ()  # the memory into which it puts references, and their origins
    with_item_type: Callable[[types.Type], "Plan"] | None = None  # if it makes a list: the same, with wider items

    def operand(self) -> Operand:
        """The result, for another plan to use once. This plan must have no invalidations."""
        return Operand(self.type, self.emit, self.constant, self.origins or NO_ORIGINS)


def with_effects_of(plan: Plan, *others: Plan) -> Plan:
    """The plan, with the stores and invalidations of the others that it emits."""
    every = (plan, *others)
    return plan._replace(
        invalidations=plan.invalidations.union(*(each.invalidations for each in others)),
        invalidated_origins=NO_ORIGINS.union(*(each.invalidated_origins for each in every)),
        stores=tuple(store for each in every for store in each.stores),
    )


def constant_bool(value: bool) -> Plan:
    return Plan(types.boolean, lambda code: I1(value), constant=value)


class Refusal(Exception):
    """A mistake in a kernel, put in the user's terms, with its remedy."""

    def __init__(self, reason: str, line: int | None = None) -> None:
        super().__init__(reason)
        self.reason = reason
        self.line = line


class ListTooNarrow(Refusal):
    """A list is given an item that its type cannot hold. Inference answers by widening it where it is made."""

    def __init__(self, reason: str, items: Operand, wanted: types.Type) -> None:
        super().__init__(reason)
        self.items = items
        self.wanted = wanted


class ReadOnlyWrite(Refusal):
    """A write to what is read-only. Its remedy is replaced if the parameter that the target lies in is known."""

    def __init__(self, problem: str, target: Operand) -> None:
        super().__init__(f"{problem} {_read_only_hint(target.type)}")
        self.problem = problem
        self.target = target


def mismatch_hint(kinds: Iterable[types.Type], otherwise: str = "Give it one type.") -> str:
    """The remedy for types that have none in common."""
    held = [each.type if isinstance(each, types.Optional) else each for each in kinds if each != types.none]
    values = [constant_of(each) for each in held]
    if all(map(callable, values)):
        return "Compiled code cannot choose a function or a class as it runs. Call each in its own branch of an `if`."
    if all(isinstance(each, str) for each in values):
        return "Compiled code cannot choose text as it runs. Use the members of an enum."
    return otherwise


def _read_only_hint(type: types.Type) -> str:
    if is_vector(type):
        return f"Assign a whole new {type}."
    if isinstance(type, ValueType):
        return f"It is a value: assign a whole new one, or work on local(value). {LIST_ITEM_HINT}"
    name = type.name if isinstance(type, SpanType) else getattr(getattr(type, "layout", type), "name", type)
    examples = f"Mut[{name}]" if isinstance(type, SpanType) else f"Mut[{name}] or Lookup[Mut[{name}]]"
    return f"Annotate the parameter that it comes from with Mut, as in {examples}."
