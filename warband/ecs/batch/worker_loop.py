"""What each thread of a batch does, in compiled code: it claims worlds, and runs each through its host's schedules.

It stops for Python only where a tick would, or to have its host grown, and then goes on from the same place.
"""

from warband.ecs.batch.images import ImageLayout, fits, load_image, save_image
from warband.ecs.batch.row_sort import RowSorter
from warband.ecs.declarations import resource
from warband.ecs.scheduling import tick_loop
from warband.ecs.scheduling.run_state import IdleTest, RunContext, Word
from warband.ecs.scheduling.tick_loop import DONE
from warband.kernel import EMPTY, Buffer, Mut, Span, f32, jit, native, struct
from warband.kernel.primitives import address_of, fetch_add_word, load_word
from warband.kernel.span import Pointer

NEEDS_ROOM, HAS_REQUESTS = range(tick_loop.FAULT + 1, tick_loop.FAULT + 3)  # beside the statuses of a tick
UNLOADED = -1  # as a worker's `schedule`


@resource(scratch=True)
class WorldIndex:
    """Which of a batch's worlds this is. It is 0 in a world that belongs to none."""

    value: int = 0


@struct
class SharedBatch:
    """What all the threads of a batch share."""

    ticks: Span[int]  # for each world, those of each schedule
    restarts: Span[bool]  # whether each world is to begin from `start`
    claim_size: int  # worlds
    claimed: Word = Word()
    start: Buffer[int] = EMPTY
    images: Buffer[Buffer[int]] = EMPTY  # empty for a world that has yet to run

    @jit
    def image_of(self, world: int) -> Span[int]:
        """That which the world's next run begins from."""
        is_new = self.restarts[world] or len(self.images[world]) == 0
        return self.start.items if is_new else self.images[world].items


@struct
class Worker:
    """One thread's host, and how far it has come."""

    batch: Pointer[Mut[SharedBatch]]
    layout: Pointer[ImageLayout]
    index: Pointer[Mut[WorldIndex]]
    runs: Span[Pointer[Mut[RunContext]]]  # one for each schedule
    clock_owner: int  # the schedule whose ticks pass time
    sorter: Pointer[Mut[RowSorter]]
    request_tests: Span[IdleTest]  # for the events that Python serves as a tick ends
    world: int = 0
    claim_end: int = 0
    schedule: int = UNLOADED
    ticks_left: int = 0
    dt: f32 = 0.0  # the clock's, while another schedule runs


@native
def run_worlds(worker: Mut[Worker]) -> int:
    """Run until every world has been claimed, or Python is needed."""
    batch = worker.batch
    while worker.world < worker.claim_end or _claim_worlds(worker):
        if worker.schedule == UNLOADED:
            if not fits(worker.layout, batch.image_of(worker.world)):
                return NEEDS_ROOM
            load_image(worker.layout, batch.image_of(worker.world))
            worker.index.value = worker.world
        while worker.ticks_left > 0 or _start_next_schedule(worker):
            status = _run_tick(worker)
            if status != DONE:
                return status
        save_image(worker.layout, batch.images[worker.world])
        worker.schedule = UNLOADED
        worker.world += 1
    return DONE


@jit
def _claim_worlds(worker: Mut[Worker]) -> bool:
    batch = worker.batch
    worker.world = fetch_add_word(address_of(batch.claimed), batch.claim_size)
    worker.claim_end = min(worker.world + batch.claim_size, len(batch.images))
    return worker.world < worker.claim_end


@jit
def _start_next_schedule(worker: Mut[Worker]) -> bool:
    """False if no other has any ticks to run for this world."""
    for schedule in range(worker.schedule + 1, len(worker.runs)):
        if ticks := worker.batch.ticks[worker.world * len(worker.runs) + schedule]:
            run = worker.runs[schedule]
            worker.schedule = schedule
            worker.ticks_left = ticks
            worker.dt = run.time.dt
            run.start_mode = tick_loop.START_DROPPING_EVENTS
            tick_loop.begin_run(run)
            return True
    return False


@jit
def _run_tick(worker: Mut[Worker]) -> int:
    run = worker.runs[worker.schedule]
    directory = worker.layout.directory
    owns_clock = worker.schedule == worker.clock_owner
    if owns_clock and tick_loop.is_between_ticks(run) and worker.sorter.is_due(directory, run.time.tick):
        worker.sorter.sort(directory)
    status = tick_loop.run_systems(run, is_timed=False)
    if status != DONE:
        return status
    worker.ticks_left -= 1
    if not owns_clock:
        run.time.dt = worker.dt
        return DONE
    tick_loop.advance_time(run)
    for test in worker.request_tests:
        if load_word(test.one) != load_word(test.other):
            return HAS_REQUESTS
    return DONE


@native
def save_start(batch: Mut[SharedBatch], layout: ImageLayout) -> None:
    save_image(layout, batch.start)


@native
def load_world(layout: ImageLayout, image: Span[int]) -> None:
    load_image(layout, image)
