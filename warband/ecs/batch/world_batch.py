"""A batch of worlds: their images, a host for each thread, and the pool of those threads."""

from collections.abc import Callable, Sequence
from functools import partial
from queue import SimpleQueue

import numpy as np

from warband.ecs.batch.host import Host, HostSetup, WorldFault, layout_of
from warband.ecs.batch.layouts import Archetypes, HostLayout
from warband.ecs.batch.worker_loop import SharedBatch, load_world, save_start
from warband.ecs.scheduling.job_system import WorkerPool
from warband.ecs.state.capture import capture_state
from warband.ecs.storage.memory_limit import memory_limit
from warband.ecs.storage.spans import as_span
from warband.ecs.world import World
from warband.errors import LimitError
from warband.kernel import local
from warband.kernel.entry_points import is_debug_mode
from warband.kernel.interrupts import uninterruptible

_MAX_CLAIM = 8  # worlds. Threads then seldom write side by side in arrays that have a row for each world
_CLAIMS_PER_THREAD = 32  # at least, so that the threads finish close together
_ROOM_TO_GROW = 3  # times its first size, for an image that gains entities, effects and events


def check_memory(world: World, count: int, threads: int, other_bytes: int) -> None:
    """Refuse a batch of worlds like this one that would not fit. Each also takes `other_bytes` outside the batch."""
    state = capture_state(world._state, copy=False)
    image = sum(column.nbytes for table in state.tables for column in (table.ids, *table.columns.values()))
    image += sum(len(each.value.fields) + sum(map(len, each.value.buffers)) for each in state.resources)
    each = _ROOM_TO_GROW * image + other_bytes
    available = memory_limit()
    most = (available or 2**63) // each - threads - 1  # each host holds a world too
    if available and count > most:
        raise LimitError(
            f"{count:,} worlds need about {count * each / 1e9:,.1f} GB of memory, "
            f"and there is {available / 1e9:,.1f} GB. Ask for at most {max(most, 0):,}."
        )


class WorldBatch:
    """Worlds that all begin as the first host is now. Fill in `ticks` and `restarts`, and then `run`."""

    def __init__(self, hosts: Sequence[HostSetup], count: int) -> None:
        self.ticks = np.zeros((count, len(hosts[0].schedules)), np.int64)  # how many each world is to run of each
        self.restarts = np.zeros(count, bool)  # whether it first goes back to how it began
        claim_size = min(max(count // (len(hosts) * _CLAIMS_PER_THREAD), 1), _MAX_CLAIM)
        self._shared = local(SharedBatch(as_span(self.ticks.reshape(-1)), as_span(self.restarts), claim_size))
        self._shared.images.resize(count)
        self._claimed = self._shared.claimed
        self._archetypes = Archetypes()
        self._hosts = [Host(each, self._shared, self._archetypes) for each in (hosts[:1] if is_debug_mode() else hosts)]
        save_start(self._shared, self._hosts[0].layout.compiled)
        self._finished: SimpleQueue[None] = SimpleQueue()
        self._pool = WorkerPool(len(self._hosts) - 1, partial(_worker_loop, self._hosts, self._finished))

    @uninterruptible
    def run(self) -> list[WorldFault]:
        """Run every world. One that fails is left as it was, and spoils no other."""
        self._claimed.value = 0
        self._pool.wake()
        try:
            self._hosts[0].run()
        finally:
            for _ in self._hosts[1:]:
                self._finished.get()
        faults = sorted((fault for host in self._hosts for fault in host.faults), key=lambda fault: fault.world)
        for host in self._hosts:
            host.faults.clear()
        return faults

    def copier(self, target: HostSetup) -> Callable[[int], None]:
        """A function that copies the world of a number into one more that is built as the hosts are."""
        return partial(_copy_world, self._shared, layout_of(target, self._archetypes))


def _worker_loop(hosts: Sequence[Host], finished: SimpleQueue[None], thread: int) -> Callable[[], None]:
    def run() -> None:
        try:
            hosts[thread].run()
        finally:
            finished.put(None)

    return run


@uninterruptible
def _copy_world(batch: SharedBatch, layout: HostLayout, world: int) -> None:
    image = batch.images[world].items
    image = image if len(image) else batch.start.items
    layout.make_room(image)
    load_world(layout.compiled, image)
