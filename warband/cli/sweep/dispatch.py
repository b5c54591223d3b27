"""Assigning runs to the workers of a Dask cluster, and requeueing those of a worker that dies.

Dask blames a worker's death on every task that it had sent there, begun or not, and waits for ever for new workers.
So the queue is kept here, and a run is sent to a named worker only when that has a thread free for it.
"""

import asyncio
import time
from collections import Counter, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeAlias, TypeVar
from uuid import uuid4

from distributed import Future, KilledWorker

from warband.cli.sweep.grid import RunResult, SweepRun, try_execute_run
from warband.cli.sweep.installation import INSTALL_HINT, find_installation_error
from warband.cli.terminal import print_warning
from warband.errors import NetworkError

MAX_DEATHS = 4  # of workers that were doing one run and no other
MAX_PLACEHOLDERS = 1000
POLL_SECONDS = 0.25
MIN_REPLY_SECONDS = 10  # that the scheduler is given to answer
RESUME_HINT = "Give the same command again to resume."

DaskClient: TypeAlias = Any  # an asynchronous `distributed.Client`, whose methods are mostly unannotated

Argument = TypeVar("Argument")
Result = TypeVar("Result")


@dataclass
class _Worker:
    address: str
    threads: int
    check: asyncio.Task[str | None] | None  # of its installation, until that is known
    installation_error: str | None = None
    runs: dict[asyncio.Task[RunResult], SweepRun] = field(default_factory=dict)

    @property
    def is_ready(self) -> bool:
        return self.check is None and self.installation_error is None

    @property
    def tasks(self) -> list[asyncio.Task[object]]:
        return [self.check] if self.check else list(self.runs)


