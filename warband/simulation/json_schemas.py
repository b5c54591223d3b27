"""JSON Schemas of the files that users write, for their editors."""

from collections.abc import Iterable
from typing import Any

from warband.content.json_schema import content_schema, model_schema
from warband.simulation.feature import Feature
from warband.simulation.feature_selection import schema_of, select_features
from warband.simulation.scenarios.schema import ScenarioFile


def content_json_schema(features: Iterable[str | Feature] | None = None) -> dict[str, Any]:
    """The JSON Schema of a content file, for a simulation that has these features."""
    return content_schema(schema_of(select_features(features)))


def scenario_json_schema() -> dict[str, Any]:
    scenario = model_schema(ScenarioFile)
    content = content_json_schema()
    scenario["$defs"] |= content["$defs"]
    scenario["properties"]["overrides"] |= {"properties": content["properties"], "additionalProperties": False}
    return scenario
