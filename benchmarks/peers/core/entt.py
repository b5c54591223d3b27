"""C++, called once for each batch: views, and the functions that take a range of entities."""

from collections.abc import Callable, Sequence
from ctypes import c_char_p, c_float, c_size_t, c_void_p
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchmarks.peers.cpp import build_driver, find_headers

NAME = "EnTT view"
INSTALL = "Run `conda install -c conda-forge entt`, or set ENTT_INCLUDE to the folder that holds `entt/entt.hpp`."

Ids = NDArray[np.uint32]

_HEADERS = find_headers("EnTT", "entt/entt.hpp", "ENTT_INCLUDE")
DRIVER, _HOW_COMPILED = build_driver(Path(__file__).with_suffix(".cpp"), _HEADERS)
DRIVER.version.restype = c_char_p
DRIVER.create.restype = c_void_p
DRIVER.positions.restype = DRIVER.fuel.restype = c_size_t
VERSION = f"EnTT {DRIVER.version().decode()}, {_HOW_COMPILED}"


def span(array: NDArray[np.generic]) -> tuple[object, c_size_t]:
    return array.ctypes, c_size_t(len(array))


class Entry:
    def __init__(self) -> None:
        self.world = c_void_p(DRIVER.create())

    def __del__(self) -> None:
        DRIVER.destroy(self.world)

    def spawn(self, count: int, velocity: Sequence[float]) -> Ids:
        ids = np.empty(count, np.uint32)
        DRIVER.spawn(self.world, *span(ids), (c_float * 3)(*velocity))
        return ids

    def spawn_fuelled(self, count: int, markers: Sequence[int]) -> None:
        DRIVER.spawn_fuelled(self.world, c_size_t(count), c_size_t(sum(1 << each for each in markers)))

    def iterate(self, dt: float) -> None:
        DRIVER.iterate_view(self.world, c_float(dt))

    def double(self) -> None:
        DRIVER.double_fuel(self.world)

    def add(self, ids: Ids) -> None:
        DRIVER.add_fuel(self.world, *span(ids))

    def remove(self, ids: Ids) -> None:
        DRIVER.remove_fuel(self.world, *span(ids))

    def despawn(self, ids: Ids) -> None:
        DRIVER.despawn(self.world, *span(ids))

    def get(self, ids: Ids) -> NDArray[np.float32]:
        found = np.empty(len(ids), np.float32)
        DRIVER.get(self.world, *span(ids), found.ctypes)
        return found

    def positions(self) -> NDArray[np.float32]:
        return self._read_all(DRIVER.positions, 3)

    def fuel(self) -> NDArray[np.float32]:
        return self._read_all(DRIVER.fuel, 1).ravel()

    def _read_all(self, copy: Callable[..., int], floats: int) -> NDArray[np.float32]:
        values = np.empty((copy(self.world, None, c_size_t(0)), floats), np.float32)
        copy(self.world, *span(values))
        return values
