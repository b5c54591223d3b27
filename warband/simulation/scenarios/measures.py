"""The results of a scenario's measures."""

import numpy as np

from warband.components.script import MeasureTotal, MeasureTotals
from warband.content.script.schema import SCRIPT, measure_names
from warband.ecs import dtype_of
from warband.simulation.simulation import Simulation
from warband.spatial.arrays import Records

MeasureResult = dict[str, float | None]
LINE_RESULTS = ("crossings", "rightward", "leftward", "flow_per_s")
BOX_RESULTS = ("density_per_m2", "speed_m_s")


def box_areas(sim: Simulation) -> dict[str, float | None]:
    """Each measure's square metres, by its name. A line has None."""
    if SCRIPT not in sim.content:
        return {}
    script = sim.content[SCRIPT]
    sizes = [each.box and np.ptp(each.box, axis=0) * script.stretch for each in script.measures]
    areas = [None if size is None else float(size[0] * size[1]) for size in sizes]
    return dict(zip(measure_names(script.measures), areas, strict=True))


def read_totals(sim: Simulation) -> Records:
    """A copy of each measure's `MeasureTotal`."""
    totals = np.zeros(len(sim.content[SCRIPT].measures) if SCRIPT in sim.content else 0, dtype_of(MeasureTotal))
    if len(totals) and len(rows := sim.world.resource(MeasureTotals).rows):
        totals[:] = np.asarray(rows)
    return totals


def read_measures(sim: Simulation) -> dict[str, MeasureResult]:
    """A line's flow is that between its first and its last crossing."""
    results: dict[str, MeasureResult] = {}
    for (name, area), row in zip(box_areas(sim).items(), read_totals(sim).tolist(), strict=True):
        total = MeasureTotal(*row)
        if area is None:
            crossings = total.rightward + total.leftward
            seconds = (total.last_tick - total.first_tick) / sim.tick_rate
            flow = (crossings - 1) / seconds if seconds else None
            results[name] = dict(zip(LINE_RESULTS, (crossings, total.rightward, total.leftward, flow), strict=True))
        else:
            density = total.agent_ticks / max(sim.tick, 1) / area
            speed = total.speed_sum / total.agent_ticks if total.agent_ticks else None
            results[name] = dict(zip(BOX_RESULTS, (density, speed), strict=True))
    return results
