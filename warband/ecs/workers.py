"""The job system's worker threads. They sleep between runs, and claim lanes in compiled code during one."""

import os
import weakref
from collections.abc import Callable
from queue import SimpleQueue
from threading import Thread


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
