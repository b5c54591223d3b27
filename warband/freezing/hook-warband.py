"""Tells PyInstaller what it cannot see in a game's imports: lazy modules, data files, annotations and kernels."""

import json
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from PyInstaller.config import CONF
from PyInstaller.utils.hooks import collect_data_files

import warband
from warband.kernel.local_annotations import FROZEN_TABLE, annotation_table
from warband.kernel.targets import SHIPPED_FOLDER_NAME

_PACKAGE = Path(warband.__file__).parent
_LAZY_PACKAGES = ("warband.kernel", "warband.systems", "warband.simulation")  # partly imported by strings
_OWN_MODULES = {
    ".".join(file.relative_to(_PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): file
    for file in _PACKAGE.rglob("*.py")
}

hiddenimports = [name for name in _OWN_MODULES if name.startswith(_LAZY_PACKAGES)]
datas = collect_data_files("warband")

# These sources are hashed for the cache's keys.
module_collection_mode = {"warband.kernel": "pyz+py"}
if (numba := find_spec("numba")) and numba.origin:
    datas.append((str(Path(numba.origin).with_name("_version.py")), "numba"))


def hook(hook_api: Any) -> None:
    scripts = [Path(each) for each in hook_api.analysis.inputs]
    for script in scripts:
        if (kernels := script.with_name(SHIPPED_FOLDER_NAME)).is_dir():
            hook_api.add_datas([(str(kernels), SHIPPED_FOLDER_NAME)])

    modules = [
        *(("__main__", each) for each in scripts),
        *_source_modules(hook_api.module_graph),
        *_OWN_MODULES.items(),
    ]
    table: dict[str, Any] = {}
    for name, file in modules:
        source = file.read_bytes()
        is_games = "site-packages" not in file.parts and any(each.parent in file.parents for each in scripts)
        if is_games or b"warband" in source or name.startswith("warband."):
            table.setdefault(name, {}).update(annotation_table(source))
    path = Path(CONF["workpath"], FROZEN_TABLE.name)
    path.write_text(json.dumps(table), encoding="utf-8")
    hook_api.add_datas([(str(path), "warband/kernel")])


def _source_modules(graph: Any) -> list[tuple[str, Path]]:
    nodes = [each for each in graph.iter_graph() if type(each).__name__ in ("SourceModule", "Package")]
    return [(each.identifier, Path(each.filename)) for each in nodes if str(each.filename).endswith(".py")]
