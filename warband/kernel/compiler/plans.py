"""What an operation is asked about, and what it answers."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from numba.core import errors, types
from numba.core.registry import cpu_target

from warband.errors import did_you_mean
from warband.kernel.compiler.types import Member, Ref, Value, View, is_vector

if TYPE_CHECKING:
    from warband.kernel.compiler.emitter import Emitter

VARIES: Any = object()
_PLAIN_WORDS = {"int64": "int", "uint64": "u64", "float32": "f32", "float64": "float"}
_PLAIN_WORDS |= {"unicode_type": "str", "none": "None"}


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

    def __init__(self, reason: str, loc: Any = None) -> None:
        super().__init__(reason)
        self.reason, self.loc = reason, loc


def name_of(type: Any) -> str:
    plain = types.unliteral(type)
    if isinstance(plain, types.Optional):
        return f"{name_of(plain.type)} | None"
    return plain_words(str(plain))


def plain_words(text: str) -> str:
    """Numba's names for types, as a user writes them."""
    text = re.sub(r"Literal\[(\w+)\]\([^()]*\)", r"\1", text)
    text = re.sub(r"OptionalType\(([^()]*)\)", r"\1 | None", text)
    return re.sub(r"\w+", lambda word: _PLAIN_WORDS.get(word[0], word[0]), text)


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
    if is_vector(type):
        return f"Assign a whole new {type}."
    if isinstance(type, Value):
        return "It is a value: assign a whole new one, or work on local(value)."
    name = type.name if isinstance(type, View) else getattr(getattr(type, "layout", type), "name", type)
    examples = f"Mut[{name}]" if isinstance(type, View) else f"Mut[{name}] or Lookup[Mut[{name}]]"
    return f"Annotate the parameter that it comes from with Mut, as in {examples}."
