"""`battle.py AGENTS TICKS` runs a battle in a process of its own, and prints what it found as JSON."""

import json
import re
import sys
from pathlib import Path

import warband as wb


def peak_bytes() -> int | None:
    """The peak resident memory, on Linux. `getrusage` will not do, as it starts from the peak of the parent."""
    status = Path("/proc/self/status")
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", status.read_text())[0]) if status.exists() else None


agents, ticks = map(int, sys.argv[1:])
sim = wb.Scenario.load("battle", agents=agents).start()
for _ in range(ticks):
    sim.step()
output = {"peak": peak_bytes(), "hits": sim.event_counts()["hit"], "result": sim.checksum()}
print(json.dumps(output | {"compiled": "numba" in sys.modules}))
