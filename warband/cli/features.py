"""`--feature module:name`: importing a user's `Feature`. No other part of Warband loads code that a user names."""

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
    with _import_lock:
        module, code_hash = _import(source)
    found = getattr(module, source.name, None)
    if isinstance(found, Feature):
        return LoadedFeature(found, source.name.encode() + code_hash)
    names = [name for name, value in vars(module).items() if isinstance(value, Feature)]
    problem = f"is a {type(found).__name__}" if hasattr(module, source.name) else "is not there"
    remedy = did_you_mean(source.name, names) if names else "Define one there, with `warband.Feature`."
    where = getattr(module, "__file__", None) or source.module
    raise UsageError(
        f"--feature {source.option}: {source.name!r} must be a Feature in {where}, but {problem}. {remedy}"
    )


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


@cache
def _import(source: FeatureSource) -> tuple[ModuleType, bytes]:
    """The folder is searched first during the import, and last from then on, so that it hides no library."""
    known = set(sys.modules)
    sys.path.insert(0, source.folder)
    invalidate_caches()
    try:
        module = import_module(source.module)
    except (Exception, SystemExit) as error:
        raise UsageError(f"--feature {source.option}: {_describe_failure(source, error)}") from None
    finally:
        sys.path.remove(source.folder)
    if source.folder not in sys.path:
        sys.path.append(source.folder)
    return module, _hash_code(source, {source.module, *(sys.modules.keys() - known)})


def _describe_failure(source: FeatureSource, error: BaseException) -> str:
    if isinstance(error, ModuleNotFoundError) and f"{source.module}.".startswith(f"{error.name}."):
        nearby = did_you_mean(source.module, (file.stem for file in Path(source.folder).glob("*.py")))
        return f"there is no module {source.module!r} in {source.folder}, or among those installed. {nearby}"
    frames = [each for each in traceback.extract_tb(error.__traceback__)[1:] if "importlib" not in each.filename]
    lines = "".join([*traceback.format_list(frames), *traceback.format_exception_only(error)])
    return f"importing {source.module!r} failed.\n{lines.rstrip()}"


def _hash_code(source: FeatureSource, modules: set[str]) -> bytes:
    """A hash of those of the modules that are in the feature's own package, or beside it in its folder."""
    digest = hashlib.sha256()
    for name in sorted(modules):
        top = name.partition(".")[0]
        file = Path(getattr(sys.modules.get(name), "__file__", None) or "")
        beside = Path(source.folder, top)
        is_own = top == source.module.partition(".")[0] or file == beside.with_suffix(".py") or beside in file.parents
        if is_own and top != "warband" and file.is_file():
            digest.update(file.read_bytes())
    return digest.digest()
