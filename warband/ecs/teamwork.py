"""Running one step on many threads. A schedule with one thread never compiles this.

Each thread starts on a *share* of lanes that lie side by side, and so meets the same rows from step to step. Then it
helps with the other shares.
"""

import ctypes
import sys

from warband.ecs.runner import BoundSystem, RunContext, run_job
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
