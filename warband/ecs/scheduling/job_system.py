"""The job system: it runs the jobs of one system on many threads. A schedule with one thread never compiles it.

Each thread starts on a queue of jobs that lie side by side, and so meets the same rows from system to system. Then it
steals from the other queues. The workers sleep between runs.
"""

import ctypes
import os
import sys
import weakref
from collections.abc import Callable
from queue import SimpleQueue
from threading import Thread

from warband.ecs.scheduling.tick_loop import BoundSystem, RunContext, run_job
from warband.kernel import Mut, jit, native
from warband.kernel.primitives import address_of, fetch_add_word, foreign_function, load_word, store_word

if sys.platform == "win32":
    _yield_thread = foreign_function("yield_thread", ctypes.windll.kernel32.SwitchToThread)
else:
    _yield_thread = foreign_function("yield_thread", ctypes.CDLL(None).sched_yield)


def dispatch_jobs(run: Mut[RunContext]) -> None:
    """Returns when all the lanes of the present step are done."""
    step = run.systems[run.position]
    store_word(address_of(run.unfinished_jobs), step.queue_count * step.jobs_per_queue)
    for share in run.job_queues[: step.queue_count]:
        store_word(address_of(share), step.jobs_per_queue)
    _claim_jobs(run, 0)
    while load_word(address_of(run.unfinished_jobs)) > 0:
        _yield_thread()


@native
def run_worker(run: Mut[RunContext], thread: int) -> None:
    """What a worker thread does for as long as the run lasts."""
    while load_word(address_of(run.threads)) > 1:
        _claim_jobs(run, thread)
        _yield_thread()


@jit
def _claim_jobs(run: Mut[RunContext], thread: int) -> None:
    for turn in range(thread, thread + len(run.job_queues)):
        share = turn if turn < len(run.job_queues) else turn - len(run.job_queues)
        unclaimed = address_of(run.job_queues[share])
        while load_word(unclaimed) > 0:
            left = fetch_add_word(unclaimed, -1)
            if left > 0:  # the claim holds, and the run cannot move on to another step until this lane is finished
                step = run.systems[run.position]
                start, end = _job_boundary(step, share, left), _job_boundary(step, share, left - 1)
                run_job(step, step.jobs[(share + 1) * step.jobs_per_queue - left], start, end)
                fetch_add_word(address_of(run.unfinished_jobs), -1)


@jit
def _job_boundary(step: BoundSystem, share: int, lanes_left: int) -> int:
    """Each lane of a share is shorter than the one before, so that the threads finish together."""
    whole = step.jobs_per_queue * step.jobs_per_queue
    return step.row_count * ((share + 1) * whole - lanes_left * lanes_left) // (step.queue_count * whole)


class WorkerPool:
    """A pool of threads that is started on first use."""

    def __init__(self, count: int, make_job: Callable[[int], Callable[[], None]]) -> None:
        """`make_job` is given a thread's number, from 1."""
        self._count = count
        self._make_worker_loop = make_job
        self._wake_signals: list[SimpleQueue[bool]] = []
        self._process_id = 0
        weakref.finalize(self, _stop_workers, self._wake_signals)

    def wake(self) -> None:
        if self._process_id != os.getpid():  # the first time, and again after a fork, which no thread survives
            self._process_id = os.getpid()
            self._wake_signals[:] = [SimpleQueue() for _ in range(self._count)]
            for number, calls in enumerate(self._wake_signals, 1):
                Thread(
                    target=_worker_main,
                    args=(calls, self._make_worker_loop(number)),
                    name="warband worker",
                    daemon=True,
                ).start()
        for calls in self._wake_signals:
            if calls.empty():
                calls.put(True)


def _worker_main(calls: SimpleQueue[bool], job: Callable[[], None]) -> None:
    while calls.get():
        job()


def _stop_workers(all_calls: list[SimpleQueue[bool]]) -> None:
    for calls in all_calls:
        calls.put(False)
