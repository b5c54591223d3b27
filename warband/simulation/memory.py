"""A check that a scenario fits in the machine's memory, before the operating system kills the process."""

from warband.ecs.machine import memory_limit
from warband.errors import LimitError

# At the peak of a battle, with a little to spare.
BYTES_PER_AGENT = 1200
BYTES_PER_SQUARE_METRE = 150


def check_memory(agents: int, generated_area: float) -> None:
    needed = agents * BYTES_PER_AGENT + generated_area * BYTES_PER_SQUARE_METRE
    available = memory_limit()
    if available and needed > available:
        level = f" on {generated_area:,.0f} square metres" if generated_area else ""
        raise LimitError(
            f"{agents:,} agents{level} need about {needed / 1e9:,.1f} GB of memory, "
            f"and there is {available / 1e9:,.1f} GB. "
            f"Ask for at most {int(agents * available / needed):,}."
        )
