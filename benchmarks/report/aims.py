"""What Warband aims for, and whether a run meets it."""

from collections.abc import Callable
from dataclasses import dataclass

from benchmarks.report.results import MissingResult, Results
from benchmarks.report.text import number


@dataclass(frozen=True)
class Aim:
    measure: str
    value: Callable[[], float]
    limit: float
    unit: str
    is_a_minimum: bool = False

    def row(self) -> tuple[str, str, str, str]:
        wanted = f"{'at least' if self.is_a_minimum else 'at most'} {self.limit:,g}"
        try:
            value = self.value()
        except MissingResult as why:
            return self.measure, str(why), wanted, ""
        is_met = value >= self.limit if self.is_a_minimum else value <= self.limit
        return self.measure, f"{number(value)} {self.unit}", wanted, "yes" if is_met else "**no**"


def aims(results: Results) -> list[Aim]:
    of = results.of

    def against(workload: str, *peers: str) -> float:
        return of(workload).ns / min(of(workload, peer).ns for peer in peers)

    def at_most(workload: str, limit: float, name: str, *peers: str) -> Aim:
        return Aim(f"{workload}, against {name}", lambda: against(workload, *(peers or [name])), limit, "times as long")

    def faster(workload: str, limit: float, peer: str) -> Aim:
        return Aim(f"{workload}, against {peer}", lambda: 1 / against(workload, peer), limit, "times as fast", True)

    def copying(workload: str) -> Aim:
        return Aim(
            f"{workload}, against a plain copy", lambda: of(workload).ns / of(workload).copy_ns, 2, "times as long"
        )

    def starting(workload: str, limit: float) -> Aim:
        return Aim(workload, lambda: of(workload).seconds, limit, "s")

    def ratio(workload: str, over: int, under: int) -> Callable[[], float]:
        return lambda: of(workload).ns[over] / of(workload).ns[under]

    def ticks_a_second() -> float:
        return 1e9 / of("Battle").ns[1] / of("Battle").agents

    changes = [f"{change}{of_whom}" for change in ("Add and remove", "Despawn") for of_whom in ("", ", a random half")]
    batches = ["Iterate 256 archetypes", "Spawn", *changes]
    return [
        Aim("A battle of 100,000, on two threads", ticks_a_second, 60, "ticks a second", True),
        Aim("The same on one thread", lambda: of("Battle").ns[0] / of("Battle").b_ns, 4.5, "B an agent"),
        Aim("Two threads against one, with the same checksum", ratio("Battle", 0, 1), 1.7, "times as fast", True),
        Aim("The cost of an agent among 1,000,000, against 100,000", ratio("Agents", -1, -2), 1.3, "times"),
        Aim("The 99th percentile of ticks against the median", lambda: of("Battle").p99_to_median, 1.5, "times"),
        Aim("Peak memory, level included", lambda: of("Memory").bytes_each / 1000, 1, "kB an agent"),
        Aim("A tick of 16 characters, called from Python", lambda: of("A tick of 16").ns / 1000, 50, "µs"),
        faster("Walkers", 10, "Jolt"),
        faster("Streams", 8, "RVO2"),
        *(at_most(workload, 1.1, "numba") for workload in ("Iterate 100,000", "Iterate 1,000,000")),
        *(at_most(workload, 1, "EnTT at its best", "EnTT view", "EnTT group") for workload in batches),
        *(at_most(workload, 3, "esper") for workload in ("One spawn from Python", "One field read from Python")),
        copying("Snapshot"),
        copying("Restore"),
        starting("First start of battle", 60),
        starting("Later starts of battle", 2),
        starting("First start of a system", 1.5),
    ]
