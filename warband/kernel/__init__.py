"""The language that kernels are written in: structs, vectors, containers and the compiler behind `@jit`."""

from warband.kernel.annotations import dtype_of
from warband.kernel.containers import Buffer, Cursor
from warband.kernel.entry_points import native
from warband.kernel.fixed_list import FixedList
from warband.kernel.helpers import jit
from warband.kernel.maths import clamp, heading, wrap_angle, yaw_of
from warband.kernel.primitives import assign, code_of, copy, local
from warband.kernel.progress import compile_progress
from warband.kernel.randomness import random
from warband.kernel.scalars import EMPTY, Mut, f32, f64, i8, i16, i32, i64, u8, u16, u32, u64
from warband.kernel.span import Array, Span
from warband.kernel.structs import struct
from warband.kernel.vector import Point, Vec2, Vec3, Vec3d

__all__ = [
    "EMPTY", "Array", "Buffer", "Cursor", "FixedList", "Mut", "Point", "Span", "Vec2", "Vec3", "Vec3d", "assign",
    "clamp", "code_of", "compile_progress", "copy", "dtype_of", "f32", "f64", "heading", "i8", "i16", "i32", "i64",
    "jit", "local", "native", "random", "struct", "u8", "u16", "u32", "u64", "wrap_angle", "yaw_of",
]  # fmt: skip
