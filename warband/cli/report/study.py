"""The report's charts of a study: the number still inside, the flow through each line, and speed against density."""

from html import escape

import numpy as np
from numpy.typing import NDArray

from warband.cli.report.charts import line_chart, scatter_chart
from warband.cli.report.journeys import Journeys
from warband.cli.report.measure_log import MeasureLog
from warband.cli.running import RunStatistics
from warband.simulation.scenarios.measures import MeasureResult
from warband.spatial.arrays import Records

_HEIGHT = 190  # pixels
_INSIDE_POINTS = 300
_FLOW_WINDOWS = 30
_MIN_FLOW_SAMPLES = 5  # in a window; with fewer, a door's flow is mostly chance


def render_study(stats: RunStatistics, journeys: Journeys, log: MeasureLog) -> str:
    """Nothing, for a run with no goals to finish and no measures."""
    if not stats.ticks or not (log.areas or journeys.has_goals):
        return ""
    moments = np.unique(np.linspace(0, stats.ticks, _INSIDE_POINTS).round().astype(np.int64))
    label = "Still inside" + ("" if stats.evacuation_s is None else f": all out after {stats.evacuation_s:,.1f} s")
    label += f": {stats.with_no_way:,} found no way to their goal" if stats.with_no_way else ""
    charts = {label: line_chart(label, moments / stats.tick_rate, {"line": journeys.inside(moments)}, height=_HEIGHT)}
    ticks = np.array([tick for tick, _ in log.samples])
    totals = np.stack([totals for _, totals in log.samples], axis=1)
    for (name, area), series in zip(log.areas.items(), totals, strict=True):
        if area is None:
            label = _flow_label(name, stats.measures[name])
            charts[label] = _flow_chart(label, ticks / stats.tick_rate, series)
        else:
            label = f"Speed against density in {name}"
            charts[label] = _speed_chart(label, ticks, series, area)
    figures = (f"<figure><figcaption>{escape(label)}</figcaption>{chart}</figure>" for label, chart in charts.items())
    return f'<h2>The crowd</h2>\n<div class="charts" id="study">{"".join(figures)}</div>'


def _flow_label(name: str, result: MeasureResult) -> str:
    mean = "" if result["flow_per_s"] is None else f", {result['flow_per_s']:,.2f} a second"
    return f"Flow through {name}: {result['crossings']:,} in all{mean}"


def _flow_chart(label: str, seconds: NDArray[np.float64], totals: Records) -> str:
    windows = min(max((len(seconds) - 1) // _MIN_FLOW_SAMPLES, 1), _FLOW_WINDOWS)
    edges = np.linspace(0, len(seconds) - 1, windows + 1).round().astype(int)
    flows = np.diff((totals["rightward"] + totals["leftward"])[edges]) / np.diff(seconds[edges])
    return line_chart(label, np.repeat(seconds[edges], 2)[1:-1], {"line": np.repeat(flows, 2)}, height=_HEIGHT)


def _speed_chart(label: str, ticks: NDArray[np.int64], totals: Records, area: float) -> str:
    agent_ticks = np.diff(totals["agent_ticks"])
    is_used = agent_ticks > 0
    densities = (agent_ticks / np.diff(ticks) / area)[is_used]
    speeds = np.diff(totals["speed_sum"])[is_used] / agent_ticks[is_used]
    return scatter_chart(label, densities, speeds, " /m²", " m/s", _HEIGHT)
