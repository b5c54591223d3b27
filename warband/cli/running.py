"""Running a scenario tick by tick, and taking its figures."""

import signal
import time
from array import array
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from threading import Event

import numpy as np
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

from warband.cli.terminal import console
from warband.components.movement import Mode
from warband.simulation.characters import Crowd
from warband.simulation.saves.recording import Recorder, replay
from warband.simulation.scenario import Scenario
from warband.simulation.simulation import Simulation

REDRAW_SECONDS = 0.1


@dataclass(frozen=True)
class Figures:
    """What `--json` prints. `alive` and `modes` count the scenario's agents, and not their mounts."""

    scenario: str
    agents: int
    ticks: int
    tick_rate: int
    threads: int
    seed: int
    interrupted: bool
    level_area_m2: float
    alive: int
    modes: dict[str, int]
    startup_s: float
    tick_ms: dict[str, float]
    stage_ms: dict[str, float]
    system_ms: dict[str, float]
    events: dict[str, int]
    checksum: str


def run(
    sim: Simulation,
    scenario: Scenario,
    threads: int,
    started: float,
    record: Path | None = None,
    check_rewind: bool = False,
) -> Figures:
    settings, agents = scenario.settings, sim.crowd()
    startup = time.perf_counter() - started
    with Recorder(sim, record, watching=False) if record else nullcontext():
        milliseconds = _timed_ticks(sim.check_rewind if check_rewind else sim.step, settings.ticks) * 1000
    ticks = len(milliseconds)
    samples = milliseconds if ticks else np.zeros(1)
    agents = agents[agents.exists]
    return Figures(
        scenario=scenario.path.stem,
        agents=settings.agents,
        ticks=ticks,
        tick_rate=settings.tick_rate,
        threads=threads,
        seed=settings.seed,
        interrupted=ticks < settings.ticks,
        level_area_m2=float(sim.level.footprint_area),
        alive=int(agents.alive.sum()),
        modes=_modes(agents),
        startup_s=startup,
        tick_ms={
            "mean": float(samples.mean()),
            "p50": float(np.percentile(samples, 50)),
            "p99": float(np.percentile(samples, 99)),
            "max": float(samples.max()),
        },
        stage_ms=_per_tick(sim.stage_timings(), ticks),
        system_ms=_per_tick(sim.timings(), ticks),
        events=sim.event_counts(),
        checksum=sim.checksum(),
    )


def replay_file(path: Path, threads: int) -> Simulation:
    with _tick_bar("Replaying") as bar:
        task = bar.add_task("", total=None)
        return replay(
            path, (), None, threads, lambda done, total: bar.update(task, completed=done, total=total, refresh=True)
        )


def _tick_bar(label: str) -> Progress:
    """It is drawn between ticks, so that no thread of its own takes time from them."""
    errors = console(stderr=True)
    columns = (label, BarColumn(), MofNCompleteColumn(), "ticks", TimeRemainingColumn())
    return Progress(*columns, console=errors, transient=True, auto_refresh=False, disable=not errors.is_terminal)


def _timed_ticks(step: Callable[[], None], ticks: int) -> np.ndarray:
    """The seconds that each tick took. There are fewer if Ctrl-C is pressed."""
    seconds = array("d")
    with _deferred_interrupt() as interrupted, _tick_bar("Running") as bar:
        task, drawn = bar.add_task("", total=ticks), 0.0
        while len(seconds) < ticks and not interrupted.is_set():
            before = time.perf_counter()
            step()
            after = time.perf_counter()
            seconds.append(after - before)
            if after - drawn > REDRAW_SECONDS:
                bar.update(task, completed=len(seconds), refresh=True)
                drawn = after
    return np.asarray(seconds)


@contextmanager
def _deferred_interrupt() -> Iterator[Event]:
    """Ctrl-C sets the event and raises nothing, so that the tick in hand is finished."""
    interrupted = Event()
    previous = signal.signal(signal.SIGINT, lambda *_: interrupted.set())
    try:
        yield interrupted
    finally:
        signal.signal(signal.SIGINT, previous)


def _modes(agents: Crowd) -> dict[str, int]:
    modes = agents.mode
    return {mode.value: int((modes == mode.value).sum()) for mode in Mode}


def _per_tick(seconds: dict[str, float], ticks: int) -> dict[str, float]:
    return {name: 1000 * total / max(ticks, 1) for name, total in seconds.items()}
