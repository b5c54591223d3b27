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


def render_page(figures: RunStatistics, description: str, level: Level, history: RunHistory, times: TickTimes) -> str:
    view = maps.fit_view(level)
    ground, followed = maps.render_ground(level, history, view), len(history.radii)
    return Template((Path(__file__).parent / "page.html").read_text(encoding="utf-8")).substitute(
        title=escape(figures.scenario),
        description=escape(description),
        facts=_definition_list(_summary_values(figures)),
        width=view.width,
        height=view.height,
        extent=" by ".join(f"{side:,.0f} m" for side in np.ptp(level.bounds, axis=0)[:2]),
        shown="Every agent" if followed == figures.agents else f"{followed:,} of the agents",
        ground=maps.data_url(ground),
        density=maps.data_url(maps.render_density_map(level, history, view, ground)),
        heat=", ".join(f"rgb{tuple(colour)}" for colour in maps.HEAT_RAMP.tolist()),
        densest=f"{history.density().max():.2f}",
        cell=f"{history.cell:.3g}",
        ticks=_tick_times(times, figures.tick_rate) if figures.ticks else "<p>No tick was run.</p>",
        systems=_system_rows(figures),
        events=_event_charts(history, figures),
        animation=json.dumps(maps.encode_animation(history, view, figures.tick_rate)),
    )


def _summary_values(figures: RunStatistics) -> dict[str, str]:
    return {
        "Agents": f"{figures.agents:,}",
        "Left on the field": f"{figures.alive:,}",
        "Simulated": f"{figures.ticks / figures.tick_rate:,.1f} s",
        "Ticks": f"{figures.ticks:,}",
        "Stopped by": figures.stopped_by,
        "Threads": str(figures.threads),
        "Seed": str(figures.seed),
        "Checksum": figures.checksum,
    }


def _definition_list(facts: dict[str, str]) -> str:
    tiles = (f"<div><dt>{escape(name)}</dt><dd>{escape(value)}</dd></div>" for name, value in facts.items())
    return f"<dl>{''.join(tiles)}</dl>"


def _tick_times(times: TickTimes, tick_rate: int) -> str:
    percentiles = {name: f"{times.percentile(share):,.3f} ms" for name, share in PERCENTILES.items()}
    ends, median, slowest = times.buckets()
    chart = line_chart("Milliseconds a tick", ends / tick_rate, {"faint": slowest, "line": median}, width=1080)
    caption = "Milliseconds a tick: the median of each stretch of the run and, fainter, its slowest"
    return f"{_definition_list(percentiles)}<figure>{chart}<figcaption>{caption}</figcaption></figure>"


def _system_rows(figures: RunStatistics) -> str:
    total, most = figures.tick_ms["mean"] or 1, max(figures.system_ms.values()) or 1
    return "".join(
        f"<tr><td>{escape(name)}</td><td>{ms:,.4f}</td><td>{ms * 1e6 / figures.agents:,.1f}</td>"
        f'<td>{ms / total:.1%}</td><td><div class="bar" style="width: {ms / most:.1%}"></div></td></tr>'
        for name, ms in sorted(figures.system_ms.items(), key=lambda item: -item[1])
    )


def _event_charts(history: RunHistory, figures: RunStatistics) -> str:
    seconds = np.array([frame.tick for frame in history.frames]) / figures.tick_rate
    charts = {"Living agents on the field": (seconds, np.array([frame.alive for frame in history.frames]))}
    marks = np.unique(np.linspace(0, len(seconds) - 1, 41).round().astype(int))  # wide enough to show a trend
    for name, count in figures.events.items():
        if count:
            rates = np.diff([history.frames[mark].events[name] for mark in marks]) / np.diff(seconds[marks])
            charts[f"{name}: {count:,} in all"] = (np.repeat(seconds[marks], 2)[1:-1], np.repeat(rates, 2))
    return "".join(
        f"<figure><figcaption>{escape(label)}</figcaption>{line_chart(label, times, {'line': values})}</figure>"
        for label, (times, values) in charts.items()
    )
