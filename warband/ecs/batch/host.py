"""A host is a whole world through which one thread runs the images of a batch: the Python side of the worker loop."""

from collections.abc import Callable, Collection, Iterator, Mapping
from functools import partial
from typing import NamedTuple

from warband.ecs.batch import worker_loop
from warband.ecs.batch.layouts import Archetypes, HostLayout
from warband.ecs.batch.row_sort import RowOrder, RowSorter
from warband.ecs.batch.worker_loop import SharedBatch, Worker, WorldIndex
from warband.ecs.schedule import Schedule
from warband.ecs.scheduling import tick_loop
from warband.ecs.scheduling.run_state import IdleTest
from warband.ecs.storage.spans import addresses_of, as_span
from warband.ecs.world import World
from warband.kernel import local
from warband.kernel.entry_points import ArgumentSource, RowLoop, is_debug_mode


class HostSetup(NamedTuple):
    """A world, and what to run on it. The hosts of one batch must be built alike."""

    world: World
    schedules: Mapping[Schedule, float]  # in their order, each with its `dt`. One owns the world's clock
    row_order: RowOrder
    changing_tables: Collection[type] = ()  # the tables of content that change, beside those that systems take as `Mut`
    request_tests: Collection[IdleTest] = ()  # a tick that ends with one of these unequal is followed by:
    serve_requests: Callable[[], None] = lambda: None


class WorldFault(NamedTuple):
    world: int
    description: str
    cause: BaseException


def layout_of(setup: HostSetup, archetypes: Archetypes) -> HostLayout:
    for schedule in setup.schedules:
        schedule.prepare(setup.world)
    return HostLayout(setup.world._state, archetypes, [*setup.changing_tables, *_written_resources(setup)])


def _written_resources(setup: HostSetup) -> Iterator[type]:
    for schedule in setup.schedules:
        for entry in schedule._order:
            for system in filter(None, (entry.system, entry.system._condition)):
                yield from (
                    each.layout.cls for each in system._flat_parameters if each.is_mutable and each.kind == "resource"
                )


class Host:
    def __init__(self, setup: HostSetup, batch: SharedBatch, archetypes: Archetypes) -> None:
        world = setup.world
        self.layout = layout_of(setup, archetypes)
        self.faults: list[WorldFault] = []
        self._setup = setup
        self._executors = [schedule._executor_for(world) for schedule in setup.schedules]
        for executor, dt in zip(self._executors, setup.schedules.values(), strict=True):
            executor.context.dt = dt
            executor.match_tables()
        self._key_loop = RowLoop(setup.row_order.write_key, [ArgumentSource.COLUMN] * 2, disjoint=True)
        self._is_plain_python = is_debug_mode()
        if self._is_plain_python:
            self._key_loop.prepare_interpreted()
        self._key_loop.prepare()
        component, _, interval, min_entities = setup.row_order
        self._worker = worker = local(
            Worker(
                batch,
                self.layout.compiled,
                world.resource(WorldIndex),
                as_span(addresses_of(each.context for each in self._executors)),
                [each.is_secondary for each in self._executors].index(False),
                local(RowSorter(world._storage.number_of(component), self._key_loop.address, interval, min_entities)),
                as_span(list(setup.request_tests)),
            )
        )
        run = worker_loop.run_worlds
        self._advance = partial(run.function, worker) if self._is_plain_python else run.bind(worker)

    def run(self) -> None:
        """Run worlds until none is unclaimed. One that fails is noted in `faults`, and keeps its image."""
        while True:
            try:
                status = self._advance()
                if status == tick_loop.DONE:
                    return
                self._handle_status(status)
            except Exception as error:
                self._abandon_world(*self._describe(error))

    def _handle_status(self, status: int) -> None:
        worker = self._worker
        running = None
        if status == worker_loop.NEEDS_ROOM:
            self.layout.make_room(worker.batch.image_of(worker.world))
        elif status == worker_loop.HAS_REQUESTS:
            self._setup.serve_requests()
        elif status == tick_loop.FAULT:
            self._abandon_world(*self._executors[worker.schedule].describe_fault(None))
        else:
            running = self._executors[worker.schedule]
            running.handle_status(status)
        self._show_new_tables(but_to=running)

    def _show_new_tables(self, but_to: object = None) -> None:
        self.layout.list_new_tables()
        for executor in self._executors:
            if executor is not but_to:
                executor.match_tables()

    def _describe(self, error: Exception) -> tuple[str, BaseException]:
        if self._is_plain_python and self._worker.ticks_left:
            return self._executors[self._worker.schedule].describe_fault(error)
        return f"{type(error).__name__}: {error}", error

    def _abandon_world(self, description: str, cause: BaseException) -> None:
        worker = self._worker
        self.faults.append(WorldFault(worker.world, description, cause))
        self._executors[worker.schedule].abandon_tick()
        self._show_new_tables()
        worker.schedule = worker_loop.UNLOADED
        worker.ticks_left = 0
        worker.world += 1
