"""A scenario is a whole run in one file: the level, the rules, who is spawned and how long it lasts."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from os import PathLike, fspath
from os.path import abspath, exists
from pathlib import Path

import numpy as np

from warband.content import KINDS, Content
from warband.content.document import Node, Problems
from warband.content.files import read_toml
from warband.content.layers import Source
from warband.content.model import Mentions
from warband.content.validation import validate
from warband.errors import ContentError, LevelError, LimitError, did_you_mean
from warband.simulation.arguments import whole_number
from warband.simulation.feature import Feature
from warband.simulation.memory import check_memory
from warband.simulation.placement import apportion, scatter, spatial_order
from warband.simulation.scenario_file import Rules, ScenarioFile
from warband.simulation.selection import content_of, select
from warband.simulation.simulation import MAX_THREADS, Simulation
from warband.spatial import Level
from warband.spatial.battlefield import SMALLEST_AREA, battlefield

BUILT_IN = {path.stem: path for path in sorted((Path(__file__).parent / "scenarios").glob("*.toml"))}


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
        extra_features: Iterable[Feature] = (),
    ) -> Scenario:
        """Read a built-in scenario by name, or a file. The keywords take the place of the file's values.

        `level` is a level file, or the keys of `[level]`.
        """
        path = _find_scenario(source)
        document = Node.of(read_toml(path), fspath(path))
        if level is not None:
            level = dict(level) if isinstance(level, Mapping) else {"file": level}
            if isinstance(file := level.get("file"), str | PathLike):
                level["file"] = abspath(file)  # the file's own paths are relative to it, and this one is not
        for key, value in {"agents": agents, "ticks": ticks, "seed": seed, "level": level}.items():
            if value is not None:
                document.value[key] = Node.of(value, "", (key,))

        problems = Problems()
        rules_only = document.without(*document.value.keys() - Rules.model_fields.keys())
        rules = validate(Rules, rules_only, problems) or Rules()
        features = select([*rules.features, *extra_features])
        sources = tuple(_content_sources(path, rules, document))
        try:
            content = content_of(features, sources)
        except ContentError as error:
            problems.add_error(error)
            content = None
        settings = validate(ScenarioFile, document, problems, Mentions(content.sections()) if content else None)
        problems.raise_if_any()
        assert settings
        assert content
        return cls(path, settings, features, sources, content)

    def start(self, threads: int = 1) -> Simulation:
        """A simulation at tick 0, with everyone spawned. What cannot work is refused before the long compile."""
        settings, threads = self.settings, whole_number(threads, "threads", 1, MAX_THREADS)
        level, places = self.lay_out()
        sim = Simulation(
            level,
            seed=settings.seed,
            tick_rate=settings.tick_rate,
            threads=threads,
            content=self._sources,
            features=self._features,
        )
        random = np.random.default_rng(settings.seed)
        counts = apportion(settings.agents, [group.share for group in settings.groups])
        batches = np.split(random.permutation(places), np.cumsum(counts)[:-1])
        for group, at in zip(settings.groups, batches, strict=True):
            at = at[np.argsort(spatial_order(at), kind="stable")]  # so that neighbours' ids are near each other too
            yaws = random.uniform(-math.pi, math.pi, len(at))
            sim.spawn_many(group.kind, at, yaw=yaws, team=group.team, brain=group.brain)
        return sim

    def lay_out(self) -> tuple[Level, np.ndarray]:
        """The level, and a place on it for each agent with none inside another."""
        settings, source = self.settings, self.settings.level
        area = 0.0 if source.file else max(settings.agents * source.area_per_agent, SMALLEST_AREA)
        check_memory(settings.agents, area)
        if source.file:
            level = Level.load(
                self.path.parent / source.file, source.up, source.scale, height=source.height, walls=source.walls
            )
        else:
            level = battlefield(area, seed=settings.seed)
        kinds = [self._content[KINDS][group.kind] for group in settings.groups if group.share]
        radius, height = max(kind.radius for kind in kinds), max(kind.height for kind in kinds)
        try:
            return level, scatter(level, settings.agents, radius, height, settings.seed)
        except (LevelError, LimitError) as error:
            raise type(error)(f"{source.file or self.path}: {error}") from None


def _content_sources(path: Path, rules: Rules, document: Node) -> Iterator[Source]:
    yield from (path.parent / file for file in rules.content)
    if rules.respawn_after is not None:
        rule = {"enabled": Node(True, "", ()), "delay": document.value["respawn_after"]}
        yield Node({"respawn": Node(rule, "", ())}, "", ())
    if rules.overrides:
        yield document.value["overrides"]


def _find_scenario(source: str | PathLike[str]) -> Path:
    if isinstance(source, str) and source in BUILT_IN:
        return BUILT_IN[source]
    path = Path(source)
    if not path.suffix and not exists(path):
        raise ContentError(f"{path} is neither a file nor a built-in scenario. {did_you_mean(path.name, BUILT_IN)}")
    return path
