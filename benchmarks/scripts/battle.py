"""`battle.py AGENTS TICKS` runs a battle in a process of its own, and prints what it found as JSON."""

import json
import sys

import warband as wb
from benchmarks.memory import peak_bytes

agents, ticks = map(int, sys.argv[1:])
sim = wb.Scenario.load("battle", agents=agents).start()
for _ in range(ticks):
    sim.step()
peak = peak_bytes() if sys.platform == "linux" else None
output = {"peak": peak, "hits": sim.event_counts()["hit"], "result": sim.checksum()}
print(json.dumps(output | {"compiled": "numba" in sys.modules}))
