"""What a character wants to do. Players, scripts and brains all write it, and nothing later can tell them apart."""

from enum import IntEnum

from warband.ecs import Mut, Vec3, component, f32, heading, jit, u64

__all__ = ["Action", "Intent"]

MAX_ACTIONS = 64


class Action(IntEnum):
    """The actions that built-in systems know. Those that content adds are numbered after them."""

    JUMP = 0
    DASH = 1
    STRIKE = 2
    COUNTER = 3
    MOUNT = 4
    DISMOUNT = 5
    SPRINT = 6
    CROUCH = 7
    INTERACT = 8


@jit
def _bit_of(action: int) -> u64:
    if not 0 <= action < MAX_ACTIONS:
        raise ValueError("no action has this code; take it from `Action`, or from the content's actions")
    return u64(1) << u64(action)


@component
class Intent:
    """A character's controls: the stick, the yaw and the buttons."""

    forward: f32 = 0.0  # the stick, relative to `yaw`; a stick longer than 1 counts as 1
    right: f32 = 0.0
    up: f32 = 0.0  # for swimming and flying
    yaw: f32 = 0.0
    pressed: u64 = 0  # a bit for each action, cleared as the tick ends
    held: u64 = 0  # a bit for each action, kept until it is released

    @jit
    def press(self: Mut["Intent"], action: int) -> None:
        self.pressed |= _bit_of(action)

    @jit
    def hold(self: Mut["Intent"], action: int) -> None:
        """Press it unless it is down already, and keep it down until `release`."""
        bit = _bit_of(action)
        self.pressed |= bit & ~self.held
        self.held |= bit

    @jit
    def release(self: Mut["Intent"], action: int) -> None:
        self.held &= ~_bit_of(action)

    @jit
    def was_pressed(self, action: int) -> bool:
        return self.pressed >> u64(action) & 1 != 0

    @jit
    def is_held(self, action: int) -> bool:
        return self.held >> u64(action) & 1 != 0

    @jit
    def stick(self) -> Vec3:
        """The horizontal part of the stick in world axes, at most 1 long."""
        ahead = heading(self.yaw)
        return (ahead * self.forward + Vec3(ahead.y, -ahead.x, 0) * self.right).limited(1)
