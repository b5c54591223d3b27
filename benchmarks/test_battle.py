"""`battle` beside the unit B. Its time is the mean tick of a whole 600-tick run."""

import os
import time

import pytest

import warband as wb

AGENTS, TICKS = 100_000, 600
LEAST_RATES = {"strike": 10, "hit": 5, "kill": 1, "dash": 3, "jump": 3, "mounted": 0.5, "dismounted": 0.5}


def run(benchmark, agents, threads):
    """The simulation afterwards, and its seconds for each agent and tick."""
    sim = wb.Scenario.load("battle", agents=agents).start(threads)
    began = time.perf_counter()
    benchmark.pedantic(sim.step, (TICKS,), rounds=1)
    return sim, (time.perf_counter() - began) / TICKS / agents


@pytest.fixture(scope="module")
def checksums():
    return set()


@pytest.mark.parametrize("threads", [1, 2])
def test_battle(benchmark, record, b, checksums, threads):
    sim, each = run(benchmark, AGENTS, threads)
    record(f"battle, {threads} thread{'s' * (threads > 1)}", "warband", each)
    record(f"battle, {threads} thread{'s' * (threads > 1)}", "B", b)
    counts, soldiers = sim.event_counts(), sim.crowd()[sim.crowd().kind == "soldier"]
    for name, least in LEAST_RATES.items():  # a second, for each hundred agents
        assert counts[name] / (TICKS / 60) / (AGENTS / 100) >= least, name
    assert soldiers.alive.mean() >= 0.9
    checksums.add(sim.checksum())
    assert len(checksums) == 1


def test_a_tick_of_sixteen_from_python(compare, record, b):
    sim = wb.Scenario.load("battle", agents=16).start()

    def ticks():
        for _ in range(TICKS):
            sim.step()

    compare("a tick of 16", "warband", TICKS, ticks)
    record("a tick of 16", "B", b)
    assert sim.event_counts()["hit"] > 0


def test_drawing_a_frame(compare):
    os.environ["SDL_VIDEODRIVER"] = "dummy"
    pygame = pytest.importorskip("pygame")
    from warband.adapters import Stepper
    from warband.viewer.palette import TEAMS
    from warband.viewer.scene import Scene
    from warband.viewer.window import Window

    sim = wb.Scenario.load("battle", agents=AGENTS).start()
    window = Window(Scene("battle", sim, Stepper(sim)))
    while not window.painter.backdrop.is_finished:
        window.draw()
    compare("a frame of 100,000", "warband", 1, window.draw, rounds=30)
    assert (pygame.surfarray.array3d(window.canvas) == TEAMS[0]).all(axis=-1).sum() > AGENTS / 4
    window.close()
