"""Opening the window. This module imports without pygame, so that its absence can be reported."""

import os
from collections.abc import Callable
from os import PathLike
from typing import TYPE_CHECKING

from warband.adapters import Stepper
from warband.arguments import as_non_negative_integer, as_path
from warband.errors import UsageError, requires_extra
from warband.simulation.characters import Character
from warband.simulation.simulation import Simulation
from warband.viewer.scene import ViewerScene
from warband.viewer.view import View

if TYPE_CHECKING:
    import pygame

MAX_CATCH_UP = 0.05  # seconds: few ticks a frame when it cannot keep up, so that the window stays responsive

Draw = Callable[["pygame.Surface", View], object]
FilePath = str | PathLike[str]


def play(
    sim: Simulation,
    hero: Character | None = None,
    *,
    draw: Draw | None = None,
    title: str = "Simulation",
    keys: FilePath | None = None,
    frames: int | None = None,
    screenshot: FilePath | None = None,
) -> None:
    """Run a simulation in the window until that is closed, or for so many `frames`. The player controls `hero`.

    `draw(surface, view)` is called on each frame, to draw over the picture with pygame. `keys` is a file of bindings.
    `screenshot` names a PNG file for the last frame.
    """
    if not isinstance(sim, Simulation):
        raise UsageError(f"`sim` is {sim!r:.60}. Give a Simulation, such as `Scenario.load(name).start()`.")
    if hero is not None and not (isinstance(hero, Character) and hero == sim.character(hero.id)):
        raise UsageError(f"`hero` is {hero!r:.80}. Give one Character of this simulation, or None to watch.")
    if draw is not None and not callable(draw):
        raise UsageError(f"`draw` is {draw!r:.60}. Give a function that takes a pygame surface and a View.")
    if not isinstance(keys, str | os.PathLike | None):
        raise UsageError(f"`keys` is {keys!r:.60}. Give the path of a TOML file of bindings.")
    frames = None if frames is None else as_non_negative_integer(frames, "frames")
    check_can_play(screenshot, "`screenshot`")
    scene = ViewerScene(str(title), sim, Stepper(sim, max_catch_up=MAX_CATCH_UP), hero)
    run_window(scene, None if keys is None else as_path(keys), frames, screenshot, draw)


def check_can_play(screenshot: FilePath | None, option: str) -> None:
    """Raises if pygame is missing, or if a screenshot could not be saved."""
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    with requires_extra("play", "The window"):
        import pygame  # noqa: F401
    if screenshot is not None and not ((path := as_path(screenshot)).suffix.lower() == ".png" and path.parent.is_dir()):
        raise UsageError(f"{option} is {screenshot}. Give a name that ends in .png, in a folder that exists.")


def run_window(
    scene: ViewerScene, keys: FilePath | None, frames: int | None, screenshot: FilePath | None, draw: Draw | None = None
) -> None:
    from warband.viewer.window import Window

    window = Window(scene, keys, user_draw=draw)
    try:
        window.run(frames)
        if screenshot is not None:
            window.save_screenshot(screenshot)
    finally:
        window.close()
