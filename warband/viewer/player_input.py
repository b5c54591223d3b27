"""Mapping keys, mouse and gamepad to a character's stick and buttons."""

import math

import pygame

from warband.simulation.characters import Character
from warband.viewer.bindings import MOUSE_BUTTONS, MOVE_ACTIONS, PAD_BUTTONS, Bindings
from warband.viewer.camera import Camera
from warband.viewer.keyboard import key_inputs

DEAD_ZONE = 0.2
MOUSE_AIM_SECONDS = 1.5  # after the mouse has rested this long, the character faces the way that it goes

_PRESS_EVENTS = (pygame.KEYDOWN, pygame.MOUSEBUTTONDOWN, pygame.CONTROLLERBUTTONDOWN)

_Device = int | None  # a gamepad's instance id, or None for the keyboard and mouse


class PlayerInput:
    def __init__(self, bindings: Bindings) -> None:
        self.bindings = bindings
        self._down: dict[_Device, set[str]] = {}
        self._axes: dict[_Device, dict[int, float]] = {}
        self._pointer = (0, 0)
        self._mouse_aim_left = 0.0

    def handle(self, event: pygame.event.Event, player: Character) -> None:
        device: _Device = getattr(event, "instance_id", None)
        if event.type == pygame.CONTROLLERAXISMOTION:
            self._axes.setdefault(device, {})[event.axis] = event.value / 32767
        elif event.type == pygame.WINDOWFOCUSLOST:
            self.release_all(player)
        elif event.type == pygame.CONTROLLERDEVICEREMOVED:
            self._axes.pop(device, None)
            self._set_held({each: names for each, names in self._down.items() if each != device}, player)
        elif names := _inputs_of(event):
            down = self._down.get(device, set())
            self._set_held(self._down | {device: down | names if event.type in _PRESS_EVENTS else down - names}, player)
        if event.type in (pygame.MOUSEMOTION, pygame.MOUSEBUTTONDOWN):
            self._pointer = event.pos
            self._mouse_aim_left = MOUSE_AIM_SECONDS

    def release_all(self, player: Character) -> None:
        self._axes.clear()
        self._set_held({}, player)

    def takes(self, event: pygame.event.Event) -> bool:
        """Whether an event's key or button is bound to an action."""
        names = _inputs_of(event)
        return any(not names.isdisjoint(inputs) for inputs in self.bindings.values())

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

    def _set_held(self, down: dict[_Device, set[str]], player: Character) -> None:
        before = {action: self._is_held(action) for action in self.bindings if action not in MOVE_ACTIONS}
        self._down = down
        for action, was_held in before.items():
            if was_held and not self._is_held(action):
                player.release(action)
            elif not was_held and self._is_held(action):
                player.hold(action)

    def _is_held(self, action: str) -> bool:
        return any(not names.isdisjoint(self.bindings[action]) for names in self._down.values())

    def _stick(self, x_axis: int, y_axis: int) -> tuple[float, float]:
        """That of the pad on which it is pushed furthest."""
        sticks = ((axes.get(x_axis, 0.0), -axes.get(y_axis, 0.0)) for axes in self._axes.values())
        x, y = max(sticks, key=lambda stick: math.hypot(*stick), default=(0.0, 0.0))
        return (x, y) if math.hypot(x, y) > DEAD_ZONE else (0.0, 0.0)


def _inputs_of(event: pygame.event.Event) -> set[str]:
    if event.type in (pygame.KEYDOWN, pygame.KEYUP):
        return key_inputs(event)
    if event.type in (pygame.MOUSEBUTTONDOWN, pygame.MOUSEBUTTONUP) and event.button in MOUSE_BUTTONS:
        return {MOUSE_BUTTONS[event.button]}
    if event.type in (pygame.CONTROLLERBUTTONDOWN, pygame.CONTROLLERBUTTONUP) and event.button in PAD_BUTTONS:
        return {PAD_BUTTONS[event.button]}
    return set()
