"""A list of Python's numbers as an array.

A long list of floats is read by compiled code, as CPython's `PyList_GET_ITEM` and `PyFloat_AS_DOUBLE` read it. That
needs no GIL: the list is the caller's own, it keeps its items alive, and a float never changes.
"""

import struct
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from warband.kernel import Mut, Span, native
from warband.kernel.primitives import load_word

_IS_LAYOUT_KNOWN = sys.implementation.name == "cpython" and sys.version_info < (3, 15)
_TYPE_OFFSET = object.__basicsize__ - 8  # ob_type
_VALUE_OFFSET = float.__basicsize__ - 8  # ob_fval
_ITEMS_OFFSET = list.__basicsize__ - 16  # ob_item
_MIN_COMPILED_LENGTH = 3000  # `struct` converts fewer in the time that the call takes


def as_array(values: list[object], codes: str) -> NDArray[Any] | None:
    """An array of the first of these `struct` types that holds all the values; None if none does.

    `struct` is quicker than NumPy, and takes no text for a number.
    """
    if codes == "d" and _IS_LAYOUT_KNOWN and type(values) is list and len(values) >= _MIN_COMPILED_LENGTH:
        bits = np.empty(len(values), np.int64)
        if unbox_floats(id(values), id(float), bits):
            return bits.view(np.float64)
    for code in codes:
        try:
            return np.frombuffer(struct.Struct(f"{len(values)}{code}").pack(*values), code)
        except (struct.error, TypeError, OverflowError):
            continue
    return None


@native
def unbox_floats(list_address: int, float_class: int, bits: Mut[Span[int]]) -> bool:
    """Copy the items of a list that is as long as `bits`. False if one is not exactly a float."""
    items = load_word(list_address + _ITEMS_OFFSET)
    for at in range(len(bits)):
        item = load_word(items + 8 * at)
        if load_word(item + _TYPE_OFFSET) != float_class:
            return False
        bits[at] = load_word(item + _VALUE_OFFSET)
    return True
