"""The journal's records as figures. An entry that did not pass on every lap has none."""

from collections import defaultdict
from collections.abc import Callable
from statistics import median
from types import SimpleNamespace

from benchmarks.journal import Outcome, Record
from benchmarks.settings import WARBAND

NO_ENTRY = "n/a"  # a peer that cannot do the work


class MissingResult(Exception):
    """The run has no such figure. The message is printed in its place."""


def text_or_reason(text: Callable[[], str]) -> str:
    try:
        return text()
    except MissingResult as error:
        return str(error)


class Results:
    """The records of a run, grouped by workload and entrant."""

    def __init__(self, records: list[Record]) -> None:
        self.records = records
        self._laps: dict[tuple[str, str], list[Record]] = defaultdict(list)
        for record in records:
            self._laps[record.workload, record.who].append(record)

    def of(self, workload: str, who: str = WARBAND) -> SimpleNamespace:
        """An entrant's figures for a workload, each the median of its laps."""
        laps = self._laps.get((workload, who))
        if not laps:
            raise MissingResult(Outcome.NOT_RUN)
        for lap in laps:
            if lap.outcome is not Outcome.PASSED:
                raise MissingResult(lap.outcome if lap.reason else NO_ENTRY)
        first = laps[0].figures
        medians = {name: median(lap.figures[name] for lap in laps) for name in first} if len(laps) > 1 else first
        return SimpleNamespace(**medians)

    def all_sizes(self, workload: str) -> list[SimpleNamespace]:
        """Warband's figures for each size of a workload that is run at several."""
        passed = (each for each in self._laps.get((workload, WARBAND), []) if each.outcome is Outcome.PASSED)
        return [SimpleNamespace(**each.figures) for each in passed]

    def times(self, workload: str) -> dict[str, float]:
        """The nanoseconds of each entrant that passed, fastest first."""
        passed = [
            who
            for (each, who), laps in self._laps.items()
            if each == workload and all(lap.outcome is Outcome.PASSED for lap in laps)
        ]
        return dict(sorted(((who, self.of(workload, who).ns) for who in passed), key=lambda pair: pair[1]))

    def workloads(self, *families: str) -> list[str]:
        return list(dict.fromkeys(each.workload for name in families for each in self.records if each.family == name))

    def entrants(self, *workloads: str) -> list[str]:
        """The names of those entered for these workloads, Warband first."""
        names = {who for workload, who in self._laps if workload in workloads}
        return sorted(names, key=lambda who: (who != WARBAND, who.lower()))
