"""The keys of a scenario file."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, model_validator

from warband.content import Model, Ref, setting
from warband.errors import did_you_mean
from warband.simulation.selection import FEATURES
from warband.simulation.simulation import MAX_SEED, TICK_RATES

MAX_AGENTS = 20_000_000
MAX_TICKS = 100_000_000


def _known_feature(name: str) -> str:
    if name not in FEATURES:
        raise ValueError(f"there is no such feature to choose. {did_you_mean(name, FEATURES)}")
    return name


class LevelSource(Model):
    """Where the level comes from: a file, or a generator."""

    file: str | None = setting(None, "", "A level file, relative to the scenario file.", min_length=1)
    up: Literal["y", "z"] | None = setting(None, "", "The file's up axis. By default it is its format's usual one.")
    scale: float = setting(1.0, "m", "The length of one unit of the file, or of one cell of a map.", gt=0)
    height: float | None = setting(None, "m", "The height of a map's walls, or of white in a height picture.", gt=0)
    walls: tuple[str, ...] | None = setting(None, "", "The layers of a Tiled map that block.")
    generator: Literal["battlefield"] | None = setting(None, "", "Makes a level to fit the agents, from the seed.")
    area_per_agent: float = setting(2.0, "m^2", "The generated level's area for each agent.", gt=0)

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.file is None) == (self.generator is None):
            raise ValueError("give either `file` or `generator`, and not both.")
        if self.generator and (ignored := self.model_fields_set & {"up", "scale", "height", "walls"}):
            raise ValueError(f"`{min(ignored)}` is for a `file`, and this level is generated. Remove it.")
        return self


class Group(Model):
    """Agents that are alike."""

    kind: Annotated[str, Ref("kinds")] = setting("soldier", "", "The kind that they are spawned from.")
    team: int = setting(0, "", "Their side. Those of any other team are enemies.", ge=0, le=1_000_000)
    brain: Annotated[str, Ref("brains")] | None = setting(None, "", "What steers them. With none they stand still.")
    share: float = setting(1.0, "", "Their number, in proportion to the other groups' shares.", ge=0)


class Rules(Model):
    """The keys that decide which content there is, and so which names the other keys may use."""

    features: tuple[Annotated[str, AfterValidator(_known_feature)], ...] = setting(
        FEATURES, "", "The optional features that are on."
    )
    content: tuple[str, ...] = setting((), "", "Content files to lay over the built-in ones, relative to this file.")
    overrides: dict[str, Any] = setting({}, "", "Tables shaped like a content file, laid over all the others.")
    respawn_after: float | None = setting(None, "s", "How long the dead lie before they respawn where they began.")


class ScenarioFile(Rules):
    """A Warband scenario: a level, who is on it, and how long to run."""

    description: str = setting("", "", "What it shows, for people.")
    agents: int = setting(1000, "", "How many characters to spawn. Mounts are extra.", ge=1, le=MAX_AGENTS)
    ticks: int = setting(600, "ticks", "How long to run.", ge=0, le=MAX_TICKS)
    tick_rate: int = setting(60, "Hz", "Ticks in a simulated second.", ge=TICK_RATES[0], le=TICK_RATES[1])
    seed: int = setting(1, "", "Decides the generated level, the placing and every random choice.", ge=0, le=MAX_SEED)
    level: LevelSource = setting({"generator": "battlefield"}, "", "Where the level comes from.")
    groups: tuple[Group, ...] = setting(..., "", "Who is spawned.", max_length=1000)

    @model_validator(mode="after")
    def _has_someone(self) -> Self:
        if not any(group.share for group in self.groups):
            raise ValueError("nobody would be spawned. Add a [[groups]] table with a `share` above 0.")
        return self
