"""The window's memory does not grow with the length of play, or with the ground that it has shown."""

import gc
import os
import tracemalloc

import numpy as np
import pytest

import warband as wb
from warband.adapters import Stepper

os.environ["SDL_VIDEODRIVER"] = "dummy"
import pygame

from warband.viewer import level_renderer
from warband.viewer.scene import ViewerScene
from warband.viewer.window import Window


@pytest.fixture
def window(flat_level):
    sim = wb.Simulation(flat_level, features=["mobility", "melee"])
    window = Window(ViewerScene("Flat", sim, Stepper(sim), sim.spawn("soldier", at=(0, 0, 0))), size=(320, 200))
    yield window
    window.close()


def test_playing_keeps_nothing_for_each_frame(window):
    def play(frames):
        for frame in range(frames):
            kind = pygame.KEYUP if frame % 2 else pygame.KEYDOWN
            pygame.event.post(pygame.event.Event(kind, key=pygame.K_SPACE))
            window.run_frame(1 / 60)
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    play(400)
    tracemalloc.start()
    try:
        sizes = [play(200) for _ in range(5)]
    finally:
        tracemalloc.stop()
    assert np.diff(sizes).min() / 200 < 50  # bytes; the minimum, as the cache of texts fills in the first rounds


def test_tiles_long_out_of_view_are_evicted(window, monkeypatch):
    monkeypatch.setattr(level_renderer, "MAX_CACHED_TILES", 40)
    monkeypatch.setattr(level_renderer, "TILE_BUDGET_SECONDS", 60)
    window.followed = None
    for x in range(-45, 45, 3):
        window.camera.x = x
        window.draw()
    assert len(window.renderer.level_renderer._tiles) == 40
