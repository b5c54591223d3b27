"""A start with a full cache needs no compiler, which would take seconds and a hundred megabytes."""

import subprocess
import sys

PROGRAM = """
import sys
import warband as wb

sim = wb.Simulation(wb.Level.from_boxes([((-9, -9, -1), (9, 9, 0))]))
sim.add_obstacle((1, -1, 0), (2, 1, 0.6))
sim.spawn("soldier", (0, 0, 0)).go_to((5, 0, 0))
sim.step(3)
wb.Scenario.load("evacuation", agents=4).start().step(3)
print("numba" in sys.modules)
"""


def test_no_built_in_system_makes_a_warm_start_import_numba():
    runs = [
        subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True, check=True) for _ in range(2)
    ]
    assert runs[1].stdout.strip() == "False"
