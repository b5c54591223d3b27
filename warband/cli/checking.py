"""`warband check`: telling content, scenarios and levels apart, and validating each."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from textwrap import indent
from typing import TypedDict

from warband.cli.terminal import console, print_error
from warband.content.documents import Node, Problems
from warband.content.loading.files import DATA_TABLE_SUFFIXES, read_text, read_toml
from warband.errors import ContentError, LevelError, WarbandError
from warband.simulation.feature import Feature
from warband.simulation.feature_selection import FEATURES, load_feature_content, select_features
from warband.simulation.scenarios import BUILT_IN_SCENARIOS, Scenario
from warband.simulation.scenarios.places import check_places
from warband.simulation.scenarios.schema import ScenarioFile
from warband.spatial import Level


class LevelOptions(TypedDict):
    """The options of `Level.load`."""

    up: str | None
    scale: float | None
    height: float | None
    walls: list[str] | None


def check_files(files: Sequence[Path], level_options: LevelOptions, own_features: Sequence[Feature]) -> bool:
    """Print what each file holds or what is wrong with it. True if all are good."""
    checks: list[Callable[[], str]] = []
    content: list[Path] = []
    for file in files:
        if _is_scenario(file):
            checks.append(partial(_check_scenario, file, own_features))
        elif file.suffix.lower() == ".toml" or _is_skill_table(file):
            content.append(file)
        else:
            checks.append(partial(_check_level, file, level_options))
    if content:
        checks.insert(0, partial(_check_content, content, own_features))

    all_valid = True
    for check in checks:
        try:
            console().print(check(), soft_wrap=True)
        except WarbandError as error:
            print_error(str(error))
            all_valid = False
    return all_valid


def _is_scenario(file: Path) -> bool:
    """Whether a file is a scenario. No section of content shares its name with a key of a scenario."""
    if file.suffix.lower() != ".toml":
        return str(file) in BUILT_IN_SCENARIOS
    try:
        return not ScenarioFile.model_fields.keys().isdisjoint(read_toml(file))
    except ContentError:
        return False  # it is reported along with the content


def _is_skill_table(file: Path) -> bool:
    """Whether a file is a DataTable. In JSON that is a list, and a Tiled map is an object."""
    if file.suffix.lower() != ".json":
        return file.suffix.lower() in DATA_TABLE_SUFFIXES
    try:
        return read_text(file, "JSON").lstrip().startswith("[")
    except ContentError:
        return False  # it is reported as a level


def _check_content(files: list[Path], own_features: Sequence[Feature]) -> str:
    features = select_features([*FEATURES, *own_features])
    built_in = load_feature_content(features, []).sections()
    loaded = load_feature_content(features, files).sections()
    # A misspelt entry is a valid new one, so say which are new.
    added, changed = [], []
    for section, entries in loaded.items():
        for name, entry in entries.items():
            if name not in built_in[section]:
                added.append(f"{section}.{name}")
            elif entry != built_in[section][name]:
                changed.append(f"{section}.{name}")
    lines = [f"  {verb} {', '.join(names)}" for verb, names in (("adds", added), ("changes", changed)) if names]
    return "\n".join([f"{', '.join(map(str, files))}: good content", *lines])


def _check_scenario(file: Path, own_features: Sequence[Feature]) -> str:
    scenario = Scenario.load(str(file), extra_features=own_features)
    level, _ = scenario.lay_out()
    document = Node.from_value(read_toml(scenario.path), str(file))
    problems = Problems()
    for key, message in check_places(scenario.settings, level):
        problems.add(document.find(key), message)
    problems.raise_if_any()
    return f"{file}: good scenario, {scenario.settings.agents:,} agents on {level.footprint_area:,.0f} square metres"


def _check_level(file: Path, level_options: LevelOptions) -> str:
    report = Level.load(file, **level_options).report()
    details = indent(str(report), "  ")
    if not report.walkable_area:
        raise LevelError(f"{file}: nobody can stand on it.\n{details}")
    return f"{file}: {'usable level, with problems' if report.problems else 'good level'}\n{details}"
