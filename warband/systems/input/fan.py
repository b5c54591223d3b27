"""A fan is a few courses to either side of the way that a character wants to go, and how long each stays clear.

Everything here is in the character's own frame: +X is the way it wants to go, and +Y is to the left. The courses are
worked on side by side, so that one neighbour costs a handful of SIMD instructions.
"""

import math
from typing import Annotated

from warband.ecs import EMPTY, Array, Mut, Vec3, f32, jit, struct

COURSES = 8
# There is one more to the right, and each is a little better liked there, so that two who meet both keep right.
_ANGLES = tuple(math.radians(angle) for angle in (0, -14, 14, -32, 32, -58, 58, -90))
_APPEAL = (1.0, 0.96, 0.95, 0.85, 0.83, 0.6, 0.57, 0.2)

_PerCourse = Annotated[Array[f32], COURSES]


@struct
class Courses:
    angle: _PerCourse
    x: _PerCourse
    y: _PerCourse
    appeal: _PerCourse  # when nothing is in the way


SPREAD = Courses(_ANGLES, [round(math.cos(a), 6) for a in _ANGLES], [round(math.sin(a), 6) for a in _ANGLES], _APPEAL)


@struct
class Fan:
    urgency: _PerCourse = EMPTY  # 1 / the seconds until the first collision; 0 for never

    @jit
    def meet(self: Mut["Fan"], speed: f32, offset: Vec3, velocity: Vec3, apart: f32) -> None:
        """Allow for a body at `offset`, whose middle must stay `apart` from ours. It is further than that now."""
        outside = offset.length_squared() - apart * apart
        scale = 1 / outside
        for k in range(COURSES):
            x, y = SPREAD.x[k] * speed - velocity.x, SPREAD.y[k] * speed - velocity.y
            closing = x * offset.x + y * offset.y
            discriminant = closing * closing - (x * x + y * y) * outside
            urgency = (closing + math.sqrt(abs(discriminant))) * scale
            self.urgency[k] = max(self.urgency[k], urgency if discriminant > 0 else f32(0))
