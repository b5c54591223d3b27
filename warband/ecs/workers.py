"""The job system's worker threads. They sleep between runs, and claim lanes in compiled code during one."""

import os
import weakref
from collections.abc import Callable
from queue import SimpleQueue
from threading import Thread


class Workers:
    """A pool of threads that is started on first use."""

    def __init__(self, count: int, make_job: Callable[[int], Callable[[], None]]) -> None:
        """`make_job` is given a thread's number, from 1."""
        self._count = count
        self._make_job = make_job
        self._calls: list[SimpleQueue[bool]] = []
        self._process = 0
        weakref.finalize(self, _stop, self._calls)

    def wake(self) -> None:
        if self._process != os.getpid():  # the first time, and again after a fork, which no thread survives
            self._process = os.getpid()
            self._calls[:] = [SimpleQueue() for _ in range(self._count)]
            for number, calls in enumerate(self._calls, 1):
                Thread(target=_serve, args=(calls, self._make_job(number)), name="warband worker", daemon=True).start()
        for calls in self._calls:
            if calls.empty():
                calls.put(True)


def _serve(calls: SimpleQueue[bool], job: Callable[[], None]) -> None:
    while calls.get():
        job()


def _stop(all_calls: list[SimpleQueue[bool]]) -> None:
    for calls in all_calls:
        calls.put(False)
