"""Vectors. `Vec2` and `Vec3` have 32 bits an axis. A `Point` has 64, to stay precise far from the origin."""

import math
import operator
from collections.abc import Callable, Iterator
from numbers import Real
from typing import Any, Self, TypeVar, cast, dataclass_transform, overload

import numpy as np
from numpy.typing import DTypeLike, NDArray

from warband.kernel.helpers import jit
from warband.kernel.scalars import f32, f64
from warband.kernel.struct_layout import VectorLayout
from warband.kernel.structs import define_struct
from warband.kernel.trigonometry import atan2, cos_and_sin

T = TypeVar("T")


@dataclass_transform(frozen_default=True)
def _vector(cls: type[T]) -> type[T]:
    return define_struct(cls, "struct", VectorLayout)


class _VectorBase:
    """The sequence protocol of a vector in plain Python. The compiler has its own arithmetic."""

    def __iter__(self) -> Iterator[float]:
        return iter(vars(self).values())

    def __len__(self) -> int:
        return len(vars(self))

    def __getitem__(self, axis: int) -> float:
        return tuple(self)[axis]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(tuple(self), dtype or np.float64)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{each:.9g}' for each in self)})"


class _VectorArithmetic(_VectorBase):
    __array_ufunc__ = None  # so that a NumPy number times a vector is a vector

    def _elementwise(self, function: Callable[[float, Any], float], other: object) -> Self:
        if not isinstance(other, _VectorBase | Real | np.bool_):
            raise TypeError(f"A {type(self).__name__} works with a vector or a number, not with {other!r:.60}.")
        if isinstance(other, _VectorBase) and len(other) != len(self):
            raise TypeError(f"{self!r} and {other!r} differ in their axes. Convert one of them.")
        cls = type(other) if isinstance(other, Point | Vec3d) else type(self)
        result = cls(*map(function, self, other if isinstance(other, _VectorBase) else (other,) * len(self)))
        return cast(Self, result)

    def __add__(self, other: "_VectorArithmetic | float") -> Self:
        return self._elementwise(operator.add, other)

    def __sub__(self, other: "_VectorArithmetic | float") -> Self:
        return self._elementwise(operator.sub, other)

    def __mul__(self, other: "_VectorArithmetic | float") -> Self:
        return self._elementwise(operator.mul, other)

    def __truediv__(self, other: "_VectorArithmetic | float") -> Self:
        return self._elementwise(operator.truediv, other)

    def __pow__(self, exponent: float) -> Self:
        return self._elementwise(operator.pow, exponent)

    def __neg__(self) -> Self:
        return self * -1

    def __pos__(self) -> Self:
        return self

    def __abs__(self) -> Self:
        """The absolute value of each axis; `length` is the norm."""
        return self._elementwise(lambda axis, _: abs(axis), 0)

    def __radd__(self, other: float) -> Self:
        return self + other

    def __rsub__(self, other: float) -> Self:
        return -self + other

    def __rmul__(self, other: float) -> Self:
        return self * other

    def __rtruediv__(self, other: float) -> Self:
        return self._elementwise(lambda mine, theirs: theirs / mine, other)


@_vector
class Vec3(_VectorArithmetic):
    x: f32 = 0.0
    y: f32 = 0.0
    z: f32 = 0.0

    __repr__ = _VectorBase.__repr__

    @jit
    def dot(self, other: "Vec3") -> f32:
        return self.x * other.x + self.y * other.y + self.z * other.z

    @jit
    def cross(self, other: "Vec3") -> "Vec3":
        return Vec3(
            self.y * other.z - self.z * other.y,
            self.z * other.x - self.x * other.z,
            self.x * other.y - self.y * other.x,
        )

    @jit
    def length_squared(self) -> f32:
        return self.dot(self)

    @jit
    def length(self) -> f32:
        return math.sqrt(self.dot(self))

    @jit
    def normalized(self) -> "Vec3":
        """The unit vector in this direction; zero stays zero."""
        length = self.length()
        return self * (1 / length) if length > 0 else Vec3(0, 0, 0)

    @jit
    def limited(self, longest: f32) -> "Vec3":
        """The same direction, cut to at most this length."""
        squared = self.dot(self)
        return self * (longest / math.sqrt(squared)) if squared > longest * longest else self

    @jit
    def flat(self) -> "Vec3":
        return Vec3(self.x, self.y, 0)

    @jit
    def with_z(self, z: f32) -> "Vec3":
        return Vec3(self.x, self.y, z)

    @jit
    def min(self, other: "Vec3") -> "Vec3":
        return Vec3(min(self.x, other.x), min(self.y, other.y), min(self.z, other.z))

    @jit
    def max(self, other: "Vec3") -> "Vec3":
        return Vec3(max(self.x, other.x), max(self.y, other.y), max(self.z, other.z))

    @jit
    def is_finite(self) -> bool:
        return math.isfinite(self.x) and math.isfinite(self.y) and math.isfinite(self.z)

    @jit
    def lerp(self, other: "Vec3", share: f32) -> "Vec3":
        """This at a share of 0, and exactly the other at 1."""
        return other if share == 1 else self + (other - self) * share

    @jit
    def distance_to(self, other: "Vec3") -> f32:
        return (other - self).length()


