"""The generated part of the page, from top to bottom. Each function returns blocks of Markdown."""

from collections.abc import Iterator
from datetime import date
from functools import partial

from benchmarks.journal import Outcome
from benchmarks.machine import MACHINE
from benchmarks.report.frame_calls import frame_calls
from benchmarks.report.headlines import headlines
from benchmarks.report.learning import learning
from benchmarks.report.mirroring import mirroring
from benchmarks.report.navigation import PATH_WORKLOADS, navigation
from benchmarks.report.results import NO_ENTRY, Results, text_or_reason
from benchmarks.report.text import duration, number, table
from benchmarks.settings import GAMEPLAY_FAMILIES, WARBAND

LOSS_THRESHOLD = 1.1  # a smaller difference is within the noise of a run


def blocks(results: Results, charts: dict[str, str]) -> Iterator[str]:
    """Every generated block, in order. `charts` holds the Markdown of each chart that was drawn."""
    yield from summary(results)
    yield from losses(results)
    yield from ["## Battle", battle(results), charts.get("scaling", ""), charts.get("systems", "")]
    yield from ["## Gameplay beside its peers", gameplay(results), charts.get("gameplay", "")]
    yield from ["## Navigation", *navigation(results)]
    yield from ["## The engine beside its peers", *engine(results), charts.get("engine", "")]
    yield from ["## Inside an esper game", *mirroring(results)]
    yield from ["## The calls of a frame", *frame_calls(results)]
    yield from ["## Learning", *learning(results)]
    yield from ["## Features and the network", features(results)]
    yield from ["## Compiling", *compiling(results)]
    yield from entrants(results)
    yield from failures(results)


def summary(results: Results) -> Iterator[str]:
    machine = results.of(MACHINE)
    yield "## Summary"
    if machine.quick:
        yield "**This was a quick run, at smaller sizes than the rows name. Its figures say little.**"
    yield (
        f"Measured on {date.today()}, on {machine.cores} cores of {machine.processor} under {machine.system},\n"
        f"with {', '.join(machine.versions)}."
    )
    yield table(["Measure", "Result"], (headline.row() for headline in headlines(results)))


def losses(results: Results) -> Iterator[str]:
    rows = []
    for workload in [*results.workloads("core", "bullets", *GAMEPLAY_FAMILIES), *PATH_WORKLOADS, "Duel"]:
        times = results.times(workload)
        faster_peers = [
            f"{who} ({number(times[WARBAND] / ns)})"
            for who, ns in times.items()
            if times.get(WARBAND, 0) > LOSS_THRESHOLD * ns
        ]
        if faster_peers:
            rows.append((workload, "; ".join(faster_peers)))
    yield "## Where Warband loses"
    yield table(["Work", "Faster by over a tenth (times as fast)"], rows) or "No peer that ran was faster by a tenth."
    yield "It also has to [compile](#compiling) before its first start, which the Python ECS libraries do not."


def battle(results: Results) -> str:
    of = results.of

    def tick(threads: int) -> str:
        run = of("Battle")
        ns = run.ns[run.threads.index(threads)]
        rate = number(1e9 / ns / run.agents)
        return f"{duration(ns * run.agents)} for {run.agents:,} agents, or {rate} ticks a second"

    def by_stage() -> str:
        stages = ", ".join(f"`{stage}` {number(ns)}" for stage, ns in of("Battle").stage_ns.items())
        return f"{number(of('Battle').ns[0])}, with these in the stages: {stages}"

    def slowest() -> str:
        return f"{number(of('Battle').max_to_median)} times the median"

    def largest() -> str:
        run = of("Agents")
        sizes = [f"{number(ns)} ns each at {agents:,}" for agents, ns in zip(run.agents, run.ns, strict=True)]
        return f"{sizes[-2]}, and {sizes[-1]}, over the first {run.ticks} ticks"

    def memory() -> str:
        run = of("Memory")
        return f"{run.peak_bytes / 1e6:,.0f} MB, of which {run.base_bytes / 1e6:,.0f} MB is Python, libraries and code"

    rows = {
        "The [baseline](#method), for each agent and tick": lambda: duration(of("Battle").baseline_ns),
        "A tick on one thread": partial(tick, 1),
        "A tick on two": partial(tick, 2),
        "The slowest tick on one": slowest,
        "Nanoseconds for each agent, on one thread": by_stage,
        "The two largest crowds": largest,
        "Peak memory": memory,
        "Drawing a frame in the window": lambda: f"{duration(of('A frame').ns)} for {of('A frame').items:,} agents",
    }
    return table(["Measure", "Result"], ((measure, text_or_reason(text)) for measure, text in rows.items()))


