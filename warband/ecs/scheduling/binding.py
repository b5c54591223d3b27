"""Binds a system to a world: finds or makes the memory behind each of its parameters."""

from array import array
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from warband.ecs.declarations import ORDINAL
from warband.ecs.parameters import Commands, Lookup, Reader
from warband.ecs.proximity.nested_grid import NestedGrid
from warband.ecs.queries import Nearby, NearbySource, Query, QuerySource
from warband.ecs.scheduling.command_playback import CommandPlayback, ComponentCode
from warband.ecs.scheduling.compilation import CompiledSystem
from warband.ecs.scheduling.event_prefetch import EventPrefetch, starts_with_entity
from warband.ecs.scheduling.finite_guards import FiniteGuard, Violation
from warband.ecs.scheduling.run_state import BoundSystem, Inbox, Job, Outbox, Refresh
from warband.ecs.scheduling.tick_loop import ORDINAL_COLUMN
from warband.ecs.signatures import Parameter
from warband.ecs.state.capture import WorldState
from warband.ecs.storage.directory import ID_COLUMN
from warband.ecs.storage.event_channels import EventChannel
from warband.ecs.storage.spans import addresses_of, as_span, set_spans
from warband.ecs.storage.tables import Table
from warband.ecs.storage.world_storage import Storage
from warband.ecs.systems import Driver, System
from warband.errors import UsageError
from warband.kernel import EMPTY, Buffer, local, u8
from warband.kernel.annotations import struct_layout_of
from warband.kernel.faults import Fault
from warband.kernel.primitives import address_of
from warband.kernel.span import array_address
from warband.kernel.struct_layout import StructLayout

JOBS_PER_THREAD = 16  # enough that threads finish close together when some rows cost more than others

_CONSTANTS = np.array([0, 1], np.int64)
_ZERO = array_address(_CONSTANTS)  # the addresses of those
_ONE = _ZERO + 8


def _column_of(parameter: Parameter, storage: Storage) -> int:
    if parameter.kind == "component":
        return storage.number_of(parameter.layout.cls)
    return ORDINAL_COLUMN if parameter.kind == ORDINAL else ID_COLUMN


def _prefetched_components(system: System, storage: Storage) -> list[int]:
    """The numbers of the components that an event system is likely to look up for the entity that its event names."""
    if system._driver != Driver.EVENTS or not starts_with_entity(system._parameters[0].layout):
        return []
    lookups = [each for each in system._flat_parameters if each.kind is Lookup]
    return sorted({storage.number_of(each.data_layout.cls) for each in lookups})


class _EntitySet(NamedTuple):
    """A `Query` or a `Nearby`, which all of a system's jobs share."""

    argument: object
    source: QuerySource | NearbySource
    components: list[int]


def _bind_entity_set(parameter: Parameter, storage: Storage) -> _EntitySet:
    numbers = [storage.number_of(each.data_layout.cls) for each in parameter.parts]
    if parameter.kind is Query:
        query = parameter.layout.allocate(Query())
        columns = as_span(_int64_array([ID_COLUMN, *numbers]))
        return _EntitySet(query, local(QuerySource(storage.directory, address_of(query), columns)), numbers)
    index = local(NestedGrid())
    position = parameter.parts[0].data_layout.fields[0].layout
    source = local(NearbySource(storage.directory, index, numbers[0], position.size))
    return _EntitySet(parameter.layout.allocate(Nearby(index)), source, numbers)


