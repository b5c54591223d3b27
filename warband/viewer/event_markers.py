"""Cues, hits and shots as short-lived marks."""

from collections import deque
from typing import Any, NamedTuple

import numpy as np

from warband.viewer.camera import Camera
from warband.viewer.draw_context import DrawContext
from warband.viewer.palette import CYAN, RED, TEXT, YELLOW, Colour
from warband.viewer.scene import ViewerScene

LIFETIME = 0.35  # seconds
MAX_MARKERS = 400
_DASH, _DOUBLE_JUMP = "Cue.Mobility.Dash", "Cue.Mobility.DoubleJump"


class EventMarker(NamedTuple):
    created_at: float
    colour: Colour
    position: Any
    streak: Any  # from the position, or None for a ring
    size: float  # the metres that a ring grows to


class EventMarkers:
    def __init__(self) -> None:
        self.markers: deque[EventMarker] = deque(maxlen=MAX_MARKERS)
        self._seconds = 0.0
        self._fov_kick, self._fov_kick_at = 0.0, 0.0

    def update(self, scene: ViewerScene, camera: Camera, seconds: float) -> None:
        now = self._seconds = self._seconds + seconds
        for cue in _in_view(scene.events("cue"), camera):
            if cue.tag == _DASH:
                self.markers.append(EventMarker(now, CYAN, cue.position, cue.direction * 7, 0))
                if scene.player is not None and cue.entity == scene.player.id:
                    self._fov_kick, self._fov_kick_at = (
                        float(cue.strength) / 90,
                        now,
                    )  # degrees, of a right angle's view
            else:
                self.markers.append(
                    EventMarker(now, CYAN if cue.tag == _DOUBLE_JUMP else TEXT, cue.position, None, 0.9)
                )
        self.markers.extend(
            EventMarker(now, RED, hit.position, None, 0.7) for hit in _in_view(scene.events("hit"), camera)
        )
        shots = _in_view(scene.events("shot"), camera)
        self.markers.extend(EventMarker(now, YELLOW, shot.position, shot.direction * 3, 0) for shot in shots)

    @property
    def fov_scale(self) -> float:
        """How much more the camera takes in, during the player's dash."""
        return 1 + self._fov_kick * float(np.sin(np.pi * min((self._seconds - self._fov_kick_at) / LIFETIME, 1)))

    def draw(self, pen: DrawContext) -> None:
        while self.markers and self._seconds - self.markers[0].created_at > LIFETIME:
            self.markers.popleft()
        for born, colour, position, streak, size in self.markers:
            age = (self._seconds - born) / LIFETIME
            width = 1 + round(3 * (1 - age))
            if streak is None:
                pen.circle(colour, position, size * (0.3 + 0.7 * age), width)
            else:
                pen.lines(colour, [position + streak * max(2 * age - 1, 0), position + streak * min(2 * age, 1)], width)


def _in_view(events: Any, camera: Camera) -> Any:
    return events[camera.is_visible(events.position, 3.0)][:MAX_MARKERS] if len(events) else ()
