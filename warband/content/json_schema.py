"""The schema as JSON Schema, from which editors complete and check files as they are typed."""

from collections.abc import Sequence
from typing import Any

from pydantic import create_model
from pydantic.json_schema import JsonSchemaValue

from warband.content.loading.loader import build_models
from warband.content.schema import Declaration, Model, Section, setting

_DIALECT = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
_EXTENDS = {"type": "string", "description": "Another entry of this section, whose values this one starts from."}
_UNSET = {"type": "array", "items": {"type": "string"}, "description": "Keys whose earlier values are dropped."}


def model_schema(model: type[Model]) -> JsonSchemaValue:
    return _DIALECT | model.model_json_schema()


def content_schema(schema: Sequence[Declaration]) -> JsonSchemaValue:
    """The schema of one content file. No key is required, since a file may give only what it changes."""
    fields: dict[str, Any] = {}
    for table, model in build_models(schema).items():
        shape: object = dict[str, model] if isinstance(table, Section) else model  # type: ignore[valid-type]
        fields[table.name] = (shape, setting(..., "", model.__doc__ or table.name))
    root = model_schema(create_model("Content", __base__=Model, __doc__="A Warband content file.", **fields))

    for definition in (root, *root["$defs"].values()):
        if "properties" in definition:
            definition.pop("required", None)
            definition["properties"]["unset"] = _UNSET
    for section in (declared for declared in schema if isinstance(declared, Section)):
        entries = root["properties"][section.name]
        entries["properties"] = {"unset": _UNSET}
        root["$defs"][entries["additionalProperties"]["$ref"].rpartition("/")[2]]["properties"]["extends"] = _EXTENDS
    return root
