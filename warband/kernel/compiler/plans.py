"""What an operation is asked about, and what it answers."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from numba.core import errors, types
from numba.core.registry import cpu_target

from warband.errors import did_you_mean
from warband.kernel.compiler.types import Member, Ref, Value, View

if TYPE_CHECKING:
    from warband.kernel.compiler.emitter import Emitter

VARIES: Any = object()


class Operand(NamedTuple):
    type: Any
    variable: str | None  # None: only a constant, such as a default
    constant: Any = VARIES
    optional: Any = None  # the variable's own type, if it may be None and `type` is what it holds otherwise

    @property
    def is_literal(self) -> bool:
        """A Python number, which takes the precision of whatever it meets."""
        return type(self.constant) in (int, float)

    def present(self) -> "Operand":
        if isinstance(self.type, types.Optional):
            return self._replace(type=self.type.type, optional=self.type)
        return self


class Plan(NamedTuple):
    type: Any
    emit: Callable[["Emitter"], Any]


class Refusal(errors.TypingError):  # type: ignore[misc]
    """A mistake in a kernel, put in the user's terms, with its remedy."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason


def name_of(type: Any) -> str:
    plain = types.unliteral(type)
    if isinstance(plain, types.Optional):
        return f"{name_of(plain.type)} | None"
    names = {
        "int64": "int",
        "uint64": "u64",
        "float32": "f32",
        "float64": "float",
        "unicode_type": "str",
        "none": "None",
    }
    return names.get(str(plain), str(plain))


def require(operand: Operand, wanted: Any, what: str) -> None:
    """Refuse unless the operand converts to the type."""
    given = operand.type if isinstance(wanted, types.Optional) else operand.present().type
    if isinstance(given, types.Float) and isinstance(wanted, types.Integer | types.Boolean):
        raise Refusal(f"{what} takes {name_of(wanted)}, not {name_of(given)}. Convert it with {name_of(wanted)}(...).")
    if cpu_target.typing_context.can_convert(given, wanted) is not None:
        return
    if isinstance(wanted, Member) and isinstance(given, types.StringLiteral):
        hint = did_you_mean(given.literal_value, (str(member.value) for member in wanted.layout.cls))
        raise Refusal(f"{given.literal_value!r} is no {wanted}. {hint}")
    if isinstance(wanted, Ref | View) and wanted.writable and str(given).replace("Span[", "") in str(wanted):
        raise Refusal(f"{what} writes to {name_of(given)}, which is read-only here. {write_remedy(given)}")
    raise Refusal(f"{what} takes {name_of(wanted)}, not {name_of(given)}. Pass a value of that type.")


def write_remedy(type: Any) -> str:
    if isinstance(type, Value):
        return "It is a value: assign a whole new one, or work on local(value)."
    name = type.item.name if isinstance(type, View) else getattr(getattr(type, "layout", type), "name", type)
    return f"Annotate the parameter that it comes from with Mut, as in Mut[{name}] or Lookup[Mut[{name}]]."
