"""docs/reference.md says what is public, and `public_surface.txt` keeps it from going or changing unnoticed.

After adding a row to the reference, run `python tests/test_public_surface.py`. It writes the signatures into the
reference, and remakes `public_surface.txt`: read the difference.
"""

import ast
import dataclasses
import inspect
import re
from collections.abc import Iterator
from enum import Enum
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
import typer

import warband as wb
from warband.cli.commands import app
from warband.cli.running import RunStatistics
from warband.simulation.events import reports_of
from warband.simulation.feature_selection import select_features
from warband.simulation.features.script import SCRIPT_FEATURE
from warband.simulation.json_schemas import content_json_schema, scenario_json_schema

ROOT = Path(__file__).parents[1]
REFERENCE, PINNED = ROOT / "docs" / "reference.md", ROOT / "tests" / "public_surface.txt"
USERS = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("examples/*.py"))]

HOMES_OF_RESULTS = {
    "Archetype": "warband.ecs.introspection",
    "Diagnosis": "warband.simulation.features.mounts.sessions",
    "ExitProbe": "warband.simulation.features.mounts.sessions",
    "Outcome": "warband.simulation.members.results",
    "Recorder": "warband.simulation.saves.recording",
    "Request": "warband.simulation.features.mounts.sessions",
    "RequestOutcome": "warband.simulation.features.mounts.sessions",
    "Session": "warband.simulation.features.mounts.sessions",
    "Shape": "warband.simulation.features.mounts.sessions",
}

# Warband's own packages share these members and parameters. A struct's unlisted members need no entry here.
INTERNAL = {
    "Content": {"sections"},
    "Context": {"component_hooks", "components_for", "despawn_hooks", "require", "set_table"},
    "Effect": {"MOUNTED"},
    "Entries": {"get"},
    "Level": {"geometry", "platform_table", "volume_table"},
    "LevelReport": {"rows"},
    "Model": {"model_config"},
    "Kind": {"model_config", "part"},
    "Sharing": {"chains", "observed", "restored"},
    "Goal.go_to": {"announced"},
    "advance": {"trace_as"},
    "apply_effect": {"equipment"},
    "probe": {"trace_as"},
    "slide": {"lands"},
}


class Entry(NamedTuple):
    """One name in the reference."""

    section: str
    name: str  # "World" or "World.spawn"
    written: str  # its brackets, if any
    start: int  # of those, in the page

    @property
    def top(self):
        name = self.name.partition(".")[0]
        return getattr(import_module(HOMES_OF_RESULTS[name] if self.section == "Results" else self.section), name)

    @property
    def member(self) -> str:
        return self.name.partition(".")[2]

    @property
    def signature(self) -> str:
        """As the code has it. A class has one only if users are to call it."""
        value = getattr(self.top, self.member, None) if self.member else self.top
        is_called = self.written or inspect.isfunction(value) or inspect.ismethod(value)
        return spelt_signature(value, INTERNAL.get(self.name, ())) if is_called else ""


def spelt_signature(function, internal) -> str:
    parameters = [
        each.replace(annotation=each.empty, default=each.empty if each.default is each.empty else Spelt(each.default))
        for each in inspect.signature(function).parameters.values()
        if each.name not in ("self", *internal) and not each.name.startswith("_")
    ]
    return str(inspect.Signature(parameters))


class Spelt:
    """A default, as a user would write it."""

    def __init__(self, value):
        self.value = value

    def __repr__(self):
        if isinstance(self.value, Enum):
            return f"{type(self.value).__name__}.{self.value.name}"
        text = f"{self.value:g}" if isinstance(self.value, float) else repr(self.value).replace("'", '"')
        return "..." if text.startswith("<") else text


def rows_by_section() -> Iterator[tuple[str, re.Match]]:
    section = ""
    for line in re.finditer(r"^## `?([\w.]+)|^\| (`.*?) \|(.*?)\|", REFERENCE.read_text("utf-8"), re.MULTILINE):
        if line[1]:
            section = line[1]
        else:
            yield section, line


@cache
def entries() -> list[Entry]:
    found, owner = [], ""
    for section, row in rows_by_section():
        for name in re.finditer(r"`(\.?)(\w+)(.*?)`", row[2]) if section not in ("Events", "Commands") else ():
            owner = owner if name[1] else name[2]
            found.append(
                Entry(section, f"{owner}.{name[2]}" if name[1] else owner, name[3], row.start(2) + name.start(3))
            )
    return found


def table(section: str) -> dict[str, set[str]]:
    """What each name of the first column has in the second."""
    rows = [row for each, row in rows_by_section() if each == section]
    return {name: set(re.findall("`(.*?)`", row[3])) for row in rows for name in re.findall("`(.*?)`", row[2])}


def members(cls: type) -> set[str]:
    ours = [base for base in cls.__mro__ if base.__module__.startswith("warband")]
    names = {name for base in ours for name in (*vars(base), *inspect.get_annotations(base))}
    return {name for name in names if not name.startswith("_")}


def listed_members() -> dict[type, set[str]]:
    """For each public class. The arguments of a struct, an event or a dataclass are its fields too."""
    listed = {}
    for entry in entries():
        if inspect.isclass(entry.top):
            arguments = (
                re.findall(r"[( ]([a-z_]+)(?=[=,)])", entry.written) if dataclasses.is_dataclass(entry.top) else ()
            )
            listed.setdefault(entry.top, set()).update([entry.member] if entry.member else arguments)
    return listed | {wb.Crowd: listed[wb.Crowd] | listed[wb.Character]}


