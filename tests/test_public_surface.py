"""Whatever is public has to keep working, so a change to it must be made on purpose.

After adding to it, run `python tests/test_public_surface.py` and read the difference in `public_surface.txt`.
"""

import dataclasses
import inspect
from collections.abc import Iterator
from enum import Enum
from importlib import import_module
from pathlib import Path

import typer

from warband import errors
from warband.cli.commands import app
from warband.cli.running import Figures
from warband.simulation.schemas import content_json_schema, scenario_json_schema
from warband.simulation.selection import select

PINNED = Path(__file__).with_name("public_surface.txt")
ROOT = Path(errors.__file__).parents[1]
PACKAGES = [
    ".".join(file.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for file in (ROOT / "warband").rglob("*.py")
    if "\n__all__ = " in file.read_text() and file.parent.name != "kernel"  # users reach that through `warband.ecs`
]


# The engine's own memory within public components. docs/simulation.md says that these may change.
UNPROMISED = ("Movement.last_", "Movement.has_run", "Movement.resting", "Floor.patch", "Terrain.floors", "Tags.words")


def parameters(function) -> str:
    """Names, kinds and whether each is optional: all that a caller depends on."""
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):
        return ""
    bare = [
        each.replace(annotation=each.empty, default=each.empty if each.default is each.empty else ...)
        for each in signature.parameters.values()
        if each.name != "self" and not each.name.startswith("_")
    ]
    return str(inspect.Signature(bare)).replace("Ellipsis", "...")


def members(cls: type) -> Iterator[str]:
    ours = [base for base in cls.__mro__ if base.__module__.startswith("warband")]
    names = {name for base in ours for name in (*vars(base), *vars(base).get("__annotations__", ()))}
    for name in names - {"model_config"}:
        if not name.startswith("_"):
            member = getattr(cls, name, None)
            yield name + (parameters(member) if inspect.isroutine(member) else "")


def python_names() -> Iterator[str]:
    for package in map(import_module, PACKAGES):
        for name in package.__all__:
            value, path = getattr(package, name), f"{package.__name__}.{name}"
            is_ours = getattr(value, "__module__", "").startswith("warband") and not isinstance(value, type(Enum))
            yield path + (parameters(value) if is_ours and callable(value) else "")
            if inspect.isclass(value):
                yield from (f"{path}.{each}" for each in members(value) if not f"{name}.{each}".startswith(UNPROMISED))
    yield from (f"warband.errors.{name}" for name in vars(errors) if name.endswith("Error"))


def keys(schema, table, path) -> Iterator[str]:
    if "$ref" in table:
        yield from keys(schema, schema["$defs"][table["$ref"].rpartition("/")[2]], path)
    for name, inner in table.get("properties", {}).items():
        if name not in ("unset", "overrides"):
            yield f"{path}{name}"
            yield from keys(schema, inner, f"{path}{name}.")
    for inner in (*table.get("anyOf", ()), *table.get("oneOf", ()), table.get("items")):
        yield from keys(schema, inner, path) if inner else ()
    if isinstance(entry := table.get("additionalProperties"), dict):
        yield from keys(schema, entry, f"{path}*.")


def surface() -> set[str]:
    commands, features = typer.main.get_command(app).commands, select(None)
    content, scenario = content_json_schema(), scenario_json_schema()
    return {
        *python_names(),
        *keys(content, content, "content "),
        *keys(scenario, scenario, "scenario "),
        *(f"command {name} {option.opts[0]}" for name, command in commands.items() for option in command.params),
        *(f"json {field.name}" for field in dataclasses.fields(Figures)),
        *(f"feature {feature.name}" for feature in features),
        *(
            f"event {name}.{field.name}"
            for feature in features
            for name, event in feature.events.items()
            for field in dataclasses.fields(getattr(event, "event", event))
        ),
    }


def test_nothing_public_has_gone_or_changed():
    assert sorted(set(PINNED.read_text().splitlines()) - surface()) == []


def test_nothing_has_become_public_by_accident():
    assert sorted(surface() - set(PINNED.read_text().splitlines())) == []


if __name__ == "__main__":
    PINNED.write_text("".join(f"{line}\n" for line in sorted(surface())))