@_vector
class Vec2(_VectorArithmetic):
    """A position or an offset in the plane."""

    x: f32 = 0.0
    y: f32 = 0.0

    __repr__ = _VectorBase.__repr__

    @jit
    def dot(self, other: "Vec2") -> f32:
        return self.x * other.x + self.y * other.y

    @jit
    def cross(self, other: "Vec2") -> f32:
        """The z of the cross product: positive if the other lies counter-clockwise of this."""
        return self.x * other.y - self.y * other.x

    @jit
    def length_squared(self) -> f32:
        return self.dot(self)

    @jit
    def length(self) -> f32:
        return math.sqrt(self.dot(self))

    @jit
    def normalized(self) -> "Vec2":
        length = self.length()
        return self * (1 / length) if length > 0 else Vec2(0, 0)

    @jit
    def limited(self, longest: f32) -> "Vec2":
        squared = self.dot(self)
        return self * (longest / math.sqrt(squared)) if squared > longest * longest else self

    @jit
    def flat(self) -> "Vec2":
        return self

    @jit
    def with_z(self, z: f32) -> Vec3:
        return Vec3(self.x, self.y, z)

    @jit
    def min(self, other: "Vec2") -> "Vec2":
        return Vec2(min(self.x, other.x), min(self.y, other.y))

    @jit
    def max(self, other: "Vec2") -> "Vec2":
        return Vec2(max(self.x, other.x), max(self.y, other.y))

    @jit
    def is_finite(self) -> bool:
        return math.isfinite(self.x) and math.isfinite(self.y)

    @jit
    def lerp(self, other: "Vec2", share: f32) -> "Vec2":
        return other if share == 1 else self + (other - self) * share

    @jit
    def distance_to(self, other: "Vec2") -> f32:
        return (other - self).length()

    @jit
    def rotated(self, angle: f32) -> "Vec2":
        """Turned by so many radians, from +X towards +Y."""
        cos, sin = cos_and_sin(angle)
        return Vec2(self.x * cos - self.y * sin, self.x * sin + self.y * cos)

    @jit
    def angle(self) -> f32:
        """The radians from +X towards +Y, from -pi to pi; 0 for zero."""
        return atan2(self.y, self.x)


@_vector
class Vec3d(_VectorArithmetic):
    """An offset in 64 bits, for geometry on triangles that may be kilometres long."""

    x: f64 = 0.0
    y: f64 = 0.0
    z: f64 = 0.0

    __repr__ = _VectorBase.__repr__

    @jit
    def dot(self, other: "Vec3d") -> f64:
        return self.x * other.x + self.y * other.y + self.z * other.z

    @jit
    def cross(self, other: "Vec3d") -> "Vec3d":
        x, y, z = other
        return Vec3d(self.y * z - self.z * y, self.z * x - self.x * z, self.x * y - self.y * x)

    @jit
    def length_squared(self) -> f64:
        return self.dot(self)

    @jit
    def length(self) -> f64:
        return math.sqrt(self.dot(self))

    @jit
    def normalized(self) -> "Vec3d":
        length = self.length()
        return self * (1 / length) if length > 0 else Vec3d(0, 0, 0)


@_vector
class Point(_VectorBase):
    x: f64 = 0.0
    y: f64 = 0.0
    z: f64 = 0.0

    __repr__ = _VectorBase.__repr__

    def __add__(self, offset: Vec3 | Vec3d) -> "Point":
        return Point(self.x + offset.x, self.y + offset.y, self.z + offset.z)

    @overload
    def __sub__(self, other: "Point") -> Vec3: ...
    @overload
    def __sub__(self, other: Vec3 | Vec3d) -> "Point": ...
    def __sub__(self, other: "Point | Vec3 | Vec3d") -> "Point | Vec3":
        return (Vec3 if isinstance(other, Point) else Point)(self.x - other.x, self.y - other.y, self.z - other.z)

    @jit
    def with_z(self, z: f64) -> "Point":
        return Point(self.x, self.y, z)

    @jit
    def is_finite(self) -> bool:
        return math.isfinite(self.x) and math.isfinite(self.y) and math.isfinite(self.z)
