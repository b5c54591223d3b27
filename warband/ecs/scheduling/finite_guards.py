"""Finite guards: they stop a system that writes NaN or infinity to a class with a `FiniteRule`, and undo that write.

A guarded job copies the rows that its system may write, runs it, and then checks those rows, its events and its
commands. The engine's and the gameplay's own systems are not guarded, and pay nothing.
"""

from collections.abc import Callable

import numpy as np

from warband.ecs.finite import FiniteRule, finite_rule
from warband.ecs.parameters import COMMAND_HEADER, Commands, Lookup, Writer
from warband.ecs.scheduling.run_state import BoundSystem, Job
from warband.ecs.scheduling.tick_loop import run_rows, run_unguarded
from warband.ecs.storage.directory import ID_COLUMN, Directory
from warband.ecs.storage.spans import addresses_of, as_span
from warband.ecs.storage.world_storage import Storage
from warband.ecs.systems import Driver, System
from warband.errors import UsageError
from warband.kernel import EMPTY, Buffer, Mut, Span, dtype_of, f32, f64, jit, local, native, struct, u8
from warband.kernel.annotations import struct_layout_of
from warband.kernel.primitives import address_of, load_word, move_bytes, span_at, unchecked
from warband.kernel.span import Pointer
from warband.kernel.struct_layout import StructLayout

NOT_FINITE = -101  # as the status of a fault
_CHUNK_ROWS = 1024  # rows that are copied, run and checked while they are in the cache; a whole number of batches


@struct
class CompiledFloatField:
    """A `FloatField`, for compiled code."""

    offset: int
    is_double: bool
    sentinel: f64
    max_magnitude: f64


@struct
class CompiledRule:
    """A `FiniteRule`, for compiled code."""

    number: int  # of a component; for an event, of the job's outbox
    code: int  # of its layout
    size: int
    who: int  # the offset of the entity that an event is about, or -1
    floats: Span[CompiledFloatField]


@struct
class Violation:
    """The first number that broke a rule."""

    code: int = 0  # 0: there is none
    field: int = 0
    value: f64 = 0.0
    entity: int = 0


@struct
class FiniteGuard:
    """The rules that one job is checked against, and its backups."""

    own_row_rules: Span[CompiledRule]  # what the system writes in its own row
    any_row_rules: Span[CompiledRule]  # and in any row
    event_rules: Span[CompiledRule]
    command_rules: Span[CompiledRule]
    command_buffer: Span[Pointer[Buffer[int]]]  # the job's commands, if it has any
    violation: Violation = Violation()
    own_row_backup: Buffer[u8] = EMPTY  # as they were
    any_row_backup: Buffer[u8] = EMPTY


@struct
class _FloatSpans:
    singles: Span[f32] = EMPTY
    doubles: Span[f64] = EMPTY


@jit
def _float_at(item: int, field: CompiledFloatField) -> f64:
    types = local(_FloatSpans())
    if field.is_double:
        return unchecked(span_at(types.doubles, item + field.offset, 1), 0)
    return f64(unchecked(span_at(types.singles, item + field.offset, 1), 0))


@jit(inline=False)
def _next_violation(rule: CompiledRule, items: int, start: int, end: int, violation: Mut[Violation]) -> int:
    """The first row from `start` on that breaks the rule, or `end`. It fills in `violation`, unless that is taken."""
    for row in range(start, end):
        for index, field in enumerate(rule.floats):
            value = _float_at(items + row * rule.size, field)
            if (
                abs(value) <= field.max_magnitude
                or value == field.sentinel
                or (value != value and field.sentinel != field.sentinel)
            ):
                continue
            if violation.code == 0:
                violation.code = rule.code
                violation.field = index
                violation.value = value
            return row
    return end


@jit(inline=False)
def _back_up_rows(
    directory: Directory, rules: Span[CompiledRule], table: int, start: int, end: int, backup: Mut[Buffer[u8]]
) -> None:
    for rule in rules:
        if column := directory.column(table, rule.number):
            used = len(backup)
            size = (end - start) * rule.size
            backup.set_length(used + size)
            move_bytes(address_of(backup.items) + used, column + start * rule.size, size)


