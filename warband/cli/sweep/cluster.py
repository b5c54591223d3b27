"""Doing runs on Dask: on a given cluster, or on local processes that listen on the loopback address only."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Coroutine, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from tempfile import TemporaryDirectory
from threading import Event
from typing import Any

import distributed
from distributed.utils import silence_logging_cmgr

from warband.cli.running import deferred_interrupt
from warband.cli.sweep.dispatch import RESUME_HINT, Dispatcher
from warband.cli.sweep.grid import RunResult, SweepRun
from warband.cli.sweep.installation import INSTALL_HINT, SCHEDULER_LOST_ERRORS, find_installation_error
from warband.cli.sweep.local_workers import LOOPBACK, keep_worker_running
from warband.cli.sweep.processors import usable_processors
from warband.cli.terminal import print_warning
from warband.errors import NetworkError

CONNECT_SECONDS = 10
CLOSE_SECONDS = 3
IMPORT_SECONDS = 60  # for a scheduler to import Warband
dask: Any = distributed  # much of it is not annotated


def perform_all(
    runs: Sequence[SweepRun],
    report: Callable[[SweepRun, RunResult], None],
    scheduler: str | None,
    workers: int | None,
    wait: float,
) -> None:
    """Calls `report` as each run ends. Ctrl-C is raised only after the workers are let go."""
    with deferred_interrupt() as interrupted, silence_logging_cmgr(logging.CRITICAL):
        asyncio.run(_run_until_interrupted(interrupted, _perform_all(runs, report, scheduler, workers, wait)))
    if interrupted.is_set():
        raise KeyboardInterrupt


async def _run_until_interrupted(interrupted: Event, work: Coroutine[Any, Any, None]) -> None:
    """It is cancelled only once, so that a second Ctrl-C does not break off the clearing up."""
    task = asyncio.create_task(work)
    while not task.done():
        if interrupted.is_set() and not task.cancelling():
            task.cancel()
        await asyncio.wait([task], timeout=0.1)
    if not task.cancelled():
        task.result()
    elif not interrupted.is_set():
        raise NetworkError(f"The connection to the Dask scheduler was lost. {RESUME_HINT}")


async def _perform_all(
    runs: Sequence[SweepRun],
    report: Callable[[SweepRun, RunResult], None],
    scheduler: str | None,
    workers: int | None,
    wait: float,
) -> None:
    async with AsyncExitStack() as stack:
        count = min(workers or usable_processors(), len(runs))
        address = scheduler or await stack.enter_async_context(_local_cluster(count))
        client = await stack.enter_async_context(_connect(address))
        try:
            if scheduler:
                await _check_scheduler(client, address, wait)
            await Dispatcher(client, runs, report, wait).run()
        except NetworkError:  # an OSError too
            raise
        except SCHEDULER_LOST_ERRORS:
            raise NetworkError(
                f"The Dask scheduler at {address} was lost, or no longer answers. {RESUME_HINT}"
            ) from None


async def _check_scheduler(client: Any, address: str, wait: float) -> None:
    async with asyncio.timeout(IMPORT_SECONDS):
        if fault := await find_installation_error(client.run_on_scheduler):
            raise NetworkError(f"The Dask scheduler at {address} {fault}. {INSTALL_HINT}")
        if not await client.nthreads():
            print_warning(f"The cluster has no workers yet. The sweep will wait {wait:g} s for one.")


@asynccontextmanager
async def _connect(address: str) -> AsyncIterator[Any]:
    async with AsyncExitStack() as stack:
        try:
            client = dask.Client(address, timeout=CONNECT_SECONDS, asynchronous=True, set_as_default=False)
            stack.push_async_callback(_close, client)
            await asyncio.wait_for(client, 2 * CONNECT_SECONDS)
        except (OSError, ValueError) as error:
            reason = str(error) or "timed out"
            raise NetworkError(f"No Dask scheduler answers at {address}: {reason}. Check its address.") from None
        yield client


async def _close(client: Any) -> None:
    with suppress(OSError):
        await asyncio.wait_for(client.close(), CLOSE_SECONDS)


@asynccontextmanager
async def _local_cluster(workers: int) -> AsyncIterator[str]:
    # With no dashboard it still serves its health routes, by default on port 8787 of every address.
    async with dask.Scheduler(host=LOOPBACK, port=0, dashboard=False, dashboard_address=f"{LOOPBACK}:0") as scheduler:
        with TemporaryDirectory(prefix="warband-sweep-", ignore_cleanup_errors=True) as scratch:
            keepers = [asyncio.create_task(keep_worker_running(scheduler.address, scratch)) for _ in range(workers)]
            try:
                yield scheduler.address
            finally:
                for keeper in keepers:
                    keeper.cancel()
                await asyncio.wait(keepers)