def gameplay(results: Results) -> str:
    def time(workload: str, who: str) -> str:
        return number(results.of(workload, who).ns)

    def baseline_ratio(workload: str, who: str) -> str:
        if who not in results.times(workload):
            return ""
        run = results.of(workload, who)
        return number(run.ns / run.baseline_ns) if hasattr(run, "baseline_ns") else ""

    def ratio(workload: str, who: str) -> str:
        times = results.times(workload)
        return number(times[who] / times[WARBAND]) if who != WARBAND and {who, WARBAND} <= times.keys() else ""

    def result(workload: str, who: str) -> str:
        run = results.of(workload, who)
        if hasattr(run, "progress"):
            return f"{run.progress:.2f} m/s, overlap of {run.overlap * 100:.1f} cm at most"
        if hasattr(run, "standing"):
            return f"{run.standing:.0%} end on the floor, {run.on_course:.0%} unhindered"
        return "exactly as the rules say"

    rows = (
        (
            work,
            who,
            text_or_reason(partial(time, work, who)),
            baseline_ratio(work, who),
            ratio(work, who),
            text_or_reason(partial(result, work, who)),
        )
        for work in results.workloads(*GAMEPLAY_FAMILIES)
        for who in results.entrants(work)
    )
    header = ["Work", "Entrant", "ns an agent and tick", "Times the baseline", "Times Warband's", "Result"]
    return table(header, rows) or "Not run."


def engine(results: Results) -> Iterator[str]:
    workloads = results.workloads("core")
    names = results.entrants(*workloads)

    def cell(workload: str, who: str) -> str:
        text = number(results.of(workload, who).ns)
        return f"**{text}**" if who == next(iter(results.times(workload))) else text

    def row(workload: str) -> list[str]:
        count = next((f"{results.of(workload, who).items:,.0f}" for who in results.times(workload)), "")
        return [workload, count, *(text_or_reason(partial(cell, workload, who)) for who in names)]

    def copying(workload: str) -> str:
        return f"{duration(results.of(workload).ns)} against {duration(results.of(workload).copy_ns)}"

    yield f"Nanoseconds for each entity, on one thread. The fastest is bold; {NO_ENTRY} is work that a peer lacks."
    yield table(["Work", "Entities", *names], map(row, workloads))
    snapshot, restore = (text_or_reason(partial(copying, workload)) for workload in ("Snapshot", "Restore"))
    yield f"For each entity, against a plain copy of as many bytes. Snapshot: {snapshot}. Restore: {restore}."


def features(results: Results) -> str:
    def compared(workload: str, plain: str) -> str:
        run = results.of(workload)
        return f"{duration(run.ns)} among {run.items:,}, against {duration(run.plain_ns)} {plain}"

    def rollback(workload: str) -> str:
        return f"{duration(results.of(workload).ns)} for {results.of(workload).replayed:.0f} ticks"

    def serving() -> str:
        run = results.of("A server")
        return f"{compared('A server', 'with none')}; {number(run.bytes_a_second / 1000)} kB/s to each of {run.clients}"

    def growth(workload: str) -> str:
        run = results.of(workload)
        return f"{duration(run.ns)} each among {run.items:,}, against {duration(run.plain_ns)} among a tenth as many"

    rows = {
        "An agent's tick in `heroes`, with skills, guns and armour": partial(compared, "Heroes", "in `battle`"),
        "A ridden pair, charging": partial(compared, "A charging pair", "on foot"),
        "A ridden pair, at a runner's speed": partial(compared, "A running pair", "on foot"),
        "The stages `abilities`, `hit_trace` and `effects`, under three effects": partial(
            compared, "Effects", "with none"
        ),
        "A recorded tick of `battle`, with a player who steers": partial(compared, "Recording", "not recorded"),
        "Commands that each make a table": partial(growth, "New tables"),
        "Linking a chain of parents from Python": partial(growth, "A chain from Python"),
        "The same by commands": partial(growth, "A chain by commands"),
        "Restoring 100 characters and stepping again": partial(rollback, "A rollback of everyone"),
        "A client's tick with a rollback, among 100": partial(rollback, "A client's rollback"),
        "A server's tick of `battle`, with clients over QUIC": serving,
    }
    return table(["Work", "Time"], ((work, text_or_reason(text)) for work, text in rows.items()))


def compiling(results: Results) -> Iterator[str]:
    def seconds(workload: str) -> str:
        return text_or_reason(lambda: duration(results.of(workload).seconds * 1e9))

    programs = {"`battle` with 1,000 agents": "battle", "A first system of your own": "a system"}
    yield "No time above includes compiling, but for the starts. These are of a whole process that runs one tick."
    yield table(
        ["Program", "First start, with an empty cache", "Later starts, which compile nothing"],
        ((name, seconds(f"First start of {key}"), seconds(f"Later starts of {key}")) for name, key in programs.items()),
    )


def entrants(results: Results) -> Iterator[str]:
    passed = (each for each in results.records if each.about and each.outcome is Outcome.PASSED)
    used = {(each.family, each.who): (each.version, each.about) for each in passed}
    rows = ((*key, *used[key]) for key in sorted(used, key=lambda key: (key[0], key[1] != WARBAND, key[1].lower())))
    yield "## How each entrant is used"
    yield table(["Workloads", "Entrant", "Version", "How"], rows) or "None ran."


def failures(results: Results) -> Iterator[str]:
    missing: dict[tuple[str, str, str], dict[str, None]] = {}
    for each in results.records:
        if each.reason:
            missing.setdefault((each.who, each.outcome, each.reason), {})[each.workload] = None
    if missing:
        yield "## Not run, or failed"
        rows = ((who, "; ".join(workloads), outcome, why) for (who, outcome, why), workloads in missing.items())
        yield table(["Entrant", "Work", "Outcome", "Why"], rows)