class Dispatcher:
    """The queue of runs, and their assignment to workers.

    `on_result` is called once for each run, as it ends. `wait` is the seconds to go on with no worker ready.
    """

    def __init__(
        self,
        client: DaskClient,
        runs: Sequence[SweepRun],
        on_result: Callable[[SweepRun, RunResult], None],
        wait: float,
    ) -> None:
        self._client = client
        self._on_result = on_result
        self._wait = wait
        self._queue = deque(runs)
        self._workers: dict[str, _Worker] = {}
        self._deaths: Counter[str] = Counter()  # by name; a run that is in here gets a worker to itself
        self._ready_at = time.monotonic()  # when a worker was last ready, or else the start
        self._has_had_worker = False
        self._placeholders: list[Future[int]] = []

    async def run(self) -> None:
        """Execute every run. Raises `NetworkError` if there are no workers, or one of `SCHEDULER_LOST_ERRORS`."""
        self._placeholders = [self._placeholder() for _ in range(min(len(self._queue), MAX_PLACEHOLDERS))]
        next_poll = 0.0
        try:
            while self._queue or any(worker.runs for worker in self._workers.values()):
                if (own_task := asyncio.current_task()) and own_task.cancelling():
                    raise asyncio.CancelledError  # Ctrl-C came within a call of Dask's that swallowed it
                if time.monotonic() >= next_poll:
                    await self._poll_workers()
                    next_poll = time.monotonic() + POLL_SECONDS
                for worker in self._workers.values():
                    self._assign(worker)
                del self._placeholders[len(self._queue) :]
                if tasks := self._tasks():
                    await asyncio.wait(tasks, timeout=POLL_SECONDS, return_when=asyncio.FIRST_COMPLETED)
                else:
                    await asyncio.sleep(POLL_SECONDS)
                self._collect()
        finally:
            self._placeholders.clear()
            for worker in self._workers.values():
                self._report_finished(worker)
            for task in self._tasks():
                _cancel_quietly(task)

    def _tasks(self) -> list[asyncio.Task[object]]:
        return [task for worker in self._workers.values() for task in worker.tasks]

    def _placeholder(self) -> "Future[int]":
        """A task that no worker can take. An adaptive cluster grows only for work that its scheduler can see."""
        key = f"{try_execute_run.__name__}-{uuid4().hex}"
        future: Future[int] = self._client.submit(int, key=key, resources={"warband-placeholder": 1})
        return future

    async def _poll_workers(self) -> None:
        async with asyncio.timeout(max(self._wait, MIN_REPLY_SECONDS)):
            identity = await self._client.scheduler.identity(n_workers=-1)
        if self._client.status != "running":
            raise ConnectionError("the connection closed")
        present = {address: each["nthreads"] for address, each in identity["workers"].items() if _is_working(each)}
        lost = [worker for address, worker in self._workers.items() if address not in present]
        for worker in lost:
            self._remove_worker(worker)
        for address in present.keys() - self._workers.keys():
            check = asyncio.create_task(find_installation_error(partial(self._call, address)))
            self._workers[address] = _Worker(address, present[address], check)
        self._require_workers(has_lost_one=bool(lost))

    def _require_workers(self, has_lost_one: bool) -> None:
        workers = list(self._workers.values())
        if any(worker.is_ready for worker in workers):
            self._ready_at = time.monotonic()
            return
        has_timed_out = time.monotonic() - self._ready_at > self._wait
        if (
            workers
            and all(worker.installation_error for worker in workers)
            and (has_timed_out or not self._has_had_worker)
        ):
            raise NetworkError(
                f"No worker can do the runs: {workers[0].address} {workers[0].installation_error}. {INSTALL_HINT}"
            )
        # One that has yet to answer may be busy with other people's tasks. It is waited for, unless such workers die.
        if has_timed_out and (has_lost_one or not workers):
            raise NetworkError(
                f"No worker has been ready for {self._wait:g} s: they have died, or have not started. "
                f"{RESUME_HINT} --wait gives them longer."
            )

    def _assign(self, worker: _Worker) -> None:
        while self._queue and worker.is_ready and len(worker.runs) < worker.threads:
            if worker.runs and any(run.name in self._deaths for run in (self._queue[0], *worker.runs.values())):
                return
            run = self._queue.popleft()
            worker.runs[asyncio.create_task(self._call(worker.address, try_execute_run, run))] = run

    async def _call(self, address: str, function: Callable[[Argument], Result], argument: Argument) -> Result:
        future = self._client.submit(function, argument, workers=[address], allow_other_workers=False, pure=False)
        # Dask fetches results in batches, and cancelling one fetch cancels its batch. So only the wait is cancelled.
        fetch: asyncio.Future[Result] = asyncio.ensure_future(future)
        fetch.add_done_callback(_cancel_quietly)
        try:
            await asyncio.wait([fetch])
            return fetch.result()
        finally:
            future.release()

    def _collect(self) -> None:
        for worker in list(self._workers.values()):
            self._report_finished(worker)
            try:
                if worker.check and worker.check.done():
                    self._finish_check(worker, worker.check.result())
                for task in worker.runs:
                    if task.done():
                        task.result()
            except KilledWorker:  # it came back at the same address, and died again
                self._remove_worker(worker)

    def _finish_check(self, worker: _Worker, installation_error: str | None) -> None:
        worker.check = None
        worker.installation_error = installation_error
        if installation_error:
            print_warning(f"The worker {worker.address} {installation_error}. It gets no runs.")
        else:
            self._has_had_worker = True
            self._ready_at = time.monotonic()

    def _report_finished(self, worker: _Worker) -> None:
        for task in list(worker.runs):
            if task.done() and not task.cancelled() and task.exception() is None:
                self._on_result(worker.runs.pop(task), task.result())

    def _remove_worker(self, worker: _Worker) -> None:
        self._report_finished(worker)
        del self._workers[worker.address]
        for task in worker.tasks:
            _cancel_quietly(task)
        for run in worker.runs.values():
            self._deaths[run.name] += 1 if len(worker.runs) == 1 else 0
            if self._deaths[run.name] < MAX_DEATHS:
                self._queue.append(run)  # at the back, so that unrelated deaths are spread over the runs
            else:
                self._on_result(run, f"{MAX_DEATHS} workers died doing it. It may need more memory than they have.")


def _is_working(worker: dict[str, Any]) -> bool:
    """Whether a worker counts as present. One that is paused or retiring only finishes what it has begun."""
    return bool(worker["status"] == "running" or worker["metrics"].get("task_counts", {}).get("executing"))


def _cancel_quietly(task: asyncio.Future[Result]) -> None:
    if not task.cancel() and not task.cancelled():
        task.exception()  # or asyncio logs that it was never retrieved
