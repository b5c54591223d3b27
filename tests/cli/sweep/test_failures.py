"""Sweeps whose workers, scheduler or own process die, with real processes."""

import os
import signal
import socket
import time
from pathlib import Path

import psutil
import pytest
from distributed import Client, LocalCluster

import warband as wb

TIMEOUT_SECONDS = 240  # enough for compiling; past it the sweep has hung
LACKS_WARBAND = "import sys; sys.modules['warband'] = None"
LACKS_PYDANTIC = "import sys; sys.modules['pydantic'] = None"
OTHER_RELEASE = "import warband; warband.__version__ = '0.0.7'"


def at_start(action):
    """Start-up code for child workers. `count` is how many have started, this one included."""
    return f"""
import os, sys, time
if "--multiprocessing-fork" in sys.orig_argv:
    with open("starts", "a") as file:
        file.write(".")
    count = os.path.getsize("starts")
    {action}
"""


def at_run(action, seeds):
    """Start-up code that logs the seed of each run as it begins, and runs `action` for those in `seeds`."""
    return f"""
import os, sys, threading, time
def watch(frame, event, _):
    if event == "call" and frame.f_code.co_name == "execute_run":
        seed = frame.f_locals["run"].seed
        with open("begun", "a") as file:
            file.write(f"{{seed}} ")
        if seed in {seeds}:
            {action}
threading.settrace(watch)
"""


def started_seeds():
    return [int(seed) for seed in Path("begun").read_text().split()] if Path("begun").exists() else []


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def wait_for_exit(sweep):
    """The exit code and standard error, which closes only once every worker has exited too."""
    errors = sweep.communicate(timeout=TIMEOUT_SECONDS)[1]
    assert "Traceback" not in errors, errors
    return sweep.returncode, errors


def workers_of(sweep):
    return [child for child in psutil.Process(sweep.pid).children() if "--multiprocessing-fork" in child.cmdline()]


def saved_run_count():
    return len(list(Path("out/runs").glob("*.json")))


def test_a_run_that_kills_its_worker_fails_alone(processes, table):
    sweep = processes.sweep("--set agents=4 --seeds 5 --workers 1", at_run("os._exit(9)", [2]))
    assert wait_for_exit(sweep)[0] == 1
    assert [(row["seed"], row["error"][:14]) for row in table() if row["error"]] == [("2", "4 workers died")]
    assert sorted(started_seeds()) == [1, 2, 2, 2, 2, 3, 4, 5]


@pytest.mark.parametrize("same_address", [False, True])
def test_it_fails_alone_on_a_worker_of_several_threads(processes, table, same_address):
    _, address = processes.scheduler()
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1] if same_address else 0
    processes.worker(address, f"--nthreads 3 --worker-port {port}", at_run("os._exit(9)", [2]))
    assert wait_for_exit(processes.sweep(f"--set agents=4 --seeds 4 --scheduler {address}"))[0] == 1
    assert [row["seed"] for row in table() if row["error"]] == ["2"]


def test_a_run_that_raises_fails_alone(processes, table):
    sweep = processes.sweep("--set agents=4 --seeds 2 --workers 1", at_run("raise KeyError('odd')", [1]))
    assert wait_for_exit(sweep)[0] == 1
    assert [row["error"] for row in table()] == ["KeyError: 'odd'", ""]


def test_killing_every_worker_again_and_again_changes_no_checksum(processes, assert_matches_local_runs):
    hold = at_run("while not os.path.exists('go'): time.sleep(0.05)", range(9))
    sweep = processes.sweep("--set agents=4 --seeds 4 --workers 2", hold)
    for count in (2, 4, 6):
        wait_until(lambda count=count: len(started_seeds()) >= count)
        for process in (psutil.Process(sweep.pid), *workers_of(sweep)):
            assert {each.laddr.ip for each in process.net_connections()} == {"127.0.0.1"}
        for worker in workers_of(sweep):
            worker.kill()
    Path("go").touch()
    assert wait_for_exit(sweep)[0] == 0
    assert_matches_local_runs(4)


def test_workers_that_die_while_starting_or_are_slow_to_start_are_waited_for(processes, assert_matches_local_runs):
    site = at_start("os._exit(9) if count < 4 else time.sleep(2)")
    assert wait_for_exit(processes.sweep("--set agents=4 --workers 1", site))[0] == 0
    assert_matches_local_runs(1)


@pytest.mark.parametrize("action", ["os._exit(9)", "time.sleep(999)"])
def test_workers_that_never_start_end_the_sweep(processes, action):
    code, errors = wait_for_exit(processes.sweep("--workers 1 --wait 1", at_start(action)))
    assert (code, "No worker has been ready for 1 s" in errors) == (2, True)


