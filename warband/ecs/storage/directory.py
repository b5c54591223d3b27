"""A world's storage as compiled code sees it: where each entity's row is, and where each table's columns are.

Python owns all this memory and alone grows it. Compiled code reads it, and moves rows within it.
"""

from warband.ecs.declarations import Entity
from warband.kernel import EMPTY, Mut, Span, i32, jit, struct
from warband.kernel.primitives import unchecked
from warband.kernel.span import Pointer

INDEX_MASK = 2**32 - 1  # an id is its slot's index in the low 32 bits, and its generation above them
NEXT_GENERATION = 2**32
LAST_GENERATION = 2**63 - NEXT_GENERATION  # a slot that reaches it is retired, so no id is ever given twice
VACANT = -1  # no id that a slot could hold
ID_COLUMN = 0  # entity ids are stored like a component with this number
SLOTS_USED, FREE_COUNT = 0, 1  # indices in `Directory.counts`
LINK, OWNED = 1, 2  # the kinds of relation


@struct
class Slot:
    """Where one entity's row is."""

    entity: Entity
    table: i32
    row: i32


@struct
class TableHeader:
    """A table's size and components."""

    length: int = 0
    capacity: int = 0
    signature: int = 0  # the exclusive or of its components' keys
    components: Span[int] = EMPTY


@struct
class ComponentInfo:
    """What compiled code needs to know of a component type."""

    size: int
    key: int  # random, so that a set of components is identified by the exclusive or of its keys
    code: int  # of its layout, by which a prefab names it
    relation: int  # its kind, or 0


@struct
class Directory:
    """The entity slots, tables and column addresses of one world."""

    slots: Span[Mut[Slot]] = EMPTY
    free: Span[Mut[Entity]] = EMPTY  # a stack of the next ids of vacant slots
    counts: Span[Mut[int]] = EMPTY
    components: Span[ComponentInfo] = EMPTY
    tables: Span[Pointer[Mut[TableHeader]]] = EMPTY
    signatures: Span[int] = EMPTY  # of all tables, sorted
    by_signature: Span[int] = EMPTY  # the table that has each
    columns: Span[int] = EMPTY  # for each component a row of addresses, by table; 0 where a table lacks it
    column_stride: int = 0
    has_relations: bool = False
    # By slot, in a world with relations: the latest id that a link was made to. It saves searches, and is not state.
    link_targets: Span[Mut[Entity]] = EMPTY

    @jit
    def column(self, table: int, component: int) -> int:
        return unchecked(self.columns, component * self.column_stride + table)

    @jit
    def slot_of(self, entity: Entity) -> Mut[Slot]:
        """The slot of an entity that is alive."""
        return unchecked(self.slots, entity & INDEX_MASK)

    @jit
    def is_alive(self, entity: Entity) -> bool:
        return entity & INDEX_MASK < len(self.slots) and self.slot_of(entity).entity == entity

    @jit
    def mark_target(self, entity: Entity) -> None:
        index = entity & INDEX_MASK
        if index < len(self.link_targets):
            self.link_targets[index] = max(self.link_targets[index], entity)

    @jit
    def may_be_target(self, entity: Entity) -> bool:
        index = entity & INDEX_MASK
        return index < len(self.link_targets) and self.link_targets[index] >= entity

    @jit
    def reserve(self) -> Entity:
        """An id that is not alive until a row is made for it."""
        if self.counts[FREE_COUNT] > 0:
            self.counts[FREE_COUNT] -= 1
            return self.free[self.counts[FREE_COUNT]]
        self.counts[SLOTS_USED] += 1
        return self.counts[SLOTS_USED] - 1

    @jit
    def release(self, entity: Entity) -> None:
        self.slot_of(entity).entity = VACANT
        if entity < LAST_GENERATION:
            self.free[self.counts[FREE_COUNT]] = entity + NEXT_GENERATION
            self.counts[FREE_COUNT] += 1

    @jit
    def find_table(self, signature: int) -> int:
        """The number of the table with this signature; -1 if there is none."""
        low, high = 0, len(self.signatures)
        while low < high:
            middle = (low + high) >> 1
            if self.signatures[middle] < signature:
                low = middle + 1
            else:
                high = middle
        return self.by_signature[low] if low < len(self.signatures) and self.signatures[low] == signature else -1
