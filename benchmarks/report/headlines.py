"""The headline figures, for the table at the top of the page."""

from collections.abc import Callable
from dataclasses import dataclass

from benchmarks.report.results import Results, text_or_reason
from benchmarks.report.text import number


@dataclass(frozen=True)
class Headline:
    measure: str
    value: Callable[[], float]  # raises `MissingResult` if the run lacks it
    unit: str

    def row(self) -> tuple[str, str]:
        return self.measure, text_or_reason(lambda: f"{number(self.value())} {self.unit}")


def headlines(results: Results) -> list[Headline]:
    of = results.of

    def time_ratio(workload: str, *peers: str) -> float:
        return of(workload).ns / min(of(workload, peer).ns for peer in peers)

    def relative_time(workload: str, label: str, *peers: str) -> Headline:
        """Warband's time over that of the fastest of `peers`, or of the peer named `label`."""
        peers = peers or (label,)
        return Headline(f"{workload}, against {label}", lambda: time_ratio(workload, *peers), "times as long")

    def speed_up(workload: str, peer: str) -> Headline:
        return Headline(f"{workload}, against {peer}", lambda: 1 / time_ratio(workload, peer), "times as fast")

    def against_copy(workload: str) -> Headline:
        measure = f"{workload}, against a plain copy"
        return Headline(measure, lambda: of(workload).ns / of(workload).copy_ns, "times as long")

    def startup(workload: str) -> Headline:
        return Headline(workload, lambda: of(workload).seconds, "s")

    def series_ratio(workload: str, numerator: int, denominator: int) -> Callable[[], float]:
        return lambda: of(workload).ns[numerator] / of(workload).ns[denominator]

    def ticks_per_second() -> float:
        return 1e9 / of("Battle").ns[1] / of("Battle").agents

    def baseline_ratio() -> float:
        return of("Battle").ns[0] / of("Battle").baseline_ns

    changes = [f"{change}{subset}" for change in ("Add and remove", "Despawn") for subset in ("", ", a random half")]
    batches = ["Iterate 256 archetypes", "Spawn", *changes]
    return [
        Headline("A battle of 100,000, on two threads", ticks_per_second, "ticks a second"),
        Headline("The same on one thread, against the [baseline](#method)", baseline_ratio, "times as long"),
        Headline("Two threads against one, with the same checksum", series_ratio("Battle", 0, 1), "times as fast"),
        Headline("The cost of an agent among 1,000,000, against 100,000", series_ratio("Agents", -1, -2), "times"),
        Headline("The 99th percentile of ticks against the median", lambda: of("Battle").p99_to_median, "times"),
        Headline("Peak memory, level included", lambda: of("Memory").bytes_each / 1000, "kB an agent"),
        Headline("A tick of 16 characters, called from Python", lambda: of("A tick of 16").ns / 1000, "µs"),
        speed_up("Walkers", "Jolt"),
        speed_up("Streams", "RVO2"),
        speed_up("Bullets", "cKDTree"),
        speed_up("Duel", "MAgent2"),
        *(relative_time(workload, "numba") for workload in ("Iterate 100,000", "Iterate 1,000,000")),
        *(relative_time(workload, "EnTT at its best", "EnTT view", "EnTT group") for workload in batches),
        *(relative_time(workload, "esper") for workload in ("One spawn from Python", "One field read from Python")),
        against_copy("Snapshot"),
        against_copy("Restore"),
        startup("First start of battle"),
        startup("Later starts of battle"),
        startup("First start of a system"),
    ]
