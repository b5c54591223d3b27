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

from warband.ecs.scheduling.run_state import BoundSystem, RunContext
from warband.ecs.scheduling.tick_loop import run_job
from warband.kernel import Mut, jit, native
from warband.kernel.primitives import address_of, fetch_add_word, foreign_function, load_word, store_word

if sys.platform == "win32":
    _yield_thread = foreign_function("yield_thread", ctypes.windll.kernel32.SwitchToThread)
else:
    _yield_thread = foreign_function("yield_thread", ctypes.CDLL(None).sched_yield)


def dispatch_jobs(run: Mut[RunContext]) -> None:
    """Offer the present system's jobs to every thread, and return when all are done."""
    system = run.systems[run.position]
    store_word(address_of(run.unfinished_jobs), system.queue_count * system.jobs_per_queue)
    for queue in run.job_queues[: system.queue_count]:
        store_word(address_of(queue), system.jobs_per_queue)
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
        queue = turn if turn < len(run.job_queues) else turn - len(run.job_queues)
        unclaimed = address_of(run.job_queues[queue])
        while load_word(unclaimed) > 0:
            left = fetch_add_word(unclaimed, -1)
            if left > 0:  # the claim holds, and the run cannot move on to another system until this job is finished
                system = run.systems[run.position]
                start = _job_boundary(system, queue, left)
                end = _job_boundary(system, queue, left - 1)
                run_job(system, system.jobs[(queue + 1) * system.jobs_per_queue - left], start, end)
                fetch_add_word(address_of(run.unfinished_jobs), -1)


@jit
def _job_boundary(system: BoundSystem, queue: int, jobs_left: int) -> int:
    """The first row of a job. Each job of a queue is shorter than the last, so that the threads finish together."""
    whole = system.jobs_per_queue * system.jobs_per_queue
    return system.row_count * ((queue + 1) * whole - jobs_left * jobs_left) // (system.queue_count * whole)


class WorkerPool:
    """A pool of threads that is started on first use."""

    def __init__(self, count: int, make_worker_loop: Callable[[int], Callable[[], None]]) -> None:
        """`make_worker_loop` is given a thread's number, from 1."""
        self._count = count
        self._make_worker_loop = make_worker_loop
        self._wake_signals: list[SimpleQueue[object]] = []
        self._process_id = 0

    def wake(self) -> None:
        if self._process_id != os.getpid():  # the first time, and again after a fork, which no thread survives
            self._process_id = os.getpid()
            self._wake_signals[:] = [SimpleQueue() for _ in range(self._count)]
            for number, signal in enumerate(self._wake_signals, 1):
                Thread(
                    target=_worker_main,
                    args=(signal, self._make_worker_loop(number), weakref.ref(self, signal.put)),
                    name="warband worker",
                    daemon=True,
                ).start()
        for signal in self._wake_signals:
            if signal.empty():
                signal.put(True)


def _worker_main(signal: SimpleQueue[object], worker_loop: Callable[[], None], pool: weakref.ref[WorkerPool]) -> None:
    """`pool` puts itself in the queue when the pool is collected. That runs no Python code, so no Ctrl-C is dropped."""
    while signal.get() is not pool:
        worker_loop()
