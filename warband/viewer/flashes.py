"""Cues, hits and shots as short-lived marks."""

from collections import deque
from typing import Any, NamedTuple

import numpy as np

from warband.viewer.camera import Camera
from warband.viewer.palette import CYAN, RED, TEXT, YELLOW, Colour
from warband.viewer.pen import Pen
from warband.viewer.scene import Scene

LIFETIME = 0.35  # seconds
MOST_FLASHES = 400
_DASH, _DOUBLE_JUMP = "Cue.Mobility.Dash", "Cue.Mobility.DoubleJump"


class Flash(NamedTuple):
    born: float
    colour: Colour
    position: Any
    streak: Any  # from the position, or None for a ring
    size: float  # the metres that a ring grows to


class Flashes:
    def __init__(self) -> None:
        self.marks: deque[Flash] = deque(maxlen=MOST_FLASHES)
        self._seconds = 0.0
        self._widened, self._widened_at = 0.0, 0.0

    def listen(self, scene: Scene, camera: Camera, seconds: float) -> None:
        now = self._seconds = self._seconds + seconds
        for cue in _in_view(scene.events("cue"), camera):
            if cue.tag == _DASH:
                self.marks.append(Flash(now, CYAN, cue.position, cue.direction * 7, 0))
                if scene.player is not None and cue.entity == scene.player.id:
                    self._widened, self._widened_at = float(cue.strength) / 90, now  # degrees, of a right angle's view
            else:
                self.marks.append(Flash(now, CYAN if cue.tag == _DOUBLE_JUMP else TEXT, cue.position, None, 0.9))
        self.marks.extend(Flash(now, RED, hit.position, None, 0.7) for hit in _in_view(scene.events("hit"), camera))
        shots = _in_view(scene.events("shot"), camera)
        self.marks.extend(Flash(now, YELLOW, shot.position, shot.direction * 3, 0) for shot in shots)

    @property
    def widening(self) -> float:
        """How much more the camera takes in, during the player's dash."""
        return 1 + self._widened * float(np.sin(np.pi * min((self._seconds - self._widened_at) / LIFETIME, 1)))

    def draw(self, pen: Pen) -> None:
        while self.marks and self._seconds - self.marks[0].born > LIFETIME:
            self.marks.popleft()
        for born, colour, position, streak, size in self.marks:
            age = (self._seconds - born) / LIFETIME
            width = 1 + round(3 * (1 - age))
            if streak is None:
                pen.circle(colour, position, size * (0.3 + 0.7 * age), width)
            else:
                pen.lines(colour, [position + streak * max(2 * age - 1, 0), position + streak * min(2 * age, 1)], width)


def _in_view(events: Any, camera: Camera) -> Any:
    return events[camera.sees(events.position, 3.0)][:MOST_FLASHES] if len(events) else ()
