"""A fan is eight courses to either side of the way that a traveller wants to go, and how long each stays clear.

It has a frame of its own: +X is the way that it points, and +Y is to the left.
"""

import math
from typing import Annotated

from warband.ecs import EMPTY, Array, Mut, Vec3, f32, jit, local, struct
from warband.kernel.lanes import LANES, if_less, load, most, root, store

# There is one more to the right, and each is a little better liked there, so that two who meet both keep right.
_ANGLES = tuple(math.radians(angle) for angle in (0, -14, 14, -32, 32, -58, 58, -85))
_APPEAL = (1.0, 0.96, 0.95, 0.85, 0.83, 0.56, 0.52, 0.12)
_LOYALTY = 0.1  # the extra appeal of going on as it is, which keeps it from dithering

_PerCourse = Annotated[Array[f32], LANES]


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
class _Gains:
    each: _PerCourse = EMPTY


@struct
class Course:
    swerve: f32  # radians to the left
    urgency: f32


@struct
class Fan:
    ahead: Vec3  # level, and of length 1
    speed: f32
    urgency: _PerCourse = EMPTY  # 1 / the seconds until the first collision; 0 for never

    @jit
    def meet(self: Mut["Fan"], offset: Vec3, velocity: Vec3, outside: f32) -> bool:
        """Allow for a body, and tell whether it is now the first in the way of the straight course.

        `outside` is its distance squared, less the square of the least allowed; above 0.
        """
        x, y = load(_SPREAD.x[:]) * self.speed - velocity.x, load(_SPREAD.y[:]) * self.speed - velocity.y
        closing = x * offset.x + y * offset.y
        discriminant = closing * closing - (x * x + y * y) * outside
        urgency = if_less(0, discriminant, (closing + root(most(discriminant, 0))) * (1 / outside), 0)
        before = load(self.urgency[:])
        store(self.urgency[:], 0, most(before, urgency))
        return (urgency > before) & 1 != 0

    @jit
    def best(self, velocity: Vec3, look_ahead: f32) -> Course:
        """For one who is now moving at this velocity, in the world's axes."""
        along = Vec3(velocity.dot(self.ahead), self.ahead.cross(velocity).z, 0)
        loyal, gains = along.limited(self.speed) * (_LOYALTY / self.speed), local(_Gains())
        appeal = load(_SPREAD.appeal[:]) * (1 + load(_SPREAD.x[:]) * loyal.x + load(_SPREAD.y[:]) * loyal.y)
        clear = 1 / most(load(self.urgency[:]) * look_ahead, 1)
        store(gains.each[:], 0, appeal * clear * (2 - clear))
        best, best_gain = 0, f32(-1)
        for course, gain in enumerate(gains.each):
            best, best_gain = course if gain > best_gain else best, max(gain, best_gain)
        return Course(_SPREAD.angle[best], self.urgency[best])
