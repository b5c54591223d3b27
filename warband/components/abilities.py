"""An ability is something a character does: it is granted, checked, paid for, active for a while, and ended.

The runtime does all of that from content. What an ability does in the world is up to systems that listen for
`AbilityStarted`, as those of dash and strike do.
"""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

from warband.components.lazy_exports import lazy_export
from warband.ecs import EMPTY, Array, Entity, Span, component, event, f32, jit, u16

if TYPE_CHECKING:
    from warband.systems.abilities.lookup import AbilityLookup
else:
    __getattr__ = lazy_export(__name__, "AbilityLookup", "warband.systems.abilities.lookup")

__all__ = ["AbilityEnded", "AbilityLookup", "AbilityStarted", "Activate", "EndAbility", "Equip", "Signal"]

MAX_WORN = 15


@component
class Loadout:
    """The equipment that a character has on, oldest first. The first is its kind's own ability set."""

    count: u16 = 0
    equipment: Annotated[Array[u16], MAX_WORN] = EMPTY

    @jit
    def worn(self) -> Span[u16]:
        return self.equipment[0 : self.count]


@event
class Equip:
    """Put equipment on, in place of whatever is in its slot, or take it off."""

    who: Entity
    equipment: u16
    worn: bool = True


@event
class Equipped:
    who: Entity
    equipment: u16


@event
class Unequipped:
    who: Entity
    equipment: u16


@event
class Pressed:
    """An action's button was pressed on this tick."""

    who: Entity
    action: u16


@event
class Signal:
    """A gameplay event on a character. It triggers those of its abilities whose `event` this tag matches."""

    who: Entity
    tag: u16
    other: Entity = 0


@event
class Activate:
    """Try to start an ability, whatever its trigger."""

    who: Entity
    ability: u16
    other: Entity = 0


@event
class EndAbility:
    """End an active ability `after` this many seconds, counted from the start of the tick."""

    who: Entity
    ability: u16
    after: f32 = 0.0
    cancelled: bool = False  # it ends at once, as if interrupted


@event
class AbilityStarted:
    who: Entity
    ability: u16
    other: Entity = 0  # from the `Signal` or `Activate` that started it


@event
class AbilityEnded:
    who: Entity
    ability: u16
    cancelled: bool


class AbilityRefusal(StrEnum):
    """Why an ability does not start. The first that applies is given."""

    NONE = "none"
    NOT_GRANTED = "not_granted"
    DEAD = "dead"
    COOLDOWN = "cooldown"
    COST = "cost"
    BLOCKED = "blocked"
    MISSING_TAG = "missing_tag"


@event
class AbilityRefused:
    who: Entity
    ability: u16
    reason: AbilityRefusal


@event
class Jumped:
    who: Entity
    double: bool = False
