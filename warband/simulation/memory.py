"""Refusing a run that the machine's memory cannot hold, before the system kills it."""

import os
from pathlib import Path

from warband.errors import LimitError

# At the peak of a run, which is while the rows are sorted.
BYTES_PER_AGENT = 1600
BYTES_PER_SQUARE_METRE = 150


def check_memory(agents: int, generated_area: float) -> None:
    needed, held = agents * BYTES_PER_AGENT + generated_area * BYTES_PER_SQUARE_METRE, machine_memory()
    if held and needed > held:
        level = f" on {generated_area:,.0f} square metres" if generated_area else ""
        raise LimitError(
            f"{agents:,} agents{level} need about {needed / 1e9:,.1f} GB of memory, and there is {held / 1e9:,.1f} GB. "
            f"Ask for at most {int(agents * held / needed):,}."
        )


def machine_memory() -> int | None:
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