@jit(inline=False)
def _undo_violations(
    directory: Directory,
    rules: Span[CompiledRule],
    table: int,
    start: int,
    end: int,
    backup: int,
    violation: Mut[Violation],
) -> int:
    """Restore the rows that break a rule, from their backup at this address. Returns the address after it."""
    for rule in rules:
        if column := directory.column(table, rule.number):
            row = _next_violation(rule, column, start, end, violation)
            while row < end:
                if violation.entity == 0:
                    violation.entity = load_word(directory.column(table, ID_COLUMN) + 8 * row)
                move_bytes(column + row * rule.size, backup + (row - start) * rule.size, rule.size)
                row = _next_violation(rule, column, row + 1, end, violation)
            backup += (end - start) * rule.size
    return backup


def run_guarded(guard: Mut[FiniteGuard], system: BoundSystem, job: Mut[Job]) -> None:
    """Run a job between a backup and a check of what it may write."""
    directory = system.directory
    tables = len(directory.tables) if len(guard.any_row_rules) else 0
    guard.any_row_backup.clear()
    for table in range(tables):
        _back_up_rows(directory, guard.any_row_rules, table, 0, directory.tables[table].length, guard.any_row_backup)
    if len(guard.own_row_rules):
        _run_in_chunks(guard, system, job)
    else:
        run_unguarded(system, job, job.start, job.end)
    backup = address_of(guard.any_row_backup.items)
    for table in range(tables):
        backup = _undo_violations(
            directory, guard.any_row_rules, table, 0, directory.tables[table].length, backup, guard.violation
        )
    if guard.violation.code == 0:
        _check_events(guard, job)
    if guard.violation.code == 0:
        _check_commands(guard)
    if guard.violation.code != 0 and job.fault.status == 0:
        job.fault.status = NOT_FINITE


@jit
def _run_in_chunks(guard: Mut[FiniteGuard], system: BoundSystem, job: Mut[Job]) -> None:
    directory = system.directory
    job.rows_before = 0
    for table in system.tables:
        length = directory.tables[table].length
        last = min(job.end - job.rows_before, length)
        for start in range(max(job.start - job.rows_before, 0), last, _CHUNK_ROWS):
            end = min(start + _CHUNK_ROWS, last)
            guard.own_row_backup.clear()
            _back_up_rows(directory, guard.own_row_rules, table, start, end, guard.own_row_backup)
            has_run = run_rows(system, job, table, start, end)
            _undo_violations(
                directory,
                guard.own_row_rules,
                table,
                start,
                end,
                address_of(guard.own_row_backup.items),
                guard.violation,
            )
            if not has_run or guard.violation.code != 0:
                return
        job.rows_before += length


@jit
def _check_events(guard: Mut[FiniteGuard], job: Job) -> None:
    for rule in guard.event_rules:
        data = job.outboxes[rule.number].data
        events = address_of(data.items)
        count = len(data) // rule.size
        row = _next_violation(rule, events, 0, count, guard.violation)
        if row < count:
            guard.violation.entity = load_word(events + row * rule.size + rule.who) if rule.who >= 0 else 0
            return


@jit
def _check_commands(guard: Mut[FiniteGuard]) -> None:
    for buffer in guard.command_buffer:
        command = 0
        while command < len(buffer):
            part = command + COMMAND_HEADER
            end = part + buffer[command + 2]
            while part < end:  # each is a code, a number of words and those words
                for rule in guard.command_rules:
                    is_its_value = rule.code == buffer[part] and 8 * buffer[part + 1] >= rule.size
                    if (
                        is_its_value
                        and _next_violation(rule, address_of(buffer[part + 2 :]), 0, 1, guard.violation) == 0
                    ):
                        guard.violation.entity = buffer[command + 1]
                        return
                part += 2 + buffer[part + 1]
            command = end


