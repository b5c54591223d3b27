"""Runs the pinned checksums and the quick tests on each platform, from Linux on x86-64.

It exits with 1 if any failed, and else with 2 if any could not be set up.
"""

import argparse
import contextlib
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from platform_tests import checks
from platform_tests.workspace import SetupError, Workspace

PLATFORMS: dict[str, Callable[[Workspace], None]] = {  # the slowest first
    "arm": checks.on_arm,
    "windows": checks.on_windows,
    "oldest": checks.on_oldest_dependencies,
    **{f"python{version}": partial(checks.on_python, version) for version in ("3.14", "3.13", "3.12", "3.11")},
    "no-avx2": checks.without_avx2,
    "installs": checks.from_wheel_and_git,
    "frozen": checks.as_frozen_game,
}


def run_platform(folder: Path, name: str) -> str:
    started = time.monotonic()
    workspace = Workspace(folder / name)
    detail = ""
    try:
        PLATFORMS[name](workspace)
        outcome = "passed"
    except SetupError as error:
        outcome = "not set up"
        detail = f": {error}"
    except (subprocess.CalledProcessError, AssertionError) as error:
        outcome = "FAILED"
        detail = f": {error}\n" + "\n".join(workspace.log.read_text(errors="replace").splitlines()[-40:])
    print(
        f"{name}: {outcome} after {time.monotonic() - started:.0f} s{detail}", *workspace.notes, sep="\n  ", flush=True
    )
    return outcome


def main() -> int:
    parser = argparse.ArgumentParser(prog=".ci/platforms", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="PLATFORM", help=f"By default all: {', '.join(PLATFORMS)}.")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="Keep the installations, caches and logs here.")
    parser.add_argument("--jobs", type=int, default=2, metavar="N", help="How many platforms to test at once.")
    options = parser.parse_args()
    if unknown := set(options.names) - set(PLATFORMS):
        parser.error(f"there is no platform {min(unknown)}. Choose from {', '.join(PLATFORMS)}.")
    place = contextlib.nullcontext(options.keep) if options.keep else tempfile.TemporaryDirectory()
    with place as folder, ThreadPoolExecutor(options.jobs) as pool:
        outcomes = list(pool.map(partial(run_platform, Path(folder).resolve()), options.names or PLATFORMS))
    return 1 if "FAILED" in outcomes else 2 if "not set up" in outcomes else 0


sys.exit(main())