class SystemBinding:
    """One system bound to one world. It owns the memory that its `BoundSystem` points to."""

    def __init__(
        self, compiled: CompiledSystem, state: WorldState, threads: int, guard_loop: int, is_secondary: bool
    ) -> None:
        """A secondary schedule runs on a world whose clock another schedule owns."""
        self.system = system = compiled.system
        self.owner = compiled.owner
        self._state = state
        storage = state.storage
        self._is_secondary = is_secondary
        self._guarded_writes = compiled.guarded_writes
        self.channels: list[EventChannel] = []  # those that it reads or writes
        self._guards: list[FiniteGuard] = []  # one for each job, or none
        self._readers: dict[StructLayout, Reader[object]] = {}  # by the event's layout
        self._inboxes: list[Inbox] = []
        self._keep_alive: list[object] = []
        self._tables = _int64_array([])  # those that match
        sets = {each.layout: each for each in system._flat_parameters if each.kind in compiled.refresh_loops}
        self._entity_sets = {layout: _bind_entity_set(each, storage) for layout, each in sets.items()}
        refreshes = [
            Refresh(compiled.refresh_loops[layout.cls].address, address_of(each.source))
            for layout, each in self._entity_sets.items()
        ]
        rows = [each for each in system._parameters if each.is_per_row]
        if system._driver == Driver.EVENTS:
            self._bind_reader(rows[0].layout)
        elif system._change_filter:
            self._bind_reader(struct_layout_of(system._change_filter.event))
        columns = [_column_of(each, storage) for each in rows]
        required = [
            number for number, each in zip(columns, rows, strict=True) if number > 0 and not each.access.optional
        ]
        self._required = frozenset([*required, *map(storage.number_of, system._having)])
        self._excluded = frozenset(map(storage.number_of, system._without))
        self._is_over_rows = system._driver in (Driver.ENTITIES, Driver.CHANGES)
        self._command_buffers: list[Buffer[int]] = []
        job_count = threads * JOBS_PER_THREAD if compiled.is_parallel and threads > 1 else 1
        self.jobs = [self._new_job(len(columns), compiled.has_commands) for _ in range(job_count)]
        self.playback: CommandPlayback | None = None
        if compiled.has_commands:
            codes = [
                ComponentCode(struct_layout_of(cls).code, storage.number_of(cls)) for cls in compiled.named_components
            ]
            buffers = as_span(addresses_of(self._command_buffers))
            despawn_log = storage.despawn_log.buffers
            cleanup = as_span(addresses_of([storage.link_cleanup]))
            self.playback = local(CommandPlayback(storage.directory, as_span(codes), buffers, despawn_log, cleanup))
        self.bound_system = local(
            BoundSystem(
                compiled.loop.address,
                system._driver,
                1 if compiled.owner._spread else compiled.owner._every,
                compiled.gated_count,
                storage.directory,
                as_span(_int64_array(columns)),
                as_span(self._inboxes),
                as_span(addresses_of(self.jobs)),
                as_span(addresses_of([self.playback] if self.playback else [])),
                guard_loop,
                EventPrefetch(as_span(_int64_array(_prefetched_components(system, storage)))),
                as_span(refreshes),
                system._every if system._spread else 1,
            )
        )
        for guard, job in zip(self._guards, self.jobs, strict=False):
            job.guard_arguments = as_span(addresses_of([guard, self.bound_system, job]))

    def may_take(self, table: Table) -> bool:
        """False if the table makes no difference to `match_tables`."""
        if self._is_over_rows and self._required <= table.components and self._excluded.isdisjoint(table.components):
            return True
        return bool(self._entity_sets)

    def match_tables(self) -> None:
        if self._is_over_rows:
            numbers = [each.number for each in self._state.storage.matching_tables(self._required, self._excluded)]
            self._tables = _int64_array(numbers)
            set_spans(self.bound_system, tables=self._tables)
        for each in self._entity_sets.values():
            tables = self._state.storage.matching_tables(each.components)
            each.source.tables = as_span(_int64_array([table.number for table in tables]))

    def idle_test(self) -> tuple[int, int]:
        """The fields of its `IdleTest`, which hold until the tables are next matched."""
        driver = self.system._driver
        if driver in (Driver.EVENTS, Driver.CHANGES) and len(self._inboxes) == 1:
            channel = self.channels[0]
            return channel.end_address, array_address(channel.cursor_of(self.system))
        if driver == Driver.ENTITIES and not self._inboxes and len(self._tables) < 2:
            lengths = [address_of(self._state.storage.tables[number].header) for number in self._tables]
            return lengths[0] if lengths else _ZERO, _ZERO
        return _ZERO, _ONE

    def discard_unfinished_work(self) -> None:
        """Forget a fault, and the events and commands that it has left undelivered."""
        for job in self.jobs:
            job.fault = Fault()
            for outbox in job.outboxes:
                outbox.data.clear()
        for guard in self._guards:
            guard.violation = Violation()
        for buffer in self._command_buffers:
            buffer.clear()
        if self.playback:
            self.playback.rewind()

    def describe_faulting_row(self, job: Job) -> str:
        """What the system was running for when it failed in this job."""
        if self._is_over_rows:
            entity = self._state.storage.tables[job.table].ids[job.fault.row]
            is_batch = any(each.is_span for each in self.system._parameters)
            return f" for the batch that starts with entity {entity}" if is_batch else f" for entity {entity}"
        if self.system._driver == Driver.EVENTS:
            return f" for {next(iter(self._readers.values()))[job.fault.row]}"
        return ""

    def describe_violation(self, job: Job) -> str:
        """What the guard of this job found."""
        violation = next(guard.violation for guard, each in zip(self._guards, self.jobs, strict=True) if each is job)
        return self._guarded_writes.describe(violation)

    def _new_job(self, column_count: int, has_commands: bool) -> Job:
        outboxes: dict[StructLayout, Outbox] = {}
        if has_commands:
            self._command_buffers.append(_allocate(Buffer, int, EMPTY))
        shared = [self._bind_argument(each, outboxes) for each in self.system._parameters if not each.is_per_row]
        self._keep_alive.append(outboxes)
        columns = _int64_array([0] * (column_count + 16))[8:-8]  # clear of the cache lines that other jobs write
        if self._guarded_writes:
            self._guards.append(
                self._guarded_writes.new_guard(self._state.storage, list(outboxes), self._command_buffers[-1:])
            )
        return local(Job(as_span(_int64_array(shared)), as_span(columns), as_span(list(outboxes.values()))))

    def _bind_argument(self, parameter: Parameter, outboxes: dict[StructLayout, Outbox]) -> int:
        """The address of an argument."""
        layout = parameter.layout
        storage, resources, _ = self._state
        if parameter.kind == "resource":
            try:
                accessor = resources.of(layout).accessor
            except UsageError as error:
                raise UsageError(f"System {self.system.name} needs a resource. {error}") from None
            self._keep_alive.append(accessor)
            return address_of(accessor)
        if parameter.kind == "bundle":
            return self._new_argument(layout, *(self._bind_argument(part, outboxes) for part in parameter.parts))
        if parameter.kind is Commands:
            return self._new_argument(layout, address_of(storage.directory), address_of(self._command_buffers[-1]))
        if layout in self._entity_sets:
            return address_of(self._entity_sets[layout].argument)
        subject = parameter.data_layout
        if parameter.kind is Lookup:
            return self._new_argument(layout, address_of(storage.directory), storage.number_of(subject.cls))
        if parameter.kind is Reader:
            return address_of(self._bind_reader(subject))
        if subject not in outboxes:
            outboxes[subject] = Outbox(self._bind_channel(subject).log, _allocate(Buffer, u8, EMPTY))
        return self._new_argument(layout, address_of(outboxes[subject].data))

    def _new_argument(self, layout: StructLayout, *words: int) -> int:
        """The address of a struct that nothing writes, given its first words. `allocate` takes fifty times as long."""
        memory = array("q", words)
        memory.frombytes(bytes(max(layout.size, 8) - 8 * len(words)))
        self._keep_alive.append(memory)
        return memory.buffer_info()[0]

    def _bind_reader(self, event: StructLayout) -> Reader[object]:
        if event not in self._readers:
            channel = self._bind_channel(event)
            if not self._is_secondary:
                channel.secondary_readers.discard(self.system)
            elif self.system not in channel.cursors:
                channel.secondary_readers.add(self.system)
            reader = self._readers[event] = _allocate(Reader, event.cls, Reader())
            cursor = as_span(channel.cursor_of(self.system))
            self._inboxes.append(Inbox(channel.log, cursor, address_of(reader)))
        return self._readers[event]

    def _bind_channel(self, event: StructLayout) -> EventChannel:
        self.channels.append(self._state.channels.of(event))
        return self.channels[-1]


def _allocate(generic: Any, item: object, value: object) -> Any:
    return _layout_of(generic, item).allocate(value)


@cache
def _layout_of(generic: Any, item: object) -> StructLayout:
    return struct_layout_of(generic[item])


def _int64_array(values: list[int]) -> NDArray[np.int64]:
    return np.array(values, np.int64)
