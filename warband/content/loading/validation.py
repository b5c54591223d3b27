"""Validation of a document against a model, with pydantic's errors reworded in terms of the file."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import get_args

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from warband.arguments import MAX_MAGNITUDE
from warband.content.documents import KeyPath, Node, Problems
from warband.content.references import ValidationContext
from warband.content.schema import M, Model
from warband.errors import did_you_mean

# Kernels keep numbers in 32 bits, and square some of them. A scenario's seed alone has 64.

_MESSAGES = {
    "bool_parsing": "must be true or false.",
    "bool_type": "must be true or false.",
    "dict_type": "must be a table.",
    "finite_number": "must be a finite number.",
    "float_parsing": "must be a number, such as 1.5, with no unit.",
    "float_type": "must be a number.",
    "int_from_float": "must be a whole number.",
    "int_parsing": "must be a whole number, such as 10000.",
    "int_type": "must be a whole number.",
    "list_type": "must be a list, in square brackets.",
    "missing": "is missing.",
    "model_type": "must be a table.",
    "string_type": "must be text, in quotes.",
    "tuple_type": "must be a list, in square brackets.",
}


def validate(model: type[M], node: Node, problems: Problems, context: ValidationContext | None = None) -> M | None:
    """The table as an instance of the model, or None with its problems added."""
    try:
        table = model.model_validate(node.to_plain(), context=context)
    except ValidationError as invalid:
        for error in invalid.errors():
            problems.add(_offending_node(node, error), _describe_error(model, error))
        return None
    _check_numbers(node, table, problems)
    return table


def _offending_node(table: Node, error: ErrorDetails) -> Node:
    key = error["loc"]
    found = table.find(key)
    if key and isinstance(key[-1], str) and found.is_table and not isinstance(error["input"], Mapping):
        return Node(error["input"], found.file, (*found.key, key[-1]))  # a default, which no file gives
    if error["type"] == "missing":
        return replace(found, value=None, key=(*table.find(key[:-1]).key, key[-1]))
    return found


def _describe_error(model: type[Model], error: ErrorDetails) -> str:
    kind = error["type"]
    given = error["input"]
    if kind == "extra_forbidden":
        return f"there is no such key. {did_you_mean(str(error['loc'][-1]), _keys_at(model, error['loc'][:-1]))}"
    if kind in ("enum", "literal_error"):
        choices = error["ctx"]["expected"].replace(" or ", ", ").replace("'", "").split(", ")
        return f"is not one of the choices. {did_you_mean(str(given), choices)}"
    message = _MESSAGES.get(kind) or error["msg"].removeprefix("Value error, ").replace("Input should", "must")
    return message if message.endswith((".", "?")) else f"{message}."


def _keys_at(model: type[Model], key: KeyPath) -> set[str]:
    models = [model]
    for step in key:
        fields = [each.model_fields[step] for each in models if isinstance(step, str) and step in each.model_fields]
        models = [inner for field in fields for inner in _models_in(field.annotation)] or models
    return {field.alias or name for each in models for name, field in each.model_fields.items()}


def _models_in(annotation: object) -> Iterator[type[Model]]:
    if arguments := get_args(annotation):
        for argument in arguments:
            yield from _models_in(argument)
    elif isinstance(annotation, type) and issubclass(annotation, Model):
        yield annotation


def _check_numbers(node: Node, value: object, problems: Problems) -> None:
    """Reports what pydantic accepts: `true` where a number belongs, and a number that kernels cannot hold."""
    if isinstance(node.value, bool) and type(value) in (int, float):
        problems.add(node, "must be a number.")
    elif isinstance(value, int | float) and abs(value) > MAX_MAGNITUDE and node.key != ("seed",):
        problems.add(node, f"must be within {MAX_MAGNITUDE:g} of zero.")
    elif isinstance(value, Model | Mapping | list | tuple):
        inner: dict[str | int, object] = dict(enumerate(value)) if isinstance(value, list | tuple) else dict(value)
        for step, child in node.children().items():
            _check_numbers(child, inner.get(step), problems)
