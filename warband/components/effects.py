"""An effect is a change to a character, defined in content: instant, timed, infinite or periodic.

Every effect that is running, on anyone, is a row of the one `EffectPool`. So are active abilities and cooldowns.
A character's `Ledger` leads to its own rows and says when the next of them needs attention, so a character with
nothing due costs one comparison a tick.
"""

import math
from enum import IntEnum

from warband.ecs import Buffer, Entity, component, event, f32, f64, i32, jit, resource, struct, u16

NEVER = math.inf
MISSING = math.nan
NO_ROW = -1
MAX_INPUTS = 4
# Times this close, in seconds, are the same instant: 12 ticks of 1/60 must end what lasts 0.2 s.
INSTANT = 1e-5


class Effect(IntEnum):
    """The codes of the effects that built-in systems know. Those that content adds are numbered after them."""

    DAMAGE = 0
    MOUNTED = 1


@struct
class Inputs:
    """An effect's set-by-caller magnitudes, in the alphabetical order of their names."""

    first: f32 = MISSING
    second: f32 = MISSING
    third: f32 = MISSING
    fourth: f32 = MISSING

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
    inputs: Inputs = Inputs()  # noqa: RUF009
    into_tick: f32 = 0.0


@event
class RemoveEffect:
    """End every stack of an effect, or only those from one source. A tick's removals follow its applications."""

    who: Entity
    effect: u16
    source: Entity = 0


@struct
class RunningEffect:
    owner: Entity  # 0 while the row is free
    source: Entity
    ends_at: f64
    fires_at: f64  # its next period
    inputs: Inputs
    next: i32  # the owner's next older row, or the next free one
    effect: u16
    stacks: u16 = 1
    suspended: bool = False
    was_suspended: bool = False  # as of the last time its owner settled
    ended: bool = False  # it is freed when its owner next settles


@resource
class EffectPool:
    rows: Buffer[RunningEffect]
    first_free: i32 = NO_ROW
    swept: i32 = 0  # how far the search for rows of despawned owners has come


@component
class Ledger:
    due: f64 = NEVER  # when the earliest of its rows ends or fires
    newest: i32 = NO_ROW
    fresh: bool = False  # just spawned, and its equipment's effects have yet to start


@event
class Due:
    """Something in this character's ledger ends or fires within this tick."""

    who: Entity
