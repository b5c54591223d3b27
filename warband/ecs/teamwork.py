"""Running one step on many threads. A schedule with one thread never compiles this.

Each thread starts on a *share* of lanes that lie side by side, and so meets the same rows from step to step. Then it
helps with the other shares.
"""

import ctypes
import sys

from warband.ecs.runner import Run, Step, run_lane
from warband.kernel import Mut, jit, native
from warband.kernel.primitives import add_to_word, address_of, foreign, load_word, store_word

if sys.platform == "win32":
    _yield_thread = foreign("yield_thread", ctypes.windll.kernel32.SwitchToThread)
else:
    _yield_thread = foreign("yield_thread", ctypes.CDLL(None).sched_yield)


def share_out(run: Mut[Run]) -> None:
    """Returns when all the lanes of the present step are done."""
    step = run.steps[run.position]
    store_word(address_of(run.unfinished), step.shares * step.share_lanes)
    for share in run.shares[: step.shares]:
        store_word(address_of(share), step.share_lanes)
    _claim_lanes(run, 0)
    while load_word(address_of(run.unfinished)) > 0:
        _yield_thread()


@native
def help_out(run: Mut[Run], thread: int) -> None:
    """What a worker thread does for as long as the run lasts."""
    while load_word(address_of(run.threads)) > 1:
        _claim_lanes(run, thread)
        _yield_thread()


@jit
def _claim_lanes(run: Mut[Run], thread: int) -> None:
    for turn in range(thread, thread + len(run.shares)):
        share = turn if turn < len(run.shares) else turn - len(run.shares)
        unclaimed = address_of(run.shares[share])
        while load_word(unclaimed) > 0:
            left = add_to_word(unclaimed, -1)
            if left > 0:  # the claim holds, and the run cannot move on to another step until this lane is finished
                step = run.steps[run.position]
                start, end = _row_at(step, share, left), _row_at(step, share, left - 1)
                run_lane(step, step.lanes[(share + 1) * step.share_lanes - left], start, end)
                add_to_word(address_of(run.unfinished), -1)


@jit
def _row_at(step: Step, share: int, lanes_left: int) -> int:
    """Each lane of a share is shorter than the one before, so that the threads finish together."""
    whole = step.share_lanes * step.share_lanes
    return step.rows * ((share + 1) * whole - lanes_left * lanes_left) // (step.shares * whole)
