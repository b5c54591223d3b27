"""The outcome of a run of a program, as plain data that can be compared."""

from collections.abc import Iterator
from enum import Enum
from typing import Any, NamedTuple

_OWN_MESSAGES = ("no value", "stuck", "lost", "it does not hold")  # those in the grammar

# The arguments of one run, as plain data: a struct is a dict, and an enum's member is its stored number.
Inputs = dict[str, Any]


class Outcome(NamedTuple):
    error: str | None
    state: dict[str, object]  # the result, and all that the program could write; after an error too


def error_of(raised: BaseException) -> str:
    """Its class, and its message if the program gave it. Using None is a TypeError, whatever is done with it."""
    name = "TypeError" if isinstance(raised, AttributeError) else type(raised).__name__
    return f"{name}: {raised.args[0]}" if raised.args and raised.args[0] in _OWN_MESSAGES else name


def data_of(value: Any) -> str | dict:
    """Numbers become text, which tells 0.0 from -0.0 and 1 from 1.0, and makes one NaN equal to another."""
    if isinstance(value, Enum):
        return repr(value.value)
    if value is None or isinstance(value, int | float):
        return repr(value)
    if isinstance(value, dict):
        return {name: data_of(each) for name, each in value.items()}
    if hasattr(value, "__iter__"):
        return dict(enumerate(map(data_of, value)))
    names = getattr(value, "__dataclass_fields__", None) or value.fields
    return {name: data_of(getattr(value, name)) for name in names}


def differences(expected: object, got: object, path: str = "") -> Iterator[str]:
    if isinstance(expected, dict) and isinstance(got, dict):
        for key in expected | got:
            yield from differences(expected.get(key, "absent"), got.get(key, "absent"), f"{path}.{key}")
    elif expected != got:
        yield f"{path[1:]} is {got}, but {expected} in CPython"
