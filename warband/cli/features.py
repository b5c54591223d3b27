"""`--feature module:name`: importing a user's `Feature`. Only this and `compile --script` load a user's code."""

import hashlib
import os
import sys
import traceback
from collections.abc import Iterable
from functools import cache
from importlib import import_module, invalidate_caches
from pathlib import Path
from threading import Lock
from types import ModuleType
from typing import NamedTuple

from warband.errors import UsageError, did_you_mean
from warband.simulation.feature import Feature

_import_lock = Lock()  # a sweep's worker may have several threads, and an import changes `sys.path`


class FeatureSource(NamedTuple):
    """Where a feature is. It means the same in any process, whatever its current folder."""

    option: str  # as it was given
    folder: str  # searched first
    module: str
    name: str


class LoadedFeature(NamedTuple):
    feature: Feature
    digest: bytes  # of its name, and of the user's files as they were when they were imported


def parse_sources(options: Iterable[str] | None) -> tuple[FeatureSource, ...]:
    return tuple(map(_parse_source, options or ()))


def load_features(options: Iterable[str] | None) -> list[Feature]:
    return [load_feature(source).feature for source in parse_sources(options)]


def load_feature(source: FeatureSource) -> LoadedFeature:
    try:
        with _import_lock:
            module, code_hash = _import(source.folder, source.module)
        return LoadedFeature(_find_feature(module, source), source.name.encode() + code_hash)
    except UsageError as error:
        raise UsageError(f"--feature {source.option}: {error}") from None


def _parse_source(option: str) -> FeatureSource:
    module, _, name = option.rpartition(":")
    folder = Path()
    if module.lower().endswith(".py"):
        folder, module = Path(module).parent, Path(module).stem
    if not (name.isidentifier() and all(module.split("."))) or "/" in module or "\\" in module:
        raise UsageError(
            f"--feature is {option!r}. Give a module or a .py file, a colon, and the name of a Feature in it, "
            "as in --feature armies:ARMIES."
        )
    return FeatureSource(option, os.path.abspath(folder), module, name)


def _find_feature(module: ModuleType, source: FeatureSource) -> Feature:
    where = getattr(module, "__file__", None) or source.module
    own_file = Path(source.folder, f"{source.module}.py")
    if own_file.is_file() and own_file.resolve() != Path(where).resolve():
        raise UsageError(f"the name {source.module!r} is taken by the module {where}. Rename {own_file}.")
    found = getattr(module, source.name, None)
    if isinstance(found, Feature):
        return found
    names = [name for name, value in vars(module).items() if isinstance(value, Feature)]
    problem = f"is a {type(found).__name__}" if hasattr(module, source.name) else "is not there"
    remedy = did_you_mean(source.name, names) if names else "Define one there, with `warband.Feature`."
    raise UsageError(f"{source.name!r} must be a Feature in {where}, but {problem}. {remedy}")


@cache
def _import(folder: str, name: str) -> tuple[ModuleType, bytes]:
    """The folder is searched first during the import, and last from then on, so that it hides no library."""
    known = set(sys.modules)
    sys.path.insert(0, folder)
    invalidate_caches()
    try:
        module = import_module(name)
    except (Exception, SystemExit) as error:
        raise UsageError(_describe_failure(folder, name, error)) from None
    finally:
        sys.path.remove(folder)
    if folder not in sys.path:
        sys.path.append(folder)
    return module, _hash_code(folder, name, {name, *(sys.modules.keys() - known)})


def _describe_failure(folder: str, name: str, error: BaseException) -> str:
    if isinstance(error, ModuleNotFoundError) and f"{name}.".startswith(f"{error.name}."):
        nearby = [file.stem for file in Path(folder).glob("*.py")]
        remedy = did_you_mean(name, nearby) if nearby else "Give the path of its file, as in game/armies.py:ARMIES."
        return f"there is no module {name!r} in {folder}, or among those installed. {remedy}"
    frames = [each for each in traceback.extract_tb(error.__traceback__)[1:] if "importlib" not in each.filename]
    lines = "".join([*traceback.format_list(frames), *traceback.format_exception_only(error)])
    return f"importing {name!r} failed.\n{lines.rstrip()}"


def _hash_code(folder: str, name: str, modules: set[str]) -> bytes:
    """A hash of those of the modules that are in the named one's package, or beside it in its folder."""
    digest = hashlib.sha256()
    for module in sorted(modules):
        top = module.partition(".")[0]
        file = Path(getattr(sys.modules.get(module), "__file__", None) or "")
        is_beside = file == Path(folder, f"{top}.py") or Path(folder, top) in file.parents
        if (is_beside or top == name.partition(".")[0]) and top != "warband" and file.is_file():
            digest.update(file.read_bytes())
    return digest.digest()
