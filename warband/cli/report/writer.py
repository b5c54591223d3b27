"""Writing the files of `warband run --out`."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import TextIO

from warband.cli import output
from warband.cli.report.history import RunHistory
from warband.cli.report.journeys import Journeys
from warband.cli.report.logs import TickLog, TrajectoryLog
from warband.cli.report.measure_log import MeasureLog
from warband.cli.report.overview_image import render_overview
from warband.cli.report.page import render_page
from warband.cli.report.study import render_study
from warband.cli.running import RunStatistics
from warband.cli.terminal import print_status
from warband.cli.tick_times import TickTimes
from warband.simulation.scenarios.schema import ScenarioFile
from warband.simulation.simulation import Simulation


class ReportWriter:
    """The writer of one run's output folder. Call it after each tick, and then `finish`.

    A failure to write is raised only by `finish`, so that the run goes on.
    """

    def __init__(self, path: Path, sim: Simulation, settings: ScenarioFile, trajectories: int | None) -> None:
        self._path = path
        self._sim = sim
        self._description = settings.description
        self._history = RunHistory(sim, settings.ticks)
        self._journeys = Journeys(sim, settings)
        self._times = TickTimes()
        self._open_files = ExitStack()
        self._failure: OSError | None = None
        self._logs: list[Callable[[float], None]] = []
        try:
            path.mkdir(parents=True, exist_ok=True)
            self._logs.append(TickLog(sim, self._open_file(output.TICKS_FILE)))
            self._measures = MeasureLog(sim, self._open_file(output.MEASURES_FILE))
            self._logs.append(self._measures)
            if trajectories:
                self._logs.append(TrajectoryLog(sim, self._open_file(output.TRAJECTORIES_FILE), trajectories))
        except OSError as error:
            raise output.unwritable_error(path, error) from None

    def __call__(self, seconds: float) -> None:
        self._times.add(seconds)
        self._history(seconds)
        self._journeys(seconds)
        try:
            for log in self._logs:
                log(seconds)
        except OSError as error:
            self._logs = []
            self._failure = error

    def finish(self, stats: RunStatistics) -> None:
        self._history.finish()
        try:
            with self._open_files:
                self._measures.finish()
                self._journeys.write(self._open_file(output.AGENTS_FILE))
            study = render_study(stats, self._journeys, self._measures)
            report = render_page(stats, self._description, self._sim.level, self._history, self._times, study)
            (self._path / output.STATISTICS_FILE).write_text(output.as_json(stats) + "\n", encoding="utf-8")
            (self._path / output.REPORT_FILE).write_text(report, encoding="utf-8", errors="replace")
            render_overview(self._sim, stats).save(self._path / output.PICTURE_FILE)
            if self._failure:
                raise self._failure
        except OSError as error:
            raise output.unwritable_error(self._path, error) from None
        print_status(f"Wrote {self._path / output.REPORT_FILE}, and the files beside it")

    def _open_file(self, name: str) -> TextIO:
        return self._open_files.enter_context((self._path / name).open("w", encoding="utf-8", newline=""))
