"""C++, called once for each batch: views, and the functions that take a range of entities."""

import os
import shutil
import subprocess
import time
from collections.abc import Callable, Sequence
from ctypes import CDLL, c_char_p, c_float, c_size_t, c_void_p
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.typing import NDArray

NAME = "EnTT view"
INSTALL = "Run `conda install -c conda-forge entt`, or set ENTT_INCLUDE to the folder that holds `entt/entt.hpp`."

FLAGS = ["-O3", "-march=native", "-DNDEBUG"]
Ids = NDArray[np.uint32]


def find_headers() -> Path:
    prefixes = filter(None, [os.environ.get("CONDA_PREFIX"), "/usr/local", "/usr", "/opt/homebrew"])
    given = os.environ.get("ENTT_INCLUDE")
    for folder in [Path(given)] if given else [Path(prefix, "include") for prefix in prefixes]:
        if (folder / "entt" / "entt.hpp").exists():
            return folder
    raise ModuleNotFoundError("EnTT's headers were not found")


def build() -> tuple[CDLL, float]:
    """Compile and load the driver. Returns it, and the seconds that this took."""
    headers = find_headers()
    compiler = os.environ.get("CXX", "c++")
    start = time.perf_counter()
    if not shutil.which(compiler):
        raise ModuleNotFoundError(f"EnTT needs a C++ compiler, and {compiler} was not found; set CXX to one")
    with TemporaryDirectory() as folder:
        source = Path(__file__).with_suffix(".cpp")
        library = Path(folder, "entt.so")
        # Without interposition, functions are inlined as they would be in a program.
        shared = ["-std=c++20", "-shared", "-fPIC", "-fno-semantic-interposition", "-fvisibility-inlines-hidden"]
        subprocess.run([compiler, *FLAGS, *shared, "-I", headers, source, "-o", library], check=True)
        driver = CDLL(str(library))
    driver.version.restype = driver.compiler.restype = c_char_p
    driver.create.restype = c_void_p
    driver.positions.restype = driver.fuel.restype = c_size_t
    return driver, time.perf_counter() - start


DRIVER, _SECONDS = build()
VERSION = (
    f"EnTT {DRIVER.version().decode()}, compiled in {_SECONDS:.0f} s"
    f" by c++ {DRIVER.compiler().decode()} with `{' '.join(FLAGS)}`"
)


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
