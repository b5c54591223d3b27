"""Executing runs on Dask: on a given cluster, or on local processes that listen on the loopback address only."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Coroutine, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, suppress
from tempfile import TemporaryDirectory
from threading import Event

from distributed import Client, Scheduler
from distributed.utils import silence_logging_cmgr

from warband.cli.running import deferred_interrupt
from warband.cli.sweep.dispatch import RESUME_HINT, DaskClient, Dispatcher
from warband.cli.sweep.grid import RunResult, SweepRun
from warband.cli.sweep.installation import INSTALL_HINT, SCHEDULER_LOST_ERRORS, find_installation_error
from warband.cli.sweep.local_workers import LOOPBACK, keep_worker_running
from warband.cli.sweep.processors import usable_processors
from warband.cli.terminal import print_warning
from warband.errors import NetworkError

CONNECT_SECONDS = 10
CLOSE_SECONDS = 3
IMPORT_SECONDS = 60  # for a scheduler to import Warband
# Dask leaves most of its API unannotated, so these are called through untyped names.
_untyped_client: Callable[..., DaskClient] = Client
_untyped_scheduler: Callable[..., AbstractAsyncContextManager[Scheduler]] = Scheduler


def execute_all(
    runs: Sequence[SweepRun],
    on_result: Callable[[SweepRun, RunResult], None],
    scheduler: str | None,
    workers: int | None,
    wait: float,
) -> None:
    """Execute the runs, and call `on_result` as each ends. Ctrl-C is raised only after the workers are released."""
    with deferred_interrupt() as interrupted, silence_logging_cmgr(logging.CRITICAL):
        asyncio.run(_run_until_interrupted(interrupted, _execute_all(runs, on_result, scheduler, workers, wait)))
    if interrupted.is_set():
        raise KeyboardInterrupt


async def _run_until_interrupted(interrupted: Event, work: Coroutine[object, None, None]) -> None:
    """Await `work`, and cancel it on Ctrl-C: only once, so that a second Ctrl-C does not break off the clean-up."""
    task = asyncio.create_task(work)
    while not task.done():
        if interrupted.is_set() and not task.cancelling():
            task.cancel()
        await asyncio.wait([task], timeout=0.1)
    if not task.cancelled():
        task.result()
    elif not interrupted.is_set():
        raise NetworkError(f"The connection to the Dask scheduler was lost. {RESUME_HINT}")


async def _execute_all(
    runs: Sequence[SweepRun],
    on_result: Callable[[SweepRun, RunResult], None],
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
            await Dispatcher(client, runs, on_result, wait).run()
        except NetworkError:  # an OSError too
            raise
        except SCHEDULER_LOST_ERRORS:
            raise NetworkError(
                f"The Dask scheduler at {address} was lost, or no longer answers. {RESUME_HINT}"
            ) from None


async def _check_scheduler(client: DaskClient, address: str, wait: float) -> None:
    async with asyncio.timeout(IMPORT_SECONDS):
        if problem := await find_installation_error(client.run_on_scheduler):
            raise NetworkError(f"The Dask scheduler at {address} {problem}. {INSTALL_HINT}")
        if not await client.nthreads():
            print_warning(f"The cluster has no workers yet. The sweep will wait {wait:g} s for one.")


@asynccontextmanager
async def _connect(address: str) -> AsyncIterator[DaskClient]:
    async with AsyncExitStack() as stack:
        try:
            client = _untyped_client(address, timeout=CONNECT_SECONDS, asynchronous=True, set_as_default=False)
            stack.push_async_callback(_close, client)
            await asyncio.wait_for(client, 2 * CONNECT_SECONDS)
        except (OSError, ValueError) as error:
            reason = str(error) or "timed out"
            raise NetworkError(f"No Dask scheduler answers at {address}: {reason}. Check its address.") from None
        yield client


async def _close(client: DaskClient) -> None:
    with suppress(OSError):
        await asyncio.wait_for(client.close(), CLOSE_SECONDS)


@asynccontextmanager
async def _local_cluster(workers: int) -> AsyncIterator[str]:
    # With no dashboard it still serves its health routes, by default on port 8787 of every address.
    starting = _untyped_scheduler(host=LOOPBACK, port=0, dashboard=False, dashboard_address=f"{LOOPBACK}:0")
    async with starting as scheduler:
        with TemporaryDirectory(prefix="warband-sweep-", ignore_cleanup_errors=True) as scratch:
            supervisors = [asyncio.create_task(keep_worker_running(scheduler.address, scratch)) for _ in range(workers)]
            try:
                yield scheduler.address
            finally:
                for supervisor in supervisors:
                    supervisor.cancel()
                await asyncio.wait(supervisors)
