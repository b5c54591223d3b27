"""Mapping keys, mouse and gamepad to a character's stick and buttons."""

import math

import pygame

from warband.simulation.characters import Character
from warband.viewer.bindings import MOUSE_BUTTONS, MOVE_ACTIONS, PAD_BUTTONS, Bindings, key_name
from warband.viewer.camera import Camera

DEAD_ZONE = 0.2
MOUSE_AIM_SECONDS = 1.5  # after the mouse has rested this long, the character faces the way that it goes

_PRESS_EVENTS = (pygame.KEYDOWN, pygame.MOUSEBUTTONDOWN, pygame.CONTROLLERBUTTONDOWN)


class PlayerInput:
    def __init__(self, bindings: Bindings) -> None:
        self.bindings = bindings
        self._down: set[str] = set()
        self._axes: dict[int, float] = {}
        self._pointer = (0, 0)
        self._mouse_aim_left = 0.0

    def handle(self, event: pygame.event.Event, player: Character) -> None:
        if event.type == pygame.CONTROLLERAXISMOTION:
            self._axes[event.axis] = event.value / 32767
        elif event.type in (pygame.WINDOWFOCUSLOST, pygame.CONTROLLERDEVICEREMOVED):
            self._axes.clear()
            self._set_held(set(), player)
        elif name := _input_of(event):
            self._set_held(self._down | {name} if event.type in _PRESS_EVENTS else self._down - {name}, player)
        if event.type in (pygame.MOUSEMOTION, pygame.MOUSEBUTTONDOWN):
            self._pointer = event.pos
            self._mouse_aim_left = MOUSE_AIM_SECONDS

    def steer(self, player: Character, camera: Camera, seconds: float) -> None:
        """Set the stick and yaw. Movement is along the window's axes, whichever way the character faces."""
        east, north = self._stick(pygame.CONTROLLER_AXIS_LEFTX, pygame.CONTROLLER_AXIS_LEFTY)
        east = east + self._is_held("east") - self._is_held("west")
        north = north + self._is_held("north") - self._is_held("south")
        aim = self._stick(pygame.CONTROLLER_AXIS_RIGHTX, pygame.CONTROLLER_AXIS_RIGHTY)
        self._mouse_aim_left -= seconds
        if self._mouse_aim_left > 0 and not any(aim):
            x, y = camera.to_world(self._pointer)
            position = player.position
            aim = x - position[0], y - position[1]
        if not any(aim) or player.has_tag("State.Mounted"):
            aim = east, north
        yaw = math.atan2(aim[1], aim[0]) if any(aim) else None
        cos, sin = math.cos(yaw or 0), math.sin(yaw or 0)
        up = self._is_held("rise") - self._is_held("sink")
        player.steer(forward=east * cos + north * sin, right=east * sin - north * cos, yaw=yaw, up=up)

    def _set_held(self, down: set[str], player: Character) -> None:
        before = {action: self._is_held(action) for action in self.bindings if action not in MOVE_ACTIONS}
        self._down = down
        for action, was_held in before.items():
            if was_held and not self._is_held(action):
                player.release(action)
            elif not was_held and self._is_held(action):
                player.hold(action)

    def _is_held(self, action: str) -> bool:
        return not self._down.isdisjoint(self.bindings[action])

    def _stick(self, x_axis: int, y_axis: int) -> tuple[float, float]:
        x, y = self._axes.get(x_axis, 0.0), -self._axes.get(y_axis, 0.0)
        return (x, y) if math.hypot(x, y) > DEAD_ZONE else (0.0, 0.0)


def _input_of(event: pygame.event.Event) -> str | None:
    if event.type in (pygame.KEYDOWN, pygame.KEYUP):
        return key_name(event.key)
    if event.type in (pygame.MOUSEBUTTONDOWN, pygame.MOUSEBUTTONUP):
        return MOUSE_BUTTONS.get(event.button)
    if event.type in (pygame.CONTROLLERBUTTONDOWN, pygame.CONTROLLERBUTTONUP):
        return PAD_BUTTONS.get(event.button)
    return None
