"""A fan is a few courses to either side of the way that a traveller wants to go, and how long each stays clear.

It has a frame of its own: +X is the way that it points, and +Y is to the left.
"""

import math
from typing import Annotated

from warband.ecs import EMPTY, Array, Mut, Vec3, f32, jit, struct

_COURSES = 8
# There is one more to the right, and each is a little better liked there, so that two who meet both keep right.
_ANGLES = tuple(math.radians(angle) for angle in (0, -14, 14, -32, 32, -58, 58, -85))
_APPEAL = (1.0, 0.96, 0.95, 0.85, 0.83, 0.56, 0.52, 0.12)
_LOYALTY = 0.1  # the extra appeal of going on as it is, which keeps it from dithering

_PerCourse = Annotated[Array[f32], _COURSES]


@struct
class _Spread:
    angle: _PerCourse
    x: _PerCourse
    y: _PerCourse
    appeal: _PerCourse  # when nothing is in the way


# Rounded, since the last bit of a sine differs from one machine to the next.
_X, _Y = ([round(along(angle), 6) for angle in _ANGLES] for along in (math.cos, math.sin))
_SPREAD = _Spread(_ANGLES, _X, _Y, _APPEAL)  # type: ignore[arg-type]


@struct
class Course:
    swerve: f32  # radians to the left
    urgency: f32


@struct
class Fan:
    ahead: Vec3  # level, and of length 1
    speed: f32
    x: _PerCourse = EMPTY  # the velocity along each
    y: _PerCourse = EMPTY
    urgency: _PerCourse = EMPTY  # 1 / the seconds until the first collision; 0 for never

    @jit
    def open(self: Mut["Fan"]) -> None:
        for k in range(_COURSES):
            self.x[k], self.y[k] = _SPREAD.x[k] * self.speed, _SPREAD.y[k] * self.speed

    @jit
    def in_frame(self, vector: Vec3) -> Vec3:
        ahead = self.ahead
        return Vec3(vector.x * ahead.x + vector.y * ahead.y, vector.y * ahead.x - vector.x * ahead.y, 0)

    @jit
    def meet(self: Mut["Fan"], offset: Vec3, velocity: Vec3, outside: f32) -> None:
        """Allow for a body. `outside` is its distance squared, less the square of the least allowed; above 0."""
        scale = 1 / outside
        for k in range(_COURSES):
            x, y = self.x[k] - velocity.x, self.y[k] - velocity.y
            closing = x * offset.x + y * offset.y
            discriminant = closing * closing - (x * x + y * y) * outside
            urgency = (closing + math.sqrt(abs(discriminant))) * scale
            self.urgency[k] = max(self.urgency[k], urgency if discriminant > 0 else f32(0))

    @jit
    def best(self, velocity: Vec3, look_ahead: f32) -> Course:
        """For one who is now moving at this velocity, in the world's axes."""
        loyal = self.in_frame(velocity).limited(self.speed) * (_LOYALTY / (self.speed * self.speed))
        best, best_gain = 0, f32(-1)
        for k in range(_COURSES):
            clear = 1 / max(self.urgency[k] * look_ahead, 1)
            gain = _SPREAD.appeal[k] * (1 + self.x[k] * loyal.x + self.y[k] * loyal.y) * clear * (2 - clear)
            best, best_gain = k if gain > best_gain else best, max(gain, best_gain)
        return Course(_SPREAD.angle[best], self.urgency[best])
