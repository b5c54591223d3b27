"""A frame of `warband play battle`, paused and with no screen, so that only the drawing is left."""

import runpy
import time
from contextlib import suppress

import numpy as np
import pytest
from pytest_benchmark.fixture import BenchmarkFixture

from benchmarks.settings import size

AGENTS = size(100_000, quick=10_000)
FRAMES = size(400, quick=200)
TIMED_FRAMES = FRAMES // 4  # the last; the first ones also paint the level
STATUS_LINE = 50  # pixels at the top


@pytest.mark.benchmark(group="A frame")
def test_a_frame(benchmark: BenchmarkFixture, monkeypatch: pytest.MonkeyPatch) -> None:
    """It measures CPU time, as the window sleeps between frames."""
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    pygame = pytest.importorskip("pygame", reason='It needs the `play` extra. Run `pip install ".[play]"`.')
    flip_times = []
    screenshots = []

    def flip() -> None:
        flip_times.append(time.thread_time())
        if len(flip_times) == 1:
            pygame.event.post(pygame.event.Event(pygame.KEYDOWN, key=pygame.K_p, mod=0))
        if len(flip_times) in (FRAMES - TIMED_FRAMES, FRAMES):
            screenshots.append(pygame.surfarray.array3d(pygame.display.get_surface())[:, STATUS_LINE:].astype(int))

    def play() -> None:
        with suppress(SystemExit):
            runpy.run_module("warband")

    monkeypatch.setattr("sys.argv", ["warband", "play", "battle", f"--agents={AGENTS}", f"--frames={FRAMES}"])
    monkeypatch.setattr(pygame.display, "flip", flip)
    benchmark.pedantic(play)
    assert np.array_equal(*screenshots), "It was not paused, or the level was not yet painted."
    red, _, blue = screenshots[-1].T
    assert min((red - blue > 150).sum(), (blue - red > 150).sum()) > AGENTS / 4, "A team is missing from the picture."
    benchmark.extra_info.update(items=AGENTS, ns=np.median(np.diff(flip_times[-TIMED_FRAMES:])) * 1e9)
