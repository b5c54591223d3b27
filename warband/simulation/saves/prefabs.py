"""Prefabs that a resource keeps among its integers. Each part is a component's code, a count of words, and those.

A code is 63 random bits, so it is found by its value. It stands for one layout, so a changed class has another.
"""

from collections.abc import Callable, Iterable, Mapping

import numpy as np
from numpy.typing import NDArray

from warband.ecs.reflection import ByteRows
from warband.ecs.state.serialisation import ArrayKey, SerialisedState
from warband.errors import SaveError
from warband.kernel.annotations import layout_of, struct_layout_of
from warband.kernel.struct_layout import StructLayout

_MIN_CODE = 2**40  # one code in eight million is less, and every count or tick that a game keeps is

# The present layout, the saved size, and the conversion.
Converter = tuple[StructLayout, int, Callable[[ByteRows], ByteRows]]


def may_hold_codes(key: ArrayKey, items: ByteRows) -> bool:
    return key.kind == "items" and key.layout is layout_of(int) and bool((_words(items) >= _MIN_CODE).any())


def classes_in(items: ByteRows, components: Iterable[type]) -> list[type]:
    """Those of these components that have a part here."""
    by_code = {struct_layout_of(cls).code: cls for cls in components}
    return [by_code[code] for code in np.intersect1d(_words(items), list(by_code)).tolist()]


def keys_for(arrays: SerialisedState, components: Iterable[type]) -> list[ArrayKey]:
    """One for each component that the state's prefabs have, named by its code, so that a file describes its shape."""
    components = list(components)
    found = (
        cls for key, items in arrays.items() if may_hold_codes(key, items) for cls in classes_in(items, components)
    )
    return [ArrayKey("prefab", cls, name=str(struct_layout_of(cls).code)) for cls in dict.fromkeys(found)]


def convert_prefabs(key: ArrayKey, items: ByteRows, converters: Mapping[int, Converter | None]) -> ByteRows:
    """With each part in its class's present layout. None drops the parts that have that code."""
    words = _words(items)
    pieces = []
    done = 0
    starts = np.flatnonzero(np.isin(words, list(converters))).tolist()
    for start in starts:
        pieces.append(words[done:start])
        done = start + 2 + int(words[start + 1])
        if converter := converters[int(words[start])]:
            layout, size, convert = converter
            value = convert(words[start + 2 : done].view(np.uint8)[None, :size].copy()).tobytes()
            body = np.frombuffer(value + bytes(-len(value) % 8), np.int64)
            pieces += [np.array([layout.code, len(body)]), body]
    result = np.concatenate([*pieces, words[done:]])
    if len(result) != len(words) and len(set(words[starts].tolist())) < len(starts):
        raise SaveError(
            f"{key.cls.__name__}.{key.name} holds several prefabs, and a component of theirs has changed its size, so "
            "they would move. Drop that field with `renamed`, and pack them again."
        )
    return result.view(np.uint8).reshape(-1, 8)


def _words(items: ByteRows) -> NDArray[np.int64]:
    return items.reshape(-1).view(np.int64)
