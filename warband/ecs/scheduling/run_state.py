"""A schedule that is bound to a world, as compiled code sees it.

The rows of a `BoundSystem` are cut into *jobs*, each a range of rows with outboxes of its own. Any thread may run any
job; outboxes are merged in the order of jobs, so the result never depends on the cut.
"""

from typing import Annotated

from warband.ecs.declarations import Time
from warband.ecs.scheduling.command_playback import CommandPlayback
from warband.ecs.scheduling.event_prefetch import EventPrefetch
from warband.ecs.storage.directory import Directory
from warband.ecs.storage.event_channels import EventLog, EventLogs
from warband.ecs.systems import Driver
from warband.kernel import EMPTY, Array, Buffer, Mut, Span, f64, struct, u8
from warband.kernel.faults import Fault
from warband.kernel.span import Pointer


@struct
class Word:
    """A number that is reached by its address."""

    value: int = 0


@struct
class JobQueue:
    """The jobs that one thread starts on."""

    unclaimed: int = 0  # jobs
    padding: Annotated[Array[int], 15] = EMPTY  # so that no two are in one cache line


@struct
class Inbox:
    """A system's view of one event log."""

    log: Pointer[EventLog]
    cursor: Span[Mut[int]]
    reader: int  # the address of the `Reader` that shows the unseen events


@struct
class Outbox:
    """The events of one type that one job has sent, and the log that they go to."""

    log: Pointer[Mut[EventLog]]
    data: Pointer[Mut[Buffer[u8]]]


@struct
class Refresh:
    """The call that brings a `Query` or a `Nearby` up to date."""

    loop: int  # its address
    source: int  # that of its argument


@struct
class Job:
    """A range of one system's rows, with all that a thread writes while it runs them."""

    shared_arguments: Span[int]  # the address of each argument that is the same for all rows
    columns: Span[Mut[int]]  # those of the others, in the table now being run
    outboxes: Span[Outbox]
    table: int = 0
    rows_before: int = 0  # in the system's earlier tables
    status: int = 0  # of a loop that is not over entities
    fault: Fault = Fault()
    guard_arguments: Span[int] = EMPTY  # the addresses of those of `run_guarded`; empty if it needs no guard
    start: int = 0  # the rows that it is to run
    end: int = 0


@struct
class BoundSystem:
    """A system bound to a world, as compiled code sees it."""

    loop: int  # the address of its compiled loop
    driver: Driver
    every: int
    gated_count: int  # for a condition: how many systems after it are left out when it is false
    directory: Pointer[Directory]
    components: Span[int]  # the number of each column that it takes
    inboxes: Span[Inbox]  # for a system that events or changes drive, theirs is the first
    jobs: Span[Pointer[Mut[Job]]]
    playback: Span[Pointer[CommandPlayback]]  # empty if it has no commands
    guard_loop: int  # the address of `run_guarded`
    prefetch: EventPrefetch = EventPrefetch()
    refreshes: Span[Refresh] = EMPTY
    spread: int = 1  # the ticks that its entities are shared among
    turn: int = 0  # which of them this is
    tables: Span[int] = EMPTY  # those that match
    row_count: int = 0
    queue_count: int = 1
    jobs_per_queue: int = 1
    row_cost: f64 = 10.0  # nanoseconds, as last measured; it decides only how the rows are cut
    nanoseconds: int = 0


@struct
class IdleTest:
    """The addresses of two words that are equal only while a system has nothing to do, as most have in a small tick."""

    one: int
    other: int


@struct
class RunContext:
    """The state of a run, which `run_ticks` resumes from and the workers share."""

    dt: f64  # Python writes these first four for each call
    ticks_left: int
    start_mode: int
    threads: Word  # how many are at work; workers go back to sleep at 0
    time: Pointer[Mut[Time]]
    logs: Pointer[EventLogs]
    systems: Span[Pointer[Mut[BoundSystem]]]
    idle_tests: Span[IdleTest]  # one for each system
    job_queues: Span[Mut[JobQueue]]  # one for each thread
    playback_loop: int  # the address of the compiled loop that applies commands
    dispatch_loop: int  # and of the one that runs a system on many threads
    position: int = 0
    is_playing_back: bool = False  # the system at `position` has run, but its commands are not all carried out
    unfinished_jobs: Word = Word()  # jobs of that system
    clock: Word = Word()
    lap_start: int = 0  # the clock as it was last read
    ticks_until_sample: int = 0
    unsampled: Word = Word()  # the nanoseconds of the ticks that were timed only as a whole
    fault: Fault = Fault()  # in carrying out commands
