"""Command playback: compiled code applies the command buffers, and stops for Python to make a table or memory."""

from warband.ecs.declarations import Entity
from warband.ecs.parameters import ADD, COMMAND_HEADER, DESPAWN, REMOVE, SPAWN
from warband.ecs.relations import is_owned_by, remove_dangling
from warband.ecs.storage.bulk_operations import NO_TABLE, copy_item
from warband.ecs.storage.dangling_links import LinkCleanup
from warband.ecs.storage.despawn_log import DespawnBuffers
from warband.ecs.storage.directory import ID_COLUMN, INDEX_MASK, OWNED, SLOTS_USED, Directory
from warband.ecs.storage.world_storage import Storage
from warband.kernel import EMPTY, Buffer, Cursor, Mut, Span, jit, local, struct
from warband.kernel.faults import Fault
from warband.kernel.primitives import address_of, call_address, load_word, move_bytes, store_word
from warband.kernel.span import Pointer


@struct
class ComponentCode:
    """A component that a system's code names."""

    code: int  # as the compiler wrote it
    number: int  # in this world


@struct
class CommandPlayback:
    """One system's commands, and how far they have been carried out."""

    directory: Pointer[Directory]
    component_codes: Span[ComponentCode]
    buffers: Span[Pointer[Mut[Buffer[int]]]]  # one for each job
    despawn_log: Pointer[Mut[DespawnBuffers]]
    link_cleanup: Span[Pointer[LinkCleanup]]  # one, laid out as the arguments of `remove_dangling_links`
    job: int = 0
    word: int = 0
    is_blocked: bool = False  # Python must make room for the command at `job` and `word`; or, after the last, clean up
    may_dangle: bool = False  # a relation's target may be gone
    has_new_tables: bool = False  # which the systems have yet to be matched with

    def rewind(self) -> None:
        self.job = self.word = 0
        self.is_blocked = self.may_dangle = self.has_new_tables = False


@struct
class CommandComponent:
    """One component of a command."""

    number: int
    value: int  # its address


@struct
class CommandComponents(Cursor[CommandComponent]):
    """The components of one command."""

    directory: Pointer[Directory]
    component_codes: Span[ComponentCode]
    remaining_words: Span[int]
    current_words: Span[int] = EMPTY

    @jit
    def advance(self: Mut["CommandComponents"]) -> bool:
        if len(self.remaining_words) == 0:
            return False
        words = 2 + self.remaining_words[1]
        self.current_words = self.remaining_words[:words]
        self.remaining_words = self.remaining_words[words:]
        return True

    @jit
    def current(self) -> CommandComponent:
        for each in self.component_codes:
            if each.code == self.current_words[0]:
                return CommandComponent(each.number, address_of(self.current_words[2:]))
        for number in range(len(self.directory.components)):  # those of a prefab
            component = self.directory.components[number]
            if component.code == self.current_words[0] and component.size <= 8 * self.current_words[1]:
                return CommandComponent(number, address_of(self.current_words[2:]))
        raise LookupError("a command has a component that the system never names, and no prefab of this world has")


def play_back_commands(playback: Mut[CommandPlayback]) -> None:
    """Apply the commands in order, until all are done or one is blocked."""
    playback.is_blocked = False
    while playback.job < len(playback.buffers):
        buffer = playback.buffers[playback.job]
        while playback.word < len(buffer):
            command = buffer[playback.word :]
            words = COMMAND_HEADER + command[2]
            parts = CommandComponents(playback.directory, playback.component_codes, command[COMMAND_HEADER:words])
            if playback.directory.has_relations and _affects_links(playback.directory, command[0], command[1], parts):
                playback.may_dangle = True
            if command[0] == DESPAWN:
                playback.despawn_log.record(playback.directory, command[1])
            if not _apply_command(playback.directory, command[0], command[1], parts):
                playback.is_blocked = True
                return
            playback.word += words
        buffer.clear()
        playback.job += 1
        playback.word = 0
    if playback.may_dangle and (entry := playback.link_cleanup[0].entry):
        if call_address(entry, address_of(playback.link_cleanup), 0, address_of(local(Fault()))) != 0:
            raise MemoryError("there is no memory to clean up the relations")
        playback.may_dangle = playback.link_cleanup[0].blocked_table != NO_TABLE
    playback.is_blocked = playback.may_dangle or playback.has_new_tables
    if not playback.is_blocked:
        playback.job = 0


