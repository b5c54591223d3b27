"""Running a scenario tick by tick, and collecting its statistics."""

import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from threading import Event, current_thread, main_thread

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

from warband.cli.roster import Roster
from warband.cli.terminal import console
from warband.cli.tick_times import TickTimes
from warband.components.movement import Mode
from warband.simulation.characters import Crowd
from warband.simulation.feature import Feature
from warband.simulation.saves.loading import checked_options
from warband.simulation.saves.recording import Recorder
from warband.simulation.saves.replaying import replay
from warband.simulation.scenarios import Scenario
from warband.simulation.scenarios.measures import MeasureResult
from warband.simulation.scenarios.script import count_unreachable, evacuation_seconds
from warband.simulation.simulation import Simulation

REDRAW_SECONDS = 0.1

TickCallback = Callable[[float], None]


@dataclass(frozen=True)
class RunStatistics:
    """What `--json` prints. `alive` and `modes` count the scenario's agents, and not their mounts."""

    scenario: str
    agents: int
    ticks: int
    tick_rate: int
    threads: int
    seed: int
    interrupted: bool
    stopped_by: str
    level_area_m2: float
    alive: int
    modes: dict[str, int]
    startup_s: float
    tick_ms: dict[str, float]
    stage_ms: dict[str, float]
    system_ms: dict[str, float]
    events: dict[str, int]
    evacuation_s: float | None
    with_no_way: int
    measures: dict[str, MeasureResult]
    checksum: str


def run(
    sim: Simulation,
    scenario: Scenario,
    threads: int,
    started: float,
    record: Path | None = None,
    check_rewind: bool = False,
    on_tick: TickCallback | None = None,
) -> RunStatistics:
    """Run with a progress bar, until the scenario stops or Ctrl-C. `on_tick` is given the seconds of each tick."""
    roster = Roster(sim)
    startup = time.perf_counter() - started
    with (
        Recorder(sim, record, tracks_inputs=False) if record else nullcontext(),
        deferred_interrupt() as interrupted,
        _progress_bar("Running") as bar,
    ):
        task = bar.add_task("", total=scenario.settings.ticks)
        last_redraw = 0.0
        times = TickTimes()
        for seconds in timed_ticks(sim, scenario, sim.check_rewind if check_rewind else sim.step):
            times.add(seconds)
            if on_tick:
                on_tick(seconds)
            if (now := time.perf_counter()) - last_redraw > REDRAW_SECONDS:
                bar.update(task, completed=times.count, refresh=True)
                last_redraw = now
            if interrupted.is_set():
                break
    return collect_statistics(sim, scenario, roster, threads, startup, times)


def timed_ticks(sim: Simulation, scenario: Scenario, step: Callable[[], None]) -> Iterator[float]:
    """Step until the scenario stops, yielding the seconds of each tick. Time between ticks is not counted."""
    while not scenario.stop_reason(sim):
        before = time.perf_counter()
        step()
        yield time.perf_counter() - before


def collect_statistics(
    sim: Simulation,
    scenario: Scenario,
    roster: Roster,
    threads: int,
    startup: float,
    times: TickTimes,
) -> RunStatistics:
    settings = scenario.settings
    ticks = times.count
    reason = scenario.stop_reason(sim)
    agents = sim.crowd(roster.present()[1])
    return RunStatistics(
        scenario=scenario.path.stem,
        agents=settings.agents,
        ticks=ticks,
        tick_rate=settings.tick_rate,
        threads=threads,
        seed=settings.seed,
        interrupted=reason is None,
        stopped_by=reason or "interrupt",
        level_area_m2=float(sim.level.footprint_area),
        alive=int(agents.alive.sum()),
        modes=_count_modes(agents),
        startup_s=startup,
        tick_ms={
            "mean": times.mean(),
            "p50": times.percentile(50),
            "p99": times.percentile(99),
            "max": times.percentile(100),
        },
        stage_ms=_per_tick(sim.stage_timings(), ticks),
        system_ms=_per_tick(sim.timings(), ticks),
        events=sim.event_counts(),
        evacuation_s=evacuation_seconds(settings, sim),
        with_no_way=count_unreachable(settings, sim),
        measures=scenario.measures(sim),
        checksum=sim.checksum(),
    )


def replay_file(path: Path, features: list[Feature], threads: int, verify: bool) -> Simulation:
    with _progress_bar("Replaying") as bar:
        task = bar.add_task("", total=None)
        return replay(
            path,
            checked_options(features, threads=threads),
            lambda done, total: bar.update(task, completed=done, total=total, refresh=True),
            verify=verify,
        )


def _progress_bar(label: str) -> Progress:
    """A progress bar that is redrawn only between ticks, so that no thread of its own takes time from them."""
    stderr = console(stderr=True)
    columns = (label, BarColumn(), MofNCompleteColumn(), "ticks", TimeRemainingColumn())
    return Progress(*columns, console=stderr, transient=True, auto_refresh=False, disable=not stderr.is_terminal)


@contextmanager
def deferred_interrupt() -> Iterator[Event]:
    """Make Ctrl-C set an event and raise nothing, so that the work in progress is finished."""
    interrupted = Event()
    if current_thread() is not main_thread():  # only the main thread gets signals
        yield interrupted
        return
    previous = signal.signal(signal.SIGINT, lambda *_: interrupted.set())
    try:
        yield interrupted
    finally:
        signal.signal(signal.SIGINT, previous)


def _count_modes(agents: Crowd) -> dict[str, int]:
    modes = agents.mode
    return {mode.value: int((modes == mode.value).sum()) for mode in Mode}


def _per_tick(seconds: dict[str, float], ticks: int) -> dict[str, float]:
    return {name: 1000 * total / max(ticks, 1) for name, total in seconds.items()}
