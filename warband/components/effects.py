"""An effect is a change to a character, defined in content: instant, timed, infinite or periodic.

Every active effect, on any character, is a row of the one `EffectPool`. So are active abilities and cooldowns.
A character's `EffectList` is the head of a linked list of its rows, and says when the next of them ends or fires, so a
character with nothing due costs one comparison a tick.
"""

import math
from enum import IntEnum

from warband.ecs import (
    EMPTY,
    Buffer,
    Cursor,
    Entity,
    Mut,
    Point,
    Span,
    Vec3,
    component,
    event,
    f32,
    f64,
    i16,
    i32,
    jit,
    resource,
    struct,
    u16,
    u32,
)
from warband.kernel.primitives import prefetch

__all__ = ["ApplyEffect", "Cue", "Effect", "Inputs", "RemoveEffect"]

NEVER = math.inf
MISSING_INPUT = math.nan
NO_ROW = -1
NO_EQUIPMENT = 0xFFFF
MAX_INPUTS = 4
# Times this close, in seconds, are the same instant: 12 ticks of 1/60 must end what lasts 0.2 s.
TIME_EPSILON = 1e-5

_SMALL_POOL = 256  # rows; a pool up to this size grows only when it is full
_PREFETCH_ROWS = 16  # how far ahead the search for a free row prefetches


class Effect(IntEnum):
    """The codes of the effects that built-in systems know. Those that content adds are numbered after them."""

    DAMAGE = 0
    MOUNTED = 1


@struct
class Inputs:
    """An effect's set-by-caller magnitudes, in the alphabetical order of their names."""

    first: f32 = MISSING_INPUT
    second: f32 = MISSING_INPUT
    third: f32 = MISSING_INPUT
    fourth: f32 = MISSING_INPUT

    @jit
    def get(self, index: int) -> f32:
        if index < 2:
            return self.first if index == 0 else self.second
        return self.third if index == 2 else self.fourth


@event
class ApplyEffect:
    """Apply an effect in the effects stage. Its time runs from the start of that tick, plus `into_tick` seconds."""

    who: Entity
    effect: u16
    source: Entity = 0
    inputs: Inputs = Inputs()
    into_tick: f32 = 0.0


@event
class RemoveEffect:
    """End every stack of an effect, or only those from one source. A tick's removals follow its applications."""

    who: Entity
    effect: u16
    source: Entity = 0


@struct
class ActiveEffect:
    """One row of the `EffectPool`: an effect that is active on a character."""

    owner: Entity  # 0 while the row is free
    source: Entity
    ends_at: f64
    fires_at: f64  # its next period
    inputs: Inputs
    effect: u16
    equipment: u16 = NO_EQUIPMENT  # the equipment that applied it; it ends when that is unequipped
    stacks: u16 = 1
    next: i32 = NO_ROW  # the owner's next newer row
    suspended: bool = False  # of a cooldown: it is over, and is kept for a tick to pass its remainder on
    was_suspended: bool = False  # as of its owner's last `recompute`
    ended: bool = False  # its owner's next `recompute` frees it


@component
class EffectList:
    """The head of a character's linked list of rows in the `EffectPool`."""

    due: f64 = NEVER  # when the earliest of its rows ends or fires
    head: i32 = NO_ROW
    stale_attributes: u32 = 0  # the `attribute_bit` of each attribute that the next `recompute` must aggregate again


@struct
class EffectCursor(Cursor[int]):
    """A cursor over a character's rows that have not ended."""

    rows: Span[ActiveEffect]
    next: i32
    row: i32 = NO_ROW

    @jit
    def advance(self: Mut["EffectCursor"]) -> bool:
        while self.next != NO_ROW:
            self.row = self.next
            self.next = self.rows[self.row].next
            if not self.rows[self.row].ended:
                return True
        return False

    @jit
    def current(self) -> int:
        return self.row


@resource
class EffectPool:
    """All active effects. Rows are allocated round-robin, so effects that begin together are adjacent in memory."""

    free_count: i32 = 0
    allocation_cursor: i32 = 0  # the row after which the search for a free one starts
    orphan_scan_cursor: i32 = 0  # the next row to check for a despawned owner
    rows: Buffer[ActiveEffect] = EMPTY

    @jit
    def rows_of(self, effect_list: EffectList) -> EffectCursor:
        """The rows of a character's active effects, oldest first."""
        return EffectCursor(self.rows[0 : len(self.rows)], effect_list.head)

    @jit
    def add(self: Mut["EffectPool"], effect_list: Mut[EffectList], active: ActiveEffect) -> None:
        row = self._allocate()
        self.rows[row] = active
        if effect_list.head == NO_ROW:
            effect_list.head = row
            return
        last = effect_list.head
        while self.rows[last].next != NO_ROW:
            last = self.rows[last].next
        self.rows[last].next = row

    @jit
    def free(self: Mut["EffectPool"], row: int) -> None:
        self.rows[row].owner = 0
        self.free_count += 1

    @jit
    def _allocate(self: Mut["EffectPool"]) -> int:
        """Allocate a row. A large pool keeps a quarter of its rows free, so that the search is short on average."""
        count = len(self.rows)
        if self.free_count == 0 or 4 * self.free_count < count - _SMALL_POOL:
            self.rows.set_length(count + 1)
            return count
        row = self.allocation_cursor
        while self.rows[row].owner != 0:
            row = row + 1 if row + 1 < count else 0
            prefetch(self.rows, row + _PREFETCH_ROWS)
        self.free_count -= 1
        self.allocation_cursor = row
        return row


@event
class EffectTimerDue:
    """One of this character's active effects ends or fires within this tick."""

    who: Entity


@event
class Cue:
    """Something to show or play. Gameplay never reads these."""

    tag: i32  # a cue's name, by its row among the content's cues
    entity: Entity
    position: Point
    direction: Vec3 = Vec3(0, 0, 0)
    strength: f32 = 1.0
    socket: i16 = -1  # where on the body, by its row among the content's sockets
