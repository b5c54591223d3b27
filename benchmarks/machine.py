"""What a run was measured on."""

import platform
from importlib.metadata import version

from benchmarks.journal import Outcome, Record
from benchmarks.settings import CORES, WARBAND
from warband import __version__

MACHINE = "The machine"


def describe(quick: bool) -> Record:
    from cpuinfo import get_cpu_info  # it comes with pytest-benchmark

    figures = {
        "processor": get_cpu_info().get("brand_raw", "an unknown processor"),
        "cores": CORES,
        "system": f"{platform.system()} on {platform.machine()}",
        "versions": [
            f"Warband {__version__}",
            f"Python {platform.python_version()}",
            f"numba {version('numba')}",
            f"NumPy {version('numpy')}",
        ],
        "quick": quick,
    }
    return Record(MACHINE, "", MACHINE, WARBAND, Outcome.PASSED, figures=figures)