@cache
def exported() -> dict[str, set[str]]:
    """The `__all__` of each module. Users reach the kernel through `warband.ecs`, and `cli` as a command."""
    files = [file for file in ROOT.glob("warband/**/*.py") if "\n__all__ = " in file.read_text("utf-8")]
    names = {".".join(file.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__") for file in files}
    private = {"warband.kernel", "warband.kernel.libm", "warband.cli"}
    return {name: set(import_module(name).__all__) for name in names - private}


def keys(schema, table, path) -> Iterator[str]:
    if "$ref" in table:
        yield from keys(schema, schema["$defs"][table["$ref"].rpartition("/")[2]], path)
    for name, inner in table.get("properties", {}).items():
        if name not in ("unset", "extends", "overrides"):
            yield f"{path}{name}"
            yield from keys(schema, inner, f"{path}{name}.")
    for inner in (*table.get("anyOf", ()), *table.get("oneOf", ()), table.get("items")):
        yield from keys(schema, inner, path) if inner else ()
    if isinstance(entry := table.get("additionalProperties"), dict):
        yield from keys(schema, entry, f"{path}*.")


@cache
def surface() -> set[str]:
    content, scenario = content_json_schema(), scenario_json_schema()
    return {
        *(f"{entry.section}.{entry.name}{entry.signature}" for entry in entries()),
        *keys(content, content, "content "),
        *keys(scenario, scenario, "scenario "),
        *(
            f"command {name} {option}".strip()
            for name, options in table("Commands").items()
            for option in options or [""]
        ),
        *(f"event {name}.{column}" for name, columns in table("Events").items() for column in columns),
        *(f"json {field.name}" for field in dataclasses.fields(RunStatistics)),
        *(f"feature {name}" for name in wb.FEATURES),
    }


def test_nothing_public_has_gone_or_changed():
    assert sorted(set(PINNED.read_text().splitlines()) - surface()) == []


def test_nothing_has_become_public_by_accident():
    assert sorted(surface() - set(PINNED.read_text().splitlines())) == []


def test_the_reference_lists_just_what_the_modules_export():
    listed = {}
    for entry in entries():
        if entry.section != "Results" and not entry.member:
            listed.setdefault(entry.section, set()).add(entry.name)
    assert listed == exported()


def test_the_reference_has_the_signatures_of_the_code():
    assert [(each.name, each.signature) for each in entries() if each.written != each.signature] == []


def test_the_reference_lists_members_that_exist_and_omits_none_by_accident():
    for cls, listed in listed_members().items():
        assert listed <= members(cls), cls
        if not hasattr(cls, "__struct__"):
            assert members(cls) - listed == INTERNAL.get(cls.__name__, set()), cls


def test_the_reference_lists_every_event_with_columns_that_it_has():
    reports, listed = reports_of(select_features([*wb.FEATURES, SCRIPT_FEATURE])), table("Events")
    assert listed.keys() == reports.keys()
    for name, columns in listed.items():
        assert columns <= members(reports[name].event), name


def test_the_reference_lists_every_command_and_option():
    commands = typer.main.get_command(app).commands
    options = {name: {each.opts[0] for each in command.params} for name, command in commands.items()}
    assert table("Commands") == {name: {each for each in given if each[0] == "-"} for name, given in options.items()}


def private_uses(code: str, prose: str = "") -> set[str]:
    """Attributes are judged by name alone: one that only an unlisted member has, and that the code does not define."""
    public, nodes = exported(), list(ast.walk(ast.parse(code)))
    modules = {*public, "warband.components", "warband.systems"}
    known = modules | {f"{module}.{name}" for module, names in public.items() for name in names}
    used = {f"warband.{name}" for name in re.findall(r"(?:\bwb\.|`warband\.(?=[a-z]+[./]\w))([\w.]*\w)", code + prose)}
    used = {name for name in used if name not in known and name.rpartition(".")[0] not in known - modules}
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            used |= {".".join(filter(None, [getattr(node, "module", ""), each.name])) for each in node.names}

    listed = listed_members()
    unlisted = {name for cls in listed for name in members(cls)}.difference(*listed.values())
    own = {node.target.id for node in nodes if isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Name)}
    foreign = {name for cls in (dict, list, set, np.ndarray) for name in dir(cls)}
    columns = set().union(*table("Events").values())
    reads = [node for node in nodes if isinstance(node, ast.Attribute) and ast.unparse(node.value) not in used]
    attributes = {node.attr for node in reads} - own - foreign - columns
    return {name for name in used - known if name.startswith("warband")} | (attributes & unlisted)


@pytest.mark.parametrize("file", USERS, ids=lambda file: file.name)
def test_the_manual_and_the_examples_use_only_what_is_public(file):
    text = file.read_text("utf-8")
    code = text if file.suffix == ".py" else "\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL))
    assert private_uses(code, text) == set()


def test_a_private_use_is_noticed():
    code = (
        "from warband.ecs.world import World\nimport warband.kernel\nwb.Simulation.load(level.volume_table, wb.Moment)"
    )
    assert private_uses(code, "See `warband.simulation.sharing` and `warband.components.goal`.") == {
        "warband.ecs.world.World",
        "warband.kernel",
        "warband.Moment",
        "volume_table",
        "warband.simulation.sharing",
    }


if __name__ == "__main__":
    page = REFERENCE.read_text("utf-8")
    for entry in reversed(entries()):
        page = page[: entry.start] + entry.signature + page[entry.start + len(entry.written) :]
    PINNED.write_text("".join(f"{line}\n" for line in sorted(surface())))
    REFERENCE.write_text(page, "utf-8")
