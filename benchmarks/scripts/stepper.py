"""`stepper.py SCENARIO AGENTS THREADS` starts a scenario, and then runs as many ticks as each line of input says.

It answers each line with JSON: the seconds of every tick, or for 0 the checksum. It uses only what every release has.
"""

import json
import sys
import time

import warband as wb

scenario, agents, threads = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
wb.Scenario.load(scenario, agents=min(agents, 1_000)).start(threads).step(300)  # so that no timed tick compiles
sim = wb.Scenario.load(scenario, agents=agents).start(threads)
for line in sys.stdin:
    seconds = []
    for _ in range(int(line)):
        start = time.perf_counter()
        sim.step()
        seconds.append(time.perf_counter() - start)
    print(json.dumps({"seconds": seconds, "checksum": None if seconds else sim.checksum()}), flush=True)
