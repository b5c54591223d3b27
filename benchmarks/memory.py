"""This process's memory, as Linux reports it."""

import re
from pathlib import Path


def resident_bytes() -> int:
    return _status_bytes("VmRSS")


def peak_bytes() -> int:
    """The most that has been resident. `getrusage` will not do, as it starts from the peak of the parent."""
    return _status_bytes("VmHWM")


def _status_bytes(key: str) -> int:
    return 1024 * int(re.findall(rf"{key}:\s*(\d+)", Path("/proc/self/status").read_text())[0])
