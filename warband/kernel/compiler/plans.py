"""What an operation is asked about, and what it answers."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from numba.core import types

from warband.kernel.compiler.origins import NOWHERE, Hazard, Origins
from warband.kernel.compiler.types import BIT, Known, Value, View, is_vector, parts_of

if TYPE_CHECKING:
    from warband.kernel.compiler.emitter import Emitter

VARIES: Any = object()
UNDEFINED: Any = object()  # the value of a name that is not defined


class PartlyConstant(tuple[Any, ...]):
    """Stands for the constant of a tuple that is built as the code runs. An item that is not constant is `VARIES`."""


class Operand(NamedTuple):
    type: Any
    source: Any  # what defines its value: a key of `Emitter.definitions`, or a function of the emitter
    constant: Any = VARIES
    origins: Origins = NOWHERE
    optional: Any = None  # its own type, if it may be None and `type` is what it holds otherwise
    may_be_unset: bool = False

    @property
    def is_constant(self) -> bool:
        return self.constant is not VARIES and not isinstance(self.constant, PartlyConstant)

    @property
    def is_literal(self) -> bool:
        """A Python number, which takes the precision of whatever it meets."""
        return type(self.constant) in (int, float)

    def present(self) -> "Operand":
        """For an operation that raises if it is None."""
        if isinstance(self.type, types.Optional):
            return self._replace(type=self.type.type, optional=self.type)
        return self

    def whole(self) -> "Operand":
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


def constant_of(type: Any) -> Any:
    """The value of a type that has only one."""
    return type.value if isinstance(type, Known) else None if type == types.none else VARIES


def emitted(type: Any, value: Any) -> Operand:
    return Operand(type, lambda code: value, constant_of(type))


class Plan(NamedTuple):
    type: Any
    emit: Callable[["Emitter"], Any]
    origins: Origins | None = None  # of the result; None for those of all the operands
    constant: Any = VARIES  # if so, `emit` is never called
    hazards: frozenset[Hazard] = frozenset()
    hazard_origins: Origins = NOWHERE  # where the structs that it replaces may lie
    unaffected: Any = None  # the source of an operand that the hazards cannot change
    stores: tuple[tuple[Origins, Origins], ...] = ()  # the memory into which it puts references, and their origins
    widened: Callable[[Any], "Plan"] | None = None  # of one that makes a list: the same, for items of a wider type

    def operand(self) -> Operand:
        """The result, for another plan to use once. This plan must have no hazards."""
        return Operand(self.type, self.emit, self.constant, self.origins or NOWHERE)


def with_effects_of(plan: Plan, *others: Plan) -> Plan:
    """For a plan that also emits those others."""
    every = (plan, *others)
    return plan._replace(
        hazards=plan.hazards.union(*(each.hazards for each in others)),
        hazard_origins=NOWHERE.union(*(each.hazard_origins for each in every)),
        stores=tuple(store for each in every for store in each.stores),
    )


def answer(value: bool) -> Plan:
    return Plan(types.boolean, lambda code: BIT(value), constant=value)


class Refusal(Exception):
    """A mistake in a kernel, put in the user's terms, with its remedy."""

    def __init__(self, reason: str, line: int | None = None) -> None:
        super().__init__(reason)
        self.reason, self.line = reason, line


class ListTooNarrow(Refusal):
    """A list is given an item that its type cannot hold. Inference answers by widening it where it is made."""

    def __init__(self, reason: str, items: Operand, wanted: Any) -> None:
        super().__init__(reason)
        self.items, self.wanted = items, wanted


def write_remedy(type: Any) -> str:
    if is_vector(type):
        return f"Assign a whole new {type}."
    if isinstance(type, Value):
        return "It is a value: assign a whole new one, or work on local(value)."
    name = type.name if isinstance(type, View) else getattr(getattr(type, "layout", type), "name", type)
    examples = f"Mut[{name}]" if isinstance(type, View) else f"Mut[{name}] or Lookup[Mut[{name}]]"
    return f"Annotate the parameter that it comes from with Mut, as in {examples}."
