"""Actions: how a learner's numbers become its `Intent`, tick after tick."""

import math

from warband.adapters.learning.arrays import WorldRows
from warband.components.body import Transform
from warband.components.intent import Intent
from warband.ecs import Mut, Span, Time, component, f32, i32, resource, system, u8, u64, wrap_angle

STICK_NAMES = ("forward", "right", "turn")
TURN_RATE = math.tau  # radians a second, at a full turn


@component
class Learner:
    row: i32 = 0  # of the arrays


@component
class Controls:
    forward: f32 = 0.0
    right: f32 = 0.0
    turn: f32 = 0.0  # radians a second
    yaw: f32 = 0.0
    down: u64 = 0  # a bit for each action
    just_pressed: bool = False  # the buttons are yet to be pressed


@resource(scratch=True)
class Buttons:
    actions: Span[u8]  # the code of each one's


@system
def face_as_spawned(controls: Mut[Controls], transform: Transform) -> None:
    controls.yaw = transform.yaw


@system
def take_actions(learner: Learner, controls: Mut[Controls], buttons: Buttons, rows: WorldRows) -> None:
    controls.forward = controls.right = controls.turn = 0
    controls.down = 0
    controls.just_pressed = True
    if rows.active()[learner.row]:
        action = rows.action(learner.row)
        controls.forward = action[0]
        controls.right = action[1]
        controls.turn = action[2] * TURN_RATE
        for button, code in enumerate(buttons.actions):
            controls.down |= u64(action[len(STICK_NAMES) + button] > 0) << u64(code)


@system
def apply_controls(controls: Mut[Controls], intent: Mut[Intent], time: Time) -> None:
    """Overwrite the intent. It runs last in `input`, so navigation still gives a direction but moves nobody."""
    controls.yaw = wrap_angle(controls.yaw + controls.turn * time.dt)
    intent.forward = controls.forward
    intent.right = controls.right
    intent.yaw = controls.yaw
    intent.pressed = controls.down if controls.just_pressed else u64(0)
    intent.held = controls.down
    controls.just_pressed = False
