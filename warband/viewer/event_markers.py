"""Short-lived markers for cues, hits and shots."""

from collections import deque
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from warband.drawing.palette import CYAN, RED, TEXT, YELLOW, Colour
from warband.simulation.members.results import Records
from warband.viewer.camera import Camera
from warband.viewer.draw_context import DrawContext
from warband.viewer.scene import ViewerScene

LIFETIME = 0.35  # seconds
MAX_MARKERS = 400
_DASH = "Cue.Mobility.Dash"
_DOUBLE_JUMP = "Cue.Mobility.DoubleJump"


class EventMarker(NamedTuple):
    created_at: float
    colour: Colour
    position: NDArray[np.float64]
    streak: NDArray[np.float32] | None  # from the position, or None for a ring
    size: float  # the metres that a ring grows to


class EventMarkers:
    def __init__(self) -> None:
        self.markers: deque[EventMarker] = deque(maxlen=MAX_MARKERS)
        self._seconds = 0.0
        self._fov_kick = 0.0
        self._fov_kick_at = 0.0

    def update(self, scene: ViewerScene, camera: Camera, seconds: float) -> None:
        self._seconds += seconds
        now = self._seconds
        for cue in _in_view(scene.events("cue"), camera):
            if cue.tag == _DASH:
                self.markers.append(EventMarker(now, CYAN, cue.position, cue.direction * 7, 0))
                if scene.player is not None and cue.entity == scene.player.id:
                    self._fov_kick = float(cue.strength) / 90  # the strength is degrees, added to a 90-degree view
                    self._fov_kick_at = now
            else:
                colour = CYAN if cue.tag == _DOUBLE_JUMP else TEXT
                self.markers.append(EventMarker(now, colour, cue.position, None, 0.9))
        hits = _in_view(scene.events("hit"), camera)
        self.markers.extend(EventMarker(now, RED, hit.position, None, 0.7) for hit in hits)
        shots = _in_view(scene.events("shot"), camera)
        self.markers.extend(EventMarker(now, YELLOW, shot.position, shot.direction * 3, 0) for shot in shots)

    @property
    def fov_scale(self) -> float:
        """The factor by which the view widens during the player's dash."""
        return 1 + self._fov_kick * float(np.sin(np.pi * min((self._seconds - self._fov_kick_at) / LIFETIME, 1)))

    def draw(self, ctx: DrawContext) -> None:
        while self.markers and self._seconds - self.markers[0].created_at > LIFETIME:
            self.markers.popleft()
        for created_at, colour, position, streak, size in self.markers:
            age = (self._seconds - created_at) / LIFETIME
            width = 1 + round(3 * (1 - age))
            if streak is None:
                ctx.circle(colour, position, size * (0.3 + 0.7 * age), width)
            else:
                ctx.lines(colour, [position + streak * max(2 * age - 1, 0), position + streak * min(2 * age, 1)], width)


def _in_view(events: Records, camera: Camera) -> list[np.record]:
    return list(events[camera.is_visible(events.position, 3.0)][:MAX_MARKERS]) if len(events) else []
