"""Checking the JSON of glTF and Tiled against models of the parts that bear on a level."""

import json
from typing import Annotated, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from warband.errors import LevelError

Count = Annotated[int, Field(ge=0, lt=2**32)]


class Schema(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, defer_build=True)


S = TypeVar("S", bound=Schema)


def parse_json(text: str, format_name: str) -> object:
    try:
        return json.loads(text)
    except ValueError as error:
        raise LevelError(
            f"It cannot be read as {format_name} ({type(error).__name__}: {error}). Save it again."
        ) from None


def validated(model: type[S], value: object, format_name: str) -> S:
    """The value as a model. The error names the first value that is wrong."""
    try:
        return model.model_validate(value)
    except ValidationError as error:
        first = error.errors()[0]
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in first["loc"])
    key = "".join(steps).removeprefix(".")[-200:] or "the whole"
    found = f"{first['input']!r:.60}"
    if first["type"].startswith("recursion"):
        raise RecursionError
    if first["type"] == "missing":
        fault = "is missing"
    elif first["type"].startswith(("int_", "float_", "finite_", "greater_", "less_")):
        fault = f"is {found}, which is not a number of the kind and range that it takes"
    else:
        fault = f"is {found} ({first['msg']})"
    raise LevelError(f"It cannot be read as {format_name}: {key} {fault}. Save it again.")
