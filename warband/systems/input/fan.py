"""Velocity samples: eight headings round an agent's preferred direction, each with its time to collision.

They have a frame of their own: +X is the preferred direction, and +Y is to the left.
"""

import math
from typing import Annotated

from warband.ecs import EMPTY, Array, Mut, Vec3, f32, jit, local, struct
from warband.kernel.lanes import LANES, load, maximum, select_less, sqrt, store

# There is one more to the right, and each weighs a little more there, so that two agents who meet both keep right.
_ANGLES = tuple(math.radians(angle) for angle in (0, -14, 14, -32, 32, -58, 58, -85))
_WEIGHTS = (1.0, 0.96, 0.95, 0.85, 0.83, 0.56, 0.52, 0.12)
_CURRENT_VELOCITY_BIAS = 0.1  # the extra weight of the current velocity, which prevents oscillation

_PerSample = Annotated[Array[f32], LANES]


@struct
class _SamplePattern:
    """The constant part of each sample."""

    angle: _PerSample
    x: _PerSample
    y: _PerSample
    weight: _PerSample  # its score when nothing is in the way


# Rounded, since the last bit of a sine differs from one machine to the next.
_X, _Y = ([round(along(angle), 6) for angle in _ANGLES] for along in (math.cos, math.sin))
_PATTERN = _SamplePattern(_ANGLES, _X, _Y, _WEIGHTS)  # type: ignore[arg-type]


@struct
class _Scores:
    values: _PerSample = EMPTY


@struct
class ChosenSample:
    """The chosen sample."""

    swerve: f32  # radians to the left
    urgency: f32


@struct
class VelocitySamples:
    """The samples of one avoidance update, one in each SIMD lane."""

    ahead: Vec3  # the preferred direction: horizontal, and of length 1
    speed: f32
    urgency: _PerSample = EMPTY  # 1 / the seconds until the first collision; 0 for never

    @jit
    def add_obstacle(self: Mut["VelocitySamples"], offset: Vec3, velocity: Vec3, outside: f32) -> bool:
        """Test every sample against a body. Returns whether it is now the first that the straight sample hits.

        `outside` is its distance squared, less the square of the minimum separation; above 0.
        """
        x, y = load(_PATTERN.x[:]) * self.speed - velocity.x, load(_PATTERN.y[:]) * self.speed - velocity.y
        closing = x * offset.x + y * offset.y
        discriminant = closing * closing - (x * x + y * y) * outside
        urgency = select_less(0, discriminant, (closing + sqrt(maximum(discriminant, 0))) * (1 / outside), 0)
        before = load(self.urgency[:])
        store(self.urgency[:], 0, maximum(before, urgency))
        return (urgency > before) & 1 != 0

    @jit
    def choose_best(self, velocity: Vec3, look_ahead: f32) -> ChosenSample:
        """The sample with the highest score, for an agent that now has this velocity in world axes."""
        along = Vec3(velocity.dot(self.ahead), self.ahead.cross(velocity).z, 0)
        bias = along.limited(self.speed) * (_CURRENT_VELOCITY_BIAS / self.speed)
        scores = local(_Scores())
        weight = load(_PATTERN.weight[:]) * (1 + load(_PATTERN.x[:]) * bias.x + load(_PATTERN.y[:]) * bias.y)
        clear = 1 / maximum(load(self.urgency[:]) * look_ahead, 1)
        store(scores.values[:], 0, weight * clear * (2 - clear))
        best = 0
        best_score = f32(-1)
        for sample, score in enumerate(scores.values):
            best = sample if score > best_score else best
            best_score = max(score, best_score)
        return ChosenSample(_PATTERN.angle[best], self.urgency[best])
