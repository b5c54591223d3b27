"""A helper is a Python function that compiled code may call. It stays an ordinary function for Python."""

import inspect
import types
from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar, overload

from warband.errors import DefinitionError
from warband.kernel.annotations import defining_scope, hints_of

F = TypeVar("F", bound=Callable[..., Any])


class Helper:
    def __init__(self, function: Any, inline: bool = True) -> None:
        if not isinstance(function, types.FunctionType):
            raise DefinitionError(f"{function!r} is not a function written with `def`, so it cannot be compiled.")
        self.function, self.inline, self.name = function, inline, function.__qualname__.rpartition("<locals>.")[2]
        self.scope = defining_scope(function)

    @cached_property
    def signature(self) -> inspect.Signature:
        return inspect.signature(self.function)

    @cached_property
    def hints(self) -> dict[str, Any]:
        return hints_of(self.function, self.scope)


@overload
def jit(function: F, /) -> F: ...
@overload
def jit(*, inline: bool = True) -> Callable[[F], F]: ...
def jit(function: Any = None, /, *, inline: bool = True) -> Any:
    """Let systems call a function. Its arguments and result are converted to its annotations.

    With `inline=False` it is compiled once and shared, which saves compile time for a long function.
    """

    def mark(function: Any) -> Any:
        function.__helper__ = Helper(function, inline)
        return function

    return mark if function is None else mark(function)


def helper_of(value: object) -> Helper | None:
    return vars(value).get("__helper__") if isinstance(value, types.FunctionType) else None
