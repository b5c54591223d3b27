import csv
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from time import sleep

import pytest
from PIL import Image

import warband as wb

cluster = pytest.importorskip("warband.cli.sweep.cluster")

SCENE = """
features = ["navigation"]
stop.finished = true
level.boxes = [[[0, 0, -1], [20, 10, 0]]]
groups = [{ start = [[0, 0, 0], [5, 10, 0]], goals = [{ box = [[18, 0, 0], [20, 10, 2]] }] }]
"""
SWEEP = "sweep scene.toml --set agents=4,8 --set groups.0.goals.0.speed=2,4.5 --seeds 2 --out out"


@pytest.fixture(autouse=True)
def scene(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("scene.toml").write_text(SCENE)


@pytest.fixture(scope="module")
def two_workers():
    with cluster.connect(None, 2, 2) as client:
        yield client


def table():
    return list(csv.DictReader(Path("out/sweep.csv").read_text().splitlines()))


def assert_same_as_here(rows, count):
    assert len(rows) == count
    for row in rows:
        changes = {key: float(row[key]) for key in list(row)[: list(row).index("seed") + 1]}
        scenario = wb.Scenario.load("scene.toml", changes=changes)
        sim = scenario.start()
        while not scenario.stop_reason(sim):
            sim.step()
        assert (row["checksum"], float(row["simulated_s"])) == (sim.checksum(), pytest.approx(sim.tick / 60, abs=1e-3))


def test_a_grid_on_two_workers_and_only_what_is_missing_is_run_again(warband, two_workers):
    line = f"{SWEEP} --scheduler {two_workers.scheduler.address}"
    assert all(address.startswith("tcp://127.0.0.1:") for address in two_workers.nthreads())
    assert warband(line)[0] == 0
    assert_same_as_here(first := table(), 8)
    assert len({row["checksum"] for row in first}) == 8
    assert Image.open("out/sweep.png").width > 1000

    lost, damaged, *_ = Path("out/runs").iterdir()
    lost.unlink()
    damaged.write_text("{")
    assert "8 runs, of which 6 are done" in warband(line)[2]
    assert [row["checksum"] for row in table()] == [row["checksum"] for row in first]

    Path("scene.toml").write_text(f"ticks = 10\n{SCENE}")
    assert "4 runs, of which 0 are done" in warband(line.replace("--seeds 2", ""))[2]


def test_a_run_that_fails_is_a_row_with_its_reason(warband, two_workers):
    code, _, errors = warband(
        f"sweep scene.toml --set agents=4,900 --out out --scheduler {two_workers.scheduler.address}"
    )
    assert (code, "agents=900" in errors) == (1, True)
    assert ["standing room" in row["error"] for row in table()] == [False, True]


def test_a_killed_worker_changes_no_checksum(warband, two_workers):
    pids = two_workers.run(os.getpid)

    def kill_one_at_work():
        for _ in range(5000):
            if busy := [address for address, tasks in two_workers.processing().items() if tasks]:
                os.kill(pids[busy[0]], signal.SIGKILL)
                break
            sleep(0.01)

    with ThreadPoolExecutor() as pool:
        pool.submit(kill_one_at_work)
        assert warband(f"{SWEEP} --scheduler {two_workers.scheduler.address}")[0] == 0
    assert set(pids) - set(two_workers.nthreads())
    assert_same_as_here(table(), 8)


def test_a_sweep_on_its_own_workers_resumes_after_ctrl_c(warband):
    line = "sweep scene.toml --set agents=6 --seeds 5 --workers 1 --out out"
    with subprocess.Popen(
        [sys.executable, "-m", "warband", *line.split()],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits it ignored
    ) as child:
        next(said for said in child.stderr if said.startswith("1 of 5"))
        child.send_signal(signal.SIGINT)
        assert "Traceback" not in child.stderr.read()
    assert child.returncode == 130
    done = len(list(Path("out/runs").glob("*.json")))
    code, _, errors = warband(line)
    assert (code, 0 < done < 5, f"of which {done} are done" in errors) == (0, True, True)
    assert_same_as_here(table(), 5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--set agent=1,2", "Did you mean 'agents'?"),
        ("--set agents=1,many", 'agents = "many"'),
        ("--set agents", "needs a key and values"),
        ("--set agents=1 --set agents=2", "given twice"),
        ("--seeds 1000000", "the limit is 100,000"),
        ("--plot kills", "Did you mean 'kill'?"),
        ("--out scene.toml", "cannot be written to"),
    ],
)
def test_bad_sweeps_are_refused_before_any_run(warband, options, message):
    code, _, errors = warband(f"sweep scene.toml {options}")
    assert (code, message in errors, Path("sweep").exists()) == (2, True, False)


def test_a_missing_extra_is_one_line(run_python):
    said = run_python("""
        import sys
        from warband.cli import main

        sys.modules["distributed"], sys.argv[1:], sys.stderr = None, ["sweep", "battle"], sys.stdout
        try:
            main()
        except SystemExit:
            pass
    """)
    assert said == "Error: A sweep needs distributed. Install it with: pip install 'warband[sweep]'\n"
