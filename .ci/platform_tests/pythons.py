"""Setting up Pythons: other versions from conda-forge, Windows' under wine, and ARM's under qemu."""

import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

from platform_tests.workspace import ROOT, Python, Workspace

_PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
_EXTRAS = _PROJECT["optional-dependencies"]
_BOUND = re.compile(r"([\w.-]+)>=([\d.]+)")
_FOREIGN_VERSION = "3.12"
_FOREIGN_REQUIREMENTS = [*_PROJECT["dependencies"], *_EXTRAS["net"], "pytest", "mpmath", "colorama"]


def lowest_versions() -> list[str]:
    """Each requirement that has a lower bound, held to just that."""
    requirements = [*_PROJECT["dependencies"], *(each for extra in _EXTRAS.values() for each in extra)]
    return sorted({f"{bound[1]}=={bound[2]}" for each in requirements if (bound := _BOUND.match(each))})


def empty_environment(workspace: Workspace, name: str = "venv", version: str = "") -> Python:
    workspace.set_up(_interpreter(workspace, version) if version else sys.executable, "-m", "venv", name)
    return Python([workspace.folder / name / "bin" / "python"], {})


def install(workspace: Workspace, python: Python, *requirements: str | Path) -> None:
    """A failure here is Warband's. It uses uv where that is installed, which is quicker."""
    if shutil.which("uv"):
        workspace.run("uv", "pip", "install", "--quiet", "--python", python.command[0], *requirements)
    else:
        workspace.run_python(python, "-m", "pip", "install", "--quiet", *requirements)


def windows_python(workspace: Workspace) -> Python:
    workspace.set_up("wine", "--version")
    home = _conda_python(workspace, _FOREIGN_VERSION, "win-64")
    packages = _foreign_packages(workspace, "win_amd64")
    # Wine 8 lacks two things: a call that `_wmi` makes, which Python can do without, and the random numbers of Rust.
    (home / "DLLs" / "_wmi.pyd").unlink(missing_ok=True)
    exports = workspace.folder / "bcryptprimitives.def"
    exports.write_text("EXPORTS ProcessPrng = advapi32.SystemFunction036\n")
    workspace.set_up("ld", "-mi386pep", "--dll", "--entry=0", exports, "-o", home / "bcryptprimitives.dll")
    variables = {
        "PYTHONPATH": f"Z:{ROOT};Z:{packages}",
        "WARBAND_CACHE": f"Z:{workspace.folder / 'cache'}",
        "WINEDEBUG": "-all",
        "WINEDLLOVERRIDES": "mscoree=;mshtml=;ucrtbase=n,b",  # no .NET or browser, and Microsoft's own C library
        "WINEPATH": f"Z:{home};Z:{home / 'Library' / 'bin'}",
        "WINEPREFIX": str(workspace.folder / "wine"),
    }
    return Python(["wine", home / "python.exe"], variables)


def arm_python(workspace: Workspace) -> Python:
    libraries = [f"{name}-arm64-cross" for name in ("libc6", "libgcc-s1", "libstdc++6")]
    debian = unpack_debian_packages(workspace, "qemu-user-static", *libraries)
    home = _conda_python(workspace, _FOREIGN_VERSION, "linux-aarch64")
    packages = _foreign_packages(workspace, *(f"manylinux{age}_aarch64" for age in ("2014", "_2_27", "_2_28")))
    emulator = [debian / "usr/bin/qemu-aarch64-static", "-cpu", "neoverse-n1", "-L", debian / "usr/aarch64-linux-gnu"]
    variables = {"PYTHONPATH": f"{ROOT}:{packages}", "LD_LIBRARY_PATH": str(home / "lib")}
    return Python([*emulator, home / "bin" / f"python{_FOREIGN_VERSION}"], variables)


def unpack_debian_packages(workspace: Workspace, *names: str) -> Path:
    """Into the workspace, so that it needs no root and changes nothing on the machine."""
    folder = workspace.folder / "debian"
    if not folder.exists():
        workspace.set_up("apt-get", "download", *names)
        for package in workspace.folder.glob("*.deb"):
            workspace.set_up("dpkg-deb", "--extract", package, folder)
    return folder


def _interpreter(workspace: Workspace, version: str) -> str | Path:
    """The one on the path, if it runs: pyenv has a stand-in for each version, whether or not it is turned on."""
    name = f"python{version}"
    if shutil.which(name) and subprocess.run([name, "-c", ""], capture_output=True).returncode == 0:
        return name
    return _conda_python(workspace, version, "linux-64") / "bin" / name


def _conda_python(workspace: Workspace, version: str, platform: str) -> Path:
    home = workspace.folder / "python"
    if not home.exists():
        source = ["--override-channels", "--channel", "conda-forge", "--platform", platform]
        places = ["--root-prefix", workspace.folder / "mamba", "--prefix", home]
        workspace.set_up("micromamba", "create", "--yes", "--quiet", *source, *places, f"python={version}")
    return home


def _foreign_packages(workspace: Workspace, *platforms: str) -> Path:
    folder = workspace.folder / "packages"
    if not folder.exists():
        pip = [*empty_environment(workspace, "pip").command, "-m", "pip", "install", "--quiet", "--no-compile"]
        wheels = [
            "--only-binary=:all:",
            f"--python-version={_FOREIGN_VERSION}",
            *(f"--platform={each}" for each in platforms),
        ]
        workspace.set_up(*pip, *wheels, "--target", folder, *_FOREIGN_REQUIREMENTS)
    return folder
