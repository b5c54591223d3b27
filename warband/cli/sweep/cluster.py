"""Doing runs on Dask. A run whose worker dies is done again by another."""

import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import distributed

from warband.cli.sweep.grid import Run, perform
from warband.cli.terminal import warn
from warband.errors import NetworkError, WarbandError

CONNECT_SECONDS = 10
dask: Any = distributed  # much of it is not annotated


@contextmanager
def connect(scheduler: str | None, workers: int | None, runs: int) -> Iterator[Any]:
    """A client of the given cluster, or of local processes that listen on the loopback address only."""
    with ExitStack() as stack:
        cluster = scheduler or stack.enter_context(local_cluster(min(workers or os.cpu_count() or 1, runs)))
        try:
            client = stack.enter_context(dask.Client(cluster, timeout=CONNECT_SECONDS if scheduler else 60))
        except (OSError, ValueError) as error:
            raise NetworkError(f"No Dask scheduler answers at {cluster}: {error}. Check its address.") from None
        if not client.nthreads():
            warn("The cluster has no workers yet. The runs will wait for one.")
        yield client


def local_cluster(workers: int) -> Any:
    # Processes, because Dask's in-process mode looks up an outside address.
    return dask.LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # its health routes, which would take port 8787
        memory_limit=0,  # a run cannot be spilled to disk, so pausing it would only hang the sweep
        silence_logs=logging.CRITICAL,
    )


def outcomes(client: Any, runs: Sequence[Run]) -> Iterator[tuple[Run, dict[str, Any] | str]]:
    """Each run as it ends, with its figures or with why it has none."""
    futures = client.map(_attempt, runs, pure=False)
    pending = dict(zip(futures, runs, strict=True))
    for future in dask.as_completed(futures):
        try:
            outcome = future.result()
        except dask.KilledWorker:
            outcome = "Every worker that tried it died. It may need more memory than they have."
        except distributed.client.FutureCancelledError:
            raise NetworkError("The cluster was lost. Give the same command again to resume.") from None
        yield pending.pop(future), outcome
        future.release()  # so that it is not done again if its worker dies later


def _attempt(run: Run) -> dict[str, Any] | str:
    try:
        return perform(run)
    except (WarbandError, MemoryError) as error:
        return str(error) or "The memory ran out."
