"""Opening the window on the training ground, a scenario or a server."""

from contextlib import ExitStack
from pathlib import Path
from typing import TypedDict

from warband.adapters import Stepper
from warband.errors import UsageError
from warband.net import Spawner, connect
from warband.simulation.feature import Feature
from warband.simulation.scenarios import Scenario
from warband.viewer.playing import MAX_CATCH_UP, check_can_play, run_window
from warband.viewer.scene import ViewerScene
from warband.viewer.training_ground import build_training_scene


class ScenarioOverrides(TypedDict):
    """The options that replace a scenario's own values, where they are not None."""

    agents: int | None
    seed: int | None
    level: Path | None


def play(
    source: str | None,
    overrides: ScenarioOverrides,
    features: list[Feature],
    threads: int,
    join: bool,
    keys: Path | None,
    frames: int | None,
    screenshot: Path | None,
) -> None:
    """Run the window until it is closed, or for `frames` frames."""
    check_can_play(screenshot, "--screenshot")
    from warband.viewer.window import open_display

    given = [name for name, value in overrides.items() if value is not None]
    if given and (source is None or "://" in source):
        raise UsageError(f"--{given[0]} changes a scenario. Name one, such as battle.")
    open_display()  # so that a missing screen is reported before the slow start-up
    with ExitStack() as stack:
        run_window(_open_scene(source, overrides, features, threads, join, stack), keys, frames, screenshot)


def _open_scene(
    source: str | None,
    overrides: ScenarioOverrides,
    features: list[Feature],
    threads: int,
    join: bool,
    stack: ExitStack,
) -> ViewerScene:
    if source is None:
        return build_training_scene(threads, features)
    if "://" in source:
        client = stack.enter_context(connect(source, features=features))
        return ViewerScene("Online", client.sim, client, client.character)
    scenario = Scenario.load(source, **overrides, extra_features=features)
    sim = scenario.start(threads)
    players = scenario.settings.players
    player = Spawner(sim, players.kind, players.teams, players.at)(0) if join else None
    return ViewerScene(scenario.path.stem, sim, Stepper(sim, max_catch_up=MAX_CATCH_UP), player)
