"""The memory limit. An operating system overcommits, and kills the process that uses more than there is."""

import os
from functools import cache
from pathlib import Path


@cache
def memory_limit() -> int | None:
    """The machine's bytes, or the container's if it has fewer. None where the system does not say."""
    try:
        machine = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    except (AttributeError, ValueError, OSError):
        return None
    for limit in ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"):
        try:
            return min(machine, int(Path(limit).read_text()))
        except (OSError, ValueError):  # another version of cgroups, or "max"
            continue
    return machine
