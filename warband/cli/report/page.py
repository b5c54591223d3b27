"""The report: one HTML file that needs nothing else. Every name in it is escaped, since users choose them."""

import json
from html import escape
from pathlib import Path
from string import Template

import numpy as np

from warband.cli.report import maps
from warband.cli.report.charts import line_chart
from warband.cli.report.history import RunHistory
from warband.cli.running import RunStatistics
from warband.cli.tick_times import TickTimes
from warband.spatial import Level

PERCENTILES = {"Fastest": 0, "Median": 50, "90%": 90, "99%": 99, "Slowest": 100}


def render_page(
    stats: RunStatistics, description: str, level: Level, history: RunHistory, times: TickTimes, study: str
) -> str:
    """`study` is the markup of a section that follows the maps."""
    view = maps.fit_view(level)
    ground = maps.render_ground(level, history, view)
    animated_count = len(history.radii)
    return Template((Path(__file__).parent / "page.html").read_text(encoding="utf-8")).substitute(
        title=escape(stats.scenario),
        description=escape(description),
        summary=_definition_list(_summary_values(stats)),
        width=view.width,
        height=view.height,
        extent=" by ".join(f"{side:,.0f} m" for side in np.ptp(level.bounds, axis=0)[:2]),
        shown="Every agent" if animated_count == stats.agents else f"{animated_count:,} of the agents",
        ground=maps.data_url(ground),
        density=maps.data_url(maps.render_density_map(level, history, view, ground)),
        heat=", ".join(f"rgb{tuple(colour)}" for colour in maps.HEAT_RAMP.tolist()),
        densest=f"{history.density().max():.2f}",
        cell=f"{history.cell_size:.3g}",
        ticks=_tick_times(times, stats.tick_rate) if stats.ticks else "<p>No tick was run.</p>",
        systems=_system_rows(stats),
        study=study,
        events=_event_charts(history, stats),
        animation=json.dumps(maps.encode_animation(history, view, stats.tick_rate)),
    )


def _summary_values(stats: RunStatistics) -> dict[str, str]:
    return {
        "Agents": f"{stats.agents:,}",
        "Left on the field": f"{stats.alive:,}",
        "Simulated": f"{stats.ticks / stats.tick_rate:,.1f} s",
        "Ticks": f"{stats.ticks:,}",
        "Stopped by": stats.stopped_by,
        "Threads": str(stats.threads),
        "Seed": str(stats.seed),
        "Checksum": stats.checksum,
    }


def _definition_list(values: dict[str, str]) -> str:
    tiles = (f"<div><dt>{escape(name)}</dt><dd>{escape(value)}</dd></div>" for name, value in values.items())
    return f"<dl>{''.join(tiles)}</dl>"


def _tick_times(times: TickTimes, tick_rate: int) -> str:
    percentiles = {name: f"{times.percentile(percent):,.3f} ms" for name, percent in PERCENTILES.items()}
    ends, median, slowest = times.buckets()
    chart = line_chart("Milliseconds a tick", ends / tick_rate, {"faint": slowest, "line": median}, width=1080)
    caption = "Milliseconds a tick: the median of each stretch of the run and, fainter, its slowest"
    return f"{_definition_list(percentiles)}<figure>{chart}<figcaption>{caption}</figcaption></figure>"


def _system_rows(stats: RunStatistics) -> str:
    total = stats.tick_ms["mean"] or 1
    max_ms = max(stats.system_ms.values()) or 1
    return "".join(
        f"<tr><td>{escape(name)}</td><td>{ms:,.4f}</td><td>{ms * 1e6 / stats.agents:,.1f}</td>"
        f'<td>{ms / total:.1%}</td><td><div class="bar" style="width: {ms / max_ms:.1%}"></div></td></tr>'
        for name, ms in sorted(stats.system_ms.items(), key=lambda item: -item[1])
    )


def _event_charts(history: RunHistory, stats: RunStatistics) -> str:
    seconds = np.array([frame.tick for frame in history.frames]) / stats.tick_rate
    charts = {"Living agents on the field": (seconds, np.array([frame.alive for frame in history.frames]))}
    samples = np.unique(np.linspace(0, len(seconds) - 1, 41).round().astype(int))  # wide enough to show a trend
    for name, count in stats.events.items():
        if count:
            rates = np.diff([history.frames[sample].events[name] for sample in samples]) / np.diff(seconds[samples])
            charts[f"{name}: {count:,} in all"] = (np.repeat(seconds[samples], 2)[1:-1], np.repeat(rates, 2))
    return "".join(
        f"<figure><figcaption>{escape(label)}</figcaption>{line_chart(label, times, {'line': values})}</figure>"
        for label, (times, values) in charts.items()
    )
