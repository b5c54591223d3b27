"""Dask workers in child processes, each started again whenever it dies.

Dask's `LocalCluster` is not used: it fails if a worker dies while starting, and drops for good one that takes longer
than `lost-worker-timeout` to come back. This module imports little, as each child imports it before all else.
"""

import asyncio
import logging
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing import resource_tracker
from multiprocessing.process import BaseProcess
from typing import NoReturn

from warband.cli.terminal import print_warning

LOOPBACK = "127.0.0.1"
POLL_SECONDS = 0.5
RETRY_SECONDS = 5


async def keep_worker_running(scheduler: str, scratch: str) -> NoReturn:
    """Start a worker, and restart it when it dies. On cancellation it is killed, as it holds nothing of value."""
    while True:
        process = multiprocessing.get_context("spawn").Process(
            target=_worker_main, args=(scheduler, scratch), daemon=True
        )
        try:
            with _interrupts_blocked():
                process.start()
        except OSError as error:  # the memory or the processes have run out, perhaps for a moment
            print_warning(f"A worker cannot be started: {error.strerror}.")
            await asyncio.sleep(RETRY_SECONDS)
            continue
        try:
            while process.is_alive():
                await asyncio.sleep(POLL_SECONDS)
        finally:
            process.kill()
            process.join()
            process.close()


@contextmanager
def _interrupts_blocked() -> Iterator[None]:
    """Block SIGINT. Children inherit the mask, so only the sweep acts on a terminal's Ctrl-C."""
    if sys.platform == "win32":
        yield
        return
    resource_tracker.ensure_running()  # starting it unblocks the signal
    previous = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous)


def _worker_main(scheduler: str, scratch: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Windows has no mask
    threading.Thread(target=_exit_with_parent, args=(multiprocessing.parent_process(),), daemon=True).start()
    for name in ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ.setdefault(name, "1")  # there is a worker for each processor already
    asyncio.run(_serve(scheduler, scratch))


def _exit_with_parent(parent: BaseProcess) -> None:
    parent.join()
    os._exit(1)


async def _serve(scheduler: str, scratch: str) -> None:
    from distributed import Worker

    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    worker = Worker(
        scheduler,
        nthreads=1,
        host=LOOPBACK,
        dashboard_address=f"{LOOPBACK}:0",  # its health routes
        local_directory=scratch,
        memory_limit=0,  # a run cannot be spilled to disk, so nothing is gained by pausing
    )
    async with worker:
        await worker.finished()  # type: ignore[no-untyped-call]
