"""The processor that code is compiled for: this one, or the portable level of the kernels that a game has shipped."""

import hashlib
import os
import sys
import warnings
from functools import cache
from pathlib import Path
from typing import NamedTuple

import llvmlite.binding as llvm

from warband.errors import UsageError
from warband.kernel.backend import IS_X86
from warband.kernel.cache import toolchain_hash

SHIPPED_FOLDER_NAME = "warband_kernels"


class Target(NamedTuple):
    cpu: str  # LLVM's name
    features: str = ""
    shipped: Path | None = None  # a folder of its kernels


class PortableLevel(NamedTuple):
    target: Target
    needs: str  # the features that a processor must have to run it


_V2 = "cx16 popcnt sahf sse3 sse4.1 sse4.2 ssse3"
_V3 = f"{_V2} avx avx2 bmi bmi2 f16c fma lzcnt movbe xsave"
_V4 = f"{_V3} avx512bw avx512cd avx512dq avx512f avx512vl"
_X86_NEEDS = {"x86-64-v4": _V4, "x86-64-v3": _V3, "x86-64-v2": _V2, "x86-64": ""}

# By the name that users give, the fastest first.
PORTABLE_LEVELS = (
    {name: PortableLevel(Target(name), needs) for name, needs in _X86_NEEDS.items()}
    if IS_X86
    else {"armv8-a": PortableLevel(Target("generic"), "")}
)

_chosen: list[Target] = []


def current_target() -> Target:
    """It is settled when the first function is loaded or compiled."""
    if not _chosen:
        _chosen.append(_find_shipped_target() or _host_target())
    return _chosen[0]


def choose_portable_level(name: str | None) -> str:
    """Compile for it from now on, and give its name. By default it is the best that nearly all players have."""
    runnable = _runnable_levels()
    name = name or next(each for each in runnable if each != "x86-64-v4")
    if name not in runnable:
        problem = "this processor cannot run" if name in PORTABLE_LEVELS else "is not one of this kind of machine"
        raise UsageError(f"The level of processor {name!r} is asked for, which {problem}. Give {', '.join(runnable)}.")
    _chosen[:] = [PORTABLE_LEVELS[name].target]
    return name


def shipped_subfolder(level: str) -> str:
    """So one folder can have kernels for several levels and systems."""
    return f"{level}-{_platform_hash()}"


def _platform_hash() -> str:
    return hashlib.sha256(f"{toolchain_hash()} {llvm.get_process_triple()}".encode()).hexdigest()[:12]


@cache
def _host_target() -> Target:
    """With numba's own settings obeyed."""
    name = os.environ.get("NUMBA_CPU_NAME") or llvm.get_host_cpu_name()
    try:
        features = "" if name == "generic" else llvm.get_host_cpu_features().flatten()
    except RuntimeError:  # LLVM cannot tell on some systems
        features = ""
    return Target(name, os.environ.get("NUMBA_CPU_FEATURES", features))


def _runnable_levels() -> list[str]:
    features = {each[1:] for each in _host_target().features.split(",") if each.startswith("+")}
    return [name for name, level in PORTABLE_LEVELS.items() if features.issuperset(level.needs.split())]


def _find_shipped_target() -> Target | None:
    script = getattr(sys.modules.get("__main__"), "__file__", None)
    named = os.environ.get("WARBAND_KERNELS")
    if not (named or script):
        return None
    folder = Path(named or Path(script or "").resolve().with_name(SHIPPED_FOLDER_NAME)).absolute()
    for level in _runnable_levels():
        if (kernels := folder / shipped_subfolder(level)).is_dir():
            return PORTABLE_LEVELS[level].target._replace(shipped=kernels)
    if (named or folder.is_dir()) and not any(folder.glob(shipped_subfolder("*"))):
        problem = "has no kernels for this system and these versions" if folder.is_dir() else "is no folder"
        message = f"{folder} {problem}, so Warband compiles its own. Write them with `warband compile --out`."
        warnings.warn(message, RuntimeWarning, stacklevel=1)
    return None
