"""`warband compile`: filling the cache, and writing the kernels that a game ships."""

import pkgutil
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import warband
from warband.cli.game_script import run_game_script
from warband.cli.terminal import print_status
from warband.ecs.scheduling.precompilation import compile_every_native, compile_every_system
from warband.errors import UsageError
from warband.kernel.cache import cache_folder
from warband.kernel.entry_points import is_debug_mode
from warband.kernel.linker import linked_symbols
from warband.kernel.shipping import write_linked_kernels
from warband.kernel.targets import SHIPPED_FOLDER_NAME, choose_portable_level

_GAMEPLAY_PACKAGES = ("spatial", "simulation", "adapters", "net", "viewer")


def compile_ahead(
    scenario: str | None, script: Path | None, features: list[str], out: Path | None, cpu: str | None
) -> None:
    if is_debug_mode():
        raise UsageError("WARBAND_DEBUG is set, so systems are not compiled. Unset it.")
    if cpu and not out:
        raise UsageError("--cpu is for kernels that a game ships. Give their folder as --out.")
    if script and not script.is_file():
        raise UsageError(f"--script is {script}, which is no file. Give the Python file that starts your game.")
    if scenario and scenario.lower().endswith(".py"):
        raise UsageError(f"{scenario} is no scenario. To run it and compile what it defines, give it as --script.")
    # The game may change the current folder.
    out = out and out.resolve()
    script = script and script.resolve()
    level = choose_portable_level(cpu) if out else ""
    if out:
        _write_kernels(out, level)  # none yet, but a folder that cannot be made is refused before the long work
    if scenario or features or not script:
        _start_gameplay(scenario, features)
    if script:
        run_game_script(script)
    has_gameplay = "warband.spatial" in sys.modules or (script is not None and _has_imported_root())
    for package in ("ecs", *(_GAMEPLAY_PACKAGES if has_gameplay else ())):
        _import_modules_of(f"warband.{package}")
    if out or script or not scenario:
        compile_every_system()
    compile_every_native()
    if not out:
        print(f"{cache_folder()}: {len(linked_symbols()):,} kernels")
        return
    print(f"{out}: {_write_kernels(out, level):,} kernels for {level}")
    if out != (script or out).with_name(SHIPPED_FOLDER_NAME):
        print_status(f"Put it beside the game's script as {SHIPPED_FOLDER_NAME}, or set WARBAND_KERNELS to it.")


def _write_kernels(out: Path, level: str) -> int:
    try:
        return write_linked_kernels(out, level)
    except OSError as error:
        raise UsageError(f"{out} could not be written: {error.strerror}. Give another --out.") from None


def _has_imported_root() -> bool:
    """After `import warband`, its names are imported only once they are used, which may be later in the game."""
    modules = [each for name, each in sys.modules.copy().items() if name.partition(".")[0] != "warband"]
    return any(value is warband for each in modules for value in list(getattr(each, "__dict__", {}).values()))


def _start_gameplay(scenario: str | None, features: list[str]) -> None:
    from warband.cli.features import load_features
    from warband.simulation.scenarios import Scenario

    own = load_features(features)
    if scenario:
        Scenario.load(scenario, extra_features=own).start(threads=2).step()


def _import_modules_of(package: str) -> None:
    """All but those whose extra is not installed."""
    with suppress(ImportError, UsageError):
        for module in pkgutil.iter_modules(getattr(import_module(package), "__path__", ()), f"{package}."):
            _import_modules_of(module.name)
