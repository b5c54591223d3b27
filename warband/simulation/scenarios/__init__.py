"""Scenarios: a whole run in one file, with the level, the rules, who is spawned, what they do and when to stop."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from os import PathLike, fspath
from os.path import abspath, exists
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from warband.arguments import as_integer
from warband.components.script import ArrivalPlaces
from warband.content import KINDS, Content
from warband.content.documents import Node, Problems, format_key
from warband.content.loading.files import read_toml
from warband.content.loading.layers import Source
from warband.content.loading.validation import validate
from warband.content.references import ValidationContext
from warband.content.script.schema import SCRIPT
from warband.ecs.schedule import MAX_THREADS
from warband.errors import ContentError, LevelError, LimitError, did_you_mean
from warband.simulation.events import reports_of
from warband.simulation.feature import Feature
from warband.simulation.feature_selection import load_feature_content, select_features
from warband.simulation.features.movement import places_outside_solids
from warband.simulation.features.navigation.baking import ensure_navmeshes
from warband.simulation.features.script import SCRIPT_FEATURE
from warband.simulation.groups import record_groups
from warband.simulation.row_order import spatial_sort_keys
from warband.simulation.scenarios.measures import MeasureResult, read_measures
from warband.simulation.scenarios.obstacles import add_obstacles, with_obstacles_built_in
from warband.simulation.scenarios.placement import arrival_places, scatter, scatter_within
from warband.simulation.scenarios.schema import ContentSelection, ScenarioFile
from warband.simulation.scenarios.script import assign_group, build_script_content, check_script, find_stop_reason
from warband.simulation.simulation import Simulation
from warband.simulation.spawning import spawn_batch
from warband.spatial import Level
from warband.spatial.arrays import as_span

BUILT_IN_SCENARIOS = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"))}


@dataclass(frozen=True)
class Scenario:
    """A scenario file that has been read and checked, together with its content."""

    path: Path
    settings: ScenarioFile
    _features: tuple[Feature, ...]
    _sources: tuple[Source, ...]
    _content: Content

    @classmethod
    def load(
        cls,
        source: str | PathLike[str],
        *,
        agents: int | None = None,
        ticks: int | None = None,
        seed: int | None = None,
        level: str | PathLike[str] | Mapping[str, object] | None = None,
        changes: Mapping[str, object] | None = None,
        extra_features: Iterable[Feature] = (),
    ) -> Scenario:
        """Read a built-in scenario by name, or a file. The keywords override the file's values.

        `level` is a level file, or the keys of `[level]`. `changes` sets any other key: `{"groups.0.share": 2}`.
        """
        path = _find_scenario(source)
        document = Node.from_value(read_toml(path), fspath(path))
        if level is not None:
            level = dict(level) if isinstance(level, Mapping) else {"file": level}
            if isinstance(file := level.get("file"), str | PathLike):
                level["file"] = abspath(file)  # the file's own paths are relative to it, and this one is not
        for key, value in {"agents": agents, "ticks": ticks, "seed": seed, "level": level}.items():
            if value is not None:
                document.value[key] = Node.from_value(value, "", (key,))
        for dotted, new in (changes or {}).items():
            _set_key(document, dotted, new)

        extra_features = list(extra_features)
        _leave_out_features(document, extra_features)
        problems = Problems()
        rules_only = document.without(*document.value.keys() - ContentSelection.model_fields.keys())
        rules = validate(ContentSelection, rules_only, problems) or ContentSelection()
        features = select_features([*rules.features, *extra_features])
        sources = tuple(_content_sources(path, rules, document))
        try:
            content = load_feature_content(features, sources)
        except ContentError as error:
            problems.add_error(error)
            content = None
        settings = validate(
            ScenarioFile, document, problems, ValidationContext(content.sections()) if content else None
        )
        if settings and content:
            features = select_features([*features, SCRIPT_FEATURE]) if settings.is_scripted else features
            for place, message in check_script(settings, content, reports_of(features)):
                problems.add(document.find(place), message)
        problems.raise_if_any()
        assert settings
        assert content
        if settings.is_scripted:
            sources += (Node.from_value({SCRIPT.name: build_script_content(settings)}, fspath(path)),)
        return cls(path, settings, features, sources, content)

    def start(self, threads: int = 1) -> Simulation:
        """A simulation at tick 0, with all but the arrivals spawned. What cannot work is refused before the compile."""
        settings = self.settings
        threads = as_integer(threads, "threads", 1, MAX_THREADS)
        random = np.random.default_rng(settings.seed)
        level, batches = self._lay_out(random)
        sim = self._empty_simulation(level, threads)
        add_obstacles(sim, settings.level.obstacles, settings.level.stretch_for(settings.agents))
        first_numbers = np.cumsum([0, *settings.group_sizes()]).tolist()
        names = settings.group_names()
        members = {}
        for row, (group, at) in enumerate(zip(settings.groups, batches, strict=True)):
            if group.rate:
                continue
            if group.at is None:
                at = at[np.argsort(spatial_sort_keys(at), kind="stable")]  # so that neighbours have nearby ids
            yaws = random.random(len(at)) * math.tau - math.pi
            if group.yaw_deg is not None:
                yaws[:] = math.radians(math.remainder(group.yaw_deg, 360))
            teams = np.full(len(at), group.team, np.int32)
            places = places_outside_solids(sim.world, sim.content[KINDS][group.kind], at)
            ids = spawn_batch(sim._context, self._features, group.kind, places, yaws, teams, group.brain, names[row])
            members[names[row]] = ids
            if settings.is_scripted:
                assign_group(sim, sim.crowd(ids), row, first_numbers[row])
        if not settings.is_scripted:
            record_groups(sim.world, members)
        if any(group.rate for group in settings.groups):
            self._prepare_arrivals(sim, batches)
        return sim

    def _empty_simulation(self, level: Level, threads: int) -> Simulation:
        return Simulation(
            level,
            seed=self.settings.seed,
            tick_rate=self.settings.tick_rate,
            threads=threads,
            content=self._sources,
            features=self._features,
        )

    def _prepare_arrivals(self, sim: Simulation, batches: list[NDArray[np.float64]]) -> None:
        groups = self.settings.groups
        places = [batch if group.rate else batch[:0] for group, batch in zip(groups, batches, strict=True)]
        first_points = np.cumsum([0, *map(len, places)], dtype=np.int32)
        sim.world.set_resource(ArrivalPlaces(as_span(np.concatenate(places)), as_span(first_points)))
        if "navigation" in sim.features:
            ensure_navmeshes(sim._context, [sim.content[KINDS].row(group.kind) for group in groups if group.rate])

    def measures(self, sim: Simulation) -> dict[str, MeasureResult]:
        """What each of `[[measures]]` has found since the start, by its name."""
        return read_measures(sim)

    def stop_reason(self, sim: Simulation) -> str | None:
        """The key that ends a run here: "ticks", or a rule of `[stop]`. None while it goes on."""
        return find_stop_reason(self.settings, sim)

    def lay_out(self) -> tuple[Level, NDArray[np.float64]]:
        """The level, and a position on it for each agent that is there from the start, group after group."""
        level, batches = self._lay_out(np.random.default_rng(self.settings.seed))
        return level, self._starting_positions(batches)

    def _starting_positions(self, batches: list[NDArray[np.float64]]) -> NDArray[np.float64]:
        groups = zip(self.settings.groups, batches, strict=True)
        return np.concatenate([np.empty((0, 3)), *(batch for group, batch in groups if not group.rate)])

    def _lay_out(self, random: np.random.Generator) -> tuple[Level, list[NDArray[np.float64]]]:
        settings = self.settings
        level = settings.level.build(self.path.parent, settings.agents, settings.seed)
        try:
            stretch = settings.level.stretch_for(settings.agents)
            return level, self._place_groups(with_obstacles_built_in(level, settings.level.obstacles, stretch), random)
        except (LevelError, LimitError) as error:
            raise type(error)(f"{settings.level.file or self.path}: {error}") from None

    def _place_groups(self, level: Level, random: np.random.Generator) -> list[NDArray[np.float64]]:
        """The position of each member of each group; or, if it has a rate, the places at which they may appear."""
        settings = self.settings
        groups = settings.groups
        sizes = settings.group_sizes()
        kinds = [self._content[KINDS][group.kind] for group, size in zip(groups, sizes, strict=True) if size]
        if not kinds:
            return [np.empty((0, 3)) for _ in groups]
        radius = max(kind.radius for kind in kinds)
        height = max(kind.height for kind in kinds)
        if not any(group.at or group.start or group.rate for group in groups):
            positions = scatter(level, settings.agents, radius, height, settings.seed)
            return np.split(random.permutation(positions), np.cumsum(sizes)[:-1])

        stretch = np.array(settings.level.stretch_for(settings.agents))
        batches = [stretch * np.reshape(group.at or (), (-1, 3)) for group in groups]
        scattered = [row for row, group in enumerate(groups) if group.at is None]
        for row in sorted(scattered, key=lambda row: groups[row].start is None):  # those with a box choose first
            box = stretch * start if (start := groups[row].start) else level.bounds
            try:
                if groups[row].rate:
                    kind = self._content[KINDS][groups[row].kind]
                    batches[row] = arrival_places(level, box, sizes[row], kind.radius, kind.height, random)
                else:
                    taken = self._starting_positions(batches)
                    batches[row] = scatter_within(level, box, sizes[row], radius, height, taken, random)
            except LimitError as error:
                raise LimitError(f"groups[{row}].start: {error}") from None
        return batches


def _set_key(document: Node, dotted: str, value: object) -> None:
    """Set a key, making the tables on the way to it. A number picks an item of a list."""
    node = document
    parts = dotted.split(".")
    for depth, name in enumerate(parts, start=1):
        key = int(name) if isinstance(node.value, list) and name.isdecimal() else name
        if not (node.is_table or key in node.children()):
            raise ContentError(f"{dotted} cannot be set: {format_key(node.key)} has no {name!r}. Lists count from 0.")
        if depth == len(parts) or key not in node.children():
            node.value[key] = Node.from_value(value if depth == len(parts) else {}, "", (*node.key, key))
        node = node.value[key]


def _leave_out_features(document: Node, given: Iterable[Feature]) -> None:
    """A file may list features of the user's, to say that it needs them. Only the caller can supply one."""
    names = [each.name for each in given if isinstance(each, Feature)]
    if (listed := document.value.get("features")) and isinstance(listed.value, list):
        listed.value[:] = [each for each in listed.value if each.value not in names]


def _content_sources(path: Path, rules: ContentSelection, document: Node) -> Iterator[Source]:
    yield from (path.parent / file for file in rules.content)
    if rules.respawn_after is not None:
        rule = {"enabled": Node(True, "", ()), "delay": document.value["respawn_after"]}
        yield Node({"respawn": Node(rule, "", ())}, "", ())
    if rules.overrides:
        yield document.value["overrides"]


def _find_scenario(source: str | PathLike[str]) -> Path:
    if isinstance(source, str) and source in BUILT_IN_SCENARIOS:
        return BUILT_IN_SCENARIOS[source]
    path = Path(source)
    if not path.suffix and not exists(path):
        raise ContentError(
            f"{path} is neither a file nor a built-in scenario. {did_you_mean(path.name, BUILT_IN_SCENARIOS)}"
        )
    return path
