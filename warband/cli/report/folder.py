"""The folder of `--out`."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import TextIO

from warband.cli import output
from warband.cli.picture import draw
from warband.cli.report.history import History
from warband.cli.report.logs import TickLog, TrajectoryLog
from warband.cli.report.page import page
from warband.cli.running import Figures
from warband.cli.terminal import say
from warband.cli.tick_times import TickTimes
from warband.simulation.scenario_file import ScenarioFile
from warband.simulation.simulation import Simulation


class Folder:
    """Call it after each tick, and then `finish`. A failure to write is kept until then, so that the run goes on."""

    def __init__(self, path: Path, sim: Simulation, settings: ScenarioFile, trajectories: int | None) -> None:
        self._path, self._sim, self._description = path, sim, settings.description
        self._history, self._times = History(sim, settings.ticks), TickTimes()
        self._open = ExitStack()
        self._failure: OSError | None = None
        self._logs: list[Callable[[float], None]] = []
        try:
            path.mkdir(parents=True, exist_ok=True)
            self._logs.append(TickLog(sim, self._start(output.TICKS_FILE)))
            if trajectories:
                self._logs.append(TrajectoryLog(sim, self._start(output.TRAJECTORIES_FILE), trajectories))
        except OSError as error:
            raise output.unwritable(path, error) from None

    def __call__(self, seconds: float) -> None:
        self._times.add(seconds)
        self._history(seconds)
        try:
            for log in self._logs:
                log(seconds)
        except OSError as error:
            self._logs, self._failure = [], error

    def finish(self, figures: Figures) -> None:
        self._history.finish()
        report = page(figures, self._description, self._sim.level, self._history, self._times)
        try:
            self._open.close()
            (self._path / output.FIGURES_FILE).write_text(output.as_json(figures) + "\n", encoding="utf-8")
            (self._path / output.REPORT_FILE).write_text(report, encoding="utf-8", errors="replace")
            draw(self._sim, figures).save(self._path / output.PICTURE_FILE)
            if self._failure:
                raise self._failure
        except OSError as error:
            raise output.unwritable(self._path, error) from None
        say(f"Wrote {self._path / output.REPORT_FILE}, and the files beside it")

    def _start(self, name: str) -> TextIO:
        return self._open.enter_context((self._path / name).open("w", encoding="utf-8", newline=""))
