"""Compiles and loads the C++ driver of a peer. `ModuleNotFoundError` means that something it needs is missing."""

import os
import shutil
import subprocess
import time
from collections.abc import Sequence
from ctypes import CDLL, c_char_p
from pathlib import Path
from tempfile import TemporaryDirectory

FLAGS = ["-O3", "-march=native", "-DNDEBUG"]
# Without interposition, functions are inlined as they would be in a program.
SHARED_FLAGS = ["-std=c++20", "-shared", "-fPIC", "-fno-semantic-interposition", "-fvisibility-inlines-hidden"]


def find_headers(library: str, header: str, variable: str) -> Path:
    """The folder that holds `header`: the one in the environment variable, or else conda's or the system's."""
    prefixes = filter(None, [os.environ.get("CONDA_PREFIX"), "/usr/local", "/usr", "/opt/homebrew"])
    given = os.environ.get(variable)
    for folder in [Path(given)] if given else [Path(prefix, "include") for prefix in prefixes]:
        if (folder / header).exists():
            return folder
    raise ModuleNotFoundError(f"{library}'s headers were not found")


def build_driver(source: Path, headers: Path, link_flags: Sequence[str] = ()) -> tuple[CDLL, str]:
    """Returns the loaded driver, and a phrase that says how it was compiled. It must export `compiler()`."""
    compiler = os.environ.get("CXX", "c++")
    if not shutil.which(compiler):
        raise ModuleNotFoundError(f"{source.name} needs a C++ compiler, and {compiler} was not found; set CXX to one")
    start = time.perf_counter()
    with TemporaryDirectory() as folder:
        library = Path(folder, f"{source.stem}.so")
        subprocess.run([compiler, *FLAGS, *SHARED_FLAGS, "-I", headers, source, *link_flags, "-o", library], check=True)
        driver = CDLL(str(library))
    seconds = time.perf_counter() - start
    driver.compiler.restype = c_char_p
    return driver, f"compiled in {seconds:.0f} s by c++ {driver.compiler().decode()} with `{' '.join(FLAGS)}`"
