"""The exported JSON Schemas, judged by an independent validator."""

import json
import tomllib

import pytest
from jsonschema import Draft202012Validator
from typer.testing import CliRunner

from warband.cli.commands import app
from warband.content.loading.files import builtin_file
from warband.simulation.scenarios import BUILT_IN_SCENARIOS


def exported(kind):
    schema = json.loads(CliRunner().invoke(app, ["schema", kind]).stdout)
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema)


@pytest.mark.parametrize(
    ("kind", "folder"), [("content", builtin_file("")), ("scenario", BUILT_IN_SCENARIOS["battle"].parent)]
)
def test_the_built_in_files_fit(kind, folder):
    validator = exported(kind)
    files = list(folder.rglob("*.toml"))
    assert files
    for file in files:
        validator.validate(tomllib.loads(file.read_text()))


@pytest.mark.parametrize(
    ("text", "fits"),
    [
        ("kinds.giant = {extends = 'soldier', unset = ['movement'], radius = 0.6}", True),
        ("kinds.unset = ['dummy']", True),
        ("kinds.soldier.radios = 1", False),
        ("kinds.soldier.radius = -1", False),
        ("kinds.soldier.blocking = 'some'", False),
        ("respawn.delay = -1", False),
        ("kind.soldier.radius = 1", False),
    ],
)
def test_a_file_may_give_only_what_it_changes_and_nothing_unknown(text, fits):
    content = tomllib.loads(text)
    assert exported("content").is_valid(content) == fits
    assert exported("scenario").is_valid({"groups": [{}], "overrides": content}) == fits


@pytest.mark.parametrize(
    ("delay", "fits"),
    [(5, True), ({"normal": [5, 1], "within": [0, 9]}, True), (-1, False), ({"gauss": [5, 1]}, False)],
)
def test_a_delay_is_a_number_or_a_distribution(delay, fits):
    assert exported("scenario").is_valid({"groups": [{"delay": delay}]}) == fits


def test_every_key_is_described():
    tables = [table for table in exported("scenario").schema["$defs"].values() if "properties" in table]
    assert all(key["description"] for table in tables for key in table["properties"].values())
    assert exported("content").schema["$defs"]["Kind"]["properties"]["radius"]["unit"] == "m"
