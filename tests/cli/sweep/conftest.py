import csv
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import warband as wb

pytest.importorskip("distributed")

SCENE = """
features = ["navigation"]
stop.finished = true
level.boxes = [[[0, 0, -1], [20, 10, 0]]]
groups = [{ start = [[0, 0, 0], [5, 10, 0]], goals = [{ box = [[18, 0, 0], [20, 10, 2]] }] }]
"""


@pytest.fixture(autouse=True)
def scene(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("scene.toml").write_text(SCENE)
    return Path("scene.toml")


@pytest.fixture
def table():
    return lambda: list(csv.DictReader(Path("out/sweep.csv").read_text(encoding="utf-8-sig").splitlines()))


@pytest.fixture
def assert_matches_local_runs(table):
    def check(count):
        rows = table()
        assert len(rows) == count
        for row in rows:
            changes = {key: float(row[key]) for key in list(row)[: list(row).index("seed") + 1]}
            scenario = wb.Scenario.load("scene.toml", changes=changes)
            sim = scenario.start()
            while not scenario.stop_reason(sim):
                sim.step()
            assert row["checksum"].removeprefix("'") == sim.checksum()
            assert float(row["simulated_s"]) == pytest.approx(sim.tick / 60, abs=1e-3)

    return check


class Processes:
    """Starts real processes on the loopback address. `site` is code that each, and its children, run at start-up."""

    def __init__(self, folder):
        self.folder = folder
        self.started = []

    def python(self, *arguments, site="", stderr=subprocess.DEVNULL):
        (folder := self.folder / f"site{len(self.started)}").mkdir()
        (folder / "sitecustomize.py").write_text(site)
        path = os.pathsep.join([str(folder), str(Path(wb.__file__).parents[1])])
        self.started.append(
            subprocess.Popen(
                [sys.executable, "-m", *arguments],
                env=os.environ | {"PYTHONPATH": path},
                stdout=subprocess.DEVNULL,
                stderr=stderr,
                text=True,
                start_new_session=True,
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job has it ignored
            )
        )
        return self.started[-1]

    def sweep(self, options, site=""):
        line = f"warband sweep scene.toml --out out {options}"
        return self.python(*line.split(), site=site, stderr=subprocess.PIPE)

    def scheduler(self, site=""):
        file = self.folder / f"scheduler{len(self.started)}.json"
        process = self._dask("scheduler", "--port", "0", "--scheduler-file", str(file), site=site)
        for _ in range(1200):
            try:
                return process, json.loads(file.read_text())["address"]
            except (OSError, ValueError):
                time.sleep(0.1)
        raise TimeoutError("the scheduler did not start")

    def worker(self, address, options="--no-nanny --nthreads 1", site=""):
        return self._dask("worker", address, *options.split(), "--local-directory", str(self.folder), site=site)

    def close(self):
        for process in self.started:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
            process.communicate()

    def _dask(self, kind, *arguments, site):
        loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        return self.python(f"distributed.cli.dask_{kind}", *arguments, *loopback, site=site)


@pytest.fixture
def processes(tmp_path):
    yield (processes := Processes(tmp_path))
    processes.close()


@pytest.fixture(scope="module")
def two_workers(tmp_path_factory):
    """The scheduler's address of a cluster of two workers."""
    processes = Processes(tmp_path_factory.mktemp("cluster"))
    _, address = processes.scheduler()
    processes.worker(address)
    processes.worker(address)
    yield address
    processes.close()
