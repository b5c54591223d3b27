"""The number types of fields and parameters. To a type checker each is a plain `int` or `float`."""

from typing import Annotated, Any, TypeVar

import numpy as np

T = TypeVar("T")

f32 = Annotated[float, np.float32]
f64 = Annotated[float, np.float64]
i8 = Annotated[int, np.int8]
i16 = Annotated[int, np.int16]
i32 = Annotated[int, np.int32]
i64 = Annotated[int, np.int64]
u8 = Annotated[int, np.uint8]
u16 = Annotated[int, np.uint16]
u32 = Annotated[int, np.uint32]
u64 = Annotated[int, np.uint64]

MUTABLE = "mutable"
Mut = Annotated[T, MUTABLE]  # `Mut[T]` may be written; a bare `T` may only be read


class _Empty:
    def __repr__(self) -> str:
        return "EMPTY"

    def __reduce__(self) -> str:
        return "EMPTY"


EMPTY: Any = _Empty()  # the default of a container field: an `Array` of zeros, or a `Span` or `Buffer` of nothing
