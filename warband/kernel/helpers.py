"""A helper is a Python function that compiled code may call. It stays an ordinary function for Python."""

import inspect
import types
from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar, overload

from warband.errors import DefinitionError
from warband.kernel.annotations import defining_scope, hints_of
from warband.kernel.layout import Layout
from warband.kernel.local_annotations import annotated_variables

F = TypeVar("F", bound=Callable[..., object])


class Helper:
    """What `@jit` records about a function, kept in its `__helper__` attribute."""

    def __init__(self, function: object, inline: bool = True) -> None:
        if not isinstance(function, types.FunctionType):
            raise DefinitionError(f"{function!r} is not a function written with `def`, so it cannot be compiled.")
        if inspect.iscoroutinefunction(function) or inspect.isgeneratorfunction(function):
            raise DefinitionError(
                f"{function.__name__} has `async` or `yield`, which cannot be compiled. Leave it out."
            )
        self.function = function
        self.inline = inline
        self.name = function.__qualname__.rpartition("<locals>.")[2]
        self.scope = defining_scope(function)

    @cached_property
    def signature(self) -> inspect.Signature:
        return inspect.signature(self.function, follow_wrapped=False)

    @cached_property
    def hints(self) -> dict[str, Any]:
        return hints_of(self.function, self.scope)

    @cached_property
    def variables(self) -> dict[tuple[str, str], Layout]:
        return annotated_variables(self.function)


@overload
def jit(function: F, /) -> F: ...
@overload
def jit(*, inline: bool = True) -> Callable[[F], F]: ...
def jit(function: F | None = None, /, *, inline: bool = True) -> F | Callable[[F], F]:
    """Let systems call a function. Its arguments and result are converted to its annotations.

    With `inline=False` it is compiled once and shared, which saves compile time for a long function.
    """

    def mark(function: F) -> F:
        helper = Helper(function, inline)
        vars(function)["__helper__"] = helper
        return function

    return mark if function is None else mark(function)


def as_helper(function: Callable[..., object]) -> Helper:
    """A function's `Helper`. The function is marked with `@jit` first, unless it is already."""
    helper: Helper = helper_of(function) or vars(jit(function))["__helper__"]
    return helper


def helper_of(value: object) -> Helper | None:
    """The `Helper` of a `@jit` function, else None: also for a wrapper to which `functools.wraps` has copied it."""
    helper = vars(value).get("__helper__") if isinstance(value, types.FunctionType) else None
    return helper if helper and helper.function is value else None
