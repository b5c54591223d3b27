"""Runs the back end's jobs on the other cores, while this process translates the next function.

Workers are processes, as llvmlite lets one thread at a time into LLVM. They are only a help: whoever waits for a job
runs what no worker has taken, so all is compiled where none can start, as in a frozen game.
"""

import os
import subprocess
import sys
import threading
from collections import deque
from contextlib import suppress

import llvmlite.binding as llvm

from warband.kernel import backend
from warband.kernel.backend import BackendJob, BackendOutput
from warband.kernel.interrupts import safe_point

_MAX_WORKERS = 4  # the one front end can keep no more busy
_JOBS_FOR_EACH_WORKER = 2  # waiting. Fewer are done before a worker would have started
_IDLE_SECONDS = 1.0  # then a worker ends


class Ticket:
    """A job, and its output once it is done."""

    def __init__(self, job: BackendJob) -> None:
        self.job = job
        self.output: BackendOutput | None = None


class CompilePool:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._queue: deque[Ticket] = deque()
        self._workers = 0
        # One more than the spare cores, as each waits between its jobs for a thread here to get the GIL.
        cores = _usable_cores()
        self._max_workers = min(cores, _MAX_WORKERS) if cores > 1 and not getattr(sys, "frozen", False) else 0
        self._taken: set[Ticket] = set()

    def submit(self, job: BackendJob) -> Ticket:
        ticket = Ticket(job)
        with self._changed:
            self._queue.append(ticket)
            if self._workers < min(len(self._queue) // _JOBS_FOR_EACH_WORKER, self._max_workers):
                threading.Thread(target=self._feed_worker, name="warband compiler", daemon=True).start()
                self._workers += 1
            self._changed.notify_all()
        return ticket

    def wait_for(self, ticket: Ticket) -> BackendOutput:
        while ticket.output is None:
            with self._changed:
                self._changed.wait_for(lambda: ticket not in self._taken or self._queue)
                own = self._queue[-1] if ticket in self._taken else ticket
                with suppress(ValueError):  # it has just been done, or an interrupt has cut it short
                    self._queue.remove(own)
            own.output = own.output or backend.run_job(own.job)
            safe_point()
        return ticket.output

    def _feed_worker(self) -> None:
        ticket = None
        try:
            with _start_worker() as worker:
                try:
                    assert worker.stdin
                    assert worker.stdout
                    if backend.receive(worker.stdout) != (llvm.llvm_version_info,):
                        raise OSError("it has another LLVM")
                    while ticket := self._take():
                        backend.send(worker.stdin, ticket.job)
                        ticket.output = BackendOutput(*backend.receive(worker.stdout))
                        self._hand_back(ticket)
                finally:
                    worker.kill()
        except Exception:  # whatever it is, the job is run again by whoever waits for it
            self._max_workers = 0
        finally:
            with self._changed:
                self._workers -= 1
                self._hand_back(ticket)

    def _take(self) -> Ticket | None:
        with self._changed:
            if not self._changed.wait_for(lambda: self._queue, _IDLE_SECONDS):
                return None
            ticket = self._queue.popleft()
            self._taken.add(ticket)
            return ticket

    def _hand_back(self, ticket: Ticket | None) -> None:
        with self._changed:
            self._taken.discard(ticket)
            self._changed.notify_all()


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _start_worker() -> "subprocess.Popen[bytes]":
    return subprocess.Popen(
        [sys.executable or "", "-P", backend.__file__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"PYTHONPATH": os.path.dirname(os.path.dirname(os.path.dirname(llvm.__file__)))},
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )
