"""The state of brains, which decide for characters that no player or script controls."""

from warband.components.body import Body
from warband.ecs import Entity, Lookup, Point, bundle, component, f32, f64, jit, u16

__all__ = ["BrainLookup"]


@component
class Brain:
    """Which brain a character has."""

    row: u16 = 0  # in `[brains]`


@component
class BrainState:
    """The current state of a brain that is a state machine."""

    target: Entity = 0
    attacker: Entity = 0  # who hurt it since it last thought
    seconds_in_state: f32 = 0.0
    state: u16 = 0  # a row of all the brains' states
    just_entered: bool = True  # it has yet to act on this state
    respawned: bool = False  # it has respawned since it last thought


@component
class NextThink:
    """When a brain thinks next. It is apart from `BrainState`, as it is all that is read on other ticks."""

    due: u16 = 0  # a tick, under `TICK_MASK`


@component
class Barrier:
    """The obstacle that bars a character's way, and that it can hurt. For brains that have a `barred` rule."""

    obstacle: Entity = 0
    point: Point = Point(0, 0, 0)  # to go to, and to strike at
    asks_again_at: f64 = 0.0  # seconds, before which it does not ask navigation for it
    is_asking: bool = False
    may_have_new_way: bool = False  # an obstacle was broken after its order had ended, and before it could act on that
    # As of its last think:
    is_stopped: bool = False  # its order had ended for lack of a way
    is_target: bool = False


@bundle
class BrainLookup:
    """Read access to any character's brain."""

    _brains: Lookup[Brain]
    _states: Lookup[BrainState]
    _bodies: Lookup[Body]

    @jit
    def brain(self, who: Entity) -> int:
        """The code of its brain, or -1."""
        return self._brains[who].row if who in self._brains else -1

    @jit
    def target(self, who: Entity) -> Entity:
        """The character that it is fighting, following or fleeing, or 0."""
        target = self._states[who].target if who in self._states else 0
        return target if target in self._bodies else 0