@native
def find_violation(directory: Directory, rule: CompiledRule) -> Violation:
    """Search all the rows of a component."""
    violation = local(Violation())
    for table in range(len(directory.tables)):
        length = directory.tables[table].length
        if column := directory.column(table, rule.number):
            row = _next_violation(rule, column, 0, length, violation)
            if row < length:
                violation.entity = load_word(directory.column(table, ID_COLUMN) + 8 * row)
                break
    return violation


def _compile_rule(rule: FiniteRule, number: int) -> CompiledRule:
    layout = rule.layout
    who = rule.layout.by_name.get("who")
    floats = np.array(
        [(field.offset, field.dtype.itemsize == 8, field.sentinel, field.max_magnitude) for field in rule.fields],
        dtype_of(CompiledFloatField),
    )
    return CompiledRule(number, layout.code, layout.size, who.offset if who else -1, as_span(floats))


class GuardedWrites:
    """The classes with a rule that one system can write, by the way it writes them. It is false if there are none."""

    def __init__(self, system: System, named_components: list[type]) -> None:
        is_built_in = system._function.__module__.startswith("warband.")
        parts = () if is_built_in else system._flat_parameters
        own = [each.layout for each in parts if each.kind == "component" and each.is_mutable]
        others = [each.data_layout for each in parts if each.kind is Lookup and each.is_mutable]
        has_commands = any(each.kind is Commands for each in parts)
        in_row_order = system._driver == Driver.ENTITIES
        self.own_row_rules = _finite_rules([each for each in own if in_row_order and each not in others])
        self.any_row_rules = _finite_rules(others if in_row_order else [*own, *others])
        self.event_rules = _finite_rules([each.data_layout for each in parts if each.kind is Writer])
        self.command_rules = _finite_rules([struct_layout_of(each) for each in named_components if has_commands])
        self._by_code = {
            rule.layout.code: rule
            for rule in (*self.own_row_rules, *self.any_row_rules, *self.event_rules, *self.command_rules)
        }

    def __bool__(self) -> bool:
        return bool(self._by_code)

    def new_guard(self, storage: Storage, outboxes: list[StructLayout], buffers: list[Buffer[int]]) -> FiniteGuard:
        """The guard of a job whose outboxes are for these events' layouts."""
        own_row, any_row, commands = (
            as_span([_compile_rule(rule, storage.number_of(rule.layout.cls)) for rule in rules])
            for rules in (self.own_row_rules, self.any_row_rules, self.command_rules)
        )
        events = [_compile_rule(rule, outboxes.index(rule.layout)) for rule in self.event_rules]
        return local(FiniteGuard(own_row, any_row, as_span(events), commands, as_span(addresses_of(buffers))))

    def describe(self, violation: Violation) -> str:
        rule = self._by_code[violation.code]
        return f"{rule.describe_field(rule.fields[violation.field], violation.entity)} cannot be {violation.value}"


def _finite_rules(layouts: list[StructLayout]) -> list[FiniteRule]:
    return [rule for layout in dict.fromkeys(layouts) if (rule := finite_rule(layout))]


class QueryViewChecker:
    """Checks, before a run, the components that `query` has exposed, as a write through a view cannot be stopped."""

    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self.exposed: set[int] = set()  # the numbers of components
        self._scans: dict[int, Callable[[], Violation]] = {}

    def check(self) -> None:
        for number in sorted(self.exposed):
            if rule := finite_rule(self._storage.layouts[number]):
                if number not in self._scans:
                    self._scans[number] = find_violation.bind(self._storage.directory, _compile_rule(rule, number))
                if (violation := self._scans[number]()).code:
                    field = rule.describe_field(rule.fields[violation.field], violation.entity)
                    raise UsageError(
                        f"{field} is {violation.value}, as written through a view of `query`. "
                        "Write a finite number there, or restore a snapshot."
                    )
        self.exposed.clear()
