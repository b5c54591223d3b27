"""The section on environments for learning agents."""

from collections.abc import Iterator
from functools import partial

from benchmarks.report.results import Results, text_or_reason
from benchmarks.report.text import duration, number, table


def learning(results: Results) -> Iterator[str]:
    def rate(who: str) -> str:
        run = results.of("Duel", who)
        return f"{number(1e9 / run.ns)} agent-steps a second, of which {number(1e9 / run.living_ns)} are of the living"

    def one_more() -> str:
        run = results.of("One more world")
        return f"{duration(run.ns)} and {number(run.bytes_each / 1000)} kB"

    def reset() -> str:
        run = results.of("One more world")
        return f"{duration(run.reset_ns)}, against {duration(run.step_ns)} for a step"

    rows = {f"{who}, on one thread": partial(rate, who) for who in results.entrants("Duel")} | {
        "Warband on two threads": lambda: f"{number(results.of('Duel on two threads').speed_up)} times as fast",
        "One more world": one_more,
        "One world's reset": reset,
    }
    yield table(["Duel", "Result"], ((measure, text_or_reason(text)) for measure, text in rows.items()))