def test_the_number_of_workers_follows_the_affinity(processes):
    one_processor = "import os; os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})"
    if not hasattr(os, "sched_setaffinity"):
        pytest.skip("this system sets no affinity")
    assert wait_for_exit(processes.sweep("--seeds 4 --wait 2", one_processor + at_start("time.sleep(999)")))[0] == 2
    assert Path("starts").read_text() == "."


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_sweep_that_is_stopped_leaves_no_worker_and_resumes(processes, table, assert_matches_local_runs, how):
    options = "--set agents=6 --seeds 4 --workers 1"
    sweep = processes.sweep(options, at_run("time.sleep(999)", [3]))
    wait_until(lambda: 3 in started_seeds())
    if how == signal.SIGINT:
        os.killpg(sweep.pid, how)  # as a terminal does
        assert (wait_for_exit(sweep)[0], len(table())) == (130, 2)
    else:
        sweep.kill()
        wait_for_exit(sweep)
    code, errors = wait_for_exit(processes.sweep(options))
    assert (code, "of which 2 are done" in errors) == (0, True)
    assert_matches_local_runs(4)


@pytest.mark.parametrize("pause", [0.02, 0.15])  # while the sweep stops; while Python shuts down
def test_ctrl_c_twice_while_the_workers_start(processes, pause):
    sweep = processes.sweep("--workers 1", at_start("time.sleep(999)"))
    wait_until(Path("starts").exists)
    for _ in range(2):
        os.killpg(sweep.pid, signal.SIGINT)
        time.sleep(pause)
    assert wait_for_exit(sweep)[0] == 130


def test_an_address_that_is_no_scheduler(processes):
    code, errors = wait_for_exit(processes.sweep("--scheduler nonsense://127.0.0.1:1"))
    assert (code, "Check its address" in errors.splitlines()[-1]) == (2, True)


def test_a_scheduler_with_no_workers(processes, warband):
    code, _, errors = warband(f"sweep scene.toml --wait 1 --scheduler {processes.scheduler()[1]}")
    assert (code, "no workers yet" in errors, "No worker has been ready" in errors) == (2, True, True)


@pytest.mark.parametrize(
    ("victim", "how", "message"),
    [
        ("worker", signal.SIGKILL, "No worker has been ready"),
        ("scheduler", signal.SIGKILL, "was lost"),
        ("scheduler", signal.SIGSTOP, "no longer answers"),
    ],
)
def test_a_cluster_that_is_lost_ends_the_sweep_with_what_was_done(processes, table, victim, how, message):
    scheduler, address = processes.scheduler()
    worker = processes.worker(address, site=at_run("time.sleep(999)", [2]))
    with Client(address) as client:
        client.wait_for_workers(1, TIMEOUT_SECONDS)
    sweep = processes.sweep(f"--set agents=4 --seeds 3 --wait 1 --scheduler {address}")
    wait_until(lambda: 2 in started_seeds())
    {"worker": worker, "scheduler": scheduler}[victim].send_signal(how)
    code, errors = wait_for_exit(sweep)
    assert (code, message in errors, saved_run_count(), len(table())) == (2, True, 1, 1), errors


@pytest.mark.parametrize("where", ["scheduler", "worker"])
@pytest.mark.parametrize(
    ("site", "message"),
    [(LACKS_WARBAND, "lacks Warband"), (LACKS_PYDANTIC, "pydantic"), (OTHER_RELEASE, "has Warband 0.0.7")],
)
def test_a_cluster_without_this_release_is_told_what_to_install(processes, warband, where, site, message):
    _, address = processes.scheduler(site if where == "scheduler" else "")
    if where == "worker":
        processes.worker(address, site=site)
    code, _, errors = warband(f"sweep scene.toml --scheduler {address}")
    last = errors.splitlines()[-1]
    remedy = f'release {wb.__version__}, with: pip install ".[sweep]"'
    assert (code, where in last, message in last, remedy in last) == (2, True, True, True), errors


def test_a_worker_without_warband_or_paused_for_memory_is_passed_over(processes, warband, assert_matches_local_runs):
    _, address = processes.scheduler()
    processes.worker(address, site=LACKS_WARBAND)
    processes.worker(address, "--no-nanny --nthreads 1 --memory-limit 1MB")
    processes.worker(address)
    with Client(address) as client:
        wait_until(lambda: len(client.nthreads()) == 3)
    code, _, errors = warband(f"sweep scene.toml --set agents=4 --seeds 3 --out out --scheduler {address}")
    assert (code, "It gets no runs" in errors) == (0, True)
    assert_matches_local_runs(3)


def test_an_adaptive_cluster_grows_for_the_sweep(processes, assert_matches_local_runs):
    loopback = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with LocalCluster(n_workers=0, threads_per_worker=1, processes=True, **loopback) as cluster:
        cluster.adapt(minimum=0, maximum=1, interval="100ms")
        sweep = processes.sweep(f"--set agents=4 --seeds 2 --scheduler {cluster.scheduler_address}")
        assert wait_for_exit(sweep)[0] == 0
    assert_matches_local_runs(2)
