"""The `[level]` of a scenario file, the level that it describes, and a check that the run fits in memory."""

from collections import Counter
from pathlib import Path
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import model_validator

from warband.components.obstacles import MAX_OBSTACLES
from warband.content import Model, setting
from warband.content.script.schema import BoxCorners, Coordinates
from warband.ecs.storage.memory_limit import memory_limit
from warband.errors import LimitError
from warband.kernel import libm
from warband.simulation.scenarios.obstacles import ObstacleSettings
from warband.spatial import Level, Platform, Volume
from warband.spatial.battlefield import MIN_AREA, battlefield

# At the peak of a battle, with a little to spare.
BYTES_PER_AGENT = 1200
BYTES_PER_SQUARE_METRE = 150


def check_memory(agents: int, generated_area: float) -> None:
    needed = agents * BYTES_PER_AGENT + generated_area * BYTES_PER_SQUARE_METRE
    available = memory_limit()
    if available and needed > available:
        level = f" on {generated_area:,.0f} square metres" if generated_area else ""
        raise LimitError(
            f"{agents:,} agents{level} need about {needed / 1e9:,.1f} GB of memory, "
            f"and there is {available / 1e9:,.1f} GB. "
            f"Ask for at most {int(agents * available / needed):,}."
        )


class VolumeSettings(Model):
    """A volume: a box that blocks nothing, and marks water, a zone or a trigger."""

    kind: Literal["water", "zone", "trigger"] = setting(..., "", "What it is.")
    box: BoxCorners = setting(..., "m", "Its lowest and its highest corner.")
    name: str = setting("", "", "A name, for authors and scripts.")
    tag: str = setting("", "", "What a zone is for.")


class PlatformSettings(Model):
    """A moving platform."""

    box: BoxCorners = setting(..., "m", "Its lowest and its highest corner, at the start.")
    path: tuple[Coordinates, ...] = setting((), "m", "The offsets that it goes through, and comes back by.")
    speed: float = setting(1.0, "m/s", "Along its path.", ge=1e-6, le=1e4)
    pause: float = setting(0.0, "s", "How long it rests at each end.")
    spin_deg: float = setting(0.0, "deg/s", "How fast it turns, counter-clockwise.", ge=-36_000, le=36_000)
    name: str = setting("", "", "A name, for authors.")


class LevelSettings(Model):
    """Where the level comes from: a file, a generator or a list of boxes."""

    file: str | None = setting(None, "", "A level file, relative to the scenario file.", min_length=1)
    up: Literal["y", "z"] | None = setting(None, "", "The file's up axis. By default it is its format's usual one.")
    scale: float | None = setting(
        None, "m", "The length of a unit of the file, or of a map's cell. By default 1.", gt=0
    )
    height: float | None = setting(None, "m", "The height of a map's walls, or of white in a heightmap.", gt=0)
    walls: tuple[str, ...] | None = setting(None, "", "The layers of a Tiled map that block.")
    generator: Literal["battlefield"] | None = setting(None, "", "Makes a level to fit the agents, from the seed.")
    area_per_agent: float = setting(2.0, "m^2", "The generated level's area for each agent.", gt=0)
    boxes: tuple[BoxCorners, ...] | None = setting(None, "m", "Solid boxes, each by its two corners.", min_length=1)
    fits: int | None = setting(None, "", "For more agents than this, the boxes and every place are stretched.", ge=1)
    stretch: Literal["xy", "x", "y"] = setting("xy", "", "The axes that are stretched.")
    volumes: tuple[VolumeSettings, ...] = setting((), "", "Water, zones and triggers to add.")
    platforms: tuple[PlatformSettings, ...] = setting((), "", "Moving platforms to add.")
    obstacles: tuple[ObstacleSettings, ...] = setting((), "", "Gates and barricades to add.", max_length=MAX_OBSTACLES)
    kill_height: float | None = setting(None, "m", "Whoever falls below it dies. By default, 50 m under the level.")

    @model_validator(mode="after")
    def _check_one_source(self) -> Self:
        if [self.file, self.generator, self.boxes].count(None) != 2:
            raise ValueError("give either `file`, `generator` or `boxes`, and only one of them.")
        keys = {"file": ("up", "scale", "height", "walls"), "boxes": ("fits", "stretch")}
        for source, its_keys in keys.items():
            if getattr(self, source) is None and (ignored := self.model_fields_set.intersection(its_keys)):
                raise ValueError(f"`{min(ignored)}` is for a level from `{source}`, and this one is not. Remove it.")
        return self

    @model_validator(mode="after")
    def _check_unique_obstacle_names(self) -> Self:
        for name, count in Counter(each.name for each in self.obstacles if each.name).items():
            if count > 1:
                raise ValueError(f"two obstacles are named {name!r}. Rename one.")
        return self

    def stretch_for(self, agents: int) -> Coordinates:
        """What every place in the file is multiplied by, so that the area grows with the agents."""
        factor = libm.pow(max(agents / self.fits, 1), 1 / len(self.stretch)) if self.fits else 1.0
        return (factor if "x" in self.stretch else 1.0, factor if "y" in self.stretch else 1.0, 1.0)

    def load_file(self, folder: Path) -> Level | None:
        if self.file is None:
            return None
        return Level.load(folder / self.file, self.up, self.scale, height=self.height, walls=self.walls)

    def build(self, folder: Path, agents: int, seed: int) -> Level:
        area = max(agents * self.area_per_agent, MIN_AREA) if self.generator else 0.0
        check_memory(agents, area)
        stretch = np.array(self.stretch_for(agents))
        level = self.load_file(folder)
        if level is None:
            level = Level.from_boxes(stretch * self.boxes) if self.boxes else battlefield(area, seed=seed)
        if not (self.volumes or self.platforms or self.kill_height is not None):
            return level
        return level.with_(
            volumes=[*level.volumes, *(_build_volume(each, stretch) for each in self.volumes)],
            platforms=[_build_platform(each, stretch) for each in self.platforms],
            kill_height=self.kill_height,
        )


def _build_volume(source: VolumeSettings, stretch: NDArray[np.float64]) -> Volume:
    low, high = stretch * source.box
    return Volume(source.kind, low, high, source.name, source.tag)


def _build_platform(source: PlatformSettings, stretch: NDArray[np.float64]) -> Platform:
    low, high = stretch * source.box
    path = stretch * np.reshape(source.path, (-1, 3))
    spin = float(np.radians(source.spin_deg))
    return Platform(low, high, path=path, speed=source.speed, pause=source.pause, spin=spin, name=source.name)