@jit
def _affects_links(directory: Directory, operation: int, entity: Entity, parts: CommandComponents) -> bool:
    """Whether a command may leave a link dangling. Raises for one that would make a cycle."""
    affects = operation == DESPAWN and directory.may_be_target(entity)
    if operation == SPAWN or (operation == ADD and directory.is_alive(entity)):
        for part in parts:
            kind = directory.components[part.number].relation
            if kind == 0:
                continue
            target = load_word(part.value)
            directory.mark_target(target)
            if (
                kind == OWNED
                and directory.may_be_target(entity)
                and is_owned_by(directory, part.number, target, entity)
            ):
                raise ValueError("a relation would make an entity own itself")
            affects = True
    return affects


@jit
def _apply_command(directory: Directory, operation: int, entity: Entity, parts: CommandComponents) -> bool:
    index = entity & INDEX_MASK
    if operation != SPAWN and not directory.is_alive(entity):
        return True
    if operation == DESPAWN:
        _despawn(directory, entity)
        return True
    if index >= len(directory.slots):
        return False
    source = -1 if operation == SPAWN else directory.slots[index].table
    target = _find_target_table(directory, source, operation, parts)
    if target != source:
        if target < 0 or directory.tables[target].length == directory.tables[target].capacity:
            return False
        _move_entity(directory, entity, source, target)
    elif target < 0:
        return False
    if operation != REMOVE:
        for part in parts:
            size = directory.components[part.number].size
            move_bytes(directory.column(target, part.number) + directory.slots[index].row * size, part.value, size)
    return True


@jit
def _find_target_table(directory: Directory, source: int, operation: int, parts: CommandComponents) -> int:
    signature = 0 if source < 0 else directory.tables[source].signature
    for part in parts:
        is_there = source >= 0 and directory.column(source, part.number) != 0
        if is_there == (operation == REMOVE):
            signature ^= directory.components[part.number].key
    return directory.find_table(signature)


@jit
def _move_entity(directory: Directory, entity: Entity, source: int, target: int) -> None:
    """Move an entity to a new last row of the target; a source of -1 is nowhere."""
    slot = directory.slots[entity & INDEX_MASK]
    table = directory.tables[target]
    store_word(directory.column(target, ID_COLUMN) + 8 * table.length, entity)
    if source >= 0:
        _copy_row(directory, source, slot.row, target, table.length)
        _delete_row(directory, source, slot.row)
    slot.entity = entity
    slot.table = target
    slot.row = table.length
    table.length += 1


@jit
def _despawn(directory: Directory, entity: Entity) -> None:
    slot = directory.slots[entity & INDEX_MASK]
    _delete_row(directory, slot.table, slot.row)
    directory.release(entity)


@jit
def _delete_row(directory: Directory, table: int, row: int) -> None:
    header = directory.tables[table]
    header.length -= 1
    _copy_row(directory, table, header.length, table, row)
    directory.slot_of(load_word(directory.column(table, ID_COLUMN) + 8 * row)).row = row


@jit
def _copy_row(directory: Directory, source: int, row: int, target: int, target_row: int) -> None:
    for number in directory.tables[source].components:
        size = directory.components[number].size
        if column := directory.column(target, number):
            copy_item(column + target_row * size, directory.column(source, number) + row * size, size)


def unblock_playback(playback: CommandPlayback, storage: Storage) -> None:
    """Do what `play_back_commands` has stopped for, so that it can try again."""
    if playback.job == len(playback.buffers):
        if playback.may_dangle:
            remove_dangling(storage)
        playback.may_dangle = playback.has_new_tables = False
        return
    command = playback.buffers[playback.job][playback.word :]
    operation = command[0]
    entity = command[1]
    parts = CommandComponents(
        playback.directory, playback.component_codes, command[COMMAND_HEADER : COMMAND_HEADER + command[2]]
    )
    named = frozenset(part.number for part in parts)
    before = frozenset[int]() if operation == SPAWN else storage.table_of(entity).components
    storage.entities.ensure_capacity(storage.entities.counts[SLOTS_USED])
    tables = len(storage.tables)
    storage.table_for(before - named if operation == REMOVE else before | named).reserve_rows(1)
    playback.has_new_tables |= len(storage.tables) > tables
