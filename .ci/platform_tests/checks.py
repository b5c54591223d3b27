"""What is tested on each platform."""

import time
from pathlib import Path

from platform_tests.pythons import (
    arm_python,
    empty_environment,
    install,
    lowest_versions,
    unpack_debian_packages,
    windows_python,
)
from platform_tests.workspace import ROOT, Python, Workspace

# These start no process, which qemu could not.
QUICK_TESTS = ["platforms", "kernel/test_libm.py", "kernel/test_simd.py", "ecs/test_execution.py"]
QUICK_TESTS += ["content/test_loader.py", "simulation/saves/test_old_formats.py"]
BYTECODE_TESTS = ["kernel/test_language.py", "kernel/test_annotations.py", "adapters/test_mirror.py"]
# Between them they use every dependency.
DEPENDENCY_TESTS = ["cli/test_commands.py", "cli/test_report.py", "spatial/formats", "adapters/test_learning.py"]
DEPENDENCY_TESTS += [
    "adapters/test_esper.py",
    "net/test_addresses.py",
    "viewer/test_play.py",
    "cli/sweep/test_sweep.py",
]

_EXCHANGE = ROOT / "tests" / "platforms" / "exchange.py"
_ORACLES = ["jsonschema", "pypng", "pytiled-parser", "supersuit", "trimesh"]  # not PedPy, which needs a later NumPy
_TEST_TOOLS = ["pytest", "mpmath", "hypothesis"]


def on_python(version: str, workspace: Workspace) -> None:
    python = empty_environment(workspace, version=version)
    install(workspace, python, "--editable", f"{ROOT}[play]", *_TEST_TOOLS)
    _test(workspace, python, QUICK_TESTS + BYTECODE_TESTS)


def on_oldest_dependencies(workspace: Workspace) -> None:
    python = empty_environment(workspace, version="3.11")
    constraints = workspace.folder / "constraints.txt"
    constraints.write_text("\n".join(lowest_versions()))
    install(workspace, python, "--editable", f"{ROOT}[all]", *_ORACLES, *_TEST_TOOLS, "--constraint", constraints)
    _test(workspace, python, QUICK_TESTS + DEPENDENCY_TESTS)


def without_avx2(workspace: Workspace) -> None:
    """Warband, NumPy and the C library are each told to do without."""
    python = _native_python(workspace)
    listing = "from numpy._core._multiarray_umath import __cpu_dispatch__ as names; print(*names)"
    variables = {
        "NUMBA_CPU_NAME": "generic",
        "NPY_DISABLE_CPU_FEATURES": workspace.run_python(python, "-c", listing),
        "GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX,-AVX2,-FMA,-AVX512F",
    }
    _test(workspace, python._replace(variables=variables), QUICK_TESTS)


def on_windows(workspace: Workspace) -> None:
    _on_other_system(workspace, windows_python(workspace))


def on_arm(workspace: Workspace) -> None:
    _on_other_system(workspace, arm_python(workspace))


def from_wheel_and_git(workspace: Workspace) -> None:
    """The git URL is that of the last commit. Both run outside the checkout."""
    builder = empty_environment(workspace, "builder")
    workspace.run_python(builder, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", "wheels", ROOT)
    wheel = max((workspace.folder / "wheels").glob("*.whl"))
    for name, source in (("wheel", wheel), ("git", f"git+{ROOT.as_uri()}")):
        install(workspace, empty_environment(workspace, name), source)
        workspace.run(workspace.folder / name / "bin" / "warband", "run", "battle", "--agents", "500", "--ticks", "60")


def as_frozen_game(workspace: Workspace) -> None:
    """A plain `pyinstaller game.py`, with shipped kernels. It is also run on a processor that is too old for those."""
    python = empty_environment(workspace)
    install(workspace, python, ROOT, "pyinstaller")
    game = workspace.folder / "game.py"
    game.write_bytes((Path(__file__).parent / "game.py").read_bytes())
    workspace.run_python(
        python, "-m", "warband", "compile", "--script", game, "--out", "warband_kernels", "--cpu", "x86-64-v3"
    )
    workspace.run_python(python, "-m", "PyInstaller", "--noconfirm", game)
    workspace.run("chmod", "-R", "a-w", "dist")
    try:
        _compare_frozen(workspace, python, game)
    finally:
        workspace.run("chmod", "-R", "u+w", "dist")


def _compare_frozen(workspace: Workspace, python: Python, game: Path) -> None:
    frozen = workspace.folder / "dist" / "game" / "game"
    unused_cache = workspace.folder / "unused"
    seconds: dict[Path, list[float]] = {game: [], frozen: []}
    outputs = set()
    for _ in range(5):
        for command in ([*python.command, game], [frozen]):
            started = time.perf_counter()
            outputs.add(workspace.run(*command, "gameplay", variables={"WARBAND_CACHE": str(unused_cache)}))
            seconds[Path(command[-1])].append(time.perf_counter() - started)
    assert len(outputs) == 1, f"the frozen game and the script differ: {outputs}"
    assert not unused_cache.exists(), "the game compiled, though its kernels were shipped"
    workspace.notes.append(f"it runs in {min(seconds[frozen]):.2f} s, and as a script in {min(seconds[game]):.2f} s")

    emulator = unpack_debian_packages(workspace, "qemu-user-static") / "usr/bin/qemu-x86_64-static"
    old_cache = workspace.folder / "old processor"
    # It runs the script, as a frozen game starts itself again, and so would leave the emulator.
    on_old = workspace.run(
        emulator, "-cpu", "Nehalem", *python.command, game, variables={"WARBAND_CACHE": str(old_cache)}
    )
    assert on_old == workspace.run(frozen), "it differs on a processor with no AVX"
    assert old_cache.exists(), "a processor with no AVX compiled nothing"


def _native_python(workspace: Workspace) -> Python:
    python = empty_environment(workspace)
    install(workspace, python, "--editable", f"{ROOT}[net]", *_TEST_TOOLS)
    return python


def _test(workspace: Workspace, python: Python, tests: list[str]) -> None:
    options = ["-q", "-p", "no:cacheprovider", "--tb=short", *(f"tests/{each}" for each in tests)]
    output = workspace.run_python(python, "-m", "pytest", *options, cwd=ROOT)
    workspace.notes.append(output.splitlines()[-1])


def _on_other_system(workspace: Workspace, other: Python) -> None:
    """Then a save and a recording go each way between it and this one, and its client plays on a server here."""
    _test(workspace, other, QUICK_TESTS)
    native = _native_python(workspace)
    for writer, reader in ((native, other), (other, native)):
        workspace.run_python(writer, _EXCHANGE, "write", ".")
        workspace.run_python(reader, _EXCHANGE, "read", ".")
    settings = [f"{name}={value}" for name, value in other.variables.items()]
    workspace.run_python(native, _EXCHANGE, "serve", "env", *settings, *other.command)
