"""A brain is what decides for a character that no player or script does."""

from warband.ecs import Entity, component, f32, u16


@component
class Brain:
    row: u16 = 0  # in `[brains]`


@component
class Mind:
    """Where a brain that has states has got to."""

    target: Entity = 0
    attacker: Entity = 0  # who hurt it since it last thought
    age: f32 = 0.0  # seconds in this state
    state: u16 = 0  # a row of all the brains' states
    fresh: bool = True  # it has yet to act on this state
    reborn: bool = False  # it has respawned since it last thought


@component
class NextThought:
    """It goes with a `Mind`, and is all that is read of one that is not thinking."""

    due: u16 = 0  # the low bits of a tick
